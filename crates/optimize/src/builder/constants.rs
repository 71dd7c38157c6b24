//! The builder's constants. Equal numbers and addresses are one value, so that comparing values compares them too.

use dagr_ir::{Assembly, Block, Body, Flags, Inst, Op, Span, Type, Value, sign_extend};

use super::{Builder, Key, Values};
use crate::analysis::evaluate::constant_bits;
use crate::rules::{NO_FORM, constant_form};

impl Builder<'_> {
    pub(super) fn constant(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        if let Some(key) = Key::new(op, ty, operands) {
            let entry = self.numbering.entry(key).or_default();
            if let Some(known) = entry.expand()
                && self.body.is_constant(known)
            {
                return known;
            }
            *entry = self.body.values.next_key().into();
        }
        let form = if matches!(op, Op::Int(_) | Op::Float(_)) { constant_form(ty) } else { NO_FORM };
        let at = self.body.debug.input_offset(self.at).unwrap_or(0);
        let inst = Inst { flags: flags | Flags::CONSTANT, at, ..self.blank(op, ty) };
        let value = self.push_value(inst, operands, form);
        let info = self.info_mut(value);
        info.block = Block::ENTRY;
        info.memory_position = 0;
        value
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        self.constant(op, ty, Flags::empty(), &[])
    }

    /// A scalar integer, truncated to its type.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.leaf(Op::Int(sign_extend(number, ty.bits())), ty)
    }

    pub fn boolean(&mut self, truth: bool) -> Value {
        self.int(Type::I1, truth.into())
    }

    /// A scalar integer or float of up to 64 bits.
    pub(super) fn number(&mut self, ty: Type, bits: u64) -> Value {
        if ty.is_float() { self.leaf(Op::Float(bits), ty) } else { self.int(ty, bits as i64) }
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        let is_number = ty.is_scalar_int() || ty.is_scalar_float() && ty.bits() <= 64;
        if is_number { self.number(ty, 0) } else { self.leaf(Op::Zero, ty) }
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undefined, ty)
    }

    /// The bits of a number of up to 64 bits, or of the null pointer.
    #[inline]
    pub fn bits_of(&self, value: Value) -> Option<u64> {
        constant_bits(&self.body, value)
    }

    /// Copies a constant from another body.
    pub fn import(&mut self, source: &Body, constant: Value) -> Value {
        let Inst { op, ty, flags, .. } = source[constant];
        let op = match op {
            Op::Zero => return self.zero(ty),
            Op::Int(_) | Op::Float(_) | Op::Global(_) | Op::Undefined => return self.leaf(op, ty),
            Op::Words(words) => {
                Op::Words(Span::append(&mut self.body.words, source.words[words.range()].iter().copied()))
            }
            Op::Bytes(bytes) => Op::Bytes(self.import_bytes(source, bytes)),
            Op::Assembly(index) => {
                let old = source.assembly[index as usize];
                let template = self.import_bytes(source, old.template);
                let constraints = self.import_bytes(source, old.constraints);
                self.body.assembly.push(Assembly { template, constraints, ..old });
                Op::Assembly(self.body.assembly.len() as u32 - 1)
            }
            _ => op,
        };
        let operands: Values =
            source.operands_of(constant).iter().map(|&operand| self.import(source, operand)).collect();
        match (op, &operands[..]) {
            (Op::Address(offset), &[base]) if self.type_of(base) == ty => self.constant_address(base, offset),
            _ => self.constant(op, ty, flags, &operands),
        }
    }

    /// A constant offset from a constant pointer.
    pub(super) fn constant_address(&mut self, base: Value, offset: i64) -> Value {
        let (base, offset) = match self.definition(base) {
            (Op::Address(inner), &[base]) => (base, inner.wrapping_add(offset)),
            _ => (base, offset),
        };
        match sign_extend(offset, self.cx.layout().pointer_bits) {
            0 => base,
            offset => self.constant(Op::Address(offset), self.type_of(base), Flags::empty(), &[base]),
        }
    }

    pub fn import_bytes(&mut self, source: &Body, bytes: Span) -> Span {
        Span::append(&mut self.body.bytes, source.bytes[bytes.range()].iter().copied())
    }
}
