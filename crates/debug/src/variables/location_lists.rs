//! Location lists: joins the locations of a variable's fragments into one expression for each range of positions.

use dagr_ir::{DataLayout, Span};
use smallvec::SmallVec;

use super::fragments::ALL_BITS;
use crate::expression::ExpressionWriter;
use crate::function_info::{FunctionInfo, LocationEntry};

/// Where a fragment of a variable is between two positions.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub positions: Span,
    pub bits: Span,
    pub expression: Span,
}

/// Adds an entry for each range of positions over which the same pieces hold, and tells where the entries are. The
/// pieces are sorted by their starts, and their expressions are in `expressions`.
pub(super) fn build(
    mut pieces: &[Piece],
    expressions: &[u8],
    data_layout: DataLayout,
    info: &mut FunctionInfo,
) -> Span {
    let first_entry = info.locations.len();
    // Sorted by their bits.
    let mut active = SmallVec::<[Piece; 4]>::new();
    let mut position = 0;
    loop {
        active.retain(|piece| piece.positions.end > position);
        if active.is_empty() {
            let Some(next) = pieces.first() else { break };
            position = next.positions.start;
        }
        while let [next, later @ ..] = pieces
            && next.positions.start <= position
        {
            active.insert(active.partition_point(|piece| piece.bits.start < next.bits.start), *next);
            pieces = later;
        }
        let next_start = pieces.first().map(|piece| piece.positions.start);
        let end = active.iter().map(|piece| piece.positions.end).chain(next_start).min().expect("one is active");

        let start = info.expressions.len();
        compose(&active, expressions, &mut ExpressionWriter { out: &mut info.expressions, data_layout });
        let expression = Span::new(start, info.expressions.len());
        match info.locations[first_entry..].last_mut() {
            Some(last)
                if last.positions.end == position
                    && info.expressions[last.expression.range()] == info.expressions[expression.range()] =>
            {
                last.positions.end = end;
                info.expressions.truncate(start);
            }
            _ => info.locations.push(LocationEntry { positions: Span { start: position, end }, expression }),
        }
        position = end;
    }
    Span::new(first_entry, info.locations.len())
}

/// Writes a composite location, with an empty piece for each gap. A piece that overlaps an earlier one is left out.
fn compose(pieces: &[Piece], expressions: &[u8], writer: &mut ExpressionWriter) {
    let mut bits_done = 0;
    for piece in pieces {
        let Some(gap) = piece.bits.start.checked_sub(bits_done) else { continue };
        if gap > 0 {
            writer.piece(gap);
        }
        writer.out.extend_from_slice(&expressions[piece.expression.range()]);
        if piece.bits != ALL_BITS {
            writer.piece(piece.bits.len() as u32);
        }
        bits_done = piece.bits.end;
    }
}
