//! The ranges of memory that every path from a point writes before anything can read them.

use dagr_ir::{HintsId, ModRef, Op, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::effects::{always_continues, memory_effects};

/// Each read is checked against all the ranges, so only the nearest are kept.
const MAX_RANGES: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Overwritten {
    /// The nearest is last. All have sizes.
    ranges: SmallVec<[Location; 2]>,
}

impl Overwritten {
    pub fn covers(&self, location: &Location) -> bool {
        self.ranges.iter().any(|range| range.offset_of(location).is_some())
    }

    pub fn insert(&mut self, location: Location) {
        if location.size.is_none() {
            return;
        }
        // A read in between has the type of the earlier store, so this one's type says nothing about it.
        let mut new = Location { hints: HintsId::NONE, ..location };
        self.ranges.retain(|range| {
            let Some(both) = union(range, &new) else { return true };
            new = both;
            false
        });
        if self.ranges.len() == MAX_RANGES {
            self.ranges.remove(0);
        }
        self.ranges.push(new);
    }

    /// Keeps what another path overwrites too.
    pub fn intersect(&mut self, other: &Self) {
        self.ranges.retain(|range| {
            let Some(common) = other.ranges.iter().find_map(|other| intersection(range, other)) else { return false };
            *range = common;
            true
        });
    }

    /// Moves to the point before an instruction.
    pub fn step_back(&mut self, aliases: AliasAnalysis, inst: Value) {
        let AliasAnalysis { cx, body, .. } = aliases;
        if self.ranges.is_empty() || matches!(body[inst].op, Op::Jump | Op::Branch | Op::Switch) {
            return;
        }
        // If control may leave the function here, whoever gets it can read all but the function's own stack.
        if !always_continues(cx.module, body, inst) {
            self.ranges.retain(|range| matches!(body[aliases.object_of(range)].op, Op::Alloca { .. }));
        }
        if memory_effects(cx.module, body, inst).contains(ModRef::READ) {
            self.ranges.retain(|range| !aliases.mod_ref(inst, range).contains(ModRef::READ));
        }
    }
}

fn end(range: &Location) -> Option<i64> {
    range.offset.checked_add_unsigned(range.size?)
}

/// One range for two that overlap or touch.
fn union(a: &Location, b: &Location) -> Option<Location> {
    if a.base != b.base || a.offset > end(b)? || b.offset > end(a)? {
        return None;
    }
    let offset = a.offset.min(b.offset);
    Some(Location { offset, size: Some(end(a)?.max(end(b)?).abs_diff(offset)), ..*a })
}

fn intersection(a: &Location, b: &Location) -> Option<Location> {
    let offset = a.offset.max(b.offset);
    let end = end(a)?.min(end(b)?);
    if a.base != b.base || end <= offset {
        return None;
    }
    Some(Location { offset, size: Some(end.abs_diff(offset)), ..*a })
}
