//! Replaces a load by what was just stored, and the loads of neighbouring bytes by one load.

use smallvec::SmallVec;

use crate::matcher::Match;
use crate::{Graph, Location, Node, Op, Ty, Value};

/// A load, and how far left its bits are shifted.
type Piece = (Node, u64);

impl Graph {
    /// `store` is the last write that may alias the load.
    pub(crate) fn forward_store(
        &mut self,
        load: &Node,
        read: Location,
        store: Value,
        written: Location,
    ) -> Option<Value> {
        let (stored, distance) = (self[store].args[0], read.offset.wrapping_sub(written.offset));
        if read.base != written.base
            || !(0..=written.size - read.size).contains(&distance)
            || self.rewrites.allowed == 0
        {
            return None;
        }
        let (from, to) = (self.ty(stored), load.memory_type());
        let value = match (from, to) {
            _ if from == to => stored,
            (Ty::V128, _) | (_, Ty::V128) => return None,
            _ => {
                let bits = self.bitcast(stored, Ty::holding(from.bits()));
                let shifted = self.binary_with(Op::LSHR, bits, 8 * distance as u64);
                let cut = self.resize(Op::ZEXT, shifted, Ty::holding(to.bits()));
                self.bitcast(cut, to)
            }
        };
        Some(self.resize(if load.op == Op::SEXTLOAD { Op::SEXT } else { Op::ZEXT }, value, load.ty))
    }

    /// An `or` of shifted loads that tile a word, in either order of bytes.
    pub(super) fn join_loads(&mut self, root: &Node) -> Option<Value> {
        let (mut pieces, site) = (SmallVec::<[Piece; 8]>::new(), Match::rewriting(self, root, 0));
        root.operands().iter().try_for_each(|&operand| self.gather(&site, operand, 0, 8, &mut pieces))?;
        let first = self.location(&pieces[0].0);
        let distance = |piece: &Piece| self.location(&piece.0).offset.wrapping_sub(first.offset);
        pieces.sort_unstable_by_key(distance);
        let (mut size, mut is_little, mut is_big) = (0, true, true);
        let lowest_shift = pieces.iter().map(|piece| piece.1).min()?;
        for (index, piece) in pieces.iter().enumerate() {
            let location = self.location(&piece.0);
            if location.base != first.base || distance(piece).wrapping_sub(distance(&pieces[0])) != size {
                return None;
            }
            is_little &= piece.1 - lowest_shift == 8 * size as u64;
            is_big &= location.size == 1 && piece.1 - lowest_shift == 8 * (pieces.len() - 1 - index) as u64;
            size += location.size;
        }
        let ty = Ty::holding(8 * size as u32);
        if i64::from(ty.bytes()) != size || ty > root.ty || !is_little && !is_big {
            return None;
        }
        self.rewrites.allowed -= 1;
        Some(self.nested(|this| {
            let word = this.load(ty, pieces[0].0.address(), pieces[0].0.access);
            let word = if is_little { word } else { this.unary(Op::BSWAP, word) };
            let wide = this.resize(Op::ZEXT, word, root.ty);
            this.binary_with(Op::SHL, wide, lowest_shift)
        }))
    }

    fn gather(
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
        match node.op {
            Op::OR => {
                node.operands().iter().try_for_each(|&operand| self.gather(site, operand, shift, depth - 1, pieces))
            }
            Op::SHL => {
                self.gather(site, node.args[0], shift.checked_add(self.as_constant(node.args[1])?)?, depth - 1, pieces)
            }
            Op::ZEXTLOAD if site.can_enter(self, value) => {
                pieces.push((*node, shift));
                Some(())
            }
            _ => None,
        }
    }
}
