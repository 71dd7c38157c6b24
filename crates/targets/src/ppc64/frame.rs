//! The stack frame.
//!
//! From the top: the saved registers, locals and spills, the parameter save area, and a header with the back chain.
//! The return address goes in the caller's header.

use dagr_machine::{Cfi, Frame, MAX_FRAME_BYTES, Opcode, Operand, PReg, RegSet, Slot, SlotKind};

use super::convention::SAVED_SCALARS;
use super::isa::*;
use crate::writer::{Writer, def, used};

pub(super) const HEADER_BYTES: u32 = 32;
pub(super) const DWARF_LINK_REGISTER: u16 = 65;
const SAVED_LINK: i64 = 16;
const SAVED_FLAGS: i64 = 8;
/// The fields of the condition register that a callee saves, and the first vector register.
const DWARF_SAVED_FLAGS: [u16; 3] = [70, 71, 72];
const DWARF_VECTORS: u16 = 77;
const PAGE: i64 = 4096;
pub(super) const FRAMELESS: Cfi = Cfi::DefCfa { register: 1, offset: 0 };
const STACK_ALIGN: u32 = 16;
/// What lies this far below the stack pointer is safe, which is room for every register that a callee saves.
const RED_ZONE: u64 = 288;

pub(super) fn dwarf_number(register: PReg) -> u16 {
    if register < V0 { register.0.into() } else { DWARF_VECTORS + u16::from(register.0 - V0.0) }
}

/// The registers that a frame is reached through. They are chosen before allocation.
#[derive(Clone, Copy)]
pub(super) struct Pointers {
    /// r31 keeps the stack pointer as the prologue left it.
    has_frame_pointer: bool,
    /// With one, r30 keeps the caller's stack pointer.
    realignment: Option<u32>,
}

impl Pointers {
    pub fn of(frame: &Frame) -> Self {
        Self { has_frame_pointer: frame.wants_frame_pointer(), realignment: frame.realignment(STACK_ALIGN) }
    }

    pub fn reserved(self) -> RegSet {
        RegSet(u128::from(self.has_frame_pointer) << R31.0 | u128::from(self.realignment.is_some()) << R30.0)
    }
}

pub(super) struct Shape {
    pointers: Pointers,
    /// Each is saved a word below the one before, from the caller's stack pointer down.
    saved: Vec<PReg>,
    /// These are beyond the red zone, so they are saved once the frame is there. Each has 16 bytes.
    saved_late: Vec<PReg>,
    saves_flags: bool,
    is_probed: bool,
    size: i64,
    /// The stack pointer moves. Otherwise the red zone serves.
    is_allocated: bool,
    saves_link: bool,
}

pub(super) fn constant(out: &mut Writer, to: PReg, value: i64) {
    let (zeros, middle, low) = (i64::from(value.trailing_zeros()), value >> 16 & 0xffff, value & 0xffff);
    if i16::try_from(value).is_ok() {
        return out.emit(LI, &[def(to), Operand::Imm(value)]);
    }
    if i32::try_from(value).is_ok() {
        out.emit(LIS, &[def(to), Operand::Imm(value >> 16)]);
    } else if let Some((narrow, amount, first)) = rotated(value, zeros) {
        constant(out, to, narrow);
        return out.emit(RLDIC, &[def(to), used(to), Operand::Imm(amount), Operand::Imm(first)]);
    } else {
        constant(out, to, value >> 32 << 32);
        if middle != 0 {
            out.emit(LOGIC_IMM_OR_16_I64, &[def(to), used(to), Operand::Imm(middle)]);
        }
    }
    if low != 0 {
        out.emit(LOGIC_IMM_OR_0_I64, &[def(to), used(to), Operand::Imm(low)]);
    }
}

/// A constant of 32 bits that gives `value` once it is shifted left and has its top bits cleared, with those counts.
fn rotated(value: i64, zeros: i64) -> Option<(i64, i64, i64)> {
    let cleared = i64::from(value.leading_zeros());
    let choices = [(value >> zeros, zeros, 0), (value << cleared >> cleared >> zeros, zeros, cleared)];
    choices.into_iter().filter(|choice| i32::try_from(choice.0).is_ok()).min_by_key(|choice| choice.0.unsigned_abs())
}

/// `from` is not r0, which `addi` reads as zero.
pub(super) fn add_offset(out: &mut Writer, to: PReg, mut from: PReg, offset: i64) {
    let (high, low) = ((offset + 0x8000) >> 16, i64::from(offset as i16));
    if high != 0 {
        out.emit(ADDIS_I64, &[def(to), used(std::mem::replace(&mut from, to)), Operand::Imm(high)]);
    }
    if low != 0 || from != to {
        out.emit(ADDI_I64, &[def(to), used(from), Operand::Imm(low)]);
    }
}

/// A load or a store, through r0 if the instruction cannot hold the offset.
pub(super) fn access(out: &mut Writer, opcode: Opcode, register: Operand, base: PReg, offset: i64) {
    if i16::try_from(offset).is_ok()
        && ENCODINGS[usize::from(opcode.0)].offset_unit().is_some_and(|unit| offset % unit == 0)
    {
        return out.emit(opcode, &[register, used(base), Operand::None, Operand::Imm(offset)]);
    }
    constant(out, R0, offset);
    out.emit(opcode, &[register, used(base), used(R0), Operand::Imm(0)]);
}

/// One instruction moves the stack pointer and stores the back chain, from r0, so a signal never finds them apart.
pub(super) fn move_stack(out: &mut Writer, distance: PReg, is_probed: bool) {
    if is_probed {
        out.emit(PROBE, &[def(distance), used(distance)]);
    }
    out.emit(STDU, &[used(R0), used(R1), used(distance), Operand::Imm(0)]);
}

impl Shape {
    /// `None` if two instructions could not span the frame.
    pub fn new(frame: &mut Frame) -> Option<Self> {
        let pointers = Pointers::of(frame);
        let written = (frame.written | pointers.reserved()) & frame.callee_saved;
        let (mut saved, saved_late): (Vec<_>, Vec<_>) = written.iter().partition(|&it| SAVED_SCALARS.contains(it));
        saved.reverse();
        frame.outgoing_bytes = frame.outgoing_bytes.max(HEADER_BYTES).next_multiple_of(STACK_ALIGN);
        let needed = frame.place_slots().0
            + if saved_late.is_empty() { 8 * saved.len() as u64 } else { RED_ZONE + 16 * saved_late.len() as u64 };
        let size = needed.next_multiple_of(pointers.realignment.unwrap_or(STACK_ALIGN).into());
        let zone = if frame.avoids_red_zone { 0 } else { RED_ZONE };
        let is_allocated = frame.makes_calls
            || !pointers.reserved().is_empty()
            || !saved_late.is_empty()
            || size - u64::from(HEADER_BYTES) > zone;
        (size < MAX_FRAME_BYTES).then_some(Self {
            pointers,
            saved,
            saved_late,
            saves_flags: frame.saves_flags,
            is_probed: frame.is_probed && size + u64::from(pointers.realignment.unwrap_or(0)) > PAGE as u64,
            size: size as i64,
            is_allocated,
            saves_link: frame.makes_calls,
        })
    }

    pub fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        self.place(frame.slots[slot].kind, frame.slots[slot].offset)
    }

    fn place(&self, kind: SlotKind, offset: u64) -> (PReg, i64) {
        let bottom = if self.pointers.has_frame_pointer { R31 } else { R1 };
        let above = if self.is_allocated { self.size } else { 0 };
        match kind {
            SlotKind::Outgoing => (R1, 0),
            SlotKind::Incoming(offset) if self.pointers.realignment.is_some() => (R30, offset.into()),
            SlotKind::Incoming(offset) => (bottom, above + i64::from(offset)),
            _ => (bottom, above - self.size + offset as i64),
        }
    }

    /// Puts the caller's stack pointer in r0 or r1, and changes r1 in one step. The stored back chain will not do where
    /// the stack pointer moves: a switch of context may have come back to one that an allocation has overwritten.
    pub fn compute_back_chain(&self, out: &mut Writer, to: PReg) {
        let (base, distance) = self.place(SlotKind::Incoming(0), 0);
        if i16::try_from(distance).is_ok() {
            add_offset(out, to, base, distance);
        } else {
            constant(out, R0, distance);
            out.emit(ADD_I64, &[def(to), used(base), used(R0)]);
        }
    }

    /// `opcodes` are for each bank of registers.
    fn move_late(&self, out: &mut Writer, opcodes: [Opcode; 3], describes: bool) {
        for (&register, offset) in self.saved_late.iter().zip((1..).map(|index| -(RED_ZONE as i32) - 16 * index)) {
            let (base, distance) = self.place(SlotKind::Incoming(offset), 0);
            access(out, opcodes[usize::from(register.0 / 32)], used(register), base, distance);
            if describes && register >= V20 {
                out.cfi(Cfi::Offset { register: dwarf_number(register), offset });
            }
        }
    }

    fn saves(&self) -> impl Iterator<Item = (PReg, i64)> {
        self.saved.iter().copied().zip((1..).map(|index| -8 * index))
    }

    /// r11 may hold a static chain, but r12 is free.
    pub fn prologue(&self, out: &mut Writer) {
        if self.saves_link {
            out.emit(MFLR, &[]);
            access(out, STORE_I64, used(R0), R1, SAVED_LINK);
            out.cfi(Cfi::Offset { register: DWARF_LINK_REGISTER, offset: SAVED_LINK as i32 });
        }
        if self.saves_flags {
            out.emit(MFCR, &[]);
            access(out, STORE_I32, used(R0), R1, SAVED_FLAGS);
            DWARF_SAVED_FLAGS
                .into_iter()
                .for_each(|register| out.cfi(Cfi::Offset { register, offset: SAVED_FLAGS as i32 }));
        }
        for (register, offset) in self.saves() {
            access(out, if register < F0 { STORE_I64 } else { STORE_FLOAT_F64 }, used(register), R1, offset);
            out.cfi(Cfi::Offset { register: register.0.into(), offset: offset as i32 });
        }
        if let Some(align) = self.pointers.realignment {
            out.emit(MOVE, &[def(R30), used(R1)]);
            out.cfi(Cfi::DefCfa { register: R30.0.into(), offset: 0 });
            out.emit(RLDICL, &[def(R12), used(R1), Operand::Imm(0), Operand::Imm((64 - align.ilog2()).into())]);
            constant(out, R0, -self.size);
            out.emit(SUB_I64, &[def(R12), used(R0), used(R12)]);
            out.emit(MOVE, &[def(R0), used(R1)]);
            move_stack(out, R12, self.is_probed);
        } else if self.is_probed {
            constant(out, R12, -self.size);
            out.emit(MOVE, &[def(R0), used(R1)]);
            out.cfi(Cfi::DefCfa { register: R0.0.into(), offset: 0 });
            move_stack(out, R12, true);
            out.cfi(Cfi::DefCfa { register: R1.0.into(), offset: self.size as i32 });
        } else if self.is_allocated {
            access(out, STDU, used(R1), R1, -self.size);
            out.cfi(Cfi::DefCfaOffset(self.size as i32));
        }
        if self.pointers.has_frame_pointer {
            out.emit(MOVE, &[def(R31), used(R1)]);
            if self.pointers.realignment.is_none() {
                out.cfi(Cfi::DefCfa { register: R31.0.into(), offset: self.size as i32 });
            }
        }
        self.move_late(out, [STORE_I64, STORE_FLOAT_F64, STVX], true);
    }

    pub fn epilogue(&self, out: &mut Writer) {
        self.move_late(out, [LOAD_I64, LOAD_FLOAT_F64, LVX], false);
        if self.is_allocated {
            if self.size < 0x8000 || out.function.frame.is_dynamic {
                self.compute_back_chain(out, R1);
            } else {
                access(out, LOAD_I64, def(R1), R1, 0);
            }
            out.cfi(FRAMELESS);
        }
        if self.saves_flags {
            access(out, LOAD_I32, def(R0), R1, SAVED_FLAGS);
            out.emit(MTCR, &[]);
        }
        if self.saves_link {
            access(out, LOAD_I64, def(R0), R1, SAVED_LINK);
            out.emit(MTLR, &[]);
        }
        for (register, offset) in self.saves() {
            access(out, if register < F0 { LOAD_I64 } else { LOAD_FLOAT_F64 }, def(register), R1, offset);
        }
    }
}
