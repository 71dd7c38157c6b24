//! Puts the debug information of an optimized body in the form that code generation needs.

use cranelift_entity::EntityRef;

use super::keys::next_record;
use super::salvage;
use crate::{Block, BlockData, Body, Edge, Groups, Inst, Op, Record, Span, Value};

/// These bound the search for the variables that a block's parameters stand for.
const MAX_PREDECESSORS: usize = 4;
const MAX_BLOCKS_BACK: usize = 3;
const MAX_RECORDS_BACK: usize = 32;

impl Body {
    /// For when the optimizer is done with a function.
    pub fn finish_debug_info(&mut self) {
        if self.debug.subprogram.is_none() {
            return;
        }
        self.describe_joined_variables();
        self.assign_keys();
    }

    /// Gives records to the parameters that hold variables. It must be done before such a parameter is replaced.
    pub fn describe_joined_variables(&mut self) {
        let inferred = JoinedVariables::new(self).map(JoinedVariables::find).unwrap_or_default();
        self.debug.records.splice(..0, inferred);
    }

    /// Gives each instruction a key of its own, rising through each block, and forgets what has been deleted.
    pub fn assign_keys(&mut self) {
        let records = self.debug.records_by_block(self.block_count());
        let mut debug = self.debug.successor();
        let mut is_placed = vec![false; self.values.len()];
        for block in (0..self.block_count()).map(Block::new) {
            let BlockData { params, insts, .. } = self.blocks[block];
            let mut pending = if records.items().is_empty() { Span::default() } else { records.span(block.index()) };
            for position in params.range().chain(insts.range()) {
                let value = self.order[position];
                let Inst { op, at, .. } = self[value];
                let has_code = !matches!(op, Op::Param | Op::Alloca { .. });
                let location = if has_code { self.debug.location(at) } else { None };
                let key = debug.add_key(self.debug.input_offset(at).unwrap_or(0), location);
                while has_code && let Some(record) = next_record(&records, &mut pending, self, value) {
                    debug.records.push(Record { at: key, ..record });
                }
                self[value].at = key;
                is_placed[value.index()] = true;
            }
        }
        let if_left = |value: Value| (is_placed[value.index()] || self.is_constant(value)).then_some(value);
        for record in &mut debug.records {
            *record = salvage::translate(self, *record, &mut debug.operations, if_left);
        }
        self.debug = debug;
    }
}

/// Finds the variables that are in a block's parameter because they are in the argument on each edge. A pass that makes
/// parameters, as loop rotation does, gives them no records.
struct JoinedVariables<'a> {
    body: &'a Body,
    records: Groups<Record>,
    incoming: Groups<(Block, Edge)>,
}

impl<'a> JoinedVariables<'a> {
    fn new(body: &'a Body) -> Option<Self> {
        if body.debug.records.is_empty() {
            return None;
        }
        let blocks = (0..body.block_count()).map(Block::new);
        let edges = blocks.flat_map(|from| body.edges_of(from).iter().map(move |&edge| (from, edge)));
        let mut incoming = Groups::default();
        incoming.fill(body.block_count(), edges.map(|(from, edge)| (edge.target.index(), (from, edge))));
        Some(Self { body, records: body.debug.records_by_block(body.block_count()), incoming })
    }

    fn find(self) -> Vec<Record> {
        let mut found = Vec::new();
        for block in self.body.blocks.keys() {
            let edges = self.incoming.of(block.index());
            let params = self.body.params_of(block);
            if params.is_empty() || !(1..=MAX_PREDECESSORS).contains(&edges.len()) {
                continue;
            }
            let at_ends: Vec<_> = edges.iter().map(|&(from, _)| self.last_records(from)).collect();
            for record in &at_ends[0] {
                let is_passed = |index: usize| {
                    edges.iter().zip(&at_ends).all(|(&(_, edge), records)| {
                        let own = records.iter().find(|other| is_same_variable(record, other));
                        own.zip(self.body.args_of(edge).get(index)).is_some_and(|(own, &arg)| self.is_just(own, arg))
                    })
                };
                if let Some(index) = (0..params.len()).find(|&index| is_passed(index)) {
                    found.push(Record { block, at: 0, values: [Some(params[index]), None], ..*record });
                }
            }
        }
        found
    }

    /// The latest record of each variable that has one shortly before the end of a block.
    fn last_records(&self, block: Block) -> Vec<Record> {
        let only_predecessor = |block: &Block| match *self.incoming.of(block.index()) {
            [(from, _)] => Some(from),
            _ => None,
        };
        let blocks = std::iter::successors(Some(block), only_predecessor).take(MAX_BLOCKS_BACK);
        let mut last: Vec<Record> = Vec::new();
        for record in blocks.flat_map(|block| self.records.of(block.index()).iter().rev()).take(MAX_RECORDS_BACK) {
            if !last.iter().any(|later| is_same_variable(record, later)) {
                last.push(*record);
            }
        }
        last
    }

    /// Whether a record says that its variable is this value.
    fn is_just(&self, record: &Record, value: Value) -> bool {
        let Record { is_address: false, values: [Some(own), None], .. } = *record else { return false };
        record.expression.is_empty() && self.body.are_same(own, value)
    }
}

fn is_same_variable(a: &Record, b: &Record) -> bool {
    (a.variable, a.inlined_at, a.fragment) == (b.variable, b.inlined_at, b.fragment)
}
