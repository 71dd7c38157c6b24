//! Empty block removal, a form of jump threading: leads each edge past the blocks that only jump.

use cranelift_entity::EntityRef;

use crate::{Block, Framing, Function, Opcode};

/// It keeps its buffer between functions.
#[derive(Default)]
pub struct EmptyBlockRemover {
    /// Where a jump to each block really leads.
    destinations: Vec<Block>,
}

impl EmptyBlockRemover {
    /// The blocks that it bypasses stay in the function, and block placement leaves them out.
    pub fn run(&mut self, function: &mut Function, optimize: bool) {
        // Without optimization, a line that only jumps should be a place for a debugger to stop at.
        if !optimize && function.debug_values.is_enabled {
            return;
        }
        self.destinations.clear();
        self.destinations.extend(function.blocks.keys());
        for block in function.blocks.keys().skip(1).rev() {
            if can_bypass(function, block) {
                self.destinations[block.index()] = self.destinations[function.edges_of(block)[0].target.index()];
            }
        }
        for edge in &mut function.edges {
            edge.target = self.destinations[edge.target.index()];
        }
    }
}

#[inline]
fn can_bypass(function: &Function, block: Block) -> bool {
    let mut insts = function.insts_of(block).iter();
    let data = &function.blocks[block];
    insts.all(|inst| matches!(inst.opcode, Opcode::JUMP | Opcode::UNDEFINED | Opcode::LIVE_IN))
        && data.place.label.is_none()
        && data.framing != Framing::Enters
}
