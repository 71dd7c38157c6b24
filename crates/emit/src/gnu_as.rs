//! Runs the external assembler, GNU `as`, on inline assembly, and traces its errors back to the input.

use std::process::Command;
use std::{fs, io};

use dagr_ir::{Error, Result};

use crate::context::Context;
use crate::inline_asm::markers::ORIGIN_COMMENT;

/// What the assembler says of text that LLVM would not take either. With anything else it may be the assembler that
/// lacks an instruction or a spelling.
const USER_MISTAKES: [&str; 5] =
    ["file not found", "can't open", "is already defined", "(instance number", "attempt to move .org backwards"];

const MESSAGE_PREFIX: &str = "in this assembly: ";

const INPUT_FILE: &str = "in.s";

/// Whether the object has symbols for the names that start with `.L`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocalLabels {
    Keep,
    Discard,
}

enum Outcome {
    Object(Vec<u8>),
    Errors(String),
}

/// Whether the assembler ran, and would not take its input.
pub fn is_from_assembler(error: &Error) -> bool {
    error.message().starts_with(MESSAGE_PREFIX)
}

/// The object that `text` makes.
pub fn assemble(context: Context, text: &[u8], local_labels: LocalLabels) -> Result<Vec<u8>> {
    match run(context, text, local_labels) {
        Ok(Outcome::Object(object)) => Ok(object),
        Ok(Outcome::Errors(messages)) => Err(first_error(text, &messages)),
        Err(error) => {
            let assembler = context.format.assembler;
            let message = format!("inline assembly needs GNU `as`, and `{assembler}` cannot be run: {error}");
            Err(Error::refusal(origin(text, usize::MAX), message))
        }
    }
}

/// The assembler runs in the working directory, where `.incbin` looks first.
fn run(context: Context, text: &[u8], local_labels: LocalLabels) -> io::Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let input = std::path::absolute(folder.path().join(INPUT_FILE))?;
    let object = folder.path().join("out.o");
    fs::write(&input, text)?;
    let mut command = Command::new(context.format.assembler);
    command.args(context.format.assembler_flags).arg(&input).arg("-o").arg(&object).env("LC_ALL", "C");
    command.args(context.unrelaxed().map(|unrelaxed| unrelaxed.assembler_flag));
    for folder in context.include_dirs {
        command.arg("-I").arg(folder);
    }
    if local_labels == LocalLabels::Keep {
        command.arg("-L");
    } else if context.options.compresses_debug_info {
        command.arg("--compress-debug-sections=zlib");
    }
    let output = command.output()?;
    if !output.status.success() {
        return Ok(Outcome::Errors(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    fs::read(object).map(Outcome::Object)
}

/// The assembler's first error, at the inline assembly that caused it.
fn first_error(text: &[u8], messages: &str) -> Error {
    let is_error = |line: &str| line.contains(" Error: ") || line.contains(" Fatal error: ");
    let mut lines = messages.lines().skip_while(|line| !is_error(line));
    let first = lines.next().unwrap_or(messages.trim());
    let cause = first.split_once("rror: ").map_or(first, |(_, cause)| cause);
    // An error in a macro is followed by the places that it was used in, the outermost last.
    let outermost = lines.take_while(|line| line.contains(" Info: ")).last().unwrap_or(first);
    let line = line_number(outermost).or_else(|| line_that_names(text, cause)).unwrap_or(usize::MAX);
    let at = origin(text, line);
    let message = format!("{MESSAGE_PREFIX}{cause}");
    // A private label may clash with one of dagr's own.
    let is_mistake = USER_MISTAKES.iter().any(|mistake| cause.contains(mistake)) && !cause.contains("`.L");
    if is_mistake { Error::new(at, message) } else { Error::refusal(at, message) }
}

/// The number in a message that starts with `FILE:LINE:`.
fn line_number(message: &str) -> Option<usize> {
    let (_, after_file) = message.split_once(&format!("{INPUT_FILE}:"))?;
    after_file.split(':').next()?.parse().ok()
}

/// Some errors have no line, but name a symbol or the number of a label.
fn line_that_names(text: &[u8], cause: &str) -> Option<usize> {
    let (_, quoted) = cause.split_once('`')?;
    let name = quoted.split(['"', '\'']).find(|part| !part.is_empty())?;
    let name = if name.parse::<u32>().is_ok() { format!("{name}f") } else { name.to_owned() };
    let is_separator = |character: char| !character.is_alphanumeric() && !"_.$".contains(character);
    let has_name = |line: &str| line.split(is_separator).any(|word| word == name);
    let index = String::from_utf8_lossy(text).lines().position(has_name)?;
    Some(index + 1)
}

/// The offset in the input of the last inline assembly that starts within this many lines.
fn origin(text: &[u8], line_count: usize) -> u32 {
    let offset_in = |line: &[u8]| str::from_utf8(line.strip_prefix(ORIGIN_COMMENT.as_bytes())?).ok()?.parse().ok();
    text.split(|&byte| byte == b'\n').take(line_count).filter_map(offset_in).last().unwrap_or(0)
}
