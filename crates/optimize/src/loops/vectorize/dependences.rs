//! Dependence analysis: whether the vector loop keeps the order of every two accesses that overlap.
//!
//! The vector loop makes each access for all its lanes before the next. Of two accesses, the second thus comes after
//! the first of *later* iterations too. If grouping has swapped them, it comes before the first of the same and of
//! *earlier* iterations instead. They may not overlap at those distances, up to the number of lanes.

use std::ops::RangeInclusive;

use dagr_ir::{Binary, IntPredicate, Op, Type, Value};

use super::accesses::{Access, Memory, Shape};
use super::{MAX_LANES, Verdict};
use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::sequence::Sequence;

const MAX_CHECKS: usize = 16;

pub(super) struct Dependences {
    /// The most iterations that may be done at once.
    pub max_lanes: u32,
    pub checks: Vec<OverlapCheck>,
    /// The loads of what a recent iteration has stored: how many iterations before, and the type.
    pub forwarded: Vec<(u32, Type)>,
}

/// Two streams whose distance is known only at run time.
pub(super) struct OverlapCheck {
    streams: [usize; 2],
    pairs: Vec<Pair>,
}

/// The positions of two accesses in ascending order, of which at least one is a store.
#[derive(Clone, Copy)]
struct Pair([usize; 2]);

impl Pair {
    fn accesses(self, memory: &Memory) -> [&Access; 2] {
        self.0.map(|position| &memory.accesses[position])
    }

    /// How many iterations after the first the second may be, for the vector loop to swap them.
    fn swapped_distances(self, memory: &Memory, lanes: u32) -> RangeInclusive<i64> {
        let [first, second] = self.accesses(memory).map(|access| memory.groups[access.group].position());
        let most = i64::from(lanes) - 1;
        if first < second { -most..=-1 } else { 0..=most }
    }

    /// They overlap if the address of the second's stream exceeds that of the first's by a number between these.
    fn overlap(self, memory: &Memory) -> (i64, i64) {
        let [first, second] = self.accesses(memory);
        let apart = first.offset - second.offset;
        (apart - second.size, apart + first.size)
    }
}

impl Dependences {
    pub fn of(memory: &Memory, aliases: AliasAnalysis) -> Verdict<Self> {
        let mut dependences = Self { max_lanes: MAX_LANES, checks: Vec::new(), forwarded: Vec::new() };
        for (later, second) in memory.accesses.iter().enumerate() {
            for (earlier, first) in memory.accesses[..later].iter().enumerate() {
                let is_promoted = memory.groups[first.group].shape == Shape::Promoted && first.has_address_of(second);
                if !first.is_store && !second.is_store || first.group == second.group || is_promoted {
                    continue;
                }
                let pair = Pair([earlier, later]);
                let strides = [first, second].map(|access| memory.streams[access.stream].stride());
                match strides {
                    [Some(stride), _] if first.stream == second.stream => dependences.add_known(memory, pair, stride),
                    _ if are_independent(memory, pair, aliases) => {}
                    [Some(_), Some(_)] => dependences.add_check([first.stream, second.stream], pair)?,
                    _ => return Err("two accesses may overlap, in a way that cannot be checked"),
                }
            }
        }
        if dependences.max_lanes < 2 {
            return Err("an iteration depends on memory that the one before it accesses");
        }
        Ok(dependences)
    }

    /// For two accesses of one stream.
    fn add_known(&mut self, memory: &Memory, pair: Pair, stride: i64) {
        let (low, high) = pair.overlap(memory);
        if low.max(-high) > stride.abs() * i64::from(MAX_LANES) {
            return;
        }
        let overlaps = |distance: &i64| low < distance * stride && distance * stride < high;
        if let Some(nearest) = pair.swapped_distances(memory, MAX_LANES).filter(overlaps).map(i64::abs).min() {
            self.max_lanes = self.max_lanes.min(nearest as u32);
        }
        let [first, second] = pair.accesses(memory);
        if first.is_store != second.is_store {
            let direction = if first.is_store { 1 } else { -1 };
            let age = (1..MAX_LANES).find(|&age| overlaps(&(direction * i64::from(age))));
            self.forwarded.extend(age.map(|age| (age, first.ty)));
        }
    }

    fn add_check(&mut self, mut streams: [usize; 2], pair: Pair) -> Verdict<()> {
        streams.sort_unstable();
        if let Some(check) = self.checks.iter_mut().find(|check| check.streams == streams) {
            check.pairs.push(pair);
        } else if self.checks.len() < MAX_CHECKS {
            self.checks.push(OverlapCheck { streams, pairs: vec![pair] });
        } else {
            return Err("too many of its arrays may overlap");
        }
        Ok(())
    }
}

/// Whether two accesses are apart in whichever iterations they are made.
fn are_independent(memory: &Memory, pair: Pair, aliases: AliasAnalysis) -> bool {
    let [Some(first), Some(second)] = pair.accesses(memory).map(|access| {
        let object = Location::around(memory.streams[access.stream].base()?);
        Some(Location { hints: aliases.body[access.inst].hints, ..object })
    }) else {
        return false;
    };
    aliases.alias(&first, &second) == Alias::No
        || aliases.is_constant_memory(&first)
        || aliases.is_constant_memory(&second)
}

impl OverlapCheck {
    /// Computes whether a vector loop with this many lanes, which does the iterations up to `last`, might swap two
    /// accesses that overlap. That is so if the distance between the streams' first addresses is in some interval.
    pub fn emit_failure(&self, code: &mut Sequence, memory: &Memory, lanes: u32, last: Value) -> Value {
        let [first, second] = self.streams.map(|stream| memory.streams[stream].affine());
        let strides = [first, second].map(|affine| affine.stride().expect("a stream that is checked has a stride"));

        // Both ends of the interval are exclusive.
        let mut low = i64::MAX;
        let mut high = i64::MIN;
        for &pair in &self.pairs {
            let (mut pair_low, mut pair_high) = pair.overlap(memory);
            // Streams with one stride keep their distance, so only the iterations of one vector can be swapped.
            if strides[0] == strides[1] {
                let (nearest, farthest) = pair.swapped_distances(memory, lanes).into_inner();
                let moves = [nearest * strides[0], farthest * strides[0]];
                pair_low -= moves[0].max(moves[1]);
                pair_high -= moves[0].min(moves[1]);
            }
            if pair.accesses(memory)[0].stream != self.streams[0] {
                (pair_low, pair_high) = (-pair_high, -pair_low);
            }
            low = low.min(pair_low);
            high = high.max(pair_high);
        }

        let ty = code.index_type;
        let distance = match second.start.minus(&first.start) {
            Some(distance) => distance.emit(code, ty),
            None => {
                let sides = [second.start.emit(code, ty), first.start.emit(code, ty)];
                code.add(Op::Binary(Binary::Sub), ty, &sides)
            }
        };
        let mut above_low = code.with_constant(Binary::Add, distance, -low - 1);
        let mut length = code.int(ty, high - low - 1);
        // Any others must be apart over the whole of the loop.
        if strides[0] != strides[1] {
            let fall = code.with_constant(Binary::Mul, last, strides[1].max(0) - strides[0].min(0));
            above_low = code.binary(Binary::Add, above_low, fall);
            let growth = code.with_constant(Binary::Mul, last, strides[0].abs() + strides[1].abs());
            length = code.binary(Binary::Add, growth, length);
        }
        code.add(Op::ICmp(IntPredicate::Ult), Type::I1, &[above_low, length])
    }
}
