//! The object writer: makes a relocatable ELF file, of either class and in either byte order.
//!
//! Everything is placed in its section first, and then the symbols and the relocations are added. The functions with
//! inline assembly go through GNU `as`, whose object is merged in.

mod address_table;
mod addrsig;
mod contents;
mod debug_info;
mod fields;
mod groups;
mod import;
mod placement;
mod relocations;
mod serialize;
mod stack_maps;
mod symbol_table;
mod unwind_tables;
mod writer;

use cranelift_entity::EntityRef;
use dagr_ir::{GlobalId, Result};

pub(crate) use self::contents::SectionId;
pub(crate) use self::debug_info::split_dwarf_object;
use self::writer::Writer;
use crate::asm::debug_info::annotate;
use crate::asm::file::{self, Audience};
use crate::context::{Context, FunctionInfos};
use crate::definition::Definition;
use crate::gnu_as::{self, LocalLabels};
use crate::notes;

/// `definitions` has an entry for each global.
pub fn write_object(
    context: Context,
    definitions: &[Definition],
    function_infos: &mut FunctionInfos,
) -> Result<Vec<u8>> {
    let order = context.module.in_order();
    placement::check_size(context, definitions)?;
    let assembled = assemble_inline_asm(context, definitions, &order, function_infos)?;

    let mut writer = Writer::new(context, definitions);
    for &id in &order {
        writer.place(id)?;
    }
    let imported_relocations = match assembled {
        Some(object) => writer.import(&object)?,
        None => Vec::new(),
    };
    for &id in &order {
        writer.place_alias(id)?;
    }
    for &id in &order {
        writer.add_symbol_and_relocations(id)?;
    }
    writer.add_imported_relocations(&imported_relocations);
    writer.add_unwind_tables(&order);
    writer.add_stack_maps(&order);
    for note in notes::all(context) {
        writer.append(note.section, &note.bytes, note.align);
    }
    if context.module.has_debug_info() {
        writer.add_debug_info(function_infos)?;
    }
    if context.options.emits_addrsig {
        writer.add_addrsig();
    }
    writer.add_groups();
    Ok(writer.finish())
}

/// The object that GNU `as` makes of the module-level assembly and of the functions with inline assembly, if any.
fn assemble_inline_asm(
    context: Context,
    definitions: &[Definition],
    order: &[GlobalId],
    function_infos: &mut FunctionInfos,
) -> Result<Option<Vec<u8>>> {
    let mut functions = String::new();
    for &id in order {
        let Definition::Assembly(text) = &definitions[id.index()] else { continue };
        match function_infos.binary_search_by_key(&id, |(function, _)| *function) {
            Ok(index) => annotate(id, text, &mut function_infos[index].1, None, &mut functions),
            Err(_) => functions.push_str(text),
        }
    }
    let has_module_asm = context.module.assembly.iter().any(|(text, _)| !text.trim_ascii().is_empty());
    if functions.is_empty() && !has_module_asm {
        return Ok(None);
    }
    let text = file::finish(context, &functions, Audience::Assembler)?;
    gnu_as::assemble(context, &text, LocalLabels::Keep).map(Some)
}
