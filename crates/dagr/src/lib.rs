//! A fast code generator: LLVM IR in, machine code out, with no LLVM inside.
//!
//! [Read](Module::read) a [`Module`], and ask it for an [object](Module::object) or for [assembly](Module::assembly).
//! Errors are values, nothing is printed, and any number of threads may use the library at once.

#![warn(missing_docs)]

mod compile;
mod error;
mod module;
mod options;
mod pipeline;
mod report;

pub use error::*;
pub use module::*;
pub use options::*;
