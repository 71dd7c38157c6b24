//! Assumptions that make an address consecutive, where scalar evolution cannot prove it. Each is checked before the
//! vector loop, and the scalar loop does all the work if one fails.

use dagr_ir::{Binary, Body, Cast, IntPredicate, Op, Type, Value};
use dagr_prepare::{Affine, Linear, ScalarEvolution};

use crate::sequence::Sequence;

/// How far an address is followed, where scalar evolution has given up.
const MAX_DEPTH: u32 = 8;

#[derive(PartialEq, Eq)]
pub(super) enum Assumption {
    /// `start + k * stride` is from zero to `greatest` in each iteration.
    StaysInRange { start: Linear, stride: i64, greatest: u64 },
    /// A stride that is a variable has this value.
    Equals(Linear, i64),
    /// An invariant condition has this value.
    Holds(Value, bool),
}

pub(super) struct Assumer<'a> {
    pub scev: &'a ScalarEvolution<'a>,
    pub assumptions: Vec<Assumption>,
}

impl Assumer<'_> {
    /// The expression of the address at which this many bytes are accessed.
    pub fn address(&mut self, address: Value, size: i64) -> Option<Affine> {
        let earlier = self.assumptions.len();
        let Some(mut affine) = self.affine(address, 0) else {
            self.assumptions.truncate(earlier);
            return None;
        };
        // Array languages pass a stride with each array, and it is nearly always one element.
        if affine.stride().is_none() && affine.step.divided(2 * size).is_none() {
            let step = std::mem::replace(&mut affine.step, Linear::constant(size));
            self.assume(Assumption::Equals(step, size));
        }
        Some(affine)
    }

    fn assume(&mut self, assumption: Assumption) {
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    /// The value is a pointer, or an integer that is as wide.
    fn affine(&mut self, value: Value, depth: u32) -> Option<Affine> {
        let body = self.scev.body;
        if !matches!(body[value].ty, Type::PTR | Type::I64) || depth == MAX_DEPTH {
            return None;
        }
        if let Some(affine) = self.scev.affine(value) {
            return Some(affine);
        }
        let zero = Affine::invariant(Linear::default());
        let depth = depth + 1;
        match (body[value].op, body.operands_of(value)) {
            (Op::Address(offset), &[base, ref indices @ ..]) => {
                let mut sum = self.affine(base, depth)?;
                sum.start = sum.start.plus_constant(offset)?;
                for pair in indices.chunks_exact(2) {
                    sum = sum.plus_multiple(&self.affine(pair[0], depth)?, body.as_int(pair[1])?)?;
                }
                Some(sum)
            }
            (Op::Binary(op @ (Binary::Add | Binary::Sub)), &[left, right]) => {
                let left = self.affine(left, depth)?;
                left.plus_multiple(&self.affine(right, depth)?, if op == Binary::Add { 1 } else { -1 })
            }
            (Op::Binary(Binary::Mul), &[left, right]) => self.affine(left, depth)?.times(&self.affine(right, depth)?),
            (Op::Binary(Binary::Shl), &[left, amount]) => {
                let factor = 2i64.checked_pow(body.as_int(amount)?.try_into().ok()?)?;
                zero.plus_multiple(&self.affine(left, depth)?, factor)
            }
            (Op::Cast(extension @ (Cast::SExt | Cast::ZExt)), &[narrow]) => self.unwrapped(narrow, extension),
            // An array that is not broadcast is indexed by the counter.
            (Op::Select, &[condition, if_true, if_false]) if self.scev.is_invariant(condition) => {
                let moves = |arm: Value| self.scev.affine(arm).filter(|affine| !affine.is_invariant());
                let (affine, truth) = match (moves(if_true), moves(if_false)) {
                    (Some(affine), None) => (affine, true),
                    (None, Some(affine)) => (affine, false),
                    _ => return None,
                };
                self.assume(Assumption::Holds(condition, truth));
                Some(affine)
            }
            // An index that counts from the end if it is negative, as in Python.
            (Op::Select, &[condition, _, otherwise]) => {
                let (Op::ICmp(IntPredicate::Slt), &[index, bound]) = (body[condition].op, body.operands_of(condition))
                else {
                    return None;
                };
                if body.as_int(bound) != Some(0) {
                    return None;
                }
                let index = self.affine(index, depth)?;
                self.assume_in_range(&index, 0, i64::MAX as u64)?;
                self.affine(otherwise, depth)
            }
            _ => None,
        }
    }

    /// The extension of a narrow index, if that does not wrap.
    fn unwrapped(&mut self, narrow: Value, extension: Cast) -> Option<Affine> {
        /// An index with fewer bits is meant to wrap.
        const MIN_BITS: u32 = 32;
        let bits = self.scev.body[narrow].ty.bits();
        if bits < MIN_BITS {
            return None;
        }
        let affine = self.scev.affine(narrow)?;
        let least = if extension == Cast::SExt { -1 << (bits - 1) } else { 0 };
        self.assume_in_range(&affine, least, (1 << bits) - 1)?;
        Some(affine)
    }

    fn assume_in_range(&mut self, affine: &Affine, least: i64, span: u64) -> Option<()> {
        let start = affine.start.plus_constant(-least)?;
        self.assume(Assumption::StaysInRange { start, stride: affine.stride()?, greatest: span });
        Some(())
    }
}

/// The arm that a select is assumed to choose, or else the value itself.
pub(super) fn assumed_arm(assumptions: &[Assumption], body: &Body, value: Value) -> Value {
    match (body[value].op, body.operands_of(value)) {
        (Op::Select, &[condition, arm, _]) if assumptions.contains(&Assumption::Holds(condition, true)) => arm,
        (Op::Select, &[condition, _, arm]) if assumptions.contains(&Assumption::Holds(condition, false)) => arm,
        _ => value,
    }
}

impl Assumption {
    /// Computes whether it fails for any iteration up to `last`.
    pub fn emit_failure(&self, code: &mut Sequence, last: Value) -> Value {
        let ty = code.index_type;
        match *self {
            // A select may be given poison, and a branch may not.
            Self::Holds(condition, truth) => {
                let condition = code.add(Op::Freeze, Type::I1, &[condition]);
                code.with_constant(Binary::Xor, condition, truth.into())
            }
            Self::Equals(ref variable, number) => {
                let sides = [variable.emit(code, ty), code.int(ty, number)];
                code.add(Op::ICmp(IntPredicate::Ne), Type::I1, &sides)
            }
            Self::StaysInRange { ref start, stride, greatest } => {
                let start = start.emit(code, ty);
                let greatest = code.int(ty, greatest as i64);
                let starts_outside = code.add(Op::ICmp(IntPredicate::Ugt), Type::I1, &[start, greatest]);
                if stride == 0 {
                    return starts_outside;
                }
                let room = if stride > 0 { code.binary(Binary::Sub, greatest, start) } else { start };
                let steps = code.with_constant(Binary::UDiv, room, stride.wrapping_abs());
                let ends_outside = code.add(Op::ICmp(IntPredicate::Ugt), Type::I1, &[last, steps]);
                code.binary(Binary::Or, starts_outside, ends_outside)
            }
        }
    }
}
