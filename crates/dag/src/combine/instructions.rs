//! Constructors of machine nodes, for a target's own instructions and for inline assembly.

use dagr_machine::{Constraint, InlineAsm, Opcode, Operand, OperandInfo, RegSet, Slot};

use super::Combiner;
use crate::graph::{Extension, Op, Templates, Ty, Value, Values, template};

/// An address further into a slot is computed in a register.
const MAX_SLOT_OFFSET: u64 = 1024;

impl Combiner<'_> {
    /// An instruction with an effect that no node has. Its immediates are given as constants, and an address as one
    /// value.
    pub fn instruction(&mut self, opcode: Opcode, operands: &[Value], results: &[Ty]) -> Values {
        let opcode = self.upgraded(opcode);
        let mut templates = Templates::new();
        let mut inputs = Values::new();
        let mut operands = operands.iter().copied();
        let mut next_operand = || operands.next().expect("there is one for each use");
        let mut infos = self.facts.isa.inst(opcode).operands.iter();
        while let Some(info) = infos.next() {
            let OperandInfo::Reg(info) = info else {
                templates.push(Operand::Imm(self[next_operand()].bits() as i64));
                continue;
            };
            if let Constraint::Fixed(register) = info.constraint {
                self.function.frame.claimed.insert(register);
            }
            if info.role.is_def() {
                templates.push(template(info.role, info.constraint));
                continue;
            }
            let value = next_operand();
            let mut displacement = 0;
            if info.is_base
                && let Some((slot, offset)) = self.as_slot_address(value)
            {
                templates.push(Operand::Slot(slot));
                displacement = offset;
            } else {
                templates.push(template(info.role, info.constraint));
                inputs.push(value);
            }
            if info.is_base {
                for field in infos.by_ref().take(self.facts.address_fields - 1) {
                    templates.push(if let OperandInfo::Imm = field { Operand::Imm(0) } else { Operand::None });
                }
                *templates.last_mut().expect("an address ends in its offset") = Operand::Imm(displacement);
            }
        }
        let glue = self.machine_node(Op::CALL, opcode, &templates, inputs);
        results.iter().map(|&ty| self.result(glue, ty, Extension::default())).collect()
    }

    /// The templates have their definitions first.
    pub(crate) fn inline_asm(
        &mut self,
        assembly: InlineAsm,
        mut templates: Templates,
        clobbers: RegSet,
        inputs: &[Value],
    ) -> Value {
        if !clobbers.is_empty() {
            templates.push(self.function.clobbering(clobbers));
        }
        templates.push(Operand::InlineAsm(self.function.inline_asms.len() as u32));
        self.function.inline_asms.push(assembly);
        self.machine_node(Op::CALL, Opcode::INLINE_ASM, &templates, inputs.iter().copied())
    }

    /// A stack slot and a small offset into it.
    pub(super) fn as_slot_address(&self, address: Value) -> Option<(Slot, i64)> {
        let node = &self[address];
        if node.op == Op::SLOT {
            return Some((node.slot(), 0));
        }
        if node.op != Op::ADD || self[node.args[0]].op != Op::SLOT {
            return None;
        }
        let offset = self.as_constant(node.args[1])?;
        if offset < MAX_SLOT_OFFSET { Some((self[node.args[0]].slot(), offset as i64)) } else { None }
    }
}
