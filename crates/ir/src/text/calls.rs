//! Parses calls, invokes and `callbr`.

use super::Parser;
use crate::bundles::Bundles;
use crate::{Call, FunctionAttributes, FunctionHints, Inst, Op, Result, Span, Tail, Type, fail};

impl Parser<'_, '_> {
    pub(super) fn call(&mut self, tail: Tail, at: u32) -> Result<Inst> {
        self.call_site(tail, at, Op::Call)
    }

    /// A call after `tail`, `musttail` or `notail`.
    pub(super) fn marked_call(&mut self, tail: Tail, at: u32) -> Result<Inst> {
        self.cursor.expect_word("call")?;
        self.call(tail, at)
    }

    pub(super) fn notail_call(&mut self, at: u32) -> Result<Inst> {
        let inst = self.marked_call(Tail::No, at)?;
        if let Op::Call(call) = inst.op {
            self.body.calls[call as usize].hints |= FunctionHints::NO_TAIL;
        }
        Ok(inst)
    }

    pub(super) fn invoke(&mut self, at: u32) -> Result<Inst> {
        let inst = self.call_site(Tail::No, at, Op::Invoke)?;
        for word in ["to", "unwind"] {
            self.cursor.expect_word(word)?;
            self.edge()?;
        }
        Ok(inst)
    }

    pub(super) fn call_branch(&mut self, at: u32) -> Result<Inst> {
        let inst = self.call_site(Tail::No, at, Op::CallBranch)?;
        self.cursor.expect_word("to")?;
        self.edge()?;
        self.edge_list()?;
        Ok(inst)
    }

    /// What all kinds of call have in common. `make_op` is given the index of the call in the body.
    fn call_site(&mut self, tail: Tail, at: u32, make_op: fn(u32) -> Op) -> Result<Inst> {
        let flags = self.flags();
        let mut call = Call { tail, convention: self.convention()?, ..Call::default() };
        call.result = self.param_attributes()?;
        let space = self.address_space()?;
        // This is the type of the function, or only that of its result.
        let written = self.ty()?;
        let module = self.module;
        let mark = self.stack.len();
        let op = make_op(self.body.calls.len() as u32);
        let callee = self.value(Type::pointer(space))?;
        let mut attributes = FunctionAttributes::default();
        if let Op::Call(_) = op
            && let Some(kind) = self.body.as_debug_intrinsic(module, callee)
        {
            self.body.debug.has_calls = true;
            self.debug_arguments(kind, self.block, at)?;
            self.function_attributes(&mut attributes)?;
            return Ok(self.inst(Op::Intrinsic(kind), Type::VOID, &[callee], at));
        }
        call.args = self.arguments()?;
        self.function_attributes(&mut attributes)?;
        call.flags = attributes.flags;
        call.hints = attributes.hints;
        call.memory = attributes.memory;
        call.trap_function = attributes.trap_function;
        let mut bundles = self.bundles()?;

        let args = &self.stack[mark..];
        let ty = match module.types.signature(written) {
            Some((result, params, variadic)) => {
                if !self.body.accepts(params, variadic, args) {
                    fail!(at, "the arguments do not fit the type {}", module.types.display(written));
                }
                if variadic {
                    call.fixed = Some(params.len() as u32);
                }
                result
            }
            None => written,
        };
        self.stack.push(callee);
        let inst = Inst { flags, ..Inst::new(op, ty, self.take_operands(mark), at) };
        self.body.finish_call_with(module, inst, call, &mut bundles)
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
            let ty = this.value_type()?;
            let attributes = this.param_attributes()?;
            attributes.check(&this.module.types, ty, at)?;
            let value = this.value(ty)?;
            this.stack.push(value);
            this.body.attributes.push(attributes);
            Ok(())
        })?;
        Ok(Span::new(start, self.body.attributes.len()))
    }

    fn bundles(&mut self) -> Result<Bundles> {
        let mut bundles = Bundles::default();
        if self.cursor.eat(b'[') {
            self.list(b']', |this| {
                let tag = this.string_bytes()?;
                let mut kept = bundles.open(this.body, tag);
                this.cursor.expect(b'(')?;
                this.list(b')', |this| {
                    let operand = this.typed_value()?;
                    if let Some(kept) = &mut kept {
                        kept.push(operand);
                    }
                    Ok(())
                })
            })?;
        }
        Ok(bundles)
    }
}
