//! Calls `main` and constructors as the C library does: with no frames above them that their unwinding could reach.
//!
//! The host's frames are above them all the same, so a barrier stands between. An exception that the program does not
//! catch finds no handler there, which makes its language end the process. `pthread_exit` finds the end of the stack,
//! which makes the C library end the thread. Only a Rust panic passes, on its way from a function of the host.

use std::ffi::{c_char, c_int, c_void};

type Strings = *const *const c_char;

unsafe extern "C" {
    static environ: Strings;
}

/// # Safety
/// The function takes what `main` does, or the first of those, and the arguments end in a null. If it ends the thread,
/// the caller's frames are left without their destructors.
pub unsafe fn call_as_main(function: *const c_void, arguments: &[*const c_char]) -> c_int {
    // SAFETY: as the caller says. The convention lets a callee ignore arguments, and leave any result.
    unsafe { barrier::call(arguments.len() as c_int - 1, arguments.as_ptr(), environ, function) }
}

#[cfg(target_arch = "x86_64")]
mod barrier {
    use std::arch::naked_asm;
    use std::ffi::{c_int, c_void};

    use super::Strings;

    /// These are from the Itanium C++ ABI's interface to the unwinder.
    const FORCE_UNWIND: c_int = 8;
    const END_OF_STACK: c_int = 5;
    const CONTINUE_UNWIND: c_int = 8;

    /// The class of an exception that is a panic. Rust has written it in both byte orders.
    const PANIC_CLASSES: [u64; 2] = [u64::from_le_bytes(*b"MOZ\0RUST"), u64::from_be_bytes(*b"MOZ\0RUST")];

    unsafe extern "C" {
        fn _Unwind_Resume(exception: *mut c_void) -> !;
    }

    /// Calls the function with the other three arguments, in a frame that has our own personality routine.
    #[unsafe(naked)]
    pub unsafe extern "C-unwind" fn call(
        count: c_int,
        words: Strings,
        names: Strings,
        function: *const c_void,
    ) -> c_int {
        naked_asm!(
            ".cfi_startproc",
            // The encoding is a 32-bit distance to a word that holds the address.
            ".cfi_personality 0x9b, .Ldagr_barrier_personality",
            "push rax",
            ".cfi_def_cfa_offset 16",
            "call rcx",
            "pop rcx",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            ".pushsection .data.rel.ro, \"aw\"",
            ".balign 8",
            ".Ldagr_barrier_personality: .8byte {personality}",
            ".popsection",
            personality = sym personality,
        )
    }

    unsafe extern "C" fn personality(_: c_int, actions: c_int, class: u64, exception: *mut c_void) -> c_int {
        if actions & FORCE_UNWIND != 0 {
            // SAFETY: the unwinder has passed the exception, and has run the cleanups of all the program's frames.
            unsafe { resume_as_outermost(exception) }
        }
        if PANIC_CLASSES.contains(&class) { CONTINUE_UNWIND } else { END_OF_STACK }
    }

    /// Goes on with a forced unwinding, from a frame that claims to have no caller.
    #[unsafe(naked)]
    unsafe extern "C" fn resume_as_outermost(exception: *mut c_void) -> ! {
        naked_asm!(
            ".cfi_startproc",
            ".cfi_undefined rip",
            "push rax",
            ".cfi_def_cfa_offset 16",
            "call {resume}",
            "ud2",
            ".cfi_endproc",
            resume = sym _Unwind_Resume,
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod barrier {
    use super::{Strings, c_int, c_void};

    pub unsafe fn call(_: c_int, _: Strings, _: Strings, _: *const c_void) -> c_int {
        unreachable!("no image is loaded on this host")
    }
}
