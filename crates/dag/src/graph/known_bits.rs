//! Known bits and sign bits, computed on demand by the transfer functions that the nodes' descriptions declare.

use cranelift_entity::EntityRef;
use dagr_formula::Facet;

use super::{Bytes, Graph, Node, Op, Value, lane_of};
use crate::tables::Properties;

/// How far the search goes among operands that it has not seen before.
const MAX_DEPTH: u32 = 6;
/// Nothing is known of a block parameter that has more inputs.
const MAX_INPUTS: usize = 4;

/// What holds for a scalar, or for each lane of a vector, unless it is poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub zeros: u64,
    pub ones: u64,
    /// How many of the top bits are equal.
    pub signs: u32,
}

impl Known {
    pub(crate) const NOTHING: Self = Self { zeros: 0, ones: 0, signs: 1 };

    /// It leaves the sign bits uncounted.
    #[inline]
    pub(crate) fn of_constant(node: &Node) -> Self {
        Self { zeros: !node.bits() & node.ty.mask(), ones: node.bits(), signs: 1 }
    }

    fn of_aligned_address(align: u64) -> Self {
        Self { zeros: align - 1, ..Self::NOTHING }
    }

    /// What holds for both.
    fn intersect(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, signs: self.signs.min(other.signs) }
    }

    pub(crate) fn facet(&self, facet: Facet) -> u64 {
        match facet {
            Facet::Zeros => self.zeros,
            Facet::Ones => self.ones,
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
        if let Some(index) = self.info(value).known.checked_sub(1) {
            return self.known[index as usize];
        }
        let node = self[value];
        if node.op != Op::CONST && (depth == 0 || !node.ty.lane().is_int()) {
            return Known::NOTHING;
        }
        let mut known = match node.op {
            Op::CONST => Known::of_constant(&node),
            Op::SLOT => Known::of_aligned_address(node.slot_align()),
            Op::SYMBOL if let Some(align) = self.symbol_aligns.get(&node.reference().symbol) => {
                Known::of_aligned_address(align.at(node.reference().offset as u64).bytes())
            }
            Op::RESULT => known_of_result(&node),
            Op::VIEW => self.known_of_view(value),
            Op::PARAM => self.known_of_param(value, depth - 1),
            _ => self.known_of_operation(&node, depth - 1),
        };
        let unused_bits = 64 - node.ty.lane().bits();
        let leading_zeros = (known.zeros << unused_bits).leading_ones();
        let leading_ones = (known.ones << unused_bits).leading_ones();
        known.signs = known.signs.max(leading_zeros).max(leading_ones);
        self.known.push(known);
        self.infos[value.index()].known = self.known.len() as u32;
        known
    }

    fn known_of_operation(&mut self, node: &Node, depth: u32) -> Known {
        let form = self.form(node);
        if form.zeros == 0 && form.signs == 0 {
            return Known::NOTHING;
        }
        let mut operands = [Known::NOTHING; 3];
        if !node.is(Properties::LOADS) {
            for (&operand, known) in node.operands().iter().zip(&mut operands) {
                *known = self.known_within(operand, depth);
            }
        }
        let mut inputs = |operand: u32, facet| operands[operand as usize].facet(facet);
        let mut value_of = |formula| self.tables.evaluate(formula, &mut inputs);
        Known { zeros: value_of(form.zeros), ones: value_of(form.ones), signs: (value_of(form.signs) as u32).max(1) }
    }

    /// What all the inputs of a block parameter have in common.
    fn known_of_param(&mut self, param: Value, depth: u32) -> Known {
        let block = self.blocks[self.info(param).block];
        if block.has_back_edge {
            return Known::NOTHING;
        }
        let Some(mut entry) = block.last_entry else { return Known::NOTHING };
        let mut common = Known { zeros: u64::MAX, ones: u64::MAX, signs: 64 };
        for _ in 0..MAX_INPUTS {
            let edge = self.edges[entry as usize];
            let input = self.list(edge.args)[self[param].index()];
            common = common.intersect(self.known_within(input, depth));
            match edge.previous_entry {
                Some(previous) => entry = previous,
                None => return common,
            }
        }
        Known::NOTHING
    }

    /// What the lanes of a constant have in common, or the bytes that a shuffle clears in each lane.
    fn known_of_view(&self, view: Value) -> Known {
        let ty = self.ty(view);
        let in_all_lanes = |bytes: &Bytes| (0..ty.lanes()).fold(u64::MAX, |all, lane| all & lane_of(bytes, ty, lane));
        if let Some(bytes) = self.constant_bytes(view) {
            return Known { zeros: in_all_lanes(&bytes.map(|byte| !byte)), ones: in_all_lanes(&bytes), signs: 1 };
        }
        let is_cleared = |at: usize| at < ty.bytes() as usize && self.is_cleared_by_shuffle(view, at as u8);
        let cleared = std::array::from_fn(|at| if is_cleared(at) { 0xff } else { 0 });
        Known { zeros: in_all_lanes(&cleared), ..Known::NOTHING }
    }
}

/// What the calling convention promises of a call's result, or of an argument.
fn known_of_result(node: &Node) -> Known {
    let bits = node.ty.bits();
    let width = |extended_from: u32| if extended_from == 0 { bits } else { extended_from.min(bits) };
    let extension = node.extension();
    let zeros = u64::MAX.unbounded_shl(width(extension.zero_from)) & node.ty.mask();
    Known { zeros, ones: 0, signs: bits + 1 - width(extension.sign_from) }
}
