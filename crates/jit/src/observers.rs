//! Tells the unwinder, gdb and perf of new code.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

/// The address of an `.eh_frame` that the unwinder knows of.
pub struct UnwindTable(usize);

impl UnwindTable {
    /// # Safety
    /// The table ends in a word of zeros, and outlives the result.
    pub unsafe fn register(address: usize) -> Self {
        // SAFETY: as the caller says.
        unsafe { __register_frame(ptr::with_exposed_provenance(address)) };
        Self(address)
    }
}

impl Drop for UnwindTable {
    fn drop(&mut self) {
        // SAFETY: it is registered, and still mapped.
        unsafe { __deregister_frame(ptr::with_exposed_provenance(self.0)) };
    }
}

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

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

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
pub struct DebuggerEntry {
    entry: Box<Entry>,
    _object: Vec<u8>,
}

impl DebuggerEntry {
    pub fn register(object: Vec<u8>) -> Self {
        let _lock = LIST_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let (next, size) = (LIST.first.load(Relaxed), object.len() as u64);
        let entry = Entry {
            next: next.into(),
            previous: AtomicPtr::default(),
            object: object.as_ptr().expose_provenance(),
            size,
        };
        let this = Self { entry: Box::new(entry), _object: object };
        let own = ptr::from_ref(&*this.entry).cast_mut();
        // SAFETY: an entry takes itself out of the list, under the lock, before it is freed.
        unsafe { next.as_ref() }.inspect(|next| next.previous.store(own, Relaxed));
        LIST.first.store(own, Relaxed);
        this.announce(ADDED);
        this
    }

    fn announce(&self, action: u32) {
        LIST.changed.store(ptr::from_ref(&*self.entry).cast_mut(), Relaxed);
        LIST.action.store(action, Relaxed);
        list_has_changed();
    }
}

impl Drop for DebuggerEntry {
    fn drop(&mut self) {
        let _lock = LIST_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let (next, previous) = (self.entry.next.load(Relaxed), self.entry.previous.load(Relaxed));
        // SAFETY: both are null or in the list, and the lock is held.
        let (after, before) = unsafe { (next.as_ref(), previous.as_ref()) };
        after.inspect(|after| after.previous.store(previous, Relaxed));
        before.map_or(&LIST.first, |before| &before.next).store(next, Relaxed);
        self.announce(REMOVED);
    }
}

/// perf looks for the names of code that has no file in this one place. Each function has an address and a size.
pub fn add_to_perf_map<'a>(functions: impl Iterator<Item = (usize, u64, &'a [u8])>) -> crate::Result<()> {
    let line = |(address, size, name): (usize, u64, &[u8])| format!("{address:x} {size:x} {}\n", name.escape_ascii());
    let (path, lines) = (format!("/tmp/perf-{}.map", std::process::id()), String::from_iter(functions.map(line)));
    let file = OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|error| crate::Error::Failed(format!("cannot write {path}: {error}")))
}
