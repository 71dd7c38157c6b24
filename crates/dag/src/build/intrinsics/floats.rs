//! The arithmetic intrinsics whose results are floats, on scalars of any format.

use dagr_ir::{self as ir, Access, Flags, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::Libcall;

use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::intrinsic_op;
use crate::legalize::types::{Number, OnNan, float_type};
use crate::{Op, Values};

impl FunctionBuilder<'_> {
    pub(super) fn float_intrinsic(&mut self, intrinsic: Intrinsic, args: &[&Number], format: Type) -> Number {
        let first = args[0];
        let last = args[args.len() - 1];
        if let Some(op) = intrinsic_op(intrinsic) {
            return self.graph.types().float_operation(op, format, args, Flags::empty());
        }
        let is_max = matches!(intrinsic, MaxNum | ReduceFMax | Maximum | ReduceFMaximum | MaximumNum);
        match intrinsic {
            FMulAdd => self.multiply_add(args, format),
            MinNum | MaxNum | ReduceFMin | ReduceFMax => {
                self.graph.types().minnum_or_maxnum(is_max, format, first, last)
            }
            Minimum | Maximum | ReduceFMinimum | ReduceFMaximum => {
                self.graph.types().minimum_or_maximum(is_max, OnNan::Nan, format, first, last)
            }
            MinimumNum | MaximumNum => {
                self.graph.types().minimum_or_maximum(is_max, OnNan::Number, format, first, last)
            }
            // No rule folds this product, and it makes a NaN quiet.
            Canonicalize => {
                let one = self.graph.types().float_constant(format, 1.0);
                self.graph.types().float_operation(Op::FMUL, format, &[first, &one], Flags::empty())
            }
            Ldexp => {
                let exponent = self.saturate_to_i32(last);
                self.graph.types().ldexp(format, first, exponent.low())
            }
            Powi => {
                let exponent = self.saturate_to_i32(last);
                self.graph.types().powi(format, first, exponent)
            }
            _ => self.call_libm(Libcall::named(intrinsic.word()), format, args, None),
        }
    }

    /// `llvm.fmuladd` is fused if the target has an instruction for that.
    fn multiply_add(&mut self, args: &[&Number], format: Type) -> Number {
        let fuses =
            !self.graph.options.never_fuses && float_type(format).is_some_and(|ty| self.graph.has(Op::FMA, ty, ty));
        let mut types = self.graph.types();
        if fuses {
            return types.float_operation(Op::FMA, format, args, Flags::empty());
        }
        let product = types.float_operation(Op::FMUL, format, &args[..2], Flags::empty());
        types.float_operation(Op::FADD, format, &[&product, args[2]], Flags::empty())
    }

    fn saturate_to_i32(&mut self, number: &Number) -> Number {
        let mut types = self.graph.types();
        let mut clamped = types.resize(Op::SEXT, number, number.bits.max(i32::BITS));
        if number.bits > i32::BITS {
            for (op, limit) in [(Op::SMIN, i32::MAX), (Op::SMAX, i32::MIN)] {
                let limit = types.signed_constant(number.bits, limit.into());
                clamped = types.operate(op, &clamped, &limit);
            }
        }
        types.resize(Op::SEXT, &clamped, i32::BITS)
    }

    /// `frexp`, `modf` and `sincos`, whose result `ty` is a struct of two members.
    pub(super) fn lower_with_two_results(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
        ty: Type,
    ) -> Result<Values> {
        let format = self.body[args[0]].ty.scalar();
        let second_ty = self.members(ty)?[1].ty.scalar();
        let mut second_parts = Values::new();
        let mut parts = self.scalarize(args, |this, args| {
            let (first, second) = if format.bits() == 16 {
                this.two_results_in_double(intrinsic, args[0], format, second_ty)?
            } else {
                this.two_results(intrinsic, args[0], format, second_ty)?
            };
            this.graph.types().append_lane(&second, &mut second_parts);
            Ok(first)
        })?;
        parts.extend(second_parts);
        Ok(parts)
    }

    fn two_results(
        &mut self,
        intrinsic: Intrinsic,
        float: &Number,
        format: Type,
        second_ty: Type,
    ) -> Result<(Number, Number)> {
        match intrinsic {
            Frexp => {
                let (fraction, exponent) = self.graph.types().frexp(float, format);
                Ok((fraction, self.graph.types().resize(Op::SEXT, &exponent, second_ty.bits())))
            }
            Modf => {
                let address = self.stack_temporary(format);
                let pointer_arg = (Type::PTR, self.graph.number(address));
                let fraction = self.call_libm(const { Libcall::named("modf") }, format, &[float], Some(pointer_arg));
                let integral = self.load_parts(format, address, Access::default())?;
                Ok((fraction, Number { bits: float.bits, words: integral[..].into() }))
            }
            _ => {
                let sine = self.call_libm(const { Libcall::named("sin") }, format, &[float], None);
                let cosine = self.call_libm(const { Libcall::named("cos") }, format, &[float], None);
                Ok((sine, cosine))
            }
        }
    }

    /// Floats of 16 bits are promoted to `double`.
    fn two_results_in_double(
        &mut self,
        intrinsic: Intrinsic,
        float: &Number,
        format: Type,
        second_ty: Type,
    ) -> Result<(Number, Number)> {
        let double = self.graph.types().convert_float(float, format, Type::DOUBLE);
        let (first, second) = if intrinsic == Frexp {
            let (fraction, exponent) = self.graph.types().frexp_widened(&double);
            (fraction, self.graph.types().resize(Op::SEXT, &exponent, second_ty.bits()))
        } else {
            let (first, second) = self.two_results(intrinsic, &double, Type::DOUBLE, second_ty)?;
            (first, self.graph.types().convert_float(&second, Type::DOUBLE, format))
        };
        Ok((self.graph.types().convert_float(&first, Type::DOUBLE, format), second))
    }
}
