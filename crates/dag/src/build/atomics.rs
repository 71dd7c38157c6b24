//! Atomic operations and fences. What the target has no instruction for becomes a call of libatomic.

use dagr_ir::{self as ir, Access, Ordering, Result, Rmw, Type};
use dagr_machine::Libcall;

use super::builder::FunctionBuilder;
use crate::legalize::types::Number;
use crate::{MemoryOrder, Op, Ty, Value, Values};

/// `__ATOMIC_SEQ_CST`, the strongest of libatomic's orderings.
const ATOMIC_SEQ_CST: u64 = 5;

impl FunctionBuilder<'_> {
    fn word_bytes(&self) -> u64 {
        self.module.types.data_layout.word_bytes().into()
    }

    /// Whether ordinary nodes can make an access: it is not atomic, or it is aligned and fits in a word.
    pub(super) fn is_native_access(&self, ty: Type, access: Access) -> bool {
        access.ordering.is_none()
            || u64::from(self.module.types.total_bits(ty) / 8) <= access.align.bytes().min(self.word_bytes())
    }

    fn is_aligned_double_word(&self, ty: Type, access: Access) -> bool {
        let bytes = 2 * self.word_bytes();
        self.module.types.size(ty) == bytes && access.align.bytes() >= bytes
    }

    fn double_word(&self, words: [Value; 2]) -> Number {
        Number { bits: 2 * self.module.types.data_layout.word_bits, words: words.into() }
    }

    /// The ordering of an atomic access to two words, if the function's features have a load and a store for that.
    fn double_word_access_ordering(&self, ty: Type, access: Access) -> Option<Ordering> {
        let has_instructions = self.graph.function.features.includes(self.graph.facts.atomic_pair_features);
        if has_instructions && self.is_aligned_double_word(ty, access) { access.ordering } else { None }
    }

    /// `words` are the expected value and the new one. Returns the old value, or `None` if there is no instruction.
    fn try_double_word_cmpxchg(
        &mut self,
        ty: Type,
        address: Value,
        access: Access,
        words: [[Value; 2]; 2],
    ) -> Option<Number> {
        if !self.is_aligned_double_word(ty, access) {
            return None;
        }
        let old = self.graph.target.isa.compare_exchange_pair(&mut self.graph, address, words)?;
        Some(self.double_word(old))
    }

    /// Each of libatomic's generic functions takes a size, then addresses, and then orderings.
    fn call_libatomic(&mut self, function: Libcall, ty: Type, addresses: &[Value], ordering_count: usize) {
        let size = self.graph.constant(self.graph.pointer_type, self.module.types.size(ty));
        let ordering = self.graph.constant(self.graph.pointer_type, ATOMIC_SEQ_CST);
        let mut args = vec![size];
        args.extend_from_slice(addresses);
        args.extend(std::iter::repeat_n(ordering, ordering_count));
        self.graph.calls().libcall(function, &args);
    }

    /// An atomic load that is not [native](Self::is_native_access).
    pub(super) fn wide_atomic_load(&mut self, ty: Type, address: Value, access: Access) -> Result<Values> {
        self.check_type(ty)?;
        if let Some(ordering) = self.double_word_access_ordering(ty, access) {
            let words = self.graph.target.isa.atomic_load_pair(&mut self.graph, address, ordering);
            return Ok(self.unpack_bits(&self.double_word(words), ty));
        }
        // A compare-and-swap of zero with zero changes nothing.
        let zero = self.graph.constant(self.graph.word_type, 0);
        if let Some(loaded) = self.try_double_word_cmpxchg(ty, address, access, [[zero; 2]; 2]) {
            return Ok(self.unpack_bits(&loaded, ty));
        }
        let copy = self.stack_temporary(ty);
        self.call_libatomic(const { Libcall::named("__atomic_load") }, ty, &[address, copy], 1);
        self.load_parts(ty, copy, Access::default())
    }

    /// Returns false if an ordinary store node will do.
    pub(super) fn try_special_atomic_store(
        &mut self,
        stored: ir::Value,
        address: Value,
        access: Access,
    ) -> Result<bool> {
        let ty = self.body[stored].ty;
        if let Some(ordering) = self.double_word_access_ordering(ty, access) {
            let bits = self.packed_bits(stored)?;
            self.graph.target.isa.atomic_store_pair(&mut self.graph, address, [bits.low(), bits.top()], ordering);
        } else if !self.is_native_access(ty, access) {
            let copy = self.copy_to_stack_temporary(stored)?;
            self.call_libatomic(const { Libcall::named("__atomic_store") }, ty, &[address, copy], 1);
        } else if access.ordering == Some(Ordering::SeqCst) && self.graph.facts.memory_order == MemoryOrder::Strong {
            // A swap is a full fence too.
            let bits = self.packed_bits(stored)?.low();
            let part = self.graph.ty(bits);
            self.graph.effect(Op::ATOMIC_SWAP, part, &[bits, address], access);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn visit_atomic_rmw(&mut self, inst: ir::Value, op: Rmw, access: Access) -> Result<()> {
        let operands = self.body.operands_of(inst);
        let address = self.node(operands[0])?;
        let mut operand = self.packed_bits(operands[1])?.low();
        let part = self.graph.ty(operand);
        if op == Rmw::Sub {
            let zero = self.graph.constant(part, 0);
            operand = self.graph.binary(Op::SUB, zero, operand);
        }
        let is_used = self.use_count(inst) > 0;
        let op = match op {
            Rmw::Xchg => Op::ATOMIC_SWAP,
            Rmw::Add | Rmw::Sub if is_used => Op::ATOMIC_ADD,
            Rmw::Add | Rmw::Sub => Op::ATOMIC_INCREASE,
            Rmw::And if is_used => Op::ATOMIC_FETCH_AND,
            Rmw::Or if is_used => Op::ATOMIC_FETCH_OR,
            Rmw::Xor if is_used => Op::ATOMIC_FETCH_XOR,
            Rmw::Max => Op::ATOMIC_SMAX,
            Rmw::Min => Op::ATOMIC_SMIN,
            Rmw::UMax => Op::ATOMIC_UMAX,
            Rmw::UMin => Op::ATOMIC_UMIN,
            Rmw::And => Op::ATOMIC_AND,
            Rmw::Or => Op::ATOMIC_OR,
            Rmw::Xor => Op::ATOMIC_XOR,
            _ => unreachable!("{op:?} has become a loop"),
        };
        let old = self.graph.effect(op, part, &[operand, address], access);
        let parts = if is_used { self.unpack_bits(&self.graph.number(old), self.body[inst].ty) } else { Values::new() };
        self.define(inst, &parts);
        Ok(())
    }

    pub(super) fn visit_cmpxchg(&mut self, inst: ir::Value, access: Access) -> Result<()> {
        let &[pointer, expected, new] = self.body.operands_of(inst) else { unreachable!("cmpxchg has three operands") };
        let ty = self.body[new].ty;
        let address = self.node(pointer)?;
        let expected_bits = self.packed_bits(expected)?;
        let new_bits = self.packed_bits(new)?;
        let word_pairs = [&expected_bits, &new_bits].map(|number| [number.low(), number.top()]);
        let old = if self.is_native_access(ty, access) {
            let part = self.graph.ty(expected_bits.low());
            let operands = [expected_bits.low(), new_bits.low(), address];
            Number::single(expected_bits.bits, self.graph.effect(Op::COMPARE_EXCHANGE, part, &operands, access))
        } else if let Some(old) = self.try_double_word_cmpxchg(ty, address, access, word_pairs) {
            old
        } else {
            // On failure, the library stores the old value over the expected one.
            let expected_copy = self.copy_to_stack_temporary(expected)?;
            let new_copy = self.copy_to_stack_temporary(new)?;
            let function = const { Libcall::named("__atomic_compare_exchange") };
            self.call_libatomic(function, ty, &[address, expected_copy, new_copy], 2);
            let words = self.load_parts(ty, expected_copy, Access::default())?;
            Number { bits: expected_bits.bits, words: words[..].into() }
        };
        let succeeded = self.graph.types().compare(Op::EQ, &old, &expected_bits);
        self.define(inst, &[&old.words[..], &[succeeded]].concat());
        Ok(())
    }

    pub(super) fn emit_fence(&mut self, access: Access) {
        let op = if access.is_single_thread {
            Op::BARRIER
        } else if access.ordering == Some(Ordering::SeqCst) {
            Op::FENCE
        } else {
            Op::LIGHT_FENCE
        };
        self.graph.effect(op, Ty::VOID, &[], access);
    }

    /// Builds an access, between the leading and trailing fences that its ordering needs on this target.
    #[inline]
    pub(super) fn with_fences(
        &mut self,
        access: Access,
        reads: bool,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some(ordering) = access.ordering else { return build(self) };
        let needs_fences = self.graph.facts.memory_order == MemoryOrder::Fenced && ordering >= Ordering::Acquire;
        if needs_fences && ordering >= Ordering::Release {
            self.emit_fence(access);
        }
        build(self)?;
        if needs_fences && reads && ordering != Ordering::Release {
            self.emit_fence(Access { ordering: Some(Ordering::Acquire), ..access });
        }
        Ok(())
    }
}
