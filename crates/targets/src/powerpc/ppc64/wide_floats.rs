//! The operations on `fp128` that need no libcall.

use dagr_dag::{Combiner, Op, Ty, Value, Values};

use super::isa::*;

/// Arithmetic on `fp128`, which POWER9 does in its vector registers.
pub(super) fn compute_quad(graph: &mut Combiner, op: Op, words: &[Value]) -> Option<[Value; 2]> {
    if !graph.function.features.includes(HAS_ISA30) {
        return None;
    }
    let opcode = match op {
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
        _ => return None,
    };
    let operands: Values = words.chunks(2).map(|pair| graph.make(Op::PAIR, Ty::V128, pair)).collect();
    let result = graph.compute(opcode, Ty::V128, &operands);
    Some([0, 1].map(|lane| graph.extract(Ty::I64, result, lane)))
}
