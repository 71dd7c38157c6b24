//! Converts between the parts of a scalar or a vector, and the registers that carry it to or from a function.
//!
//! They differ for floats that are held as integers, and for vectors, which travel whole in vector registers.

use dagr_ir::{Kind, Type};
use dagr_machine::Libcall;

use super::{Member, Number, Values, Vector, lane_bits};
use crate::vector::Pick;
use crate::{Graph, Op, Part, Parts, Ty, Value};

impl Graph {
    /// How far apart a vector's lanes are in its registers, their type, and their number. `None` if it goes by lanes.
    ///
    /// No ABI has vectors of odd sizes, so these rules are those that LLVM is seen to follow.
    fn packing(&self, member: &Member) -> Option<(u32, Ty, u32)> {
        let lanes = member.ty.lanes();
        let bits = lane_bits(member.ty);
        let is_half = bits == 16 && member.ty.is_float();
        let register_sizes = if self.facts.has_short_vectors { 8 } else { 16 }..=self.vector_bytes();
        let bytes_at = |stride: u32| stride / 8 * lanes.next_power_of_two();
        let fills_register = |stride: u32| register_sizes.contains(&bytes_at(stride));
        let stride = match bits {
            _ if member.ty.kind() == Kind::Fp128 => return Some((128, Ty::V128, lanes.max(1))),
            _ if lanes == 0 || is_half && !self.facts.passes_halves_as_floats => return None,
            128 if member.ty.is_int() && self.facts.has_quad_lanes => return Some((128, Ty::V128, lanes)),
            _ if is_half && lanes < 8 && !self.facts.has_short_vectors => bits,
            _ if lanes == 1 => return None,
            _ if let Some(stride) = self.short_stride(member) => stride,
            // An odd number of lanes is rounded up, or lanes of an odd width are widened, only to fill one register.
            8 | 16 | 32 | 64 if lanes.is_power_of_two() || fills_register(bits) => bits,
            _ if lanes.is_power_of_two() => [8, 16, 32, 64].into_iter().find(|&it| it > bits && fills_register(it))?,
            _ => return None,
        };
        let ty = Ty::V128.filling(bytes_at(stride).min(self.vector_bytes()));
        Some((stride, ty, bytes_at(stride).div_ceil(ty.bytes())))
    }

    /// That of a vector of integers whose lanes are widened until they fill 64 bits.
    fn short_stride(&self, member: &Member) -> Option<u32> {
        let (lanes, is_short) = (member.ty.lanes(), member.ty.is_int() && self.facts.has_short_vectors);
        (is_short && matches!(lanes, 2 | 4 | 8) && lanes * member.ty.bits() < 64).then(|| 64 / lanes)
    }

    /// Whether it travels in the registers that it is kept in.
    pub(crate) fn is_carried_whole(&self, member: &Member) -> bool {
        self.lane_type(member.ty).is_some() && self.packing(member).is_some() && self.short_stride(member).is_none()
    }

    pub(crate) fn carry_whole(&mut self, member: &Member, vector: &Vector) -> Values {
        let (_, ty, count) = self.packing(member).expect("it is carried whole");
        let vector = if member.part == Ty::I1 { &self.resize_mask(vector, Ty::I1) } else { vector };
        let carrier = |index| match vector.parts.get(index) {
            Some(&part) => self.view(part, ty),
            None => self.undefined(ty),
        };
        (0..count as usize).map(carrier).collect()
    }

    /// Of a truth value, only the lowest bit arrives.
    pub(crate) fn unload_whole(&mut self, member: &Member, carriers: &[Value]) -> Vector {
        let view = |this: &mut Self, ty: Ty, first: u32| this.view(carriers[(first / ty.lanes()) as usize], ty);
        let vector = self.vector_from(member.part, member.ty.lanes(), view);
        if member.part == Ty::I1 { self.spread_low_bits(&vector) } else { vector }
    }

    /// For one that goes by lanes.
    fn carrier_type(&self, member: &Member) -> Ty {
        let (lanes, bits) = (member.ty.lanes(), lane_bits(member.ty));
        match member.ty.kind() {
            Kind::Half | Kind::BFloat if self.facts.passes_halves_as_floats => Ty::F32,
            Kind::PpcFp128 => Ty::F64,
            _ if self.facts.has_short_vectors && matches!((lanes, bits), (1, 8 | 16 | 32) | (1.., 64)) => Ty::F64,
            _ => member.part,
        }
    }

    /// They have no values yet.
    pub(crate) fn carriers(&self, member: &Member) -> impl Iterator<Item = Part> + use<> {
        let (ty, count) =
            self.packing(member).map_or((self.carrier_type(member), member.count as u32), |it| (it.1, it.2));
        let source = member.ty;
        (0..count).map(move |index| Part { source, index, ..Part::new(Value::ENTRY, ty) })
    }

    /// The values of its carriers.
    pub(crate) fn carry(&mut self, member: &Member, parts: &[Value]) -> Values {
        if self.is_carried_whole(member) {
            let vector = self.assemble(member.part, None, &parts.iter().copied().map(Some).collect::<Vec<_>>());
            return self.carry_whole(member, &vector);
        }
        let Some((stride, ty, count)) = self.packing(member) else {
            let ty = self.carrier_type(member);
            return parts.iter().map(|&part| self.reinterpret(part, ty)).collect();
        };
        let mut lanes = self.lanes(member.ty, parts);
        for lane in lanes.iter_mut().filter(|lane| lane.bits != stride) {
            *lane = self.resized(Op::SEXT, lane, stride);
        }
        let packed = self.pack(&lanes);
        let words = self.resized(Op::ANYEXT, &packed, ty.bits() * count).words;
        let halves: Values = words.chunks(2).map(|pair| self.make(Op::PAIR, Ty::V128, pair)).collect();
        let join = |own: &[Value]| {
            if let [only] = *own { only } else { self.shuffle(ty, |half| Pick::Of(own[half as usize], 0)) }
        };
        halves.chunks(ty.lanes() as usize).map(join).collect()
    }

    /// Appends its parts.
    pub(crate) fn unload(&mut self, member: &Member, carriers: &[Value], parts: &mut Values) {
        if self.is_carried_whole(member) {
            let vector = self.unload_whole(member, carriers);
            return parts.extend((0..vector.lanes).map(|lane| self.lane(member.part, &vector, lane)));
        }
        let Some((stride, ty, count)) = self.packing(member) else {
            return parts.extend(carriers.iter().map(|&carrier| self.reinterpret(carrier, member.part)));
        };
        let each = ty.bytes() / 8;
        let words = (0..each * count)
            .map(|word| self.extract(Ty::I64, carriers[(word / each) as usize], word % each))
            .collect();
        self.unpack(&Number { bits: ty.bits() * count, words }, member.ty, stride, parts);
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
    pub(crate) fn call_typed(&mut self, function: Libcall, args: &[(Type, Number)], result: Type) -> Number {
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
