//! 64-bit little-endian Arm, from Armv8.0 with NEON on.

mod abi;
mod asm_dialect;
mod constraints;
mod elf;
mod encode;
mod features;
mod fenv;
mod finish;
mod flag_setting;
mod frame;
mod indexed;
mod load_store_pairs;
mod lowering;
mod materialize;
mod print;
mod system_registers;

use dagr_ir::DataLayout;
use dagr_machine::{Assembler, Code, Features, Function, Layout};

use crate::features::{FeatureTable, Rejection};
use crate::target::{Isa, Target};
use crate::triple;

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/aarch64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    use crate::formulas::FORMULAS;

    include!(concat!(env!("OUT_DIR"), "/aarch64_tables.rs"));
}

pub static LINUX: Target = Target {
    name: "aarch64",
    description: "Arm, little-endian",
    triple: "aarch64-unknown-linux-gnu",
    architectures: &["aarch64", "arm64"],
    is_system: triple::is_linux_or_bare,
    is_host: cfg!(target_arch = "aarch64"),
    isa: &AArch64,
    abi: &abi::aapcs::Aapcs,
    object_format: &elf::ELF,
    data_layout: DataLayout::LITTLE_ENDIAN_64,
};

/// The instruction set.
pub struct AArch64;

impl Isa for AArch64 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn processor(&self, name: &str) -> Result<Features, Rejection> {
        if name == "native" { Ok(features::of_host()) } else { features::FEATURES.processor(name) }
    }

    fn without_static_helpers(&self, features: Features) -> Features {
        Features(features.0 & !isa::HAS_OUTLINED.0)
    }

    fn before_allocation(&self, function: &mut Function) {
        flag_setting::eliminate_comparisons(function);
        indexed::form_indexed_accesses(function);
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
