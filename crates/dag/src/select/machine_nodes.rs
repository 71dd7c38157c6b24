//! Selects the nodes that come with their instructions, by filling in the registers.

use cranelift_entity::EntityRef;
use dagr_machine::{Opcode, Operand};

use super::Pass;
use crate::graph::Templates;
use crate::{Op, Value};

const MAX_INPUTS: usize = 9;

impl Pass<'_> {
    pub(super) fn machine_node(&mut self, value: Value) {
        let (node, mut operands) = (self.graph[value], Templates::new());
        let (transfer, mut inputs, mut results) =
            (self.graph.machine_nodes[node.index()], node.list().range(), value.index() + 1..);
        let is_call =
            [Opcode::LIVE_IN, self.graph.facts.call, self.graph.facts.call_indirect].contains(&transfer.opcode);
        let (mut opcode, mut templates) = (transfer.opcode, transfer.operands.range());
        // An address may take two registers, which a convention that passes very many arguments does not leave.
        if opcode == self.graph.facts.call_indirect
            && inputs.len() <= MAX_INPUTS
            && let Some(folded) = self.callee_in_memory(opcode, self.graph.lists[inputs.start])
        {
            (opcode, operands) = folded;
            (inputs.start, templates.start) = (inputs.start + 1, templates.start + 1);
        }
        for index in templates {
            let Operand::Reg(template) = self.graph.templates[index] else {
                operands.push(self.graph.templates[index]);
                continue;
            };
            let register = if template.role.is_def() {
                let result = Value::new(results.next().expect("it is endless"));
                debug_assert!(self.graph[result].op == Op::RESULT, "each definition has a node");
                // A call clobbers what nothing wants of it.
                if is_call && self.buffers.registers[result.index()].is_none() {
                    continue;
                }
                self.register(result)
            } else {
                self.operand_register(self.graph.lists[inputs.next().expect("each use has an operand")], false)
            };
            operands.push(Operand::register(register, template.role, template.constraint));
        }
        self.push(opcode, &operands);
    }
}
