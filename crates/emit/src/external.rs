//! Runs GNU `as`, for inline assembly.

use std::fs;
use std::process::Command;

use dagr_ir::{Error, Result};

use crate::Context;

/// The comment before each statement, which its offset in the input follows.
pub(crate) const ORIGIN: &str = "\t# from byte ";

/// What the assembler says of text that LLVM would not take either. With anything else it may be the assembler that
/// lacks an instruction or a spelling.
const MISTAKES: [&str; 5] =
    ["file not found", "can't open", "is already defined", "(instance number", "attempt to move .org backwards"];

const INTRODUCTION: &str = "in this assembly: ";

/// Whether the assembler ran, and would not take its input.
pub fn is_from_assembler(error: &Error) -> bool {
    error.message().starts_with(INTRODUCTION)
}

/// The object that `text` makes. With `keeps_labels`, it has symbols even for the names that start with `.L`.
pub fn assemble(context: Context, text: &[u8], keeps_labels: bool) -> Result<Vec<u8>> {
    let format = context.format;
    // It runs in the working directory, where `.incbin` looks first.
    let run = || {
        let folder = tempfile::tempdir()?;
        let (input, object) = (std::path::absolute(folder.path().join("in.s"))?, folder.path().join("out.o"));
        fs::write(&input, text)?;
        let mut command = Command::new(format.assembler);
        command.args(format.assembler_flags).arg(&input).arg("-o").arg(&object).env("LC_ALL", "C");
        for folder in context.include_dirs {
            command.arg("-I").arg(folder);
        }
        let output = command.args(keeps_labels.then_some("-L")).output()?;
        std::io::Result::Ok(if output.status.success() { Ok(fs::read(object)?) } else { Err(output.stderr) })
    };
    match run() {
        Ok(Ok(object)) => Ok(object),
        Ok(Err(said)) => Err(explain(text, &String::from_utf8_lossy(&said))),
        Err(error) => {
            let message = format!("inline assembly needs GNU `as`, and `{}` cannot be run: {error}", format.assembler);
            Err(Error::refusal(origin(text, usize::MAX), message))
        }
    }
}

/// The offset of the last statement that starts within this many lines.
fn origin(text: &[u8], lines: usize) -> u32 {
    let offset = |line: &[u8]| str::from_utf8(line.strip_prefix(ORIGIN.as_bytes())?).ok()?.parse().ok();
    text.split(|&byte| byte == b'\n').take(lines).filter_map(offset).last().unwrap_or(0)
}

/// The assembler's first error, at its statement.
fn explain(text: &[u8], said: &str) -> Error {
    let mut messages = said.lines().skip_while(|line| !line.contains(" Error: ") && !line.contains(" Fatal error: "));
    let first = messages.next().unwrap_or(said.trim());
    let cause = first.split_once("rror: ").map_or(first, |it| it.1);
    // An error in a macro is followed by the places that it was used in, the outermost last.
    let place = messages.take_while(|line| line.contains(" Info: ")).last().unwrap_or(first);
    let number = place.split_once("in.s:").and_then(|it| it.1.split(':').next()?.parse().ok());
    let line = number.or_else(|| line_that_names(text, cause)).unwrap_or(usize::MAX);
    let message = format!("{INTRODUCTION}{cause}");
    // A private label may clash with one of dagr's own.
    if MISTAKES.iter().any(|it| cause.contains(it)) && !cause.contains("`.L") {
        Error::new(origin(text, line), message)
    } else {
        Error::refusal(origin(text, line), message)
    }
}

/// Some errors have no line, but name a symbol or the number of a label.
fn line_that_names(text: &[u8], cause: &str) -> Option<usize> {
    let name = cause.split_once('`')?.1.split(['"', '\'']).find(|part| !part.is_empty())?;
    let name = if name.parse::<u32>().is_ok() { format!("{name}f") } else { name.into() };
    let has_it =
        |line: &str| line.split(|it: char| !it.is_alphanumeric() && !"_.$".contains(it)).any(|word| word == name);
    Some(1 + String::from_utf8_lossy(text).lines().position(has_it)?)
}
