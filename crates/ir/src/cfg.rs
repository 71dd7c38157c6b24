//! The order of a function's blocks, their predecessors, and their dominators.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Groups, refill};

const UNREACHED: u32 = u32::MAX;

/// Describes the blocks that can be reached. A block's *rank* is its place in reverse postorder.
#[derive(Default)]
pub struct Cfg {
    /// By rank.
    pub order: Vec<Block>,
    ranks: Vec<u32>,
    /// This and the rest are by rank, and hold ranks.
    predecessors: Groups<u32>,
    dominators: Vec<u32>,
    /// Where each block's subtree starts in a preorder of the dominator tree, and its size.
    subtrees: Vec<(u32, u32)>,
    stack: Vec<(Block, u32)>,
    links: Vec<(usize, u32)>,
}

impl Cfg {
    pub fn compute(&mut self, body: &Body) {
        self.sort(body);
        self.links.clear();
        for (rank, &block) in self.order.iter().enumerate() {
            let targets = body.edges_of(block).iter().map(|edge| self.ranks[edge.target.index()] as usize);
            self.links.extend(targets.map(|target| (target, rank as u32)));
        }
        self.predecessors.fill(self.order.len(), self.links.iter().copied());
        self.find_dominators();
        self.number_subtrees();
    }

    /// Edges are followed last to first, so that a block's first successor tends to come next.
    fn sort(&mut self, body: &Body) {
        refill(&mut self.ranks, body.block_count(), UNREACHED);
        self.order.clear();
        self.ranks[0] = 0;
        self.stack.push((Block::ENTRY, body.blocks[Block::ENTRY].edges.end));
        while let Some((block, next)) = self.stack.last_mut() {
            if *next == body.blocks[*block].edges.start {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *next -= 1;
            let target = body.edges[*next as usize].target;
            if std::mem::replace(&mut self.ranks[target.index()], 0) == UNREACHED {
                self.stack.push((target, body.blocks[target].edges.end));
            }
        }
        self.order.reverse();
        for (rank, block) in self.order.iter().enumerate() {
            self.ranks[block.index()] = rank as u32;
        }
    }

    /// The iterative method of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        refill(&mut self.dominators, self.order.len(), UNREACHED);
        self.dominators[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut skipped = false;
            for rank in 1..self.order.len() {
                let mut common = UNREACHED;
                // Last first: along a chain of early exits, each step up is then taken once.
                for &from in self.predecessors.of(rank).iter().rev() {
                    if self.dominators[from as usize] == UNREACHED {
                        skipped = true;
                    } else {
                        common = if common == UNREACHED { from } else { self.common_dominator(common, from) };
                    }
                }
                let old = std::mem::replace(&mut self.dominators[rank], common);
                changed |= old != common && old != UNREACHED;
            }
            changed |= skipped;
        }
    }

    fn number_subtrees(&mut self) {
        refill(&mut self.subtrees, self.order.len(), (0, 1));
        for rank in (1..self.order.len()).rev() {
            let (parent, size) = (self.dominators[rank] as usize, self.subtrees[rank].1);
            self.subtrees[rank].0 = self.subtrees[parent].1;
            self.subtrees[parent].1 += size;
        }
        for rank in 1..self.order.len() {
            self.subtrees[rank].0 += self.subtrees[self.dominators[rank] as usize].0;
        }
    }

    /// The ranks in a preorder of the dominator tree.
    pub fn preorder(&self) -> Vec<u32> {
        let mut order = vec![0; self.order.len()];
        (0..).zip(&self.subtrees).for_each(|(rank, &(start, _))| order[start as usize] = rank);
        order
    }

    /// `None` for a block that cannot be reached.
    #[inline]
    pub fn try_rank(&self, block: Block) -> Option<u32> {
        Some(self.ranks[block.index()]).filter(|&rank| rank != UNREACHED)
    }

    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.ranks[block.index()]
    }

    /// In ascending order, once for each edge.
    #[inline]
    pub fn predecessors(&self, rank: u32) -> &[u32] {
        self.predecessors.of(rank as usize)
    }

    /// The entry is its own.
    #[inline]
    pub fn immediate_dominator(&self, rank: u32) -> u32 {
        self.dominators[rank as usize]
    }

    #[inline]
    pub fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            if a > b { a = self.dominators[a as usize] } else { b = self.dominators[b as usize] }
        }
        a
    }

    #[inline]
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        let (start, size) = self.subtrees[above as usize];
        self.subtrees[below as usize].0.wrapping_sub(start) < size
    }
}
