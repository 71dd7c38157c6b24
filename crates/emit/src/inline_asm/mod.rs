//! Inline assembly, which users write for LLVM's assembler and dagr gives to GNU `as`.
//!
//! It takes two steps. `print` writes each function by itself, with `markers` around the user's text. Then `translate`
//! makes one pass over the module, in which macros and numbering are known, and respells that text with the help of the
//! target's `dialect`. `symbol_effects` decides whether the rest of the module must go through the assembler too.

pub(crate) mod dialect;
pub mod lexer;
pub(crate) mod markers;
pub(crate) mod print;
mod symbol_effects;
pub(crate) mod translate;

pub use self::markers::without_markers;
pub use self::symbol_effects::{changes_symbols, needs_whole_assembly};
