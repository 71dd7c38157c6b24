//! Target lowering: what the DAG needs of a target beyond its descriptions.
//!
//! The instruction set and the ABI are apart, so that a processor can have several ABIs. Each is a trait, with a struct
//! of facts for what is plain data.

mod abi;
mod facts;
mod isa;
mod parts;

use dagr_ir::DataLayout;

pub use self::abi::{AbiLowering, CalledGlobal, Signature, Usage, VarargsState};
pub use self::facts::{AbiFacts, HalfInstructions, IsaFacts, MemoryOrder, Trampoline, VectorRegisters, WideVectors};
pub use self::isa::{IsaLowering, WideFloatOp};
pub use self::parts::{Callee, Part, PartPlace, Parts};

/// The parts of a target that decide how a function's DAG is built, legalized and selected.
#[derive(Clone, Copy)]
pub struct TargetLowering {
    pub isa: &'static dyn IsaLowering,
    pub abi: &'static dyn AbiLowering,
    pub data_layout: DataLayout,
}

impl TargetLowering {
    /// An empty graph for this target.
    pub fn new_graph(self) -> crate::Graph {
        crate::Graph::new(self.isa.facts(), self.abi.facts(), self.data_layout)
    }
}
