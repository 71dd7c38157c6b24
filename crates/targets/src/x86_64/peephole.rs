//! Peephole optimisations after register allocation: shorter instructions, where the registers and the liveness of the
//! flags allow them. For speed they share the walk of `finish`, which calls them for each instruction.

use dagr_machine::{Function, Inst, Opcode, Operand, Traits};

use super::conditions::{EQUAL, NOT_EQUAL, NOT_SIGN, SIGN};
use super::isa::*;
use crate::writer::Writer;

/// Which flags later instructions read, from the fewest to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LiveFlags {
    None,
    ZeroAndSign,
    All,
}

#[inline]
pub(super) fn live_flags_before(function: &Function, inst: Inst, after: LiveFlags) -> LiveFlags {
    let traits = ISA.inst(inst.opcode).traits;
    let writes = traits.contains(Traits::WRITES_FLAGS);
    if !traits.contains(Traits::READS_FLAGS) {
        return if writes { LiveFlags::None } else { after };
    }
    // A condition is the last operand of an instruction that only reads the flags.
    match function.operands_of(inst).last() {
        Some(&Operand::Imm(EQUAL | NOT_EQUAL | SIGN | NOT_SIGN)) if !writes => after.max(LiveFlags::ZeroAndSign),
        _ => LiveFlags::All,
    }
}

/// Whether the zero and sign flags were last set by what `test a, b` would test, with at most a store since.
pub(super) fn is_redundant_test(out: &Writer, test: Opcode, a: Operand, b: Operand) -> bool {
    let mut recent = out.block_insts().iter().rev().take(2);
    let Some(&setter) = recent.find(|inst| !matches!(inst.opcode, STORE_I32 | STORE_I64)) else { return false };
    let encoding = &ENCODINGS[usize::from(setter.opcode.0)];
    if !encoding.tests_result || encoding.bits != ENCODINGS[usize::from(test.0)].bits {
        return false;
    }
    let result = out.function.operands_of(setter)[0].as_physical();
    a.as_physical() == result && b.as_physical() == result
}

/// `test` of a register with itself is shorter than a comparison with zero, and sets the same flags.
#[inline]
pub(super) fn use_test(function: &mut Function, inst: &mut Inst) {
    let test = match inst.opcode {
        CMP_IMM_I8 => TEST_I8,
        CMP_IMM_I16 => TEST_I16,
        CMP_IMM_I32 => TEST_I32,
        CMP_IMM_I64 => TEST_I64,
        _ => return,
    };
    if let &[register @ Operand::Reg(_), Operand::Imm(0)] = function.operands_of(*inst) {
        *inst = function.make(test, &[register, register], inst.origin);
    }
}

/// `inc` and `dec` are shorter than an addition, but leave the carry alone.
#[inline]
pub(super) fn use_inc_or_dec(function: &Function, inst: &mut Inst, live_flags: LiveFlags) {
    let (inc, dec) = match inst.opcode {
        ALU_IMM_ADD_I32 => (STEP_INC_I32, STEP_DEC_I32),
        ALU_IMM_ADD_I64 => (STEP_INC_I64, STEP_DEC_I64),
        _ => return,
    };
    if live_flags != LiveFlags::All
        && let &[_, _, Operand::Imm(amount @ (1 | -1))] = function.operands_of(*inst)
    {
        inst.opcode = if amount == 1 { inc } else { dec };
        inst.operands.end -= 1;
    }
}

/// Makes one `lea` of the copy that was just written and `inst`, if that is an addition or a small shift. The flags
/// must be dead. Returns whether it did. `follows_copy` says that the allocator has made that copy.
#[inline]
pub(super) fn convert_to_lea(out: &mut Writer, inst: Inst, follows_copy: bool) -> bool {
    let lea = match inst.opcode {
        ALU_ADD_I32 | ALU_IMM_ADD_I32 | SCALE_I32 => LEA_I32,
        ALU_ADD_I64 | ALU_IMM_ADD_I64 | SCALE_I64 => LEA_I64,
        _ => return false,
    };
    let Some(&copy) = out.block_insts().last() else { return false };
    // Any other narrow move before a wide operation may be there to clear the upper half.
    if !follows_copy && !matches!((copy.opcode, lea), (MOVE_I64, _) | (MOVE_I32, LEA_I32)) {
        return false;
    }
    let &[copied, source] = out.function.operands_of(copy) else { return false };
    let &[to, _, other] = out.function.operands_of(inst) else { return false };
    if copied.as_physical() != to.as_physical() || other.as_physical() == to.as_physical() {
        return false;
    }
    let zero = Operand::Imm(0);
    let is_shift = matches!(inst.opcode, SCALE_I32 | SCALE_I64);
    let [base, index, scale, offset] = match other {
        _ if is_shift => [Operand::None, source, other, zero],
        Operand::Imm(_) => [source, Operand::None, zero, other],
        _ => [source, other, zero, zero],
    };
    out.function.insts.pop();
    out.emit(lea, &[to, base, index, scale, offset]);
    true
}
