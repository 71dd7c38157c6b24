//! The stack frame.
//!
//! From the top: the return address, room for the arguments of tail calls, the saved registers, padding, locals and
//! spills, and the arguments of calls.

use dagr_machine::{Cfi, Frame, MAX_FRAME_BYTES, Opcode, Operand, PReg, RegSet, Slot, SlotKind};
use smallvec::SmallVec;

use super::isa::*;
use crate::writer::{Writer, def, used};

pub(super) const DWARF_RETURN_ADDRESS: u16 = 16;
const STACK_ALIGN: u32 = 16;
/// A function that makes no calls may use this much below the stack pointer.
const RED_ZONE: u64 = 128;
const PAGE: i64 = 4096;
pub(super) const FRAMELESS: Cfi = Cfi::DefCfa { register: dwarf_number(RSP), offset: 8 };

pub(super) const fn dwarf_number(register: PReg) -> u16 {
    match register.0 {
        ..8 => [0, 2, 1, 3, 7, 6, 4, 5][register.0 as usize],
        8..16 => register.0 as u16,
        _ => register.0 as u16 + 1,
    }
}

/// The registers that a frame is reached through. They are chosen before allocation.
#[derive(Clone, Copy)]
pub(super) struct Pointers {
    has_frame_pointer: bool,
    realignment: Option<u32>,
    /// When both ends of the frame are at unknown distances from the locals, r15 points at those.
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
        RegSet(u128::from(self.has_frame_pointer) << RBP.0 | u128::from(self.has_base_pointer) << R15.0)
    }
}

pub(super) struct Shape {
    pointers: Pointers,
    /// In the order in which they are pushed.
    saved: SmallVec<[PReg; 6]>,
    /// The vector registers that it saves, in slots.
    vectors: Vec<(PReg, Slot)>,
    /// Where it is probed, a register that is free on entry.
    prober: Option<PReg>,
    /// Between the return address and the saved registers.
    gap: i64,
    /// From the last saved register down to the bottom of the frame.
    size: i64,
    /// How far the prologue moves the stack pointer, which is less where the red zone serves.
    adjustment: i64,
}

impl Writer<'_> {
    pub(super) fn lea(&mut self, to: PReg, base: PReg, offset: i64) {
        match offset {
            0 if to == base => {}
            0 => self.emit(MOVE_I64, &[def(to), used(base)]),
            _ => self.emit(LEA_I64, &[def(to), used(base), Operand::None, Operand::Imm(0), Operand::Imm(offset)]),
        }
    }

    pub(super) fn upgraded(&self, opcode: Opcode) -> Opcode {
        ISA.upgraded(opcode, self.function.features)
    }

    pub(super) fn on_stack_pointer(&mut self, opcode: Opcode, value: i64) {
        self.emit(opcode, &[def(RSP), used(RSP), Operand::Imm(value)]);
    }
}

impl Writer<'_> {
    /// Moves the stack pointer to where a register points. No two touches, or a touch and a call, are over a page
    /// apart.
    pub(super) fn probe(&mut self, bottom: PReg) {
        self.emit(PROBE, &[used(bottom)]);
        self.lea(RSP, bottom, 0);
        self.emit(TEST_I64_A, &[used(RSP), Operand::None, Operand::Imm(0), Operand::Imm(0), used(RSP)]);
    }
}

impl Shape {
    /// `None` if a displacement could not span the frame.
    pub fn new(frame: &mut Frame, has_avx: bool) -> Option<Self> {
        let pointers = Pointers::of(frame);
        let written = frame.written & frame.callee_saved | pointers.reserved();
        let order = [RBP, R15, R14, R13, R12, RBX, RSI, RDI, RDX, RCX, RAX, R8, R9, R10, R11];
        let saved: SmallVec<_> = order.into_iter().filter(|&it| written.contains(it)).collect();
        let bytes = if frame.saves_wide_vectors && has_avx { 32 } else { 16 };
        let vectors = written
            .iter()
            .filter(|&it| it >= XMM0)
            .map(|it| (it, frame.add_slot(SlotKind::Spill, bytes, 16)))
            .collect();
        frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(STACK_ALIGN);
        let ((needed, align), gap) = (frame.place_slots(), i64::from(frame.tail_bytes));
        let above = 8 + gap as u64 + 8 * saved.len() as u64;
        let size = match pointers.realignment {
            Some(align) => needed.next_multiple_of(align.into()),
            None if frame.makes_calls || frame.is_dynamic || align > 8 => {
                (above + needed).next_multiple_of(STACK_ALIGN.into()) - above
            }
            None => needed.next_multiple_of(8),
        };
        let stays = !frame.makes_calls
            && frame.popped_bytes == 0
            && !frame.is_dynamic
            && !frame.avoids_red_zone
            && pointers.realignment.is_none();
        let adjustment = if stays && size <= RED_ZONE { 0 } else { size };
        let is_probed = frame.is_probed && adjustment + u64::from(pointers.realignment.unwrap_or(0)) >= PAGE as u64;
        let is_free = |&it: &PReg| !(frame.callee_saved | frame.arguments).contains(it);
        let prober =
            is_probed.then(|| [R11, R10, RAX, RBX].into_iter().find(is_free).expect("each convention has one"));
        (size < MAX_FRAME_BYTES).then_some(Self {
            pointers,
            saved,
            vectors,
            prober,
            gap,
            size: size as i64,
            adjustment: adjustment as i64,
        })
    }

    /// From the caller's stack pointer down to the last saved register.
    fn pushed(&self) -> i64 {
        8 + self.gap + 8 * self.saved.len() as i64
    }

    /// From where the frame pointer points up to the caller's stack pointer.
    fn above_frame_pointer(&self) -> i64 {
        16 + self.gap
    }

    /// After a call that popped its arguments, it is found from the stack pointer that much further down.
    pub fn rebase(&self, out: &mut Writer, popped: i64) {
        if !self.pointers.has_frame_pointer {
            out.cfi(Cfi::DefCfaOffset((self.pushed() + self.adjustment - popped) as i32));
        }
    }

    fn move_vectors(&self, out: &mut Writer, [narrow, wide]: [Opcode; 2]) {
        for &(register, slot) in &self.vectors {
            let (base, offset) = self.address(&out.function.frame, slot);
            let opcode = if out.function.frame.slots[slot].size > 16 { wide } else { out.upgraded(narrow) };
            out.emit(opcode, &[used(register), used(base), Operand::None, Operand::Imm(0), Operand::Imm(offset)]);
        }
    }

    pub fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        let (slot, pointers) = (frame.slots[slot], self.pointers);
        match slot.kind {
            SlotKind::Outgoing => (RSP, 0),
            SlotKind::Incoming(offset) if pointers.has_frame_pointer => {
                (RBP, self.above_frame_pointer() + i64::from(offset))
            }
            SlotKind::Incoming(offset) => (RSP, self.adjustment + self.pushed() + i64::from(offset)),
            _ if pointers.has_base_pointer => (R15, slot.offset as i64),
            _ if frame.is_dynamic => (RBP, self.above_frame_pointer() - self.pushed() - self.size + slot.offset as i64),
            _ => (RSP, self.adjustment - self.size + slot.offset as i64),
        }
    }

    pub fn prologue(&self, out: &mut Writer) {
        let has_frame_pointer = self.pointers.has_frame_pointer;
        if self.gap != 0 {
            out.on_stack_pointer(ALU_IMM_SUB_I64, self.gap);
            out.cfi(Cfi::DefCfaOffset(8 + self.gap as i32));
        }
        for (&register, depth) in self.saved.iter().zip((self.above_frame_pointer() as i32..).step_by(8)) {
            out.emit(PUSH, &[used(register)]);
            if !has_frame_pointer || register == RBP {
                out.cfi(Cfi::DefCfaOffset(depth));
            }
            out.cfi(Cfi::Offset { register: dwarf_number(register), offset: -depth });
            if has_frame_pointer && register == RBP {
                out.lea(RBP, RSP, 0);
                out.cfi(Cfi::DefCfa { register: dwarf_number(RBP), offset: depth });
            }
        }
        let (whole, mask) =
            ((self.pushed() + self.adjustment) as i32, self.pointers.realignment.map(|align| -i64::from(align)));
        if let Some(bottom) = self.prober {
            out.lea(bottom, RSP, -self.adjustment);
            mask.into_iter()
                .for_each(|mask| out.emit(ALU_IMM_AND_I64, &[def(bottom), used(bottom), Operand::Imm(mask)]));
            if !has_frame_pointer {
                out.cfi(Cfi::DefCfa { register: dwarf_number(bottom), offset: whole });
            }
            out.probe(bottom);
            if !has_frame_pointer {
                out.cfi(Cfi::DefCfa { register: dwarf_number(RSP), offset: whole });
            }
        } else {
            mask.into_iter().for_each(|mask| out.on_stack_pointer(ALU_IMM_AND_I64, mask));
            match self.adjustment {
                0 => {}
                8 => out.emit(PUSH, &[used(RAX)]),
                bytes => out.on_stack_pointer(ALU_IMM_SUB_I64, bytes),
            }
            if self.adjustment != 0 {
                self.rebase(out, 0);
            }
        }
        if self.pointers.has_base_pointer {
            out.lea(R15, RSP, 0);
        }
        self.move_vectors(out, [STORE_VECTOR_V128, STORE_VECTOR_V256]);
    }

    /// `__builtin_longjmp` restores only the frame pointer and the stack pointer.
    pub fn recompute_base_pointer(&self, out: &mut Writer) {
        if self.pointers.has_base_pointer
            && let Some(align) = self.pointers.realignment
        {
            out.lea(R15, RBP, self.above_frame_pointer() - self.pushed() - self.size);
            out.emit(ALU_IMM_AND_I64, &[def(R15), used(R15), Operand::Imm(-i64::from(align))]);
        }
    }

    /// It leaves the stack pointer `shift` bytes above where it was on entry.
    pub fn epilogue(&self, out: &mut Writer, shift: i64) {
        self.move_vectors(out, [LOAD_VECTOR_V128, LOAD_VECTOR_V256]);
        let has_frame_pointer = self.pointers.has_frame_pointer;
        if out.function.frame.is_dynamic || self.pointers.realignment.is_some() {
            out.lea(RSP, RBP, self.above_frame_pointer() - self.pushed());
        } else if self.adjustment != 0 {
            out.on_stack_pointer(ALU_IMM_ADD_I64, self.adjustment);
            if !has_frame_pointer {
                out.cfi(Cfi::DefCfaOffset(self.pushed() as i32));
            }
        }
        for (index, &register) in self.saved.iter().enumerate().rev() {
            out.emit(POP, &[def(register)]);
            if !has_frame_pointer {
                out.cfi(Cfi::DefCfaOffset(8 + self.gap as i32 + 8 * index as i32));
            } else if register == RBP {
                out.cfi(Cfi::DefCfa { register: dwarf_number(RSP), offset: 8 + self.gap as i32 });
            }
        }
        if self.gap + shift != 0 {
            out.on_stack_pointer(ALU_IMM_ADD_I64, self.gap + shift);
            out.cfi(FRAMELESS);
        }
    }
}
