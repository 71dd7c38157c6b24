//! Prints a whole module: its variables and aliases around the functions that are already text, and then its notes.

use std::fmt::{self, Write};

use cranelift_entity::EntityRef;
use dagr_ir::{Global, GlobalId, Linkage, Result};
use dagr_machine::{Address, Data};
use object::elf;

use super::debug_info;
use super::directives::{Printer, variant_of};
use super::file::{self, Audience};
use crate::context::{Context, FunctionInfos};
use crate::definition::{Definition, Structor};
use crate::notes;
use crate::quoting::{escaped, quoted};
use crate::sections::{Section, SectionKind, stored_size, variable_align};
use crate::symbols::{symbol_name, symbol_type};

/// `definitions` has an entry for each global. A file that is for the user gets no flags for the assembler.
pub fn write_assembly(
    context: Context,
    definitions: &[Definition<String>],
    function_infos: &mut FunctionInfos,
    is_for_user: bool,
) -> Result<Vec<u8>> {
    let dwarf = context.dwarf(function_infos, true)?;
    let mut text = String::new();
    let mut printer = Printer::new(context, GlobalId::from_u32(0), &mut text);
    printer.module(definitions, function_infos, &dwarf).expect("strings grow");
    file::finish(context, &text, if is_for_user { Audience::User } else { Audience::Assembler })
}

impl Printer<'_> {
    fn module(
        &mut self,
        definitions: &[Definition<String>],
        function_infos: &mut FunctionInfos,
        dwarf: &dagr_debug::Dwarf,
    ) -> fmt::Result {
        let module = self.context.module;
        if let Some(name) = &module.source_filename
            && !name.contains(&0)
        {
            writeln!(self.out, "\t.file {}", quoted(name))?;
        }
        debug_info::declare_files(&dwarf.files, self.out)?;
        self.note_sections_of_functions();
        let mut function_infos = function_infos.iter_mut().peekable();
        for id in module.in_order() {
            self.names.function = id;
            let info = function_infos.next_if(|(function, _)| *function == id);
            match (&definitions[id.index()], info) {
                (Definition::Function(text), Some((_, info))) => {
                    debug_info::annotate(id, text, info, Some(&dwarf.files), self.out);
                }
                _ => self.definition(id, definitions)?,
            }
        }
        self.notes()?;
        self.finish_stack_maps()?;
        debug_info::print_sections(self, &dwarf.sections)
    }

    /// Functions were printed with no knowledge of the others, so theirs must be the first variant of a named section.
    fn note_sections_of_functions(&mut self) {
        for global in self.context.module.globals.values() {
            if let Some(name) = &global.section
                && global.function().is_some()
                && global.is_emitted()
            {
                self.section_variants.insert(name.to_vec(), vec![(SectionKind::Text, false)]);
            }
        }
    }

    fn definition(&mut self, id: GlobalId, definitions: &[Definition<String>]) -> fmt::Result {
        let module = self.context.module;
        let global = &module.globals[id];
        match &definitions[id.index()] {
            Definition::None if global.definition.is_some() => Ok(()),
            Definition::None => self.declare(global, None),
            Definition::Function(text) | Definition::Assembly(text) => self.out.write_str(text),
            Definition::Variable(data) if global.linkage == Linkage::Common && global.tls.is_none() => {
                self.common_variable(global, data)
            }
            Definition::Variable(data) => self.variable(global, data),
            Definition::Alias(address) => self.alias(global, symbol_type(module, definitions, id), *address),
            Definition::Structors(structors) => self.structors(global, structors),
        }
    }

    fn common_variable(&mut self, global: &Global, data: &Data) -> fmt::Result {
        let align = variable_align(self.context, global);
        self.declare(global, None)?;
        writeln!(self.out, "\t.comm {},{},{align}", escaped(&symbol_name(global)), data.size.max(1))
    }

    fn variable(&mut self, global: &Global, data: &Data) -> fmt::Result {
        let section = Section::of_variable(self.context, global, data);
        if let Some(name) = &global.section {
            let variants = self.section_variants.entry(name.to_vec()).or_default();
            if !variants.contains(&variant_of(&section)) {
                variants.push(variant_of(&section));
            }
        }
        self.switch_section(&section, variable_align(self.context, global).max(section.kind.min_align()))?;
        self.declare(global, Some("object"))?;
        writeln!(self.out, "\t.size {},{}", self.names.own(), data.size)?;
        writeln!(self.out, "{}:", self.names.own())?;

        self.data(data)?;
        let zeros = stored_size(global, data) - data.bytes.len() as u64;
        if zeros > 0 {
            writeln!(self.out, "\t.zero {zeros}")?;
        }
        self.define_local_alias()
    }

    fn alias(&mut self, global: &Global, symbol_type: u8, address: Address) -> fmt::Result {
        let type_name = match symbol_type {
            elf::STT_GNU_IFUNC => "gnu_indirect_function",
            elf::STT_FUNC => "function",
            _ => "object",
        };
        self.declare(global, Some(type_name))?;
        let value = self.expression(address);
        writeln!(self.out, "\t.set {},{value}", self.names.own())
    }

    fn structors(&mut self, list: &Global, structors: &[Structor]) -> fmt::Result {
        let size = self.context.pointer_bytes();
        for &structor in structors {
            self.switch_section(&Section::of_structor(list, structor), size.into())?;
            self.value(size, self.expression(structor.function))?;
        }
        Ok(())
    }

    fn notes(&mut self) -> fmt::Result {
        for note in notes::all(self.context) {
            if *note.section.name == *notes::COMMENT_SECTION.as_bytes() {
                for producer in note.bytes.split(|&byte| byte == 0).filter(|producer| !producer.is_empty()) {
                    writeln!(self.out, "\t.ident {}", quoted(producer))?;
                }
            } else {
                self.switch_section(&note.section, note.align)?;
                self.bytes(&note.bytes)?;
            }
        }
        Ok(())
    }
}
