//! The inputs of emission: the module, the target's object format, and the options.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dagr_debug::{Dwarf, FunctionInfo};
use dagr_ir::{DataLayout, GlobalId, Module, Result, fail};

use crate::elf_writer::split_dwarf_object;
use crate::object_format::{ObjectFormat, Unrelaxed};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// No address is filled in at run time, so constants that hold addresses can be read-only.
    pub is_static: bool,
    /// The object may become part of a shared library, where code needs local aliases of exported symbols.
    pub may_be_shared: bool,
    /// Each function, or each variable, has a section to itself, which the linker can drop.
    pub function_sections: bool,
    pub data_sections: bool,
    /// Writes the address-significance table, which lets the linker fold identical code safely.
    pub emits_addrsig: bool,
    /// Larger variables go in the large data sections, where they do not push others out of the code's reach.
    pub large_data_threshold: u64,
    /// The code reaches nothing outside its own section by a distance, so constants and jump tables go in there.
    pub has_far_data: bool,
    /// Otherwise the format's [`Unrelaxed`](crate::Unrelaxed) applies.
    pub relaxes_relocations: bool,
    pub dwarf_version: u16,
    pub compresses_debug_info: bool,
}

/// What is being written, and how.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub format: &'a ObjectFormat,
    pub module: &'a Module<'a>,
    pub options: Options,
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_dirs: &'a [PathBuf],
    /// The name by which debuggers are to find split DWARF, and the file to write it to in place of the object.
    pub split_dwarf_file: Option<&'a Path>,
    pub split_dwarf_output: Option<&'a Path>,
}

/// The debug information of the functions that have any, in the module's order.
pub type FunctionInfos = [(GlobalId, FunctionInfo)];

impl Context<'_> {
    pub(crate) fn data_layout(self) -> DataLayout {
        self.module.types.data_layout
    }

    /// `None` unless relocations are to be kept from being relaxed.
    pub(crate) fn unrelaxed(self) -> Option<Unrelaxed> {
        if self.options.relaxes_relocations { None } else { self.format.unrelaxed }
    }

    pub(crate) fn pointer_bytes(self) -> u8 {
        self.data_layout().pointer_bytes() as u8
    }

    pub(crate) fn dwarf(self, functions: &FunctionInfos, is_assembly: bool) -> Result<Dwarf> {
        let settings = dagr_debug::Settings {
            version: self.options.dwarf_version,
            is_assembly,
            has_thread_locals: self.format.dtp_offset.is_some(),
            split_file: self.split_dwarf_file.map(|name| name.as_os_str().as_bytes()),
        };
        let mut dwarf = dagr_debug::write(self.module, functions, settings)?;
        if self.split_dwarf_output.is_some() && !is_assembly {
            let split: Vec<_> = dwarf.sections.extract_if(.., |section| section.name.ends_with(".dwo")).collect();
            self.write_split_dwarf(&split_dwarf_object(self, &split))?;
        }
        Ok(dwarf)
    }

    /// Writes the file for split DWARF, if one is wanted. Any object that has those sections will do.
    pub fn write_split_dwarf(self, object: &[u8]) -> Result<()> {
        if let Some(path) = self.split_dwarf_output
            && let Err(error) = std::fs::write(path, object)
        {
            fail!(0, "cannot write {}: {error}", path.display());
        }
        Ok(())
    }
}
