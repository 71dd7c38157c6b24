//! Materialises constants and masks of 64 bits, after register allocation.

use dagr_machine::{Operand, PReg};

use super::common::materialize::word_constant;
use super::isa::*;
use crate::writer::{Writer, def, used};

const LOW_WORD: i64 = 0xffff_ffff;

/// Puts a constant in a register, with up to five instructions.
pub(super) fn constant(out: &mut Writer, to: PReg, value: i64) {
    if i32::try_from(value).is_ok() {
        return word_constant(out, to, value);
    }
    let Plan { word, widening, flipped } = Plan::shortest(value);
    word_constant(out, to, word);
    match widening {
        Widening::None => {}
        Widening::Shift { by, cleared } => {
            out.emit(RLDIC, &[def(to), used(to), Operand::Imm(by.into()), Operand::Imm(cleared.into())]);
        }
        Widening::Rotate { by, cleared } => {
            out.emit(RLDICL, &[def(to), used(to), Operand::Imm(by.into()), Operand::Imm(cleared.into())]);
        }
        Widening::Repeat => out.emit(RLDIMI, &[def(to), used(to), used(to), Operand::Imm(32), Operand::Imm(0)]),
    }
    for (opcode, half) in [(LOGIC_IMM_XOR_16_I64, flipped >> 16), (LOGIC_IMM_XOR_0_I64, flipped & 0xffff)] {
        if half != 0 {
            out.emit(opcode, &[def(to), used(to), Operand::Imm(half)]);
        }
    }
}

/// A way to make a constant: start with a signed word, widen it, and flip bits of the low word.
#[derive(Clone, Copy)]
struct Plan {
    word: i64,
    widening: Widening,
    flipped: i64,
}

/// One instruction that gives the high word. A shift or a rotation is to the left, and then clears bits at the top.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Widening {
    None,
    Shift { by: u32, cleared: u32 },
    Rotate { by: u32, cleared: u32 },
    Repeat,
}

impl Plan {
    fn shortest(value: i64) -> Self {
        let high = value >> 32;
        let mut best = Self { word: high, widening: Widening::Repeat, flipped: (value ^ high) & LOW_WORD };
        for left_out in [0, 0xffff, 0xffff_0000, LOW_WORD] {
            for (word, widening) in widenings(value & !left_out) {
                let plan = Self { word, widening, flipped: value & left_out };
                if i32::try_from(word).is_ok() && plan.length() < best.length() {
                    best = plan;
                }
            }
            if best.length() <= 2 {
                break;
            }
        }
        best
    }

    fn length(&self) -> u32 {
        let needs_two = i16::try_from(self.word).is_err() && self.word & 0xffff != 0;
        let steps = [needs_two, self.widening != Widening::None, self.flipped >> 16 != 0, self.flipped & 0xffff != 0];
        1 + steps.into_iter().map(u32::from).sum::<u32>()
    }
}

/// Numbers that one instruction turns into `value`, and that may be small.
fn widenings(value: i64) -> impl Iterator<Item = (i64, Widening)> {
    let leading_zeros = value.leading_zeros() % 64;
    let with_leading_ones = (value << leading_zeros) >> leading_zeros;
    let widened = [(value, 0), (with_leading_ones, leading_zeros)].into_iter().flat_map(|(filled, cleared)| {
        let shift = filled.trailing_zeros() % 64;
        // The sign bits of a word are a run of 33, so they cover the lowest bit or the middle one.
        let rotations = [0, 32].map(|start| {
            let rotated = filled.rotate_right(start);
            let by = (start + rotated.trailing_zeros().max(rotated.trailing_ones())) % 64;
            (filled.rotate_right(by), Widening::Rotate { by, cleared })
        });
        [(filled >> shift, Widening::Shift { by: shift, cleared }), rotations[0], rotations[1]]
    });
    std::iter::once((value, Widening::None)).chain(widened)
}

/// Rounds a register down to a multiple of a power of two.
pub(super) fn align_down(out: &mut Writer, register: PReg, align: u32) {
    out.emit(RLDICR, &[def(register), used(register), Operand::Imm(0), Operand::Imm((63 - align.ilog2()).into())]);
}
