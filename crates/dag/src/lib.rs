//! The SelectionDAG: from a function's IR to machine instructions on virtual registers.
//!
//! | Type | Folder | Job |
//! |---|---|---|
//! | [`Graph`] | `graph` | Holds the nodes, with their chains, common subexpression elimination (CSE) and known bits |
//! | [`Builder`] | `build` | Translates the IR |
//! | [`Combiner`] | `combine` | Makes each node, and folds and combines it as it does so |
//! | `TypeLegalizer` | `legalize/types` | Turns operations on types that no register holds into legal ones, for the builder |
//! | `CallLowering` | `calls` | Lowers calls, returns, formal arguments and libcalls |
//! | [`OperationLegalizer`] | `legalize/operations` | Rebuilds the graph, and expands the operations that the target lacks |
//! | `ShufflePlanner` | `shuffle` | Lowers a shuffle to instructions |
//! | [`Selector`] | `select` | Selects instructions, and schedules them |
//! | [`VectorCosts`] | `costs` | Tells the optimizer what all this makes of an operation on vectors |
//!
//! Whatever makes nodes holds a [`Combiner`], in a variable named `graph`. It reaches the type legalizer as
//! `graph.types()`, and call lowering as `graph.calls()`.

mod build;
mod calls;
mod combine;
mod constraint;
mod costs;
mod graph;
mod legalize;
mod matcher;
mod options;
mod select;
mod shuffle;
mod sources;
pub mod tables;
mod target;

pub use build::Builder;

pub use combine::{Combiner, CombinerState, Rewrites};
pub use constraint::*;
pub use costs::{Operand, VectorCosts};
pub use dagr_prepare::Addressing;
pub use graph::{BlockData, Edge, Graph, Known, Link, Node, Op, Sketch, Ty, Value, Values, print_sketch};
pub use legalize::OperationLegalizer;
pub use options::{Options, StackGuard};
pub use select::Selector;
pub use sources::Sources;
pub use target::*;
