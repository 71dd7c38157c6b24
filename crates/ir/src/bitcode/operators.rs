//! Decodes the operators, the predicates and the flags of instructions and constant expressions.

use super::stream::{Fields, look_up};
use crate::{Binary, Cast, Flags, FloatPredicate, IntPredicate, Op, Result, Rmw, Type};

#[rustfmt::skip]
pub(super) const CASTS: [Cast; 14] = {
    use Cast::*;
    [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, Bitcast, AddrSpaceCast,
        PtrToAddr,
    ]
};

#[rustfmt::skip]
pub(super) const RMW_OPERATORS: [Rmw; 21] = {
    use Rmw::*;
    [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin,
        UIncWrap, UDecWrap, USubCond, USubSat, FMaximum, FMinimum,
    ]
};

pub(super) fn binary_operator(fields: &mut Fields, ty: Type) -> Result<Binary> {
    use Binary::*;
    const ON_INTEGERS: &[Binary] = &[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    /// These share the numbers of the signed operators. The verifier rejects the unsigned ones.
    const ON_FLOATS: &[Binary] = &[FAdd, FSub, FMul, UDiv, FDiv, URem, FRem];
    fields.entry(if ty.is_float() { ON_FLOATS } else { ON_INTEGERS })
}

pub(super) fn comparison(predicate: u64, at: u32) -> Result<Op> {
    use IntPredicate::*;
    const FIRST_INT_PREDICATE: u64 = 32;
    match predicate.checked_sub(FIRST_INT_PREDICATE) {
        None => look_up(FloatPredicate::ALL, predicate, at).map(Op::FCmp),
        Some(index) => look_up(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle], index, at).map(Op::ICmp),
    }
}

pub(super) fn fast_math_flags(bits: u64) -> Flags {
    /// This bit once stood for all the flags. Those above it are in the order of [`Flags`], from `NNAN` on.
    const UNSAFE_ALGEBRA: u64 = 1;
    const SHIFT: u32 = Flags::NNAN.bits().ilog2() - 1;
    if bits & UNSAFE_ALGEBRA != 0 { Flags::FAST } else { Flags::from_bits_retain((bits << SHIFT) as u16) & Flags::FAST }
}

/// What the optional last field of an instruction means, which depends on its operator.
pub(super) fn decode_flags(op: Op, is_float: bool, bits: u64) -> Flags {
    if bits == 0 {
        return Flags::empty();
    }
    let only_flag = |flag| if bits & 1 != 0 { flag } else { Flags::empty() };
    match op {
        Op::Cast(Cast::ZExt | Cast::UiToFp) => only_flag(Flags::NNEG),
        _ if is_float => fast_math_flags(bits),
        // These two flags have the same bits in both forms.
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) | Op::Cast(Cast::Trunc) => {
            Flags::from_bits_retain(bits as u16) & (Flags::NUW | Flags::NSW)
        }
        Op::Binary(Binary::UDiv | Binary::SDiv | Binary::LShr | Binary::AShr) => only_flag(Flags::EXACT),
        Op::Binary(Binary::Or) => only_flag(Flags::DISJOINT),
        _ => Flags::empty(),
    }
}
