//! Conversions between floats of any format and integers of any width. Each rounds once.

use dagr_ir::{Access, Align, Flags, Kind, Type};
use dagr_machine::{Libcall, SlotKind};

use super::TypeLegalizer;
use super::floats::{bias, fields};
use super::strict::Exception;
use super::{Number, float_type};
use crate::{Op, Ty, Value, WideFloatOp};

/// The whole part of a float, for a conversion to an integer of some width.
struct Truncated {
    /// Signed, and two bits wider than that. It is arbitrary if the float is huge.
    whole: Number,
    is_inexact: Value,
    /// The float is too large even for `whole`, or is not finite.
    is_huge: Value,
}

/// The least number that is too large for an integer.
fn integer_limit(bits: u32, is_signed: bool) -> f64 {
    let magnitude_bits = if is_signed { bits - 1 } else { bits };
    2f64.powi(magnitude_bits as i32)
}

fn extension(is_signed: bool) -> Op {
    if is_signed { Op::SEXT } else { Op::ZEXT }
}

impl TypeLegalizer<'_, '_> {
    pub(crate) fn convert_float(&mut self, float: &Number, from: Type, to: Type) -> Number {
        let double = match (from.kind(), to.kind()) {
            _ if from == to => return float.clone(),
            (Kind::Half | Kind::BFloat, _) if let Some(wide) = self.widen_by_instruction(float, from, to) => {
                return wide;
            }
            (Kind::Float | Kind::Double, Kind::Half | Kind::BFloat)
                if let Some(half) = self.narrow_by_instruction(float, from, to) =>
            {
                return half;
            }
            (Kind::Half, _) | (Kind::Float | Kind::Double, Kind::Half) if self.converts_halves_by_libcalls() => {
                return self.convert_half_by_libcall(float, from, to);
            }
            (Kind::Float, Kind::Double) => {
                let double = Number::single(64, self.graph.make(Op::FPEXT, Ty::F64, &[float.low()]));
                return if self.graph.facts.holds_floats_as_doubles {
                    self.quiet_if_strict(to, double)
                } else {
                    double
                };
            }
            (Kind::Double, Kind::Float) => {
                return Number::single(32, self.graph.make(Op::FPTRUNC, Ty::F32, &[float.low()]));
            }
            (Kind::Double, Kind::Half | Kind::BFloat) => return self.narrow_to_half(float, to),
            (Kind::Double, Kind::PpcFp128) => {
                let high = self.quiet_if_strict(from, float.clone());
                let high = self.bits_of(&high);
                let low = self.unsigned_constant(64, 0);
                return Number { bits: 128, words: self.graph.pair_from_halves(&high.words, &low.words) };
            }
            (Kind::PpcFp128, Kind::Double) => return self.pair_to_double(float),
            (Kind::BFloat, Kind::Float) => {
                let wide = self.bfloat_to_float(float);
                return self.quiet_if_strict(to, wide);
            }
            (Kind::Half, _) | (Kind::Float, Kind::Half) if let Some(near) = self.convert_half(float) => {
                return self.convert_float(&near, if from == Type::FLOAT { to } else { Type::FLOAT }, to);
            }
            (Kind::Half | Kind::BFloat, Kind::Double) => {
                let wide = self.widen_to_double(float, from);
                return self.quiet_if_strict(to, wide);
            }
            (Kind::Half | Kind::BFloat, _) | (Kind::Float, Kind::BFloat) => self.widen_to_double(float, from),
            (Kind::Float, Kind::Half | Kind::PpcFp128) => self.convert_float(float, from, Type::DOUBLE),
            (_, Kind::Half | Kind::BFloat) | (Kind::PpcFp128, _) => self.round_to_odd(float, from),
            _ => return self.convert_wide(float, from, to),
        };
        self.convert_float(&double, Type::DOUBLE, to)
    }

    /// The first double of a pair is their sum, if that is rounded to the nearest.
    fn pair_to_double(&mut self, pair: &Number) -> Number {
        let [high, low] = self.graph.doubles_of(&pair.words);
        if !self.graph.is_strict {
            return self.graph.number(high);
        }
        let sum = self.graph.binary(Op::FADD, high, low);
        Number::single(64, self.graph.binary(Op::COPYSIGN, sum, high))
    }

    fn convert_wide(&mut self, float: &Number, from: Type, to: Type) -> Number {
        let (result, function) = match (float_type(from), float_type(to)) {
            (Some(ty), _) => (
                self.wide_float_op(to, WideFloatOp::From(ty), &[float], to.bits()),
                self.support_function(if ty == Ty::F32 { "extendsf" } else { "extenddf" }, to, "2"),
            ),
            (_, Some(ty)) => (
                self.wide_float_op(from, WideFloatOp::To(ty), &[float], to.bits()),
                self.support_function("trunc", from, if ty == Ty::F32 { "sf2" } else { "df2" }),
            ),
            _ => (None, Libcall::named(if to == Type::FP128 { "__extendxftf2" } else { "__trunctfxf2" })),
        };
        result.unwrap_or_else(|| self.graph.calls().typed_libcall(function, &[(from, float.clone())], to))
    }

    /// A double whose last bit is set unless it is exact. Rounding that to fewer bits is as good as rounding once.
    fn round_to_odd(&mut self, float: &Number, format: Type) -> Number {
        let near = self.convert_float(float, format, Type::DOUBLE);
        let back = self.convert_float(&near, Type::DOUBLE, format);
        let [exact, rounded] =
            [float, &back].map(|value| self.float_operation(Op::FABS, format, &[value], Flags::empty()));
        let [went_up, is_inexact] = [Op::FLT, Op::FONE].map(|op| {
            let holds = self.compare_floats(op, format, &exact, &rounded, Flags::empty());
            let word = self.graph.resize(Op::ZEXT, holds, self.graph.word_type);
            self.resize(Op::ZEXT, &self.graph.number(word), 64)
        });
        let bits = self.bits_of(&near);
        let cut = self.add_or_sub(Op::SUB, &bits, &went_up);
        let odd = self.wordwise(Op::OR, &cut, &is_inexact);
        self.with_bits(Type::DOUBLE, odd)
    }

    /// The narrowest integer of at least this width that an instruction or the library converts.
    fn convertible_width(&self, bits: u32) -> Option<u32> {
        let width = bits.next_power_of_two().max(32);
        if width <= 2 * self.graph.word_bits() { Some(width) } else { None }
    }

    pub(crate) fn int_to_float(&mut self, number: &Number, is_signed: bool, format: Type) -> Number {
        // An integer that a `float` does not hold exactly is too large for a `half` anyway.
        if format == Type::HALF && number.bits <= self.graph.word_bits() {
            let working = self.working_format(format);
            let near = self.int_to_float(number, is_signed, working);
            return self.convert_float(&near, working, format);
        }
        if format.bits() == 16 {
            let exact_bits = fields(Type::DOUBLE).1;
            let double = if number.bits <= exact_bits {
                self.int_to_float(number, is_signed, Type::DOUBLE)
            } else {
                self.scale_to_float(number, is_signed, exact_bits, Type::DOUBLE)
            };
            return self.convert_float(&double, Type::DOUBLE, format);
        }
        let least = if float_type(format).is_some() { 32 } else { 64 };
        let word_bits = self.graph.word_bits();
        let Some(bits) = self.convertible_width(number.bits.max(least)) else {
            return match float_type(format) {
                Some(_) => self.scale_to_float(number, is_signed, 2 * word_bits - 1, format),
                None if number.bits > 128 => self.scale_to_float(number, is_signed, 127, format),
                None => self.halves_to_float(number, is_signed, format),
            };
        };
        let wide = self.resize(extension(is_signed), number, bits);
        let is_signed = is_signed || number.bits < bits;
        match float_type(format) {
            Some(_) if bits <= word_bits => self.word_to_float(wide.low(), is_signed, format),
            _ if bits == word_bits
                && let operation = if is_signed { WideFloatOp::From(Ty::I64) } else { WideFloatOp::FromUnsigned }
                && let Some(float) = self.wide_float_op(format, operation, &[&wide], format.bits()) =>
            {
                float
            }
            _ => {
                let wide = self.resize(extension(is_signed), &wide, if format == Type::X86_FP80 { 128 } else { bits });
                let name =
                    format!("float{}{}", if is_signed { "" } else { "un" }, if wide.bits == 64 { "di" } else { "ti" });
                let function = self.support_function(&name, format, "");
                let float = self.graph.calls().typed_libcall(function, &[(Type::int(wide.bits), wide.clone())], format);
                self.with_positive_zero(&wide, format, float)
            }
        }
    }

    /// `format` is `float` or `double`.
    pub(super) fn word_to_float(&mut self, word: Value, is_signed: bool, format: Type) -> Number {
        let ty = float_type(format).expect("it has nodes");
        let float = self.graph.make(if is_signed { Op::SITOFP } else { Op::UITOFP }, ty, &[word]);
        self.with_positive_zero(&self.graph.number(word), format, self.graph.number(float))
    }

    /// Completes the conversion of `integer`. Where no instruction converts, both the expansion and the library take a
    /// difference, whose zero is negative when rounding downward.
    fn with_positive_zero(&mut self, integer: &Number, format: Type, float: Number) -> Number {
        if !self.graph.is_strict || self.graph.has(Op::SITOFP, Ty::F64, self.graph.word_type) {
            return float;
        }
        let is_zero = self.compare_with(Op::EQ, integer, 0);
        let zero = self.float_constant(format, 0.0);
        self.select(is_zero, &zero, &float)
    }

    /// For up to 128 bits, and a format in which 64 are exact, so that only the sum rounds.
    fn halves_to_float(&mut self, number: &Number, is_signed: bool, format: Type) -> Number {
        let wide = self.resize(extension(is_signed), number, 128);
        let [low, high] = [(0, false), (64, is_signed)].map(|(offset, is_signed)| {
            let half = self.extract_bits(&wide, offset, 64);
            self.int_to_float(&half, is_signed, format)
        });
        let factor = self.float_constant(format, integer_limit(64, false));
        let scaled = self.float_operation(Op::FMUL, format, &[&high, &factor], Flags::empty());
        self.float_operation(Op::FADD, format, &[&scaled, &low], Flags::empty())
    }

    /// Converts the leading bits, the last of which stands for all the rest, and then scales them.
    fn scale_to_float(&mut self, number: &Number, is_signed: bool, kept: u32, format: Type) -> Number {
        let bits = number.bits;
        let magnitude = if is_signed { self.abs(number) } else { number.clone() };
        let one = self.signed_constant(bits, 1);
        let nonzero = self.wordwise(Op::OR, &magnitude, &one);
        let zeros = self.count_zeros(&nonzero, true, true);
        let raised = self.shift(Op::SHL, &magnitude, &zeros);
        let mut leading = self.extract_bits(&raised, bits - kept, kept);
        let rest = self.extract_bits(&raised, 0, bits - kept);
        let zero = self.signed_constant(rest.bits, 0);
        let is_inexact = self.compare(Op::NE, &rest, &zero);
        let sticky = self.graph.resize(Op::ZEXT, is_inexact, self.graph.word_type);
        leading.words[0] = self.graph.binary(Op::OR, leading.low(), sticky);
        let mut leading = self.resize(Op::ZEXT, &leading, kept + 1);
        if is_signed {
            // The direction of rounding may depend on the sign.
            let sign = self.extract_bits(number, bits - 1, 1);
            let is_negative = self.truth(&sign);
            leading = self.negated_if(is_negative, &leading);
        }
        let float = self.int_to_float(&leading, true, format);
        let zeros = self.resize(Op::ZEXT, &zeros, 32).low();
        let spare = self.graph.constant(Ty::I32, (bits - kept).into());
        let exponent = self.graph.binary(Op::SUB, spare, zeros);
        let exponent = self.graph.binary_with(Op::SMIN, exponent, bias(format));
        let factor = self.power_of_two(format, exponent);
        self.float_operation(Op::FMUL, format, &[&float, &factor], Flags::empty())
    }

    fn negated_if(&mut self, condition: Value, number: &Number) -> Number {
        let zero = self.signed_constant(number.bits, 0);
        let negated = self.add_or_sub(Op::SUB, &zero, number);
        self.select(condition, &negated, number)
    }

    pub(crate) fn float_to_int(&mut self, float: &Number, format: Type, is_signed: bool, bits: u32) -> Number {
        if format.bits() == 16 {
            let working = self.working_format(format);
            let wide = self.convert_float(float, format, working);
            return self.float_to_int(&wide, working, is_signed, bits);
        }
        if !self.graph.is_strict {
            return self.float_to_int_in_range(float, format, is_signed, bits);
        }
        let from = match float_type(format) {
            Some(from) if bits <= self.graph.word_bits() => from,
            _ => return self.float_to_int_raising(float, format, is_signed, bits),
        };
        if matches!(bits, 32 | 64) && (is_signed || self.graph.has(Op::FPTOUI, Ty::holding(bits), from)) {
            return self.float_to_int_in_range(float, format, is_signed, bits);
        }
        // The instruction has another range, so what is out of this one becomes a NaN, which is invalid in any.
        let limit = integer_limit(bits, is_signed);
        let (above, low) = if !is_signed {
            (Op::FLT, -1.0)
        } else if bits <= fields(format).1 + 1 {
            (Op::FLT, -limit - 1.0)
        } else {
            (Op::FLE, -limit)
        };
        let [low, high, nan] = [low, limit, f64::NAN].map(|value| self.float_constant(format, value));
        let is_above = self.compare_floats(above, format, &low, float, Flags::empty());
        let is_below = self.compare_floats(Op::FLT, format, float, &high, Flags::empty());
        let is_in_range = self.graph.binary(Op::AND, is_above, is_below);
        let checked = self.select(is_in_range, float, &nan);
        self.float_to_int_in_range(&checked, format, is_signed, bits)
    }

    /// Out of range, its result and its exceptions are arbitrary.
    fn float_to_int_in_range(&mut self, float: &Number, format: Type, is_signed: bool, bits: u32) -> Number {
        let Some(wide) = self.convertible_width(bits) else {
            let whole = self.truncate(float, format, bits).whole;
            return self.resize(Op::ANYEXT, &whole, bits);
        };
        let ty = Ty::holding(wide);
        let is_signed = is_signed || bits < wide;
        let number = match float_type(format) {
            Some(_) if wide <= self.graph.word_bits() => Number::single(
                wide,
                self.graph.make(if is_signed { Op::FPTOSI } else { Op::FPTOUI }, ty, &[float.low()]),
            ),
            _ if wide == 32
                && is_signed
                && let Some(number) = self.wide_float_op(format, WideFloatOp::To(ty), &[float], wide) =>
            {
                number
            }
            _ if self.graph.word_type == Ty::I64
                && bits <= 64
                && let operation =
                    if bits < 64 || is_signed { WideFloatOp::To(Ty::I64) } else { WideFloatOp::ToUnsigned }
                && let Some(number) = self.wide_float_op(format, operation, &[float], 64) =>
            {
                number
            }
            _ => {
                let function = self.support_function(
                    if is_signed { "fix" } else { "fixuns" },
                    format,
                    if wide == 128 { "ti" } else { "di" },
                );
                self.graph.calls().typed_libcall(function, &[(format, float.clone())], Type::int(wide.max(64)))
            }
        };
        self.resize(Op::ANYEXT, &number, bits)
    }

    /// Its fraction and its exponent, by `frexp`.
    pub(crate) fn frexp(&mut self, float: &Number, format: Type) -> (Number, Number) {
        let place = self.graph.new_slot(SlotKind::Local, 4, Align(2));
        let args = [(format, float.clone()), (Type::PTR, self.graph.number(place))];
        let fraction = self.graph.calls().math_libcall(const { Libcall::named("frexp") }, &args, format);
        (fraction, Number::single(32, self.graph.load(Ty::I32, place, Access::default())))
    }

    /// Raises exactly the conversion's exceptions, which the library's functions do not.
    fn float_to_int_raising(&mut self, float: &Number, format: Type, is_signed: bool, bits: u32) -> Number {
        let Truncated { whole, is_inexact, is_huge } = self.truncate(float, format, bits);
        let result = self.resize(Op::ANYEXT, &whole, bits);
        let extended = self.resize(extension(is_signed), &result, whole.bits);
        let loses_bits = self.compare(Op::NE, &extended, &whole);
        let is_invalid = self.graph.binary(Op::OR, is_huge, loses_bits);
        self.raise(&[(Exception::Inexact, is_inexact), (Exception::Invalid, is_invalid)]);
        result
    }

    /// By shifting its significand, which raises nothing.
    fn truncate(&mut self, float: &Number, format: Type, bits: u32) -> Truncated {
        if format == Type::PPC_FP128 {
            return self.truncate_pair(float, bits);
        }
        let (exponent_bits, fraction) = fields(format);
        let width = (bits.max(fraction) + 2).next_multiple_of(64);
        let sign_at = format.bits() - 1;
        let encoded = self.bits_of(float);
        let exponent = self.extract_bits(&encoded, sign_at - exponent_bits, exponent_bits);
        let exponent = self.resize(Op::ZEXT, &exponent, 32).low();
        let exponent = self.graph.binary_with(Op::SUB, exponent, bias(format));
        let is_huge = self.graph.compare_with(Op::SGT, exponent, bias(format).min(bits.into()));

        let significand = self.extract_bits(&encoded, 0, fraction);
        let significand = self.resize(Op::ZEXT, &significand, width);
        let leading_bit = self.unsigned_constant(width, 1 << fraction);
        let significand = self.wordwise(Op::OR, &significand, &leading_bit);
        let point = self.graph.constant(Ty::I32, fraction.into());
        let [down, up] = [(point, exponent, fraction + 1), (exponent, point, width - 1)].map(|(a, b, limit)| {
            let distance = self.graph.binary(Op::SUB, a, b);
            let distance = self.clamp(distance, 0, limit.into());
            self.resize(Op::ZEXT, &self.graph.number(distance), 64)
        });
        let cut = self.shift(Op::LSHR, &significand, &down);
        let magnitude = self.shift(Op::SHL, &cut, &up);
        let magnitude = self.resize(Op::ANYEXT, &magnitude, bits + 2);
        let sign = self.extract_bits(&encoded, sign_at, 1);
        let is_negative = self.truth(&sign);

        let restored = self.shift(Op::SHL, &cut, &down);
        let has_fraction = self.compare(Op::NE, &restored, &significand);
        let unsigned = self.extract_bits(&encoded, 0, sign_at);
        let zero = self.signed_constant(sign_at, 0);
        let is_nonzero = self.compare(Op::NE, &unsigned, &zero);
        let is_inexact = self.graph.binary(Op::AND, has_fraction, is_nonzero);
        Truncated { whole: self.negated_if(is_negative, &magnitude), is_inexact, is_huge }
    }

    /// If the first double is whole, a fraction of the other sign in the second takes the sum one step toward zero.
    fn truncate_pair(&mut self, pair: &Number, bits: u32) -> Truncated {
        let [high, low] = [0, 1].map(|index| {
            let double = Number::single(64, self.graph.double_of_pair(&pair.words, index));
            self.truncate(&double, Type::DOUBLE, bits)
        });
        let sum = self.add_or_sub(Op::ADD, &high.whole, &low.whole);
        let sign_words = [0, 1].map(|index| self.half_of_pair(pair, index).top());
        let signs = self.graph.binary(Op::XOR, sign_words[0], sign_words[1]);
        let signs_differ = self.graph.compare_with(Op::SLT, signs, 0);
        let is_high_whole = self.graph.binary_with(Op::XOR, high.is_inexact, 1);
        let borrows = self.graph.binary(Op::AND, signs_differ, low.is_inexact);
        let borrows = self.graph.binary(Op::AND, borrows, is_high_whole);
        let borrow = self.boolean(borrows);
        let borrow = self.resize(Op::ZEXT, &borrow, sum.bits);
        let is_negative = self.graph.compare_with(Op::SLT, sign_words[0], 0);
        let step = self.negated_if(is_negative, &borrow);
        Truncated {
            whole: self.add_or_sub(Op::SUB, &sum, &step),
            is_inexact: self.graph.binary(Op::OR, high.is_inexact, low.is_inexact),
            is_huge: high.is_huge,
        }
    }

    /// `None` for an integer whose limits no double holds.
    pub(crate) fn float_to_int_saturated(
        &mut self,
        float: &Number,
        format: Type,
        is_signed: bool,
        bits: u32,
    ) -> Option<Number> {
        if format.bits() == 16 || format == Type::FLOAT && bits > 128 {
            let double = self.convert_float(float, format, Type::DOUBLE);
            return self.float_to_int_saturated(&double, Type::DOUBLE, is_signed, bits);
        }
        let limit = integer_limit(bits, is_signed);
        if !limit.is_finite() {
            return None;
        }
        let mut result = self.float_to_int(float, format, is_signed, bits);
        let zero = self.signed_constant(bits, 0);
        let low = self.float_constant(format, if is_signed { -limit } else { 0.0 });
        let high = self.float_constant(format, limit);
        let least = if is_signed { self.signed_limit(bits, false) } else { zero.clone() };
        let greatest = if is_signed { self.signed_limit(bits, true) } else { self.signed_constant(bits, -1) };
        for (op, a, b, instead) in
            [(Op::FULT, float, &low, least), (Op::FLE, &high, float, greatest), (Op::FUNO, float, float, zero)]
        {
            if is_signed || op != Op::FUNO {
                let applies = self.compare_floats(op, format, a, b, Flags::empty());
                result = self.select(applies, &instead, &result);
            }
        }
        Some(result)
    }
}
