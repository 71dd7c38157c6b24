//! Whose optimizer `dagr cc` and `dagr cargo` use. The code generator is dagr's either way.

use std::env;

use crate::{Failure, Outcome};

pub const VARIABLE: &str = "DAGR_OPTIMIZER";

/// The user's choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Optimizer {
    /// dagr's where the user wants a quick build with fair code, and LLVM's for the fastest code.
    ByLevel,
    Dagr,
    Llvm,
}

impl Optimizer {
    /// Call it before any work is done, so that a misspelt value is found whether or not something is optimized.
    pub fn from_environment() -> Outcome<Self> {
        match env::var_os(VARIABLE) {
            None => Ok(Self::ByLevel),
            Some(value) if value.is_empty() => Ok(Self::ByLevel),
            Some(value) if value == "dagr" => Ok(Self::Dagr),
            Some(value) if value == "llvm" => Ok(Self::Llvm),
            Some(value) => Err(Failure::new(format_args!("{VARIABLE} is `dagr` or `llvm`, not `{}`", value.display()))),
        }
    }

    /// `level` is what follows clang's `-O` or rustc's `opt-level=`.
    pub fn is_dagr_at(self, level: &str) -> bool {
        match self {
            Self::ByLevel => matches!(level, "1" | "g"),
            Self::Dagr => level != "0",
            Self::Llvm => false,
        }
    }
}
