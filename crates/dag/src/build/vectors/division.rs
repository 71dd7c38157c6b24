//! Division of a vector by a different constant in each lane. Rules divide by one constant, but see no others.
//!
//! The methods are those of Granlund and Montgomery, "Division by Invariant Integers using Multiplication". Every lane
//! takes the same steps, with its own multiplier and shift.

use dagr_ir::{self as ir, Binary, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty};

/// A quotient is the high half of a product, shifted right.
#[derive(Clone, Copy)]
struct Reciprocal {
    multiplier: u64,
    shift: u32,
}

fn ceil_log2(number: u64) -> u32 {
    number.next_power_of_two().ilog2()
}

impl Reciprocal {
    /// One that fits a lane of this many bits, and is precise enough for every unsigned dividend.
    fn short(divisor: u64, bits: u32) -> Option<Self> {
        let shift = ceil_log2(divisor).checked_sub(1)?;
        let power = 1u128 << (bits + shift);
        let multiplier = power.div_ceil(divisor.into());
        let excess = multiplier * u128::from(divisor) - power;
        if excess <= 1 << shift { Some(Self { multiplier: multiplier as u64, shift }) } else { None }
    }

    /// One with a bit more, which is left out. `precision` is the number of bits that a dividend's magnitude needs.
    fn long(divisor: u64, precision: u32) -> Self {
        let log = ceil_log2(divisor).max(1);
        let multiplier = (1u128 << (precision + log)) / u128::from(divisor) + 1;
        Self { multiplier: multiplier as u64, shift: log - 1 }
    }
}

impl FunctionBuilder<'_> {
    /// `op` is a division or a remainder. Lanes of 64 bits have no high product on any target.
    pub(super) fn try_divide_lanes(&mut self, op: Binary, operands: &[ir::Value], lane: Ty) -> Result<Option<Vector>> {
        let Some(divisors) = self.constant_ints(operands[1]) else { return Ok(None) };
        if lane == Ty::I64 || divisors.contains(&0) {
            return Ok(None);
        }
        let dividend = self.vector(operands[0])?;
        let quotient = if matches!(op, Binary::UDiv | Binary::URem) {
            let divisors: Vec<_> = divisors.iter().map(|&divisor| divisor as u64 & lane.mask()).collect();
            self.divide_unsigned_lanes(&dividend, &divisors, lane)
        } else {
            self.divide_signed_lanes(&dividend, &divisors, lane)
        };
        if matches!(op, Binary::UDiv | Binary::SDiv) {
            return Ok(Some(quotient));
        }
        let product = self.with_list(Op::MUL, &quotient, &divisors, |&divisor| divisor as u64);
        Ok(Some(self.graph.types().lanewise(Op::SUB, &[&dividend, &product])))
    }

    /// Applies a node whose second operand has a constant for each item of a list.
    fn with_list<T>(&mut self, op: Op, vector: &Vector, list: &[T], bits: impl Fn(&T) -> u64) -> Vector {
        let lane = self.graph.lane_of(vector);
        let constants = self.graph.types().constant_list(lane, vector.lanes, |index| bits(&list[index as usize]));
        self.graph.types().lanewise(op, &[vector, &constants])
    }

    fn divide_unsigned_lanes(&mut self, dividend: &Vector, divisors: &[u64], lane: Ty) -> Vector {
        // The lanes that are divided by one are put back at the end, so any other divisor does for them.
        let other = divisors.iter().copied().find(|&divisor| divisor > 1).unwrap_or(2);
        let proper = divisors.iter().map(|&divisor| if divisor == 1 { other } else { divisor });
        let short: Option<Vec<_>> = proper.clone().map(|divisor| Reciprocal::short(divisor, lane.bits())).collect();
        let is_long = short.is_none();
        let reciprocals =
            short.unwrap_or_else(|| proper.map(|divisor| Reciprocal::long(divisor, lane.bits())).collect());

        let mut scaled = self.with_list(Op::UMULHI, dividend, &reciprocals, |reciprocal| reciprocal.multiplier);
        if is_long {
            // The bit that was left out adds the dividend, and the sum is halved so that it fits.
            let mut types = self.graph.types();
            let difference = types.lanewise(Op::SUB, &[dividend, &scaled]);
            let half = types.lanewise_with(Op::LSHR, &difference, 1);
            scaled = types.lanewise(Op::ADD, &[&half, &scaled]);
        }
        let quotient = self.with_list(Op::LSHR, &scaled, &reciprocals, |reciprocal| reciprocal.shift.into());
        let lanes = dividend.lanes;
        let pick = |index: u32| Some(if divisors[index as usize] == 1 { lanes + index } else { index });
        self.graph.types().shuffle(&[&quotient, dividend], lanes, pick)
    }

    fn divide_signed_lanes(&mut self, dividend: &Vector, divisors: &[i64], lane: Ty) -> Vector {
        let top_bit = lane.bits() - 1;
        let reciprocals: Vec<_> =
            divisors.iter().map(|divisor| Reciprocal::long(divisor.unsigned_abs(), top_bit)).collect();
        let high = self.with_list(Op::SMULHI, dividend, &reciprocals, |reciprocal| reciprocal.multiplier);
        let scaled = self.graph.types().lanewise(Op::ADD, &[&high, dividend]);
        let floor = self.with_list(Op::ASHR, &scaled, &reciprocals, |reciprocal| reciprocal.shift.into());
        let signs = self.graph.types().lanewise_with(Op::ASHR, dividend, top_bit.into());
        let quotient = self.graph.types().lanewise(Op::SUB, &[&floor, &signs]);
        let negation = |divisor: &i64| (divisor >> 63) as u64;
        let inverted = self.with_list(Op::XOR, &quotient, divisors, negation);
        self.with_list(Op::SUB, &inverted, divisors, negation)
    }
}
