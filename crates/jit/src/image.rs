//! An image: one loaded object, from its linking to its unloading.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::{mem, ptr};

use crate::entry::call_as_main;
use crate::error::Result;
use crate::gdb::GdbRegistration;
use crate::layout::Layout;
use crate::memory::{Addresses, Draft, Memory, Placement};
use crate::namespace::{Definition, Exporter, Exports, Namespace};
use crate::object_file::ObjectFile;
use crate::relocate::apply_relocations;
use crate::resolve::{Dependencies, Resolver};
use crate::stack_maps::{self, StackMap};
use crate::startup::Startup;
use crate::thread_locals::{self, TlsTemplate};
use crate::{host, perf};

unsafe extern "C" {
    fn __cxa_atexit(function: usize, argument: usize, handle: usize) -> c_int;
    fn __cxa_finalize(handle: usize);
}

static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);

/// Its fields are dropped in this order.
pub struct Image {
    namespace: Arc<Namespace<Image>>,
    serial: u64,
    /// Its `__dso_handle`, which is the start of its code.
    handle: usize,
    is_starting: AtomicBool,
    exports: Exports,
    stack_maps: Box<[(usize, Arc<StackMap>)]>,
    startup: Startup,
    tls_template: Option<Arc<TlsTemplate>>,
    gdb_registration: Option<GdbRegistration>,
    _memory: Memory,
    dependencies: Dependencies<Image>,
}

impl Exporter for Image {
    fn exports(&self) -> &Exports {
        &self.exports
    }

    fn stack_maps(&self) -> &[(usize, Arc<StackMap>)] {
        &self.stack_maps
    }

    fn serial(&self) -> u64 {
        self.serial
    }
}

impl Image {
    /// # Safety
    /// The resolvers of its ifuncs run, and must be sound.
    pub(crate) unsafe fn link(
        namespace: &Arc<Namespace<Image>>,
        bytes: Vec<u8>,
        placement: Placement,
        writes_perf_map: bool,
    ) -> Result<Self> {
        let object = ObjectFile::parse(&bytes);
        let layout = Layout::of(&object)?;
        let (mut image, addresses) = match Self::place(namespace, &object, &layout, placement)? {
            Some(placed) => placed,
            None => Self::place(namespace, &object, &layout, Placement::Apart)?.expect("that has no pool to fail"),
        };
        if writes_perf_map {
            perf::add_functions(&object, &layout, addresses)?;
        }
        let sections = layout.sections.iter().map(|offset| offset.map_or(0, |offset| addresses.of(offset)));
        image.gdb_registration = Some(GdbRegistration::new(bytes, sections));
        for ifunc in &layout.ifuncs {
            let word = ptr::with_exposed_provenance_mut::<usize>(addresses.of(ifunc.word));
            // SAFETY: the caller vouches for the resolver, and the word is in the image's data.
            unsafe { *word = host::call_ifunc_resolver(addresses.of(ifunc.resolver)) };
        }
        Ok(image)
    }

    /// `None` if it must be placed apart after all.
    fn place(
        namespace: &Arc<Namespace<Image>>,
        object: &ObjectFile,
        layout: &Layout,
        placement: Placement,
    ) -> Result<Option<(Self, Addresses)>> {
        let mut draft = Draft::new(&layout.extent, placement)?;
        let addresses = draft.addresses;
        copy_sections(object, layout, draft.bytes());
        let tls_template = tls_template(layout, addresses);

        let mut resolver = Resolver::new(namespace, object, layout, tls_template.as_ref(), draft.bytes(), addresses);
        let exports = resolver.exports()?;
        apply_relocations(&mut resolver)?;
        let dependencies = resolver.dependencies;
        let startup = Startup::of(object, layout, draft.bytes());
        let stack_maps = layout.stack_maps.map(|offset| stack_maps::parse(&draft.bytes()[offset..]));
        let Some(memory) = draft.finish(&layout.extent)? else { return Ok(None) };
        let image = Self {
            namespace: namespace.clone(),
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            handle: addresses.code,
            is_starting: AtomicBool::new(true),
            exports,
            stack_maps: stack_maps.unwrap_or_default().into(),
            startup,
            tls_template,
            gdb_registration: None,
            _memory: memory,
            dependencies,
        };
        Ok(Some((image, addresses)))
    }

    /// That of a thread-local is the running thread's.
    pub fn address(&self, name: &[u8]) -> Option<*mut c_void> {
        let address = match &self.exports.get(name)?.definition {
            Definition::Address(address) => *address,
            Definition::ThreadLocal(variable) => thread_locals::tls_get_addr(&variable),
        };
        Some(ptr::with_exposed_provenance_mut(address))
    }

    pub(crate) fn has_thread_exit_handlers(&self) -> bool {
        self.dependencies.has_thread_exit_handlers
    }

    pub(crate) fn is_starting(&self) -> bool {
        self.is_starting.load(Ordering::Relaxed)
    }

    pub(crate) fn mark_started(&self) {
        self.is_starting.store(false, Ordering::Relaxed);
    }

    /// Runs its constructors, and has its destructors run when it is finalized or the process exits.
    ///
    /// # Safety
    /// Those must be sound. It is done once. The arguments end in a null, and are never freed.
    pub(crate) unsafe fn initialize(&self, arguments: &[*const c_char]) {
        for &destructor in &self.startup.destructors {
            // SAFETY: it is a function of this image, which finalizes its handle before it goes.
            unsafe { __cxa_atexit(destructor, 0, self.handle) };
        }
        for &constructor in &self.startup.constructors {
            // SAFETY: the caller vouches for it.
            unsafe { call_as_main(ptr::with_exposed_provenance(constructor), arguments) };
        }
    }

    /// Runs the destructors that have not run yet.
    pub(crate) fn finalize(&self) {
        if self.dependencies.has_exit_handlers || !self.startup.destructors.is_empty() {
            // SAFETY: this runs only what was registered by its own code or by `initialize`, whose caller vouched for
            // it.
            unsafe { __cxa_finalize(self.handle) };
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.namespace.remove_image(self);
        self.finalize();
        if let Some(template) = &self.tls_template {
            thread_locals::free_own_block(template);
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

fn tls_template(layout: &Layout, addresses: Addresses) -> Option<Arc<TlsTemplate>> {
    let range = &layout.thread_locals;
    if range.is_empty() {
        return None;
    }
    Some(Arc::new(TlsTemplate { start: addresses.of(range.start), size: range.len(), align: layout.thread_align }))
}
