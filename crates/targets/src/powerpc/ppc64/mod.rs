//! 64-bit little-endian PowerPC, from POWER8 on.

mod abi;
#[path = "../common/mod.rs"]
mod common;
mod constraints;
mod elf;
mod encode;
mod features;
mod finish;
mod frame;
mod lowering;
mod materialize;
mod print;
mod size;
mod swap_removal;
mod wide_floats;

use dagr_ir::DataLayout;
use dagr_machine::{Assembler, Code, ConditionalExit, Function, LateInsts, Layout};

use crate::features::FeatureTable;
use crate::target::{Isa, Target};
use crate::triple;

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::common::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/ppc64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    use crate::formulas::FORMULAS;

    include!(concat!(env!("OUT_DIR"), "/ppc64_tables.rs"));
}

pub static LINUX: Target = Target {
    name: "ppc64le",
    description: "PowerPC, little-endian",
    triple: "powerpc64le-unknown-linux-gnu",
    architectures: &["powerpc64le", "ppc64le"],
    is_system: triple::is_linux,
    is_host: cfg!(target_arch = "powerpc64"),
    isa: &Ppc64,
    abi: &abi::elf_v2::ElfV2,
    object_format: &elf::ELF,
    data_layout: DataLayout::LITTLE_ENDIAN_64,
};

/// The instruction set.
pub struct Ppc64;

impl Isa for Ppc64 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn before_allocation(&self, function: &mut Function) {
        swap_removal::remove_swaps(function);
        common::hardware_loops::form_hardware_loops(function);
        common::indexed::form_indexed_accesses(function);
    }

    fn late_insts(&self) -> LateInsts {
        let conditional_exit = ConditionalExit { branch: isa::BRANCH, exit: isa::RETURN, conditional: isa::RETURN_IF };
        LateInsts { conditional_exit: Some(conditional_exit), partial_clobber: None }
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
