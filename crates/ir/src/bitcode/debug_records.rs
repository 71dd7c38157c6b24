//! Decodes the debug locations and the debug records among a function's instructions.

use super::Decoder;
use super::codes::{function, metadata};
use super::metadata::Entry;
use super::stream::Fields;
use crate::debug::RawRecord;
use crate::{Block, Intrinsic, NodeId, Span, Value};

/// A debug record that waits for the end of its function, since its values may not be defined yet. It refers to
/// metadata by number.
pub(super) struct PendingRecord {
    kind: Intrinsic,
    /// In [`Body::order`], the instruction that it comes before.
    position: usize,
    location: Option<u64>,
    value: DebugOperand,
    variable: u64,
    expression: u64,
    /// These two are only for an assignment.
    address: u64,
    address_expression: u64,
}

#[derive(Clone, Copy)]
enum DebugOperand {
    Value(u64),
    Metadata(u64),
}

impl Decoder<'_, '_> {
    /// Takes a record that is about the last instruction.
    pub(super) fn debug_record(&mut self, code: u32, mut fields: Fields) {
        if !self.module.has_debug_info() {
            return;
        }
        let Some(&last) = self.body.order.last() else { return };
        let at = self.body[last].at;
        let locations = &mut self.body.debug.locations;
        match code {
            function::SAME_DEBUG_LOCATION => {
                if let Some(&(_, location)) = locations.last() {
                    locations.push((at, location));
                }
            }
            function::DEBUG_LOCATION => {
                let [line, column, scope, inlined_at] = fields.array_or_zeros();
                if let Some(scope) = scope.checked_sub(1) {
                    locations.push((at, self.tables.decode_location(self.owner, [line, column, scope, inlined_at])));
                }
            }
            _ => self.variable_record(code, fields),
        }
    }

    fn variable_record(&mut self, code: u32, mut fields: Fields) {
        let [location, variable, expression, value, _assignment, address_expression, address] = fields.array_or_zeros();
        let kind = match code {
            function::DEBUG_VALUE | function::SIMPLE_DEBUG_VALUE | function::DEBUG_DECLARE_VALUE => Intrinsic::DbgValue,
            function::DEBUG_DECLARE => Intrinsic::DbgDeclare,
            function::DEBUG_ASSIGN => Intrinsic::DbgAssign,
            function::DEBUG_LABEL => Intrinsic::DbgLabel,
            _ => return,
        };
        let value = if code == function::SIMPLE_DEBUG_VALUE {
            DebugOperand::Value(self.absolute_number(value))
        } else {
            DebugOperand::Metadata(value)
        };
        let position = self.body.order.len() - 1;
        self.buffers.pending_records.push(PendingRecord {
            kind,
            position,
            location: Some(location),
            value,
            variable,
            expression,
            address,
            address_expression,
        });
    }

    /// Takes the call of a debug intrinsic that is about to be appended, whose arguments are these numbers of metadata.
    pub(super) fn debug_call(&mut self, kind: Intrinsic, args: &[u64]) {
        self.body.debug.has_calls = true;
        if !self.module.has_debug_info() {
            return;
        }
        let [value, variable, expression, address, address_expression] = match *args {
            [label] if kind == Intrinsic::DbgLabel => [0, label, 0, 0, 0],
            [value, variable, expression] => [value, variable, expression, 0, 0],
            [value, variable, expression, _assignment, address, address_expression] => {
                [value, variable, expression, address, address_expression]
            }
            _ => return,
        };
        let position = self.body.order.len();
        self.buffers.pending_records.push(PendingRecord {
            kind,
            position,
            location: None,
            value: DebugOperand::Metadata(value),
            variable,
            expression,
            address,
            address_expression,
        });
    }

    /// Adds the pending records to the body, now that all its values are known.
    pub(super) fn finish_debug_records(&mut self) {
        if self.module.has_debug_info() {
            // A function that is read again has the same table.
            self.tables.function_metadata[self.owner as usize - 1].get_or_init(|| self.buffers.metadata.clone());
        }
        let mut block = Block::ENTRY;
        for pending in std::mem::take(&mut self.buffers.pending_records) {
            while self.body.blocks[block].insts.end as usize <= pending.position {
                block = Block::from_u32(block.as_u32() + 1);
            }
            let record = self.resolve_record(&pending);
            let at = self.body[self.body.order[pending.position]].at;
            self.body.add_debug_record(block, at, record);
        }
        self.body.drop_debug_calls();
    }

    fn resolve_record(&mut self, pending: &PendingRecord) -> RawRecord {
        let tables = self.tables;
        let owner = self.owner;
        let node = |number| tables.node_id(owner, number);
        let inlined_at = pending.location.and_then(|location| tables.location(node(location))?.inlined_at);
        if pending.kind == Intrinsic::DbgLabel {
            return RawRecord::of_label(node(pending.variable), inlined_at);
        }
        let values = match pending.value {
            DebugOperand::Value(number) => [self.value_by_number(number).ok(), None],
            DebugOperand::Metadata(number) => self.debug_values(node(number)),
        };
        let operations = tables.expression(node(pending.expression));
        let mut address = None;
        if pending.kind == Intrinsic::DbgAssign && tables.expression(node(pending.address_expression)).is_empty() {
            [address, _] = self.debug_values(node(pending.address));
        }
        RawRecord {
            variable: node(pending.variable),
            inlined_at,
            is_address: pending.kind == Intrinsic::DbgDeclare,
            values,
            expression: Span::append(&mut self.body.debug.operations, operations.iter().copied()),
            address,
        }
    }

    /// The value that a node wraps, or those of a short list of arguments.
    fn debug_values(&mut self, id: NodeId) -> [Option<Value>; 2] {
        let tables = self.tables;
        let owner = self.owner;
        let node = |number| tables.node_id(owner, number);
        match tables.record(id) {
            (metadata::ARGUMENT_LIST, &[only], _) => [self.wrapped_value(node(only)), None],
            (metadata::ARGUMENT_LIST, &[first, second], _) => {
                [self.wrapped_value(node(first)), self.wrapped_value(node(second))]
            }
            _ => [self.wrapped_value(id), None],
        }
    }

    fn wrapped_value(&mut self, id: NodeId) -> Option<Value> {
        let Entry::Value(number) = self.tables.entry(id) else { return None };
        self.value_by_number(number).ok()
    }
}
