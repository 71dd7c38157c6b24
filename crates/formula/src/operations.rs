//! What the primitive operations compute. A value is kept in the low bits of a `u128`, with zeros above it.
//!
//! Compiled formulas call these with a constant operation and constant widths, so that only one arm is left.

use crate::term::Prim;

/// The value whose low `bits` bits are set. `bits` is from 1 to 128.
#[inline]
pub fn mask(bits: u32) -> u128 {
    u128::MAX >> (u128::BITS - bits)
}

/// Sign-extends a value of `bits` bits.
#[inline]
pub fn signed(value: u128, bits: u32) -> i128 {
    let unused_bits = u128::BITS - bits;
    (value << unused_bits) as i128 >> unused_bits
}

/// Single precision is computed in double. For one basic operation, rounding twice then gives the same as rounding
/// once.
fn to_float(value: u128, bits: u32) -> f64 {
    if bits == 32 { f32::from_bits(value as u32).into() } else { f64::from_bits(value as u64) }
}

fn from_float(value: f64, bits: u32) -> u128 {
    if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

/// This operation would suffer from double rounding, so it is computed in its own precision.
pub fn fused_multiply_add(a: u128, b: u128, c: u128, bits: u32) -> u128 {
    if bits == 32 {
        let [a, b, c] = [a, b, c].map(|value| f32::from_bits(value as u32));
        a.mul_add(b, c).to_bits().into()
    } else {
        let [a, b, c] = [a, b, c].map(|value| f64::from_bits(value as u64));
        a.mul_add(b, c).to_bits().into()
    }
}

/// An operation on one value of `from_bits` bits.
#[inline]
pub fn unary(prim: Prim, a: u128, from_bits: u32, to_bits: u32) -> u128 {
    let on_float = |operation: fn(f64) -> f64| from_float(operation(to_float(a, from_bits)), to_bits);
    let result = match prim {
        Prim::Not => !a,
        Prim::ZExt | Prim::Trunc => a,
        Prim::SExt => signed(a, from_bits) as u128,
        Prim::Clz => (a.leading_zeros() - (u128::BITS - from_bits)).into(),
        Prim::Ctz => a.trailing_zeros().min(from_bits).into(),
        Prim::Popcount => a.count_ones().into(),
        Prim::FSqrt => on_float(f64::sqrt),
        Prim::Floor => on_float(f64::floor),
        Prim::Ceil => on_float(f64::ceil),
        Prim::RoundToZero => on_float(f64::trunc),
        Prim::RoundToEven => on_float(f64::round_ties_even),
        Prim::RoundAway => on_float(f64::round),
        Prim::FConvert => on_float(|value| value),
        Prim::SignedToFloat if to_bits == 32 => (signed(a, from_bits) as f32).to_bits().into(),
        Prim::SignedToFloat => (signed(a, from_bits) as f64).to_bits().into(),
        Prim::UnsignedToFloat if to_bits == 32 => (a as f32).to_bits().into(),
        Prim::UnsignedToFloat => (a as f64).to_bits().into(),
        Prim::FloatToSigned => to_float(a, from_bits) as i128 as u128,
        Prim::FloatToUnsigned => to_float(a, from_bits) as u128,
        _ => unreachable!("{prim:?} is not an operation on one value"),
    };
    result & mask(to_bits)
}

/// `bits` is the width of `b`, which is that of `a` too unless they are concatenated.
#[inline]
pub fn binary(prim: Prim, a: u128, b: u128, bits: u32, result_bits: u32) -> u128 {
    let on_floats = |operation: fn(f64, f64) -> f64| from_float(operation(to_float(a, bits), to_float(b, bits)), bits);
    let result = match prim {
        Prim::Xor => a ^ b,
        Prim::Add => a.wrapping_add(b),
        Prim::Sub => a.wrapping_sub(b),
        Prim::Mul => a.wrapping_mul(b),
        Prim::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
        Prim::URem => a.checked_rem(b).unwrap_or(a),
        Prim::SDiv if b == 0 => (if signed(a, bits) < 0 { 1 } else { -1i128 }) as u128,
        Prim::SRem if b == 0 => a,
        Prim::SDiv => signed(a, bits).wrapping_div(signed(b, bits)) as u128,
        Prim::SRem => signed(a, bits).wrapping_rem(signed(b, bits)) as u128,
        Prim::Shl | Prim::LShr if b >= bits.into() => 0,
        Prim::Shl => a << b,
        Prim::LShr => a >> b,
        Prim::AShr => (signed(a, bits) >> b.min(127)) as u128,
        Prim::Eq => (a == b).into(),
        Prim::Ult => (a < b).into(),
        Prim::Slt => (signed(a, bits) < signed(b, bits)).into(),
        Prim::Concat => a << bits | b,
        Prim::FAdd => on_floats(|a, b| a + b),
        Prim::FSub => on_floats(|a, b| a - b),
        Prim::FMul => on_floats(|a, b| a * b),
        Prim::FDiv => on_floats(|a, b| a / b),
        Prim::FEq => (to_float(a, bits) == to_float(b, bits)).into(),
        Prim::FLt => (to_float(a, bits) < to_float(b, bits)).into(),
        _ => unreachable!("{prim:?} is not an operation that needs both of two values"),
    };
    result & mask(result_bits)
}
