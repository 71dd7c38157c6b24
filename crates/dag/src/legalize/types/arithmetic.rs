//! Integer promotion and expansion: arithmetic and comparisons on integers of any width.

use dagr_ir::Type;
use dagr_machine::Libcall;

use super::Number;
use super::TypeLegalizer;
use crate::{Combiner, Op, Ty, Value};

fn extension_for(op: Op) -> Op {
    let is_signed = matches!(op, Op::SLT | Op::SLE | Op::SGT | Op::SGE | Op::SDIV | Op::SREM | Op::SMIN | Op::SMAX)
        || matches!(op, Op::SADD_OVERFLOW | Op::SSUB_OVERFLOW | Op::SMUL_OVERFLOW);
    if is_signed { Op::SEXT } else { Op::ZEXT }
}

impl TypeLegalizer<'_, '_> {
    /// Any operation that takes two integers to a third. `None` for a division that is too wide for the library.
    pub(crate) fn binary(&mut self, op: Op, a: &Number, b: &Number) -> Option<Number> {
        Some(match op {
            Op::SHL | Op::LSHR | Op::ASHR => self.shift(op, a, b),
            Op::AND | Op::OR | Op::XOR => self.wordwise(op, a, b),
            Op::ADD | Op::SUB => self.add_or_sub(op, a, b),
            Op::MUL => self.multiply(a, b),
            _ if !a.is_wide() => {
                let [a, b] = [a, b].map(|number| self.extend_in_register(extension_for(op), number));
                self.wordwise(op, &a, &b)
            }
            Op::SMIN | Op::SMAX | Op::UMIN | Op::UMAX => {
                let is_less = self.compare(if matches!(op, Op::SMIN | Op::SMAX) { Op::SLT } else { Op::ULT }, a, b);
                if matches!(op, Op::SMIN | Op::UMIN) { self.select(is_less, a, b) } else { self.select(is_less, b, a) }
            }
            _ if a.is_split_i64()
                && let Some(exponent) = self.log2_of_constant(b) =>
            {
                self.divide_by_power_of_two(op, a, exponent)
            }
            _ if a.bits > 2 * self.graph.word_bits() => return None,
            _ => self.divide_by_libcall(op, a, b),
        })
    }

    /// Any operation but a division, whose second operand is a constant.
    pub(super) fn binary_with(&mut self, op: Op, a: &Number, bits: u64) -> Number {
        let b = self.unsigned_constant(a.bits, bits.into());
        self.operate(op, a, &b)
    }

    /// Any operation but a division.
    pub(crate) fn operate(&mut self, op: Op, a: &Number, b: &Number) -> Number {
        self.binary(op, a, b).expect("it is no division")
    }

    /// The exponent of a constant power of two that is positive even as a signed number.
    fn log2_of_constant(&self, number: &Number) -> Option<u32> {
        let mut exponent = None;
        for (index, &word) in (0..).zip(&number.words) {
            match self.graph.as_constant(word)? {
                0 => {}
                bits if bits.is_power_of_two() && exponent.is_none() => {
                    exponent = Some(index * self.graph.word_bits() + bits.ilog2());
                }
                _ => return None,
            }
        }
        exponent.filter(|&exponent| exponent < number.bits - 1)
    }

    fn divide_by_power_of_two(&mut self, op: Op, dividend: &Number, exponent: u32) -> Number {
        let is_signed = extension_for(op) == Op::SEXT;
        let mut biased = dividend.clone();
        // One less than the divisor is added to a negative number, so that it rounds toward zero.
        if is_signed && exponent > 0 {
            let sign = self.shift_by(Op::ASHR, dividend, dividend.bits - 1);
            let bias = self.shift_by(Op::LSHR, &sign, dividend.bits - exponent);
            biased = self.add_or_sub(Op::ADD, dividend, &bias);
        }
        if matches!(op, Op::UDIV | Op::SDIV) {
            return self.shift_by(if is_signed { Op::ASHR } else { Op::LSHR }, &biased, exponent);
        }
        let ones = self.signed_constant(dividend.bits, -1);
        let high_bits = self.shift_by(Op::SHL, &ones, exponent);
        let multiple = self.wordwise(Op::AND, &biased, &high_bits);
        self.add_or_sub(Op::SUB, dividend, &multiple)
    }

    /// The library divides numbers of two words.
    fn divide_by_libcall(&mut self, op: Op, a: &Number, b: &Number) -> Number {
        let [for_64_bits, for_128_bits] = match op {
            Op::UDIV => const { [Libcall::named("__udivdi3"), Libcall::named("__udivti3")] },
            Op::UREM => const { [Libcall::named("__umoddi3"), Libcall::named("__umodti3")] },
            Op::SDIV => const { [Libcall::named("__divdi3"), Libcall::named("__divti3")] },
            _ => const { [Libcall::named("__moddi3"), Libcall::named("__modti3")] },
        };
        let ty = Type::int(2 * self.graph.word_bits());
        let function = if ty == Type::I64 { for_64_bits } else { for_128_bits };
        let args = [a, b].map(|number| (ty, self.resize(extension_for(op), number, ty.bits())));
        Number { bits: a.bits, ..self.graph.calls().typed_libcall(function, &args, ty) }
    }

    /// `op` is `add` or `sub`.
    pub(crate) fn add_or_sub(&mut self, op: Op, a: &Number, b: &Number) -> Number {
        let overflow = if op == Op::ADD { Op::UADD_OVERFLOW } else { Op::USUB_OVERFLOW };
        let mut carry = None;
        self.number_from(a.bits, |graph, index| {
            let [x, y] = [a.words[index], b.words[index]];
            let is_last = index + 1 == a.words.len();
            let mut word = graph.binary(op, x, y);
            let mut carry_out = if is_last { None } else { Some(graph.compare(overflow, x, y)) };
            if let Some(carry_in) = carry {
                let one = graph.resize(Op::ZEXT, carry_in, graph.word_type);
                if let Some(first) = carry_out {
                    let second = graph.compare(overflow, word, one);
                    carry_out = Some(graph.binary(Op::OR, first, second));
                }
                word = graph.binary(op, word, one);
            }
            carry = carry_out;
            word
        })
    }

    /// The low word of a product whose high word is wanted too. The two are projections of one instruction.
    fn low_product(&mut self, a: Value, b: Value) -> Value {
        let is_plain =
            self.graph.ty(a) < Ty::I32 || [a, b].iter().any(|&factor| self.graph.as_constant(factor).is_some());
        self.graph.binary(if is_plain { Op::MUL } else { Op::UMULLO }, a, b)
    }

    /// Expands a multiplication of several words, such as that of `i128`, into products of single words.
    fn multiply(&mut self, a: &Number, b: &Number) -> Number {
        let count = a.words.len();
        if count == 1 {
            return self.wordwise(Op::MUL, a, b);
        }
        let word_type = self.graph.word_type;
        let sign_position = u64::from(word_type.bits() - 1);
        let is_sign_of_low = |graph: &Combiner, number: &Number| {
            let high = graph[number.top()];
            let low = graph[number.low()];
            if low.op == Op::CONST && high.op == Op::CONST {
                return high.signed() == low.signed() >> sign_position;
            }
            high.op == Op::ASHR
                && high.args[0] == number.low()
                && graph.as_constant(high.args[1]) == Some(sign_position)
        };
        if count == 2 && is_sign_of_low(self.graph, a) && is_sign_of_low(self.graph, b) {
            let high = self.graph.binary(Op::SMULHI, a.low(), b.low());
            return Number { bits: a.bits, words: [self.graph.binary(Op::MUL, a.low(), b.low()), high].into() };
        }
        let mut total = self.signed_constant(a.bits, 0);
        for (row, &factor) in b.words.iter().enumerate() {
            if self.graph.as_constant(factor) == Some(0) {
                continue;
            }
            // The high and the low words of a row's products are added as two numbers.
            for (op, first) in [(Op::UMULHI, row + 1), (Op::MUL, row)].into_iter().filter(|&(_, first)| first < count) {
                let partial = self.number_from(word_type.bits() * (count - first) as u32, |graph, index| {
                    let has_high_word = op == Op::MUL && first + index + 1 < count;
                    if has_high_word {
                        graph.types().low_product(a.words[index], factor)
                    } else {
                        graph.binary(op, a.words[index], factor)
                    }
                });
                let so_far = Number { bits: partial.bits, words: total.words[first..].into() };
                let sum = self.add_or_sub(Op::ADD, &so_far, &partial);
                total.words[first..].copy_from_slice(&sum.words);
            }
        }
        total
    }

    pub(crate) fn compare(&mut self, op: Op, a: &Number, b: &Number) -> Value {
        let [a, b] = [a, b].map(|number| self.extend_in_register(extension_for(op), number));
        let is_zero = b.words.iter().all(|&word| self.graph.as_constant(word) == Some(0));
        match op {
            _ if !a.is_wide() || is_zero && matches!(op, Op::SLT | Op::SGE) => self.graph.compare(op, a.top(), b.top()),
            Op::EQ | Op::NE => {
                let differences = self.wordwise(Op::XOR, &a, &b).words;
                let any = differences
                    .into_iter()
                    .reduce(|any, word| self.graph.binary(Op::OR, any, word))
                    .expect("it has words");
                self.graph.compare_with(op, any, 0)
            }
            Op::UGT | Op::SGT => self.compare(if op == Op::UGT { Op::ULT } else { Op::SLT }, &b, &a),
            Op::ULE | Op::SLE => self.compare(if op == Op::ULE { Op::UGE } else { Op::SGE }, &b, &a),
            Op::UGE | Op::SGE => {
                let is_less = self.compare(if op == Op::UGE { Op::ULT } else { Op::SLT }, &a, &b);
                self.graph.binary_with(Op::XOR, is_less, 1)
            }
            _ if self.graph.has(Op::SLT_BORROWED, Ty::I1, self.graph.word_type) => self.is_less_by_borrows(op, &a, &b),
            _ => {
                let mut is_less = self.graph.compare(Op::ULT, a.low(), b.low());
                for index in 1..a.words.len() {
                    let x = a.words[index];
                    let y = b.words[index];
                    let ties = self.graph.compare(Op::EQ, x, y);
                    let decides = self.graph.compare(if index + 1 == a.words.len() { op } else { Op::ULT }, x, y);
                    is_less = self.graph.select(ties, is_less, decides);
                }
                is_less
            }
        }
    }

    /// Compares word by word, from the lowest up, as a subtraction would. `op` is `ult` or `slt`.
    fn is_less_by_borrows(&mut self, op: Op, a: &Number, b: &Number) -> Value {
        let graph = &mut *self.graph;
        // Equal high words decide nothing, and neither do low words that cannot borrow.
        let mut words = a.words.iter().copied().zip(b.words.iter().copied()).enumerate().collect::<Vec<_>>();
        words.retain(|(_, (x, y))| x != y);
        let never_borrows =
            |x, y| graph.as_constant(x) == Some(graph.word_type.mask()) || graph.as_constant(y) == Some(0);
        let is_signed = |index: usize| op == Op::SLT && index + 1 == a.words.len();
        let Some(first) = words.iter().position(|&(index, (x, y))| is_signed(index) || !never_borrows(x, y)) else {
            return graph.constant(Ty::I1, 0);
        };
        let (index, (x, y)) = words[first];
        if first + 1 == words.len() {
            return graph.compare(if is_signed(index) { Op::SLT } else { Op::ULT }, x, y);
        }
        let mut borrow = graph.compare(Op::USUB_OVERFLOW, x, y);
        for &(index, (x, y)) in &words[first + 1..] {
            borrow =
                graph.make(if is_signed(index) { Op::SLT_BORROWED } else { Op::ULT_BORROWED }, Ty::I1, &[x, y, borrow]);
        }
        borrow
    }

    /// The second operand is a constant.
    pub(crate) fn compare_with(&mut self, op: Op, a: &Number, bits: u64) -> Value {
        let b = self.unsigned_constant(a.bits, bits.into());
        self.compare(op, a, &b)
    }

    /// `check` is one of the `_overflow` ops. Gives the wrapped result too.
    pub(crate) fn with_overflow(&mut self, check: Op, a: &Number, b: &Number) -> (Number, Value) {
        let op = match check {
            Op::UADD_OVERFLOW | Op::SADD_OVERFLOW => Op::ADD,
            Op::USUB_OVERFLOW | Op::SSUB_OVERFLOW => Op::SUB,
            _ => Op::MUL,
        };
        if a.is_legal() {
            self.graph.note_shared(a.low());
            self.graph.note_shared(b.low());
            let result = if check == Op::UMUL_OVERFLOW {
                Number::single(a.bits, self.low_product(a.low(), b.low()))
            } else {
                self.operate(op, a, b)
            };
            return (result, self.graph.compare(check, a.low(), b.low()));
        }
        if op != Op::MUL && a.is_split_i64() {
            let result = self.add_or_sub(op, a, b);
            let overflows = self.sum_overflows(check, a, b, &result);
            return (result, overflows);
        }
        let extension = extension_for(check);
        let bits = if op == Op::MUL { 2 * a.bits } else { a.bits + 1 };
        let [wide_a, wide_b] = [a, b].map(|number| self.resize(extension, number, bits));
        let exact = self.operate(op, &wide_a, &wide_b);
        let result = self.resize(extension, &exact, a.bits);
        let restored = self.resize(extension, &result, bits);
        (result, self.compare(Op::NE, &exact, &restored))
    }

    /// `result` is the sum or the difference of numbers that fill their words.
    fn sum_overflows(&mut self, check: Op, a: &Number, b: &Number, result: &Number) -> Value {
        let other = match check {
            Op::UADD_OVERFLOW => return self.compare(Op::ULT, result, a),
            Op::USUB_OVERFLOW => return self.compare(Op::ULT, a, b),
            Op::SADD_OVERFLOW => self.graph.binary(Op::XOR, result.top(), b.top()),
            _ => self.graph.binary(Op::XOR, a.top(), b.top()),
        };
        // The result has lost the first operand's sign, though the second operand moved it away from zero.
        let changed = self.graph.binary(Op::XOR, result.top(), a.top());
        let both = self.graph.binary(Op::AND, changed, other);
        self.graph.compare_with(Op::SLT, both, 0)
    }

    /// As [`with_overflow`](Self::with_overflow), but a result out of range becomes the nearest in range.
    pub(crate) fn saturating(&mut self, check: Op, a: &Number, b: &Number) -> Number {
        let (result, overflows) = self.with_overflow(check, a, b);
        let limit = match check {
            Op::UADD_OVERFLOW => self.signed_constant(a.bits, -1),
            Op::USUB_OVERFLOW => self.signed_constant(a.bits, 0),
            _ => self.limit_toward(a),
        };
        self.select(overflows, &limit, &result)
    }

    /// A product or a quotient of fixed-point numbers, rounded down. `op` is `mul`, `udiv` or `sdiv`.
    pub(crate) fn fixed_point(
        &mut self,
        op: Op,
        [a, b]: [&Number; 2],
        scale: u32,
        is_signed: bool,
        saturates: bool,
    ) -> Option<Number> {
        let extension = if is_signed { Op::SEXT } else { Op::ZEXT };
        let bits = 2 * a.bits;
        let [x, y] = [a, b].map(|number| self.resize(extension, number, bits));
        let mut exact = if op == Op::MUL {
            let product = self.multiply(&x, &y);
            self.shift_by(if is_signed { Op::ASHR } else { Op::LSHR }, &product, scale)
        } else {
            let scaled = self.shift_by(Op::SHL, &x, scale);
            self.binary(op, &scaled, &y)?
        };
        if op == Op::SDIV {
            let back = self.multiply(&exact, &y);
            let scaled = self.shift_by(Op::SHL, &x, scale);
            let signs = self.wordwise(Op::XOR, &x, &y);
            let is_inexact = self.compare(Op::NE, &back, &scaled);
            let step = self.shift_by(Op::ASHR, &signs, bits - 1);
            let lower = self.add_or_sub(Op::ADD, &exact, &step);
            exact = self.select(is_inexact, &lower, &exact);
        }
        let limits = if is_signed {
            vec![(Op::SMIN, self.signed_limit(a.bits, true)), (Op::SMAX, self.signed_limit(a.bits, false))]
        } else {
            vec![(Op::UMIN, self.signed_constant(a.bits, -1))]
        };
        if saturates {
            for (bound, limit) in limits {
                let limit = self.resize(extension, &limit, bits);
                exact = self.binary(bound, &exact, &limit)?;
            }
        }
        Some(self.resize(extension, &exact, a.bits))
    }

    /// The signed limit that has the sign of `number`.
    pub(crate) fn limit_toward(&mut self, number: &Number) -> Number {
        let sign = self.shift_by(Op::ASHR, number, number.bits - 1);
        let greatest = self.signed_limit(number.bits, true);
        self.wordwise(Op::XOR, &sign, &greatest)
    }

    pub(crate) fn abs(&mut self, number: &Number) -> Number {
        if !number.is_wide() {
            let clean = self.extend_in_register(Op::SEXT, number).low();
            return Number::single(number.bits, self.graph.unary(Op::ABS, clean));
        }
        let sign = self.shift_by(Op::ASHR, number, number.bits - 1);
        let flipped = self.wordwise(Op::XOR, number, &sign);
        self.add_or_sub(Op::SUB, &flipped, &sign)
    }
}
