//! Registers `.eh_frame` with the unwinder, so that exceptions and backtraces pass through loaded code.

use std::ptr;

unsafe extern "C" {
    fn __register_frame(table: *const u8);
    fn __deregister_frame(table: *const u8);
}

/// The address of an `.eh_frame` that the unwinder knows of.
pub struct FrameRegistration(usize);

impl FrameRegistration {
    /// # Safety
    /// The table ends in a word of zeros, and outlives the result.
    pub unsafe fn new(address: usize) -> Self {
        // SAFETY: as the caller says.
        unsafe { __register_frame(ptr::with_exposed_provenance(address)) };
        Self(address)
    }
}

impl Drop for FrameRegistration {
    fn drop(&mut self) {
        // SAFETY: it is registered, and still mapped.
        unsafe { __deregister_frame(ptr::with_exposed_provenance(self.0)) };
    }
}
