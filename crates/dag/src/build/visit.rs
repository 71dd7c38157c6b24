//! The builder's main loop, which visits each block and dispatches each instruction.

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Result};
use dagr_machine::{Block, Place, Span};

use super::builder::FunctionBuilder;
use crate::BlockData;

impl FunctionBuilder<'_> {
    pub(super) fn visit_function(&mut self) -> Result<()> {
        self.apply_function_attributes()?;
        self.create_blocks();
        for (rank, &source) in self.cfg.order.iter().enumerate() {
            self.visit_block(Block::new(rank), source)?;
        }
        Ok(())
    }

    /// A block of the graph is numbered by the rank of its IR block.
    fn create_blocks(&mut self) {
        let loops = &self.prepared.loops;
        for (rank, &source) in (0..).zip(&self.cfg.order) {
            let place = Place {
                frequency: self.prepared.frequencies.frequency(rank),
                loop_header: loops.header(rank).map(Block::from_u32),
                loop_depth: loops.depth(rank),
                label: self.body.blocks[source].label,
            };
            let dominator = if rank == 0 { None } else { Some(Block::from_u32(self.cfg.immediate_dominator(rank))) };
            let has_back_edge = self.cfg.predecessors(rank).last().is_some_and(|&from| from >= rank);
            self.graph.blocks.push(BlockData { place, dominator, has_back_edge, ..BlockData::default() });
        }
    }

    fn visit_block(&mut self, block: Block, source: ir::Block) -> Result<()> {
        self.graph.begin_block(block);
        self.remaining_insts = self.body.insts_of(source);
        self.abi.seen_stack_pointer = None;
        if source == ir::Block::ENTRY {
            self.graph.origin = self.function.at;
            self.lower_formal_arguments()?;
            if let Some(hook) = self.header().attributes.instrumentation.entry_hook {
                self.call_profiler(hook)?;
            }
        } else {
            self.define_block_params(block, source)?;
            self.define_invoke_result(block)?;
        }
        let first_edge = self.graph.edges.len();
        // A tail call takes the place of the rest of its block, and ends this loop early.
        while let Some((&inst, remaining)) = self.remaining_insts.split_first() {
            self.remaining_insts = remaining;
            self.graph.origin = self.body[inst].at;
            if self.prepared.settings.has_segment_pointers && self.try_segment_access(inst)? {
                continue;
            }
            if remaining.is_empty() {
                self.visit_terminator(source, inst)?;
            } else {
                self.visit_inst(source, inst)?;
            }
        }
        self.graph.blocks[block].edges = Span::new(first_edge, self.graph.edges.len());
        self.graph.end_block();
        Ok(())
    }

    #[inline]
    fn visit_inst(&mut self, block: ir::Block, inst: ir::Value) -> Result<()> {
        match self.body[inst].op {
            ir::Op::Load(access) => self.with_fences(access, true, |this| this.visit_load(inst, access)),
            ir::Op::Store(access) => self.with_fences(access, false, |this| this.visit_store(inst, access)),
            ir::Op::Call(index) => self.visit_call(inst, self.body.calls[index as usize]),
            _ if self.body[inst].flags.contains(ir::Flags::STRICT) => self.visit_strict_float(inst),
            ir::Op::Intrinsic(intrinsic) if self.try_vector_intrinsic(inst, intrinsic)? => Ok(()),
            ir::Op::Intrinsic(intrinsic) => self.visit_intrinsic(inst, intrinsic),
            ir::Op::Alloca { element, align } => self.visit_alloca(block, inst, element, align),
            ir::Op::AtomicRmw(op, access) => {
                self.with_fences(access, true, |this| this.visit_atomic_rmw(inst, op, access))
            }
            ir::Op::CmpXchg(access) => self.with_fences(access, true, |this| this.visit_cmpxchg(inst, access)),
            ir::Op::Fence(access) => {
                self.emit_fence(access);
                Ok(())
            }
            ir::Op::VaArg => self.visit_va_arg(inst),
            ir::Op::LandingPad { .. } => self.visit_landing_pad(inst),
            ir::Op::Unsupported(op) => Err(self.unsupported_op(op)),
            // The rest have no side effects.
            _ if self.use_count(inst) == 0 => Ok(()),
            ir::Op::ExtractValue if self.body[inst].ty.is_vector() && self.try_extract_vector_member(inst) => Ok(()),
            ir::Op::ExtractValue => self.visit_extract_value(inst),
            ir::Op::InsertValue => self.visit_insert_value(inst),
            _ => self.visit_operation(inst),
        }
    }
}
