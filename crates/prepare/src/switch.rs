//! Lowers a switch to a search tree, whose leaves are ranges, bit tests and jump tables.

use dagr_ir::{Binary, Block, Cast, Cfg, Edge, IntPredicate, Op, Span, Type, Value};
use smallvec::SmallVec;

use crate::edit::{Editor, edge_to};

/// A table needs this many ranges, and this share of its entries must be cases.
const MIN_TABLE_RANGES: usize = 4;
const MIN_DENSITY: f64 = 0.1;
/// Up to this many clusters are tested one after another.
const MAX_CHAIN: usize = 3;

/// Consecutive values, as signed numbers, that take one edge.
#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    edge: Edge,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Compare,
    BitTest,
    Table,
}

/// Neighbouring ranges that one method tells apart.
#[derive(Clone, Copy)]
struct Cluster<'a> {
    ranges: &'a [Range],
    method: Method,
}

struct Lowering<'e, 'a> {
    editor: &'e mut Editor<'a>,
    value: Value,
    default: Edge,
    /// No value takes the default.
    is_exhaustive: bool,
}

pub(crate) fn lower(editor: &mut Editor, block: Block, allows_tables: bool) {
    let body = &*editor.body;
    let (operands, edges) = (body.operands_of(body.terminator(block)).to_vec(), body.edges_of(block).to_vec());
    let (value, default, bits) = (operands[0], edges[0], body[operands[0]].ty.bits());
    let is_exhaustive = body[body.insts_of(default.target)[0]].op == Op::Unreachable;
    let cases = operands[1..].iter().zip(&edges[1..]).filter(|(_, edge)| edge.target != default.target);
    editor.reopen(block);
    if bits > 64 {
        for (&case, &edge) in cases {
            let is_case = editor.compare(IntPredicate::Eq, value, case);
            editor.leave_if(is_case, Edge { weight: 0.0, ..edge }, 0.0);
        }
        return editor.jump(default);
    }
    let range = |(&case, &edge)| editor.body.as_int(case).map(|number| Range { low: number, high: number, edge });
    let mut ranges: Vec<_> = cases.filter_map(range).collect();
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, range| {
        let joins = range.edge.target == next.edge.target && range.high + 1 == next.low;
        if joins {
            (range.high, range.edge.weight) = (next.high, range.edge.weight + next.edge.weight);
        }
        joins
    });
    let (mut clusters, highest) = (Vec::new(), i64::MAX >> (64 - bits));
    partition(&ranges, allows_tables, &mut clusters);
    Lowering { editor, value, default, is_exhaustive }.search(&clusters, !highest, highest);
}

fn extent(ranges: &[Range]) -> u64 {
    ranges[ranges.len() - 1].high.abs_diff(ranges[0].low)
}

/// Cuts at a wide gap near the middle until each part suits a method.
fn partition<'a>(ranges: &'a [Range], allows_tables: bool, clusters: &mut Vec<Cluster<'a>>) {
    let method = match ranges.len() {
        0 => return,
        1 => Method::Compare,
        _ if suits_bit_tests(ranges) => Method::BitTest,
        // A long range counts as a few cases, or it alone would justify a huge table.
        MIN_TABLE_RANGES..
            if allows_tables && {
                let cases: u64 = ranges.iter().map(|range| range.high.abs_diff(range.low).min(15) + 1).sum();
                cases as f64 >= MIN_DENSITY * extent(ranges) as f64
            } =>
        {
            Method::Table
        }
        count => {
            let margin = count / 16;
            let gap = |&index: &usize| (ranges[index].high.abs_diff(ranges[index - 1].low), index.min(count - index));
            let (left, right) = ranges.split_at((1 + margin..count - margin).max_by_key(gap).unwrap_or(1));
            partition(left, allows_tables, clusters);
            return partition(right, allows_tables, clusters);
        }
    };
    clusters.push(Cluster { ranges, method });
}

fn suits_bit_tests(ranges: &[Range]) -> bool {
    let comparisons = || ranges.iter().map(|range| if range.low == range.high { 1 } else { 2 }).sum::<usize>();
    let count = || {
        (0..ranges.len())
            .filter(|&it| ranges[..it].iter().all(|other| other.edge.target != ranges[it].edge.target))
            .count()
    };
    extent(ranges) < 64 && matches!((count(), comparisons()), (1, 3..) | (2, 5..) | (3, 6..))
}

/// An edge to each target, with the weight of all its ranges.
fn targets(cfg: &Cfg, ranges: &[Range]) -> SmallVec<[Edge; 8]> {
    let mut edges: SmallVec<[Edge; 8]> = ranges.iter().map(|range| range.edge).collect();
    edges.sort_by_key(|edge| cfg.rank(edge.target));
    edges.dedup_by(|next, edge| {
        edge.weight += if next.target == edge.target { next.weight } else { 0.0 };
        next.target == edge.target
    });
    edges
}

fn weight(clusters: &[Cluster]) -> f32 {
    clusters.iter().flat_map(|cluster| cluster.ranges).map(|range| range.edge.weight).sum()
}

impl Lowering<'_, '_> {
    /// The value is known to be from `low` to `high`.
    fn search(&mut self, clusters: &[Cluster], low: i64, high: i64) {
        if clusters.len() <= MAX_CHAIN {
            let mut chain = clusters.to_vec();
            chain.sort_by(|a, b| {
                (weight(&[*b]), b.ranges.len()).partial_cmp(&(weight(&[*a]), a.ranges.len())).expect("no NaN")
            });
            return self.chain(&chain, low, high);
        }
        let (left, right) = clusters.split_at(clusters.len() / 2);
        let pivot = right[0].ranges[0].low;
        let is_left = self.editor.compare_with(IntPredicate::Slt, self.value, pivot);
        let [to_left, to_right] =
            [left, right].map(|half| Edge { weight: weight(half), ..edge_to(self.editor.new_block(&[])) });
        self.editor.branch(is_left, to_left, to_right);
        self.editor.open(to_left.target);
        self.search(left, low, pivot - 1);
        self.editor.open(to_right.target);
        self.search(right, pivot, high);
    }

    fn chain(&mut self, clusters: &[Cluster], low: i64, high: i64) {
        let Some((&Cluster { ranges, method }, rest)) = clusters.split_first() else {
            return self.editor.jump(self.default);
        };
        let (mut first, last) = (ranges[0].low, ranges[ranges.len() - 1].high);
        // Starting at zero saves a subtraction. Values of other clusters must not be caught by that.
        let reach = if method == Method::Table { 4 } else { 64 - extent(ranges).min(64) as i64 };
        if method != Method::Compare
            && (0..reach).contains(&first)
            && rest.iter().all(|it| !(0..first).contains(&it.ranges[it.ranges.len() - 1].high))
        {
            first = 0;
        }
        let index = self.editor.binary_with(Binary::Add, self.value, first.wrapping_neg());
        let inside = if method == Method::Compare { ranges[0].edge } else { edge_to(self.editor.new_block(&[])) };
        if self.is_exhaustive && rest.is_empty() || first <= low && high <= last {
            self.editor.jump(inside);
        } else {
            let is_inside = match last.wrapping_sub(first) {
                0 => self.editor.compare_with(IntPredicate::Eq, self.value, first),
                extent => self.editor.compare_with(IntPredicate::Ule, index, extent),
            };
            let outside = if rest.is_empty() { self.default } else { edge_to(self.editor.new_block(&[])) };
            let weights = match self.default.weight {
                0.0 if method == Method::Table => [ranges.len() as f32, 1.0 + rest.len() as f32],
                default => [weight(&clusters[..1]), default + weight(rest)],
            };
            self.editor.branch(
                is_inside,
                Edge { weight: weights[0], ..inside },
                Edge { weight: weights[1], ..outside },
            );
            if !rest.is_empty() {
                self.editor.open(outside.target);
                self.chain(rest, low, high);
            }
        }
        if method != Method::Compare {
            self.editor.open(inside.target);
            let index = self.editor.cast(Cast::ZExt, index, Type::I64);
            if method == Method::Table {
                self.table(ranges, first, index)
            } else {
                self.bit_tests(ranges, first, index)
            }
        }
    }

    fn bit_tests(&mut self, ranges: &[Range], first: i64, index: Value) {
        let (edges, default) = (targets(self.editor.cfg, ranges), self.default);
        let mask_of = |edge: &Edge| {
            let own = ranges.iter().filter(|range| range.edge.target == edge.target);
            own.flat_map(|range| range.low - first..=range.high - first).fold(0i64, |mask, bit| mask | 1 << bit)
        };
        for (position, edge) in edges.iter().enumerate() {
            let mask = self.editor.int(Type::I64, mask_of(edge));
            let shifted = self.editor.binary(Binary::LShr, mask, index);
            let bit = self.editor.binary_with(Binary::And, shifted, 1);
            let is_set = self.editor.compare_with(IntPredicate::Ne, bit, 0);
            self.editor.leave_if(
                is_set,
                *edge,
                default.weight + edges[position + 1..].iter().map(|it| it.weight).sum::<f32>(),
            );
        }
        self.editor.jump(default);
    }

    fn table(&mut self, ranges: &[Range], first: i64, index: Value) {
        let mut edges = targets(self.editor.cfg, ranges);
        let (cfg, count, words) = (self.editor.cfg, edges.len(), &mut self.editor.body.words);
        let start = words.len();
        for range in ranges {
            let edge = edges.partition_point(|edge| cfg.rank(edge.target) < cfg.rank(range.edge.target));
            words.resize(start + range.low.abs_diff(first) as usize, count as u64);
            words.resize(start + range.high.abs_diff(first) as usize + 1, edge as u64);
        }
        if words[start..].contains(&(count as u64)) {
            edges.push(self.default);
        }
        let entries = Span::new(start, words.len());
        self.editor.close(Op::TableJump(entries), &[index], &edges);
    }
}
