//! Promotes and expands shifts and funnel shifts of integers of any width.

use super::Number;
use super::TypeLegalizer;
use crate::{Op, Ty};

impl TypeLegalizer<'_, '_> {
    /// `op` is `shl`, `lshr` or `ashr`.
    pub(crate) fn shift(&mut self, op: Op, number: &Number, amount: &Number) -> Number {
        let extension = match op {
            Op::SHL => Op::ANYEXT,
            Op::LSHR => Op::ZEXT,
            _ => Op::SEXT,
        };
        let mut words = self.extend_in_register(extension, number).words;
        let amount = self.extend_in_register(Op::ZEXT, amount).low();
        if !number.is_wide() {
            return Number::single(number.bits, self.graph.binary(op, words[0], amount));
        }
        // Words are ordered so that bits move toward the first, and `fill` comes in at the last.
        let last = words.len() - 1;
        let fill = if op == Op::ASHR {
            self.graph.binary_with(Op::ASHR, words[last], 63)
        } else {
            self.graph.constant(Ty::I64, 0)
        };
        if op == Op::SHL {
            words.reverse();
        }
        let within = self.graph.binary_with(Op::AND, amount, 63);
        for index in 0..=last {
            words[index] = match (words.get(index + 1), op) {
                _ if self.graph.as_constant(within) == Some(0) => words[index],
                (None, _) => self.graph.binary(op, words[index], within),
                (Some(&next), Op::SHL) => self.graph.make(Op::FSHL, Ty::I64, &[words[index], next, amount]),
                (Some(&next), _) => self.graph.make(Op::FSHR, Ty::I64, &[next, words[index], amount]),
            };
        }
        for distance in (0..=last.ilog2()).map(|stage| 1 << stage) {
            let bit = self.graph.binary_with(Op::AND, amount, 64 * distance as u64);
            let moves = self.graph.compare_with(Op::NE, bit, 0);
            for index in 0..=last {
                let arriving = words.get(index + distance).copied().unwrap_or(fill);
                words[index] = match self.graph.as_constant(moves) {
                    Some(0) => words[index],
                    Some(_) => arriving,
                    None => self.graph.select(moves, arriving, words[index]),
                };
            }
        }
        if op == Op::SHL {
            words.reverse();
        }
        Number { bits: number.bits, words }
    }

    pub(crate) fn shift_by(&mut self, op: Op, number: &Number, amount: u32) -> Number {
        let amount = self.signed_constant(number.bits, amount.into());
        self.shift(op, number, &amount)
    }

    /// `op` is `fshl` or `fshr`.
    pub(crate) fn funnel_shift(&mut self, op: Op, high: &Number, low: &Number, amount: &Number) -> Number {
        let bits = high.bits;
        if high.is_legal() {
            return Number::single(
                bits,
                self.graph.make(op, self.graph.ty(high.low()), &[high.low(), low.low(), amount.low()]),
            );
        }
        // The amount is reduced 32 bits at a time, so that no wide division is needed.
        let mut reduced = self.graph.constant(Ty::I64, 0);
        for offset in (0..bits).step_by(32).rev() {
            let digit = self.extract_bits(amount, offset, (bits - offset).min(32));
            let digit = self.resize(Op::ZEXT, &digit, 64).low();
            let carried = self.graph.binary_with(Op::SHL, reduced, 32);
            let both = self.graph.binary(Op::OR, carried, digit);
            reduced = self.graph.binary_with(Op::UREM, both, bits.into());
        }
        let amount = self.resize(Op::ZEXT, &self.graph.number(reduced), 2 * bits);
        let both = self.concatenate(&[low.clone(), high.clone()]);
        let moved = self.shift(if op == Op::FSHL { Op::SHL } else { Op::LSHR }, &both, &amount);
        self.extract_bits(&moved, if op == Op::FSHL { bits } else { 0 }, bits)
    }
}
