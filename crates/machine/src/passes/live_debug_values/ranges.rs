//! Turns the facts at successive points into location ranges.

use super::facts::{Facts, Held, ValueFilter};
use crate::{DebugValue, Holder, LocationRange, PReg, Span, VReg};

/// A debug value that holds, whether or not its operands can be found.
struct Current {
    debug_value: u32,
    operands: ValueFilter,
    /// It has its start only.
    range: Option<LocationRange>,
}

pub(super) struct RangeBuilder {
    pub finished: Vec<LocationRange>,
    /// Sorted by debug value.
    current: Vec<Current>,
    /// The values that can be had from the caller once no copy is left.
    arguments: Vec<(PReg, VReg)>,
}

impl RangeBuilder {
    pub fn new(arguments: Vec<(PReg, VReg)>) -> Self {
        Self { finished: Vec::new(), current: Vec::new(), arguments }
    }

    /// Ends the ranges that no longer hold at this half step, and starts others. Since the last time, only the
    /// `changed` values have gained or lost a copy.
    pub fn update(&mut self, facts: &Facts, changed: ValueFilter, debug_values: &[DebugValue], now: u32) {
        for (index, &debug_value) in facts.debug_values.iter().enumerate() {
            let is_settled = |own: &Current| own.debug_value == debug_value && !own.operands.may_intersect(changed);
            if !self.current.get(index).is_some_and(is_settled) {
                self.update_one(index, debug_value, debug_values[debug_value as usize].operands, facts, now);
            }
        }
        self.remove(facts.debug_values.len()..self.current.len(), now);
    }

    /// Puts a debug value at this index, with the range that it has now.
    #[inline(never)]
    fn update_one(&mut self, index: usize, debug_value: u32, operands: [Option<VReg>; 2], facts: &Facts, now: u32) {
        let ended = self.current[index..].iter().take_while(|own| own.debug_value < debug_value).count();
        self.remove(index..index + ended, now);
        if self.current.get(index).is_none_or(|own| own.debug_value != debug_value) {
            let mut filter = ValueFilter::default();
            for value in operands.into_iter().flatten() {
                filter.insert(value);
            }
            self.current.insert(index, Current { debug_value, operands: filter, range: None });
        }
        let range = &mut self.current[index].range;
        if range.as_ref().is_some_and(|range| still_holds(range, operands, facts)) {
            return;
        }
        self.finished.extend(closed(range.take(), now));
        let storage = operands.map(|operand| self.find(operand?, facts));
        if operands.iter().zip(storage).all(|(operand, found)| operand.is_none() || found.is_some()) {
            let half_steps = Span { start: now, end: now };
            self.current[index].range = Some(LocationRange { debug_value, half_steps, storage });
        }
    }

    #[inline]
    fn remove(&mut self, indices: std::ops::Range<usize>, now: u32) {
        if !indices.is_empty() {
            self.finished.extend(self.current.drain(indices).filter_map(|own| closed(own.range, now)));
        }
    }

    /// Of several copies, one in a slot is likely to last longest, and those come last.
    fn find(&self, value: VReg, facts: &Facts) -> Option<Holder> {
        let copy = facts.copies.iter().rfind(|copy| copy.value == value).map(|copy| Holder::Storage(copy.storage));
        copy.or_else(|| self.arguments.iter().find(|own| own.1 == value).map(|own| Holder::Entry(own.0)))
    }
}

/// `None` if it would be empty.
fn closed(range: Option<LocationRange>, now: u32) -> Option<LocationRange> {
    let range = range.filter(|range| range.half_steps.start != now)?;
    Some(LocationRange { half_steps: Span { end: now, ..range.half_steps }, ..range })
}

fn still_holds(range: &LocationRange, operands: [Option<VReg>; 2], facts: &Facts) -> bool {
    range.storage.into_iter().zip(operands).all(|pair| match pair {
        (Some(Holder::Storage(storage)), Some(value)) => facts.copies.binary_search(&Held { storage, value }).is_ok(),
        // A copy is surer.
        (Some(Holder::Entry(_)), Some(value)) => facts.copies.iter().all(|copy| copy.value != value),
        _ => true,
    })
}
