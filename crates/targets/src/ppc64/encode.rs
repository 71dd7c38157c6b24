//! The machine code encoder. It makes the same words that GNU `as` makes of each instruction's assembly.
//!
//! The instruction formats are in `descriptions/0-formats.dagr`. This file computes the fields that are more than
//! plain bits of an operand: addressing modes, conditions and branch offsets.

use dagr_machine::{At, Code, Encoder, Libcall, Opcode, Operand, Reference, Relocation, Symbol, Via};

use super::Ppc64;
use super::isa::{ENCODINGS, ISEL, NOP, RelocationKind};
use crate::words::{self, BitField, Field, WORD_BYTES, Words, append_word};

/// The low bits of a register's index are its number within its bank.
pub(super) const REGISTER_MASK: u8 = 31;

/// The lowest bits of the fields that are computed here, by their names in the formats.
const PO: u32 = 26;
const BO: u32 = 21;
const RA: u32 = 16;
const BI: u32 = 16;
const RB: u32 = 11;
const XO: u32 = 1;

/// Primary opcodes.
const NO_DISPLACED_FORM: u32 = 0;
const BRANCH_CONDITIONAL: u32 = 16;
const BRANCH: u32 = 18;
const INDEXED_ACCESS: u32 = 31;
/// The loads and stores from here up have the DS form, but for `lxv` and `stxv`, which have the DQ form.
const FIRST_DS_FORM: u32 = 58;
const VECTOR_ACCESS: u32 = 61;

/// Extended opcodes.
const CROR: u32 = 449;
const CRNOR: u32 = 33;
const SETBC: u32 = 384;
const SETBCR: u32 = 416;

/// In `st_other`: the local entry point is two instructions after the global one.
const LOCAL_ENTRY_AT_8: u8 = 3 << 5;
/// In `st_other`: there is only one entry point, and r2 is not preserved.
const CHANGES_TOC: u8 = 1 << 5;

/// The code of [`BRANCH_COUNTED`](super::isa::BRANCH_COUNTED) while the count is not zero.
pub(super) const COUNTING: u32 = 8;

pub(super) const TARGET_SYMBOLS: &[&str] = &[".TOC."];
/// What the TOC pointer holds. The linker defines it.
const TOC_BASE: Symbol = Symbol::OfTarget(0);
const TLS_GET_ADDR: Symbol = Symbol::Libcall(Libcall::named("__tls_get_addr"));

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
    SetsByCondition(At),
    CopiesCondition(At),
    Relocated { operand: At, kind: RelocationKind },
    RelativeTlsMarker(At),
    CallsTlsGetAddr(RelocationKind),
    GlobalEntry,
    ChangesToc,
}

/// The methods that descriptions call.
impl Encoding {
    pub(super) const NONE: Self = Self { words: Words::EMPTY };

    pub(super) const fn word(mut self, bits: u32) -> Self {
        self.words.push_word(bits);
        self
    }

    pub(super) const fn field(mut self, operand: At, lowest: u8, width: u8, shift: u8) -> Self {
        self.words.push_field(Field::Bits(BitField { operand, lowest, width, shift }));
        self
    }

    const fn computed(mut self, field: Computed) -> Self {
        self.words.push_field(Field::Computed(field));
        self
    }

    /// The index of a lane, modulo the number of lanes, in the place of `ra`.
    pub(super) const fn lane_index(self, operand: At, lane_count: u8) -> Self {
        self.field(operand, 0, lane_count.ilog2() as u8, RA as u8)
    }

    /// Sets the base and the displacement. With an index, the word becomes the X form with this extended opcode.
    pub(super) const fn address(self, operand: At, indexed_opcode: u16) -> Self {
        self.computed(Computed::Address { operand, indexed_opcode })
    }

    /// Sets `bo` and `bi`.
    pub(super) const fn branch_condition(self, operand: At) -> Self {
        self.computed(Computed::BranchCondition(operand))
    }

    /// Sets the bit that `setbc` tests. For one that must be clear, the word becomes `setbcr`.
    pub(super) const fn sets_by_condition(self, operand: At) -> Self {
        self.computed(Computed::SetsByCondition(operand))
    }

    /// Sets both inputs of `cror`. For a bit that must be clear, the word becomes `crnor`.
    pub(super) const fn copies_condition(self, operand: At) -> Self {
        self.computed(Computed::CopiesCondition(operand))
    }

    pub(super) const fn relocated(self, kind: RelocationKind, operand: At) -> Self {
        self.computed(Computed::Relocated { operand, kind })
    }

    /// The marker of a PC-relative sequence, which the linker tells from the usual one by its being one byte off.
    pub(super) const fn relative_tls_marker(self, operand: At) -> Self {
        self.computed(Computed::RelativeTlsMarker(operand))
    }

    pub(super) const fn calls_tls_get_addr(self, kind: RelocationKind) -> Self {
        self.computed(Computed::CallsTlsGetAddr(kind))
    }

    /// Relocates the two words that compute the TOC pointer, and gives the function a local entry point after them.
    pub(super) const fn global_entry(self) -> Self {
        self.computed(Computed::GlobalEntry)
    }

    /// Marks the function's symbol. There is no word.
    pub(super) const fn changes_toc(self) -> Self {
        self.computed(Computed::ChangesToc)
    }
}

impl Encoding {
    pub(super) fn of(opcode: Opcode) -> &'static Self {
        &ENCODINGS[usize::from(opcode.0)]
    }

    /// What the displacement of its address must be a multiple of. `None` if it has only an indexed form.
    pub(super) fn offset_unit(&self) -> Option<i64> {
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
        let direct = |symbol, offset| Reference { symbol, offset, via: Via::Direct };
        let mut relocate = |offset, kind: RelocationKind, to| {
            code.relocations.push(Relocation { offset, kind: kind as u16, to });
        };
        match self {
            Self::Address { operand, indexed_opcode } => {
                *word = with_address(*word, &operands[operand.index()..], indexed_opcode.into());
            }
            Self::BranchCondition(operand) => *word |= condition(operand).branch_bits(),
            Self::SetsByCondition(operand) => {
                let condition = condition(operand);
                *word |= condition.bit() << BI;
                if condition.wants_clear() {
                    *word ^= (SETBC ^ SETBCR) << XO;
                }
            }
            Self::CopiesCondition(operand) => {
                let condition = condition(operand);
                *word |= condition.bit() << RA | condition.bit() << RB;
                if condition.wants_clear() {
                    *word ^= (CROR ^ CRNOR) << XO;
                }
            }
            Self::Relocated { operand, kind } => relocate(offset, kind, words::reference(operands, operand)),
            Self::RelativeTlsMarker(operand) => {
                relocate(offset + 1, RelocationKind::TlsMarker, words::reference(operands, operand));
            }
            Self::CallsTlsGetAddr(kind) => relocate(offset, kind, direct(TLS_GET_ADDR, 0)),
            Self::GlobalEntry => {
                // Both halves are of the distance from the first word.
                relocate(offset - WORD_BYTES, RelocationKind::RelativeHigh, direct(TOC_BASE, 0));
                relocate(offset, RelocationKind::RelativeLow, direct(TOC_BASE, WORD_BYTES as i32));
                code.symbol_flags = LOCAL_ENTRY_AT_8;
            }
            Self::ChangesToc => code.symbol_flags = CHANGES_TOC,
        }
    }
}

/// A register's number within its bank, or an immediate.
fn number(operand: Operand) -> u32 {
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
pub(super) struct Condition(pub u32);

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

/// `isel` can only test for a bit that is set, so its values may change places. Its condition becomes that bit's number.
pub(super) fn isel_operands(operands: &[Operand]) -> [Operand; 4] {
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

impl Encoder for Ppc64 {
    const LOOP_ALIGN: u32 = 16;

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
        words.append(&finished, &mut code.bytes);
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        if opcode == Opcode::JUMP || i16::try_from(distance).is_ok() { WORD_BYTES } else { 2 * WORD_BYTES }
    }

    /// A long conditional branch skips a jump on the opposite condition.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        if opcode == Opcode::JUMP {
            return append_word(jump(distance), bytes);
        }
        let condition = Condition(number(operands[1]));
        if size == WORD_BYTES {
            append_word(conditional_branch(condition, distance), bytes);
        } else {
            append_word(conditional_branch(condition.inverted(), size.into()), bytes);
            append_word(jump(distance - i64::from(WORD_BYTES)), bytes);
        }
    }

    fn pad(length: u32, bytes: &mut Vec<u8>) {
        words::pad_with(Encoding::of(NOP).words.bits[0], length, bytes);
    }
}
