//! Folds of casts, for the types that the rules lack: pointers, vectors, and integers of unusual widths.

use dagr_ir::{Binary, Cast, Flags, Op, Type, Value};

use crate::analysis::range::low_mask;
use crate::builder::{Builder, Node};

/// Whether the rules know an integer type.
fn is_usual(ty: Type) -> bool {
    matches!(ty.bits(), 1 | 8 | 16 | 32 | 64)
}

impl Builder<'_> {
    pub(super) fn fold_cast(&mut self, node: &Node, cast: Cast) -> Option<Value> {
        let (source, ty) = (node.operands[0], node.ty);
        let from = self.type_of(source);
        let is_pointer_sized = |ty: Type| ty == self.cx.layout().index_type();
        match (cast, self.definition(source)) {
            _ if from == ty => Some(source),
            (Cast::AddrSpaceCast, _) => None,
            (Cast::Trunc | Cast::Bitcast | Cast::IntToPtr | Cast::PtrToInt, (Op::Undefined, _)) => {
                Some(self.undefined(ty))
            }
            (_, (Op::Undefined | Op::Zero | Op::Int(0) | Op::Float(0), _)) => Some(self.zero(ty)),
            (Cast::Bitcast, (Op::Cast(Cast::Bitcast), &[original])) => Some(self.cast(Cast::Bitcast, original, ty)),
            _ if ty.is_vector() || from.is_vector() => None,
            (Cast::IntToPtr, (Op::Int(_), _)) => Some(self.constant(node.op, ty, Flags::empty(), &[source])),
            (Cast::IntToPtr, (Op::Cast(Cast::PtrToInt), &[pointer])) if is_pointer_sized(from) => {
                if self.type_of(pointer) == ty { Some(pointer) } else { None }
            }
            (Cast::PtrToInt | Cast::PtrToAddr, (Op::Cast(Cast::IntToPtr), &[number])) => {
                if is_pointer_sized(self.type_of(number)) { Some(self.resize(Cast::ZExt, number, ty)) } else { None }
            }
            // This is how `offsetof` used to be written.
            (Cast::PtrToInt, (Op::Address(offset), &[base]))
                if is_pointer_sized(ty) && self.bits_of(base) == Some(0) =>
            {
                Some(self.int(ty, offset))
            }
            (Cast::Trunc | Cast::ZExt | Cast::SExt, _) if !is_usual(ty) || !is_usual(from) => {
                self.fold_unusual_resize(cast, source, ty)
            }
            _ => None,
        }
    }

    fn fold_unusual_resize(&mut self, cast: Cast, source: Value, ty: Type) -> Option<Value> {
        let from = self.type_of(source);
        match (cast, self.definition(source)) {
            (Cast::ZExt, (Op::Int(number), _)) if number < 0 => {
                // A wide constant is sign-extended from 64 bits.
                if from.bits() < 64 { Some(self.int(ty, (number as u64 & low_mask(from.bits())) as i64)) } else { None }
            }
            (_, (Op::Int(number), _)) => Some(self.int(ty, number)),
            (Cast::Trunc, (Op::Cast(inner @ (Cast::Trunc | Cast::ZExt | Cast::SExt)), &[original])) => {
                Some(self.resize(inner, original, ty))
            }
            (_, (Op::Cast(inner), &[original])) if inner == cast => Some(self.cast(cast, original, ty)),
            (Cast::Trunc, (Op::Binary(Binary::Or), &[left, right])) => {
                let (low, _) = self.packed_parts(left, right).filter(|&(_, shift)| shift >= ty.bits())?;
                Some(self.cast(Cast::Trunc, low, ty))
            }
            _ => None,
        }
    }

    /// Matches `low | high << shift`, in either order, and returns `low` and `shift`.
    fn packed_parts(&self, left: Value, right: Value) -> Option<(Value, u32)> {
        [(left, right), (right, left)].into_iter().find_map(|(low, high)| match self.definition(high) {
            (Op::Binary(Binary::Shl), &[_, shift]) => Some((low, u32::try_from(self.body.as_int(shift)?).ok()?)),
            _ => None,
        })
    }

    /// An upper bound on the bits that an integer of any width needs, from how it was packed.
    fn active_bits(&self, value: Value, depth: u32) -> u32 {
        let bits = self.type_of(value).bits();
        match self.definition(value) {
            _ if depth == 0 => bits,
            (Op::Cast(Cast::ZExt), &[narrow]) => self.type_of(narrow).bits(),
            (Op::Binary(Binary::Or), &[a, b]) => self.active_bits(a, depth - 1).max(self.active_bits(b, depth - 1)),
            (Op::Binary(Binary::Shl), &[shifted, shift]) => {
                let shift = self.body.as_int(shift).and_then(|shift| u32::try_from(shift).ok()).unwrap_or(bits);
                self.active_bits(shifted, depth - 1).saturating_add(shift).min(bits)
            }
            _ => bits,
        }
    }

    /// Takes a member out of an integer of an unusual width, into which SROA or a calling convention has packed it.
    pub(super) fn fold_packed_integer(&mut self, node: &Node, op: Binary) -> Option<Value> {
        const MAX_DEPTH: u32 = 4;
        let (left, right) = (node.operands[0], node.operands[1]);
        if !node.ty.is_int() || is_usual(node.ty) {
            return None;
        }
        if let (Some(a), Some(b)) = (self.bits_of(left), self.bits_of(right)) {
            let folded = match op {
                Binary::And => a & b,
                Binary::Or => a | b,
                Binary::Shl => a.unbounded_shl(b.try_into().ok()?),
                Binary::LShr => a.unbounded_shr(b.try_into().ok()?),
                _ => return None,
            };
            return Some(self.int(node.ty, folded as i64));
        }
        let shift = u32::try_from(self.body.as_int(right)?).ok()?;
        let is_shifted_out = |value: Value| self.active_bits(value, MAX_DEPTH) <= shift;
        match self.definition(left) {
            _ if op != Binary::LShr => None,
            (Op::Binary(Binary::Or), &[low, high]) if is_shifted_out(low) => Some(self.binary(op, high, right)),
            (Op::Binary(Binary::Or), &[high, low]) if is_shifted_out(low) => Some(self.binary(op, high, right)),
            (Op::Binary(Binary::Shl), &[member, count]) if count == right => {
                let is_lossless = self.active_bits(member, MAX_DEPTH).saturating_add(shift) <= node.ty.bits();
                if is_lossless { Some(member) } else { None }
            }
            _ => None,
        }
    }
}
