//! Links x86-64 ELF objects into the running process, and takes them out again.
//!
//! A [`Linker`] knows the names. An [`Image`] owns its memory, and keeps alive the images that it refers to.

#![expect(unsafe_code, reason = "it makes code, and runs it")]

mod entry;
mod image;
mod layout;
mod memory;
mod observers;
mod process;
mod relocate;
mod startup;
mod thread_locals;

use std::ffi::{CString, OsStr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

pub use self::entry::call_as_main;
pub use self::image::Image;
use self::process::Library;
use self::thread_locals::ThreadLocal;

/// Each holds words for the user.
#[derive(Debug)]
pub enum Error {
    /// A whole message.
    Failed(String),
    /// The name of something that a valid module may have, and the JIT lacks.
    Unsupported(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// What a name stands for.
#[derive(Clone)]
enum Target {
    Address(usize),
    ThreadLocal(ThreadLocal),
}

#[derive(Default)]
struct Names {
    /// The images that export each name, oldest first. One that is dropped takes itself out.
    exports: FxHashMap<Box<[u8]>, Vec<Weak<Image>>>,
    given: FxHashMap<Box<[u8]>, usize>,
    libraries: Vec<Library>,
    writes_perf_map: bool,
}

/// Its clones share their names.
#[derive(Clone, Default)]
pub struct Linker(Arc<Mutex<Names>>);

impl Linker {
    /// No image may be dropped while this is held, since that takes it too.
    fn names(&self) -> MutexGuard<'_, Names> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn define(&self, name: &[u8], address: usize) {
        self.names().given.insert(name.into(), address);
    }

    /// # Safety
    /// The library's constructors run.
    pub unsafe fn load_library(&self, path: &OsStr) -> Result<()> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(path) }?;
        self.names().libraries.push(library);
        Ok(())
    }

    pub fn write_perf_map(&self) {
        self.names().writes_perf_map = true;
    }

    /// Its constructors have not run yet.
    pub fn load(&self, object: Vec<u8>) -> Result<Arc<Image>> {
        let image = Arc::new(Image::link(self, object)?);
        let mut names = self.names();
        image.names().for_each(|name| names.exports.entry(name.into()).or_default().push(Arc::downgrade(&image)));
        Ok(image)
    }

    /// The newest image that exports a name.
    fn exporter(&self, name: &[u8]) -> Option<Arc<Image>> {
        self.names().exports.get(name)?.iter().rev().find_map(Weak::upgrade)
    }

    /// What no image exports: it has been given, or is in a library.
    fn find_outside(&self, name: &[u8], is_thread_local: bool) -> Option<Target> {
        let names = self.names();
        if let Some(&address) = names.given.get(name).filter(|_| !is_thread_local) {
            return Some(Target::Address(address));
        }
        let (name, libraries) = (CString::new(name).ok()?, names.libraries.clone());
        drop(names);
        let mut libraries = libraries.into_iter().chain(Library::usual());
        let (library, address) = libraries.find_map(|library| Some((library, library.find(&name)?)))?;
        Some(if is_thread_local {
            Target::ThreadLocal(ThreadLocal::Foreign(library, name))
        } else {
            Target::Address(address)
        })
    }

    fn forget(&self, image: &Image) {
        let exports = &mut self.names().exports;
        for name in image.names() {
            let Some(exporters) = exports.get_mut(name) else { continue };
            exporters.retain(|exporter| exporter.strong_count() > 0);
            exporters.is_empty().then(|| exports.remove(name));
        }
    }
}
