//! One loaded object, from its linking to its end.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;
use std::{mem, ptr};

use object::elf;
use object::read::elf::{SectionHeader, Sym};
use rustc_hash::FxHashMap;

use crate::layout::{LE, Layout, Object, Section};
use crate::memory::{Blank, Mapping};
use crate::observers::{DebuggerEntry, UnwindTable, add_to_perf_map};
use crate::relocate::{Needs, Relocator};
use crate::startup::Startup;
use crate::thread_locals::{self, Template};
use crate::{Linker, Result, Target, call_as_main};

unsafe extern "C" {
    fn __cxa_atexit(function: usize, argument: usize, handle: usize) -> c_int;
    fn __cxa_finalize(handle: usize);
}

/// Its fields are dropped in this order.
pub struct Image {
    linker: Linker,
    exports: FxHashMap<Box<[u8]>, Target>,
    startup: Startup,
    template: Option<Arc<Template>>,
    _unwind_tables: Vec<UnwindTable>,
    _debugger_entry: DebuggerEntry,
    mapping: Mapping,
    needs: Needs,
}

impl Image {
    pub(crate) fn link(linker: &Linker, mut bytes: Vec<u8>) -> Result<Self> {
        let object = Object::parse(&bytes).expect("dagr has written it");
        let layout = Layout::of(&object)?;
        let mut blank = Blank::new(layout.size, layout.align)?;
        let (start, memory) = (blank.start(), blank.bytes());
        let loaded = || object.sections.iter().zip(&layout.sections).filter_map(|(section, &at)| Some((section, at?)));
        for (section, offset) in loaded() {
            let contents = section.data(LE, &*bytes).expect("dagr has written it");
            memory[offset..][..contents.len()].copy_from_slice(contents);
        }
        let (locals, align) = (layout.thread_locals.clone(), layout.thread_align);
        let template =
            (!locals.is_empty()).then(|| Arc::new(Template { start: start + locals.start, size: locals.len(), align }));
        let mut relocator = Relocator {
            linker,
            object: &object,
            layout: &layout,
            template: template.as_ref(),
            memory,
            start,
            needs: Needs::default(),
        };
        let name = |index: usize| object.symbol_name(&object.symbols.symbols()[index]);
        let exports = relocator.run()?.into_iter().map(|(index, target)| (name(index).into(), target)).collect();
        let Relocator { needs, memory, .. } = relocator;
        let startup = Startup::of(&object, &layout, memory);
        let mapping = blank.seal(layout.code_size)?;
        if linker.names().writes_perf_map {
            let functions = object.symbols.iter().zip(&layout.definitions).filter(|it| it.0.st_type() == elf::STT_FUNC);
            add_to_perf_map(
                functions.filter_map(|(it, &at)| Some((start + at?, it.st_size(LE), object.symbol_name(it)))),
            )?;
        }
        let tables = loaded().filter(|it| object.section_name(it.0) == b".eh_frame" && it.0.sh_size(LE) > 0);
        // SAFETY: the layout has left zeros after each, and they are dropped before the mapping.
        let _unwind_tables = tables.map(|(_, offset)| unsafe { UnwindTable::register(start + offset) }).collect();
        let first_header = object.header.e_shoff.get(LE) as usize;
        let (headers, _) = object::slice_from_bytes_mut::<Section>(&mut bytes[first_header..], layout.sections.len())
            .expect("they were read");
        for (header, offset) in headers.iter_mut().zip(&layout.sections) {
            header.sh_addr.set(LE, offset.map_or(0, |offset| start + offset) as u64);
        }
        let (linker, _debugger_entry) = (linker.clone(), DebuggerEntry::register(bytes));
        Ok(Self { linker, exports, startup, template, _unwind_tables, _debugger_entry, mapping, needs })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.exports.keys().map(|name| &**name)
    }

    pub(crate) fn target(&self, name: &[u8]) -> Option<&Target> {
        self.exports.get(name)
    }

    /// That of a thread-local is the running thread's.
    pub fn address(&self, name: &[u8]) -> Option<*mut c_void> {
        Some(ptr::with_exposed_provenance_mut(match self.target(name)? {
            Target::Address(address) => *address,
            Target::ThreadLocal(variable) => thread_locals::address(&variable),
        }))
    }

    /// Runs its constructors, and has its destructors run when it is dropped or the process exits.
    ///
    /// # Safety
    /// Those must be sound. It is done once. The arguments end in a null, and are never freed.
    pub unsafe fn start(self: &Arc<Self>, arguments: &[*const c_char]) {
        // There is no taking back a destructor that a thread is to run, so as with a shared library, the code stays.
        if self.needs.has_thread_handlers {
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
        self.linker.forget(self);
        if self.needs.has_exit_handlers || !self.startup.destructors.is_empty() {
            // SAFETY: this runs only what was registered by its own code or by `start`, whose caller vouched for it.
            unsafe { __cxa_finalize(self.mapping.start) };
        }
        if let Some(template) = self.template.take() {
            (self.exports, self.needs.thread_locals) = Default::default();
            drop(template);
            thread_locals::sweep();
        }
        // A long chain of images, each of which needs the one before, must not be dropped by recursion.
        let mut pending = mem::take(&mut self.needs.images);
        while let Some(image) = pending.pop() {
            if let Some(last) = Arc::into_inner(image) {
                pending.extend(last.needs.images.iter().cloned());
            }
        }
    }
}
