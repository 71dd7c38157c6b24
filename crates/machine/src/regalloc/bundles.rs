//! Bundles: the sets of coalesced values that registers are assigned to. A bundle has one location at any point.

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use super::coalesce::Coalescer;
use super::liveness::{Liveness, segments_of};
use super::point::{Point, Segment, any_contains};
use super::use_position::{Need, UsePosition};
use crate::{Class, Function, Isa, NONE, PReg, RegSet, Slot, Span, VReg};

#[derive(Clone, Copy)]
pub(super) struct Bundle {
    pub allowed: RegSet,
    /// Its live range, in [`Bundles::segments`].
    pub segments: Span,
    pub class: Class,
    pub bytes: u8,
    pub hints: [Option<PReg>; 2],
    /// The bundles that it is moved to or from most often, or `NONE`.
    pub partners: [u32; 2],
    /// The index of an instruction that rematerializes it, in which case it needs no slot, or `NONE`.
    pub remat: u32,
    pub uses: Uses,
    /// Its register, or if it is split, the last that one of its intervals was given.
    pub register: Option<PReg>,
    pub is_split: bool,
    /// Its uses are so far apart that it is split at once.
    pub is_sparse: bool,
    /// If it is split, in [`Bundles::assigned_segments`].
    pub assigned_segments: Span,
    pub slot: Option<Slot>,
    /// If it is split, in [`Bundles::stale_segments`].
    pub stale_segments: Span,
}

/// The use positions of a bundle. Most bundles get a register as they are, which takes only these totals.
#[derive(Clone, Copy)]
pub(super) struct Uses {
    /// What a register saves at all of them.
    pub gain: f32,
    pub count: u32,
    /// Some instruction cannot do without a register.
    pub needs_register: bool,
    /// The head of their list in [`Liveness::use_positions`], or `NONE`.
    first: u32,
    /// Once they have been [collected](Bundles::collect_use_positions), in [`Bundles::collected_positions`].
    collected: Span,
}

impl Uses {
    const NONE: Self =
        Self { gain: 0.0, count: 0, needs_register: false, first: NONE, collected: Span { start: 0, end: 0 } };
}

impl Bundle {
    #[inline]
    pub fn is_rematerialized(&self) -> bool {
        self.remat != NONE
    }

    /// Keeps the first two that it is given.
    fn add_partner(&mut self, partner: u32) {
        if let Some(vacant) = self.partners.iter_mut().find(|known| **known == NONE) {
            *vacant = partner;
        }
    }
}

/// A segment over which a split bundle is in one register.
#[derive(Clone, Copy)]
pub(super) struct AssignedSegment {
    pub bundle: u32,
    pub segment: Segment,
    pub register: PReg,
}

#[derive(Default)]
pub(super) struct Bundles {
    pub list: Vec<Bundle>,
    /// The bundle of each value, or `NONE` for one that is never live.
    pub of_value: Vec<u32>,
    /// Those of whole bundles, and then those of split intervals.
    pub segments: Vec<Segment>,
    /// For each of [`Liveness::use_positions`], the next of its bundle, or `NONE`.
    next_positions: Vec<u32>,
    /// Those of the bundles that have been split.
    collected_positions: Vec<UsePosition>,
    /// Sorted by bundle and by point.
    pub assigned_segments: Vec<AssignedSegment>,
    /// Where a split bundle has a value that is only stored when it leaves its register. Sorted in the same way.
    pub stale_segments: Vec<Segment>,
    coalescer: Coalescer,
}

impl Bundles {
    pub fn build(&mut self, function: &Function, isa: &Isa, liveness: &mut Liveness, reserved: RegSet) {
        self.coalescer.reset(liveness.values.len());
        // After a second return from `setjmp`, a value's location must not have been used for another.
        if !function.calls_returns_twice {
            self.coalescer.run(liveness, isa);
        }
        self.make_bundles(function, isa, liveness, reserved);
        self.note_remaining_moves(function, liveness);
        self.link_use_positions(liveness);
    }

    /// Makes a bundle of each set of coalesced values.
    fn make_bundles(&mut self, function: &Function, isa: &Isa, liveness: &Liveness, reserved: RegSet) {
        self.list.clear();
        self.segments.clear();
        self.assigned_segments.clear();
        refill(&mut self.of_value, liveness.values.len(), NONE);
        for (index, value) in liveness.values.iter().enumerate() {
            if value.range == NONE {
                continue;
            }
            let bytes = function.vregs[VReg::new(index)].bytes;
            let parent = self.coalescer.parent(index);
            if parent != index {
                // A parent has a lower number, so it has its bundle already.
                self.of_value[index] = self.of_value[parent];
                let bundle = &mut self.list[self.of_value[index] as usize];
                bundle.bytes = bundle.bytes.max(bytes);
                continue;
            }
            let start = self.segments.len();
            for segment in segments_of(&liveness.range_nodes, value.range) {
                match self.segments[start..].last_mut() {
                    Some(last) if last.end == segment.start => last.end = segment.end,
                    _ => self.segments.push(segment),
                }
            }
            self.of_value[index] = self.list.len() as u32;
            self.list.push(Bundle {
                allowed: isa.class(value.class).members - reserved,
                segments: Span::new(start, self.segments.len()),
                class: value.class,
                bytes,
                hints: value.hints,
                partners: [NONE; 2],
                remat: value.remat,
                uses: Uses::NONE,
                register: None,
                is_split: false,
                is_sparse: false,
                assigned_segments: Span::default(),
                slot: None,
                stale_segments: Span::default(),
            });
        }
    }

    /// A move that was not coalesced wants a register at each end, and goes away if both get the same.
    fn note_remaining_moves(&mut self, function: &Function, liveness: &mut Liveness) {
        for affinity in &liveness.affinities {
            let from = self.of_value[affinity.from.index()];
            let to = self.of_value[affinity.to.index()];
            if from == to {
                continue;
            }
            self.list[from as usize].add_partner(to);
            self.list[to as usize].add_partner(from);
            if let Some((source, target)) = affinity.edge {
                let position = |point| UsePosition {
                    at: Segment::single(point),
                    frequency: affinity.frequency,
                    need: Need::Anywhere,
                    is_def: false,
                };
                liveness.use_positions.push((affinity.from, position(Segment::of_block(function, source).end - 1)));
                liveness.use_positions.push((affinity.to, position(Segment::of_block(function, target).start)));
            }
        }
    }

    /// Adds up the use positions of each bundle, and links them in a list.
    fn link_use_positions(&mut self, liveness: &Liveness) {
        self.collected_positions.clear();
        self.next_positions.clear();
        self.next_positions.extend(liveness.use_positions.iter().enumerate().map(|(index, (value, position))| {
            let bundle = &mut self.list[self.of_value[value.index()] as usize];
            let is_rematerialized = bundle.is_rematerialized();
            let uses = &mut bundle.uses;
            uses.gain += position.gain(is_rematerialized);
            uses.count += 1;
            uses.needs_register |= position.needs_register(is_rematerialized);
            std::mem::replace(&mut uses.first, index as u32)
        }));
    }

    /// Makes [`use_positions`](Self::use_positions) work for a bundle.
    pub fn collect_use_positions(&mut self, liveness: &Liveness, bundle: u32) {
        let uses = &mut self.list[bundle as usize].uses;
        let start = self.collected_positions.len();
        let mut index = uses.first;
        while let Some(&(_, position)) = liveness.use_positions.get(index as usize) {
            self.collected_positions.push(position);
            index = self.next_positions[index as usize];
        }
        self.collected_positions[start..].sort_by_key(|position| position.at.start);
        uses.collected = Span::new(start, self.collected_positions.len());
    }

    /// Those of a bundle that has been split, in the order of their starts.
    #[inline]
    pub fn use_positions(&self, bundle: u32) -> &[UsePosition] {
        &self.collected_positions[self.list[bundle as usize].uses.collected.range()]
    }

    pub fn is_live(&self, bundle: u32, point: Point) -> bool {
        any_contains(&self.segments[self.list[bundle as usize].segments.range()], point)
    }

    /// Whether a split bundle's slot may lack its value.
    pub fn is_slot_stale(&self, bundle: u32, point: Point) -> bool {
        any_contains(&self.stale_segments[self.list[bundle as usize].stale_segments.range()], point)
    }

    /// The first point from `start` on at which a split bundle is in no register, or `limit` if that comes first.
    pub fn in_registers_until(&self, bundle: u32, start: Point, limit: Point) -> Point {
        let assigned = &self.assigned_segments[self.list[bundle as usize].assigned_segments.range()];
        let mut end = start;
        for next in &assigned[assigned.partition_point(|assigned| assigned.segment.end <= start)..] {
            if next.segment.start > end || end >= limit {
                break;
            }
            end = next.segment.end;
        }
        end.min(limit)
    }

    /// `None` where it is in its slot, or is to be rematerialized.
    #[inline]
    pub fn register_at(&self, bundle: u32, point: Point) -> Option<PReg> {
        self.register_around(bundle, point).0
    }

    /// The same, with a segment around the point over which that stays so.
    #[inline(always)]
    pub fn register_around(&self, bundle: u32, point: Point) -> (Option<PReg>, Segment) {
        let bundle = &self.list[bundle as usize];
        if !bundle.is_split {
            return (bundle.register, Segment { start: 0, end: Point::MAX });
        }
        let assigned = &self.assigned_segments[bundle.assigned_segments.range()];
        let (earlier, later) = assigned.split_at(assigned.partition_point(|assigned| assigned.segment.end <= point));
        match later.first() {
            Some(next) if next.segment.start <= point => (Some(next.register), next.segment),
            next => {
                let start = earlier.last().map_or(0, |previous| previous.segment.end);
                (None, Segment { start, end: next.map_or(Point::MAX, |next| next.segment.start) })
            }
        }
    }
}
