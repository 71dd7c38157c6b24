//! 32-bit big-endian PowerPC, with floating-point registers.

mod abi;
#[path = "../common/mod.rs"]
#[expect(clippy::duplicate_mod, reason = "it is compiled against each size's tables")]
mod common;
mod elf;
mod encode;
mod features;
mod finish;
mod frame;
mod global_pointer;
mod lowering;
mod size;

use dagr_ir::DataLayout;
use dagr_machine::{Assembler, Code, ConditionalExit, Function, LateInsts, Layout};

use crate::features::FeatureTable;
use crate::target::{Isa, Target};
use crate::triple;

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::common::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/ppc32_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    use crate::formulas::FORMULAS;

    include!(concat!(env!("OUT_DIR"), "/ppc32_tables.rs"));
}

pub static LINUX: Target = Target {
    name: "ppc32",
    description: "PowerPC, 32 bits, big-endian",
    triple: "powerpc-unknown-linux-gnu",
    architectures: &["powerpc", "ppc", "ppc32"],
    // With musl, `long double` is `double`, and the PLT is always the secure one.
    is_system: triple::is_gnu_linux,
    is_host: cfg!(target_arch = "powerpc"),
    isa: &Ppc32,
    abi: &abi::system_v::SystemV,
    object_format: &elf::ELF,
    data_layout: DataLayout::new(32, 32, size::BYTE_ORDER),
};

/// The instruction set.
pub struct Ppc32;

impl Isa for Ppc32 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn before_allocation(&self, function: &mut Function) {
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
