//! `cmpxchg` says in the flags whether it has succeeded, so the comparison that follows it goes. No selection rule can
//! do this, since the exchange is an effect of its own.

use dagr_machine::{Function, Inst, Opcode, Operand, Traits};

use super::conditions::{EQUAL, NOT_EQUAL};
use super::isa::*;

/// The exchange and the comparisons for one width.
struct Opcodes {
    exchange: Opcode,
    compare: Opcode,
    compare_constant: Opcode,
    test: Opcode,
}

const WIDTHS: [Opcodes; 2] = [
    Opcodes { exchange: CMPXCHG_I32, compare: CMP_I32, compare_constant: CMP_IMM_I32, test: TEST_I32 },
    Opcodes { exchange: CMPXCHG_I64, compare: CMP_I64, compare_constant: CMP_IMM_I64, test: TEST_I64 },
];

/// How many instructions before the exchange a constant that it expects may be made.
const MAX_DISTANCE: usize = 4;

/// Runs before allocation.
pub(super) fn remove_comparisons(function: &mut Function) {
    let opcodes_for = |inst: &Inst| WIDTHS.iter().find(|opcodes| opcodes.exchange == inst.opcode);
    if !function.insts.iter().any(|inst| opcodes_for(inst).is_some()) {
        return;
    }
    let mut is_dropped = vec![false; function.insts.len()];
    for (block, data) in &function.blocks {
        let insts = function.insts_of(block);
        for (index, exchange) in insts.iter().enumerate() {
            if let Some(opcodes) = opcodes_for(exchange)
                && compares_outcome(function, opcodes, &insts[..index], *exchange, insts[index + 1])
                && reads_only_equality(function, &insts[index + 2..])
            {
                is_dropped[data.insts.start as usize + index + 1] = true;
            }
        }
    }
    function.replace_insts(|function, index, out| out.extend((!is_dropped[index]).then_some(function.insts[index])));
}

/// Whether `next` compares what the exchange has found with what it expected.
fn compares_outcome(function: &Function, opcodes: &Opcodes, earlier: &[Inst], exchange: Inst, next: Inst) -> bool {
    let &[old, expected, ..] = function.operands_of(exchange) else { return false };
    let &[left, right] = function.operands_of(next) else { return false };
    let (old, expected) = (old.defined(), expected.used());
    if next.opcode == opcodes.compare {
        return [[old, expected], [expected, old]].contains(&[left.used(), right.used()]);
    }
    let constant = match right {
        Operand::Imm(constant) if next.opcode == opcodes.compare_constant => constant,
        _ if next.opcode == opcodes.test && right.used() == old => 0,
        _ => return false,
    };
    let makes_expected = |&inst: &Inst| match *function.operands_of(inst) {
        [result, Operand::Imm(made)] => {
            ISA.inst(inst.opcode).traits.contains(Traits::REMATERIALIZABLE)
                && result.defined() == expected
                && made == constant
                && constant >= 0
        }
        _ => false,
    };
    left.used() == old && earlier.iter().rev().take(MAX_DISTANCE).any(makes_expected)
}

/// Whether these instructions ask the flags, as they are before the first, only about equality.
fn reads_only_equality(function: &Function, insts: &[Inst]) -> bool {
    for &inst in insts {
        let traits = ISA.inst(inst.opcode).traits;
        if traits.contains(Traits::WRITES_FLAGS) {
            return !traits.contains(Traits::READS_FLAGS);
        }
        let condition = function.operands_of(inst).last();
        if traits.contains(Traits::READS_FLAGS) && !matches!(condition, Some(Operand::Imm(EQUAL | NOT_EQUAL))) {
            return false;
        }
    }
    true
}
