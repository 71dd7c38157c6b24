//! Selects calls, returns and the arrival of arguments.

use cranelift_entity::EntityRef;
use dagr_machine::{Constraint, Opcode, Operand, Role};
use smallvec::SmallVec;

use super::Pass;
use crate::{Op, Value};

impl Pass<'_> {
    /// The instruction has the callee, then the arguments, the results and the clobbers.
    pub(super) fn transfer(&mut self, value: Value) {
        let (node, facts) = (self.graph[value], self.graph.facts);
        let (transfer, mut operands) = (self.graph.transfer_of(&node), SmallVec::<[Operand; 12]>::new());
        let opcode = match (node.op, transfer.callee) {
            (Op::ARRIVE, _) => Opcode::ARRIVE,
            (Op::RETURN, _) => facts.ret,
            (op, Some(callee)) => {
                operands.push(Operand::Symbol(callee));
                if op == Op::CALL { facts.call } else { facts.tail_call }
            }
            (op, None) => {
                let target = self.operand_register(self.graph.lists[node.list().end as usize - 1], false);
                operands.push(
                    match if op == Op::CALL { facts.call_register } else { Some(facts.tail_call_register) } {
                        Some(register) => Operand::register(target, Role::Use, Constraint::Fixed(register)),
                        None => self.in_own_class(target, Role::Use),
                    },
                );
                if op == Op::CALL { facts.call_indirect } else { facts.tail_call_indirect }
            }
        };
        for (argument, register) in node.list().range().zip(transfer.uses.range()) {
            let argument = self.operand_register(self.graph.lists[argument], false);
            operands.push(Operand::register(argument, Role::Use, Constraint::Fixed(self.graph.registers[register])));
        }
        for (result, &register) in
            self.buffers.registers[value.index() + 1..].iter().zip(self.graph.registers(transfer.results))
        {
            operands.extend(result.map(|result| Operand::register(result, Role::Def, Constraint::Fixed(register))));
        }
        if node.op == Op::CALL {
            let clobbers = &mut self.graph.function.clobbers;
            if clobbers.is_empty() {
                clobbers.push(facts.call_clobbers);
            }
            operands.push(Operand::Clobbers(0));
        }
        self.push(opcode, &operands);
    }
}
