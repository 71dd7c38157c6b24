//! Promotes and expands the operations on bits: extensions, fields, counts and reversals.

use super::Number;
use super::TypeLegalizer;
use crate::{Op, Value};

impl TypeLegalizer<'_, '_> {
    /// The same number, with its spare bits filled as `zext`, `sext` or `anyext` would.
    pub(crate) fn extend_in_register(&mut self, extension: Op, number: &Number) -> Number {
        let mut filled = number.clone();
        let spare = u64::from(number.spare());
        if spare != 0 && extension != Op::ANYEXT {
            let top = filled.words.last_mut().expect("a number has a word");
            *top = if extension == Op::ZEXT {
                self.graph.binary_with(Op::AND, *top, self.graph.ty(*top).mask() >> spare)
            } else {
                let raised = self.graph.binary_with(Op::SHL, *top, spare);
                self.graph.binary_with(Op::ASHR, raised, spare)
            };
        }
        filled
    }

    /// Truncates, or extends by `extension`.
    pub(crate) fn resize(&mut self, extension: Op, number: &Number, bits: u32) -> Number {
        let ty = self.graph.integer_part_type(bits);
        if number.bits == 1 && bits > 1 {
            let truth = self.truth(number);
            let wide = self.graph.resize(extension, truth, ty);
            return self.resize(extension, &self.graph.number(wide), bits);
        }
        let source = self.extend_in_register(if bits > number.bits { extension } else { Op::ANYEXT }, number);
        self.number_from(bits, |graph, index| match source.words.get(index) {
            Some(&word) => graph.resize(extension, word, ty),
            None if extension == Op::SEXT => {
                let top = graph.resize(extension, source.top(), ty);
                graph.binary_with(Op::ASHR, top, (ty.bits() - 1).into())
            }
            None => graph.constant(ty, 0),
        })
    }

    /// The `bits` bits from `offset` up.
    pub(crate) fn extract_bits(&mut self, number: &Number, offset: u32, bits: u32) -> Number {
        let word_bits = self.graph.word_bits() as usize;
        let ty = self.graph.integer_part_type(bits);
        self.number_from(bits, |graph, index| {
            let position = offset as usize + word_bits * index;
            let wanted = (bits as usize - word_bits * index).min(word_bits);
            let low = number.words[position / word_bits];
            let shift = position % word_bits;
            let amount = graph.constant(graph.ty(low), shift as u64);
            let word = match number.words.get(position / word_bits + 1) {
                _ if shift == 0 => low,
                Some(&high) if shift + wanted > word_bits => {
                    graph.make(Op::FSHR, graph.word_type, &[high, low, amount])
                }
                _ => graph.binary(Op::LSHR, low, amount),
            };
            graph.resize(Op::ANYEXT, word, ty)
        })
    }

    /// The numbers side by side, the first lowest.
    pub(crate) fn concatenate(&mut self, pieces: &[Number]) -> Number {
        let bits = pieces.iter().map(|piece| piece.bits).sum();
        let ty = self.graph.integer_part_type(bits);
        let word_bits = self.graph.word_bits() as usize;
        let mut position = 0;
        let mut whole = self.signed_constant(bits, 0);
        for piece in pieces {
            let clean = self.resize(Op::ZEXT, piece, piece.bits.next_multiple_of(ty.bits()));
            for (index, &word) in clean.words.iter().enumerate() {
                let target = position / word_bits + index;
                let shift = position % word_bits;
                let straddles_words = shift + (piece.bits as usize - word_bits * index).min(word_bits) > word_bits;
                let moves = [(target, Op::SHL, shift), (target + 1, Op::LSHR, word_bits - shift)];
                let count = if straddles_words { 2 } else { 1 };
                for &(target, op, amount) in &moves[..count] {
                    let moved = if amount == 0 { word } else { self.graph.binary_with(op, word, amount as u64) };
                    let is_first = self.graph.as_constant(whole.words[target]) == Some(0);
                    whole.words[target] =
                        if is_first { moved } else { self.graph.binary(Op::OR, whole.words[target], moved) };
                }
            }
            position += piece.bits as usize;
        }
        whole
    }

    /// An operation on each word by itself.
    pub(crate) fn wordwise(&mut self, op: Op, a: &Number, b: &Number) -> Number {
        self.number_from(a.bits, |graph, index| graph.binary(op, a.words[index], b.words[index]))
    }

    pub(crate) fn select(&mut self, condition: Value, a: &Number, b: &Number) -> Number {
        let words = a.words.iter().zip(&b.words).map(|(&a, &b)| self.graph.select(condition, a, b)).collect();
        Number { bits: a.bits, words }
    }

    /// A count that is in one word, as a number of this width.
    fn as_count(&mut self, count: Value, bits: u32) -> Number {
        self.resize(Op::ZEXT, &self.graph.number(count), bits)
    }

    pub(crate) fn count_ones(&mut self, number: &Number) -> Number {
        let clean = self.extend_in_register(Op::ZEXT, number);
        let mut total = self.graph.unary(Op::CTPOP, clean.low());
        for &word in &clean.words[1..] {
            let count = self.graph.unary(Op::CTPOP, word);
            total = self.graph.binary(Op::ADD, total, count);
        }
        self.as_count(total, number.bits)
    }

    pub(crate) fn count_zeros(&mut self, number: &Number, is_leading: bool, is_nonzero: bool) -> Number {
        let (any, nonzero) = if is_leading { (Op::CTLZ, Op::CTLZ_NONZERO) } else { (Op::CTTZ, Op::CTTZ_NONZERO) };
        let mut words = self.extend_in_register(Op::ZEXT, number).words;
        let spare = u64::from(number.spare());
        if !is_leading {
            // A bit just above the number stops the count at its width.
            let top = words.last_mut().expect("a number has a word");
            *top = self.graph.binary_with(Op::OR, *top, !(self.graph.ty(*top).mask() >> spare));
            words.reverse();
        }
        // From the word that counts only if all the others are zero.
        let word_bits = u64::from(self.graph.word_bits());
        let passed = |index: usize| word_bits * (words.len() - 1 - index) as u64;
        let count = self.graph.unary(if is_nonzero { nonzero } else { any }, words[0]);
        let mut total = self.graph.binary_with(Op::ADD, count, passed(0));
        for (index, &word) in words.iter().enumerate().skip(1) {
            let count = self.graph.unary(nonzero, word);
            let has_one = self.graph.compare_with(Op::NE, word, 0);
            let count = self.graph.binary_with(Op::ADD, count, passed(index));
            total = self.graph.select(has_one, count, total);
        }
        let total = self.graph.binary_with(Op::SUB, total, if is_leading { spare } else { 0 });
        self.as_count(total, number.bits)
    }

    /// `op` is `bswap` or `bitreverse`.
    pub(crate) fn reverse(&mut self, op: Op, number: &Number) -> Number {
        let words = number.words.iter().rev().map(|&word| self.graph.unary(op, word)).collect();
        self.extract_bits(&Number { bits: number.bits + number.spare(), words }, number.spare(), number.bits)
    }
}
