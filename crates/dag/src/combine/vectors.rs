//! The combines on vectors that no rule can state, since they look at each lane of a constant.

use super::{ALL_BITS, Combiner, RustCombine};
use crate::graph::{Bytes, Node, Op, Phase, Ty, Value, lane_of};
use crate::shuffle::{Pick, Picks};
use crate::tables::Table;

/// `byte` says where the byte at each position comes from.
fn picks(ty: Ty, byte: impl Fn(u32) -> Pick) -> Picks {
    (0..ty.bytes()).map(byte).collect()
}

impl Combiner<'_> {
    pub(super) fn combine_vectors(&mut self, node: &Node) -> Option<Value> {
        match node.op {
            Op::SELECT => self.select_to_shuffle(node).or_else(|| self.select_to_blend(node)),
            Op::AND => self.mask_to_shuffle(node),
            Op::ROTL | Op::ROTR => self.rotate_to_shuffle(node),
            Op::SHL | Op::LSHR | Op::ASHR => self.shift_to_multiply(node).or_else(|| self.spare_unread_bytes(node)),
            Op::UMUL_HALVES | Op::SMUL_HALVES => self.spare_unread_bytes(node),
            Op::MUL => self.expand_short_product(node),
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

    /// A shuffle need not clear the bytes that its only user shifts out, or does not multiply.
    fn spare_unread_bytes(&mut self, node: &Node) -> Option<Value> {
        let width = node.ty.lane().bytes();
        let (read, operands) = match node.op {
            Op::LSHR | Op::ASHR => ((self.as_constant(node.args[1])? / 8).min(width.into()) as u32..width, 0..1),
            Op::SHL => return None,
            _ => (0..width / 2, 0..2),
        };
        if self.phase != Phase::BeforeLegalizing {
            return None;
        }
        for index in operands {
            let operand = node.args[index];
            if self[self.unviewed(operand)].op != Op::SHUFFLE || self.info(operand).uses > 1 {
                continue;
            }
            let all = picks(node.ty, |at| self.traced(self.resolved(Pick::Of(operand, at))));
            let spared = picks(node.ty, |at| if read.contains(&(at % width)) { all[at as usize] } else { Pick::Any });
            if all.contains(&Pick::Zero)
                && !spared.contains(&Pick::Zero)
                && let Some(shuffled) = self.permute_if_cheap(RustCombine::SpareUnreadBytes, node.ty, spared)
            {
                let mut args = node.args;
                args[index] = shuffled;
                return Some(self.make(node.op, node.ty, &args[..2]));
            }
        }
        None
    }

    /// A product of doublewords is expanded at once if a factor has zeros for its high half. Once shuffles have become
    /// instructions, that is no longer known.
    fn expand_short_product(&mut self, node: &Node) -> Option<Value> {
        let ty = node.ty;
        if self.phase != Phase::BeforeLegalizing || ty.lane() != Ty::I64 || !self.has(Op::UMUL_HALVES, ty, ty) {
            return None;
        }
        if !node.operands().iter().any(|&factor| self.known(factor).zeros >> 32 == u64::from(u32::MAX)) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::ExpandShortProduct);
        self.try_rules(node, Table::Expand, ALL_BITS)
    }

    /// For a shift by a different constant in each lane, which the target lacks. A right shift is the high half of a
    /// product.
    fn shift_to_multiply(&mut self, node: &Node) -> Option<Value> {
        let ty = node.ty;
        let bits = ty.lane().bits();
        let [shifted, amounts, _] = node.args;
        let widest = if node.op == Op::SHL { 32 } else { 16 };
        if self.is_constant(amounts) || self.has(node.op, ty, ty) || bits > widest {
            return None;
        }
        let amounts = self.constant_bytes(amounts)?;
        let amount = |lane| lane_of(&amounts, ty, lane) as u32 % bits;
        if (1..ty.lanes()).all(|lane| amount(lane) == amount(0)) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::ShiftToMultiply);
        if node.op == Op::SHL {
            let factors = self.constant_lanes(ty, |lane| 1 << amount(lane));
            return Some(self.binary(Op::MUL, shifted, factors));
        }
        let factors = self.constant_lanes(ty, |lane| 1 << (bits - amount(lane)));
        if node.op == Op::ASHR && bits == 16 && (0..ty.lanes()).all(|lane| amount(lane) > 1) {
            return Some(self.binary(Op::SMULHI, shifted, factors));
        }
        // A signed number is biased to be unsigned.
        let bias = if node.op == Op::ASHR { 1 << (bits - 1) } else { 0 };
        let biased = self.binary_with(Op::XOR, shifted, bias);
        let high = self.binary(Op::UMULHI, biased, factors);
        let unshifted_lanes = self.constant_lanes(ty, |lane| if amount(lane) == 0 { u64::MAX } else { 0 });
        let unshifted = self.binary(Op::AND, biased, unshifted_lanes);
        let joined = self.binary(Op::OR, high, unshifted);
        let shifted_bias = self.constant_lanes(ty, |lane| bias >> amount(lane));
        Some(self.binary(Op::SUB, joined, shifted_bias))
    }
}
