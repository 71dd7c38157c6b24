//! Stack allocation. A static alloca becomes a slot in the frame, and a dynamic one moves the stack pointer.

use dagr_ir::{self as ir, Access, Align, Result, Type};
use dagr_machine::{Exposure, SlotKind};
use dagr_prepare::contains_array;

use super::builder::FunctionBuilder;
use crate::{Op, Value};

/// Frames are addressed with 32-bit displacements.
const MAX_SLOT_BYTES: u64 = 1 << 30;
/// Enough for any scalar and for a vector register: 16 bytes.
pub(super) const TEMPORARY_ALIGN: Align = Align(4);

fn fits_in_slot(size: u64, align: Align) -> bool {
    size.max(align.bytes()) <= MAX_SLOT_BYTES
}

/// Whether an alloca of a constant size gets a slot.
fn is_static(block: ir::Block, size: u64, align: Align) -> bool {
    block == ir::Block::ENTRY && fits_in_slot(size, align)
}

impl FunctionBuilder<'_> {
    pub(super) fn visit_alloca(
        &mut self,
        block: ir::Block,
        inst: ir::Value,
        element: Type,
        align: Align,
    ) -> Result<()> {
        self.check_type(self.body[inst].ty)?;
        let Some(layout) = self.module.types.layout(element) else { return Err(self.unsupported_type(element)) };
        let count = self.integer(self.body.operands_of(inst)[0], Op::ZEXT, self.graph.pointer_type)?;
        let constant_size = self.graph.as_constant(count).and_then(|count| count.checked_mul(layout.size));
        let address = match constant_size {
            Some(size) if is_static(block, size, align) => {
                if self.use_count(inst) == 0 {
                    return Ok(());
                }
                self.allocate_static(inst, size, align)
            }
            _ => self.allocate_dynamic(count, layout.size, align),
        };
        if let Some(guard) = self.prepared.stack_guard
            && self.graph[address].op == Op::SLOT
        {
            let is_array = constant_size != Some(layout.size) || contains_array(&self.module.types, element);
            let exposure = if is_array { Exposure::Array } else { Exposure::Variable };
            let slot = self.graph[address].slot();
            let slot = &mut self.graph.function.frame.slots[slot];
            // A slot that allocas share is laid out for the most exposed of them.
            slot.exposure = if inst == guard { Exposure::Guard } else { slot.exposure.max(exposure) };
        }
        self.define(inst, &[address]);
        Ok(())
    }

    /// Takes the slot that stack slot coloring has assigned, or else a new one.
    fn allocate_static(&mut self, alloca: ir::Value, size: u64, align: Align) -> Value {
        let coloring = &self.prepared.stack_slots;
        if let Some(index) = coloring.slot_of(alloca) {
            let shared = &coloring.slots[index];
            if fits_in_slot(shared.size, shared.align) {
                let new_slot = || self.graph.new_slot(SlotKind::Local, shared.size.max(1), shared.align);
                return *self.buffers.shared_slots[index].get_or_insert_with(new_slot);
            }
        }
        self.graph.new_slot(SlotKind::Local, size.max(1), align)
    }

    fn allocate_dynamic(&mut self, count: Value, element_size: u64, align: Align) -> Value {
        let size = self.graph.binary_with(Op::MUL, count, element_size);
        let top = self.dynamic_allocation_top();
        let unaligned = self.graph.binary(Op::SUB, top, size);
        let align = align.bytes().max(self.graph.abi_facts.stack_align.into());
        let align_mask = !(align - 1);
        let address = self.graph.binary_with(Op::AND, unaligned, align_mask);
        self.void_effect(Op::SET_STACK_TOP, &[address]);
        address
    }

    /// The address that a dynamic allocation goes below.
    ///
    /// `longjmp` and its relatives bring back an old stack pointer, where an ABI with a back chain expects to find its
    /// linkage area, so the allocation leaves that area alone. In a loop the waste would add up, so there it does so
    /// only if the function has a call that returns twice.
    fn dynamic_allocation_top(&mut self) -> Value {
        let has_back_chain = self.graph.abi_facts.frame_to_caller.is_none();
        let is_in_loop = self.graph.blocks[self.graph.block].place.loop_depth > 0;
        let keeps_linkage_area = has_back_chain && (!is_in_loop || self.graph.function.calls_returns_twice);
        if !keeps_linkage_area {
            return self.stack_top();
        }
        self.graph.function.frame.is_dynamic = true;
        self.graph.effect(Op::STACK_POINTER, self.graph.pointer_type, &[], Access::default())
    }

    /// The lowest address of the stack that is above the outgoing arguments.
    pub(super) fn stack_top(&mut self) -> Value {
        self.graph.function.frame.is_dynamic = true;
        self.graph.effect(Op::STACK_TOP, self.graph.pointer_type, &[], Access::default())
    }

    /// Finds out whether the stack pointer moves, even in a block that is still to be built. It looks only once.
    pub(super) fn check_for_dynamic_frame(&mut self) {
        if self.has_checked_for_dynamic_frame {
            return;
        }
        self.has_checked_for_dynamic_frame = true;
        let has_move =
            |&block: &ir::Block| self.body.insts_of(block).iter().any(|&inst| self.moves_stack_pointer(block, inst));
        if self.cfg.order.iter().any(has_move) {
            self.graph.function.frame.is_dynamic = true;
        }
    }

    fn moves_stack_pointer(&self, block: ir::Block, inst: ir::Value) -> bool {
        match self.body[inst].op {
            ir::Op::Alloca { element, align } => {
                let count = self.body.as_int(self.body.operands_of(inst)[0]);
                let layout = self.module.types.layout(element);
                let size = count.zip(layout).and_then(|(count, layout)| layout.size.checked_mul(count as u64));
                !size.is_some_and(|size| is_static(block, size, align))
            }
            op => op == ir::Op::Intrinsic(ir::Intrinsic::StackRestore),
        }
    }

    /// The address of a new slot for a value of this type.
    pub(super) fn stack_temporary(&mut self, ty: Type) -> Value {
        self.graph.new_slot(SlotKind::Local, self.module.types.size(ty), TEMPORARY_ALIGN)
    }

    /// The address of a new slot that holds a copy of a value.
    pub(super) fn copy_to_stack_temporary(&mut self, value: ir::Value) -> Result<Value> {
        let ty = self.body[value].ty;
        let address = self.stack_temporary(ty);
        let parts = self.scalar_parts(value)?;
        self.store_parts(ty, &parts, address, Access::default())?;
        Ok(address)
    }
}
