//! The passes that run on a function's IR before its SelectionDAG is built.
//!
//! The DAG builder cannot add blocks, so every lowering that needs control flow is done here, as are the analyses of
//! control flow. [`Pass`] lists the passes. After the last one there is no switch, no block has two edges to one
//! target, and at most one branch is indirect.

mod block_frequencies;
mod debug_records;
mod dispatch_params;
mod editor;
mod expand;
mod intrinsics;
mod loop_info;
mod loops;
mod mem2reg;
mod natural_loop;
mod passes;
pub mod range;
mod scalar_evolution;
pub mod sequence;
mod settings;
mod stack_protector;
mod stack_slot_coloring;
mod survey;
mod terminators;

pub use self::block_frequencies::BlockFrequencies;
pub use self::intrinsics::{LocationKind, SiteKind, has_compound_intrinsics, lower_compound_intrinsics};
pub use self::loop_info::LoopInfo;
pub use self::mem2reg::Mem2Reg;
pub use self::natural_loop::{Definitions, Loop};
pub use self::passes::{Pass, Preparer};
pub use self::scalar_evolution::{Affine, BackedgeCount, Comparison, Exit, Linear, ScalarEvolution};
pub use self::settings::{Addressing, Settings};
pub use self::stack_protector::contains_array;
pub use self::stack_slot_coloring::{SharedSlot, StackSlotColoring};
