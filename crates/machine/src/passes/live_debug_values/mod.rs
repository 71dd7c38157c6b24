//! Live debug values: a forward dataflow analysis over allocated code, which finds the debug value that each variable
//! has, and the registers and slots that hold its operands.
//!
//! A value is found for as long as any copy of it survives, which is often beyond its last use.

mod call_arguments;
mod facts;
mod ranges;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use self::facts::{Facts, ValueFilter};
use self::ranges::RangeBuilder;
use crate::{
    Block, Class, DebugValue, DebugValues, Function, Inst, Isa, LocationRange, Opcode, PReg, RegSet, Storage, Traits,
    VReg,
};

/// If there is no fixed point after this many rounds, each block starts with no facts.
const MAX_ROUNDS: usize = 12;

/// Fills in [`DebugValues::ranges`], and gives each instruction its step in place of its origin.
pub fn track_debug_values(function: &mut Function, isa: &Isa) {
    if !function.debug_values.is_enabled {
        return;
    }
    if !function.debug_values.bindings.is_empty() {
        function.debug_values.ranges = Tracker::new(function, isa).find_ranges();
    }
    let origins = &mut function.debug_values.origins;
    for block in function.blocks.values() {
        for inst in &mut function.insts[block.insts.range()] {
            origins.push(inst.origin);
            inst.origin = origins.len() as u32 - 1;
        }
    }
    if function.debug_values.describes_calls {
        function.debug_values.call_arguments = call_arguments::find(function, isa);
    }
}

/// The values that come in general registers, if the function wants values on entry.
fn arguments_on_entry(function: &Function, isa: &Isa) -> Vec<(PReg, VReg)> {
    let debug = &function.debug_values;
    if !debug.describes_calls {
        return Vec::new();
    }
    let mut arguments = debug.unused_arguments.clone();
    if let Some(live_in) = function.insts_of(Block::ENTRY).iter().find(|inst| inst.opcode == Opcode::LIVE_IN) {
        let definitions = debug.definitions.get(live_in.operands.range()).unwrap_or_default();
        let pairs = function.operands_of(*live_in).iter().zip(definitions);
        arguments.extend(pairs.filter_map(|(operand, value)| operand.as_physical().zip(value.expand())));
    }
    arguments.retain(|&(register, _)| isa.class(Class(0)).members.contains(register));
    arguments
}

struct Tracker<'a> {
    function: &'a Function,
    isa: &'a Isa,
    debug: &'a DebugValues,
    facts: Facts,
    /// Includes all the registers that hold copies.
    occupied: RegSet,
    /// The facts have changed since the ranges were last brought up to date.
    has_changed: bool,
    /// The values that have gained or lost a copy since then.
    changed: ValueFilter,
    ranges: RangeBuilder,
}

impl<'a> Tracker<'a> {
    fn new(function: &'a Function, isa: &'a Isa) -> Self {
        Self {
            function,
            isa,
            debug: &function.debug_values,
            facts: Facts::default(),
            occupied: RegSet::EMPTY,
            has_changed: false,
            changed: ValueFilter::default(),
            ranges: RangeBuilder::new(arguments_on_entry(function, isa)),
        }
    }

    fn find_ranges(mut self) -> Vec<LocationRange> {
        let mut step = 0;
        for (block, facts) in self.function.blocks.keys().zip(self.solve()) {
            let facts = facts.unwrap_or_default();
            facts.note_differences(&self.facts, &mut self.changed);
            self.facts = facts;
            self.walk(block, Some(step));
            step += self.function.insts_of(block).len() as u32;
        }
        self.facts.debug_values.clear();
        self.update_ranges(2 * step);
        self.ranges.finished
    }

    /// What holds on every way into each block.
    fn solve(&mut self) -> Vec<Option<Facts>> {
        let count = self.function.blocks.len();
        let mut entries: Vec<Option<Facts>> = vec![None; count];
        let mut is_stale = vec![false; count];
        let mut at_entry = Facts::default();
        for &(register, value) in &self.debug.unused_arguments {
            at_entry.add_copy(Storage::Register(register), value);
        }
        entries[Block::ENTRY.index()] = Some(at_entry);
        is_stale[Block::ENTRY.index()] = true;

        let mut worklist = Vec::new();
        for _ in 0..MAX_ROUNDS {
            for first in self.function.blocks.keys() {
                if is_stale[first.index()] {
                    worklist.push(first);
                }
                while let Some(block) = worklist.pop() {
                    self.facts.assign(entries[block.index()].as_ref().expect("it has been reached"));
                    is_stale[block.index()] = false;
                    self.walk(block, None);
                    for edge in self.function.edges_of(block) {
                        let target = edge.target.index();
                        is_stale[target] |= self.flow_into(&mut entries[target]);
                        // A block that splits an edge is out of order, and belongs here.
                        if is_stale[target] && target >= self.debug.original_block_count {
                            worklist.push(edge.target);
                        }
                    }
                }
            }
            if !is_stale.contains(&true) {
                return entries;
            }
        }
        vec![None; count]
    }

    /// Tells whether the facts at the start of a successor have changed.
    fn flow_into(&self, entry: &mut Option<Facts>) -> bool {
        match entry {
            Some(known) => known.meet(&self.facts),
            None => {
                *entry = Some(self.facts.clone());
                true
            }
        }
    }

    /// Takes the facts from a block's start to its end. Given the step of its first instruction, it makes ranges too.
    fn walk(&mut self, block: Block, first_step: Option<u32>) {
        self.enter(block);
        let insts = self.function.insts_of(block);
        let later = &self.debug.bindings[self.debug.bindings.partition_point(|binding| binding.block < block)..];
        let mut bindings = later.iter().take_while(|binding| binding.block == block).peekable();
        for (index, &inst) in insts.iter().enumerate() {
            let is_last = index + 1 == insts.len();
            while let Some(binding) = bindings.next_if(|binding| is_last || binding.at <= inst.origin) {
                self.bind(binding.debug_value);
            }
            // Live-in registers hold their values before the instruction that names them.
            if inst.opcode == Opcode::LIVE_IN {
                self.execute(inst);
            }
            let half_step = first_step.map(|first| 2 * (first + index as u32));
            if let Some(half_step) = half_step {
                self.update_ranges(half_step);
            }

            let traits = self.isa.inst(inst.opcode).traits;
            if traits.contains(Traits::EXIT) {
                self.remove_copies(|_| true);
            } else if inst.opcode != Opcode::LIVE_IN {
                self.execute(inst);
            }
            // A debugger asks a caller about the last byte of its call, and an exit stands for its epilogue too.
            if let Some(half_step) = half_step
                && traits.intersects(Traits::CALL | Traits::EXIT)
            {
                self.update_ranges(half_step + 1);
            }
        }
    }

    /// Drops the variables that are out of scope, and adds the block's parameters.
    fn enter(&mut self, block: Block) {
        let debug = self.debug;
        if block.index() < debug.original_block_count {
            self.facts.debug_values.retain(|&index| block <= debug.values[index as usize].last_block);
        }
        let later = &debug.params[debug.params.partition_point(|param| param.block < block)..];
        for param in later.iter().take_while(|param| param.block == block) {
            self.add_copy(param.storage, param.value);
        }
        self.has_changed = true;
        self.occupied = RegSet::EMPTY;
        for copy in &self.facts.copies {
            let Storage::Register(register) = copy.storage else { break };
            self.occupied.insert(register);
        }
    }

    /// A debug value replaces those that describe any of the same bits.
    fn bind(&mut self, debug_value: u32) {
        let values = &self.debug.values;
        let new = values[debug_value as usize];
        let overlaps = |old: &DebugValue| {
            old.variable == new.variable && new.bits.start < old.bits.end && old.bits.start < new.bits.end
        };
        self.facts.debug_values.retain(|&index| !overlaps(&values[index as usize]));
        if new.is_known {
            self.facts.add_debug_value(debug_value);
        }
        self.has_changed = true;
    }

    /// The transfer function of an instruction.
    #[inline]
    fn execute(&mut self, inst: Inst) {
        let operands = self.function.operands_of(inst);
        if inst.opcode.is_move()
            && let &[to, from, _] = operands
        {
            self.execute_move(Storage::of(to), Storage::of(from));
            return;
        }

        let written = self.function.written_by(inst, self.isa);
        if written.intersects(self.occupied) {
            self.remove_copies(|storage| matches!(storage, Storage::Register(register) if written.contains(register)));
            self.occupied -= written;
        }

        // An instruction that was made after allocation began has no entries.
        let definitions = self.debug.definitions.get(inst.operands.range()).unwrap_or_default();
        for (definition, &operand) in definitions.iter().zip(operands) {
            if let Some(value) = definition.expand() {
                self.add_copy(Storage::of(operand), value);
            }
        }
    }

    fn execute_move(&mut self, to: Storage, from: Storage) {
        self.remove_copies(|storage| storage == to);
        let moved: SmallVec<[VReg; 4]> =
            self.facts.copies.iter().filter(|copy| copy.storage == from).map(|copy| copy.value).collect();
        for value in moved {
            self.add_copy(to, value);
        }
    }

    fn remove_copies(&mut self, is_overwritten: impl Fn(Storage) -> bool) {
        for copy in self.facts.copies.extract_if(.., |copy| is_overwritten(copy.storage)) {
            self.has_changed = true;
            self.changed.insert(copy.value);
        }
    }

    fn add_copy(&mut self, storage: Storage, value: VReg) {
        self.facts.add_copy(storage, value);
        self.changed.insert(value);
        if let Storage::Register(register) = storage {
            self.occupied.insert(register);
        }
        self.has_changed = true;
    }

    #[inline]
    fn update_ranges(&mut self, half_step: u32) {
        if self.has_changed || self.facts.debug_values.is_empty() {
            self.has_changed = false;
            self.ranges.update(&self.facts, self.changed, &self.debug.values, half_step);
            self.changed = ValueFilter::default();
        }
    }
}
