//! Loads, stores, atomics and allocas.

use dagr_ir::{self as ir, Access, Align, GlobalId, GlobalKind, Ordering, Result, Rmw, Type};
use dagr_machine::{SlotKind, Symbol};

use super::Pass;
use crate::legalize::{Values, simple};
use crate::{Op, Ty, Value};

/// Frames are addressed with 32-bit displacements.
const MAX_SLOT_BYTES: u64 = 1 << 30;

impl Pass<'_> {
    fn check_atomic(&self, ty: Type, access: Access) -> Result<()> {
        let bytes = u64::from(self.module.types.total_bits(ty) / 8);
        match access.ordering {
            Some(_) if bytes > 8 => Err(self.unsupported("an atomic operation on more than 64 bits")),
            Some(_) if access.align.bytes() < bytes => Err(self.unsupported("an atomic operation that is not aligned")),
            _ => Ok(()),
        }
    }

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

    #[inline]
    pub(super) fn load(&mut self, value: ir::Value, access: Access) -> Result<()> {
        let (ty, pointer) = (self.body[value].ty, self.body.operands_of(value)[0]);
        let address = self.single(pointer)?;
        if let Some(ty) = simple(ty).filter(|&ty| ty != Ty::I1 && access.ordering.is_none()) {
            let is_constant = access.is_plain() && self.is_inside(pointer) && self.is_in_constant(address);
            let loaded = if is_constant {
                self.graph.load_constant(ty, address, access)
            } else {
                self.graph.load(ty, address, access)
            };
            return self.define(value, &[loaded]);
        }
        self.check_atomic(ty, access)?;
        let parts = self.load_parts(ty, address, access)?;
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
        self.members(ty)?.iter().for_each(|member| self.graph.load_member(member, address, access, &mut parts));
        Ok(parts)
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
            self.graph.store(stored, address, access);
            return Ok(());
        }
        self.check_atomic(ty, access)?;
        if access.ordering == Some(Ordering::SeqCst) && self.graph.facts.is_strongly_ordered {
            let bits = self.bits_of(stored)?;
            self.graph.effect(Op::ATOMIC_SWAP, self.graph.ty(bits), &[bits, address], access);
            return Ok(());
        }
        let parts = self.parts(stored)?;
        self.store_parts(ty, &parts, address, access)
    }

    pub(super) fn store_parts(&mut self, ty: Type, mut parts: &[Value], address: Value, access: Access) -> Result<()> {
        for member in self.members(ty)? {
            let own = parts.split_off(..member.count).expect("the parts are those of the type");
            self.graph.store_member(&member, own, address, access);
        }
        Ok(())
    }

    /// An atomic's operand, as an integer.
    fn bits_of(&mut self, value: ir::Value) -> Result<Value> {
        let parts = self.parts(value)?;
        let lanes = self.graph.lanes(self.body[value].ty, &parts);
        Ok(self.graph.pack(&lanes).low())
    }

    pub(super) fn atomic_rmw(&mut self, value: ir::Value, op: Rmw, access: Access) -> Result<()> {
        let (ty, operands) = (self.body[value].ty, self.body.operands_of(value));
        self.check_atomic(ty, access)?;
        let (address, mut operand) = (self.single(operands[0])?, self.bits_of(operands[1])?);
        let part = self.graph.ty(operand);
        if op == Rmw::Sub {
            let zero = self.graph.constant(part, 0);
            operand = self.graph.binary(Op::SUB, zero, operand);
        }
        let op = match op {
            Rmw::Xchg => Op::ATOMIC_SWAP,
            Rmw::Add | Rmw::Sub if self.uses(value) > 0 => Op::ATOMIC_ADD,
            Rmw::Add | Rmw::Sub => Op::ATOMIC_INCREASE,
            Rmw::And => Op::ATOMIC_AND,
            Rmw::Or => Op::ATOMIC_OR,
            Rmw::Xor => Op::ATOMIC_XOR,
            _ => unreachable!("{op:?} has become a loop"),
        };
        let (old, mut parts) = (self.graph.effect(op, part, &[operand, address], access), Values::new());
        if self.uses(value) > 0 {
            self.graph.unpack(&self.graph.number(old), ty, crate::legalize::lane_bits(ty), &mut parts);
        }
        self.define(value, &parts)
    }

    pub(super) fn compare_exchange(&mut self, value: ir::Value, access: Access) -> Result<()> {
        let &[pointer, expected, new] = self.body.operands_of(value) else {
            unreachable!("cmpxchg has three operands")
        };
        self.check_atomic(self.body[new].ty, access)?;
        let operands = [self.single(expected)?, self.single(new)?, self.single(pointer)?];
        let old = self.graph.effect(Op::COMPARE_EXCHANGE, self.graph.ty(operands[0]), &operands, access);
        let succeeded = self.graph.compare(Op::EQ, old, operands[0]);
        self.define(value, &[old, succeeded])
    }

    pub(super) fn fence(&mut self, access: Access) {
        let op = match access.ordering {
            _ if access.is_single_thread => Op::BARRIER,
            Some(Ordering::SeqCst) => Op::FENCE,
            _ => Op::LIGHT_FENCE,
        };
        self.graph.effect(op, Ty::VOID, &[], access);
    }

    /// Builds an access, between the fences that its ordering needs on this target.
    #[inline]
    pub(super) fn fenced(
        &mut self,
        access: Access,
        reads: bool,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let needed =
            access.ordering.filter(|&ordering| ordering >= Ordering::Acquire && !self.graph.facts.is_strongly_ordered);
        let Some(ordering) = needed else { return build(self) };
        if ordering >= Ordering::Release {
            self.fence(access);
        }
        build(self)?;
        if reads && ordering != Ordering::Release {
            self.fence(Access { ordering: Some(Ordering::Acquire), ..access });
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
        let address = match fixed.filter(|&size| block == ir::Block::ENTRY && size.max(align.bytes()) <= MAX_SLOT_BYTES)
        {
            Some(_) if self.uses(value) == 0 => return Ok(()),
            Some(size) => self.graph.new_slot(SlotKind::Local, size.max(1), align),
            None => {
                let size = self.graph.binary_with(Op::MUL, count, layout.size);
                let top = self.stack_top();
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
        self.define(value, &[address])
    }

    pub(super) fn stack_top(&mut self) -> Value {
        self.graph.function.frame.is_dynamic = true;
        self.graph.effect(Op::STACK_TOP, Ty::POINTER, &[], Access::default())
    }

    pub(super) fn va_arg(&mut self, value: ir::Value) -> Result<()> {
        let (ty, list) = (self.body[value].ty, self.single(self.body.operands_of(value)[0])?);
        let (part, count) = match self.members(ty)?[..] {
            [member] if ty.is_vector() && self.module.types.size(ty) == 16 && member.part != Ty::I1 => (Ty::V128, 1),
            [member] if ty.is_numeric() && !ty.is_vector() && member.count <= 2 => (member.part, member.count as u32),
            _ => return Err(self.unsupported(format_args!("`va_arg` of the type {}", self.module.types.display(ty)))),
        };
        let address = self.graph.target.va_arg(self.graph, list, part, count);
        let parts = self.load_parts(ty, address, Access::default())?;
        self.define(value, &parts)
    }
}
