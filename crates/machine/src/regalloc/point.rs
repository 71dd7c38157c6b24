//! Program points, and the segments of them that live ranges are made of.

use crate::{Block, Function};

/// Each instruction has four points, and a value occupies its register over half-open ranges of them.
///
/// Moves run before `GAP`, to finish the previous instruction, and between `GAP` and `USE`, to prepare this one. So a
/// fixed or tied operand is read at `GAP`, from anywhere, and a fixed result may go anywhere at the next `GAP`.
pub(super) type Point = u32;
pub(super) const GAP: Point = 0;
pub(super) const USE: Point = 1;
pub(super) const CLOBBER: Point = 2;
pub(super) const DEF: Point = 3;
pub(super) const POINTS_PER_INST: Point = 4;

/// No value keeps a register through more points than this without a use, so no search of them is long.
pub(super) const MAX_IDLE: Point = 1024 * POINTS_PER_INST;

#[inline]
pub(super) fn first_point(inst_index: usize) -> Point {
    inst_index as Point * POINTS_PER_INST
}

#[inline]
pub(super) fn inst_index(point: Point) -> usize {
    (point / POINTS_PER_INST) as usize
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Segment {
    pub start: Point,
    pub end: Point,
}

impl Segment {
    #[inline]
    pub fn single(point: Point) -> Self {
        Self { start: point, end: point + 1 }
    }

    #[inline]
    pub fn of_block(function: &Function, block: Block) -> Self {
        let insts = function.blocks[block].insts;
        Self { start: insts.start * POINTS_PER_INST, end: insts.end * POINTS_PER_INST }
    }

    #[inline]
    pub fn length(self) -> Point {
        self.end - self.start
    }

    #[inline]
    pub fn contains(self, point: Point) -> bool {
        self.start <= point && point < self.end
    }
}

#[inline]
pub(super) fn total_length(segments: &[Segment]) -> Point {
    segments.iter().map(|segment| segment.length()).sum()
}

/// The segments are sorted.
#[inline]
pub(super) fn any_contains(segments: &[Segment], point: Point) -> bool {
    let next = segments.get(segments.partition_point(|segment| segment.end <= point));
    next.is_some_and(|segment| segment.start <= point)
}
