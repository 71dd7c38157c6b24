//! Turns the facts at successive points into location ranges.

use super::facts::{Facts, Held, ValueFilter};
use crate::{DebugValue, Holder, LocationRange, PReg, Span, VReg};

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

    /// Ends the ranges that no longer hold at this half step, and starts others. Since the last time, only the
    /// `changed` values have gained or lost a copy, or have been bound.
    pub fn update(&mut self, facts: &Facts, changed: &ValueFilter, debug_values: &[DebugValue], now: u32) {
        std::mem::swap(&mut self.open, &mut self.spare);
        let mut earlier = self.spare.drain(..).peekable();
        let mut close = |mut range: LocationRange| {
            range.half_steps.end = now;
            if !range.half_steps.is_empty() {
                self.finished.push(range);
            }
        };

        let mut held = ValueFilter::EMPTY;
        for copy in &facts.copies {
            held.insert(copy.value);
        }
        // Of several copies, one in a slot is likely to last longest, and those come last.
        let find = |value: VReg| {
            let copies = if held.may_contain(value) { &facts.copies[..] } else { &[] };
            let copy = copies.iter().rfind(|copy| copy.value == value).map(|copy| Holder::Storage(copy.storage));
            copy.or_else(|| self.arguments.iter().find(|own| own.1 == value).map(|own| Holder::Entry(own.0)))
        };

        for &debug_value in &facts.debug_values {
            while let Some(ended) = earlier.next_if(|range| range.debug_value < debug_value) {
                close(ended);
            }
            let operands = debug_values[debug_value as usize].operands;
            let has_changed = operands.iter().flatten().any(|&value| changed.may_contain(value));
            if let Some(range) = earlier.next_if(|range| range.debug_value == debug_value) {
                if !has_changed || still_holds(&range, operands, facts) {
                    self.open.push(range);
                    continue;
                }
                close(range);
            } else if !has_changed && operands != [None; 2] {
                continue;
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
