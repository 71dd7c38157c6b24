//! Rematerialization: computing a value again where it is needed, instead of spilling and reloading it.
//!
//! It applies to constants, addresses, and arguments on the stack.

use crate::{Function, Inst, Isa, Operand, PReg, Role, Span, Traits};

/// Whether an instruction may run again anywhere, provided that it uses no virtual register.
#[inline]
pub(super) fn is_rematerializable(function: &Function, isa: &Isa, inst: Inst) -> bool {
    let traits = isa.inst(inst.opcode).traits;
    let is_constant_slot =
        |&operand: &Operand| matches!(operand, Operand::Slot(slot) if function.frame.slots[slot].is_constant);
    traits.contains(Traits::REMATERIALIZABLE)
        || traits == Traits::LOADS && function.operands_of(inst).iter().any(is_constant_slot)
}

/// Makes a copy of the instruction at `index` that defines `to`.
pub(super) fn rematerialize(function: &mut Function, index: u32, to: PReg) -> Inst {
    let original = function.insts[index as usize];
    let start = function.operands.len();
    function.operands.extend_from_within(original.operands.range());
    function.operands[start] = Operand::physical(to, Role::Def);
    Inst { operands: Span::new(start, function.operands.len()), ..original }
}
