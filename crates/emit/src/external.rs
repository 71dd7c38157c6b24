//! Runs GNU `as`, for inline assembly.

use std::fs;
use std::process::Command;

use dagr_ir::{Module, Result, fail};

use crate::Format;

/// The comment before each statement, which its offset in the input follows.
pub(crate) const ORIGIN: &str = "\t# from byte ";

/// Whether the module's own assembly may change what its other code means, so that all must be assembled together.
pub fn needs_whole_assembly(module: &Module) -> bool {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
    let mut words = module.assembly.iter().flat_map(|(text, _)| text.split(|byte| !is_in_name(byte)));
    words.any(|word| {
        matches!(word, b".symver" | b".weak" | b".weakref" | b".set" | b".equ")
            || module.global_named(word).is_some_and(|id| module.globals[id].is_emitted())
    })
}

/// The object that `text` makes. With `keeps_labels`, it has symbols even for the names that start with `.L`.
pub fn assemble(format: &Format, text: &[u8], keeps_labels: bool) -> Result<Vec<u8>> {
    let run = || {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("in.s"), text)?;
        let mut command = Command::new(format.assembler);
        let output = command
            .args(["in.s", "-o", "out.o"])
            .args(keeps_labels.then_some("-L"))
            .current_dir(&folder)
            .env("LC_ALL", "C")
            .output()?;
        std::io::Result::Ok(if output.status.success() {
            Ok(fs::read(folder.path().join("out.o"))?)
        } else {
            Err(output.stderr)
        })
    };
    // A mistake is in the last statement before its line.
    let origin = |lines: usize| {
        let mut markers = text
            .split(|&byte| byte == b'\n')
            .take(lines)
            .filter_map(|line| str::from_utf8(line.strip_prefix(ORIGIN.as_bytes())?).ok()?.parse().ok());
        markers.next().map_or(0, |first| markers.last().unwrap_or(first))
    };
    match run() {
        Ok(Ok(object)) => Ok(object),
        Ok(Err(said)) => {
            let said = String::from_utf8_lossy(&said);
            let (place, cause) = said.lines().find_map(|line| line.split_once(" Error: ")).unwrap_or(("", said.trim()));
            let line = place.split(':').nth(1).and_then(|line| line.parse().ok());
            fail!(origin(line.unwrap_or(usize::MAX)), "in this assembly: {cause}")
        }
        Err(error) => fail!(
            origin(usize::MAX),
            "inline assembly needs GNU `as`, and `{}` cannot be run: {error}",
            format.assembler
        ),
    }
}
