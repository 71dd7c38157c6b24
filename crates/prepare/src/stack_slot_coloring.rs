//! Stack slot coloring: allocas whose lifetimes do not overlap share one stack slot.
//!
//! Live ranges come from `llvm.lifetime.start` and `llvm.lifetime.end`. The largest allocas are assigned first, each to
//! the first slot whose allocas it does not interfere with.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use dagr_ir::{Align, Block, Body, Cfg, Intrinsic, Module, Op, Value, refill};

/// With fewer markers than this, no two allocas can have disjoint lifetimes.
const MIN_MARKERS: usize = 3;
/// How many of the existing slots an alloca tries.
const MAX_SLOTS_TRIED: usize = 64;
/// How many steps all the liveness walks may take, for each marker and each block.
const STEP_BUDGET: usize = 64;

/// A call of `llvm.lifetime.start` or `llvm.lifetime.end`, with the rank of its block and its position there.
#[derive(Clone, Copy)]
pub(crate) struct LifetimeMarker {
    pub rank: u32,
    pub position: u32,
    pub inst: Value,
}

/// The rank of a block and a position in it, packed so that points compare as one number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ProgramPoint(u64);

impl ProgramPoint {
    fn new(rank: u32, position: u32) -> Self {
        Self(u64::from(rank) << u32::BITS | u64::from(position))
    }

    fn rank(self) -> u32 {
        (self.0 >> u32::BITS) as u32
    }

    fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The end is exclusive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LiveRange {
    start: ProgramPoint,
    end: ProgramPoint,
}

/// The start or the end of an alloca's lifetime.
#[derive(Clone, Copy)]
struct Event {
    alloca: Value,
    point: ProgramPoint,
    is_start: bool,
}

/// A static alloca with a marked lifetime.
struct Candidate<'a> {
    alloca: Value,
    size: u64,
    align: Align,
    /// In ascending order.
    events: &'a [Event],
}

impl Candidate<'_> {
    fn starts(&self) -> impl Iterator<Item = ProgramPoint> {
        self.events.iter().filter(|event| event.is_start).map(|event| event.point)
    }
}

pub struct SharedSlot {
    pub size: u64,
    pub align: Align,
    /// The union of the live ranges of its allocas, in ascending order.
    occupied: Vec<LiveRange>,
    /// Where their lifetimes start, in ascending order.
    starts: Vec<ProgramPoint>,
}

impl SharedSlot {
    /// Of two allocas that are alive at once, one started while the other was alive. That their ranges overlap says
    /// less, since many lifetimes may reach one landing pad that ends none of them.
    fn admits(&self, candidate: &Candidate, ranges: &[LiveRange]) -> bool {
        let has_start_in = |range: &LiveRange| {
            let next = self.starts.get(self.starts.partition_point(|&start| start < range.start));
            next.is_some_and(|&start| start < range.end)
        };
        let is_occupied = |point: ProgramPoint| {
            let next = self.occupied.get(self.occupied.partition_point(|range| range.end <= point));
            next.is_some_and(|range| range.start <= point)
        };
        !candidate.starts().any(is_occupied) && !ranges.iter().any(has_start_in)
    }

    fn occupy(&mut self, mut range: LiveRange) {
        let first = self.occupied.partition_point(|other| other.end < range.start);
        let end = self.occupied.partition_point(|other| other.start <= range.end);
        if first < end {
            range.start = range.start.min(self.occupied[first].start);
            range.end = range.end.max(self.occupied[end - 1].end);
        }
        self.occupied.splice(first..end, [range]);
    }
}

#[derive(Default)]
pub struct StackSlotColoring {
    pub slots: Vec<SharedSlot>,
    /// Each alloca with the index of its slot, sorted by the alloca.
    assignments: Vec<(Value, u32)>,
    /// For each block, the last alloca that was found to be live on entry to it.
    live_in: Vec<u32>,
}

impl StackSlotColoring {
    /// The index of an alloca's slot, or `None` if it needs one to itself.
    pub fn slot_of(&self, alloca: Value) -> Option<usize> {
        let index = self.assignments.binary_search_by_key(&alloca, |&(assigned, _)| assigned).ok()?;
        let (_, slot) = self.assignments[index];
        Some(slot as usize)
    }

    pub(crate) fn compute(&mut self, module: &Module, body: &Body, cfg: &Cfg, markers: &[LifetimeMarker]) {
        self.slots.clear();
        self.assignments.clear();
        // When `setjmp` returns again, control comes from a place that no edge shows.
        if markers.len() < MIN_MARKERS || body.may_return_twice() {
            return;
        }
        // Older IR may mark an alloca through any pointer, which could be to any of them.
        let events: Option<Vec<_>> = markers.iter().map(|marker| to_event(body, marker)).collect();
        let Some(mut events) = events else { return };
        events.sort_by_key(|event| event.alloca);
        let mut candidates = find_candidates(module, body, &events);
        candidates.sort_by_key(|candidate| (Reverse(candidate.size), candidate.events[0].point));

        refill(&mut self.live_in, cfg.order.len(), u32::MAX);
        let mut budget = STEP_BUDGET * (events.len() + cfg.order.len());
        for candidate in &candidates {
            let mut ranges = self.live_ranges(body, cfg, candidate);
            if ranges.len() > budget {
                break;
            }
            budget -= ranges.len();
            sort_and_merge(&mut ranges);
            self.assign_slot(candidate, &ranges);
        }
        self.assignments.sort_unstable();
    }

    /// Where an alloca may be live: on every path from a start, up to an end.
    fn live_ranges(&mut self, body: &Body, cfg: &Cfg, candidate: &Candidate) -> Vec<LiveRange> {
        let events = candidate.events;
        let id = candidate.alloca.index() as u32;
        let mut ranges = Vec::new();
        let mut worklist: Vec<_> = candidate.starts().collect();
        while let Some(start) = worklist.pop() {
            let rank = start.rank();
            let later = &events[events.partition_point(|event| event.point < start)..];
            let mut later_in_block = later.iter().take_while(|event| event.point.rank() == rank);
            if let Some(end) = later_in_block.find(|event| !event.is_start) {
                ranges.push(LiveRange { start, end: end.point.next() });
                continue;
            }
            ranges.push(LiveRange { start, end: ProgramPoint::new(rank + 1, 0) });
            for edge in body.edges_of(cfg.order[rank as usize]) {
                let successor = cfg.rank(edge.target);
                if self.live_in[successor as usize] != id {
                    self.live_in[successor as usize] = id;
                    worklist.push(ProgramPoint::new(successor, 0));
                }
            }
        }
        ranges
    }

    fn assign_slot(&mut self, candidate: &Candidate, ranges: &[LiveRange]) {
        let index = match self.slots.iter().take(MAX_SLOTS_TRIED).position(|slot| slot.admits(candidate, ranges)) {
            Some(index) => index,
            None => {
                let Candidate { size, align, .. } = *candidate;
                self.slots.push(SharedSlot { size, align, occupied: Vec::new(), starts: Vec::new() });
                self.slots.len() - 1
            }
        };
        let slot = &mut self.slots[index];
        slot.align = slot.align.max(candidate.align);
        for &range in ranges {
            slot.occupy(range);
        }
        for start in candidate.starts() {
            slot.starts.insert(slot.starts.partition_point(|&other| other < start), start);
        }
        self.assignments.push((candidate.alloca, index as u32));
    }
}

/// Returns `None` if the marker's pointer is not an alloca itself.
fn to_event(body: &Body, marker: &LifetimeMarker) -> Option<Event> {
    let &[.., alloca, _declaration] = body.operands_of(marker.inst) else { return None };
    if !matches!(body[alloca].op, Op::Alloca { .. } | Op::Undefined) {
        return None;
    }
    let is_start = body[marker.inst].op == Op::Intrinsic(Intrinsic::LifetimeStart);
    Some(Event { alloca, point: ProgramPoint::new(marker.rank, marker.position), is_start })
}

/// `events` are sorted by the alloca.
fn find_candidates<'a>(module: &Module, body: &Body, events: &'a [Event]) -> Vec<Candidate<'a>> {
    let mut entry_insts = body.insts_of(Block::ENTRY).to_vec();
    entry_insts.sort_unstable();
    let to_candidate = |events: &'a [Event]| {
        let alloca = events[0].alloca;
        let Op::Alloca { element, align } = body[alloca].op else { return None };
        if entry_insts.binary_search(&alloca).is_err() || !events.iter().any(|event| event.is_start) {
            return None;
        }
        let count = body.as_int(body.operands_of(alloca)[0])?;
        let size = module.types.size(element).checked_mul(count.try_into().ok()?)?;
        Some(Candidate { alloca, size, align, events })
    };
    events.chunk_by(|first, second| first.alloca == second.alloca).filter_map(to_candidate).collect()
}

fn sort_and_merge(ranges: &mut Vec<LiveRange>) {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let merges = next.start <= kept.end;
        if merges {
            kept.end = kept.end.max(next.end);
        }
        merges
    });
}
