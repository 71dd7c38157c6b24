//! Trip counts: how often each test of a loop lets it go on.

use dagr_ir::{Binary, Block, Cast, IntPredicate, IntPredicate::*, Intrinsic, Op, Type, Value};

use super::derive::{Derived, Deriver, Reading};
use super::guards::Comparison;
use super::{Linear, ScalarEvolution};
use crate::range::low_mask;
use crate::sequence::Sequence;

/// The tests of further exits are not looked at.
const MAX_COUNTED_EXITS: usize = 12;

/// An edge out of a loop.
#[derive(Clone)]
pub struct Exit {
    pub block: Block,
    /// Which of the block's edges it is.
    pub position: usize,
    /// How often the loop goes on before it is taken, if no other exit is taken first.
    pub count: Option<BackedgeCount>,
}

/// How often a loop's back edge is taken: the least of what each of some tests allows.
#[derive(Clone, Default)]
pub struct BackedgeCount(Vec<Count>);

/// How often one test holds: `distance / stride`, in unsigned numbers of some type.
#[derive(Clone)]
struct Count {
    distance: Linear,
    stride: i64,
    ty: Type,
    /// The test of the first iteration. If there is one, the count is zero where it fails, and else is one more.
    first_test: Option<(Linear, IntPredicate, Linear)>,
    /// Adding that one might wrap. It saturates instead, which no program lives long enough to notice.
    saturates: bool,
}

/// A bound on the number `k` of each iteration that is begun: `k` is zero, or `k * stride <= distance`.
pub(super) struct Limit {
    pub distance: Linear,
    pub stride: i64,
    /// Where its test is. Once that has been passed, the bound holds of `k + 1`.
    pub block: Block,
}

impl BackedgeCount {
    pub fn constant(&self) -> Option<u64> {
        self.0.iter().try_fold(u64::MAX, |least, count| Some(least.min(count.constant()?)))
    }

    /// Whether computing it takes a division that is no shift.
    pub fn needs_division(&self) -> bool {
        self.0.iter().any(|count| count.stride.count_ones() > 1 && count.constant().is_none())
    }

    pub(super) fn limit_by(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Computes it as an integer of the index type.
    pub fn emit(&self, code: &mut Sequence) -> Value {
        if let [only] = &self.0[..] {
            return only.emit(code);
        }
        let mut least = None;
        for count in &self.0 {
            // A test that is never reached may be of poison.
            let count = count.emit(code);
            let count = code.add(Op::Freeze, code.index_type, &[count]);
            least = Some(least.map_or(count, |least| code.intrinsic(Intrinsic::UMin, &[least, count])));
        }
        least.expect("it has a test")
    }
}

impl Count {
    fn constant(&self) -> Option<u64> {
        let distance = self.distance.as_constant()? as u64 & low_mask(self.ty.bits());
        if self.first_test.is_none() { Some(distance / self.stride as u64) } else { None }
    }

    fn emit(&self, code: &mut Sequence) -> Value {
        if let Some(constant) = self.constant() {
            return code.int(code.index_type, constant as i64);
        }
        let distance = self.distance.emit(code, self.ty);
        let quotient = code.with_constant(Binary::UDiv, distance, self.stride);
        let quotient = code.resize(quotient, code.index_type, Cast::ZExt);
        let Some((left, predicate, right)) = &self.first_test else { return quotient };
        let sides = [left.emit(code, self.ty), right.emit(code, self.ty)];
        let goes_on = code.add(Op::ICmp(*predicate), Type::I1, &sides);
        let one = code.int(code.index_type, 1);
        let count = if self.saturates {
            code.intrinsic(Intrinsic::UAddSat, &[quotient, one])
        } else {
            code.binary(Binary::Add, quotient, one)
        };
        let zero = code.int(code.index_type, 0);
        code.add(Op::Select, code.index_type, &[goes_on, count, zero])
    }
}

impl ScalarEvolution<'_> {
    /// Finds the exits and the limits. The latch comes first, since its limit may show that other tests do not wrap.
    pub(super) fn count_exits(&mut self) {
        let (body, this) = (self.body, self.this);
        for block in this.blocks() {
            let edges = body.edges_of(block).iter().enumerate();
            let leaving = edges.filter(|(_, edge)| !this.contains(edge.target));
            self.exits.extend(leaving.map(|(position, _)| Exit { block, position, count: None }));
        }
        for index in (0..self.exits.len()).rev().take(MAX_COUNTED_EXITS) {
            let Exit { block, position, .. } = self.exits[index];
            let branch = body.terminator(block);
            if body[branch].op != Op::Branch || !self.runs_in_every_iteration(block) {
                continue;
            }
            let tests = Comparison::conjuncts(body, body.operands_of(branch)[0], position == 1);
            let is_only_test = self.exits.len() == 1 && tests.len() == 1;
            let mut counts = Vec::new();
            for test in tests.iter().flatten() {
                counts.extend(match test.predicate {
                    Eq => None,
                    Ne => self.count_until_equal(*test, block, is_only_test),
                    _ => self.count_while_ordered(test.ascending(), block),
                });
            }
            if counts.len() == tests.len() {
                self.exits[index].count = Some(BackedgeCount(counts));
            }
        }
    }

    /// A count that is known to be a whole number of the index type.
    fn plain_count(&self, distance: &Linear, stride: i64, greatest: i128) -> Option<Count> {
        let ty = self.layout.index_type();
        if !self.is_at_least(distance, 0) || !self.is_at_most(distance, greatest.min(low_mask(ty.bits()).into())) {
            return None;
        }
        let (distance, stride) = distance.divided(stride).map_or((distance.clone(), stride), |quotient| (quotient, 1));
        Some(Count { distance, stride, ty, first_test: None, saturates: false })
    }

    /// The two sides of a test, if the distance between them changes by a constant.
    fn sides(&self, test: Comparison, reading: Reading) -> Option<([Derived; 2], i64)> {
        let left = Deriver::new(self).derive(test.left, reading)?;
        let right = Deriver::new(self).derive(test.right, reading)?;
        let approach = left.affine.step.distance_from(&right.affine.step)?;
        if approach == 0 { None } else { Some(([left, right], approach)) }
    }

    fn count_until_equal(&mut self, test: Comparison, block: Block, is_only_test: bool) -> Option<Count> {
        let bits = self.bits_of(self.body[test.left].ty);
        let distance_and_stride = |([left, right], approach): &([Derived; 2], i64)| {
            let distance = right.affine.start.minus(&left.affine.start)?.scaled(approach.signum())?;
            Some((distance, approach.checked_abs()?))
        };
        let wrapping = self.sides(test, Reading::Wrapping)?;
        let (distance, stride) = distance_and_stride(&wrapping)?;
        let mut never_wraps = false;
        let mut always_meets = false;
        for reading in [Reading::Unsigned, Reading::Signed] {
            let Some(sides) = self.sides(test, reading).filter(|sides| sides.1 == wrapping.1) else { continue };
            let (distance, stride) = distance_and_stride(&sides)?;
            let is_exact = sides.0.iter().all(|side| side.is_exact);
            let is_multiple = distance.divided(stride).is_some();
            never_wraps |= is_exact && sides.0.iter().any(|side| side.affine.is_invariant());
            always_meets |= never_wraps && is_exact && is_multiple;
            if is_multiple && self.is_at_least(&distance, 0) {
                let count = self.plain_count(&distance, stride, low_mask(bits).into());
                self.limits.push(Limit { distance, stride, block });
                if count.is_some() {
                    return count;
                }
            }
        }

        // A counter that stepped past its bound would have to wrap, unless the loop could end in some other way.
        always_meets |= never_wraps && is_only_test && !self.has_calls();
        always_meets |= match distance.as_constant() {
            Some(constant) => (constant as u64 & low_mask(bits)).is_multiple_of(stride as u64),
            None => stride.count_ones() == 1 && distance.divided(stride).is_some(),
        };
        let is_countable = always_meets && bits <= self.layout.pointer_bits && stride as u64 <= low_mask(bits);
        if is_countable {
            Some(Count { distance, stride, ty: Type::int(bits), first_test: None, saturates: false })
        } else {
            None
        }
    }

    fn count_while_ordered(&mut self, test: Comparison, block: Block) -> Option<Count> {
        let (reading, margin) = (test.reading(), test.margin());
        let ty = self.body[test.left].ty;
        let ([mut left, mut right], stride) = self.sides(test, reading)?;
        if stride < 0 {
            return None;
        }
        for (side, value) in [(&mut left, test.left), (&mut right, test.right)] {
            if let Some(affine) = Deriver::new(self).settle(value, reading, side)
                && affine.step == side.affine.step
            {
                *side = Derived { affine, is_exact: true };
            }
        }
        // The last step of a counter that stops far enough from the end of its range does not wrap.
        let (least, greatest) = self.range_of_type(ty, reading);
        let overshoot = i128::from(stride - margin);
        let is_fixed = |side: &Derived| side.is_exact && side.affine.is_invariant();
        let stops_in_time = is_fixed(&right) && self.is_at_most(&right.affine.start, greatest - overshoot)
            || is_fixed(&left) && self.is_at_least(&left.affine.start, least + overshoot);
        let is_exact = left.is_exact && right.is_exact;
        if !stops_in_time && !is_exact {
            return None;
        }

        let bits = self.bits_of(ty);
        let gap = right.affine.start.minus(&left.affine.start)?.plus_constant(-margin)?;
        let mut fits_index = stops_in_time || stride > 1 || margin > 0 || bits < self.layout.pointer_bits;
        if [&left, &right].iter().all(|side| side.is_exact || self.fits(&side.affine.start, ty, reading)) {
            let mut distance = gap.plus_constant(stride)?;
            if distance.as_constant().is_some_and(i64::is_negative) {
                distance.constant = 0;
            }
            let count = self.plain_count(&distance, stride, i128::MAX);
            fits_index |= self.is_at_most(&distance, low_mask(bits).into());
            self.limits.push(Limit { distance, stride, block });
            if count.is_some() {
                return count;
            }
        }
        let saturates = !fits_index;
        if saturates && bits < u64::BITS || bits > self.layout.pointer_bits || stride as u64 > low_mask(bits) {
            return None;
        }
        let first_test = Some((left.affine.start, test.predicate, right.affine.start));
        Some(Count { distance: gap, stride, ty: Type::int(bits), first_test, saturates })
    }

    /// A call might never return.
    fn has_calls(&self) -> bool {
        let is_call = |inst: Value| matches!(self.body[inst].op, Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_));
        self.this.insts(self.body).any(is_call)
    }
}
