//! Float promotion and softening: operations on floats of any format. Those of 16 bits are computed in a wider format,
//! and those beyond 64 by the target's own instructions, such as the x87's, or by libcalls.

use dagr_ir::{Flags, Kind, Type};
use dagr_machine::Libcall;

use super::TypeLegalizer;
use super::strict::Exception;
use super::{Number, float_type};
use crate::{Op, Ty, Value, WideFloatOp};

/// How many bits its exponent and its fraction have. A pair of doubles is classed by its first.
pub(super) fn fields(format: Type) -> (u32, u32) {
    match format.kind() {
        Kind::Half => (5, 10),
        Kind::BFloat => (8, 7),
        Kind::Float => (8, 23),
        Kind::Double | Kind::PpcFp128 => (11, 52),
        Kind::X86Fp80 => (15, 63),
        _ => (15, 112),
    }
}

pub(super) fn bias(format: Type) -> u64 {
    (1 << (fields(format).0 - 1)) - 1
}

/// What the minimum or the maximum of a number and a NaN is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnNan {
    Nan,
    Number,
    NumberUnlessSignaling,
}

impl TypeLegalizer<'_, '_> {
    /// The integer that has the bits of a scalar.
    pub(super) fn bits_of(&mut self, scalar: &Number) -> Number {
        match self.graph.ty(scalar.low()) {
            Ty::F32 => Number::single(32, self.graph.bitcast(scalar.low(), Ty::I32)),
            Ty::F64 => self.bits_of_double(scalar.low()),
            _ => scalar.clone(),
        }
    }

    pub(super) fn bits_of_double(&mut self, double: Value) -> Number {
        Number { bits: 64, words: self.graph.double_to_words(double) }
    }

    /// The scalar of this type that has the bits of an integer.
    pub(super) fn with_bits(&mut self, ty: Type, bits: Number) -> Number {
        match ty {
            Type::FLOAT => Number::single(32, self.graph.bitcast(bits.low(), Ty::F32)),
            Type::DOUBLE => Number::single(64, self.graph.double_from_words(&bits.words)),
            _ => bits,
        }
    }

    /// The bits of the larger double of a pair if `index` is zero, and else those of the smaller.
    pub(super) fn half_of_pair(&self, pair: &Number, index: usize) -> Number {
        Number { bits: 64, words: self.graph.half_of_pair(&pair.words, index).into() }
    }

    /// It must be exact in the format, or too large for it.
    pub(crate) fn float_constant(&mut self, format: Type, value: f64) -> Number {
        let bits = value.to_bits();
        let sign = u128::from(value.is_sign_negative()) << (format.bits() - 1);
        // The fields of the two formats that have 15 bits of exponent. The fraction starts at the top of a word.
        let double_exponent = (bits << 1) >> f64::MANTISSA_DIGITS;
        let exponent = u128::from(double_exponent + bias(Type::FP128) - bias(Type::DOUBLE));
        let fraction = u128::from(bits << 12);
        let bits = match format.kind() {
            Kind::Half | Kind::BFloat => {
                let double = self.float_constant(Type::DOUBLE, value);
                return self.convert_float(&double, Type::DOUBLE, format);
            }
            Kind::Float => (value as f32).to_bits().into(),
            Kind::PpcFp128 if self.graph.is_big_endian() => u128::from(bits) << 64,
            Kind::Double | Kind::PpcFp128 => bits.into(),
            _ if value == 0.0 => sign,
            Kind::X86Fp80 => sign | exponent << 64 | 1 << 63 | fraction >> 1,
            _ => sign | exponent << 112 | fraction << 48,
        };
        let bits = self.unsigned_constant(format.bits(), bits);
        self.with_bits(format, bits)
    }

    /// A function of libgcc, with the format of `float` between the two parts of its name.
    pub(super) fn support_function(&self, start: &str, format: Type, end: &str) -> Libcall {
        let mode = match format.kind() {
            Kind::Float => "sf",
            Kind::Double => "df",
            Kind::X86Fp80 => "xf",
            Kind::Fp128 if let Some(mode) = self.graph.abi_facts.fp128_libcall_mode => mode,
            _ => "tf",
        };
        Libcall::named(&format!("__{start}{mode}{end}"))
    }

    pub(super) fn wide_float_op(
        &mut self,
        format: Type,
        operation: WideFloatOp,
        args: &[&Number],
        bits: u32,
    ) -> Option<Number> {
        let words: super::Values = args.iter().flat_map(|arg| arg.words.iter().copied()).collect();
        let words = self.graph.target.isa.wide_float_op(self.graph, format, operation, &words)?;
        Some(Number { bits, words })
    }

    /// `op` is an arithmetic node on floats.
    pub(crate) fn float_operation(&mut self, op: Op, format: Type, args: &[&Number], flags: Flags) -> Number {
        if let Some(ty) = float_type(format) {
            // Its expansion is a sum, which may be inexact and depends on the rounding mode.
            if op == Op::ROUND && self.graph.is_strict && !self.graph.has(op, ty, ty) {
                return self.graph.calls().math_libcall(
                    const { Libcall::named("round") },
                    &[(format, args[0].clone())],
                    format,
                );
            }
            let words: super::Values = args.iter().map(|arg| arg.low()).collect();
            return Number::single(format.bits(), self.graph.make_flagged(op, ty, &words, flags));
        }
        if matches!(op, Op::FNEG | Op::FABS | Op::COPYSIGN) {
            if format == Type::FP128
                && let Some(result) = self.wide_float_op(format, WideFloatOp::Compute { op, signals: false }, args, 128)
            {
                return result;
            }
            return self.change_sign(op, format, args);
        }
        if format.bits() == 16 {
            return self.half_operation(op, format, args);
        }
        if let Some(result) =
            self.wide_float_op(format, WideFloatOp::Compute { op, signals: false }, args, format.bits())
        {
            return result;
        }
        let info = self.graph.op_info(op);
        let args: Vec<_> = args.iter().map(|&arg| (format, arg.clone())).collect();
        match info.library {
            Some(double) => self.graph.calls().math_libcall(double, &args, format),
            _ if format == Type::PPC_FP128 => {
                self.graph.calls().typed_libcall(Libcall::named(&format!("__gcc_q{}", &info.name[1..])), &args, format)
            }
            _ => {
                let function = self.support_function(&info.name[1..], format, "3");
                self.graph.calls().typed_libcall(function, &args, format)
            }
        }
    }

    pub(crate) fn powi(&mut self, format: Type, base: &Number, exponent: Number) -> Number {
        if format.bits() == 16 {
            return self.in_wider_format(format, Type::DOUBLE, &[base], |graph, args| {
                graph.types().powi(Type::DOUBLE, args[0], exponent)
            });
        }
        let function = self.support_function("powi", format, "2");
        self.graph.calls().typed_libcall(function, &[(format, base.clone()), (Type::I32, exponent)], format)
    }

    /// Both doubles of a pair change their signs together.
    fn change_sign(&mut self, op: Op, format: Type, args: &[&Number]) -> Number {
        let a = args[0];
        let words_per_float = if format == Type::PPC_FP128 { a.words.len() / 2 } else { a.words.len() };
        // The word with the sign of the whole.
        let index = if self.graph.is_big_endian() { a.words.len() - 1 } else { words_per_float - 1 };
        let sign = 1 << ((a.bits - 1) % self.graph.word_bits());
        let differs = match op {
            Op::FNEG => self.graph.constant(self.graph.ty(a.low()), sign),
            Op::FABS => a.words[index],
            _ => self.graph.binary(Op::XOR, a.words[index], args[1].words[index]),
        };
        let flip = self.graph.binary_with(Op::AND, differs, sign);
        self.number_from(a.bits, |graph, word| {
            let has_sign = (word + 1).is_multiple_of(words_per_float);
            if has_sign { graph.binary(Op::XOR, a.words[word], flip) } else { a.words[word] }
        })
    }

    /// `op` is a comparison of floats.
    pub(crate) fn compare_floats(&mut self, op: Op, format: Type, a: &Number, b: &Number, flags: Flags) -> Value {
        let signals = flags.contains(Flags::SIGNALS);
        match format.kind() {
            Kind::Float | Kind::Double => {
                if signals {
                    self.graph.effect(Op::SIGNAL_NAN, Ty::VOID, &[a.low(), b.low()], Default::default());
                }
                let holds = self.graph.make_flagged(op, Ty::I1, &[a.low(), b.low()], flags);
                // An instruction that compares and chooses at once may signal on a quiet NaN.
                if self.graph.is_strict { self.pin(holds) } else { holds }
            }
            Kind::Half | Kind::BFloat => {
                let working = self.working_format(format);
                let [a, b] = [a, b].map(|float| self.convert_float(float, format, working));
                self.compare_floats(op, working, &a, &b, flags)
            }
            Kind::PpcFp128 => {
                let [first, second] = [0, 1].map(|index| {
                    [a, b].map(|float| Number::single(64, self.graph.double_of_pair(&float.words, index)))
                });
                let [ties, by_first, by_second] = [(Op::FEQ, &first), (op, &first), (op, &second)]
                    .map(|(op, [a, b])| self.compare_floats(op, Type::DOUBLE, a, b, flags));
                self.graph.select(ties, by_second, by_first)
            }
            _ => match self.wide_float_op(format, WideFloatOp::Compute { op, signals }, &[a, b], 1) {
                Some(holds) => holds.low(),
                None if self.graph.is_strict => self.compare_strictly_by_library(op, signals, format, a, b),
                None => self.compare_by_library(op, format, a, b),
            },
        }
    }

    /// Whether the library's tests of order signal on a quiet NaN depends on the processor, so they are given none.
    fn compare_strictly_by_library(&mut self, op: Op, signals: bool, format: Type, a: &Number, b: &Number) -> Value {
        let tests_order = matches!(op, Op::FLT | Op::FLE | Op::FULT | Op::FULE);
        if !signals && !tests_order {
            return self.compare_by_library(op, format, a, b);
        }
        let is_unordered = self.compare_by_library(Op::FUNO, format, a, b);
        if signals {
            self.raise(&[(Exception::Invalid, is_unordered)]);
            return self.compare_by_library(op, format, a, b);
        }
        let zero = self.signed_constant(format.bits(), 0);
        let [a, b] = [a, b].map(|float| self.select(is_unordered, &zero, float));
        let if_ordered = self.compare_by_library(op, format, &a, &b);
        let if_unordered = self.graph.constant(Ty::I1, matches!(op, Op::FULT | Op::FULE).into());
        self.graph.select(is_unordered, if_unordered, if_ordered)
    }

    /// Each function gives a number that compares with zero as its name says, and does not for a NaN.
    fn compare_by_library(&mut self, op: Op, format: Type, a: &Number, b: &Number) -> Value {
        let mut test = |name, op| {
            let function = self.support_function(name, format, "2");
            let order =
                self.graph.calls().typed_libcall(function, &[(format, a.clone()), (format, b.clone())], Type::I32);
            self.graph.compare_with(op, order.low(), 0)
        };
        let (join, first, second) = match op {
            Op::FEQ => return test("eq", Op::EQ),
            Op::FNE => return test("eq", Op::NE),
            Op::FLT => return test("lt", Op::SLT),
            Op::FLE => return test("le", Op::SLE),
            Op::FULT => return test("ge", Op::SLT),
            Op::FULE => return test("gt", Op::SLE),
            Op::FORD => return test("unord", Op::EQ),
            Op::FUNO => return test("unord", Op::NE),
            Op::FONE => (Op::AND, test("unord", Op::EQ), test("eq", Op::NE)),
            _ => (Op::OR, test("unord", Op::NE), test("eq", Op::EQ)),
        };
        self.graph.binary(join, first, second)
    }

    pub(super) fn is_nan(&mut self, format: Type, a: &Number) -> Value {
        self.compare_floats(Op::FUNO, format, a, a, Flags::empty())
    }

    fn nearer_extreme(&mut self, is_max: bool, format: Type, a: &Number, b: &Number) -> Number {
        let takes_b = self.compare_floats(
            Op::FLT,
            format,
            if is_max { a } else { b },
            if is_max { b } else { a },
            Flags::empty(),
        );
        self.select(takes_b, b, a)
    }

    /// `minnum` and `maxnum`, which take a number over a NaN.
    pub(crate) fn minnum_or_maxnum(&mut self, is_max: bool, format: Type, a: &Number, b: &Number) -> Number {
        if self.graph.is_strict {
            return self.minimum_or_maximum(is_max, OnNan::NumberUnlessSignaling, format, a, b);
        }
        let ordered = self.nearer_extreme(is_max, format, a, b);
        let is_nan = self.is_nan(format, a);
        self.select(is_nan, b, &ordered)
    }

    /// `minimum` and `maximum`, which tell the zeros apart.
    pub(crate) fn minimum_or_maximum(
        &mut self,
        is_max: bool,
        on_nan: OnNan,
        format: Type,
        a: &Number,
        b: &Number,
    ) -> Number {
        let bits_a = self.bits_of(a);
        let bits_b = self.bits_of(b);
        let merged = self.wordwise(if is_max { Op::AND } else { Op::OR }, &bits_a, &bits_b);
        let unequal = self.nearer_extreme(is_max, format, a, b);
        let equal = self.with_bits(format, merged);
        let [is_equal, is_unordered] =
            [Op::FEQ, Op::FUNO].map(|op| self.compare_floats(op, format, a, b, Flags::empty()));
        let ordered = self.select(is_equal, &equal, &unequal);
        let mut terms = [a.clone(), b.clone()];
        if self.graph.is_strict {
            // The sum is there to make a quiet NaN, and must not overflow or round.
            let zero = self.signed_constant(format.bits(), 0);
            let zero = self.with_bits(format, zero);
            terms = terms.map(|term| self.select(is_unordered, &term, &zero));
        }
        let mut otherwise = self.float_operation(Op::FADD, format, &terms.each_ref(), Flags::empty());
        if on_nan != OnNan::Nan {
            for (own, other) in [(a, b), (b, a)] {
                let mut loses = self.is_nan(format, own);
                if on_nan == OnNan::NumberUnlessSignaling {
                    let is_signaling = self.is_signaling_nan(format, other);
                    loses = self.graph.binary(Op::OR, loses, is_signaling);
                }
                otherwise = self.select(loses, &otherwise, own);
            }
        }
        self.select(is_unordered, &otherwise, &ordered)
    }

    /// `classes` has a bit for each kind of NaN, and then one for each class from minus to plus infinity.
    pub(crate) fn is_fp_class(&mut self, format: Type, float: &Number, classes: u64) -> Value {
        let (exponent, fraction) = fields(format);
        let mut bits = if format == Type::PPC_FP128 { self.half_of_pair(float, 0) } else { self.bits_of(float) };
        // The leading bit that one format spells out follows from its exponent.
        if format == Type::X86_FP80 {
            let pieces = [self.extract_bits(&bits, 0, fraction), self.extract_bits(&bits, fraction + 1, exponent + 1)];
            bits = self.concatenate(&pieces);
        }
        let width = 1 + exponent + fraction;
        let normal = 1u128 << fraction;
        let sign = 1 << (width - 1);
        let signed = self.extract_bits(&bits, 0, width);
        let magnitude = self.extract_bits(&bits, 0, width - 1);
        let infinity = sign - normal;
        let mut tests =
            vec![(0, &magnitude, infinity + 1, infinity + normal / 2), (1, &magnitude, infinity + normal / 2, sign)];
        for (index, (start, end)) in (0..).zip([(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]) {
            tests.extend([(5 - index, &signed, sign + start, sign + end), (6 + index, &signed, start, end)]);
        }
        let mut result = self.graph.constant(Ty::I1, 0);
        for (class, tested, start, end) in tests {
            if classes & (1 << class) == 0 {
                continue;
            }
            let [start, length] = [start, end - start].map(|value| self.unsigned_constant(tested.bits, value));
            let offset = self.add_or_sub(Op::SUB, tested, &start);
            let is_inside = self.compare(Op::ULT, &offset, &length);
            result = self.graph.binary(Op::OR, result, is_inside);
        }
        result
    }
}
