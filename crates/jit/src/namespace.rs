//! The global symbol table of a linker: what its images export, what the host has defined, and where else to look.

use std::ffi::CString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

use crate::process::Library;
use crate::thread_locals::ThreadLocal;

/// What a symbol stands for.
#[derive(Clone)]
pub enum Definition {
    Address(usize),
    ThreadLocal(ThreadLocal),
}

pub type Exports = FxHashMap<Box<[u8]>, Definition>;

/// All that symbol resolution needs of a loaded image.
pub trait Exporter {
    fn exports(&self) -> &Exports;
}

pub struct Namespace<I>(Mutex<Tables<I>>);

struct Tables<I> {
    /// The images that export each name, oldest first. One that is dropped takes itself out.
    exporters: FxHashMap<Box<[u8]>, Vec<Weak<I>>>,
    host_symbols: FxHashMap<Box<[u8]>, usize>,
    libraries: Vec<Library>,
}

impl<I> Default for Namespace<I> {
    fn default() -> Self {
        let tables =
            Tables { exporters: FxHashMap::default(), host_symbols: FxHashMap::default(), libraries: Vec::new() };
        Self(Mutex::new(tables))
    }
}

impl<I: Exporter> Namespace<I> {
    /// No image may be dropped while this is held, since that takes it too.
    fn lock(&self) -> MutexGuard<'_, Tables<I>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn define(&self, name: &[u8], address: usize) {
        self.lock().host_symbols.insert(name.into(), address);
    }

    pub fn add_library(&self, library: Library) {
        self.lock().libraries.push(library);
    }

    pub fn add_image(&self, image: &Arc<I>) {
        let mut tables = self.lock();
        for name in image.exports().keys() {
            tables.exporters.entry(name.clone()).or_default().push(Arc::downgrade(image));
        }
    }

    /// For an image that is being dropped.
    pub fn remove_image(&self, image: &I) {
        let mut tables = self.lock();
        for name in image.exports().keys() {
            let Some(exporters) = tables.exporters.get_mut(name) else { continue };
            exporters.retain(|exporter| exporter.strong_count() > 0);
            if exporters.is_empty() {
                tables.exporters.remove(name);
            }
        }
    }

    /// The newest image that exports a name.
    pub fn exporter(&self, name: &[u8]) -> Option<Arc<I>> {
        self.lock().exporters.get(name)?.iter().rev().find_map(Weak::upgrade)
    }

    /// Looks among the host's symbols, and then in the libraries.
    pub fn find_external(&self, name: &[u8], is_thread_local: bool) -> Option<Definition> {
        let tables = self.lock();
        if !is_thread_local && let Some(&address) = tables.host_symbols.get(name) {
            return Some(Definition::Address(address));
        }
        let libraries = tables.libraries.clone();
        drop(tables);

        let name = CString::new(name).ok()?;
        for library in libraries.into_iter().chain(Library::defaults()) {
            let Some(address) = library.find(&name) else { continue };
            if is_thread_local {
                return Some(Definition::ThreadLocal(ThreadLocal::InLibrary(library, name)));
            }
            return Some(Definition::Address(address));
        }
        None
    }
}
