//! Keeps debug records right while a pass edits a body in place.

use cranelift_entity::EntityRef;

use crate::{Block, Body, BodyDebug, Groups, Op, Record, Value};

impl BodyDebug {
    /// After some values have been replaced by others.
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        for value in self.records.iter_mut().flat_map(|record| &mut record.values).flatten() {
            *value = map(*value);
        }
    }

    /// After blocks have been merged, renumbered or deleted.
    pub fn map_blocks(&mut self, mut map: impl FnMut(Block) -> Option<Block>) {
        self.records.retain_mut(|record| {
            let Some(block) = map(record.block) else { return false };
            record.block = block;
            true
        });
    }

    /// The records of each block, in order. If there are none at all, it has no lists.
    pub fn records_by_block(&self, block_count: usize) -> Groups<Record> {
        let mut groups = Groups::default();
        if !self.records.is_empty() {
            let mut records = self.records.clone();
            records.sort_by_key(|record| record.at);
            groups.fill(block_count, records.iter().map(|&record| (record.block.index(), record)));
        }
        groups
    }
}

impl Body {
    /// After some paths have been led past blocks. `rejoins` gives, for such a block, the one at which they meet its
    /// own again. What it assigned is unknown there, or a debugger would show the value from before.
    pub fn bypass_debug_records(&mut self, rejoins: impl Fn(&Self, Block) -> Option<Block>) {
        for index in 0..self.debug.records.len() {
            let record = self.debug.records[index];
            let Some(block) = rejoins(self, record.block) else { continue };
            let is_alloca = |value: Value| matches!(self[value].op, Op::Alloca { .. });
            let holds_everywhere = record.is_address && record.values[0].is_some_and(is_alloca);
            let values = if holds_everywhere { record.values } else { [None; 2] };
            self.debug.records.push(Record { block, at: 0, values, ..record });
        }
    }
}
