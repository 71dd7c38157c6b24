//! Decodes the instructions that allocate and access memory, atomic ones included.

use super::Decoder;
use super::globals::decode_alignment;
use super::operators::RMW_OPERATORS;
use super::stream::{Fields, look_up};
use crate::{Access, Align, Inst, Op, Ordering, Result, Type, UnsupportedOp};

// The field of an `alloca` that has its flags, with the two parts of its alignment around them.
const LOW_ALIGN_BITS: u32 = 5;
const IN_ALLOCA: u64 = 1 << 5;
const HIGH_ALIGN_SHIFT: u32 = 8;

const SINGLE_THREAD_SCOPE: u64 = 0;

impl Decoder<'_, '_> {
    pub(super) fn alloca(&mut self, fields: &mut Fields) -> Result<Inst> {
        let element = self.value_type(fields)?;
        let count_type = self.value_type(fields)?;
        let [count, packed, space] = fields.array_or_zeros();
        // The count may be defined in a block that comes later in the file.
        let count = self.value_with_type(count, count_type)?;
        let low_align = packed & ((1 << LOW_ALIGN_BITS) - 1);
        let high_align = packed >> HIGH_ALIGN_SHIFT;
        let align = self.align_or_natural(high_align << LOW_ALIGN_BITS | low_align, element)?;
        let op = if packed & IN_ALLOCA != 0 {
            Op::Unsupported(UnsupportedOp::InAlloca)
        } else {
            Op::Alloca { element, align }
        };
        Ok(self.inst(op, Type::pointer(space.min(Type::MAX_ADDRESS_SPACE.into()) as u32), &[count]))
    }

    #[inline]
    pub(super) fn load(&mut self, fields: &mut Fields) -> Result<Inst> {
        let address = self.typed_value(fields)?;
        let ty = self.value_type(fields)?;
        let access = self.access(fields, ty)?;
        Ok(self.inst(Op::Load(access), ty, &[address]))
    }

    #[inline]
    pub(super) fn store(&mut self, fields: &mut Fields) -> Result<Inst> {
        let address = self.typed_value(fields)?;
        let value = self.typed_value(fields)?;
        let access = self.access(fields, self.body[value].ty)?;
        Ok(self.inst(Op::Store(access), Type::VOID, &[value, address]))
    }

    pub(super) fn atomic_rmw(&mut self, is_value_typed: bool, fields: &mut Fields) -> Result<Inst> {
        let address = self.typed_value(fields)?;
        let value = if is_value_typed {
            self.typed_value(fields)?
        } else {
            self.value_by_number(self.operand_number(fields)?)?
        };
        let ty = self.body[value].ty;
        let operator = fields.entry(&RMW_OPERATORS)?;
        let is_volatile = fields.flag()?;
        let mut access = with_ordering(fields, Access { is_volatile, ..Access::default() })?;
        access.align = self.align_or_natural(fields.next_or_zero(), ty)?;
        Ok(self.inst(Op::AtomicRmw(operator, access), ty, &[address, value]))
    }

    /// It is always compiled as strong, with one ordering that covers both success and failure.
    pub(super) fn compare_exchange(&mut self, fields: &mut Fields) -> Result<Inst> {
        let address = self.typed_value(fields)?;
        let ([expected, new], ty) = self.operand_pair(fields)?;
        let is_volatile = fields.flag()?;
        let mut access = with_ordering(fields, Access { is_volatile, ..Access::default() })?;
        let on_failure = ordering(fields)?;
        let _is_weak = fields.flag()?;
        access.ordering = Ordering::covering(access.ordering, Some(on_failure));
        access.align = self.align_or_natural(fields.next_or_zero(), ty)?;
        let result = self.module.types.cmpxchg_result(ty);
        Ok(self.inst(Op::CmpXchg(access), result, &[address, expected, new]))
    }

    pub(super) fn fence(&mut self, fields: &mut Fields) -> Result<Inst> {
        let access = with_ordering(fields, Access::default())?;
        Ok(self.inst(Op::Fence(access), Type::VOID, &[]))
    }

    #[inline]
    fn align_or_natural(&self, field: u64, ty: Type) -> Result<Align> {
        Ok(decode_alignment(field, self.at)?.unwrap_or_else(|| self.module.types.natural_align(ty)))
    }

    /// The fields that end a load or a store.
    #[inline]
    fn access(&self, fields: &mut Fields, ty: Type) -> Result<Access> {
        let align = self.align_or_natural(fields.next()?, ty)?;
        let access = Access { align, is_volatile: fields.flag()?, ..Access::default() };
        if fields.rest.is_empty() { Ok(access) } else { with_ordering(fields, access) }
    }
}

/// Orderings count from one, since zero means that an access is not atomic.
fn ordering(fields: &mut Fields) -> Result<Ordering> {
    look_up(Ordering::ALL, fields.next()?.wrapping_sub(1), fields.at)
}

/// Adds an ordering and a synchronization scope to `access`.
fn with_ordering(fields: &mut Fields, access: Access) -> Result<Access> {
    let ordering = Some(ordering(fields)?);
    Ok(Access { ordering, is_single_thread: fields.next()? == SINGLE_THREAD_SCOPE, ..access })
}
