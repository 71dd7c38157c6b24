//! Arithmetic and comparisons on integers of any width.

use dagr_ir::Type;
use dagr_machine::Libcall;

use super::Number;
use crate::{Graph, Op, Ty, Value};

fn extension_for(op: Op) -> Op {
    let is_signed = matches!(op, Op::SLT | Op::SLE | Op::SGT | Op::SGE | Op::SDIV | Op::SREM | Op::SMIN | Op::SMAX)
        || matches!(op, Op::SADD_OVERFLOW | Op::SSUB_OVERFLOW | Op::SMUL_OVERFLOW);
    if is_signed { Op::SEXT } else { Op::ZEXT }
}

impl Graph {
    /// Any operation that takes two integers to a third. `None` for a division that is too wide for the library.
    pub(crate) fn calculate(&mut self, op: Op, a: &Number, b: &Number) -> Option<Number> {
        Some(match op {
            Op::SHL | Op::LSHR | Op::ASHR => self.shifted(op, a, b),
            Op::AND | Op::OR | Op::XOR => self.wordwise(op, a, b),
            Op::ADD | Op::SUB => self.sum(op, a, b),
            Op::MUL => self.product(a, b),
            _ if !a.is_wide() => {
                let [a, b] = [a, b].map(|number| self.filled(extension_for(op), number));
                self.wordwise(op, &a, &b)
            }
            Op::SMIN | Op::SMAX | Op::UMIN | Op::UMAX => {
                let is_less = self.compared(if matches!(op, Op::SMIN | Op::SMAX) { Op::SLT } else { Op::ULT }, a, b);
                if matches!(op, Op::SMIN | Op::UMIN) { self.choose(is_less, a, b) } else { self.choose(is_less, b, a) }
            }
            _ if a.bits > 128 => return None,
            _ => {
                let function = match op {
                    Op::UDIV => const { Libcall::named("__udivti3") },
                    Op::UREM => const { Libcall::named("__umodti3") },
                    Op::SDIV => const { Libcall::named("__divti3") },
                    _ => const { Libcall::named("__modti3") },
                };
                let args = [a, b].map(|number| (Type::I128, self.resized(extension_for(op), number, 128)));
                Number { bits: a.bits, ..self.call_typed(function, &args, Type::I128) }
            }
        })
    }

    /// `op` is `add` or `sub`.
    pub(crate) fn sum(&mut self, op: Op, a: &Number, b: &Number) -> Number {
        let (carries, mut carry) = (if op == Op::ADD { Op::UADD_OVERFLOW } else { Op::USUB_OVERFLOW }, None);
        self.number_from(a.bits, |this, index| {
            let (x, y, is_last) = (a.words[index], b.words[index], index + 1 == a.words.len());
            let mut word = this.binary(op, x, y);
            let mut next = (!is_last).then(|| this.compare(carries, x, y));
            if let Some(carry) = carry {
                let one = this.resize(Op::ZEXT, carry, Ty::I64);
                next = next.map(|first| {
                    let second = this.compare(carries, word, one);
                    this.binary(Op::OR, first, second)
                });
                word = this.binary(op, word, one);
            }
            carry = next;
            word
        })
    }

    fn twinned_product(&mut self, a: Value, b: Value) -> Value {
        let is_plain = self.ty(a) < Ty::I32 || [a, b].iter().any(|&factor| self.as_constant(factor).is_some());
        self.binary(if is_plain { Op::MUL } else { Op::UMULLO }, a, b)
    }

    fn product(&mut self, a: &Number, b: &Number) -> Number {
        let count = a.words.len();
        if count == 1 {
            return self.wordwise(Op::MUL, a, b);
        }
        let is_sign_of_low = |this: &Self, number: &Number| {
            let (high, low) = (this[number.top()], this[number.low()]);
            high.op == Op::ASHR && high.args[0] == number.low() && this.as_constant(high.args[1]) == Some(63)
                || low.op == Op::CONST && this.as_constant(number.top()) == Some((low.signed() >> 63) as u64)
        };
        if count == 2 && is_sign_of_low(self, a) && is_sign_of_low(self, b) {
            let high = self.binary(Op::SMULHI, a.low(), b.low());
            return Number { bits: a.bits, words: [self.binary(Op::MUL, a.low(), b.low()), high].into() };
        }
        let mut total = self.small_number(a.bits, 0);
        for (row, &factor) in b.words.iter().enumerate() {
            if self.as_constant(factor) == Some(0) {
                continue;
            }
            // The high and the low words of a row's products are added as two numbers.
            for (op, first) in [(Op::UMULHI, row + 1), (Op::MUL, row)].into_iter().filter(|it| it.1 < count) {
                let partial = self.number_from(64 * (count - first) as u32, |this, index| {
                    let has_twin = op == Op::MUL && first + index + 1 < count;
                    if has_twin {
                        this.twinned_product(a.words[index], factor)
                    } else {
                        this.binary(op, a.words[index], factor)
                    }
                });
                let so_far = Number { bits: partial.bits, words: total.words[first..].into() };
                let sum = self.sum(Op::ADD, &so_far, &partial);
                total.words[first..].copy_from_slice(&sum.words);
            }
        }
        total
    }

    pub(crate) fn compared(&mut self, op: Op, a: &Number, b: &Number) -> Value {
        let [a, b] = [a, b].map(|number| self.filled(extension_for(op), number));
        let is_zero = b.words.iter().all(|&word| self.as_constant(word) == Some(0));
        match op {
            _ if !a.is_wide() || is_zero && matches!(op, Op::SLT | Op::SGE) => self.compare(op, a.top(), b.top()),
            Op::EQ | Op::NE => {
                let differences = self.wordwise(Op::XOR, &a, &b).words;
                let any =
                    differences.into_iter().reduce(|any, word| self.binary(Op::OR, any, word)).expect("it has words");
                self.compare_with(op, any, 0)
            }
            Op::UGT | Op::SGT => self.compared(if op == Op::UGT { Op::ULT } else { Op::SLT }, &b, &a),
            Op::ULE | Op::SLE => self.compared(if op == Op::ULE { Op::UGE } else { Op::SGE }, &b, &a),
            Op::UGE | Op::SGE => {
                let is_less = self.compared(if op == Op::UGE { Op::ULT } else { Op::SLT }, &a, &b);
                self.binary_with(Op::XOR, is_less, 1)
            }
            _ => {
                let mut is_less = self.compare(Op::ULT, a.low(), b.low());
                for index in 1..a.words.len() {
                    let (x, y) = (a.words[index], b.words[index]);
                    let (ties, decides) = (
                        self.compare(Op::EQ, x, y),
                        self.compare(if index + 1 == a.words.len() { op } else { Op::ULT }, x, y),
                    );
                    is_less = self.select(ties, is_less, decides);
                }
                is_less
            }
        }
    }

    /// `check` is one of the `_overflow` ops. Gives the wrapped result too.
    pub(crate) fn checked(&mut self, check: Op, a: &Number, b: &Number) -> (Number, Value) {
        let op = match check {
            Op::UADD_OVERFLOW | Op::SADD_OVERFLOW => Op::ADD,
            Op::USUB_OVERFLOW | Op::SSUB_OVERFLOW => Op::SUB,
            _ => Op::MUL,
        };
        let operate = |this: &mut Self, a: &Number, b: &Number| {
            if op == Op::MUL { this.product(a, b) } else { this.sum(op, a, b) }
        };
        if a.is_legal() {
            let twin =
                (check == Op::UMUL_OVERFLOW).then(|| Number::single(a.bits, self.twinned_product(a.low(), b.low())));
            return (twin.unwrap_or_else(|| operate(self, a, b)), self.compare(check, a.low(), b.low()));
        }
        let (extension, bits) = (extension_for(check), if op == Op::MUL { 2 * a.bits } else { a.bits + 1 });
        let [wide_a, wide_b] = [a, b].map(|number| self.resized(extension, number, bits));
        let exact = operate(self, &wide_a, &wide_b);
        let result = self.resized(extension, &exact, a.bits);
        let restored = self.resized(extension, &result, bits);
        (result, self.compared(Op::NE, &exact, &restored))
    }

    /// As [`checked`](Self::checked), but a result out of range becomes the nearest in range.
    pub(crate) fn saturated(&mut self, check: Op, a: &Number, b: &Number) -> Number {
        let (result, overflows) = self.checked(check, a, b);
        let limit = match check {
            Op::UADD_OVERFLOW => self.small_number(a.bits, -1),
            Op::USUB_OVERFLOW => self.small_number(a.bits, 0),
            _ => self.limit_toward(a),
        };
        self.choose(overflows, &limit, &result)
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
        let (extension, bits) = (if is_signed { Op::SEXT } else { Op::ZEXT }, 2 * a.bits);
        let [x, y] = [a, b].map(|number| self.resized(extension, number, bits));
        let mut exact = if op == Op::MUL {
            let product = self.product(&x, &y);
            self.shifted_by(if is_signed { Op::ASHR } else { Op::LSHR }, &product, scale)
        } else {
            let scaled = self.shifted_by(Op::SHL, &x, scale);
            self.calculate(op, &scaled, &y)?
        };
        if op == Op::SDIV {
            let (back, scaled, signs) =
                (self.product(&exact, &y), self.shifted_by(Op::SHL, &x, scale), self.wordwise(Op::XOR, &x, &y));
            let (is_inexact, step) =
                (self.compared(Op::NE, &back, &scaled), self.shifted_by(Op::ASHR, &signs, bits - 1));
            let lower = self.sum(Op::ADD, &exact, &step);
            exact = self.choose(is_inexact, &lower, &exact);
        }
        let limits = match is_signed {
            true => vec![(Op::SMIN, self.signed_limit(a.bits, true)), (Op::SMAX, self.signed_limit(a.bits, false))],
            false => vec![(Op::UMIN, self.small_number(a.bits, -1))],
        };
        for (bound, limit) in limits.into_iter().filter(|_| saturates) {
            let limit = self.resized(extension, &limit, bits);
            exact = self.calculate(bound, &exact, &limit)?;
        }
        Some(self.resized(extension, &exact, a.bits))
    }

    /// The signed limit that has the sign of `number`.
    pub(crate) fn limit_toward(&mut self, number: &Number) -> Number {
        let (sign, greatest) =
            (self.shifted_by(Op::ASHR, number, number.bits - 1), self.signed_limit(number.bits, true));
        self.wordwise(Op::XOR, &sign, &greatest)
    }

    pub(crate) fn absolute(&mut self, number: &Number) -> Number {
        if !number.is_wide() {
            let clean = self.filled(Op::SEXT, number).low();
            return Number::single(number.bits, self.unary(Op::ABS, clean));
        }
        let sign = self.shifted_by(Op::ASHR, number, number.bits - 1);
        let flipped = self.wordwise(Op::XOR, number, &sign);
        self.sum(Op::SUB, &flipped, &sign)
    }
}
