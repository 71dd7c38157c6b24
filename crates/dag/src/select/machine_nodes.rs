//! Selects machine nodes. They name their instructions, so only the registers are left to fill in.

use cranelift_entity::EntityRef;
use dagr_machine::{Inactive, Opcode, Operand, OperandInfo, VReg};

use super::Pass;
use super::emit::Item;
use crate::graph::{Op, Templates, Value};
use crate::matcher::Match;

/// An address may take two registers, which a call with more inputs than this might not leave.
const MAX_INPUTS_TO_FOLD_CALLEE: usize = 9;

impl Pass<'_> {
    /// A node that brings the templates of its operands.
    pub(super) fn select_machine_node(&mut self, value: Value) {
        let node = self.graph[value];
        let facts = self.graph.facts;
        let machine_node = self.graph.machine_nodes[node.index()];
        let mut opcode = machine_node.opcode;
        let mut templates = machine_node.operands.range();
        let mut inputs = node.list().range();
        let mut operands = Templates::new();
        // A call clobbers the results that nothing wants, and an argument that nothing wants needs no register.
        let drops_unused_results = [Opcode::LIVE_IN, facts.call, facts.call_indirect].contains(&opcode);

        if opcode == facts.call_indirect
            && inputs.len() <= MAX_INPUTS_TO_FOLD_CALLEE
            && let Some((memory_form, address)) = self.fold_callee(opcode, self.graph.lists[inputs.start])
        {
            opcode = memory_form;
            operands = address;
            inputs.start += 1;
            templates.start += 1;
        }
        let mut result = value;
        for index in templates {
            let Operand::Reg(template) = self.graph.templates[index] else {
                operands.push(self.graph.templates[index]);
                continue;
            };
            let register = if template.role.is_def() {
                result = Value::new(result.index() + 1);
                debug_assert!(self.graph[result].op == Op::RESULT, "each definition has a node");
                if drops_unused_results && self.buffers.registers[result.index()].is_none() {
                    continue;
                }
                self.register(result)
            } else {
                let input = self.graph.lists[inputs.next().expect("each use has an operand")];
                self.operand_register(input, false)
            };
            operands.push(Operand::register(register, template.role, template.constraint));
        }
        self.push(opcode, &operands);
    }

    /// An `instruction` node, whose operands are as the instruction's description says. Any more are a mask and what
    /// the inactive lanes come from. Gives its result.
    pub(super) fn select_instruction(&mut self, value: Value) -> Option<VReg> {
        let node = self.graph[value];
        let opcode = Opcode(node.index() as u16);
        let mut inputs = node.list().range();
        for operand in self.graph.facts.isa.inst(opcode).operands {
            let mut next_input = || self.graph.lists[inputs.next().expect("there is one for each use")];
            self.buffers.stack.push(match operand {
                OperandInfo::Reg(info) if info.role.is_def() => Item::Ready(Operand::None),
                OperandInfo::Reg(_) => Item::Node { value: next_input(), may_fold: true },
                _ => Item::Ready(Operand::Imm(self.graph[next_input()].bits() as i64)),
            });
        }
        let mask = inputs.next().map(|index| self.operand_register(self.graph.lists[index], true));
        let inactive = inputs.next().map_or(Inactive::Implied, |index| self.inactive_lanes(self.graph.lists[index]));
        let first_output = self.buffers.outputs.len();
        self.emit(opcode, &Match::selecting(self.graph, self.position), None);
        if let Some(mask) = mask {
            let inst = self.buffers.group.last_mut().expect("it has been emitted");
            *inst = self.function.predicated(*inst, mask, inactive);
        }
        self.buffers.outputs.drain(first_output..).next()
    }

    fn inactive_lanes(&mut self, source: Value) -> Inactive {
        let is_undefined = self.graph[self.graph.unviewed(source)].op == Op::UNDEFINED;
        if is_undefined || self.graph.as_constant(self.graph.unviewed(source)) == Some(0) {
            Inactive::Zeroed
        } else {
            Inactive::From(self.operand_register(source, false))
        }
    }
}
