//! Conversions between floats of any format and integers of any width. Each rounds once.

use dagr_ir::{Access, Align, Flags, Kind, Type};
use dagr_machine::{Library, SlotKind};

use super::floats::fields;
use super::{Number, simple};
use crate::{Coprocessed, Graph, Op, Ty};

const DOUBLE_FRACTION: u32 = 52;
const DOUBLE_BIAS: u64 = 1023;
const DOUBLE_INFINITY: u64 = 0x7ff << DOUBLE_FRACTION;

fn extension(is_signed: bool) -> Op {
    if is_signed { Op::SEXT } else { Op::ZEXT }
}

impl Graph {
    pub(crate) fn convert_float(&mut self, float: &Number, from: Type, to: Type) -> Number {
        let double = match (from.kind(), to.kind()) {
            _ if from == to => return float.clone(),
            (Kind::Float, Kind::Double) => return Number::single(64, self.make(Op::FPEXT, Ty::F64, &[float.low()])),
            (Kind::Double, Kind::Float) => return Number::single(32, self.make(Op::FPTRUNC, Ty::F32, &[float.low()])),
            (Kind::Double, Kind::Half | Kind::BFloat) => return self.narrow_to_half(float, to),
            (Kind::Double, Kind::PpcFp128) => {
                return Number { bits: 128, words: [self.bits_of(float).low(), self.constant(Ty::I64, 0)].into() };
            }
            (Kind::PpcFp128, Kind::Double) => return Number::single(64, self.bitcast(float.low(), Ty::F64)),
            (Kind::Half, _) | (Kind::Float, Kind::Half) if let Some(near) = self.convert_half(float) => {
                return self.convert_float(&near, if from == Type::FLOAT { to } else { Type::FLOAT }, to);
            }
            (Kind::Half | Kind::BFloat, _) => self.widen_half(float, from),
            (Kind::Float, Kind::Half | Kind::BFloat | Kind::PpcFp128) => self.convert_float(float, from, Type::DOUBLE),
            (_, Kind::Half | Kind::BFloat) | (Kind::PpcFp128, _) => self.round_to_odd(float, from),
            _ => return self.convert_wide(float, from, to),
        };
        self.convert_float(&double, Type::DOUBLE, to)
    }

    /// By the instructions for vectors.
    fn convert_half(&mut self, float: &Number) -> Option<Number> {
        self.half_conversions()?;
        let vector = self.assemble(self.ty(float.low()), None, &[Some(float.low())]);
        let converted = self.convert_halves(&vector)?;
        let scalar = self.lane(self.lane_of(&converted), &converted, 0);
        Some(self.number(scalar))
    }

    fn convert_wide(&mut self, float: &Number, from: Type, to: Type) -> Number {
        let (result, function) = match (simple(from), simple(to)) {
            (Some(ty), _) => (
                self.coprocess(to, Coprocessed::From(ty), &[float], to.bits()),
                self.support_function(if ty == Ty::F32 { "extendsf" } else { "extenddf" }, to, "2"),
            ),
            (_, Some(ty)) => (
                self.coprocess(from, Coprocessed::To(ty), &[float], to.bits()),
                self.support_function("trunc", from, if ty == Ty::F32 { "sf2" } else { "df2" }),
            ),
            _ => (None, Library::named(if to == Type::FP128 { "__extendxftf2" } else { "__trunctfxf2" })),
        };
        result.unwrap_or_else(|| self.call_typed(function, &[(from, float.clone())], to))
    }

    /// A double whose last bit is set unless it is exact. Rounding that to fewer bits is as good as rounding once.
    fn round_to_odd(&mut self, float: &Number, format: Type) -> Number {
        let near = self.convert_float(float, format, Type::DOUBLE);
        let back = self.convert_float(&near, Type::DOUBLE, format);
        let [exact, rounded] = [float, &back].map(|it| self.float_operation(Op::FABS, format, &[it], Flags::empty()));
        let [went_up, is_inexact] = [Op::FLT, Op::FONE].map(|op| {
            let holds = self.compare_floats(op, format, &exact, &rounded, Flags::empty());
            self.resize(Op::ZEXT, holds, Ty::I64)
        });
        let bits = self.bits_of(&near).low();
        let cut = self.binary(Op::SUB, bits, went_up);
        let odd = self.binary(Op::OR, cut, is_inexact);
        Number::single(64, self.bitcast(odd, Ty::F64))
    }

    /// With its fields moved to a double's places, it is only off by a power of two, even if it is subnormal.
    fn widen_half(&mut self, half: &Number, format: Type) -> Number {
        let ((exponent, fraction), bits) = (fields(format), self.resize(Op::ZEXT, half.low(), Ty::I64));
        let magnitude = self.binary_with(Op::AND, bits, 0x7fff);
        let moved = self.binary_with(Op::SHL, magnitude, (DOUBLE_FRACTION - fraction).into());
        let tiny = self.bitcast(moved, Ty::F64);
        let scaled = self.binary_with(Op::FMUL, tiny, (2 * DOUBLE_BIAS + 1 - (1 << (exponent - 1))) << DOUBLE_FRACTION);
        let (finite, special) = (self.bitcast(scaled, Ty::I64), self.binary_with(Op::OR, moved, DOUBLE_INFINITY));
        let is_finite = self.compare_with(Op::ULT, magnitude, 0x8000 - (1 << fraction));
        let (unsigned, sign) = (self.select(is_finite, finite, special), self.binary(Op::XOR, bits, magnitude));
        let sign = self.binary_with(Op::SHL, sign, 48);
        let whole = self.binary(Op::OR, unsigned, sign);
        Number::single(64, self.bitcast(whole, Ty::F64))
    }

    /// To the nearest, and in a tie to the even.
    fn narrow_to_half(&mut self, double: &Number, format: Type) -> Number {
        let ((exponent, fraction), bits) = (fields(format), self.bits_of(double).low());
        let (dropped, infinity) = (u64::from(DOUBLE_FRACTION - fraction), 0x8000 - (1 << fraction));
        let rebias = (DOUBLE_BIAS + 1 - (1 << (exponent - 1))) << DOUBLE_FRACTION;
        let magnitude = self.binary_with(Op::AND, bits, u64::MAX >> 1);

        let cut = self.binary_with(Op::LSHR, magnitude, dropped);
        let (odd, nudged) = (
            self.binary_with(Op::AND, cut, 1),
            self.binary_with(Op::ADD, magnitude, ((1 << (dropped - 1)) - 1u64).wrapping_sub(rebias)),
        );
        let rounded = self.binary(Op::ADD, nudged, odd);
        let (normal, limit) = (self.binary_with(Op::LSHR, rounded, dropped), self.constant(Ty::I64, infinity));
        let normal = self.binary(Op::UMIN, normal, limit);

        // Adding a number whose last place is the least subnormal does the rounding.
        let (positive, anchor) = (self.bitcast(magnitude, Ty::F64), rebias + ((1 + dropped) << DOUBLE_FRACTION));
        let sum = self.binary_with(Op::FADD, positive, anchor);
        let (subnormal, is_subnormal) =
            (self.bitcast(sum, Ty::I64), self.compare_with(Op::ULT, magnitude, rebias + (1 << DOUBLE_FRACTION)));
        let number = self.select(is_subnormal, subnormal, normal);

        let (nan, is_nan) = (
            self.binary_with(Op::OR, cut, infinity | 1 << (fraction - 1)),
            self.compare_with(Op::UGT, magnitude, DOUBLE_INFINITY),
        );
        let unsigned = self.select(is_nan, nan, number);
        let pieces = [self.field(&self.number(unsigned), 0, 15), self.field(&self.number(bits), 63, 1)];
        self.concatenate(&pieces)
    }

    pub(crate) fn int_to_float(&mut self, number: &Number, is_signed: bool, format: Type) -> Number {
        if format.bits() == 16 {
            let double = if number.bits <= DOUBLE_FRACTION {
                self.int_to_float(number, is_signed, Type::DOUBLE)
            } else {
                self.scale_to_float(number, is_signed, DOUBLE_FRACTION, Type::DOUBLE)
            };
            return self.convert_float(&double, Type::DOUBLE, format);
        }
        let least = if simple(format).is_some() { 32 } else { 64 };
        let Some(bits) = [32, 64, 128].into_iter().find(|&bits| number.bits.max(least) <= bits) else {
            return self.scale_to_float(number, is_signed, 127, format);
        };
        let (wide, is_signed) = (self.resized(extension(is_signed), number, bits), is_signed || number.bits < bits);
        match simple(format) {
            Some(ty) if bits <= 64 => {
                Number::single(ty.bits(), self.make(if is_signed { Op::SITOFP } else { Op::UITOFP }, ty, &[wide.low()]))
            }
            _ if bits == 64
                && is_signed
                && let Some(float) = self.coprocess(format, Coprocessed::From(Ty::I64), &[&wide], format.bits()) =>
            {
                float
            }
            _ => {
                let wide = self.resized(extension(is_signed), &wide, if format == Type::X86_FP80 { 128 } else { bits });
                let name =
                    format!("float{}{}", if is_signed { "" } else { "un" }, if wide.bits == 64 { "di" } else { "ti" });
                self.call_typed(self.support_function(&name, format, ""), &[(Type::int(wide.bits), wide)], format)
            }
        }
    }

    /// Converts the leading bits, the last of which stands for all the rest, and then scales them.
    fn scale_to_float(&mut self, number: &Number, is_signed: bool, kept: u32, format: Type) -> Number {
        let (bits, magnitude) = (number.bits, if is_signed { self.absolute(number) } else { number.clone() });
        let one = self.small_number(bits, 1);
        let nonzero = self.wordwise(Op::OR, &magnitude, &one);
        let zeros = self.count_zeros(&nonzero, true, true);
        let raised = self.shifted(Op::SHL, &magnitude, &zeros);
        let (mut leading, rest) = (self.field(&raised, bits - kept, kept), self.field(&raised, 0, bits - kept));
        let zero = self.small_number(rest.bits, 0);
        let is_inexact = self.compared(Op::NE, &rest, &zero);
        let sticky = self.resize(Op::ZEXT, is_inexact, Ty::I64);
        leading.words[0] = self.binary(Op::OR, leading.low(), sticky);
        let (float, zeros, spare) = (
            self.int_to_float(&leading, false, format),
            self.resized(Op::ZEXT, &zeros, 32),
            self.small_number(32, (bits - kept).into()),
        );
        let exponent = self.sum(Op::SUB, &spare, &zeros);
        let scaled =
            self.call_math(const { Library::named("ldexp") }, &[(format, float), (Type::I32, exponent)], format);
        let (negated, zero) =
            (self.float_operation(Op::FNEG, format, &[&scaled], Flags::empty()), self.small_number(bits, 0));
        let is_negative = self.compared(if is_signed { Op::SLT } else { Op::ULT }, number, &zero);
        self.choose(is_negative, &negated, &scaled)
    }

    pub(crate) fn float_to_int(&mut self, float: &Number, format: Type, is_signed: bool, bits: u32) -> Number {
        if format.bits() == 16 {
            let double = self.convert_float(float, format, Type::DOUBLE);
            return self.float_to_int(&double, Type::DOUBLE, is_signed, bits);
        }
        let Some(wide) = [32, 64, 128].into_iter().find(|&wide| bits <= wide) else {
            return self.scale_to_int(float, format, bits);
        };
        let (ty, is_signed) = (Ty::holding(wide), is_signed || bits < wide);
        let number = match simple(format) {
            Some(_) if wide <= 64 => {
                Number::single(wide, self.make(if is_signed { Op::FPTOSI } else { Op::FPTOUI }, ty, &[float.low()]))
            }
            _ if wide == 32
                && is_signed
                && let Some(number) = self.coprocess(format, Coprocessed::To(ty), &[float], wide) =>
            {
                number
            }
            _ if bits < 64 + u32::from(is_signed)
                && let Some(number) = self.coprocess(format, Coprocessed::To(Ty::I64), &[float], 64) =>
            {
                number
            }
            _ => {
                let function = self.support_function(
                    if is_signed { "fix" } else { "fixuns" },
                    format,
                    if wide == 128 { "ti" } else { "di" },
                );
                self.call_typed(function, &[(format, float.clone())], Type::int(wide.max(64)))
            }
        };
        self.resized(Op::ANYEXT, &number, bits)
    }

    /// Its fraction and its exponent, by `frexp`.
    pub(crate) fn split_float(&mut self, float: &Number, format: Type) -> (Number, Number) {
        let place = self.new_slot(SlotKind::Local, 4, Align(2));
        let fraction = self.call_math(
            const { Library::named("frexp") },
            &[(format, float.clone()), (Type::PTR, self.number(place))],
            format,
        );
        (fraction, Number::single(32, self.load(Ty::I32, place, Access::default())))
    }

    /// No format has so many bits that scaling it into 128 loses any.
    fn scale_to_int(&mut self, float: &Number, format: Type, bits: u32) -> Number {
        let (exponent, zero) = (self.split_float(float, format).1.low(), self.constant(Ty::I32, 0));
        let beyond = self.binary_with(Op::SUB, exponent, 120);
        let shift = self.binary(Op::SMAX, beyond, zero);
        let lowering = Number::single(32, self.binary(Op::SUB, zero, shift));
        let lowered = self.call_math(
            const { Library::named("ldexp") },
            &[(format, float.clone()), (Type::I32, lowering)],
            format,
        );
        let leading = self.float_to_int(&lowered, format, true, 128);
        let (leading, shift) =
            (self.resized(Op::SEXT, &leading, bits), self.resized(Op::ZEXT, &self.number(shift), bits));
        self.shifted(Op::SHL, &leading, &shift)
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
        let limit = Some(2f64.powi((bits - u32::from(is_signed)) as i32)).filter(|limit| limit.is_finite())?;
        let (mut result, zero) = (self.float_to_int(float, format, is_signed, bits), self.small_number(bits, 0));
        let (low, high) =
            (self.float_constant(format, if is_signed { -limit } else { 0.0 }), self.float_constant(format, limit));
        let least = if is_signed { self.signed_limit(bits, false) } else { zero.clone() };
        let greatest = if is_signed { self.signed_limit(bits, true) } else { self.small_number(bits, -1) };
        for (op, a, b, instead) in
            [(Op::FULT, float, &low, least), (Op::FLE, &high, float, greatest), (Op::FUNO, float, float, zero)]
        {
            if is_signed || op != Op::FUNO {
                let applies = self.compare_floats(op, format, a, b, Flags::empty());
                result = self.choose(applies, &instead, &result);
            }
        }
        Some(result)
    }
}
