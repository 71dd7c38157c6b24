//! Frame layout, prologues and epilogues.
//!
//! From the top, a frame has the callee-saved registers, the condition register, locals and spills, the arguments of
//! calls, and a header with the back chain. The return address goes in the caller's header.
//!
//! There is no red zone: a signal may overwrite anything below the stack pointer. So registers are saved after the
//! frame is allocated, and restored before it is freed.

use dagr_machine::{Cfi, Frame, MAX_FRAME_BYTES, Operand, PReg, RegSet};

use super::common::frame::{
    ALL_CONDITION_FIELDS, DWARF_LINK_REGISTER, FRAMELESS, FramePlace, FramePointers, move_stack_pointer,
};
use super::common::materialize::{access, add_offset, word_constant};
use super::global_pointer;
use super::isa::*;
use super::size::{BASE_POINTER, align_down};
use crate::target::StackRules;
use crate::writer::{Writer, def, used};

pub(super) const HEADER_BYTES: u32 = 8;
/// Where a callee saves the link register, in its caller's header.
pub(super) const LINK_OFFSET: i32 = 4;
/// The number of cr2, which stands for the whole condition register.
const DWARF_CONDITION_REGISTER: u16 = 70;
/// In the mask of `mtcrf`: cr1, where a variadic call says whether it has floats.
const VARARGS_FIELD: i64 = 0x40;

pub(super) fn dwarf_number(register: PReg) -> u16 {
    register.0.into()
}

pub(super) fn reserved_registers(frame: &Frame, stack: StackRules) -> RegSet {
    let mut reserved = FramePointers::of(frame, stack).reserved();
    if frame.has_global_pointer {
        reserved.insert(global_pointer::REGISTER);
    }
    reserved
}

/// A callee-saved register, and its offset from the caller's stack pointer.
#[derive(Clone, Copy)]
struct Saved {
    register: PReg,
    offset: i32,
}

/// A register, and the distance from it up to the caller's stack pointer.
#[derive(Clone, Copy)]
struct Anchor {
    register: PReg,
    distance: i64,
}

impl Anchor {
    fn store(self, out: &mut Writer, Saved { register, offset }: Saved) {
        let opcode = if register < F0 { STORE_I32 } else { STORE_FLOAT_F64 };
        access(out, opcode, used(register), self.register, self.distance + i64::from(offset));
    }

    fn load(self, out: &mut Writer, Saved { register, offset }: Saved) {
        let opcode = if register < F0 { LOAD_I32 } else { LOAD_FLOAT_F64 };
        access(out, opcode, def(register), self.register, self.distance + i64::from(offset));
    }

    /// Tells the unwinder to find the caller from here.
    fn announce(self, out: &mut Writer) {
        out.cfi(Cfi::DefCfa { register: dwarf_number(self.register), offset: self.distance as i32 });
    }
}

pub(super) struct FrameLayout {
    pub place: FramePlace,
    saved: Vec<Saved>,
    /// Where the condition register is saved, if it is.
    condition_offset: Option<i32>,
    saves_link_register: bool,
    is_probed: bool,
}

impl FrameLayout {
    /// `None` if two instructions could not span the frame.
    pub fn new(frame: &mut Frame, stack: StackRules) -> Option<Self> {
        let pointers = FramePointers::of(frame, stack);
        let written = (frame.written | reserved_registers(frame, stack)) & frame.callee_saved;
        let mut saved: Vec<_> = written.iter().map(|register| Saved { register, offset: 0 }).collect();
        let mut saved_bytes = 0;
        for saved in saved.iter_mut().rev() {
            saved_bytes += if saved.register < F0 { 4 } else { 8 };
            saved.offset = -saved_bytes;
        }
        let mut condition_offset = None;
        if frame.saves_flags {
            saved_bytes += 4;
            condition_offset = Some(-saved_bytes);
        }

        frame.outgoing_bytes = frame.outgoing_bytes.max(HEADER_BYTES);
        if frame.is_dynamic {
            frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(stack.align);
        }
        let (slot_bytes, _) = frame.place_slots();
        let used_bytes = slot_bytes + saved_bytes as u64;
        let size = used_bytes.next_multiple_of(pointers.realignment.unwrap_or(stack.align).into());
        if size >= MAX_FRAME_BYTES {
            return None;
        }
        let is_allocated = frame.makes_calls || used_bytes > HEADER_BYTES.into();
        Some(Self {
            place: FramePlace { pointers, size: size as i64, is_allocated },
            saved,
            condition_offset,
            saves_link_register: frame.makes_calls || frame.has_global_pointer,
            is_probed: pointers.needs_probes(frame, size),
        })
    }

    pub fn prologue(&self, out: &mut Writer) {
        if self.saves_link_register {
            out.emit(MFLR, &[]);
            access(out, STORE_I32, used(R0), R1, LINK_OFFSET.into());
            out.cfi(Cfi::Offset { register: DWARF_LINK_REGISTER, offset: LINK_OFFSET });
        }
        let mut anchor = self.allocate(out);
        for &saved in &self.saved {
            anchor.store(out, saved);
        }
        for &Saved { register, offset } in &self.saved {
            out.cfi(Cfi::Offset { register: dwarf_number(register), offset });
        }
        if self.place.pointers.has_frame_pointer {
            out.emit(MOVE, &[def(R31), used(R1)]);
        }
        if self.place.pointers.realignment.is_some() {
            out.emit(MOVE, &[def(BASE_POINTER), used(anchor.register)]);
        }
        if self.anchor().register != anchor.register {
            anchor = self.anchor();
            anchor.announce(out);
        }
        if let Some(offset) = self.condition_offset {
            out.emit(MFCR, &[def(R12)]);
            anchor.store(out, Saved { register: R12, offset });
            out.cfi(Cfi::Offset { register: DWARF_CONDITION_REGISTER, offset });
        }
        if out.function.frame.has_global_pointer {
            global_pointer::set_up(out);
        }
    }

    /// What the caller's stack pointer is found from, between the prologue and the epilogue.
    fn anchor(&self) -> Anchor {
        let (register, distance) = self.place.address_from_caller(0);
        Anchor { register, distance }
    }

    /// Moves the stack pointer. r11 may hold a static chain, but r12 is free wherever this needs it.
    fn allocate(&self, out: &mut Writer) -> Anchor {
        let FramePlace { pointers, size, is_allocated } = self.place;
        if !is_allocated {
            return Anchor { register: R1, distance: 0 };
        }
        let mut anchor = Anchor { register: R1, distance: size };
        if pointers.realignment.is_none() && !self.is_probed {
            access(out, PUSH_FRAME, used(R1), R1, -size);
            out.cfi(Cfi::DefCfaOffset(size as i32));
            return anchor;
        }

        if let Some(align) = pointers.realignment {
            add_offset(out, R12, R1, -size);
            align_down(out, R12, align);
            out.emit(SUB_I32, &[def(R12), used(R12), used(R1)]);
        } else {
            word_constant(out, R12, -size);
        }
        out.emit(MOVE, &[def(R0), used(R1)]);
        Anchor { register: R0, distance: 0 }.announce(out);
        move_stack_pointer(out, R12, self.is_probed);
        if pointers.realignment.is_some() {
            out.emit(MOVE, &[def(R12), used(R0)]);
            anchor = Anchor { register: R12, distance: 0 };
        }
        anchor.announce(out);
        anchor
    }

    /// It changes no register but r0 and those that it restores, since any other may hold an argument of a tail call.
    pub fn epilogue(&self, out: &mut Writer, is_for_tail_call: bool) {
        if !self.place.is_allocated {
            return;
        }
        let mut anchor = self.anchor();
        let is_far = i16::try_from(anchor.distance + i64::from(LINK_OFFSET)).is_err();
        // A far access takes r0, which must be free for the caller's stack pointer as the anchor is restored.
        if is_far && anchor.register != R1 {
            word_constant(out, R0, anchor.distance);
            out.emit(ADD_I32, &[def(anchor.register), used(anchor.register), used(R0)]);
            anchor.distance = 0;
            anchor.announce(out);
        }

        if self.saves_link_register {
            anchor.load(out, Saved { register: R0, offset: LINK_OFFSET });
            out.emit(MTLR, &[]);
        }
        if let Some(offset) = self.condition_offset {
            let fields = if is_for_tail_call { ALL_CONDITION_FIELDS & !VARARGS_FIELD } else { ALL_CONDITION_FIELDS };
            anchor.load(out, Saved { register: R0, offset });
            out.emit(MTCRF, &[Operand::Imm(fields), used(R0)]);
        }
        for &saved in self.saved.iter().filter(|saved| saved.register != anchor.register) {
            anchor.load(out, saved);
        }
        self.free(out, anchor);

        out.cfi(FRAMELESS);
        for saved in &self.saved {
            out.cfi(Cfi::Restore { register: dwarf_number(saved.register) });
        }
        if self.condition_offset.is_some() {
            out.cfi(Cfi::Restore { register: DWARF_CONDITION_REGISTER });
        }
    }

    /// Restores the anchor, and then the stack pointer in one step.
    fn free(&self, out: &mut Writer, anchor: Anchor) {
        if let Some(&saved) = self.saved.iter().find(|saved| saved.register == anchor.register) {
            add_offset(out, R0, anchor.register, anchor.distance);
            Anchor { register: R0, distance: 0 }.announce(out);
            anchor.load(out, saved);
            out.emit(MOVE, &[def(R1), used(R0)]);
        } else if i16::try_from(anchor.distance).is_ok() {
            add_offset(out, R1, R1, anchor.distance);
        } else {
            access(out, LOAD_I32, def(R1), R1, 0);
        }
    }
}
