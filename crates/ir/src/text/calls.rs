//! Reads calls, invokes and `callbr`.

use super::Parser;
use crate::{Call, FunctionAttributes, Inst, Op, Result, Span, Tail, Type, fail};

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
        let mut attributes = FunctionAttributes::default();
        if let Op::Global(id) = self.body[callee].op
            && let Some(kind) = module.globals[id].function().and_then(|it| it.intrinsic).filter(|it| it.is_debug())
            && op(0) == Op::Call(0)
        {
            self.body.debug.has_calls = true;
            self.debug_arguments(kind, self.block, at)?;
            self.function_attributes(&mut attributes)?;
            return Ok(self.inst(Op::Intrinsic(kind), Type::VOID, &[callee], at));
        }
        call.args = self.arguments()?;
        self.function_attributes(&mut attributes)?;
        call.flags = attributes.flags;
        call.trap_function = attributes.trap_function;
        call.bundle = self.bundles()?;

        let args = &self.stack[mark..];
        let ty = match module.types.signature(written) {
            Some((result, params, variadic)) => {
                if !self.body.accepts(params, variadic, args) {
                    fail!(at, "the arguments do not fit the type {}", module.types.display(written));
                }
                call.fixed = variadic.then_some(params.len() as u32);
                result
            }
            None => written,
        };
        self.stack.push(callee);
        let inst = Inst { op: op(self.body.calls.len() as u32), flags, ty, operands: self.take_operands(mark), at };
        self.body.finish_call(module, inst, call)
    }

    /// Stacks the arguments, and tells where their attributes went.
    fn arguments(&mut self) -> Result<Span> {
        let start = self.body.attributes.len();
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            let at = this.cursor.offset();
            // A `musttail` call of a variadic function passes on the rest, whether this says so or not.
            if this.cursor.eat_word("...") {
                return Ok(());
            }
            let (ty, attributes) = (this.value_type()?, this.param_attributes()?);
            attributes.check(&this.module.types, ty, at)?;
            let value = this.value(ty)?;
            this.stack.push(value);
            this.body.attributes.push(attributes);
            Ok(())
        })?;
        Ok(Span::new(start, self.body.attributes.len()))
    }

    /// The tag of the first operand bundle, if there is one.
    fn bundles(&mut self) -> Result<Option<Span>> {
        let mut first = None;
        if self.cursor.eat(b'[') {
            self.list(b']', |this| {
                first.get_or_insert(this.string_bytes()?);
                this.cursor.expect(b'(')?;
                this.list(b')', |this| this.typed_value().map(drop))
            })?;
        }
        Ok(first)
    }
}
