//! Emission: writes a compiled module as an ELF object, or as assembly that makes an equivalent one.
//!
//! - `object_format` is what a target tells this crate. The size of a pointer and the byte order come from the module's
//!   data layout.
//! - `definition` is what the pipeline hands over for each global, and `constants` makes that of an initializer.
//! - `symbols`, `sections`, `notes`, `eh`, `entry_data` and `stack_maps` decide what goes in the file, for both kinds
//!   of output alike.
//! - `elf_writer` is the object writer, and `asm` is the assembly printer.
//! - `inline_asm` prepares the user's assembly for the external assembler, which `gnu_as` runs.

mod asm;
mod constants;
mod context;
mod definition;
mod eh;
mod elf_writer;
mod entry_data;
mod gnu_as;
pub mod inline_asm;
mod names;
mod notes;
mod object_format;
mod quoting;
mod sections;
mod stack_maps;
mod symbols;

pub use object::elf;

pub use self::asm::{has_stack_maps, print_function, write_assembly};
pub use self::context::{Context, FunctionInfos, Options};
pub use self::definition::{Definition, Structor};
pub use self::elf_writer::write_object;
pub use self::entry_data::read_entry_data;
pub use self::gnu_as::{LocalLabels, assemble, is_from_assembler};
pub use self::inline_asm::dialect::{AsmDialect, plain_dialect};
pub use self::names::Names;
pub use self::object_format::{AddressTable, AsmOperandUse, DtpOffset, GnuProperty, ObjectFormat, Unrelaxed};
