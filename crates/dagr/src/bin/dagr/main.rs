//! The `dagr` command. What it does depends on the name that it is run by, and on its first argument.

mod cargo;
mod cc;
mod explain;
mod fallback;
mod files;
mod llc;
mod llvm_options;
mod run;
mod threads;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// `EX_SOFTWARE`. Status 1 is only ever for the user's input.
const INTERNAL_ERROR: u8 = 70;

/// An exit status, and the whole message.
struct Failure(u8, String);

type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    fn new(cause: impl std::fmt::Display) -> Self {
        Self(1, format!("dagr: error: {cause}"))
    }

    fn of_module(file: &str, error: &dagr::Error) -> Self {
        Self(if error.is_internal() { INTERNAL_ERROR } else { 1 }, error.render(file))
    }
}

fn warn(message: &str) {
    eprintln!("dagr: warning: {message}");
}

/// Whether a name fits one of a list of patterns. A pattern that ends in `*` stands for all that start with it.
fn matches_any(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    })
}

fn main() -> ExitCode {
    threads::connect();
    let mut args: Vec<OsString> = env::args_os().collect();
    let own = if args.is_empty() { OsString::new() } else { args.remove(0) };
    // The name is `dagr-ROLE`, or `STEM.dagr-ROLE` where dagr stands in for a program whose name others go by.
    let names = [Path::new(&own).extension(), Path::new(&own).file_name()];
    let by_name = names.into_iter().find_map(|name| name?.to_str()?.strip_prefix("dagr-"));
    let run = |role: &str, args: &[OsString]| match role {
        "cc" | "c++" => Some(cc::run(args, role == "c++")),
        "cargo" => Some(cargo::run(args)),
        "run" => Some(run::run(args)),
        "explain" => Some(explain::run(args)),
        "rustc" if by_name.is_some() => Some(cargo::wrap_rustc(args)),
        "rustdoc" if by_name.is_some() => Some(cargo::wrap_rustdoc(args)),
        "link" if by_name.is_some() => Some(cargo::link(args)),
        _ => None,
    };
    let outcome = std::panic::catch_unwind(|| {
        let by_argument = || args.split_first().and_then(|(first, rest)| run(first.to_str()?, rest));
        by_name.and_then(|role| run(role, &args)).or_else(by_argument).unwrap_or_else(|| llc::run(&args))
    });
    match outcome.unwrap_or_else(|_| Err(Failure(INTERNAL_ERROR, "dagr: internal error".into()))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure(status, message)) => {
            (!message.is_empty()).then(|| eprintln!("{message}"));
            status.into()
        }
    }
}
