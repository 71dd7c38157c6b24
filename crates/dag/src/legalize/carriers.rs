//! Converts between the parts of a scalar or a vector, and the registers that carry it to or from a function.
//!
//! They differ for floats that are held as integers, and for vectors, which travel whole in vector registers.

use dagr_ir::{Kind, Type};
use dagr_machine::Library;

use super::{Member, Number, Values, lane_bits};
use crate::{Graph, Op, Part, Parts, Ty, Value};

impl Graph {
    /// How far apart a vector's lanes are in its registers, and how many registers it has. `None` if it goes by lanes.
    fn packing(&self, member: &Member) -> Option<(u32, u32)> {
        let (lanes, bits) = (member.ty.lanes(), lane_bits(member.ty));
        let stride = match bits {
            _ if member.ty.kind() == Kind::Fp128 => return Some((128, lanes.max(1))),
            _ if lanes < 2 => return None,
            16 if member.ty.is_float() && !self.facts.passes_halves_as_floats => return None,
            8 | 16 | 32 | 64 => bits,
            ..64 if lanes.is_power_of_two() => (128 / lanes).clamp(Ty::holding(bits).bits(), 64),
            _ => return None,
        };
        Some((stride, (stride * lanes.next_power_of_two()).div_ceil(128)))
    }

    /// For one that goes by lanes.
    fn carrier_type(&self, member: &Member) -> Ty {
        match member.ty.kind() {
            Kind::Half | Kind::BFloat if self.facts.passes_halves_as_floats => Ty::F32,
            Kind::PpcFp128 => Ty::F64,
            _ => member.part,
        }
    }

    /// They have no values yet.
    pub(crate) fn carriers(&self, member: &Member) -> impl Iterator<Item = Part> + use<> {
        let (ty, count) =
            self.packing(member).map_or((self.carrier_type(member), member.count as u32), |it| (Ty::V128, it.1));
        let source = member.ty;
        (0..count).map(move |index| Part { source, index, ..Part::new(Value::ENTRY, ty) })
    }

    /// The values of its carriers.
    pub(crate) fn carry(&mut self, member: &Member, parts: &[Value]) -> Values {
        let Some((stride, count)) = self.packing(member) else {
            let ty = self.carrier_type(member);
            return parts.iter().map(|&part| self.reinterpret(part, ty)).collect();
        };
        let mut lanes = self.lanes(member.ty, parts);
        for lane in lanes.iter_mut().filter(|lane| lane.bits != stride) {
            *lane = self.resized(Op::SEXT, lane, stride);
        }
        let packed = self.pack(&lanes);
        let words = self.resized(Op::ANYEXT, &packed, 128 * count).words;
        words.chunks(2).map(|pair| self.make(Op::PAIR, Ty::V128, pair)).collect()
    }

    /// Appends its parts.
    pub(crate) fn unload(&mut self, member: &Member, carriers: &[Value], parts: &mut Values) {
        let Some((stride, count)) = self.packing(member) else {
            return parts.extend(carriers.iter().map(|&carrier| self.reinterpret(carrier, member.part)));
        };
        let halves = carriers.iter().flat_map(|&register| [(Op::LOW_WORD, register), (Op::HIGH_WORD, register)]);
        let words = halves.map(|(op, register)| self.make(op, Ty::I64, &[register])).collect();
        self.unpack(&Number { bits: 128 * count, words }, member.ty, stride, parts);
    }

    /// The same low bits, as any other scalar type.
    pub fn reinterpret(&mut self, value: Value, ty: Ty) -> Value {
        let as_int = |ty: Ty| if ty.is_int() { ty } else { Ty::holding(ty.bits()) };
        if self.ty(value) == ty {
            return value;
        }
        let bits = self.bitcast(value, as_int(self.ty(value)));
        let resized = self.resize(Op::ANYEXT, bits, as_int(ty));
        self.bitcast(resized, ty)
    }

    /// A call of the run-time library, on scalars. An `i32` is signed.
    pub(crate) fn call_typed(&mut self, function: Library, args: &[(Type, Number)], result: Type) -> Number {
        let (member, mut carriers) = (|ty| Member::of(ty, 0).expect("it is a number"), Parts::new());
        for (ty, number) in args {
            let (blanks, values) = (self.carriers(&member(*ty)), self.carry(&member(*ty), &number.words));
            carriers.extend(blanks.zip(values).map(|(part, value)| Part { value, ..part }));
        }
        for part in carriers.iter_mut().filter(|part| part.ty == Ty::I32) {
            (part.value, part.ty) = (self.resize(Op::SEXT, part.value, self.facts.extended), self.facts.extended);
        }
        let (mut results, mut parts): (Parts, _) = (self.carriers(&member(result)).collect(), Values::new());
        self.call_with(function, carriers, &mut results);
        self.unload(&member(result), &results.iter().map(|part| part.value).collect::<Values>(), &mut parts);
        Number { bits: result.bits(), words: parts[..].into() }
    }
}
