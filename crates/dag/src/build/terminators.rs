//! Terminators, their edges, and the block parameters that take the place of phis.

use dagr_ir::{self as ir, Access, Align, Result};
use dagr_machine::{Block, JumpTable, Reference, Span, Symbol, Via};
use smallvec::SmallVec;

use super::builder::FunctionBuilder;
use crate::{Op, Ty, Value, Values};

/// An entry of a jump table is the distance from the table to its target.
const JUMP_TABLE_ENTRY: Ty = Ty::I32;

impl FunctionBuilder<'_> {
    /// A block with one predecessor needs no parameters: its edge defines them.
    fn needs_params(&self, block: Block) -> bool {
        self.cfg.predecessors(block.as_u32()).len() > 1
    }

    pub(super) fn define_block_params(&mut self, block: Block, source: ir::Block) -> Result<()> {
        let params = if self.needs_params(block) { self.body.params_of(source) } else { &[] };
        let mut count = 0;
        for &param in params {
            self.graph.origin = self.body[param].at;
            let types = match self.graph.legal_type(self.body[param].ty) {
                Some(ty) => smallvec::smallvec![ty],
                None => self.legal_part_types(self.body[param].ty)?,
            };
            let parts: Values = (count..).zip(types).map(|(index, ty)| self.graph.param(ty, index)).collect();
            count += parts.len();
            self.define_legal(param, &parts);
        }
        self.graph.blocks[block].param_count = count as u32;
        Ok(())
    }

    fn add_edges(&mut self, block: ir::Block) -> Result<()> {
        let mut args = SmallVec::<[Value; 16]>::new();
        for index in self.body.blocks[block].edges.range() {
            let edge = self.body.edges[index];
            let target = Block::from_u32(self.cfg.rank(edge.target));
            for (&arg, &param) in self.body.args_of(edge).iter().zip(self.body.params_of(edge.target)) {
                if !self.needs_params(target) {
                    self.define_as_alias(param, arg)?;
                } else if self.graph.legal_type(self.body[arg].ty).is_some()
                    && !matches!(self.body[arg].op, ir::Op::Undefined)
                {
                    args.push(self.node(arg)?);
                } else {
                    args.extend(self.legal_parts_or_undef(arg)?);
                }
            }
            let args = Span::append(&mut self.graph.lists, args.drain(..));
            self.graph.add_edge(target, args, self.prepared.frequencies.probability(index));
        }
        Ok(())
    }

    fn define_as_alias(&mut self, param: ir::Value, arg: ir::Value) -> Result<()> {
        let is_in_vector_registers = self.graph.lane_type(self.body[arg].ty).is_some();
        let parts = if is_in_vector_registers { self.vector(arg)?.parts } else { self.scalar_parts(arg)? };
        self.define_legal(param, &parts);
        Ok(())
    }

    pub(super) fn visit_terminator(&mut self, block: ir::Block, inst: ir::Value) -> Result<()> {
        let operands = self.body.operands_of(inst);
        match self.body[inst].op {
            ir::Op::Return => {
                if let Some(hook) = self.header().attributes.instrumentation.exit_hook {
                    self.call_profiler(hook)?;
                }
                self.lower_return(operands.first().copied())
            }
            ir::Op::Resume => self.visit_resume(operands[0]),
            ir::Op::Jump => self.end_with(block, Op::JUMP, &[]),
            ir::Op::Branch => self.visit_branch(block, operands[0]),
            ir::Op::IndirectBranch => {
                let address = self.node(operands[0])?;
                self.end_with(block, Op::INDIRECT_JUMP, &[address])
            }
            ir::Op::TableJump(entries) => {
                let address = self.load_from_jump_table(operands[0], entries)?;
                self.end_with(block, Op::INDIRECT_JUMP, &[address])
            }
            ir::Op::Unreachable => {
                if self.graph.options.traps && self.needs_trap(block) {
                    self.void_effect(Op::TRAP, &[]);
                }
                self.end_with(block, Op::UNREACHABLE, &[])
            }
            op @ (ir::Op::Invoke(index) | ir::Op::CallBranch(index)) => {
                // The call may leave by any edge, so the arguments of all the edges are computed before it.
                self.add_edges(block)?;
                let call = self.body.calls[index as usize];
                if let ir::Op::Invoke(_) = op {
                    self.visit_invoke(block, inst, call)?;
                } else {
                    self.visit_callbr(inst, call)?;
                }
                self.void_effect(Op::CALL_EDGES, &[]);
                Ok(())
            }
            ir::Op::Unsupported(op) => Err(self.unsupported_op(op)),
            op => unreachable!("{op:?} ends no block that has been prepared"),
        }
    }

    fn end_with(&mut self, block: ir::Block, op: Op, operands: &[Value]) -> Result<()> {
        self.add_edges(block)?;
        self.void_effect(op, operands);
        Ok(())
    }

    fn visit_branch(&mut self, block: ir::Block, condition: ir::Value) -> Result<()> {
        let mut condition = self.node(condition)?;
        self.add_edges(block)?;
        // A branch on a negation is a branch on its operand, with the edges swapped.
        let node = self.graph[condition];
        if node.op == Op::XOR && self.graph.as_constant(node.args[1]) == Some(1) {
            self.graph.swap_last_edges();
            condition = node.args[0];
        }
        self.void_effect(Op::BRANCH, &[condition]);
        Ok(())
    }

    fn visit_callbr(&mut self, inst: ir::Value, call: ir::Call) -> Result<()> {
        let (callee, _) = self.callee_and_args(inst);
        let ir::Op::Assembly(index) = self.body[callee].op else {
            return Err(self.unsupported("`callbr` of anything but assembly"));
        };
        self.visit_inline_asm(inst, self.body.assembly[index as usize], call, true)
    }

    /// Whether the `unreachable` that ends a block gets a trap, when traps are asked for.
    fn needs_trap(&self, block: ir::Block) -> bool {
        let previous = self.body.insts_of(block).iter().nth_back(1);
        match previous.map(|&inst| self.body[inst].op) {
            Some(ir::Op::Intrinsic(ir::Intrinsic::Trap)) => false,
            Some(ir::Op::Call(call)) if !self.graph.options.traps_after_calls => {
                !self.body.calls[call as usize].flags.contains(ir::FunctionFlags::NO_RETURN)
            }
            _ => !self.graph.function.frame.is_naked,
        }
    }

    /// Adds a jump table to the function, and returns the address of the target at `index`.
    fn load_from_jump_table(&mut self, index: ir::Value, entries: Span) -> Result<Value> {
        let index = self.node(index)?;
        let graph = &mut self.graph;
        let symbol = Symbol::JumpTable(graph.function.jump_tables.len() as u32);
        let table = graph.symbol(Reference::new(symbol, Via::Direct));
        let edges = self.body.words[entries.range()].iter().map(|&edge| edge as u32);
        let entries = Span::append(&mut graph.function.table_entries, edges);
        let block = graph.block;
        graph.function.jump_tables.push(JumpTable { block, entries });

        let entry_bytes = u64::from(JUMP_TABLE_ENTRY.bytes());
        let offset = graph.binary_with(Op::SHL, index, entry_bytes.ilog2().into());
        let address = graph.binary(Op::ADD, table, offset);
        let entry = graph.load_constant(JUMP_TABLE_ENTRY, address, Access::aligned(Align::of(entry_bytes)));
        let distance = graph.resize(Op::SEXT, entry, graph.pointer_type);
        Ok(graph.binary(Op::ADD, distance, table))
    }
}
