//! The virtual register rewriter: writes the assigned registers into the instructions, and inserts spills, reloads and
//! copies where a value changes its location.

mod edges;
mod insts;

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use super::bundles::{AssignedSegment, Bundles};
use super::liveness::Liveness;
use super::occupancy::Occupancy;
use super::parallel_moves::{Location, Move, ParallelMoves, Site};
use super::point::{Point, Segment, inst_index};
use super::spill_slots::SpillSlots;
use crate::{Block, Function, Inst, Isa, NONE, PReg, RegSet, Slot, Span};

/// A point inside a block at which a bundle changes its location.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SplitPoint {
    point: Point,
    bundle: u32,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub(super) struct Rewriter {
    /// The index that each of the original instructions has after rewriting.
    pub new_indices: Vec<u32>,
    /// For each value, its register if its bundle is not split.
    lifelong_registers: Vec<Option<PReg>>,
    /// For each value, the last segment over which its location was found to stay the same. Most edges lie within it.
    settled_over: Vec<Segment>,
    moves: ParallelMoves,
    spill_slots: SpillSlots,
    out: Vec<Inst>,
    /// Those that have not been reached yet, last first.
    split_points: Vec<SplitPoint>,
    /// In `out`, for each of the original blocks.
    block_insts: Vec<Span>,
}

/// The rewriting of one function.
struct Rewrite<'a> {
    function: &'a mut Function,
    isa: &'a Isa,
    liveness: &'a Liveness,
    bundles: &'a mut Bundles,
    occupancy: &'a Occupancy,
    reserved: RegSet,
    buffers: &'a mut Rewriter,
    /// Some bundle is in a register for only a part of its live range.
    has_splits: bool,
}

impl Rewriter {
    pub fn run(
        &mut self,
        function: &mut Function,
        isa: &Isa,
        liveness: &Liveness,
        bundles: &mut Bundles,
        occupancy: &Occupancy,
        reserved: RegSet,
    ) {
        self.moves.reset();
        self.spill_slots.clear();
        self.out.clear();
        self.block_insts.clear();
        self.new_indices.clear();
        self.lifelong_registers.clear();
        self.lifelong_registers.extend(bundles.of_value.iter().map(|&bundle| {
            bundles.list.get(bundle as usize).filter(|bundle| !bundle.is_split).and_then(|bundle| bundle.register)
        }));

        let block_count = function.blocks.len();
        let has_splits = bundles.list.iter().any(|bundle| bundle.is_split && !bundle.assigned_segments.is_empty());
        if has_splits {
            refill(&mut self.settled_over, bundles.of_value.len(), Segment::default());
        }
        let mut rewrite = Rewrite { function, isa, liveness, bundles, occupancy, reserved, buffers: self, has_splits };
        rewrite.find_split_points();
        for block in (0..block_count).map(Block::new) {
            rewrite.rewrite_block(block);
        }
        for block in (0..block_count).map(Block::new) {
            rewrite.split_critical_edges(block);
        }

        std::mem::swap(&mut function.insts, &mut self.out);
        for (block, &insts) in function.blocks.values_mut().zip(&self.block_insts) {
            block.insts = insts;
            block.params = Span::default();
        }
        for edge in &mut function.edges {
            edge.args = Span::default();
        }
    }
}

impl Rewrite<'_> {
    fn find_split_points(&mut self) {
        let is_inside_block = |point: Point| {
            let block = self.liveness.block_of_inst.get(inst_index(point));
            block.is_some_and(|&block| Segment::of_block(self.function, block).start != point)
        };
        let split_points = &mut self.buffers.split_points;
        for &AssignedSegment { bundle, segment: Segment { start, end }, .. } in &self.bundles.assigned_segments {
            if is_inside_block(start) && self.bundles.is_live(bundle, start - 1) {
                split_points.push(SplitPoint { point: start, bundle });
            }
            if is_inside_block(end) && self.bundles.is_live(bundle, end) {
                split_points.push(SplitPoint { point: end, bundle });
            }
        }
        split_points.sort_unstable_by(|a, b| b.cmp(a));
        split_points.dedup();
    }

    /// A bundle is given its slot when it first needs one.
    fn spill_slot(&mut self, bundle: u32) -> Slot {
        let bundle = &mut self.bundles.list[bundle as usize];
        if let Some(slot) = bundle.slot {
            return slot;
        }
        let segments = &self.bundles.segments[bundle.segments.range()];
        let slot = self.buffers.spill_slots.take(self.function, bundle.bytes, segments);
        bundle.slot = Some(slot);
        slot
    }

    /// Where a bundle is when it is in no register.
    fn spill_location(&mut self, bundle: u32) -> Location {
        match self.bundles.list[bundle as usize].remat {
            NONE => Location::Slot(self.spill_slot(bundle)),
            index => Location::Remat(index),
        }
    }

    #[inline]
    fn location_at(&mut self, bundle: u32, point: Point) -> Location {
        match self.bundles.register_at(bundle, point) {
            Some(register) => Location::Register(register),
            None => self.spill_location(bundle),
        }
    }

    #[inline]
    fn add_move(&mut self, bundle: u32, from: Location, to: Location) {
        let bundle = &self.bundles.list[bundle as usize];
        self.buffers.moves.add(Move { from, to, class: self.isa.class(bundle.class).bank, bytes: bundle.bytes });
    }

    /// Moves a bundle's value from its location at one point to that at another.
    ///
    /// Gives a segment around the first point over which its location stays the same.
    #[inline]
    fn add_transfer(&mut self, bundle: u32, from: Point, to: Point) -> Segment {
        let (before, unchanged) = self.bundles.register_around(bundle, from);
        if !unchanged.contains(to) {
            self.add_transfer_from(before, bundle, from, to);
        }
        unchanged
    }

    #[inline(never)]
    fn add_transfer_from(&mut self, before: Option<PReg>, bundle: u32, from: Point, to: Point) {
        let after = self.bundles.register_at(bundle, to);
        if before == after || after.is_none() && !self.bundles.is_slot_stale(bundle, from) {
            return;
        }
        let from = self.location_at(bundle, from);
        let to = self.location_at(bundle, to);
        self.add_move(bundle, from, to);
    }

    /// Moves a new value of the bundle to its location at `point`, and spills it if that is done at definitions.
    fn add_definition(&mut self, bundle: u32, from: Location, point: Point) {
        let to = self.location_at(bundle, point);
        self.add_move(bundle, from, to);
        let is_split = self.bundles.list[bundle as usize].is_split;
        if is_split && matches!(to, Location::Register(_)) && !self.bundles.is_slot_stale(bundle, point) {
            let spilled = self.spill_location(bundle);
            self.add_move(bundle, from, spilled);
        }
    }

    /// Emits the moves that have been added, which lead from the state at one point to that at another.
    #[inline(always)]
    fn flush_moves(&mut self, from: Point, to: Point, origin: u32) {
        if !self.buffers.moves.is_empty() {
            self.emit_moves(from, to, origin);
        }
    }

    fn emit_moves(&mut self, from: Point, to: Point, origin: u32) {
        let frame = &self.function.frame;
        let unsaved = frame.callee_saved - frame.written;
        let barred = self.reserved | unsaved;
        let occupancy = self.occupancy;
        let points = [Segment::single(from), Segment::single(to)];
        let is_scratch = &|register| !barred.contains(register) && occupancy.is_free(register, &points);
        let Rewriter { moves, out, .. } = self.buffers;
        let reserved = self.reserved;
        moves.flush(&mut Site { function: self.function, isa: self.isa, out, origin, is_scratch, reserved });
    }
}
