//! The machine code encoder. It makes the same words that GNU `as` makes of each instruction's assembly.
//!
//! The instruction formats are in `descriptions/0-formats.dagr`. This file computes the fields that are more than
//! plain bits of an operand: immediates, addressing modes, lane indices and branch offsets.

use dagr_ir::ByteOrder;
use dagr_machine::{At, Code, Encoder, Opcode, Operand, Reference, Relocation, Symbol, Via};
use smallvec::SmallVec;

use super::AArch64;
use super::isa::{ENCODINGS, NOP, RelocationKind};
use crate::words::{self, BitField, Field, Finished, WORD_BYTES, Words, append_word};

const ZERO_REGISTER: u8 = 31;
/// The low bits of a register's index are its number within its bank.
pub(super) const REGISTER_MASK: u8 = 31;

/// The lowest bits of the fields that are computed here, by their names in the formats.
const OP: u32 = 30;
const Q: u32 = 30;
const STRUCTURE_SIZE: u32 = 10;
const SH: u32 = 22;
const N: u32 = 22;
const IMMR: u32 = 16;
const IMMS: u32 = 10;
const IMM12: u32 = 10;
const IMM9: u32 = 12;
const IMM7: u32 = 15;
const IMM5: u32 = 16;
const IMM4: u32 = 11;
const IMMH_IMMB: u32 = 16;
const RM: u32 = 16;
const OPTION: u32 = 13;
const S: u32 = 12;
const COND: u32 = 12;
const BRANCH_OFFSET: u32 = 5;

/// The number of values that `imm12` can hold.
const IMM12_LIMIT: u32 = 1 << 12;

macro_rules! for_each_size_and_ordering {
    ($($operation:literal),*) => {
        for_each_size_and_ordering!(@sized $([$operation, 1], [$operation, 2], [$operation, 4], [$operation, 8]),*)
    };
    (@sized $([$operation:literal, $size:literal]),*) => {
        &[$(
            concat!("__aarch64_", $operation, $size, "_relax"), concat!("__aarch64_", $operation, $size, "_acq"),
            concat!("__aarch64_", $operation, $size, "_rel"), concat!("__aarch64_", $operation, $size, "_acq_rel"),
        )*]
    };
}

/// The out-of-line atomics of libgcc, as [`Encoding::calls_outline_atomic`] numbers them.
pub(super) const OUTLINE_ATOMICS: &[&str] =
    for_each_size_and_ordering!["ldadd", "ldclr", "ldeor", "ldset", "swp", "cas"];
const OUTLINE_ATOMIC_SIZES: u8 = 4;
/// The endings of their names, by [`outline_ordering`].
pub(super) const OUTLINE_ORDERINGS: [&str; 4] = ["relax", "acq", "rel", "acq_rel"];

/// `operands` start with whether the atomic acquires, and whether it releases.
pub(super) fn outline_ordering(operands: &[Operand]) -> usize {
    (number(operands[0]) + 2 * number(operands[1])) as usize
}

/// What the `encode` clause of a description builds. A format adds a word, and the other methods complete that word.
#[derive(Clone, Copy)]
pub struct Encoding {
    words: Words<Computed>,
    /// For a conditional branch, the width of its offset, which counts words.
    offset_bits: u8,
    /// For a load or a store that takes any addressing mode, the logarithm of its size in bytes.
    access_size: Option<u8>,
    /// It is a volatile or atomic store, which must not be merged with another instruction.
    pub(super) is_volatile: bool,
}

/// A field that is more than plain bits of an operand. The method of the same name describes each.
#[derive(Clone, Copy)]
enum Computed {
    ArithmeticImmediate(At),
    BitmaskImmediate { operand: At, register_bits: u8 },
    Address { operand: At, log_size: u8 },
    PairOffset { operand: At, element_bytes: u8 },
    LaneIndex { operand: At, log_size: u8 },
    LaneIndices { operand: At, log_size: u8 },
    StructureLane { operand: At, log_size: u8 },
    ShiftLeft { operand: At, lane_bits: u8 },
    ShiftRight { operand: At, lane_bits: u8 },
    Relocated { operand: At, kind: RelocationKind },
    OutlineAtomic { function: u8, ordering: At },
}

/// The methods that descriptions call.
impl Encoding {
    pub(super) const NONE: Self = Self { words: Words::EMPTY, offset_bits: 0, access_size: None, is_volatile: false };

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

    /// Turns the format `load_store` into the one that the address needs.
    pub(super) const fn address(mut self, operand: At) -> Self {
        // A whole vector register has `v` and the high bit of `opc` set. Otherwise `size` says it all.
        const WHOLE_VECTOR: u32 = 1 << 26 | 1 << 23;
        let word = *self.words.last_word();
        let log_size = if word & WHOLE_VECTOR == WHOLE_VECTOR { 4 } else { (word >> 30) as u8 };
        self.access_size = Some(log_size);
        self.computed(Computed::Address { operand, log_size })
    }

    pub(super) const fn volatile(self, is_volatile: u8) -> Self {
        Self { is_volatile: is_volatile != 0, ..self }
    }

    /// The offset of a pair, which `imm7` counts in elements.
    pub(super) const fn pair_offset(self, operand: At, element_bytes: u8) -> Self {
        self.computed(Computed::PairOffset { operand, element_bytes })
    }

    pub(super) const fn offset_bits(self, offset_bits: u8) -> Self {
        Self { offset_bits, ..self }
    }

    /// Given 1, makes `cond` the opposite of its operand. That works because fields are added by exclusive or.
    pub(super) const fn invert_condition(mut self, is_inverted: u32) -> Self {
        *self.words.last_word() ^= is_inverted << COND;
        self
    }

    /// Sets `sh` and `imm12`. A negative number turns an addition into a subtraction, and the other way round.
    pub(super) const fn arithmetic_immediate(self, operand: At) -> Self {
        self.computed(Computed::ArithmeticImmediate(operand))
    }

    /// Sets `n`, `immr` and `imms`.
    pub(super) const fn bitmask_immediate(self, operand: At, register_bits: u8) -> Self {
        self.computed(Computed::BitmaskImmediate { operand, register_bits })
    }

    /// A shift by whole bytes, which goes in the middle two bits of `cmode`.
    pub(super) const fn byte_shift(self, operand: At) -> Self {
        self.field(operand, 3, 2, 13)
    }

    /// An access to one lane of 64 bits has the low bit of `size` set.
    pub(super) const fn lane_size(mut self, is_long: u8) -> Self {
        *self.words.last_word() |= (is_long as u32) << 10;
        self
    }

    /// Sets `imm5`.
    pub(super) const fn lane_index(self, operand: At, log_size: u8) -> Self {
        self.computed(Computed::LaneIndex { operand, log_size })
    }

    /// Sets `imm5` from the high four bits of the operand, and `imm4` from the low four.
    pub(super) const fn lane_indices(self, operand: At, log_size: u8) -> Self {
        self.computed(Computed::LaneIndices { operand, log_size })
    }

    /// Sets `q`, `s` and `size` of an access to one lane, which together are its offset in bytes.
    pub(super) const fn structure_lane(self, operand: At, log_size: u8) -> Self {
        self.computed(Computed::StructureLane { operand, log_size })
    }

    /// Sets `immh_immb`.
    pub(super) const fn shift_left(self, operand: At, lane_bits: u8) -> Self {
        self.computed(Computed::ShiftLeft { operand, lane_bits })
    }

    /// Sets `immh_immb`.
    pub(super) const fn shift_right(self, operand: At, lane_bits: u8) -> Self {
        self.computed(Computed::ShiftRight { operand, lane_bits })
    }

    pub(super) const fn relocated(self, kind: RelocationKind, operand: At) -> Self {
        self.computed(Computed::Relocated { operand, kind })
    }

    pub(super) const fn calls_outline_atomic(self, operation: u8, log_size: u8, ordering: At) -> Self {
        self.computed(Computed::OutlineAtomic { function: OUTLINE_ATOMIC_SIZES * operation + log_size, ordering })
    }
}

impl Encoding {
    pub(super) fn of(opcode: Opcode) -> &'static Self {
        &ENCODINGS[usize::from(opcode.0)]
    }

    /// The constant bits of its first word.
    pub(super) fn bits(&self) -> u32 {
        self.words.bits[0]
    }

    /// For a load or a store that takes any addressing mode, the logarithm of its size in bytes.
    pub(super) fn access_size(&self) -> Option<u32> {
        self.access_size.map(u32::from)
    }

    /// Whether the fields for an immediate can hold a number. `position` is its place among the operands.
    pub(super) fn holds(&self, position: usize, number: u64) -> bool {
        let is_for_it = |field: &Field<Computed>| match field {
            Field::Bits(field) => field.operand.index() == position,
            Field::Computed(_) => true,
        };
        let Some(field) = self.words.fields().iter().map(|&(_, field)| field).rfind(is_for_it) else { return true };
        match field {
            Field::Bits(field) => number >> (field.lowest + field.width) == 0,
            Field::Computed(Computed::ShiftLeft { lane_bits, .. }) => number < lane_bits.into(),
            Field::Computed(Computed::ShiftRight { lane_bits, .. }) => (1..=lane_bits.into()).contains(&number),
            Field::Computed(Computed::StructureLane { log_size, .. }) => number << log_size < 16,
            Field::Computed(_) => true,
        }
    }

    /// How many bytes a conditional branch can go, in either direction.
    pub(super) fn reach(&self) -> i64 {
        2 << self.offset_bits
    }

    /// Fills in the operands. `relocate` is given the index of a word and the relocation that it needs.
    fn finish(&self, operands: &[Operand], mut relocate: impl FnMut(u8, RelocationKind, Reference)) -> Finished {
        let mut finished = self.words.bits;
        for &(index, field) in self.words.fields() {
            finished[usize::from(index)] ^= match field {
                Field::Bits(field) => field.place(number(operands[field.operand.index()]) as u32),
                Field::Computed(field) => field.bits(operands, |kind, to| relocate(index, kind, to)),
            };
        }
        finished
    }
}

impl Computed {
    #[inline]
    fn bits(self, operands: &[Operand], relocate: impl FnOnce(RelocationKind, Reference)) -> u32 {
        let signed = |operand: At| number(operands[operand.index()]);
        let value = |operand: At| signed(operand) as u32;
        match self {
            Self::ArithmeticImmediate(operand) => arithmetic_immediate_fields(signed(operand)),
            Self::BitmaskImmediate { operand, register_bits } => {
                bitmask_fields(signed(operand) as u64, register_bits).expect("its rule has checked it")
            }
            Self::Address { operand, log_size } => address_fields(&operands[operand.index()..], log_size.into()),
            Self::PairOffset { operand, element_bytes } => {
                low_bits(signed(operand) / i64::from(element_bytes), 7) << IMM7
            }
            Self::LaneIndex { operand, log_size } => lane_field(value(operand), log_size),
            Self::LaneIndices { operand, log_size } => {
                let destination = value(operand) / 16;
                let source = value(operand) % 16;
                lane_field(destination, log_size) | source << log_size << IMM4
            }
            Self::StructureLane { operand, log_size } => {
                let offset = value(operand) << log_size;
                (offset / 8) << Q | (offset % 8) << STRUCTURE_SIZE
            }
            Self::ShiftLeft { operand, lane_bits } => (u32::from(lane_bits) + value(operand)) << IMMH_IMMB,
            Self::ShiftRight { operand, lane_bits } => (2 * u32::from(lane_bits) - value(operand)) << IMMH_IMMB,
            Self::Relocated { operand, kind } => {
                relocate(kind, words::reference(operands, operand));
                0
            }
            Self::OutlineAtomic { function, ordering } => {
                let first = usize::from(function) * OUTLINE_ORDERINGS.len();
                let index = first + outline_ordering(&operands[ordering.index()..]);
                relocate(RelocationKind::Call26, Reference::new(Symbol::OfTarget(index as _), Via::Plt));
                0
            }
        }
    }
}

/// A register's number within its bank, or an immediate.
fn number(operand: Operand) -> i64 {
    match operand {
        Operand::Imm(value) => value,
        _ => operand.as_physical().map_or(ZERO_REGISTER, |register| register.0 & REGISTER_MASK).into(),
    }
}

fn low_bits(value: i64, width: u8) -> u32 {
    value as u32 & ((1 << width) - 1)
}

/// In `imm5`, the lowest bit that is set gives the size of a lane, and the bits above it the index.
fn lane_field(index: u32, log_size: u8) -> u32 {
    (index << 1 | 1) << log_size << IMM5
}

fn arithmetic_immediate_fields(value: i64) -> u32 {
    let opposite_operation = if value < 0 { 1 << OP } else { 0 };
    let magnitude = value.unsigned_abs() as u32;
    if magnitude < IMM12_LIMIT {
        opposite_operation | magnitude << IMM12
    } else {
        opposite_operation | 1 << SH | (magnitude / IMM12_LIMIT) << IMM12
    }
}

/// The fields `n`, `immr` and `imms` of a bitmask immediate, which is a run of ones that is rotated within an element
/// and repeated. `None` if the number is no such thing.
pub(super) fn bitmask_fields(number: u64, register_bits: u8) -> Option<u32> {
    let low_word = number & u64::from(u32::MAX);
    let number = if register_bits == 32 { low_word << 32 | low_word } else { number };
    if number == 0 || number == u64::MAX {
        return None;
    }
    // Trailing ones may be the end of a run that wraps around, so look for the start of a run above them.
    let without_trailing_ones = number & number.wrapping_add(1);
    let run_start = without_trailing_ones.trailing_zeros() % 64;
    let normalized = number.rotate_right(run_start);
    let ones = normalized.trailing_ones();
    let element_bits = ones + normalized.leading_zeros();
    if number.rotate_right(element_bits) != number {
        return None;
    }
    // The leading ones of `imms` give the size of an element, unless `n` says that it is 64 bits.
    let n = element_bits / 64;
    let size_prefix = (2 * element_bits).wrapping_neg() & 0x3f;
    let rotation = run_start.wrapping_neg() % element_bits;
    Some(n << N | rotation << IMMR | (size_prefix | (ones - 1)) << IMMS)
}

/// Whether an access of this size can hold an offset in the format `load_store_unsigned`, which scales it.
pub(super) fn fits_scaled_offset(offset: i64, log_size: u32) -> bool {
    offset % (1 << log_size) == 0 && (0..IMM12_LIMIT.into()).contains(&(offset >> log_size))
}

/// The bits in which an access differs from the format `load_store` with no offset.
fn address_fields(address: &[Operand], log_size: u32) -> u32 {
    const UNSIGNED_OFFSET_FORMAT: u32 = 1 << 24;
    const REGISTER_OFFSET_FORMAT: u32 = 1 << 21 | 1 << 11;
    /// The values of `option` for each extension of an index: `lsl`, `uxtw` and `sxtw`.
    const OPTIONS: [u32; 3] = [0b011, 0b010, 0b110];

    let &[_base, index, extension, scale, offset, ..] = address else { unreachable!("an address has five fields") };
    if index != Operand::None {
        let option = OPTIONS[number(extension) as usize];
        let is_scaled = u32::from(number(scale) != 0);
        return REGISTER_OFFSET_FORMAT | (number(index) as u32) << RM | option << OPTION | is_scaled << S;
    }
    let offset = number(offset);
    if fits_scaled_offset(offset, log_size) {
        UNSIGNED_OFFSET_FORMAT | (offset as u32 >> log_size) << IMM12
    } else {
        low_bits(offset, 9) << IMM9
    }
}

/// The operands of the branch on the opposite condition.
pub(super) fn inverted_branch(operands: &[Operand]) -> SmallVec<[Operand; 4]> {
    let mut operands = SmallVec::from(operands);
    operands[1] = Operand::Imm(number(operands[1]) ^ 1);
    operands
}

fn jump(distance: i64) -> u32 {
    const BRANCH_IMMEDIATE: u32 = 0b00101 << 26;
    BRANCH_IMMEDIATE | low_bits(distance >> 2, 26)
}

fn conditional_branch(encoding: &Encoding, operands: &[Operand], distance: i64) -> u32 {
    let [word, ..] = encoding.finish(operands, |_, _, _| {});
    word | low_bits(distance >> 2, encoding.offset_bits) << BRANCH_OFFSET
}

impl Encoder for AArch64 {
    const LOOP_ALIGN: u32 = WORD_BYTES;

    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code) {
        let encoding = Encoding::of(opcode);
        let start = code.bytes.len() as u32;
        let finished = encoding.finish(operands, |index, kind, to| {
            code.relocations.push(Relocation { offset: start + WORD_BYTES * u32::from(index), kind: kind as u16, to });
        });
        encoding.words.append(&finished, ByteOrder::Little, &mut code.bytes);
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        let reach = Encoding::of(opcode).reach();
        if opcode == Opcode::JUMP || (-reach..reach).contains(&distance) { WORD_BYTES } else { 2 * WORD_BYTES }
    }

    /// A long conditional branch skips a jump on the opposite condition.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        let encoding = Encoding::of(opcode);
        if opcode == Opcode::JUMP {
            append_word(jump(distance), ByteOrder::Little, bytes);
        } else if size == WORD_BYTES {
            append_word(conditional_branch(encoding, operands, distance), ByteOrder::Little, bytes);
        } else {
            append_word(
                conditional_branch(encoding, &inverted_branch(operands), size.into()),
                ByteOrder::Little,
                bytes,
            );
            append_word(jump(distance - i64::from(WORD_BYTES)), ByteOrder::Little, bytes);
        }
    }

    fn pad(length: u32, bytes: &mut Vec<u8>) {
        words::pad_with(Encoding::of(NOP).bits(), length, ByteOrder::Little, bytes);
    }
}
