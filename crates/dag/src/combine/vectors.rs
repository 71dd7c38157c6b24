//! The combines on vectors that no rule can state, since they look at each lane of a constant.

use super::{Combiner, RustCombine};
use crate::graph::{Bytes, Node, Op, Phase, Ty, Value, lane_of};
use crate::shuffle::{Pick, Picks};

/// `byte` says where the byte at each position comes from.
fn picks(ty: Ty, byte: impl Fn(u32) -> Pick) -> Picks {
    std::array::from_fn(|at| if at < ty.bytes() as usize { byte(at as u32) } else { Pick::Any })
}

impl Combiner<'_> {
    pub(super) fn combine_vectors(&mut self, node: &Node) -> Option<Value> {
        match node.op {
            Op::SELECT => self.select_to_shuffle(node),
            Op::AND => self.mask_to_shuffle(node),
            Op::ROTL | Op::ROTR => self.rotate_to_shuffle(node),
            Op::SHL => self.shift_to_multiply(node),
            _ => None,
        }
    }

    /// A constant each of whose bytes is all ones or all zeros.
    fn as_byte_mask(&self, value: Value) -> Option<Bytes> {
        self.constant_bytes(value).filter(|bytes| bytes.iter().all(|byte| matches!(byte, 0 | 0xff)))
    }

    fn select_to_shuffle(&mut self, node: &Node) -> Option<Value> {
        let [condition, if_true, if_false] = node.args;
        let mask = self.as_byte_mask(condition)?;
        self.state.rewrites.note_combine(RustCombine::SelectToShuffle);
        let picks = picks(node.ty, |at| Pick::Of(if mask[at as usize] != 0 { if_true } else { if_false }, at));
        Some(self.permute(node.ty, picks))
    }

    /// A mask is a shuffle with zeros, which may join the one before it. The shuffle planner makes masks of its own,
    /// which must stay.
    fn mask_to_shuffle(&mut self, node: &Node) -> Option<Value> {
        let masked = node.args[0];
        let is_sole_user_of_shuffle = self[self.unviewed(masked)].op == Op::SHUFFLE && self.info(masked).uses <= 1;
        if self.phase != Phase::BeforeLegalizing || !is_sole_user_of_shuffle {
            return None;
        }
        let mask = self.as_byte_mask(node.args[1])?;
        let picks = picks(node.ty, |at| {
            if mask[at as usize] != 0 { self.traced(self.resolved(Pick::Of(masked, at))) } else { Pick::Zero }
        });
        self.permute_if_cheap(RustCombine::MaskToShuffle, node.ty, picks)
    }

    fn rotate_to_shuffle(&mut self, node: &Node) -> Option<Value> {
        let amount = self.as_constant(node.args[1])?;
        if amount % 8 != 0 || self.has(Op::ROTL, node.ty, node.ty) {
            return None;
        }
        let width = node.ty.lane().bytes();
        let bytes = (amount / 8) as u32 % width;
        let distance = if node.op == Op::ROTR { bytes } else { width - bytes };
        let picks = picks(node.ty, |at| Pick::Of(node.args[0], at - at % width + (at + distance) % width));
        self.permute_if_cheap(RustCombine::RotateToShuffle, node.ty, picks)
    }

    fn permute_if_cheap(&mut self, combine: RustCombine, ty: Ty, picks: Picks) -> Option<Value> {
        if !self.is_cheap(&picks) {
            return None;
        }
        self.state.rewrites.note_combine(combine);
        Some(self.permute(ty, picks))
    }

    /// For a shift by a different constant in each lane, which the target lacks.
    fn shift_to_multiply(&mut self, node: &Node) -> Option<Value> {
        let ty = node.ty;
        if self.is_constant(node.args[1]) || self.has(Op::SHL, ty, ty) || ty.lane().bytes() > 4 {
            return None;
        }
        let amounts = self.constant_bytes(node.args[1])?;
        let factors = self.constant_lanes(ty, |lane| 1 << (lane_of(&amounts, ty, lane) % 64));
        if self.is_constant(factors) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::ShiftToMultiply);
        Some(self.binary(Op::MUL, node.args[0], factors))
    }
}
