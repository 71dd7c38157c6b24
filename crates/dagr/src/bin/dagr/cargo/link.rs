//! What rustc runs in place of the linker. It compiles the crate's codegen units, and then runs the user's linker.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::arguments::Arguments;
use super::units::{Compiler, Job};
use super::{exec, link_to_dagr};
use crate::fallback::Fallback;
use crate::{Failure, Outcome, files};

/// rustc chooses the dialect of a linker's arguments by the stem of its name. So the stand-in has the stem of the
/// user's linker, and dagr knows its part by this extension.
const EXTENSION: &str = "dagr-link";

/// The variable that holds the [`Job`].
pub const JOB: &str = "DAGR_LINK_JOB";

/// The program that rustc would run.
pub fn users_linker(arguments: &Arguments) -> String {
    let usual = match arguments.last("-Clinker-flavor") {
        Some("ld" | "gnu") => "ld",
        Some("ld.lld" | "gnu-lld") => "lld",
        _ => "cc",
    };
    arguments.last("-Clinker").unwrap_or(usual).into()
}

/// Has rustc run dagr as its linker.
pub fn stand_in(arguments: &mut Arguments, job: &Job) -> Outcome {
    let stem = Path::new(&job.linker).file_stem().unwrap_or("cc".as_ref());
    let link = job.folder.join(stem).with_added_extension(EXTENSION);
    link_to_dagr(&link)?;
    arguments.set("-Clinker", &link.to_string_lossy());
    Ok(())
}

pub fn run(args: &[OsString]) -> Outcome {
    let job = env::var(JOB).ok().and_then(|text| Job::decode(&text));
    let job = job.ok_or_else(|| Failure::new("this is for rustc to run"))?;
    let mut units = Vec::new();
    let mut linker = Command::new(&job.linker);
    for arg in args {
        match arg.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path))) {
            // If the command is too long, rustc puts each argument on a line of this file, and escapes its spaces.
            Some(path) if path.ends_with("linker-arguments") => {
                let mut kept = Vec::new();
                for line in files::read(Some(path))?.split_inclusive(|&byte| byte == b'\n') {
                    units.extend(as_unit(&unescape(line.strip_suffix(b"\n").unwrap_or(line))));
                    if !is_for_plugin(line) {
                        kept.extend(line);
                    }
                }
                files::write(Some(path), &kept)?;
            }
            _ if is_for_plugin(arg.as_bytes()) => continue,
            _ => units.extend(as_unit(arg.as_bytes())),
        }
        linker.arg(arg);
    }
    let compiler = Compiler::new(&job, Fallback::from_environment()?)?;
    compiler.compile_files(&units)?;
    compiler.save_warnings()?;
    exec(linker.env_remove(JOB))
}

fn as_unit(arg: &[u8]) -> Option<PathBuf> {
    (arg.ends_with(b".rcgu.o") && !arg.starts_with(b"-")).then(|| OsStr::from_bytes(arg).into())
}

/// Whether rustc has added it for LLVM's linker plugin, without which GNU ld rejects it.
fn is_for_plugin(arg: &[u8]) -> bool {
    let option = arg.strip_prefix(b"-Wl,").unwrap_or(arg).strip_prefix(b"-plugin-opt=").unwrap_or_default();
    option.starts_with(b"O") || option.starts_with(b"mcpu=") || option.starts_with(b"sample-profile=")
}

fn unescape(line: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut bytes = line.iter();
    while let Some(byte) = bytes.next() {
        plain.extend(if *byte == b'\\' { bytes.next() } else { Some(byte) });
    }
    plain
}
