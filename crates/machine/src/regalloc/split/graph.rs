//! The graph that an interval is split on. Its *nodes* are use positions and the ends of blocks, and its *links* are
//! the code and the control-flow edges between them. Short blocks that the value only passes through are one node
//! together, where they follow one another.

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use super::scope::Scope;
use crate::regalloc::bundles::Bundles;
use crate::regalloc::interval::Interval;
use crate::regalloc::liveness::Liveness;
use crate::regalloc::point::{POINTS_PER_INST, Point, Segment, USE, any_contains, inst_index};
use crate::regalloc::use_position::{SIZE_COST, UsePosition, positions_from};
use crate::{Block, Function, NONE};

/// What holding a register costs other values, in loads for each instruction that runs meanwhile.
pub(super) const HOLDING_COST: f32 = 0.01;
/// What a move costs on a critical edge, where it needs a jump too.
const CRITICAL_EDGE_COST: f32 = 1.3;
/// A longer block has a node at each end, even if the value is not used in it.
const MAX_NODE_LENGTH: Point = 32 * POINTS_PER_INST;
/// Blocks share a node up to this length. A value cannot change its place between them.
const MAX_JOINED_LENGTH: Point = 64 * POINTS_PER_INST;
/// Their frequencies differ by this factor at most, so that a call on a rare path does not cost the common one.
const MAX_JOINED_RATIO: f32 = 8.0;

/// The gain of a node that cannot be in any part.
pub(super) const EXCLUDED: f32 = f32::NEG_INFINITY;
/// The node that stands for all the blocks that are out of the [`Scope`].
const OUTSIDE: u32 = 0;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub at: Segment,
    pub gain: f32,
    /// What it costs to keep a register through it.
    pub holding_cost: f32,
    pub needs_register: bool,
    /// The link from the previous node in its block, or `NONE`.
    pub link: u32,
    /// The part of the split that has taken it, or `NONE`.
    pub part: u32,
}

impl Node {
    fn boundary(at: Segment) -> Self {
        Self { at, gain: 0.0, holding_cost: 0.0, needs_register: false, link: NONE, part: NONE }
    }

    fn of_block(at: Segment, frequency: f32) -> Self {
        Self { holding_cost: HOLDING_COST * (at.length() / POINTS_PER_INST) as f32 * frequency, ..Self::boundary(at) }
    }

    /// What it saves to have the value in a register here.
    #[inline]
    pub fn saving(&self) -> f32 {
        self.gain - self.holding_cost
    }

    fn of_use(position: &UsePosition, is_rematerialized: bool) -> Self {
        Self {
            gain: position.gain(is_rematerialized),
            needs_register: position.needs_register(is_rematerialized),
            ..Self::boundary(position.at)
        }
    }
}

/// A link that is cut costs a spill or a reload each time it runs.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub from: u32,
    pub to: u32,
    pub frequency: f32,
    /// What a reload costs here.
    pub cut_cost: f32,
    /// The points between its nodes. It is empty for a control-flow edge.
    pub over: Segment,
    pub is_edge: bool,
    pub is_joined: bool,
}

impl Link {
    fn new(from: u32, to: u32, frequency: f32, over: Segment) -> Self {
        Self { from, to, frequency, cut_cost: frequency + SIZE_COST, over, is_edge: false, is_joined: false }
    }

    #[inline]
    pub fn held_insts(&self) -> f32 {
        (self.over.length() / POINTS_PER_INST) as f32
    }
}

/// Code within one block that the value is live through.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub over: Segment,
    /// What a reload costs here.
    pub cut_cost: f32,
}

#[derive(Default)]
pub(super) struct SplitGraph {
    /// In the order of their points.
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    pub stretches: Vec<Stretch>,
    scope: Scope,
    /// The end of the last node, if that stands for blocks which the value only passes through.
    passed_through: Option<Point>,
    /// While the graph is built: for each block, the node at its start, or `NONE`.
    entry_nodes: Vec<u32>,
    /// The blocks that have such a node.
    entered: Vec<Block>,
    /// For each of those blocks, how often it is entered other than by a link.
    unlinked_frequencies: Vec<f32>,
    /// The blocks that the interval is live out of, with the nodes at their ends.
    exit_nodes: Vec<(Block, u32)>,
    /// The nodes of the current block.
    found: Vec<Node>,
}

impl SplitGraph {
    pub fn reset(&mut self, function: &Function) {
        refill(&mut self.entry_nodes, function.blocks.len(), NONE);
        refill(&mut self.unlinked_frequencies, function.blocks.len(), 0.0);
        self.scope.reset();
    }

    /// Without `has_regions`, it has only the nodes of the blocks with use positions, and no links between blocks.
    pub fn build(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        bundles: &Bundles,
        interval: Interval,
        has_regions: bool,
    ) {
        self.nodes.clear();
        self.nodes.push(Node { gain: EXCLUDED, ..Node::boundary(Segment::single(0)) });
        self.links.clear();
        self.stretches.clear();
        self.exit_nodes.clear();
        self.passed_through = None;
        let is_rematerialized = bundles.list[interval.bundle as usize].is_rematerialized();
        let segments = &bundles.segments[interval.segments.range()];
        let mut positions = bundles.use_positions(interval.bundle);
        if has_regions {
            self.scope.choose(function, liveness, segments, positions);
        } else {
            self.scope.choose_near_uses(function, liveness, segments, positions, 0);
        }
        for index in 0..self.scope.segments.len() {
            let segment = self.scope.segments[index];
            positions = positions_from(positions, segment.start);
            let mut start = segment.start;
            // One turn for each block that the segment touches.
            while start < segment.end {
                let block = liveness.block_of_inst[inst_index(start)];
                let here = Segment { start, end: segment.end.min(Segment::of_block(function, block).end) };
                self.found.clear();
                while let [position, later @ ..] = positions
                    && position.at.start < here.end
                {
                    self.found.push(Node::of_use(position, is_rematerialized));
                    positions = later;
                }
                self.add_block(function, liveness, block, here);
                start = here.end;
            }
        }
        if has_regions {
            self.link_blocks(function, liveness, segments);
        }
        for block in self.entered.drain(..) {
            self.entry_nodes[block.index()] = NONE;
        }
    }

    /// Adds the piece `here` of a block, whose use positions have been found.
    #[inline]
    fn add_block(&mut self, function: &Function, liveness: &Liveness, block: Block, here: Segment) {
        let whole = Segment::of_block(function, block);
        let frequency = function.blocks[block].place.frequency;
        let is_live_in = here.start == whole.start;
        let is_live_out = here.end == whole.end;
        let is_passed_through = is_live_in && is_live_out && self.found.is_empty() && here.length() <= MAX_NODE_LENGTH;
        let joins_previous = is_passed_through
            && self.passed_through == Some(here.start)
            && can_join(function, liveness, self.nodes[self.nodes.len() - 1].at, block);
        self.passed_through = if is_passed_through { Some(here.end) } else { None };
        if is_live_in {
            let entry_node = if joins_previous { self.nodes.len() - 1 } else { self.nodes.len() };
            self.entry_nodes[block.index()] = entry_node as u32;
            self.unlinked_frequencies[block.index()] = frequency;
            self.entered.push(block);
        }
        if joins_previous && let (Some(node), Some(stretch)) = (self.nodes.last_mut(), self.stretches.last_mut()) {
            node.at.end = here.end;
            node.holding_cost += Node::of_block(here, frequency).holding_cost;
            stretch.over.end = here.end;
            stretch.cut_cost = stretch.cut_cost.max(frequency + SIZE_COST);
        } else if is_passed_through {
            self.nodes.push(Node::of_block(here, frequency));
            self.stretches.push(Stretch { over: here, cut_cost: frequency + SIZE_COST });
        } else {
            if is_live_in {
                self.found.push(Node::boundary(Segment::single(here.start)));
            }
            if is_live_out {
                let terminator_use = here.end - POINTS_PER_INST + USE;
                self.found.push(Node::boundary(Segment { start: here.start.max(terminator_use), end: here.end }));
            }
            self.found.sort_unstable_by_key(|node| node.at.start);
            self.add_found_nodes(frequency);
        }
        if is_live_out {
            self.exit_nodes.push((block, self.nodes.len() as u32 - 1));
        }
    }

    /// Whether the value stays in one part's register over a link.
    #[inline]
    pub fn is_inside_part(&self, link: &Link) -> bool {
        let part = self.nodes[link.from as usize].part;
        link.is_joined && part != NONE && part == self.nodes[link.to as usize].part
    }

    /// Adds and links the nodes of one segment within one block. Nodes that overlap become one.
    fn add_found_nodes(&mut self, frequency: f32) {
        let first = self.nodes.len();
        for &node in &self.found {
            let to = self.nodes.len() as u32;
            match self.nodes[first..].last_mut() {
                None => self.nodes.push(node),
                Some(last) if node.at.start < last.at.end => {
                    last.at.end = last.at.end.max(node.at.end);
                    last.gain += node.gain;
                    last.needs_register |= node.needs_register;
                }
                Some(last) => {
                    let over = Segment { start: last.at.end, end: node.at.start };
                    let with_nodes = Segment { start: last.at.start, end: node.at.end };
                    self.stretches.push(Stretch { over: with_nodes, cut_cost: frequency + SIZE_COST });
                    self.nodes.push(Node { link: self.links.len() as u32, ..node });
                    self.links.push(Link::new(to - 1, to, frequency, over));
                }
            }
        }
    }

    /// Adds a link for each control-flow edge that the interval, with these segments, is live across.
    fn link_blocks(&mut self, function: &Function, liveness: &Liveness, segments: &[Segment]) {
        let is_partial = self.scope.segments != segments;
        let edge_link =
            |from, to, frequency| Link { is_edge: true, ..Link::new(from, to, frequency, Segment::default()) };
        for &(block, from) in &self.exit_nodes {
            let edges = function.edges_of(block);
            for edge in edges {
                let mut to = self.entry_nodes[edge.target.index()];
                if to == NONE {
                    if !is_partial || !any_contains(segments, Segment::of_block(function, edge.target).start) {
                        continue;
                    }
                    to = OUTSIDE;
                }
                let mut link = edge_link(from, to, function.blocks[block].place.frequency * edge.probability);
                self.unlinked_frequencies[edge.target.index()] -= link.frequency;
                // The edge lies within a node of several blocks.
                if from == to && edge.target != block {
                    continue;
                }
                if edges.len() > 1 && liveness.predecessors.of(edge.target.index()).len() > 1 {
                    link.cut_cost *= CRITICAL_EDGE_COST;
                }
                self.links.push(link);
            }
        }
        if !is_partial {
            return;
        }
        for &block in &self.entered {
            let to = self.entry_nodes[block.index()];
            let is_outside = |&from: &Block| {
                let last = Segment::of_block(function, from).end - 1;
                !any_contains(&self.scope.segments, last) && any_contains(segments, last)
            };
            if liveness.predecessors.of(block.index()).iter().any(is_outside) {
                self.links.push(edge_link(OUTSIDE, to, self.unlinked_frequencies[block.index()].max(0.0)));
            }
        }
    }
}

/// Whether a block may join the node for the blocks just before it, which lie at `node`.
#[inline]
fn can_join(function: &Function, liveness: &Liveness, node: Segment, block: Block) -> bool {
    let before = function.blocks[Block::new(block.index() - 1)].place;
    let place = function.blocks[block].place;
    let is_inside = |&from: &Block| node.contains(Segment::of_block(function, from).start);
    Segment::of_block(function, block).end - node.start <= MAX_JOINED_LENGTH
        && before.loop_header == place.loop_header
        && before.frequency.max(place.frequency) <= MAX_JOINED_RATIO * before.frequency.min(place.frequency)
        && liveness.predecessors.of(block.index()).iter().any(is_inside)
}
