//! Decodes the metadata nodes of debug information.

use std::num::NonZeroU64;

use super::Tables;
use super::codes::metadata;
use super::metadata::{Entry, Metadata};
use super::stream::decode_signed;
use crate::body::sign_extend;
use crate::{Field, Key, Location, Node, NodeFlags, NodeId, NodeKind};

// Bits of the first field of a record.
const SIZE_IS_LINK: u8 = 1 << 1;
const COMPOSITE_SIZE_IS_LINK: u8 = 1 << 2;
const NAMESPACE_EXPORTS_SYMBOLS: u64 = 1 << 1;
const ENUMERATOR_IS_UNSIGNED: u64 = 1 << 1;

/// Where a [`NodeId`] has its owner.
const OWNER_SHIFT: u32 = 32;

/// What a field of a record is.
#[derive(Clone, Copy)]
enum Slot {
    Skip,
    Number(Key),
    /// One more than the number of an entry.
    Link(Key),
    /// A number, or a link if the record's first field has this bit.
    Either(Key, u8),
    /// Bits of [`NodeFlags`], from this one up.
    Bits(u32),
}

const DI_FLAGS: Slot = Slot::Bits(0);
const SUBPROGRAM_FLAGS: Slot = Slot::Bits(NodeFlags::VIRTUAL.bits().ilog2());
const IS_LOCAL: Slot = Slot::Bits(NodeFlags::LOCAL.bits().ilog2());
const IS_DEFINITION: Slot = Slot::Bits(NodeFlags::DEFINITION.bits().ilog2());

/// The fields after the first, by the record's code.
#[rustfmt::skip]
fn layout(code: u32) -> (NodeKind, &'static [Slot]) {
    use Key::*;
    use Slot::{Either, Link, Number, Skip};
    match code {
        metadata::SUBRANGE => (NodeKind::Subrange, &[Link(Count), Link(LowerBound), Link(UpperBound)]),
        metadata::ENUMERATOR => (NodeKind::Enumerator, &[Number(Size), Link(Name)]),
        metadata::BASIC_TYPE => (NodeKind::BasicType, &[
            Number(Tag), Link(Name), Either(Size, SIZE_IS_LINK), Number(Align), Number(Encoding), DI_FLAGS,
        ]),
        metadata::FILE => (NodeKind::File, &[Link(Name), Link(Directory)]),
        metadata::DERIVED_TYPE => (NodeKind::DerivedType, &[
            Number(Tag), Link(Name), Link(File), Number(Line), Link(Scope), Link(Type), Either(Size, SIZE_IS_LINK),
            Number(Align), Either(Offset, SIZE_IS_LINK), DI_FLAGS, Link(ExtraData),
        ]),
        metadata::COMPOSITE_TYPE => (NodeKind::CompositeType, &[
            Number(Tag), Link(Name), Link(File), Number(Line), Link(Scope), Link(Type),
            Either(Size, COMPOSITE_SIZE_IS_LINK), Number(Align), Either(Offset, COMPOSITE_SIZE_IS_LINK), DI_FLAGS,
            Link(Elements), Skip, Link(ContainingType), Link(TemplateParams), Skip, Link(Discriminator),
        ]),
        metadata::SUBROUTINE_TYPE => (NodeKind::SubroutineType, &[DI_FLAGS, Link(Elements)]),
        metadata::COMPILE_UNIT => (NodeKind::CompileUnit, &[
            Number(Language), Link(File), Link(Producer), Skip, Skip, Skip, Skip, Number(EmissionKind), Link(Enums),
            Link(RetainedTypes), Skip, Link(Globals), Link(Imports), Skip, Skip, Skip, Skip, Number(NameTableKind),
        ]),
        metadata::SUBPROGRAM => (NodeKind::Subprogram, &[
            Link(Scope), Link(Name), Link(LinkageName), Link(File), Number(Line), Link(Type), Number(ScopeLine),
            Link(ContainingType), SUBPROGRAM_FLAGS, Number(VirtualIndex), DI_FLAGS, Link(Unit), Link(TemplateParams),
            Link(Declaration), Link(RetainedNodes),
        ]),
        metadata::LEXICAL_BLOCK => (NodeKind::LexicalBlock, &[Link(Scope), Link(File), Number(Line), Number(Column)]),
        metadata::LEXICAL_BLOCK_FILE => (NodeKind::LexicalBlockFile, &[Link(Scope), Link(File)]),
        metadata::NAMESPACE => (NodeKind::Namespace, &[Link(Scope), Link(Name)]),
        metadata::TEMPLATE_TYPE => (NodeKind::TemplateType, &[Link(Name), Link(Type)]),
        metadata::TEMPLATE_VALUE => (NodeKind::TemplateValue, &[
            Number(Tag), Link(Name), Link(Type), Skip, Link(Value),
        ]),
        metadata::GLOBAL_VARIABLE => (NodeKind::GlobalVariable, &[
            Link(Scope), Link(Name), Link(LinkageName), Link(File), Number(Line), Link(Type), IS_LOCAL, IS_DEFINITION,
            Link(Declaration), Link(TemplateParams), Number(Align),
        ]),
        metadata::LOCAL_VARIABLE => (NodeKind::LocalVariable, &[
            Link(Scope), Link(Name), Link(File), Number(Line), Link(Type), Number(Arg), DI_FLAGS, Number(Align),
        ]),
        metadata::LABEL => (NodeKind::Label, &[Link(Scope), Link(Name), Link(File), Number(Line)]),
        metadata::IMPORTED_ENTITY => (NodeKind::ImportedEntity, &[
            Number(Tag), Link(Scope), Link(Entity), Number(Line), Link(Name), Link(File),
        ]),
        metadata::MODULE => (NodeKind::Module, &[Link(File), Link(Scope), Link(Name)]),
        metadata::GLOBAL_VARIABLE_EXPRESSION => (NodeKind::GlobalVariableExpression, &[
            Link(Variable), Link(Expression),
        ]),
        _ => (NodeKind::Other, &[]),
    }
}

impl NodeId {
    pub(super) fn entry_number(self) -> u32 {
        (self.0.get() - 1) as u32
    }
}

impl<'a> Tables<'a> {
    /// `owner` is one more than the number of the function that is being read, or zero.
    pub(super) fn node_id(&self, owner: u64, number: u64) -> NodeId {
        let owner = if (number as usize) < self.metadata.len() { 0 } else { owner };
        NodeId(NonZeroU64::MIN.saturating_add(owner << OWNER_SHIFT | number.min(u64::from(u32::MAX - 1))))
    }

    /// The table that has a node, the node's index there, and its owner.
    fn locate(&self, id: NodeId) -> (&Metadata, usize, u64) {
        let owner = (id.0.get() - 1) >> OWNER_SHIFT;
        let number = id.entry_number() as usize;
        let function = (owner as usize).wrapping_sub(1);
        match self.function_metadata.get(function).and_then(|table| table.get()) {
            Some(table) => (table, number - self.metadata.len(), owner),
            None => (&self.metadata, number, owner),
        }
    }

    pub(super) fn entry(&self, id: NodeId) -> Entry {
        let (table, index, _) = self.locate(id);
        table.entry(index)
    }

    /// A node's code, its fields and its owner. What is no record has the code zero.
    pub(super) fn record(&self, id: NodeId) -> (u32, &[u64], u64) {
        let (table, index, owner) = self.locate(id);
        match table.entry(index) {
            Entry::Record(code, fields) => (code, table.fields(fields), owner),
            _ => (0, &[], 0),
        }
    }

    fn link(&self, owner: u64, field: u64) -> Field {
        let Some(number) = field.checked_sub(1) else { return Field::Absent };
        let id = self.node_id(owner, number);
        match self.entry(id) {
            Entry::Text(_) => Field::Text(id),
            Entry::Record(..) => Field::Node(id),
            Entry::Value(value) => {
                let index = value.wrapping_sub(self.sources.len() as u64);
                self.constants.integer(index).map_or(Field::Absent, Field::Number)
            }
            Entry::Missing => Field::Absent,
        }
    }

    pub fn node(&self, id: NodeId) -> Node {
        let (code, fields, owner) = self.record(id);
        let (kind, slots) = layout(code);
        let first = fields.first().copied().unwrap_or(0);
        let mut node = Node::empty(kind);
        for (&slot, &field) in slots.iter().zip(fields.iter().skip(1)) {
            match slot {
                Slot::Skip => {}
                Slot::Bits(shift) => node.flags |= NodeFlags::from_bits_truncate(field << shift),
                Slot::Link(key) => node.set(key, self.link(owner, field)),
                Slot::Either(key, bit) if first & u64::from(bit) != 0 => node.set(key, self.link(owner, field)),
                Slot::Number(key) | Slot::Either(key, _) => node.set(key, Field::Number(field as i64)),
            }
        }
        match (kind, fields) {
            (NodeKind::Namespace, _) => {
                node.flags.set(NodeFlags::EXPORTS_SYMBOLS, first & NAMESPACE_EXPORTS_SYMBOLS != 0)
            }
            (NodeKind::Enumerator, &[_, bits, _, low, ref high @ ..]) => {
                let is_unsigned = first & ENUMERATOR_IS_UNSIGNED != 0;
                node.flags.set(NodeFlags::UNSIGNED, is_unsigned);
                node.set(Key::Value, enumerator_value(is_unsigned, bits, low, high));
            }
            _ => {}
        }
        node
    }

    pub fn location(&self, id: NodeId) -> Option<Location> {
        let (metadata::LOCATION, &[_, line, column, scope, inlined_at, ..], owner) = self.record(id) else {
            return None;
        };
        Some(self.decode_location(owner, [line, column, scope, inlined_at]))
    }

    /// `scope` is the number of an entry, and `inlined_at` one more than that.
    pub(super) fn decode_location(&self, owner: u64, [line, column, scope, inlined_at]: [u64; 4]) -> Location {
        let inlined_at = inlined_at.checked_sub(1).map(|number| self.node_id(owner, number));
        Location { line: line as u32, column: column as u32, scope: self.node_id(owner, scope), inlined_at }
    }

    pub fn members(&self, id: NodeId) -> Vec<Field> {
        let (metadata::TUPLE | metadata::DISTINCT_TUPLE, members, owner) = self.record(id) else { return Vec::new() };
        members.iter().map(|&member| self.link(owner, member)).collect()
    }

    pub fn expression(&self, id: NodeId) -> &[u64] {
        if let (metadata::EXPRESSION, [_, operations @ ..], _) = self.record(id) { operations } else { &[] }
    }

    pub fn string(&self, id: NodeId) -> &'a [u8] {
        if let Entry::Text(text) = self.entry(id) { &self.bytes[text.range()] } else { &[] }
    }
}

/// It is absent if it does not fit 64 bits.
fn enumerator_value(is_unsigned: bool, bits: u64, low: u64, high: &[u64]) -> Field {
    let low = decode_signed(low);
    let extension = if is_unsigned { 0 } else { low >> 63 };
    if high.iter().any(|&word| decode_signed(word) != extension) {
        return Field::Absent;
    }
    Field::Number(if is_unsigned { low } else { sign_extend(low, bits.clamp(1, 64) as u32) })
}
