//! Trims the regions of a split. Clustering takes in whatever its hot links reach, and this gives back each node at the
//! border that saves nothing, such as one between a reload and the next call.

use dagr_containers::Groups;

use super::graph::{HOLDING_COST, SplitGraph};
use crate::NONE;

/// Costs that differ by less than this share of their sum count as equal.
const TOLERANCE: f32 = 1e-3;
/// A node with more links stays. Each neighbour that goes has it weighed again, so the cost needs a bound.
const MAX_LINKS: usize = 32;

#[derive(Default)]
pub(super) struct Trimmer {
    /// For each node, the links that start or end there.
    links: Groups<u32>,
    worklist: Vec<u32>,
}

impl Trimmer {
    pub fn index_links(&mut self, graph: &SplitGraph) {
        let ends =
            graph.links.iter().zip(0..).flat_map(|(link, index)| [link.from, link.to].map(|end| (end as usize, index)));
        self.links.fill(graph.nodes.len(), ends);
    }

    /// For the parts from `first_part` on.
    pub fn trim(&mut self, graph: &mut SplitGraph, first_part: u32, spill_cost: f32) {
        let is_new = |part: u32| part != NONE && part >= first_part;
        for link in graph.links.iter().filter(|link| !graph.is_inside_part(link)) {
            self.worklist
                .extend([link.from, link.to].into_iter().filter(|&end| is_new(graph.nodes[end as usize].part)));
        }
        while let Some(node) = self.worklist.pop() {
            if graph.nodes[node as usize].part == NONE || self.is_worth_keeping(graph, node, spill_cost) {
                continue;
            }
            for &index in self.links.of(node as usize) {
                let link = &graph.links[index as usize];
                if graph.is_inside_part(link) {
                    self.worklist.push(if link.from == node { link.to } else { link.from });
                }
            }
            graph.nodes[node as usize].part = NONE;
        }
    }

    /// Between equal costs, it chooses the fewer moves, and then the smaller region.
    fn is_worth_keeping(&self, graph: &SplitGraph, node: u32, spill_cost: f32) -> bool {
        let links = self.links.of(node as usize);
        if links.len() > MAX_LINKS {
            return true;
        }
        let mut cost_with = 0.0;
        let mut cost_without = graph.nodes[node as usize].saving();
        let mut extra_moves_without = 0.0;
        for &index in links {
            let link = &graph.links[index as usize];
            let is_incoming = link.to == node;
            if graph.is_inside_part(link) {
                let share = if is_incoming { spill_cost } else { 1.0 };
                cost_with += HOLDING_COST * link.held_insts() * link.frequency;
                cost_without += share * link.cut_cost;
                extra_moves_without += share;
            } else {
                let share = if is_incoming { 1.0 } else { spill_cost };
                cost_with += share * link.cut_cost;
                extra_moves_without -= share;
            }
        }
        if (cost_without - cost_with).abs() > TOLERANCE * (cost_without + cost_with).abs() {
            return cost_without > cost_with;
        }
        extra_moves_without > TOLERANCE
    }
}
