//! Tail duplication: replaces a jump to a short block that leaves the function, or that ends in a computed jump, by a
//! copy of that block.

use crate::{Block, Framing, Function, Isa, Opcode, Span, Traits};

/// An exit that has no epilogue is copied up to this length.
const MAX_EXIT_INSTS: usize = 2;
/// A computed jump's block is copied up to this length, so that each copy is predicted apart.
const MAX_DISPATCH_INSTS: usize = 12;

pub fn duplicate_tails(function: &mut Function, isa: &Isa) {
    if function.prefers_size {
        return;
    }
    for block in function.blocks.keys() {
        if function.terminator(block).opcode != Opcode::JUMP {
            continue;
        }
        let target = function.edges_of(block)[0].target;
        if !is_worth_duplicating(function, isa, target) {
            continue;
        }
        let own = function.blocks[block].insts;
        let start = function.insts.len();
        function.insts.extend_from_within(own.start as usize..own.end as usize - 1);
        function.copy_insts(function.blocks[target].insts);
        function.blocks[block].insts = Span::new(start, function.insts.len());
        // A computed jump leads to labels, which count as reachable, so its copies can do without edges.
        function.blocks[block].edges = Span::default();
    }
}

fn is_worth_duplicating(function: &Function, isa: &Isa, block: Block) -> bool {
    let data = &function.blocks[block];
    let traits = isa.inst(function.terminator(block).opcode).traits;
    let limit = if data.framing == Framing::Enters {
        return false;
    } else if traits.contains(Traits::EXIT) && data.framing == Framing::Outside {
        MAX_EXIT_INSTS
    } else if traits.contains(Traits::INDIRECT) && !function.has_jump_table(block) {
        MAX_DISPATCH_INSTS
    } else {
        return false;
    };
    data.insts.len() <= limit && function.can_duplicate(function.insts_of(block))
}
