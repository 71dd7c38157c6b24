//! Store-to-load forwarding, and load combining, which joins the loads of neighbouring bytes.

use smallvec::SmallVec;

use super::{Combiner, RustCombine};
use crate::graph::{Node, Op, Ty, Value};
use crate::matcher::Match;

/// The most loads that are joined, and how deep in the tree of `or` they may be.
const MAX_PIECES: usize = 8;
const MAX_DEPTH: u32 = 8;

/// A load inside an `or`.
#[derive(Clone, Copy)]
struct Piece {
    load: Node,
    /// How far left its bits are shifted.
    shift: u64,
    is_swapped: bool,
}

type Pieces = SmallVec<[Piece; MAX_PIECES]>;

impl Combiner<'_> {
    /// `store` is the last write that may alias the load.
    pub(super) fn forward_store(&mut self, load: &Node, store: Value) -> Option<Value> {
        // A target's own loads may do more than to read.
        if !matches!(load.op, Op::LOAD | Op::ZEXTLOAD | Op::SEXTLOAD) || self.state.rewrites.allowed == 0 {
            return None;
        }
        let read = self.location(load);
        let written = self.location(&self[store]);
        let distance = read.distance_from(written)?;
        if !(0..=written.size - read.size).contains(&distance) {
            return None;
        }
        let stored = self[store].args[0];
        let from = self.ty(stored);
        let to = load.memory_type();
        let straddles_lanes = from.is_vector() && distance % read.size != 0;
        if from != to && (to.is_vector() || straddles_lanes) {
            return None;
        }
        // Without an instruction for a bitcast, memory is the way from one class of register to another.
        if from != to && !from.is_vector() && !(self.can_move_bits(from) && self.can_move_bits(to)) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::ForwardStore);
        let value = if from == to {
            stored
        } else if from.is_vector() {
            self.extract(to, stored, (distance / read.size) as u32)
        } else {
            let bits = self.bitcast(stored, Ty::holding(from.bits()));
            let below = self.offset_of_part(written.size as u32, read.size as u32, distance as u32);
            let shifted = self.binary_with(Op::LSHR, bits, (8 * below).into());
            let truncated = self.resize(Op::ZEXT, shifted, Ty::holding(to.bits()));
            self.bitcast(truncated, to)
        };
        let extension = if load.op == Op::SEXTLOAD { Op::SEXT } else { Op::ZEXT };
        Some(self.resize(extension, value, load.ty))
    }

    /// Whether a scalar is an integer, or one instruction makes it one.
    fn can_move_bits(&self, ty: Ty) -> bool {
        ty.is_int() || self.has(Op::BITCAST, Ty::holding(ty.bits()), ty)
    }

    /// An `or` of shifted loads that tile a word, in either order of bytes, becomes one load.
    pub(super) fn join_loads(&mut self, root: &Node) -> Option<Value> {
        let is_promising = |&operand: &Value| matches!(self[operand].op, Op::OR | Op::SHL | Op::ZEXTLOAD | Op::ZEXT);
        if !root.operands().iter().all(is_promising) {
            return None;
        }
        let site = Match::rewriting(self, 0);
        let mut pieces = Pieces::new();
        for &operand in root.operands() {
            self.collect_pieces(&site, operand, 0, MAX_DEPTH, &mut pieces)?;
        }
        let any_offset = self.location(&pieces[0].load).offset;
        pieces.sort_unstable_by_key(|piece| self.location(&piece.load).offset.wrapping_sub(any_offset));

        let first = pieces[0].load;
        let size: u32 = pieces.iter().map(|piece| piece.load.memory_type().bytes()).sum();
        let lowest_shift = pieces.iter().map(|piece| piece.shift).min()?;
        let mut offset = 0;
        let mut is_in_order = true;
        let mut is_reversed = true;
        for piece in &pieces {
            let location = self.location(&piece.load);
            if location.distance_from(self.location(&first)) != Some(offset) {
                return None;
            }
            let position = (piece.shift - lowest_shift) as i64;
            let from_start = 8 * offset;
            offset += location.size;
            let from_end = 8 * (i64::from(size) - offset);
            let (in_order, reversed) =
                if self.is_big_endian() { (from_end, from_start) } else { (from_start, from_end) };
            is_in_order &= !piece.is_swapped && position == in_order;
            is_reversed &= (piece.is_swapped || location.size == 1) && position == reversed;
        }
        let ty = Ty::holding(8 * size);
        if ty.bytes() != size || ty > root.ty || !is_in_order && !is_reversed {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::JoinLoads);
        Some(self.nested(|this| {
            let word = this.load(ty, first.address(), first.access);
            let word = if is_in_order { word } else { this.unary(Op::BSWAP, word) };
            let wide = this.resize(Op::ZEXT, word, root.ty);
            this.binary_with(Op::SHL, wide, lowest_shift)
        }))
    }

    /// `None` unless the value is made only of loads that can be done at `site`.
    fn collect_pieces(&self, site: &Match, value: Value, shift: u64, depth: u32, pieces: &mut Pieces) -> Option<()> {
        let node = &self[value];
        if depth == 0 || pieces.len() == MAX_PIECES || shift >= node.ty.bits().into() || self.info(value).uses > 1 {
            return None;
        }
        let [a, b, _] = node.args;
        let (load, is_swapped) = match node.op {
            Op::OR => {
                self.collect_pieces(site, a, shift, depth - 1, pieces)?;
                return self.collect_pieces(site, b, shift, depth - 1, pieces);
            }
            Op::SHL => {
                let shift = shift.checked_add(self.as_constant(b)?)?;
                return self.collect_pieces(site, a, shift, depth - 1, pieces);
            }
            // What an earlier join made.
            Op::ZEXT if self[a].op == Op::BSWAP && self[self[a].args[0]].op == Op::LOAD => (self[a].args[0], true),
            Op::ZEXTLOAD => (value, false),
            _ => return None,
        };
        if !site.can_fold(self, load) {
            return None;
        }
        pieces.push(Piece { load: self[load], shift, is_swapped });
        Some(())
    }
}
