//! `dagr cc` in one word, for the tools that want that. It runs the `dagr` beside it, by the name that it was run by.
//!
//! Cargo cannot install a program named `dagr-c++`, so that is a link to this one or to `dagr`.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let mut args = env::args_os();
    let run = |own: std::path::PathBuf| {
        Command::new(own.with_file_name("dagr")).arg0(args.next().unwrap_or_default()).args(args).exec()
    };
    eprintln!("dagr: error: cannot run dagr: {}", env::current_exe().map_or_else(|error| error, run));
    ExitCode::FAILURE
}
