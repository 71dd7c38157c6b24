//! Legalizes a bitcast that no instruction does, by a store to a stack slot and a load from it.

use dagr_ir::{Access, Align};
use dagr_machine::SlotKind;

use super::expand::Expander;
use crate::graph::{Node, Op, Ty, Value};

impl Expander<'_, '_> {
    /// `node` is a `bitcast`, or splits or joins the words of a `double`.
    #[inline(never)]
    pub(super) fn move_through_stack(&mut self, node: &Node) -> Value {
        let slot = self.transfer_slot();
        let graph = &mut *self.graph;
        let access = Access::aligned(Align::of(Ty::F64.bytes().into()));
        let [low, high] = graph.offsets_of_words();
        if node.op == Op::JOIN_WORDS {
            graph.store_at(node.args[0], slot, low, access);
            graph.store_at(node.args[1], slot, high, access);
        } else {
            // The two words of a double share one store.
            let last_write = graph.chain.last_write().map(|write| graph[write]);
            if !last_write.is_some_and(|write| write.op == Op::STORE && write.operands() == [node.args[0], slot]) {
                graph.store(node.args[0], slot, access);
            }
        }
        let offset = match node.op {
            Op::LOW_WORD => low,
            Op::HIGH_WORD => high,
            _ => 0,
        };
        graph.load_at(node.ty, slot, offset, access)
    }

    /// The scratch slot will not do, since the operation that this node is part of may be using it.
    fn transfer_slot(&mut self) -> Value {
        let graph = &mut *self.graph;
        let frame = &mut graph.function.frame;
        let bytes = Ty::F64.bytes();
        let slot =
            *graph.state.slots.transfer.get_or_insert_with(|| frame.add_slot(SlotKind::Local, bytes.into(), bytes));
        graph.slot(slot)
    }
}
