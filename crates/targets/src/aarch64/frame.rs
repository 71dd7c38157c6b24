//! The stack frame.
//!
//! From the top: the caller's frame pointer and the return address, the saved registers, locals and spills, and the
//! arguments of calls. There is no red zone.

use dagr_machine::{BranchProtection, Cfi, Frame, MAX_FRAME_BYTES, Opcode, Operand, PReg, RegSet, Slot, SlotKind};

use super::encode::{Encoding, bitmask_fields, fits_scaled_offset};
use super::isa::*;
use crate::writer::{Writer, def, used};

pub(super) const FRAMELESS: Cfi = Cfi::DefCfa { register: 31, offset: 0 };
const STACK_ALIGN: u32 = 16;
/// One instruction moves the stack pointer by less than this.
const MAX_STEP: i64 = 0x1000;
/// A callee counts on its caller to have touched the stack this close to the stack pointer.
const MAX_UNPROBED: i64 = 1024;

pub(super) fn dwarf_number(register: PReg) -> u16 {
    u16::from(register.0) + if register < V0 { 0 } else { 32 }
}

/// Where the stack pointer moves, x19 keeps it as the prologue left it.
pub(super) fn reserved(frame: &Frame) -> RegSet {
    if frame.is_dynamic { RegSet::of(&[X19]) } else { RegSet::EMPTY }
}

/// Starts from zeros, from ones or from a pattern, whichever leaves the fewest pieces to fill in.
pub(super) fn constant(out: &mut Writer, to: PReg, value: u64, is_wide: bool) {
    let is_wide = is_wide && value >> 32 != 0;
    let (bits, [zeros, ones, pattern, keep]) = match is_wide {
        true => (64, [MOVE_WIDE_MOVZ_I64, MOVE_WIDE_MOVN_I64, LOGIC_IMM_OR_I64, MOVE_KEEPING_I64]),
        false => (32, [MOVE_WIDE_MOVZ_I32, MOVE_WIDE_MOVN_I32, LOGIC_IMM_OR_I32, MOVE_KEEPING_I32]),
    };
    let value = value & u64::MAX >> (64 - bits);
    let differing = |start: u64| (0..bits).step_by(16).filter(move |place| (value ^ start) >> place & 0xffff != 0);
    let piece = |bits: u64, place: u8| [Operand::Imm((bits >> place & 0xffff) as i64), Operand::Imm(place.into())];
    let filler = [0, u64::MAX].into_iter().min_by_key(|&it| differing(it).count()).unwrap_or(0);
    let repeated = [value, (value >> 32) * 0x1_0000_0001, (value & 0xffff_ffff) * 0x1_0000_0001]
        .into_iter()
        .take(1 + 2 * usize::from(is_wide));
    let is_better =
        |&it: &u64| bitmask_fields(it, bits).is_some() && 1 + differing(it).count() < differing(filler).count();
    let start = if let Some(start) = repeated.into_iter().find(is_better) {
        out.emit(pattern, &[def(to), Operand::None, Operand::Imm(start as i64)]);
        start
    } else {
        let place = differing(filler).next().unwrap_or(0);
        let [piece, at] = piece(value ^ filler, place);
        out.emit(if filler == 0 { zeros } else { ones }, &[def(to), piece, at]);
        filler ^ (value ^ filler) & 0xffff << place
    };
    for [piece, at] in differing(start).map(|place| piece(value, place)) {
        out.emit(keep, &[def(to), used(to), piece, at]);
    }
}

/// It may take x16, so that is not `from`.
pub(super) fn add_offset(out: &mut Writer, to: PReg, mut from: PReg, offset: i64) {
    if offset.unsigned_abs() >= 1 << 24 {
        constant(out, X16, offset as u64, true);
        return out.emit(ADD_TO_POINTER, &[def(to), used(from), used(X16), Operand::Imm(0)]);
    }
    let low = offset % MAX_STEP;
    if offset != low {
        out.emit(ADD_IMM_I64, &[def(to), used(std::mem::replace(&mut from, to)), Operand::Imm(offset - low)]);
    }
    if low != 0 || from != to {
        out.emit(ADD_IMM_I64, &[def(to), used(from), Operand::Imm(low)]);
    }
}

/// A load or a store, through x16 if the instruction cannot hold the offset.
pub(super) fn access(out: &mut Writer, opcode: Opcode, register: Operand, mut base: PReg, mut offset: i64) {
    let size = Encoding::of(opcode).access_size().expect("it is an access");
    if !fits_scaled_offset(offset, size) && !(-256..256).contains(&offset) {
        let rest = Some(offset % MAX_STEP).filter(|&rest| fits_scaled_offset(rest, size)).unwrap_or(0);
        add_offset(out, X16, base, offset - rest);
        (base, offset) = (X16, rest);
    }
    out.emit(opcode, &[register, used(base), Operand::None, Operand::Imm(0), Operand::Imm(0), Operand::Imm(offset)]);
}

/// Moves the stack pointer down to x16, or up, once that has been rounded down to the alignment.
pub(super) fn move_stack(out: &mut Writer, align: Option<u32>, is_probed: bool) {
    if let Some(align) = align {
        out.emit(LOGIC_IMM_AND_I64, &[def(X16), used(X16), Operand::Imm(-i64::from(align))]);
    }
    if is_probed { out.emit(PROBE, &[]) } else { add_offset(out, SP, X16, 0) }
}

pub(super) struct Shape {
    /// From the lowest address. Each has 16 bytes, for one register or for two.
    saved: Vec<(PReg, Option<PReg>)>,
    /// Of all that is below those.
    size: i64,
    realignment: Option<u32>,
    has_frame_pointer: bool,
    is_dynamic: bool,
    is_probed: bool,
    signs_return: bool,
}

impl Shape {
    /// `None` if the frame is too large.
    pub fn new(frame: &mut Frame, protection: BranchProtection) -> Option<Self> {
        frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(STACK_ALIGN);
        let size = frame.place_slots().0.next_multiple_of(STACK_ALIGN.into());
        if size >= MAX_FRAME_BYTES {
            return None;
        }
        let size = size as i64;
        let realignment = frame.realignment(STACK_ALIGN);
        let is_probed = frame.is_probed && size + i64::from(realignment.unwrap_or(0)) > MAX_UNPROBED;
        // With one, the unwinder need not follow the stack pointer through several steps.
        let has_frame_pointer = frame.wants_frame_pointer() || realignment.is_some() || is_probed || size >= MAX_STEP;
        let has_record = has_frame_pointer || frame.makes_calls;
        let written = (frame.written | reserved(frame)) & frame.callee_saved;
        let (integers, floats): (Vec<_>, Vec<_>) = written.iter().partition(|&it| it < V0);
        let pairs = floats.chunks(2).chain(integers.chunks(2)).map(|pair| (pair[0], pair.get(1).copied()));
        let saved = pairs.chain(has_record.then_some((X29, Some(X30)))).collect();
        let (is_dynamic, signs_return) = (frame.is_dynamic, protection.signs_return && has_record);
        Some(Self { saved, size, realignment, has_frame_pointer, is_dynamic, is_probed, signs_return })
    }

    fn saved_bytes(&self) -> i64 {
        16 * self.saved.len() as i64
    }

    /// Whether the stack pointer is at no known distance from the caller's.
    fn is_adrift(&self) -> bool {
        self.is_dynamic || self.realignment.is_some()
    }

    pub fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        match frame.slots[slot].kind {
            SlotKind::Outgoing => (SP, 0),
            SlotKind::Incoming(offset) if self.has_frame_pointer => (X29, 16 + i64::from(offset)),
            SlotKind::Incoming(offset) => (SP, self.size + self.saved_bytes() + i64::from(offset)),
            _ => (if self.is_dynamic { X19 } else { SP }, frame.slots[slot].offset as i64),
        }
    }

    /// The lowest also moves the stack pointer, by all of them.
    fn transfer(&self, out: &mut Writer, index: usize, is_load: bool) {
        let ((first, second), role) = (self.saved[index], if is_load { def } else { used });
        let form = 2 * usize::from(is_load) + usize::from(first >= V0);
        let (step, offset) =
            (Operand::Imm(if is_load { self.saved_bytes() } else { -self.saved_bytes() }), 16 * index as i64);
        match (second, index) {
            (Some(second), 0) => {
                let forms =
                    [STORE_PAIR_I64_PRE, STORE_VECTOR_PAIR_I64_PRE, LOAD_PAIR_I64_POST, LOAD_VECTOR_PAIR_I64_POST];
                out.emit(forms[form], &[role(first), role(second), used(SP), step]);
            }
            (Some(second), _) => {
                let forms = [
                    STORE_PAIR_I64_FIXED,
                    STORE_VECTOR_PAIR_I64_FIXED,
                    LOAD_PAIR_I64_FIXED,
                    LOAD_VECTOR_PAIR_I64_FIXED,
                ];
                out.emit(forms[form], &[role(first), role(second), used(SP), Operand::Imm(offset)]);
            }
            (None, 0) => {
                let forms = [
                    STORE_MOVING_I64_PRE,
                    STORE_VECTOR_MOVING_I64_PRE,
                    LOAD_MOVING_I64_POST,
                    LOAD_VECTOR_MOVING_I64_POST,
                ];
                let [a, b] = if is_load { [def(first), def(SP)] } else { [def(SP), used(first)] };
                out.emit(forms[form], &[a, b, used(SP), step]);
            }
            (None, _) => {
                let forms = [STORE_I64_KEPT, STORE_VECTOR_I64_KEPT, LOAD_I64_KEPT, LOAD_VECTOR_I64_KEPT];
                access(out, forms[form], role(first), SP, offset);
            }
        }
    }

    /// Each saved register, with its distance from the caller's stack pointer.
    fn saves(&self) -> impl Iterator<Item = (u16, i32)> {
        let places = self
            .saved
            .iter()
            .flat_map(|&(first, second)| [Some(first), second])
            .zip((-self.saved_bytes() as i32..).step_by(8));
        places.filter_map(|(register, offset)| Some((dwarf_number(register?), offset)))
    }

    pub fn prologue(&self, out: &mut Writer) {
        if self.signs_return {
            out.emit(PROTECT_SIGN_RETURN, &[]);
            out.cfi(Cfi::NegateRaState);
        }
        for index in 0..self.saved.len() {
            self.transfer(out, index, false);
            (index == 0).then(|| out.cfi(Cfi::DefCfaOffset(self.saved_bytes() as i32)));
        }
        self.saves().for_each(|(register, offset)| out.cfi(Cfi::Offset { register, offset }));
        if self.has_frame_pointer {
            add_offset(out, X29, SP, self.saved_bytes() - 16);
            out.cfi(Cfi::DefCfa { register: X29.0.into(), offset: 16 });
        }
        if self.is_probed || self.realignment.is_some() {
            add_offset(out, X16, SP, -self.size);
            move_stack(out, self.realignment, self.is_probed);
        } else {
            add_offset(out, SP, SP, -self.size);
        }
        if self.size > 0 && !self.has_frame_pointer {
            out.cfi(Cfi::DefCfaOffset((self.saved_bytes() + self.size) as i32));
        }
        self.is_dynamic.then(|| add_offset(out, X19, SP, 0));
    }

    pub fn epilogue(&self, out: &mut Writer) {
        match self.is_adrift() || self.size >= MAX_STEP {
            true => add_offset(out, SP, X29, 16 - self.saved_bytes()),
            false => add_offset(out, SP, SP, self.size),
        }
        if self.size > 0 || self.has_frame_pointer {
            out.cfi(Cfi::DefCfa { register: SP.0.into(), offset: self.saved_bytes() as i32 });
        }
        (0..self.saved.len()).rev().for_each(|index| self.transfer(out, index, true));
        // A signal may overwrite their slots from here on.
        (!self.saved.is_empty()).then(|| out.cfi(Cfi::DefCfaOffset(0)));
        self.saves().for_each(|(register, _)| out.cfi(Cfi::Restore { register }));
        if self.signs_return {
            out.emit(PROTECT_CHECK_RETURN, &[]);
            out.cfi(Cfi::NegateRaState);
        }
    }
}
