//! Materialises the constants and the offsets that do not fit in one instruction, after register allocation. r0 is the
//! scratch register.

use dagr_machine::{Opcode, Operand, PReg};

use super::isa::*;
use super::size;
use crate::writer::{Writer, def, used};

/// Puts a signed constant of up to 32 bits in a register.
pub(crate) fn word_constant(out: &mut Writer, to: PReg, value: i64) {
    if i16::try_from(value).is_ok() {
        out.emit(LI, &[def(to), Operand::Imm(value)]);
        return;
    }
    out.emit(LIS, &[def(to), Operand::Imm(value >> 16)]);
    insert_low_half(out, to, value);
}

/// Gives a register the low 16 bits of a value, where it has zeros.
fn insert_low_half(out: &mut Writer, to: PReg, value: i64) {
    let low = value & 0xffff;
    if low != 0 {
        out.emit(size::ORI, &[def(to), used(to), Operand::Imm(low)]);
    }
}

/// Computes `to = from + offset`. `from` is not r0, which `addi` reads as zero.
pub(crate) fn add_offset(out: &mut Writer, to: PReg, mut from: PReg, offset: i64) {
    let low = i64::from(offset as i16);
    let high = (offset - low) >> 16;
    if high != 0 {
        out.emit(size::ADDIS, &[def(to), used(from), Operand::Imm(high)]);
        from = to;
    }
    if low != 0 || from != to {
        out.emit(size::ADDI, &[def(to), used(from), Operand::Imm(low)]);
    }
}

/// A load or a store, through r0 if the instruction cannot hold the offset.
pub(crate) fn access(out: &mut Writer, opcode: Opcode, register: Operand, base: PReg, offset: i64) {
    let unit = ENCODINGS[usize::from(opcode.0)].offset_unit();
    if i16::try_from(offset).is_ok() && unit.is_some_and(|unit| offset % unit == 0) {
        out.emit(opcode, &[register, used(base), Operand::None, Operand::Imm(offset)]);
    } else {
        word_constant(out, R0, offset);
        out.emit(opcode, &[register, used(base), used(R0), Operand::Imm(0)]);
    }
}
