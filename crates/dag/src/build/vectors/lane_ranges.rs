//! Value ranges of the lanes of integer vectors, from the instructions that compute them.

use dagr_ir::{self as ir, Binary, Cast, Intrinsic};

use crate::build::builder::FunctionBuilder;
use crate::{Op, Ty};

/// How many levels of operands are looked at.
pub(super) const MAX_DEPTH: u32 = 7;

/// The types of lanes from `first` up to, but not including, `end`.
pub(super) fn lanes_between(first: Ty, end: Ty) -> impl Iterator<Item = Ty> {
    [Ty::I8, Ty::I16, Ty::I32].into_iter().filter(move |lane| (first..end).contains(lane))
}

/// How the bits of a lane are read as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signedness {
    Unsigned,
    Signed,
}

impl Signedness {
    pub fn choose<T>(self, if_unsigned: T, if_signed: T) -> T {
        if self == Self::Unsigned { if_unsigned } else { if_signed }
    }

    pub fn extension(self) -> Op {
        self.choose(Op::ZEXT, Op::SEXT)
    }
}

/// The numbers from `low` up to and including `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LaneRange {
    pub low: i128,
    pub high: i128,
}

impl LaneRange {
    /// All the numbers of this many bits. Only signed ones can have 128.
    pub fn of_width(bits: u32, signedness: Signedness) -> Self {
        let greatest = i128::MAX >> (i128::BITS - bits - signedness.choose(1, 0));
        Self { low: signedness.choose(0, !greatest), high: greatest }
    }

    pub fn single(number: i128) -> Self {
        Self { low: number, high: number }
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn is_non_negative(self) -> bool {
        self.low >= 0
    }

    /// How a lane can hold all of them, if it can.
    pub fn fit(self, lane: Ty) -> Option<Signedness> {
        [Signedness::Unsigned, Signedness::Signed].into_iter().find(|&signedness| self.fits(lane, signedness))
    }

    /// The first of the lanes from `least` up to, but not including, `end` that can hold them.
    pub fn narrowest_fit(self, least: Ty, end: Ty) -> Option<(Ty, Signedness)> {
        lanes_between(least, end).find_map(|lane| Some((lane, self.fit(lane)?)))
    }

    pub fn fits(self, lane: Ty, signedness: Signedness) -> bool {
        self.is_within(Self::of_width(lane.bits(), signedness))
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// What a clamp to `limits` makes of them.
    pub fn clamped(self, limits: Self) -> Self {
        self.map(|number| number.clamp(limits.low, limits.high))
    }

    /// Returns `None` if a product is too large to count.
    pub fn times(self, other: Self) -> Option<Self> {
        let product = |left: i128, right: i128| left.checked_mul(right).map(Self::single);
        let by = |factor| Some(product(self.low, factor)?.union(product(self.high, factor)?));
        Some(by(other.low)?.union(by(other.high)?))
    }

    fn shifted_right(self, amount: u32) -> Self {
        self.map(|number| number >> amount)
    }

    /// `function` must be monotonic and not decreasing.
    fn map(self, function: impl Fn(i128) -> i128) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    /// The same bits, of which there are this many, as unsigned numbers.
    fn as_unsigned(self, bits: u32) -> Option<Self> {
        match self.is_non_negative() {
            true => Some(self),
            false if bits < i128::BITS => Some(Self::of_width(bits, Signedness::Unsigned)),
            false => None,
        }
    }
}

impl FunctionBuilder<'_> {
    /// The lanes of a constant vector of integers, as signed numbers. An undefined lane gets the value of another.
    pub(super) fn constant_ints(&self, value: ir::Value) -> Option<Vec<i64>> {
        if let Some(number) = self.body.uniform_int(value) {
            return Some(vec![number; self.body[value].ty.lanes() as usize]);
        }
        if self.body[value].op != ir::Op::Aggregate {
            return None;
        }
        let lanes = self.body.operands_of(value);
        let filler = lanes.iter().find_map(|&lane| self.body.as_int(lane))?;
        let number = |&lane: &ir::Value| match self.body[lane].op {
            ir::Op::Undefined => Some(filler),
            _ => self.body.as_int(lane),
        };
        lanes.iter().map(number).collect()
    }

    /// The amount of a shift, if it is one constant for all lanes, and in range.
    pub(super) fn uniform_amount(&self, shift: ir::Value) -> Option<u32> {
        let amount = u32::try_from(self.body.uniform_int(self.body.operands_of(shift)[1])?).ok()?;
        if amount < self.body[shift].ty.bits() { Some(amount) } else { None }
    }

    /// The range of a vector's lanes, as signed numbers. They have 128 bits at most.
    pub(super) fn lane_range(&self, value: ir::Value) -> LaneRange {
        self.lane_range_within(value, MAX_DEPTH)
    }

    fn lane_range_within(&self, value: ir::Value, depth: u32) -> LaneRange {
        let everything = LaneRange::of_width(self.body[value].ty.bits(), Signedness::Signed);
        match self.unwrapped_range(value, depth) {
            Some(range) if range.is_within(everything) => range,
            _ => everything,
        }
    }

    /// The range that an instruction's results would have if they never wrapped.
    fn unwrapped_range(&self, value: ir::Value, depth: u32) -> Option<LaneRange> {
        if self.body.is_constant(value) {
            let lanes = self.constant_ints(value)?;
            return lanes.into_iter().map(|lane| LaneRange::single(lane.into())).reduce(LaneRange::union);
        }
        let depth = depth.checked_sub(1)?;
        let operands = self.body.operands_of(value);
        let operand = |index: usize| self.lane_range_within(operands[index], depth);
        match self.body[value].op {
            ir::Op::Cast(Cast::ZExt) => operand(0).as_unsigned(self.body[operands[0]].ty.bits()),
            ir::Op::Cast(Cast::SExt) => Some(operand(0)),
            ir::Op::Binary(op) if !op.is_float() => self.binary_range(value, op, depth),
            ir::Op::Select => Some(operand(1).union(operand(2))),
            ir::Op::Intrinsic(Intrinsic::Abs) => {
                let signed = operand(0);
                Some(LaneRange { low: 0, high: signed.high.max(signed.low.checked_neg()?) })
            }
            ir::Op::Intrinsic(intrinsic @ (Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax)) => {
                extreme_range(intrinsic, operand(0), operand(1))
            }
            _ => None,
        }
    }

    fn binary_range(&self, value: ir::Value, op: Binary, depth: u32) -> Option<LaneRange> {
        let bits = self.body[value].ty.bits();
        let operands = self.body.operands_of(value);
        let left = self.lane_range_within(operands[0], depth);
        // Most arithmetic has no useful range, and then one chain of operands shows that.
        let is_unbounded = left == LaneRange::of_width(bits, Signedness::Signed);
        if is_unbounded && !matches!(op, Binary::And | Binary::LShr | Binary::AShr) {
            return None;
        }
        let right = self.lane_range_within(operands[1], depth);
        let amount = || self.uniform_amount(value);
        match op {
            Binary::Add => {
                Some(LaneRange { low: left.low.checked_add(right.low)?, high: left.high.checked_add(right.high)? })
            }
            Binary::Sub => {
                Some(LaneRange { low: left.low.checked_sub(right.high)?, high: left.high.checked_sub(right.low)? })
            }
            Binary::Mul => left.times(right),
            Binary::Shl => left.times(LaneRange::single(2i128.checked_pow(amount()?)?)),
            Binary::LShr => Some(left.as_unsigned(bits)?.shifted_right(amount()?)),
            Binary::Xor if right == LaneRange::single(-1) => Some(LaneRange { low: !left.high, high: !left.low }),
            Binary::AShr => Some(left.shifted_right(amount()?)),
            Binary::And => at_most_either(left, right),
            Binary::Or | Binary::Xor if left.union(right).is_non_negative() => {
                Some(LaneRange { low: 0, high: i128::MAX >> ((left.high | right.high).leading_zeros() - 1) })
            }
            _ => None,
        }
    }
}

/// The range of a result that, as an unsigned number, exceeds neither operand.
fn at_most_either(left: LaneRange, right: LaneRange) -> Option<LaneRange> {
    let bounds = [left, right].into_iter().filter(|range| range.is_non_negative());
    Some(LaneRange { low: 0, high: bounds.map(|range| range.high).min()? })
}

fn extreme_range(intrinsic: Intrinsic, left: LaneRange, right: LaneRange) -> Option<LaneRange> {
    match intrinsic {
        Intrinsic::SMin => Some(LaneRange { low: left.low.min(right.low), high: left.high.min(right.high) }),
        Intrinsic::SMax => Some(LaneRange { low: left.low.max(right.low), high: left.high.max(right.high) }),
        Intrinsic::UMin => at_most_either(left, right),
        _ => Some(left.union(right)),
    }
}
