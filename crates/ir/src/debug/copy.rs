//! Keeps debug information right while an optimizer copies, inlines and edits code.
//!
//! In a body as it is read, an instruction's offset in the input both finds its location and orders it among the
//! records. A copy gets a new key in place of that offset, which does the same for the order that the code then has.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::{Block, BlockData, Body, BodyDebug, Groups, Inst, Location, Module, NodeId, Op, Record, Span, Value};

/// Keys are above the offsets of any input of less than 2 GiB.
const FIRST_KEY: u32 = 1 << 31;
/// This leaves room for a record just after an instruction.
const KEY_STEP: u32 = 2;
/// A longer chain of inlined calls goes round in a circle.
const MAX_INLINING_DEPTH: usize = 1 << 16;

impl BodyDebug {
    /// The offset in the input that an instruction with this `at` comes from, if that is still known.
    pub fn input_offset(&self, at: u32) -> Option<u32> {
        if at < FIRST_KEY {
            return Some(at);
        }
        self.input_offsets.get((at.checked_sub(self.first_key)? / KEY_STEP) as usize).copied()
    }

    fn next_key(&self) -> u32 {
        self.first_key.max(FIRST_KEY) + KEY_STEP * self.input_offsets.len() as u32
    }

    /// Empty, for the same function. It repeats no key, so an instruction that keeps an old one has no location.
    fn successor(&self) -> Self {
        Self { subprogram: self.subprogram, first_key: self.next_key(), ..Self::default() }
    }

    fn add_key(&mut self, input_offset: u32, location: Option<Location>) -> u32 {
        let key = self.next_key();
        self.input_offsets.push(input_offset);
        if let Some(location) = location {
            self.locations.push((key, location));
        }
        key
    }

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

    fn records_by_block(&self, block_count: usize) -> Groups<Record> {
        let mut groups = Groups::default();
        if !self.records.is_empty() {
            groups.fill(block_count, self.records.iter().map(|&record| (record.block.index(), record)));
        }
        groups
    }
}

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
        let operations = &source.debug.operations[record.expression.range()];
        record.expression = Span::append(&mut target.debug.operations, operations.iter().copied());
        record.map_values(
            |value| if source.is_constant(value) { copy_number(source, value, target) } else { map(value) },
        );
        target.debug.records.push(record);
    }
}

/// Takes the first of the pending records, if it comes before `inst`.
fn next_record(records: &Groups<Record>, pending: &mut Span, body: &Body, inst: Value) -> Option<Record> {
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

/// `None` for the constants that no variable's location is made of.
fn copy_number(source: &Body, constant: Value, target: &mut Body) -> Option<Value> {
    let op = match source[constant].op {
        op @ (Op::Int(_) | Op::Float(_) | Op::Zero) => op,
        Op::Words(words) => Op::Words(Span::append(&mut target.words, source.words[words.range()].iter().copied())),
        _ => return None,
    };
    Some(target.constant(op, source[constant].ty, 0))
}

impl Record {
    /// If either value has no counterpart, the variable's is not known.
    fn map_values(&mut self, mut map: impl FnMut(Value) -> Option<Value>) {
        for index in 0..self.values.len() {
            let Some(value) = self.values[index] else { continue };
            self.values[index] = map(value);
            if self.values[index].is_none() {
                self.values = [None; 2];
            }
        }
    }
}

impl Body {
    /// Gives the instructions keys that rise through each block, as code generation needs, and forgets what has been
    /// deleted.
    pub fn finish_debug_info(&mut self) {
        if self.debug.subprogram.is_none() {
            return;
        }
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
        for record in &mut debug.records {
            record.map_values(|value| (is_placed[value.index()] || self.is_constant(value)).then_some(value));
        }
        debug.operations = std::mem::take(&mut self.debug.operations);
        self.debug = debug;
    }
}
