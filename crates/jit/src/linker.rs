//! The linker: what a program holds to define symbols and to load objects. `late_binding` has more of its methods.

use std::ffi::{OsStr, c_char};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::Result;
use crate::image::Image;
use crate::late_binding::LateBindings;
use crate::memory::Placement;
use crate::namespace::{NameFilter, Namespace};
use crate::process::Library;
use crate::stack_maps::StackMap;

/// Its clones are the same linker. Whoever runs an image's code must hold one.
#[derive(Clone, Default)]
pub struct Linker(pub(crate) Arc<Shared>);

#[derive(Default)]
pub(crate) struct Shared {
    pub late_bindings: LateBindings,
    pub namespace: Arc<Namespace<Image>>,
    writes_perf_map: AtomicBool,
}

impl Linker {
    pub fn define(&self, name: &[u8], address: usize) {
        self.0.namespace.define(name, address);
        self.bind_to_host(name, address);
    }

    /// # Safety
    /// The library's constructors run.
    pub unsafe fn load_library(&self, path: &OsStr) -> Result<()> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(path) }?;
        self.0.namespace.add_library(library);
        Ok(())
    }

    pub fn filter_process(&self, filter: NameFilter) {
        self.0.namespace.filter_process(filter);
    }

    pub fn write_perf_map(&self) {
        self.0.writes_perf_map.store(true, Ordering::Relaxed);
    }

    pub fn stack_map(&self, address: usize) -> Option<Arc<StackMap>> {
        self.0.namespace.stack_map(address)
    }

    /// The image's constructors have not run yet.
    ///
    /// # Safety
    /// The object is one that dagr has made for this host. The resolvers of its ifuncs run, and must be sound.
    pub unsafe fn load(&self, object: Vec<u8>, placement: Placement) -> Result<Arc<Image>> {
        let writes_perf_map = self.0.writes_perf_map.load(Ordering::Relaxed);
        // perf reads its map only for memory that has no file.
        let placement = if writes_perf_map { Placement::Apart } else { placement };
        // SAFETY: as the caller says.
        let image = Arc::new(unsafe { Image::link(&self.0.namespace, object, placement, writes_perf_map) }?);
        self.0.namespace.add_image(&image);
        Ok(image)
    }

    /// Runs an image's constructors, and then lets it serve the declared functions that it defines.
    ///
    /// # Safety
    /// Its constructors and destructors must be sound. It is done once. The arguments end in a null, and are never
    /// freed.
    pub unsafe fn start(&self, image: &Arc<Image>, arguments: &[*const c_char]) {
        // There is no taking back a destructor that a thread is to run, so as with a shared library, the code stays.
        if image.has_thread_exit_handlers() {
            crate::keep_until_exit((self.clone(), image.clone()));
        }
        // SAFETY: as the caller says.
        unsafe { image.initialize(arguments) };
        self.bind_to_image(image);
        image.mark_started();
    }
}
