//! Sizes of accesses and of allocas, and constant offsets of pointers.

use dagr_ir::{Body, Op, Type, Types, Value};

/// How many bytes a load or a store of this type touches.
#[inline]
pub fn store_size(types: &Types, ty: Type) -> u64 {
    if ty.is_numeric() { types.total_bits(ty).div_ceil(8).into() } else { types.size(ty) }
}

/// Splits a pointer into a base and a constant offset.
#[inline]
pub fn strip_offsets(body: &Body, mut pointer: Value) -> (Value, i64) {
    /// `simplify` leaves one step.
    const MAX_STEPS: usize = 8;
    let mut total = 0i64;
    for _ in 0..MAX_STEPS {
        let (Op::Address(offset), &[base]) = (body[pointer].op, body.operands_of(pointer)) else { break };
        total = total.wrapping_add(offset);
        pointer = base;
    }
    (pointer, total)
}

/// The size in bytes of an alloca whose count is a constant.
pub fn alloca_size(types: &Types, body: &Body, value: Value) -> Option<u64> {
    let Op::Alloca { element, .. } = body[value].op else { return None };
    let count = u64::try_from(body.as_int(body.operands_of(value)[0])?).ok()?;
    types.layout(element)?.size.checked_mul(count)
}
