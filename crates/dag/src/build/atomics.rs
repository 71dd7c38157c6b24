//! Atomic operations and fences. What the target has no instruction for goes to libatomic.

use dagr_ir::{self as ir, Access, Align, Ordering, Result, Rmw, Type};
use dagr_machine::{Libcall, SlotKind};

use super::Pass;
use crate::legalize::types::{Number, Values, lane_bits};
use crate::{MemoryOrder, Op, Ty, Value};

/// How libatomic numbers the strongest ordering.
const SEQUENTIAL: u64 = 5;

impl Pass<'_> {
    /// Whether nodes can do it.
    pub(super) fn is_native(&self, ty: Type, access: Access) -> bool {
        access.ordering.is_none() || u64::from(self.module.types.total_bits(ty) / 8) <= access.align.bytes().min(8)
    }

    fn is_pair(&self, ty: Type, access: Access) -> bool {
        self.module.types.size(ty) == 16 && access.align.bytes() >= 16
    }

    /// An atomic's operand, as an integer.
    fn bits_of(&mut self, value: ir::Value) -> Result<Number> {
        let parts = self.parts(value)?;
        let lanes = self.graph.types().lanes(self.body[value].ty, &parts);
        Ok(self.graph.types().pack(&lanes))
    }

    /// The address of a copy, or of room for one.
    pub(super) fn temporary(&mut self, ty: Type, value: Option<ir::Value>) -> Result<Value> {
        let address = self.graph.new_slot(SlotKind::Local, self.module.types.size(ty), Align(4));
        let parts = value.map(|value| self.parts(value)).transpose()?;
        parts.map_or(Ok(()), |parts| self.store_parts(ty, &parts, address, Access::default())).map(|()| address)
    }

    /// Each function takes a size, then addresses, and then orderings.
    fn call_libatomic(&mut self, function: Libcall, ty: Type, addresses: &[Value], orderings: usize) {
        let [size, ordering] = [self.module.types.size(ty), SEQUENTIAL].map(|it| self.graph.constant(Ty::I64, it));
        self.graph.calls().libcall(function, &[&[size], addresses, &[ordering; 2][..orderings]].concat());
    }

    /// Its ordering, if it is an atomic access to two words that the function has a plain load and store for.
    fn plain_pair(&self, ty: Type, access: Access) -> Option<Ordering> {
        let ordering = access.ordering?;
        let has_instructions = self.graph.function.features.includes(self.graph.facts.wide_access);
        (has_instructions && self.is_pair(ty, access)).then_some(ordering)
    }

    fn wide_exchange(&mut self, ty: Type, address: Value, access: Access, words: [[Value; 2]; 2]) -> Option<Number> {
        if !self.is_pair(ty, access) {
            return None;
        }
        let old = self.graph.target.wide_exchange(&mut self.graph, address, words)?;
        Some(Number { bits: 128, words: old.into() })
    }

    pub(super) fn wide_load(&mut self, ty: Type, address: Value, access: Access) -> Result<Values> {
        let mut parts = self.members(ty).map(|_| Values::new())?;
        let found = if let Some(ordering) = self.plain_pair(ty, access) {
            Some(Number { bits: 128, words: self.graph.target.wide_load(&mut self.graph, address, ordering).into() })
        } else {
            // Offering to replace zeros by zeros changes nothing.
            let zero = self.graph.constant(Ty::I64, 0);
            self.wide_exchange(ty, address, access, [[zero; 2]; 2])
        };
        if let Some(found) = found {
            self.graph.types().unpack(&found, ty, lane_bits(ty), &mut parts);
            return Ok(parts);
        }
        let copy = self.temporary(ty, None)?;
        self.call_libatomic(const { Libcall::named("__atomic_load") }, ty, &[address, copy], 1);
        self.load_parts(ty, copy, Access::default())
    }

    /// False if it is a store like any other.
    pub(super) fn atomic_store(&mut self, stored: ir::Value, address: Value, access: Access) -> Result<bool> {
        let ty = self.body[stored].ty;
        if let Some(ordering) = self.plain_pair(ty, access) {
            let bits = self.bits_of(stored)?;
            self.graph.target.wide_store(&mut self.graph, address, [bits.low(), bits.top()], ordering);
        } else if !self.is_native(ty, access) {
            let copy = self.temporary(ty, Some(stored))?;
            self.call_libatomic(const { Libcall::named("__atomic_store") }, ty, &[address, copy], 1);
        } else if access.ordering == Some(Ordering::SeqCst) && self.graph.facts.memory_order == MemoryOrder::Strong {
            let bits = self.bits_of(stored)?.low();
            self.graph.effect(Op::ATOMIC_SWAP, self.graph.ty(bits), &[bits, address], access);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn atomic_rmw(&mut self, value: ir::Value, op: Rmw, access: Access) -> Result<()> {
        let (ty, operands) = (self.body[value].ty, self.body.operands_of(value));
        let (address, mut operand) = (self.single(operands[0])?, self.bits_of(operands[1])?.low());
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
            let old = self.graph.number(old);
            self.graph.types().unpack(&old, ty, lane_bits(ty), &mut parts);
        }
        self.define(value, &parts)
    }

    pub(super) fn compare_exchange(&mut self, value: ir::Value, access: Access) -> Result<()> {
        let &[pointer, expected, new] = self.body.operands_of(value) else {
            unreachable!("cmpxchg has three operands")
        };
        let (ty, address, wanted, replacement) =
            (self.body[new].ty, self.single(pointer)?, self.bits_of(expected)?, self.bits_of(new)?);
        let pairs = [&wanted, &replacement].map(|number| [number.low(), number.top()]);
        let old = if self.is_native(ty, access) {
            let operands = [wanted.low(), replacement.low(), address];
            Number::single(
                wanted.bits,
                self.graph.effect(Op::COMPARE_EXCHANGE, self.graph.ty(operands[0]), &operands, access),
            )
        } else if let Some(old) = self.wide_exchange(ty, address, access, pairs) {
            old
        } else {
            let addresses = [address, self.temporary(ty, Some(expected))?, self.temporary(ty, Some(new))?];
            self.call_libatomic(const { Libcall::named("__atomic_compare_exchange") }, ty, &addresses, 2);
            Number { bits: wanted.bits, words: self.load_parts(ty, addresses[1], Access::default())?[..].into() }
        };
        let succeeded = self.graph.types().compare(Op::EQ, &old, &wanted);
        self.define(value, &[&old.words[..], &[succeeded]].concat())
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
        let needed = access
            .ordering
            .filter(|&ordering| ordering >= Ordering::Acquire && self.graph.facts.memory_order == MemoryOrder::Fenced);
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
}
