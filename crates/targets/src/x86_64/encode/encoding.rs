//! What the `encode` clause of a description builds: an instruction's opcodes, and the fields that its operands go in.

use dagr_machine::At;

use super::evex::Evex;

#[derive(Clone, Copy)]
pub struct Encoding {
    /// The fixed instructions of a sequence that come before the main one, and after it.
    pub(super) before: &'static [u8],
    pub(super) after: &'static [u8],
    pub(super) is_locked: bool,
    /// The operand size, and the size of the `rm` operand.
    pub(crate) bits: u8,
    pub(super) rm_bits: u8,
    /// The mandatory prefix, or zero.
    pub(super) prefix: u8,
    /// The opcode with its escape bytes, the first byte highest.
    pub(crate) opcode: u32,
    /// Shorter opcodes, or zero: for an immediate that fits a byte, for one that is 1, and for rax as `rm`.
    pub(super) for_byte: u8,
    pub(super) for_one: u8,
    pub(super) for_accumulator: u8,
    /// The fields of the ModRM byte. An instruction with no operand in `reg` may extend its opcode there.
    pub(super) reg: Option<At>,
    pub(super) extension: u8,
    pub(super) rm: Option<At>,
    /// A register or a condition code that is added to the opcode.
    pub(super) in_opcode: Option<At>,
    pub(super) imm: Option<At>,
    pub(super) imm_bits: u8,
    /// An immediate that is always the same.
    pub(super) last_byte: Option<u8>,
    pub(super) is_vex: bool,
    /// The operand in `VEX.vvvv`.
    pub(super) vvvv: Option<At>,
    /// A register in the high four bits of an immediate byte.
    pub(super) fourth: Option<At>,
    /// `VEX.W`, where the form without that prefix has no `REX.W`.
    pub(super) vex_w: bool,
    /// The size of its widest vector, if it works on whole ones.
    pub(crate) vector_bits: u16,
    pub evex: Evex,
    pub(crate) purpose: Purpose,
    /// For a move, the opcode that goes the other way, which may allow the shorter VEX prefix.
    pub(super) as_store: u32,
    pub(super) vsib: Option<Vsib>,
    pub(super) special: Special,
    /// The zero and sign flags that it leaves are those of its result.
    pub(crate) tests_result: bool,
}

/// What the passes in the folder `avx512` know an instruction to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Other,
    /// A function of each bit of at most two operands, with its truth table as `vpternlog` has it.
    Logic(u8),
    /// `vpternlog`
    Ternary,
    /// It loads one lane, and fills a vector with it.
    Broadcast,
    /// It gives a mask, in which a predicate clears the inactive lanes.
    Comparison,
    /// Its operands are a mask, the inactive lanes unless those are zeros, and the active lanes.
    Blend {
        lane_bits: u8,
    },
}

/// The vector index of a gather, whose base is the `rm` operand.
#[derive(Clone, Copy)]
pub(super) struct Vsib {
    pub indices: At,
    pub stride: At,
}

#[derive(Clone, Copy)]
pub(super) enum Special {
    None,
    /// The distance to a symbol follows the opcode.
    Relative(At),
    /// The immediate is a symbol. If anything comes before the instruction, it counts from there.
    Immediate(At),
    /// A short branch on this condition skips the instruction.
    SkippedIf(At),
    /// The memory operand is at this offset from the thread pointer.
    FsRelative(u8),
    /// The sequence ends with the opcode of a call, whose target is `__tls_get_addr`.
    CallsTlsGetAddr,
    /// The sequence ends with a call through the TLS descriptor that it has named.
    CallsTlsDescriptor,
}

/// Declares methods that set some fields.
macro_rules! setters {
    ($($name:ident($($arg:ident: $ty:ty),*) { $($field:ident: $value:expr),* })*) => {
        $(pub(crate) const fn $name(self, $($arg: $ty),*) -> Self { Self { $($field: $value,)* ..self } })*
    };
}

/// The methods that descriptions call.
impl Encoding {
    pub(crate) const NONE: Self = Self {
        before: &[],
        after: &[],
        is_locked: false,
        bits: 32,
        rm_bits: 32,
        prefix: 0,
        opcode: 0,
        for_byte: 0,
        for_one: 0,
        for_accumulator: 0,
        reg: None,
        extension: 0,
        rm: None,
        in_opcode: None,
        imm: None,
        imm_bits: 0,
        last_byte: None,
        is_vex: false,
        vvvv: None,
        fourth: None,
        vex_w: false,
        vector_bits: 0,
        evex: Evex::NONE,
        purpose: Purpose::Other,
        as_store: 0,
        vsib: None,
        special: Special::None,
        tests_result: false,
    };

    setters! {
        before(bytes: &'static [u8]) { before: bytes }
        after(bytes: &'static [u8]) { after: bytes }
        vex() { is_vex: true }
        upgraded() { is_vex: true }
        unary(reg: At, rm: At) { reg: Some(reg), rm: Some(rm) }
        binary(reg: At, vvvv: At, rm: At) { reg: Some(reg), vvvv: Some(vvvv), rm: Some(rm) }
        fourth(at: At) { fourth: Some(at) }
        as_store(opcode: u32) { as_store: opcode & 0xffff }
        gathers(indices: At, stride: At) { vsib: Some(Vsib { indices, stride }) }
        lock() { is_locked: true }
        size(bits: u8) { bits: bits, rm_bits: bits }
        rm_size(bits: u8) { rm_bits: bits }
        for_byte(opcode: u8) { for_byte: opcode }
        for_one(opcode: u8) { for_one: opcode }
        for_accumulator(opcode: u8) { for_accumulator: opcode }
        reg(at: At) { reg: Some(at) }
        extension(digit: u8) { extension: digit }
        rm(at: At) { rm: Some(at) }
        in_opcode(at: At) { in_opcode: Some(at) }
        condition(at: At) { in_opcode: Some(at) }
        imm(at: At, bits: u8) { imm: Some(at), imm_bits: bits }
        byte(value: u8) { last_byte: Some(value) }
        relative(at: At) { special: Special::Relative(at) }
        symbolic(at: At, bits: u8) { imm_bits: bits, special: Special::Immediate(at) }
        skipped_if(at: At) { special: Special::SkippedIf(at) }
        fs_relative(offset: u8) { special: Special::FsRelative(offset) }
        calls_tls_descriptor() { special: Special::CallsTlsDescriptor }
        calls_tls_get_addr() { special: Special::CallsTlsGetAddr }
        tests_result() { tests_result: true }
        vex_w(w: u8) { vex_w: w != 0 }
        is_logic(table: u8) { purpose: Purpose::Logic(table) }
        is_ternary() { purpose: Purpose::Ternary }
        is_broadcast() { purpose: Purpose::Broadcast }
        is_comparison() { purpose: Purpose::Comparison }
        is_blend(lane_bits: u8) { purpose: Purpose::Blend { lane_bits } }
    }

    /// The opcode as the manual lists it: any mandatory prefix, any escape bytes, and the opcode proper.
    pub(crate) const fn op(self, bytes: u32) -> Self {
        let first_byte_shift = (bytes | 1).ilog2() / 8 * 8;
        let rest = bytes & ((1 << first_byte_shift) - 1);
        match (bytes >> first_byte_shift) as u8 {
            prefix @ (0x66 | 0xf2 | 0xf3) if first_byte_shift > 0 => Self { prefix, opcode: rest, ..self },
            _ => Self { opcode: bytes, ..self },
        }
    }

    /// As [`Self::op`], for vectors of `size` bits.
    pub(crate) const fn packed(self, bytes: u32, size: u16) -> Self {
        Self { vector_bits: size, ..self.op(bytes) }
    }

    /// One of the eight basic operations, from `add` to `cmp`, with an immediate.
    pub(crate) const fn alu_imm(self, operation: u8, at: At) -> Self {
        let imm_bits = if self.bits < 32 { self.bits } else { 32 };
        let common = self.extension(operation).imm(at, imm_bits);
        if self.bits == 8 {
            common.op(0x80).for_accumulator(8 * operation + 4)
        } else {
            common.op(0x81).for_accumulator(8 * operation + 5).for_byte(0x83)
        }
    }
}
