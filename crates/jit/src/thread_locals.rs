//! Thread-locals. The dynamic linker knows nothing of images, so their code is given another `__tls_get_addr`.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::sync::{Arc, LazyLock, Weak};
use std::{ptr, slice};

use crate::process::Library;

/// The first contents of an image's thread-locals, which are in its memory.
pub struct Template {
    pub start: usize,
    pub size: usize,
    pub align: usize,
}

#[derive(Clone)]
pub enum ThreadLocal {
    /// With its offset.
    Own(Arc<Template>, usize),
    Foreign(Library, CString),
}

/// One thread's copy of a template.
struct Block {
    template: Weak<Template>,
    start: usize,
    _bytes: Vec<u8>,
}

#[derive(Default)]
struct Blocks {
    list: Vec<Block>,
    postponements: u8,
}

thread_local! {
    /// It has no destructor of Rust's: those run before the program's own, which may still use thread-locals.
    static BLOCKS: Cell<*mut Blocks> = const { Cell::new(ptr::null_mut()) };
}

/// Has `release` called as a thread ends.
static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `release` takes what `arm` sets.
    (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
});

fn arm(blocks: *mut Blocks) {
    // SAFETY: the key has been made, and is never deleted.
    KEY.map(|key| unsafe { libc::pthread_setspecific(key, blocks.cast()) });
}

/// Keys are destroyed in up to four rounds, and this waits for the others.
unsafe extern "C" fn release(blocks: *mut c_void) {
    // SAFETY: it is this thread's box, which is not in use while a destructor starts.
    let mut blocks = unsafe { Box::from_raw(blocks.cast::<Blocks>()) };
    blocks.postponements += 1;
    if blocks.postponements < 3 {
        BLOCKS.set(Box::into_raw(blocks));
        arm(BLOCKS.get());
    } else {
        BLOCKS.set(ptr::null_mut());
    }
}

/// Frees the running thread's copies for images that are gone. Another thread does so when it next makes one, or ends.
pub fn sweep() {
    // SAFETY: it is null or this thread's box, and no other reference to that is held across this call.
    if let Some(blocks) = unsafe { BLOCKS.get().as_mut() } {
        blocks.list.retain(|block| block.template.strong_count() > 0);
    }
}

/// Stands in for `__tls_get_addr`. The table entry that code passes points to a description of the variable.
pub extern "C" fn address(entry: &&ThreadLocal) -> usize {
    let (template, offset) = match entry {
        ThreadLocal::Own(template, offset) => (template, offset),
        ThreadLocal::Foreign(library, name) => return library.find(name).unwrap_or(0),
    };
    if BLOCKS.get().is_null() {
        BLOCKS.set(Box::into_raw(Box::default()));
        arm(BLOCKS.get());
    }
    // SAFETY: it is this thread's box, and no other reference to that is held across this call.
    let list = unsafe { &mut (*BLOCKS.get()).list };
    if let Some(block) = list.iter().find(|block| block.template.as_ptr() == Arc::as_ptr(template)) {
        return block.start + offset;
    }
    list.retain(|block| block.template.strong_count() > 0);
    let mut bytes = vec![0; template.size + template.align];
    let padding = bytes.as_ptr().align_offset(template.align);
    // SAFETY: the code that asks keeps the template's image alive, and nothing writes to a template.
    let contents = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(template.start), template.size) };
    bytes[padding..][..template.size].copy_from_slice(contents);
    let start = bytes.as_mut_ptr().expose_provenance() + padding;
    list.push(Block { template: Arc::downgrade(template), start, _bytes: bytes });
    start + offset
}
