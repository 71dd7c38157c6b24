//! Follows watched variables through allocated code: which meaning each has, and which places hold its values.
//!
//! A value is found for as long as any copy of it survives, which is often beyond its last use.

use cranelift_entity::EntityRef;

use crate::*;

/// More of either than this are not followed at once.
const MAX_FACTS: usize = 256;
/// If the facts have not settled after this many rounds, each block starts with none.
const MAX_ROUNDS: usize = 12;

/// What is sure at a point.
#[derive(Clone, Default)]
struct Facts {
    /// Sorted, so registers come first.
    copies: Vec<(Holder, VReg)>,
    /// Sorted.
    meanings: Vec<u32>,
}

/// Keeps those of a sorted list that another has too, and tells whether any went.
fn intersect<T: Ord>(own: &mut Vec<T>, mut other: &[T]) -> bool {
    let before = own.len();
    own.retain(|item| {
        other = &other[other.iter().take_while(|it| *it < item).count()..];
        other.first() == Some(item)
    });
    own.len() < before
}

fn insert<T: Ord>(list: &mut Vec<T>, item: T) {
    if let (Err(index), true) = (list.binary_search(&item), list.len() < MAX_FACTS) {
        list.insert(index, item);
    }
}

struct Tracker<'a> {
    function: &'a Function,
    isa: &'a Isa,
    watch: &'a Watch,
    facts: Facts,
    /// Includes all the registers that hold copies.
    occupied: RegSet,
    has_changed: bool,
    /// In the last walk, by meaning. Each has its start only.
    open: Vec<Stretch>,
    spare: Vec<Stretch>,
    stretches: Vec<Stretch>,
}

pub(crate) fn run(function: &mut Function, isa: &Isa) {
    let mut watch = std::mem::take(&mut function.watch);
    if !watch.bindings.is_empty() {
        let (facts, occupied, [open, spare]) = (Facts::default(), RegSet::EMPTY, Default::default());
        let stretches = std::mem::take(&mut watch.stretches);
        let mut tracker =
            Tracker { function, isa, watch: &watch, facts, occupied, has_changed: false, open, spare, stretches };
        let mut step = 0;
        for (block, facts) in function.blocks.keys().zip(tracker.settle()) {
            tracker.facts = facts.unwrap_or_default();
            tracker.walk(block, Some(step));
            step += function.insts_of(block).len() as u32;
        }
        tracker.facts.meanings.clear();
        tracker.report(2 * step);
        watch.stretches = tracker.stretches;
    }
    for index in function.blocks.values().flat_map(|block| block.insts.range()) {
        let step = watch.origins.len() as u32;
        watch.origins.push(std::mem::replace(&mut function.insts[index].origin, step));
    }
    function.watch = watch;
}

impl Tracker<'_> {
    /// What holds on every way into each block.
    fn settle(&mut self) -> Vec<Option<Facts>> {
        let (function, count) = (self.function, self.function.blocks.len());
        let (mut entries, mut is_stale, mut pending) = (vec![None; count], vec![false; count], Vec::new());
        let mut copies: Vec<_> = self.watch.arrivals.iter().map(|it| (Holder::Register(it.0), it.1)).collect();
        copies.sort_unstable();
        (entries[0], is_stale[0]) = (Some(Facts { copies, meanings: Vec::new() }), true);
        for _ in 0..MAX_ROUNDS {
            for first in function.blocks.keys() {
                pending.extend(is_stale[first.index()].then_some(first));
                while let Some(block) = pending.pop() {
                    let entry: &Facts = entries[block.index()].as_ref().expect("it has been reached");
                    entry.copies.clone_into(&mut self.facts.copies);
                    entry.meanings.clone_into(&mut self.facts.meanings);
                    is_stale[block.index()] = false;
                    self.walk(block, None);
                    for target in function.edges_of(block).iter().map(|edge| edge.target) {
                        let is_new = entries[target.index()].is_none();
                        let Facts { copies, meanings } =
                            entries[target.index()].get_or_insert_with(|| self.facts.clone());
                        is_stale[target.index()] |=
                            is_new || intersect(copies, &self.facts.copies) | intersect(meanings, &self.facts.meanings);
                        // A block that has been put on an edge is out of order, and belongs here.
                        let is_between = target.index() >= self.watch.block_count;
                        pending.extend((is_between && is_stale[target.index()]).then_some(target));
                    }
                }
            }
            if !is_stale.contains(&true) {
                return entries;
            }
        }
        vec![None; count]
    }

    /// Takes the facts from a block's start to its end. Given the step of its first instruction, it reports them too.
    fn walk(&mut self, block: Block, first_step: Option<u32>) {
        let (watch, insts) = (self.watch, self.function.insts_of(block));
        if block.index() < watch.block_count {
            self.facts.meanings.retain(|&it| block <= watch.meanings[it as usize].last_block);
        }
        let params = watch.params[watch.params.partition_point(|it| it.0 < block)..].iter();
        params.take_while(|it| it.0 == block).for_each(|it| insert(&mut self.facts.copies, (it.1, it.2)));
        (self.occupied, self.has_changed) = (RegSet::EMPTY, true);
        for &(holder, _) in &self.facts.copies {
            let Holder::Register(register) = holder else { break };
            self.occupied.insert(register);
        }
        let later = &watch.bindings[watch.bindings.partition_point(|it| it.block < block)..];
        let mut bindings = later.iter().take_while(|it| it.block == block).peekable();
        for (index, &inst) in insts.iter().enumerate() {
            let (moment, is_last) = (first_step.map(|first| 2 * (first + index as u32)), index + 1 == insts.len());
            while let Some(binding) = bindings.next_if(|it| is_last || it.at <= inst.origin) {
                self.bind(binding.meaning);
            }
            // What arrives is there already.
            if inst.opcode == Opcode::ARRIVE {
                self.execute(inst);
            }
            moment.into_iter().for_each(|moment| self.report(moment));
            let traits = self.isa.inst(inst.opcode).traits;
            if traits.contains(Traits::EXIT) {
                self.facts.copies.clear();
                self.has_changed = true;
            } else if inst.opcode != Opcode::ARRIVE {
                self.execute(inst);
            }
            // A caller is asked about the last byte of its call, and an exit stands for its epilogue too.
            if let Some(moment) = moment.filter(|_| traits.intersects(Traits::CALL | Traits::EXIT)) {
                self.report(moment + 1);
            }
        }
    }

    fn bind(&mut self, meaning: u32) {
        let (meanings, new) = (&self.watch.meanings, self.watch.meanings[meaning as usize]);
        let is_apart = |old: &Meaning| {
            old.variable != new.variable || old.bits.end <= new.bits.start || new.bits.end <= old.bits.start
        };
        self.facts.meanings.retain(|&it| is_apart(&meanings[it as usize]));
        if new.is_known {
            insert(&mut self.facts.meanings, meaning);
        }
        self.has_changed = true;
    }

    #[inline]
    fn execute(&mut self, inst: Inst) {
        let (function, operands) = (self.function, self.function.operands_of(inst));
        if let (Opcode::COPY | Opcode::SPILL | Opcode::RELOAD, &[to, from, _]) = (inst.opcode, operands) {
            return self.copy(holder(to), holder(from));
        }
        let mut written = self.isa.inst(inst.opcode).clobbers;
        for &operand in operands {
            match operand {
                Operand::Reg(it) if it.role.is_def() => written |= RegSet::of(operand.as_physical().as_slice()),
                Operand::Clobbers(set) => written |= function.clobbers[set as usize],
                _ => {}
            }
        }
        if !(written & self.occupied).is_empty() {
            self.facts.copies.retain(|it| !matches!(it.0, Holder::Register(register) if written.contains(register)));
            (self.occupied, self.has_changed) = (self.occupied - written, true);
        }
        let definitions = self.watch.definitions.get(inst.operands.range()).unwrap_or_default();
        for (value, &operand) in definitions.iter().zip(operands) {
            value.expand().into_iter().for_each(|value| self.add(holder(operand), value));
        }
    }

    fn add(&mut self, holder: Holder, value: VReg) {
        insert(&mut self.facts.copies, (holder, value));
        if let Holder::Register(register) = holder {
            self.occupied.insert(register);
        }
        self.has_changed = true;
    }

    fn copy(&mut self, to: Holder, from: Holder) {
        let before = self.facts.copies.len();
        self.facts.copies.retain(|it| it.0 != to);
        self.has_changed |= self.facts.copies.len() < before;
        let moved: smallvec::SmallVec<[_; 4]> = self.facts.copies.iter().filter(|it| it.0 == from).copied().collect();
        moved.into_iter().for_each(|it| self.add(to, it.1));
    }

    /// Ends the stretches that no longer hold, and starts others. Of several places, a slot is likely to last longest.
    #[inline]
    fn report(&mut self, moment: u32) {
        if !std::mem::take(&mut self.has_changed) && !self.facts.meanings.is_empty() {
            return;
        }
        std::mem::swap(&mut self.open, &mut self.spare);
        let (copies, mut earlier) = (&self.facts.copies, self.spare.drain(..).peekable());
        let mut close = |mut stretch: Stretch| {
            stretch.moments.end = moment;
            self.stretches.extend((!stretch.moments.is_empty()).then_some(stretch));
        };
        // Most values that are not found are in no place at all, which this tells without a search.
        let mut may_be_held = [false; 512];
        copies.iter().for_each(|it| may_be_held[it.1.index() % 512] = true);
        let find = |value: VReg| may_be_held[value.index() % 512].then(|| copies.iter().rfind(|it| it.1 == value))?;
        for &meaning in &self.facts.meanings {
            std::iter::from_fn(|| earlier.next_if(|it| it.meaning < meaning)).for_each(&mut close);
            let values = self.watch.meanings[meaning as usize].values;
            if let Some(stretch) = earlier.next_if(|it| it.meaning == meaning) {
                if stretch
                    .holders
                    .into_iter()
                    .zip(values)
                    .all(|it| it.0.zip(it.1).is_none_or(|it| copies.binary_search(&it).is_ok()))
                {
                    self.open.push(stretch);
                    continue;
                }
                close(stretch);
            }
            let holders = values.map(|value| value.and_then(find).map(|it| it.0));
            if holders.map(|it| it.is_some()) == values.map(|it| it.is_some()) {
                self.open.push(Stretch { meaning, moments: Span { start: moment, end: moment }, holders });
            }
        }
        earlier.for_each(close);
    }
}

fn holder(operand: Operand) -> Holder {
    match operand {
        Operand::Slot(slot) => Holder::Slot(slot),
        _ => Holder::Register(operand.as_physical().expect("it has been allocated")),
    }
}
