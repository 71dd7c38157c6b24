//! Legalization, which leaves only what the target can select.
//!
//! [`types`] runs while the graph is built, in the phase "build". [`operations`] is the phase "legalize".

pub(crate) mod operations;
pub(crate) mod types;

pub use self::operations::OperationLegalizer;
