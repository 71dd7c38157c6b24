//! The choices that a module leaves open.

use std::num::NonZero;
use std::path::PathBuf;

use crate::{Error, Result, Warning};

/// How a module is compiled. Start from the default, and change what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Such as `aarch64-linux-gnu`. By default it is the module's, or else the host's.
    ///
    /// For a target with another pointer size or byte order, read the module with
    /// [`read_for`](crate::Module::read_for).
    pub triple: Option<String>,
    /// A processor whose features every function may use, such as `x86-64-v3` or `native`.
    pub cpu: Option<String>,
    /// Changes to those, such as `+avx2,-fma`.
    pub features: String,
    /// On by default. Without it, compiling is faster and debugging easier.
    pub optimize: bool,
    /// Runs dagr's own optimizer first, for IR that no other has been through.
    ///
    /// By default only the [`Jit`](crate::Jit) does, and not without [`optimize`](Self::optimize), for a module of
    /// small functions that do not call each other, or for one that the optimizer would refuse.
    pub optimize_ir: Option<bool>,
    /// On by default. Without it, the optimizer vectorizes only the loops whose hints ask for that.
    pub vectorizes_loops: bool,
    /// The code is for an executable at a fixed address. By default it is position-independent.
    pub is_static: bool,
    /// By default it is the module's, or else the target's usual one.
    pub code_model: Option<CodeModel>,
    /// Each function has a section to itself, which the linker can drop.
    pub function_sections: bool,
    /// The same for each variable.
    pub data_sections: bool,
    /// For the functions that do not say.
    pub frame_pointer: FramePointer,
    /// When a product and a sum may be one instruction.
    pub fusion: Fusion,
    /// `unreachable` traps.
    pub traps_unreachable: bool,
    /// It does so even after a call that does not return. On by default.
    pub traps_after_calls: bool,
    /// An object lists the symbols whose addresses matter, so that the linker may fold equal functions.
    pub lists_significant_addresses: bool,
    /// Thread-locals of shared libraries are found through descriptors.
    pub uses_tls_descriptors: bool,
    /// On x86-64, the linker may rewrite the instructions that load from the global offset table. It may by default.
    pub relaxes_relocations: bool,
    /// From 2 to 5. By default it is the module's, or else 4.
    pub dwarf_version: Option<u16>,
    /// The object's sections of debug information are compressed with zlib.
    pub compresses_debug_info: bool,
    /// Splits DWARF, which must be of version 5. Debuggers look for most of it in the file with this name.
    pub split_dwarf_file: Option<PathBuf>,
    /// Where to write that file. Without this, its sections stay in the object, and the linker leaves them out.
    pub split_dwarf_output: Option<PathBuf>,
    /// A file to write with a line for each function: its name, the bytes of its frame, and `static` or `dynamic`.
    pub stack_usage_file: Option<PathBuf>,
    /// Where `.include` and `.incbin` in inline assembly look, after the working directory.
    pub include_dirs: Vec<PathBuf>,
    /// By default, [as many as are useful](crate::Module::useful_threads). The output does not depend on it.
    pub threads: Option<NonZero<usize>>,
    /// Is given each warning, such as that a feature is unknown.
    pub on_warning: fn(&str),
    /// If there is one, it is given the warnings that the module asks for, in place of `on_warning`.
    pub on_source_warning: Option<fn(&Warning)>,
    #[doc(hidden)]
    pub inspection: Inspection,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            triple: None,
            cpu: None,
            features: String::new(),
            optimize: true,
            optimize_ir: None,
            vectorizes_loops: true,
            is_static: false,
            code_model: None,
            function_sections: false,
            data_sections: false,
            frame_pointer: FramePointer::None,
            fusion: Fusion::WhereAllowed,
            traps_unreachable: false,
            traps_after_calls: true,
            lists_significant_addresses: false,
            uses_tls_descriptors: false,
            relaxes_relocations: true,
            dwarf_version: None,
            compresses_debug_info: false,
            split_dwarf_file: None,
            split_dwarf_output: None,
            stack_usage_file: None,
            include_dirs: Vec::new(),
            threads: None,
            on_warning: |_| {},
            on_source_warning: None,
            inspection: Inspection::default(),
        }
    }
}

impl Options {
    /// Sets a field by its name, from text. A truth value is `true` or `false`, and a variant is in lower case with `_`
    /// between its words. `include_dirs` gets one more folder each time.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let invalid = || Error::new(format_args!("the option `{name}` cannot be `{value}`"));
        let truth = || value.parse::<bool>().map_err(|_| invalid());
        match (name, value) {
            ("triple", _) => self.triple = Some(value.into()),
            ("cpu", _) => self.cpu = Some(value.into()),
            ("features", _) => self.features = value.into(),
            ("optimize", _) => self.optimize = truth()?,
            ("optimize_ir", _) => self.optimize_ir = Some(truth()?),
            ("vectorizes_loops", _) => self.vectorizes_loops = truth()?,
            ("is_static", _) => self.is_static = truth()?,
            ("code_model", "small") => self.code_model = Some(CodeModel::Small),
            ("code_model", "medium") => self.code_model = Some(CodeModel::Medium),
            ("code_model", "large") => self.code_model = Some(CodeModel::Large),
            ("code_model", "kernel") => self.code_model = Some(CodeModel::Kernel),
            ("function_sections", _) => self.function_sections = truth()?,
            ("data_sections", _) => self.data_sections = truth()?,
            ("frame_pointer", "none") => self.frame_pointer = FramePointer::None,
            ("frame_pointer", "non_leaf") => self.frame_pointer = FramePointer::NonLeaf,
            ("frame_pointer", "all") => self.frame_pointer = FramePointer::All,
            ("fusion", "never") => self.fusion = Fusion::Never,
            ("fusion", "where_allowed") => self.fusion = Fusion::WhereAllowed,
            ("fusion", "always") => self.fusion = Fusion::Always,
            ("traps_unreachable", _) => self.traps_unreachable = truth()?,
            ("traps_after_calls", _) => self.traps_after_calls = truth()?,
            ("lists_significant_addresses", _) => self.lists_significant_addresses = truth()?,
            ("uses_tls_descriptors", _) => self.uses_tls_descriptors = truth()?,
            ("relaxes_relocations", _) => self.relaxes_relocations = truth()?,
            ("dwarf_version", "2" | "3" | "4" | "5") => self.dwarf_version = value.parse().ok(),
            ("compresses_debug_info", _) => self.compresses_debug_info = truth()?,
            ("split_dwarf_file", _) => self.split_dwarf_file = Some(value.into()),
            ("split_dwarf_output", _) => self.split_dwarf_output = Some(value.into()),
            ("stack_usage_file", _) => self.stack_usage_file = Some(value.into()),
            ("include_dirs", _) => self.include_dirs.push(value.into()),
            ("threads", _) => self.threads = Some(value.parse().map_err(|_| invalid())?),
            ("code_model" | "frame_pointer" | "fusion" | "dwarf_version", _) => return Err(invalid()),
            _ => return Err(Error::new(format_args!("there is no option `{name}`"))),
        }
        Ok(())
    }
}

/// How far apart code and data may be, as the target's ABI defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodeModel {
    /// All is within 2 GiB.
    Small,
    /// On x86-64, large variables may be anywhere.
    Medium,
    /// Code and variables may be anywhere.
    Large,
    /// On x86-64, all is within the top 2 GiB.
    Kernel,
}

/// Which functions keep a frame pointer although they could do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FramePointer {
    /// No function does.
    None,
    /// Those that make calls.
    NonLeaf,
    /// Every function does.
    All,
}

/// When a product and a sum may be rounded only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// Not for `llvm.fmuladd`.
    Never,
    /// For `llvm.fmuladd`, and where both have the flag `contract`.
    WhereAllowed,
    /// Wherever the processor can.
    Always,
}

/// For those who work on dagr. It is no part of the stable interface.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    pub time_passes: bool,
    pub stats: bool,
    pub rewrite_limit: Option<u64>,
    /// The names of passes or of stages.
    pub print_after: Vec<String>,
    pub verify: bool,
    /// Is given what the others print.
    pub print: Option<fn(&str)>,
}

impl Inspection {
    pub(crate) fn say(&self, text: &str) {
        if let Some(print) = self.print {
            print(text);
        }
    }

    pub(crate) fn prints_after(&self, name: &str) -> bool {
        self.print_after.iter().any(|wanted| wanted == name)
    }

    pub(crate) fn looks_between_passes(&self) -> bool {
        self.verify || !self.print_after.is_empty()
    }
}
