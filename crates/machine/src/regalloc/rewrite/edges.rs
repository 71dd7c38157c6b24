//! Edge resolution and SSA destruction: the moves that pass block arguments, and that take split values from their
//! locations at the end of one block to those at the start of the next.
//!
//! The moves go before a plain jump, or at the start of a block with one predecessor. Any other edge is a critical
//! edge, and is split if it needs moves.

use cranelift_entity::EntityRef;

use super::Rewrite;
use crate::regalloc::point::Segment;
use crate::{Block, BlockData, Edge, Opcode, Place, Span, Traits};

impl Rewrite<'_> {
    /// Whether the moves of the edge into a block can go at its start.
    fn has_room_at_start(&self, block: Block) -> bool {
        self.liveness.predecessors.of(block.index()).len() == 1 && self.function.blocks[block].params.is_empty()
    }

    /// Emits the moves that belong at the start of a block.
    #[inline]
    pub(super) fn resolve_edge_into(&mut self, block: Block) {
        if self.has_splits && self.has_room_at_start(block) {
            let from = self.liveness.predecessors.of(block.index())[0];
            if self.function.terminator(from).opcode != Opcode::JUMP {
                self.resolve_edge(from, Edge::always(block));
            }
        }
    }

    /// Emits the moves of an edge.
    pub(super) fn resolve_edge(&mut self, from: Block, edge: Edge) {
        let exit = Segment::of_block(self.function, from).end - 1;
        let entry = Segment::of_block(self.function, edge.target).start;
        if self.has_splits {
            let (first, last) = (exit.min(entry), exit.max(entry));
            for value in self.liveness.live_in.of(edge.target.index()) {
                let settled = self.buffers.settled_over[value.index()];
                if first < settled.start || last >= settled.end {
                    let bundle = self.bundles.of_value[value.index()];
                    self.buffers.settled_over[value.index()] = self.add_transfer(bundle, exit, entry);
                }
            }
        }
        for (arg, param) in edge.args.range().zip(self.function.blocks[edge.target].params.range()) {
            let arg_bundle = self.bundles.of_value[self.function.edge_values[arg].index()];
            let param_bundle = self.bundles.of_value[self.function.edge_values[param].index()];
            if arg_bundle == param_bundle {
                self.add_transfer(param_bundle, exit, entry);
            } else {
                let source = self.location_at(arg_bundle, exit);
                self.add_definition(param_bundle, source, entry);
            }
        }
        self.flush_moves(exit, entry, self.function.terminator(from).origin);
    }

    /// Splits those critical edges out of a block that need moves.
    pub(super) fn split_critical_edges(&mut self, from: Block) {
        if self.function.terminator(from).opcode == Opcode::JUMP {
            return;
        }
        for index in self.function.blocks[from].edges.range() {
            let edge = self.function.edges[index];
            if self.has_room_at_start(edge.target) {
                continue;
            }
            let start = self.buffers.out.len();
            self.resolve_edge(from, edge);
            if self.buffers.out.len() > start {
                self.function.edges[index].target = self.add_edge_block(from, edge, start);
            }
        }
    }

    /// Makes a block of the moves that have been emitted from `start` on.
    fn add_edge_block(&mut self, from: Block, edge: Edge, start: usize) -> Block {
        let terminator = self.function.terminator(from);
        self.buffers.out.push(self.function.make(Opcode::JUMP, &[], terminator.origin));

        // A computed jump is the only one to its target's label, so the label can move to the new block.
        let is_computed =
            self.isa.inst(terminator.opcode).traits.contains(Traits::INDIRECT) && !self.function.has_jump_table(from);
        let source = self.function.blocks[from].place;
        let target = &mut self.function.blocks[edge.target].place;
        let outer = if target.loop_depth < source.loop_depth { *target } else { source };
        let label = if is_computed { target.label.take() } else { None };
        let place = Place { frequency: source.frequency * edge.probability, label, ..outer };

        let insts = Span::new(start, self.buffers.out.len());
        let edges = Span::append(&mut self.function.edges, [Edge::always(edge.target)]);
        self.function.blocks.push(BlockData { insts, edges, place, ..BlockData::default() })
    }
}
