//! Conditional returns and conditional tail calls: a branch to a lone exit that has no epilogue can leave by itself.

use smallvec::SmallVec;

use crate::{
    Block, ConditionalExit, Edge, Framing, Function, LateInsts, Opcode, Operand, Reference, Span, Via, invert_condition,
};

/// Runs after shrink-wrapping.
pub fn form_conditional_exits(function: &mut Function, late_insts: LateInsts) {
    let Some(form) = late_insts.conditional_exit else { return };
    if !function.cleared_registers.candidates.is_empty() {
        return;
    }
    for block in function.blocks.keys() {
        if function.terminator(block).opcode == form.branch {
            fold_exit(function, block, form);
        }
    }
}

fn fold_exit(function: &mut Function, block: Block, form: ConditionalExit) {
    let branch = function.terminator(block);
    let is_lone_exit = |edge: &Edge| {
        function.blocks[edge.target].framing == Framing::Outside
            && matches!(function.insts_of(edge.target), [only] if only.opcode == form.exit)
    };
    let Some(side) = function.edges_of(block).iter().position(is_lone_exit) else { return };
    let &[_, Operand::Imm(condition)] = function.operands_of(branch) else { return };

    let mut operands = SmallVec::<[Operand; 2]>::new();
    match function.operands_of(function.terminator(function.edges_of(block)[side].target)).first() {
        // A conditional jump cannot take its target from memory.
        Some(Operand::Symbol(Reference { via: Via::Got, .. })) => return,
        Some(&callee @ Operand::Symbol(_)) => operands.push(callee),
        _ => {}
    }
    operands.push(Operand::Imm(if side == 0 { condition } else { invert_condition(condition) }));

    let data = function.blocks[block];
    let start = function.insts.len();
    function.insts.extend_from_within(data.insts.start as usize..data.insts.end as usize - 1);
    let exit = function.make(form.conditional, &operands, branch.origin);
    let jump = function.make(Opcode::JUMP, &[], branch.origin);
    function.insts.extend([exit, jump]);

    let other_edge = data.edges.start as usize + 1 - side;
    function.blocks[block].insts = Span::new(start, function.insts.len());
    function.blocks[block].edges = Span::new(other_edge, other_edge + 1);
}
