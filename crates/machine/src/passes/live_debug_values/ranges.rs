//! Turns the facts at successive points into location ranges.

use cranelift_entity::EntityRef;

use super::facts::{Facts, Held};
use crate::{DebugValue, Holder, LocationRange, PReg, Span, VReg};

/// The size of the table that tells, without a search, that a value is held nowhere.
const FILTER_SIZE: usize = 512;

pub(super) struct RangeBuilder {
    pub finished: Vec<LocationRange>,
    /// Sorted by debug value. Each has its start only.
    open: Vec<LocationRange>,
    spare: Vec<LocationRange>,
    /// The values that can be had from the caller once no copy is left.
    arguments: Vec<(PReg, VReg)>,
}

impl RangeBuilder {
    pub fn new(arguments: Vec<(PReg, VReg)>) -> Self {
        Self { finished: Vec::new(), open: Vec::new(), spare: Vec::new(), arguments }
    }

    /// Ends the ranges that no longer hold at this half step, and starts others.
    pub fn update(&mut self, facts: &Facts, debug_values: &[DebugValue], now: u32) {
        std::mem::swap(&mut self.open, &mut self.spare);
        let mut earlier = self.spare.drain(..).peekable();
        let mut close = |mut range: LocationRange| {
            range.half_steps.end = now;
            if !range.half_steps.is_empty() {
                self.finished.push(range);
            }
        };

        let mut may_be_held = [false; FILTER_SIZE];
        for copy in &facts.copies {
            may_be_held[copy.value.index() % FILTER_SIZE] = true;
        }
        // Of several copies, one in a slot is likely to last longest, and those come last.
        let find = |value: VReg| {
            let copies = if may_be_held[value.index() % FILTER_SIZE] { &facts.copies[..] } else { &[] };
            let copy = copies.iter().rfind(|copy| copy.value == value).map(|copy| Holder::Storage(copy.storage));
            copy.or_else(|| self.arguments.iter().find(|own| own.1 == value).map(|own| Holder::Entry(own.0)))
        };

        for &debug_value in &facts.debug_values {
            while let Some(ended) = earlier.next_if(|range| range.debug_value < debug_value) {
                close(ended);
            }
            let operands = debug_values[debug_value as usize].operands;
            if let Some(range) = earlier.next_if(|range| range.debug_value == debug_value) {
                if still_holds(&range, operands, facts) {
                    self.open.push(range);
                    continue;
                }
                close(range);
            }
            let storage = operands.map(|operand| operand.and_then(find));
            if operands.iter().zip(storage).all(|(operand, found)| operand.is_none() || found.is_some()) {
                self.open.push(LocationRange { debug_value, half_steps: Span { start: now, end: now }, storage });
            }
        }
        for ended in earlier {
            close(ended);
        }
    }
}

fn still_holds(range: &LocationRange, operands: [Option<VReg>; 2], facts: &Facts) -> bool {
    range.storage.into_iter().zip(operands).all(|pair| match pair {
        (Some(Holder::Storage(storage)), Some(value)) => facts.copies.binary_search(&Held { storage, value }).is_ok(),
        // A copy is surer.
        (Some(Holder::Entry(_)), Some(value)) => facts.copies.iter().all(|copy| copy.value != value),
        _ => true,
    })
}
