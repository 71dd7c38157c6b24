//! Shifts integers of any width.

use super::Number;
use crate::{Graph, Op, Ty};

impl Graph {
    /// `op` is `shl`, `lshr` or `ashr`.
    pub(crate) fn shifted(&mut self, op: Op, number: &Number, amount: &Number) -> Number {
        let extension = match op {
            Op::SHL => Op::ANYEXT,
            Op::LSHR => Op::ZEXT,
            _ => Op::SEXT,
        };
        let (mut words, amount) = (self.filled(extension, number).words, self.filled(Op::ZEXT, amount).low());
        if !number.is_wide() {
            return Number::single(number.bits, self.binary(op, words[0], amount));
        }
        // Words are ordered so that bits move toward the first, and `fill` comes in at the last.
        let last = words.len() - 1;
        let fill = if op == Op::ASHR { self.binary_with(Op::ASHR, words[last], 63) } else { self.constant(Ty::I64, 0) };
        if op == Op::SHL {
            words.reverse();
        }
        let within = self.binary_with(Op::AND, amount, 63);
        for index in 0..=last {
            words[index] = match (words.get(index + 1), op) {
                (_, _) if self.as_constant(within) == Some(0) => words[index],
                (None, _) => self.binary(op, words[index], within),
                (Some(&next), Op::SHL) => self.make(Op::FSHL, Ty::I64, &[words[index], next, amount]),
                (Some(&next), _) => self.make(Op::FSHR, Ty::I64, &[next, words[index], amount]),
            };
        }
        for distance in (0..=last.ilog2()).map(|stage| 1 << stage) {
            let bit = self.binary_with(Op::AND, amount, 64 * distance as u64);
            let moves = self.compare_with(Op::NE, bit, 0);
            for index in 0..=last {
                let arriving = words.get(index + distance).copied().unwrap_or(fill);
                words[index] = match self.as_constant(moves) {
                    Some(0) => words[index],
                    Some(_) => arriving,
                    None => self.select(moves, arriving, words[index]),
                };
            }
        }
        if op == Op::SHL {
            words.reverse();
        }
        Number { bits: number.bits, words }
    }

    pub(crate) fn shifted_by(&mut self, op: Op, number: &Number, amount: u32) -> Number {
        let amount = self.small_number(number.bits, amount.into());
        self.shifted(op, number, &amount)
    }

    /// `op` is `fshl` or `fshr`.
    pub(crate) fn funnel(&mut self, op: Op, high: &Number, low: &Number, amount: &Number) -> Number {
        let bits = high.bits;
        if high.is_legal() {
            return Number::single(bits, self.make(op, self.ty(high.low()), &[high.low(), low.low(), amount.low()]));
        }
        // The amount is reduced 32 bits at a time, so that no wide division is needed.
        let mut reduced = self.constant(Ty::I64, 0);
        for offset in (0..bits).step_by(32).rev() {
            let digit = self.field(amount, offset, (bits - offset).min(32));
            let (digit, carried) = (self.resized(Op::ZEXT, &digit, 64).low(), self.binary_with(Op::SHL, reduced, 32));
            let both = self.binary(Op::OR, carried, digit);
            reduced = self.binary_with(Op::UREM, both, bits.into());
        }
        let amount = self.resized(Op::ZEXT, &self.number(reduced), 2 * bits);
        let both = self.concatenate(&[low.clone(), high.clone()]);
        let moved = self.shifted(if op == Op::FSHL { Op::SHL } else { Op::LSHR }, &both, &amount);
        self.field(&moved, if op == Op::FSHL { bits } else { 0 }, bits)
    }
}
