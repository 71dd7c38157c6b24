//! Demanded bits: which bits of each node's result any user depends on, by the formulas that the descriptions declare.

use cranelift_entity::EntityRef;
use dagr_formula::Facet;
use dagr_ir::refill;

use crate::combine::{ALL_BITS, Combiner};
use crate::graph::{Graph, Known, Value};
use crate::tables::{Properties, Table};

#[derive(Default)]
pub(super) struct DemandedBits {
    /// One for each node.
    masks: Vec<u64>,
    /// The nodes that have bits to spare, and combines that ask about those.
    candidates: Vec<Value>,
}

impl DemandedBits {
    #[inline]
    pub fn of(&self, value: Value) -> u64 {
        self.masks[value.index()]
    }

    /// One pass backward. The graph's uses must have been counted. Without optimization, all bits are demanded.
    pub fn compute(&mut self, graph: &Graph) {
        self.candidates.clear();
        if !graph.options.optimize {
            return refill(&mut self.masks, graph.nodes.len(), ALL_BITS);
        }
        refill(&mut self.masks, graph.nodes.len(), 0);
        for edge in &graph.edges {
            self.demand_all(graph.list(edge.args));
        }
        for index in (0..graph.nodes.len()).rev() {
            let node = &graph.nodes[index];
            if graph.infos[index].uses == 0 && !node.is(Properties::ORDERED) {
                continue;
            }
            let form = graph.form(node);
            let demanded = self.masks[index];
            let has_spare_bits = demanded != ALL_BITS && form.demands[0] != 0;
            if has_spare_bits || form.narrows_demand {
                self.propagate(graph, Value::new(index), demanded);
            } else {
                self.demand_all(graph.inputs(node));
            }
            if demanded != ALL_BITS && form.combines_by_demand {
                self.candidates.push(Value::new(index));
            }
        }
    }

    /// Whether some combine applies now that it is known which bits are demanded.
    pub fn enables_combine(&self, graph: &mut Combiner) -> bool {
        self.candidates.iter().any(|&value| {
            let node = graph[value];
            graph.block = graph.info(value).block;
            graph.has_rule(&node, Table::Combine, self.of(value))
        })
    }

    #[inline]
    fn demand_all(&mut self, values: &[Value]) {
        for value in values {
            self.masks[value.index()] = ALL_BITS;
        }
    }

    /// Passes what is demanded of a node on to its operands, by its formulas.
    fn propagate(&mut self, graph: &Graph, value: Value, demanded: u64) {
        let node = &graph[value];
        // Only a constant is sure to be the same after the sweep.
        let mut inputs = |operand: u32, facet| match facet {
            Facet::Demanded => demanded,
            _ if graph.is_constant(node.args[operand as usize]) => {
                Known::of_constant(&graph[node.args[operand as usize]]).facet(facet)
            }
            _ => Known::NOTHING.facet(facet),
        };
        for (&operand, &formula) in node.operands().iter().zip(&graph.form(node).demands) {
            let mask = &mut self.masks[operand.index()];
            // The sweep changes no leaf.
            if *mask == ALL_BITS || graph[operand].is(Properties::LEAF) {
                *mask = ALL_BITS;
                continue;
            }
            *mask |= graph.tables.evaluate(formula, &mut inputs);
            if *mask == graph.ty(operand).mask() {
                *mask = ALL_BITS;
            }
        }
    }
}
