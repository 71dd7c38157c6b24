//! The operations on `fp128` that POWER9 does in its vector registers.

use dagr_dag::{Combiner, Op, Ty, Value, Values, WideFloatOp};
use dagr_machine::Opcode;
use smallvec::{SmallVec, smallvec};

use super::isa::*;

/// The lane that scalar instructions use.
const HIGH: u32 = 1;

/// The bits of cr0 in a copy of the condition register.
const LESS: u64 = 1 << 31;
const GREATER: u64 = 1 << 30;
const EQUAL: u64 = 1 << 29;
const UNORDERED: u64 = 1 << 28;

pub(super) fn lower_quad(
    graph: &mut Combiner,
    operation: WideFloatOp,
    words: &[Value],
) -> Option<SmallVec<[Value; 2]>> {
    if !graph.function.features.includes(HAS_ISA30) {
        return None;
    }
    let quad = match operation {
        WideFloatOp::Compute { op, signals } if let Some(outcomes) = outcomes(op) => {
            let fields =
                compute(graph, if signals { QUAD_COMPARE_SIGNALING } else { QUAD_COMPARE_QUIET }, Ty::I64, words);
            let wanted = graph.binary_with(Op::AND, fields, outcomes);
            return Some(smallvec![graph.compare_with(Op::NE, wanted, 0)]);
        }
        WideFloatOp::Compute { op, .. } => compute(graph, arithmetic(op)?, Ty::V128, words),
        WideFloatOp::From(Ty::I64) => compute(graph, QUAD_CONVERT_SDQP, Ty::V128, &[words[0]; 2]),
        WideFloatOp::FromUnsigned => compute(graph, QUAD_CONVERT_UDQP, Ty::V128, &[words[0]; 2]),
        WideFloatOp::From(ty) => {
            let double = if ty == Ty::F32 { graph.make(Op::FPEXT, Ty::F64, words) } else { words[0] };
            let vector = graph.compute(HIGH_FROM_FLOAT, Ty::V128, &[double]);
            graph.compute(QUAD_CONVERT_DPQP, Ty::V128, &[vector])
        }
        WideFloatOp::To(Ty::I64) => return Some(smallvec![convert(graph, QUAD_CONVERT_QPSDZ, Ty::I64, words)]),
        WideFloatOp::ToUnsigned => return Some(smallvec![convert(graph, QUAD_CONVERT_QPUDZ, Ty::I64, words)]),
        WideFloatOp::To(Ty::F64) => return Some(smallvec![convert(graph, QUAD_CONVERT_QPDP, Ty::F64, words)]),
        WideFloatOp::To(Ty::F32) => {
            // After rounding to odd, a second rounding is as good as one.
            let odd = convert(graph, QUAD_CONVERT_QPDPO, Ty::F64, words);
            return Some(smallvec![graph.make(Op::FPTRUNC, Ty::F32, &[odd])]);
        }
        WideFloatOp::To(_) => return None,
    };
    Some((0..2).map(|lane| graph.extract(Ty::I64, quad, lane)).collect())
}

/// Each operand is a pair of words.
fn compute(graph: &mut Combiner, opcode: Opcode, ty: Ty, words: &[Value]) -> Value {
    let operands: Values = words.chunks(2).map(|pair| graph.make(Op::PAIR, Ty::V128, pair)).collect();
    graph.compute(opcode, ty, &operands)
}

fn convert(graph: &mut Combiner, opcode: Opcode, to: Ty, words: &[Value]) -> Value {
    let vector = compute(graph, opcode, Ty::V128, words);
    graph.extract(to, vector, HIGH)
}

/// The outcomes of a comparison for which it holds.
fn outcomes(op: Op) -> Option<u64> {
    Some(match op {
        Op::FEQ => EQUAL,
        Op::FLT => LESS,
        Op::FLE => LESS | EQUAL,
        Op::FONE => LESS | GREATER,
        Op::FORD => LESS | GREATER | EQUAL,
        Op::FNE => UNORDERED | LESS | GREATER,
        Op::FULT => UNORDERED | LESS,
        Op::FULE => UNORDERED | LESS | EQUAL,
        Op::FUEQ => UNORDERED | EQUAL,
        Op::FUNO => UNORDERED,
        _ => return None,
    })
}

fn arithmetic(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::FADD => QUAD_ALU_ADD,
        Op::FSUB => QUAD_ALU_SUB,
        Op::FMUL => QUAD_ALU_MUL,
        Op::FDIV => QUAD_ALU_DIV,
        Op::FMA => QUAD_FUSE,
        Op::FSQRT => QUAD_SQRT,
        Op::ROUND => QUAD_ROUND_ROUND,
        Op::ROUNDEVEN => QUAD_ROUND_ROUNDEVEN,
        Op::FTRUNC => QUAD_ROUND_FTRUNC,
        Op::CEIL => QUAD_ROUND_CEIL,
        Op::FLOOR => QUAD_ROUND_FLOOR,
        Op::NEARBYINT => QUAD_ROUND_NEARBYINT,
        Op::RINT => QUAD_ROUND_RINT,
        Op::FNEG => QUAD_SIGN_NEG,
        Op::FABS => QUAD_SIGN_ABS,
        Op::COPYSIGN => QUAD_COPY_SIGN,
        _ => return None,
    })
}
