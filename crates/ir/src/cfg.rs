//! The order of a function's blocks, their predecessors, and their dominators.

use std::iter::successors;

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
    /// Each block's depth in the dominator tree, and an ancestor, so chosen that any is reached in few leaps.
    leaps: Vec<(u32, u32)>,
    /// Where each block's subtree starts in a preorder of the dominator tree, and its size.
    subtrees: Vec<(u32, u32)>,
    stack: Vec<(Block, u32)>,
    /// Each block as the search found it, with the block that it was found from.
    discoveries: Vec<(Block, Block)>,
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
    }

    /// Edges are followed last to first, so that a block's first successor tends to come next.
    fn sort(&mut self, body: &Body) {
        refill(&mut self.ranks, body.block_count(), UNREACHED);
        self.order.clear();
        self.ranks[0] = 0;
        refill(&mut self.discoveries, 1, (Block::ENTRY, Block::ENTRY));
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
                self.discoveries.push((target, *block));
                self.stack.push((target, body.blocks[target].edges.end));
            }
        }
        self.order.reverse();
        for (rank, block) in self.order.iter().enumerate() {
            self.ranks[block.index()] = rank as u32;
        }
    }

    /// A block's dominator is the common one of its predecessors. Edges back count only if a cycle has several entries.
    fn find_dominators(&mut self) {
        let count = self.order.len();
        refill(&mut self.dominators, count, 0);
        refill(&mut self.leaps, count, (0, 0));
        for rank in 1..count {
            // Last first: along a chain of early exits, each step up is then taken once.
            let sources = self.predecessors.of(rank).iter().rev().copied().filter(|&from| from < rank as u32);
            self.adopt(rank, sources.reduce(|a, b| self.common_dominator(a, b)).expect("one comes before it"));
        }
        self.number_subtrees();
        if !self.links.iter().all(|&(to, from)| from < to as u32 || self.dominates(self.dominators[to], from)) {
            for (rank, [parent, semidominator]) in self.semidominators().into_iter().enumerate().skip(1) {
                self.adopt(rank, self.common_dominator(parent, semidominator));
            }
            self.number_subtrees();
        }
    }

    fn adopt(&mut self, rank: usize, dominator: u32) {
        // Two equal leaps and a step make a longer one, as in Myers's random-access stack.
        let (depth, near) = self.leaps[dominator as usize];
        let (near_depth, far) = self.leaps[near as usize];
        let are_equal = depth + self.leaps[far as usize].0 == 2 * near_depth;
        (self.dominators[rank], self.leaps[rank]) = (dominator, (depth + 1, if are_equal { far } else { dominator }));
    }

    /// For each block, its parent in the search and Lengauer and Tarjan's semidominator. Edges from those two alone
    /// give the same dominators, and none of them leads back.
    fn semidominators(&self) -> Vec<[u32; 2]> {
        let ranks: Vec<_> = self.discoveries.iter().map(|it| self.rank(it.0)).collect();
        let (mut numbers, mut result) = (vec![0; ranks.len()], vec![[0; 2]; ranks.len()]);
        ranks.iter().enumerate().for_each(|(number, &rank)| numbers[rank as usize] = number);
        // By number: an ancestor, and the least semidominator on the way up to it.
        let (mut paths, mut pending) = (vec![(0, 0); ranks.len()], Vec::new());
        for number in (1..ranks.len()).rev() {
            let parent = numbers[self.rank(self.discoveries[number].1) as usize];
            let mut least = parent;
            for from in self.predecessors(ranks[number]).iter().map(|&from| numbers[from as usize]) {
                pending.extend(successors(Some(from), |&it| Some(paths[it].0)).take_while(|&it| it > number));
                let mut path = pending.pop().map_or((0, from), |top| paths[top]);
                for below in pending.drain(..).rev() {
                    path.1 = path.1.min(paths[below].1);
                    paths[below] = path;
                }
                least = least.min(path.1);
            }
            (paths[number], result[ranks[number] as usize]) = ((parent, least), [ranks[parent], ranks[least]]);
        }
        result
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
    fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            (a, b) = (a.max(b), a.min(b));
            let leap = self.leaps[a as usize].1;
            a = if leap >= b { leap } else { self.dominators[a as usize] };
        }
        a
    }

    #[inline]
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        let (start, size) = self.subtrees[above as usize];
        self.subtrees[below as usize].0.wrapping_sub(start) < size
    }
}

#[test]
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    const BLOCKS: usize = 12;
    let (mut cfg, mut rng) = (Cfg::default(), fastrand::Rng::with_seed(0));
    for _ in 0..2000 {
        let mut body = Body::default();
        for _ in 0..BLOCKS {
            let edge = |_| crate::Edge { target: Block::new(rng.usize(1..BLOCKS)), args: <_>::default(), weight: 0.0 };
            let edges = crate::Span::append(&mut body.edges, (0..2).map(edge));
            body.blocks.push(crate::BlockData { edges, ..<_>::default() });
        }
        cfg.compute(&body);
        for &avoided in &cfg.order {
            let (mut is_reached, mut pending) = ([false; BLOCKS], vec![Block::ENTRY]);
            while let Some(block) = pending.pop() {
                if block != avoided && !std::mem::replace(&mut is_reached[block.index()], true) {
                    pending.extend(body.edges_of(block).iter().map(|edge| edge.target));
                }
            }
            for &block in &cfg.order {
                assert_eq!(cfg.dominates(cfg.rank(avoided), cfg.rank(block)), !is_reached[block.index()]);
            }
        }
    }
}
