//! The assembly printer: writes assembly for GNU `as`.
//!
//! Threads print functions one at a time, with `function`. Then `module` puts them together with the variables, and
//! `file` adds what every file needs. All of them write through `directives`.

mod address_table;
pub(crate) mod debug_info;
mod directives;
pub(crate) mod file;
mod function;
mod module;
mod stack_maps;
mod stand_ins;

pub use self::function::print_function;
pub use self::module::write_assembly;
pub use self::stack_maps::has_stack_maps;
