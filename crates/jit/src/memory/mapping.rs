//! A mapping that one image has to itself. Its pages are first written, and then in part made code.

use std::{io, ptr, slice};

use super::page_size;
use crate::error::{Error, Result};

pub struct Mapping {
    base: usize,
    length: usize,
    /// Aligned as it was asked for.
    start: usize,
    size: usize,
}

/// A mapping that nothing else refers to yet.
pub struct WritableMapping(Mapping);

impl WritableMapping {
    /// All zeros.
    pub fn new(size: usize, align: usize) -> Result<Self> {
        let length = size.max(1) + align.saturating_sub(page_size());
        let mut flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // A small module writes to all of its pages, and faults cost more than asking for them now.
        if length <= 4 * page_size() {
            flags |= libc::MAP_POPULATE;
        }
        // SAFETY: a new mapping at no fixed address disturbs nothing.
        let base = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(Error::Failed(format!("there is no memory for the module: {}", io::Error::last_os_error())));
        }
        let base = base.expose_provenance();
        Ok(Self(Mapping { base, length, start: base.next_multiple_of(align), size }))
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: they are mapped and writable, and this is the only way to them.
        unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(self.0.start), self.0.size) }
    }

    /// Makes its first bytes, which are whole pages, executable and no longer writable.
    pub fn make_executable(self, code_size: usize) -> Result<Mapping> {
        let start = ptr::with_exposed_provenance_mut(self.0.start);
        // SAFETY: the pages are this mapping's, and no slice of them is left.
        match unsafe { libc::mprotect(start, code_size, libc::PROT_READ | libc::PROT_EXEC) } {
            0 => Ok(self.0),
            _ => Err(Error::Failed(format!("memory cannot be made executable: {}", io::Error::last_os_error()))),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: they are its own pages, and whatever refers to them keeps their image alive.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.base), self.length) };
    }
}
