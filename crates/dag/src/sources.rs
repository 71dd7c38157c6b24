//! Tells debug information what has become of the values of the IR. It changes nothing.

use dagr_ir as ir;
use dagr_machine::{Constraint, Function, Operand, PReg, Slot, SourceBase, ValueSource};

use crate::{Builder, Graph, Op, OperationLegalizer, Selector, Value};

/// How many nodes that have no register are looked through.
const MAX_STEPS: usize = 4;

/// The phases as scheduling has left them.
pub struct Sources<'a> {
    pub graph: &'a Graph,
    pub function: &'a Function,
    pub builder: &'a Builder,
    pub legalizer: &'a OperationLegalizer,
    pub selector: &'a Selector,
}

impl Sources<'_> {
    pub fn of(&self, value: ir::Value, part: u32) -> Option<ValueSource> {
        let (graph, mut addend) = (self.graph, 0i64);
        let mut value = self.legalizer.replacement(graph, self.builder.part(value, part)?)?;
        for _ in 0..MAX_STEPS {
            let node = graph[value];
            let base = match node.op {
                _ if let Some(register) = self.selector.register_of(value) => SourceBase::Value(register),
                Op::CONST if !node.ty.is_vector() => {
                    addend = addend.wrapping_add(node.bits() as i64);
                    SourceBase::Zero
                }
                Op::SLOT => SourceBase::SlotAddress(node.slot()),
                Op::LOAD if let Some(slot) = self.constant_slot(node.address()) => SourceBase::SlotContents(slot),
                Op::RESULT => SourceBase::UnusedArgument(self.arrival(value)?),
                Op::ADD if !node.ty.is_vector() && graph[node.args[1]].op == Op::CONST => {
                    (value, addend) = (node.args[0], addend.wrapping_add(graph[node.args[1]].signed()));
                    continue;
                }
                Op::TRUNC | Op::VIEW if node.op == Op::VIEW || !node.ty.is_vector() => {
                    value = node.args[0];
                    continue;
                }
                _ => return None,
            };
            return Some(ValueSource { base, addend });
        }
        None
    }

    fn constant_slot(&self, address: Value) -> Option<Slot> {
        let slot = (self.graph[address].op == Op::SLOT).then(|| self.graph[address].slot())?;
        self.function.frame.slots[slot].is_constant.then_some(slot)
    }

    fn arrival(&self, result: Value) -> Option<PReg> {
        let (graph, glued) = (self.graph, self.graph[result].chain);
        if graph[glued].op != Op::ARRIVE || graph.info(glued).block.as_u32() != 0 {
            return None;
        }
        let templates = &graph.templates[graph.machine_nodes[graph[glued].index()].operands.range()];
        match templates.get((result.0 - glued.0 - 1) as usize)? {
            Operand::Reg(it) if let Constraint::Fixed(register) = it.constraint => Some(register),
            _ => None,
        }
    }
}
