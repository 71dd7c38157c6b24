//! The personality routine of the barrier that `entry` describes.

use std::ffi::{c_int, c_void};

// These are from the Itanium C++ ABI's interface to the unwinder.
const UA_FORCE_UNWIND: c_int = 8;
const URC_END_OF_STACK: c_int = 5;
const URC_CONTINUE_UNWIND: c_int = 8;

/// The class of an exception that is a panic. Rust has written it in both byte orders.
const PANIC_CLASSES: [u64; 2] = [u64::from_le_bytes(*b"MOZ\0RUST"), u64::from_be_bytes(*b"MOZ\0RUST")];

// Link-time optimization applies this declaration to the whole program. If it promised not to unwind, every panic with
// a cleanup would abort.
unsafe extern "C-unwind" {
    pub fn _Unwind_Resume(exception: *mut c_void) -> !;
}

pub unsafe extern "C" fn personality(_version: c_int, actions: c_int, class: u64, exception: *mut c_void) -> c_int {
    if actions & UA_FORCE_UNWIND != 0 {
        // SAFETY: the unwinder has passed the exception, and has run the cleanups of all the program's frames.
        unsafe { super::resume_as_outermost(exception) }
    }
    if PANIC_CLASSES.contains(&class) { URC_CONTINUE_UNWIND } else { URC_END_OF_STACK }
}
