//! Makes a debugging information entry (DIE) of each metadata node: types, declarations and namespaces.
//!
//! An entry is made when something refers to it and is filled in later, so no chain of types leads to recursion.

use dagr_ir::{Field, Key, Node, NodeFlags, NodeId, NodeKind, Result, fail};
use gimli::constants::*;
use smallvec::SmallVec;

use super::tree::{AttributeValue, EntryId, Tree};
use super::unit::{PlacedEntry, Unit};
use crate::metadata::{MAX_SCOPE_DEPTH, member_nodes};

/// A longer chain of scopes goes round in a circle.
const MAX_CHAIN: usize = 1 << 16;
/// Of the members that are filled in at once, only variants and parameter packs nest, and those not far.
const MAX_MEMBER_DEPTH: u32 = 3;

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
fn tag_of(node: &Node) -> Option<DwTag> {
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
        NodeKind::Label => DW_TAG_label,
        NodeKind::TemplateType => DW_TAG_template_type_parameter,
        NodeKind::TemplateValue => DW_TAG_template_value_parameter,
        _ => DW_TAG_unspecified_type,
    };
    let stated = DwTag(node.number(Key::Tag) as u16);
    Some(if stated == DW_TAG_null { usual } else { stated })
}

/// The metadata counts from private up to public, and DWARF the other way.
fn accessibility(flags: NodeFlags) -> Option<DwAccess> {
    match (flags & NodeFlags::PUBLIC).bits() {
        0 => None,
        1 => Some(DW_ACCESS_private),
        2 => Some(DW_ACCESS_protected),
        _ => Some(DW_ACCESS_public),
    }
}

fn has_byte_size(node: &Node, tag: DwTag) -> bool {
    match node.kind {
        NodeKind::BasicType => tag != DW_TAG_unspecified_type,
        NodeKind::CompositeType => {
            !node.flags.contains(NodeFlags::FORWARD)
                && tag != DW_TAG_variant_part
                && (tag != DW_TAG_array_type || node.flags.contains(NodeFlags::VECTOR))
        }
        _ => false,
    }
}

/// Whether a member of a list belongs to that list, whatever it names as its scope.
fn is_owned_by_list(node: &Node, tag: DwTag) -> bool {
    let is_part = matches!(
        node.kind,
        NodeKind::Subrange | NodeKind::Enumerator | NodeKind::TemplateType | NodeKind::TemplateValue
    ) || matches!(tag, DW_TAG_member | DW_TAG_inheritance | DW_TAG_variant_part);
    is_part && !node.flags.contains(NodeFlags::STATIC_MEMBER)
}

impl Unit<'_, '_> {
    /// Finds a node's entry, or makes it with those of its scopes that are missing.
    pub(super) fn entry(&mut self, id: NodeId) -> Result<EntryId> {
        let mut missing = SmallVec::<[_; 2]>::new();
        let mut next = Some(id);
        let mut entry = loop {
            let Some(id) = next else { break PlacedEntry { id: Tree::ROOT, depth: 0 } };
            if let Some(&known) = self.entries.get(&id) {
                break known;
            }
            let node = self.shared.module.node(id)?;
            // What has been declared in a class is defined outside it.
            next = if node.link(Key::Declaration).is_some() { None } else { node.link(Key::Scope) };
            missing.push((id, node));
            if missing.len() > MAX_CHAIN {
                fail!(0, "a scope of the debug information is inside itself");
            }
        };

        while let Some((id, node)) = missing.pop() {
            if let Some(tag) = tag_of(&node) {
                let mut parent = entry.id;
                if entry.depth >= MAX_SCOPE_DEPTH {
                    parent = self.tree.parent(parent).unwrap_or(parent);
                }
                entry = PlacedEntry { id: self.tree.add(parent, tag), depth: entry.depth + 1 };
                self.set_own_attributes(entry.id, id, &node)?;
                self.unfilled.push((entry.id, node));
            }
            self.entries.insert(id, entry);
        }
        Ok(entry.id)
    }

    pub(super) fn fill_all(&mut self) -> Result<()> {
        while let Some((entry, node)) = self.unfilled.pop() {
            self.fill(entry, &node, 0)?;
        }
        Ok(())
    }

    pub(super) fn set_reference(&mut self, entry: EntryId, name: DwAt, to: Option<NodeId>) -> Result<()> {
        let Some(to) = to else { return Ok(()) };
        let to = self.entry(to)?;
        if to != Tree::ROOT {
            self.set(entry, name, AttributeValue::UnitRef(to));
        }
        Ok(())
    }

    /// Sets the attributes that need no other entry.
    fn set_own_attributes(&mut self, entry: EntryId, id: NodeId, node: &Node) -> Result<()> {
        if node.kind == NodeKind::LexicalBlock {
            return Ok(());
        }
        let flags = node.flags;
        self.set_string(entry, DW_AT_name, node.field(Key::Name));
        self.set_string(entry, DW_AT_linkage_name, node.field(Key::LinkageName));
        self.set_file_and_line(
            entry,
            [DW_AT_decl_file, DW_AT_decl_line],
            node.link(Key::File),
            node.number(Key::Line),
        )?;
        self.set_number(entry, DW_AT_alignment, node.number(Key::Align) / 8);
        if let Some(access) = accessibility(flags) {
            self.set_number(entry, DW_AT_accessibility, access.0.into());
        }
        // The flags of the type of `this` only say something about the parameters that have that type.
        let is_type_of_this = node.kind == NodeKind::DerivedType && flags.contains(NodeFlags::OBJECT_POINTER);
        if !flags.is_empty() && !is_type_of_this {
            for (flag, name) in FLAGS {
                if flags.contains(flag) {
                    self.set_flag(entry, name);
                }
            }
        }
        if matches!(node.kind, NodeKind::Subprogram | NodeKind::GlobalVariable) {
            if !flags.contains(NodeFlags::LOCAL) {
                self.set_flag(entry, DW_AT_external);
            }
            if !flags.contains(NodeFlags::DEFINITION) {
                self.set_flag(entry, DW_AT_declaration);
            }
            if self.abstract_subprograms.contains(&id) {
                self.set_number(entry, DW_AT_inline, DW_INL_inlined.0.into());
            }
        }
        Ok(())
    }

    /// Sets the other attributes, and adds the children. `depth` counts the members that this one is inside.
    fn fill(&mut self, entry: EntryId, node: &Node, depth: u32) -> Result<()> {
        let tag = self.tree.tag(entry);
        self.set_reference(entry, DW_AT_specification, node.link(Key::Declaration))?;
        self.set_reference(entry, DW_AT_containing_type, node.link(Key::ContainingType))?;
        self.set_reference(entry, DW_AT_import, node.link(Key::Entity))?;
        if node.kind != NodeKind::Subprogram {
            self.set_reference(entry, DW_AT_type, node.link(Key::Type))?;
        }
        if has_byte_size(node, tag) {
            self.set(entry, DW_AT_byte_size, AttributeValue::Udata(node.number(Key::Size).div_ceil(8)));
        }

        match node.kind {
            NodeKind::BasicType => self.set_number(entry, DW_AT_encoding, node.number(Key::Encoding)),
            NodeKind::DerivedType => self.fill_derived_type(entry, node)?,
            NodeKind::CompositeType => self.fill_composite_type(entry, node, depth)?,
            NodeKind::SubroutineType => self.fill_signature(entry, node, node.flags, true)?,
            NodeKind::Subprogram => self.fill_subprogram(entry, node)?,
            NodeKind::Subrange => self.fill_subrange(entry, node)?,
            NodeKind::Enumerator
                if node.flags.contains(NodeFlags::UNSIGNED) && node.field(Key::Value) != Field::Absent =>
            {
                self.set(entry, DW_AT_const_value, AttributeValue::Udata(node.number(Key::Value)));
            }
            NodeKind::TemplateValue if tag == DW_TAG_GNU_template_parameter_pack => {
                self.add_members(entry, node.field(Key::Value), depth)?;
            }
            _ => {
                if let Field::Number(number) = node.field(Key::Value) {
                    self.set(entry, DW_AT_const_value, AttributeValue::Sdata(number));
                }
            }
        }
        if node.link(Key::Declaration).is_none() {
            self.add_members(entry, node.field(Key::TemplateParams), depth)?;
        }
        Ok(())
    }

    pub(super) fn add_members(&mut self, parent: EntryId, list: Field, depth: u32) -> Result<()> {
        for id in member_nodes(self.shared.module, list)? {
            self.add_member(parent, id, depth)?;
        }
        Ok(())
    }

    /// `None` for one that is nested too deep.
    pub(super) fn add_member(&mut self, parent: EntryId, id: NodeId, depth: u32) -> Result<Option<EntryId>> {
        let node = self.shared.module.node(id)?;
        if depth > MAX_MEMBER_DEPTH {
            return Ok(None);
        }
        let Some(tag) = tag_of(&node).filter(|&tag| is_owned_by_list(&node, tag)) else {
            return self.entry(id).map(Some);
        };
        let entry = self.tree.add(parent, tag);
        self.set_own_attributes(entry, id, &node)?;
        self.fill(entry, &node, depth + 1)?;
        Ok(Some(entry))
    }
}
