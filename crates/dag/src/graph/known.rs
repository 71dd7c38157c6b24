//! Which bits of a value are known, by the transfer functions that the nodes declare.

use cranelift_entity::EntityRef;
use dagr_formula::{Facet, evaluate};

use super::{Graph, Node, Op, Value};

/// How far the search goes among operands that it has not seen before, and how many inputs of a parameter it takes.
const MAX_DEPTH: u32 = 6;
const MAX_ENTRIES: usize = 4;

/// It holds for a scalar, or for each lane, that is not poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub zeros: u64,
    pub ones: u64,
    /// How many of the top bits are equal.
    pub signs: u32,
}

impl Known {
    pub(crate) const NOTHING: Self = Self { zeros: 0, ones: 0, signs: 1 };

    pub(crate) fn facet(&self, facet: Facet) -> u128 {
        match facet {
            Facet::Zeros => self.zeros.into(),
            Facet::Ones => self.ones.into(),
            _ => self.signs.into(),
        }
    }
}

impl Graph {
    #[inline]
    pub fn known(&mut self, value: Value) -> Known {
        self.known_within(value, MAX_DEPTH)
    }

    fn known_within(&mut self, value: Value, depth: u32) -> Known {
        let node = self[value];
        let mut known = match self.info(value).known {
            0 if node.op == Op::CONST => Known { zeros: !node.bits() & node.ty.mask(), ones: node.bits(), signs: 1 },
            0 if depth == 0 || !node.ty.lane().is_int() => return Known::NOTHING,
            0 if node.op == Op::VIEW => self.known_of_view(value),
            0 if node.op == Op::PARAM => self.known_of_param(value, depth - 1),
            0 => self.known_of_operation(&node, depth - 1),
            index => return self.known[index as usize - 1],
        };
        let spare = 64 - node.ty.lane().bits();
        known.signs = known.signs.max((known.zeros << spare).leading_ones()).max((known.ones << spare).leading_ones());
        self.known.push(known);
        self.infos[value.index()].known = self.known.len() as u32;
        known
    }

    fn known_of_operation(&mut self, node: &Node, depth: u32) -> Known {
        let form = self.form(node);
        if node.op == Op::SLOT {
            return Known { zeros: u64::from(self.function.frame.slots[node.slot()].align) - 1, ..Known::NOTHING };
        }
        if node.op == Op::SYMBOL
            && let Some(align) = self.symbol_aligns.get(&node.reference().symbol)
        {
            return Known { zeros: align.at(node.reference().offset as u64).bytes() - 1, ..Known::NOTHING };
        }
        if node.op == Op::RESULT {
            let [zeros, signs] = [node.args[0].0, node.args[1].0].map(|bits| if bits == 0 { 64 } else { bits.min(64) });
            return Known { zeros: u64::MAX.unbounded_shl(zeros), ones: 0, signs: 65 - signs };
        }
        if form.zeros == 0 && form.signs == 0 {
            return Known::NOTHING;
        }
        let mut operands = [Known::NOTHING; 3];
        if !node.is(crate::tables::Properties::LOADS) {
            node.operands()
                .iter()
                .zip(&mut operands)
                .for_each(|(&operand, known)| *known = self.known_within(operand, depth));
        }
        let mut inputs = |operand: u32, facet| operands[operand as usize].facet(facet);
        let mut value =
            |term: u16| if term == 0 { 0 } else { evaluate(self.tables.terms, term.into(), &mut inputs) as u64 };
        Known { zeros: value(form.zeros), ones: value(form.ones), signs: (value(form.signs) as u32).max(1) }
    }

    /// What all its inputs have in common.
    fn known_of_param(&mut self, param: Value, depth: u32) -> Known {
        let block = self.blocks[self.info(param).block];
        let (mut common, mut next) = (Known { zeros: u64::MAX, ones: u64::MAX, signs: 64 }, block.last_entry);
        for _ in 0..MAX_ENTRIES {
            let Some(edge) = next.filter(|_| !block.has_back_edge).map(|edge| self.edges[edge as usize]) else { break };
            let input = self.known_within(self.list(edge.args)[self[param].index()], depth);
            common = Known {
                zeros: common.zeros & input.zeros,
                ones: common.ones & input.ones,
                signs: common.signs.min(input.signs),
            };
            next = edge.previous_entry;
            if next.is_none() {
                return common;
            }
        }
        Known::NOTHING
    }
}
