//! The control-flow graph of a function: reverse postorder, predecessors, and the dominator tree.
//!
//! One pass in reverse postorder finds the dominators of a reducible graph. An irreducible one takes a second pass,
//! over Lengauer and Tarjan's semidominators.

use cranelift_entity::EntityRef;

use crate::{Block, Body, Groups, refill};

const UNREACHED: u32 = u32::MAX;

/// Describes the blocks that can be reached. A block's *rank* is its number in reverse postorder.
#[derive(Default)]
pub struct Cfg {
    /// The blocks in reverse postorder.
    pub order: Vec<Block>,
    ranks: Vec<u32>,
    /// This and the next three are indexed by rank, and hold ranks.
    predecessors: Groups<u32>,
    dominators: Vec<u32>,
    jumps: Vec<JumpPointer>,
    subtrees: Vec<Subtree>,
    /// The path of the depth-first search: each block, and the end of its edges that are still to be followed.
    stack: Vec<(Block, u32)>,
    /// The spanning tree of the search, in preorder.
    visits: Vec<Visit>,
    /// The ranks of the target and of the source of each edge.
    edges: Vec<(usize, u32)>,
}

/// An ancestor in the dominator tree, so chosen that any other is reached in a logarithmic number of jumps.
#[derive(Clone, Copy, Default)]
struct JumpPointer {
    /// That of the block itself.
    depth: u32,
    ancestor: u32,
}

/// A block's descendants, as a range in a preorder of the dominator tree.
#[derive(Clone, Copy)]
struct Subtree {
    start: u32,
    size: u32,
}

#[derive(Clone, Copy)]
struct Visit {
    block: Block,
    parent: Block,
}

/// A compressed path up the spanning tree. Both fields are preorder numbers.
#[derive(Clone, Copy, Default)]
struct Path {
    ancestor: usize,
    least_semidominator: usize,
}

impl Cfg {
    pub fn compute(&mut self, body: &Body) {
        self.sort_blocks(body);
        self.edges.clear();
        for (rank, &block) in self.order.iter().enumerate() {
            let targets = body.edges_of(block).iter().map(|edge| self.ranks[edge.target.index()] as usize);
            self.edges.extend(targets.map(|target| (target, rank as u32)));
        }
        self.predecessors.fill(self.order.len(), self.edges.iter().copied());
        self.find_dominators();
    }

    /// Whether a body that has been edited still has the same blocks, with the same edges in the same order.
    pub fn describes(&self, body: &Body) -> bool {
        let mut known = self.edges.iter();
        let has_same_edges = |(&block, rank): (&Block, u32)| {
            body.edges_of(block).iter().all(|edge| known.next() == Some(&(self.rank(edge.target) as usize, rank)))
        };
        body.block_count() == self.ranks.len() && self.order.iter().zip(0..).all(has_same_edges) && known.len() == 0
    }

    /// Finds the reverse postorder. Edges are followed last to first, so that a block's first successor tends to come
    /// next.
    fn sort_blocks(&mut self, body: &Body) {
        /// Any rank will do until the search is over.
        const REACHED: u32 = 0;
        refill(&mut self.ranks, body.block_count(), UNREACHED);
        self.order.clear();
        self.ranks[Block::ENTRY.index()] = REACHED;
        refill(&mut self.visits, 1, Visit { block: Block::ENTRY, parent: Block::ENTRY });
        self.stack.push((Block::ENTRY, body.blocks[Block::ENTRY].edges.end));
        while let Some((block, edges_end)) = self.stack.last_mut() {
            if *edges_end == body.blocks[*block].edges.start {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *edges_end -= 1;
            let target = body.edges[*edges_end as usize].target;
            if self.ranks[target.index()] == UNREACHED {
                self.ranks[target.index()] = REACHED;
                self.visits.push(Visit { block: target, parent: *block });
                self.stack.push((target, body.blocks[target].edges.end));
            }
        }
        self.order.reverse();
        for (rank, block) in self.order.iter().enumerate() {
            self.ranks[block.index()] = rank as u32;
        }
    }

    /// A block's immediate dominator is the nearest common dominator of its predecessors. Back edges matter only if a
    /// cycle has several entries.
    fn find_dominators(&mut self) {
        let count = self.order.len();
        refill(&mut self.dominators, count, 0);
        refill(&mut self.jumps, count, JumpPointer::default());
        for rank in 1..count {
            // Last first: along a chain of early exits, each step up is then taken once.
            let sources = self.predecessors.of(rank).iter().rev().copied().filter(|&from| from < rank as u32);
            let dominator = sources.reduce(|a, b| self.common_dominator(a, b)).expect("one comes before it");
            self.set_dominator(rank, dominator);
        }
        self.number_subtrees();

        let is_respected = |&(to, from): &(usize, u32)| from < to as u32 || self.dominates(self.dominators[to], from);
        if self.edges.iter().all(is_respected) {
            return;
        }
        for (rank, [parent, semidominator]) in self.semidominators().into_iter().enumerate().skip(1) {
            self.set_dominator(rank, self.common_dominator(parent, semidominator));
        }
        self.number_subtrees();
    }

    fn set_dominator(&mut self, rank: usize, dominator: u32) {
        // Two equal jumps and a step make a longer jump, as in Myers's random-access stack.
        let parent = self.jumps[dominator as usize];
        let near = self.jumps[parent.ancestor as usize];
        let far = self.jumps[near.ancestor as usize];
        let are_jumps_equal = parent.depth + far.depth == 2 * near.depth;
        let ancestor = if are_jumps_equal { near.ancestor } else { dominator };
        self.dominators[rank] = dominator;
        self.jumps[rank] = JumpPointer { depth: parent.depth + 1, ancestor };
    }

    /// For each block, its parent in the spanning tree and its semidominator. Edges from those two alone give the same
    /// dominators, and none of them is a back edge.
    fn semidominators(&self) -> Vec<[u32; 2]> {
        let count = self.visits.len();
        // These two translate between preorder numbers and ranks.
        let ranks: Vec<_> = self.visits.iter().map(|visit| self.rank(visit.block)).collect();
        let mut numbers = vec![0; count];
        for (number, &rank) in ranks.iter().enumerate() {
            numbers[rank as usize] = number;
        }

        let mut result = vec![[0; 2]; count];
        let mut paths = vec![Path::default(); count];
        let mut stack = Vec::new();
        for number in (1..count).rev() {
            let parent = numbers[self.rank(self.visits[number].parent) as usize];
            let mut least = parent;
            for &from in self.predecessors(ranks[number]) {
                least = least.min(compress_path(&mut paths, numbers[from as usize], number, &mut stack));
            }
            paths[number] = Path { ancestor: parent, least_semidominator: least };
            result[ranks[number] as usize] = [ranks[parent], ranks[least]];
        }
        result
    }

    fn number_subtrees(&mut self) {
        refill(&mut self.subtrees, self.order.len(), Subtree { start: 0, size: 1 });
        // Starts are relative to the parent's at first.
        for rank in (1..self.order.len()).rev() {
            let parent = self.dominators[rank] as usize;
            self.subtrees[rank].start = self.subtrees[parent].size;
            self.subtrees[parent].size += self.subtrees[rank].size;
        }
        for rank in 1..self.order.len() {
            self.subtrees[rank].start += self.subtrees[self.dominators[rank] as usize].start;
        }
    }

    /// The ranks in a preorder of the dominator tree.
    pub fn preorder(&self) -> Vec<u32> {
        let mut order = vec![0; self.order.len()];
        for (rank, subtree) in (0..).zip(&self.subtrees) {
            order[subtree.start as usize] = rank;
        }
        order
    }

    /// `None` for a block that cannot be reached.
    #[inline]
    pub fn try_rank(&self, block: Block) -> Option<u32> {
        let rank = self.rank(block);
        if rank == UNREACHED { None } else { Some(rank) }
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

    /// The nearest block that dominates both.
    #[inline]
    pub fn common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let (later, earlier) = (a.max(b), a.min(b));
            let jump = self.jumps[later as usize].ancestor;
            a = if jump >= earlier { jump } else { self.dominators[later as usize] };
            b = earlier;
        }
        a
    }

    #[inline]
    pub fn dominates(&self, above: u32, below: u32) -> bool {
        let Subtree { start, size } = self.subtrees[above as usize];
        self.subtrees[below as usize].start.wrapping_sub(start) < size
    }
}

/// The least semidominator on the way up from `from` through the blocks that are numbered above `limit`, or `from` if
/// it is not one of them. Shortens that way for the next time. `stack` is scratch space.
fn compress_path(paths: &mut [Path], from: usize, limit: usize, stack: &mut Vec<usize>) -> usize {
    let mut block = from;
    while block > limit {
        stack.push(block);
        block = paths[block].ancestor;
    }
    let Some(top) = stack.pop() else { return from };
    let mut path = paths[top];
    while let Some(below) = stack.pop() {
        path.least_semidominator = path.least_semidominator.min(paths[below].least_semidominator);
        paths[below] = path;
    }
    path.least_semidominator
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;

    use super::Cfg;
    use crate::{Block, BlockData, Body, Edge, Span};

    const BLOCKS: usize = 12;

    fn random_graph(rng: &mut fastrand::Rng) -> Body {
        let mut body = Body::default();
        for _ in 0..BLOCKS {
            let edges = Span::append(&mut body.edges, (0..2).map(|_| Edge::to(Block::new(rng.usize(1..BLOCKS)))));
            body.blocks.push(BlockData { edges, ..BlockData::default() });
        }
        body
    }

    fn reached_without(body: &Body, avoided: Block) -> [bool; BLOCKS] {
        let mut is_reached = [false; BLOCKS];
        let mut worklist = vec![Block::ENTRY];
        while let Some(block) = worklist.pop() {
            if block != avoided && !is_reached[block.index()] {
                is_reached[block.index()] = true;
                worklist.extend(body.edges_of(block).iter().map(|edge| edge.target));
            }
        }
        is_reached
    }

    #[test]
    fn a_graph_describes_a_body_until_an_edge_changes() {
        let mut body = random_graph(&mut fastrand::Rng::with_seed(0));
        let mut cfg = Cfg::default();
        cfg.compute(&body);
        assert!(cfg.describes(&body));
        let first = body.edges[0].target.index();
        body.edges[0].target = Block::new(first % (BLOCKS - 1) + 1);
        assert!(!cfg.describes(&body));
        cfg.compute(&body);
        body.blocks[*cfg.order.last().expect("it has an entry")].edges.end -= 1;
        assert!(!cfg.describes(&body));
    }

    #[test]
    fn a_block_dominates_those_that_cannot_be_reached_without_it() {
        let mut cfg = Cfg::default();
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..2000 {
            let body = random_graph(&mut rng);
            cfg.compute(&body);
            for &avoided in &cfg.order {
                let is_reached = reached_without(&body, avoided);
                for &block in &cfg.order {
                    assert_eq!(cfg.dominates(cfg.rank(avoided), cfg.rank(block)), !is_reached[block.index()]);
                }
            }
        }
    }
}
