//! A dominator tree that grows a leaf at a time, with the jump pointers of Myers's random-access stack.

use cranelift_entity::PrimaryMap;
use dagr_ir::Block;

#[derive(Clone, Copy)]
struct TreeNode {
    depth: u32,
    parent: Block,
    /// An ancestor, so chosen that any other is reached in a logarithmic number of steps.
    jump: Block,
}

/// A block has a higher number than any that dominates it.
#[derive(Default)]
pub struct DominatorTree {
    nodes: PrimaryMap<Block, TreeNode>,
}

impl DominatorTree {
    /// Leaves only the entry block.
    pub fn reset(&mut self) {
        self.nodes.clear();
        self.nodes.push(TreeNode { depth: 0, parent: Block::ENTRY, jump: Block::ENTRY });
    }

    /// Adds the block that has the next number.
    pub fn push(&mut self, parent: Block) {
        let above = self.nodes[parent];
        let near = self.nodes[above.jump];
        let are_jumps_equal = above.depth + self.nodes[near.jump].depth == 2 * near.depth;
        let jump = if are_jumps_equal { near.jump } else { parent };
        self.nodes.push(TreeNode { depth: above.depth + 1, parent, jump });
    }

    /// The next ancestor to visit on the way from `block` up to the blocks that are numbered `limit` or lower.
    #[inline]
    fn step_up(&self, block: Block, limit: Block) -> Block {
        let node = self.nodes[block];
        if node.jump >= limit { node.jump } else { node.parent }
    }

    #[inline]
    pub fn dominates(&self, above: Block, mut below: Block) -> bool {
        if above == Block::ENTRY {
            return true;
        }
        while below > above {
            below = self.step_up(below, above);
        }
        below == above
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let (later, earlier) = (a.max(b), a.min(b));
            (a, b) = (self.step_up(later, earlier), earlier);
        }
        a
    }
}
