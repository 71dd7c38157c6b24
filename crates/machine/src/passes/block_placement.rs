//! Block placement: puts the blocks in an order in which the common edges fall through, makes the branches fit that
//! order, and chooses the loops to align.
//!
//! Blocks are linked into chains along the hottest edges first, as Pettis and Hansen do.

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use crate::{
    Block, Edge, Function, Inst, Isa, Layout, NONE, Opcode, Operand, PlacedBlock, Traits, hottest_first,
    invert_condition,
};

/// Blocks that run less often than this, for each run of the function, go to its end.
const COLD: f32 = 1.0 / 500.0;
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
    to: Block,
    from: Block,
}

/// They sort into the order of the layout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    section: Section,
    rank: u32,
    first: Block,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Entry,
    Warm,
    Cold,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct BlockPlacer {
    /// For each block, a number that keeps it near its place in reverse postorder. `NONE` if it is unreachable.
    ranks: Vec<u32>,
    /// For each block, its neighbours in its chain, or `NONE`.
    next: Vec<u32>,
    previous: Vec<u32>,
    /// For the first and the last block of each chain, the other of the two.
    other_end: Vec<u32>,
    /// For each block, its index in the layout.
    positions: Vec<u32>,
    candidates: Vec<Candidate>,
    chains: Vec<Chain>,
    stack: Vec<Block>,
}

impl BlockPlacer {
    pub fn run(&mut self, function: &mut Function, isa: &Isa, optimize: bool, layout: &mut Layout) {
        self.rank_reachable(function);
        self.find_candidates(function, isa);
        self.link_chains(function.blocks.len());
        self.order_chains(function, layout);
        update_terminators(function, isa, layout);
        if optimize && !function.prefers_size {
            self.align_loops(function, layout);
        }
    }

    fn rank_reachable(&mut self, function: &Function) {
        refill(&mut self.ranks, function.blocks.len(), NONE);
        for (block, data) in &function.blocks {
            if block == Block::ENTRY || data.place.label.is_some() {
                self.ranks[block.index()] = block.as_u32();
                self.stack.push(block);
            }
        }
        while let Some(block) = self.stack.pop() {
            for &Edge { target, .. } in function.edges_of(block) {
                if self.ranks[target.index()] != NONE {
                    continue;
                }
                // A block that splits an edge has a high number, and belongs before its own target.
                let mut rank = target;
                if target > block
                    && let Some(onward) = function.edges_of(target).first()
                {
                    rank = rank.min(onward.target.max(block));
                }
                self.ranks[target.index()] = rank.as_u32();
                self.stack.push(target);
            }
        }
    }

    fn find_candidates(&mut self, function: &Function, isa: &Isa) {
        self.candidates.clear();
        for (from, data) in &function.blocks {
            if self.ranks[from.index()] == NONE {
                continue;
            }
            let traits = isa.inst(function.terminator(from).opcode).traits;
            if traits.contains(Traits::INDIRECT) {
                continue;
            }
            let is_branch = traits.contains(Traits::BRANCH);
            for edge in function.edges_of(from).iter().take(if is_branch { 2 } else { 1 }) {
                if function.blocks[edge.target].place.frequency < COLD && data.place.frequency >= COLD {
                    continue;
                }
                let is_back_edge = edge.target <= from && data.place.loop_depth > 0;
                let bias = if !is_branch {
                    JUMP_BIAS
                } else if is_back_edge {
                    BACK_EDGE_BIAS
                } else {
                    1.0
                };
                let weight = data.place.frequency * edge.probability * bias;
                self.candidates.push(Candidate { key: hottest_first(weight), to: edge.target, from });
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

    fn order_chains(&mut self, function: &Function, layout: &mut Layout) {
        self.chains.clear();
        for (first, data) in &function.blocks {
            let rank = self.ranks[first.index()];
            if rank == NONE || self.previous[first.index()] != NONE {
                continue;
            }
            let section = if first == Block::ENTRY {
                Section::Entry
            } else if data.place.frequency < COLD {
                Section::Cold
            } else {
                Section::Warm
            };
            self.chains.push(Chain { section, rank, first });
        }
        self.chains.sort_unstable();

        layout.order.clear();
        for chain in &self.chains {
            let mut block = chain.first.as_u32();
            while block != NONE {
                layout.order.push(PlacedBlock { block: Block::from_u32(block), is_aligned: false });
                block = self.next[block as usize];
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
