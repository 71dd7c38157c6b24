//! Splits IR values into argument parts, each of which fills one register or one place on the stack, and joins them
//! again.

use dagr_ir::{self as ir, Align, Convention, ParamAttributes, ParamFlags, Result, Type};
use dagr_machine::{MAX_ARGUMENT_BYTES, RegSet};

use super::state::ResultParts;
use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Member;
use crate::{Op, Part, Parts, Signature, Usage, Value, Values};

const EXTENSION_FLAGS: ParamFlags = ParamFlags::ZERO_EXTEND.union(ParamFlags::SIGN_EXTEND);
const SWIFT_FLAGS: ParamFlags = ParamFlags::SWIFT_SELF.union(ParamFlags::SWIFT_ERROR);
const MAX_BYVAL_BYTES: u64 = 16 << 20;
const VECTOR_BYTES: u64 = 16;

/// Whether a type contains a vector of at least [`VECTOR_BYTES`].
fn contains_vector(types: &ir::Types, ty: Type) -> bool {
    if types.size(ty) < VECTOR_BYTES {
        return false;
    }
    match types.compound(ty) {
        Some(&ir::Compound::Array { element, .. }) => contains_vector(types, element),
        Some(ir::Compound::Struct { fields, .. }) => fields.iter().any(|&field| contains_vector(types, field)),
        _ => ty.is_vector(),
    }
}

/// The extension that `signext` or `zeroext` asks for, if the type is a scalar integer.
fn requested_extension(ty: Type, flags: ParamFlags) -> Option<Op> {
    if !flags.intersects(EXTENSION_FLAGS) || !ty.is_int() || ty.is_vector() {
        return None;
    }
    Some(if flags.contains(ParamFlags::ZERO_EXTEND) { Op::ZEXT } else { Op::SEXT })
}

impl FunctionBuilder<'_> {
    /// Returns the signature with the convention's callee-saved registers.
    pub(super) fn signature(&self, convention: Convention, is_variadic: bool) -> Result<(Signature, RegSet)> {
        let Some(callee_saved) = self.graph.target.abi.callee_saved(convention) else {
            return Err(self.unsupported(format_args!("the calling convention `{convention}`")));
        };
        Ok((Signature { convention, is_variadic, features: self.graph.function.features }, callee_saved))
    }

    /// Has the calling convention assign a register or a stack offset to each part.
    pub(super) fn assign_places(&self, parts: &mut [Part], signature: Signature) -> Result<Usage> {
        let max_bytes = |part: &Part| u64::from(part.bytes.max(part.ty.bytes())) + part.align.bytes();
        if parts.iter().map(max_bytes).sum::<u64>() > MAX_ARGUMENT_BYTES {
            return Err(self.unsupported("a call with more than 128 MiB of arguments"));
        }
        let usage = self.graph.target.abi.place_arguments(parts, signature);
        match usage.unsupported {
            Some(what) => Err(self.unsupported(what)),
            None => Ok(usage),
        }
    }

    /// The parts of a result, with their places, or `None` if it is returned in memory.
    pub(super) fn result_parts(
        &mut self,
        ty: Type,
        attributes: ParamAttributes,
        signature: Signature,
    ) -> Result<Option<ResultParts>> {
        if attributes.flags.intersects(ParamFlags::BY_VALUE | ParamFlags::STRUCT_RETURN | ParamFlags::NEST) {
            ir::fail!(self.graph.origin, "a result cannot be `byval`, `sret` or `nest`");
        }
        if ty == Type::VOID {
            return Ok(Some(ResultParts::new()));
        }
        let mut parts = Parts::new();
        self.append_empty_parts(ty, attributes, &mut parts)?;
        let may_be_refused =
            |part: &Part| part.source.is_vector() || (part.source.is_float() && part.source.bits() > 64);
        if parts.iter().any(may_be_refused) {
            // What could not be passed cannot be returned either.
            self.assign_places(&mut parts, signature)?;
        }
        let fits_in_registers = self.graph.target.abi.place_results(&mut parts, signature);
        Ok(if fits_in_registers { Some(ResultParts::from_slice(&parts)) } else { None })
    }

    /// Appends the argument parts of a type, without their values.
    pub(in crate::build) fn append_empty_parts(
        &mut self,
        ty: Type,
        attributes: ParamAttributes,
        parts: &mut Parts,
    ) -> Result<()> {
        self.check_attributes(ty, attributes, parts)?;
        let flags = attributes.flags;
        let empty_part = |part_ty| Part {
            flags,
            source: ty,
            lane_bits: self.graph.lane_bits(ty),
            ..Part::new(Value::ENTRY, part_ty)
        };
        if flags.contains(ParamFlags::BY_VALUE) {
            let (bytes, align) = self.byval_layout(attributes)?;
            parts.push(Part {
                bytes,
                align,
                is_element: self.is_array(attributes.pointee),
                ..empty_part(self.graph.pointer_type)
            });
        } else if let Some(part_ty) = self.graph.legal_type(ty) {
            let is_extended = flags.intersects(EXTENSION_FLAGS) && ty.is_int() && self.graph.abi_facts.trusts_extension;
            parts.push(empty_part(if is_extended { part_ty.max(self.graph.abi_facts.extended_type) } else { part_ty }));
        } else {
            let flags = flags - EXTENSION_FLAGS;
            let is_element = self.is_array(ty);
            let align = attributes.stack_align.unwrap_or_default();
            for (index, member) in (0..).zip(self.members(ty)?) {
                let index = if ty.is_compound() { Some(index) } else { None };
                for part in self.graph.argument_parts(&member) {
                    parts.push(Part { flags, member: index, is_element, align, ..part });
                }
            }
        }
        Ok(())
    }

    /// `earlier` are the parts of the arguments before this one.
    #[inline]
    fn check_attributes(&self, ty: Type, attributes: ParamAttributes, earlier: &[Part]) -> Result<()> {
        if let Some(attribute) = attributes.unsupported {
            let is_honoured = self.graph.abi_facts.honours_alignstack && attribute.name() == "alignstack";
            if !is_honoured {
                return Err(self.unsupported(format_args!("the attribute `{}`", attribute.name())));
            }
        }
        // Each of these has a register to itself.
        let special = attributes.flags & (ParamFlags::NEST | ParamFlags::STRUCT_RETURN | SWIFT_FLAGS);
        if special.is_empty() {
            return Ok(());
        }
        if special.intersects(SWIFT_FLAGS) && self.graph.abi_facts.swift_error_register.is_none() {
            return Err(self.unsupported("on this target, `swiftself` or `swifterror`"));
        }
        let is_plain_pointer = self.graph.legal_type(ty) == Some(self.graph.pointer_type)
            && !attributes.flags.contains(ParamFlags::BY_VALUE);
        if !is_plain_pointer || earlier.iter().any(|part| part.flags.intersects(special)) {
            let names =
                if special.intersects(SWIFT_FLAGS) { "`swiftself` or `swifterror`" } else { "`nest` or `sret`" };
            ir::fail!(self.graph.origin, "only one argument can be {names}, and it must be a plain pointer");
        }
        Ok(())
    }

    /// The size and the alignment of a `byval` argument's copy.
    fn byval_layout(&self, attributes: ParamAttributes) -> Result<(u32, Align)> {
        let types = &self.module.types;
        let layout = types.layout(attributes.pointee).expect("the reader checked it");
        let requested = attributes.stack_align.or(attributes.align);
        if layout.size.max(requested.map_or(layout.align.into(), Align::bytes)) > MAX_BYVAL_BYTES {
            return Err(self.unsupported("a `byval` argument of more than 16 MiB"));
        }
        let align = if let Some(align) = requested {
            align
        } else if !self.graph.abi_facts.aligns_byval_by_vectors {
            Align::of(layout.align.into())
        } else if contains_vector(types, attributes.pointee) {
            Align::of(VECTOR_BYTES)
        } else {
            Align::of(types.data_layout.word_bytes().into())
        };
        Ok((layout.size as u32, align))
    }

    fn is_array(&self, ty: Type) -> bool {
        matches!(self.module.types.compound(ty), Some(ir::Compound::Array { .. }))
    }

    /// The type as a member, if it is a vector that is passed in vector registers without being scalarized.
    pub(in crate::build) fn as_vector_argument(&self, ty: Type) -> Option<Member> {
        self.graph.member(ty).filter(|member| self.graph.is_passed_whole(member))
    }

    /// Appends the argument parts of a value.
    pub(in crate::build) fn split_into_parts(
        &mut self,
        value: ir::Value,
        attributes: ParamAttributes,
        parts: &mut Parts,
    ) -> Result<()> {
        let ty = self.body[value].ty;
        let first = parts.len();
        self.append_empty_parts(ty, attributes, parts)?;
        let parts = &mut parts[first..];
        let extension = requested_extension(ty, attributes.flags);
        if let Some(extension) = extension
            && let [part] = parts
        {
            part.ty = part.ty.max(self.graph.abi_facts.extended_type);
            part.value = self.integer(value, extension, part.ty)?;
        } else if self.graph.legal_type(ty).is_some() {
            let is_undef = matches!(self.body[value].op, ir::Op::Undefined);
            parts[0].value = if is_undef { self.legal_parts_or_undef(value)?[0] } else { self.node(value)? };
        } else if let Some(member) = self.as_vector_argument(ty) {
            let vector = self.vector(value)?;
            for (part, node) in parts.iter_mut().zip(self.graph.calls().split_vector(&member, &vector)) {
                part.value = node;
            }
        } else {
            self.split_members(value, extension, parts)?;
        }
        Ok(())
    }

    /// Gives their values to the argument parts of a wide scalar, a scalarized vector or an aggregate.
    fn split_members(&mut self, value: ir::Value, extension: Option<Op>, parts: &mut [Part]) -> Result<()> {
        let ty = self.body[value].ty;
        let mut scalars = self.scalar_parts(value)?;
        if let Some(extension) = extension {
            let number = self.scalar(value)?;
            let bits = ty.bits().next_multiple_of(self.module.types.data_layout.word_bits);
            scalars = self.graph.types().resize(extension, &number, bits).words[..].into();
        }
        let mut scalars = &scalars[..];
        let mut parts = parts.iter_mut();
        for member in self.members(ty)? {
            let member_scalars = scalars.split_off(..member.count).expect("the parts are those of the type");
            for (node, part) in self.graph.calls().split_value(&member, member_scalars).into_iter().zip(&mut parts) {
                part.value = node;
            }
        }
        Ok(())
    }

    /// Defines a value from the argument parts at the start of `parts`, and leaves the rest there.
    pub(in crate::build) fn define_from_parts(&mut self, value: ir::Value, parts: &mut &[Part]) -> Result<()> {
        let ty = self.body[value].ty;
        let mut take = |count| -> Values {
            let taken = parts.split_off(..count).expect("they are those of the type");
            taken.iter().map(|part| part.value).collect()
        };
        if let Some(ty) = self.graph.legal_type(ty) {
            let node = self.graph.resize(Op::ANYEXT, take(1)[0], ty);
            self.define(value, &[node]);
        } else if let Some(member) = self.as_vector_argument(ty) {
            let nodes = take(self.graph.argument_parts(&member).count());
            let vector = self.graph.calls().join_vector(&member, &nodes);
            self.define_legal(value, &vector.parts);
        } else {
            let mut scalars = Values::new();
            for member in self.members(ty)? {
                let nodes = take(self.graph.argument_parts(&member).count());
                self.graph.calls().join_value(&member, &nodes, &mut scalars);
            }
            self.define(value, &scalars);
        }
        Ok(())
    }
}
