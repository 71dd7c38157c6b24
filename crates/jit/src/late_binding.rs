//! Late binding: functions that can be called before they are defined, be compiled at their first call, and be
//! replaced.
//!
//! Callers hold a function's slot, and the linker holds the image that defines it. So functions that call each other
//! make no cycle of references.

use std::collections::hash_map::Entry;
use std::mem;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::image::Image;
use crate::linker::Linker;
use crate::lock;
use crate::namespace::{Definition, Exporter};
use crate::slot::Slot;

/// Is to define a function.
type Supplier = Arc<dyn Fn(&Linker) -> Result<()> + Send + Sync>;
/// Gives a function to call in place of one that could not be bound, or does not return.
type Fallback = Arc<dyn Fn(Error) -> usize + Send + Sync>;

#[derive(Default)]
pub struct LateBindings {
    table: Mutex<Table>,
    supplier_has_ended: Condvar,
}

#[derive(Default)]
struct Table {
    functions: FxHashMap<Box<[u8]>, Function>,
    /// Some thread may still be running in these.
    replaced: Vec<Arc<Image>>,
    fallback: Option<Fallback>,
}

struct Function {
    slot: Arc<Slot>,
    definer: Option<Arc<Image>>,
    supplier: Option<Supplier>,
    supplying_thread: Option<ThreadId>,
}

impl Table {
    /// Returns the former supplier, which is the user's and so must not be dropped under the lock.
    fn bind(&mut self, name: &[u8], target: Option<usize>, definer: Option<&Arc<Image>>) -> Option<Supplier> {
        let function = self.functions.get_mut(name)?;
        function.slot.bind(target);
        self.replaced.extend(mem::replace(&mut function.definer, definer.cloned()));
        function.supplier.take()
    }
}

fn failure(name: &[u8], what: &str) -> Error {
    Error::Failed(format!("the function `{}` {what}", String::from_utf8_lossy(name)))
}

impl Linker {
    /// From now on, references to the name go through a slot, whose address this returns.
    pub fn declare(&self, name: &[u8]) -> Result<usize> {
        if let Some(slot) = self.0.namespace.slot(name) {
            return Ok(slot.entry);
        }
        let (linker, own_name) = (Arc::downgrade(&self.0), Box::<[u8]>::from(name));
        let slot = Slot::new(Box::new(move || {
            Linker(linker.upgrade().expect("the JIT outlives the calls of its functions")).bind_at_call(&own_name)
        }))?;
        let definer = self.0.namespace.exporter(name);
        slot.bind(match &definer {
            Some(image) => Some(function_in(image, name).ok_or_else(|| failure(name, "is a variable"))?),
            None => self.0.namespace.host_symbol(name),
        });
        let mut table = lock(&self.0.late_bindings.table);
        Ok(match table.functions.entry(name.into()) {
            Entry::Occupied(known) => known.get().slot.entry,
            Entry::Vacant(vacancy) => {
                self.0.namespace.set_slot(name, Some(slot.clone()));
                vacancy.insert(Function { slot, definer, supplier: None, supplying_thread: None }).slot.entry
            }
        })
    }

    /// Declares the function if need be, and has the supplier run at its next call.
    pub fn define_lazily(&self, name: &[u8], supplier: Supplier) -> Result<usize> {
        let entry = self.declare(name)?;
        let mut table = lock(&self.0.late_bindings.table);
        let _former = table.bind(name, None, None);
        if let Some(function) = table.functions.get_mut(name) {
            function.supplier = Some(supplier);
        }
        drop(table);
        Ok(entry)
    }

    /// The callers that it has keep its slot, which stays unbound.
    pub fn undeclare(&self, name: &[u8]) {
        let mut table = lock(&self.0.late_bindings.table);
        let _former = (table.bind(name, None, None), table.functions.remove(name));
        self.0.namespace.set_slot(name, None);
        drop(table);
    }

    pub fn is_declared(&self, name: &[u8]) -> bool {
        self.0.namespace.slot(name).is_some()
    }

    pub fn set_fallback(&self, fallback: Fallback) {
        let _former = lock(&self.0.late_bindings.table).fallback.replace(fallback);
    }

    /// # Safety
    /// No thread is running in a definition that has been replaced, or will return to one.
    pub unsafe fn free_replaced(&self) {
        let replaced = mem::take(&mut lock(&self.0.late_bindings.table).replaced);
        drop(replaced);
    }

    pub(crate) fn bind_to_host(&self, name: &[u8], address: usize) {
        let _former = lock(&self.0.late_bindings.table).bind(name, Some(address), None);
    }

    /// Makes an image the definer of each declared function that it has.
    pub(crate) fn bind_to_image(&self, image: &Arc<Image>) {
        let mut table = lock(&self.0.late_bindings.table);
        let mut former = Vec::new();
        for export in image.exports().iter().filter(|export| export.is_function) {
            if let Definition::Address(address) = export.definition {
                former.extend(table.bind(&export.name, Some(address), Some(image)));
            }
        }
        drop(table);
    }

    fn bind_at_call(&self, name: &[u8]) -> usize {
        self.supply(name).unwrap_or_else(|error| {
            let fallback = lock(&self.0.late_bindings.table).fallback.clone();
            fallback.expect("one is set before any function is declared")(error)
        })
    }

    /// One thread runs the supplier, and the others wait for it.
    fn supply(&self, name: &[u8]) -> Result<usize> {
        let LateBindings { table, supplier_has_ended } = &self.0.late_bindings;
        let this_thread = thread::current().id();
        let mut has_run = false;
        let mut guard = lock(table);
        loop {
            let Some(function) = guard.functions.get_mut(name) else {
                return Err(failure(name, "is no longer declared"));
            };
            if let Some(target) = function.slot.target() {
                return Ok(target);
            }
            match (function.supplying_thread, function.supplier.clone()) {
                (Some(other), _) if other != this_thread => {
                    guard = supplier_has_ended.wait(guard).unwrap_or_else(PoisonError::into_inner);
                }
                (None, Some(supplier)) if !has_run => {
                    function.supplying_thread = Some(this_thread);
                    drop(guard);
                    let turn = Turn { bindings: &self.0.late_bindings, name };
                    supplier(self)?;
                    drop((turn, supplier));
                    has_run = true;
                    guard = lock(table);
                }
                _ => {
                    drop(guard);
                    // A constructor may call a function of its own image, which is bound only afterwards.
                    let starting = self.0.namespace.exporter(name).filter(|image| image.is_starting());
                    let why = if has_run { "was not defined by its callback" } else { "is called, and not defined" };
                    return starting.and_then(|image| function_in(&image, name)).ok_or_else(|| failure(name, why));
                }
            }
        }
    }
}

fn function_in(image: &Image, name: &[u8]) -> Option<usize> {
    match image.exports().get(name)? {
        export if !export.is_function => None,
        export => export.definition.as_address(),
    }
}

/// A thread's turn at running a supplier, which ends even if that panics.
struct Turn<'a> {
    bindings: &'a LateBindings,
    name: &'a [u8],
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(function) = lock(&self.bindings.table).functions.get_mut(self.name) {
            function.supplying_thread = None;
        }
        self.bindings.supplier_has_ended.notify_all();
    }
}

impl Drop for LateBindings {
    /// Destructors may call each other's functions, so all run before any image is freed.
    fn drop(&mut self) {
        let table = self.table.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut images = mem::take(&mut table.replaced);
        images.extend(table.functions.values_mut().filter_map(|function| function.definer.take()));
        images.sort_unstable_by_key(|image| image.serial());
        images.iter().rev().for_each(|image| image.finalize());
        table.functions.values().for_each(|function| function.slot.bind(None));
    }
}
