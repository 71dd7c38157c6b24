//! The SelectionDAG: from a function's IR to machine instructions on virtual registers.
//!
//! [`Builder`] makes the [`Graph`], with its types legalized and its nodes combined as they are made. [`Sweeper`]
//! expands what the target lacks, and combines again. [`Selector`] covers the graph with instructions, and orders them.

mod build;
mod combine;
mod constraint;
mod graph;
mod legalize;
mod matcher;
mod select;
mod sources;
pub mod tables;
mod target;
mod vector;

pub use build::Builder;
pub use combine::{Rewrites, Sweeper};
pub use constraint::*;
pub use graph::*;
pub use legalize::Values;
pub use select::Selector;
pub use sources::*;
pub use target::*;
