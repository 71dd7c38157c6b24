//! The back end of the description language. It writes Rust source, all of it static tables, for build scripts.

mod actions;
mod alternatives;
mod decision_tree;
mod forms;
mod isa;
mod linearize;
mod matcher;
mod rust;
mod shuffles;
mod tables;

pub use self::forms::ops;
pub use self::isa::isa;
pub use self::tables::{combine_tables, tables};
