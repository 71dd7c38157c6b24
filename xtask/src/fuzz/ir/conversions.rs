//! Random conversions from a value of any type to one of any other, and shuffles.

use super::types::{Lane, Type, Value};
use super::{Writer, list};

impl Writer<'_> {
    pub(super) fn convert(&mut self, value: Value, to: Type) -> Value {
        let from = value.ty;
        if from == to {
            return value;
        }
        if self.is_peer() || from.bits() == to.bits() && self.one_in(2) || self.one_in(10) {
            return self.reinterpret(value, to);
        }
        let shaped = Type { lanes: to.lanes, ..from };
        let value = match (from.lanes, to.lanes) {
            (None, None) => value,
            (Some(have), Some(wanted)) if have == wanted => value,
            (Some(_), None) => self.narrow_to_scalar(&value),
            (Some(_), Some(_)) => self.shuffle(&value, &value, shaped),
            (None, Some(_)) => {
                let lane = self.convert(value, to.scalar());
                let first = self.value(to, format!("insertelement {to} poison, {lane}, i32 0"));
                let zeros = to.of_ints(32);
                return self.value(to, format!("shufflevector {first}, {to} poison, {zeros} zeroinitializer"));
            }
        };
        self.convert_lanes(value, to)
    }

    pub(super) fn cast(&mut self, operation: &str, value: Value, to: Type) -> Value {
        if value.ty == to { value } else { self.value(to, format!("{operation} {value} to {to}")) }
    }

    /// Truncates or extends integers to a type with as many lanes.
    pub(super) fn resize(&mut self, value: Value, to: Type) -> Value {
        let operation = if value.ty.bits() > to.bits() { "trunc" } else { self.word("zext sext") };
        self.cast(operation, value, to)
    }

    fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let mut value = self.canonicalize_nans(value);
        if value.ty.bits() != to.bits() {
            let whole = Type::int(value.ty.bits());
            let whole = self.cast("bitcast", value, whole);
            value = self.resize(whole, Type::int(to.bits()));
        }
        let ends_inside_byte = to.lanes.is_some() && !to.bits().is_multiple_of(8);
        if !ends_inside_byte {
            return self.cast("bitcast", value, to);
        }
        let lanes = to.count();
        // llc spoils the last lanes of a cast to such a vector: those of `i1`, and on 32-bit PowerPC any.
        let padded = Type { lanes: Some(lanes.next_power_of_two().max(8)), ..to };
        let value = self.cast("bitcast", value, Type::int(to.bits()));
        let value = self.cast("zext", value, Type::int(padded.bits()));
        let value = self.cast("bitcast", value, padded);
        let indices = to.of_ints(32);
        let first = list((0..lanes).map(|lane| format!("i32 {lane}")));
        self.value(to, format!("shufflevector {value}, {padded} poison, {indices} <{first}>"))
    }

    /// A NaN's sign and payload are the processor's choice, so none may be seen as bits.
    pub(super) fn canonicalize_nans(&mut self, value: Value) -> Value {
        self.replace_nans(value, 0)
    }

    pub(super) fn replace_nans(&mut self, value: Value, pattern: u128) -> Value {
        if !value.ty.is_float() {
            return value;
        }
        let is_nan = self.compare("uno", &value, &value);
        self.select(&is_nan, &value.ty.splat(pattern), &value)
    }

    fn convert_lanes(&mut self, value: Value, to: Type) -> Value {
        let sign = self.word("s u");
        match (value.ty.lane, to.lane) {
            (Lane::Int(_), Lane::Int(_)) => self.resize(value, to),
            // llc gives no infinity for what is too large, and takes the top bit for a sign in any case.
            (Lane::Int(bits @ 129..), Lane::Float(wanted)) => {
                let shift = if sign == "s" { "ashr" } else { "lshr" };
                let small =
                    self.binary(shift, &value, &value.ty.splat(if wanted < 64 { bits - 127 } else { 1 }.into()));
                self.cast(&format!("{sign}itofp"), small, to)
            }
            (Lane::Int(_), Lane::Float(_)) => self.cast(&format!("{sign}itofp"), value, to),
            (Lane::Float(have), Lane::Float(wanted)) => {
                self.cast(if have < wanted { "fpext" } else { "fptrunc" }, value, to)
            }
            (_, Lane::Int(..=64)) if self.one_in(3) => self.intrinsic(to, &format!("fpto{sign}i.sat"), &[&value]),
            (float, Lane::Int(bits)) => {
                let size = self.intrinsic(value.ty, "fabs", &[&value]);
                let (fraction_bits, bias) = float.format();
                let magnitude_bits = if sign == "s" { bits - 1 } else { bits };
                let limit = u128::from(bias + magnitude_bits.min(bias)) << fraction_bits;
                let fits = self.compare("olt", &size, &value.ty.splat(limit));
                let safe = self.select(&fits, if sign == "s" { &value } else { &size }, &value.ty.splat(0));
                self.cast(&format!("fpto{sign}i"), safe, to)
            }
        }
    }

    fn narrow_to_scalar(&mut self, vector: &Value) -> Value {
        let ty = vector.ty.scalar();
        match self.rng.u8(..3) {
            0 if ty.is_float() => {
                let operation = self.word("fadd fmul");
                let start = self.constant(ty);
                self.intrinsic(ty, &format!("vector.reduce.{operation}"), &[&start, vector])
            }
            0 => {
                let operation = self.word("add mul and or xor smin smax umin umax");
                self.intrinsic(ty, &format!("vector.reduce.{operation}"), &[vector])
            }
            _ => {
                let index = self.lane_index(vector.ty);
                self.value(ty, format!("extractelement {vector}, {index}"))
            }
        }
    }

    pub(super) fn lane_index(&mut self, vector: Type) -> Value {
        let ty = Type::int(self.pick(&[8, 32, 64]));
        if !self.one_in(4) {
            return ty.splat(self.rng.u32(..vector.count()).into());
        }
        let any = self.load(ty);
        self.binary("urem", &any, &ty.splat(vector.count().into()))
    }

    /// Random masks are rare in programs, so most of these have one of the usual patterns.
    pub(super) fn shuffle(&mut self, a: &Value, b: &Value, to: Type) -> Value {
        let count = a.ty.count();
        let kind = self.rng.u8(..9);
        let start = self.rng.u32(..2 * count);
        let flip = self.rng.u32(..count);
        let mut mask = Vec::new();
        for lane in 0..to.count() {
            let source = match kind {
                // A splat, a slide, an interleaving, and its inverse.
                0 => start,
                1 => start + lane,
                2 => lane / 2 + lane % 2 * count + start % 2 * (count / 2),
                3 => 2 * lane + start % 2,
                // A blend, a butterfly, and a permutation within each four lanes.
                4 => lane + count * self.rng.u32(..2),
                5 => lane ^ flip,
                6 => lane / 4 * 4 + self.rng.u32(..4),
                _ => self.rng.u32(..2 * count),
            };
            mask.push((source % (2 * count)).to_string());
        }
        // A lane that is left as poison is filled before anything can see it.
        let hole = if self.one_in(4) { Some(self.rng.usize(..mask.len())) } else { None };
        if let Some(hole) = hole {
            mask[hole] = "poison".into();
        }
        let mask = format!("{} <{}>", to.of_ints(32), list(mask.iter().map(|index| format!("i32 {index}"))));
        let shuffled = self.value(to, format!("shufflevector {a}, {b}, {mask}"));
        let Some(hole) = hole else { return shuffled };
        let lane = self.constant(to.scalar());
        self.value(to, format!("insertelement {shuffled}, {lane}, i32 {hole}"))
    }
}
