//! The `dagr` command. What it does depends on the name that it is run by, and on its first argument.

mod cargo;
mod cc;
mod explain;
mod fallback;
mod files;
mod llc;
mod llvm_options;
mod optimizer;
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
    let mut args = env::args_os();
    let own_name = args.next().unwrap_or_default();
    let args: Vec<OsString> = args.collect();
    let outcome = std::panic::catch_unwind(|| dispatch(Path::new(&own_name), &args));
    match outcome.unwrap_or_else(|_| Err(Failure(INTERNAL_ERROR, "dagr: internal error".into()))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure(status, message)) => {
            if !message.is_empty() {
                eprintln!("{message}");
            }
            status.into()
        }
    }
}

/// Runs the subcommand that the program's name selects, or else the one that its first argument does.
fn dispatch(own_name: &Path, args: &[OsString]) -> Outcome {
    // The name is `dagr-ROLE`, or `STEM.dagr-ROLE` where dagr stands in for a program whose name others go by.
    let names = [own_name.extension(), own_name.file_name()];
    let role = names.into_iter().find_map(|name| name?.to_str()?.strip_prefix("dagr-"));
    if let Some(role) = role
        && let Some(run) = subcommand(role).or_else(|| cargo_wrapper(role))
    {
        return run(args);
    }
    if let Some((first, rest)) = args.split_first()
        && let Some(run) = first.to_str().and_then(subcommand)
    {
        return run(rest);
    }
    llc::run(args)
}

type Subcommand = fn(&[OsString]) -> Outcome;

fn subcommand(name: &str) -> Option<Subcommand> {
    match name {
        "cc" => Some(|args| cc::run(args, false)),
        "c++" => Some(|args| cc::run(args, true)),
        "cargo" => Some(cargo::run),
        "run" => Some(run::run),
        "explain" => Some(explain::run),
        _ => None,
    }
}

/// The programs that `dagr cargo` has Cargo and rustc run. They are reached only through a link with that name.
fn cargo_wrapper(role: &str) -> Option<Subcommand> {
    match role {
        "rustc" => Some(cargo::wrap_rustc),
        "rustdoc" => Some(cargo::wrap_rustdoc),
        "link" => Some(cargo::link),
        _ => None,
    }
}
