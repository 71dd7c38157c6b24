//! `vzeroupper` insertion: clears the upper halves of the vector registers wherever control leaves the function while
//! they are dirty. Code that knows nothing of AVX would otherwise run slowly.

use cranelift_entity::EntityRef;
use dagr_machine::{Block, Function, Inst, Opcode, Operand, OperandInfo, Span, Traits};

use super::isa::{CLEAR_ALL_VZEROALL, CLEAR_ALL_VZEROUPPER, HAS_AVX, ISA};

pub(super) fn insert(function: &mut Function) {
    let uses_wide_vectors = function.features.includes(HAS_AVX) && function.vregs.values().any(|data| data.bytes > 16);
    if !uses_wide_vectors || function.frame.saves_wide_vectors {
        return;
    }
    let dirty_on_entry = find_dirty_blocks(function);
    for block in function.blocks.keys() {
        let mut is_dirty = dirty_on_entry[block.index()];
        let start = function.insts.len();
        for index in function.blocks[block].insts.range() {
            let inst = function.insts[index];
            if is_dirty && wants_clean_state(function, inst) {
                let vzeroupper = function.make(CLEAR_ALL_VZEROUPPER, &[], inst.origin);
                function.insts.push(vzeroupper);
            }
            function.insts.push(inst);
            is_dirty = is_dirty_after(function, inst, is_dirty);
        }
        function.blocks[block].insts = Span::new(start, function.insts.len());
    }
}

/// A forward data-flow analysis. For each block, it finds whether the upper halves may be dirty at its start.
fn find_dirty_blocks(function: &Function) -> Vec<bool> {
    let mut dirty_on_entry = vec![false; function.blocks.len()];
    let mut worklist: Vec<Block> = function.blocks.keys().collect();
    while let Some(block) = worklist.pop() {
        let mut is_dirty = dirty_on_entry[block.index()];
        for &inst in function.insts_of(block) {
            is_dirty = is_dirty_after(function, inst, is_dirty);
        }
        for edge in function.edges_of(block) {
            if is_dirty && !dirty_on_entry[edge.target.index()] {
                dirty_on_entry[edge.target.index()] = true;
                worklist.push(edge.target);
            }
        }
    }
    dirty_on_entry
}

fn is_dirty_after(function: &Function, inst: Inst, was_dirty: bool) -> bool {
    let is_wide = |operand: &OperandInfo| matches!(operand, OperandInfo::Reg(register) if register.bits >= 256);
    match inst.opcode {
        CLEAR_ALL_VZEROUPPER | CLEAR_ALL_VZEROALL => false,
        Opcode::COPY | Opcode::SPILL | Opcode::RELOAD => {
            was_dirty || matches!(function.operands_of(inst)[2], Operand::Imm(32..))
        }
        _ => (was_dirty || ISA.inst(inst.opcode).operands.iter().any(is_wide)) && !wants_clean_state(function, inst),
    }
}

/// Whether it is a call or an exit, and passes nothing in an upper half.
fn wants_clean_state(function: &Function, inst: Inst) -> bool {
    ISA.inst(inst.opcode).traits.intersects(Traits::CALL | Traits::EXIT) && !function.call_info(inst).passes_wide_vector
}
