//! The node that stands for each of the IR's binary operators, predicates and intrinsics.

use dagr_ir::{Binary, FloatPredicate, IntPredicate, Intrinsic};

use crate::Op;

#[inline]
pub(crate) fn binary_op(op: Binary) -> Op {
    match op {
        Binary::Add => Op::ADD,
        Binary::Sub => Op::SUB,
        Binary::Mul => Op::MUL,
        Binary::UDiv => Op::UDIV,
        Binary::SDiv => Op::SDIV,
        Binary::URem => Op::UREM,
        Binary::SRem => Op::SREM,
        Binary::Shl => Op::SHL,
        Binary::LShr => Op::LSHR,
        Binary::AShr => Op::ASHR,
        Binary::And => Op::AND,
        Binary::Or => Op::OR,
        Binary::Xor => Op::XOR,
        Binary::FAdd => Op::FADD,
        Binary::FSub => Op::FSUB,
        Binary::FMul => Op::FMUL,
        Binary::FDiv => Op::FDIV,
        Binary::FRem => unreachable!("`frem` is a libcall"),
    }
}

#[inline]
pub(crate) fn comparison_op(predicate: IntPredicate) -> Op {
    match predicate {
        IntPredicate::Eq => Op::EQ,
        IntPredicate::Ne => Op::NE,
        IntPredicate::Ult => Op::ULT,
        IntPredicate::Ule => Op::ULE,
        IntPredicate::Ugt => Op::UGT,
        IntPredicate::Uge => Op::UGE,
        IntPredicate::Slt => Op::SLT,
        IntPredicate::Sle => Op::SLE,
        IntPredicate::Sgt => Op::SGT,
        IntPredicate::Sge => Op::SGE,
    }
}

pub(crate) enum FloatComparison {
    Direct(Op),
    /// The node takes the operands in the other order.
    Swapped(Op),
    Constant(bool),
}

pub(crate) fn float_comparison(predicate: FloatPredicate) -> FloatComparison {
    use FloatComparison::{Constant, Direct, Swapped};
    match predicate {
        FloatPredicate::False => Constant(false),
        FloatPredicate::True => Constant(true),
        FloatPredicate::Oeq => Direct(Op::FEQ),
        FloatPredicate::Une => Direct(Op::FNE),
        FloatPredicate::One => Direct(Op::FONE),
        FloatPredicate::Ueq => Direct(Op::FUEQ),
        FloatPredicate::Ord => Direct(Op::FORD),
        FloatPredicate::Uno => Direct(Op::FUNO),
        FloatPredicate::Olt => Direct(Op::FLT),
        FloatPredicate::Ole => Direct(Op::FLE),
        FloatPredicate::Ult => Direct(Op::FULT),
        FloatPredicate::Ule => Direct(Op::FULE),
        FloatPredicate::Ogt => Swapped(Op::FLT),
        FloatPredicate::Oge => Swapped(Op::FLE),
        FloatPredicate::Ugt => Swapped(Op::FULT),
        FloatPredicate::Uge => Swapped(Op::FULE),
    }
}

/// The node that an intrinsic is, or that stands for one step of it.
pub(crate) fn intrinsic_op(intrinsic: Intrinsic) -> Option<Op> {
    use Intrinsic::*;
    Some(match intrinsic {
        SMin | ReduceSMin => Op::SMIN,
        SMax | ReduceSMax => Op::SMAX,
        UMin | ReduceUMin => Op::UMIN,
        UMax | ReduceUMax => Op::UMAX,
        ReduceAdd => Op::ADD,
        ReduceMul => Op::MUL,
        ReduceAnd => Op::AND,
        ReduceOr => Op::OR,
        ReduceXor => Op::XOR,
        SAddOverflow | SAddSat => Op::SADD_OVERFLOW,
        UAddOverflow | UAddSat => Op::UADD_OVERFLOW,
        SSubOverflow | SSubSat => Op::SSUB_OVERFLOW,
        USubOverflow | USubSat => Op::USUB_OVERFLOW,
        SMulOverflow => Op::SMUL_OVERFLOW,
        UMulOverflow => Op::UMUL_OVERFLOW,
        Fshl => Op::FSHL,
        Fshr => Op::FSHR,
        Bswap => Op::BSWAP,
        Bitreverse => Op::BITREVERSE,
        ReduceFAdd => Op::FADD,
        ReduceFMul => Op::FMUL,
        Fabs => Op::FABS,
        Sqrt => Op::FSQRT,
        Floor => Op::FLOOR,
        Ceil => Op::CEIL,
        Trunc => Op::FTRUNC,
        RoundEven => Op::ROUNDEVEN,
        Round => Op::ROUND,
        Rint => Op::RINT,
        NearbyInt => Op::NEARBYINT,
        CopySign => Op::COPYSIGN,
        Fma => Op::FMA,
        _ => return None,
    })
}

pub(crate) fn float_extreme_op(intrinsic: Intrinsic) -> Option<Op> {
    use Intrinsic::*;
    Some(match intrinsic {
        MinNum => Op::FMINNUM,
        MaxNum => Op::FMAXNUM,
        Minimum => Op::FMINIMUM,
        Maximum => Op::FMAXIMUM,
        MinimumNum => Op::FMINIMUMNUM,
        MaximumNum => Op::FMAXIMUMNUM,
        _ => return None,
    })
}
