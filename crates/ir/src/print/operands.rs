//! Prints operands: the names of values, and constants.

use cranelift_entity::EntityRef;

use super::{Printer, joined, local_name, quoted, word_if};
use crate::{Assembly, Compound, Inst, Kind, Op, Type, Value};

/// The bits of the double that is equal to a float. A NaN keeps its payload, which a conversion by the processor would
/// change.
fn float_as_double(bits: u32) -> u64 {
    const FRACTION_MASK: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;
    let float = f32::from_bits(bits);
    if !float.is_nan() {
        return f64::from(float).to_bits();
    }
    let infinity = if float.is_sign_negative() { f64::NEG_INFINITY } else { f64::INFINITY };
    infinity.to_bits() | u64::from(bits & FRACTION_MASK) << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)
}

/// An integer of type `ty` from its words, lowest first.
fn wide_integer(words: &[u64], ty: Type) -> String {
    let mut text = String::from("u0x");
    for (index, word) in words.iter().enumerate().rev() {
        let unused_bits = (64 * (index as u32 + 1)).saturating_sub(ty.bits());
        text += &format!("{:016X}", word << unused_bits >> unused_bits);
    }
    text
}

impl Printer<'_> {
    pub(super) fn typed(&self, value: Value) -> String {
        format!("{} {}", self.ty(self.body[value].ty), self.operand(value))
    }

    pub(super) fn all_typed(&self, values: &[Value]) -> String {
        joined(values.iter().map(|&value| self.typed(value)))
    }

    pub(super) fn operand(&self, value: Value) -> String {
        match self.module.local_names(self.id).and_then(|names| names.values.get(&value)) {
            _ if self.body.is_constant(value) => self.constant(value),
            Some(name) => format!("%{}", local_name(name)),
            None => format!("%v{}", value.index()),
        }
    }

    fn constant(&self, value: Value) -> String {
        let body = self.body;
        let Inst { op, ty, .. } = body[value];
        let operands = body.operands_of(value);
        let word = |index| body.word_of(value, index).unwrap_or(0);
        match (op, ty.kind()) {
            (Op::Int(number), _) if ty == Type::I1 => (number != 0).to_string(),
            (Op::Int(number), _) => number.to_string(),
            (Op::Float(bits), Kind::Half) => format!("0xH{bits:04X}"),
            (Op::Float(bits), Kind::BFloat) => format!("0xR{bits:04X}"),
            (Op::Float(bits), Kind::Float) => format!("0x{:016X}", float_as_double(bits as u32)),
            (Op::Float(bits), _) => format!("0x{bits:016X}"),
            (Op::Words(_), Kind::X86Fp80) => format!("0xK{:04X}{:016X}", word(1), word(0)),
            (Op::Words(_), Kind::Fp128) => format!("0xL{:016X}{:016X}", word(0), word(1)),
            (Op::Words(_), Kind::PpcFp128) => format!("0xM{:016X}{:016X}", word(0), word(1)),
            (Op::Words(words), _) => wide_integer(&body.words[words.range()], ty),
            (Op::Bytes(bytes), _) => format!("c{}", quoted(&body.bytes[bytes.range()])),
            (Op::Zero, Kind::Pointer) if !ty.is_vector() => "null".into(),
            (Op::Zero, _) => "zeroinitializer".into(),
            (Op::Global(id), _) => self.name(id),
            (Op::BlockAddress(label), _) => {
                format!("blockaddress({}, %label{label})", self.name(self.module.label_owners[label as usize]))
            }
            (Op::Aggregate, _) => match self.module.types.compound(ty) {
                Some(Compound::Struct { packed: false, .. }) => format!("{{ {} }}", self.all_typed(operands)),
                Some(Compound::Struct { .. }) => format!("<{{ {} }}>", self.all_typed(operands)),
                Some(_) => format!("[{}]", self.all_typed(operands)),
                None => format!("<{}>", self.all_typed(operands)),
            },
            (Op::Splat, _) => format!("splat ({})", self.all_typed(operands)),
            (Op::Assembly(index), _) => {
                let Assembly { template, constraints, is_intel, uses_stack, has_side_effects, may_unwind } =
                    body.assembly[index as usize];
                let words = [
                    word_if(has_side_effects, " sideeffect"),
                    word_if(uses_stack, " alignstack"),
                    word_if(is_intel, " inteldialect"),
                    word_if(may_unwind, " unwind"),
                ];
                let [template, constraints] = [template, constraints].map(|text| quoted(&body.bytes[text.range()]));
                format!("asm{} {template}, {constraints}", words.concat())
            }
            (Op::Address(offset), _) if operands.len() == 1 && !ty.is_vector() => {
                let index_type = self.ty(self.module.types.data_layout.index_type());
                format!("getelementptr (i8, {}, {index_type} {offset})", self.typed(operands[0]))
            }
            (Op::Cast(cast), _) => format!("{} ({} to {})", cast.word(), self.typed(operands[0]), self.ty(ty)),
            (Op::Binary(binary), _) => format!("{} ({})", binary.word(), self.all_typed(operands)),
            (Op::Undefined, _) => "undef".into(),
            (Op::Unsupported(op), _) => self.unsupported(op),
            _ => {
                self.cannot_print(if ty == Type::METADATA {
                    "a metadata argument"
                } else {
                    "this constant expression"
                });
                "undef".into()
            }
        }
    }
}
