//! Splits a piece that fits in no register into the regions that deserve one.
//!
//! The piece becomes a graph. Its *stops* are mentions and the ends of blocks, and its *links* are the code and the
//! edges between them. A link that is cut costs a store or a load each time it runs. Links are joined from the
//! hottest down, and of all the clusters that this forms on the way, those that save the most are chosen.

use cranelift_entity::EntityRef;
use dagr_ir::refill;
use smallvec::SmallVec;

use super::assign::{Piece, Stage, mentions_from};
use super::bundles::{Bundle, Bundles};
use super::liveness::{Liveness, block_segment};
use super::occupancy::Occupancy;
use super::{MAX_IDLE, NONE, POINTS, Segment, USE};
use crate::{Block, Function, PReg, Span};

/// What holding a register costs others, in loads for each instruction that runs meanwhile.
const RENT: f32 = 0.01;

#[derive(Clone, Copy)]
struct Stop {
    at: Segment,
    gain: f32,
    needs_register: bool,
    /// How often it defines the value.
    defines: f32,
    /// The link from the stop before it in its block.
    link: u32,
    /// The part that has taken it.
    part: u32,
}

#[derive(Clone, Copy)]
struct Link {
    from: u32,
    to: u32,
    frequency: f32,
    /// Empty for an edge.
    over: Segment,
    is_edge: bool,
    is_joined: bool,
}

/// A stop, or two clusters joined.
#[derive(Clone, Copy)]
struct Cluster {
    /// The cluster that it was joined into, and one further up, for finding the top quickly.
    parent: u32,
    shortcut: u32,
    /// What it saves as one part, and what the best parts inside it save.
    whole: f32,
    apart: f32,
    part: u32,
}

#[derive(Default)]
pub(super) struct Splitter {
    /// The result. One that has a register is sure to fit in it.
    pub parts: Vec<Piece>,
    stops: Vec<Stop>,
    links: Vec<Link>,
    by_frequency: Vec<(u32, u32)>,
    clusters: Vec<Cluster>,
    /// For each block, the stop at its start, if that is among this piece's.
    entries: Vec<u32>,
    exits: Vec<(Block, u32)>,
    taken: Vec<(u32, Segment, f32)>,
    part_count: u32,
}

impl Splitter {
    pub fn reset(&mut self, function: &Function) {
        refill(&mut self.entries, function.blocks.len(), NONE);
    }

    pub fn split(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        bundles: &mut Bundles,
        occupancy: &Occupancy,
        order: &[PReg],
        piece: Piece,
    ) {
        self.build(function, liveness, bundles, piece);
        self.part_count = 0;
        let (bundle, mut register, mut fitted) = (bundles.list[piece.bundle as usize], None, 0);
        let store_cost = match bundle.recipe {
            NONE if bundles.mentions.of(piece.bundle as usize).iter().filter(|it| it.is_def).count() > 1 => 1.0,
            NONE => 0.2,
            _ => 0.0,
        };
        if piece.stage < Stage::Local && self.stops.iter().any(|stop| stop.gain > 0.0) {
            self.by_frequency.clear();
            self.by_frequency
                .extend(self.links.iter().zip(0..).map(|(link, index)| (!link.frequency.to_bits(), index)));
            self.by_frequency.sort_unstable();
            // First what fits in one register as things stand. Then what might, in any register, after evictions.
            let best = self.least_blocked(occupancy, order, &bundle);
            self.choose(store_cost, true, |over| !occupancy.is_free(best, &[over]));
            (register, fitted) = (Some(best), self.part_count);
            if self.stops.iter().any(|stop| stop.part == NONE && stop.gain > 0.0) {
                self.choose(store_cost, piece.stage == Stage::Whole, |over| occupancy.has_call(over));
            }
        }
        let chosen = self.part_count;
        self.take_parts(&mut bundles.list[piece.bundle as usize]);
        for taken in self.taken.chunk_by(|a, b| a.0 == b.0) {
            let stage = match piece.stage {
                _ if taken[0].0 >= chosen => Stage::Minimal,
                Stage::Whole => Stage::Region,
                _ => Stage::Local,
            };
            let segments = Span::append(&mut bundles.segments, taken.iter().map(|it| it.1));
            let mut part = Piece::new(bundles, piece.bundle, segments, taken.iter().map(|it| it.2).sum(), stage);
            part.register = register.filter(|_| taken[0].0 < fitted);
            self.parts.push(part);
        }
    }

    fn build(&mut self, function: &Function, liveness: &Liveness, bundles: &Bundles, piece: Piece) {
        self.stops.clear();
        self.links.clear();
        self.exits.clear();
        let (bundle, mut entered) = (&bundles.list[piece.bundle as usize], SmallVec::<[Block; 32]>::new());
        let plain = |start, end| Stop {
            at: Segment { start, end },
            gain: 0.0,
            needs_register: false,
            defines: 0.0,
            link: NONE,
            part: NONE,
        };
        let mut found = SmallVec::<[Stop; 16]>::new();
        for &(mut rest) in &bundles.segments[piece.segments.range()] {
            let mut mentions = mentions_from(bundles.mentions.of(piece.bundle as usize), rest.start);
            while rest.start < rest.end {
                let block = liveness.block_of_inst[(rest.start / POINTS) as usize];
                let whole = block_segment(function, block);
                let here = Segment { start: rest.start, end: rest.end.min(whole.end) };
                found.clear();
                if here.start == whole.start {
                    self.entries[block.index()] = self.stops.len() as u32;
                    entered.push(block);
                    found.push(plain(here.start, here.start + 1));
                }
                let near = mentions.iter().take_while(|mention| mention.at.start < here.end + POINTS);
                for mention in near.filter(|mention| (here.start..here.end).contains(&mention.at.start)) {
                    let (gain, needs_register) = (mention.gain(bundle), mention.needs_register(bundle));
                    let defines = if mention.is_def { mention.frequency } else { 0.0 };
                    found.push(Stop { gain, needs_register, defines, ..plain(mention.at.start, mention.at.end) });
                }
                mentions = &mentions[mentions.iter().take_while(|mention| mention.at.start < here.end).count()..];
                if here.end == whole.end {
                    found.push(plain(here.start.max(here.end - POINTS + USE), here.end));
                }
                found.sort_unstable_by_key(|stop| stop.at.start);
                self.add_stops(&found, function.blocks[block].place.frequency);
                if here.end == whole.end {
                    self.exits.push((block, self.stops.len() as u32 - 1));
                }
                rest.start = here.end;
            }
        }
        for &(block, from) in &self.exits {
            for edge in function.edges_of(block).iter().filter(|edge| self.entries[edge.target.index()] != NONE) {
                let (to, frequency) =
                    (self.entries[edge.target.index()], function.blocks[block].place.frequency * edge.probability);
                self.links.push(Link {
                    from,
                    to,
                    frequency,
                    over: Segment::default(),
                    is_edge: true,
                    is_joined: false,
                });
            }
        }
        entered.iter().for_each(|block| self.entries[block.index()] = NONE);
    }

    /// Those of one stretch of one block. Stops that overlap become one.
    fn add_stops(&mut self, found: &[Stop], frequency: f32) {
        let first = self.stops.len();
        for &(mut stop) in found {
            let to = self.stops.len() as u32;
            match self.stops[first..].last_mut() {
                Some(last) if stop.at.start < last.at.end => {
                    last.at.end = last.at.end.max(stop.at.end);
                    (last.gain, last.defines) = (last.gain + stop.gain, last.defines + stop.defines);
                    last.needs_register |= stop.needs_register;
                    continue;
                }
                Some(last) => {
                    let over = Segment { start: last.at.end, end: stop.at.start };
                    stop.link = self.links.len() as u32;
                    self.links.push(Link { from: to - 1, to, frequency, over, is_edge: false, is_joined: false });
                }
                None => {}
            }
            self.stops.push(stop);
        }
    }

    /// The register whose other users get in the way least often.
    fn least_blocked(&self, occupancy: &Occupancy, order: &[PReg], bundle: &Bundle) -> PReg {
        let (mut best, mut least) = (order[0], f32::INFINITY);
        for &register in order.iter().rev().filter(|&&register| bundle.allowed.contains(register)) {
            let mut cost = 0.0;
            for link in self.by_frequency.iter().map(|it| &self.links[it.1 as usize]).filter(|link| !link.is_edge) {
                let span = Segment {
                    start: self.stops[link.from as usize].at.start,
                    end: self.stops[link.to as usize].at.end,
                };
                let is_blocked = span.length() > MAX_IDLE || !occupancy.is_free(register, &[span]);
                cost += if is_blocked { link.frequency } else { 0.0 };
                if cost > least {
                    break;
                }
            }
            if cost <= least {
                (best, least) = (register, cost);
            }
        }
        best
    }

    fn top(&mut self, mut cluster: u32) -> u32 {
        while self.clusters[cluster as usize].shortcut != NONE {
            let above = self.clusters[cluster as usize].shortcut;
            let further = self.clusters[above as usize].shortcut;
            self.clusters[cluster as usize].shortcut = if further == NONE { above } else { further };
            cluster = above;
        }
        cluster
    }

    /// Makes parts of the stops that no part has yet, where `is_blocked` lets it.
    fn choose(&mut self, store_cost: f32, crosses_edges: bool, is_blocked: impl Fn(Segment) -> bool) {
        self.clusters.clear();
        self.clusters.extend(self.stops.iter().map(|stop| {
            let whole = if stop.part != NONE || is_blocked(stop.at) { f32::NEG_INFINITY } else { stop.gain };
            Cluster { parent: NONE, shortcut: NONE, whole, apart: 0.0, part: NONE }
        }));
        for link in &self.links {
            self.clusters[link.from as usize].whole -= store_cost * link.frequency;
            self.clusters[link.to as usize].whole -= link.frequency;
        }
        for position in 0..self.by_frequency.len() {
            let index = self.by_frequency[position].1 as usize;
            let Link { from, to, frequency, over, is_edge, .. } = self.links[index];
            let is_out = |stop: u32| self.clusters[stop as usize].whole == f32::NEG_INFINITY;
            if is_out(from) || is_out(to) {
                continue;
            }
            self.links[index].is_joined = match over.length() {
                0 => crosses_edges || !is_edge,
                length => length <= MAX_IDLE && !is_blocked(over),
            };
            if !self.links[index].is_joined {
                continue;
            }
            let saved = frequency * (1.0 + store_cost - RENT * (over.length() / POINTS) as f32);
            let (a, b, joined) = (self.top(from) as usize, self.top(to) as usize, self.clusters.len() as u32);
            if a == b {
                self.clusters[a].whole += saved;
                continue;
            }
            let (whole, apart) = [a, b].iter().fold((saved, 0.0), |(whole, apart), &side| {
                let side = &mut self.clusters[side];
                (side.parent, side.shortcut) = (joined, joined);
                (whole + side.whole, apart + side.whole.max(side.apart))
            });
            self.clusters.push(Cluster { parent: NONE, shortcut: NONE, whole, apart, part: NONE });
        }
        for index in (0..self.clusters.len()).rev() {
            let Cluster { parent, whole, apart, .. } = self.clusters[index];
            let mut part = self.clusters.get(parent as usize).map_or(NONE, |parent| parent.part);
            // The margin is for rounding: a part that saves nothing is better not made.
            if part == NONE && whole > apart * 1.001 + 1e-9 {
                (part, self.part_count) = (self.part_count, self.part_count + 1);
            }
            self.clusters[index].part = part;
            if let Some(stop) = self.stops.get_mut(index) {
                stop.part = stop.part.min(part);
            }
        }
    }

    /// Lists the segments of each part, and makes a part of each other stop that cannot do without a register.
    fn take_parts(&mut self, bundle: &mut Bundle) {
        self.taken.clear();
        for stop in &self.stops {
            if stop.part == NONE {
                bundle.exit_frequency += stop.defines;
                if !stop.needs_register {
                    continue;
                }
                self.taken.push((self.part_count, stop.at, 0.0));
                self.part_count += 1;
                continue;
            }
            let link = self.links.get(stop.link as usize);
            let is_joined = link.is_some_and(|link| link.is_joined && self.stops[link.from as usize].part == stop.part);
            match self.taken.last_mut() {
                Some((part, last, gain)) if *part == stop.part && (is_joined || last.end == stop.at.start) => {
                    (last.end, *gain) = (stop.at.end, *gain + stop.gain);
                }
                _ => self.taken.push((stop.part, stop.at, stop.gain)),
            }
        }
        for link in &self.links {
            let (from, to) = (self.stops[link.from as usize].part, self.stops[link.to as usize].part);
            if from != NONE && (from != to || !link.is_joined) {
                bundle.exit_frequency += link.frequency;
            }
        }
        self.taken.sort_unstable_by_key(|taken| (taken.0, taken.1.start));
    }
}
