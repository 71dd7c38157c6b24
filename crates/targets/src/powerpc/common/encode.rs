//! The machine code encoder. It makes the same words that GNU `as` makes of each instruction's assembly.
//!
//! The instruction formats are in `descriptions/0-formats.dagr`. This file computes the fields that are more than
//! plain bits of an operand: addressing modes, conditions and branch offsets.

use dagr_machine::{At, Code, Encoder, Opcode, Operand, Reference, Relocation};

use super::isa::{ENCODINGS, ISEL, NOP, RelocationKind};
use super::size::{self, BYTE_ORDER, OwnField, Processor, offset_in_word};
use crate::words::{self, BitField, Field, WORD_BYTES, Words, append_word};

/// The low bits of a register's index are its number within its bank.
pub(crate) const REGISTER_MASK: u8 = 31;

/// The lowest bits of the fields that are computed here, by their names in the formats.
const PO: u32 = 26;
const BO: u32 = 21;
pub(crate) const RA: u32 = 16;
pub(crate) const BI: u32 = 16;
const RB: u32 = 11;
pub(crate) const XO: u32 = 1;

/// Primary opcodes.
const NO_DISPLACED_FORM: u32 = 0;
const BRANCH_CONDITIONAL: u32 = 16;
const BRANCH: u32 = 18;
const INDEXED_ACCESS: u32 = 31;
/// The loads and stores from here up have the DS form, but for `lxv` and `stxv`, which have the DQ form.
const FIRST_DS_FORM: u32 = 58;
const VECTOR_ACCESS: u32 = 61;

/// The bit for equality in cr0, and the first bit of cr1.
pub(crate) const CR0_EQUAL: u32 = 2;
const CR1: u32 = 4;

/// The code of [`BRANCH_COUNTED`](super::isa::BRANCH_COUNTED) while the count is not zero.
pub(crate) const COUNTING: u32 = 8;

/// What the `encode` clause of a description builds. A format adds a word, and the other methods complete that word.
#[derive(Clone, Copy)]
pub struct Encoding {
    words: Words<Computed>,
}

/// A field that is more than plain bits of an operand. The method of the same name describes each.
#[derive(Clone, Copy)]
enum Computed {
    Address { operand: At, indexed_opcode: u16 },
    BranchCondition(At),
    Joins(At),
    Relocated { operand: At, kind: RelocationKind },
    Own(OwnField),
}

/// The methods that descriptions call.
impl Encoding {
    pub(crate) const NONE: Self = Self { words: Words::EMPTY };

    pub(crate) const fn word(mut self, bits: u32) -> Self {
        self.words.push_word(bits);
        self
    }

    pub(crate) const fn field(mut self, operand: At, lowest: u8, width: u8, shift: u8) -> Self {
        self.words.push_field(Field::Bits(BitField { operand, lowest, width, shift }));
        self
    }

    const fn computed(mut self, field: Computed) -> Self {
        self.words.push_field(Field::Computed(field));
        self
    }

    /// Sets the base and the displacement. With an index, the word becomes the X form with this extended opcode.
    pub(crate) const fn address(self, operand: At, indexed_opcode: u16) -> Self {
        self.computed(Computed::Address { operand, indexed_opcode })
    }

    /// Sets `bo` and `bi`.
    pub(crate) const fn branch_condition(self, operand: At) -> Self {
        self.computed(Computed::BranchCondition(operand))
    }

    /// Makes the word the [`Logic`] that joins a condition to the one in the next operand.
    pub(crate) const fn joins(self, operand: At) -> Self {
        self.computed(Computed::Joins(operand))
    }

    pub(crate) const fn relocated(self, kind: RelocationKind, operand: At) -> Self {
        self.computed(Computed::Relocated { operand, kind })
    }

    /// For the methods that only one size has.
    pub(crate) const fn own(self, field: OwnField) -> Self {
        self.computed(Computed::Own(field))
    }
}

impl Encoding {
    pub(crate) fn of(opcode: Opcode) -> &'static Self {
        &ENCODINGS[usize::from(opcode.0)]
    }

    /// What the displacement of its address must be a multiple of. `None` if it has only an indexed form.
    pub(crate) fn offset_unit(&self) -> Option<i64> {
        match self.words.bits[0] >> PO {
            NO_DISPLACED_FORM => None,
            VECTOR_ACCESS => Some(16),
            FIRST_DS_FORM.. => Some(4),
            _ => Some(1),
        }
    }
}

impl Computed {
    /// Completes `word`, which goes at `offset` in the code.
    #[inline]
    fn apply(self, word: &mut u32, offset: u32, operands: &[Operand], code: &mut Code) {
        let condition = |operand: At| Condition(number(operands[operand.index()]));
        match self {
            Self::Address { operand, indexed_opcode } => {
                let address = &operands[operand.index()..];
                *word = with_address(*word, address, indexed_opcode.into());
                if let Operand::Symbol(to) = address[2] {
                    relocate(code, offset, RelocationKind::AbsoluteLow, to);
                }
            }
            Self::BranchCondition(operand) => *word |= condition(operand).branch_bits(),
            Self::Joins(operand) => {
                const TABLE: u32 = XO + 5;
                let table = (*word >> TABLE) & 15;
                let logic = Logic::joining(table, &operands[operand.index()..]);
                *word ^= (table ^ logic.table) << TABLE | logic.first << RA | logic.second << RB;
            }
            Self::Relocated { operand, kind } => relocate(code, offset, kind, words::reference(operands, operand)),
            Self::Own(field) => field.apply(word, offset, operands, code),
        }
    }
}

/// Adds a relocation for the word at `offset`.
pub(crate) fn relocate(code: &mut Code, offset: u32, kind: RelocationKind, to: Reference) {
    code.relocations.push(Relocation { offset: offset + offset_in_word(kind), kind: kind as u16, to });
}

/// A register's number within its bank, or an immediate.
pub(crate) fn number(operand: Operand) -> u32 {
    match operand {
        Operand::Imm(value) => value as u32,
        _ => operand.as_physical().map_or(0, |register| u32::from(register.0 & REGISTER_MASK)),
    }
}

/// Completes a load or a store, which is given in its displaced form.
#[inline]
fn with_address(word: u32, address: &[Operand], indexed_opcode: u32) -> u32 {
    const RT_MASK: u32 = 31 << 21;
    let &[base, index, displacement, ..] = address else { unreachable!("an address has three fields") };
    if index == Operand::None {
        return word | number(base) << RA | number(displacement) & 0xffff;
    }
    let tx = u32::from(word >> PO == VECTOR_ACCESS);
    INDEXED_ACCESS << PO | word & RT_MASK | number(base) << RA | number(index) << RB | indexed_opcode << XO | tx
}

/// A condition code: twice the number of a bit of cr0, or [`COUNTING`], plus one for the opposite.
#[derive(Clone, Copy)]
pub(crate) struct Condition(pub u32);

impl Condition {
    pub fn bit(self) -> u32 {
        self.0 >> 1
    }

    pub fn wants_clear(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn inverted(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The fields `bo` and `bi` of a conditional branch.
    pub fn branch_fields(self) -> (u32, u32) {
        const IF_CLEAR: u32 = 4;
        const IF_SET: u32 = 12;
        const WHILE_COUNTING: u32 = 16;
        const WHEN_COUNTED_OUT: u32 = 18;
        if self.0 >= COUNTING {
            (if self.wants_clear() { WHEN_COUNTED_OUT } else { WHILE_COUNTING }, 0)
        } else {
            (if self.wants_clear() { IF_CLEAR } else { IF_SET }, self.bit())
        }
    }

    fn branch_bits(self) -> u32 {
        let (bo, bi) = self.branch_fields();
        bo << BO | bi << BI
    }
}

/// A logical instruction on two bits of the condition register.
pub(crate) struct Logic {
    /// Its truth table, which is part of its opcode. Bit `2 * first + second` is the result.
    pub table: u32,
    pub first: u32,
    pub second: u32,
}

impl Logic {
    /// The instructions, with their truth tables.
    pub const NAMES: [(&str, u32); 8] = [
        ("crand", 0b1000),
        ("crnand", 0b0111),
        ("cror", 0b1110),
        ("crnor", 0b0001),
        ("crxor", 0b0110),
        ("creqv", 0b1001),
        ("crandc", 0b0100),
        ("crorc", 0b1101),
    ];

    /// The one that applies a symmetric `table` to a condition in cr0 and a condition in cr1.
    pub fn joining(mut table: u32, conditions: &[Operand]) -> Self {
        let [first, second] = [conditions[0], conditions[1]].map(|code| Condition(number(code)));
        if first.wants_clear() {
            table = (table & 0b0011) << 2 | table >> 2;
        }
        if second.wants_clear() {
            table = (table & 0b0101) << 1 | (table >> 1) & 0b0101;
        }
        // Only the second operand can be complemented by itself.
        if matches!(table, 0b0010 | 0b1011) {
            return Self { table: table ^ 0b0110, first: CR1 + second.bit(), second: first.bit() };
        }
        Self { table, first: first.bit(), second: CR1 + second.bit() }
    }
}

/// `isel` can only test for a bit that is set, so its values may change places. Its condition becomes that bit's
/// number.
pub(crate) fn isel_operands(operands: &[Operand]) -> [Operand; 4] {
    let &[result, then, otherwise, code, ..] = operands else { unreachable!("`isel` has four operands") };
    let condition = Condition(number(code));
    let bit = Operand::Imm(condition.bit().into());
    if condition.wants_clear() { [result, otherwise, then, bit] } else { [result, then, otherwise, bit] }
}

fn jump(distance: i64) -> u32 {
    const OFFSET_MASK: u32 = (1 << 26) - WORD_BYTES;
    BRANCH << PO | distance as u32 & OFFSET_MASK
}

fn conditional_branch(condition: Condition, distance: i64) -> u32 {
    const OFFSET_MASK: u32 = (1 << 16) - WORD_BYTES;
    BRANCH_CONDITIONAL << PO | condition.branch_bits() | distance as u32 & OFFSET_MASK
}

impl Encoder for Processor {
    const LOOP_ALIGN: u32 = size::LOOP_ALIGN;

    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code) {
        let words = &Encoding::of(opcode).words;
        let operands = if opcode == ISEL { &isel_operands(operands) } else { operands };
        let start = code.bytes.len() as u32;
        let mut finished = words.bits;
        for &(index, field) in words.fields() {
            let word = &mut finished[usize::from(index)];
            match field {
                Field::Bits(field) => *word |= field.place(number(operands[field.operand.index()])),
                Field::Computed(field) => field.apply(word, start + WORD_BYTES * u32::from(index), operands, code),
            }
        }
        words.append(&finished, BYTE_ORDER, &mut code.bytes);
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        if opcode == Opcode::JUMP || i16::try_from(distance).is_ok() { WORD_BYTES } else { 2 * WORD_BYTES }
    }

    /// A long conditional branch skips a jump on the opposite condition.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        if opcode == Opcode::JUMP {
            return append_word(jump(distance), BYTE_ORDER, bytes);
        }
        let condition = Condition(number(operands[1]));
        if size == WORD_BYTES {
            append_word(conditional_branch(condition, distance), BYTE_ORDER, bytes);
        } else {
            append_word(conditional_branch(condition.inverted(), size.into()), BYTE_ORDER, bytes);
            append_word(jump(distance - i64::from(WORD_BYTES)), BYTE_ORDER, bytes);
        }
    }

    fn pad(length: u32, bytes: &mut Vec<u8>) {
        words::pad_with(Encoding::of(NOP).words.bits[0], length, BYTE_ORDER, bytes);
    }
}
