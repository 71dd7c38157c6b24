//! Why an object could not be loaded.

/// Each holds words for the user.
#[derive(Debug)]
pub enum Error {
    /// A whole message.
    Failed(String),
    /// The name of something that a valid module may have, and the JIT lacks.
    Unsupported(String),
}

pub type Result<T> = std::result::Result<T, Error>;
