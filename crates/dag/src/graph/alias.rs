//! Alias analysis within a block, which compares the bases and the constant offsets of addresses.

use dagr_ir::Align;
use dagr_machine::Symbol;

use super::{Graph, Node, Op, Value};

/// The bytes that a load or a store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub base: Base,
    pub offset: i64,
    pub size: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Slot(Value),
    Symbol(Symbol),
    Other(Value),
}

impl Location {
    /// How many bytes after the start of `other` this one starts, if the two have the same base.
    #[inline]
    pub fn distance_from(self, other: Self) -> Option<i64> {
        if self.base == other.base { Some(self.offset.wrapping_sub(other.offset)) } else { None }
    }
}

impl Graph {
    #[inline]
    pub(crate) fn location(&self, node: &Node) -> Location {
        let mut base = node.address();
        let mut offset = 0;
        if self[base].op == Op::ADD && self.is_constant(self[base].args[1]) {
            offset = self[self[base].args[1]].signed();
            base = self[base].args[0];
        }
        let base = match self[base].op {
            Op::SLOT => Base::Slot(base),
            Op::SYMBOL => {
                let reference = self[base].reference();
                offset = offset.wrapping_add(reference.offset.into());
                Base::Symbol(reference.symbol)
            }
            _ => Base::Other(base),
        };
        Location { base, offset, size: node.memory_type().bytes().into() }
    }

    /// The alignment that an access states, or more if its address shows it.
    pub fn alignment(&self, node: &Node) -> Align {
        let location = self.location(node);
        match location.base {
            Base::Slot(slot) => Align::of(self[slot].slot_align()).at(location.offset as u64).max(node.access.align),
            _ => node.access.align,
        }
    }

    pub(crate) fn may_alias(&self, a: Location, b: Location) -> bool {
        if let Some(distance) = a.distance_from(b) {
            return -a.size < distance && distance < b.size;
        }
        match (a.base, b.base) {
            (Base::Other(_), _) | (_, Base::Other(_)) => true,
            (Base::Symbol(_), Base::Symbol(_)) => self.options.has_aliases,
            _ => false,
        }
    }
}
