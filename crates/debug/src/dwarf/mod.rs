//! Writes a module's DWARF. Each compile unit describes all that it refers to, so none depends on another.
//!
//! gimli builds the line programs. It cannot write the indexed forms that keep DWARF 5 small and let it be split, so
//! `tree`, `lists` and `tables` encode the rest.

mod call_sites;
mod entries;
mod files;
mod functions;
mod globals;
mod line_tables;
mod lists;
mod output;
mod public_names;
mod sections;
mod tables;
mod tree;
mod types;
mod unit;

use dagr_ir::{Field, GlobalId, Key, Module, Node, Result};
use gimli::Encoding;
use gimli::constants::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::files::Files;
pub use self::output::{Fixup, FixupTarget, Section};
use self::tree::{AttributeValue, Tree};
use self::unit::{FinishedUnit, Shared, Unit};
use crate::function_info::FunctionInfo;
use crate::metadata::{is_emitted_unit, member_nodes};

/// `DW_LANG_C17`, which is newer than DWARF 5.
const C17: DwLang = DwLang(0x2c);
/// The `nameTableKind` of a unit that asks for GNU's tables.
const GNU_NAME_TABLES: u64 = 1;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// 2 to 5.
    pub version: u16,
    /// Positions are in text, so that only labels can say where they are.
    pub is_assembly: bool,
    /// The target can say where thread-locals are.
    pub has_thread_locals: bool,
    /// The name of the file in which debuggers are to find the sections that end in `.dwo`. It needs version 5.
    pub split_file: Option<&'a [u8]>,
}

pub struct Dwarf {
    pub sections: Vec<Section>,
    /// For assembly, whose line table is left to the assembler.
    pub files: Files,
}

pub fn write<'a>(module: &'a Module, functions: &[(GlobalId, FunctionInfo)], settings: Settings<'a>) -> Result<Dwarf> {
    let mut shared = Shared::new(module, settings);
    let mut by_unit = FxHashMap::<_, Vec<_>>::default();
    for (id, info) in functions {
        by_unit.entry(info.unit).or_default().push((*id, info));
    }
    let mut units = Vec::new();
    for &id in &module.debug.units {
        let node = module.node(id)?;
        if is_emitted_unit(&node) {
            units.push(build_unit(&mut shared, &node, &by_unit.remove(&id).unwrap_or_default())?);
        }
    }
    let files = std::mem::replace(&mut shared.files, Files::new(settings.version));
    Ok(Dwarf { sections: sections::serialize(shared, units)?, files })
}

fn build_unit(shared: &mut Shared, node: &Node, functions: &[(GlobalId, &FunctionInfo)]) -> Result<FinishedUnit> {
    let Shared { module, data_layout, .. } = *shared;
    let Settings { version, is_assembly, split_file, .. } = shared.settings;
    let encoding =
        Encoding { format: gimli::Format::Dwarf32, version, address_size: data_layout.pointer_bytes() as u8 };
    let file = node.link(Key::File).map(|id| module.node(id)).transpose()?;
    let file_field = |key| file.as_ref().map_or(Field::Absent, |file| file.field(key));
    let language = DwLang(node.number(Key::Language) as u16);
    let lines =
        shared.files.start_program(module, node.link(Key::File), encoding, is_assembly, &mut shared.line_strings)?;
    let mut unit = Unit {
        shared,
        tree: Tree::new(DW_TAG_compile_unit, data_layout),
        lines,
        is_c: matches!(language, DW_LANG_C89 | DW_LANG_C | DW_LANG_C99 | DW_LANG_C11 | C17 | DW_LANG_ObjC),
        entries: FxHashMap::default(),
        unfilled: Vec::new(),
        abstract_subprograms: FxHashSet::default(),
        callees: FxHashMap::default(),
    };

    unit.set_string(Tree::ROOT, DW_AT_producer, node.field(Key::Producer));
    unit.set(Tree::ROOT, DW_AT_language, AttributeValue::Udata(language.0.into()));
    unit.set_string(Tree::ROOT, DW_AT_name, file_field(Key::Name));
    unit.set_string(Tree::ROOT, DW_AT_comp_dir, file_field(Key::Directory));
    unit.add_functions(functions)?;
    unit.add_globals(node.field(Key::Globals))?;
    for key in [Key::Enums, Key::RetainedTypes, Key::Imports] {
        for member in member_nodes(module, node.field(key))? {
            unit.entry(member)?;
        }
    }
    unit.fill_all()?;

    let Unit { mut tree, mut lines, is_c, .. } = unit;
    let mut skeleton = None;
    if let Some(split_file) = split_file {
        let skeleton = skeleton.insert(Tree::new(DW_TAG_skeleton_unit, data_layout));
        for (name, text) in [(DW_AT_comp_dir, &*module.text(file_field(Key::Directory))), (DW_AT_dwo_name, split_file)]
        {
            let text = skeleton.block(text);
            skeleton.set(Tree::ROOT, name, AttributeValue::InlineString(text));
        }
    }
    shared.set_unit_ranges(skeleton.as_mut().unwrap_or(&mut tree), functions);
    shared.files.add_missing(&mut lines, &mut shared.line_strings);
    let lists_public_names = node.number(Key::NameTableKind) == GNU_NAME_TABLES;
    Ok(FinishedUnit { tree, skeleton, lines, is_c, lists_public_names })
}
