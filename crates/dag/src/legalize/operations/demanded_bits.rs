//! Demanded bits: which bits of each node's result any user depends on, by the formulas that the descriptions declare.

use cranelift_entity::EntityRef;
use dagr_formula::{Facet, evaluate};
use dagr_ir::refill;

use crate::combine::ALL_BITS;
use crate::graph::{Graph, Known, Node, Value};
use crate::tables::Properties;

/// A mask for each node.
#[derive(Default)]
pub(super) struct DemandedBits(Vec<u64>);

impl DemandedBits {
    #[inline]
    pub fn of(&self, value: Value) -> u64 {
        self.0[value.index()]
    }

    /// One pass backward. The graph's uses must have been counted. Without optimization, all bits are demanded.
    pub fn compute(&mut self, graph: &mut Graph) {
        if !graph.options.optimize {
            return refill(&mut self.0, graph.nodes.len(), ALL_BITS);
        }
        refill(&mut self.0, graph.nodes.len(), 0);
        for edge in &graph.edges {
            self.demand_all(graph.list(edge.args));
        }
        for index in (0..graph.nodes.len()).rev() {
            let node = graph.nodes[index];
            if graph.infos[index].uses > 0 || node.is(Properties::ORDERED) {
                self.propagate(graph, &node, self.0[index]);
            }
        }
    }

    #[inline]
    fn demand_all(&mut self, values: &[Value]) {
        for value in values {
            self.0[value.index()] = ALL_BITS;
        }
    }

    /// Passes what is demanded of a node on to its operands.
    #[inline]
    fn propagate(&mut self, graph: &mut Graph, node: &Node, demanded: u64) {
        let formulas = graph.form(node).demands;
        if formulas[0] == 0 {
            return self.demand_all(graph.inputs(node));
        }
        // Only a constant is sure to be the same after the sweep.
        let known = node.args.map(|arg| if graph.is_constant(arg) { graph.known(arg) } else { Known::NOTHING });
        let mut inputs = |operand: u32, facet| match facet {
            Facet::Demanded => demanded.into(),
            _ => known[operand as usize].facet(facet),
        };
        for (operand, &formula) in node.operands().iter().zip(&formulas) {
            self.0[operand.index()] |= evaluate(graph.tables.terms, formula.into(), &mut inputs) as u64;
        }
    }
}
