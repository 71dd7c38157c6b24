//! The map from IR values to the nodes that hold their parts.

use std::ops::Range;

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, refill};
use dagr_machine::Span;

use crate::{Value, Values};

/// One node, a span of [`ValueMap::parts`], or nothing, in eight bytes.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    node_or_start: u32,
    end: u32,
}

impl Entry {
    /// For a constant, and for an instruction that has not been built.
    pub const NONE: Self = Self { node_or_start: u32::MAX, end: 0 };
    /// The `end` of an entry that is one node.
    const SINGLE: u32 = u32::MAX;

    #[inline]
    pub fn as_single(self) -> Option<Value> {
        if self.end == Self::SINGLE { Some(Value(self.node_or_start)) } else { None }
    }

    #[inline]
    pub fn as_span(self) -> Option<Range<usize>> {
        if self.end == Self::SINGLE || self.node_or_start == Self::NONE.node_or_start {
            return None;
        }
        Some(self.node_or_start as usize..self.end as usize)
    }
}

#[derive(Default)]
pub(super) struct ValueMap {
    entries: Vec<Entry>,
    /// The parts of all the values that do not have exactly one.
    pub parts: Vec<Value>,
}

impl ValueMap {
    pub fn reset(&mut self, value_count: usize) {
        refill(&mut self.entries, value_count, Entry::NONE);
        self.parts.clear();
    }

    #[inline]
    pub fn entry(&self, value: ir::Value) -> Entry {
        self.entries[value.index()]
    }

    #[inline]
    pub fn set_entry(&mut self, value: ir::Value, entry: Entry) {
        self.entries[value.index()] = entry;
    }

    #[inline]
    pub fn insert(&mut self, value: ir::Value, parts: &[Value]) {
        let entry = if let [Value(node)] = *parts {
            Entry { node_or_start: node, end: Entry::SINGLE }
        } else {
            let Span { start, end } = Span::append(&mut self.parts, parts.iter().copied());
            Entry { node_or_start: start, end }
        };
        self.set_entry(value, entry);
    }

    /// Returns `None` for a constant, and for an `insertelement` that has been left to the next one.
    pub fn get(&self, value: ir::Value) -> Option<Values> {
        let entry = self.entry(value);
        match entry.as_single() {
            Some(node) => Some(smallvec::smallvec![node]),
            None => Some(self.parts[entry.as_span()?].into()),
        }
    }

    pub fn part(&self, value: ir::Value, index: usize) -> Option<Value> {
        let entry = self.entry(value);
        match entry.as_single() {
            Some(node) if index == 0 => Some(node),
            Some(_) => None,
            None => self.parts[entry.as_span()?].get(index).copied(),
        }
    }
}
