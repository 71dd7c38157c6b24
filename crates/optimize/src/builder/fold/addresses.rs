//! Canonicalizes address arithmetic. An address is either a constant offset from a pointer, or a pointer plus one
//! scaled index, and the constant offset goes outermost. So neighbouring members and elements share a base.

use dagr_ir::{Binary, Cast, Flags, Op, Value, sign_extend};

use crate::analysis::pointers::strip_offsets;
use crate::builder::{Builder, Node};

impl Builder<'_> {
    pub(super) fn fold_address(&mut self, node: &Node, offset: i64) -> Option<Value> {
        if node.ty.is_vector() {
            return None;
        }
        match node.operands[..] {
            [base] => self.fold_constant_offset(base, offset, node.flags),
            [base, index, scale] if offset == 0 => self.fold_indexed(base, index, scale, node.flags),
            _ => {
                // Only the whole sum was promised to be in bounds.
                let mut address = node.operands[0];
                for pair in node.operands[1..].chunks(2) {
                    address = self.add(Op::Address(0), node.ty, Flags::empty(), &[address, pair[0], pair[1]]);
                }
                Some(self.offset_address(address, offset, Flags::empty()))
            }
        }
    }

    fn fold_constant_offset(&mut self, base: Value, offset: i64, flags: Flags) -> Option<Value> {
        match self.definition(base) {
            _ if offset == 0 => Some(base),
            _ if self.body.is_constant(base) => Some(self.constant_address(base, offset)),
            (Op::Address(inner), &[root]) => {
                let sum = sign_extend(inner.wrapping_add(offset), self.cx.layout().pointer_bits);
                Some(self.offset_address(root, sum, flags & self.body[base].flags & Flags::INBOUNDS))
            }
            _ => None,
        }
    }

    fn fold_indexed(&mut self, base: Value, index: Value, scale: Value, flags: Flags) -> Option<Value> {
        let index_type = self.cx.layout().index_type();
        let stride = self.body.as_int(scale)?;
        let in_bytes = |count: i64| sign_extend(count.wrapping_mul(stride), index_type.bits());
        if self.type_of(index) != index_type {
            let index = self.resize(Cast::SExt, index, index_type);
            return Some(self.add(Op::Address(0), self.type_of(base), flags, &[base, index, scale]));
        }
        if stride == 0 || self.is_undefined(index) {
            return Some(base);
        }
        if let Some(count) = self.body.as_int(index) {
            return Some(self.offset_address(base, in_bytes(count), flags));
        }
        let (base, index, offset) = match (self.definition(base), self.definition(index)) {
            (_, (Op::Binary(Binary::Add), &[index, step])) if let Some(step) = self.body.as_int(step) => {
                (base, index, in_bytes(step))
            }
            ((Op::Address(offset), &[root]), _) if !self.body.is_constant(base) => (root, index, offset),
            _ => return None,
        };
        let indexed = self.add(Op::Address(0), self.type_of(base), Flags::empty(), &[base, index, scale]);
        Some(self.offset_address(indexed, offset, Flags::empty()))
    }

    /// The distance between two pointers, of which one is an offset from the other or both are from a third.
    pub(super) fn fold_pointer_difference(&mut self, left: Value, right: Value) -> Option<Value> {
        let ty = self.type_of(left);
        let [(Op::Cast(Cast::PtrToInt), &[end]), (Op::Cast(Cast::PtrToInt), &[start])] =
            [left, right].map(|number| self.definition(number))
        else {
            return None;
        };
        if ty != self.cx.layout().index_type() {
            return None;
        }
        let (end, end_offset) = strip_offsets(&self.body, end);
        let (start, start_offset) = strip_offsets(&self.body, start);
        let distance = end_offset.wrapping_sub(start_offset);
        match self.definition(end) {
            _ if end == start => Some(self.int(ty, distance)),
            (Op::Address(0), &[base, index, scale]) if base == start && self.type_of(index) == ty => {
                let is_in_bounds = self.body[end].flags.contains(Flags::INBOUNDS);
                let flags = if is_in_bounds { Flags::NSW } else { Flags::empty() };
                let bytes = self.add(Op::Binary(Binary::Mul), ty, flags, &[index, scale]);
                Some(self.binary_with(Binary::Add, bytes, distance))
            }
            _ => None,
        }
    }
}
