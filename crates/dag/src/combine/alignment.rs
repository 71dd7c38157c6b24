//! Strict alignment: where a misaligned access would fault, it is split into aligned ones.

use dagr_ir::{Access, Align};
use dagr_machine::{Restrictions, SlotKind};

use super::Combiner;
use crate::graph::{Node, Op, Ty, Value};

impl Combiner<'_> {
    #[inline]
    pub(super) fn needs_alignment(&self) -> bool {
        self.function.restrictions.contains(Restrictions::STRICT_ALIGN)
    }

    /// `None` unless the node is a load or a store that may be misaligned.
    #[cold]
    pub(super) fn split_misaligned_access(&mut self, node: &Node) -> Option<Value> {
        let is_load = matches!(node.op, Op::LOAD | Op::ZEXTLOAD | Op::SEXTLOAD | Op::ORDERED_LOAD);
        let is_store = matches!(node.op, Op::STORE | Op::TRUNCSTORE | Op::ORDERED_STORE);
        if !is_load && !is_store || node.access.ordering.is_some() {
            return None;
        }
        let align = node.access.align.max(self.known_alignment(node.address()));
        if align.bytes() >= node.memory_type().bytes().into() {
            return None;
        }
        let access = Access { align, ..node.access };
        Some(if is_load { self.load_halves(node, access) } else { self.store_halves(node, access) })
    }

    fn known_alignment(&mut self, address: Value) -> Align {
        const LARGEST: u32 = 5;
        let stack_align = self.abi_facts.stack_align;
        let zeros = match self.as_slot_address(address).map(|(slot, offset)| (self.function.frame.slots[slot], offset))
        {
            Some((slot, offset)) if let SlotKind::Incoming(start) = slot.kind => {
                ((i64::from(start) + offset) | i64::from(stack_align)).trailing_zeros()
            }
            _ => self.known(address).zeros.trailing_ones(),
        };
        Align(zeros.min(LARGEST) as u8)
    }

    /// Where the low half of a value is in its memory, and the high half.
    fn offsets_of_halves(&self, half: Ty) -> [u64; 2] {
        [0, half.bytes()].map(|below| self.offset_of_part(2 * half.bytes(), half.bytes(), below).into())
    }

    fn load_halves(&mut self, load: &Node, access: Access) -> Value {
        let ty = load.memory_type();
        let half = Ty::holding(4 * ty.bytes());
        let [low, high] = self.offsets_of_halves(half).map(|offset| self.load_at(half, load.address(), offset, access));
        if ty.is_vector() {
            let pair = self.make(Op::PAIR, Ty::V128, &[low, high]);
            return self.view(pair, ty);
        }
        let [low, high] = [low, high].map(|half| self.resize(Op::ZEXT, half, Ty::holding(ty.bits())));
        let high = self.binary_with(Op::SHL, high, half.bits().into());
        let bits = self.binary(Op::OR, low, high);
        let value = self.bitcast(bits, ty);
        self.resize(if load.op == Op::SEXTLOAD { Op::SEXT } else { Op::ZEXT }, value, load.ty)
    }

    fn store_halves(&mut self, store: &Node, access: Access) -> Value {
        let value = store.args[0];
        let half = Ty::holding(4 * store.ty.bytes());
        let halves = if store.ty.is_vector() {
            let whole = self.view(value, Ty::V128);
            [0, 1].map(|lane| self.extract(half, whole, lane))
        } else {
            let bits = self.bitcast(value, Ty::holding(self.ty(value).bits()));
            let high = self.binary_with(Op::LSHR, bits, half.bits().into());
            [bits, high].map(|bits| self.resize(Op::ZEXT, bits, half))
        };
        let op = if store.op == Op::ORDERED_STORE { Op::ORDERED_STORE } else { Op::STORE };
        let offsets = self.offsets_of_halves(half);
        let [_, last] = [0, 1].map(|index| {
            let address = self.offset(store.address(), offsets[index] as i64);
            self.effect(op, half, &[halves[index], address], access.at(offsets[index]))
        });
        last
    }
}
