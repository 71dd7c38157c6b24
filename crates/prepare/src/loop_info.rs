//! Loop analysis: finds a function's natural loops and how they nest.
//!
//! An irreducible cycle, which has several entries, does not count as a loop. Blocks are named by their ranks, which
//! are their positions in reverse postorder.

use dagr_ir::{Cfg, Span, refill};

/// Of a deeper nest, only this many inner loops are found, since each loop lists all the blocks in it.
const MAX_DEPTH: u16 = 24;

#[derive(Clone, Copy, Default)]
struct BlockInfo {
    /// The header of the innermost loop around the block, which for a header is the block itself.
    header: Option<u32>,
    /// For a header, the header of the loop around its own.
    parent: Option<u32>,
    depth: u16,
    /// The header of the last loop whose search reached the block.
    visited_by: Option<u32>,
    /// No more loops may be put around the block.
    is_too_deep: bool,
}

#[derive(Default)]
pub struct LoopInfo {
    blocks: Vec<BlockInfo>,
    /// Each loop's blocks in `members`, in order. Inner loops come first.
    loops: Vec<Span>,
    members: Vec<u32>,
}

impl LoopInfo {
    /// The header of the innermost loop around a block.
    #[inline]
    pub fn header(&self, rank: u32) -> Option<u32> {
        self.blocks[rank as usize].header
    }

    /// The number of loops around a block.
    #[inline]
    pub fn depth(&self, rank: u32) -> u16 {
        self.blocks[rank as usize].depth
    }

    /// Whether a block is in the loop that has this header, or in one inside it.
    pub fn contains(&self, header: u32, rank: u32) -> bool {
        let mut headers = std::iter::successors(self.header(rank), |&inner| self.blocks[inner as usize].parent);
        headers.find(|&enclosing| enclosing <= header) == Some(header)
    }

    /// The blocks of each loop, with the header first. Inner loops come before outer ones.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = &[u32]> {
        self.loops.iter().map(|span| &self.members[span.range()])
    }

    pub fn compute(&mut self, cfg: &Cfg) {
        refill(&mut self.blocks, cfg.order.len(), BlockInfo::default());
        self.loops.clear();
        self.members.clear();
        for header in (0..cfg.order.len() as u32).rev() {
            let mut later_predecessors = cfg.predecessors(header).iter().rev().take_while(|&&from| from >= header);
            if !later_predecessors.any(|&from| cfg.dominates(header, from)) {
                continue;
            }
            let start = self.members.len();
            if self.collect_members(cfg, header) {
                self.add_loop(header, start);
            } else {
                for rank in self.members.drain(start..) {
                    self.blocks[rank as usize].is_too_deep = true;
                }
            }
        }
    }

    /// Appends a loop's blocks to `members` by walking backwards from its header. Fails if the nest is too deep.
    fn collect_members(&mut self, cfg: &Cfg, header: u32) -> bool {
        let mut next = self.members.len();
        self.visit(header, header);
        while let Some(&member) = self.members.get(next) {
            if self.blocks[member as usize].is_too_deep {
                return false;
            }
            for &from in cfg.predecessors(member) {
                if from >= header && cfg.dominates(header, from) {
                    self.visit(from, header);
                }
            }
            next += 1;
        }
        true
    }

    fn visit(&mut self, rank: u32, header: u32) {
        let block = &mut self.blocks[rank as usize];
        if block.visited_by != Some(header) {
            block.visited_by = Some(header);
            self.members.push(rank);
        }
    }

    /// Makes a loop of the members from `start` on.
    fn add_loop(&mut self, header: u32, start: usize) {
        for &rank in &self.members[start..] {
            let block = &mut self.blocks[rank as usize];
            block.depth += 1;
            block.is_too_deep = block.depth == MAX_DEPTH;
            let innermost = *block.header.get_or_insert(header);
            let is_inner_header = innermost == rank && rank != header;
            if is_inner_header && block.parent.is_none() {
                block.parent = Some(header);
            }
        }
        self.members[start..].sort_unstable();
        self.loops.push(Span::new(start, self.members.len()));
    }
}
