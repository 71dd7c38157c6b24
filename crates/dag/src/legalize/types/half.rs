//! `half` and `bfloat`, which are held as integers and computed in a wider format.
//!
//! Where the processor has no instructions for them, the conversions follow the rounding mode, and do no arithmetic on
//! subnormals, which it may be flushing.

use dagr_ir::{Flags, Type};
use dagr_machine::{Libcall, Opcode};

use super::TypeLegalizer;
use super::floats::{bias, fields};
use super::strict::Exception;
use super::{Number, float_type};
use crate::{Combiner, HalfInstructions, Op, Ty, Value};

/// The layout of a double.
const FRACTION: u32 = 52;
const BIAS: u64 = 1023;
const SIGN: u64 = 1 << 63;
const INFINITY: u64 = 0x7ff << FRACTION;
const QUIET: u64 = 1 << (FRACTION - 1);

impl TypeLegalizer<'_, '_> {
    fn has_instruction(&self, opcode: Opcode) -> bool {
        self.graph.features.includes(self.graph.facts.isa.inst(opcode).needs)
    }

    /// The processor's instructions for a format, if the operation that is being built may use them.
    fn half_instructions(&self, format: Type) -> Option<&'static HalfInstructions> {
        let own = self.graph.facts.half_instructions.iter().find(|own| own.format == format)?;
        let may_be_used = self.has_instruction(own.narrow) && (own.is_strict || !self.graph.is_strict);
        if may_be_used { Some(own) } else { None }
    }

    /// The wider format that is cheapest to convert a format of 16 bits to and from.
    pub(super) fn working_format(&self, format: Type) -> Type {
        match self.half_instructions(format) {
            Some(own) => own.wide,
            None if format == Type::HALF
                && (self.half_conversions().is_some() || self.converts_halves_by_libcalls()) =>
            {
                Type::FLOAT
            }
            None => Type::DOUBLE,
        }
    }

    /// Puts the bits of a half in a register for floats.
    fn carry(&mut self, own: &HalfInstructions, half: &Number) -> Value {
        let word = self.graph.resize(Op::ANYEXT, half.low(), Ty::holding(own.carrier.bits()));
        self.graph.bitcast(word, own.carrier)
    }

    /// Applies an instruction whose result is a half.
    fn compute_half(&mut self, own: &HalfInstructions, opcode: Opcode, operands: &[Value]) -> Number {
        let carried = self.graph.compute(opcode, own.carrier, operands);
        let word = self.graph.bitcast(carried, Ty::holding(own.carrier.bits()));
        Number::single(16, self.graph.resize(Op::ANYEXT, word, Ty::I16))
    }

    /// From a format of 16 bits to any other, if the processor has instructions for the first.
    pub(super) fn widen_by_instruction(&mut self, half: &Number, from: Type, to: Type) -> Option<Number> {
        let own = self.half_instructions(from)?;
        let wide = match own.widen {
            Some(opcode) => {
                let carried = self.carry(own, half);
                let wide = self.graph.compute(opcode, float_type(own.wide)?, &[carried]);
                self.graph.number(wide)
            }
            None => self.bfloat_to_float(half),
        };
        Some(self.convert_float(&wide, own.wide, to))
    }

    /// From `float` or `double` to a format of 16 bits, if the processor has instructions that round only once.
    pub(super) fn narrow_by_instruction(&mut self, float: &Number, from: Type, to: Type) -> Option<Number> {
        let own = self.half_instructions(to)?;
        let wide = if from.bits() <= own.wide.bits() {
            self.convert_float(float, from, own.wide).low()
        } else if let Some(opcode) = own.narrow_double {
            return Some(self.compute_half(own, opcode, &[float.low()]));
        } else if let Some(opcode) = own.round_to_odd {
            self.graph.compute(opcode, Ty::F32, &[float.low()])
        } else {
            return None;
        };
        Some(self.compute_half(own, own.narrow, &[wide]))
    }

    /// Between `half` and `float`, if the target has instructions that do it for vectors.
    pub(super) fn convert_half(&mut self, float: &Number) -> Option<Number> {
        self.half_conversions()?;
        let vector = if self.graph.is_strict {
            // Arbitrary bits in the other lanes could raise exceptions.
            self.splat(float.low(), 4)
        } else {
            self.build_vector(self.graph.ty(float.low()), None, &[Some(float.low())])
        };
        let converted = self.convert_halves(&vector)?;
        let scalar = self.extract_lane(self.graph.lane_of(&converted), &converted, 0);
        Some(self.graph.number(scalar))
    }

    /// A call is an eighth of the size. Not every library raises the exceptions, so strict operations make none.
    pub(super) fn converts_halves_by_libcalls(&self) -> bool {
        self.graph.abi_facts.has_half_libcalls && !self.graph.is_strict && self.half_conversions().is_none()
    }

    /// From `half` to any format, or to it from `float` or `double`.
    pub(super) fn convert_half_by_libcall(&mut self, float: &Number, from: Type, to: Type) -> Number {
        let (function, result) = match from {
            Type::HALF => (const { Libcall::named("__extendhfsf2") }, Type::FLOAT),
            Type::FLOAT => (const { Libcall::named("__truncsfhf2") }, Type::HALF),
            _ => (const { Libcall::named("__truncdfhf2") }, Type::HALF),
        };
        let converted = self.graph.calls().typed_libcall(function, &[(from, float.clone())], result);
        self.convert_float(&converted, result, to)
    }

    /// A `bfloat` is the high half of a `float`.
    pub(super) fn bfloat_to_float(&mut self, bfloat: &Number) -> Number {
        let word = self.graph.resize(Op::ANYEXT, bfloat.low(), Ty::I32);
        let bits = self.graph.binary_with(Op::SHL, word, 16);
        Number::single(32, self.graph.bitcast(bits, Ty::F32))
    }

    /// From any narrower format. It raises nothing, and a signaling NaN stays one.
    pub(super) fn widen_to_double(&mut self, float: &Number, format: Type) -> Number {
        let fraction = fields(format).1;
        let sign_bit = 1 << (format.bits() - 1);
        let bits = self.bits_of(float);
        let bits = self.resize(Op::ZEXT, &bits, 64);
        let magnitude = self.binary_with(Op::AND, &bits, sign_bit - 1);
        let moved = self.binary_with(Op::SHL, &magnitude, (FRACTION - fraction).into());
        let normal = self.binary_with(Op::ADD, &moved, (BIAS - bias(format)) << FRACTION);
        let special = self.binary_with(Op::OR, &moved, INFINITY);
        let is_finite = self.graph.compare_with(Op::ULT, magnitude.low(), sign_bit - (1 << fraction));
        let large = self.select(is_finite, &normal, &special);

        // The bits of a subnormal count multiples of the least one.
        let count = self.word_to_float(magnitude.low(), true, Type::DOUBLE).low();
        let subnormal =
            self.graph.binary_with(Op::FMUL, count, (BIAS + 1 - bias(format) - u64::from(fraction)) << FRACTION);
        let subnormal = self.bits_of_double(subnormal);
        let is_subnormal = self.graph.compare_with(Op::ULT, magnitude.low(), 1 << fraction);
        let unsigned = self.select(is_subnormal, &subnormal, &large);
        let sign = self.wordwise(Op::XOR, &bits, &magnitude);
        let sign = self.binary_with(Op::SHL, &sign, (64 - format.bits()).into());
        let whole = self.wordwise(Op::OR, &unsigned, &sign);
        self.with_bits(Type::DOUBLE, whole)
    }

    /// The processor does the rounding, when it adds an *anchor*: a power of two with the double's sign, whose last
    /// place is that of the result. The low bits of the sum are then the result's significand.
    pub(super) fn narrow_to_half(&mut self, double: &Number, format: Type) -> Number {
        let fraction = fields(format).1;
        let dropped = u64::from(FRACTION - fraction);
        let infinity = 0x8000 - (1 << fraction);
        let least_normal = (BIAS + 1 - bias(format)) << FRACTION;
        let too_large = (BIAS + 1 + bias(format)) << FRACTION;
        let bits = self.bits_of(double);
        let sign = self.binary_with(Op::AND, &bits, SIGN);
        let magnitude = self.binary_with(Op::AND, &bits, !SIGN);
        let is_finite = self.compare_with(Op::ULT, &magnitude, INFINITY);

        // Like all that are larger, this limit rounds to infinity or to the greatest number, as the mode says.
        let clamped = self.binary_with(Op::UMIN, &magnitude, too_large - 1);
        let zero = self.unsigned_constant(64, 0);
        let clamped = self.select(is_finite, &clamped, &zero);
        let exponent = self.binary_with(Op::AND, &clamped, INFINITY);
        let exponent = self.binary_with(Op::UMAX, &exponent, least_normal);
        let anchor = self.binary_with(Op::ADD, &exponent, dropped << FRACTION);
        let [addend, anchor] = [&clamped, &anchor].map(|unsigned| {
            let signed = self.wordwise(Op::OR, unsigned, &sign);
            self.graph.double_from_words(&signed.words)
        });
        let sum = self.graph.binary(Op::FADD, addend, anchor);
        let significand = self.low_bits(sum);
        let exponent = self.binary_with(Op::SUB, &exponent, least_normal);
        let exponent = self.binary_with(Op::LSHR, &exponent, dropped);
        let finite = self.graph.binary(Op::ADD, exponent.low(), significand);

        if self.graph.is_strict {
            // The sum has raised the inexact exception already.
            let rounded = self.graph.binary(Op::FSUB, sum, anchor);
            let is_inexact = self.graph.compare(Op::FNE, rounded, addend);
            let mut is_tiny = self.compare_with(Op::ULT, &clamped, least_normal);
            if self.graph.facts.detects_tininess_after_rounding {
                let finer_anchor = self.graph.binary_with(Op::FMUL, anchor, 0.5f64.to_bits());
                let finer_sum = self.graph.binary(Op::FADD, addend, finer_anchor);
                let finer = self.low_bits(finer_sum);
                let stays_tiny = self.graph.compare_with(Op::ULT, finer, 2 << fraction);
                is_tiny = self.graph.binary(Op::AND, is_tiny, stays_tiny);
            }
            let underflows = self.graph.binary(Op::AND, is_tiny, is_inexact);
            let is_at_limit = self.compare_with(Op::UGE, &magnitude, too_large);
            let was_clamped = self.graph.binary(Op::AND, is_finite, is_at_limit);
            let became_infinite = self.graph.compare_with(Op::EQ, finite, infinity);
            let overflows = self.graph.binary(Op::OR, was_clamped, became_infinite);
            let is_invalid = self.is_signaling_nan(Type::DOUBLE, double);
            self.raise(&[
                (Exception::Underflow, underflows),
                (Exception::Overflow, overflows),
                (Exception::Invalid, is_invalid),
            ]);
        }

        let is_nan = self.compare_with(Op::UGT, &magnitude, INFINITY);
        let quiet = self.binary_with(Op::OR, &magnitude, QUIET);
        let special = self.select(is_nan, &quiet, &magnitude);
        let special = self.binary_with(Op::LSHR, &special, dropped);
        let unsigned = self.graph.select(is_finite, finite, special.low());
        let pieces = [self.extract_bits(&self.graph.number(unsigned), 0, 15), self.extract_bits(&bits, 63, 1)];
        self.concatenate(&pieces)
    }

    /// The lowest 16 bits of a double, in a word.
    fn low_bits(&mut self, double: Value) -> Value {
        let bits = self.bits_of_double(double);
        self.graph.binary_with(Op::AND, bits.low(), 0xffff)
    }

    /// `wider` has more than twice the bits of `format`, so for the basic operations rounding twice does no harm.
    pub(crate) fn in_wider_format(
        &mut self,
        format: Type,
        wider: Type,
        args: &[&Number],
        operate: impl FnOnce(&mut Combiner, &[&Number]) -> Number,
    ) -> Number {
        let wide: Vec<_> = args.iter().map(|arg| self.convert_float(arg, format, wider)).collect();
        let result = operate(self.graph, &wide.iter().collect::<Vec<_>>());
        self.convert_float(&result, wider, format)
    }

    /// `op` is an arithmetic node on floats.
    pub(super) fn half_operation(&mut self, op: Op, format: Type, args: &[&Number]) -> Number {
        if let Some(own) = self.half_instructions(format)
            && let Some(&(_, opcode)) = own.arithmetic.iter().find(|(computed, _)| *computed == op)
            && self.has_instruction(opcode)
        {
            let operands: super::Values = args.iter().map(|arg| self.carry(own, arg)).collect();
            return self.compute_half(own, opcode, &operands);
        }
        if op == Op::FMA {
            return self.in_wider_format(format, Type::DOUBLE, args, |graph, args| {
                Number::single(64, graph.types().exact_multiply_add(args[0].low(), args[1].low(), args[2].low()))
            });
        }
        let wider = self.working_format(format);
        self.in_wider_format(format, wider, args, |graph, args| {
            graph.types().float_operation(op, wider, args, Flags::empty())
        })
    }

    /// On doubles that have come from 16 bits, whose product is exact. A term that is much smaller than the other
    /// matters only by its sign, so it is raised until the sum is exact too.
    fn exact_multiply_add(&mut self, a: Value, b: Value, addend: Value) -> Value {
        // With the 22 bits of a product, a sum across this many places still fits a double.
        const MAX_DISTANCE: u64 = 30;
        let product = self.graph.binary(Op::FMUL, a, b);
        let terms = [product, addend].map(|term| self.bits_of_double(term));
        let [first, second] = [0, 1].map(|index| {
            let own = &terms[index];
            let other_exponent = self.binary_with(Op::AND, &terms[1 - index], INFINITY);
            let least = self.binary_with(Op::SUB, &other_exponent, MAX_DISTANCE << FRACTION);
            let magnitude = self.binary_with(Op::AND, own, !SIGN);
            let raised = self.operate(Op::SMAX, &magnitude, &least);
            let sign = self.binary_with(Op::AND, own, SIGN);
            let raised = self.wordwise(Op::OR, &raised, &sign);
            let is_zero = self.compare_with(Op::EQ, &magnitude, 0);
            let bits = self.select(is_zero, own, &raised);
            self.graph.double_from_words(&bits.words)
        });
        self.graph.binary(Op::FADD, first, second)
    }

    /// `frexp` of a double that has come from 16 bits, and so is not subnormal.
    pub(crate) fn frexp_widened(&mut self, double: &Number) -> (Number, Number) {
        let bits = self.bits_of(double);
        let field = self.binary_with(Op::AND, &bits, INFINITY);
        let below = self.binary_with(Op::SUB, &field, 1);
        let is_normal = self.compare_with(Op::ULT, &below, INFINITY - 1);
        let excess = self.binary_with(Op::SUB, &field, (BIAS - 1) << FRACTION);
        let zero = self.unsigned_constant(64, 0);
        let excess = self.select(is_normal, &excess, &zero);
        let fraction = self.add_or_sub(Op::SUB, &bits, &excess);
        let exponent = self.binary_with(Op::ASHR, &excess, FRACTION.into());
        (self.with_bits(Type::DOUBLE, fraction), exponent)
    }
}
