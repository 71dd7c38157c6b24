//! Gives registers to pieces: a free one if there is one, else one that lighter pieces leave, else it splits them.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::bundles::{Bundle, Bundles, Run};
use super::liveness::{Liveness, Mention};
use super::occupancy::Occupancy;
use super::split::Splitter;
use super::{MAX_IDLE, NONE, POINTS, Segment};
use crate::{Function, Isa, PReg, RegSet, Span};

/// No piece evicts more than this many others.
const MAX_VICTIMS: usize = 6;

/// Each split leads to a later stage, so splitting ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Whole,
    Region,
    Local,
    /// One instruction's need, which is always met.
    Minimal,
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub bundle: u32,
    /// In [`Bundles::segments`].
    pub segments: Span,
    /// What a register saves, for each instruction that it is held over.
    pub weight: f32,
    pub stage: Stage,
    pub register: Option<PReg>,
    evictions: u8,
}

#[derive(Default)]
pub(super) struct Assigner {
    pub occupancy: Occupancy,
    pieces: Vec<Piece>,
    /// Long pieces come first, and short ones fill the gaps that they leave.
    queue: BinaryHeap<(u32, u32)>,
    /// Pieces within one block, which are best taken in the order of the code.
    locals: Vec<(u32, u32)>,
    splitter: Splitter,
    /// The registers that cost nothing more to use.
    paid_for: RegSet,
}

impl Piece {
    pub fn new(bundles: &Bundles, bundle: u32, segments: Span, gain: f32, stage: Stage) -> Self {
        // The constant keeps a short piece from outweighing a busy loop's variable by its length alone.
        let length = length(&bundles.segments[segments.range()]) / POINTS + 25;
        let discount = if bundles.list[bundle as usize].recipe == NONE { 1.0 } else { 0.5 };
        let weight = if stage == Stage::Minimal { f32::INFINITY } else { discount * gain / length as f32 };
        Self { bundle, segments, weight, stage, register: None, evictions: 0 }
    }
}

fn length(segments: &[Segment]) -> u32 {
    segments.iter().map(|segment| segment.length()).sum()
}

impl Assigner {
    pub fn run(&mut self, function: &mut Function, isa: &Isa, liveness: &Liveness, bundles: &mut Bundles) {
        self.pieces.clear();
        self.paid_for = (RegSet(u128::MAX) - function.frame.callee_saved) | liveness.written;
        self.splitter.reset(function);
        self.spare_partly_saved(function, bundles);
        self.add_wholes(liveness, bundles);
        self.locals.sort_unstable();
        while let Some((_, piece)) = self.queue.pop() {
            self.place(function, isa, liveness, bundles, piece);
        }
        self.grant_hints(bundles);
        while let Some((_, piece)) = self.queue.pop().or_else(|| self.locals.pop()) {
            self.place(function, isa, liveness, bundles, piece);
        }
        function.frame.written = liveness.written;
        for piece in &self.pieces {
            let Some(register) = piece.register else { continue };
            function.frame.written.insert(register);
            if piece.stage != Stage::Whole {
                let segments = bundles.segments[piece.segments.range()].iter();
                bundles.runs.extend(segments.map(|&segment| Run { bundle: piece.bundle, segment, register }));
            }
        }
        bundles.runs.sort_unstable_by_key(|run| (run.bundle, run.segment.start));
        let mut start = 0;
        for runs in bundles.runs.chunk_by(|a, b| a.bundle == b.bundle) {
            bundles.list[runs[0].bundle as usize].runs = Span::new(start, start + runs.len());
            start += runs.len();
        }
    }

    /// What is too large for the part of a register that calls preserve cannot stay there across one.
    fn spare_partly_saved(&self, function: &Function, bundles: &mut Bundles) {
        let (registers, bytes) = function.frame.partly_saved;
        for bundle in bundles.list.iter_mut().filter(|bundle| !registers.is_empty() && bundle.bytes > bytes) {
            let may_have_call = |&segment: &Segment| segment.length() > MAX_IDLE || self.occupancy.has_call(segment);
            if bundles.segments[bundle.segments.range()].iter().any(may_have_call) {
                bundle.allowed = bundle.allowed - registers;
            }
        }
    }

    fn add_wholes(&mut self, liveness: &Liveness, bundles: &mut Bundles) {
        for index in 0..bundles.list.len() {
            let (bundle, mentions) = (&mut bundles.list[index], bundles.mentions.of(index));
            let gain: f32 = mentions.iter().map(|mention| mention.gain(bundle)).sum();
            bundle.def_frequency += mentions.iter().filter(|it| it.is_def).map(|it| it.frequency).sum::<f32>();
            if bundle.recipe != NONE && !mentions.iter().any(|mention| mention.needs_register(bundle)) {
                bundle.is_split = true;
                continue;
            }
            let (span, piece) = (bundle.segments, self.pieces.len() as u32);
            let segments = &bundles.segments[span.range()];
            let (start, end) = (segments[0].start, segments[segments.len() - 1].end - 1);
            let length = length(segments);
            bundle.is_sparse = (length / MAX_IDLE) as usize >= mentions.len().max(1);
            let block_at = |point: u32| liveness.block_of_inst[(point / POINTS) as usize];
            if block_at(start) == block_at(end) && !bundle.is_sparse {
                self.locals.push((start, piece));
            } else {
                self.queue.push((length, piece));
            }
            self.pieces.push(Piece::new(bundles, index as u32, span, gain, Stage::Whole));
        }
    }

    /// Before a piece with no wish of its own can take the register that another asks for.
    fn grant_hints(&mut self, bundles: &mut Bundles) {
        let mut locals = std::mem::take(&mut self.locals);
        locals.retain(|&(_, index)| {
            let piece = self.pieces[index as usize];
            let (bundle, segments) = (&bundles.list[piece.bundle as usize], &bundles.segments[piece.segments.range()]);
            let hint = bundle
                .hints
                .into_iter()
                .flatten()
                .find(|&it| bundle.allowed.contains(it) && self.occupancy.is_free(it, segments));
            hint.map(|register| self.assign(bundles, index, register)).is_none()
        });
        locals.reverse();
        self.locals = locals;
    }

    fn place(&mut self, function: &Function, isa: &Isa, liveness: &Liveness, bundles: &mut Bundles, index: u32) {
        let piece = self.pieces[index as usize];
        let Bundle { class, is_sparse, .. } = bundles.list[piece.bundle as usize];
        let order = isa.class(class).order;
        if !(is_sparse && piece.stage == Stage::Whole)
            && let Some(register) =
                self.free_register(bundles, order, piece).or_else(|| self.evict(bundles, order, piece))
        {
            return self.assign(bundles, index, register);
        }
        assert!(piece.stage != Stage::Minimal, "an instruction needs more registers than there are");
        bundles.list[piece.bundle as usize].is_split = true;
        self.splitter.split(function, liveness, bundles, &self.occupancy, order, piece);
        while let Some(part) = self.splitter.parts.pop() {
            let index = self.pieces.len() as u32;
            self.pieces.push(part);
            match part.register {
                Some(register) => self.assign(bundles, index, register),
                None => self.enqueue(bundles, index),
            }
        }
    }

    fn enqueue(&mut self, bundles: &Bundles, index: u32) {
        self.queue.push((length(&bundles.segments[self.pieces[index as usize].segments.range()]), index));
    }

    fn assign(&mut self, bundles: &mut Bundles, index: u32, register: PReg) {
        let piece = &mut self.pieces[index as usize];
        (piece.register, bundles.list[piece.bundle as usize].register) = (Some(register), Some(register));
        self.occupancy.assign(register, &bundles.segments[piece.segments.range()], index);
        self.paid_for.insert(register);
    }

    #[inline]
    fn free_register(&self, bundles: &Bundles, order: &[PReg], piece: Piece) -> Option<PReg> {
        let (bundle, segments) = (&bundles.list[piece.bundle as usize], &bundles.segments[piece.segments.range()]);
        let fits = |&register: &PReg| bundle.allowed.contains(register) && self.occupancy.is_free(register, segments);
        let partners = bundle.partners.iter().map_while(|&partner| bundles.list.get(partner as usize));
        let hints = bundle
            .hints
            .into_iter()
            .flatten()
            .chain(bundle.register)
            .chain(partners.filter_map(|it| it.register.or(it.hints[0])));
        // A class lists the registers that a callee must save last, so those in use already come before fresh ones.
        hints.filter(|&hint| self.paid_for.contains(hint)).find(fits).or_else(|| order.iter().copied().find(fits))
    }

    fn evict(&mut self, bundles: &Bundles, order: &[PReg], piece: Piece) -> Option<PReg> {
        // A piece that keeps losing its register is better split.
        if piece.evictions > 1 && piece.stage != Stage::Minimal {
            return None;
        }
        let (allowed, segments) =
            (bundles.list[piece.bundle as usize].allowed, &bundles.segments[piece.segments.range()]);
        let (mut best, mut limit) = (None, piece.weight);
        for &register in order.iter().filter(|&&it| allowed.contains(it) && !self.occupancy.is_fixed(it, segments)) {
            let (mut victims, mut cost) = (SmallVec::<[u32; MAX_VICTIMS]>::new(), 0.0);
            let is_cheaper = self.occupancy.all_owners(register, segments, |victim| {
                if !victims.contains(&victim) {
                    victims.push(victim);
                    cost += self.pieces[victim as usize].weight.max(0.0);
                }
                cost < limit && victims.len() < MAX_VICTIMS
            });
            if is_cheaper {
                (best, limit) = (Some((register, victims)), cost);
            }
        }
        let (register, victims) = best?;
        for index in victims {
            let victim = &mut self.pieces[index as usize];
            (victim.register, victim.evictions) = (None, victim.evictions.saturating_add(1));
            self.occupancy.release(register, &bundles.segments[victim.segments.range()]);
            self.enqueue(bundles, index);
        }
        Some(register)
    }
}

/// The mentions from the instruction at `point` on, near enough: those of one instruction are in no order.
pub(super) fn mentions_from(mentions: &[Mention], point: u32) -> &[Mention] {
    &mentions[mentions.partition_point(|mention| mention.at.end + POINTS <= point)..]
}
