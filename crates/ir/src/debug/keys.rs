//! The keys that tie an optimized body's instructions to their locations, and order them among the records.
//!
//! In a body as it is read, an instruction's offset in the input does both. A copy gets a key in place of that offset,
//! which follows the order that the code then has.

use crate::{Body, BodyDebug, Groups, Location, Op, Record, Span, Value};

/// Keys are above the offsets of any input of less than 2 GiB.
const FIRST_KEY: u32 = 1 << 31;
/// This leaves room for a record just after an instruction.
const KEY_STEP: u32 = 2;

impl BodyDebug {
    /// The offset in the input that an instruction with this `at` comes from, if that is still known.
    pub fn input_offset(&self, at: u32) -> Option<u32> {
        if at < FIRST_KEY || self.first_key == 0 {
            return Some(at);
        }
        self.input_offsets.get((at.checked_sub(self.first_key)? / KEY_STEP) as usize).copied()
    }

    fn next_key(&self) -> u32 {
        self.first_key.max(FIRST_KEY) + KEY_STEP * self.input_offsets.len() as u32
    }

    /// Empty, for the same function. It repeats no key, so an instruction that keeps an old one has no location.
    pub(super) fn successor(&self) -> Self {
        Self { subprogram: self.subprogram, first_key: self.next_key(), ..Self::default() }
    }

    pub(super) fn add_key(&mut self, input_offset: u32, location: Option<Location>) -> u32 {
        let key = self.next_key();
        self.input_offsets.push(input_offset);
        if let Some(location) = location {
            self.locations.push((key, location));
        }
        key
    }
}

/// Takes the first of the pending records, if it comes before `inst`.
pub(super) fn next_record(records: &Groups<Record>, pending: &mut Span, body: &Body, inst: Value) -> Option<Record> {
    let &record = records.items()[pending.range()].first()?;
    let is_before = match body[inst].op {
        // That of an inlined function has moved to the entry, and has kept its key.
        Op::Alloca { .. } => false,
        op => op.is_terminator() || record.at <= body[inst].at,
    };
    if !is_before {
        return None;
    }
    pending.start += 1;
    Some(record)
}
