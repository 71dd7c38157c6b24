//! Functions of libm that need no call on some or all targets. Programs rely on that when they link without it.

use dagr_ir::{Flags, Type};
use dagr_machine::Libcall;

use super::TypeLegalizer;
use super::floats::{bias, fields};
use super::{Number, float_type};
use crate::{Op, Ty, Value, WideFloatOp};

impl TypeLegalizer<'_, '_> {
    /// `lrint` if `op` is `rint`, and `lround` if it is `round`. `function` is the form of it that gives 64 bits.
    pub(crate) fn round_to_int(
        &mut self,
        op: Op,
        function: Libcall,
        float: &Number,
        format: Type,
        bits: u32,
    ) -> Number {
        if format.bits() == 16 {
            let double = self.convert_float(float, format, Type::DOUBLE);
            return self.round_to_int(op, function, &double, Type::DOUBLE, bits);
        }
        if op == Op::RINT {
            if let Some(from) = float_type(format)
                && matches!(bits, 32 | 64)
                && self.graph.has(Op::LRINT, Ty::holding(bits), from)
            {
                return Number::single(bits, self.graph.make(Op::LRINT, Ty::holding(bits), &[float.low()]));
            }
            let operation = WideFloatOp::Compute { op: Op::LRINT, signals: false };
            if (bits == 64 || bits < 64 && !self.graph.is_strict)
                && let Some(whole) = self.wide_float_op(format, operation, &[float], 64)
            {
                return self.resize(Op::SEXT, &whole, bits);
            }
        }
        if bits == 64 && !float_type(format).is_some_and(|ty| self.graph.has(op, ty, ty)) {
            return self.graph.calls().math_libcall(function, &[(format, float.clone())], Type::I64);
        }
        let rounded = self.float_operation(op, format, &[float], Flags::empty());
        self.float_to_int(&rounded, format, true, bits)
    }

    /// `fmod`, if the divisor is a constant power of two, from one up. Each step is then exact.
    pub(crate) fn remainder_by_power_of_two(&mut self, format: Type, a: &Number, b: &Number) -> Option<Number> {
        let ty = float_type(format)?;
        let fraction = fields(format).1;
        let divisor = self.graph.as_constant(b.low())? & ty.mask() >> 1;
        let is_suitable =
            divisor.trailing_zeros() >= fraction && (bias(format)..=2 * bias(format)).contains(&(divisor >> fraction));
        if !is_suitable || !self.graph.has(Op::FTRUNC, ty, ty) {
            return None;
        }
        let quotient = self.graph.binary_with(Op::FDIV, a.low(), divisor);
        let whole = self.graph.unary(Op::FTRUNC, quotient);
        let multiple = self.graph.binary_with(Op::FMUL, whole, divisor);
        let rest = self.graph.binary(Op::FSUB, a.low(), multiple);
        Some(Number::single(a.bits, self.graph.binary(Op::COPYSIGN, rest, a.low())))
    }

    /// `exponent` is an `i32` for which the result is a normal number.
    pub(super) fn power_of_two(&mut self, format: Type, exponent: Value) -> Number {
        if format == Type::PPC_FP128 {
            let double = self.power_of_two(Type::DOUBLE, exponent);
            return self.convert_float(&double, Type::DOUBLE, format);
        }
        let biased = self.graph.binary_with(Op::ADD, exponent, bias(format));
        let biased = self.resize(Op::ZEXT, &self.graph.number(biased), format.bits());
        let mut bits = self.shift_by(Op::SHL, &biased, format.bits() - 1 - fields(format).0);
        if format == Type::X86_FP80 {
            let significand = self.unsigned_constant(64, 1 << 63).words;
            bits.words[..significand.len()].copy_from_slice(&significand);
        }
        self.with_bits(format, bits)
    }

    /// `exponent` is an `i32`.
    pub(crate) fn ldexp(&mut self, format: Type, float: &Number, mut exponent: Value) -> Number {
        if format.bits() > 64 {
            let args = [(format, float.clone()), (Type::I32, self.graph.number(exponent))];
            return self.graph.calls().math_libcall(const { Libcall::named("ldexp") }, &args, format);
        }
        if format != Type::DOUBLE {
            // Beyond this limit every result is out of range, and within it the product is exact.
            let exponent = self.clamp(exponent, -400, 400);
            return self.in_wider_format(format, Type::DOUBLE, &[float], |graph, args| {
                let product = graph.types().scale_double(args[0].low(), exponent);
                graph.number(product)
            });
        }
        // A step down leaves at least 53 places for the last one, so one that rounds cannot affect the result.
        let mut product = float.low();
        for _ in 0..2 {
            let [none, up, down] = [0, 1023, -1022 + 53].map(|step: i64| self.graph.constant(Ty::I32, step as u64));
            let is_high = self.graph.compare(Op::SGT, exponent, up);
            let is_low = self.graph.compare_with(Op::SLT, exponent, -1022i64 as u64);
            let step = self.graph.select(is_low, down, none);
            let step = self.graph.select(is_high, up, step);
            product = self.scale_double(product, step);
            exponent = self.graph.binary(Op::SUB, exponent, step);
        }
        let rest = self.clamp(exponent, -1022, 1023);
        Number::single(64, self.scale_double(product, rest))
    }

    fn scale_double(&mut self, double: Value, exponent: Value) -> Value {
        let factor = self.power_of_two(Type::DOUBLE, exponent);
        self.graph.binary(Op::FMUL, double, factor.low())
    }

    pub(super) fn clamp(&mut self, value: Value, least: i64, greatest: i64) -> Value {
        let raised = self.graph.binary_with(Op::SMAX, value, least as u64);
        self.graph.binary_with(Op::SMIN, raised, greatest as u64)
    }
}
