//! Merges a store with the one before it, and drops a store that the next one overwrites.

use crate::{Combiner, Node, Op, Ty, Value};

/// What a store writes.
#[derive(Clone, Copy)]
enum Contents {
    Constant(u64),
    /// The bits of a value from this one up.
    Bits(Value, u64),
}

impl Combiner<'_> {
    fn contents(&self, store: &Node) -> Option<Contents> {
        let (value, node) = (store.args[0], &self[store.args[0]]);
        Some(match node.op {
            Op::CONST => Contents::Constant(node.bits() & store.ty.mask()),
            _ if !node.ty.is_int() => return None,
            Op::LSHR if let Some(shift) = self.as_constant(node.args[1]) => Contents::Bits(node.args[0], shift),
            _ => Contents::Bits(value, 0),
        })
    }

    /// Pairs become one store of twice the size, which may then pair up in its turn.
    pub(super) fn merge_store(&mut self, store: &Node) -> Option<Value> {
        let previous = self.chain.last_write().filter(|&write| self.is_plain_store(write))?;
        let (earlier, here, there) = (self[previous], self.location(store), self.location(&self[previous]));
        // A load in between may need the earlier store where it is.
        if here.base != there.base || self.chain.has_load_after(previous) {
            return None;
        }
        let distance = here.offset.wrapping_sub(there.offset);
        if (there.size - here.size..=0).contains(&distance) {
            self.remove_last_store();
            return Some(self.nested(|this| this.add_node(*store)));
        }
        if here.size != there.size || distance.wrapping_abs() != here.size || 2 * here.size > self.vector_bytes().into()
        {
            return None;
        }
        let ([low, high], bits) =
            (if distance > 0 { [earlier, *store] } else { [*store, earlier] }, 8 * here.size as u64);
        let ty = Ty::of_bytes(2 * here.size as u32);
        if ty.is_vector() {
            return self.merge_into_vector(ty, [low, high]);
        }
        let value = match (self.contents(&low)?, self.contents(&high)?) {
            (Contents::Constant(low), Contents::Constant(high)) => self.constant(ty, low | high << bits),
            (Contents::Bits(value, shift), Contents::Bits(other, next))
                if value == other && next == shift + bits && next + bits <= self.ty(value).bits().into() =>
            {
                let shifted = self.binary_with(Op::LSHR, value, shift);
                self.resize(Op::ZEXT, shifted, ty)
            }
            _ => return None,
        };
        self.remove_last_store();
        Some(self.nested(|this| this.effect(Op::STORE, this.ty(value), &[value, low.address()], low.access)))
    }

    /// Only constants. A wide load of what was stored in halves would have to wait for those stores.
    fn merge_into_vector(&mut self, ty: Ty, [low, high]: [Node; 2]) -> Option<Value> {
        let ([first, second], half) = ([low, high].map(|store| self[store.args[0]]), ty.bytes() as usize / 2);
        let bytes_of = |store: Node| match self[store.args[0]] {
            node if node.op == Op::CONST => Some(crate::graph::repeated(node.bits(), 8)),
            _ => self.constant_bytes(store.args[0]),
        };
        let (mut bytes, more) = (bytes_of(low)?, bytes_of(high)?);
        bytes[half..2 * half].copy_from_slice(&more[..half]);
        // Two small words are stored as quickly as they would be loaded.
        let is_small = |node: Node| node.op == Op::CONST && i32::try_from(node.signed()).is_ok();
        if is_small(first) && is_small(second) && first.bits() | second.bits() != 0 {
            return None;
        }
        self.remove_last_store();
        let value = self.constant_vector(ty, &bytes);
        Some(self.nested(|this| this.effect(Op::STORE, ty, &[value, low.address()], low.access)))
    }

    /// It stays on the chain, for the sake of the loads that it had joined.
    fn remove_last_store(&mut self) {
        self.graph.remove_last_store();
        self.state.rewrites.allowed = self.state.rewrites.allowed.saturating_sub(1);
    }
}
