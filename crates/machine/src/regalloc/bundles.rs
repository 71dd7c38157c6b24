//! Bundles: the sets of coalesced values that registers are assigned to. A bundle has one location at any point.

use cranelift_entity::EntityRef;
use dagr_containers::{Groups, refill};

use super::coalesce::Coalescer;
use super::liveness::{Liveness, segments_of};
use super::point::{Point, Segment};
use super::use_position::UsePosition;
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
    /// Its register, or if it is split, the last that one of its intervals was given.
    pub register: Option<PReg>,
    pub is_split: bool,
    /// Its uses are so far apart that it is split at once.
    pub is_sparse: bool,
    /// If it is split, in [`Bundles::assigned_segments`].
    pub assigned_segments: Span,
    pub slot: Option<Slot>,
    /// How often it would be spilled, if that were done at each definition.
    pub def_frequency: f32,
    /// How often it would be spilled, if that were done each time it left a register.
    pub exit_frequency: f32,
}

impl Bundle {
    #[inline]
    pub fn is_rematerialized(&self) -> bool {
        self.remat != NONE
    }

    #[inline]
    pub fn spills_at_defs(&self) -> bool {
        self.def_frequency <= self.exit_frequency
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
    /// By bundle, in the order of their instructions.
    pub use_positions: Groups<UsePosition>,
    /// Sorted by bundle and by point.
    pub assigned_segments: Vec<AssignedSegment>,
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
        self.note_remaining_moves(liveness);

        let of_value = &self.of_value;
        let positions = liveness.use_positions.iter().rev();
        let positions = positions.map(|&(value, position)| (of_value[value.index()] as usize, position));
        self.use_positions.fill(self.list.len(), positions);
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
                register: None,
                is_split: false,
                is_sparse: false,
                assigned_segments: Span::default(),
                slot: None,
                def_frequency: 0.0,
                exit_frequency: 0.0,
            });
        }
    }

    /// A move that was not coalesced defines its target, and goes away if both ends get the same register.
    fn note_remaining_moves(&mut self, liveness: &Liveness) {
        for affinity in &liveness.affinities {
            let from = self.of_value[affinity.from.index()];
            let to = self.of_value[affinity.to.index()];
            if from != to {
                self.list[to as usize].def_frequency += affinity.frequency;
                self.list[from as usize].add_partner(to);
                self.list[to as usize].add_partner(from);
            }
        }
    }

    pub fn is_live(&self, bundle: u32, point: Point) -> bool {
        let segments = &self.segments[self.list[bundle as usize].segments.range()];
        let next = segments.get(segments.partition_point(|segment| segment.end <= point));
        next.is_some_and(|segment| segment.start <= point)
    }

    /// `None` where it is in its slot, or is to be rematerialized.
    #[inline]
    pub fn register_at(&self, bundle: u32, point: Point) -> Option<PReg> {
        let bundle = &self.list[bundle as usize];
        if !bundle.is_split {
            return bundle.register;
        }
        let assigned = &self.assigned_segments[bundle.assigned_segments.range()];
        let next = assigned.get(assigned.partition_point(|assigned| assigned.segment.end <= point))?;
        (next.segment.start <= point).then_some(next.register)
    }
}
