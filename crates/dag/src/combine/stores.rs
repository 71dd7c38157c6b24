//! Store merging and dead store elimination, between a store and the one just before it.

use super::{Combiner, RustCombine};
use crate::graph::{Bytes, Node, Op, Ty, Value, repeated};
use crate::matcher::Match;

/// What a scalar store writes.
#[derive(Clone, Copy)]
enum Contents {
    Constant(u64),
    Bits(Field),
}

/// The bits of a value from `shift` up.
#[derive(Clone, Copy)]
struct Field {
    value: Value,
    shift: u64,
    order: Order,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    AsItIs,
    BytesSwapped,
    HalvesSwapped,
}

impl Combiner<'_> {
    pub(super) fn combine_store(&mut self, store: &Node) -> Option<Value> {
        if self[store.args[0]].op == Op::JOIN_WORDS {
            return Some(self.store_joined_words(store));
        }
        if self.stores_what_is_there(store) {
            self.state.rewrites.note_combine(RustCombine::RemoveDeadStore);
            return Some(Value::ENTRY);
        }
        let previous = self.chain.last_write()?;
        // A load in between may need the earlier store where it is.
        if !self.is_plain_store(previous) || self.chain.has_load_after(previous) {
            return None;
        }
        let earlier = self[previous];
        let here = self.location(store);
        let there = self.location(&earlier);
        let distance = here.distance_from(there)?;
        let overwrites = (there.size - here.size..=0).contains(&distance);
        if overwrites {
            return Some(self.remove_dead_store(store));
        }
        let are_adjacent = here.size == there.size && distance.wrapping_abs() == here.size;
        if !are_adjacent {
            return None;
        }
        let (first, second) = if distance > 0 { (&earlier, store) } else { (store, &earlier) };
        if 2 * here.size <= self.copy_bytes().into() {
            self.merge_stores(Ty::of_bytes(2 * here.size as u32), first, second)
        } else {
            self.store_words_as_double(first, second)
        }
    }

    /// Whether the value was loaded from the same address, and nothing may have been written there since.
    fn stores_what_is_there(&self, store: &Node) -> bool {
        let value = &self[store.args[0]];
        store.op == Op::STORE
            && value.op == Op::LOAD
            && value.address() == store.address()
            && Match::rewriting(self, 0).can_fold(self, store.args[0])
    }

    /// Makes `store` in the place of the last store.
    fn remove_dead_store(&mut self, store: &Node) -> Value {
        self.state.rewrites.note_combine(RustCombine::RemoveDeadStore);
        self.remove_last_store();
        self.nested(|this| this.add_node(*store))
    }

    /// Two adjacent stores become one of type `ty`, which may then pair up in its turn. `first` has the lower address.
    fn merge_stores(&mut self, ty: Ty, first: &Node, second: &Node) -> Option<Value> {
        let (low, high) = if self.is_big_endian() { (second, first) } else { (first, second) };
        let value = if ty.is_vector() {
            let bytes = self.merged_constant(ty, low, high)?;
            self.state.rewrites.note_combine(RustCombine::MergeStores);
            self.constant_vector(ty, &bytes)
        } else {
            let contents = self.merged_contents(ty, low, high)?;
            self.state.rewrites.note_combine(RustCombine::MergeStores);
            match contents {
                Contents::Constant(bits) => self.constant(ty, bits),
                Contents::Bits(Field { value, shift, order }) => {
                    let shifted = self.binary_with(Op::LSHR, value, shift);
                    let bits = self.resize(Op::ZEXT, shifted, ty);
                    match order {
                        Order::AsItIs => bits,
                        Order::BytesSwapped => self.unary(Op::BSWAP, bits),
                        Order::HalvesSwapped => self.binary_with(Op::ROTL, bits, (ty.bits() / 2).into()),
                    }
                }
            }
        };
        self.remove_last_store();
        Some(self.nested(|this| this.effect(Op::STORE, ty, &[value, first.address()], first.access)))
    }

    fn contents(&self, store: &Node) -> Option<Contents> {
        let mut value = store.args[0];
        if let Some(bits) = self.as_constant(value) {
            return Some(Contents::Constant(bits & store.ty.mask()));
        }
        if !self.ty(value).is_int() {
            return None;
        }
        let mut order = Order::AsItIs;
        if store.op == Op::STORE && self[value].op == Op::BSWAP {
            order = Order::BytesSwapped;
            value = self[value].args[0];
            if self[value].op == Op::TRUNC {
                value = self[value].args[0];
            }
        }
        let node = &self[value];
        if matches!(node.op, Op::LSHR | Op::ASHR)
            && let Some(shift @ 0..64) = self.as_constant(node.args[1])
        {
            return Some(Contents::Bits(Field { value: node.args[0], shift, order }));
        }
        Some(Contents::Bits(Field { value, shift: 0, order }))
    }

    fn merged_contents(&self, ty: Ty, low: &Node, high: &Node) -> Option<Contents> {
        let half = u64::from(ty.bits() / 2);
        let (low, high) = match (self.contents(low)?, self.contents(high)?) {
            (Contents::Constant(low), Contents::Constant(high)) => return Some(Contents::Constant(low | high << half)),
            (Contents::Bits(low), Contents::Bits(high)) => (low, high),
            _ => return None,
        };
        let shift = low.shift.min(high.shift);
        let are_neighbours = low.value == high.value && low.shift.abs_diff(high.shift) == half;
        if !are_neighbours || low.order != high.order || shift + 2 * half > self.ty(low.value).bits().into() {
            return None;
        }
        let order = match (low.order, low.shift == shift) {
            (Order::AsItIs, true) => Order::AsItIs,
            (Order::AsItIs, false) if half > 8 => Order::HalvesSwapped,
            (_, false) => Order::BytesSwapped,
            (_, true) => return None,
        };
        Some(Contents::Bits(Field { value: low.value, shift, order }))
    }

    /// Only constants merge into a vector. A wide load of what was stored in halves would have to wait for those
    /// stores.
    fn merged_constant(&self, ty: Ty, low: &Node, high: &Node) -> Option<Bytes> {
        let stored = [low.args[0], high.args[0]];
        let bytes_of = |value: Value| match self.as_constant(value) {
            Some(bits) => Some(repeated(bits, 8)),
            None => self.constant_bytes(value),
        };
        let half = ty.bytes() as usize / 2;
        let mut bytes = bytes_of(stored[0])?;
        bytes[half..2 * half].copy_from_slice(&bytes_of(stored[1])?[..half]);
        // Two small words are stored as quickly as they would be loaded, but zeros need no load.
        let are_small = stored.iter().all(|&word| self.is_constant(word) && i32::try_from(self[word].signed()).is_ok());
        let are_zeros = stored.iter().all(|&word| self[word].bits() == 0);
        if are_small && !are_zeros { None } else { Some(bytes) }
    }
}
