//! Folds calls of the C library: those on constants, and those that are an intrinsic under another name.

use std::cmp::Ordering;

use dagr_ir::{Access, Binary, Cast, HintsId, IntPredicate, Intrinsic, Op, Type, Value};

use super::Copier;
use super::calls::CallSite;
use crate::library::library_name;

/// Longer strings are left to the library.
const MAX_STRING_BYTES: u64 = 4096;

impl Copier<'_> {
    /// The result of a call that need not be made.
    pub(super) fn fold_library_call(&mut self, site: &CallSite) -> Option<Value> {
        let cx = self.builder.cx;
        if !self.builder.folds {
            return None;
        }
        let name = library_name(cx, site.callee?, self.last_call())?;
        let size_type = cx.layout().index_type();
        let ty = site.inst.ty;
        let types: Vec<Type> = site.args().iter().map(|&arg| self.builder.type_of(arg)).collect();
        let takes = |result: Type, params: &[Type]| ty == result && types == params;
        const PTR: Type = Type::PTR;
        match (name, site.args()) {
            (b"strlen", &[string]) if takes(size_type, &[PTR]) => {
                let length = self.constant_string(string)?.len();
                Some(self.builder.int(ty, length as i64))
            }
            (b"strcmp", &[left, right]) if takes(Type::I32, &[PTR, PTR]) => {
                let order = self.constant_string(left)?.cmp(&self.constant_string(right)?);
                Some(self.builder.int(ty, order as i64))
            }
            (b"memcmp" | b"bcmp", &[left, right, size]) if takes(Type::I32, &[PTR, PTR, size_type]) => {
                self.fold_memcmp(left, right, self.builder.bits_of(size)?)
            }
            (b"strcpy", &[to, from]) if takes(PTR, &[PTR, PTR]) => {
                let size = self.constant_string(from)?.len() + 1;
                let size = self.builder.int(size_type, size as i64);
                Some(self.transfer_by_intrinsic(Intrinsic::Memcpy, to, from, size))
            }
            (b"abs" | b"labs" | b"llabs", &[number]) if ty.is_scalar_int() && takes(ty, &[ty]) => {
                let zero = self.builder.zero(ty);
                let is_negative = self.builder.compare(IntPredicate::Slt, number, zero);
                let negated = self.builder.binary(Binary::Sub, zero, number);
                Some(self.builder.select(is_negative, negated, number))
            }
            (_, &[to, from, size, ref room @ ..]) => {
                let intrinsic = match (name, room) {
                    (b"memcpy", []) | (b"__memcpy_chk", [_]) => Intrinsic::Memcpy,
                    (b"memmove", []) | (b"__memmove_chk", [_]) => Intrinsic::Memmove,
                    (b"memset", []) | (b"__memset_chk", [_]) => Intrinsic::Memset,
                    _ => return None,
                };
                let source_type = if intrinsic == Intrinsic::Memset { Type::I32 } else { PTR };
                let is_well_typed = ty == PTR && types[..3] == [PTR, source_type, size_type];
                if !is_well_typed || !room.iter().all(|&room| self.has_room(room, size)) {
                    return None;
                }
                let from =
                    if intrinsic == Intrinsic::Memset { self.builder.cast(Cast::Trunc, from, Type::I8) } else { from };
                Some(self.transfer_by_intrinsic(intrinsic, to, from, size))
            }
            _ => None,
        }
    }

    /// Whether the check of a fortified function is sure to pass. All ones stand for an object of unknown size.
    fn has_room(&self, room: Value, size: Value) -> bool {
        let is_same_type = self.builder.type_of(room) == self.builder.type_of(size);
        is_same_type && self.builder.decide(IntPredicate::Ule, size, room) == Some(true)
    }

    /// Returns the destination, as the library's functions do.
    fn transfer_by_intrinsic(&mut self, intrinsic: Intrinsic, to: Value, from: Value, size: Value) -> Value {
        let is_volatile = self.builder.boolean(false);
        let no_declaration = self.builder.undefined(Type::PTR);
        let inst = self.builder.blank(Op::Intrinsic(intrinsic), Type::VOID);
        self.transfer(inst, &[to, from, size, is_volatile, no_declaration]);
        to
    }

    fn constant_byte(&self, pointer: Value, index: u64) -> Option<u8> {
        let (initializer, offset) = self.builder.constant_behind(pointer)?;
        initializer.byte(self.builder.cx.types(), offset + index)
    }

    /// The bytes before the first zero.
    fn constant_string(&self, pointer: Value) -> Option<Vec<u8>> {
        let mut string = Vec::new();
        for index in 0..MAX_STRING_BYTES {
            match self.constant_byte(pointer, index)? {
                0 => return Some(string),
                byte => string.push(byte),
            }
        }
        None
    }

    fn fold_memcmp(&mut self, left: Value, right: Value, size: u64) -> Option<Value> {
        if size == 1 {
            let [left, right] = [left, right].map(|pointer| {
                let byte = self.builder.load(Type::I8, pointer, Access::default(), HintsId::NONE);
                self.builder.cast(Cast::ZExt, byte, Type::I32)
            });
            return Some(self.builder.binary(Binary::Sub, left, right));
        }
        if size > MAX_STRING_BYTES {
            return None;
        }
        let mut order = Ordering::Equal;
        for index in 0..size {
            order = order.then(self.constant_byte(left, index)?.cmp(&self.constant_byte(right, index)?));
        }
        Some(self.builder.int(Type::I32, order as i64))
    }
}
