//! Target lowering: what the DAG needs of a target beyond its descriptions.
//!
//! The instruction set and the ABI are apart, so that a processor can have several ABIs. Each is a trait, with a struct
//! of facts for what is plain data.

mod abi;
mod isa;
mod parts;

use dagr_ir::DataLayout;

pub use self::abi::{AbiFacts, AbiLowering, CalledGlobal, Signature, Usage, VarargsState};
pub use self::isa::{IsaFacts, IsaLowering, MemoryOrder, VectorRegisters, WideFloatOp, WideVectors};
pub use self::parts::{Part, PartPlace, Parts};

/// The parts of a target that decide how a function's DAG is built, legalized and selected.
#[derive(Clone, Copy)]
pub struct TargetLowering {
    pub isa: &'static dyn IsaLowering,
    pub abi: &'static dyn AbiLowering,
    pub data_layout: DataLayout,
}
