//! GNU's tables of public names and types, from which a linker makes gdb's index without reading any split file.

use dagr_ir::DataLayout;
use gimli::constants::*;

use super::output::Output;
use super::tables::Strings;
use super::tree::{AttributeValue, EntryId, EntryOffsets, Tree};

// The byte that says what an entry names.
const TYPE: u8 = 1 << 4;
const VARIABLE: u8 = 2 << 4;
const FUNCTION: u8 = 3 << 4;
const STATIC: u8 = 1 << 7;

/// A unit that has been written.
pub(super) struct NamedUnit<'u> {
    pub tree: &'u Tree,
    pub offsets: &'u EntryOffsets,
    pub strings: &'u Strings<'u>,
    /// Its language has no scopes in names.
    pub is_c: bool,
}

pub(super) struct PublicNames {
    pub names: Output,
    pub types: Output,
}

impl PublicNames {
    pub fn new(layout: DataLayout) -> Self {
        Self { names: Output::new(layout), types: Output::new(layout) }
    }

    /// The unit, or its skeleton, has these bytes of `.debug_info`.
    pub fn add_unit(&mut self, unit: &NamedUnit, start: u32, end: u32) {
        let starts = [&mut self.names, &mut self.types].map(|out| {
            let table = out.open(2);
            out.section_offset(".debug_info", start);
            out.offset(end - start);
            table
        });
        self.add_children(unit, Tree::ROOT, b"");
        for (out, table) in [&mut self.names, &mut self.types].into_iter().zip(starts) {
            out.offset(0);
            out.close(table);
        }
    }

    /// The depth of the tree has a limit.
    fn add_children(&mut self, unit: &NamedUnit, parent: EntryId, prefix: &[u8]) {
        let tree = unit.tree;
        for entry in tree.children(parent) {
            let tag = tree.tag(entry);
            let has = |name| tree.attribute(entry, name).is_some();
            let name = match tree.attribute(entry, DW_AT_name) {
                Some(AttributeValue::String(index)) => unit.strings.get(index),
                _ if tag == DW_TAG_namespace => b"(anonymous namespace)",
                _ => b"",
            };
            let is_aggregate =
                matches!(tag, DW_TAG_structure_type | DW_TAG_class_type | DW_TAG_union_type | DW_TAG_enumeration_type);
            // A member is defined by an entry that has no name, so its declaration stands for it.
            let is_defined = !has(DW_AT_declaration) || parent != Tree::ROOT && !is_aggregate;
            let by_linkage = if has(DW_AT_external) { 0 } else { STATIC };
            let by_language = if unit.is_c { STATIC } else { 0 };
            let (out, kind) = match tag {
                DW_TAG_subprogram => (&mut self.names, FUNCTION | by_linkage),
                DW_TAG_variable => (&mut self.names, VARIABLE | by_linkage),
                DW_TAG_enumerator => (&mut self.names, VARIABLE | by_language),
                DW_TAG_namespace => (&mut self.names, TYPE),
                DW_TAG_base_type | DW_TAG_typedef => (&mut self.types, TYPE | STATIC),
                _ if is_aggregate => (&mut self.types, TYPE | by_language),
                _ => continue,
            };
            let qualified = [prefix, name].concat();
            if is_defined && !name.is_empty() {
                out.offset(unit.offsets.of(entry));
                out.byte(kind);
                out.string(&qualified);
            }
            let is_transparent =
                unit.is_c || name.is_empty() || tag == DW_TAG_enumeration_type && !has(DW_AT_enum_class);
            if is_aggregate && is_transparent {
                self.add_children(unit, entry, prefix);
            } else if is_aggregate || tag == DW_TAG_namespace {
                self.add_children(unit, entry, &[&qualified[..], b"::"].concat());
            }
        }
    }
}
