//! Puts `vzeroupper` wherever control leaves with the upper halves of vector registers in use. Code that knows nothing
//! of AVX would otherwise run slowly.

use cranelift_entity::EntityRef;
use dagr_machine::{Function, Inst, Opcode, Operand, OperandInfo, Span, Traits};

use super::isa::{CLEAR_ALL_VZEROALL, CLEAR_ALL_VZEROUPPER, HAS_AVX, ISA};

/// Whether it is a call or an exit, and passes nothing in an upper half.
fn leaves(function: &Function, inst: Inst) -> bool {
    ISA.inst(inst.opcode).traits.intersects(Traits::CALL | Traits::EXIT) && !passes_wide(function, inst)
}

/// An empty operand says so. One that is part of the callee's address comes before any of the arguments.
fn passes_wide(function: &Function, inst: Inst) -> bool {
    function.operands_of(inst).iter().skip(ISA.inst(inst.opcode).operands.len()).any(|&it| it == Operand::None)
}

fn is_used_after(function: &Function, inst: Inst, before: bool) -> bool {
    let is_wide = |operand: &OperandInfo| matches!(operand, OperandInfo::Reg(it) if it.bits == 256);
    match inst.opcode {
        CLEAR_ALL_VZEROUPPER | CLEAR_ALL_VZEROALL => false,
        Opcode::COPY | Opcode::SPILL | Opcode::RELOAD => before || function.operands_of(inst)[2] == Operand::Imm(32),
        _ => (before || ISA.inst(inst.opcode).operands.iter().any(is_wide)) && !leaves(function, inst),
    }
}

pub(super) fn clear(function: &mut Function) {
    let is_wide = function.features.includes(HAS_AVX) && function.vregs.values().any(|data| data.bytes > 16);
    if !is_wide || function.frame.saves_wide_vectors {
        return;
    }
    // For each block, whether they may be in use as it starts.
    let (mut on_entry, mut work) = (vec![false; function.blocks.len()], function.blocks.keys().collect::<Vec<_>>());
    while let Some(block) = work.pop() {
        if function
            .insts_of(block)
            .iter()
            .fold(on_entry[block.index()], |used, &inst| is_used_after(function, inst, used))
        {
            let targets = function.edges_of(block).iter().map(|edge| edge.target);
            work.extend(targets.filter(|target| !std::mem::replace(&mut on_entry[target.index()], true)));
        }
    }
    for block in function.blocks.keys() {
        let (mut is_used, start) = (on_entry[block.index()], function.insts.len());
        for index in function.blocks[block].insts.range() {
            let inst = function.insts[index];
            if is_used && leaves(function, inst) {
                let clearing = function.make(CLEAR_ALL_VZEROUPPER, &[], inst.origin);
                function.insts.push(clearing);
            }
            function.insts.push(inst);
            is_used = is_used_after(function, inst, is_used);
        }
        function.blocks[block].insts = Span::new(start, function.insts.len());
    }
}
