//! The machine code encoder. It makes the same bytes that GNU `as` makes of each instruction's assembly.

mod encoding;
mod evex;
mod instruction;

use dagr_machine::{Code, Encoder, Libcall, Opcode, Operand, Reference, Relocation, Symbol, Via};

pub use self::encoding::Encoding;
pub(super) use self::encoding::Purpose;
use self::encoding::Special;
pub use self::evex::BROADCAST;
pub(super) use self::evex::SCALE;
use self::instruction::{Address, number, relocate_callee};
use super::X86_64;
use super::isa::{BRANCH, ENCODINGS, ISA, RelocationKind};
use super::symbols::GLOBAL_OFFSET_TABLE;

const FS_PREFIX: u8 = 0x64;
const ESCAPE: u8 = 0x0f;
const CALL: u8 = 0xe8;
const JMP_SHORT: u8 = 0xeb;
const JMP_NEAR: u8 = 0xe9;
/// A condition code is added to these two. The near one follows an escape.
const JCC_SHORT: u8 = 0x70;
const JCC_NEAR: u8 = 0x80;

const SHORT_BYTES: u32 = 2;
const JMP_NEAR_BYTES: u32 = 5;
const JCC_NEAR_BYTES: u32 = 6;

/// Condition codes. An odd one is the opposite of the even one before it.
const NOT_EQUAL: u8 = 5;
const PARITY: u8 = 10;
const NO_PARITY: u8 = 11;

const TLS_GET_ADDR: Symbol = Symbol::Libcall(Libcall::named("__tls_get_addr"));

/// An instruction of each length that does nothing.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// Whether the condition of `BranchOnEqual` is that its floats are equal, and not the opposite.
pub(super) fn branches_if_equal(code: i64) -> bool {
    code & 1 == 0
}

impl Encoding {
    #[inline]
    pub fn of(opcode: Opcode) -> &'static Self {
        &ENCODINGS[usize::from(opcode.0)]
    }
}

impl Encoder for X86_64 {
    const LOOP_ALIGN: u32 = 16;

    #[inline]
    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code) {
        let encoding = Encoding::of(opcode);
        let start = code.bytes.len();
        if !encoding.before.is_empty() {
            code.bytes.extend_from_slice(encoding.before);
        }
        let has_main_instruction = encoding.opcode != 0 || encoding.rm.is_some();
        if !has_main_instruction {
            return code.bytes.extend_from_slice(encoding.after);
        }
        match encoding.special {
            Special::SkippedIf(condition) => {
                code.bytes.extend([JCC_SHORT + number(operands[condition.index()]) as u8, 0]);
            }
            Special::FsRelative(_) => code.bytes.push(FS_PREFIX),
            _ => {}
        }
        encoding.write(ISA.inst(opcode), operands, code);
        if !encoding.after.is_empty() {
            code.bytes.extend_from_slice(encoding.after);
        }
        finish_special(encoding, operands, start, code);
    }

    fn branch_size(opcode: Opcode, distance: i64) -> u32 {
        let (short, near) = match opcode {
            Opcode::JUMP => (SHORT_BYTES, JMP_NEAR_BYTES),
            BRANCH => (SHORT_BYTES, JCC_NEAR_BYTES),
            _ => (2 * SHORT_BYTES, 2 * JCC_NEAR_BYTES),
        };
        // Where there are two jumps, each must reach from its own end.
        let reaches_from = |end: u32| i8::try_from(distance - i64::from(end)).is_ok();
        if reaches_from(SHORT_BYTES) && reaches_from(short) { short } else { near }
    }

    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>) {
        match opcode {
            Opcode::JUMP => write_jump(None, size, distance, bytes),
            BRANCH => write_jump(Some(number(operands[1]) as u8), size, distance, bytes),
            // Floats are equal if the zero flag is set and the parity flag is clear, which takes two jumps to test.
            _ => {
                let half = size / 2;
                let second_distance = distance - i64::from(half);
                if branches_if_equal(number(operands[1])) {
                    write_jump(Some(NOT_EQUAL), half, size.into(), bytes);
                    write_jump(Some(NO_PARITY), half, second_distance, bytes);
                } else {
                    write_jump(Some(NOT_EQUAL), half, distance, bytes);
                    write_jump(Some(PARITY), half, second_distance, bytes);
                }
            }
        }
    }

    /// Uses the fewest instructions.
    fn pad(length: u32, bytes: &mut Vec<u8>) {
        let mut remaining = length as usize;
        while remaining > 0 {
            let nop = NOPS[remaining.min(NOPS.len()) - 1];
            bytes.extend_from_slice(nop);
            remaining -= nop.len();
        }
    }
}

/// Completes the sequence that began at `start`.
#[inline]
fn finish_special(encoding: &Encoding, operands: &[Operand], start: usize, code: &mut Code) {
    match encoding.special {
        Special::None => {}
        Special::Relative(at) => {
            let Operand::Symbol(to) = operands[at.index()] else { unreachable!("a call goes to a symbol") };
            relocate_callee(code, to);
        }
        Special::Immediate(at) => {
            let Operand::Symbol(mut to) = operands[at.index()] else { unreachable!("numbers have other forms") };
            let field = code.bytes.len() - encoding.after.len() - usize::from(encoding.imm_bits / 8);
            let kind = if !encoding.before.is_empty() {
                to.offset += (field - start) as i32;
                if to.symbol == GLOBAL_OFFSET_TABLE { RelocationKind::GotPc64 } else { RelocationKind::PcRelative64 }
            } else if to.via == Via::Got {
                RelocationKind::Got64
            } else if encoding.imm_bits == 32 {
                RelocationKind::Absolute32
            } else {
                RelocationKind::Absolute64
            };
            code.relocations.push(Relocation { offset: field as u32, kind: kind as u16, to });
        }
        Special::SkippedIf(_) => {
            let branch_end = start + SHORT_BYTES as usize;
            code.bytes[branch_end - 1] = (code.bytes.len() - branch_end) as u8;
        }
        Special::FsRelative(offset) => {
            Address::without_registers(&Operand::Imm(offset.into())).write(number(operands[0]) as u8, 0, 0, code);
        }
        Special::CallsTlsGetAddr => {
            let via = if encoding.after.ends_with(&[CALL]) { Via::Plt } else { Via::Got };
            relocate_callee(code, Reference::new(TLS_GET_ADDR, via));
        }
        Special::CallsTlsDescriptor => {
            let descriptor = code.relocations.last().expect("it has named a symbol").to;
            code.relocations.push(Relocation {
                offset: (code.bytes.len() - encoding.after.len()) as u32,
                kind: RelocationKind::TlsdescCall as u16,
                to: Reference { offset: 0, ..descriptor },
            });
        }
    }
}

/// Appends a jump of `size` bytes to `distance` bytes from its start.
#[inline]
fn write_jump(condition: Option<u8>, size: u32, distance: i64, bytes: &mut Vec<u8>) {
    let displacement = (distance - i64::from(size)) as i32;
    if size == SHORT_BYTES {
        let opcode = condition.map_or(JMP_SHORT, |condition| JCC_SHORT + condition);
        return bytes.extend([opcode, displacement as u8]);
    }
    match condition {
        Some(condition) => bytes.extend([ESCAPE, JCC_NEAR + condition]),
        None => bytes.push(JMP_NEAR),
    }
    bytes.extend(displacement.to_le_bytes());
}
