//! gdb's JIT interface: a list of the objects in memory, which the debugger reads whenever it changes.

use std::ptr::{self, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use crate::lock;
use crate::object_file::set_section_addresses;

/// This and `Descriptor` are laid out as gdb's manual says, in its chapter on JIT compilers.
#[repr(C)]
struct Entry {
    next: AtomicPtr<Entry>,
    previous: AtomicPtr<Entry>,
    object: usize,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: AtomicU32,
    changed: AtomicPtr<Entry>,
    first: AtomicPtr<Entry>,
}

const JIT_REGISTER_FN: u32 = 1;
const JIT_UNREGISTER_FN: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static LIST: Descriptor = Descriptor {
    version: 1,
    action: AtomicU32::new(0),
    changed: AtomicPtr::new(null_mut()),
    first: AtomicPtr::new(null_mut()),
};
static LIST_LOCK: Mutex<()> = Mutex::new(());

/// gdb has a breakpoint here.
#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn list_has_changed() {
    std::hint::black_box(&LIST);
}

/// An object whose sections have their addresses, in gdb's list.
pub struct GdbRegistration {
    entry: Box<Entry>,
    _object: Box<[u8]>,
}

impl GdbRegistration {
    pub fn new(mut object: Vec<u8>, section_addresses: impl ExactSizeIterator<Item = usize>) -> Self {
        set_section_addresses(&mut object, section_addresses);
        let object = object.into_boxed_slice();
        let _lock = lock(&LIST_LOCK);
        let next = LIST.first.load(Relaxed);
        let entry = Entry {
            next: next.into(),
            previous: AtomicPtr::default(),
            object: object.as_ptr().expose_provenance(),
            size: object.len() as u64,
        };
        let this = Self { entry: Box::new(entry), _object: object };
        let own = ptr::from_ref(&*this.entry).cast_mut();
        // SAFETY: an entry takes itself out of the list, under the lock, before it is freed.
        if let Some(next) = unsafe { next.as_ref() } {
            next.previous.store(own, Relaxed);
        }
        LIST.first.store(own, Relaxed);
        this.announce(JIT_REGISTER_FN);
        this
    }

    fn announce(&self, action: u32) {
        LIST.changed.store(ptr::from_ref(&*self.entry).cast_mut(), Relaxed);
        LIST.action.store(action, Relaxed);
        list_has_changed();
    }
}

impl Drop for GdbRegistration {
    fn drop(&mut self) {
        let _lock = lock(&LIST_LOCK);
        let next = self.entry.next.load(Relaxed);
        let previous = self.entry.previous.load(Relaxed);
        // SAFETY: it is null or in the list, and the lock is held.
        if let Some(next) = unsafe { next.as_ref() } {
            next.previous.store(previous, Relaxed);
        }
        // SAFETY: likewise.
        match unsafe { previous.as_ref() } {
            Some(previous) => previous.next.store(next, Relaxed),
            None => LIST.first.store(next, Relaxed),
        }
        self.announce(JIT_UNREGISTER_FN);
    }
}
