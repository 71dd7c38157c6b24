//! Source locations, and the errors that are reported at them.

use std::fmt;
use std::sync::Arc;

/// A line of a description file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: Arc<str>,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub location: Location,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.location, self.message)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns an error from the enclosing function. It takes a location, and then the arguments of `format!`.
macro_rules! fail {
    ($location:expr, $($message:tt)*) => {
        return Err($crate::error::Error { location: $location.clone(), message: format!($($message)*) })
    };
}
pub(crate) use fail;
