//! The attributes and children that are special to each kind of type, and to subprograms.

use dagr_ir::{Field, Key, Node, NodeFlags, NodeKind, Result};
use gimli::constants::*;

use super::tree::{AttributeValue, EntryId};
use super::unit::Unit;
use crate::expression::ExpressionWriter;
use crate::metadata::member_nodes;

/// A subprogram's own flags are above the common 32, and the lowest two of them are its `DW_VIRTUALITY`.
fn virtuality(flags: NodeFlags) -> u64 {
    (flags.bits() >> 32) & 0b11
}

/// The address of a virtual base, from that of the object. The distance is in the virtual table, `offset` bytes before
/// where the object points.
fn virtual_base_address(offset: u64) -> Vec<u8> {
    let mut bytes = vec![DW_OP_dup.0, DW_OP_deref.0, DW_OP_constu.0];
    leb128::write::unsigned(&mut bytes, offset).expect("vectors grow");
    bytes.extend([DW_OP_minus.0, DW_OP_deref.0, DW_OP_plus.0]);
    bytes
}

impl Unit<'_, '_> {
    pub(super) fn fill_derived_type(&mut self, entry: EntryId, node: &Node) -> Result<()> {
        if node.flags.contains(NodeFlags::STATIC_MEMBER) {
            self.set_flag(entry, DW_AT_external);
            if let Field::Number(number) = node.field(Key::ExtraData) {
                self.set(entry, DW_AT_const_value, AttributeValue::Sdata(number));
            }
            return Ok(());
        }
        let offset = node.number(Key::Offset);
        match self.tree.tag(entry) {
            DW_TAG_inheritance if node.flags.contains(NodeFlags::VIRTUAL_BASE) => {
                self.set_expression(entry, DW_AT_data_member_location, &virtual_base_address(offset));
                self.set_number(entry, DW_AT_virtuality, DW_VIRTUALITY_virtual.0.into());
            }
            DW_TAG_member if node.flags.contains(NodeFlags::BIT_FIELD) => {
                self.set_number(entry, DW_AT_bit_size, node.number(Key::Size));
                self.set(entry, DW_AT_data_bit_offset, AttributeValue::Udata(offset));
            }
            DW_TAG_member | DW_TAG_inheritance => {
                self.set(entry, DW_AT_data_member_location, AttributeValue::Udata(offset / 8));
            }
            DW_TAG_ptr_to_member_type => self.set_reference(entry, DW_AT_containing_type, node.link(Key::ExtraData))?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn fill_composite_type(&mut self, entry: EntryId, node: &Node, depth: u32) -> Result<()> {
        if node.flags.contains(NodeFlags::BY_REFERENCE) {
            self.set_number(entry, DW_AT_calling_convention, DW_CC_pass_by_reference.0.into());
        } else if node.flags.contains(NodeFlags::BY_VALUE) {
            self.set_number(entry, DW_AT_calling_convention, DW_CC_pass_by_value.0.into());
        }
        if self.tree.tag(entry) == DW_TAG_variant_part {
            self.fill_variant_part(entry, node, depth)
        } else {
            self.add_members(entry, node.field(Key::Elements), depth)
        }
    }

    /// For the cases of a tagged union, such as a Rust enum.
    fn fill_variant_part(&mut self, entry: EntryId, node: &Node, depth: u32) -> Result<()> {
        let module = self.shared.module;
        let mut discriminant_mask = u64::MAX;
        if let Some(id) = node.link(Key::Discriminator)
            && let Some(member) = self.add_member(entry, id, depth)?
        {
            self.set(entry, DW_AT_discr, AttributeValue::UnitRef(member));
            let bits = module.node(id)?.number(Key::Size).clamp(1, 64);
            discriminant_mask >>= 64 - bits;
        }
        for id in member_nodes(module, node.field(Key::Elements))? {
            let variant = self.tree.add(entry, DW_TAG_variant);
            if let Field::Number(number) = module.node(id)?.field(Key::ExtraData) {
                self.set(variant, DW_AT_discr_value, AttributeValue::Udata(number as u64 & discriminant_mask));
            }
            self.add_member(variant, id, depth)?;
        }
        Ok(())
    }

    /// Each bound is a number, or the variable that holds one. A negative count stands for an unknown one.
    pub(super) fn fill_subrange(&mut self, entry: EntryId, node: &Node) -> Result<()> {
        let bounds =
            [(DW_AT_lower_bound, Key::LowerBound), (DW_AT_count, Key::Count), (DW_AT_upper_bound, Key::UpperBound)];
        for (name, key) in bounds {
            match node.field(key) {
                Field::Number(number @ 0..) => self.set(entry, name, AttributeValue::Udata(number as u64)),
                Field::Number(number) if name != DW_AT_count => self.set(entry, name, AttributeValue::Sdata(number)),
                Field::Node(id) if self.shared.module.node(id)?.link(Key::Type).is_some() => {
                    self.set_reference(entry, name, Some(id))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn fill_subprogram(&mut self, entry: EntryId, node: &Node) -> Result<()> {
        let module = self.shared.module;
        if let Some(ty) = node.link(Key::Type) {
            // A definition has variables for its parameters.
            let lists_params = !node.flags.contains(NodeFlags::DEFINITION);
            self.fill_signature(entry, &module.node(ty)?, node.flags, lists_params)?;
        }
        let virtuality = virtuality(node.flags);
        if virtuality != 0 {
            self.set_number(entry, DW_AT_virtuality, virtuality);
            // gdb knows no shorter form of this.
            let mut bytes = Vec::new();
            ExpressionWriter { out: &mut bytes, data_layout: self.shared.data_layout }
                .op_with_unsigned(DW_OP_constu, node.number(Key::VirtualIndex));
            self.set_expression(entry, DW_AT_vtable_elem_location, &bytes);
        }
        for id in member_nodes(module, node.field(Key::RetainedNodes))? {
            if !self.entries.contains_key(&id) && module.node(id)?.kind == NodeKind::ImportedEntity {
                self.entry(id)?;
            }
        }
        Ok(())
    }

    /// The result's type comes first among those of `signature`. An absent parameter type stands for `...`.
    pub(super) fn fill_signature(
        &mut self,
        entry: EntryId,
        signature: &Node,
        flags: NodeFlags,
        lists_params: bool,
    ) -> Result<()> {
        let module = self.shared.module;
        let types = module.members(signature.field(Key::Elements))?;
        let is_prototyped = flags.contains(NodeFlags::PROTOTYPED)
            || self.tree.tag(entry) == DW_TAG_subroutine_type && types.get(1) != Some(&Field::Absent);
        if self.is_c && is_prototyped {
            self.set_flag(entry, DW_AT_prototyped);
        }
        self.set_reference(entry, DW_AT_type, types.first().and_then(|result| result.node()))?;
        for (position, ty) in types.iter().skip(1).enumerate() {
            let Some(ty) = ty.node() else {
                self.tree.add(entry, DW_TAG_unspecified_parameters);
                continue;
            };
            if !lists_params {
                continue;
            }
            let param = self.tree.add(entry, DW_TAG_formal_parameter);
            self.set_reference(param, DW_AT_type, Some(ty))?;
            let may_be_this = position == 0 && !self.is_c;
            if may_be_this && module.node(ty)?.flags.contains(NodeFlags::ARTIFICIAL) {
                self.set_flag(param, DW_AT_artificial);
            }
        }
        Ok(())
    }
}
