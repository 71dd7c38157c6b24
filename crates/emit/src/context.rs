//! The inputs of emission: the module, the target's object format, and the options.

use std::path::PathBuf;

use dagr_debug::{Dwarf, FunctionInfo};
use dagr_ir::{DataLayout, GlobalId, Module, Result};

use crate::object_format::ObjectFormat;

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
    pub dwarf_version: u16,
}

/// What is being written, and how.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub format: &'a ObjectFormat,
    pub module: &'a Module<'a>,
    pub options: Options,
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_dirs: &'a [PathBuf],
}

/// The debug information of the functions that have any, in the module's order.
pub type FunctionInfos = [(GlobalId, FunctionInfo)];

impl Context<'_> {
    pub(crate) fn data_layout(self) -> DataLayout {
        self.module.types.data_layout
    }

    pub(crate) fn pointer_bytes(self) -> u8 {
        self.data_layout().pointer_bytes() as u8
    }

    pub(crate) fn dwarf(self, functions: &FunctionInfos, is_assembly: bool) -> Result<Dwarf> {
        let settings = dagr_debug::Settings {
            version: self.options.dwarf_version,
            is_assembly,
            has_thread_locals: self.format.dtp_offset.is_some(),
        };
        dagr_debug::write(self.module, functions, settings)
    }
}
