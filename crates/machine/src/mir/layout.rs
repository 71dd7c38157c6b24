//! The block layout: the order in which a function's blocks are emitted.

use super::block::Block;
use super::function::Function;

/// The result of [block placement](crate::BlockPlacer).
#[derive(Default)]
pub struct Layout {
    /// The blocks that can be reached.
    pub order: Vec<PlacedBlock>,
}

#[derive(Clone, Copy, Debug)]
pub struct PlacedBlock {
    pub block: Block,
    /// A loop starts here that is worth aligning.
    pub is_aligned: bool,
}

/// An instruction of a finished function that a debugger can stop at.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The instruction's origin, which [`DebugValues::origin`](crate::DebugValues::origin) explains.
    pub number: u32,
    pub block: Block,
    pub starts_block: bool,
}

impl Layout {
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        self.order.iter().map(|placed| placed.block)
    }

    pub fn steps<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Step> {
        self.blocks().flat_map(|block| {
            let data = function.blocks[block];
            let insts = function.insts_of(block).iter().filter(|inst| inst.is_step());
            let jump = data.jump.is_some().then_some(data.origin);
            let numbers = insts.map(|inst| inst.origin).chain(jump);
            numbers.enumerate().map(move |(index, number)| Step { number, block, starts_block: index == 0 })
        })
    }
}
