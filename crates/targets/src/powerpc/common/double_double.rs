//! The operations on `ppc_fp128`, a pair of doubles, that need no libcall.

use dagr_dag::{Combiner, Op, Ty, Value};

use super::isa::*;

/// The sum of the pair, rounded toward zero, has the same whole part as the pair if that fits 32 bits.
pub(crate) fn to_i32(graph: &mut Combiner, doubles: [Value; 2]) -> Value {
    let sum = graph.instruction(ADD_TOWARD_ZERO, &doubles, &[Ty::F64; 2])[0];
    graph.make(Op::FPTOSI, Ty::I32, &[sum])
}
