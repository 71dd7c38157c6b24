//! A pool's `.eh_frame_hdr`: the sorted table in which an unwinder searches for the FDE of an address.
//!
//! It has an entry for each cell of the pool's code, and a block's entries hold only addresses in that block. So the
//! table stays sorted however blocks come and go, and can be changed while other threads search it for other blocks.

use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use super::pool_library::AREA_BYTES;

const CELL_BYTES: usize = 32;
const HEADER_WORDS: usize = 3;
const COUNT_WORD: usize = 2;
const WORD_BYTES: usize = 4;
pub const TABLE_BYTES: usize = (HEADER_WORDS + 2 * AREA_BYTES / CELL_BYTES) * WORD_BYTES;

/// An FDE starts with its length, a distance to its CIE, and a distance to its function.
const FUNCTION_FIELD: usize = 8;
const LEAST_FDE_BYTES: usize = 16;

// The encodings of pointers.
const PC_RELATIVE: u8 = 0x1b;
const UNSIGNED: u8 = 0x03;
const TABLE_RELATIVE: u8 = 0x3b;

/// An `.eh_frame` with one FDE, which covers no code. Entries that have no function point to that.
#[rustfmt::skip]
pub const EMPTY_FRAMES: [u8; 44] = [
    16, 0, 0, 0,  0, 0, 0, 0,  1, b'z', b'R', 0,  1, 0x78, 0, 1,  PC_RELATIVE, 0, 0, 0,
    16, 0, 0, 0,  24, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0,  0, 0, 0, 0,
    0, 0, 0, 0,
];
const EMPTY_FDE: usize = 20;

/// The start of an empty table that follows [`EMPTY_FRAMES`].
pub fn header() -> Vec<u8> {
    const VERSION: u8 = 1;
    let to_frames = -((EMPTY_FRAMES.len() + WORD_BYTES) as i32);
    [[VERSION, PC_RELATIVE, UNSIGNED, TABLE_RELATIVE], to_frames.to_ne_bytes(), [0; WORD_BYTES]].concat()
}

/// A block needs an entry for its start, and one for each function. `frames` are the ranges of its `.eh_frame`.
pub fn least_code_size(frames: &[Range<usize>]) -> usize {
    CELL_BYTES * (1 + frames.iter().map(|table| table.len() / LEAST_FDE_BYTES).sum::<usize>())
}

pub struct FrameTable {
    pub address: usize,
    /// The distance from the table to the pool's code.
    pub to_code: usize,
}

impl FrameTable {
    fn set_word(&self, index: usize, value: isize) {
        // SAFETY: the table is writable and aligned, and has room for the entries of all the code.
        let word = unsafe { AtomicI32::from_ptr(ptr::with_exposed_provenance_mut(self.address + WORD_BYTES * index)) };
        word.store(value as i32, Ordering::Release);
    }

    /// Both are offsets in the pool's code.
    fn set_entry(&self, cell: usize, function: usize, fde: Option<usize>) {
        let to_empty_fde = EMPTY_FDE as isize - EMPTY_FRAMES.len() as isize;
        self.set_word(HEADER_WORDS + 2 * cell, (self.to_code + function) as isize);
        self.set_word(HEADER_WORDS + 2 * cell + 1, fde.map_or(to_empty_fde, |fde| (self.to_code + fde) as isize));
    }

    /// Adds the entries of a block that follows all the others.
    pub fn extend(&self, block: Range<usize>) {
        self.describe(block.clone(), &[], &[]);
        self.set_word(COUNT_WORD, (block.end / CELL_BYTES) as isize);
    }

    /// Of equal entries the last is found, so those that are spare come first.
    pub fn describe(&self, block: Range<usize>, code: &[u8], frames: &[Range<usize>]) {
        let mut functions = Vec::from_iter(frames.iter().flat_map(|table| functions_of(code, table.clone())));
        functions.sort_unstable();
        let first_function = block.end / CELL_BYTES - functions.len();
        for cell in block.start / CELL_BYTES..first_function {
            self.set_entry(cell, block.start, None);
        }
        for (cell, (function, fde)) in (first_function..).zip(functions) {
            self.set_entry(cell, block.start + function, Some(block.start + fde));
        }
    }
}

/// The offsets of each function and of its FDE. dagr and the assembler both give a function by a distance of 32 bits.
fn functions_of(code: &[u8], table: Range<usize>) -> Vec<(usize, usize)> {
    let word = |at: usize| i32::from_ne_bytes(*code[at..].first_chunk().expect("a record is whole"));
    let mut functions = Vec::new();
    let mut record = table.start;
    while record < table.end && word(record) != 0 {
        let is_fde = word(record + WORD_BYTES) != 0;
        let field = record + FUNCTION_FIELD;
        if is_fde {
            functions.push((field.wrapping_add_signed(word(field) as isize), record));
        }
        record += WORD_BYTES + word(record) as usize;
    }
    functions
}
