//! Masks on a target that has registers for them.
//!
//! The builder still keeps a mask as a vector with filled lanes, so the combines on those apply. What has a mask in a
//! mask register gives that vector as `lanes_of_mask`, and what wants one there looks through that node, which then
//! goes unused.

use super::{TypeLegalizer, Vector};
use crate::combine::RustCombine;
use crate::graph::{Node, lane_of};
use crate::{Combiner, Graph, Op, Ty, Value};

/// How many levels of logic on masks are moved to mask registers.
const MAX_LOGIC_DEPTH: u32 = 4;

/// The integer that goes to and from a mask register of this type.
fn word_of(mask: Ty) -> Ty {
    Ty::holding(mask.bits())
}

impl Graph {
    /// Whether a mask register can choose the lanes of such vectors.
    pub(crate) fn has_mask_registers(&self, ty: Ty) -> bool {
        self.has(Op::BLEND, ty, Ty::mask_for(ty.lanes()))
    }

    /// Whether a vector is a mask that is as cheap to make in a mask register.
    fn is_natural_mask(&self, value: Value, depth: u32) -> bool {
        let node = &self[value];
        let is_natural = |&operand: &Value| self.is_constant(operand) || self.is_natural_mask(operand, depth - 1);
        match node.op {
            Op::LANES_OF_MASK => true,
            Op::AND | Op::OR | Op::XOR => depth > 0 && node.operands().iter().all(is_natural),
            op => node.arity == 2 && self.form_number(op, Ty::I1, node.from.lane()) != 0,
        }
    }
}

impl Combiner<'_> {
    /// A mask register with the signs of a vector's lanes.
    pub(crate) fn mask_register(&mut self, vector: Value) -> Value {
        let node = self[vector];
        let ty = Ty::mask_for(node.ty.lanes());
        if let Some(bytes) = self.constant_bytes(vector) {
            let sign = |lane| lane_of(&bytes, node.ty, lane) >> (node.ty.lane().bits() - 1);
            return self.constant_mask(node.ty.lanes(), (0..node.ty.lanes()).map(|lane| sign(lane) << lane).sum());
        }
        let logic = match node.op {
            Op::LANES_OF_MASK => return node.args[0],
            Op::AND => Some(Op::MASK_AND),
            Op::OR => Some(Op::MASK_OR),
            Op::XOR => Some(Op::MASK_XOR),
            _ => None,
        };
        if let Some(op) = logic
            && self.info(vector).block == self.block
            && self.is_natural_mask(vector, MAX_LOGIC_DEPTH)
        {
            let operands = [node.args[0], node.args[1]].map(|operand| self.mask_register(operand));
            return self.make(op, ty, &operands);
        }
        let source = self.sign_source(vector);
        self.make(Op::MASK_OF_SIGNS, ty, &[source])
    }

    /// A mask register with at least this many lanes, from the low bits of an integer.
    pub(crate) fn mask_of_word(&mut self, lanes: u32, bits: Value) -> Value {
        let ty = Ty::mask_for(lanes);
        let word = self.resize(Op::ANYEXT, bits, word_of(ty));
        self.make(Op::MASK_OF_BITS, ty, &[word])
    }

    /// The inverse of [`mask_of_word`](Self::mask_of_word).
    pub(crate) fn word_of_mask(&mut self, mask: Value) -> Value {
        self.make(Op::BITS_OF_MASK, word_of(self.ty(mask)), &[mask])
    }

    pub(crate) fn constant_mask(&mut self, lanes: u32, bits: u64) -> Value {
        let ty = word_of(Ty::mask_for(lanes));
        let is_full = bits == u64::MAX >> (u64::BITS - lanes);
        let word = self.constant(ty, if is_full { ty.mask() } else { bits });
        self.mask_of_word(lanes, word)
    }

    /// Whether a mask register is known to have every lane set.
    pub(crate) fn is_full_mask(&self, mask: Value, lanes: u32) -> bool {
        let node = &self[mask];
        node.op == Op::MASK_OF_BITS && self.as_constant(node.args[0]).is_some_and(|bits| bits.trailing_ones() >= lanes)
    }

    /// A select whose condition can be in a mask register is a blend, which the instruction before it may then absorb.
    pub(crate) fn select_to_blend(&mut self, node: &Node) -> Option<Value> {
        let [condition, if_true, if_false] = node.args;
        if !self.has_mask_registers(node.ty) || !self.is_natural_mask(condition, MAX_LOGIC_DEPTH) {
            return None;
        }
        let compared = self[condition].operands();
        let is_extreme = self[condition].op == Op::FLT && compared.contains(&if_true) && compared.contains(&if_false);
        if is_extreme {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::SelectToBlend);
        let mask = self.mask_register(condition);
        Some(self.make(Op::BLEND, node.ty, &[mask, if_true, if_false]))
    }
}

impl TypeLegalizer<'_, '_> {
    /// Whether the bits of a mask are best taken from mask registers.
    pub(crate) fn prefers_mask_registers(&self, mask: &Vector) -> bool {
        let register = mask.parts[0];
        let ty = self.graph.ty(register);
        self.graph.has_mask_registers(ty)
            && (!self.graph.has(Op::SIGN_BITS, Ty::I32, ty) || self.graph.is_natural_mask(register, MAX_LOGIC_DEPTH))
    }

    /// The narrowest lanes that a mask of this length can have, if it is to come from mask registers.
    pub(super) fn maskable_lane(&self, lanes: u32) -> Option<Ty> {
        let narrowest = self.graph.shape(Ty::I1, lanes).0.lane();
        let mut candidates = [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().filter(|&lane| lane >= narrowest);
        candidates.find(|&lane| self.graph.has_mask_registers(self.graph.shape(lane, lanes).0))
    }

    /// As [`mask_bits`](Self::mask_bits).
    pub(super) fn bits_from_mask_registers(&mut self, mask: &Vector) -> Value {
        let ty = Ty::holding(mask.lanes.max(32));
        let each = self.graph.ty(mask.parts[0]).lanes();
        let mut all = None;
        for (first, &part) in (0..).step_by(each as usize).zip(&mask.parts) {
            let register = self.graph.mask_register(part);
            let word = self.graph.word_of_mask(register);
            let mut bits = self.graph.resize(Op::ZEXT, word, ty);
            if first + each < mask.lanes {
                bits = self.graph.binary_with(Op::AND, bits, (1 << each) - 1);
            }
            let placed = self.graph.binary_with(Op::SHL, bits, first.into());
            all = Some(all.map_or(placed, |lower| self.graph.binary(Op::OR, lower, placed)));
        }
        all.expect("a vector has a register")
    }

    /// The mask that has the low bits of an integer, in lanes of a type that [has mask
    /// registers](Graph::has_mask_registers).
    pub(super) fn spread_bits(&mut self, bits: Value, lane: Ty, lanes: u32) -> Vector {
        self.vector_from(lane, lanes, |graph, ty, first| {
            let own = if first == 0 { bits } else { graph.binary_with(Op::LSHR, bits, first.into()) };
            let mask = graph.mask_of_word(ty.lanes(), own);
            graph.make(Op::LANES_OF_MASK, ty, &[mask])
        })
    }

    /// A mask with the lanes of one mask register.
    pub(crate) fn spread_mask_register(&mut self, mask: Value, lanes: u32) -> Vector {
        let bits = self.graph.word_of_mask(mask);
        self.mask_of_bits(bits, lanes)
    }

    /// One mask register for a whole mask.
    pub(crate) fn in_one_mask_register(&mut self, mask: &Vector) -> Value {
        if let [part] = mask.parts[..]
            && self.graph.has_mask_registers(self.graph.ty(part))
            && Ty::mask_for(self.graph.ty(part).lanes()) == Ty::mask_for(mask.lanes)
        {
            return self.graph.mask_register(part);
        }
        let bits = self.mask_bits(mask);
        self.graph.mask_of_word(mask.lanes, bits)
    }

    /// A mask register serves lanes of any width as it is.
    pub(super) fn resize_through_mask_registers(&mut self, mask: &Vector, lane: Ty) -> Option<Vector> {
        let (ty, count) = self.graph.shape(lane, mask.lanes);
        let is_constant = self.graph.is_constant_vector(mask.parts[0]);
        let has_both = self.graph.has_mask_registers(ty) && self.graph.has_mask_registers(self.graph.ty(mask.parts[0]));
        if !has_both || is_constant || mask.lanes > u64::BITS {
            return None;
        }
        if count > 1 {
            let bits = self.mask_bits(mask);
            return Some(self.spread_bits(bits, lane, mask.lanes));
        }
        let register = self.in_one_mask_register(mask);
        Some(self.vector_from(lane, mask.lanes, |graph, ty, _| graph.make(Op::LANES_OF_MASK, ty, &[register])))
    }
}
