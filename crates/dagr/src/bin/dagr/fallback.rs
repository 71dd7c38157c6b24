//! What `dagr cc` and `dagr cargo` do with a file or a crate that dagr refuses: they leave it to LLVM, and say so.
//!
//! Only a [`Refusal`] can fall back, and neither a mistake in the user's program nor an internal error makes one.

use std::{env, fmt};

use crate::{Failure, Outcome};

pub const VARIABLE: &str = "DAGR_FALLBACK";

/// The user's choice of what a refusal leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    Warn,
    Never,
}

/// Something valid that dagr lacks.
pub struct Refusal {
    /// A whole statement, such as "`-gdwarf64` is not supported".
    pub cause: String,
    pub function: Option<String>,
    /// The file and the line of the user's source.
    pub place: Option<String>,
}

impl Fallback {
    /// Call it before any work is done, so that a misspelt value is found whether or not something is refused.
    pub fn from_environment() -> Outcome<Self> {
        match env::var_os(VARIABLE) {
            None => Ok(Self::Warn),
            Some(value) if value.is_empty() || value == "warn" => Ok(Self::Warn),
            Some(value) if value == "never" => Ok(Self::Never),
            Some(value) => {
                Err(Failure::new(format_args!("{VARIABLE} is `warn` or `never`, not `{}`", value.display())))
            }
        }
    }

    /// Fails, or else warns, and then the caller must have LLVM compile `unit`, which names a file or a crate.
    pub fn permit(self, unit: &str, refusal: &Refusal) -> Outcome {
        if self == Self::Never {
            return Err(Failure::new(format_args!("{refusal}, and {VARIABLE}=never forbids leaving {unit} to LLVM")));
        }
        crate::warn(&format!("{refusal}, so LLVM compiles {unit}"));
        Ok(())
    }
}

impl Refusal {
    /// `flag` is spelt as the user wrote it.
    pub fn of_flag(flag: &str) -> Self {
        Self { cause: format!("`{flag}` is not supported"), function: None, place: None }
    }

    /// `None` if the error is of another kind, which must stop the build.
    pub fn of_error(error: &dagr::Error) -> Option<Self> {
        if !error.is_unsupported() {
            return None;
        }
        Some(Self {
            cause: error.cause().to_owned(),
            function: error.function().map(str::to_owned),
            place: error.source_line().map(ToString::to_string),
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{place}: ")?;
        }
        if let Some(function) = &self.function {
            write!(out, "in `{function}`: ")?;
        }
        out.write_str(&self.cause)
    }
}
