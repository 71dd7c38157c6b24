//! Protections of control flow: retpolines, return thunks, traps that stop straight-line speculation, and checks of a
//! callee's type.

use dagr_machine::{Cfi, Function, Inst, Operand, PReg, PatchTarget, Restrictions, StackMapSite, Traits};

use super::frame::{access, add_offset, address_operands};
use super::isa::*;
use super::symbols;
use crate::writer::{Writer, def, physical, used};

/// In the order of their thunks among the target's symbols.
pub(super) const THUNK_REGISTERS: [PReg; 3] = [R11, R10, RAX];
/// Linux looks for this register in a check that has failed.
pub(super) const TYPE_CHECK_REGISTER: PReg = R10;

pub(super) fn is_wanted(function: &Function) -> bool {
    !function.restrictions.is_empty() || function.branch_protection.has_return_thunk
}

/// What an instruction does that no protection can be added to, or that the function's features forbid.
pub(super) fn forbidden(function: &Function, inst: Inst) -> Option<&'static str> {
    let restrictions = function.restrictions;
    // The mnemonics of the x87 are those that start with this letter.
    let uses_x87 = || ASSEMBLY[usize::from(inst.opcode.0)].lines().any(|line| line.starts_with('f'));
    let is_patch_point = |index: u16| {
        matches!(function.stack_maps[usize::from(index)].site, StackMapSite::PatchPoint(_, PatchTarget::Address(_)))
    };
    let has_hidden_branch = matches!(inst.opcode, LONG_JUMP | ASK_DESCRIPTOR)
        || function.call_info(inst).stack_map.is_some_and(is_patch_point);
    if restrictions.contains(Restrictions::NO_FLOAT_STACK) && uses_x87() {
        Some("`long double` or the floating-point environment without the x87")
    } else if restrictions.contains(Restrictions::NO_INDIRECT_CALLS) && has_hidden_branch {
        Some("with retpolines, `__builtin_longjmp`, a TLS descriptor or a patch point")
    } else if function.branch_protection.has_return_thunk && inst.opcode == RETURN && function.frame.popped_bytes > 0 {
        Some("with a return thunk, a function that pops its arguments")
    } else {
        None
    }
}

/// Traps unless `hash` stands before the callee. The check holds the hash negated, so that it cannot pass for a callee.
pub(super) fn check_callee_type(out: &mut Writer, call: Inst, hash: u32) {
    let callee = physical(out.function.operands_of(call)[0]);
    let offset = -(size_of::<u32>() as i64) - i64::from(out.function.tracing.nops_before);
    let [base, index, scale, offset] = address_operands(callee, offset);
    let sum = TYPE_CHECK_REGISTER;
    out.emit(MOVE_UNSIGNED, &[def(sum), Operand::Imm(hash.wrapping_neg().into())]);
    out.emit(ALU_ADD_I32_B, &[def(sum), used(sum), base, index, scale, offset]);
    out.emit(SKIP_TRAP_IF_ZERO, &[]);
    out.cfi(Cfi::TypeTrap);
    out.emit(TRAP, &[]);
}

/// Rewrites the last instruction that was written, if it is a branch that needs protecting.
pub(super) fn protect_last_inst(out: &mut Writer) {
    let Some(&inst) = out.block_insts().last() else { return };
    let restrictions = out.function.restrictions;
    let is_jump = ISA.inst(inst.opcode).traits.contains(Traits::INDIRECT);
    let is_call = matches!(inst.opcode, CALL_INDIRECT | CALL_INDIRECT_CALLEE | TAIL_CALL_INDIRECT);
    if is_call && restrictions.contains(Restrictions::NO_INDIRECT_CALLS) {
        out.function.insts.pop();
        call_through_retpoline(out, inst);
    } else if is_jump && restrictions.contains(Restrictions::NO_INDIRECT_JUMPS) {
        out.function.insts.pop();
        jump_through_retpoline(out, inst);
    } else if inst.opcode == RETURN && out.function.branch_protection.has_return_thunk {
        out.function.insts.pop();
        out.emit(TAIL_CALL, &[symbols::RETURN_THUNK]);
    } else if matches!(inst.opcode, RETURN | RETURN_AND_POP) && restrictions.contains(Restrictions::TRAP_AFTER_RETURN)
        || (is_jump || matches!(inst.opcode, TAIL_CALL_INDIRECT | TAIL_CALL_THROUGH_GOT))
            && restrictions.contains(Restrictions::TRAP_AFTER_INDIRECT_JUMP)
    {
        out.emit(BREAKPOINT, &[]);
    }
}

fn call_through_retpoline(out: &mut Writer, call: Inst) {
    assert!(call.opcode != CALL_INDIRECT_CALLEE, "no load is folded into a fixed register's use");
    let is_tail_call = call.opcode == TAIL_CALL_INDIRECT;
    let register = out.function.operands_of(call)[0].as_physical();
    let index = THUNK_REGISTERS.iter().position(|&thunk| Some(thunk) == register);
    let index = index.expect("the callee was put in such a register");
    if out.function.restrictions.contains(Restrictions::EXTERNAL_THUNKS) {
        out.emit(if is_tail_call { TAIL_CALL } else { CALL }, &[symbols::callee(index as u16)]);
    } else if is_tail_call {
        jump_through_retpoline(out, call);
    } else {
        out.emit(SKIP_RETPOLINE, &[]);
        jump_through_retpoline(out, call);
        out.emit(CALL_RETPOLINE, &[]);
    }
}

/// Returns to the target, which the processor then does not guess.
fn jump_through_retpoline(out: &mut Writer, branch: Inst) {
    out.emit(CAPTURE_SPECULATION, &[]);
    let operands = out.function.operands_of(branch).to_vec();
    if branch.opcode == JUMP_INDIRECT_TARGET {
        add_offset(out, RSP, RSP, 8);
        out.emit(PUSH_MEMORY, &operands);
    } else {
        access(out, STORE_I64, used(physical(operands[0])), RSP, 0);
    }
    out.emit(RETURN, &[]);
}
