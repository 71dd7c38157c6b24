//! Tells debug information what has become of the values of the IR, and salvages those that have no register of their
//! own. It changes nothing.

use cranelift_entity::EntityRef;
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
    /// Where one part of a value can be found, if anywhere.
    pub fn of(&self, value: ir::Value, part: u32) -> Option<ValueSource> {
        let graph = self.graph;
        let mut value = self.legalizer.replacement(graph, self.builder.part(value, part)?)?;
        let mut addend = 0i64;
        for _ in 0..MAX_STEPS {
            let node = graph[value];
            let is_scalar = !node.ty.is_vector();
            let is_offset = node.op == Op::ADD && is_scalar && graph.is_constant(node.args[1]);
            // A sum that has been sunk is known from its operand long before it is computed.
            if let Some(register) = self.selector.register_of(value)
                && !(is_offset && self.selector.is_sunk(register))
            {
                return Some(ValueSource { base: SourceBase::Value(register), addend });
            }
            match node.op {
                Op::CONST if is_scalar => {
                    return Some(ValueSource {
                        base: SourceBase::Zero,
                        addend: addend.wrapping_add(node.bits() as i64),
                    });
                }
                Op::ADD if is_offset => addend = addend.wrapping_add(graph[node.args[1]].signed()),
                Op::TRUNC if is_scalar => {}
                Op::VIEW => {}
                _ => return Some(ValueSource { base: self.base_without_register(value)?, addend }),
            }
            value = node.args[0];
        }
        None
    }

    fn base_without_register(&self, value: Value) -> Option<SourceBase> {
        let node = &self.graph[value];
        match node.op {
            Op::SLOT => Some(SourceBase::SlotAddress(node.slot())),
            Op::LOAD => self.constant_slot(node.address()).map(SourceBase::SlotContents),
            Op::RESULT => self.argument_register(value).map(SourceBase::UnusedArgument),
            _ => None,
        }
    }

    fn constant_slot(&self, address: Value) -> Option<Slot> {
        let node = &self.graph[address];
        if node.op == Op::SLOT && self.function.frame.slots[node.slot()].is_constant { Some(node.slot()) } else { None }
    }

    /// The register in which a `result` came, if it is an argument of the function.
    fn argument_register(&self, result: Value) -> Option<PReg> {
        let graph = self.graph;
        let glue = graph[result].chain;
        if graph[glue].op != Op::LIVE_IN || graph.info(glue).block.index() != 0 {
            return None;
        }
        let templates = &graph.templates[graph.machine_nodes[graph[glue].index()].operands.range()];
        match templates.get(graph[result].index())? {
            Operand::Reg(operand) if let Constraint::Fixed(register) = operand.constraint => Some(register),
            _ => None,
        }
    }
}
