//! Checks what the phases take for granted of a graph.

use cranelift_entity::EntityRef;
use dagr_machine::Block;

use super::{Graph, Op, Phase, Value};
use crate::tables::Properties;

impl Graph {
    /// The error names a node and what is wrong with it.
    pub fn verify(&self) -> Result<(), String> {
        for block in self.blocks.keys() {
            let (data, mut last_write) = (&self.blocks[block], Value::ENTRY);
            for value in self.values_of(block) {
                self.verify_node(block, value, last_write).map_err(|fault| format!("{value} {fault}"))?;
                if self[value].is(Properties::ORDERED) {
                    last_write = value;
                }
            }
            if !self[last_write].is(Properties::TERMINATOR) || last_write.0 + 1 != data.nodes.end {
                return Err(format!("{block} does not end in a terminator"));
            }
            for edge in self.edges_of(block) {
                let params = self.values_of(edge.target).take(self.blocks[edge.target].param_count as usize);
                let args = self.list(edge.args).iter().map(|&arg| self.reaches(arg, last_write).then(|| self.ty(arg)));
                if args.ne(params.map(|param| Some(self.ty(param)))) {
                    return Err(format!("the edge from {block} to {} does not fit its parameters", edge.target));
                }
            }
        }
        Ok(())
    }

    fn verify_node(&self, block: Block, value: Value, last_write: Value) -> Result<(), &'static str> {
        let (node, require) = (&self[value], |holds: bool, fault| if holds { Ok(()) } else { Err(fault) });
        let (form, position) = (self.form(node), value.0 - self.blocks[block].nodes.start);
        require((form.op, form.ty, form.from) == (node.op, node.ty, node.from), "has another node's form")?;
        require(
            (node.op == Op::PARAM) == (position < self.blocks[block].param_count),
            "is out of place among parameters",
        )?;
        require(self.inputs(node).iter().all(|&input| self.reaches(input, value)), "uses what does not dominate it")?;
        // Whether one on vectors can be selected may depend on its operands.
        require(
            self.is_legal(form) || node.has_vectors() || self.phase == Phase::Early && self.needs_sweep,
            "is illegal",
        )?;
        let expected = |index: usize| match node.op {
            _ if node.is(Properties::LOADS) => Some(crate::Ty::POINTER),
            _ if index == 0 => Some(node.from),
            _ if node.is(Properties::ORDERED) || matches!(node.op, Op::EXTRACT | Op::INSERT) => None,
            Op::SELECT | Op::CHOOSE => Some(node.ty),
            _ => Some(node.from),
        };
        let fits = |(index, &operand): (usize, &Value)| expected(index).is_none_or(|ty| ty == self.ty(operand));
        require(node.operands().iter().enumerate().all(fits), "has an operand of the wrong type")?;
        require(
            node.chain == Value::ENTRY || node.chain < value && self.info(node.chain).block == block,
            "has a stray chain",
        )?;
        require(node.op != Op::RESULT || node.chain.index() + 1 + node.index() == value.index(), "has come unglued")?;
        if node.is(Properties::ORDERED) {
            let mut chain =
                std::iter::successors(Some(node.chain), |&link| (link > last_write).then(|| self[link].chain));
            require(chain.any(|link| link == last_write), "does not follow the write before it")?;
        }
        Ok(())
    }

    fn reaches(&self, definition: Value, user: Value) -> bool {
        let mut dominators = std::iter::successors(Some(self.info(user).block), |&block| self.blocks[block].dominator);
        self[definition].is(Properties::LEAF)
            || definition < user && definition != Value::ENTRY && dominators.any(|it| it == self.info(definition).block)
    }
}
