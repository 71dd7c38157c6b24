//! What a function needs of its stack frame.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::RegSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// A variable of the program.
    Local,
    Spill,
    /// In the caller's frame, this far above the stack pointer as it was just before the call.
    Incoming(i32),
    /// The area for the arguments of calls, which starts at the stack pointer.
    Outgoing,
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub kind: SlotKind,
    pub size: u64,
    /// In bytes, a power of two.
    pub align: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The most that any call needs at the stack pointer.
    pub outgoing_bytes: u32,
    /// The stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// The program asks for a frame pointer, whether the layout needs one or not.
    pub keeps_frame_pointer: bool,
    /// As `keeps_frame_pointer`, but only if the function makes calls.
    pub keeps_frame_pointer_for_calls: bool,
    /// Memory below the stack pointer may not be used.
    pub avoids_red_zone: bool,
    /// The stack must be touched at least this often, in bytes, as it grows.
    pub probe_interval: Option<u32>,
    /// The registers that this function's convention promises to preserve.
    pub callee_saved: RegSet,
    /// The registers that the function writes or clobbers, which the allocator fills in.
    pub written: RegSet,
}

impl Frame {
    pub fn clear(&mut self) {
        let mut slots = std::mem::take(&mut self.slots);
        slots.clear();
        *self = Self { slots, ..Self::default() };
    }

    pub fn add_slot(&mut self, kind: SlotKind, size: u64, align: u32) -> Slot {
        self.slots.push(SlotData { kind, size, align })
    }
}
