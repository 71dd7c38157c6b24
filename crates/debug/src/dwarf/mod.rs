//! Writes a module's DWARF. Each compile unit describes all that it refers to, so none depends on another.

mod entries;
mod files;
mod functions;
mod globals;
mod sections;
mod types;
mod unit;

use dagr_ir::{Field, GlobalId, Key, Module, Node, Result};
use gimli::Encoding;
use gimli::constants::*;
use gimli::write::{self, AttributeValue};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::files::Files;
pub use self::sections::{Fixup, FixupTarget, Section, Settings};
use self::unit::{Shared, Unit};
use crate::function_info::FunctionInfo;
use crate::metadata::{is_emitted_unit, member_nodes};

/// `DW_LANG_C17`, which is newer than DWARF 5.
const C17: DwLang = DwLang(0x2c);

pub struct Dwarf {
    pub sections: Vec<Section>,
    /// For assembly, whose line table is left to the assembler.
    pub files: Files,
}

pub fn write(module: &Module, functions: &[(GlobalId, FunctionInfo)], settings: Settings) -> Result<Dwarf> {
    let mut shared = Shared {
        module,
        settings,
        data_layout: module.types.data_layout,
        dwarf: write::Dwarf::new(),
        files: Files::new(settings.version),
        symbols: Vec::new(),
        globals: module.debug.attachments.iter().copied().collect(),
        strings: FxHashMap::default(),
    };
    let mut by_unit = FxHashMap::<_, Vec<_>>::default();
    for (id, info) in functions {
        by_unit.entry(info.unit).or_default().push((*id, info));
    }
    for &id in &module.debug.units {
        let node = module.node(id)?;
        if is_emitted_unit(&node) {
            write_unit(&mut shared, &node, &by_unit.remove(&id).unwrap_or_default())?;
        }
    }
    let sections = sections::serialize(&mut shared.dwarf, &shared.symbols, shared.data_layout, settings)?;
    Ok(Dwarf { sections, files: shared.files })
}

fn write_unit(shared: &mut Shared, node: &Node, functions: &[(GlobalId, &FunctionInfo)]) -> Result<()> {
    let module = shared.module;
    let Settings { version, is_assembly, .. } = shared.settings;
    let encoding =
        Encoding { format: gimli::Format::Dwarf32, version, address_size: shared.data_layout.pointer_bytes() as u8 };
    let file = node.link(Key::File).map(|id| module.node(id)).transpose()?;
    let file_field = |key| file.as_ref().map_or(Field::Absent, |file| file.field(key));
    let language = DwLang(node.number(Key::Language) as u16);
    let program = shared.files.start_program(module, node.link(Key::File), encoding, is_assembly, &mut shared.dwarf)?;
    let mut unit = Unit {
        shared,
        unit: write::Unit::new(encoding, program),
        is_c: matches!(language, DW_LANG_C89 | DW_LANG_C | DW_LANG_C99 | DW_LANG_C11 | C17 | DW_LANG_ObjC),
        entries: FxHashMap::default(),
        unfilled: Vec::new(),
        abstract_subprograms: FxHashSet::default(),
    };

    let root = unit.unit.root();
    unit.set_string(root, DW_AT_producer, node.field(Key::Producer));
    unit.set(root, DW_AT_language, AttributeValue::Language(language));
    unit.set_string(root, DW_AT_name, file_field(Key::Name));
    unit.set_string(root, DW_AT_comp_dir, file_field(Key::Directory));
    unit.add_functions(functions)?;
    unit.add_globals(node.field(Key::Globals))?;
    for key in [Key::Enums, Key::RetainedTypes, Key::Imports] {
        for member in member_nodes(module, node.field(key))? {
            unit.entry(member)?;
        }
    }
    unit.fill_all()?;

    let mut unit = unit.unit;
    // A unit refers to its line table only if that has something in it.
    if unit.line_program.is_empty() {
        unit.line_program.begin_sequence(None);
        unit.line_program.end_sequence(0);
    }
    shared.files.add_missing(&mut unit.line_program, &mut shared.dwarf);
    shared.dwarf.units.add(unit);
    Ok(())
}
