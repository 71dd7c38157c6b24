//! Replaces a load by what was just stored, a slice of a load by a load, and the loads of neighbouring bytes by one.

use smallvec::SmallVec;

use crate::matcher::Match;
use crate::{Combiner, Node, Op, Ty, Value};

/// A load inside an `or`.
#[derive(Clone, Copy)]
struct Piece {
    load: Node,
    /// How far left its bits are shifted.
    shift: u64,
    is_swapped: bool,
}

impl Combiner<'_> {
    /// `store` is the last write that may alias the load.
    pub(crate) fn forward_store(&mut self, load: &Node, store: Value) -> Option<Value> {
        let read = self.location(load);
        let written = self.location(&self[store]);
        let (stored, distance) = (self[store].args[0], read.offset.wrapping_sub(written.offset));
        // A target's own loads may do more than to read.
        if !matches!(load.op, Op::LOAD | Op::ZEXTLOAD | Op::SEXTLOAD)
            || read.base != written.base
            || !(0..=written.size - read.size).contains(&distance)
            || self.state.rewrites.allowed == 0
        {
            return None;
        }
        let (from, to) = (self.ty(stored), load.memory_type());
        let value = match (from, to) {
            _ if from == to => stored,
            _ if to.is_vector() || from.is_vector() && distance % read.size != 0 => return None,
            _ if from.is_vector() => self.extract(to, stored, (distance / read.size) as u32),
            _ => {
                let bits = self.bitcast(stored, Ty::holding(from.bits()));
                let shifted = self.binary_with(Op::LSHR, bits, 8 * distance as u64);
                let cut = self.resize(Op::ZEXT, shifted, Ty::holding(to.bits()));
                self.bitcast(cut, to)
            }
        };
        Some(self.resize(if load.op == Op::SEXTLOAD { Op::SEXT } else { Op::ZEXT }, value, load.ty))
    }

    /// A part of a load that has other users is loaded by itself, where that saves a shift or a move between classes.
    pub(super) fn slice_load(&mut self, root: &Node) -> Option<Value> {
        let step = &self[root.args[0]];
        let shift = match (root.op, step.op) {
            _ if self.info(root.args[0]).uses > 1 || root.ty == Ty::I1 => return None,
            (Op::TRUNC, Op::LSHR) => self.as_constant(step.args[1])?,
            (Op::BITCAST, Op::TRUNC) => 0,
            _ => return None,
        };
        let (load, bits) = (self[step.args[0]], u64::from(root.ty.bits()));
        let is_whole_part = load.op == Op::LOAD && shift.is_multiple_of(bits) && shift < load.ty.bits().into();
        if !is_whole_part || !Match::rewriting(self, root, 0).can_fold(self, step.args[0]) {
            return None;
        }
        self.state.rewrites.allowed -= 1;
        Some(self.nested(|this| this.load_at(root.ty, load.address(), shift / 8, load.access)))
    }

    /// An `or` of shifted loads that tile a word, in either order of bytes.
    pub(super) fn join_loads(&mut self, root: &Node) -> Option<Value> {
        let is_promising = |&operand: &Value| matches!(self[operand].op, Op::OR | Op::SHL | Op::ZEXTLOAD | Op::ZEXT);
        let mut pieces = root.operands().iter().all(is_promising).then(SmallVec::<[Piece; 8]>::new)?;
        let site = Match::rewriting(self, root, 0);
        root.operands().iter().try_for_each(|&operand| self.collect_pieces(&site, operand, 0, 8, &mut pieces))?;
        let any = self.location(&pieces[0].load);
        pieces.sort_unstable_by_key(|piece| self.location(&piece.load).offset.wrapping_sub(any.offset));
        let (first, size) =
            (self.location(&pieces[0].load), pieces.iter().map(|it| it.load.memory_type().bytes()).sum::<u32>());
        let (lowest_shift, ty) = (pieces.iter().map(|piece| piece.shift).min()?, Ty::holding(8 * size));
        let (mut offset, mut is_little, mut is_big) = (0, true, true);
        for piece in &pieces {
            let (location, position) = (self.location(&piece.load), (piece.shift - lowest_shift) as i64);
            if location.base != first.base || location.offset.wrapping_sub(first.offset) != offset {
                return None;
            }
            is_little &= !piece.is_swapped && position == 8 * offset;
            offset += location.size;
            is_big &= (piece.is_swapped || location.size == 1) && position == 8 * (i64::from(size) - offset);
        }
        if ty.bytes() != size || ty > root.ty || !is_little && !is_big {
            return None;
        }
        self.state.rewrites.allowed -= 1;
        Some(self.nested(|this| {
            let word = this.load(ty, pieces[0].load.address(), pieces[0].load.access);
            let word = if is_little { word } else { this.unary(Op::BSWAP, word) };
            let wide = this.resize(Op::ZEXT, word, root.ty);
            this.binary_with(Op::SHL, wide, lowest_shift)
        }))
    }

    fn collect_pieces(
        &self,
        site: &Match,
        value: Value,
        shift: u64,
        depth: u32,
        pieces: &mut SmallVec<[Piece; 8]>,
    ) -> Option<()> {
        let node = &self[value];
        if depth == 0 || pieces.len() == 8 || shift >= node.ty.bits().into() || self.info(value).uses > 1 {
            return None;
        }
        let (load, is_swapped) = match (node.op, &self[*node.operands().first()?]) {
            (Op::OR, _) => {
                return node
                    .operands()
                    .iter()
                    .try_for_each(|&it| self.collect_pieces(site, it, shift, depth - 1, pieces));
            }
            (Op::SHL, _) => {
                return self.collect_pieces(
                    site,
                    node.args[0],
                    shift.checked_add(self.as_constant(node.args[1])?)?,
                    depth - 1,
                    pieces,
                );
            }
            // What an earlier join made.
            (Op::ZEXT, inner) if inner.op == Op::BSWAP && self[inner.args[0]].op == Op::LOAD => (inner.args[0], true),
            (Op::ZEXTLOAD, _) => (value, false),
            _ => return None,
        };
        site.can_fold(self, load).then(|| pieces.push(Piece { load: self[load], shift, is_swapped }))
    }
}
