//! Machine nodes, which name their instruction and bring their operands' constraints, and so need no selection rule.
//!
//! Calls, returns, formal arguments and inline assembly are machine nodes. Each result of one is a projection: a
//! `result` node that is glued to it.

use cranelift_entity::EntityRef;
use dagr_machine::{Constraint, Opcode, Operand, PReg, Role, Span};
use smallvec::SmallVec;

use super::{Graph, Node, Op, Ty, Value};

/// An instruction that only lacks its registers, which are those of the node's inputs and results, in order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MachineNode {
    pub opcode: Opcode,
    /// In the graph's templates.
    pub operands: Span,
}

/// The operands of a machine node's instruction.
pub(crate) type Templates = SmallVec<[Operand; 12]>;

/// A register operand whose register is left for selection to fill in.
pub(crate) fn template(role: Role, constraint: Constraint) -> Operand {
    Operand::register(PReg(0), role, constraint)
}

/// The widths from which a result is known to be extended. Zero means that it is not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extension {
    pub zero_from: u32,
    pub sign_from: u32,
}

impl Node {
    /// Of a `result`.
    pub(super) fn extension(&self) -> Extension {
        Extension { zero_from: self.args[0].0, sign_from: self.args[1].0 }
    }
}

impl Graph {
    /// Adds a machine node to the chain.
    pub(crate) fn machine_node(
        &mut self,
        op: Op,
        opcode: Opcode,
        templates: &[Operand],
        inputs: impl IntoIterator<Item = Value>,
    ) -> Value {
        let inputs = Span::append(&mut self.lists, inputs);
        let args = [Value(inputs.start), Value(inputs.end), Value::new(self.machine_nodes.len())];
        let operands = Span::append(&mut self.templates, templates.iter().copied());
        self.machine_nodes.push(MachineNode { opcode, operands });
        self.chain_write(Node { args, ..self.blank(op, Ty::VOID, Ty::VOID) })
    }

    /// The next result of the machine node `glue`. Nothing but its earlier results may have been made since that.
    pub(crate) fn result(&mut self, glue: Value, ty: Ty, extension: Extension) -> Value {
        let position = self.nodes.len() - glue.index() - 1;
        let args = [Value(extension.zero_from), Value(extension.sign_from), Value::new(position)];
        self.push(Node { args, chain: glue, ..self.blank(Op::RESULT, ty, Ty::VOID) })
    }

    /// An instruction that has one result and no effect. Its immediates are given as constants. To predicate it, a mask
    /// register follows its operands, and then perhaps the vector for the inactive lanes.
    pub fn compute(&mut self, opcode: Opcode, ty: Ty, operands: &[Value]) -> Value {
        let inputs = Span::append(&mut self.lists, operands.iter().copied());
        let args = [Value(inputs.start), Value(inputs.end), Value(opcode.0.into())];
        self.push(Node { args, ..self.blank(Op::INSTRUCTION, ty, Ty::VOID) })
    }
}
