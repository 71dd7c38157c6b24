//! Turns instructions into words: the same words that GNU `as` makes of their assembly.

use dagr_emit::elf;
use dagr_machine::{At, Code, Encoder, Libcall, Opcode, Operand, Reference, Relocation, Symbol, Via};

use super::Ppc64;
use super::isa::{ENCODINGS, ISEL};

pub(super) const TARGET_SYMBOLS: &[&str] = &[".TOC."];
/// What the TOC pointer holds. The linker defines it.
const TOC_BASE: Symbol = Symbol::OfTarget(0);

const NOP: u32 = 0x6000_0000;
/// The opcode of `lxv` and `stxv`.
const VECTOR_ACCESS: u32 = 61;
/// In `st_other`: the local entry point is two instructions after the global one.
const LOCAL_ENTRY_AT_8: u8 = 3 << 5;
/// There is only one entry point, and r2 is not preserved.
const CHANGES_TOC: u8 = 1 << 5;
/// The code of [`BRANCH_COUNTED`](super::isa::BRANCH_COUNTED) while the count is not zero.
pub(super) const COUNTING: u32 = 8;

/// What the `encode` clause of a description builds. Each form adds a word, and the other methods change the last.
#[derive(Clone, Copy)]
pub struct Encoding {
    words: [u32; 8],
    /// Each with the index of its word.
    fields: [(u8, Field); 18],
    word_count: u8,
    field_count: u8,
}

#[derive(Clone, Copy)]
enum Field {
    /// Five bits, at a shift.
    Small(At, u8),
    /// An immediate modulo a power of two, at a shift.
    Low(At, u8, u8),
    Immediate(At),
    /// Six bits: five at a shift, and the highest at another.
    Split(At, u8, u8),
    /// With the extended opcode of the indexed form.
    Address(At, u16),
    /// The fields of a branch, the bit that `setbc` tests with what inverts it, and both inputs of a `cror`.
    Condition(At),
    Tested(At, u8),
    Copied(At),
    /// The relocation that marks an instruction of a relative sequence, by being one byte off.
    Marked(At),
    ChangesToc,
    Relocated(u8, At),
    CallsLibrary(u8),
    GlobalEntry,
}

impl Encoding {
    pub(super) const NONE: Self =
        Self { words: [0; 8], fields: [(0, Field::GlobalEntry); 18], word_count: 0, field_count: 0 };

    pub(super) const fn word(mut self, bits: u32) -> Self {
        self.words[self.word_count as usize] = bits;
        Self { word_count: self.word_count + 1, ..self }
    }

    pub(super) const fn set(mut self, bits: u32) -> Self {
        self.words[self.word_count as usize - 1] |= bits;
        self
    }

    const fn field(mut self, field: Field) -> Self {
        self.fields[self.field_count as usize] = (self.word_count.saturating_sub(1), field);
        Self { field_count: self.field_count + 1, ..self }
    }

    const fn small(self, at: At, shift: u8) -> Self {
        if let At::Fixed(value) = at { self.set((value as u32) << shift) } else { self.field(Field::Small(at, shift)) }
    }

    const fn start(self, opcode: u32, first: At, second: At) -> Self {
        self.word(opcode << 26).small(first, 21).small(second, 16)
    }

    pub(super) const fn d(self, opcode: u32, first: At, second: At, immediate: At) -> Self {
        self.start(opcode, first, second).field(Field::Immediate(immediate))
    }

    pub(super) const fn x(self, opcode: u32, extended: u32, first: At, second: At, third: At) -> Self {
        self.start(opcode, first, second).small(third, 11).set(extended << 1)
    }

    pub(super) const fn a(self, opcode: u32, extended: u32, first: At, second: At, third: At, fourth: At) -> Self {
        self.x(opcode, extended, first, second, third).small(fourth, 6)
    }

    /// The forms for vectors. To those of VSX, each of their registers is number 32 and up.
    pub(super) const fn vx(self, code: u32, first: At, second: At, third: At) -> Self {
        self.x(4, 0, first, second, third).set(code)
    }

    pub(super) const fn va(self, code: u32, first: At, second: At, third: At, fourth: At) -> Self {
        self.vx(code, first, second, third).small(fourth, 6)
    }

    pub(super) const fn xx2(self, code: u32, first: At, second: At, third: At) -> Self {
        self.x(60, code << 1, first, second, third).set(3)
    }

    pub(super) const fn xx3(self, code: u32, first: At, second: At, third: At) -> Self {
        self.x(60, code << 2, first, second, third).set(7)
    }

    pub(super) const fn low_bits(self, at: At, modulus: u16, shift: u8) -> Self {
        self.field(Field::Low(at, (modulus - 1) as u8, shift))
    }

    pub(super) const fn m(self, opcode: u32, source: At, target: At, amount: At, first: At, last: At) -> Self {
        self.a(opcode, 0, source, target, amount, first).small(last, 1)
    }

    pub(super) const fn md(self, extended: u32, source: At, target: At, amount: At, edge: At) -> Self {
        self.start(30, source, target)
            .field(Field::Split(amount, 11, 1))
            .field(Field::Split(edge, 6, 5))
            .set(extended << 2)
    }

    pub(super) const fn xs(self, extended: u32, source: At, target: At, amount: At) -> Self {
        self.start(31, source, target).field(Field::Split(amount, 11, 1)).set(extended << 2)
    }

    /// The displaced form, with what its offset's two low bits must be, or the indexed form.
    pub(super) const fn memory(self, opcode: u32, low_bits: u32, indexed: u16, register: At, address: At) -> Self {
        self.word(opcode << 26 | low_bits).small(register, 21).field(Field::Address(address, indexed))
    }

    /// An addition or a logical operation into r0. The two kinds keep their results in different fields.
    pub(super) const fn into_scratch(self, extended: u32, a: At, b: At) -> Self {
        if extended == 266 {
            self.x(31, extended, At::Fixed(0), a, b)
        } else {
            self.x(31, extended, a, At::Fixed(0), b)
        }
    }

    pub(super) const fn skip_if(self, condition: At) -> Self {
        self.word(16 << 26 | 8).branches_on(condition)
    }

    pub(super) const fn branches_on(self, condition: At) -> Self {
        self.field(Field::Condition(condition))
    }

    pub(super) const fn tests(self, condition: At, inversion: u8) -> Self {
        self.field(Field::Tested(condition, inversion))
    }

    pub(super) const fn copies(self, condition: At) -> Self {
        self.field(Field::Copied(condition))
    }

    pub(super) const fn marked(self, symbol: At) -> Self {
        self.field(Field::Marked(symbol))
    }

    pub(super) const fn changes_toc(self) -> Self {
        self.field(Field::ChangesToc)
    }

    /// The lowest bit, which makes a record form, or names a vector register.
    pub(super) const fn record(self) -> Self {
        self.set(1)
    }

    pub(super) const fn relocated(self, kind: u8, symbol: At) -> Self {
        self.field(Field::Relocated(kind, symbol))
    }

    pub(super) const fn calls_library(self, kind: u8) -> Self {
        self.field(Field::CallsLibrary(kind))
    }

    pub(super) const fn global_entry(self) -> Self {
        self.field(Field::GlobalEntry)
    }

    /// What the offset of its address must be a multiple of. `None` if it has only an indexed form.
    pub(super) fn offset_unit(&self) -> Option<i64> {
        match self.words[0] >> 26 {
            0 => None,
            VECTOR_ACCESS => Some(16),
            58.. => Some(4),
            _ => Some(1),
        }
    }
}

/// A register's number within its class, or an immediate.
fn number(operand: Operand) -> u32 {
    match operand {
        Operand::Imm(value) => value as u32,
        _ => operand.as_physical().map_or(0, |register| u32::from(register.0 & 31)),
    }
}

/// The fields of a conditional branch that say which bit it tests, and for what.
pub(super) fn branch_fields(code: u32) -> (u32, u32) {
    match code {
        COUNTING.. => (16 + 2 * (code & 1), 0),
        _ => (if code & 1 == 0 { 12 } else { 4 }, code >> 1),
    }
}

/// `isel` can only test for a bit that is set. Its condition becomes that bit's number.
pub(super) fn isel_operands(operands: &[Operand]) -> [Operand; 4] {
    let code = number(operands[3]) as usize;
    [operands[0], operands[1 + code % 2], operands[2 - code % 2], Operand::Imm(code as i64 / 2)]
}

fn conditional(code: u32, distance: i64) -> u32 {
    let (sense, bit) = branch_fields(code);
    16 << 26 | sense << 21 | bit << 16 | distance as u32 & 0xfffc
}

impl Encoder for Ppc64 {
    const LOOP_ALIGN: u32 = 16;

    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code) {
        let (encoding, start) = (&ENCODINGS[usize::from(opcode.0)], code.bytes.len() as u32);
        let (mut words, operands) = (encoding.words, if opcode == ISEL { &isel_operands(operands) } else { operands });
        let from = |at: At| &operands[at.index()..];
        let value = |at: At| if let At::Fixed(value) = at { value as u32 } else { number(from(at)[0]) };
        let direct = |symbol, offset| Reference { symbol, offset, via: Via::Direct };
        for &(index, field) in &encoding.fields[..encoding.field_count.into()] {
            let (word, here) = (&mut words[usize::from(index)], start + 4 * u32::from(index));
            let mut relocate =
                |offset, kind: u32, to| code.relocations.push(Relocation { offset, kind: kind as u16, to });
            match field {
                Field::Small(at, shift) => *word |= value(at) << shift,
                Field::Low(at, mask, shift) => *word |= (value(at) & u32::from(mask)) << shift,
                Field::Immediate(at) => *word |= value(at) & 0xffff,
                Field::Split(at, shift, top) => *word |= (value(at) & 31) << shift | value(at) >> 5 << top,
                Field::Address(at, indexed) => {
                    *word |= value(at) << 16;
                    match from(at)[1] {
                        Operand::None => *word |= number(from(at)[2]) & 0xffff,
                        index => {
                            let extended = u32::from(indexed) << 1 | u32::from(*word >> 26 == VECTOR_ACCESS);
                            *word = 31 << 26 | *word & 0x03ff_0000 | number(index) << 11 | extended;
                        }
                    }
                }
                Field::Condition(at) => *word |= conditional(value(at), 0) & 0x03ff_0000,
                Field::Tested(at, inversion) => {
                    *word |= value(at) >> 1 << 16 | ((value(at) & 1) * u32::from(inversion)) << 1
                }
                // For a bit that must be clear, `cror` becomes `crnor`.
                Field::Copied(at) => *word = (*word | ((value(at) >> 1) * 0x10800)) ^ ((value(at) & 1) * 0x3c0),
                Field::Marked(at) => {
                    let Operand::Symbol(to) = from(at)[0] else { unreachable!("it is a symbol") };
                    relocate(here + 1, elf::R_PPC64_TLS, to);
                }
                Field::ChangesToc => code.symbol_flags = CHANGES_TOC,
                Field::Relocated(kind, at) => {
                    let Operand::Symbol(to) = from(at)[0] else { unreachable!("it is a symbol") };
                    relocate(here, kind.into(), to);
                }
                Field::CallsLibrary(kind) => {
                    relocate(here, kind.into(), direct(Symbol::Libcall(const { Libcall::named("__tls_get_addr") }), 0))
                }
                Field::GlobalEntry => {
                    relocate(start, elf::R_PPC64_REL16_HA, direct(TOC_BASE, 0));
                    relocate(start + 4, elf::R_PPC64_REL16_LO, direct(TOC_BASE, 4));
                    code.symbol_flags = LOCAL_ENTRY_AT_8;
                }
            }
        }
        words[..encoding.word_count.into()].iter().for_each(|word| code.bytes.extend_from_slice(&word.to_le_bytes()));
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        if opcode == Opcode::JUMP || i16::try_from(distance).is_ok() { 4 } else { 8 }
    }

    /// A long conditional branch skips a jump on the opposite condition.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        let jump = |distance: i64| 18 << 26 | distance as u32 & 0x03ff_fffc;
        let words = match (opcode, size) {
            (Opcode::JUMP, _) => [jump(distance), 0],
            (_, 4) => [conditional(number(operands[1]), distance), 0],
            _ => [conditional(number(operands[1]) ^ 1, 8), jump(distance - 4)],
        };
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes).take(size as usize));
    }

    fn pad(length: u32, bytes: &mut Vec<u8>) {
        (0..length / 4).for_each(|_| bytes.extend(NOP.to_le_bytes()));
    }
}
