//! Reads and writes files, expands response files, and runs other programs.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use memmap2::{Mmap, UncheckedAdvice};

use crate::{Failure, Outcome};

/// Response files that are nested more deeply than this are taken to form a cycle.
const MAX_NESTING: u32 = 20;

/// What messages call an input.
pub fn name(path: Option<&Path>) -> String {
    path.map_or("<stdin>".into(), |path| path.to_string_lossy().into())
}

/// `None` is the standard input.
pub fn read(path: Option<&Path>) -> Outcome<Vec<u8>> {
    let bytes = match path {
        Some(path) => fs::read(path),
        None => read_standard_input(),
    };
    bytes.map_err(|error| cannot_read(path, &error))
}

/// The contents of a module's file. A regular file is mapped, which is quicker than copying it.
pub enum Input {
    Read(Vec<u8>),
    Mapped(Mmap),
}

#[expect(unsafe_code)]
impl Input {
    /// `None` is the standard input.
    pub fn open(path: Option<&Path>) -> Outcome<Self> {
        let Some(path) = path.filter(|path| path.is_file()) else { return Ok(Self::Read(read(path)?)) };
        // SAFETY: like any compiler, dagr relies on its input not being changed while it runs. It never writes a regular
        // file in place, so its own output cannot do that.
        let mapping = fs::File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        Ok(Self::Mapped(mapping.map_err(|error| cannot_read(Some(path), &error))?))
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(mapping) => mapping,
        }
    }

    /// Gives back the memory of a part. If that fails, it only stays.
    pub fn release(&self, part: Range<usize>) {
        if let Self::Mapped(mapping) = self
            && mapping.get(part.clone()).is_some()
        {
            // SAFETY: the part is within the mapping, whose pages come back from the file if they are read again.
            let _ = unsafe { mapping.unchecked_advise_range(UncheckedAdvice::DontNeed, part.start, part.len()) };
        }
    }
}

fn cannot_read(path: Option<&Path>, error: &io::Error) -> Failure {
    Failure::new(format_args!("cannot read {}: {error}", name(path)))
}

fn read_standard_input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `None` is the standard output.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Outcome {
    let result = match path {
        Some(path) => write_atomically(path, bytes),
        None => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
    };
    let name = path.unwrap_or("<stdout>".as_ref()).display();
    result.map_err(|error| Failure::new(format_args!("cannot write {name}: {error}")))
}

/// Replaces a file whole or not at all. A device or a pipe is written in place.
fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = if path.is_symlink() { path.canonicalize().unwrap_or(path.into()) } else { path.into() };
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let partial = path.with_file_name(format!(".dagr-{}", std::process::id()));
    let result = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path));
    if result.is_err() {
        // The first error is the one to report.
        let _ = fs::remove_file(&partial);
    }
    result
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
pub fn expand_response_files(args: &[OsString]) -> Outcome<Vec<OsString>> {
    expand(args, 0)
}

fn expand(args: &[OsString], depth: u32) -> Outcome<Vec<OsString>> {
    let mut expanded = Vec::new();
    for arg in args {
        let Some(name) = arg.as_bytes().strip_prefix(b"@") else {
            expanded.push(arg.clone());
            continue;
        };
        let path = Path::new(OsStr::from_bytes(name));
        match words(&read(Some(path))?) {
            Some(inner) if depth < MAX_NESTING => expanded.extend(expand(&inner, depth + 1)?),
            _ => {
                let name = path.display();
                return Err(Failure::new(format_args!("{name} has a quote that is not closed, or names itself")));
            }
        }
    }
    Ok(expanded)
}

pub fn cannot_run(command: &Command, error: &io::Error) -> Failure {
    Failure::new(format_args!("cannot run {}: {error}", command.get_program().display()))
}

/// Passes on the exit status of another program, which has already printed why it failed.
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
