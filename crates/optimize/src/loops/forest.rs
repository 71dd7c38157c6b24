//! The loop forest: a function's natural loops, with their headers, latches, preheaders and exits.
//!
//! As in the control-flow graph, blocks are named by their ranks, so a [`Loops`] holds until the next `update_cfg`.
//! Instructions may be moved and added meanwhile.

use dagr_ir::{Block, Body, Cfg, Op};
use dagr_prepare::LoopInfo;

use crate::function::Function;

pub struct Loops {
    info: LoopInfo,
}

impl Loops {
    /// `None` if the function has no cycle, which is quick to tell.
    pub fn find(function: &Function) -> Option<Self> {
        if !function.has_cycle() {
            return None;
        }
        let mut info = LoopInfo::default();
        info.compute(&function.cfg);
        Some(Self { info })
    }

    /// Each loop comes before those around it.
    pub fn inner_first<'a>(&'a self, cfg: &'a Cfg) -> impl DoubleEndedIterator<Item = Loop<'a>> {
        self.info.loops().map(move |members| Loop { members, cfg, info: &self.info })
    }
}

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    /// The ranks of its blocks, those of inner loops included, in ascending order. The header is first.
    pub members: &'a [u32],
    pub cfg: &'a Cfg,
    info: &'a LoopInfo,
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

    /// The rank of the last block that every iteration runs, unless it leaves the loop.
    pub fn latch_dominator(self) -> u32 {
        self.latches().iter().copied().reduce(|a, b| self.cfg.common_dominator(a, b)).expect("a loop has a latch")
    }
}
