//! Operations on state that no value is allocated to.

use dagr_dag::{Combiner, Op, Ty, Value, Values};
use dagr_ir::{Access, Align, Intrinsic};

use super::isa::*;

/// Where the stack protector's word is, from the thread pointer.
const GUARD: i64 = -0x7010;

/// The processor and C number rounding to the nearest and toward zero the other way round.
fn translate(graph: &mut Combiner, mode: Value) -> Value {
    let mode = graph.binary_with(Op::AND, mode, 3);
    let is_exchanged = graph.binary_with(Op::XOR, mode, 2);
    let flip = graph.binary_with(Op::LSHR, is_exchanged, 1);
    graph.binary(Op::XOR, mode, flip)
}

pub(super) fn intrinsic(graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
    match intrinsic {
        Intrinsic::SetJump => {
            graph.function.frame.saves_flags = true;
            graph.instruction(SAVE_FRAME, &[argument], &[]);
            graph.instruction(SET_JUMP, &[argument], &[Ty::I32]).pop()
        }
        Intrinsic::LongJump => graph.instruction(LONG_JUMP, &[argument], &[]).pop(),
        Intrinsic::StackGuard => {
            let thread = graph.effect(Op::THREAD_POINTER, Ty::POINTER, &[], Access::default());
            Some(graph.load_at(
                Ty::POINTER,
                thread,
                GUARD as u64,
                Access { is_volatile: true, ..Access::aligned(Align(3)) },
            ))
        }
        Intrinsic::CycleCounter => graph.instruction(MFTB, &[], &[Ty::I64]).pop(),
        _ => {
            let status = graph.instruction(MFFS, &[], &[Ty::F64])[0];
            let status = graph.bitcast(status, Ty::I64);
            if intrinsic == Intrinsic::GetRounding {
                return Some(translate(graph, status));
            }
            let (kept, mode) = (graph.binary_with(Op::AND, status, !3), graph.resize(Op::ZEXT, argument, Ty::I64));
            let mode = translate(graph, mode);
            let status = graph.binary(Op::OR, kept, mode);
            let status = graph.bitcast(status, Ty::F64);
            graph.instruction(MTFSF, &[status], &[]).pop()
        }
    }
}

/// The sum of a pair of doubles, rounded toward zero, has the same whole part as the pair if that fits a word.
pub(super) fn pair_to_word(graph: &mut Combiner, words: &[Value]) -> Value {
    let doubles = [words[0], words[1]].map(|word| graph.bitcast(word, Ty::F64));
    let sum = graph.instruction(ADD_TOWARD_ZERO, &doubles, &[Ty::F64; 2])[0];
    graph.make(Op::FPTOSI, Ty::I32, &[sum])
}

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
