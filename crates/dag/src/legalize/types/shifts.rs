//! Promotes and expands shifts and funnel shifts of integers of any width.

use super::Number;
use super::TypeLegalizer;
use crate::{Op, Ty, Value};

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
        if let [low, high] = words[..]
            && !self.graph.is_constant(amount)
            && self.graph.has(Op::SHL_LONG, self.graph.word_type, self.graph.word_type)
        {
            return Number { bits: number.bits, words: self.shift_two_words(op, [low, high], amount).into() };
        }

        // Words are ordered so that bits move toward the first, and `fill` comes in at the last.
        let last = words.len() - 1;
        let word_type = self.graph.word_type;
        let word_bits = u64::from(word_type.bits());
        let fill = if op == Op::ASHR {
            self.graph.binary_with(Op::ASHR, words[last], word_bits - 1)
        } else {
            self.graph.constant(word_type, 0)
        };
        if op == Op::SHL {
            words.reverse();
        }
        let within = self.graph.binary_with(Op::AND, amount, word_bits - 1);
        for index in 0..=last {
            words[index] = match (words.get(index + 1), op) {
                _ if self.graph.as_constant(within) == Some(0) => words[index],
                (None, _) => self.graph.binary(op, words[index], within),
                (Some(&next), Op::SHL) => self.graph.make(Op::FSHL, word_type, &[words[index], next, amount]),
                (Some(&next), _) => self.graph.make(Op::FSHR, word_type, &[next, words[index], amount]),
            };
        }
        for distance in (0..=last.ilog2()).map(|stage| 1 << stage) {
            let bit = self.graph.binary_with(Op::AND, amount, word_bits * distance as u64);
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

    /// By the long shifts, of which those whose amounts are out of range give zero.
    fn shift_two_words(&mut self, op: Op, [low, high]: [Value; 2], amount: Value) -> [Value; 2] {
        let word_bits = u64::from(self.graph.word_bits());
        if op == Op::ASHR {
            // A negative number is complemented before and after a logical shift.
            let sign = self.graph.binary_with(Op::ASHR, high, word_bits - 1);
            let complemented = [low, high].map(|word| self.graph.binary(Op::XOR, word, sign));
            let shifted = self.shift_two_words(Op::LSHR, complemented, amount);
            return shifted.map(|word| self.graph.binary(Op::XOR, word, sign));
        }
        let graph = &mut *self.graph;
        let (forward, backward) =
            if op == Op::SHL { (Op::SHL_LONG, Op::LSHR_LONG) } else { (Op::LSHR_LONG, Op::SHL_LONG) };
        let (giver, receiver) = if op == Op::SHL { (low, high) } else { (high, low) };
        let width = graph.constant(graph.word_type, word_bits);
        let shortfall = graph.binary(Op::SUB, width, amount);
        let excess = graph.binary(Op::SUB, amount, width);
        let mut receiver = graph.binary(forward, receiver, amount);
        for (op, distance) in [(backward, shortfall), (forward, excess)] {
            let crossing = graph.binary(op, giver, distance);
            receiver = graph.binary(Op::OR, receiver, crossing);
        }
        let giver = graph.binary(forward, giver, amount);
        if op == Op::SHL { [giver, receiver] } else { [receiver, giver] }
    }

    pub(crate) fn shift_by(&mut self, op: Op, number: &Number, amount: u32) -> Number {
        let amount = self.signed_constant(number.bits, amount.into());
        self.shift(op, number, &amount)
    }

    /// The width is a power of two. One operand moves by one first, so that no amount reaches the width.
    fn funnel_by_two_shifts(&mut self, op: Op, high: &Number, low: &Number, amount: &Number) -> Number {
        let (forward, backward) = if op == Op::FSHL { (Op::SHL, Op::LSHR) } else { (Op::LSHR, Op::SHL) };
        let (kept, entering) = if op == Op::FSHL { (high, low) } else { (low, high) };
        let last_position = u64::from(high.bits - 1);
        let amount = self.binary_with(Op::AND, amount, last_position);
        let rest = self.binary_with(Op::XOR, &amount, last_position);
        let kept = self.shift(forward, kept, &amount);
        let entering = self.shift_by(backward, entering, 1);
        let entering = self.shift(backward, &entering, &rest);
        self.wordwise(Op::OR, &kept, &entering)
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
        if high.is_split_i64() && !self.graph.is_constant(amount.low()) {
            return self.funnel_by_two_shifts(op, high, low, amount);
        }
        // The amount is reduced a digit at a time, so that no wide division is needed. A width has up to 24 bits.
        let word_type = self.graph.word_type;
        let digit_bits = if word_type == Ty::I64 { 32 } else { 8 };
        let mut reduced = self.graph.constant(word_type, 0);
        for offset in (0..bits).step_by(digit_bits as usize).rev() {
            let digit = self.extract_bits(amount, offset, (bits - offset).min(digit_bits));
            let digit = self.resize(Op::ZEXT, &digit, word_type.bits()).low();
            let carried = self.graph.binary_with(Op::SHL, reduced, digit_bits.into());
            let both = self.graph.binary(Op::OR, carried, digit);
            reduced = self.graph.binary_with(Op::UREM, both, bits.into());
        }
        let amount = self.resize(Op::ZEXT, &self.graph.number(reduced), 2 * bits);
        let both = self.concatenate(&[low.clone(), high.clone()]);
        let moved = self.shift(if op == Op::FSHL { Op::SHL } else { Op::LSHR }, &both, &amount);
        self.extract_bits(&moved, if op == Op::FSHL { bits } else { 0 }, bits)
    }
}
