//! Calls `main` and constructors as the C library does: with no frames above them that their unwinding could reach.
//!
//! The host's frames are above them all the same, so a barrier stands between. An exception that the program does not
//! catch finds no handler there, which makes its language end the process. `pthread_exit` finds the end of the stack,
//! which makes the C library end the thread. Only a Rust panic passes, on its way from a function of the host.

use std::ffi::{c_char, c_int, c_void};

use crate::host::{self, Strings};

unsafe extern "C" {
    static environ: Strings;
}

/// # Safety
/// The function takes what `main` does, or the first of those, and the arguments end in a null. If it ends the thread,
/// the caller's frames are left without their destructors.
pub unsafe fn call_as_main(function: *const c_void, arguments: &[*const c_char]) -> c_int {
    // SAFETY: as the caller says. The convention lets a callee ignore arguments, and leave any result.
    unsafe { host::call_behind_barrier(arguments.len() as c_int - 1, arguments.as_ptr(), environ, function) }
}
