//! The floating-point environment: the x87's control word and SSE's MXCSR, which are always set together.

use dagr_dag::{Combiner, Op, Ty, Value};
use dagr_ir::Intrinsic;

use super::isa::*;
use super::scratch::{ALIGNED, read_with, write_with};
use super::x87;

const ROUNDING_MASK: u64 = 3;
const MXCSR_ROUNDING_SHIFT: u64 = 13;
/// C numbers the modes toward zero, nearest, up and down. These tables have two bits for each mode, and lead from C's
/// numbers to the processor's and back.
const MODES_FROM_C: u64 = 0b01_10_00_11;
const MODES_TO_C: u64 = 0b00_10_11_01;

/// Where MXCSR is in `fenv_t`, after the x87's environment, and in `femode_t`, after its control word.
const ENVIRONMENT_MXCSR: u64 = 28;
const MODES_MXCSR: u64 = 4;
const MXCSR_FLAGS: u64 = 0x3f;
/// Every exception is masked, and results are rounded to the nearest. On the x87 they have 64 bits.
const DEFAULT_CONTROL: u64 = 0x037f;
const DEFAULT_MXCSR: u64 = 0x1f80;
const EMPTY_TAGS: u64 = 0xffff;

pub(super) fn get_rounding(graph: &mut Combiner) -> Value {
    let mxcsr = read_with(graph, ON_MEMORY_STMXCSR, Ty::I32);
    let mode = graph.binary_with(Op::LSHR, mxcsr, MXCSR_ROUNDING_SHIFT);
    translate_mode(graph, MODES_TO_C, mode)
}

pub(super) fn set_rounding(graph: &mut Combiner, c_mode: Value) {
    let mode = translate_mode(graph, MODES_FROM_C, c_mode);
    for (read, write, ty, shift) in [
        (STATE_FNSTCW, STATE_FLDCW, Ty::I16, x87::ROUNDING_SHIFT),
        (ON_MEMORY_STMXCSR, ON_MEMORY_LDMXCSR, Ty::I32, MXCSR_ROUNDING_SHIFT),
    ] {
        let old = read_with(graph, read, ty);
        let mode = graph.resize(Op::ZEXT, mode, ty);
        let kept = graph.binary_with(Op::AND, old, !(ROUNDING_MASK << shift));
        let field = graph.binary_with(Op::SHL, mode, shift);
        let new = graph.binary(Op::OR, kept, field);
        write_with(graph, write, &[new]);
    }
}

fn translate_mode(graph: &mut Combiner, table: u64, mode: Value) -> Value {
    let table = graph.constant(Ty::I32, table);
    let mode = graph.binary_with(Op::AND, mode, ROUNDING_MASK);
    let shift = graph.binary(Op::ADD, mode, mode);
    let entry = graph.binary(Op::LSHR, table, shift);
    graph.binary_with(Op::AND, entry, ROUNDING_MASK)
}

/// Lowers `get.fpenv` and its like, on the `fenv_t` or `femode_t` at `state`, as glibc lays those out.
pub(super) fn lower_environment(graph: &mut Combiner, intrinsic: Intrinsic, state: Value) {
    match intrinsic {
        Intrinsic::GetEnvironment => {
            // Storing the environment masks every exception, so it is loaded again.
            graph.instruction(STATE_FNSTENV, &[state], &[]);
            graph.instruction(STATE_FLDENV, &[state], &[]);
            let mxcsr = graph.offset(state, ENVIRONMENT_MXCSR as i64);
            graph.instruction(ON_MEMORY_STMXCSR, &[mxcsr], &[]);
        }
        Intrinsic::SetEnvironment => set_environment(graph, state),
        Intrinsic::ResetEnvironment => {
            store_words(graph, state, &[DEFAULT_CONTROL, EMPTY_TAGS, 0, DEFAULT_MXCSR << 32]);
            set_environment(graph, state);
        }
        Intrinsic::GetModes => {
            store_words(graph, state, &[0]);
            graph.instruction(STATE_FNSTCW, &[state], &[]);
            let mxcsr = graph.offset(state, MODES_MXCSR as i64);
            graph.instruction(ON_MEMORY_STMXCSR, &[mxcsr], &[]);
        }
        Intrinsic::SetModes => set_modes(graph, state),
        Intrinsic::ResetModes => {
            store_words(graph, state, &[DEFAULT_CONTROL | (DEFAULT_MXCSR << 32)]);
            set_modes(graph, state);
        }
        _ => unreachable!("it is not about the environment"),
    }
}

fn set_environment(graph: &mut Combiner, state: Value) {
    graph.instruction(STATE_FLDENV, &[state], &[]);
    let mxcsr = graph.offset(state, ENVIRONMENT_MXCSR as i64);
    graph.instruction(ON_MEMORY_LDMXCSR, &[mxcsr], &[]);
}

/// The flags of exceptions that have been raised stay as they are.
fn set_modes(graph: &mut Combiner, state: Value) {
    graph.instruction(STATE_FLDCW, &[state], &[]);
    let old = read_with(graph, ON_MEMORY_STMXCSR, Ty::I32);
    let flags = graph.binary_with(Op::AND, old, MXCSR_FLAGS);
    let given = graph.load_at(Ty::I32, state, MODES_MXCSR, ALIGNED);
    let modes = graph.binary_with(Op::AND, given, !MXCSR_FLAGS);
    let new = graph.binary(Op::OR, modes, flags);
    write_with(graph, ON_MEMORY_LDMXCSR, &[new]);
}

fn store_words(graph: &mut Combiner, address: Value, words: &[u64]) {
    for (index, &bits) in (0..).zip(words) {
        let word = graph.constant(Ty::I64, bits);
        graph.store_at(word, address, 8 * index, ALIGNED);
    }
}
