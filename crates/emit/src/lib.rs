//! dagr's output: an ELF object, or assembly that makes an equivalent one.

mod aliases;
mod assembly;
mod data;
mod debug_text;
mod dialect;
mod elf_object;
mod exceptions;
mod external;
mod names;
mod notes;
mod sections;
mod statements;
mod unwind;

use dagr_machine::{AsmOperand, Cfi, Code, Opcode, Operand, PReg};
pub use object::{Architecture, elf};

pub use self::assembly::{print_function, write_assembly};
pub use self::data::*;
pub use self::elf_object::write_object;
pub use self::external::{assemble, is_from_assembler};
pub use self::names::Names;
pub use self::statements::{changes_symbols, needs_whole_assembly, without_marks};

/// An object is held in memory whole.
const MAX_OBJECT_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// No address is filled in at run time, so constants that hold addresses can be read-only.
    pub is_static: bool,
    /// The object may become part of a shared library, where code needs local aliases of exported symbols.
    pub may_be_shared: bool,
    /// Each has a section to itself, which the linker can drop.
    pub function_sections: bool,
    pub data_sections: bool,
    /// Lists the symbols whose addresses matter, so that the linker may fold the others.
    pub lists_compared: bool,
    /// Larger variables go where they do not push others out of the code's reach.
    pub reach: u64,
    pub dwarf_version: u16,
}

/// What is being written, and how.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub format: &'a ObjectFormat,
    pub module: &'a dagr_ir::Module<'a>,
    pub options: Options,
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_dirs: &'a [std::path::PathBuf],
}

impl Context<'_> {
    fn dwarf(self, routines: &DebugFunctions, is_assembly: bool) -> dagr_ir::Result<dagr_debug::Dwarf> {
        let (version, has_thread_locals) = (self.options.dwarf_version, self.format.thread_offset.is_some());
        dagr_debug::write(self.module, routines, dagr_debug::Settings { version, is_assembly, has_thread_locals })
    }
}

/// The functions that have debug information, in order.
pub type DebugFunctions = [(dagr_ir::GlobalId, dagr_debug::FunctionInfo)];

/// What the output formats need to know of a target.
pub struct ObjectFormat {
    pub architecture: Architecture,
    pub elf_flags: u32,
    /// The command for GNU `as`.
    pub assembler: &'static str,
    /// What makes it take every instruction that it knows.
    pub assembler_flags: &'static [&'static str],
    /// What assembly starts with.
    pub preamble: &'static str,
    /// For a file that gets no such flags, the directives that allow dagr's own instructions, and those of users too.
    pub instruction_sets: [&'static str; 2],
    pub function_align: u32,
    /// For a function that is to be small.
    pub min_function_align: u32,
    /// What its longest jump spans.
    pub max_function_mebibytes: usize,
    pub loop_align: u32,
    /// What goes between functions.
    pub code_fill: u8,
    /// The local symbol that tells linkers and disassemblers where instructions start.
    pub code_symbol: Option<&'static str>,
    /// The names that [`Symbol::OfTarget`](dagr_machine::Symbol::OfTarget) numbers.
    pub target_symbols: &'static [&'static str],
    /// The ELF number for the kind of a relocation in code.
    pub relocation_type: fn(u16) -> u32,
    /// The relocations for data of 1, 2, 4 and 8 bytes. Every target has the relative one of 4.
    pub absolute: [Option<u32>; 4],
    pub relative: [Option<u32>; 4],
    /// Its DWARF number, and how to find the caller at a function's first instruction.
    pub return_address: u16,
    pub initial_cfi: &'static [Cfi],
    /// What marks a section that may be far from the code.
    pub far_flag: u32,
    pub register_number: fn(PReg) -> u16,
    /// How debug information says where a thread-local is: a relocation, its suffix in assembly, and an addend.
    pub thread_offset: Option<(u32, &'static str, i64)>,
    /// The property that tells the linker how control flow is protected, and the module's flag for each of its bits.
    pub properties: Option<(u32, &'static [&'static str])>,
    /// Appends an instruction's lines. For a jump, the operand is its block.
    pub print: fn(Opcode, &[Operand], &Names, &mut String) -> std::fmt::Result,
    /// Appends an argument of inline assembly.
    pub print_argument: fn(Shown, &Names, &mut String) -> std::fmt::Result,
}

/// An argument of inline assembly that is no label.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub argument: AsmOperand,
    pub modifier: Option<char>,
    pub operands: &'a [Operand],
    pub is_intel: bool,
}

/// What has been made of one global. `F` is a function's machine code, or its assembly.
#[derive(Default)]
pub enum Definition<F = Code> {
    /// It is defined elsewhere, or is only a note to the compiler.
    #[default]
    None,
    Function(F),
    /// A function with inline assembly, which only the assembler can turn into bytes.
    Assembly(String),
    Variable(Data),
    /// For an ifunc, the address is that of its resolver.
    Alias(Address),
    /// The list of constructors or of destructors.
    Initializers(Vec<Initializer>),
}

#[derive(Clone, Copy, Debug)]
pub struct Initializer {
    pub priority: u32,
    pub function: Address,
    /// That of the variable which it is for.
    pub comdat: Option<u32>,
}
