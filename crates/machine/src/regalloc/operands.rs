//! Questions about an instruction's operands that several steps of the allocator ask.

use crate::{Constraint, Function, InstInfo, Isa, Operand, OperandInfo, RegOperand, Role, VReg};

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

/// Whether the memory form for an operand would find the value in its spill slot, and not read past that.
#[inline]
pub(super) fn fits_slot(
    function: &Function,
    isa: &Isa,
    info: &InstInfo,
    position: usize,
    value: VReg,
    is_big_endian: bool,
) -> bool {
    let OperandInfo::Reg(operand) = info.operands[position] else { return false };
    // A narrower operand would read the high bytes. The slot may be as wide as the register, after coalescing.
    if is_big_endian && operand.bits != 8 * u16::from(isa.class(isa.class(operand.class).bank).bytes) {
        return false;
    }
    operand.bits <= 8 * u16::from(function.vregs[value].bytes)
}
