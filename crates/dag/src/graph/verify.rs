//! The verifier, which checks what the phases take for granted of a graph.

use std::iter::successors;

use cranelift_entity::EntityRef;
use dagr_machine::Block;

use super::{Edge, Graph, Node, Op, Phase, Ty, Value};
use crate::tables::Properties;

fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

/// `None` if the operand may have any type.
fn operand_type(node: &Node, index: usize, pointer_type: Ty) -> Option<Ty> {
    // They are declared together.
    let is_reduction = (Op::REDUCE_ADD.0..=Op::REDUCE_FMAXIMUM.0).contains(&node.op.0);
    if node.is(Properties::LOADS) {
        Some(pointer_type)
    } else if index == 0 {
        Some(node.from)
    } else if node.is(Properties::ORDERED) || matches!(node.op, Op::EXTRACT | Op::INSERT) || is_reduction {
        None
    } else if index == 2 && takes_carry(node.op) {
        Some(Ty::I1)
    } else if matches!(node.op, Op::SELECT | Op::CHOOSE | Op::BLEND) {
        Some(node.ty)
    } else {
        Some(node.from)
    }
}

impl Graph {
    /// The error names a node and what is wrong with it.
    pub fn verify(&self) -> Result<(), String> {
        for block in self.blocks.keys() {
            let mut last_write = Value::ENTRY;
            for value in self.values_of(block) {
                self.verify_node(block, value, last_write).map_err(|fault| format!("{value} {fault}"))?;
                if self[value].is(Properties::ORDERED) {
                    last_write = value;
                }
            }
            if !self[last_write].is(Properties::TERMINATOR) || last_write.0 + 1 != self.blocks[block].nodes.end {
                return Err(format!("{block} does not end in a terminator"));
            }
            for edge in self.edges_of(block) {
                if !self.fits_params(edge, last_write) {
                    return Err(format!("the edge from {block} to {} does not fit its parameters", edge.target));
                }
            }
        }
        Ok(())
    }

    fn fits_params(&self, edge: &Edge, terminator: Value) -> bool {
        let args = self.list(edge.args);
        let params = self.values_of(edge.target).take(self.blocks[edge.target].param_count as usize);
        args.iter().all(|&arg| self.dominates(arg, terminator))
            && args.iter().map(|&arg| self.ty(arg)).eq(params.map(|param| self.ty(param)))
    }

    fn verify_node(&self, block: Block, value: Value, last_write: Value) -> Result<(), &'static str> {
        let node = &self[value];
        let form = self.form(node);
        require((form.op, form.ty, form.from) == (node.op, node.ty, node.from), "has another node's form")?;

        require(self.has_type(node.ty), "has a type that no register holds")?;
        let is_among_params = value.0 - self.blocks[block].nodes.start < self.blocks[block].param_count;
        require((node.op == Op::PARAM) == is_among_params, "is out of place among parameters")?;
        require(self.inputs(node).iter().all(|&input| self.dominates(input, value)), "uses what does not dominate it")?;

        // Whether a node on vectors can be selected may depend on its operands.
        let will_be_legalized = self.phase == Phase::BeforeLegalizing && self.needs_legalizing;
        require(self.is_legal(form) || node.has_vectors() || will_be_legalized, "is illegal")?;
        for (index, &operand) in node.operands().iter().enumerate() {
            let fits = operand_type(node, index, self.pointer_type).is_none_or(|ty| ty == self.ty(operand));
            require(fits, "has an operand of the wrong type")?;
        }

        if node.chain != Value::ENTRY {
            require(node.chain < value && self.info(node.chain).block == block, "has a stray chain")?;
        }
        if node.op == Op::RESULT {
            require(node.chain.index() + 1 + node.index() == value.index(), "has come unglued")?;
        }
        if node.is(Properties::ORDERED) {
            let mut link = node.chain;
            while link > last_write {
                link = self[link].chain;
            }
            require(link == last_write, "does not follow the write before it")?;
        }
        Ok(())
    }

    /// A leaf is available everywhere.
    fn dominates(&self, definition: Value, user: Value) -> bool {
        if self[definition].is(Properties::LEAF) {
            return true;
        }
        let mut dominators = successors(Some(self.info(user).block), |&block| self.blocks[block].dominator);
        definition < user && definition != Value::ENTRY && dominators.any(|block| block == self.info(definition).block)
    }
}

fn takes_carry(op: Op) -> bool {
    matches!(op, Op::ADD_CARRYING | Op::SUB_BORROWING | Op::CARRY_OUT | Op::ULT_BORROWED | Op::SLT_BORROWED)
}
