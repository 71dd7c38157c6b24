//! What goes wrong, and how it is shown.

use std::fmt;

/// How much of a long line is shown on each side of the caret, in bytes.
const CONTEXT: usize = 100;

/// What every function that can fail gives.
pub type Result<T> = std::result::Result<T, Error>;

/// Input that is wrong or not supported, or a fault in dagr.
///
/// It displays as `LINE:COLUMN: cause`, or as just the cause where there is no text to point at.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    message: String,
    is_internal: bool,
    /// The line, the column, and the text with a caret under it.
    place: Option<(usize, usize, String)>,
}

/// Text from the input must not be able to drive the terminal.
pub(crate) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|character: char| character.is_control() && character != '\t', "\u{fffd}")
}

/// Where there is no text to point at, a message names its global, and in a function that was built, its instruction.
pub(crate) fn in_global(module: &dagr_ir::Module, id: dagr_ir::GlobalId, error: &dagr_ir::Error) -> String {
    let body = module.built_body(id).filter(|_| module.globals[id].function().is_some());
    let lines = body.map(|body| module.print_function(id, body)).unwrap_or_default();
    let line = lines.iter().find(|line| line.at == Some(error.offset() as u32));
    let instruction = line.map(|line| format!(", `{}`", line.text.trim())).unwrap_or_default();
    format!("in @{}{instruction}: {}", module.globals[id].display_name(), error.message())
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { message: printable(message.to_string().as_bytes()), is_internal: false, place: None }))
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { is_internal: true, ..*Self::new(message).0 }))
    }

    /// Bitcode has no lines.
    pub(crate) fn of_input(input: &[u8], error: &dagr_ir::Error) -> Self {
        let mut own = Self::new(error.message());
        if input.is_empty() || dagr_ir::is_bitcode(input) || input.starts_with(b"\x7fELF") {
            return own;
        }
        let (before, after) = input.split_at(error.offset().min(input.len()));
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        let after = after.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let (left, right) =
            (printable(&before[before.len().saturating_sub(CONTEXT)..]), printable(&after[..after.len().min(CONTEXT)]));
        let indent = left.replace(|character| character != '\t', " ");
        own.0.place = Some((line, before.len() + 1, format!("{left}{right}\n{indent}^")));
        own
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the fault is dagr's, and not the input's.
    pub fn is_internal(&self) -> bool {
        self.0.is_internal
    }

    /// As a compiler would say it of a file with this name, with the line and a caret.
    pub fn render(&self, file: &str) -> String {
        match &self.0.place {
            Some((line, column, excerpt)) => format!("{file}:{line}:{column}: error: {}\n{excerpt}", self.message()),
            None if self.is_internal() => format!("{file}: {}", self.message()),
            None => format!("{file}: error: {}", self.message()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.place.iter().try_for_each(|(line, column, _)| write!(out, "{line}:{column}: "))?;
        out.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
