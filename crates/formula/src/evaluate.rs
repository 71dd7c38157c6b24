//! A recursive interpreter for formulas. A value is kept in the low bits of a `u128`, with zeros above it.

use crate::term::{Facet, Prim, Term, TermId};

/// Supplies what a formula does not compute. The evaluator truncates each answer to its width.
pub trait Inputs {
    fn input(&mut self, variable: u32, facet: Facet) -> u128;

    fn read(&mut self, address: u128, _bits: u32) -> u128 {
        unreachable!("no memory here, to read at {address:#x}")
    }
}

impl<F: FnMut(u32, Facet) -> u128> Inputs for F {
    fn input(&mut self, variable: u32, facet: Facet) -> u128 {
        self(variable, facet)
    }
}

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

/// Evaluates a term. `If`, `And` and `Or` short-circuit, so they ask for no input that they do not need.
#[inline(always)]
pub fn evaluate(terms: &[Term], id: TermId, inputs: &mut impl Inputs) -> u128 {
    let term = &terms[id as usize];
    // Many terms are constants, which are not worth a call.
    if term.prim == Prim::Const {
        return u128::from(term.args[0]) | u128::from(term.args[1]) << 32;
    }
    compute(terms, term, inputs)
}

/// What guards and known bits are mostly made of is done here, after one dispatch.
fn compute(terms: &[Term], term: &Term, inputs: &mut impl Inputs) -> u128 {
    let &Term { prim, bits, ref args } = term;
    let bits = u32::from(bits);
    if let Prim::Input(facet) = prim {
        return inputs.input(args[0], facet) & mask(bits);
    }
    let a = evaluate(terms, args[0], inputs);
    let mut operand = |index: usize| evaluate(terms, args[index], inputs);
    match prim {
        Prim::If => operand(if a != 0 { 1 } else { 2 }),
        Prim::And if a == 0 => 0,
        Prim::And => a & operand(1),
        Prim::Or if a == mask(bits) => a,
        Prim::Or => a | operand(1),
        Prim::Xor => a ^ operand(1),
        Prim::Eq => (a == operand(1)).into(),
        Prim::Ult => (a < operand(1)).into(),
        Prim::Add => a.wrapping_add(operand(1)) & mask(bits),
        Prim::Sub => a.wrapping_sub(operand(1)) & mask(bits),
        Prim::Not => !a & mask(bits),
        Prim::ZExt => a,
        Prim::Trunc => a & mask(bits),
        Prim::Read => inputs.read(a, bits) & mask(bits),
        Prim::FMulAdd => fused_multiply_add(a, operand(1), operand(2), bits),
        _ if prim.arity() == 1 => unary(prim, a, terms[args[0] as usize].bits.into(), bits) & mask(bits),
        _ => binary(prim, a, operand(1), terms[args[1] as usize].bits.into()) & mask(bits),
    }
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
fn fused_multiply_add(a: u128, b: u128, c: u128, bits: u32) -> u128 {
    if bits == 32 {
        let [a, b, c] = [a, b, c].map(|value| f32::from_bits(value as u32));
        a.mul_add(b, c).to_bits().into()
    } else {
        let [a, b, c] = [a, b, c].map(|value| f64::from_bits(value as u64));
        a.mul_add(b, c).to_bits().into()
    }
}

#[inline(never)]
fn unary(prim: Prim, a: u128, from_bits: u32, to_bits: u32) -> u128 {
    let on_float = |operation: fn(f64) -> f64| from_float(operation(to_float(a, from_bits)), to_bits);
    match prim {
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
        _ => unreachable!("{prim:?} is not a rare operation on one argument"),
    }
}

/// `bits` is the width of `b`, which is that of `a` too unless they are concatenated.
#[inline(never)]
fn binary(prim: Prim, a: u128, b: u128, bits: u32) -> u128 {
    let on_floats = |operation: fn(f64, f64) -> f64| from_float(operation(to_float(a, bits), to_float(b, bits)), bits);
    match prim {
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
        Prim::Slt => (signed(a, bits) < signed(b, bits)).into(),
        Prim::Concat => a << bits | b,
        Prim::FAdd => on_floats(|a, b| a + b),
        Prim::FSub => on_floats(|a, b| a - b),
        Prim::FMul => on_floats(|a, b| a * b),
        Prim::FDiv => on_floats(|a, b| a / b),
        Prim::FEq => (to_float(a, bits) == to_float(b, bits)).into(),
        Prim::FLt => (to_float(a, bits) < to_float(b, bits)).into(),
        _ => unreachable!("{prim:?} is not a rare operation on two arguments"),
    }
}
