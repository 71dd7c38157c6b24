//! Turns instructions into words: the same words that GNU `as` makes of their assembly.

use dagr_emit::elf;
use dagr_machine::{At, Code, Encoder, Opcode, Operand, Reference, Relocation, Symbol, Via};

use super::AArch64;
use super::isa::ENCODINGS;

macro_rules! for_each_size {
    ($($operation:literal),*) => {
        &[$(
            concat!("__aarch64_", $operation, "1_acq_rel"), concat!("__aarch64_", $operation, "2_acq_rel"),
            concat!("__aarch64_", $operation, "4_acq_rel"), concat!("__aarch64_", $operation, "8_acq_rel"),
        )*]
    };
}

/// The out-of-line atomics of libgcc, as `calls_atomic` numbers them.
pub(super) const OUTLINE_ATOMICS: &[&str] = for_each_size!["ldadd", "ldclr", "ldeor", "ldset", "swp", "cas"];

const NOP: u32 = 0xd503_201f;
const JUMP: u32 = 0x1400_0000;
const ZERO_REGISTER: u32 = 31;
/// It turns an addition into a subtraction.
const SUBTRACTS: u32 = 1 << 30;

/// What the `encode` clause of a description builds. Some methods add a word, and the others change the last.
#[derive(Clone, Copy)]
pub struct Encoding {
    words: [u32; 7],
    /// Each with the index of its word.
    fields: [(u8, Field); 18],
    word_count: u8,
    field_count: u8,
    /// Of a branch: how many bits its distance has, in words.
    reach: u8,
    /// Of an access: whether it may be joined with another.
    pub(super) is_kept: bool,
}

#[derive(Clone, Copy)]
enum Field {
    /// A register's number or an immediate: its shift and its width.
    Plain(At, u8, u8),
    /// With its shift, and whether it is to be the opposite.
    Condition(At, u8, u8),
    Amount(At),
    /// With the width of the operation.
    Pattern(At, u8),
    Address(At),
    /// The offset of a pair, with the size of each.
    Scaled(At, u8),
    /// The number of a bit that a branch tests.
    Bit(At),
    /// A byte that fills lanes.
    Byte(At),
    /// The number of a lane, or of two, with the logarithm of its size.
    Lane(At, u8),
    Lanes(At, u8),
    /// The amount of a shift, with the width of a lane.
    Left(At, u8),
    Right(At, u8),
    Relocated(u16, At),
    CallsAtomic(u8),
}

impl Encoding {
    pub(super) const NONE: Self = Self {
        words: [0; 7],
        fields: [(0, Field::CallsAtomic(0)); 18],
        word_count: 0,
        field_count: 0,
        reach: 0,
        is_kept: false,
    };

    pub(super) const fn word(mut self, bits: u32) -> Self {
        self.words[self.word_count as usize] = bits;
        Self { word_count: self.word_count + 1, ..self }
    }

    const fn with(mut self, field: Field) -> Self {
        self.fields[self.field_count as usize] = (self.word_count - 1, field);
        Self { field_count: self.field_count + 1, ..self }
    }

    pub(super) const fn field(mut self, at: At, shift: u8, bits: u8) -> Self {
        let At::Fixed(value) = at else { return self.with(Field::Plain(at, shift, bits)) };
        self.words[self.word_count as usize - 1] |= (value as u32) << shift;
        self
    }

    pub(super) const fn one(self, bits: u32, d: At) -> Self {
        self.word(bits).field(d, 0, 5)
    }

    pub(super) const fn two(self, bits: u32, d: At, n: At) -> Self {
        self.one(bits, d).field(n, 5, 5)
    }

    pub(super) const fn three(self, bits: u32, d: At, n: At, m: At) -> Self {
        self.two(bits, d, n).field(m, 16, 5)
    }

    pub(super) const fn four(self, bits: u32, d: At, n: At, m: At, a: At) -> Self {
        self.three(bits, d, n, m).field(a, 10, 5)
    }

    /// `bits` are those of the form with an offset that is not scaled.
    pub(super) const fn access(self, bits: u32, register: At, address: At) -> Self {
        self.two(bits, register, address).with(Field::Address(address))
    }

    pub(super) const fn kept(self, is_kept: u8) -> Self {
        Self { is_kept: is_kept != 0, ..self }
    }

    pub(super) const fn pair(self, bits: u32, a: At, b: At, base: At, offset: At, bytes: u8) -> Self {
        self.two(bits, a, base).field(b, 10, 5).with(Field::Scaled(offset, bytes))
    }

    pub(super) const fn branch(self, bits: u32, reach: u8) -> Self {
        Self { reach, ..self.word(bits) }
    }

    pub(super) const fn condition(self, at: At, shift: u8, is_opposite: u8) -> Self {
        self.with(Field::Condition(at, shift, is_opposite))
    }

    pub(super) const fn amount(self, at: At) -> Self {
        self.with(Field::Amount(at))
    }

    pub(super) const fn pattern(self, at: At, bits: u8) -> Self {
        self.with(Field::Pattern(at, bits))
    }

    pub(super) const fn bit(self, at: At) -> Self {
        self.with(Field::Bit(at))
    }

    pub(super) const fn byte(self, at: At) -> Self {
        self.with(Field::Byte(at))
    }

    pub(super) const fn lane(self, at: At, size: u8) -> Self {
        self.with(Field::Lane(at, size))
    }

    pub(super) const fn lanes(self, at: At, size: u8) -> Self {
        self.with(Field::Lanes(at, size))
    }

    pub(super) const fn left(self, at: At, bits: u8) -> Self {
        self.with(Field::Left(at, bits))
    }

    pub(super) const fn right(self, at: At, bits: u8) -> Self {
        self.with(Field::Right(at, bits))
    }

    pub(super) const fn relocated(self, kind: u16, symbol: At) -> Self {
        self.with(Field::Relocated(kind, symbol))
    }

    pub(super) const fn calls_atomic(self, number: u8) -> Self {
        self.word(0x9400_0000).with(Field::CallsAtomic(number))
    }

    pub(super) fn of(opcode: Opcode) -> &'static Self {
        &ENCODINGS[usize::from(opcode.0)]
    }

    /// The fixed bits of its first word.
    pub(super) fn bits(&self) -> u32 {
        self.words[0]
    }

    /// For one that takes any address: the logarithm of how many bytes it touches.
    pub(super) fn access_size(&self) -> Option<u32> {
        const WHOLE_VECTOR: u32 = 1 << 26 | 1 << 23;
        let size = if self.words[0] & WHOLE_VECTOR == WHOLE_VECTOR { 4 } else { self.words[0] >> 30 };
        matches!(self.fields[2].1, Field::Address(_)).then_some(size)
    }

    /// Whether its last field can hold a number.
    pub(super) fn holds(&self, number: u64) -> bool {
        match self.fields[usize::from(self.field_count.max(1)) - 1].1 {
            Field::Plain(_, _, bits) => number >> bits == 0,
            Field::Left(_, bits) => number < bits.into(),
            Field::Right(_, bits) => (1..=bits.into()).contains(&number),
            _ => true,
        }
    }

    /// How far a conditional branch goes, in either direction.
    pub(super) fn reach(&self) -> i64 {
        2 << self.reach
    }
}

/// A register's number within its class, or an immediate.
fn number(operand: Operand) -> i64 {
    match operand {
        Operand::Imm(value) => value,
        _ => operand.as_physical().map_or(ZERO_REGISTER, |register| u32::from(register.0 & 31)).into(),
    }
}

/// The fields that say a run of ones, rotated and repeated. `None` if the number is no such thing.
pub(super) fn pattern_fields(number: u64, bits: u8) -> Option<u32> {
    let number = if bits == 32 { (number & 0xffff_ffff) * 0x1_0000_0001 } else { number };
    let start = (number & number.wrapping_add(1)).trailing_zeros() % 64;
    let turned = number.rotate_right(start);
    let (ones, period) = (turned.trailing_ones(), turned.trailing_ones() + turned.leading_zeros());
    let is_pattern = number != 0 && number != u64::MAX && number.rotate_right(period) == number;
    is_pattern.then(|| {
        let size_and_ones = (2 * period).wrapping_neg() & 63 | (ones - 1);
        (period / 64) << 22 | (start.wrapping_neg() % period) << 16 | size_and_ones << 10
    })
}

/// Whether an access of this size can hold an offset in its scaled form.
pub(super) fn is_scaled(offset: i64, size: u32) -> bool {
    offset % (1 << size) == 0 && (0..0x1000).contains(&(offset >> size))
}

fn address_fields(address: &[Operand], size: u32) -> u32 {
    let [index, widening, scale, offset] = [1, 2, 3, 4].map(|field| number(address[field]));
    match address[1] {
        Operand::None if is_scaled(offset, size) => 1 << 24 | (offset as u32 >> size) << 10,
        Operand::None => (offset as u32 & 0x1ff) << 12,
        _ => 0x20_0800 | (index as u32) << 16 | [3, 2, 6][widening as usize] << 13 | u32::from(scale != 0) << 12,
    }
}

/// `relocate` is given the index of a word.
fn words(encoding: &Encoding, operands: &[Operand], mut relocate: impl FnMut(u8, u16, Reference)) -> [u32; 7] {
    let (mut words, whole) = (encoding.words, |at: At| number(operands[at.index()]));
    let value = |at| whole(at) as u32;
    for &(index, field) in &encoding.fields[..encoding.field_count.into()] {
        words[usize::from(index)] ^= match field {
            Field::Plain(at, shift, bits) => (value(at) & ((1 << bits) - 1)) << shift,
            Field::Condition(at, shift, is_opposite) => (value(at) ^ u32::from(is_opposite)) << shift,
            Field::Amount(at) => {
                let (size, sign) = (whole(at).unsigned_abs() as u32, if whole(at) < 0 { SUBTRACTS } else { 0 });
                sign | if size < 0x1000 { size << 10 } else { 1 << 22 | size >> 2 }
            }
            Field::Pattern(at, bits) => pattern_fields(whole(at) as u64, bits).expect("its rule has checked it"),
            Field::Address(at) => {
                address_fields(&operands[at.index()..], encoding.access_size().expect("it is an access"))
            }
            Field::Scaled(at, bytes) => ((whole(at) / i64::from(bytes)) as u32 & 0x7f) << 15,
            Field::Bit(at) => value(at) >> 5 << 31 | (value(at) & 31) << 19,
            Field::Byte(at) => value(at) >> 5 << 16 | (value(at) & 31) << 5,
            Field::Lane(at, size) => (2 * value(at) + 1) << size << 16,
            Field::Lanes(at, size) => (value(at) / 16 * 2 + 1) << size << 16 | (value(at) % 16) << size << 11,
            Field::Left(at, bits) => (u32::from(bits) + value(at)) << 16,
            Field::Right(at, bits) => (2 * u32::from(bits) - value(at)) << 16,
            Field::Relocated(kind, at) => {
                let Operand::Symbol(to) = operands[at.index()] else { unreachable!("it is a symbol") };
                relocate(index, kind, to);
                0
            }
            Field::CallsAtomic(number) => {
                let function = Symbol::OfTarget(number.into());
                relocate(index, elf::R_AARCH64_CALL26 as u16, Reference::new(function, Via::Plt));
                0
            }
        };
    }
    words
}

/// The operands of the branch on the opposite condition.
pub(super) fn opposite(operands: &[Operand]) -> smallvec::SmallVec<[Operand; 4]> {
    let mut operands = smallvec::SmallVec::from(operands);
    operands[1] = Operand::Imm(number(operands[1]) ^ 1);
    operands
}

impl Encoder for AArch64 {
    const LOOP_ALIGN: u32 = 4;

    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code) {
        let (encoding, start) = (Encoding::of(opcode), code.bytes.len() as u32);
        let relocate =
            |index, kind, to| code.relocations.push(Relocation { offset: start + 4 * u32::from(index), kind, to });
        let words = words(encoding, operands, relocate);
        words[..encoding.word_count.into()].iter().for_each(|word| code.bytes.extend_from_slice(&word.to_le_bytes()));
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        let reach = Encoding::of(opcode).reach();
        if opcode == Opcode::JUMP || (-reach..reach).contains(&distance) { 4 } else { 8 }
    }

    /// A long conditional branch skips a jump on the opposite condition.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        let (encoding, jump) = (Encoding::of(opcode), |distance: i64| JUMP | (distance >> 2) as u32 & 0x03ff_ffff);
        let conditional = |operands: &[Operand], distance: i64| {
            words(encoding, operands, |_, _, _| {})[0] | ((distance >> 2) as u32 & ((1 << encoding.reach) - 1)) << 5
        };
        let words = match (opcode, size) {
            (Opcode::JUMP, _) => [jump(distance), 0],
            (_, 4) => [conditional(operands, distance), 0],
            _ => [conditional(&opposite(operands), 8), jump(distance - 4)],
        };
        bytes.extend(words.into_iter().flat_map(u32::to_le_bytes).take(size as usize));
    }

    fn pad(length: u32, bytes: &mut Vec<u8>) {
        (0..length / 4).for_each(|_| bytes.extend(NOP.to_le_bytes()));
    }
}
