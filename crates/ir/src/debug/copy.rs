//! Keeps debug information right while a pass copies a body, or inlines one into another.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::keys::next_record;
use super::salvage;
use crate::{Block, Body, BodyDebug, Groups, Location, Module, NodeId, Op, Record, Span, Value};

/// A longer chain of inlined calls goes round in a circle.
const MAX_INLINING_DEPTH: usize = 1 << 16;

/// What becomes of the locations that are copied.
#[derive(Default)]
enum Locations {
    /// The target has no debug information.
    #[default]
    Dropped,
    Kept,
    /// The callee has no debug information, so all of it is on the line of the call, if that has one.
    Replaced(Option<Location>),
    Inlined(CallChains),
}

/// For each chain of inlined calls in a callee, the same chain with one more call at its outer end.
struct CallChains {
    call: NodeId,
    extended: FxHashMap<NodeId, NodeId>,
}

impl CallChains {
    fn new(module: &Module, callee: &BodyDebug, call: Location) -> Self {
        let mut chains = Self { call: module.add_inlined_call(call), extended: FxHashMap::default() };
        let of_locations = callee.locations.iter().map(|(_, location)| location.inlined_at);
        for chain in of_locations.chain(callee.records.iter().map(|record| record.inlined_at)) {
            chains.add(module, chain);
        }
        chains
    }

    fn add(&mut self, module: &Module, mut chain: Option<NodeId>) {
        let mut missing = Vec::new();
        while let Some(node) = chain
            && !self.extended.contains_key(&node)
            && missing.len() < MAX_INLINING_DEPTH
            && let Ok(Some(location)) = module.location(node)
        {
            missing.push((node, location));
            chain = location.inlined_at;
        }
        for (node, location) in missing.into_iter().rev() {
            let inlined_at = Some(self.extend(location.inlined_at));
            self.extended.insert(node, module.add_inlined_call(Location { inlined_at, ..location }));
        }
    }

    fn extend(&self, chain: Option<NodeId>) -> NodeId {
        chain.and_then(|node| self.extended.get(&node).copied()).unwrap_or(self.call)
    }
}

/// Copies locations and records from one body to another, in step with a pass that copies the instructions.
#[derive(Default)]
pub struct DebugCopier {
    locations: Locations,
    records: Groups<Record>,
    /// Those of the current block that have not been copied, in `records`.
    pending: Span,
}

impl DebugCopier {
    /// For a new version of the same function. `target` has no instructions yet.
    pub fn new(source: &Body, target: &mut Body) -> Self {
        if source.debug.subprogram.is_none() {
            return Self::default();
        }
        target.debug = source.debug.successor();
        Self::with_records(source, Locations::Kept)
    }

    /// For a callee that is inlined in place of the call to which `target` has given the key `call_at`.
    pub fn inlined(module: &Module, callee: &Body, target: &Body, call_at: u32) -> Self {
        if target.debug.subprogram.is_none() {
            return Self::default();
        }
        match target.debug.location(call_at) {
            Some(call) if callee.debug.subprogram.is_some() => {
                Self::with_records(callee, Locations::Inlined(CallChains::new(module, &callee.debug, call)))
            }
            call => Self { locations: Locations::Replaced(call), ..Self::default() },
        }
    }

    fn with_records(source: &Body, locations: Locations) -> Self {
        Self { locations, records: source.debug.records_by_block(source.block_count()), pending: Span::default() }
    }

    /// Starts on a block of the source.
    #[inline]
    pub fn enter_block(&mut self, block: Block) {
        if !self.records.items().is_empty() {
            self.pending = self.records.span(block.index());
        }
    }

    /// Copies the records that precede `inst` to the end of `block`, and returns the `at` for whatever is made of
    /// `inst`. `map` gives what a value of the source, other than a constant, has become.
    #[inline]
    pub fn advance(
        &mut self,
        source: &Body,
        inst: Value,
        target: &mut Body,
        block: Block,
        mut map: impl FnMut(Value) -> Option<Value>,
    ) -> u32 {
        let at = source[inst].at;
        let input_offset = source.debug.input_offset(at).unwrap_or(0);
        let location = match &self.locations {
            Locations::Dropped => return input_offset,
            Locations::Kept => source.debug.location(at),
            Locations::Replaced(call) => *call,
            Locations::Inlined(chains) => {
                let inline = |own: Location| Location { inlined_at: Some(chains.extend(own.inlined_at)), ..own };
                source.debug.location(at).map(inline)
            }
        };
        let key = target.debug.add_key(input_offset, location);
        while let Some(record) = next_record(&self.records, &mut self.pending, source, inst) {
            self.copy_record(source, Record { block, at: key, ..record }, target, &mut map);
        }
        key
    }

    fn copy_record(
        &self,
        source: &Body,
        mut record: Record,
        target: &mut Body,
        map: &mut dyn FnMut(Value) -> Option<Value>,
    ) {
        if let Locations::Inlined(chains) = &self.locations {
            record.inlined_at = Some(chains.extend(record.inlined_at));
        }
        let mut operations = std::mem::take(&mut target.debug.operations);
        let map = |value| if source.is_constant(value) { copy_number(source, value, target) } else { map(value) };
        let record = salvage::translate(source, record, &mut operations, map);
        target.debug.operations = operations;
        target.debug.records.push(record);
    }
}

/// `None` for the constants that no variable's location is made of.
fn copy_number(source: &Body, constant: Value, target: &mut Body) -> Option<Value> {
    let op = match source[constant].op {
        op @ (Op::Int(_) | Op::Float(_) | Op::Zero) => op,
        Op::Words(words) => Op::Words(Span::append(&mut target.words, source.words[words.range()].iter().copied())),
        _ => return None,
    };
    Some(target.constant(op, source[constant].ty, 0))
}
