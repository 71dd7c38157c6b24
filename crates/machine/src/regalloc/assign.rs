//! Register assignment. Each interval takes a free register, or else evicts lighter intervals, or else is split.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::bundles::{AssignedSegment, Bundle, Bundles};
use super::interval::Interval;
use super::liveness::Liveness;
use super::occupancy::Occupancy;
use super::point::{MAX_IDLE, Point, Segment, inst_index, total_length};
use super::split::Splitter;
use crate::{Function, Isa, PReg, RegSet, Span};

/// An interval evicts fewer others than this.
const MAX_VICTIMS: usize = 6;
/// An interval of more segments than this does not move for the sake of a hint.
const MAX_MOVED_SEGMENTS: usize = 16;
/// An interval that has lost its register this often is better split than given another.
const MAX_EVICTIONS: u8 = 2;

#[derive(Default)]
pub(super) struct Assigner {
    pub occupancy: Occupancy,
    intervals: Vec<Interval>,
    /// Intervals by their lengths. Long ones come first, and short ones fill the gaps that they leave.
    queue: BinaryHeap<(Point, u32)>,
    /// The intervals within one block, with their extents. They are best taken in the order of the code. Of those that
    /// start together, as arguments do, the shortest comes first, since it can most often stay where it is.
    locals: Vec<(Segment, u32)>,
    splitter: Splitter,
    /// The registers that cost nothing more to use: all but the callee-saved ones that are still unused.
    paid_for: RegSet,
}

impl Assigner {
    pub fn run(
        &mut self,
        function: &mut Function,
        isa: &Isa,
        liveness: &Liveness,
        bundles: &mut Bundles,
        optimize: bool,
    ) {
        self.intervals.clear();
        self.paid_for = (RegSet::ALL - function.frame.callee_saved) | liveness.written;
        self.splitter.reset(function, optimize);
        self.avoid_partly_saved(function, bundles);
        self.enqueue_bundles(liveness, bundles);

        while let Some((_, interval)) = self.queue.pop() {
            self.assign_or_split(function, isa, liveness, bundles, interval);
        }
        self.assign_hinted_locals(isa, bundles);
        while let Some(interval) = self.next_interval() {
            self.assign_or_split(function, isa, liveness, bundles, interval);
        }

        function.frame.written = liveness.written;
        self.record_assignments(&mut function.frame.written, bundles);
    }

    /// What has been evicted or split comes before the next local interval.
    fn next_interval(&mut self) -> Option<u32> {
        match self.queue.pop() {
            Some((_, interval)) => Some(interval),
            None => self.locals.pop().map(|(_, interval)| interval),
        }
    }

    /// What is too large for the part of a register that calls preserve cannot stay there across a call.
    fn avoid_partly_saved(&self, function: &Function, bundles: &mut Bundles) {
        let (registers, saved_bytes) = function.frame.partly_saved;
        if registers.is_empty() {
            return;
        }
        let may_have_call = |&segment: &Segment| segment.length() > MAX_IDLE || self.occupancy.has_call(segment);
        for bundle in &mut bundles.list {
            if bundle.bytes > saved_bytes && bundles.segments[bundle.segments.range()].iter().any(may_have_call) {
                bundle.allowed -= registers;
            }
        }
    }

    /// Makes an interval of each bundle's whole live range.
    fn enqueue_bundles(&mut self, liveness: &Liveness, bundles: &mut Bundles) {
        for index in 0..bundles.list.len() {
            let bundle = &mut bundles.list[index];
            let uses = bundle.uses;
            if bundle.is_rematerialized() && !uses.needs_register {
                bundle.is_split = true;
                continue;
            }

            let span = bundle.segments;
            let segments = &bundles.segments[span.range()];
            let length = total_length(segments);
            bundle.is_sparse = length / MAX_IDLE >= uses.count.max(1);
            let first = segments[0].start;
            let last = segments[segments.len() - 1].end - 1;
            let is_local = liveness.block_of_inst[inst_index(first)] == liveness.block_of_inst[inst_index(last)];
            let interval = self.intervals.len() as u32;
            if is_local && !bundle.is_sparse {
                self.locals.push((Segment { start: first, end: last + 1 }, interval));
            } else {
                self.queue.push((length, interval));
            }
            self.intervals.push(Interval::new(bundles, index as u32, span, uses.gain, 0));
        }
        self.locals.sort_unstable_by_key(|(extent, _)| u64::from(extent.start) << 32 | u64::from(extent.end));
    }

    /// Runs before an interval with no hint can take the register that another asks for. Leaves the rest last first.
    fn assign_hinted_locals(&mut self, isa: &Isa, bundles: &mut Bundles) {
        let mut locals = std::mem::take(&mut self.locals);
        locals.retain(|&(_, index)| {
            let interval = self.intervals[index as usize];
            let bundle = &bundles.list[interval.bundle as usize];
            let segments = &bundles.segments[interval.segments.range()];
            let fits = |&hint: &PReg| bundle.allowed.contains(hint) && self.occupancy.is_free(hint, segments);
            let free = bundle.hints.into_iter().flatten().find(fits);
            let Some(register) = free.or_else(|| self.try_clear_hint(isa, bundles, interval)) else { return true };
            self.assign(bundles, index, register);
            false
        });
        locals.reverse();
        self.locals = locals;
    }

    fn assign_or_split(
        &mut self,
        function: &Function,
        isa: &Isa,
        liveness: &Liveness,
        bundles: &mut Bundles,
        index: u32,
    ) {
        if !self.try_assign(isa, bundles, index) {
            self.split(function, isa, liveness, bundles, index);
        }
    }

    fn try_assign(&mut self, isa: &Isa, bundles: &mut Bundles, index: u32) -> bool {
        let interval = self.intervals[index as usize];
        let Bundle { class, is_sparse, .. } = bundles.list[interval.bundle as usize];
        if is_sparse && interval.is_whole() {
            return false;
        }
        let order = isa.class(class).order;
        let free =
            self.try_clear_hint(isa, bundles, interval).or_else(|| self.find_free_register(bundles, order, interval));
        let Some(register) = free.or_else(|| self.try_evict(bundles, order, interval)) else { return false };
        self.assign(bundles, index, register);
        true
    }

    fn split(&mut self, function: &Function, isa: &Isa, liveness: &Liveness, bundles: &mut Bundles, index: u32) {
        let interval = self.intervals[index as usize];
        let order = isa.class(bundles.list[interval.bundle as usize].class).order;
        assert!(!interval.is_minimal(), "an instruction needs more registers than there are");
        if interval.is_whole() {
            bundles.list[interval.bundle as usize].is_split = true;
            bundles.collect_use_positions(liveness, interval.bundle);
        }
        self.splitter.split(function, liveness, bundles, &self.occupancy, order, interval);
        while let Some(part) = self.splitter.parts.pop() {
            let index = self.intervals.len() as u32;
            self.intervals.push(part);
            match part.register {
                Some(register) => self.assign(bundles, index, register),
                None => self.enqueue(bundles, index),
            }
        }
    }

    fn enqueue(&mut self, bundles: &Bundles, index: u32) {
        let segments = &bundles.segments[self.intervals[index as usize].segments.range()];
        self.queue.push((total_length(segments), index));
    }

    fn assign(&mut self, bundles: &mut Bundles, index: u32, register: PReg) {
        let interval = &mut self.intervals[index as usize];
        interval.register = Some(register);
        bundles.list[interval.bundle as usize].register = Some(register);
        self.occupancy.assign(register, &bundles.segments[interval.segments.range()], index);
        self.paid_for.insert(register);
    }

    #[inline]
    fn find_free_register(&self, bundles: &Bundles, order: &[PReg], interval: Interval) -> Option<PReg> {
        let bundle = &bundles.list[interval.bundle as usize];
        let segments = &bundles.segments[interval.segments.range()];
        let fits = |&register: &PReg| bundle.allowed.contains(register) && self.occupancy.is_free(register, segments);
        let partners = bundle.partners.iter().map_while(|&partner| bundles.list.get(partner as usize));
        let partners_registers = partners.filter_map(|partner| partner.register.or(partner.hints[0]));
        let hints = bundle.hints.into_iter().flatten().chain(bundle.register).chain(partners_registers);
        let hinted = hints.filter(|&hint| self.paid_for.contains(hint)).find(fits);
        // A class lists the callee-saved registers last, so those in use already come before fresh ones.
        hinted.or_else(|| self.occupancy.first_free(order, bundle.allowed, segments))
    }

    /// Frees the register that a whole bundle asks for, if those who have it can do as well in others.
    fn try_clear_hint(&mut self, isa: &Isa, bundles: &mut Bundles, interval: Interval) -> Option<PReg> {
        let bundle = &bundles.list[interval.bundle as usize];
        let hint = bundle.hints[0]?;
        let segments = &bundles.segments[interval.segments.range()];
        if !interval.is_whole() || !bundle.allowed.contains(hint) || self.occupancy.has_fixed_use(hint, segments) {
            return None;
        }
        let mut moves = SmallVec::<[(u32, PReg); MAX_VICTIMS]>::new();
        let can_all_move = self.occupancy.all_interfering(hint, segments, |index| {
            if moves.iter().any(|&(moved, _)| moved == index) {
                return true;
            }
            let holder = self.intervals[index as usize];
            let Bundle { hints, allowed, class, .. } = bundles.list[holder.bundle as usize];
            if hints.contains(&Some(hint)) || holder.segments.len() > MAX_MOVED_SEGMENTS {
                return false;
            }
            let held = &bundles.segments[holder.segments.range()];
            let order = isa.class(class).order;
            let Some(other) = self.occupancy.first_free(order, allowed & self.paid_for, held) else { return false };
            moves.push((index, other));
            moves.len() < MAX_VICTIMS
        });
        if !can_all_move {
            return None;
        }
        for (index, other) in moves {
            self.occupancy.release(hint, &bundles.segments[self.intervals[index as usize].segments.range()]);
            self.assign(bundles, index, other);
        }
        Some(hint)
    }

    /// Frees the register whose intervals weigh least, if they weigh less than this one.
    fn try_evict(&mut self, bundles: &Bundles, order: &[PReg], interval: Interval) -> Option<PReg> {
        if interval.evictions >= MAX_EVICTIONS && !interval.is_minimal() {
            return None;
        }
        let allowed = bundles.list[interval.bundle as usize].allowed;
        let segments = &bundles.segments[interval.segments.range()];
        let mut best = None;
        let mut best_cost = interval.weight;
        for &register in order {
            if !allowed.contains(register) || self.occupancy.has_fixed_use(register, segments) {
                continue;
            }
            let mut victims = SmallVec::<[u32; MAX_VICTIMS]>::new();
            let mut cost = 0.0;
            let is_cheaper = self.occupancy.all_interfering(register, segments, |victim| {
                if !victims.contains(&victim) {
                    victims.push(victim);
                    cost += self.intervals[victim as usize].weight.max(0.0);
                }
                cost < best_cost && victims.len() < MAX_VICTIMS
            });
            if is_cheaper {
                best = Some((register, victims));
                best_cost = cost;
            }
        }

        let (register, victims) = best?;
        for index in victims {
            let victim = &mut self.intervals[index as usize];
            victim.register = None;
            victim.evictions = victim.evictions.saturating_add(1);
            self.occupancy.release(register, &bundles.segments[victim.segments.range()]);
            self.enqueue(bundles, index);
        }
        Some(register)
    }

    /// Notes the registers that were used, and where each split bundle has one.
    fn record_assignments(&self, written: &mut RegSet, bundles: &mut Bundles) {
        let Bundles { list, segments, assigned_segments, .. } = bundles;
        for interval in &self.intervals {
            let Some(register) = interval.register else { continue };
            written.insert(register);
            if !interval.is_whole() {
                for &segment in &segments[interval.segments.range()] {
                    assigned_segments.push(AssignedSegment { bundle: interval.bundle, segment, register });
                }
            }
        }
        assigned_segments.sort_unstable_by_key(|assigned| (assigned.bundle, assigned.segment.start));
        let mut start = 0;
        for own in assigned_segments.chunk_by(|a, b| a.bundle == b.bundle) {
            list[own[0].bundle as usize].assigned_segments = Span::new(start, start + own.len());
            start += own.len();
        }
    }
}
