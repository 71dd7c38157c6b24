//! Makes the live nodes of a graph anew, which expands what is illegal and combines with demanded bits in mind.

use cranelift_entity::EntityRef;
use dagr_formula::{Facet, evaluate};
use dagr_ir::{Flags, refill};
use dagr_machine::Span;

use crate::tables::Properties;
use crate::{Graph, Info, Known, Node, Op, Phase, Value};

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Sweeper {
    nodes: Vec<Node>,
    infos: Vec<Info>,
    demanded: Vec<u64>,
    replacements: Vec<Value>,
}

impl Sweeper {
    /// Does nothing to a graph that has no need of it.
    pub fn run(&mut self, graph: &mut Graph) {
        self.replacements.clear();
        if !graph.needs_sweep {
            return;
        }
        graph.count_uses();
        self.find_demanded(graph);
        std::mem::swap(&mut self.nodes, &mut graph.nodes);
        std::mem::swap(&mut self.infos, &mut graph.infos);
        graph.clear_nodes();
        graph.phase = Phase::Late;
        refill(&mut self.replacements, self.nodes.len(), Value::ENTRY);
        for block in graph.blocks.keys() {
            let old = graph.blocks[block].nodes;
            graph.begin_block(block);
            for index in old.range() {
                // This may make a leaf, and the terminator must stay last.
                if index + 1 == old.end as usize {
                    graph.blocks[block].edges.range().for_each(|edge| self.replace_all(graph, graph.edges[edge].args));
                }
                let node = &self.nodes[index];
                if self.infos[index].uses > 0
                    || node.is(Properties::ORDERED)
                    || matches!(node.op, Op::PARAM | Op::RESULT)
                {
                    graph.origin = self.infos[index].origin;
                    let value = self.remake(graph, index);
                    graph.infos[value.index()].uses += self.infos[index].uses;
                    self.replacements[index] = value;
                }
            }
            graph.end_block();
        }
    }

    /// What a node has become, if that has all of its bits.
    pub(crate) fn survivor(&self, graph: &Graph, value: Value, depth: u32) -> Option<Value> {
        let Some(&new) = self.replacements.get(value.index()) else { return Some(value) };
        let (old, node) = (&self.nodes[value.index()], &graph[new]);
        let has_same_operands = || {
            let mut pairs = old.operands().iter().zip(node.operands());
            depth < 3 && pairs.all(|(&old, &new)| self.survivor(graph, old, depth + 1) == Some(new))
        };
        let is_whole =
            !self.demanded[value.index()] & old.ty.mask() == 0 || node.form == old.form && has_same_operands();
        (new != Value::ENTRY && is_whole).then_some(new)
    }

    fn find_demanded(&mut self, graph: &mut Graph) {
        refill(&mut self.demanded, graph.nodes.len(), if graph.options.optimize { 0 } else { u64::MAX });
        if !graph.options.optimize {
            return;
        }
        for edge in &graph.edges {
            graph.list(edge.args).iter().for_each(|arg| self.demanded[arg.index()] = u64::MAX);
        }
        for index in (0..graph.nodes.len()).rev() {
            let (node, demanded) = (graph.nodes[index], self.demanded[index]);
            if graph.infos[index].uses == 0 && !node.is(Properties::ORDERED) {
                continue;
            }
            let (terms, demands) = (graph.tables.terms, graph.form(&node).demands);
            if demands[0] == 0 {
                graph.inputs(&node).iter().for_each(|input| self.demanded[input.index()] = u64::MAX);
                continue;
            }
            // Only a constant is sure to be the same after the sweep.
            let known = node.args.map(|arg| if graph[arg].op == Op::CONST { graph.known(arg) } else { Known::NOTHING });
            let mut inputs = |operand: u32, facet| match facet {
                Facet::Demanded => demanded.into(),
                _ => known[operand as usize].facet(facet),
            };
            for (operand, &term) in node.operands().iter().zip(&demands) {
                self.demanded[operand.index()] |= evaluate(terms, term.into(), &mut inputs) as u64;
            }
        }
    }

    fn remake(&mut self, graph: &mut Graph, index: usize) -> Value {
        let mut node = self.nodes[index];
        match node.op {
            _ if node.is(Properties::LEAF) => graph.share_leaf(node),
            Op::PARAM => graph.push(node),
            Op::RESULT => graph.push(Node { chain: self.replacements[node.chain.index()], ..node }),
            Op::CALL | Op::TAIL_CALL | Op::RETURN => {
                self.replace_all(graph, node.list());
                graph.chain_write(node)
            }
            Op::INSTRUCTION => {
                self.replace_all(graph, node.list());
                graph.push(node)
            }
            Op::ARRIVE => graph.chain_write(node),
            _ => {
                for operand in &mut node.args[..usize::from(node.arity)] {
                    // The bits that nobody demands may have changed, and the flags spoke of all of them.
                    if !self.demanded[operand.index()] & self.nodes[operand.index()].ty.mask() != 0 {
                        node.flags &= Flags::CONSTANT;
                    }
                    *operand = self.replacements[operand.index()];
                }
                graph.finish(Node { chain: Value::ENTRY, ..node }, self.demanded[index])
            }
        }
    }

    fn replace_all(&self, graph: &mut Graph, list: Span) {
        for index in list.range() {
            let old = graph.lists[index];
            graph.lists[index] = match self.replacements[old.index()] {
                // It went to a parameter that is dead.
                Value::ENTRY => graph.undefined(self.nodes[old.index()].ty),
                new => new,
            };
        }
    }
}
