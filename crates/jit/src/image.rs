//! An image: one loaded object, from its linking to its unloading.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;
use std::{mem, ptr};

use crate::entry::call_as_main;
use crate::error::Result;
use crate::gdb::GdbRegistration;
use crate::layout::Layout;
use crate::memory::{Mapping, WritableMapping};
use crate::namespace::{Definition, Exporter, Exports, Namespace};
use crate::object_file::{ObjectFile, set_section_addresses};
use crate::perf;
use crate::relocate::apply_relocations;
use crate::resolve::{Dependencies, Resolver};
use crate::startup::Startup;
use crate::thread_locals::{self, TlsTemplate};
use crate::unwinder::FrameRegistration;

unsafe extern "C" {
    fn __cxa_atexit(function: usize, argument: usize, handle: usize) -> c_int;
    fn __cxa_finalize(handle: usize);
}

/// Its fields are dropped in this order.
pub struct Image {
    namespace: Arc<Namespace<Image>>,
    exports: Exports,
    startup: Startup,
    tls_template: Option<Arc<TlsTemplate>>,
    _frame_registrations: Vec<FrameRegistration>,
    _gdb_registration: GdbRegistration,
    mapping: Mapping,
    dependencies: Dependencies<Image>,
}

impl Exporter for Image {
    fn exports(&self) -> &Exports {
        &self.exports
    }
}

impl Image {
    pub(crate) fn link(namespace: &Arc<Namespace<Image>>, mut bytes: Vec<u8>, writes_perf_map: bool) -> Result<Self> {
        let object = ObjectFile::parse(&bytes);
        let layout = Layout::of(&object)?;
        let mut mapping = WritableMapping::new(layout.size, layout.align)?;
        let base = mapping.start();
        copy_sections(&object, &layout, mapping.bytes());
        let tls_template = tls_template(&layout, base);

        let mut resolver = Resolver::new(namespace, &object, &layout, tls_template.as_ref(), mapping.bytes());
        let exports = resolver.exports()?;
        apply_relocations(&mut resolver)?;
        let dependencies = resolver.dependencies;
        let startup = Startup::of(&object, &layout, mapping.bytes());
        let mapping = mapping.make_executable(layout.code_size)?;

        if writes_perf_map {
            perf::add_functions(&object, &layout, base)?;
        }
        // SAFETY: the registrations are dropped before the mapping.
        let frame_registrations = unsafe { register_frames(&object, &layout, base) };
        let addresses = layout.sections.iter().map(|offset| offset.map_or(0, |offset| base + offset));
        set_section_addresses(&mut bytes, addresses);
        Ok(Self {
            namespace: namespace.clone(),
            exports,
            startup,
            tls_template,
            _frame_registrations: frame_registrations,
            _gdb_registration: GdbRegistration::new(bytes),
            mapping,
            dependencies,
        })
    }

    /// That of a thread-local is the running thread's.
    pub fn address(&self, name: &[u8]) -> Option<*mut c_void> {
        let address = match self.exports.get(name)? {
            Definition::Address(address) => *address,
            Definition::ThreadLocal(variable) => thread_locals::tls_get_addr(&variable),
        };
        Some(ptr::with_exposed_provenance_mut(address))
    }

    /// Runs its constructors, and has its destructors run when it is dropped or the process exits.
    ///
    /// # Safety
    /// Those must be sound. It is done once. The arguments end in a null, and are never freed.
    pub unsafe fn start(self: &Arc<Self>, arguments: &[*const c_char]) {
        // There is no taking back a destructor that a thread is to run, so as with a shared library, the code stays.
        if self.dependencies.has_thread_exit_handlers {
            mem::forget(self.clone());
        }
        for &destructor in &self.startup.destructors {
            // SAFETY: it is a function of this image, which finalizes its handle before it goes.
            unsafe { __cxa_atexit(destructor, 0, self.mapping.start) };
        }
        for &constructor in &self.startup.constructors {
            // SAFETY: the caller vouches for it.
            unsafe { call_as_main(ptr::with_exposed_provenance(constructor), arguments) };
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.namespace.remove_image(self);
        if self.dependencies.has_exit_handlers || !self.startup.destructors.is_empty() {
            // SAFETY: this runs only what was registered by its own code or by `start`, whose caller vouched for it.
            unsafe { __cxa_finalize(self.mapping.start) };
        }
        if self.tls_template.is_some() {
            // All three hold the template, whose copies can be freed once it is gone.
            self.tls_template = None;
            self.exports.clear();
            self.dependencies.thread_locals.clear();
            thread_locals::free_unused_blocks();
        }
        // A long chain of images, each of which needs the one before, must not be dropped by recursion.
        let mut pending = mem::take(&mut self.dependencies.images);
        while let Some(image) = pending.pop() {
            if let Some(last) = Arc::into_inner(image) {
                pending.extend(last.dependencies.images.iter().cloned());
            }
        }
    }
}

fn copy_sections(object: &ObjectFile, layout: &Layout, memory: &mut [u8]) {
    for (section, &offset) in object.sections().iter().zip(&layout.sections) {
        if let Some(offset) = offset {
            let contents = object.contents(section);
            memory[offset..][..contents.len()].copy_from_slice(contents);
        }
    }
}

fn tls_template(layout: &Layout, base: usize) -> Option<Arc<TlsTemplate>> {
    let range = &layout.thread_locals;
    if range.is_empty() {
        return None;
    }
    Some(Arc::new(TlsTemplate { start: base + range.start, size: range.len(), align: layout.thread_align }))
}

/// # Safety
/// The image's memory outlives the result.
unsafe fn register_frames(object: &ObjectFile, layout: &Layout, base: usize) -> Vec<FrameRegistration> {
    let mut registrations = Vec::new();
    for (section, &offset) in object.sections().iter().zip(&layout.sections) {
        if let Some(offset) = offset
            && object.is_eh_frame(section)
            && !object.contents(section).is_empty()
        {
            // SAFETY: the layout has left zeros after the table, and the caller keeps it mapped.
            registrations.push(unsafe { FrameRegistration::new(base + offset) });
        }
    }
    registrations
}
