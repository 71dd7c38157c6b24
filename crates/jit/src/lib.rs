//! The JIT's run-time linker: links ELF objects into the running process, and takes them out again.
//!
//! A [`Linker`] has a `namespace` of symbols, and loads each object as an [`Image`], which owns its `memory` and keeps
//! alive the images that it refers to. Loading goes through `layout`, `resolve` and `relocate`, and then tells the
//! unwinder, `gdb` and `perf` of the new code. A function that is bound late is called through its `slot`. Only `host`
//! knows the processor.

#![expect(unsafe_code, reason = "it makes code, and runs it")]

mod entry;
mod error;
mod gdb;
mod host;
mod image;
mod late_binding;
mod layout;
mod linker;
mod memory;
mod namespace;
mod object_file;
mod perf;
mod process;
mod relocate;
mod resolve;
mod slot;
mod stack_maps;
mod startup;
mod thread_locals;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::entry::call_as_main;
pub use self::error::{Error, Result};
pub use self::host::check_host;
pub use self::image::Image;
pub use self::linker::Linker;
pub use self::memory::Placement;
pub use self::stack_maps::{Location, StackMap};

/// No invariant of this crate is broken by a panic under a lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Unlike what is leaked, it is not reported by a leak checker.
pub fn keep_until_exit(value: impl Send + 'static) {
    static KEPT: Mutex<Vec<Box<dyn Send>>> = Mutex::new(Vec::new());
    lock(&KEPT).push(Box::new(value));
}
