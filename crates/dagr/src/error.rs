//! Errors and warnings, and how they are shown.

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Mistake,
    Unsupported,
    Internal,
}

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: Kind,
    message: String,
    /// Where the cause starts in the message, after any words that say where it is.
    cause_start: usize,
    /// The line, the column, and the text with a caret under it.
    place: Option<(usize, usize, String)>,
    function: Option<String>,
    source_line: Option<SourceLine>,
}

/// A place in the program that the IR was made from, as its debug information gives it.
///
/// It displays as `FILE:LINE:COLUMN`, or without the column if that is zero.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file's name, as the front end was given it.
    pub file: String,
    /// Counted from one.
    pub line: u32,
    /// Counted from one, or zero if it is not known.
    pub column: u32,
}

/// A warning that the module itself asks for, such as that a frame is too large.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub(crate) group: &'static str,
    pub(crate) details: Error,
}

/// Text from the input must not be able to drive the terminal.
pub(crate) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|character: char| character.is_control() && character != '\t', "\u{fffd}")
}

impl Error {
    fn of_kind(kind: Kind, message: impl fmt::Display) -> Self {
        let message = printable(message.to_string().as_bytes());
        Self(Box::new(Details { kind, message, cause_start: 0, place: None, function: None, source_line: None }))
    }

    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self::of_kind(Kind::Mistake, message)
    }

    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::of_kind(Kind::Unsupported, format_args!("{what} is not supported"))
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::of_kind(Kind::Internal, message)
    }

    /// Bitcode has no lines.
    pub(crate) fn of_input(input: &[u8], error: &dagr_ir::Error) -> Self {
        let kind = if error.is_unsupported() { Kind::Unsupported } else { Kind::Mistake };
        let mut own = Self::of_kind(kind, error.message());
        if input.is_empty() || dagr_ir::is_bitcode(input) || input.starts_with(b"\x7fELF") {
            return own;
        }
        let (before, after) = input.split_at(error.offset().min(input.len()));
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        let after = after.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let left = printable(&before[before.len().saturating_sub(CONTEXT)..]);
        let right = printable(&after[..after.len().min(CONTEXT)]);
        let indent = left.replace(|character| character != '\t', " ");
        own.0.place = Some((line, before.len() + 1, format!("{left}{right}\n{indent}^")));
        own
    }

    /// Starts the message with words that say where it is, such as `in @main`.
    pub(crate) fn introduce(&mut self, words: &str) {
        let words = printable(words.as_bytes()) + ": ";
        self.0.message.insert_str(0, &words);
        self.0.cause_start += words.len();
    }

    pub(crate) fn set_function(&mut self, name: &[u8], source_line: Option<SourceLine>) {
        self.0.function = Some(printable(name));
        self.0.source_line = source_line;
    }

    /// The cause, after the name of its global if there is no text to point at.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The cause alone.
    pub fn cause(&self) -> &str {
        &self.0.message[self.0.cause_start..]
    }

    /// Whether the fault is dagr's, and not the input's.
    pub fn is_internal(&self) -> bool {
        self.0.kind == Kind::Internal
    }

    /// Whether the input is valid as far as dagr can tell, and asks for something that dagr lacks.
    pub fn is_unsupported(&self) -> bool {
        self.0.kind == Kind::Unsupported
    }

    /// The symbol of the function that it is in, if it is in one.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// Where it is in the program's source, if it is in a function that has debug information.
    pub fn source_line(&self) -> Option<&SourceLine> {
        self.0.source_line.as_ref()
    }

    /// As a compiler would say it of a file with this name, with the line and a caret.
    pub fn render(&self, file: &str) -> String {
        let mut text = match &self.0.place {
            Some((line, column, excerpt)) => format!("{file}:{line}:{column}: error: {}\n{excerpt}", self.message()),
            None if self.is_internal() => format!("{file}: {}", self.message()),
            None => format!("{file}: error: {}", self.message()),
        };
        if let Some(source_line) = self.source_line() {
            text += &format!("\n{source_line}: note: it comes from here");
        }
        text
    }
}

impl Warning {
    /// The name that clang's `-W` options have for it: `attribute-warning` or `frame-larger-than`.
    pub fn group(&self) -> &'static str {
        self.group
    }

    /// What it warns of.
    pub fn cause(&self) -> &str {
        self.details.cause()
    }

    /// The symbol of the function that it is in.
    pub fn function(&self) -> Option<&str> {
        self.details.function()
    }

    /// Where it is in the program's source, if the function has debug information.
    pub fn source_line(&self) -> Option<&SourceLine> {
        self.details.source_line()
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.column {
            0 => write!(out, "{}:{}", self.file, self.line),
            column => write!(out, "{}:{}:{column}", self.file, self.line),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(source_line) = self.source_line() {
            write!(out, "{source_line}: ")?;
        }
        if let Some(function) = self.function() {
            write!(out, "in @{function}: ")?;
        }
        out.write_str(self.cause())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some((line, column, _)) = &self.0.place {
            write!(out, "{line}:{column}: ")?;
        }
        out.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
