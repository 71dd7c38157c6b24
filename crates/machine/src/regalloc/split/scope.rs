//! Chooses how much of an interval a split looks at.
//!
//! A value that is seldom used, for all the code that it lives through, will only get a register near its uses. The
//! rest of its blocks would take most of the time, so they are left out.

use cranelift_entity::EntityRef;

use super::graph::HOLDING_COST;
use crate::regalloc::liveness::Liveness;
use crate::regalloc::point::{Segment, any_contains, inst_index};
use crate::regalloc::use_position::UsePosition;
use crate::{Block, Function};

/// An interval is looked at whole if to hold a register throughout costs at most this share of what it would save.
const MAX_HOLDING_SHARE: f32 = 0.5;
/// A block is near a use if their numbers differ by no more than this.
const NEAR_BLOCKS: usize = 4;

#[derive(Default)]
pub(super) struct Scope {
    /// The result, in ascending order.
    pub segments: Vec<Segment>,
    /// For each block, how many instructions run in all those before it. It is empty until it is needed.
    run_before: Vec<f64>,
    windows: Vec<Segment>,
}

impl Scope {
    pub fn reset(&mut self) {
        self.run_before.clear();
    }

    /// For an interval with these segments, of a bundle with these use positions.
    pub fn choose(&mut self, function: &Function, liveness: &Liveness, whole: &[Segment], positions: &[UsePosition]) {
        let frequency: f32 = positions.iter().map(|position| position.frequency).sum();
        if self.holding_cost(function, liveness, whole) <= MAX_HOLDING_SHARE * frequency {
            whole.clone_into(&mut self.segments);
        } else {
            self.choose_near_uses(function, liveness, whole, positions, NEAR_BLOCKS);
        }
    }

    /// Takes the blocks whose numbers are at most `distance` from that of a block with a use position.
    pub fn choose_near_uses(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        whole: &[Segment],
        positions: &[UsePosition],
        distance: usize,
    ) {
        let block_at = |point| liveness.block_of_inst[inst_index(point)].index();
        self.segments.clear();
        self.windows.clear();
        for position in positions.iter().filter(|position| any_contains(whole, position.at.start)) {
            let block = block_at(position.at.start);
            let first = Block::new(block.saturating_sub(distance));
            let last = Block::new((block + distance).min(function.blocks.len() - 1));
            let start = Segment::of_block(function, first).start;
            let end = Segment::of_block(function, last).end;
            match self.windows.last_mut() {
                Some(previous) if previous.end >= start => previous.end = previous.end.max(end),
                _ => self.windows.push(Segment { start, end }),
            }
        }
        for window in &self.windows {
            let later = &whole[whole.partition_point(|segment| segment.end <= window.start)..];
            for segment in later.iter().take_while(|segment| segment.start < window.end) {
                self.segments
                    .push(Segment { start: segment.start.max(window.start), end: segment.end.min(window.end) });
            }
        }
    }

    /// What it costs to keep a register through the blocks that the segments leave, in loads.
    fn holding_cost(&mut self, function: &Function, liveness: &Liveness, segments: &[Segment]) -> f32 {
        if self.run_before.is_empty() {
            let mut total = 0.0;
            for block in function.blocks.values() {
                self.run_before.push(total);
                total += f64::from(block.place.frequency) * block.insts.len() as f64;
            }
            self.run_before.push(total);
        }
        let run_before = |point| {
            let block = liveness.block_of_inst.get(inst_index(point));
            self.run_before[block.map_or(function.blocks.len(), |block| block.index())]
        };
        let run: f64 = segments.iter().map(|segment| run_before(segment.end) - run_before(segment.start)).sum();
        HOLDING_COST * run as f32
    }
}
