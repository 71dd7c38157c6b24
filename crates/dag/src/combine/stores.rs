//! Store merging and dead store elimination, between a store and the one just before it.

use super::{Combiner, RustCombine};
use crate::graph::{Bytes, Node, Op, Ty, Value, repeated};

/// What a scalar store writes.
#[derive(Clone, Copy)]
enum Contents {
    Constant(u64),
    /// The bits of a value from `shift` up.
    Bits {
        value: Value,
        shift: u64,
    },
}

impl Combiner<'_> {
    pub(super) fn combine_store(&mut self, store: &Node) -> Option<Value> {
        if self[store.args[0]].op == Op::JOIN_WORDS {
            return Some(self.store_joined_words(store));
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
        if 2 * here.size <= self.vector_bytes().into() {
            self.merge_stores(Ty::of_bytes(2 * here.size as u32), first, second)
        } else {
            self.store_words_as_double(first, second)
        }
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
                Contents::Bits { value, shift } => {
                    let shifted = self.binary_with(Op::LSHR, value, shift);
                    self.resize(Op::ZEXT, shifted, ty)
                }
            }
        };
        self.remove_last_store();
        Some(self.nested(|this| this.effect(Op::STORE, ty, &[value, first.address()], first.access)))
    }

    fn contents(&self, store: &Node) -> Option<Contents> {
        let value = store.args[0];
        let node = &self[value];
        if node.op == Op::CONST {
            Some(Contents::Constant(node.bits() & store.ty.mask()))
        } else if !node.ty.is_int() {
            None
        } else if node.op == Op::LSHR
            && let Some(shift) = self.as_constant(node.args[1])
        {
            Some(Contents::Bits { value: node.args[0], shift })
        } else {
            Some(Contents::Bits { value, shift: 0 })
        }
    }

    fn merged_contents(&self, ty: Ty, low: &Node, high: &Node) -> Option<Contents> {
        let half = u64::from(ty.bits() / 2);
        match (self.contents(low)?, self.contents(high)?) {
            (Contents::Constant(low), Contents::Constant(high)) => Some(Contents::Constant(low | high << half)),
            (Contents::Bits { value, shift }, Contents::Bits { value: other, shift: next })
                if value == other && next == shift + half && next + half <= self.ty(value).bits().into() =>
            {
                Some(Contents::Bits { value, shift })
            }
            _ => None,
        }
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
