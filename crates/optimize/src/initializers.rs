//! The initializers of constant variables, which loads and library calls are folded with.

use dagr_ir::{Body, Compound, GlobalId, Module, Op, Reader, Type, Types, Value, Verifier};

use crate::analysis::pointers::store_size;

pub struct Initializer {
    pub body: Body,
    pub root: Value,
}

impl Initializer {
    /// `None` if it is not valid. Whoever reads the variable for its references reports that.
    pub fn read(module: &Module, id: GlobalId) -> Option<Self> {
        let mut body = Body::default();
        let root = Reader::default().initializer(module, id, &mut body).ok()?;
        Verifier::initializer(module, &body).ok()?;
        Some(Self { body, root })
    }

    /// The innermost constant that has all of some bytes in it, and where they start in it.
    pub fn member_around(&self, types: &Types, mut offset: u64, size: u64) -> Option<(Value, u64)> {
        let mut value = self.root;
        if offset.checked_add(size)? > store_size(types, self.body[value].ty) {
            return None;
        }
        while self.body[value].op == Op::Aggregate
            && let ty = self.body[value].ty
            && let Some(index) = member_index(types, ty, offset)
            && let Some((member, start)) = types.member(ty, index)
            && offset + size <= start + store_size(types, member)
        {
            value = self.body.operands_of(value)[index as usize];
            offset -= start;
        }
        Some((value, offset))
    }

    /// `None` for a byte of an address, of a vector, or of padding.
    pub fn byte(&self, types: &Types, offset: u64) -> Option<u8> {
        let (member, within) = self.member_around(types, offset, 1)?;
        let ty = self.body[member].ty;
        match self.body[member].op {
            Op::Zero | Op::Undefined => Some(0),
            Op::Bytes(bytes) => Some(self.body.bytes[bytes.range()][within as usize]),
            Op::Int(_) | Op::Float(_) if ty.bits().is_multiple_of(8) => {
                let last = u64::from(ty.bits() / 8 - 1);
                let significance = if types.data_layout.is_big_endian() { last - within } else { within };
                let word = self.body.word_of(member, significance as usize / 8)?;
                Some(word.to_le_bytes()[significance as usize % 8])
            }
            _ => None,
        }
    }
}

/// The last member of an array or a struct that starts at or before an offset.
fn member_index(types: &Types, ty: Type, offset: u64) -> Option<u64> {
    match types.compound(ty)? {
        Compound::Array { element, .. } => offset.checked_div(types.size(*element)),
        Compound::Struct { fields, .. } => {
            let (mut low, mut high) = (0, fields.len() as u64);
            while high - low > 1 {
                let middle = low.midpoint(high);
                let (_, start) = types.member(ty, middle)?;
                if start <= offset { low = middle } else { high = middle }
            }
            Some(low)
        }
        _ => None,
    }
}
