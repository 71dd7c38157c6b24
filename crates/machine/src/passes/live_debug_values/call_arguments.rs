//! Finds what calls pass in registers, where that can still be known while the callee runs.

use crate::{ArgumentValue, Block, CallArgument, Class, Function, Inst, Isa, Opcode, Operand, PReg, RegSet, Traits};

/// How many instructions before a call its arguments are looked for.
const MAX_DISTANCE: usize = 24;

/// Instructions must have their steps.
pub(super) fn find(function: &Function, isa: &Isa) -> Vec<CallArgument> {
    let general = isa.class(Class(0)).members;
    let mut found = Vec::new();
    for block in function.blocks.keys() {
        let insts = function.insts_of(block);
        for (index, &call) in insts.iter().enumerate() {
            let traits = isa.inst(call.opcode).traits;
            let operands = function.operands_of(call);
            if !traits.intersects(Traits::CALL | Traits::EXIT) || !matches!(operands.first(), Some(Operand::Symbol(_)))
            {
                continue;
            }
            let destroyed = if traits.contains(Traits::EXIT) { RegSet::ALL } else { function.written_by(call, isa) };
            let used = operands.iter().filter(|operand| matches!(operand, Operand::Reg(own) if !own.role.is_def()));
            for register in used.filter_map(|operand| operand.as_physical()).filter(|&own| general.contains(own)) {
                let search = Search { function, isa, is_in_entry_block: block == Block::ENTRY };
                if let Some(value) = search.value_of(register, &insts[..index], destroyed) {
                    found.push(CallArgument { step: call.origin, register, value });
                }
            }
        }
    }
    found
}

struct Search<'a> {
    function: &'a Function,
    isa: &'a Isa,
    is_in_entry_block: bool,
}

impl Search<'_> {
    /// What a register holds after some instructions. The `destroyed` registers do not keep their values from then on.
    fn value_of(&self, mut register: PReg, earlier: &[Inst], mut destroyed: RegSet) -> Option<ArgumentValue> {
        for &inst in earlier.iter().rev().take(MAX_DISTANCE) {
            let written = self.function.written_by(inst, self.isa);
            if inst.opcode == Opcode::LIVE_IN && self.is_in_entry_block {
                return written.contains(register).then_some(ArgumentValue::OnEntry(register));
            }
            destroyed |= written;
            if !written.contains(register) {
                continue;
            }
            match *self.function.operands_of(inst) {
                [_, from, _] if inst.opcode == Opcode::COPY => register = from.as_physical()?,
                [_, Operand::Imm(value)] if self.isa.inst(inst.opcode).traits.contains(Traits::REMATERIALIZABLE) => {
                    return Some(ArgumentValue::Constant(value));
                }
                _ => return None,
            }
            if !destroyed.contains(register) {
                return Some(ArgumentValue::InRegister(register));
            }
        }
        None
    }
}
