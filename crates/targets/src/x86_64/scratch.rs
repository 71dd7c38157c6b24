//! Passes values to and from the instructions whose only operand is memory, through the function's scratch slot.

use dagr_dag::{Combiner, Ty, Value};
use dagr_ir::{Access, Align};
use dagr_machine::Opcode;

pub(super) const ALIGNED: Access =
    Access { align: Align(3), ordering: None, is_volatile: false, is_single_thread: false };

/// Stores the values a word apart, and has an instruction read them.
pub(super) fn write_with(graph: &mut Combiner, opcode: Opcode, values: &[Value]) {
    let scratch = graph.scratch();
    for (index, &value) in (0..).zip(values) {
        graph.store_at(value, scratch, 8 * index, ALIGNED);
    }
    graph.instruction(opcode, &[scratch], &[]);
}

/// Has an instruction store a value, and loads that.
pub(super) fn read_with(graph: &mut Combiner, opcode: Opcode, ty: Ty) -> Value {
    let scratch = graph.scratch();
    graph.instruction(opcode, &[scratch], &[]);
    graph.load(ty, scratch, ALIGNED)
}
