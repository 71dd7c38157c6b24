//! Materialises constants and masks of 64 bits, after register allocation.

use dagr_machine::{Operand, PReg};

use super::common::materialize::{insert_low_half, word_constant};
use super::isa::*;
use crate::writer::{Writer, def, used};

/// Puts a constant in a register, with up to five instructions.
pub(super) fn constant(out: &mut Writer, to: PReg, value: i64) {
    if i32::try_from(value).is_ok() {
        word_constant(out, to, value);
    } else if let Some(ShiftedWord { word, shift, cleared }) = ShiftedWord::of(value) {
        word_constant(out, to, word);
        out.emit(RLDIC, &[def(to), used(to), Operand::Imm(shift), Operand::Imm(cleared)]);
    } else {
        constant(out, to, value & !0xffff_ffff);
        let middle = (value >> 16) & 0xffff;
        if middle != 0 {
            out.emit(LOGIC_IMM_OR_16_I64, &[def(to), used(to), Operand::Imm(middle)]);
        }
        insert_low_half(out, to, value);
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

/// Rounds a register down to a multiple of a power of two.
pub(super) fn align_down(out: &mut Writer, register: PReg, align: u32) {
    out.emit(RLDICR, &[def(register), used(register), Operand::Imm(0), Operand::Imm((63 - align.ilog2()).into())]);
}
