//! Puts the blocks in an order in which the common edges fall through, and makes the branches fit it.

use cranelift_entity::EntityRef;
use dagr_ir::refill;

use crate::repeats::Repeats;
use crate::{Block, Framing, Function, Isa, Opcode, Operand, Span, Traits, tails};

/// Blocks that run less often than this, for each run of the function, go to its end.
const COLD: f32 = 1.0 / 500.0;
/// A computed jump's block is copied into its predecessors up to this length, so that each copy is predicted apart.
const MAX_DISPATCH: usize = 12;
const NONE: u32 = u32::MAX;

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Layout {
    /// The blocks that can be reached, and for each whether a loop starts there that is worth aligning.
    pub order: Vec<(Block, bool)>,
    /// Where a jump to each block really leads.
    destinations: Vec<Block>,
    /// For each block, a number that keeps it near its place in reverse postorder. `NONE` if it is not reached.
    ranks: Vec<u32>,
    next: Vec<u32>,
    previous: Vec<u32>,
    /// For the first and the last block of each chain, the other of the two.
    ends: Vec<u32>,
    keys: Vec<(u32, u32, u32)>,
    stack: Vec<Block>,
    repeats: Repeats,
}

impl Layout {
    pub fn run(&mut self, function: &mut Function, isa: &Isa, optimize: bool) {
        // After a second return, control comes from a place that no edge shows.
        let may_tidy = optimize && !function.calls_returns_twice;
        if may_tidy {
            self.repeats.run(function, isa);
        }
        if function.watch.is_on {
            crate::track::run(function, isa);
        }
        // A line that only jumps should be a place to stop at.
        if optimize || !function.watch.is_on {
            self.skip_empty_blocks(function);
        }
        if may_tidy && !function.forbids_merging && tails::merge(function, isa) {
            self.skip_empty_blocks(function);
        }
        if optimize && !function.prefers_size {
            copy_tails(function, isa);
        }
        self.rank(function);
        self.chain(function, isa);
        self.sort_chains(function);
        self.fit_branches(function, isa);
        if optimize && !function.prefers_size {
            self.align_loops(function);
        }
    }

    /// The step of each instruction of a finished function, and whether it starts a block.
    pub fn steps<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = (u32, bool)> {
        self.order.iter().flat_map(|&(block, _)| {
            let (insts, data) = (function.insts_of(block).iter().filter(|inst| inst.is_step()), function.blocks[block]);
            insts.map(|inst| inst.origin).chain(data.jump.map(|_| data.origin)).zip((0..).map(|index| index == 0))
        })
    }

    fn skip_empty_blocks(&mut self, function: &mut Function) {
        self.destinations.clear();
        self.destinations.extend(function.blocks.keys());
        for block in function.blocks.keys().skip(1).rev() {
            let is_empty = function
                .insts_of(block)
                .iter()
                .all(|inst| matches!(inst.opcode, Opcode::JUMP | Opcode::UNDEFINED | Opcode::ARRIVE));
            if is_empty
                && function.blocks[block].place.label.is_none()
                && function.blocks[block].framing != Framing::Enters
            {
                self.destinations[block.index()] = self.destinations[function.edges_of(block)[0].target.index()];
            }
        }
        function.edges.iter_mut().for_each(|edge| edge.target = self.destinations[edge.target.index()]);
    }

    fn rank(&mut self, function: &Function) {
        refill(&mut self.ranks, function.blocks.len(), NONE);
        let roots = function.blocks.iter().filter(|(block, data)| block.index() == 0 || data.place.label.is_some());
        for (block, _) in roots {
            self.ranks[block.index()] = block.as_u32();
            self.stack.push(block);
        }
        while let Some(block) = self.stack.pop() {
            for edge in function.edges_of(block) {
                if self.ranks[edge.target.index()] == NONE {
                    // A block that the allocator put on an edge has a high number, and belongs before its target.
                    let beyond = function.edges_of(edge.target).first().filter(|_| edge.target > block);
                    let beyond = beyond.map_or(NONE, |next| next.target.as_u32().max(block.as_u32()));
                    self.ranks[edge.target.index()] = edge.target.as_u32().min(beyond);
                    self.stack.push(edge.target);
                }
            }
        }
    }

    /// Links blocks along the hottest edges first, as Pettis and Hansen do.
    fn chain(&mut self, function: &Function, isa: &Isa) {
        let count = function.blocks.len();
        refill(&mut self.next, count, NONE);
        refill(&mut self.previous, count, NONE);
        self.ends.clear();
        self.ends.extend(0..count as u32);
        self.keys.clear();
        for (block, data) in function.blocks.iter().filter(|(block, _)| self.ranks[block.index()] != NONE) {
            let terminator = function.terminator(block).opcode;
            let is_branch = isa.inst(terminator).traits.contains(Traits::BRANCH);
            if isa.inst(terminator).traits.contains(Traits::INDIRECT) {
                continue;
            }
            for edge in function.edges_of(block).iter().take(if is_branch { 2 } else { 1 }) {
                // Falling through saves a jump altogether, but only makes a branch cheaper. At a loop's bottom, the
                // branch back is the one to keep.
                let is_back = edge.target <= block && data.place.loop_depth > 0;
                let bias = if !is_branch {
                    1.2
                } else if is_back {
                    0.4
                } else {
                    1.0
                };
                let weight = data.place.frequency * edge.probability * bias;
                let cools = function.blocks[edge.target].place.frequency < COLD && data.place.frequency >= COLD;
                self.keys.extend((!cools).then_some((!weight.to_bits(), edge.target.as_u32(), block.as_u32())));
            }
        }
        self.keys.sort_unstable();
        for &(_, to, from) in &self.keys {
            if self.next[from as usize] == NONE && self.previous[to as usize] == NONE && self.ends[from as usize] != to
            {
                (self.next[from as usize], self.previous[to as usize]) = (to, from);
                let (first, last) = (self.ends[from as usize], self.ends[to as usize]);
                (self.ends[first as usize], self.ends[last as usize]) = (last, first);
            }
        }
    }

    fn sort_chains(&mut self, function: &Function) {
        self.keys.clear();
        for first in (0..self.ranks.len()).filter(|&block| self.ranks[block] != NONE && self.previous[block] == NONE) {
            let is_cold = function.blocks[Block::new(first)].place.frequency < COLD;
            self.keys.push((if first == 0 { 0 } else { 1 + u32::from(is_cold) }, self.ranks[first], first as u32));
        }
        self.keys.sort_unstable();
        self.order.clear();
        for &(.., first) in &self.keys {
            let chain = std::iter::successors(Some(first), |&block| {
                Some(self.next[block as usize]).filter(|&next| next != NONE)
            });
            self.order.extend(chain.map(|block| (Block::from_u32(block), false)));
        }
    }

    fn fit_branches(&self, function: &mut Function, isa: &Isa) {
        for (position, &(block, _)) in self.order.iter().enumerate() {
            let (next, terminator) = (self.order.get(position + 1).map(|next| next.0), function.terminator(block));
            let info = isa.inst(terminator.opcode);
            let jump = match *function.edges_of(block) {
                [mut taken, mut other] if info.traits.contains(Traits::BRANCH) && taken.target != other.target => {
                    let operands = &mut function.operands[terminator.operands.range()];
                    if Some(other.target) != next
                        && (Some(taken.target) == next || other.probability > taken.probability)
                    {
                        std::mem::swap(&mut taken, &mut other);
                        if let Operand::Imm(condition) = &mut operands[1] {
                            *condition ^= 1;
                        }
                    }
                    operands[0] = Operand::Block(taken.target);
                    Some(other.target)
                }
                [edge, ..] if terminator.opcode == Opcode::JUMP || info.traits.contains(Traits::BRANCH) => {
                    function.blocks[block].insts.end -= 1;
                    Some(edge.target)
                }
                [edge, ..] if !info.traits.contains(Traits::TERMINATOR) => Some(edge.target),
                _ => None,
            };
            let data = &mut function.blocks[block];
            (data.jump, data.origin) = (jump.filter(|_| jump != next), terminator.origin);
        }
    }

    /// Padding pays where jumps arrive much more often than the block before falls in.
    fn align_loops(&mut self, function: &Function) {
        let positions = &mut self.next;
        self.order.iter().enumerate().for_each(|(position, it)| positions[it.0.index()] = position as u32);
        for position in 0..self.order.len() {
            let (block, place) = (self.order[position].0, function.blocks[self.order[position].0].place);
            for edge in function.edges_of(block).iter().filter(|_| place.loop_depth > 0) {
                let (start, target) = (positions[edge.target.index()] as usize, function.blocks[edge.target].place);
                let frequency = place.frequency * edge.probability;
                if (1..=position).contains(&start) && frequency > 2.0 && frequency > 0.6 * target.frequency {
                    self.order[start].1 = true;
                }
            }
        }
    }
}

/// Replaces a jump to a short block that leaves the function, or that dispatches, by a copy of it.
fn copy_tails(function: &mut Function, isa: &Isa) {
    for block in function.blocks.keys() {
        if function.terminator(block).opcode != Opcode::JUMP {
            continue;
        }
        let target = function.edges_of(block)[0].target;
        let (tail, traits) = (function.blocks[target], isa.inst(function.terminator(target).opcode).traits);
        let limit = match traits {
            _ if tail.framing == Framing::Enters => 0,
            _ if traits.contains(Traits::EXIT) && tail.framing == Framing::Outside => 2,
            _ if traits.contains(Traits::INDIRECT) && !function.has_jump_table(target) => MAX_DISPATCH,
            _ => 0,
        };
        if tail.insts.len() <= limit && function.can_duplicate(function.insts_of(target)) {
            let (own, start) = (function.blocks[block].insts, function.insts.len());
            function.insts.extend_from_within(own.start as usize..own.end as usize - 1);
            function.copy_insts(tail.insts);
            // A computed jump leads to labels, which count as reached, so its copies can do without edges.
            let data = &mut function.blocks[block];
            (data.insts, data.edges) = (Span::new(start, function.insts.len()), Span::default());
        }
    }
}
