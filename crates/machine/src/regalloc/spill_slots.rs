//! Stack slot coloring: lets bundles whose live ranges do not overlap share a spill slot.

use super::point::Segment;
use crate::{Function, Slot};

/// How many of the latest slots a bundle tries to share. This and the next bound keep the cost linear.
const MAX_CANDIDATES: usize = 48;
/// A slot that is taken over this many segments is shared no further.
const MAX_SEGMENTS: usize = 256;

struct SpillSlot {
    slot: Slot,
    /// Sorted.
    taken: Vec<Segment>,
}

impl SpillSlot {
    fn is_free(&self, segments: &[Segment]) -> bool {
        segments.iter().all(|own| {
            let next = self.taken.get(self.taken.partition_point(|other| other.end <= own.start));
            next.is_none_or(|other| own.end <= other.start)
        })
    }
}

#[derive(Default)]
pub(super) struct SpillSlots {
    slots: Vec<SpillSlot>,
}

impl SpillSlots {
    pub fn clear(&mut self) {
        self.slots.clear();
    }

    /// Finds or makes a slot of this size that is free over the segments, and takes it for them.
    pub fn take(&mut self, function: &mut Function, bytes: u8, segments: &[Segment]) -> Slot {
        if !function.calls_returns_twice {
            for candidate in self.slots.iter_mut().rev().take(MAX_CANDIDATES) {
                if function.frame.slots[candidate.slot].size == u64::from(bytes)
                    && candidate.taken.len() < MAX_SEGMENTS
                    && candidate.is_free(segments)
                {
                    candidate.taken.extend(segments);
                    candidate.taken.sort_by_key(|segment| segment.start);
                    return candidate.slot;
                }
            }
        }
        let slot = function.frame.add_spill_slot(bytes);
        self.slots.push(SpillSlot { slot, taken: segments.to_vec() });
        slot
    }
}
