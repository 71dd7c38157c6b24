//! Writes the registers into the instructions, and adds moves where a value changes its place.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::bundles::{Bundles, Run};
use super::liveness::{Liveness, block_segment, repeats_tied, virtual_register};
use super::moves::{Location, Move, Mover, Site};
use super::occupancy::Occupancy;
use super::{CLOBBER, DEF, GAP, NONE, POINTS, Point, Segment, USE};
use crate::*;

/// How many of the latest slots a bundle tries to share. The bound keeps the cost linear.
const SLOT_SEARCH: usize = 48;

#[derive(Default)]
pub(super) struct Rewriter {
    mover: Mover,
    out: Vec<Inst>,
    /// The points inside blocks at which a bundle changes its place, last first.
    changes: Vec<(Point, u32)>,
    spans: Vec<Span>,
    /// Where each of the original instructions has gone.
    pub positions: Vec<u32>,
    /// Each spill slot, and the ranges in which it is taken.
    slots: Vec<(Slot, Vec<Segment>)>,
}

struct Pass<'a> {
    function: &'a mut Function,
    isa: &'a Isa,
    liveness: &'a Liveness,
    bundles: &'a mut Bundles,
    occupancy: &'a Occupancy,
    reserved: RegSet,
    buffers: &'a mut Rewriter,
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
        self.mover.reset();
        self.out.clear();
        self.spans.clear();
        self.positions.clear();
        // What a terminator defines cannot be stored before its edges.
        for block in function.blocks.keys().filter(|_| !function.statements.is_empty()) {
            for value in function.operands_of(function.terminator(block)).iter().filter_map(|it| it.defined()) {
                // An unused value in a fixed register has no bundle.
                if let Some(bundle) = bundles.list.get_mut(bundles.of_value[value.index()] as usize) {
                    bundle.def_frequency = f32::INFINITY;
                }
            }
        }
        self.slots.clear();
        let has_splits = bundles.list.iter().any(|it| it.is_split && !it.runs.is_empty());
        let mut pass = Pass { function, isa, liveness, bundles, occupancy, reserved, buffers: self, has_splits };
        pass.find_changes();
        let blocks = pass.function.blocks.keys();
        blocks.for_each(|block| pass.block(block));
        (0..pass.buffers.spans.len()).for_each(|block| pass.split_edges(Block::new(block)));
        std::mem::swap(&mut function.insts, &mut self.out);
        for (block, &insts) in function.blocks.values_mut().zip(&self.spans) {
            (block.insts, block.params) = (insts, Span::default());
        }
        function.edges.iter_mut().for_each(|edge| edge.args = Span::default());
    }
}

impl Pass<'_> {
    fn find_changes(&mut self) {
        let is_inside = |point: Point| {
            let block = self.liveness.block_of_inst.get((point / POINTS) as usize);
            block.is_some_and(|&block| block_segment(self.function, block).start != point)
        };
        for &Run { bundle, segment: Segment { start, end }, .. } in &self.bundles.runs {
            if is_inside(start) && self.bundles.is_live(bundle, start - 1) {
                self.buffers.changes.push((start, bundle));
            }
            if is_inside(end) && self.bundles.is_live(bundle, end) {
                self.buffers.changes.push((end, bundle));
            }
        }
        self.buffers.changes.sort_unstable_by(|a, b| b.cmp(a));
        self.buffers.changes.dedup();
    }

    fn slot(&mut self, index: u32) -> Slot {
        let bundle = &mut self.bundles.list[index as usize];
        if let Some(slot) = bundle.slot {
            return slot;
        }
        let (segments, frame) = (&self.bundles.segments[bundle.segments.range()], &mut self.function.frame);
        let is_clear = |taken: &[Segment]| {
            let next = |own: &Segment| taken.get(taken.partition_point(|other| other.end <= own.start));
            segments.iter().all(|own| next(own).is_none_or(|other| own.end <= other.start))
        };
        let candidates =
            self.buffers.slots.iter_mut().rev().take(if self.function.calls_returns_twice { 0 } else { SLOT_SEARCH });
        let mut candidates =
            candidates.filter(|(slot, taken)| frame.slots[*slot].size == bundle.bytes.into() && taken.len() < 256);
        let slot = if let Some((slot, taken)) = candidates.find(|(_, taken)| is_clear(taken)) {
            taken.extend(segments);
            taken.sort_by_key(|segment| segment.start);
            *slot
        } else {
            let slot = frame.add_spill_slot(bundle.bytes);
            self.buffers.slots.push((slot, segments.to_vec()));
            slot
        };
        *bundle.slot.insert(slot)
    }

    /// Where a bundle is when it is in no register.
    fn home(&mut self, bundle: u32) -> Location {
        match self.bundles.list[bundle as usize].recipe {
            NONE => Location::Slot(self.slot(bundle)),
            recipe => Location::Recipe(recipe),
        }
    }

    #[inline]
    fn locate(&mut self, bundle: u32, point: Point) -> Location {
        self.bundles.register_at(bundle, point).map_or_else(|| self.home(bundle), Location::Register)
    }

    #[inline]
    fn add_move(&mut self, bundle: u32, from: Location, to: Location) {
        let bundle = &self.bundles.list[bundle as usize];
        self.buffers.mover.add(Move { from, to, class: self.isa.class(bundle.class).bank, bytes: bundle.bytes });
    }

    /// The same value, somewhere else.
    fn carry(&mut self, bundle: u32, from: Point, to: Point) {
        let is_stored = self.bundles.list[bundle as usize].stores_at_defs();
        match (self.bundles.register_at(bundle, from), self.bundles.register_at(bundle, to)) {
            (from, to) if from == to || to.is_none() && is_stored => {}
            _ => {
                let (from, to) = (self.locate(bundle, from), self.locate(bundle, to));
                self.add_move(bundle, from, to);
            }
        }
    }

    /// A new value of the bundle, which is to be in its place at `point`.
    fn define(&mut self, bundle: u32, from: Location, point: Point) {
        let to = self.locate(bundle, point);
        self.add_move(bundle, from, to);
        let data = &self.bundles.list[bundle as usize];
        if data.is_split && data.stores_at_defs() && matches!(to, Location::Register(_)) {
            let home = self.home(bundle);
            self.add_move(bundle, from, home);
        }
    }

    /// Emits the moves that lead from the state at one point to that at another.
    #[inline]
    fn flush(&mut self, from: Point, to: Point, origin: u32) {
        if self.buffers.mover.pending.is_empty() {
            return;
        }
        let frame = &self.function.frame;
        let (barred, occupancy) = (self.reserved | (frame.callee_saved - frame.written), self.occupancy);
        let states = [from, to].map(|start| Segment { start, end: start + 1 });
        let is_idle = &|register| !barred.contains(register) && occupancy.is_free(register, &states);
        let Rewriter { mover, out, .. } = self.buffers;
        mover.flush(&mut Site {
            function: self.function,
            isa: self.isa,
            out,
            origin,
            is_idle,
            reserved: self.reserved,
        });
    }

    #[inline]
    fn next_change(&mut self, up_to: Point) -> Option<(Point, u32)> {
        self.buffers.changes.pop_if(|change| change.0 <= up_to)
    }

    /// Whether an edge's moves can go at the start of its target.
    fn has_room_at_start(&self, block: Block) -> bool {
        self.liveness.predecessors.of(block.index()).len() == 1 && self.function.blocks[block].params.is_empty()
    }

    fn block(&mut self, block: Block) {
        let (start, insts) = (self.buffers.out.len(), self.function.blocks[block].insts);
        if self.has_splits && self.has_room_at_start(block) {
            let from = self.liveness.predecessors.of(block.index())[0];
            if self.function.terminator(from).opcode != Opcode::JUMP {
                self.edge_moves(from, Edge { target: block, args: Span::default(), probability: 0.0 });
            }
        }
        for index in insts.range() {
            let (inst, gap) = (self.function.insts[index], index as Point * POINTS);
            while let Some((point, bundle)) = self.next_change(gap + GAP) {
                self.carry(bundle, point - 1, point);
            }
            self.flush(gap.saturating_sub(1), gap, inst.origin);
            let is_kept = self.inst(inst, gap, index + 1 == insts.end as usize);
            if inst.opcode == Opcode::JUMP {
                self.edge_moves(block, self.function.edges_of(block)[0]);
            }
            self.buffers.positions.push(self.buffers.out.len() as u32);
            self.buffers.out.extend(is_kept.then_some(inst));
        }
        self.buffers.spans.push(Span::new(start, self.buffers.out.len()));
    }

    /// Emits the moves before the instruction, and leaves those after it pending. Tells whether it is still needed.
    #[inline]
    fn inst(&mut self, inst: Inst, gap: Point, is_last: bool) -> bool {
        let (mut after, mut tied, mut is_kept) =
            (SmallVec::<[(u32, PReg); 4]>::new(), SmallVec::<[(u8, PReg, u32); 2]>::new(), true);
        let repeats = repeats_tied(self.isa.inst(inst.opcode), self.function.operands_of(inst), 2);
        for (position, index) in inst.operands.range().enumerate() {
            if repeats && position == 2 {
                self.function.operands[index] = self.function.operands[index - 1];
                continue;
            }
            let Some((value, operand)) = virtual_register(self.function.operands[index]) else { continue };
            let (bundle, is_def) = (self.bundles.of_value[value.index()], operand.role.is_def());
            let moved_to = match operand.constraint {
                Constraint::Fixed(register) => Some(register),
                _ if is_def => None,
                _ => tied.iter().find(|it| usize::from(it.0) == position).map(|it| it.1),
            };
            let register = moved_to.or_else(|| self.bundles.register_at(bundle, gap + if is_def { DEF } else { USE }));
            let Some(register) = register else {
                if is_def {
                    is_kept = false;
                } else {
                    self.function.operands[index] = Operand::Spilled(self.slot(bundle));
                }
                continue;
            };
            self.function.operands[index] = Operand::Reg(RegOperand { reg: register.into(), ..operand });
            if let Constraint::Tied(source) = operand.constraint {
                tied.push((source, register, bundle));
            }
            if is_def
                && !is_last
                && bundle != NONE
                && (moved_to.is_some() || self.bundles.list[bundle as usize].is_split)
            {
                after.push((bundle, register));
            } else if !is_def && moved_to.is_some() {
                let from = self.locate(bundle, gap + GAP);
                self.add_move(bundle, from, Location::Register(register));
            }
        }
        // A value that leaves its register during the instruction is stored before it.
        while let Some((point, bundle)) = self.next_change(gap + CLOBBER) {
            if tied.iter().all(|it| it.2 != bundle) {
                self.carry(bundle, gap + GAP, point);
            }
        }
        self.flush(gap + GAP, gap + USE, inst.origin);
        for (bundle, register) in after {
            if self.bundles.is_live(bundle, gap + POINTS) {
                // This takes the value to its next place, so no change is left to make there.
                if let Some(index) = self
                    .buffers
                    .changes
                    .iter()
                    .rev()
                    .take_while(|it| it.0 == gap + POINTS)
                    .position(|it| it.1 == bundle)
                {
                    self.buffers.changes.remove(self.buffers.changes.len() - 1 - index);
                }
                self.define(bundle, Location::Register(register), gap + POINTS);
            }
        }
        is_kept
    }

    fn edge_moves(&mut self, from: Block, edge: Edge) {
        let (exit, entry) =
            (block_segment(self.function, from).end - 1, block_segment(self.function, edge.target).start);
        if self.has_splits {
            for value in self.liveness.live_in.of(edge.target.index()) {
                let bundle = self.bundles.of_value[value.index()];
                if self.bundles.list[bundle as usize].is_split {
                    self.carry(bundle, exit, entry);
                }
            }
        }
        for (arg, param) in edge.args.range().zip(self.function.blocks[edge.target].params.range()) {
            let [source, bundle] =
                [arg, param].map(|index| self.bundles.of_value[self.function.edge_values[index].index()]);
            if source == bundle {
                self.carry(bundle, exit, entry);
            } else {
                let from = self.locate(source, exit);
                self.define(bundle, from, entry);
            }
        }
        self.flush(exit, entry, self.function.terminator(from).origin);
    }

    /// Gives a block of its own to each edge whose moves fit at neither end.
    fn split_edges(&mut self, from: Block) {
        let (terminator, source) = (self.function.terminator(from), self.function.blocks[from]);
        for index in source.edges.range().filter(|_| terminator.opcode != Opcode::JUMP) {
            let (edge, start) = (self.function.edges[index], self.buffers.out.len());
            if !self.has_room_at_start(edge.target) {
                self.edge_moves(from, edge);
            }
            if self.buffers.out.len() == start {
                continue;
            }
            self.buffers.out.push(self.function.make(Opcode::JUMP, &[], terminator.origin));
            // A computed jump is the only one to its target's label, so the label can move to the new block.
            let is_computed = self.isa.inst(terminator.opcode).traits.contains(Traits::INDIRECT)
                && !self.function.has_jump_table(from);
            let target = &mut self.function.blocks[edge.target].place;
            let outer = if target.loop_depth < source.place.loop_depth { *target } else { source.place };
            let (frequency, label) = (source.place.frequency * edge.probability, target.label.take_if(|_| is_computed));
            self.function.edges[index].target = self.function.blocks.next_key();
            let edges = Span::append(&mut self.function.edges, [Edge { probability: 1.0, ..edge }]);
            let (insts, place) = (Span::new(start, self.buffers.out.len()), Place { frequency, label, ..outer });
            self.function.blocks.push(BlockData { insts, edges, place, ..BlockData::default() });
        }
    }
}
