//! Case clustering for switch lowering: partitions the cases into groups that each suit a comparison, bit tests or a
//! jump table.

use dagr_ir::{Cfg, Edge};
use smallvec::SmallVec;

/// A jump table needs this many ranges, and this share of its entries must be cases.
const MIN_TABLE_RANGES: usize = 4;
const MIN_TABLE_DENSITY: f64 = 0.1;
/// A long range counts as only this many cases towards the density, or it alone would justify a huge table.
const MAX_CASES_PER_RANGE: u64 = 16;
/// A partition leaves at least one part in this many on each side, which bounds the depth of the recursion.
const MAX_IMBALANCE: usize = 16;

/// Consecutive values, as signed numbers, that take one edge.
#[derive(Clone, Copy)]
pub(super) struct CaseRange {
    pub low: i64,
    pub high: i64,
    pub edge: Edge,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClusterKind {
    Range,
    BitTests,
    JumpTable,
}

/// Neighbouring ranges that are dispatched together.
#[derive(Clone, Copy)]
pub(super) struct Cluster<'a> {
    pub ranges: &'a [CaseRange],
    pub kind: ClusterKind,
}

impl Cluster<'_> {
    pub fn low(&self) -> i64 {
        self.ranges[0].low
    }

    pub fn high(&self) -> i64 {
        self.ranges[self.ranges.len() - 1].high
    }

    /// One edge to each target, with the weight of all its ranges, in the order of the targets' ranks.
    pub fn targets(&self, cfg: &Cfg) -> SmallVec<[Edge; 8]> {
        let mut edges: SmallVec<[Edge; 8]> = self.ranges.iter().map(|range| range.edge).collect();
        edges.sort_by_key(|edge| cfg.rank(edge.target));
        edges.dedup_by(|next, kept| {
            let is_same = next.target == kept.target;
            if is_same {
                kept.weight += next.weight;
            }
            is_same
        });
        edges
    }
}

pub(super) fn total_weight(clusters: &[Cluster]) -> f32 {
    clusters.iter().flat_map(|cluster| cluster.ranges).map(|range| range.edge.weight).sum()
}

/// The distance from the lowest case to the highest.
pub(super) fn extent(ranges: &[CaseRange]) -> u64 {
    ranges[ranges.len() - 1].high.abs_diff(ranges[0].low)
}

/// Sorts the ranges, and merges those that are adjacent and have the same target.
pub(super) fn sort_and_merge(ranges: &mut Vec<CaseRange>) {
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, kept| {
        let merges = kept.edge.target == next.edge.target && kept.high + 1 == next.low;
        if merges {
            kept.high = next.high;
            kept.edge.weight += next.edge.weight;
        }
        merges
    });
}

/// Splits sorted ranges at a wide gap near the middle until each part suits one kind of cluster.
pub(super) fn partition<'a>(
    ranges: &'a [CaseRange],
    allows_jump_tables: bool,
    word_bits: u32,
    clusters: &mut Vec<Cluster<'a>>,
) {
    if ranges.is_empty() {
        return;
    }
    if ranges.len() == 1 {
        clusters.push(Cluster { ranges, kind: ClusterKind::Range });
    } else if suits_bit_tests(ranges, word_bits) {
        clusters.push(Cluster { ranges, kind: ClusterKind::BitTests });
    } else if allows_jump_tables && suits_jump_table(ranges) {
        clusters.push(Cluster { ranges, kind: ClusterKind::JumpTable });
    } else {
        let (left, right) = ranges.split_at(widest_gap(ranges));
        partition(left, allows_jump_tables, word_bits, clusters);
        partition(right, allows_jump_tables, word_bits, clusters);
    }
}

/// The index of the range after the widest gap. Of equal gaps, it takes the one nearest to the middle.
fn widest_gap(ranges: &[CaseRange]) -> usize {
    let count = ranges.len();
    let margin = count / MAX_IMBALANCE;
    let width_and_balance = |&index: &usize| {
        let width = ranges[index].high.abs_diff(ranges[index - 1].low);
        (width, index.min(count - index))
    };
    (1 + margin..count - margin).max_by_key(width_and_balance).unwrap_or(1)
}

fn suits_jump_table(ranges: &[CaseRange]) -> bool {
    if ranges.len() < MIN_TABLE_RANGES {
        return false;
    }
    let cases: u64 = ranges.iter().map(|range| range.high.abs_diff(range.low).min(MAX_CASES_PER_RANGE - 1) + 1).sum();
    cases as f64 >= MIN_TABLE_DENSITY * extent(ranges) as f64
}

/// Bit tests pay if the cases fit in a word, and a few targets would otherwise take many comparisons.
fn suits_bit_tests(ranges: &[CaseRange], word_bits: u32) -> bool {
    if extent(ranges) >= u64::from(word_bits) {
        return false;
    }
    let has_new_target =
        |&index: &usize| ranges[..index].iter().all(|other| other.edge.target != ranges[index].edge.target);
    let targets = (0..ranges.len()).filter(has_new_target).count();
    let comparisons: usize = ranges.iter().map(|range| if range.low == range.high { 1 } else { 2 }).sum();
    matches!((targets, comparisons), (1, 3..) | (2, 5..) | (3, 6..))
}
