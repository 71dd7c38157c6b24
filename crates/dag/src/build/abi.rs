//! Turns IR values into the carriers of arguments and results, and back.

use dagr_ir::{self as ir, Convention, ParamAttributes, ParamFlags, Result, Type};
use dagr_machine::RegSet;

use super::Pass;
use crate::legalize::types::{Member, Values, simple};
use crate::{Op, Part, Parts, Signature, Ty, Value};

const EXTENDS: ParamFlags = ParamFlags::ZERO_EXTEND.union(ParamFlags::SIGN_EXTEND);

/// Whether it has a vector of at least 16 bytes.
fn holds_vector(types: &ir::Types, ty: Type) -> bool {
    match types.compound(ty) {
        _ if types.size(ty) < 16 => false,
        Some(&ir::Compound::Array { element, .. }) => holds_vector(types, element),
        Some(ir::Compound::Struct { fields, .. }) => fields.iter().any(|&field| holds_vector(types, field)),
        _ => ty.is_vector(),
    }
}

impl Pass<'_> {
    /// With the registers that the convention preserves.
    pub(super) fn signature(&self, convention: Convention, is_variadic: bool) -> Result<(Signature, RegSet)> {
        let signature = Signature { convention, is_variadic, features: self.graph.function.features };
        let saved = self.graph.target.saved_by(convention).map(|saved| (signature, saved));
        saved.ok_or_else(|| self.unsupported(format_args!("the calling convention `{convention}`")))
    }

    /// Appends the carriers of a type, without their values.
    pub(super) fn carriers(&mut self, ty: Type, attributes: ParamAttributes, carriers: &mut Parts) -> Result<()> {
        let is_honoured = |it: &ir::UnsupportedParam| self.graph.facts.aligns_arguments && it.name() == "alignstack";
        if let Some(attribute) = attributes.unsupported.filter(|it| !is_honoured(it)) {
            return Err(self.unsupported(format_args!("the attribute `{}`", attribute.name())));
        }
        let (flags, facts) = (attributes.flags, self.graph.facts);
        // Each of these has a register to itself.
        let own = flags & (ParamFlags::NEST | ParamFlags::STRUCT_RETURN);
        let is_pointer = simple(ty) == Some(Ty::POINTER) && !flags.contains(ParamFlags::BY_VALUE);
        if !own.is_empty() && (!is_pointer || carriers.iter().any(|it| it.flags.intersects(own))) {
            ir::fail!(self.graph.origin, "only one argument can be `nest` or `sret`, and it must be a plain pointer");
        }
        let blank = |part| Part { flags, source: ty, ..Part::new(Value::ENTRY, part) };
        if flags.contains(ParamFlags::BY_VALUE) {
            let layout = self.module.types.layout(attributes.pointee).expect("the reader checked it");
            let asked = attributes.stack_align.or(attributes.align);
            if layout.size.max(asked.map_or(layout.align.into(), ir::Align::bytes)) > 1 << 24 {
                return Err(self.unsupported("a `byval` argument of more than 16 MiB"));
            }
            let align = asked.unwrap_or_else(|| match facts.aligns_copies_by_vectors {
                true => ir::Align::of(if holds_vector(&self.module.types, attributes.pointee) { 16 } else { 8 }),
                false => ir::Align::of(layout.align.into()),
            });
            let is_element = self.is_array(attributes.pointee);
            carriers.push(Part { bytes: layout.size as u32, align, is_element, ..blank(Ty::POINTER) });
        } else if let Some(part) = simple(ty) {
            carriers.push(blank(if flags.intersects(EXTENDS) && ty.is_int() && facts.trusts_extension {
                part.max(facts.extended)
            } else {
                part
            }));
        } else {
            let is_element = self.is_array(ty);
            for (index, member) in (0..).zip(self.members(ty)?) {
                let index = ty.is_compound().then_some(index);
                carriers.extend(self.graph.argument_parts(&member).map(|part| Part {
                    flags: flags - EXTENDS,
                    member: index,
                    is_element,
                    align: attributes.stack_align.unwrap_or_default(),
                    ..part
                }));
            }
        }
        Ok(())
    }

    fn is_array(&self, ty: Type) -> bool {
        matches!(self.module.types.compound(ty), Some(ir::Compound::Array { .. }))
    }

    pub(super) fn carried_whole(&self, ty: Type) -> Option<Member> {
        Member::of(ty, 0).filter(|member| self.graph.is_passed_whole(member))
    }

    /// Appends the carriers of a value.
    pub(super) fn send(&mut self, value: ir::Value, attributes: ParamAttributes, carriers: &mut Parts) -> Result<()> {
        let (ty, first) = (self.body[value].ty, carriers.len());
        self.carriers(ty, attributes, carriers)?;
        let (carriers, extends) = (&mut carriers[first..], attributes.flags & EXTENDS);
        if let ([carrier], false, true) = (&mut *carriers, extends.is_empty(), ty.is_int() && !ty.is_vector()) {
            carrier.ty = carrier.ty.max(self.graph.facts.extended);
            carrier.value =
                self.integer(value, if extends == ParamFlags::SIGN_EXTEND { Op::SEXT } else { Op::ZEXT }, carrier.ty)?;
            return Ok(());
        }
        if simple(ty).is_some() {
            carriers[0].value = if matches!(self.body[value].op, ir::Op::Undefined) {
                self.passed_parts(value)?[0]
            } else {
                self.single(value)?
            };
            return Ok(());
        }
        if let Some(member) = self.carried_whole(ty) {
            let vector = self.vector(value)?;
            self.graph
                .calls()
                .split_vector(&member, &vector)
                .into_iter()
                .zip(carriers)
                .for_each(|(value, it)| it.value = value);
            return Ok(());
        }
        let mut parts = self.parts(value)?;
        if !extends.is_empty() && ty.is_int() && !ty.is_vector() {
            let extension = if extends == ParamFlags::SIGN_EXTEND { Op::SEXT } else { Op::ZEXT };
            let number = self.number(value)?;
            parts = self.graph.types().resize(extension, &number, ty.bits().next_multiple_of(64)).words[..].into();
        }
        let (mut parts, mut carriers) = (&parts[..], carriers.iter_mut());
        for member in self.members(ty)? {
            let own = parts.split_off(..member.count).expect("the parts are those of the type");
            self.graph
                .calls()
                .split_value(&member, own)
                .into_iter()
                .zip(&mut carriers)
                .for_each(|(value, carrier)| carrier.value = value);
        }
        Ok(())
    }

    /// Defines a value from the first of `carriers`, and leaves the rest.
    pub(super) fn receive(&mut self, value: ir::Value, carriers: &mut &[Part]) -> Result<()> {
        let (ty, mut parts) = (self.body[value].ty, Values::new());
        let mut take = |count| -> Values {
            carriers.split_off(..count).expect("they are those of the type").iter().map(|it| it.value).collect()
        };
        if let Some(ty) = simple(ty) {
            let part = self.graph.resize(Op::ANYEXT, take(1)[0], ty);
            return self.define(value, &[part]);
        }
        if let Some(member) = self.carried_whole(ty) {
            let count = self.graph.argument_parts(&member).count();
            let vector = self.graph.calls().join_vector(&member, &take(count));
            return self.define_as_held(value, &vector.parts);
        }
        for member in self.members(ty)? {
            let count = self.graph.argument_parts(&member).count();
            self.graph.calls().join_value(&member, &take(count), &mut parts);
        }
        self.define(value, &parts)
    }
}
