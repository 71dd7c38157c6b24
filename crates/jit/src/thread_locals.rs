//! Thread-locals. The dynamic linker knows nothing of images, so their code is given another `__tls_get_addr`.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::{io, ptr, slice};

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
    /// Once the thread has begun to end: the numbers of its process and of itself, and the next in [`RETIRED`].
    owner: (libc::pid_t, libc::pid_t),
    next: *mut Blocks,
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
    // SAFETY: `release` takes what `address` sets.
    (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
});

/// The destructors of other keys may use thread-locals after this, even in the last round. So it leaves the thread's
/// blocks for a later thread to free, and frees those of the threads that are gone by now.
unsafe extern "C" fn release(blocks: *mut c_void) {
    // SAFETY: these calls have no conditions.
    let (process, thread) = unsafe { (libc::getpid(), libc::syscall(libc::SYS_gettid) as libc::pid_t) };
    let mut retired = RETIRED.swap(ptr::null_mut(), Ordering::Acquire);
    while !retired.is_null() {
        // SAFETY: the swap has made these two fields ours. The owner may still use the third.
        let (owner, next) = unsafe { ((*retired).owner, (*retired).next) };
        // SAFETY: signal zero is not sent: the call only tells whether the thread exists.
        let is_gone = owner.0 == process
            && unsafe { libc::syscall(libc::SYS_tgkill, process, owner.1, 0) } != 0
            && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH);
        // SAFETY: it is a box that is in no list, and that only its owner could use.
        unsafe { if is_gone { drop(Box::from_raw(retired)) } else { retire(retired) } };
        retired = next;
    }
    // SAFETY: it is this thread's box. The key is set only once, so it is in no list yet.
    unsafe {
        (*blocks.cast::<Blocks>()).owner = (process, thread);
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

/// Frees the running thread's copies for images that are gone. Another thread does so when it next makes one, or ends.
pub fn sweep() {
    if !BLOCKS.get().is_null() {
        // SAFETY: it is this thread's box, and no other reference to its list is held across this call.
        let list = unsafe { &mut (*BLOCKS.get()).list };
        list.retain(|block| block.template.strong_count() > 0);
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
        if let Some(key) = *KEY {
            // SAFETY: the key has been made, and is never deleted.
            unsafe { libc::pthread_setspecific(key, BLOCKS.get().cast()) };
        }
    }
    // SAFETY: it is this thread's box, and no other reference to its list is held across this call.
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
