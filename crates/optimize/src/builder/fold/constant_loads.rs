//! Folds a load from a constant variable to what its initializer has there.

use dagr_ir::{Cast, Op, Type, Value};

use crate::analysis::alias::Location;
use crate::analysis::pointers::{store_size, strip_offsets};
use crate::builder::Builder;
use crate::initializers::Initializer;

impl<'a> Builder<'a> {
    /// The constant variable that a pointer is a constant offset from, and that offset.
    pub fn constant_behind(&self, pointer: Value) -> Option<(&'a Initializer, u64)> {
        let (base, offset) = strip_offsets(&self.body, pointer);
        let Op::Global(id) = self.body[base].op else { return None };
        Some((self.cx.constant_initializer(id)?, offset.try_into().ok()?))
    }

    pub(in crate::builder) fn load_constant(&mut self, location: &Location, ty: Type) -> Option<Value> {
        let (initializer, _) = self.constant_behind(location.base)?;
        let offset = u64::try_from(location.offset).ok()?;
        let types = self.cx.types();
        let size = store_size(types, ty);
        let (member, within) = initializer.member_around(types, offset, size)?;
        let source = &initializer.body;
        match source[member].op {
            Op::Zero => return Some(self.zero(ty)),
            Op::Undefined => return Some(self.undefined(ty)),
            _ if within == 0 && source[member].ty == ty => return Some(self.import(source, member)),
            _ => {}
        }
        let is_number = matches!(ty, Type::PTR | Type::FLOAT | Type::DOUBLE) || ty.is_scalar_int();
        if !is_number || size > 8 || u64::from(types.total_bits(ty)) != 8 * size {
            return None;
        }
        let mut bits = 0;
        for index in 0..size {
            let significance = if self.cx.layout().is_big_endian() { size - 1 - index } else { index };
            bits |= u64::from(initializer.byte(types, offset + index)?) << (8 * significance);
        }
        if ty == Type::PTR {
            let address = self.number(self.cx.layout().index_type(), bits);
            return Some(self.cast(Cast::IntToPtr, address, ty));
        }
        Some(self.number(ty, bits))
    }
}
