//! Legalizes loads and stores of any type, and expands small `memcpy`, `memset` and `memcmp` inline.

use dagr_ir::{Access, Type};
use smallvec::SmallVec;

use super::TypeLegalizer;
use super::{Member, Number, Values};
use crate::{Op, Ty, Value};

/// A longer block is left to the library.
const MAX_INLINE_ACCESSES: u64 = 8;
const MAX_COMPARED_WORDS: u64 = 4;

/// The offsets and the types of the fewest accesses that cover `size` bytes, the last of which may overlap.
fn chunks(size: u64, widest: Ty, may_overlap: bool) -> impl Iterator<Item = (u64, Ty)> {
    let mut offset = 0;
    let widest = u64::from(widest.bytes());
    std::iter::from_fn(move || {
        let left = size - offset;
        if left == 0 {
            return None;
        }
        let covering = left.next_power_of_two();
        let bytes = if may_overlap && covering <= size.min(widest) { covering } else { widest.min(1 << left.ilog2()) };
        offset = (offset + bytes).min(size);
        Some((offset - bytes, Ty::of_bytes(bytes as u32)))
    })
}

impl TypeLegalizer<'_, '_> {
    /// The lanes of a vector, or pieces of memory, as the bits of one integer. In big-endian order the first is
    /// highest.
    pub(crate) fn pack(&mut self, lanes: &[Number]) -> Number {
        let mut lanes: SmallVec<[Number; 4]> = lanes.iter().map(|lane| self.bits_of(lane)).collect();
        if self.graph.is_big_endian() {
            lanes.reverse();
        }
        if let [lane] = &lanes[..] { lane.clone() } else { self.concatenate(&lanes) }
    }

    /// Appends the parts of a scalar or a vector whose lanes are `stride` bits apart in `packed`.
    pub(crate) fn unpack(&mut self, packed: &Number, ty: Type, stride: u32, parts: &mut Values) {
        let count = ty.lanes().max(1);
        for lane in 0..count {
            let position = if self.graph.is_big_endian() { count - 1 - lane } else { lane };
            let bits = self.extract_bits(packed, position * stride, self.graph.lane_bits(ty));
            let lane = self.with_bits(ty.scalar(), bits);
            self.append_lane(&lane, parts);
        }
    }

    /// Whether each part of a member is by itself in memory, and fills its bytes.
    fn is_piecewise(&self, member: &Member, access: Access) -> bool {
        self.graph.lane_bits(member.ty).is_multiple_of(member.part.bits().max(8)) && access.ordering.is_none()
    }

    pub(crate) fn load_member(&mut self, member: &Member, address: Value, access: Access, parts: &mut Values) {
        if self.is_piecewise(member, access) {
            let first = parts.len();
            let offsets = (0..member.count as u64).map(|index| member.offset + index * u64::from(member.part.bytes()));
            parts.extend(offsets.map(|offset| self.graph.load_at(member.part, address, offset, access)));
            self.graph.order_as_in_memory(member, &mut parts[first..]);
            return;
        }
        let lane_bits = self.graph.lane_bits(member.ty);
        let bytes = (lane_bits * member.ty.lanes().max(1)).div_ceil(8);
        let mut pieces = SmallVec::<[Number; 4]>::new();
        for (offset, ty) in chunks(bytes.into(), self.graph.word_type, false) {
            pieces.push(Number::single(ty.bits(), self.graph.load_at(ty, address, member.offset + offset, access)));
        }
        let packed = self.pack(&pieces);
        self.unpack(&packed, member.ty, lane_bits, parts);
    }

    pub(crate) fn store_member(&mut self, member: &Member, parts: &[Value], address: Value, access: Access) {
        if self.is_piecewise(member, access) {
            let mut parts = Values::from_slice(parts);
            self.graph.order_as_in_memory(member, &mut parts);
            for (index, part) in (0..).zip(parts) {
                self.graph.store_at(part, address, member.offset + index * u64::from(member.part.bytes()), access);
            }
            return;
        }
        let lanes = self.lanes(member.ty, parts);
        let packed = self.pack(&lanes);
        let padded = self.resize(Op::ZEXT, &packed, packed.bits.next_multiple_of(8));
        let bytes = padded.bits / 8;
        for (offset, ty) in chunks(bytes.into(), self.graph.word_type, false) {
            let below = self.graph.offset_of_part(bytes, ty.bytes(), offset as u32);
            let piece = self.extract_bits(&padded, 8 * below, ty.bits());
            self.graph.store_at(piece.low(), address, member.offset + offset, access);
        }
    }

    /// False if the block is too long.
    pub fn copy_inline(&mut self, to: Value, from: Value, size: u64, may_overlap: bool, access: Access) -> bool {
        if size > MAX_INLINE_ACCESSES * u64::from(self.graph.copy_bytes()) {
            return false;
        }
        // Overlapping blocks are read whole first. Otherwise a few loads at a time hide each other's latency.
        let chunks: SmallVec<[_; 8]> = chunks(size, Ty::of_bytes(self.graph.copy_bytes()), true).collect();
        for batch in chunks.chunks(if may_overlap { usize::MAX } else { 4 }) {
            let values: Values =
                batch.iter().map(|&(offset, ty)| self.graph.load_at(ty, from, offset, access)).collect();
            for (&(offset, _), value) in batch.iter().zip(values) {
                self.graph.store_at(value, to, offset, access);
            }
        }
        true
    }

    /// False if the block is longer than `limit` times what is usually worth it.
    pub(crate) fn fill_inline(&mut self, to: Value, byte: Value, size: u64, limit: u64, access: Access) -> bool {
        if size > 2 * MAX_INLINE_ACCESSES * u64::from(self.graph.copy_bytes()) * limit {
            return false;
        }
        let low_byte = self.graph.resize(Op::ZEXT, byte, Ty::I8);
        let word = self.graph.resize(Op::ZEXT, byte, self.graph.word_type);
        let word = self.graph.binary_with(Op::MUL, word, 0x0101_0101_0101_0101);
        for (offset, ty) in chunks(size, Ty::of_bytes(self.graph.copy_bytes()), true) {
            let value = if ty.is_vector() {
                let bytes = self.graph.splat(Ty::I8.filling(ty.bytes()), low_byte);
                self.graph.view(bytes, ty)
            } else {
                self.graph.resize(Op::ZEXT, word, ty)
            };
            self.graph.store_at(value, to, offset, access);
        }
        true
    }

    /// Whether two blocks differ, unless they are too long.
    pub(crate) fn differ_inline(&mut self, a: Value, b: Value, size: u64) -> Option<Value> {
        let word_type = self.graph.word_type;
        if size > MAX_COMPARED_WORDS * u64::from(word_type.bytes()) {
            return None;
        }
        let widest = self.graph.integer_part_type(8 * size as u32);
        let mut any = None;
        for (offset, ty) in chunks(size, word_type, true) {
            let [x, y] = [a, b].map(|address| self.graph.load_at(ty, address, offset, Access::default()));
            let difference = self.graph.binary(Op::XOR, x, y);
            let difference = self.graph.resize(Op::ZEXT, difference, widest);
            any = Some(any.map_or(difference, |any| self.graph.binary(Op::OR, any, difference)));
        }
        Some(self.graph.compare_with(Op::NE, any?, 0))
    }
}
