//! The rounding mode, which is in the lowest bits of the floating-point status and control register, FPSCR.

use dagr_dag::{Combiner, Op, Ty, Value};

use super::isa::*;
use super::size;

const ROUNDING_MASK: u64 = 3;

pub(crate) fn get_rounding(graph: &mut Combiner) -> Value {
    let fpscr = read_fpscr(graph);
    translate_mode(graph, fpscr)
}

pub(crate) fn set_rounding(graph: &mut Combiner, c_mode: Value) {
    let old = read_fpscr(graph);
    let kept = graph.binary_with(Op::AND, old, !ROUNDING_MASK);
    let c_mode = graph.resize(Op::ZEXT, c_mode, graph.ty(old));
    let mode = translate_mode(graph, c_mode);
    let new = graph.binary(Op::OR, kept, mode);
    let as_double = size::word_to_float_register(graph, new);
    graph.instruction(MTFSF, &[as_double], &[]);
}

fn read_fpscr(graph: &mut Combiner) -> Value {
    let as_double = graph.instruction(MFFS, &[], &[Ty::F64])[0];
    size::word_from_float_register(graph, as_double)
}

/// Exchanges modes 0 and 1. The processor and C number rounding to the nearest and toward zero the other way round.
fn translate_mode(graph: &mut Combiner, mode: Value) -> Value {
    let mode = graph.binary_with(Op::AND, mode, ROUNDING_MASK);
    let high_bit_flipped = graph.binary_with(Op::XOR, mode, 2);
    let is_below_two = graph.binary_with(Op::LSHR, high_bit_flipped, 1);
    graph.binary(Op::XOR, mode, is_below_two)
}
