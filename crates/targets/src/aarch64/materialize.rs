//! Materialises the constants and the offsets that do not fit in one instruction, after register allocation. x16 is
//! the scratch register.

use dagr_machine::{Opcode, Operand, PReg};

use super::encode::{Encoding, bitmask_fields, fits_scaled_offset};
use super::isa::*;
use crate::writer::{Writer, def, used};

/// An addition's immediate is less than this, or that much shifted left by twelve.
pub(super) const ADD_IMMEDIATE_LIMIT: i64 = 0x1000;
/// The offsets that any load or store can hold, whatever its size.
pub(super) const UNSCALED_OFFSETS: std::ops::Range<i64> = -256..256;

/// Puts a constant in a register. It starts from zeros, from ones or from a logical immediate, whichever leaves the
/// fewest halfwords for `movk` to fill in.
pub(super) fn constant(out: &mut Writer, to: PReg, value: u64, is_64_bits: bool) {
    let is_wide = is_64_bits && value >> 32 != 0;
    let bits = if is_wide { 64 } else { 32 };
    let [movz, movn, orr, movk] = if is_wide {
        [MOVE_WIDE_MOVZ_I64, MOVE_WIDE_MOVN_I64, LOGIC_IMM_OR_I64, MOVE_KEEPING_I64]
    } else {
        [MOVE_WIDE_MOVZ_I32, MOVE_WIDE_MOVN_I32, LOGIC_IMM_OR_I32, MOVE_KEEPING_I32]
    };
    let value = value & (u64::MAX >> (64 - bits));
    // The shifts of the halfwords that would be wrong in a register that held `start`.
    let wrong_halfwords = |start: u64| (0..bits).step_by(16).filter(move |&shift| halfword(value ^ start, shift) != 0);
    let cost = |start: u64| wrong_halfwords(start).count();

    let background = if cost(0) <= cost(u64::MAX) { 0 } else { u64::MAX };
    let start = if let Some(pattern) = best_pattern(value, bits, cost(background), cost) {
        out.emit(orr, &[def(to), Operand::None, Operand::Imm(pattern as i64)]);
        pattern
    } else {
        let shift = wrong_halfwords(background).next().unwrap_or(0);
        let flipped = halfword(value ^ background, shift);
        let opcode = if background == 0 { movz } else { movn };
        out.emit(opcode, &[def(to), Operand::Imm(flipped as i64), Operand::Imm(shift.into())]);
        background ^ (flipped << shift)
    };
    for shift in wrong_halfwords(start) {
        out.emit(movk, &[def(to), used(to), Operand::Imm(halfword(value, shift) as i64), Operand::Imm(shift.into())]);
    }
}

/// A logical immediate from which fewer than `limit` instructions in all lead to the value.
fn best_pattern(value: u64, bits: u8, limit: usize, cost: impl Fn(u64) -> usize) -> Option<u64> {
    let is_better = |pattern: u64| 1 + cost(pattern) < limit && bitmask_fields(pattern, bits).is_some();
    if is_better(value) {
        return Some(value);
    }
    if limit <= 2 {
        return None;
    }
    let one_halfword_off = (0..64).step_by(16).flat_map(|shift| {
        let mask = 0xffff << shift;
        [value & !mask, value | mask, value & !mask | value.rotate_left(32) & mask]
    });
    one_halfword_off.chain([repeat_word(value >> 32), repeat_word(value)]).find(|&pattern| is_better(pattern))
}

fn halfword(value: u64, shift: u8) -> u64 {
    (value >> shift) & 0xffff
}

/// The low 32 bits, twice over.
fn repeat_word(value: u64) -> u64 {
    (value << 32) | (value & 0xffff_ffff)
}

/// Computes `to = from + offset`. It may overwrite x16, so that is not `from`.
pub(super) fn add_offset(out: &mut Writer, to: PReg, mut from: PReg, offset: i64) {
    if offset.unsigned_abs() >= 1 << 24 {
        constant(out, X16, offset as u64, true);
        out.emit(ADD_TO_POINTER, &[def(to), used(from), used(X16), Operand::Imm(0)]);
        return;
    }
    let low = offset % ADD_IMMEDIATE_LIMIT;
    if offset != low {
        out.emit(ADD_IMM_I64, &[def(to), used(from), Operand::Imm(offset - low)]);
        from = to;
    }
    if low != 0 || from != to {
        out.emit(ADD_IMM_I64, &[def(to), used(from), Operand::Imm(low)]);
    }
}

/// A load or a store, through x16 if the instruction cannot hold the offset.
pub(super) fn access(out: &mut Writer, opcode: Opcode, register: Operand, mut base: PReg, mut offset: i64) {
    let size = Encoding::of(opcode).access_size().expect("it is an access");
    if !fits_scaled_offset(offset, size) && !UNSCALED_OFFSETS.contains(&offset) {
        let low = offset % ADD_IMMEDIATE_LIMIT;
        let remainder = if fits_scaled_offset(low, size) { low } else { 0 };
        add_offset(out, X16, base, offset - remainder);
        base = X16;
        offset = remainder;
    }
    out.emit(opcode, &[register, used(base), Operand::None, Operand::Imm(0), Operand::Imm(0), Operand::Imm(offset)]);
}
