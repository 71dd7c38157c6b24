//! The graph that an interval is split on. Its *nodes* are use positions and the ends of blocks, and its *links* are
//! the code and the control-flow edges between them.

use cranelift_entity::EntityRef;
use dagr_containers::refill;
use smallvec::SmallVec;

use crate::regalloc::bundles::Bundles;
use crate::regalloc::interval::Interval;
use crate::regalloc::liveness::Liveness;
use crate::regalloc::point::{POINTS_PER_INST, Segment, USE, inst_index};
use crate::regalloc::use_position::{SIZE_COST, UsePosition, positions_from};
use crate::{Block, Function, NONE};

/// What holding a register costs other values, in loads for each instruction that runs meanwhile.
pub(super) const HOLDING_COST: f32 = 0.01;
/// What a move costs on a critical edge, where it needs a jump too.
const CRITICAL_EDGE_COST: f32 = 1.3;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub at: Segment,
    pub gain: f32,
    pub needs_register: bool,
    /// The link from the previous node in its block, or `NONE`.
    pub link: u32,
    /// The part of the split that has taken it, or `NONE`.
    pub part: u32,
}

impl Node {
    fn boundary(at: Segment) -> Self {
        Self { at, gain: 0.0, needs_register: false, link: NONE, part: NONE }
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

#[derive(Default)]
pub(super) struct SplitGraph {
    /// In the order of their points.
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    /// While the graph is built: for each block, the node at its start, or `NONE`.
    entry_nodes: Vec<u32>,
    /// The blocks that the interval is live out of, with the nodes at their ends.
    exit_nodes: Vec<(Block, u32)>,
}

impl SplitGraph {
    pub fn reset(&mut self, function: &Function) {
        refill(&mut self.entry_nodes, function.blocks.len(), NONE);
    }

    pub fn build(&mut self, function: &Function, liveness: &Liveness, bundles: &Bundles, interval: Interval) {
        self.nodes.clear();
        self.links.clear();
        self.exit_nodes.clear();
        let is_rematerialized = bundles.list[interval.bundle as usize].is_rematerialized();
        let mut entered = SmallVec::<[Block; 32]>::new();
        let mut found = SmallVec::<[Node; 16]>::new();
        for &segment in &bundles.segments[interval.segments.range()] {
            let mut positions = positions_from(bundles.use_positions.of(interval.bundle as usize), segment.start);
            let mut start = segment.start;
            // One turn for each block that the segment touches.
            while start < segment.end {
                let block = liveness.block_of_inst[inst_index(start)];
                let whole = Segment::of_block(function, block);
                let here = Segment { start, end: segment.end.min(whole.end) };
                let is_live_out = here.end == whole.end;

                found.clear();
                if here.start == whole.start {
                    self.entry_nodes[block.index()] = self.nodes.len() as u32;
                    entered.push(block);
                    found.push(Node::boundary(Segment::single(here.start)));
                }
                // The positions of one instruction are in no order, so this looks one instruction further.
                for position in positions.iter().take_while(|position| position.at.start < here.end + POINTS_PER_INST) {
                    if here.contains(position.at.start) {
                        found.push(Node::of_use(position, is_rematerialized));
                    }
                }
                let passed = positions.iter().take_while(|position| position.at.start < here.end).count();
                positions = &positions[passed..];
                if is_live_out {
                    let terminator_use = here.end - POINTS_PER_INST + USE;
                    found.push(Node::boundary(Segment { start: here.start.max(terminator_use), end: here.end }));
                }

                found.sort_unstable_by_key(|node| node.at.start);
                self.add_nodes(&found, function.blocks[block].place.frequency);
                if is_live_out {
                    self.exit_nodes.push((block, self.nodes.len() as u32 - 1));
                }
                start = here.end;
            }
        }
        self.link_blocks(function, liveness);
        for block in entered {
            self.entry_nodes[block.index()] = NONE;
        }
    }

    /// Whether the value stays in one part's register over a link.
    #[inline]
    pub fn is_inside_part(&self, link: &Link) -> bool {
        let part = self.nodes[link.from as usize].part;
        link.is_joined && part != NONE && part == self.nodes[link.to as usize].part
    }

    /// Adds and links the nodes of one segment within one block. Nodes that overlap become one.
    fn add_nodes(&mut self, found: &[Node], frequency: f32) {
        let first = self.nodes.len();
        for &node in found {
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
                    self.nodes.push(Node { link: self.links.len() as u32, ..node });
                    self.links.push(Link::new(to - 1, to, frequency, over));
                }
            }
        }
    }

    /// Adds a link for each control-flow edge that the interval is live across.
    fn link_blocks(&mut self, function: &Function, liveness: &Liveness) {
        for &(block, from) in &self.exit_nodes {
            for edge in function.edges_of(block) {
                let to = self.entry_nodes[edge.target.index()];
                if to != NONE {
                    let frequency = function.blocks[block].place.frequency * edge.probability;
                    let mut link = Link { is_edge: true, ..Link::new(from, to, frequency, Segment::default()) };
                    if function.blocks[block].edges.len() > 1 && liveness.predecessors.of(edge.target.index()).len() > 1
                    {
                        link.cut_cost *= CRITICAL_EDGE_COST;
                    }
                    self.links.push(link);
                }
            }
        }
    }
}
