//! Loads, stores and allocas.

use dagr_ir::{self as ir, Access, Align, GlobalId, GlobalKind, Result, Type};
use dagr_machine::{Exposure, Reference, SlotKind, Symbol, Via};
use dagr_prepare::holds_array;

use super::Pass;
use crate::legalize::types::{Member, Values, simple};
use crate::{Op, Parts, Ty, Value};

/// Frames are addressed with 32-bit displacements.
const MAX_SLOT_BYTES: u64 = 1 << 30;

/// Offsets below this fit in the loads and stores of every target.
const REACH: u64 = 4096;

/// Whether an alloca of a constant size gets a place in the frame.
fn fits_in_slot(block: ir::Block, size: u64, align: Align) -> bool {
    block == ir::Block::ENTRY && size.max(align.bytes()) <= MAX_SLOT_BYTES
}

impl Pass<'_> {
    /// Whether an address is that of a constant, with a displacement or an index or two.
    fn is_in_constant(&self, mut address: Value) -> bool {
        for _ in 0..2 {
            if self.graph[address].op == Op::ADD {
                address = self.graph[address].args[0];
            }
        }
        let is_constant =
            |id| matches!(self.module.globals[GlobalId::from_u32(id)].kind, GlobalKind::Variable { is_constant: true });
        self.graph[address].op == Op::SYMBOL
            && matches!(self.graph[address].reference().symbol, Symbol::Global(id) if is_constant(id))
    }

    /// An access that claims less than its type's alignment may learn more from the global that it is in.
    #[inline]
    pub(super) fn aligned(&self, access: Access, ty: Ty, address: Value) -> Access {
        if access.align.bytes() >= ty.bytes().into() || self.graph[address].op != Op::SYMBOL {
            return access;
        }
        let Reference { symbol: Symbol::Global(id), offset, via: Via::Direct } = self.graph[address].reference() else {
            return access;
        };
        let known = self.module.globals[GlobalId::from_u32(id)].align.map(|align| align.at(offset as u64));
        Access { align: known.map_or(access.align, |known| known.max(access.align)), ..access }
    }

    #[inline]
    pub(super) fn load(&mut self, value: ir::Value, access: Access) -> Result<()> {
        let (ty, pointer) = (self.body[value].ty, self.body.operands_of(value)[0]);
        let address = self.single(pointer)?;
        if let Some(ty) = simple(ty).filter(|&ty| ty != Ty::I1 && access.ordering.is_none()) {
            let is_constant = access.is_plain() && self.is_inside(pointer) && self.is_in_constant(address);
            let access = self.aligned(access, ty, address);
            let loaded = if is_constant {
                self.graph.load_constant(ty, address, access)
            } else {
                self.graph.load(ty, address, access)
            };
            return self.define(value, &[loaded]);
        }
        if access.ordering.is_none()
            && let Some(vector) = self.load_vector(ty, address, access)
        {
            return self.define_as_held(value, &vector.parts);
        }
        let parts = if self.is_native(ty, access) {
            self.load_parts(ty, address, access)?
        } else {
            self.wide_load(ty, address, access)?
        };
        self.define(value, &parts)
    }

    /// Whether a pointer is derived from a global, and not from arithmetic that happens to involve its address.
    fn is_inside(&self, pointer: ir::Value) -> bool {
        let base = if matches!(self.body[pointer].op, ir::Op::Address(_)) {
            self.body.operands_of(pointer)[0]
        } else {
            pointer
        };
        matches!(self.body[base].op, ir::Op::Global(_))
    }

    pub(super) fn load_parts(&mut self, ty: Type, address: Value, access: Access) -> Result<Values> {
        let mut parts = Values::new();
        for member in self.members(ty)? {
            let (member, base, access) = self.within_reach(member, address, access);
            self.graph.types().load_member(&member, base, access, &mut parts);
        }
        Ok(parts)
    }

    /// Far members share a nearer base, so that each need not build its offset. The freeze keeps the sums apart.
    fn within_reach(&mut self, member: Member, address: Value, access: Access) -> (Member, Value, Access) {
        let (skipped, offset) = (member.offset & !(REACH - 1), member.offset % REACH);
        if skipped == 0 {
            return (member, address, access);
        }
        let base = self.graph.offset(address, skipped as i64);
        (Member { offset, ..member }, self.graph.unary(Op::FREEZE, base), access.at(skipped))
    }

    #[inline]
    pub(super) fn store(&mut self, value: ir::Value, access: Access) -> Result<()> {
        let &[stored, pointer] = self.body.operands_of(value) else { unreachable!("a store has two operands") };
        let (ty, address) = (self.body[stored].ty, self.single(pointer)?);
        if matches!(self.body[stored].op, ir::Op::Undefined) && access.is_plain() {
            return Ok(());
        }
        if simple(ty).is_some_and(|ty| ty != Ty::I1) && access.ordering.is_none() {
            let stored = self.single(stored)?;
            self.graph.store(stored, address, self.aligned(access, self.graph.ty(stored), address));
            return Ok(());
        }
        if access.ordering.is_some() && self.atomic_store(stored, address, access)? {
            return Ok(());
        }
        if access.ordering.is_none() && self.store_vector(stored, address, access)? {
            return Ok(());
        }
        let parts = self.parts(stored)?;
        self.store_parts(ty, &parts, address, access)
    }

    pub(super) fn store_parts(&mut self, ty: Type, mut parts: &[Value], address: Value, access: Access) -> Result<()> {
        for member in self.members(ty)? {
            let own = parts.split_off(..member.count).expect("the parts are those of the type");
            let (member, base, access) = self.within_reach(member, address, access);
            self.graph.types().store_member(&member, own, base, access);
        }
        Ok(())
    }

    pub(super) fn alloca(&mut self, block: ir::Block, value: ir::Value, element: Type, align: Align) -> Result<()> {
        self.members(self.body[value].ty)?;
        let Some(layout) = self.module.types.layout(element) else {
            return Err(self.unsupported(format_args!("the type {}", self.module.types.display(element))));
        };
        let count = self.integer(self.body.operands_of(value)[0], Op::ZEXT, Ty::POINTER)?;
        let fixed = self.graph.as_constant(count).and_then(|count| count.checked_mul(layout.size));
        let address = match fixed.filter(|&size| fits_in_slot(block, size, align)) {
            Some(_) if self.uses(value) == 0 => return Ok(()),
            Some(_)
                if let Some(home) = self.prepared.lifetimes.home(value)
                    && let place = &self.prepared.lifetimes.places[home]
                    && place.size.max(place.align.bytes()) <= MAX_SLOT_BYTES =>
            {
                *self.buffers.places[home]
                    .get_or_insert_with(|| self.graph.new_slot(SlotKind::Local, place.size.max(1), place.align))
            }
            Some(size) => self.graph.new_slot(SlotKind::Local, size.max(1), align),
            None => {
                let size = self.graph.binary_with(Op::MUL, count, layout.size);
                let top = self.allocation_top();
                let below = self.graph.binary(Op::SUB, top, size);
                let address = self.graph.binary_with(
                    Op::AND,
                    below,
                    align.bytes().max(self.graph.facts.stack_align.into()).wrapping_neg(),
                );
                self.graph.effect(Op::SET_STACK_TOP, Ty::VOID, &[address], Access::default());
                address
            }
        };
        if let Some(guard) = self.prepared.guard.filter(|_| self.graph[address].op == Op::SLOT) {
            let is_array = fixed != Some(layout.size) || holds_array(&self.module.types, element, |_, _| true, 0);
            let exposure = if is_array { Exposure::Array } else { Exposure::Variable };
            let slot = self.graph[address].slot();
            let slot = &mut self.graph.function.frame.slots[slot];
            slot.exposure = if value == guard { Exposure::Guard } else { slot.exposure.max(exposure) };
        }
        self.define(value, &[address])
    }

    /// What a dynamic allocation goes below. `longjmp` and its relatives bring back an old stack pointer, where PowerPC
    /// expects to find the back chain and the TOC pointer, so the allocation leaves that area alone. In a loop the waste
    /// would add up, so there it takes a call that is known to return twice.
    fn allocation_top(&mut self) -> Value {
        let has_back_chain = self.graph.facts.frame_to_caller.is_none();
        let is_in_loop = self.graph.blocks[self.graph.block].place.loop_depth > 0;
        if !has_back_chain || is_in_loop && !self.graph.function.calls_returns_twice {
            return self.stack_top();
        }
        self.graph.function.frame.is_dynamic = true;
        self.graph.effect(Op::STACK_POINTER, Ty::POINTER, &[], Access::default())
    }

    /// Finds out whether the stack pointer moves, even in a block that is still to be built. It looks only once.
    pub(super) fn detect_dynamic_frame(&mut self) {
        if std::mem::replace(&mut self.knows_if_dynamic, true) {
            return;
        }
        let moves_stack_pointer = |block: ir::Block, value: ir::Value| match self.body[value].op {
            ir::Op::Alloca { element, align } => {
                let count = self.body.as_int(self.body.operands_of(value)[0]);
                let layout = self.module.types.layout(element);
                let size = count.zip(layout).and_then(|(count, layout)| layout.size.checked_mul(count as u64));
                !size.is_some_and(|size| fits_in_slot(block, size, align))
            }
            op => op == ir::Op::Intrinsic(ir::Intrinsic::StackRestore),
        };
        let has_move = |&block: &ir::Block| self.body.insts_of(block).iter().any(|&it| moves_stack_pointer(block, it));
        self.graph.function.frame.is_dynamic |= self.cfg.order.iter().any(has_move);
    }

    pub(super) fn stack_top(&mut self) -> Value {
        self.graph.function.frame.is_dynamic = true;
        self.graph.effect(Op::STACK_TOP, Ty::POINTER, &[], Access::default())
    }

    /// Takes what one register carries, and `i128`.
    pub(super) fn va_arg(&mut self, value: ir::Value) -> Result<()> {
        let (ty, list) = (self.body[value].ty, self.single(self.body.operands_of(value)[0])?);
        let mut carriers = Parts::new();
        self.carriers(ty, Default::default(), &mut carriers)?;
        let is_supported = match carriers[..] {
            [part] if ty.is_vector() => part.ty == Ty::V128 && (part.source_bits() > 64 || ty.lanes() > 8),
            [_] => !ty.is_compound(),
            _ => ty == Type::I128,
        };
        if !is_supported {
            return Err(self.unsupported(format_args!("`va_arg` of the type {}", self.module.types.display(ty))));
        }
        if self.usage.signature.convention == ir::Convention::WINDOWS {
            return Err(self.unsupported("`va_arg` in a `win64cc` function"));
        }
        let address = self.graph.target.va_arg(&mut self.graph, list, carriers[0].ty, carriers.len() as u32);
        for (offset, part) in (0..).step_by(8).zip(&mut carriers) {
            part.value = self.graph.load_at(part.ty.max(Ty::I8), address, offset, Access::default());
        }
        self.receive(value, &mut &carriers[..])
    }
}
