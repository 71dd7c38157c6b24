//! Decodes instructions, other than calls and those that access memory.

use super::Decoder;
use super::codes::function;
use super::operators::{CASTS, binary_operator, comparison, decode_flags};
use super::stream::{Fields, damaged, decode_signed};
use crate::{Block, Edge, Flags, Inst, Op, Result, Span, Type, Value, refuse};

impl Decoder<'_, '_> {
    /// A terminator appends its edges to the body's.
    #[inline]
    pub(super) fn instruction(&mut self, code: u32, mut fields: Fields) -> Result<Inst> {
        let fields = &mut fields;
        match code {
            function::BINARY => {
                let (operands, ty) = self.operand_pair(fields)?;
                let op = Op::Binary(binary_operator(fields, ty)?);
                Ok(self.inst_with_flags(op, ty, &operands, fields))
            }
            function::COMPARE => {
                let (operands, ty) = self.operand_pair(fields)?;
                let op = comparison(fields.next()?, self.at)?;
                Ok(self.inst_with_flags(op, Type::I1.with_lanes(ty.lanes()), &operands, fields))
            }
            function::CAST => {
                let source = self.typed_value(fields)?;
                let ty = self.value_type(fields)?;
                let op = Op::Cast(fields.entry(&CASTS)?);
                Ok(self.inst_with_flags(op, ty, &[source], fields))
            }
            function::SELECT => {
                let ([if_true, if_false], ty) = self.operand_pair(fields)?;
                let condition = self.typed_value(fields)?;
                Ok(self.inst_with_flags(Op::Select, ty, &[condition, if_true, if_false], fields))
            }
            function::UNARY => self.unary(Op::FNeg, fields),
            function::FREEZE => self.unary(Op::Freeze, fields),
            function::GEP => self.getelementptr(fields),
            function::EXTRACT_ELEMENT => self.extract_element(fields),
            function::INSERT_ELEMENT => self.insert_element(fields),
            function::SHUFFLE_VECTOR => self.shuffle_vector(fields),
            function::EXTRACT_VALUE => self.member_access(Op::ExtractValue, 1, fields),
            function::INSERT_VALUE => self.member_access(Op::InsertValue, 2, fields),
            function::PHI => self.phi(fields),
            function::VA_ARG => self.va_arg(fields),
            function::LANDING_PAD => self.landing_pad(fields),

            function::ALLOCA => self.alloca(fields),
            function::LOAD | function::ATOMIC_LOAD => self.load(fields),
            function::STORE | function::ATOMIC_STORE => self.store(fields),
            function::ATOMIC_RMW | function::UNTYPED_ATOMIC_RMW => {
                self.atomic_rmw(code == function::ATOMIC_RMW, fields)
            }
            function::CMPXCHG => self.compare_exchange(fields),
            function::FENCE => self.fence(fields),

            function::CALL => self.call(Op::Call, fields),
            function::INVOKE => self.call(Op::Invoke, fields),
            function::CALL_BRANCH => self.call(Op::CallBranch, fields),

            function::RETURN if fields.rest.is_empty() => Ok(self.inst(Op::Return, Type::VOID, &[])),
            function::RETURN => self.exit(Op::Return, fields),
            function::RESUME => self.exit(Op::Resume, fields),
            function::BRANCH => self.branch(fields),
            function::SWITCH => self.switch(fields),
            function::INDIRECT_BRANCH => self.indirect_branch(fields),
            function::UNREACHABLE => Ok(self.inst(Op::Unreachable, Type::VOID, &[])),
            function::CLEANUP_RET..=function::CATCH_SWITCH => {
                refuse!(self.at, "an instruction for Windows' exceptions")
            }
            _ => Err(damaged(self.at, "there is no such instruction")),
        }
    }

    #[inline]
    pub(super) fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        Inst::new(op, ty, Span::append(&mut self.body.operands, operands.iter().copied()), self.at)
    }

    /// An instruction whose operands are all that were stacked.
    pub(super) fn inst_from_stack(&mut self, op: Op, ty: Type) -> Inst {
        Inst::new(op, ty, Span::append(&mut self.body.operands, self.buffers.stack.drain(..)), self.at)
    }

    /// An instruction whose record may end in flags.
    #[inline]
    fn inst_with_flags(&mut self, op: Op, ty: Type, operands: &[Value], fields: &mut Fields) -> Inst {
        let is_float = ty.is_float() || matches!(op, Op::FCmp(_));
        Inst { flags: decode_flags(op, is_float, fields.next_or_zero()), ..self.inst(op, ty, operands) }
    }

    pub(super) fn value_type(&self, fields: &mut Fields) -> Result<Type> {
        let ty = fields.entry(&self.tables.types)?;
        if ty == Type::VOID { Err(damaged(self.at, "a value has no type")) } else { Ok(ty) }
    }

    /// An operand that comes after its type.
    fn type_and_value(&mut self, fields: &mut Fields) -> Result<Value> {
        let ty = self.value_type(fields)?;
        self.value(fields, ty)
    }

    /// Two operands of one type.
    #[inline]
    pub(super) fn operand_pair(&mut self, fields: &mut Fields) -> Result<([Value; 2], Type)> {
        let first = self.typed_value(fields)?;
        let ty = self.body[first].ty;
        Ok(([first, self.value(fields, ty)?], ty))
    }

    fn unary(&mut self, op: Op, fields: &mut Fields) -> Result<Inst> {
        let operand = self.typed_value(fields)?;
        // `fneg` is the only operator.
        let _operator = fields.next_or_zero();
        Ok(self.inst_with_flags(op, self.body[operand].ty, &[operand], fields))
    }

    #[inline]
    fn getelementptr(&mut self, fields: &mut Fields) -> Result<Inst> {
        const INBOUNDS: u64 = 1;
        const NO_UNSIGNED_WRAP: u64 = 1 << 2;
        let flags = fields.next()?;
        let pointee = self.value_type(fields)?;
        while self.buffers.stack.is_empty() || !fields.rest.is_empty() {
            self.push_typed_value(fields)?;
        }
        let mut inst = self.body.address(&self.module.types, pointee, &self.buffers.stack, self.at)?;
        if self.buffers.keeps_hints {
            inst.flags.set(Flags::INBOUNDS, flags & INBOUNDS != 0);
            inst.flags.set(Flags::NUW, flags & NO_UNSIGNED_WRAP != 0);
        }
        self.buffers.stack.clear();
        Ok(inst)
    }

    fn extract_element(&mut self, fields: &mut Fields) -> Result<Inst> {
        let vector = self.typed_value(fields)?;
        let index = self.typed_value(fields)?;
        Ok(self.inst(Op::ExtractElement, self.body[vector].ty.scalar(), &[vector, index]))
    }

    fn insert_element(&mut self, fields: &mut Fields) -> Result<Inst> {
        let vector = self.typed_value(fields)?;
        let ty = self.body[vector].ty;
        let lane = self.value(fields, ty.scalar())?;
        let index = self.typed_value(fields)?;
        Ok(self.inst(Op::InsertElement, ty, &[vector, lane, index]))
    }

    fn shuffle_vector(&mut self, fields: &mut Fields) -> Result<Inst> {
        let ([left, right], ty) = self.operand_pair(fields)?;
        let mask = self.typed_value(fields)?;
        let result = if ty.is_vector() { ty.with_lanes(self.body[mask].ty.lanes()) } else { ty };
        Ok(self.inst(Op::ShuffleVector, result, &[left, right, mask]))
    }

    /// `extractvalue` or `insertvalue`, with `count` operands before the indices.
    fn member_access(&mut self, op: Op, count: usize, fields: &mut Fields) -> Result<Inst> {
        for _ in 0..count {
            self.push_typed_value(fields)?;
        }
        for &index in fields.rest {
            self.buffers.stack.push(self.body.int(Type::I64, index as i64, self.at));
        }
        let aggregate = self.body[self.buffers.stack[0]].ty;
        let indices = &self.buffers.stack[count..];
        match self.body.member_type(&self.module.types, aggregate, indices) {
            Some(member) if !indices.is_empty() => {
                Ok(self.inst_from_stack(op, if op == Op::ExtractValue { member } else { aggregate }))
            }
            _ => Err(damaged(self.at, "the indices lead to no member")),
        }
    }

    /// Its inputs are often forward references, so their distances are signed.
    fn phi(&mut self, fields: &mut Fields) -> Result<Inst> {
        let ty = self.value_type(fields)?;
        let start = self.buffers.phis.incoming.len();
        while fields.rest.len() >= 2 {
            let number = self.next_number().wrapping_sub(decode_signed(fields.next()?) as u64);
            let value = self.value_with_type(number, ty)?;
            self.buffers.phis.incoming.push((value, block(fields)?));
        }
        Ok(Inst::new(Op::Param, ty, Span::new(start, self.buffers.phis.incoming.len()), self.at))
    }

    fn va_arg(&mut self, fields: &mut Fields) -> Result<Inst> {
        let list = self.type_and_value(fields)?;
        let ty = self.value_type(fields)?;
        Ok(self.inst(Op::VaArg, ty, &[list]))
    }

    fn landing_pad(&mut self, fields: &mut Fields) -> Result<Inst> {
        let ty = self.value_type(fields)?;
        let is_cleanup = fields.flag()?;
        for _ in 0..fields.next()? {
            // A clause's type also tells whether it is a filter.
            let _is_filter = fields.flag()?;
            self.push_typed_value(fields)?;
        }
        Ok(self.inst_from_stack(Op::LandingPad { is_cleanup }, ty))
    }

    /// A terminator that leaves the function with a value.
    fn exit(&mut self, op: Op, fields: &mut Fields) -> Result<Inst> {
        let value = self.typed_value(fields)?;
        Ok(self.inst(op, Type::VOID, &[value]))
    }

    pub(super) fn edges(&mut self, fields: &mut Fields, count: u64) -> Result<()> {
        for _ in 0..count {
            self.body.edges.push(Edge::to(block(fields)?));
        }
        Ok(())
    }

    #[inline]
    fn branch(&mut self, fields: &mut Fields) -> Result<Inst> {
        if fields.rest.len() == 1 {
            self.edges(fields, 1)?;
            return Ok(self.inst(Op::Jump, Type::VOID, &[]));
        }
        self.edges(fields, 2)?;
        let condition = self.value(fields, Type::I1)?;
        Ok(self.inst(Op::Branch, Type::VOID, &[condition]))
    }

    fn switch(&mut self, fields: &mut Fields) -> Result<Inst> {
        let operand = self.type_and_value(fields)?;
        self.buffers.stack.push(operand);
        self.edges(fields, 1)?;
        // The numbers of the cases are absolute.
        while let Some(&number) = fields.rest.split_off_first() {
            let case = self.value_by_number(number)?;
            self.buffers.stack.push(case);
            self.edges(fields, 1)?;
        }
        Ok(self.inst_from_stack(Op::Switch, Type::VOID))
    }

    fn indirect_branch(&mut self, fields: &mut Fields) -> Result<Inst> {
        let address = self.type_and_value(fields)?;
        self.edges(fields, fields.rest.len() as u64)?;
        Ok(self.inst(Op::IndirectBranch, Type::VOID, &[address]))
    }
}

/// Whether the block exists is checked once the whole body has been read.
fn block(fields: &mut Fields) -> Result<Block> {
    Ok(Block::from_u32(fields.next()?.min(u64::from(u32::MAX - 1)) as u32))
}
