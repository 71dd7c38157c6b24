//! Block placement: puts the blocks in an order in which the common edges fall through, makes the branches fit that
//! order, and chooses the loops to align.
//!
//! Blocks are linked into chains along the hottest edges first, as Pettis and Hansen do. The frequencies are mostly
//! guesses, so outside small loops a chain leaves reverse postorder only for an edge that is much the likeliest. That
//! keeps both sides of a branch near it.

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use crate::{
    Block, Edge, Function, Inst, Isa, Layout, NONE, Opcode, Operand, PlacedBlock, Traits, hottest_first,
    invert_condition,
};

/// Only a block that runs less often than this, for each run of the function, can be cold and go to its end.
const COLD: f32 = 1.0 / 500.0;
/// An edge is rare if it is taken less often than this, against an even share among its block's edges.
const RARE: f32 = 0.02;
/// An edge that brings this share of its target's runs may fall through even if that takes other blocks out of line.
const MAIN_ENTRY_SHARE: f32 = 0.75;
/// In a loop of up to this many blocks, any edge may.
const SMALL_LOOP: u32 = 8;
/// Falling through saves a jump altogether, but only makes a conditional branch cheaper.
const JUMP_BIAS: f32 = 1.2;
/// At the bottom of a loop, the branch back is the one to keep.
const BACK_EDGE_BIAS: f32 = 0.4;
/// A loop is aligned if a back edge runs more often than this, and brings more than this share of its target's runs.
const ALIGNED_FREQUENCY: f32 = 2.0;
const ALIGNED_SHARE: f32 = 0.6;

/// An edge that could fall through. They sort hottest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    key: u32,
    /// That of `to`.
    rank: u32,
    to: Block,
    from: Block,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct BlockPlacer {
    /// The reachable blocks, in reverse postorder.
    order: Vec<Block>,
    /// For each block, its index in `order`. `NONE` if it is unreachable or has been placed.
    ranks: Vec<u32>,
    is_warm: Vec<bool>,
    /// For each loop's header, how many warm blocks the loop has outside its inner loops.
    loop_sizes: Vec<u32>,
    /// For each block, its neighbours in its chain, or `NONE`.
    next: Vec<u32>,
    previous: Vec<u32>,
    /// For the first and the last block of each chain, the other of the two.
    other_end: Vec<u32>,
    /// For each block, its index in the layout.
    positions: Vec<u32>,
    candidates: Vec<Candidate>,
    /// Each block of the search, with how many of its edges it has followed.
    stack: Vec<(Block, usize)>,
}

impl BlockPlacer {
    pub fn run(&mut self, function: &mut Function, isa: &Isa, optimize: bool, layout: &mut Layout) {
        self.rank_reachable(function);
        self.survey(function);
        self.find_candidates(function, isa);
        self.link_chains(function.blocks.len());
        self.order_chains(layout);
        update_terminators(function, isa, layout);
        if optimize && !function.prefers_size {
            self.align_loops(function, layout);
        }
    }

    /// Numbers the reachable blocks in a reverse postorder that has the likelier side of each branch first.
    fn rank_reachable(&mut self, function: &Function) {
        refill(&mut self.ranks, function.blocks.len(), NONE);
        self.order.clear();
        for (root, data) in &function.blocks {
            if (root == Block::ENTRY || data.place.label.is_some()) && self.ranks[root.index()] == NONE {
                let start = self.order.len();
                self.append_postorder(function, root);
                self.order[start..].reverse();
            }
        }
        for (&block, rank) in self.order.iter().zip(0..) {
            self.ranks[block.index()] = rank;
        }
    }

    fn append_postorder(&mut self, function: &Function, root: Block) {
        self.ranks[root.index()] = 0;
        self.stack.push((root, 0));
        while let Some((block, visited)) = self.stack.last_mut() {
            // What is visited last comes first.
            let next = match *function.edges_of(*block) {
                [first, second] if goes_before(first, second) => [second, first].get(*visited).copied(),
                [first, second] => [first, second].get(*visited).copied(),
                ref edges => edges.iter().rev().nth(*visited).copied(),
            };
            *visited += 1;
            match next {
                Some(edge) if self.ranks[edge.target.index()] == NONE => {
                    self.ranks[edge.target.index()] = 0;
                    self.stack.push((edge.target, 0));
                }
                Some(_) => {}
                None => self.order.extend(self.stack.pop().map(|(block, _)| block)),
            }
        }
    }

    /// A block is cold if it seldom runs and only rare edges or cold blocks lead to it.
    fn survey(&mut self, function: &Function) {
        refill(&mut self.is_warm, function.blocks.len(), false);
        refill(&mut self.loop_sizes, function.blocks.len(), 0);
        for &block in &self.order {
            let place = function.blocks[block].place;
            if block == Block::ENTRY || place.frequency >= COLD {
                self.is_warm[block.index()] = true;
            }
            if !self.is_warm[block.index()] {
                continue;
            }
            if let Some(header) = place.loop_header {
                self.loop_sizes[header.index()] += 1;
            }
            let edges = function.edges_of(block);
            for edge in edges.iter().filter(|edge| edge.probability * edges.len() as f32 > RARE) {
                self.is_warm[edge.target.index()] = true;
            }
        }
    }

    fn find_candidates(&mut self, function: &Function, isa: &Isa) {
        self.candidates.clear();
        // The next block in the order, among the cold ones and among the warm ones.
        let mut following = [None; 2];
        for &from in self.order.iter().rev() {
            let is_warm = self.is_warm[from.index()];
            let next = following[usize::from(is_warm)].replace(from);
            let traits = isa.inst(function.terminator(from).opcode).traits;
            if traits.contains(Traits::INDIRECT) {
                continue;
            }
            let place = function.blocks[from].place;
            let is_in_small_loop =
                is_warm && place.loop_header.is_some_and(|header| self.loop_sizes[header.index()] <= SMALL_LOOP);
            let is_branch = traits.contains(Traits::BRANCH);
            for edge in function.edges_of(from).iter().take(if is_branch { 2 } else { 1 }) {
                let to = edge.target;
                let frequency = place.frequency * edge.probability;
                let is_back_edge = self.ranks[to.index()] <= self.ranks[from.index()] && place.loop_depth > 0;
                let is_main_entry = frequency >= MAIN_ENTRY_SHARE * function.blocks[to].place.frequency;
                let may_fall_through = Some(to) == next || is_main_entry || is_back_edge || is_in_small_loop;
                if !may_fall_through || is_warm != self.is_warm[to.index()] || to == Block::ENTRY {
                    continue;
                }
                let bias = if !is_branch {
                    JUMP_BIAS
                } else if is_back_edge {
                    BACK_EDGE_BIAS
                } else {
                    1.0
                };
                let rank = self.ranks[to.index()];
                self.candidates.push(Candidate { key: hottest_first(frequency * bias), rank, to, from });
            }
        }
        self.candidates.sort_unstable();
    }

    fn link_chains(&mut self, block_count: usize) {
        refill(&mut self.next, block_count, NONE);
        refill(&mut self.previous, block_count, NONE);
        self.other_end.clear();
        self.other_end.extend(0..block_count as u32);
        for &Candidate { from, to, .. } in &self.candidates {
            let joins_ends = self.next[from.index()] == NONE && self.previous[to.index()] == NONE;
            if !joins_ends || self.other_end[from.index()] == to.as_u32() {
                continue;
            }
            self.next[from.index()] = to.as_u32();
            self.previous[to.index()] = from.as_u32();
            let first = self.other_end[from.index()];
            let last = self.other_end[to.index()];
            self.other_end[first as usize] = last;
            self.other_end[last as usize] = first;
        }
    }

    /// Each chain goes where the first of its blocks is in the order, and the cold ones after all others.
    fn order_chains(&mut self, layout: &mut Layout) {
        layout.order.clear();
        for is_warm in [true, false] {
            for &member in &self.order {
                if self.is_warm[member.index()] != is_warm || self.ranks[member.index()] == NONE {
                    continue;
                }
                let mut block = member.as_u32();
                while self.previous[block as usize] != NONE {
                    block = self.previous[block as usize];
                }
                while block != NONE {
                    layout.order.push(PlacedBlock { block: Block::from_u32(block), is_aligned: false });
                    self.ranks[block as usize] = NONE;
                    block = self.next[block as usize];
                }
            }
        }
    }

    /// Padding pays where jumps arrive much more often than the block before falls through.
    fn align_loops(&mut self, function: &Function, layout: &mut Layout) {
        self.positions.resize(function.blocks.len(), NONE);
        for (position, block) in layout.blocks().enumerate() {
            self.positions[block.index()] = position as u32;
        }
        for position in 0..layout.order.len() {
            let block = layout.order[position].block;
            let place = function.blocks[block].place;
            if place.loop_depth == 0 {
                continue;
            }
            for edge in function.edges_of(block) {
                let start = self.positions[edge.target.index()] as usize;
                let frequency = place.frequency * edge.probability;
                if (1..=position).contains(&start)
                    && frequency > ALIGNED_FREQUENCY
                    && frequency > ALIGNED_SHARE * function.blocks[edge.target].place.frequency
                {
                    layout.order[start].is_aligned = true;
                }
            }
        }
    }
}

/// The likelier edge comes first, or else the order of the source decides.
fn goes_before(edge: Edge, other: Edge) -> bool {
    if edge.probability == other.probability {
        edge.target < other.target
    } else {
        edge.probability > other.probability
    }
}

/// Gives branches their targets, and replaces plain jumps by [`BlockData::jump`](crate::BlockData::jump).
fn update_terminators(function: &mut Function, isa: &Isa, layout: &Layout) {
    for (position, block) in layout.blocks().enumerate() {
        let next = layout.order.get(position + 1).map(|placed| placed.block);
        let terminator = function.terminator(block);
        let traits = isa.inst(terminator.opcode).traits;
        let goes_on_to = match *function.edges_of(block) {
            [taken, other] if traits.contains(Traits::BRANCH) && taken.target != other.target => {
                Some(update_branch(function, terminator, taken, other, next))
            }
            [edge, ..] if terminator.opcode == Opcode::JUMP || traits.contains(Traits::BRANCH) => {
                function.blocks[block].insts.end -= 1;
                Some(edge.target)
            }
            [edge, ..] if !traits.contains(Traits::TERMINATOR) => Some(edge.target),
            _ => None,
        };
        let data = &mut function.blocks[block];
        data.jump = if goes_on_to == next { None } else { goes_on_to };
        data.origin = terminator.origin;
    }
}

/// Reverses the branch if it then falls through, or else reaches the likelier block in one step. Tells where control
/// goes when it is not taken.
fn update_branch(
    function: &mut Function,
    branch: Inst,
    mut taken: Edge,
    mut other: Edge,
    next: Option<Block>,
) -> Block {
    let operands = &mut function.operands[branch.operands.range()];
    if Some(other.target) != next && (Some(taken.target) == next || other.probability > taken.probability) {
        std::mem::swap(&mut taken, &mut other);
        if let Operand::Imm(condition) = &mut operands[1] {
            *condition = invert_condition(*condition);
        }
    }
    operands[0] = Operand::Block(taken.target);
    other.target
}
