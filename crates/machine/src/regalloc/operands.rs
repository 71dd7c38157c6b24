//! Questions about an instruction's operands that several steps of the allocator ask.

use crate::{Constraint, InstInfo, Operand, OperandInfo, RegOperand, Role, VReg};

#[inline]
pub(super) fn virtual_register(operand: Operand) -> Option<(VReg, RegOperand)> {
    let Operand::Reg(operand) = operand else { return None };
    Some((operand.reg.as_virtual()?, operand))
}

/// The position of `b` in a two-address instruction `result = op a, b`, whose result is tied to `a`.
pub(super) const SECOND_SOURCE: usize = 2;

/// Whether a two-address instruction has one value as both sources. Both can then be read from the result's register.
pub(super) fn repeats_tied_source(info: &InstInfo, operands: &[Operand]) -> bool {
    let [OperandInfo::Reg(result), _, OperandInfo::Reg(second), ..] = info.operands else { return false };
    result.constraint == Constraint::Tied(1)
        && second.role == Role::Use
        && second.constraint == Constraint::Class(result.class)
        && operands[1].used() == operands[SECOND_SOURCE].used()
}
