//! A rough measure of code size, in machine instructions, for the passes that copy or speculate code.

use dagr_ir::{Body, Cast, Intrinsic, Op, Value};

use super::effects::is_mem_intrinsic;

/// What a call costs beyond its arguments: the instruction, and the registers that it destroys.
pub const CALL_COST: u32 = 6;

pub fn inst_cost(body: &Body, inst: Value) -> u32 {
    let operand_count = body[inst].operands.len() as u32;
    match body[inst].op {
        // These fold into an addressing mode, or are only a name for a register.
        Op::Address(_) if operand_count == 1 => 0,
        Op::Cast(Cast::Trunc | Cast::PtrToInt | Cast::IntToPtr | Cast::Bitcast) | Op::Freeze => 0,
        Op::ExtractValue | Op::InsertValue | Op::Alloca { .. } => 0,
        Op::Jump | Op::Return | Op::Unreachable => 0,
        Op::Intrinsic(Intrinsic::IsConstant | Intrinsic::ObjectSize) => 0,
        Op::Intrinsic(intrinsic) if intrinsic.is_hint() => 0,
        Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_) => {
            let is_assembly = body.operands_of(inst).last().is_some_and(|&it| matches!(body[it].op, Op::Assembly(_)));
            if is_assembly { operand_count } else { CALL_COST + operand_count - 1 }
        }
        op if is_mem_intrinsic(op) => 4,
        // A test and a branch for each of a few cases, or else a jump table.
        Op::Switch => (2 * (operand_count - 1)).min(operand_count + 3),
        _ => 1,
    }
}
