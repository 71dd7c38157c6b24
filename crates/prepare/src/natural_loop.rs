//! One natural loop, with its header, latches, preheader and exits, and the values that it defines.
//!
//! As in the control-flow graph, blocks are named by their ranks, so a [`Loop`] holds until that is computed again.
//! Instructions may be moved and added meanwhile.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cfg, Op, Value, refill};

use crate::LoopInfo;

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    /// The ranks of its blocks, those of inner loops included, in ascending order. The header is first.
    pub members: &'a [u32],
    pub cfg: &'a Cfg,
    info: &'a LoopInfo,
}

impl LoopInfo {
    /// Each loop comes before those around it.
    pub fn inner_first<'a>(&'a self, cfg: &'a Cfg) -> impl DoubleEndedIterator<Item = Loop<'a>> {
        self.loops().map(move |members| Loop { members, cfg, info: self })
    }
}

impl<'a> Loop<'a> {
    pub fn header_rank(self) -> u32 {
        self.members[0]
    }

    pub fn header(self) -> Block {
        self.block(self.header_rank())
    }

    pub fn block(self, rank: u32) -> Block {
        self.cfg.order[rank as usize]
    }

    /// In reverse postorder.
    pub fn blocks(self) -> impl Iterator<Item = Block> + 'a {
        self.members.iter().map(move |&rank| self.block(rank))
    }

    pub fn insts(self, body: &'a Body) -> impl Iterator<Item = Value> + 'a {
        self.blocks().flat_map(|block| body.insts_of(block).iter().copied())
    }

    pub fn contains(self, block: Block) -> bool {
        self.info.contains(self.header_rank(), self.cfg.rank(block))
    }

    /// The ranks of the blocks that enter the loop, once for each edge.
    pub fn entering(self) -> &'a [u32] {
        self.header_predecessors().0
    }

    /// The ranks of the blocks that lead back to the header, once for each edge.
    pub fn latches(self) -> &'a [u32] {
        self.header_predecessors().1
    }

    fn header_predecessors(self) -> (&'a [u32], &'a [u32]) {
        let predecessors = self.cfg.predecessors(self.header_rank());
        predecessors.split_at(predecessors.partition_point(|&from| from < self.header_rank()))
    }

    /// Whether the header is also an entry of an irreducible cycle around the loop. No pass changes such a loop.
    pub fn is_in_irreducible_cycle(self) -> bool {
        self.latches().iter().any(|&from| !self.cfg.dominates(self.header_rank(), from))
    }

    /// The only block that enters the loop, if it leads nowhere else. Code at its end runs once, just before the loop.
    pub fn preheader(self, body: &Body) -> Option<Block> {
        let &[from] = self.entering() else { return None };
        let block = self.block(from);
        let is_preheader = body[body.terminator(block)].op == Op::Jump && !self.is_in_irreducible_cycle();
        if is_preheader { Some(block) } else { None }
    }

    /// Whether a block of the loop has an edge out of it.
    pub fn is_exiting(self, body: &Body, block: Block) -> bool {
        body.edges_of(block).iter().any(|edge| !self.contains(edge.target))
    }

    pub fn has_one_exit(self, body: &Body) -> bool {
        self.blocks().flat_map(|block| body.edges_of(block)).filter(|edge| !self.contains(edge.target)).count() == 1
    }

    /// Whether it has no cycle inside it, not even an irreducible one.
    pub fn is_innermost(self) -> bool {
        self.members[1..].iter().all(|&rank| self.cfg.predecessors(rank).last() < Some(&rank))
    }

    /// Whether a block is in this loop, and in none inside it.
    pub fn contains_directly(self, block: Block) -> bool {
        self.info.header(self.cfg.rank(block)) == Some(self.header_rank())
    }

    /// Whether each loop around a block is also around this loop.
    pub fn is_within_loops_of(self, block: Block) -> bool {
        self.info.header(self.cfg.rank(block)).is_none_or(|header| self.info.contains(header, self.header_rank()))
    }

    /// The rank of the last block that every iteration runs, unless it leaves the loop.
    pub fn latch_dominator(self) -> u32 {
        self.latches().iter().copied().reduce(|a, b| self.cfg.common_dominator(a, b)).expect("a loop has a latch")
    }
}

/// For each value of a loop, the block that defines it. Any other, and any that is made later, counts as the entry's.
#[derive(Default)]
pub struct Definitions(Vec<Block>);

impl Definitions {
    pub fn compute(&mut self, body: &Body, cfg: &Cfg, loops: &LoopInfo) {
        refill(&mut self.0, body.values.len(), Block::ENTRY);
        for (rank, &block) in (0..).zip(&cfg.order) {
            if loops.depth(rank) > 0 {
                for value in body.params_of(block).iter().chain(body.insts_of(block)) {
                    self.0[value.index()] = block;
                }
            }
        }
    }

    #[inline]
    pub fn block(&self, value: Value) -> Block {
        self.0.get(value.index()).copied().unwrap_or(Block::ENTRY)
    }

    #[inline]
    pub fn is_invariant(&self, this: Loop, value: Value) -> bool {
        let block = self.block(value);
        block == Block::ENTRY || !this.contains(block)
    }
}
