//! Operations on state that no value is allocated to.

use dagr_dag::{Graph, Op, Ty, Value};
use dagr_ir::{Access, Align, Intrinsic};

use super::isa::*;

/// Where the stack protector's word is, from the thread pointer.
const GUARD: i64 = -0x7010;

/// The processor and C number rounding to the nearest and toward zero the other way round.
fn translate(graph: &mut Graph, mode: Value) -> Value {
    let mode = graph.binary_with(Op::AND, mode, 3);
    let is_exchanged = graph.binary_with(Op::XOR, mode, 2);
    let flip = graph.binary_with(Op::LSHR, is_exchanged, 1);
    graph.binary(Op::XOR, mode, flip)
}

pub(super) fn intrinsic(graph: &mut Graph, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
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
pub(super) fn pair_to_word(graph: &mut Graph, words: &[Value]) -> Value {
    let doubles = [words[0], words[1]].map(|word| graph.bitcast(word, Ty::F64));
    let sum = graph.instruction(ADD_TOWARD_ZERO, &doubles, &[Ty::F64; 2])[0];
    graph.make(Op::FPTOSI, Ty::I32, &[sum])
}
