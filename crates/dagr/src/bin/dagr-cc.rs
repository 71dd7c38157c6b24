//! `dagr cc` in one word, for the tools that want that. It runs the `dagr` beside it, by the name that it was run by.
//!
//! Cargo cannot install a program named `dagr-c++`, so that is a link to this one or to `dagr`.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut args = env::args_os();
    let own_name = args.next().unwrap_or_default();
    let error = match env::current_exe() {
        Ok(own_path) => Command::new(own_path.with_file_name("dagr")).arg0(own_name).args(args).exec(),
        Err(error) => error,
    };
    eprintln!("dagr: error: cannot run dagr: {error}");
    ExitCode::FAILURE
}
