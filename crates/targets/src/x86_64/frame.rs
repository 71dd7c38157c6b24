//! Frame layout, prologues and epilogues.
//!
//! From the top, a frame has the return address, room for the arguments of tail calls, the callee-saved registers,
//! padding, locals and spills, and the arguments of calls.

use dagr_machine::{Cfi, Features, Frame, MAX_FRAME_BYTES, Opcode, Operand, PReg, RegSet, Slot, SlotKind};
use smallvec::SmallVec;

use super::finish::spill_opcodes;
use super::isa::*;
use crate::target::StackRules;
use crate::writer::{Writer, def, used};

pub(super) const DWARF_RETURN_ADDRESS: u16 = 16;
pub(super) const FRAMELESS: Cfi = Cfi::DefCfa { register: dwarf_number(RSP), offset: RETURN_ADDRESS_BYTES as i32 };
const RETURN_ADDRESS_BYTES: i64 = 8;
const PAGE_BYTES: u64 = 4096;
/// The frame pointer is first, so that it points just below the return address.
const PUSH_ORDER: [PReg; 15] = [RBP, R15, R14, R13, R12, RBX, RSI, RDI, RDX, RCX, RAX, R8, R9, R10, R11];

pub(super) const fn dwarf_number(register: PReg) -> u16 {
    match register.0 {
        ..8 => [0, 2, 1, 3, 7, 6, 4, 5][register.0 as usize],
        8..16 => register.0 as u16,
        16..32 => register.0 as u16 + 1,
        32..48 => (register.0 - XMM16.0) as u16 + 67,
        _ => (register.0 - K0.0) as u16 + 118,
    }
}

/// The operands of an address with no index: its base, index, scale and displacement.
pub(super) fn address_operands(base: PReg, offset: i64) -> [Operand; 4] {
    [used(base), Operand::None, Operand::Imm(0), Operand::Imm(offset)]
}

/// A load or a store of `register`.
pub(super) fn access(out: &mut Writer, opcode: Opcode, register: Operand, base: PReg, offset: i64) {
    let [base, index, scale, offset] = address_operands(base, offset);
    out.emit(opcode, &[register, base, index, scale, offset]);
}

/// Computes `to = base + offset`, and leaves the flags alone.
pub(super) fn add_offset(out: &mut Writer, to: PReg, base: PReg, offset: i64) {
    if offset != 0 {
        access(out, LEA_I64, def(to), base, offset);
    } else if to != base {
        out.emit(MOVE_I64, &[def(to), used(base)]);
    }
}

/// Applies an arithmetic instruction with an immediate to a register.
pub(super) fn update(out: &mut Writer, opcode: Opcode, register: PReg, immediate: i64) {
    out.emit(opcode, &[def(register), used(register), Operand::Imm(immediate)]);
}

pub(super) fn align_down(out: &mut Writer, register: PReg, align: u32) {
    update(out, ALU_IMM_AND_I64, register, -i64::from(align));
}

/// Moves the stack pointer to where `bottom` points, with stack probes. No two touches, or a touch and a call, are over
/// a page apart.
pub(super) fn probe_stack(out: &mut Writer, bottom: PReg) {
    out.emit(PROBE, &[used(bottom)]);
    add_offset(out, RSP, bottom, 0);
    let [base, index, scale, offset] = address_operands(RSP, 0);
    out.emit(TEST_I64_A, &[base, index, scale, offset, used(RSP)]);
}

/// The registers that a frame is reached through. They are chosen before allocation.
#[derive(Clone, Copy)]
pub(super) struct FramePointers {
    has_frame_pointer: bool,
    realignment: Option<u32>,
    /// When both ends of the frame are at unknown distances from the locals, r15 points at those.
    has_base_pointer: bool,
}

impl FramePointers {
    pub fn of(frame: &Frame, stack: StackRules) -> Self {
        let realignment = frame.realignment(stack.align);
        Self {
            has_frame_pointer: frame.wants_frame_pointer() || realignment.is_some(),
            realignment,
            has_base_pointer: frame.is_dynamic && realignment.is_some(),
        }
    }

    pub fn reserved(self) -> RegSet {
        let mut reserved = RegSet::EMPTY;
        if self.has_frame_pointer {
            reserved.insert(RBP);
        }
        if self.has_base_pointer {
            reserved.insert(R15);
        }
        reserved
    }
}

/// How much of a vector or mask register the function's convention preserves.
fn saved_bytes(frame: &Frame, register: PReg, features: Features) -> u64 {
    if register >= K0 {
        if features.includes(HAS_AVX512BW) { 8 } else { 4 }
    } else if frame.callee_saved.contains(XMM16) {
        64
    } else if frame.saves_wide_vectors && features.includes(HAS_AVX) {
        32
    } else {
        16
    }
}

pub(super) struct FrameLayout {
    pointers: FramePointers,
    /// The callee-saved general registers, in the order in which they are pushed.
    pushed: SmallVec<[PReg; 6]>,
    /// The callee-saved vector registers, which go in slots.
    saved_vectors: Vec<(PReg, Slot)>,
    /// If the frame is probed, a register that is free on entry.
    probe_register: Option<PReg>,
    /// The room for the arguments of tail calls, between the return address and the pushed registers.
    tail_call_bytes: i64,
    /// From the last pushed register down to the bottom of the frame.
    size: i64,
    /// How far the prologue moves the stack pointer after its pushes. It is zero where the red zone serves.
    adjustment: i64,
}

impl FrameLayout {
    /// `None` if a displacement could not span the frame.
    pub fn new(frame: &mut Frame, stack: StackRules, features: Features) -> Option<Self> {
        let pointers = FramePointers::of(frame, stack);
        if frame.is_probed {
            frame.written.insert(free_on_entry(frame));
        }
        let saved = (frame.written & frame.callee_saved) | pointers.reserved();
        let pushed: SmallVec<_> = PUSH_ORDER.into_iter().filter(|&register| saved.contains(register)).collect();
        let mut saved_vectors = Vec::new();
        for register in saved.iter().filter(|&register| register >= XMM0) {
            saved_vectors.push((register, frame.add_slot(SlotKind::Spill, saved_bytes(frame, register, features), 16)));
        }

        frame.outgoing_bytes = frame.outgoing_bytes.next_multiple_of(stack.align);
        let (slot_bytes, slot_align) = frame.place_slots();
        let tail_call_bytes = i64::from(frame.tail_bytes);
        let bytes_above = (RETURN_ADDRESS_BYTES + tail_call_bytes) as u64 + 8 * pushed.len() as u64;
        let size = if let Some(align) = pointers.realignment {
            slot_bytes.next_multiple_of(align.into())
        } else if frame.makes_calls || frame.is_dynamic || slot_align > 8 {
            (bytes_above + slot_bytes).next_multiple_of(stack.align.into()) - bytes_above
        } else {
            slot_bytes.next_multiple_of(8)
        };
        if size >= MAX_FRAME_BYTES {
            return None;
        }

        let may_use_red_zone = !frame.makes_calls
            && frame.popped_bytes == 0
            && !frame.is_dynamic
            && !frame.avoids_red_zone
            && pointers.realignment.is_none();
        let adjustment = if may_use_red_zone && size <= stack.red_zone_bytes { 0 } else { size };
        let is_probed = frame.is_probed && adjustment + u64::from(pointers.realignment.unwrap_or(0)) >= PAGE_BYTES;
        Some(Self {
            pointers,
            pushed,
            saved_vectors,
            probe_register: if is_probed { Some(free_on_entry(frame)) } else { None },
            tail_call_bytes,
            size: size as i64,
            adjustment: adjustment as i64,
        })
    }

    /// From the caller's stack pointer down to where `count` registers have been pushed.
    fn depth_after_pushes(&self, count: usize) -> i64 {
        RETURN_ADDRESS_BYTES + self.tail_call_bytes + 8 * count as i64
    }

    /// From the caller's stack pointer down to the last pushed register.
    fn pushed_depth(&self) -> i64 {
        self.depth_after_pushes(self.pushed.len())
    }

    /// From the caller's stack pointer down to where the frame pointer points.
    fn frame_pointer_depth(&self) -> i64 {
        self.depth_after_pushes(1)
    }

    /// The offset of the frame's bottom from the frame pointer, before any realignment.
    fn bottom_from_frame_pointer(&self) -> i64 {
        self.frame_pointer_depth() - self.pushed_depth() - self.size
    }

    /// Tells the unwinder that the stack pointer is `popped` bytes above its usual place, as it is after a call whose
    /// callee pops the arguments.
    pub fn describe_stack_pointer(&self, out: &mut Writer, popped: i64) {
        if !self.pointers.has_frame_pointer {
            out.cfi(Cfi::DefCfaOffset((self.pushed_depth() + self.adjustment - popped) as i32));
        }
    }

    /// From the return address down to the stack pointer, unless that varies.
    pub fn fixed_size(&self, frame: &Frame) -> Option<u64> {
        let varies = frame.is_dynamic || self.pointers.realignment.is_some();
        if varies { None } else { Some((self.pushed_depth() + self.adjustment - RETURN_ADDRESS_BYTES) as u64) }
    }

    /// The same at its greatest, with the red zone and without dynamic allocations.
    pub fn greatest_size(&self) -> u64 {
        (self.pushed_depth() + self.size - RETURN_ADDRESS_BYTES) as u64
            + u64::from(self.pointers.realignment.unwrap_or(0))
    }

    pub fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        let slot = frame.slots[slot];
        match slot.kind {
            SlotKind::Outgoing => (RSP, 0),
            SlotKind::Incoming(offset) if self.pointers.has_frame_pointer => {
                (RBP, self.frame_pointer_depth() + i64::from(offset))
            }
            SlotKind::Incoming(offset) => (RSP, self.adjustment + self.pushed_depth() + i64::from(offset)),
            _ if self.pointers.has_base_pointer => (R15, slot.offset as i64),
            _ if frame.is_dynamic => (RBP, self.bottom_from_frame_pointer() + slot.offset as i64),
            _ => (RSP, self.adjustment - self.size + slot.offset as i64),
        }
    }

    pub fn prologue(&self, out: &mut Writer) {
        if self.tail_call_bytes != 0 {
            update(out, ALU_IMM_SUB_I64, RSP, self.tail_call_bytes);
            out.cfi(Cfi::DefCfaOffset(self.depth_after_pushes(0) as i32));
        }
        self.push_registers(out);
        match self.probe_register {
            Some(bottom) => self.allocate_with_probes(out, bottom),
            None => self.allocate(out),
        }
        if self.pointers.has_base_pointer {
            add_offset(out, R15, RSP, 0);
        }
        self.transfer_vectors(out, |(store, _)| store);
    }

    fn push_registers(&self, out: &mut Writer) {
        let has_frame_pointer = self.pointers.has_frame_pointer;
        for (index, &register) in self.pushed.iter().enumerate() {
            let depth = self.depth_after_pushes(index + 1) as i32;
            out.emit(PUSH, &[used(register)]);
            if !has_frame_pointer || register == RBP {
                out.cfi(Cfi::DefCfaOffset(depth));
            }
            out.cfi(Cfi::Offset { register: dwarf_number(register), offset: -depth });
            if has_frame_pointer && register == RBP {
                add_offset(out, RBP, RSP, 0);
                out.cfi(Cfi::DefCfa { register: dwarf_number(RBP), offset: depth });
            }
        }
    }

    fn allocate(&self, out: &mut Writer) {
        if let Some(align) = self.pointers.realignment {
            align_down(out, RSP, align);
        }
        match self.adjustment {
            0 => return,
            // A push is shorter than a subtraction.
            8 => out.emit(PUSH, &[used(RAX)]),
            bytes => update(out, ALU_IMM_SUB_I64, RSP, bytes),
        }
        self.describe_stack_pointer(out, 0);
    }

    /// While the stack pointer moves, the unwinder finds the caller from `bottom`.
    fn allocate_with_probes(&self, out: &mut Writer, bottom: PReg) {
        let depth = (self.pushed_depth() + self.adjustment) as i32;
        add_offset(out, bottom, RSP, -self.adjustment);
        if let Some(align) = self.pointers.realignment {
            align_down(out, bottom, align);
        }
        if !self.pointers.has_frame_pointer {
            out.cfi(Cfi::DefCfa { register: dwarf_number(bottom), offset: depth });
        }
        probe_stack(out, bottom);
        if !self.pointers.has_frame_pointer {
            out.cfi(Cfi::DefCfa { register: dwarf_number(RSP), offset: depth });
        }
    }

    /// Saves or restores the vector registers, with the opcode for the size of their slots.
    fn transfer_vectors(&self, out: &mut Writer, direction: fn((Opcode, Opcode)) -> Opcode) {
        for &(register, slot) in &self.saved_vectors {
            let (base, offset) = self.slot_address(&out.function.frame, slot);
            let opcode = direction(spill_opcodes(register, out.function.frame.slots[slot].size as i64));
            access(out, ISA.upgraded(opcode, out.function.features), used(register), base, offset);
        }
    }

    /// `__builtin_longjmp` restores only the frame pointer and the stack pointer.
    pub fn recompute_base_pointer(&self, out: &mut Writer) {
        if self.pointers.has_base_pointer
            && let Some(align) = self.pointers.realignment
        {
            add_offset(out, R15, RBP, self.bottom_from_frame_pointer());
            align_down(out, R15, align);
        }
    }

    /// It leaves the stack pointer `shift` bytes above where it was on entry.
    pub fn epilogue(&self, out: &mut Writer, shift: i64) {
        self.transfer_vectors(out, |(_, load)| load);
        let has_frame_pointer = self.pointers.has_frame_pointer;
        if out.function.frame.is_dynamic || self.pointers.realignment.is_some() {
            add_offset(out, RSP, RBP, self.frame_pointer_depth() - self.pushed_depth());
        } else if self.adjustment != 0 {
            update(out, ALU_IMM_ADD_I64, RSP, self.adjustment);
            if !has_frame_pointer {
                out.cfi(Cfi::DefCfaOffset(self.pushed_depth() as i32));
            }
        }
        for (index, &register) in self.pushed.iter().enumerate().rev() {
            out.emit(POP, &[def(register)]);
            if !has_frame_pointer {
                out.cfi(Cfi::DefCfaOffset(self.depth_after_pushes(index) as i32));
            } else if register == RBP {
                out.cfi(Cfi::DefCfa { register: dwarf_number(RSP), offset: self.depth_after_pushes(0) as i32 });
            }
        }
        if self.tail_call_bytes + shift != 0 {
            update(out, ALU_IMM_ADD_I64, RSP, self.tail_call_bytes + shift);
            out.cfi(FRAMELESS);
        }
    }
}

/// A register that holds no argument, and that the caller does not expect back unless it expects them all.
fn free_on_entry(frame: &Frame) -> PReg {
    let taken = frame.callee_saved | frame.arguments;
    [R11, R10, RAX, RBX].into_iter().find(|&register| !taken.contains(register)).unwrap_or(R11)
}
