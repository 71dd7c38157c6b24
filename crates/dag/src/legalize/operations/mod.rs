//! Operation legalization: one sweep that makes the live nodes of a graph anew.
//!
//! As the combiner makes each node again, [`expand`] replaces those that the target lacks, and the combines see which
//! bits are [demanded](demanded_bits). A function is swept only if one of the two has something to do, and
//! a node that neither concerns is only copied.

mod demanded_bits;
mod expand;
mod stack_moves;
mod vectors;

use cranelift_entity::EntityRef;
use dagr_ir::{Flags, refill};
use dagr_machine::{Block, Span};

use self::demanded_bits::DemandedBits;
use crate::Combiner;
use crate::graph::{Graph, Info, Node, Op, Phase, Value};
use crate::tables::{Properties, Table};

/// How many levels of operands are compared to find that a node has not changed.
const MAX_COMPARED_DEPTH: u32 = 3;

/// It keeps its buffers between functions. All are indexed by the nodes from before the sweep.
#[derive(Default)]
pub struct OperationLegalizer {
    old_nodes: Vec<Node>,
    old_infos: Vec<Info>,
    demanded: DemandedBits,
    /// The entry token for a dead node. It is empty if there was no sweep.
    replacements: Vec<Value>,
}

impl OperationLegalizer {
    /// Does nothing to a graph that has no need of it.
    pub fn run(&mut self, graph: &mut Combiner) {
        self.replacements.clear();
        if !graph.needs_legalizing && !graph.options.optimize {
            return;
        }
        graph.count_uses();
        self.demanded.compute(graph);
        if !graph.needs_legalizing && !self.demanded.enables_combine(graph) {
            return;
        }
        std::mem::swap(&mut self.old_nodes, &mut graph.nodes);
        std::mem::swap(&mut self.old_infos, &mut graph.infos);
        graph.clear_nodes();
        graph.phase = Phase::Legalizing;
        refill(&mut self.replacements, self.old_nodes.len(), Value::ENTRY);
        for block in graph.blocks.keys() {
            self.rebuild_block(graph, block);
        }
    }

    fn rebuild_block(&mut self, graph: &mut Combiner, block: Block) {
        let old = graph.blocks[block].nodes;
        graph.begin_block(block);
        for index in old.range() {
            // Replacing an edge's arguments may make a leaf, and the terminator must stay last.
            if index + 1 == old.end as usize {
                for edge in graph.blocks[block].edges.range() {
                    self.replace_list(graph, graph.edges[edge].args);
                }
            }
            let node = &self.old_nodes[index];
            let Info { uses, origin, .. } = self.old_infos[index];
            if uses > 0 || node.is(Properties::ORDERED) || matches!(node.op, Op::PARAM | Op::RESULT) {
                graph.origin = origin;
                let value = self.rebuild_node(graph, Value::new(index));
                if node.operands().first().is_some_and(|operand| self.replacements[operand.index()] == value) {
                    graph.drop_use(value);
                }
                graph.infos[value.index()].uses += uses;
                self.replacements[index] = value;
                if !node.is(Properties::LEAF) {
                    graph.note_result(value);
                }
            }
        }
        graph.end_block();
    }

    fn rebuild_node(&self, graph: &mut Combiner, old: Value) -> Value {
        let mut node = self.old_nodes[old.index()];
        if node.is(Properties::LEAF) {
            return graph.intern_leaf(node);
        }
        match node.op {
            Op::PARAM => graph.push(node),
            Op::RESULT => graph.push(Node { chain: self.replacements[node.chain.index()], ..node }),
            Op::CALL | Op::TAIL_CALL | Op::RETURN => {
                self.replace_list(graph, node.list());
                graph.chain_write(node)
            }
            Op::INSTRUCTION => {
                self.replace_list(graph, node.list());
                graph.push(node)
            }
            Op::LIVE_IN => graph.chain_write(node),
            _ => {
                let mut may_change = self.has_rewrites_left(graph, old);
                for operand in &mut node.args[..usize::from(node.arity)] {
                    may_change |= self.has_changed_form(graph, *operand);
                    // The bits that nobody demands may have changed, and the flags spoke of all of them.
                    if !self.is_fully_demanded(*operand) {
                        node.flags &= Flags::CONSTANT;
                    }
                    *operand = self.replacements[operand.index()];
                }
                node.chain = Value::ENTRY;
                if may_change { graph.add_node_demanding(node, self.demanded.of(old)) } else { graph.add_as_is(node) }
            }
        }
    }

    /// Whether the replacement is another kind of node, which may let its users be combined.
    #[inline]
    fn has_changed_form(&self, graph: &Graph, old: Value) -> bool {
        graph[self.replacements[old.index()]].form != self.old_nodes[old.index()].form
    }

    /// Whether the sweep may do more with a node than the builder could, even if its operands stay as they are.
    #[inline]
    fn has_rewrites_left(&self, graph: &Graph, old: Value) -> bool {
        let node = &self.old_nodes[old.index()];
        let form = graph.form(node);
        !graph.is_legal(form)
            || form.entries[Table::Expand as usize] != 0
            || form.combines_by_demand && !self.is_fully_demanded(old)
            || node.has_vectors()
    }

    fn replace_list(&self, graph: &mut Combiner, list: Span) {
        for index in list.range() {
            let old = graph.lists[index];
            graph.lists[index] = match self.replacements[old.index()] {
                // It went to a parameter that is dead.
                Value::ENTRY => graph.undefined(self.old_nodes[old.index()].ty),
                new => new,
            };
        }
    }

    #[inline]
    fn is_fully_demanded(&self, old: Value) -> bool {
        let mask = self.old_nodes[old.index()].ty.mask();
        self.demanded.of(old) & mask == mask
    }

    /// What a node of the builder's has become, if that still has all of its bits.
    pub(crate) fn replacement(&self, graph: &Graph, old: Value) -> Option<Value> {
        self.replacement_within(graph, old, MAX_COMPARED_DEPTH)
    }

    fn replacement_within(&self, graph: &Graph, old: Value, depth: u32) -> Option<Value> {
        let Some(&new) = self.replacements.get(old.index()) else { return Some(old) };
        if new == Value::ENTRY {
            return None;
        }
        if self.is_fully_demanded(old) {
            return Some(new);
        }
        let old_node = &self.old_nodes[old.index()];
        let mut operands = old_node.operands().iter().zip(graph[new].operands());
        let is_unchanged = graph[new].form == old_node.form
            && depth > 0
            && operands.all(|(&old, &new)| self.replacement_within(graph, old, depth - 1) == Some(new));
        if is_unchanged { Some(new) } else { None }
    }
}
