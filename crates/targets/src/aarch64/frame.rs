//! Frame layout, prologues and epilogues.
//!
//! From the top, a frame has the frame record (the caller's frame pointer and the return address), the callee-saved
//! registers, locals and spills, and the arguments of calls. It never uses a red zone.

use dagr_machine::{BranchProtection, Cfi, Frame, MAX_FRAME_BYTES, Opcode, Operand, PReg, RegSet, Slot, SlotKind};

use super::isa::*;
use super::materialize::{ADD_IMMEDIATE_LIMIT, access, add_offset};
use crate::target::StackRules;
use crate::writer::{Writer, def, used};

pub(super) const FRAMELESS: Cfi = Cfi::DefCfa { register: SP.0 as u16, offset: 0 };
const DWARF_FIRST_VECTOR: u16 = 64;
const PAIR_BYTES: i64 = 16;
const FRAME_RECORD: SavedPair = SavedPair { first: X29, second: Some(X30) };
/// A callee counts on its caller to have touched the stack this close to the stack pointer.
const MAX_UNPROBED_BYTES: i64 = 1024;

pub(super) fn dwarf_number(register: PReg) -> u16 {
    if register < V0 { register.0.into() } else { DWARF_FIRST_VECTOR + u16::from(register.0 - V0.0) }
}

/// Where the stack pointer moves, x19 is the base pointer: it keeps the stack pointer as the prologue left it.
pub(super) fn reserved(frame: &Frame) -> RegSet {
    if frame.is_dynamic { RegSet::of(&[X19]) } else { RegSet::EMPTY }
}

/// Moves the stack pointer to x16, once that has been rounded down to the alignment.
pub(super) fn move_stack_pointer(out: &mut Writer, align: Option<u32>, is_probed: bool) {
    if let Some(align) = align {
        out.emit(LOGIC_IMM_AND_I64, &[def(X16), used(X16), Operand::Imm(-i64::from(align))]);
    }
    if is_probed {
        out.emit(PROBE, &[]);
    } else {
        add_offset(out, SP, X16, 0);
    }
}

/// One or two callee-saved registers of one bank, which take 16 bytes of the frame either way.
#[derive(Clone, Copy)]
struct SavedPair {
    first: PReg,
    second: Option<PReg>,
}

/// The instructions that save or restore the registers of one bank. Those with write-back also move the stack pointer.
struct Transfers {
    pair: Opcode,
    pair_with_write_back: Opcode,
    single: Opcode,
    single_with_write_back: Opcode,
}

const SAVE_GENERAL: Transfers = Transfers {
    pair: STORE_PAIR_I64_FIXED,
    pair_with_write_back: STORE_PAIR_I64_PRE,
    single: STORE_I64_KEPT,
    single_with_write_back: STORE_MOVING_I64_PRE,
};
const SAVE_VECTOR: Transfers = Transfers {
    pair: STORE_VECTOR_PAIR_I64_FIXED,
    pair_with_write_back: STORE_VECTOR_PAIR_I64_PRE,
    single: STORE_VECTOR_I64_KEPT,
    single_with_write_back: STORE_VECTOR_MOVING_I64_PRE,
};
const RESTORE_GENERAL: Transfers = Transfers {
    pair: LOAD_PAIR_I64_FIXED,
    pair_with_write_back: LOAD_PAIR_I64_POST,
    single: LOAD_I64_KEPT,
    single_with_write_back: LOAD_MOVING_I64_POST,
};
const RESTORE_VECTOR: Transfers = Transfers {
    pair: LOAD_VECTOR_PAIR_I64_FIXED,
    pair_with_write_back: LOAD_VECTOR_PAIR_I64_POST,
    single: LOAD_VECTOR_I64_KEPT,
    single_with_write_back: LOAD_VECTOR_MOVING_I64_POST,
};

pub(super) struct FrameLayout {
    /// From the lowest address.
    saved: Vec<SavedPair>,
    /// The size of all that is below those.
    size: i64,
    realignment: Option<u32>,
    has_frame_pointer: bool,
    is_dynamic: bool,
    is_probed: bool,
    signs_return: bool,
    has_shadow_stack: bool,
}

impl FrameLayout {
    /// `None` if the frame is too large.
    pub fn new(frame: &mut Frame, stack: StackRules, protection: BranchProtection) -> Option<Self> {
        frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(stack.align);
        let (slot_bytes, _) = frame.place_slots();
        let size = slot_bytes.next_multiple_of(stack.align.into());
        if size >= MAX_FRAME_BYTES {
            return None;
        }
        let size = size as i64;
        let realignment = frame.realignment(stack.align);
        let is_probed = frame.is_probed && size + i64::from(realignment.unwrap_or(0)) > MAX_UNPROBED_BYTES;
        // With one, the unwinder need not follow the stack pointer through several steps.
        let has_frame_pointer =
            frame.wants_frame_pointer() || realignment.is_some() || is_probed || size >= ADD_IMMEDIATE_LIMIT;
        let has_frame_record = has_frame_pointer || frame.makes_calls;

        let written = (frame.written | reserved(frame)) & frame.callee_saved;
        let (general, vectors): (Vec<_>, Vec<_>) = written.iter().partition(|&register| register < V0);
        let pairs = vectors.chunks(2).chain(general.chunks(2));
        let mut saved: Vec<_> = pairs.map(|pair| SavedPair { first: pair[0], second: pair.get(1).copied() }).collect();
        if has_frame_record {
            saved.push(FRAME_RECORD);
        }
        let signs_return = protection.signs_return && has_frame_record;
        Some(Self {
            saved,
            size,
            realignment,
            has_frame_pointer,
            is_dynamic: frame.is_dynamic,
            is_probed,
            signs_return,
            has_shadow_stack: protection.has_shadow_stack && has_frame_record,
        })
    }

    fn saved_bytes(&self) -> i64 {
        PAIR_BYTES * self.saved.len() as i64
    }

    /// Whether the stack pointer is at no known distance from the caller's.
    fn has_variable_stack_pointer(&self) -> bool {
        self.is_dynamic || self.realignment.is_some()
    }

    /// From the caller's stack pointer down to the function's own, unless that varies.
    pub fn fixed_size(&self) -> Option<u64> {
        if self.has_variable_stack_pointer() { None } else { Some((self.size + self.saved_bytes()) as u64) }
    }

    /// The same at its greatest, without dynamic allocations.
    pub fn greatest_size(&self) -> u64 {
        (self.size + self.saved_bytes()) as u64 + u64::from(self.realignment.unwrap_or(0))
    }

    pub fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        let slot = frame.slots[slot];
        match slot.kind {
            SlotKind::Outgoing => (SP, 0),
            SlotKind::Incoming(offset) if self.has_frame_pointer => (X29, PAIR_BYTES + i64::from(offset)),
            SlotKind::Incoming(offset) => (SP, self.size + self.saved_bytes() + i64::from(offset)),
            _ if self.is_dynamic => (X19, slot.offset as i64),
            _ => (SP, slot.offset as i64),
        }
    }

    /// The lowest pair is saved first, and makes room for all of them.
    fn save_pair(&self, out: &mut Writer, index: usize) {
        let SavedPair { first, second } = self.saved[index];
        let save = if first < V0 { &SAVE_GENERAL } else { &SAVE_VECTOR };
        let step = Operand::Imm(-self.saved_bytes());
        let offset = PAIR_BYTES * index as i64;
        match (second, index) {
            (Some(second), 0) => out.emit(save.pair_with_write_back, &[used(first), used(second), used(SP), step]),
            (Some(second), _) => out.emit(save.pair, &[used(first), used(second), used(SP), Operand::Imm(offset)]),
            (None, 0) => out.emit(save.single_with_write_back, &[def(SP), used(first), used(SP), step]),
            (None, _) => access(out, save.single, used(first), SP, offset),
        }
    }

    /// The lowest pair is restored last, and frees the room of all of them.
    fn restore_pair(&self, out: &mut Writer, index: usize) {
        let SavedPair { first, second } = self.saved[index];
        let restore = if first < V0 { &RESTORE_GENERAL } else { &RESTORE_VECTOR };
        let step = Operand::Imm(self.saved_bytes());
        let offset = PAIR_BYTES * index as i64;
        match (second, index) {
            (Some(second), 0) => out.emit(restore.pair_with_write_back, &[def(first), def(second), used(SP), step]),
            (Some(second), _) => out.emit(restore.pair, &[def(first), def(second), used(SP), Operand::Imm(offset)]),
            (None, 0) => out.emit(restore.single_with_write_back, &[def(first), def(SP), used(SP), step]),
            (None, _) => access(out, restore.single, def(first), SP, offset),
        }
    }

    /// The DWARF number of each saved register, with its offset from the caller's stack pointer.
    fn saved_offsets(&self) -> impl Iterator<Item = (u16, i32)> {
        let words = self.saved.iter().flat_map(|pair| [Some(pair.first), pair.second]);
        let offsets = (-self.saved_bytes() as i32..).step_by(8);
        words.zip(offsets).filter_map(|(register, offset)| Some((dwarf_number(register?), offset)))
    }

    pub fn prologue(&self, out: &mut Writer) {
        if self.has_shadow_stack {
            out.emit(STORE_MOVING_I64_POST, &[def(X18), used(X30), used(X18), Operand::Imm(8)]);
            out.cfi(Cfi::Advanced { register: dwarf_number(X18), bytes: 8 });
        }
        if self.signs_return {
            out.emit(
                if out.function.branch_protection.uses_b_key { PROTECT_SIGN_WITH_B } else { PROTECT_SIGN_RETURN },
                &[],
            );
            out.cfi(Cfi::NegateRaState);
        }
        for index in 0..self.saved.len() {
            self.save_pair(out, index);
            if index == 0 {
                out.cfi(Cfi::DefCfaOffset(self.saved_bytes() as i32));
            }
        }
        for (register, offset) in self.saved_offsets() {
            out.cfi(Cfi::Offset { register, offset });
        }
        if self.has_frame_pointer {
            add_offset(out, X29, SP, self.saved_bytes() - PAIR_BYTES);
            out.cfi(Cfi::DefCfa { register: dwarf_number(X29), offset: PAIR_BYTES as i32 });
        }
        if self.is_probed || self.realignment.is_some() {
            add_offset(out, X16, SP, -self.size);
            move_stack_pointer(out, self.realignment, self.is_probed);
        } else {
            add_offset(out, SP, SP, -self.size);
        }
        if self.size > 0 && !self.has_frame_pointer {
            out.cfi(Cfi::DefCfaOffset((self.saved_bytes() + self.size) as i32));
        }
        if self.is_dynamic {
            add_offset(out, X19, SP, 0);
        }
    }

    pub fn epilogue(&self, out: &mut Writer) {
        if self.has_variable_stack_pointer() || self.size >= ADD_IMMEDIATE_LIMIT {
            add_offset(out, SP, X29, PAIR_BYTES - self.saved_bytes());
        } else {
            add_offset(out, SP, SP, self.size);
        }
        if self.size > 0 || self.has_frame_pointer {
            out.cfi(Cfi::DefCfa { register: dwarf_number(SP), offset: self.saved_bytes() as i32 });
        }
        for index in (0..self.saved.len()).rev() {
            self.restore_pair(out, index);
        }
        if !self.saved.is_empty() {
            out.cfi(Cfi::DefCfaOffset(0));
        }
        // A signal may overwrite their slots from here on.
        for (register, _) in self.saved_offsets() {
            out.cfi(Cfi::Restore { register });
        }
        if self.signs_return {
            out.emit(
                if out.function.branch_protection.uses_b_key { PROTECT_CHECK_WITH_B } else { PROTECT_CHECK_RETURN },
                &[],
            );
            out.cfi(Cfi::NegateRaState);
        }
        if self.has_shadow_stack {
            out.emit(LOAD_MOVING_I64_PRE, &[def(X30), def(X18), used(X18), Operand::Imm(-8)]);
            out.cfi(Cfi::Restore { register: dwarf_number(X18) });
        }
    }
}
