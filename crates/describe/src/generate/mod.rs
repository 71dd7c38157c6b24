//! The back end of the description language. It writes Rust source, static tables and formulas, for build scripts.

mod actions;
mod alternatives;
mod decision_tree;
mod forms;
mod formulas;
mod isa;
mod linearize;
mod matcher;
mod rust;
mod shuffles;
mod tables;

pub use self::forms::ops;
pub use self::formulas::Formulas;
pub use self::isa::isa;
pub use self::tables::{combine_tables, tables};
