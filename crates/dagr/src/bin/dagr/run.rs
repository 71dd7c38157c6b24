//! `dagr run`: runs a module's `main` in this process.

use std::ffi::OsString;
use std::path::Path;

use dagr::{Jit, Module};

use crate::llc::Settings;
use crate::{Failure, Outcome, files};

/// Options come before the input, and all that follows it is the program's.
#[expect(unsafe_code, reason = "running the user's program is what it is for")]
pub fn run(args: &[OsString]) -> Outcome {
    let (settings, rest) = Settings::parse_until_input(args, &["load", "perf"])?;
    if settings.answer()? {
        return Ok(());
    }
    let (input, jit) = (settings.input(), Jit::new(&settings.options));
    let (name, bytes) = (files::name(input.as_deref()), files::read(input.as_deref())?);
    for (option, value) in &settings.extras {
        match *option {
            "perf" => jit.write_perf_map(),
            // SAFETY: the user has asked for this library.
            _ => unsafe { jit.load_library(as_library(value)) }.map_err(Failure::new)?,
        }
    }
    let arguments = [&[name.clone().into()], rest].concat();
    // SAFETY: Rust ignores this signal, which a program expects to end it. No other thread runs yet.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    // SAFETY: the user has asked for this program.
    let status = Module::read(&bytes).and_then(|module| unsafe { jit.run_main(&module, &arguments) });
    std::process::exit(status.map_err(|error| Failure::of_module(&name, &error))?)
}

/// The dynamic linker would not look for a bare name in the current folder.
fn as_library(name: &OsString) -> OsString {
    if Path::new(name).is_file() { Path::new(".").join(name).into() } else { name.clone() }
}
