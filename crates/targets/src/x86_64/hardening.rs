//! Protections against speculative execution: retpolines, return thunks, and traps that stop straight-line speculation.

use dagr_machine::{
    Function, Inst, Operand, PReg, PatchTarget, Reference, Restrictions, StackMapSite, Symbol, Traits, Via,
};

use super::frame::{access, add_offset};
use super::isa::*;
use crate::writer::{Writer, physical, used};

/// The thunks of indirect calls come first, in the order of the registers that they take.
pub(super) const TARGET_SYMBOLS: &[&str] = &[
    "__x86_indirect_thunk_r11",
    "__x86_indirect_thunk_r10",
    "__x86_indirect_thunk_rax",
    "__x86_return_thunk",
    "__fentry__",
];
pub(super) const THUNK_REGISTERS: [PReg; 3] = [R11, R10, RAX];
const RETURN_THUNK: Operand = target_symbol(3);
pub(super) const FENTRY: Operand = target_symbol(4);

const fn target_symbol(index: u16) -> Operand {
    Operand::Symbol(Reference::new(Symbol::OfTarget(index), Via::Plt))
}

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
        out.emit(TAIL_CALL, &[RETURN_THUNK]);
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
        out.emit(if is_tail_call { TAIL_CALL } else { CALL }, &[target_symbol(index as u16)]);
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
