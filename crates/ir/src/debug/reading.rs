//! Adds debug records to a body that is being read, for both readers.

use crate::{Block, Body, NodeId, Op, Record, Span, Value, operation};

/// A record as the input has it.
pub(crate) struct RawRecord {
    pub variable: NodeId,
    pub inlined_at: Option<NodeId>,
    pub is_address: bool,
    pub values: [Option<Value>; 2],
    /// It still ends in its fragment, if it has one.
    pub expression: Span,
    /// For `#dbg_assign`: where the variable is stored, if that takes no expression.
    pub address: Option<Value>,
}

impl RawRecord {
    pub fn of_label(label: NodeId, inlined_at: Option<NodeId>) -> Self {
        let expression = Span::default();
        Self { variable: label, inlined_at, is_address: false, values: [None; 2], expression, address: None }
    }
}

impl Body {
    /// A variable that is assigned to in an alloca is taken to live there throughout.
    pub(crate) fn add_debug_record(&mut self, block: Block, at: u32, raw: RawRecord) {
        let RawRecord { variable, inlined_at, is_address, values, mut expression, address } = raw;
        let (operations, fragment) = operation::fragment(&self.debug.operations[expression.range()]);
        expression.end = expression.start + operations.len() as u32;
        let mut record = Record { block, at, variable, inlined_at, is_address, values, expression, fragment };
        if address.is_some_and(|address| matches!(self[address].op, Op::Alloca { .. })) {
            record.is_address = true;
            record.values = [address, None];
            record.expression = Span::default();
        }
        self.debug.records.push(record);
    }

    /// Removes the calls of debug intrinsics, which have become records.
    pub(crate) fn drop_debug_calls(&mut self) {
        if !self.debug.has_calls {
            return;
        }
        for block in self.blocks.values_mut() {
            let mut end = block.insts.start as usize;
            for position in block.insts.range() {
                let value = self.order[position];
                self.order[end] = value;
                if !matches!(self.values[value].op, Op::Intrinsic(intrinsic) if intrinsic.is_debug()) {
                    end += 1;
                }
            }
            block.insts.end = end as u32;
        }
        // A call has its location attached, where a record has it as an argument.
        for index in 0..self.debug.records.len() {
            if let Some(found) = self.debug.locate(self.debug.records[index].at) {
                let (_, location) = self.debug.locations[found];
                self.debug.records[index].inlined_at = location.inlined_at;
            }
        }
    }
}
