//! The stack frame: its slots, and what a function needs of its prologue. Each target lays the frame out from this.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::register::RegSet;

/// The limits on a frame, on the arguments that one call has on the stack, and on the offset that an address may add to
/// a slot. Together they stay below 2 GiB, so that a displacement of 32 bits reaches any such address.
pub const MAX_FRAME_BYTES: u64 = 0x7000_0000;
pub const MAX_ARGUMENT_BYTES: u64 = 0x0800_0000;
pub const MAX_SLOT_OFFSET: u64 = 0x0400_0000;

/// The alignment that every stack has without being realigned.
pub(crate) const BASE_STACK_ALIGN: u32 = 16;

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
    /// From the bottom of the frame, once the slots are placed.
    pub offset: u64,
    /// Nothing writes it while the function runs, so what is loaded from it can be loaded again.
    pub is_constant: bool,
    /// How many operands name it, once they have been counted.
    pub uses: u32,
    pub exposure: Exposure,
}

impl SlotData {
    /// Lower for more uses per byte. The classes are coarse, so that slots of one alignment still lie together.
    fn density_class(&self) -> u32 {
        let scaled_bytes_per_use = self.size.saturating_mul(256) / u64::from(self.uses + 1);
        (scaled_bytes_per_use + 1).ilog2()
    }
}

/// The layout that a stack protector needs: what may be overrun lies above what may not, and the canary above all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    #[default]
    None,
    Variable,
    Array,
    Guard,
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub slots: PrimaryMap<Slot, SlotData>,
    /// The most that any call needs at the stack pointer.
    pub outgoing_bytes: u32,
    /// The alignment that those arguments need, if that is more than the stack always has.
    pub outgoing_align: Option<u32>,
    /// It has a variable stack pointer, which moves after the prologue.
    pub is_dynamic: bool,
    /// The program asks for a frame pointer, whether the layout needs one or not.
    pub keeps_frame_pointer: bool,
    /// As `keeps_frame_pointer`, but only if the function makes calls.
    pub keeps_frame_pointer_for_calls: bool,
    /// Memory below the stack pointer may not be used.
    pub avoids_red_zone: bool,
    pub makes_calls: bool,
    /// Position-independent code reaches symbols through a callee-saved register, which the prologue sets up.
    pub has_global_pointer: bool,
    /// What the stack pointer must be aligned to, if the caller is not trusted to have done it.
    pub forced_align: Option<u32>,
    /// The registers that this function's convention promises to preserve.
    pub callee_saved: RegSet,
    /// The registers of which calls preserve only the low bytes, and how many of those.
    pub partly_saved: (RegSet, u8),
    /// Its convention, or its assembly, wants flags preserved that compiled code does not touch.
    pub saves_flags: bool,
    /// Its convention wants vector registers preserved beyond the bytes that compiled code knows of.
    pub saves_wide_vectors: bool,
    /// Stack probes: each page must be touched as the stack grows, so that none can be skipped.
    pub is_probed: bool,
    /// The program names a register of the frame, so the prologue comes first.
    pub is_pinned: bool,
    /// It has no prologue and no epilogue.
    pub is_naked: bool,
    /// The processor enters it on an interrupt, and it leaves by the instruction for that.
    pub is_interrupt_handler: bool,
    /// How much of its caller's stack it frees.
    pub popped_bytes: u32,
    /// How much more its tail calls need below its own arguments.
    pub tail_bytes: u32,
    /// The registers that hold arguments on entry.
    pub arguments: RegSet,
    /// An instruction or a convention needs these registers, so the frame cannot.
    pub claimed: RegSet,
    /// The registers that the function writes or clobbers, which the allocator fills in.
    pub written: RegSet,
    /// Once it is laid out: the most of the stack that it takes, beside a return address that the call has pushed and
    /// dynamic allocations.
    pub size: u64,
}

impl Frame {
    pub fn clear(&mut self) {
        let mut slots = std::mem::take(&mut self.slots);
        slots.clear();
        *self = Self { slots, ..Self::default() };
    }

    pub fn add_slot(&mut self, kind: SlotKind, size: u64, align: u32) -> Slot {
        self.slots.push(SlotData {
            kind,
            size,
            align,
            offset: 0,
            is_constant: false,
            uses: 0,
            exposure: Exposure::None,
        })
    }

    /// Spills come too late to realign the frame, so none asks for more than any stack has.
    pub(crate) fn add_spill_slot(&mut self, bytes: u8) -> Slot {
        self.add_slot(SlotKind::Spill, bytes.into(), u32::from(bytes).min(BASE_STACK_ALIGN))
    }

    /// The alignment that the prologue must bring about, if the caller's is not enough.
    pub fn realignment(&self, stack_align: u32) -> Option<u32> {
        let strictest = self.slots.values().map(|slot| slot.align).filter(|&align| align > stack_align).max();
        strictest.max(self.outgoing_align).max(self.forced_align.map(|align| align.max(stack_align)))
    }

    /// Adapts it to a program whose stack is aligned to `promised` bytes at each call, and not to the ABI's `usual`.
    pub fn assume_stack_align(&mut self, promised: u32, usual: u32, may_spill_vectors: bool) {
        if promised > usual && self.makes_calls {
            self.outgoing_align = self.outgoing_align.max(Some(promised));
        }
        let needs_more = may_spill_vectors || self.is_dynamic || self.slots.values().any(|slot| slot.align > promised);
        if promised < usual && needs_more {
            self.forced_align = self.forced_align.max(Some(usual));
        }
    }

    pub fn wants_frame_pointer(&self) -> bool {
        self.is_dynamic || self.keeps_frame_pointer || self.keeps_frame_pointer_for_calls && self.makes_calls
    }

    /// After allocation: whether there is nothing to save and nothing to make room for.
    pub fn is_empty(&self) -> bool {
        self.is_naked
            || self.has_movable_prologue()
                && !self.makes_calls
                && !self.has_global_pointer
                && self.slots.is_empty()
                && (self.written & self.callee_saved).is_empty()
    }

    /// Whether its prologue only saves registers and moves the stack pointer, and so could run anywhere.
    pub fn has_movable_prologue(&self) -> bool {
        !self.is_dynamic
            && !self.keeps_frame_pointer
            && !self.saves_flags
            && !self.is_pinned
            && self.forced_align.is_none()
            && self.outgoing_align.is_none()
            && self.popped_bytes == 0
    }

    /// Puts locals and spills above the outgoing area, and tells how large and how aligned the whole is.
    ///
    /// Those with the most uses for their size come first, where short displacements reach them.
    pub fn place_slots(&mut self) -> (u64, u32) {
        let is_own = |slot: &&mut SlotData| matches!(slot.kind, SlotKind::Local | SlotKind::Spill);
        let mut slots: Vec<_> = self.slots.values_mut().filter(is_own).collect();
        slots.sort_by_key(|slot| (slot.exposure, slot.density_class(), slot.align));
        let mut size = u64::from(self.outgoing_bytes);
        let mut align = 1;
        for slot in slots {
            slot.offset = size.next_multiple_of(slot.align.into());
            size = slot.offset + slot.size;
            align = align.max(slot.align);
        }
        (size, align)
    }
}
