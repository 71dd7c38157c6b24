//! Converts between the parts of a value and the registers that carry it to or from a function.
//!
//! They differ where an integer is extended, and for vectors, which travel whole in vector registers.

use dagr_ir::{self as ir, Convention, ParamAttributes, ParamFlags, Result, Type};

use super::Pass;
use crate::legalize::{Member, Number, Values, lane_bits, simple};
use crate::{Op, Part, Parts, Ty, Value};

/// How far apart a vector's lanes are in its registers, and how many registers it has. `None` if it goes by lanes.
fn packing(member: &Member) -> Option<(u32, u32)> {
    let (lanes, bits) = (member.ty.lanes(), lane_bits(member.ty));
    let stride = match bits {
        _ if lanes < 2 => return None,
        8 | 16 | 32 | 64 => bits,
        ..64 if lanes.is_power_of_two() => (128 / lanes).clamp(Ty::holding(bits).bits(), 64),
        _ => return None,
    };
    Some((stride, (stride * lanes.next_power_of_two()).div_ceil(128)))
}

impl Pass<'_> {
    pub(super) fn check_convention(&self, convention: Convention) -> Result<()> {
        match convention {
            Convention::C | Convention::Fast => Ok(()),
            Convention::Cold => Err(self.unsupported("the calling convention `coldcc`")),
            Convention::Other(at) => ir::refuse!(at, "the calling convention `{}`", self.module.word_at(at)),
        }
    }

    /// Appends the carriers of a type, without their values.
    pub(super) fn carriers(&mut self, ty: Type, attributes: ParamAttributes, carriers: &mut Parts) -> Result<()> {
        if let Some(attribute) = attributes.unsupported {
            return Err(self.unsupported(format_args!("the attribute `{}`", attribute.name())));
        }
        let blank = |ty| Part { flags: attributes.flags, ..Part::new(Value::ENTRY, ty) };
        if attributes.flags.contains(ParamFlags::BY_VALUE) {
            let layout = self.module.types.layout(attributes.pointee).expect("the reader checked it");
            let align = attributes.align.unwrap_or(ir::Align::of(layout.align.into()));
            if layout.size.max(align.bytes()) > 1 << 24 {
                return Err(self.unsupported("a `byval` argument of more than 16 MiB"));
            }
            carriers.push(Part { bytes: layout.size as u32, align, ..blank(Ty::POINTER) });
        } else if let Some(ty) = simple(ty) {
            carriers.push(blank(ty));
        } else {
            let is_aggregate = ty.is_compound();
            for (index, member) in (0..).zip(self.members(ty)?) {
                let (first, (ty, count)) = (
                    carriers.len(),
                    packing(&member).map_or((member.part, member.count), |it| (Ty::V128, it.1 as usize)),
                );
                if ty == Ty::V128 && count > 1 && self.graph.function.features.0 & self.graph.facts.wide_vectors.0 != 0
                {
                    return Err(self.unsupported("passing a vector in a register of more than 128 bits"));
                }
                carriers
                    .extend(std::iter::repeat_n(Part { member: is_aggregate.then_some(index), ..blank(ty) }, count));
                carriers[first].group = if member.ty.is_vector() { 1 } else { count as u32 };
            }
        }
        Ok(())
    }

    /// Appends the carriers of a value.
    pub(super) fn send(&mut self, value: ir::Value, attributes: ParamAttributes, carriers: &mut Parts) -> Result<()> {
        let (ty, first) = (self.body[value].ty, carriers.len());
        self.carriers(ty, attributes, carriers)?;
        let (carriers, extends) =
            (&mut carriers[first..], attributes.flags & (ParamFlags::ZERO_EXTEND | ParamFlags::SIGN_EXTEND));
        if let ([carrier], false, true) = (&mut *carriers, extends.is_empty(), ty.is_int() && !ty.is_vector()) {
            carrier.ty = carrier.ty.max(self.graph.facts.extended);
            carrier.value =
                self.integer(value, if extends == ParamFlags::SIGN_EXTEND { Op::SEXT } else { Op::ZEXT }, carrier.ty)?;
            return Ok(());
        }
        if simple(ty).is_some() && !matches!(self.body[value].op, ir::Op::Undefined) {
            carriers[0].value = self.single(value)?;
            return Ok(());
        }
        let parts = if simple(ty).is_some() { self.passed_parts(value)? } else { self.parts(value)? };
        let (mut parts, mut carriers) = (&parts[..], carriers.iter_mut());
        for member in self.members(ty)? {
            let own = parts.split_off(..member.count).expect("the parts are those of the type");
            let values = packing(&member)
                .map_or_else(|| own.into(), |(stride, count)| self.pack_registers(&member, own, stride, count));
            values.into_iter().zip(&mut carriers).for_each(|(value, carrier)| carrier.value = value);
        }
        Ok(())
    }

    fn pack_registers(&mut self, member: &Member, parts: &[Value], stride: u32, count: u32) -> Values {
        let graph = &mut *self.graph;
        let mut lanes = graph.lanes(member.ty, parts);
        for lane in lanes.iter_mut().filter(|lane| lane.bits != stride) {
            *lane = graph.resized(Op::SEXT, lane, stride);
        }
        let packed = graph.pack(&lanes);
        let words = graph.resized(Op::ANYEXT, &packed, 128 * count).words;
        words.chunks(2).map(|pair| graph.make(Op::PAIR, Ty::V128, pair)).collect()
    }

    /// Defines a value from the first of `carriers`, and leaves the rest.
    pub(super) fn receive(&mut self, value: ir::Value, carriers: &mut &[Part]) -> Result<()> {
        let (ty, mut parts) = (self.body[value].ty, Values::new());
        let mut take =
            |count| carriers.split_off(..count).expect("the carriers are those of the type").iter().map(|it| it.value);
        if simple(ty).is_some() {
            parts.extend(take(1));
            return self.define(value, &parts);
        }
        for member in self.members(ty)? {
            let Some((stride, count)) = packing(&member) else {
                parts.extend(take(member.count));
                continue;
            };
            let halves =
                take(count as usize).flat_map(|register| [(Op::LOW_WORD, register), (Op::HIGH_WORD, register)]);
            let words = halves.map(|(op, register)| self.graph.make(op, Ty::I64, &[register])).collect();
            self.graph.unpack(&Number { bits: 128 * count, words }, member.ty, stride, &mut parts);
        }
        self.define(value, &parts)
    }
}
