//! The global symbol table of a linker: what its images export, what the host has defined, and where else to look.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::process::{self, Library};
use crate::slot::Slot;
use crate::stack_maps::StackMap;
use crate::thread_locals::ThreadLocal;

/// What a symbol stands for.
#[derive(Clone)]
pub enum Definition {
    Address(usize),
    ThreadLocal(ThreadLocal),
}

impl Definition {
    pub fn as_address(&self) -> Option<usize> {
        if let Self::Address(address) = *self { Some(address) } else { None }
    }
}

pub struct Export {
    pub name: Box<[u8]>,
    pub definition: Definition,
    pub is_function: bool,
}

/// Sorted by name.
#[derive(Default)]
pub struct Exports(Box<[Export]>);

impl Exports {
    pub fn new(mut list: Vec<Export>) -> Self {
        list.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Self(list.into())
    }

    pub fn get(&self, name: &[u8]) -> Option<&Export> {
        self.0.binary_search_by(|export| export.name[..].cmp(name)).ok().map(|index| &self.0[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Export> {
        self.0.iter()
    }
}

/// All that the namespace needs of a loaded image.
pub trait Exporter {
    fn exports(&self) -> &Exports;
    fn stack_maps(&self) -> &[(usize, Arc<StackMap>)];
    /// It is higher for a later image.
    fn serial(&self) -> u64;
}

/// Whether a name may be looked up in the process.
pub type NameFilter = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

pub struct Namespace<I>(Mutex<Tables<I>>);

struct Tables<I> {
    /// By the hash of a name, and then by the image's serial. An image that is dropped takes itself out.
    exporters: BTreeMap<(u64, u64), Weak<I>>,
    stack_maps: FxHashMap<usize, Arc<StackMap>>,
    slots: FxHashMap<Box<[u8]>, Arc<Slot>>,
    host_symbols: FxHashMap<Box<[u8]>, usize>,
    libraries: Vec<Library>,
    process_filter: Option<NameFilter>,
}

impl<I> Default for Namespace<I> {
    fn default() -> Self {
        Self(Mutex::new(Tables {
            exporters: BTreeMap::new(),
            stack_maps: FxHashMap::default(),
            slots: FxHashMap::default(),
            host_symbols: FxHashMap::default(),
            libraries: Vec::new(),
            process_filter: None,
        }))
    }
}

impl<I: Exporter> Namespace<I> {
    /// No image may be dropped while this is held, since that takes it too.
    fn lock(&self) -> MutexGuard<'_, Tables<I>> {
        crate::lock(&self.0)
    }

    pub fn define(&self, name: &[u8], address: usize) {
        self.lock().host_symbols.insert(name.into(), address);
    }

    pub fn host_symbol(&self, name: &[u8]) -> Option<usize> {
        self.lock().host_symbols.get(name).copied()
    }

    pub fn add_library(&self, library: Library) {
        self.lock().libraries.push(library);
    }

    pub fn filter_process(&self, filter: NameFilter) {
        let _former = self.lock().process_filter.replace(filter);
    }

    pub fn set_slot(&self, name: &[u8], slot: Option<Arc<Slot>>) {
        let _former = match slot {
            Some(slot) => self.lock().slots.insert(name.into(), slot),
            None => self.lock().slots.remove(name),
        };
    }

    pub fn slot(&self, name: &[u8]) -> Option<Arc<Slot>> {
        self.lock().slots.get(name).cloned()
    }

    pub fn stack_map(&self, address: usize) -> Option<Arc<StackMap>> {
        self.lock().stack_maps.get(&address).cloned()
    }

    pub fn add_image(&self, image: &Arc<I>) {
        let mut tables = self.lock();
        for export in image.exports().iter() {
            tables.exporters.insert((FxBuildHasher.hash_one(&export.name), image.serial()), Arc::downgrade(image));
        }
        tables.stack_maps.extend(image.stack_maps().iter().cloned());
    }

    /// For an image that is being dropped.
    pub fn remove_image(&self, image: &I) {
        let mut tables = self.lock();
        for export in image.exports().iter() {
            tables.exporters.remove(&(FxBuildHasher.hash_one(&export.name), image.serial()));
        }
        for (address, _) in image.stack_maps() {
            tables.stack_maps.remove(address);
        }
    }

    /// The newest image that exports a name.
    pub fn exporter(&self, name: &[u8]) -> Option<Arc<I>> {
        let hash = FxBuildHasher.hash_one(name);
        let mut before = u64::MAX;
        loop {
            let image =
                self.lock().exporters.range((hash, 0)..(hash, before)).rev().find_map(|(_, image)| image.upgrade())?;
            if image.exports().get(name).is_some() {
                return Some(image);
            }
            before = image.serial();
        }
    }

    /// Looks among the host's symbols, and then in the libraries.
    pub fn find_external(&self, name: &[u8], is_thread_local: bool) -> Option<Definition> {
        let tables = self.lock();
        if !is_thread_local && let Some(&address) = tables.host_symbols.get(name) {
            return Some(Definition::Address(address));
        }
        let (libraries, filter) = (tables.libraries.clone(), tables.process_filter.clone());
        drop(tables);

        let searches_process = filter.is_none_or(|allows| process::is_run_time_support(name) || allows(name));
        let defaults = searches_process.then(Library::defaults).into_iter().flatten();
        let name = CString::new(name).ok()?;
        for library in libraries.into_iter().chain(defaults) {
            let Some(address) = library.find(&name) else { continue };
            if is_thread_local {
                return Some(Definition::ThreadLocal(ThreadLocal::InLibrary(library, Arc::new(name))));
            }
            return Some(Definition::Address(address));
        }
        None
    }
}
