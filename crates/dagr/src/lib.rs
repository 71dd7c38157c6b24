//! A fast code generator: LLVM IR in, machine code out, with no LLVM inside.
//!
//! [Read](Module::read) or [build] a [`Module`]. Then ask it for an [object](Module::object) or for
//! [assembly](Module::assembly), or add it to a [`Jit`] and call it.
//!
//! Errors are values, nothing is printed, and any number of threads may use the library at once.

#![warn(missing_docs)]

pub mod build;
mod compile;
mod diagnostics;
mod error;
mod explain;
mod jit;
mod job;
mod locate;
mod module;
mod module_flags;
mod optimizer;
mod options;
mod pipeline;
mod print;
mod report;
mod stopwatch;
mod subtarget;

pub use dagr_jit::{Location, StackMap};
pub use error::{Error, Result, SourceLine, Warning};
pub use explain::Explanation;
pub use jit::{Function, Jit, Loaded};
pub use module::Module;
pub use options::{CodeModel, FramePointer, Fusion, Inspection, Options};
#[doc(hidden)]
pub use pipeline::print_after_names;

/// Runs the README's example.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
