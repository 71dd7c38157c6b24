//! The JIT's run-time linker: links ELF objects into the running process, and takes them out again.
//!
//! A [`Linker`] has a `namespace` of symbols, and loads each object as an [`Image`], which owns its memory and keeps
//! alive the images that it refers to. Loading goes through `layout`, `resolve` and `relocate`, and then tells the
//! unwinder, `gdb` and `perf` of the new code. Only `host` knows the processor.

#![expect(unsafe_code, reason = "it makes code, and runs it")]

mod entry;
mod error;
mod gdb;
mod host;
mod image;
mod layout;
mod linker;
mod memory;
mod namespace;
mod object_file;
mod perf;
mod process;
mod relocate;
mod resolve;
mod startup;
mod thread_locals;
mod unwinder;

pub use self::entry::call_as_main;
pub use self::error::{Error, Result};
pub use self::host::check_host;
pub use self::image::Image;
pub use self::linker::Linker;
