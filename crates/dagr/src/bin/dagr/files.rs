//! Files, and other programs.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use crate::{Failure, Outcome};

/// A longer chain of files that name files goes round in a circle.
const MAX_NESTING: u32 = 20;

/// What messages call an input.
pub fn name(path: Option<&Path>) -> String {
    path.map_or("<stdin>".into(), |path| path.to_string_lossy().into())
}

/// `None` is the standard input.
pub fn read(path: Option<&Path>) -> Outcome<Vec<u8>> {
    let mut text = Vec::new();
    path.map_or_else(|| io::stdin().read_to_end(&mut text).map(|_| text), fs::read)
        .map_err(|error| Failure::new(format_args!("cannot read {}: {error}", name(path))))
}

/// A file is replaced whole or not at all. A device or a pipe is written as it is, and `None` is the standard output.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Outcome {
    let attempt = || {
        let Some(path) = path else { return io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) };
        let path = &if path.is_symlink() { path.canonicalize().unwrap_or(path.into()) } else { path.into() };
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return fs::write(path, bytes);
        }
        let partial = path.with_file_name(format!(".dagr-{}", std::process::id()));
        fs::write(&partial, bytes)
            .and_then(|()| fs::rename(&partial, path))
            .inspect_err(|_| drop(fs::remove_file(&partial)))
    };
    attempt().map_err(|error| {
        Failure::new(format_args!("cannot write {}: {error}", path.unwrap_or("<stdout>".as_ref()).display()))
    })
}

/// Shows what another program printed as its standard error.
pub fn forward(messages: &[u8]) {
    // There is nowhere to report a failure to do so.
    let _ = io::stderr().write_all(messages);
}

pub fn scratch() -> Outcome<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| Failure::new(format_args!("cannot make a temporary folder: {error}")))
}

/// Splits text as a shell would.
pub fn words(text: &[u8]) -> Option<Vec<OsString>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text: Vec<_> = text.iter().map(|&byte| if byte == b'\r' { b' ' } else { byte }).collect();
    Some(shlex::bytes::split(&text)?.into_iter().map(OsString::from_vec).collect())
}

/// Replaces each `@file` by the arguments in that file.
pub fn expand(args: &[OsString], depth: u32) -> Outcome<Vec<OsString>> {
    let mut expanded = Vec::new();
    for arg in args {
        let Some(path) = arg.as_bytes().strip_prefix(b"@").map(|it| Path::new(std::ffi::OsStr::from_bytes(it))) else {
            expanded.push(arg.clone());
            continue;
        };
        let inner = words(&read(Some(path))?).filter(|_| depth < MAX_NESTING);
        let cause = || Failure::new(format_args!("{} has a quote that is not closed, or names itself", path.display()));
        expanded.extend(expand(&inner.ok_or_else(cause)?, depth + 1)?);
    }
    Ok(expanded)
}

pub fn cannot_run(command: &Command, error: &io::Error) -> Failure {
    Failure::new(format_args!("cannot run {}: {error}", command.get_program().display()))
}

/// A program that fails has said why.
pub fn pass_on(status: ExitStatus) -> Outcome {
    match (status.code(), status.signal()) {
        (Some(0), _) => Ok(()),
        (Some(code), _) => Err(Failure(code as u8, String::new())),
        (None, signal) => {
            Err(Failure(128 + signal.unwrap_or(0) as u8, format!("dagr: a program that it ran ended with {status}")))
        }
    }
}

pub fn run(command: &mut Command) -> Outcome {
    pass_on(command.status().map_err(|error| cannot_run(command, &error))?)
}
