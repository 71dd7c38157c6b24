//! Encodings for instruction sets whose instructions are words of 32 bits.
//!
//! An encoding is a short sequence of words with their constant bits, and a list of the fields that operands fill in.
//! Most fields are plain bits of an operand. A target computes the others, and has a type `C` that describes them.

use dagr_ir::ByteOrder;
use dagr_machine::{At, Operand, Reference};

pub(crate) const WORD_BYTES: u32 = 4;
const MAX_WORDS: usize = 8;
const MAX_FIELDS: usize = 18;

/// `width` bits of an operand, from its bit `lowest` up, which go to bit `shift` of a word.
#[derive(Clone, Copy)]
pub(crate) struct BitField {
    pub operand: At,
    pub lowest: u8,
    pub width: u8,
    pub shift: u8,
}

impl BitField {
    #[inline]
    pub fn place(self, value: u32) -> u32 {
        let mask = (1 << self.width) - 1;
        (value >> self.lowest & mask) << self.shift
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Field<C> {
    Bits(BitField),
    Computed(C),
}

#[derive(Clone, Copy)]
pub(crate) struct Words<C> {
    /// The constant bits of each word.
    pub bits: [u32; MAX_WORDS],
    /// Each field, after the index of its word.
    fields: [(u8, Field<C>); MAX_FIELDS],
    word_count: u8,
    field_count: u8,
}

impl<C: Copy> Words<C> {
    pub const EMPTY: Self = {
        let unused = Field::Bits(BitField { operand: At::Fixed(0), lowest: 0, width: 0, shift: 0 });
        Self { bits: [0; MAX_WORDS], fields: [(0, unused); MAX_FIELDS], word_count: 0, field_count: 0 }
    };

    pub const fn push_word(&mut self, bits: u32) {
        self.bits[self.word_count as usize] = bits;
        self.word_count += 1;
    }

    /// Adds a field to the last word.
    pub const fn push_field(&mut self, field: Field<C>) {
        self.fields[self.field_count as usize] = (self.word_count.saturating_sub(1), field);
        self.field_count += 1;
    }

    pub const fn last_word(&mut self) -> &mut u32 {
        &mut self.bits[self.word_count as usize - 1]
    }

    #[inline]
    pub fn fields(&self) -> &[(u8, Field<C>)] {
        &self.fields[..self.field_count.into()]
    }

    /// Appends the words of the sequence, given their finished bits.
    #[inline]
    pub fn append(&self, finished: &Finished, order: ByteOrder, bytes: &mut Vec<u8>) {
        for &word in &finished[..self.word_count.into()] {
            append_word(word, order, bytes);
        }
    }
}

/// The words of a sequence with their operands filled in.
pub(crate) type Finished = [u32; MAX_WORDS];

#[inline]
pub(crate) fn append_word(word: u32, order: ByteOrder, bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(&match order {
        ByteOrder::Little => word.to_le_bytes(),
        ByteOrder::Big => word.to_be_bytes(),
    });
}

/// Fills `length` bytes with an instruction.
pub(crate) fn pad_with(nop: u32, length: u32, order: ByteOrder, bytes: &mut Vec<u8>) {
    for _ in 0..length / WORD_BYTES {
        append_word(nop, order, bytes);
    }
}

/// The symbol that an operand must be.
#[inline]
pub(crate) fn reference(operands: &[Operand], at: At) -> Reference {
    let Operand::Symbol(to) = operands[at.index()] else { unreachable!("a relocated operand is a symbol") };
    to
}
