//! The parameters of blocks, and the terminators and edges that lead to them.

use dagr_ir::{self as ir, Access, Align, Result};
use dagr_machine::{Block, JumpTable, Reference, Span, Symbol, Via};

use super::Pass;
use crate::legalize::types::{Values, simple};
use crate::{Op, Ty};

impl Pass<'_> {
    /// A block with one way in needs no parameters: its edge defines them.
    fn has_params(&self, block: Block) -> bool {
        self.cfg.predecessors(block.as_u32()).len() > 1
    }

    pub(super) fn params(&mut self, block: Block, source: ir::Block) -> Result<()> {
        let mut count = 0;
        for &param in if self.has_params(block) { self.body.params_of(source) } else { &[] } {
            self.graph.origin = self.body[param].at;
            let types = match simple(self.body[param].ty) {
                Some(ty) => smallvec::smallvec![ty],
                None => self.held_types(self.body[param].ty)?,
            };
            let parts: Values = (count..).zip(types).map(|(index, ty)| self.graph.param(ty, index)).collect();
            count += parts.len();
            self.define_as_held(param, &parts)?;
        }
        self.graph.blocks[block].param_count = count as u32;
        Ok(())
    }

    fn edges(&mut self, block: ir::Block) -> Result<()> {
        let mut args = smallvec::SmallVec::<[crate::Value; 16]>::new();
        for index in self.body.blocks[block].edges.range() {
            let edge = self.body.edges[index];
            let target = Block::from_u32(self.cfg.rank(edge.target));
            for (&arg, &param) in self.body.args_of(edge).iter().zip(self.body.params_of(edge.target)) {
                if !self.has_params(target) && self.graph.lane_type(self.body[arg].ty).is_some() {
                    self.vector(arg).and_then(|vector| self.define_as_held(param, &vector.parts))?;
                } else if !self.has_params(target) {
                    self.parts(arg).and_then(|parts| self.define(param, &parts))?;
                } else if simple(self.body[arg].ty).is_some() && !matches!(self.body[arg].op, ir::Op::Undefined) {
                    args.push(self.single(arg)?);
                } else {
                    args.extend(self.passed_parts(arg)?);
                }
            }
            let args = Span::append(&mut self.graph.lists, args.drain(..));
            self.graph.add_edge(target, args, self.prepared.flow.probabilities[index]);
        }
        Ok(())
    }

    pub(super) fn terminator(&mut self, block: ir::Block, value: ir::Value) -> Result<()> {
        let operands = self.body.operands_of(value);
        // A call that ends a block may leave by any edge, so what those pass on is ready before it.
        let is_call = matches!(self.body[value].op, ir::Op::Invoke(_) | ir::Op::CallBranch(_));
        if is_call {
            self.edges(block)?;
        }
        let (op, mut operand) = match self.body[value].op {
            ir::Op::Return => return self.ret(operands.first().copied()),
            ir::Op::Jump => (Op::JUMP, None),
            ir::Op::Unreachable => {
                if self.graph.options.traps && self.may_get_to_end(block) {
                    self.graph.effect(Op::TRAP, Ty::VOID, &[], Access::default());
                }
                (Op::UNREACHABLE, None)
            }
            ir::Op::Branch => (Op::BRANCH, Some(self.single(operands[0])?)),
            ir::Op::IndirectBranch => (Op::INDIRECT_JUMP, Some(self.single(operands[0])?)),
            ir::Op::TableJump(entries) => (Op::INDIRECT_JUMP, Some(self.table_target(operands[0], entries)?)),
            ir::Op::Invoke(call) => {
                self.invoke(block, value, self.body.calls[call as usize]).map(|()| (Op::PROCEED, None))?
            }
            ir::Op::CallBranch(call) => {
                let ir::Op::Assembly(index) = self.body[operands[operands.len() - 1]].op else {
                    return Err(self.unsupported("`callbr` of anything but assembly"));
                };
                self.statement(value, self.body.assembly[index as usize], self.body.calls[call as usize], true)?;
                (Op::PROCEED, None)
            }
            ir::Op::Resume => return self.resume(operands[0]),
            ir::Op::Exotic(it) => return Err(self.exotic(it)),
            op => unreachable!("{op:?} ends no block that has been prepared"),
        };
        if !is_call {
            self.edges(block)?;
        }
        // A branch on the opposite of something is a branch on that, the other way.
        if let Some(condition) = operand.map(|condition| self.graph[condition])
            && (op, condition.op) == (Op::BRANCH, Op::XOR)
            && self.graph.as_constant(condition.args[1]) == Some(1)
        {
            self.graph.swap_last_edges();
            operand = Some(condition.args[0]);
        }
        self.graph.effect(op, Ty::VOID, operand.as_slice(), Access::default());
        Ok(())
    }

    fn may_get_to_end(&self, block: ir::Block) -> bool {
        match self.body.insts_of(block).iter().nth_back(1).map(|&it| self.body[it].op) {
            Some(ir::Op::Intrinsic(ir::Intrinsic::Trap)) => false,
            Some(ir::Op::Call(call)) if !self.graph.options.traps_after_calls => {
                !self.body.calls[call as usize].flags.contains(ir::FunctionFlags::NO_RETURN)
            }
            _ => !self.graph.function.frame.is_naked,
        }
    }

    /// An entry is the distance from the table to its target.
    fn table_target(&mut self, index: ir::Value, entries: Span) -> Result<crate::Value> {
        let (index, graph) = (self.single(index)?, &mut self.graph);
        let table =
            graph.symbol(Reference::new(Symbol::JumpTable(graph.function.jump_tables.len() as u32), Via::Direct));
        let edges = self.body.words[entries.range()].iter().map(|&edge| edge as u32);
        let entries = Span::append(&mut graph.function.table_entries, edges);
        graph.function.jump_tables.push(JumpTable { block: graph.block, entries });
        let offset = graph.binary_with(Op::SHL, index, 2);
        let address = graph.binary(Op::ADD, table, offset);
        let entry = graph.load_constant(Ty::I32, address, Access::aligned(Align(2)));
        let distance = graph.resize(Op::SEXT, entry, Ty::POINTER);
        Ok(graph.binary(Op::ADD, distance, table))
    }
}
