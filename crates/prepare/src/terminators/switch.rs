//! Switch lowering: a switch becomes a binary search tree, whose leaves are range checks, bit tests and jump tables.

use dagr_ir::{Binary, Block, Cast, Edge, IntPredicate, Op, Span, Type, Value};

use super::switch_clusters::{CaseRange, Cluster, ClusterKind, extent, partition, sort_and_merge, total_weight};
use crate::editor::{Editor, edge_to, weighted_edge_to};

/// Up to this many clusters are tested one after another.
const MAX_CHAIN_LENGTH: usize = 3;
/// A jump table whose lowest case is below this starts at zero instead.
const MAX_TABLE_PADDING: i64 = 4;

struct SwitchLowering<'e, 'a> {
    editor: &'e mut Editor<'a>,
    value: Value,
    default: Edge,
    is_default_unreachable: bool,
}

pub(super) fn lower(editor: &mut Editor, block: Block, allows_jump_tables: bool) {
    let body = &*editor.body;
    let operands = body.operands_of(body.terminator(block)).to_vec();
    let edges = body.edges_of(block).to_vec();
    let value = operands[0];
    let default = edges[0];
    let bits = body[value].ty.bits();
    let is_default_unreachable = body[body.insts_of(default.target)[0]].op == Op::Unreachable;
    let cases = operands[1..].iter().zip(&edges[1..]).filter(|(_, edge)| edge.target != default.target);

    editor.reopen(block);
    if bits > i64::BITS {
        for (&case, &edge) in cases {
            let is_case = editor.compare(IntPredicate::Eq, value, case);
            editor.branch_if(is_case, Edge { weight: 0.0, ..edge }, 0.0);
        }
        editor.jump(default);
        return;
    }
    let to_range =
        |(&case, &edge)| editor.body.as_int(case).map(|number| CaseRange { low: number, high: number, edge });
    let mut ranges: Vec<_> = cases.filter_map(to_range).collect();
    sort_and_merge(&mut ranges);
    let mut clusters = Vec::new();
    partition(&ranges, allows_jump_tables, editor.word_bits(), &mut clusters);

    let type_min = i64::MIN >> (i64::BITS - bits);
    let type_max = i64::MAX >> (i64::BITS - bits);
    SwitchLowering { editor, value, default, is_default_unreachable }.emit_tree(&clusters, type_min, type_max);
}

impl SwitchLowering<'_, '_> {
    /// Emits a binary search for the cluster. The value is known to be from `low` to `high`.
    fn emit_tree(&mut self, clusters: &[Cluster], low: i64, high: i64) {
        if clusters.len() <= MAX_CHAIN_LENGTH {
            // The likeliest cluster is tested first.
            let likelihood = |cluster: &Cluster| (total_weight(&[*cluster]), cluster.ranges.len());
            let mut chain = clusters.to_vec();
            chain.sort_by(|first, second| likelihood(second).partial_cmp(&likelihood(first)).expect("no NaN"));
            self.emit_chain(&chain, low, high);
            return;
        }
        let (left, right) = clusters.split_at(clusters.len() / 2);
        let pivot = right[0].low();
        let is_left = self.editor.compare_with(IntPredicate::Slt, self.value, pivot);
        let to_left = weighted_edge_to(self.editor.new_block(&[]), total_weight(left));
        let to_right = weighted_edge_to(self.editor.new_block(&[]), total_weight(right));
        self.editor.branch(is_left, to_left, to_right);
        self.editor.open(to_left.target);
        self.emit_tree(left, low, pivot - 1);
        self.editor.open(to_right.target);
        self.emit_tree(right, pivot, high);
    }

    /// Tests the clusters one after another. The value is known to be from `low` to `high`.
    fn emit_chain(&mut self, clusters: &[Cluster], low: i64, high: i64) {
        let Some((&cluster, rest)) = clusters.split_first() else {
            self.editor.jump(self.default);
            return;
        };
        let base = self.index_base(cluster, rest);
        let index = self.editor.binary_with(Binary::Add, self.value, base.wrapping_neg());
        let inside = match cluster.kind {
            ClusterKind::Range => cluster.ranges[0].edge,
            ClusterKind::BitTests | ClusterKind::JumpTable => edge_to(self.editor.new_block(&[])),
        };
        let is_only_choice = self.is_default_unreachable && rest.is_empty();
        let covers_all_values = base <= low && high <= cluster.high();
        if is_only_choice || covers_all_values {
            self.editor.jump(inside);
        } else {
            let is_inside = match cluster.high().wrapping_sub(base) {
                0 => self.editor.compare_with(IntPredicate::Eq, self.value, base),
                max_index => self.editor.compare_with(IntPredicate::Ule, index, max_index),
            };
            let outside = if rest.is_empty() { self.default } else { edge_to(self.editor.new_block(&[])) };
            let (inside_weight, outside_weight) = self.range_check_weights(cluster, rest);
            let to_inside = Edge { weight: inside_weight, ..inside };
            let to_outside = Edge { weight: outside_weight, ..outside };
            self.editor.branch(is_inside, to_inside, to_outside);
            if !rest.is_empty() {
                self.editor.open(outside.target);
                self.emit_chain(rest, low, high);
            }
        }
        if cluster.kind == ClusterKind::Range {
            return;
        }
        self.editor.open(inside.target);
        let word_bits = self.editor.word_bits();
        let cast = if self.editor.body[index].ty.bits() > word_bits { Cast::Trunc } else { Cast::ZExt };
        let index = self.editor.cast(cast, index, Type::int(word_bits));
        if cluster.kind == ClusterKind::JumpTable {
            self.emit_jump_table(cluster, base, index);
        } else {
            self.emit_bit_tests(cluster, base, index);
        }
    }

    /// What is subtracted from the value to index a cluster. Zero saves the subtraction, but then the range check must
    /// not catch the values of the clusters that are tested later.
    fn index_base(&self, cluster: Cluster, later: &[Cluster]) -> i64 {
        let max_padding = match cluster.kind {
            ClusterKind::Range => return cluster.low(),
            ClusterKind::BitTests => i64::from(self.editor.word_bits()) - extent(cluster.ranges) as i64,
            ClusterKind::JumpTable => MAX_TABLE_PADDING,
        };
        let has_room = (0..max_padding).contains(&cluster.low());
        let catches_later = later.iter().any(|other| (0..cluster.low()).contains(&other.high()));
        if has_room && !catches_later { 0 } else { cluster.low() }
    }

    /// The weights of the edges into a cluster and past it.
    fn range_check_weights(&self, cluster: Cluster, later: &[Cluster]) -> (f32, f32) {
        let has_profile = self.default.weight != 0.0;
        if !has_profile && cluster.kind == ClusterKind::JumpTable {
            (cluster.ranges.len() as f32, 1.0 + later.len() as f32)
        } else {
            (total_weight(&[cluster]), self.default.weight + total_weight(later))
        }
    }

    fn emit_bit_tests(&mut self, cluster: Cluster, base: i64, index: Value) {
        let edges = cluster.targets(self.editor.cfg);
        let case_count: i64 = cluster.ranges.iter().map(|range| range.high - range.low + 1).sum();
        let can_miss = !self.is_default_unreachable && case_count <= cluster.high() - base;
        for (position, &edge) in edges.iter().enumerate() {
            if position + 1 == edges.len() && !can_miss {
                return self.editor.jump(edge);
            }
            let mut mask = 0i64;
            for range in cluster.ranges.iter().filter(|range| range.edge.target == edge.target) {
                for case in range.low..=range.high {
                    mask |= 1 << (case - base);
                }
            }
            let mask = self.editor.int(self.editor.body[index].ty, mask);
            let shifted = self.editor.binary(Binary::LShr, mask, index);
            let bit = self.editor.binary_with(Binary::And, shifted, 1);
            let is_set = self.editor.compare_with(IntPredicate::Ne, bit, 0);
            let later_weight: f32 = edges[position + 1..].iter().map(|later| later.weight).sum();
            self.editor.branch_if(is_set, edge, self.default.weight + later_weight);
        }
        self.editor.jump(self.default);
    }

    /// Each entry of the table is the index of an edge. The default's edge comes last, if there are holes.
    fn emit_jump_table(&mut self, cluster: Cluster, base: i64, index: Value) {
        let cfg = self.editor.cfg;
        let mut edges = cluster.targets(cfg);
        let default_entry = edges.len() as u64;
        let words = &mut self.editor.body.words;
        let start = words.len();
        for range in cluster.ranges {
            let entry = edges.partition_point(|edge| cfg.rank(edge.target) < cfg.rank(range.edge.target));
            words.resize(start + range.low.abs_diff(base) as usize, default_entry);
            words.resize(start + range.high.abs_diff(base) as usize + 1, entry as u64);
        }
        if words[start..].contains(&default_entry) {
            edges.push(self.default);
        }
        let entries = Span::new(start, words.len());
        self.editor.terminate(Op::TableJump(entries), &[index], &edges);
    }
}
