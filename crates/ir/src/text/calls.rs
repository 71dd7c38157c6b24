//! Reads calls, invokes and `callbr`.

use super::Parser;
use crate::{Call, FunctionAttributes, Inst, Op, Result, Span, Tail, Type, Value, fail};

impl Parser<'_, '_> {
    pub(super) fn call(&mut self, tail: Tail, at: u32) -> Result<Inst> {
        self.call_like(tail, at, Op::Call)
    }

    pub(super) fn invoke(&mut self, at: u32) -> Result<Inst> {
        let inst = self.call_like(Tail::No, at, Op::Invoke)?;
        for word in ["to", "unwind"] {
            self.cursor.expect_word(word)?;
            self.edge()?;
        }
        Ok(inst)
    }

    pub(super) fn call_branch(&mut self, at: u32) -> Result<Inst> {
        let inst = self.call_like(Tail::No, at, Op::CallBranch)?;
        self.cursor.expect_word("to")?;
        self.edge()?;
        self.edge_list().map(|()| inst)
    }

    fn call_like(&mut self, tail: Tail, at: u32, op: fn(u32) -> Op) -> Result<Inst> {
        let flags = self.flags();
        let mut call = Call { tail, convention: self.convention()?, ..Call::default() };
        call.result = self.param_attributes()?;
        let space = self.address_space()?;
        let (written, module, mark) = (self.ty()?, self.module, self.stack.len());
        let callee = self.value(Type::pointer(space))?;
        call.args = self.arguments()?;
        let declared = match self.body[callee].op {
            Op::Global(id) => module.globals[id].function().map(|function| (function, module.globals[id].ty)),
            _ => None,
        };
        let mut attributes = FunctionAttributes::default();
        self.function_attributes(&mut attributes)?;
        call.flags = attributes.flags;
        call.bundle = self.bundles()?;

        let args = &self.stack[mark..];
        let ty = match module.types.signature(written) {
            Some((result, params, variadic)) => {
                if !self.accepts(params, variadic, args) {
                    fail!(at, "the arguments do not fit the type {}", module.types.display(written));
                }
                call.fixed = variadic.then_some(params.len() as u32);
                result
            }
            None => written,
        };
        let mut op = op(self.body.calls.len() as u32);
        if let Some((function, declared_type)) = declared {
            call.flags |= function.attributes.flags;
            if let (Some(intrinsic), Op::Call(_)) = (function.intrinsic, op) {
                op = Op::Intrinsic(intrinsic);
            }
            // What the declaration says holds for a call that has its type.
            let (result, params, variadic) = module.types.signature(declared_type).expect("it is a function");
            if result == ty && variadic == call.fixed.is_some() && self.accepts(params, variadic, args) {
                call.result.flags |= function.result.flags;
                let given = self.body.attributes[call.args.range()].iter_mut();
                for (arg, param) in given.zip(&module.params[function.params.range()]) {
                    arg.flags |= param.flags;
                    arg.unsupported = arg.unsupported.or(param.unsupported);
                    if arg.pointee == Type::VOID && param.pointee != Type::VOID {
                        (arg.pointee, arg.align) = (param.pointee, param.align);
                    }
                }
            }
        }
        self.body.calls.push(call);
        self.stack.push(callee);
        Ok(Inst { op, flags, ty, operands: self.take_operands(mark), at })
    }

    fn accepts(&self, params: &[Type], variadic: bool, args: &[Value]) -> bool {
        (args.len() == params.len() || variadic && args.len() > params.len())
            && params.iter().zip(args).all(|(&param, &arg)| self.body[arg].ty == param)
    }

    /// Stacks the arguments, and tells where their attributes went.
    fn arguments(&mut self) -> Result<Span> {
        let start = self.body.attributes.len();
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            let at = this.cursor.offset();
            if this.cursor.eat_word("...") {
                crate::refuse!(at, "passing on variable arguments");
            }
            let (ty, attributes) = (this.value_type()?, this.param_attributes()?);
            this.check_attributes(ty, attributes, at)?;
            let value = this.value(ty)?;
            this.stack.push(value);
            this.body.attributes.push(attributes);
            Ok(())
        })?;
        Ok(Span::new(start, self.body.attributes.len()))
    }

    /// The offset of the first operand bundle, if there is one.
    fn bundles(&mut self) -> Result<Option<u32>> {
        let mut first = None;
        if self.cursor.eat(b'[') {
            self.list(b']', |this| {
                first.get_or_insert(this.cursor.offset());
                this.cursor.raw_string()?;
                this.cursor.expect(b'(')?;
                this.list(b')', |this| this.typed_value().map(drop))
            })?;
        }
        Ok(first)
    }
}
