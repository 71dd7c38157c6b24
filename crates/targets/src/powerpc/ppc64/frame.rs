//! Frame layout, prologues and epilogues.
//!
//! From the top, a frame has the callee-saved registers, locals and spills, the parameter save area, and a header with
//! the back chain. The return address goes in the caller's header.

use dagr_machine::{Cfi, Frame, MAX_FRAME_BYTES, Opcode, Operand, PReg, RegSet, Restrictions};

use super::common::frame::{
    ALL_CONDITION_FIELDS, DWARF_LINK_REGISTER, FRAMELESS, FramePlace, FramePointers, move_stack_pointer,
};
use super::common::materialize::{access, word_constant};
use super::isa::*;
use crate::target::StackRules;
use crate::writer::{Writer, def, used};

pub(super) const HEADER_BYTES: u32 = 32;
/// Where a callee saves the link register and the condition register, in its caller's header.
pub(super) const LINK_OFFSET: i64 = 16;
const CONDITION_OFFSET: i64 = 8;
/// The registers that are saved at the top of the frame before it is allocated, and the room for all of them.
pub(super) const SAVED_SCALARS: RegSet = RegSet(RegSet::span(R14, R31).0 | RegSet::span(F14, F31).0);
pub(super) const SAVED_SCALARS_BYTES: u64 = 8 * SAVED_SCALARS.0.count_ones() as u64;

/// The fields of the condition register that a callee saves.
const DWARF_SAVED_CONDITIONS: [u16; 3] = [70, 71, 72];
const DWARF_FIRST_VECTOR: u16 = 77;

pub(super) fn dwarf_number(register: PReg) -> u16 {
    if register < V0 { register.0.into() } else { DWARF_FIRST_VECTOR + u16::from(register.0 - V0.0) }
}

/// Picks the opcode for a general, a floating-point or a vector register.
fn for_bank(register: PReg, [general, float, vector]: [Opcode; 3]) -> Opcode {
    if register < F0 {
        general
    } else if register < V0 {
        float
    } else {
        vector
    }
}

const STORES: [Opcode; 3] = [STORE_I64, STORE_FLOAT_F64, STVX];
const LOADS: [Opcode; 3] = [LOAD_I64, LOAD_FLOAT_F64, LVX];

pub(super) struct FrameLayout {
    pub place: FramePlace,
    /// Each is saved a word below the one before, from the caller's stack pointer down.
    saved_early: Vec<PReg>,
    /// These are beyond the red zone, so they are saved once the frame is there. Each has 16 bytes.
    saved_late: Vec<PReg>,
    saves_link_register: bool,
    /// A hash of the link register goes in the word below those that are saved early.
    saves_hash: bool,
    saves_condition_register: bool,
    is_probed: bool,
}

impl FrameLayout {
    /// `None` if two instructions could not span the frame.
    pub fn new(frame: &mut Frame, stack: StackRules, restrictions: Restrictions) -> Option<Self> {
        let pointers = FramePointers::of(frame, stack);
        let written = (frame.written | pointers.reserved()) & frame.callee_saved;
        let (mut saved_early, saved_late): (Vec<_>, Vec<_>) =
            written.iter().partition(|&register| SAVED_SCALARS.contains(register));
        saved_early.reverse();
        let saves_hash = frame.makes_calls && restrictions.contains(Restrictions::HASHES_RETURN_ADDRESS);
        let saved_bytes = if saved_late.is_empty() {
            8 * (saved_early.len() + usize::from(saves_hash)) as u64
        } else {
            SAVED_SCALARS_BYTES + 16 * (saved_late.len() + usize::from(saves_hash)) as u64
        };

        frame.outgoing_bytes = frame.outgoing_bytes.max(HEADER_BYTES).next_multiple_of(stack.align);
        let (slot_bytes, _) = frame.place_slots();
        let size = (slot_bytes + saved_bytes).next_multiple_of(pointers.realignment.unwrap_or(stack.align).into());
        if size >= MAX_FRAME_BYTES {
            return None;
        }
        let red_zone_bytes = if frame.avoids_red_zone { 0 } else { stack.red_zone_bytes };
        let is_allocated = frame.makes_calls
            || !pointers.reserved().is_empty()
            || !saved_late.is_empty()
            || size - u64::from(HEADER_BYTES) > red_zone_bytes;
        Some(Self {
            place: FramePlace { pointers, size: size as i64, is_allocated },
            saved_early,
            saved_late,
            saves_link_register: frame.makes_calls,
            saves_hash,
            saves_condition_register: frame.saves_flags,
            is_probed: pointers.needs_probes(frame, size),
        })
    }

    /// Each register that is saved early, with its offset from the caller's stack pointer.
    fn early_offsets(&self) -> impl Iterator<Item = (PReg, i32)> {
        self.saved_early.iter().copied().zip((1..).map(|count| -8 * count))
    }

    fn late_offsets(&self) -> impl Iterator<Item = (PReg, i32)> {
        let first = 1 + i32::from(self.saves_hash);
        self.saved_late.iter().copied().zip((first..).map(|count| -(SAVED_SCALARS_BYTES as i32) - 16 * count))
    }

    /// Stores or checks the hash of the return address, which is in r0, with the opcode for the function's key.
    fn protect_return_address(&self, out: &mut Writer, usual: Opcode, privileged: Opcode) {
        const WORDS_IN_REACH: i64 = 64;
        if self.saves_hash {
            let opcode = if out.function.restrictions.contains(Restrictions::PRIVILEGED) { privileged } else { usual };
            out.emit(opcode, &[Operand::Imm(WORDS_IN_REACH - 1 - self.saved_early.len() as i64)]);
        }
    }

    pub fn prologue(&self, out: &mut Writer) {
        if self.saves_link_register {
            out.emit(MFLR, &[]);
            access(out, STORE_I64, used(R0), R1, LINK_OFFSET);
            out.cfi(Cfi::Offset { register: DWARF_LINK_REGISTER, offset: LINK_OFFSET as i32 });
            self.protect_return_address(out, PROTECT_HASHST, PROTECT_HASHSTP);
        }
        if self.saves_condition_register {
            out.emit(MFCR, &[def(R0)]);
            access(out, STORE_I32, used(R0), R1, CONDITION_OFFSET);
            for register in DWARF_SAVED_CONDITIONS {
                out.cfi(Cfi::Offset { register, offset: CONDITION_OFFSET as i32 });
            }
        }
        for (register, offset) in self.early_offsets() {
            access(out, for_bank(register, STORES), used(register), R1, offset.into());
            out.cfi(Cfi::Offset { register: dwarf_number(register), offset });
        }
        self.allocate(out);
        if self.place.pointers.has_frame_pointer {
            out.emit(MOVE, &[def(R31), used(R1)]);
            if self.place.pointers.realignment.is_none() {
                out.cfi(Cfi::DefCfa { register: dwarf_number(R31), offset: self.place.size as i32 });
            }
        }
        for (register, offset) in self.late_offsets() {
            let (base, displacement) = self.place.address_from_caller(offset);
            access(out, for_bank(register, STORES), used(register), base, displacement);
            if register >= V20 {
                out.cfi(Cfi::Offset { register: dwarf_number(register), offset });
            }
        }
    }

    /// r11 may hold a static chain, but r12 is free.
    fn allocate(&self, out: &mut Writer) {
        if let Some(align) = self.place.pointers.realignment {
            out.emit(MOVE, &[def(R30), used(R1)]);
            out.cfi(Cfi::DefCfa { register: dwarf_number(R30), offset: 0 });
            // The distance is the size, and what the stack pointer has beyond the alignment.
            out.emit(RLDICL, &[def(R12), used(R1), Operand::Imm(0), Operand::Imm((64 - align.ilog2()).into())]);
            word_constant(out, R0, -self.place.size);
            out.emit(SUB_I64, &[def(R12), used(R0), used(R12)]);
            out.emit(MOVE, &[def(R0), used(R1)]);
            move_stack_pointer(out, R12, self.is_probed);
        } else if self.is_probed {
            word_constant(out, R12, -self.place.size);
            out.emit(MOVE, &[def(R0), used(R1)]);
            out.cfi(Cfi::DefCfa { register: dwarf_number(R0), offset: 0 });
            move_stack_pointer(out, R12, true);
            out.cfi(Cfi::DefCfa { register: dwarf_number(R1), offset: self.place.size as i32 });
        } else if self.place.is_allocated {
            access(out, PUSH_FRAME, used(R1), R1, -self.place.size);
            out.cfi(Cfi::DefCfaOffset(self.place.size as i32));
        }
    }

    pub fn epilogue(&self, out: &mut Writer) {
        for (register, offset) in self.late_offsets() {
            let (base, displacement) = self.place.address_from_caller(offset);
            access(out, for_bank(register, LOADS), used(register), base, displacement);
        }
        if self.place.is_allocated {
            if i16::try_from(self.place.size).is_ok() || out.function.frame.is_dynamic {
                self.place.compute_back_chain(out, R1);
            } else {
                access(out, LOAD_I64, def(R1), R1, 0);
            }
            out.cfi(FRAMELESS);
        }
        if self.saves_condition_register {
            access(out, LOAD_I32, def(R0), R1, CONDITION_OFFSET);
            out.emit(MTCRF, &[Operand::Imm(ALL_CONDITION_FIELDS), used(R0)]);
        }
        if self.saves_link_register {
            access(out, LOAD_I64, def(R0), R1, LINK_OFFSET);
            out.emit(MTLR, &[]);
            self.protect_return_address(out, PROTECT_HASHCHK, PROTECT_HASHCHKP);
        }
        for (register, offset) in self.early_offsets() {
            access(out, for_bank(register, LOADS), def(register), R1, offset.into());
        }
    }
}
