//! Frame addressing: the registers that a stack frame is reached through, and its back chain.
//!
//! The word at the stack pointer always holds the caller's stack pointer.

use dagr_machine::{Cfi, Frame, Operand, PReg, RegSet, Slot, SlotKind};

use super::isa::*;
use super::materialize::{add_offset, word_constant};
use super::size::{self, BASE_POINTER};
use crate::target::StackRules;
use crate::writer::{Writer, def, physical, used};

pub(crate) const FRAMELESS: Cfi = Cfi::DefCfa { register: R1.0 as u16, offset: 0 };
pub(crate) const DWARF_LINK_REGISTER: u16 = 65;
/// The mask of `mtcrf` for the whole condition register.
pub(crate) const ALL_CONDITION_FIELDS: i64 = 0xff;
const PAGE_BYTES: u64 = 4096;

/// One instruction moves the stack pointer and stores the back chain, from r0, so a signal never finds them apart.
pub(crate) fn move_stack_pointer(out: &mut Writer, distance: PReg, is_probed: bool) {
    if is_probed {
        out.emit(PROBE, &[def(distance), used(distance)]);
    }
    out.emit(PUSH_FRAME, &[used(R0), used(R1), used(distance), Operand::Imm(0)]);
}

/// The registers that a frame is reached through. They are chosen before allocation.
#[derive(Clone, Copy)]
pub(crate) struct FramePointers {
    /// r31 keeps the stack pointer as the prologue left it.
    pub has_frame_pointer: bool,
    /// With one, the base pointer keeps the caller's stack pointer.
    pub realignment: Option<u32>,
}

impl FramePointers {
    pub fn of(frame: &Frame, stack: StackRules) -> Self {
        Self { has_frame_pointer: frame.wants_frame_pointer(), realignment: frame.realignment(stack.align) }
    }

    pub fn reserved(self) -> RegSet {
        let mut reserved = RegSet::EMPTY;
        if self.has_frame_pointer {
            reserved.insert(R31);
        }
        if self.realignment.is_some() {
            reserved.insert(BASE_POINTER);
        }
        reserved
    }

    /// Whether a frame of this size, with its realignment, could step over a page that it is asked to touch.
    pub fn needs_probes(self, frame: &Frame, size: u64) -> bool {
        frame.is_probed && size + u64::from(self.realignment.unwrap_or(0)) > PAGE_BYTES
    }
}

/// Where a frame is, once it has been laid out.
#[derive(Clone, Copy)]
pub(crate) struct FramePlace {
    pub pointers: FramePointers,
    pub size: i64,
    /// The stack pointer moves. Otherwise the frame is empty, or in the red zone.
    pub is_allocated: bool,
}

impl FramePlace {
    /// The most of the stack that it takes, without dynamic allocations.
    pub fn greatest_size(&self) -> u64 {
        self.size as u64 + u64::from(self.pointers.realignment.unwrap_or(0))
    }

    pub fn slot_address(&self, frame: &Frame, slot: Slot) -> (PReg, i64) {
        let slot = frame.slots[slot];
        match slot.kind {
            SlotKind::Outgoing => (R1, 0),
            SlotKind::Incoming(offset) => self.address_from_caller(offset),
            _ => (self.bottom_pointer(), self.allocated_bytes() - self.size + slot.offset as i64),
        }
    }

    /// The same for the base of an address, which is a slot or a register.
    #[inline]
    pub fn base_address(&self, frame: &Frame, base: Operand) -> (PReg, i64) {
        match base {
            Operand::Slot(slot) => self.slot_address(frame, slot),
            _ => (physical(base), 0),
        }
    }

    /// The register that holds the stack pointer as the prologue left it.
    fn bottom_pointer(&self) -> PReg {
        if self.pointers.has_frame_pointer { R31 } else { R1 }
    }

    fn allocated_bytes(&self) -> i64 {
        if self.is_allocated { self.size } else { 0 }
    }

    /// The address at an offset from the caller's stack pointer.
    pub fn address_from_caller(&self, offset: i32) -> (PReg, i64) {
        if self.pointers.realignment.is_some() {
            (BASE_POINTER, offset.into())
        } else {
            (self.bottom_pointer(), self.allocated_bytes() + i64::from(offset))
        }
    }

    /// Puts the caller's stack pointer in r0 or r1, and changes r1 in one step. The stored back chain will not do where
    /// the stack pointer moves: a switch of context may have come back to one that an allocation has overwritten.
    pub fn compute_back_chain(&self, out: &mut Writer, to: PReg) {
        let (base, offset) = self.address_from_caller(0);
        if i16::try_from(offset).is_ok() {
            add_offset(out, to, base, offset);
        } else {
            word_constant(out, R0, offset);
            out.emit(size::ADD, &[def(to), used(base), used(R0)]);
        }
    }
}
