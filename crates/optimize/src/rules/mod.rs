//! The rewrite rules, as tables that the build script makes from the descriptions, and how the IR maps to their nodes.
//!
//! The rules speak of the DAG's nodes. An instruction on `i1`, `i8`, `i16`, `i32`, `i64`, `float` or `double` is such a
//! node at particular types, which is a *form*. Any other instruction has no form, and no rule applies to it.

use dagr_dag::tables::{Action, Form, Rules};
use dagr_dag::{Op as Node, Ty};
use dagr_formula::Facet;
use dagr_ir::{Binary, Cast, FloatPredicate, IntPredicate, Intrinsic, Op, Type};

#[allow(dead_code, reason = "it has a constant for every node")]
mod generated {
    use dagr_dag::tables::*;

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

mod formulas {
    include!(concat!(env!("OUT_DIR"), "/formulas.rs"));
}

pub static RULES: Rules = generated::RULES;
pub static ACTIONS: &[Action] = &generated::ACTIONS;
pub static FORMS: &[Form] = &generated::FORMS;

/// The number of the form that stands for none.
pub const NO_FORM: u16 = 0;

/// Declares the two directions of a one-to-one mapping.
macro_rules! mapping {
    ($forward:ident, $backward:ident, $from:ty, $to:ty, { $(($($left:tt)*) => $right:path),* $(,)? }) => {
        #[inline]
        fn $forward(from: $from) -> Option<$to> {
            match from { $($($left)* => Some($right),)* _ => None }
        }

        pub fn $backward(to: $to) -> $from {
            match to { $($right => $($left)*,)* _ => unreachable!("the build script keeps no rule that makes it") }
        }
    };
}

mapping!(node_type, ir_type, Type, Ty, {
    (Type::I1) => Ty::I1, (Type::I8) => Ty::I8, (I16) => Ty::I16, (Type::I32) => Ty::I32, (Type::I64) => Ty::I64,
    (Type::FLOAT) => Ty::F32, (Type::DOUBLE) => Ty::F64,
});

const I16: Type = Type::int(16);

mapping!(node_of, ir_op, Op, Node, {
    (Op::Binary(Binary::Add)) => Node::ADD, (Op::Binary(Binary::Sub)) => Node::SUB,
    (Op::Binary(Binary::Mul)) => Node::MUL, (Op::Binary(Binary::UDiv)) => Node::UDIV,
    (Op::Binary(Binary::SDiv)) => Node::SDIV, (Op::Binary(Binary::URem)) => Node::UREM,
    (Op::Binary(Binary::SRem)) => Node::SREM, (Op::Binary(Binary::Shl)) => Node::SHL,
    (Op::Binary(Binary::LShr)) => Node::LSHR, (Op::Binary(Binary::AShr)) => Node::ASHR,
    (Op::Binary(Binary::And)) => Node::AND, (Op::Binary(Binary::Or)) => Node::OR,
    (Op::Binary(Binary::Xor)) => Node::XOR, (Op::Binary(Binary::FAdd)) => Node::FADD,
    (Op::Binary(Binary::FSub)) => Node::FSUB, (Op::Binary(Binary::FMul)) => Node::FMUL,
    (Op::Binary(Binary::FDiv)) => Node::FDIV, (Op::FNeg) => Node::FNEG,
    (Op::Select) => Node::SELECT, (Op::Freeze) => Node::FREEZE,

    (Op::ICmp(IntPredicate::Eq)) => Node::EQ, (Op::ICmp(IntPredicate::Ne)) => Node::NE,
    (Op::ICmp(IntPredicate::Ult)) => Node::ULT, (Op::ICmp(IntPredicate::Ule)) => Node::ULE,
    (Op::ICmp(IntPredicate::Ugt)) => Node::UGT, (Op::ICmp(IntPredicate::Uge)) => Node::UGE,
    (Op::ICmp(IntPredicate::Slt)) => Node::SLT, (Op::ICmp(IntPredicate::Sle)) => Node::SLE,
    (Op::ICmp(IntPredicate::Sgt)) => Node::SGT, (Op::ICmp(IntPredicate::Sge)) => Node::SGE,

    (Op::FCmp(FloatPredicate::Oeq)) => Node::FEQ, (Op::FCmp(FloatPredicate::Une)) => Node::FNE,
    (Op::FCmp(FloatPredicate::One)) => Node::FONE, (Op::FCmp(FloatPredicate::Ueq)) => Node::FUEQ,
    (Op::FCmp(FloatPredicate::Ord)) => Node::FORD, (Op::FCmp(FloatPredicate::Uno)) => Node::FUNO,
    (Op::FCmp(FloatPredicate::Olt)) => Node::FLT, (Op::FCmp(FloatPredicate::Ole)) => Node::FLE,
    (Op::FCmp(FloatPredicate::Ult)) => Node::FULT, (Op::FCmp(FloatPredicate::Ule)) => Node::FULE,

    (Op::Cast(Cast::ZExt)) => Node::ZEXT, (Op::Cast(Cast::SExt)) => Node::SEXT,
    (Op::Cast(Cast::Trunc)) => Node::TRUNC, (Op::Cast(Cast::Bitcast)) => Node::BITCAST,
    (Op::Cast(Cast::FpToSi)) => Node::FPTOSI, (Op::Cast(Cast::FpToUi)) => Node::FPTOUI,
    (Op::Cast(Cast::SiToFp)) => Node::SITOFP, (Op::Cast(Cast::UiToFp)) => Node::UITOFP,
    (Op::Cast(Cast::FpExt)) => Node::FPEXT, (Op::Cast(Cast::FpTrunc)) => Node::FPTRUNC,

    (Op::Intrinsic(Intrinsic::SMin)) => Node::SMIN, (Op::Intrinsic(Intrinsic::SMax)) => Node::SMAX,
    (Op::Intrinsic(Intrinsic::UMin)) => Node::UMIN, (Op::Intrinsic(Intrinsic::UMax)) => Node::UMAX,
    (Op::Intrinsic(Intrinsic::Abs)) => Node::ABS, (Op::Intrinsic(Intrinsic::Ctpop)) => Node::CTPOP,
    (Op::Intrinsic(Intrinsic::Ctlz)) => Node::CTLZ, (Op::Intrinsic(Intrinsic::Cttz)) => Node::CTTZ,
    (Op::Intrinsic(Intrinsic::Bswap)) => Node::BSWAP, (Op::Intrinsic(Intrinsic::Bitreverse)) => Node::BITREVERSE,
    (Op::Intrinsic(Intrinsic::Fshl)) => Node::FSHL, (Op::Intrinsic(Intrinsic::Fshr)) => Node::FSHR,
    (Op::Intrinsic(Intrinsic::Fabs)) => Node::FABS, (Op::Intrinsic(Intrinsic::CopySign)) => Node::COPYSIGN,
    (Op::Intrinsic(Intrinsic::Sqrt)) => Node::FSQRT, (Op::Intrinsic(Intrinsic::Floor)) => Node::FLOOR,
    (Op::Intrinsic(Intrinsic::Ceil)) => Node::CEIL, (Op::Intrinsic(Intrinsic::Trunc)) => Node::FTRUNC,
});

#[inline]
fn find_form(node: Node, ty: Ty, first_operand: Ty) -> u16 {
    generated::FORM_INDEX[usize::from(node.0)][ty as usize][first_operand as usize]
}

/// The form of an instruction, from its type and that of its first operand.
#[inline]
pub fn form_of(op: Op, ty: Type, first_operand: Type) -> u16 {
    match (node_type(ty), node_type(first_operand)) {
        (Some(ty), Some(first_operand)) => node_of(op).map_or(NO_FORM, |node| find_form(node, ty, first_operand)),
        _ => NO_FORM,
    }
}

/// The form of a number of this type.
#[inline]
pub fn constant_form(ty: Type) -> u16 {
    node_type(ty).map_or(NO_FORM, |ty| find_form(Node::CONST, ty, Ty::VOID))
}

/// How many operands a form has. An intrinsic has more, which follow those.
#[inline]
pub fn arity(form: u16) -> usize {
    generated::OPS[usize::from(FORMS[usize::from(form)].op.0)].arity.into()
}

/// Runs the formula with this number.
#[inline]
pub fn evaluate(formula: u16, inputs: &mut dyn FnMut(u32, Facet) -> u64) -> u64 {
    formulas::FORMULAS[usize::from(formula)](inputs)
}

/// Constant folding, by the meaning that the node's description gives. An operation that would trap is left to do so.
pub fn fold_constants(form: u16, operands: [u64; 3]) -> Option<u64> {
    let form = &FORMS[usize::from(form)];
    let mut operand = |index: u32, _| operands[index as usize];
    if form.value == 0 || form.traps != 0 && evaluate(form.traps, &mut operand) != 0 {
        return None;
    }
    Some(evaluate(form.value, &mut operand))
}
