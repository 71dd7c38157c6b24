//! The linker: what a program holds to define symbols and to load objects.

use std::ffi::OsStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::Result;
use crate::image::Image;
use crate::namespace::Namespace;
use crate::process::Library;

#[derive(Default)]
pub struct Linker {
    namespace: Arc<Namespace<Image>>,
    writes_perf_map: AtomicBool,
}

impl Linker {
    pub fn define(&self, name: &[u8], address: usize) {
        self.namespace.define(name, address);
    }

    /// # Safety
    /// The library's constructors run.
    pub unsafe fn load_library(&self, path: &OsStr) -> Result<()> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::open(path) }?;
        self.namespace.add_library(library);
        Ok(())
    }

    pub fn write_perf_map(&self) {
        self.writes_perf_map.store(true, Ordering::Relaxed);
    }

    /// The image's constructors have not run yet.
    pub fn load(&self, object: Vec<u8>) -> Result<Arc<Image>> {
        let image = Arc::new(Image::link(&self.namespace, object, self.writes_perf_map.load(Ordering::Relaxed))?);
        self.namespace.add_image(&image);
        Ok(image)
    }
}
