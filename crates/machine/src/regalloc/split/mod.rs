//! Live-range splitting: cuts an interval that fits in no register into the regions that deserve one.
//!
//! Each region becomes a split interval, called a *part* here. Between the parts, the value is spilled.

mod clusters;
mod graph;
mod scope;
mod trim;

use self::clusters::Clustering;
use self::graph::SplitGraph;
use self::trim::Trimmer;
use super::bundles::{Bundle, Bundles};
use super::interval::Interval;
use super::liveness::Liveness;
use super::occupancy::Occupancy;
use super::point::{MAX_IDLE, Segment};
use crate::{Function, NONE, PReg, RegSet, Span};

/// What it costs to leave a register, in loads, for a value that could be spilled once, at its only definition.
const SINGLE_DEF_SPILL_COST: f32 = 0.2;

/// A part that loses its register is split again, around whatever took it. After this many splits it is spilled.
const MAX_SPLITS: u8 = 5;
/// Only the first splits also make parts that have no register yet.
const MAX_HOPEFUL_SPLITS: u8 = 3;
/// They do so only if that could save more than this many loads for each run of the function. Few such parts succeed.
const MIN_HOPEFUL_GAIN: f32 = 3.0;

#[derive(Clone, Copy)]
struct PartSegment {
    part: u32,
    segment: Segment,
    gain: f32,
}

#[derive(Default)]
pub(super) struct Splitter {
    /// The result. One that has a register is sure to fit in it.
    pub parts: Vec<Interval>,
    /// Without optimization it is zero, so a value that fits nowhere is spilled everywhere.
    max_splits: u8,
    graph: SplitGraph,
    clustering: Clustering,
    trimmer: Trimmer,
    part_segments: Vec<PartSegment>,
}

impl Splitter {
    pub fn reset(&mut self, function: &Function, optimize: bool) {
        self.max_splits = if optimize { MAX_SPLITS } else { 0 };
        self.graph.reset(function);
    }

    /// `order` is the allocation order of the interval's class.
    pub fn split(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        bundles: &mut Bundles,
        occupancy: &Occupancy,
        order: &[PReg],
        interval: Interval,
    ) {
        let may_have_regions = interval.generation < self.max_splits;
        self.graph.build(function, liveness, bundles, interval, may_have_regions);

        // Parts are numbered as they are made: those that fit in `register`, then other regions, then minimal ones.
        let mut register = None;
        let mut fitted_count = 0;
        let mut region_count = 0;
        let gain = if may_have_regions { self.unclaimed_gain() } else { 0.0 };
        if gain > 0.0 {
            let spill_cost = spill_cost(bundles, interval.bundle);
            self.trimmer.index_links(&self.graph);

            // First what fits in one register as things stand.
            let best = self.least_blocked(occupancy, order, &bundles.list[interval.bundle as usize], gain);
            let is_taken = |over| !occupancy.is_free(best, &[over]);
            self.clustering.choose_parts(&mut self.graph, &mut region_count, spill_cost, true, is_taken);
            self.trimmer.trim(&mut self.graph, 0, spill_cost);
            register = Some(best);
            fitted_count = region_count;

            // Then what might fit in any register, after evictions.
            if interval.generation < MAX_HOPEFUL_SPLITS && self.unclaimed_gain() > MIN_HOPEFUL_GAIN {
                let may_cross_edges = interval.is_whole();
                let has_call = |over| occupancy.has_call(over);
                self.clustering.choose_parts(&mut self.graph, &mut region_count, spill_cost, may_cross_edges, has_call);
                self.trimmer.trim(&mut self.graph, fitted_count, spill_cost);
            }
        }
        self.list_segments(region_count);

        for own in self.part_segments.chunk_by(|a, b| a.part == b.part) {
            let number = own[0].part;
            let generation = if number < region_count { interval.generation + 1 } else { Interval::MINIMAL };
            let segments = Span::append(&mut bundles.segments, own.iter().map(|piece| piece.segment));
            let gain = own.iter().map(|piece| piece.gain).sum();
            let mut part = Interval::new(bundles, interval.bundle, segments, gain, generation);
            if number < fitted_count {
                part.register = register;
            }
            self.parts.push(part);
        }
    }

    /// What the nodes that are in no part yet would gain by a register.
    fn unclaimed_gain(&self) -> f32 {
        self.graph.nodes.iter().filter(|node| node.part == NONE).map(|node| node.gain.max(0.0)).sum()
    }

    /// The register whose other users interfere least often. `gain` is that of all the uses together.
    fn least_blocked(&self, occupancy: &Occupancy, order: &[PReg], bundle: &Bundle, gain: f32) -> PReg {
        let mut costs = [0.0; RegSet::CAPACITY as usize];
        let (lowest, highest) =
            order.iter().fold((order[0], order[0]), |(low, high), &own| (low.min(own), high.max(own)));
        let charged = &mut costs[lowest.0.into()..=highest.0.into()];
        for stretch in self.graph.stretches.iter().filter(|stretch| stretch.over.length() <= MAX_IDLE) {
            // Where a stretch is hotter than that, the value can leave its register further out.
            occupancy.charge_taken(lowest, stretch.over, stretch.cut_cost.min(gain), charged);
        }
        let cost_of = |register: PReg| costs[usize::from(register.0)];
        let allowed = order.iter().copied().filter(|&register| bundle.allowed.contains(register));
        // A tie goes to the first, which is the preferred one.
        allowed.min_by(|&a, &b| cost_of(a).total_cmp(&cost_of(b))).unwrap_or(order[0])
    }

    /// Lists the segments of each part, and makes a minimal part of each other node that needs a register.
    fn list_segments(&mut self, mut part_count: u32) {
        let SplitGraph { nodes, links, .. } = &self.graph;
        self.part_segments.clear();
        for node in nodes {
            if node.part == NONE {
                if node.needs_register {
                    self.part_segments.push(PartSegment { part: part_count, segment: node.at, gain: 0.0 });
                    part_count += 1;
                }
                continue;
            }
            let link = links.get(node.link as usize);
            let is_joined = link.is_some_and(|link| link.is_joined && nodes[link.from as usize].part == node.part);
            match self.part_segments.last_mut() {
                Some(last) if last.part == node.part && (is_joined || last.segment.end == node.at.start) => {
                    last.segment.end = node.at.end;
                    last.gain += node.gain;
                }
                _ => self.part_segments.push(PartSegment { part: node.part, segment: node.at, gain: node.gain }),
            }
        }
        self.part_segments.sort_unstable_by_key(|piece| (piece.part, piece.segment.start));
    }
}

/// What it costs the bundle to leave a register, in loads.
fn spill_cost(bundles: &Bundles, bundle: u32) -> f32 {
    if bundles.list[bundle as usize].is_rematerialized() {
        return 0.0;
    }
    let definitions = bundles.use_positions(bundle).iter().filter(|position| position.is_def).count();
    if definitions > 1 { 1.0 } else { SINGLE_DEF_SPILL_COST }
}
