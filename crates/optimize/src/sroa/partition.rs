//! Decides where to cut each alloca, and what type each piece has.
//!
//! It is cut wherever an access starts or ends, except inside a pointer, a float or a vector. Allocas that are copied
//! to each other are cut alike, so that the copy is one of values.

use dagr_ir::{Kind, Type, Types};

use super::slices::{Bytes, Candidate, Field, Piece, Slices};

/// How often the copies are gone through, forwards and backwards in turn.
const MAX_SWEEPS: usize = 4;
/// An alloca that has this many fields takes no more from others, and gives none.
const MAX_SHARED_FIELDS: usize = 64;
/// A larger part that is only ever copied or filled stays in memory.
const MAX_GAP_BYTES: u32 = 32;
/// No larger piece is taken apart with shifts.
const MAX_PACKED_BYTES: u32 = 16;
/// Each mem intrinsic and lifetime marker becomes an access to each piece. This bounds those, for each that there was.
const MAX_EXPANSION: usize = 64;

/// Tells whether any candidate is to be rewritten.
pub fn run(types: &Types, slices: &mut Slices) -> bool {
    for candidate in &mut slices.candidates {
        sort_fields(&mut candidate.fields);
    }
    for sweep in 0..MAX_SWEEPS {
        let mut has_changed = false;
        for index in 0..slices.copies.len() {
            let index = if sweep % 2 == 0 { index } else { slices.copies.len() - 1 - index };
            let [a, b] = slices.copies[index].ends;
            has_changed |= share_fields(&mut slices.candidates, a, b);
            has_changed |= share_fields(&mut slices.candidates, b, a);
        }
        if !has_changed {
            break;
        }
    }
    for candidate in slices.candidates.iter_mut().filter(|candidate| !candidate.is_rejected) {
        candidate.is_rejected = cut(types, candidate).is_none();
    }
    slices.candidates.iter().any(|candidate| !candidate.is_rejected)
}

/// Of the fields that have the same bytes, the type that a piece should have comes first.
fn sort_fields(fields: &mut Vec<Field>) {
    let preference =
        |ty: Type| (!ty.is_vector(), !ty.is_pointer(), !ty.is_float(), ty.kind() as u8, u32::MAX - ty.bits());
    fields.sort_unstable_by_key(|field| (field.bytes, preference(field.ty), field.ty.lanes()));
    fields.dedup();
}

/// Gives one end of a copy the fields that the other has. Tells whether any were new to it.
fn share_fields(
    candidates: &mut [Candidate],
    (from, source): (usize, Bytes),
    (to, destination): (usize, Bytes),
) -> bool {
    let Ok([from, to]) = candidates.get_disjoint_mut([from, to]) else { return false };
    let old_count = to.fields.len();
    if from.is_rejected || to.is_rejected || from.fields.len().max(old_count) > MAX_SHARED_FIELDS {
        return false;
    }
    for field in from.fields.iter().filter(|field| source.contains(field.bytes)) {
        let bytes = Bytes::new(field.bytes.start - source.start + destination.start, field.bytes.size());
        to.fields.push(Field { bytes, ty: field.ty });
    }
    sort_fields(&mut to.fields);
    to.fields.len() > old_count
}

/// Whether a value of this type has the same bits as an integer that `bitcast` or `ptrtoint` makes of it.
pub fn has_plain_bits(ty: Type) -> bool {
    match ty.kind() {
        Kind::Int => !ty.is_vector() || ty.bits().is_multiple_of(8),
        Kind::Pointer => ty == Type::PTR,
        Kind::X86Fp80 | Kind::PpcFp128 => false,
        _ => true,
    }
}

/// Finds a candidate's pieces. Fails if it had better stay as it is.
fn cut(types: &Types, candidate: &mut Candidate) -> Option<()> {
    candidate.transfers.sort_unstable();
    let cuts = cut_points(candidate);
    let mut fields = Coverage::new(candidate.fields.iter().map(|field| field.bytes));
    let mut transfers = Coverage::new(candidate.transfers.iter().copied());
    let mut pieces = Vec::new();
    let mut add = |bytes: Bytes, ty: Option<Type>| pieces.push(Piece { bytes, ty, alloca: candidate.alloca });
    for pair in cuts.windows(2) {
        let bytes = Bytes { start: pair[0], end: pair[1] };
        if fields.covers(bytes.start) {
            add(bytes, Some(type_of_piece(&candidate.fields, bytes)?));
        } else if transfers.covers(bytes.start) && bytes.size() > MAX_GAP_BYTES {
            add(bytes, None);
        } else if transfers.covers(bytes.start) {
            for word in words(bytes, types.data_layout.word_bytes()) {
                add(word, Some(Type::int(8 * word.size())));
            }
        }
    }
    candidate.pieces = pieces;

    let is_useless = !candidate.pieces.is_empty() && candidate.pieces.iter().all(|piece| piece.ty.is_none());
    let expanded = candidate.transfers.len() + candidate.marker_count;
    let is_too_costly = candidate.pieces.len() * expanded > MAX_EXPANSION * (candidate.fields.len() + expanded);
    let can_access_all = candidate.fields.iter().all(|&field| can_access(candidate, field))
        && candidate.transfers.iter().all(|&bytes| can_transfer(candidate, bytes));
    if is_useless || is_too_costly || !can_access_all { None } else { Some(()) }
}

/// A vector that fits a word is usually a pair of floats, which a calling convention has made of a struct.
fn is_splittable(field: &Field) -> bool {
    const MAX_VECTOR_BYTES: u32 = 8;
    field.ty.is_scalar_int() || field.ty.is_vector() && field.ty.is_float() && field.bytes.size() <= MAX_VECTOR_BYTES
}

fn cut_points(candidate: &Candidate) -> Vec<u32> {
    let ranges = candidate.fields.iter().map(|field| field.bytes).chain(candidate.transfers.iter().copied());
    let mut cuts: Vec<u32> = ranges.flat_map(|bytes| [bytes.start, bytes.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let whole = candidate.fields.iter().filter(|field| !is_splittable(field));
    let mut interiors = Coverage::new(whole.map(|field| Bytes { start: field.bytes.start + 1, end: field.bytes.end }));
    cuts.retain(|&cut| !interiors.covers(cut));
    cuts
}

/// Tells which offsets are in any of some ranges. Both come in ascending order.
struct Coverage<I: Iterator> {
    ranges: std::iter::Peekable<I>,
    /// The furthest end of the ranges that have been passed.
    end: u32,
}

impl<I: Iterator<Item = Bytes>> Coverage<I> {
    fn new(ranges: I) -> Self {
        Self { ranges: ranges.peekable(), end: 0 }
    }

    fn covers(&mut self, offset: u32) -> bool {
        while let Some(range) = self.ranges.next_if(|range| range.start <= offset) {
            self.end = self.end.max(range.end);
        }
        offset < self.end
    }
}

/// That of an access to just those bytes, or else an integer.
fn type_of_piece(fields: &[Field], bytes: Bytes) -> Option<Type> {
    let first = fields.partition_point(|field| field.bytes < bytes);
    match fields.get(first) {
        Some(field) if field.bytes == bytes => {
            // A truth value that is copied as a byte may have other bits set, if it is a member of a union.
            Some(if field.ty.is_scalar_int() { Type::int(8 * bytes.size()) } else { field.ty })
        }
        _ if bytes.size() <= MAX_PACKED_BYTES => Some(Type::int(8 * bytes.size())),
        _ => None,
    }
}

/// Divides a range into aligned powers of two, of at most a word.
pub fn words(bytes: Bytes, word_bytes: u32) -> impl Iterator<Item = Bytes> {
    let mut start = bytes.start;
    std::iter::from_fn(move || {
        let largest = 1 << (bytes.end - start).checked_ilog2()?;
        let word = Bytes::new(start, word_bytes.min(largest).min(1 << start.trailing_zeros().min(u32::BITS - 1)));
        start = word.end;
        Some(word)
    })
}

fn can_access(candidate: &Candidate, field: Field) -> bool {
    candidate.pieces_in(field.bytes).iter().all(|piece| {
        let ty = piece.ty.expect("a field is in no gap");
        let is_cheap =
            piece.bytes.size() <= MAX_PACKED_BYTES || field.bytes == piece.bytes || is_lane(piece, field.bytes);
        ty == field.ty && piece.bytes == field.bytes || has_plain_bits(ty) && has_plain_bits(field.ty) && is_cheap
    })
}

/// The other side of a copy may be cut anywhere, so any piece may have to be taken apart.
fn can_transfer(candidate: &Candidate, bytes: Bytes) -> bool {
    candidate.pieces_in(bytes).iter().all(|piece| piece.ty.is_none_or(has_plain_bits))
}

/// Whether some bytes of a piece are one lane of it, when it is seen as a vector of integers.
pub fn is_lane(piece: &Piece, bytes: Bytes) -> bool {
    let size = bytes.size();
    piece.ty.is_some_and(Type::is_vector)
        && piece.bytes.contains(bytes)
        && matches!(size, 1 | 2 | 4 | 8)
        && size < piece.bytes.size()
        && piece.bytes.size() / size <= Type::MAX_LANES
        && piece.bytes.size().is_multiple_of(size)
        && (bytes.start - piece.bytes.start).is_multiple_of(size)
}
