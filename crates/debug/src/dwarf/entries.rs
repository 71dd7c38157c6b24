//! The entries that say what the metadata does: types, declarations and namespaces.
//!
//! An entry is made when something refers to it and is filled in later, so no chain of types leads to recursion.

use dagr_ir::{Field, Key, Node, NodeFlags, NodeId, NodeKind, Result, fail};
use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, UnitEntryId};

use super::Unit;
use crate::scopes::{MAX_CHAIN, MAX_DEPTH};

/// The attributes that are there if a flag is.
const FLAGS: [(NodeFlags, DwAt); 10] = [
    (NodeFlags::FORWARD, DW_AT_declaration),
    (NodeFlags::ARTIFICIAL, DW_AT_artificial),
    (NodeFlags::EXPLICIT, DW_AT_explicit),
    (NodeFlags::VECTOR, DW_AT_GNU_vector),
    (NodeFlags::EXPORTS_SYMBOLS, DW_AT_export_symbols),
    (NodeFlags::NO_RETURN, DW_AT_noreturn),
    (NodeFlags::ENUM_CLASS, DW_AT_enum_class),
    (NodeFlags::MAIN, DW_AT_main_subprogram),
    (NodeFlags::DELETED, DW_AT_deleted),
    (NodeFlags::STATIC_MEMBER, DW_AT_declaration),
];

/// `None` for what has no entry, and stands for its scope.
fn tag(node: &Node) -> Option<DwTag> {
    let usual = match node.kind {
        NodeKind::File | NodeKind::CompileUnit | NodeKind::LexicalBlockFile => return None,
        NodeKind::Subprogram => DW_TAG_subprogram,
        NodeKind::LexicalBlock => DW_TAG_lexical_block,
        NodeKind::Namespace => DW_TAG_namespace,
        NodeKind::Module => DW_TAG_module,
        NodeKind::BasicType => DW_TAG_base_type,
        NodeKind::SubroutineType => DW_TAG_subroutine_type,
        NodeKind::Subrange => DW_TAG_subrange_type,
        NodeKind::Enumerator => DW_TAG_enumerator,
        NodeKind::LocalVariable if node.number(Key::Arg) != 0 => DW_TAG_formal_parameter,
        NodeKind::LocalVariable | NodeKind::GlobalVariable => DW_TAG_variable,
        NodeKind::TemplateType => DW_TAG_template_type_parameter,
        NodeKind::TemplateValue => DW_TAG_template_value_parameter,
        _ => DW_TAG_unspecified_type,
    };
    Some(Some(DwTag(node.number(Key::Tag) as u16)).filter(|&tag| tag != DW_TAG_null).unwrap_or(usual))
}

impl Unit<'_, '_> {
    pub(super) fn entry(&mut self, id: NodeId) -> Result<UnitEntryId> {
        if let Some(known) = self.entries.get(&id) {
            return Ok(known.0);
        }
        let (mut missing, mut next, root) = (Vec::new(), Some(id), (self.unit.root(), 0));
        let (mut entry, mut depth) = loop {
            let Some(id) = next else { break root };
            if let Some(&known) = self.entries.get(&id) {
                break known;
            }
            let node = self.shared.module.node(id)?;
            // What has been declared in a class is defined outside it.
            next = node.link(Key::Scope).filter(|_| node.link(Key::Declaration).is_none());
            missing.push((id, node));
            if missing.len() > MAX_CHAIN >> 4 {
                fail!(0, "a scope of the debug information is inside itself");
            }
        };
        for (id, node) in missing.into_iter().rev() {
            if let Some(tag) = tag(&node) {
                let parent = if depth < MAX_DEPTH { entry } else { self.unit.get(entry).parent().unwrap_or(entry) };
                (entry, depth) = (self.unit.add(parent, tag), depth + 1);
                self.own_attributes(entry, id, &node)?;
                self.unfilled.push((entry, node));
            }
            self.entries.insert(id, (entry, depth));
        }
        Ok(entry)
    }

    pub(super) fn fill_all(&mut self) -> Result<()> {
        while let Some((entry, node)) = self.unfilled.pop() {
            self.fill(entry, &node, 0)?;
        }
        Ok(())
    }

    fn flag(&mut self, entry: UnitEntryId, name: DwAt, holds: bool) {
        if holds {
            self.set(entry, name, AttributeValue::FlagPresent);
        }
    }

    fn refer(&mut self, entry: UnitEntryId, name: DwAt, to: Option<NodeId>) -> Result<()> {
        if let Some(to) = to.map(|id| self.entry(id)).transpose()?.filter(|&to| to != self.unit.root()) {
            self.set(entry, name, AttributeValue::UnitRef(to));
        }
        Ok(())
    }

    /// A number, or the variable that holds one.
    fn quantity(&mut self, entry: UnitEntryId, name: DwAt, field: Field) -> Result<()> {
        match field {
            Field::Number(number @ 0..) => self.set(entry, name, AttributeValue::Udata(number as u64)),
            Field::Number(number) if name != DW_AT_count => self.set(entry, name, AttributeValue::Sdata(number)),
            Field::Node(id) if self.shared.module.node(id)?.link(Key::Type).is_some() => {
                self.refer(entry, name, Some(id))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Those that need no other entry.
    fn own_attributes(&mut self, entry: UnitEntryId, id: NodeId, node: &Node) -> Result<()> {
        let flags = node.flags;
        if node.kind == NodeKind::LexicalBlock {
            return Ok(());
        }
        self.string(entry, DW_AT_name, node.field(Key::Name));
        self.string(entry, DW_AT_linkage_name, node.field(Key::LinkageName));
        self.source(entry, [DW_AT_decl_file, DW_AT_decl_line], node.link(Key::File), node.number(Key::Line))?;
        self.number(entry, DW_AT_alignment, node.number(Key::Align) / 8);
        self.number(entry, DW_AT_accessibility, [0, 3, 2, 1][(flags & NodeFlags::PUBLIC).bits() as usize]);
        // Of a pointer's type, this only says something about the parameters that have it.
        let is_this = node.kind == NodeKind::DerivedType && flags.contains(NodeFlags::OBJECT_POINTER);
        for (flag, name) in FLAGS.into_iter().filter(|_| !flags.is_empty() && !is_this) {
            self.flag(entry, name, flags.contains(flag));
        }
        if matches!(node.kind, NodeKind::Subprogram | NodeKind::GlobalVariable) {
            self.flag(entry, DW_AT_external, !flags.contains(NodeFlags::LOCAL));
            self.flag(entry, DW_AT_declaration, !flags.contains(NodeFlags::DEFINITION));
            self.number(entry, DW_AT_inline, self.abstracts.contains(&id).into());
        }
        Ok(())
    }

    fn fill(&mut self, entry: UnitEntryId, node: &Node, depth: u32) -> Result<()> {
        let (tag, flags, bits) = (self.unit.get(entry).tag(), node.flags, node.number(Key::Size));
        self.refer(entry, DW_AT_specification, node.link(Key::Declaration))?;
        self.refer(entry, DW_AT_containing_type, node.link(Key::ContainingType))?;
        self.refer(entry, DW_AT_import, node.link(Key::Entity))?;
        if node.kind != NodeKind::Subprogram {
            self.refer(entry, DW_AT_type, node.link(Key::Type))?;
        }
        let is_sized = node.kind == NodeKind::BasicType && tag != DW_TAG_unspecified_type
            || node.kind == NodeKind::CompositeType
                && !flags.contains(NodeFlags::FORWARD)
                && tag != DW_TAG_variant_part
                && (tag != DW_TAG_array_type || flags.contains(NodeFlags::VECTOR));
        if is_sized {
            self.set(entry, DW_AT_byte_size, AttributeValue::Udata(bits.div_ceil(8)));
        }
        match node.kind {
            NodeKind::BasicType => self.number(entry, DW_AT_encoding, node.number(Key::Encoding)),
            NodeKind::DerivedType => self.derived(entry, node)?,
            NodeKind::CompositeType => self.composite(entry, node, depth)?,
            NodeKind::SubroutineType => self.signature(entry, node, flags, true)?,
            NodeKind::Subprogram => self.subprogram(entry, node)?,
            NodeKind::Subrange => {
                for (name, key) in [
                    (DW_AT_lower_bound, Key::LowerBound),
                    (DW_AT_count, Key::Count),
                    (DW_AT_upper_bound, Key::UpperBound),
                ] {
                    self.quantity(entry, name, node.field(key))?;
                }
            }
            NodeKind::Enumerator if flags.contains(NodeFlags::UNSIGNED) && node.field(Key::Value) != Field::Absent => {
                self.set(entry, DW_AT_const_value, AttributeValue::Udata(node.number(Key::Value)))
            }
            NodeKind::TemplateValue if tag == DW_TAG_GNU_template_parameter_pack => {
                self.children(entry, node.field(Key::Value), depth)?
            }
            _ if let Field::Number(number) = node.field(Key::Value) => {
                self.set(entry, DW_AT_const_value, AttributeValue::Sdata(number))
            }
            _ => {}
        }
        if node.link(Key::Declaration).is_none() {
            self.children(entry, node.field(Key::TemplateParams), depth)?;
        }
        Ok(())
    }

    fn children(&mut self, parent: UnitEntryId, list: Field, depth: u32) -> Result<()> {
        self.shared
            .module
            .members(list)?
            .into_iter()
            .filter_map(Field::node)
            .try_for_each(|id| self.child(parent, id, depth).map(drop))
    }

    /// A member that belongs to its list, whatever it names as its scope.
    fn child(&mut self, parent: UnitEntryId, id: NodeId, depth: u32) -> Result<Option<UnitEntryId>> {
        let node = self.shared.module.node(id)?;
        let is_owned = match node.kind {
            NodeKind::Subrange | NodeKind::Enumerator | NodeKind::TemplateType | NodeKind::TemplateValue => true,
            _ => matches!(tag(&node), Some(DW_TAG_member | DW_TAG_inheritance | DW_TAG_variant_part)),
        };
        match tag(&node).filter(|_| is_owned && !node.flags.contains(NodeFlags::STATIC_MEMBER)) {
            // Only variants and packs nest, and those not far.
            _ if depth > 3 => Ok(None),
            Some(tag) => {
                let entry = self.unit.add(parent, tag);
                self.own_attributes(entry, id, &node)?;
                self.fill(entry, &node, depth + 1).map(|()| Some(entry))
            }
            None => self.entry(id).map(Some),
        }
    }

    fn derived(&mut self, entry: UnitEntryId, node: &Node) -> Result<()> {
        let (flags, offset) = (node.flags, node.number(Key::Offset));
        match self.unit.get(entry).tag() {
            _ if flags.contains(NodeFlags::STATIC_MEMBER) => {
                self.flag(entry, DW_AT_external, true);
                if let Field::Number(number) = node.field(Key::ExtraData) {
                    self.set(entry, DW_AT_const_value, AttributeValue::Sdata(number));
                }
            }
            // Its distance is in the virtual table, this many bytes before where the object points.
            DW_TAG_inheritance if flags.contains(NodeFlags::VIRTUAL_BASE) => {
                let mut expression = Expression::new();
                [DW_OP_dup, DW_OP_deref].into_iter().for_each(|op| expression.op(op));
                expression.op_constu(offset);
                [DW_OP_minus, DW_OP_deref, DW_OP_plus].into_iter().for_each(|op| expression.op(op));
                self.set(entry, DW_AT_data_member_location, AttributeValue::Exprloc(expression));
                self.number(entry, DW_AT_virtuality, 1);
            }
            DW_TAG_member if flags.contains(NodeFlags::BIT_FIELD) => {
                self.number(entry, DW_AT_bit_size, node.number(Key::Size));
                self.set(entry, DW_AT_data_bit_offset, AttributeValue::Udata(offset));
            }
            DW_TAG_member | DW_TAG_inheritance => {
                self.set(entry, DW_AT_data_member_location, AttributeValue::Udata(offset / 8))
            }
            DW_TAG_ptr_to_member_type => self.refer(entry, DW_AT_containing_type, node.link(Key::ExtraData))?,
            _ => {}
        }
        Ok(())
    }

    fn composite(&mut self, entry: UnitEntryId, node: &Node, depth: u32) -> Result<()> {
        for (flag, convention) in
            [(NodeFlags::BY_VALUE, DW_CC_pass_by_value), (NodeFlags::BY_REFERENCE, DW_CC_pass_by_reference)]
        {
            self.number(
                entry,
                DW_AT_calling_convention,
                if node.flags.contains(flag) { convention.0.into() } else { 0 },
            );
        }
        if self.unit.get(entry).tag() != DW_TAG_variant_part {
            return self.children(entry, node.field(Key::Elements), depth);
        }
        let (module, mut bits) = (self.shared.module, 64);
        if let Some(id) = node.link(Key::Discriminator)
            && let Some(member) = self.child(entry, id, depth)?
        {
            self.set(entry, DW_AT_discr, AttributeValue::UnitRef(member));
            bits = module.node(id)?.number(Key::Size).clamp(1, 64);
        }
        for id in module.members(node.field(Key::Elements))?.into_iter().filter_map(Field::node) {
            let variant = self.unit.add(entry, DW_TAG_variant);
            if let Field::Number(number) = module.node(id)?.field(Key::ExtraData) {
                self.set(variant, DW_AT_discr_value, AttributeValue::Udata(number as u64 & u64::MAX >> (64 - bits)));
            }
            self.child(variant, id, depth)?;
        }
        Ok(())
    }

    fn subprogram(&mut self, entry: UnitEntryId, node: &Node) -> Result<()> {
        let module = self.shared.module;
        if let Some(ty) = node.link(Key::Type) {
            self.signature(entry, &module.node(ty)?, node.flags, !node.flags.contains(NodeFlags::DEFINITION))?;
        }
        let virtuality = node.flags.bits() >> 32 & 3;
        self.number(entry, DW_AT_virtuality, virtuality);
        if virtuality != 0 {
            // gdb knows no shorter spelling of this.
            let mut bytes = vec![DW_OP_constu.0];
            leb128::write::unsigned(&mut bytes, node.number(Key::VirtualIndex)).expect("vectors grow");
            self.set(entry, DW_AT_vtable_elem_location, AttributeValue::Exprloc(Expression::raw(bytes)));
        }
        for id in module.members(node.field(Key::RetainedNodes))?.into_iter().filter_map(Field::node) {
            if !self.entries.contains_key(&id) && module.node(id)?.kind == NodeKind::ImportedEntity {
                self.entry(id)?;
            }
        }
        Ok(())
    }

    /// A definition has its variables for parameters.
    fn signature(&mut self, entry: UnitEntryId, ty: &Node, flags: NodeFlags, lists_params: bool) -> Result<()> {
        let types = self.shared.module.members(ty.field(Key::Elements))?;
        let is_prototyped = flags.contains(NodeFlags::PROTOTYPED)
            || self.unit.get(entry).tag() == DW_TAG_subroutine_type && types.get(1) != Some(&Field::Absent);
        self.flag(entry, DW_AT_prototyped, self.is_c && is_prototyped);
        self.refer(entry, DW_AT_type, types.first().and_then(|it| it.node()))?;
        for (position, ty) in
            types.iter().skip(1).map(|it| it.node()).enumerate().filter(|it| lists_params || it.1.is_none())
        {
            let param = self
                .unit
                .add(entry, if ty.is_some() { DW_TAG_formal_parameter } else { DW_TAG_unspecified_parameters });
            self.refer(param, DW_AT_type, ty)?;
            let this = ty.filter(|_| position == 0 && !self.is_c).map(|id| self.shared.module.node(id)).transpose()?;
            self.flag(param, DW_AT_artificial, this.is_some_and(|it| it.flags.contains(NodeFlags::ARTIFICIAL)));
        }
        Ok(())
    }
}
