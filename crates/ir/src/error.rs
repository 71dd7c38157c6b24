//! Errors: a mistake in the input, or something valid in it that is not supported.

/// Boxed, so that a `Result` of a small value travels in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    offset: u32,
    message: String,
    is_unsupported: bool,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// For a mistake in the input, which no compiler would take.
    #[cold]
    pub fn new(offset: u32, message: impl Into<String>) -> Self {
        Self(Box::new(Details { offset, message: message.into(), is_unsupported: false }))
    }

    /// For valid input that dagr cannot compile.
    #[cold]
    pub fn unsupported(offset: u32, what: impl std::fmt::Display) -> Self {
        Self::refusal(offset, format!("{what} is not supported"))
    }

    /// As [`Self::unsupported`], but given the whole message.
    #[cold]
    pub fn refusal(offset: u32, message: impl Into<String>) -> Self {
        Self(Box::new(Details { offset, message: message.into(), is_unsupported: true }))
    }

    /// In bytes from the start of the input.
    pub fn offset(&self) -> usize {
        self.0.offset as usize
    }

    /// The same error elsewhere.
    pub fn moved_to(mut self, offset: u32) -> Self {
        self.0.offset = offset;
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn is_unsupported(&self) -> bool {
        self.0.is_unsupported
    }
}

/// Returns an [`Error`] at an offset, with a formatted message.
#[macro_export]
macro_rules! fail {
    ($offset:expr, $($message:tt)*) => {
        return Err($crate::Error::new($offset, format!($($message)*)))
    };
}

/// Returns an [`Error`] that names something unsupported.
#[macro_export]
macro_rules! refuse {
    ($offset:expr, $($what:tt)*) => {
        return Err($crate::Error::unsupported($offset, format_args!($($what)*)))
    };
}
