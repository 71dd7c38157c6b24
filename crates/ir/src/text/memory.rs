//! Parses the instructions that allocate and access memory, atomic ones included.

use super::Parser;
use crate::{Access, Align, Inst, Op, Ordering, Result, Rmw, Type, UnsupportedOp};

impl Parser<'_, '_> {
    pub(super) fn alloca(&mut self, at: u32) -> Result<Inst> {
        let is_in_alloca = self.cursor.eat_word("inalloca");
        // Only the calls that it is passed to treat it specially.
        self.cursor.eat_word("swifterror");
        let element = self.value_type()?;
        let mut count = None;
        let mut space = 0;
        let mut align = self.module.types.natural_align(element);
        while self.eat_operand_comma() {
            if self.cursor.eat_word("align") {
                align = self.alignment()?;
            } else if self.cursor.peek_word() == b"addrspace" {
                space = self.address_space()?;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        let count = count.unwrap_or_else(|| self.body.int(Type::I32, 1, at));
        let op = if is_in_alloca { Op::Unsupported(UnsupportedOp::InAlloca) } else { Op::Alloca { element, align } };
        Ok(self.inst(op, Type::pointer(space), &[count], at))
    }

    /// Adds a synchronization scope and an ordering to `access`.
    fn ordering(&mut self, mut access: Access) -> Result<Access> {
        if self.cursor.eat_word("syncscope") {
            access.is_single_thread = self.parenthesized(|this| this.cursor.raw_string())? == b"singlethread";
        }
        access.ordering = Some(self.cursor.expect_keyword(Ordering::from_word, "an ordering")?);
        Ok(access)
    }

    /// The ordering and the alignment that end an access to a `ty`.
    #[inline]
    fn access(&mut self, is_atomic: bool, is_volatile: bool, ty: Type) -> Result<Access> {
        let mut access = Access { is_volatile, ..Access::default() };
        if is_atomic {
            access = self.ordering(access)?;
        }
        access.align = self.final_align(ty)?;
        Ok(access)
    }

    #[inline]
    fn final_align(&mut self, ty: Type) -> Result<Align> {
        if let Some((bytes, length)) = self.cursor.peek_short_number(b", align ")
            && bytes.is_power_of_two()
        {
            self.cursor.advance(length);
            return Ok(Align::of(bytes.into()));
        }
        if !self.eat_operand_comma() {
            return Ok(self.module.types.natural_align(ty));
        }
        self.cursor.expect_word("align")?;
        self.alignment()
    }

    pub(super) fn load(&mut self, at: u32) -> Result<Inst> {
        let is_atomic = self.cursor.eat_word("atomic");
        let is_volatile = self.cursor.eat_word("volatile");
        let ty = self.value_type()?;
        self.cursor.expect(b',')?;
        let address = self.typed_value()?;
        let access = self.access(is_atomic, is_volatile, ty)?;
        Ok(self.inst(Op::Load(access), ty, &[address], at))
    }

    pub(super) fn store(&mut self, at: u32) -> Result<Inst> {
        let is_atomic = self.cursor.eat_word("atomic");
        let is_volatile = self.cursor.eat_word("volatile");
        let value = self.typed_value()?;
        self.cursor.expect(b',')?;
        let address = self.typed_value()?;
        let access = self.access(is_atomic, is_volatile, self.body[value].ty)?;
        Ok(self.inst(Op::Store(access), Type::VOID, &[value, address], at))
    }

    pub(super) fn fence(&mut self, at: u32) -> Result<Inst> {
        let access = self.ordering(Access::default())?;
        Ok(self.inst(Op::Fence(access), Type::VOID, &[], at))
    }

    pub(super) fn atomic_rmw(&mut self, at: u32) -> Result<Inst> {
        let is_volatile = self.cursor.eat_word("volatile");
        let op = self.cursor.expect_keyword(Rmw::from_word, "an atomic operation")?;
        let operands = self.typed_operands(2, Self::typed_value)?;
        let ty = self.body[operands[1]].ty;
        let access = self.access(true, is_volatile, ty)?;
        Ok(self.inst(Op::AtomicRmw(op, access), ty, &operands[..2], at))
    }

    /// It is always compiled as strong, with one ordering that covers both success and failure.
    pub(super) fn compare_exchange(&mut self, at: u32) -> Result<Inst> {
        self.cursor.eat_word("weak");
        let is_volatile = self.cursor.eat_word("volatile");
        let operands = self.typed_operands(3, Self::typed_value)?;
        let ty = self.body[operands[1]].ty;
        let mut access = self.ordering(Access { is_volatile, ..Access::default() })?;
        let on_failure = self.ordering(access)?.ordering;
        access.ordering = Ordering::covering(access.ordering, on_failure);
        access.align = self.final_align(ty)?;
        let result = self.module.types.cmpxchg_result(ty);
        Ok(self.inst(Op::CmpXchg(access), result, &operands, at))
    }
}
