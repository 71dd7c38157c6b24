//! Conversions between floats and integers of any width, and operations on floats that have no node of their own.

use dagr_machine::Library;

use super::Number;
use crate::{Graph, Op, Ty, Value};

impl Graph {
    fn float_constant(&mut self, ty: Ty, value: f64) -> Value {
        self.constant(ty, if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    pub(crate) fn float_bits(&mut self, value: Value) -> Value {
        self.bitcast(value, Ty::holding(self.ty(value).bits()))
    }

    /// This and the next give `None` for an integer that is too wide for the library.
    pub(crate) fn int_to_float(&mut self, number: &Number, is_signed: bool, ty: Ty) -> Option<Value> {
        let bits = [32, 64, 128].into_iter().find(|&bits| number.bits <= bits)?;
        let wide = self.resized(if is_signed { Op::SEXT } else { Op::ZEXT }, number, bits);
        if !wide.is_wide() {
            return Some(self.make(
                if is_signed || number.bits < bits { Op::SITOFP } else { Op::UITOFP },
                ty,
                &[wide.low()],
            ));
        }
        let double =
            if is_signed { const { Library::named("__floattidf") } } else { const { Library::named("__floatuntidf") } };
        Some(self.call_library(Library(double.0 - u16::from(ty == Ty::F32)), &wide.words, 2, &[ty])[0].value)
    }

    pub(crate) fn float_to_int(&mut self, value: Value, is_signed: bool, bits: u32) -> Option<Number> {
        let wide = match [32, 64, 128].into_iter().find(|&wide| bits <= wide)? {
            128 => {
                let double = if is_signed {
                    const { Library::named("__fixdfti") }
                } else {
                    const { Library::named("__fixunsdfti") }
                };
                let function = Library(double.0 - u16::from(self.ty(value) == Ty::F32));
                Number {
                    bits: 128,
                    words: self.call_library(function, &[value], 1, &[Ty::I64; 2]).iter().map(|it| it.value).collect(),
                }
            }
            wide => {
                let op = if is_signed || bits < wide { Op::FPTOSI } else { Op::FPTOUI };
                Number::single(wide, self.make(op, Ty::holding(wide), &[value]))
            }
        };
        Some(self.resized(Op::ANYEXT, &wide, bits))
    }

    pub(crate) fn float_to_int_saturated(&mut self, value: Value, is_signed: bool, bits: u32) -> Option<Number> {
        let (ty, limit) = (self.ty(value), 2f64.powi((bits - u32::from(is_signed)) as i32));
        let (mut result, zero) = (self.float_to_int(value, is_signed, bits)?, self.small_number(bits, 0));
        let (low, high) =
            (self.float_constant(ty, if is_signed { -limit } else { 0.0 }), self.float_constant(ty, limit));
        let least = if is_signed { self.signed_limit(bits, false) } else { zero.clone() };
        let greatest = if is_signed { self.signed_limit(bits, true) } else { self.small_number(bits, -1) };
        for (op, a, b, instead) in
            [(Op::FULT, value, low, least), (Op::FLE, high, value, greatest), (Op::FUNO, value, value, zero)]
        {
            if is_signed || op != Op::FUNO {
                let applies = self.compare(op, a, b);
                result = self.choose(applies, &instead, &result);
            }
        }
        Some(result)
    }

    /// `minnum` and `maxnum`, which take a number over a NaN.
    pub(crate) fn extreme_number(&mut self, is_max: bool, a: Value, b: Value) -> Value {
        let takes_b = if is_max { self.compare(Op::FLT, a, b) } else { self.compare(Op::FLT, b, a) };
        let (ordered, is_nan) = (self.select(takes_b, b, a), self.compare(Op::FUNO, a, a));
        self.select(is_nan, b, ordered)
    }

    /// `minimum` and `maximum`, which take a NaN over a number, and tell the zeros apart.
    pub(crate) fn extreme(&mut self, is_max: bool, a: Value, b: Value) -> Value {
        let takes_b = if is_max { self.compare(Op::FLT, a, b) } else { self.compare(Op::FLT, b, a) };
        let (bits_a, bits_b) = (self.float_bits(a), self.float_bits(b));
        let merged = self.binary(if is_max { Op::AND } else { Op::OR }, bits_a, bits_b);
        let (unequal, equal, nan) =
            (self.select(takes_b, b, a), self.bitcast(merged, self.ty(a)), self.binary(Op::FADD, a, b));
        let (is_equal, is_nan) = (self.compare(Op::FEQ, a, b), self.compare(Op::FUNO, a, b));
        let ordered = self.select(is_equal, equal, unequal);
        self.select(is_nan, nan, ordered)
    }

    /// `classes` has a bit for each kind of NaN, and then one for each class from minus to plus infinity.
    pub(crate) fn is_in_classes(&mut self, value: Value, classes: u64) -> Value {
        let (ty, bits) = (self.ty(value), self.float_bits(value));
        let (sign, normal) = (1 << (ty.bits() - 1), 1u64 << if ty == Ty::F32 { 23 } else { 52 });
        let (infinity, magnitude) = (sign - normal, self.binary_with(Op::AND, bits, sign - 1));
        let by_magnitude = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)];
        let mut tests =
            vec![(0, magnitude, infinity + 1, infinity + normal / 2), (1, magnitude, infinity + normal / 2, sign)];
        for (index, (start, end)) in (0..).zip(by_magnitude) {
            tests.extend([(5 - index, bits, sign + start, sign + end), (6 + index, bits, start, end)]);
        }
        let mut result = self.constant(Ty::I1, 0);
        for (_, tested, start, end) in tests.into_iter().filter(|test| classes >> test.0 & 1 != 0) {
            let offset = self.binary_with(Op::SUB, tested, start);
            let is_inside = self.compare_with(Op::ULT, offset, end - start);
            result = self.binary(Op::OR, result, is_inside);
        }
        result
    }
}
