//! Materialises the constants and the offsets that do not fit in one instruction, after register allocation. r0 is the
//! scratch register.

use dagr_machine::{Opcode, Operand, PReg};

use super::isa::*;
use crate::writer::{Writer, def, used};

/// Puts a constant in a register, with up to five instructions.
pub(super) fn constant(out: &mut Writer, to: PReg, value: i64) {
    if i16::try_from(value).is_ok() {
        out.emit(LI, &[def(to), Operand::Imm(value)]);
        return;
    }
    if i32::try_from(value).is_ok() {
        out.emit(LIS, &[def(to), Operand::Imm(value >> 16)]);
    } else if let Some(ShiftedWord { word, shift, cleared }) = ShiftedWord::of(value) {
        constant(out, to, word);
        out.emit(RLDIC, &[def(to), used(to), Operand::Imm(shift), Operand::Imm(cleared)]);
        return;
    } else {
        constant(out, to, value & !0xffff_ffff);
        let middle = (value >> 16) & 0xffff;
        if middle != 0 {
            out.emit(LOGIC_IMM_OR_16_I64, &[def(to), used(to), Operand::Imm(middle)]);
        }
    }
    let low = value & 0xffff;
    if low != 0 {
        out.emit(LOGIC_IMM_OR_0_I64, &[def(to), used(to), Operand::Imm(low)]);
    }
}

/// A constant that `rldic` makes from one of 32 bits: it shifts that left, and clears some bits at the top.
struct ShiftedWord {
    word: i64,
    shift: i64,
    cleared: i64,
}

impl ShiftedWord {
    fn of(value: i64) -> Option<Self> {
        let shift = i64::from(value.trailing_zeros());
        let leading_zeros = i64::from(value.leading_zeros());
        let with_leading_ones = (value << leading_zeros) >> leading_zeros;
        let choices = [
            Self { word: value >> shift, shift, cleared: 0 },
            Self { word: with_leading_ones >> shift, shift, cleared: leading_zeros },
        ];
        let fitting = choices.into_iter().filter(|choice| i32::try_from(choice.word).is_ok());
        fitting.min_by_key(|choice| choice.word.unsigned_abs())
    }
}

/// Computes `to = from + offset`. `from` is not r0, which `addi` reads as zero.
pub(super) fn add_offset(out: &mut Writer, to: PReg, mut from: PReg, offset: i64) {
    let low = i64::from(offset as i16);
    let high = (offset - low) >> 16;
    if high != 0 {
        out.emit(ADDIS_I64, &[def(to), used(from), Operand::Imm(high)]);
        from = to;
    }
    if low != 0 || from != to {
        out.emit(ADDI_I64, &[def(to), used(from), Operand::Imm(low)]);
    }
}

/// A load or a store, through r0 if the instruction cannot hold the offset.
pub(super) fn access(out: &mut Writer, opcode: Opcode, register: Operand, base: PReg, offset: i64) {
    let unit = ENCODINGS[usize::from(opcode.0)].offset_unit();
    if i16::try_from(offset).is_ok() && unit.is_some_and(|unit| offset % unit == 0) {
        out.emit(opcode, &[register, used(base), Operand::None, Operand::Imm(offset)]);
    } else {
        constant(out, R0, offset);
        out.emit(opcode, &[register, used(base), used(R0), Operand::Imm(0)]);
    }
}
