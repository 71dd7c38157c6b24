//! The folding constructors. Each gives the value of an operation, which may be a new node, an old one or a constant.

use std::cmp::Ordering;

use dagr_ir::{Access, Align, Flags};
use dagr_machine::{Reference, Slot, SlotKind};

use super::Combiner;
use crate::MemoryOrder;
use crate::graph::{Node, Op, Ty, Value};

impl Combiner<'_> {
    /// The bits are cut to the type. For a vector, they are those of each lane.
    #[inline]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        let bits = bits & ty.mask();
        self.leaf(Op::CONST, ty, [bits as u32, (bits >> 32) as u32, 0])
    }

    pub fn undefined(&mut self, ty: Ty) -> Value {
        self.leaf(Op::UNDEFINED, ty, [0; 3])
    }

    /// The address of a symbol.
    pub fn symbol(&mut self, reference: Reference) -> Value {
        self.graph.leaf(Op::SYMBOL, self.graph.pointer_type, Node::reference_payload(reference))
    }

    /// The address of a symbol, from its entry in the global offset table.
    pub fn got(&mut self, reference: Reference) -> Value {
        self.graph.leaf(Op::GOT, self.graph.pointer_type, Node::reference_payload(reference))
    }

    /// The address of a stack slot.
    pub fn slot(&mut self, slot: Slot) -> Value {
        let align = self.function.frame.slots[slot].align;
        self.graph.leaf(Op::SLOT, self.graph.pointer_type, [slot.as_u32(), align, 0])
    }

    /// The address of a new stack slot.
    pub fn new_slot(&mut self, kind: SlotKind, size: u64, align: Align) -> Value {
        let slot = self.function.frame.add_slot(kind, size, align.bytes() as u32);
        self.slot(slot)
    }

    /// The address of 32 aligned bytes, for what passes through memory within one operation. A call may use them for
    /// its result, so a callee is never given their address.
    pub fn scratch(&mut self) -> Value {
        let slot =
            *self.state.slots.scratch.get_or_insert_with(|| self.function.frame.add_slot(SlotKind::Local, 32, 16));
        self.slot(slot)
    }

    #[inline]
    pub fn make(&mut self, op: Op, ty: Ty, operands: &[Value]) -> Value {
        self.add_node(self.with_operands(op, ty, operands))
    }

    #[inline]
    pub fn make_flagged(&mut self, op: Op, ty: Ty, operands: &[Value], flags: Flags) -> Value {
        self.add_node(Node { flags, ..self.with_operands(op, ty, operands) })
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.make(op, self.ty(a), &[a])
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(op, self.ty(a), &[a, b])
    }

    /// The second operand is a constant.
    pub fn binary_with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(op, Ty::I1, &[a, b])
    }

    /// The second operand is a constant.
    pub fn compare_with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.make(Op::SELECT, self.ty(a), &[condition, a, b])
    }

    /// Truncates, or extends by `extension`, or does nothing.
    pub fn resize(&mut self, extension: Op, value: Value, ty: Ty) -> Value {
        match self.ty(value).cmp(&ty) {
            Ordering::Less => self.make(extension, ty, &[value]),
            Ordering::Equal => value,
            Ordering::Greater => self.make(Op::TRUNC, ty, &[value]),
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.make(Op::BITCAST, ty, &[value]) }
    }

    /// The same low bits, as any other scalar type.
    pub fn reinterpret(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        if self.word_type < Ty::I64 && self.ty(value) == Ty::F64 {
            let low = self.make(Op::LOW_WORD, Ty::I32, &[value]);
            return self.reinterpret(low, ty);
        }
        if self.word_type < Ty::I64 && ty == Ty::F64 {
            let low = self.reinterpret(value, Ty::I32);
            let high = self.constant(Ty::I32, 0);
            return self.join_double([low, high]);
        }
        let as_int = |ty: Ty| if ty.is_int() { ty } else { Ty::holding(ty.bits()) };
        let bits = self.bitcast(value, as_int(self.ty(value)));
        let resized = self.resize(Op::ANYEXT, bits, as_int(ty));
        self.bitcast(resized, ty)
    }

    /// The same vector register, as another type.
    pub fn view(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.make(Op::VIEW, ty, &[value]) }
    }

    #[inline]
    pub fn offset(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 { address } else { self.binary_with(Op::ADD, address, offset as u64) }
    }

    /// A node that accesses memory or has some other effect.
    pub fn effect(&mut self, op: Op, ty: Ty, operands: &[Value], access: Access) -> Value {
        self.add_node(Node { access, ..self.with_operands(op, ty, operands) })
    }

    pub fn load(&mut self, ty: Ty, address: Value, access: Access) -> Value {
        let op = self.op_for_access(access, [Op::LOAD, Op::ORDERED_LOAD, Op::ACQUIRE_LOAD]);
        self.effect(op, ty, &[address], access)
    }

    pub fn load_at(&mut self, ty: Ty, address: Value, offset: u64, access: Access) -> Value {
        let address = self.offset(address, offset as i64);
        self.load(ty, address, access.at(offset))
    }

    /// An invariant load. Nothing writes its memory, so it needs no place on the chain.
    pub fn load_constant(&mut self, ty: Ty, address: Value, access: Access) -> Value {
        self.add_node(Node { access, flags: Flags::CONSTANT, ..self.with_operands(Op::LOAD, ty, &[address]) })
    }

    pub fn store(&mut self, value: Value, address: Value, access: Access) {
        let op = self.op_for_access(access, [Op::STORE, Op::ORDERED_STORE, Op::RELEASE_STORE]);
        self.effect(op, self.ty(value), &[value, address], access);
    }

    pub fn store_at(&mut self, value: Value, address: Value, offset: u64, access: Access) {
        let address = self.offset(address, offset as i64);
        self.store(value, address, access.at(offset));
    }

    /// Chooses among a plain access, one that only keeps its place on the chain, and one that is a barrier itself.
    #[inline]
    fn op_for_access(&self, access: Access, [plain, ordered, barrier]: [Op; 3]) -> Op {
        if access.is_plain() {
            plain
        } else if access.ordering >= Some(dagr_ir::Ordering::Acquire)
            && self.facts.memory_order == MemoryOrder::InAccesses
        {
            barrier
        } else {
            ordered
        }
    }
}
