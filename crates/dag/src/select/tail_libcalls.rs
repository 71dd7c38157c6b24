//! A libcall just before a return becomes a sibling call. The builder cannot do this, since it is legalization that
//! decides whether an operation is a libcall, and whether anything is left to do after that.

use cranelift_entity::EntityRef;
use dagr_machine::{Block, Constraint, Operand, Symbol};

use super::Pass;
use crate::graph::{Op, Templates, Value};
use crate::tables::Properties;

impl Pass<'_> {
    /// The libcall that a block's return, at `exit`, passes on the results of, if it can be a jump.
    pub(super) fn find_tail_libcall(&self, block: Block, exit: Value) -> Option<Value> {
        let graph = &*self.graph;
        let frame = &self.function.frame;
        // With nothing in the frame, no argument can point into it or lie on the stack.
        let is_empty = frame.slots.is_empty() && !frame.is_dynamic && !frame.is_pinned && !frame.keeps_frame_pointer;
        if !graph.allows_tail_libcalls || !is_empty {
            return None;
        }
        let call = graph.values_of(block).rev().skip(1).find(|&value| graph[value].is(Properties::ORDERED))?;
        if graph[call].op != Op::CALL {
            return None;
        }
        let templates = self.templates_of(call);
        let is_libcall = matches!(templates[0], Operand::Symbol(callee) if matches!(callee.symbol, Symbol::Libcall(_)));
        if !is_libcall || graph.machine_nodes[graph[call].index()].opcode != graph.facts.call {
            return None;
        }
        let constraints = |value, is_def| {
            self.templates_of(value).iter().filter_map(move |operand| match operand {
                Operand::Reg(operand) if operand.role.is_def() == is_def => Some(operand.constraint),
                _ => None,
            })
        };
        let mut results = constraints(call, true).zip((call.index() + 1..).map(Value::new));
        let mut returned = constraints(exit, false).zip(graph.inputs(&graph[exit]));
        returned.all(|(place, &value)| results.next() == Some((place, graph.unviewed(value)))).then_some(call)
    }

    pub(super) fn select_tail_libcall(&mut self, call: Value) {
        let machine_node = self.graph.machine_nodes[self.graph[call].index()];
        let mut inputs = self.graph[call].list().range();
        let mut operands = Templates::new();
        for index in machine_node.operands.range() {
            match self.graph.templates[index] {
                Operand::Reg(template) if !template.role.is_def() => {
                    let input = self.graph.lists[inputs.next().expect("each use has an operand")];
                    let register = self.operand_register(input, false);
                    operands.push(Operand::register(register, template.role, template.constraint));
                    if let Constraint::Fixed(register) = template.constraint {
                        self.function.frame.claimed.insert(register);
                    }
                }
                Operand::Reg(_) | Operand::Clobbers(_) => {}
                other => operands.push(other),
            }
        }
        self.push(self.graph.facts.tail_call, &operands);
        self.buffers.reversed.extend(self.buffers.group.drain(..).rev());
    }

    fn templates_of(&self, value: Value) -> &[Operand] {
        &self.graph.templates[self.graph.machine_nodes[self.graph[value].index()].operands.range()]
    }
}
