//! Describes a source variable whose alloca has been split as fragments, one in each piece.

use dagr_ir::operation::PLUS_UCONST;
use dagr_ir::{Body, Module, Record, Span};

use super::slices::{Candidate, Slices};

/// `mem2reg` then turns the record of a scalar piece into one for each of its values.
pub fn split(module: &Module, slices: &Slices, body: &mut Body) {
    for record in std::mem::take(&mut body.debug.records) {
        let Record { is_address: true, values: [Some(address), None], .. } = record else {
            body.debug.records.push(record);
            continue;
        };
        let Some(pointer) = slices.pointer(address) else {
            body.debug.records.push(record);
            continue;
        };
        let candidate = &slices.candidates[pointer.candidate];
        let offset = match body.debug.operations[record.expression.range()] {
            [] => pointer.offset,
            [PLUS_UCONST, added] => pointer.offset.wrapping_add(added as i64),
            // The alloca holds the variable's address, and is not split.
            _ => {
                body.debug.records.push(record);
                continue;
            }
        };
        if add_fragments(module, candidate, offset, record, &mut body.debug.records).is_none() {
            body.debug.records.push(Record { values: [None; 2], ..record });
        }
    }
}

/// Adds a record for each piece within the variable, which starts `offset` bytes into the candidate.
fn add_fragments(
    module: &Module,
    candidate: &Candidate,
    offset: i64,
    record: Record,
    out: &mut Vec<Record>,
) -> Option<()> {
    let (first_bit, bits) = match record.fragment {
        Some(fragment) => fragment,
        None => (0, module.variable_bits(record.variable)?.try_into().ok()?),
    };
    let to_bits = |bytes: u32| 8 * (i128::from(bytes) - i128::from(offset));
    for piece in &candidate.pieces {
        let (start, end) = (to_bits(piece.bytes.start), to_bits(piece.bytes.end));
        if start < 0 || end > bits.into() {
            continue;
        }
        let size = (end - start) as u32;
        let fragment = if size == bits { record.fragment } else { Some((first_bit.checked_add(start as u32)?, size)) };
        out.push(Record { values: [Some(piece.alloca), None], expression: Span::default(), fragment, ..record });
    }
    Some(())
}
