//! Integer ranges, and the relations between the predicates of `icmp`.

use dagr_ir::{IntPredicate, IntPredicate::*, sign_extend};

/// The value whose low `bits` bits are set. `bits` is from 1 to 64.
#[inline]
pub fn low_mask(bits: u32) -> u64 {
    u64::MAX >> (u64::BITS - bits)
}

/// The predicate that holds of the operands in the other order.
pub fn swapped(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        Eq | Ne => predicate,
        Ult => Ugt,
        Ule => Uge,
        Ugt => Ult,
        Uge => Ule,
        Slt => Sgt,
        Sle => Sge,
        Sgt => Slt,
        Sge => Sle,
    }
}

/// The predicate that holds where this one does not.
pub fn inverse(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        Eq => Ne,
        Ne => Eq,
        Ult => Uge,
        Ule => Ugt,
        Ugt => Ule,
        Uge => Ult,
        Slt => Sge,
        Sle => Sgt,
        Sgt => Sle,
        Sge => Slt,
    }
}

/// Whether `wanted` holds of any two values of which `known` does.
pub fn implies(known: IntPredicate, wanted: IntPredicate) -> bool {
    known == wanted
        || matches!(
            (known, wanted),
            (Eq, Ule | Uge | Sle | Sge) | (Ult, Ule | Ne) | (Ugt, Uge | Ne) | (Slt, Sle | Ne) | (Sgt, Sge | Ne)
        )
}

/// What a comparison with a constant says of an integer of up to 64 bits, other than that it is or is not equal.
#[derive(Clone, Copy)]
pub struct Bound {
    is_signed: bool,
    is_lower: bool,
    /// It is inclusive.
    limit: i128,
}

impl Bound {
    /// `constant` is sign-extended.
    pub fn new(predicate: IntPredicate, bits: u32, constant: i64) -> Option<Self> {
        let is_signed = predicate >= Slt;
        let number = if is_signed { i128::from(constant) } else { i128::from(constant as u64 & low_mask(bits)) };
        let (is_lower, limit) = match predicate {
            Eq | Ne => return None,
            Ugt | Sgt => (true, number + 1),
            Uge | Sge => (true, number),
            Ult | Slt => (false, number - 1),
            Ule | Sle => (false, number),
        };
        Some(Self { is_signed, is_lower, limit })
    }

    /// The least number within a lower and an upper bound, and how much the greatest is above it, if there are any.
    pub fn with(self, other: Self) -> Option<(i64, i64)> {
        let (lower, upper) = if self.is_lower { (self, other) } else { (other, self) };
        let is_range =
            lower.is_lower && !upper.is_lower && lower.is_signed == upper.is_signed && lower.limit <= upper.limit;
        if is_range { Some((lower.limit as i64, (upper.limit - lower.limit) as i64)) } else { None }
    }
}

/// Bounds on an integer of up to 64 bits, both as an unsigned and as a signed number. All four are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub bits: u32,
    pub low: u64,
    pub high: u64,
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub fn full(bits: u32) -> Self {
        let max = (low_mask(bits) >> 1) as i64;
        Self { bits, low: 0, high: low_mask(bits), min: -max - 1, max }
    }

    /// Only the low `bits` bits of the number count.
    pub fn exactly(bits: u32, number: u64) -> Self {
        Self::wrapping(bits, number, number)
    }

    /// The numbers that are reached by counting up from `first` to `last`, modulo the width.
    pub fn wrapping(bits: u32, first: u64, last: u64) -> Self {
        let mut range = Self::full(bits);
        let (low, high) = (first & low_mask(bits), last & low_mask(bits));
        if low <= high {
            (range.low, range.high) = (low, high);
        }
        let (min, max) = (sign_extend(first as i64, bits), sign_extend(last as i64, bits));
        if min <= max {
            (range.min, range.max) = (min, max);
        }
        range
    }

    /// The numbers from `first` to `last`, each of which is truncated to the width.
    pub fn truncating(bits: u32, first: i128, last: i128) -> Self {
        if last.abs_diff(first) >= low_mask(bits).into() {
            return Self::full(bits);
        }
        Self::wrapping(bits, first as u64, last as u64)
    }

    /// The unsigned numbers from `low` to `high` that fit. It is full if there are none.
    pub fn unsigned(bits: u32, low: i128, high: i128) -> Self {
        let (low, high) = (low.max(0), high.min(low_mask(bits).into()));
        if low <= high { Self::wrapping(bits, low as u64, high as u64) } else { Self::full(bits) }
    }

    /// The signed numbers from `min` to `max` that fit. It is full if there are none.
    pub fn signed(bits: u32, min: i128, max: i128) -> Self {
        let full = Self::full(bits);
        let (min, max) = (min.max(full.min.into()), max.min(full.max.into()));
        if min <= max { Self::wrapping(bits, min as u64, max as u64) } else { full }
    }

    pub fn unsigned_bounds(self) -> (i128, i128) {
        (self.low.into(), self.high.into())
    }

    pub fn signed_bounds(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    pub fn union(self, other: Self) -> Self {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Self { bits: self.bits, low, high, min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Ranges that contradict each other belong to code that never runs, and the first of them will do.
    pub fn intersect(self, other: Self) -> Self {
        let both = self.tighten(other);
        let by_unsigned = Self::wrapping(self.bits, both.low, both.high);
        let by_signed = Self::wrapping(self.bits, both.min as u64, both.max as u64);
        both.tighten(by_unsigned).tighten(by_signed)
    }

    fn tighten(self, other: Self) -> Self {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        if low <= high && min <= max { Self { bits: self.bits, low, high, min, max } } else { self }
    }

    /// What is left of the range where `predicate` holds between its value and one in `other`.
    pub fn assuming(self, predicate: IntPredicate, other: Self) -> Self {
        let bits = self.bits;
        let (low, high) = other.unsigned_bounds();
        let (min, max) = other.signed_bounds();
        self.intersect(match predicate {
            Eq => other,
            Ne if low == high => return self.without(other),
            Ne => return self,
            Ult => Self::unsigned(bits, 0, high - 1),
            Ule => Self::unsigned(bits, 0, high),
            Ugt => Self::unsigned(bits, low + 1, i128::MAX),
            Uge => Self::unsigned(bits, low, i128::MAX),
            Slt => Self::signed(bits, i128::MIN, max - 1),
            Sle => Self::signed(bits, i128::MIN, max),
            Sgt => Self::signed(bits, min + 1, i128::MAX),
            Sge => Self::signed(bits, min, i128::MAX),
        })
    }

    /// Only a number at one end can be taken out.
    fn without(self, number: Self) -> Self {
        let (low, high) = self.unsigned_bounds();
        let (min, max) = self.signed_bounds();
        let step = |is_end: bool| i128::from(is_end);
        let unsigned =
            Self::unsigned(self.bits, low + step(self.low == number.low), high - step(self.high == number.low));
        let signed = Self::signed(self.bits, min + step(self.min == number.min), max - step(self.max == number.min));
        self.intersect(unsigned).intersect(signed)
    }

    /// The result of comparing a value in this range with one in `other`, if it is the same for all of them.
    pub fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        if self.always(predicate, other) {
            Some(true)
        } else if self.always(inverse(predicate), other) {
            Some(false)
        } else {
            None
        }
    }

    fn always(self, predicate: IntPredicate, other: Self) -> bool {
        match predicate {
            Eq => self.high == other.low && self.low == other.high,
            Ne => [Ult, Ugt, Slt, Sgt].into_iter().any(|strict| self.always(strict, other)),
            Ult => self.high < other.low,
            Ule => self.high <= other.low,
            Slt => self.max < other.min,
            Sle => self.max <= other.min,
            Ugt | Uge | Sgt | Sge => other.always(swapped(predicate), self),
        }
    }
}

#[cfg(test)]
mod tests {
    use dagr_ir::{IntPredicate, sign_extend};

    use super::{Bound, Range, implies, inverse, swapped};

    const BITS: u32 = 3;
    const COUNT: u64 = 1 << BITS;

    fn holds(predicate: IntPredicate, a: u64, b: u64) -> bool {
        let is_signed = predicate >= IntPredicate::Slt;
        let number = |bits: u64| if is_signed { sign_extend(bits as i64, BITS) } else { bits as i64 };
        let order = number(a).cmp(&number(b));
        match &predicate.word()[predicate.word().len() - 2..] {
            "eq" => order.is_eq(),
            "ne" => order.is_ne(),
            "lt" => order.is_lt(),
            "le" => order.is_le(),
            "gt" => order.is_gt(),
            _ => order.is_ge(),
        }
    }

    fn contains(range: Range, number: u64) -> bool {
        (range.low..=range.high).contains(&number)
            && (range.min..=range.max).contains(&sign_extend(number as i64, BITS))
    }

    /// Each range that wraps or does not, with each of its members.
    fn members() -> impl Iterator<Item = (Range, u64)> {
        let runs = (0..COUNT).flat_map(|first| (first..first + COUNT).map(move |last| (first, last)));
        runs.flat_map(|(first, last)| (first..=last).map(move |it| (Range::wrapping(BITS, first, last), it % COUNT)))
    }

    #[test]
    fn no_operation_loses_a_member() {
        for (left, a) in members() {
            assert!(contains(left, a));
            for (right, b) in members() {
                assert!(contains(left.union(right), b));
                for &predicate in IntPredicate::ALL {
                    let truth = holds(predicate, a, b);
                    assert_ne!(left.compare(predicate, right), Some(!truth));
                    assert!(!truth || contains(left.assuming(predicate, right), a));
                }
            }
        }
    }

    #[test]
    fn two_bounds_are_one_test_of_a_distance() {
        let tests =
            || IntPredicate::ALL.iter().flat_map(|&predicate| (0..COUNT).map(move |constant| (predicate, constant)));
        let bound = |(predicate, constant)| Bound::new(predicate, BITS, sign_extend(constant as i64, BITS));
        for (first, second) in tests().flat_map(|first| tests().map(move |second| (first, second))) {
            let Some((start, span)) = bound(first).zip(bound(second)).and_then(|(a, b)| a.with(b)) else { continue };
            for number in 0..COUNT {
                let is_inside = number.wrapping_sub(start as u64) % COUNT <= span as u64 % COUNT;
                assert_eq!(is_inside, holds(first.0, number, first.1) && holds(second.0, number, second.1));
            }
        }
    }

    #[test]
    fn predicates_are_related_as_their_meanings_are() {
        let pairs = || (0..COUNT).flat_map(|a| (0..COUNT).map(move |b| (a, b)));
        for &known in IntPredicate::ALL {
            assert!(pairs().all(|(a, b)| holds(known, a, b) == holds(swapped(known), b, a)));
            assert!(pairs().all(|(a, b)| holds(known, a, b) != holds(inverse(known), a, b)));
            for &wanted in IntPredicate::ALL {
                assert_eq!(implies(known, wanted), pairs().all(|(a, b)| !holds(known, a, b) || holds(wanted, a, b)));
            }
        }
    }
}
