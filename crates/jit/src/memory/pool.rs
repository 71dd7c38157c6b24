//! Pools, in which many small images share pages.
//!
//! A page cannot be made writable while other threads run its code. So a pool's code is a file in memory, which is
//! mapped only for execution, and is written by a system call.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};
use std::{fs, mem, ptr};

use rustc_hash::FxHashMap;

use super::pool_library::{AREA_BYTES, PoolLibrary};
use super::{Extent, frame_table};
use crate::lock;

/// Every block has this alignment.
const GRANULE: usize = 64;
/// A larger image is worth the two mappings, of which a process may have only some 65,000.
const MAX_BLOCK_BYTES: usize = 256 << 10;
/// Code is mapped anew once this much of it is stale, and also one part in so many.
const LEAST_STALE_BYTES: usize = 64 << 10;
const STALE_SHARE: usize = 16;
/// Each keeps a file open.
const MAX_POOLS: usize = 64;

struct Pool {
    library: PoolLibrary,
    areas: Mutex<Areas>,
    /// What [`FORK_EVENTS`] was when it was made.
    fork_events: u64,
    /// A debugger has set a breakpoint, which gave the process a copy of a page that no longer follows the file.
    is_patched: AtomicBool,
}

#[derive(Default)]
struct Areas {
    code: Area,
    data: Area,
    /// Code that has been given back. Other cores, and emulators, are sure to forget it only once its pages are mapped
    /// anew, which is done for many blocks at a time.
    stale: Vec<Span>,
    stale_bytes: usize,
}

/// Hands out offsets. A block that is given back is used again for the same size.
#[derive(Default)]
struct Area {
    used: usize,
    free: FxHashMap<u32, Vec<u32>>,
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    size: u32,
}

pub struct Block {
    pool: Arc<Pool>,
    code: Span,
    data: Span,
}

/// A pool goes with its last block, unless it is the newest.
struct Pools {
    all: Vec<Weak<Pool>>,
    newest: Option<Arc<Pool>>,
}

static POOLS: Mutex<Pools> = Mutex::new(Pools { all: Vec::new(), newest: None });

/// Counts the starts and the ends of forks. After one, two processes share each pool's file, so neither may write to
/// it.
static FORK_EVENTS: AtomicU64 = AtomicU64::new(0);

extern "C" fn count_fork_event() {
    FORK_EVENTS.fetch_add(1, Ordering::SeqCst);
}

fn is_being_debugged() -> bool {
    fs::read_to_string("/proc/self/status").is_ok_and(|status| !status.contains("\nTracerPid:\t0\n"))
}

/// There are four sizes from one power of two to the next.
fn size_class(bytes: usize) -> u32 {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(GRANULE)) as u32
}

impl Area {
    fn has_room(&self, size: u32) -> bool {
        self.used + size as usize <= AREA_BYTES || self.free.get(&size).is_some_and(|starts| !starts.is_empty())
    }

    fn take(&mut self, size: u32) -> Span {
        let start = self.free.get_mut(&size).and_then(Vec::pop).unwrap_or_else(|| {
            self.used += size as usize;
            self.used as u32 - size
        });
        Span { start, size }
    }

    fn give_back(&mut self, span: Span) {
        if span.size > 0 {
            self.free.entry(span.size).or_default().push(span.start);
        }
    }
}

/// `None` if the image is too large, or the system allows no pool.
pub fn allocate(extent: &Extent) -> Option<Block> {
    if extent.align > GRANULE || extent.code_size.max(extent.data.len()) > MAX_BLOCK_BYTES {
        return None;
    }
    let sizes = [extent.code_size.max(frame_table::least_code_size(&extent.frames)), extent.data.len()].map(size_class);
    // A pool is opened and closed without the lock, since the dynamic linker has a lock of its own.
    let pools = Vec::from_iter(lock(&POOLS).all.iter().filter_map(Weak::upgrade));
    if let Some(block) = pools.iter().find_map(|pool| pool.take(sizes)) {
        return Some(block);
    }
    if pools.len() >= MAX_POOLS {
        return None;
    }
    let pool = Arc::new(Pool::new()?);
    let mut list = lock(&POOLS);
    list.all.retain(|pool| pool.strong_count() > 0);
    list.all.push(Arc::downgrade(&pool));
    let _former = list.newest.replace(pool.clone());
    drop(list);
    pool.take(sizes)
}

impl Pool {
    fn new() -> Option<Self> {
        static WATCH_FORKS: Once = Once::new();
        // SAFETY: the handler only counts.
        WATCH_FORKS.call_once(|| unsafe {
            libc::pthread_atfork(Some(count_fork_event), Some(count_fork_event), Some(count_fork_event));
        });
        let fork_events = FORK_EVENTS.load(Ordering::SeqCst);
        let is_forking = fork_events % 2 == 1;
        if is_forking {
            return None;
        }
        let library = PoolLibrary::open().ok()?;
        Some(Self { library, areas: Mutex::default(), fork_events, is_patched: AtomicBool::new(false) })
    }

    fn is_retired(&self) -> bool {
        self.fork_events != FORK_EVENTS.load(Ordering::SeqCst) || self.is_patched.load(Ordering::Relaxed)
    }

    fn free_stale_code(&self, areas: &mut Areas) {
        areas.stale_bytes = 0;
        // New pages would lack a debugger's breakpoints.
        if !is_being_debugged() && self.library.map_again(areas.code.used) {
            mem::take(&mut areas.stale).into_iter().for_each(|span| areas.code.give_back(span));
        }
    }

    fn take(self: &Arc<Self>, [code_size, data_size]: [u32; 2]) -> Option<Block> {
        let mut areas = lock(&self.areas);
        if self.is_retired() || !areas.code.has_room(code_size) || !areas.data.has_room(data_size) {
            return None;
        }
        let used_before = areas.code.used;
        let code = areas.code.take(code_size);
        if areas.code.used > used_before {
            self.library.frame_table().extend(used_before..areas.code.used);
        }
        let data = areas.data.take(data_size);
        Some(Block { pool: self.clone(), code, data })
    }
}

impl Block {
    pub fn code_address(&self) -> usize {
        self.pool.library.code_address(self.code.start as usize)
    }

    pub fn data_address(&self) -> usize {
        self.pool.library.data_address(self.data.start as usize)
    }

    /// `frames` are ranges of `code`. Returns false if the code could not be put in place.
    pub fn fill(&self, code: &[u8], data: &[u8], frames: &[Range<usize>]) -> bool {
        let library = &self.pool.library;
        let start = self.code.start as usize;
        if !library.write_code(start, code) {
            self.pool.is_patched.store(true, Ordering::Relaxed);
            return false;
        }
        // SAFETY: the block is writable, has this size, and is not in use yet.
        unsafe {
            ptr::copy_nonoverlapping(data.as_ptr(), ptr::with_exposed_provenance_mut(self.data_address()), data.len())
        };
        library.frame_table().describe(start..start + self.code.size as usize, code, frames);
        true
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.pool.is_retired() {
            return;
        }
        let mut areas = lock(&self.pool.areas);
        areas.data.give_back(self.data);
        areas.stale.push(self.code);
        areas.stale_bytes += self.code.size as usize;
        if areas.stale_bytes >= LEAST_STALE_BYTES.max(areas.code.used / STALE_SHARE) {
            self.pool.free_stale_code(&mut areas);
        }
    }
}
