//! Thread-local storage (TLS). The dynamic linker knows nothing of images, so their code is given another
//! `__tls_get_addr`.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::{io, ptr, slice};

use rustc_hash::FxHashMap;

use crate::process::Library;

/// The first contents of an image's thread-locals, which are in its memory.
pub struct TlsTemplate {
    pub start: usize,
    pub size: usize,
    pub align: usize,
}

#[derive(Clone)]
pub enum ThreadLocal {
    /// With its offset.
    InImage(Arc<TlsTemplate>, usize),
    InLibrary(Library, Arc<CString>),
}

/// One thread's copy of a template.
struct Block {
    template: Weak<TlsTemplate>,
    start: usize,
    _bytes: Vec<u8>,
}

impl Block {
    fn copy_of(template: &Arc<TlsTemplate>) -> Self {
        let mut bytes = vec![0; template.size + template.align];
        let padding = bytes.as_ptr().align_offset(template.align);
        // SAFETY: the code that asks keeps the template's image alive, and nothing writes to a template.
        let contents = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(template.start), template.size) };
        bytes[padding..][..template.size].copy_from_slice(contents);
        let start = bytes.as_mut_ptr().expose_provenance() + padding;
        Self { template: Arc::downgrade(template), start, _bytes: bytes }
    }

    fn is_in_use(&self) -> bool {
        self.template.strong_count() > 0
    }
}

#[derive(Default)]
struct Blocks {
    by_template: FxHashMap<*const TlsTemplate, Block>,
    /// These two are set once the thread has begun to end, and the blocks are in [`RETIRED`].
    owner: ThreadId,
    next: *mut Blocks,
}

/// The kernel's numbers for a thread and for its process.
#[derive(Clone, Copy, Default)]
struct ThreadId {
    process: libc::pid_t,
    thread: libc::pid_t,
}

impl ThreadId {
    fn current() -> Self {
        // SAFETY: these calls have no conditions.
        unsafe { Self { process: libc::getpid(), thread: libc::syscall(libc::SYS_gettid) as libc::pid_t } }
    }

    fn has_ended(self) -> bool {
        // SAFETY: signal zero is not sent: the call only tells whether the thread exists.
        let status = unsafe { libc::syscall(libc::SYS_tgkill, self.process, self.thread, 0) };
        status != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    }
}

/// The blocks of the threads that have begun to end. It has no lock, which a forked child might find taken.
static RETIRED: AtomicPtr<Blocks> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    /// It has no destructor of Rust's: those run before the program's own, which may still use thread-locals.
    static BLOCKS: Cell<*mut Blocks> = const { Cell::new(ptr::null_mut()) };
}

/// Has `release` called as a thread ends.
static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `release` takes what `own_blocks` sets.
    let status = unsafe { libc::pthread_key_create(&mut key, Some(release)) };
    if status == 0 { Some(key) } else { None }
});

/// The destructors of other keys may use thread-locals after this, even in the last round. So it leaves the thread's
/// blocks for a later thread to free, and frees those of the threads that are gone by now.
unsafe extern "C" fn release(blocks: *mut c_void) {
    let current = ThreadId::current();
    let mut retired = RETIRED.swap(ptr::null_mut(), Ordering::Acquire);
    while !retired.is_null() {
        // SAFETY: the swap has made these two fields ours. The owner may still use the third.
        let (owner, next) = unsafe { ((*retired).owner, (*retired).next) };
        if owner.process == current.process && owner.has_ended() {
            // SAFETY: it is a box that is in no list, and that only its owner could use.
            drop(unsafe { Box::from_raw(retired) });
        } else {
            // SAFETY: it is a box that is in no list.
            unsafe { retire(retired) };
        }
        retired = next;
    }
    // SAFETY: it is this thread's box. The key is set only once, so it is in no list yet.
    unsafe {
        (*blocks.cast::<Blocks>()).owner = current;
        retire(blocks.cast());
    }
}

/// # Safety
/// The blocks are boxed, and are in no list.
unsafe fn retire(blocks: *mut Blocks) {
    let mut first = RETIRED.load(Ordering::Relaxed);
    loop {
        // SAFETY: no other thread can reach the field until the exchange succeeds.
        unsafe { (*blocks).next = first };
        match RETIRED.compare_exchange_weak(first, blocks, Ordering::Release, Ordering::Relaxed) {
            Ok(_) => return,
            Err(newer) => first = newer,
        }
    }
}

/// Frees the running thread's copy for an image that is going. Another thread does so as it makes more, or ends.
pub fn free_own_block(template: &Arc<TlsTemplate>) {
    if !BLOCKS.get().is_null() {
        // SAFETY: it is this thread's box, and no other reference to its blocks is held across this call.
        unsafe { (*BLOCKS.get()).by_template.remove(&Arc::as_ptr(template)) };
    }
}

/// Stands in for `__tls_get_addr`. The GOT entry that code passes points to a description of the variable.
pub extern "C" fn tls_get_addr(entry: &&ThreadLocal) -> usize {
    let (template, offset) = match entry {
        ThreadLocal::InImage(template, offset) => (template, offset),
        ThreadLocal::InLibrary(library, name) => return library.find(name).unwrap_or(0),
    };
    // SAFETY: it is this thread's box, and no other reference to its blocks is held across this call.
    let blocks = unsafe { &mut (*own_blocks()).by_template };
    if let Some(block) = blocks.get(&Arc::as_ptr(template)) {
        return block.start + offset;
    }
    // A sweep only of a full table costs each block a constant time.
    if blocks.len() == blocks.capacity() {
        blocks.retain(|_, block| block.is_in_use());
        blocks.reserve(blocks.len());
    }
    blocks.entry(Arc::as_ptr(template)).or_insert(Block::copy_of(template)).start + offset
}

/// The running thread's, which this makes if it has none.
fn own_blocks() -> *mut Blocks {
    if BLOCKS.get().is_null() {
        BLOCKS.set(Box::into_raw(Box::default()));
        if let Some(key) = *KEY {
            // SAFETY: the key has been made, and is never deleted.
            unsafe { libc::pthread_setspecific(key, BLOCKS.get().cast()) };
        }
    }
    BLOCKS.get()
}
