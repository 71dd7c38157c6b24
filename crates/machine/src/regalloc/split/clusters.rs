//! Chooses the regions of a split by hierarchical clustering.
//!
//! Links are joined from the hottest down, as in Kruskal's algorithm. Of all the clusters that this forms on the way,
//! those that save the most are chosen.

use super::graph::{EXCLUDED, HOLDING_COST, Link, SplitGraph};
use crate::regalloc::point::{MAX_IDLE, Segment};
use crate::{NONE, hottest_first};

const ROUNDING_MARGIN: f32 = 1.001;

/// A node, which has the same index, or two clusters joined.
#[derive(Clone, Copy)]
struct Cluster {
    /// The cluster that it was joined into.
    parent: u32,
    /// A cluster further up, for finding the root quickly.
    ancestor: u32,
    /// What it saves as one part.
    saving_whole: f32,
    /// What the best parts inside it save.
    saving_apart: f32,
    /// The most that it could still gain from the links that have yet to be tried.
    potential: f32,
    part: u32,
}

impl Cluster {
    fn new(saving_whole: f32, saving_apart: f32) -> Self {
        Self { parent: NONE, ancestor: NONE, saving_whole, saving_apart, potential: 0.0, part: NONE }
    }

    /// Even with all its remaining links it would only take from a larger part, like a loop that is full of calls.
    fn is_burden(&self) -> bool {
        self.saving_whole + self.potential * ROUNDING_MARGIN < self.saving_apart
    }

    /// A part that saves nothing is better not made.
    fn is_better_whole(&self) -> bool {
        self.saving_whole > self.saving_apart * ROUNDING_MARGIN + 1e-9
    }
}

#[derive(Default)]
pub(super) struct Clustering {
    /// The links that may be joined. Each has its index in the low half, and its rank by frequency in the high.
    link_order: Vec<u64>,
    clusters: Vec<Cluster>,
}

impl Clustering {
    /// Makes parts of the nodes that no part has yet, away from what `is_blocked`. They are numbered from `part_count`.
    pub fn choose_parts(
        &mut self,
        graph: &mut SplitGraph,
        part_count: &mut u32,
        spill_cost: f32,
        may_cross_edges: bool,
        is_blocked: impl Fn(Segment) -> bool,
    ) {
        self.clusters.clear();
        self.clusters.extend(graph.nodes.iter().map(|node| {
            let is_excluded = node.part != NONE || is_blocked(node.at);
            Cluster::new(if is_excluded { EXCLUDED } else { node.saving() }, 0.0)
        }));
        // At first every link is cut.
        self.link_order.clear();
        for (link, index) in graph.links.iter_mut().zip(0..) {
            let [from, to] = [link.from as usize, link.to as usize];
            self.clusters[from].saving_whole -= spill_cost * link.cut_cost;
            self.clusters[to].saving_whole -= link.cut_cost;
            if self.clusters[from].saving_whole == EXCLUDED || self.clusters[to].saving_whole == EXCLUDED {
                continue;
            }
            link.is_joined = match link.over.length() {
                0 => may_cross_edges || !link.is_edge,
                length => length <= MAX_IDLE && !is_blocked(link.over),
            };
            if link.is_joined {
                self.link_order.push(u64::from(hottest_first(link.frequency)) << 32 | index);
                self.clusters[from].potential += link.cut_cost * (1.0 + spill_cost);
                self.clusters[to].potential += link.cut_cost * (1.0 + spill_cost);
            }
        }

        self.link_order.sort_unstable();
        for position in 0..self.link_order.len() {
            let link = &mut graph.links[self.link_order[position] as u32 as usize];
            link.is_joined = self.try_join(link, spill_cost);
        }
        self.number_parts(graph, part_count);
    }

    #[inline]
    fn try_join(&mut self, link: &Link, spill_cost: f32) -> bool {
        let roots = [self.root(link.from), self.root(link.to)];
        let has_burden = roots.iter().any(|&root| self.clusters[root as usize].is_burden());
        let moves_cost = link.cut_cost * (1.0 + spill_cost);
        for root in roots {
            self.clusters[root as usize].potential -= moves_cost;
        }
        let saving = moves_cost - HOLDING_COST * link.held_insts() * link.frequency;
        if roots[0] == roots[1] {
            self.clusters[roots[0] as usize].saving_whole += saving;
            return true;
        }
        if has_burden {
            return false;
        }
        let index = self.clusters.len() as u32;
        let mut joined = Cluster::new(saving, 0.0);
        for root in roots {
            let side = &mut self.clusters[root as usize];
            side.parent = index;
            side.ancestor = index;
            joined.saving_whole += side.saving_whole;
            joined.saving_apart += side.saving_whole.max(side.saving_apart);
            joined.potential += side.potential;
        }
        self.clusters.push(joined);
        true
    }

    fn root(&mut self, mut cluster: u32) -> u32 {
        while self.clusters[cluster as usize].ancestor != NONE {
            let above = self.clusters[cluster as usize].ancestor;
            let further = self.clusters[above as usize].ancestor;
            if further != NONE {
                self.clusters[cluster as usize].ancestor = further;
            }
            cluster = above;
        }
        cluster
    }

    /// From the roots down, makes a part of each cluster that is better whole and is inside no other such.
    fn number_parts(&mut self, graph: &mut SplitGraph, part_count: &mut u32) {
        for index in (0..self.clusters.len()).rev() {
            let cluster = self.clusters[index];
            let mut part = self.clusters.get(cluster.parent as usize).map_or(NONE, |parent| parent.part);
            if part == NONE && cluster.is_better_whole() {
                part = *part_count;
                *part_count += 1;
            }
            self.clusters[index].part = part;
            if let Some(node) = graph.nodes.get_mut(index)
                && node.part == NONE
            {
                node.part = part;
            }
        }
    }
}
