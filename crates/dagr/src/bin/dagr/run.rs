//! `dagr run`: runs a module's `main` in this process.

#![expect(unsafe_code, reason = "running the user's program is what it is for")]

use std::ffi::{OsString, c_int};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use dagr::{Jit, Module};

use crate::llc::{Settings, options};
use crate::{Failure, Outcome, files};

/// Options come before the input, and all that follows it is the program's.
pub fn run(args: &[OsString]) -> Outcome {
    let (settings, rest) = Settings::parse_until_input(args, options::RUN)?;
    if let Some(text) = settings.requested_text() {
        return files::write(None, text.as_bytes());
    }
    let jit = Jit::new(&settings.options);
    let input = settings.input();
    let name = files::name(input.as_deref());
    let bytes = files::read(input.as_deref())?;
    restore_signals();
    if settings.writes_perf_map {
        jit.write_perf_map();
    }
    for library in &settings.libraries {
        // SAFETY: the user has asked for this library.
        unsafe { jit.load_library(as_library(library)) }.map_err(Failure::new)?;
    }
    let arguments = [&[name.clone().into()], rest].concat();
    // SAFETY: the user has asked for this program.
    let status = Module::read(&bytes).and_then(|module| unsafe { jit.run_main(&module, &arguments) });
    let status = status.map_err(|error| Failure::of_module(&name, &error))?;
    // SAFETY: it is what a return from `main` does. Rust's own way would first take away the program's signal stack.
    unsafe { libc::exit(status) }
}

/// Whether the parent process has left `SIGPIPE` ignored.
static INHERITS_IGNORED_PIPE: AtomicBool = AtomicBool::new(false);

/// Runs before Rust's runtime, which ignores `SIGPIPE` and forgets how it was.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_INHERITED_SIGNALS: extern "C" fn() = {
    extern "C" fn note() {
        INHERITS_IGNORED_PIPE.store(is_ignored(libc::SIGPIPE), Ordering::Relaxed);
    }
    note
};

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Undoes what Rust's runtime has done to signals, so that they end the program as they would a native one.
fn restore_signals() {
    let no_stack = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: no other thread runs yet, and Rust's handlers are only there to report an overflow of the stack.
    unsafe {
        if !INHERITS_IGNORED_PIPE.load(Ordering::Relaxed) {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            if !is_ignored(signal) {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        libc::sigaltstack(&no_stack, ptr::null_mut());
    }
}

/// The dynamic linker would not look for a bare name in the current folder.
fn as_library(name: &OsString) -> OsString {
    if Path::new(name).is_file() { Path::new(".").join(name).into() } else { name.clone() }
}
