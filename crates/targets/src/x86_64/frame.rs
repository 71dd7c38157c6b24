//! The stack frame.
//!
//! From the top: the return address, the saved registers, padding, locals and spills, and the arguments of calls.

use dagr_machine::{Frame, Opcode, Operand, PReg, RegSet, Slot, SlotKind, Unwind};
use smallvec::SmallVec;

use super::isa::*;
use crate::writer::{Writer, def, used};

pub(super) const DWARF_RETURN_ADDRESS: u16 = 16;
const STACK_ALIGN: u32 = 16;
/// A function that makes no calls may use this much below the stack pointer.
const RED_ZONE: u64 = 128;

pub(super) const fn dwarf_number(register: PReg) -> u16 {
    if register.0 < 8 { [0, 2, 1, 3, 7, 6, 4, 5][register.0 as usize] } else { register.0 as u16 }
}

/// The registers that a frame is reached through. They are chosen before allocation.
#[derive(Clone, Copy)]
pub(super) struct Pointers {
    has_frame_pointer: bool,
    realignment: Option<u32>,
    /// When both ends of the frame are at unknown distances from the locals, rbx points at those.
    has_base_pointer: bool,
}

impl Pointers {
    pub fn of(frame: &Frame) -> Self {
        let realignment = frame.realignment(STACK_ALIGN);
        Self {
            has_frame_pointer: frame.wants_frame_pointer() || realignment.is_some(),
            realignment,
            has_base_pointer: frame.is_dynamic && realignment.is_some(),
        }
    }

    pub fn reserved(self) -> RegSet {
        RegSet(u128::from(self.has_frame_pointer) << RBP.0 | u128::from(self.has_base_pointer) << RBX.0)
    }
}

pub(super) struct Shape {
    pointers: Pointers,
    /// In the order in which they are pushed.
    saved: SmallVec<[PReg; 6]>,
    /// From the last of those down to the bottom of the frame.
    size: i64,
    /// How far the prologue moves the stack pointer, which is less where the red zone serves.
    adjustment: i64,
}

impl Writer<'_> {
    pub(super) fn lea(&mut self, to: PReg, base: PReg, offset: i64) {
        match offset {
            0 => self.emit(MOVE_I64, &[def(to), used(base)]),
            _ => self.emit(LEA_I64, &[def(to), used(base), Operand::None, Operand::Imm(0), Operand::Imm(offset)]),
        }
    }

    fn on_stack_pointer(&mut self, opcode: Opcode, value: i64) {
        self.emit(opcode, &[def(RSP), used(RSP), Operand::Imm(value)]);
    }
}

impl Shape {
    /// `None` if a displacement could not span the frame.
    pub fn new(frame: &mut Frame) -> Option<Self> {
        let pointers = Pointers::of(frame);
        let written = (frame.written | pointers.reserved()) & frame.callee_saved;
        let saved: SmallVec<_> =
            [RBP, R15, R14, R13, R12, RBX].into_iter().filter(|&it| written.contains(it)).collect();
        frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(STACK_ALIGN);
        let (needed, align) = frame.place_slots();
        let above = 8 + 8 * saved.len() as u64;
        let size = match pointers.realignment {
            Some(align) => needed.next_multiple_of(align.into()),
            None if frame.makes_calls || frame.is_dynamic || align > 8 => {
                (above + needed).next_multiple_of(STACK_ALIGN.into()) - above
            }
            None => needed.next_multiple_of(8),
        };
        let stays = !frame.makes_calls && !frame.is_dynamic && !frame.avoids_red_zone && pointers.realignment.is_none();
        let adjustment = if stays && size <= RED_ZONE { 0 } else { size };
        (size < 0x7000_0000).then_some(Self { pointers, saved, size: size as i64, adjustment: adjustment as i64 })
    }

    pub fn is_empty(&self) -> bool {
        self.saved.is_empty() && self.adjustment == 0
    }

    /// From the caller's stack pointer down to the last saved register.
    fn pushed(&self) -> i64 {
        8 + 8 * self.saved.len() as i64
    }

    pub fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        let (slot, pointers) = (frame.slots[slot], self.pointers);
        match slot.kind {
            SlotKind::Outgoing => (RSP, 0),
            SlotKind::Incoming(offset) if pointers.has_frame_pointer => (RBP, 16 + i64::from(offset)),
            SlotKind::Incoming(offset) => (RSP, self.adjustment + self.pushed() + i64::from(offset)),
            _ if pointers.has_base_pointer => (RBX, slot.offset as i64),
            _ if frame.is_dynamic => (RBP, 16 - self.pushed() - self.size + slot.offset as i64),
            _ => (RSP, self.adjustment - self.size + slot.offset as i64),
        }
    }

    pub fn prologue(&self, out: &mut Writer) {
        let has_frame_pointer = self.pointers.has_frame_pointer;
        for (&register, depth) in self.saved.iter().zip((16..).step_by(8)) {
            out.emit(PUSH, &[used(register)]);
            if !has_frame_pointer || register == RBP {
                out.unwind(Unwind::FrameOffset(depth));
            }
            out.unwind(Unwind::Saved { register: dwarf_number(register), offset: -depth });
            if has_frame_pointer && register == RBP {
                out.lea(RBP, RSP, 0);
                out.unwind(Unwind::Frame { register: dwarf_number(RBP), offset: 16 });
            }
        }
        if let Some(align) = self.pointers.realignment {
            out.on_stack_pointer(ALU_IMM_AND_I64, -i64::from(align));
        }
        match self.adjustment {
            0 => {}
            8 => out.emit(PUSH, &[used(RAX)]),
            bytes => out.on_stack_pointer(ALU_IMM_SUB_I64, bytes),
        }
        if self.adjustment != 0 && !has_frame_pointer {
            out.unwind(Unwind::FrameOffset((self.pushed() + self.adjustment) as i32));
        }
        if self.pointers.has_base_pointer {
            out.lea(RBX, RSP, 0);
        }
    }

    pub fn epilogue(&self, out: &mut Writer) {
        let has_frame_pointer = self.pointers.has_frame_pointer;
        if out.function.frame.is_dynamic || self.pointers.realignment.is_some() {
            out.lea(RSP, RBP, 16 - self.pushed());
        } else if self.adjustment != 0 {
            out.on_stack_pointer(ALU_IMM_ADD_I64, self.adjustment);
            if !has_frame_pointer {
                out.unwind(Unwind::FrameOffset(self.pushed() as i32));
            }
        }
        for (index, &register) in self.saved.iter().enumerate().rev() {
            out.emit(POP, &[def(register)]);
            if !has_frame_pointer {
                out.unwind(Unwind::FrameOffset(8 + 8 * index as i32));
            } else if register == RBP {
                out.unwind(Unwind::Frame { register: dwarf_number(RSP), offset: 8 });
            }
        }
    }
}
