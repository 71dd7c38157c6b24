//! Puts the heap on transparent huge pages when the input is large. Faulting it in by small pages would take a tenth
//! of the time.
//!
//! The allocator is still the C library's. That gives each thread an arena of its own, so each thread prepares its arena
//! before its next allocation.

#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

/// A smaller input would leave most of a huge page unused.
const MIN_INPUT_BYTES: usize = 128 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;
/// No larger block comes from an arena.
const MAX_BLOCK_BYTES: usize = 32 << 20;
/// So much of each arena may be on huge pages. Only what is used takes memory.
const ADVISED_BYTES: usize = MAX_BLOCK_BYTES - HUGE_PAGE_BYTES;

static WANTS_HUGE_PAGES: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_PREPARED: Cell<bool> = const { Cell::new(false) };
}

/// Tells the heap that an input of this size is about to be compiled.
pub fn expect_input(bytes: usize) {
    if bytes < MIN_INPUT_BYTES || WANTS_HUGE_PAGES.load(Ordering::Relaxed) {
        return;
    }
    // SAFETY: these only set thresholds. Large blocks then come from the arenas, which do not shrink.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, MAX_BLOCK_BYTES as c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * MAX_BLOCK_BYTES as c_int);
    }
    WANTS_HUGE_PAGES.store(true, Ordering::Relaxed);
}

/// Grows this thread's arena by one block, asks for huge pages there, and gives the block back. Where the system has
/// none, the advice fails and changes nothing.
#[cold]
fn prepare_arena() {
    // SAFETY: the advice is for a part of the block, and changes no contents.
    unsafe {
        let block = libc::malloc(ADVISED_BYTES);
        if block.is_null() {
            return;
        }
        let padding = block.addr().next_multiple_of(HUGE_PAGE_BYTES) - block.addr();
        libc::madvise(block.byte_add(padding), ADVISED_BYTES - HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE);
        // The padding is kept and never touched, so that the next blocks start on a huge page.
        std::hint::black_box(libc::realloc(block, padding));
    }
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: every request goes to `System` as it is.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !IS_PREPARED.get() && WANTS_HUGE_PAGES.load(Ordering::Relaxed) {
            IS_PREPARED.set(true);
            prepare_arena();
        }
        // SAFETY: the caller promises the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller promises the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises the same.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises the same.
        unsafe { System.dealloc(block, layout) }
    }
}
