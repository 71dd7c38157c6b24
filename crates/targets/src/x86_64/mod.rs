//! x86-64, from its first processors with SSE2 on.

mod abi;
mod asm_dialect;
mod avx512;
mod conditions;
mod constraints;
mod counters;
mod elf;
mod encode;
mod exchange_flags;
mod features;
mod fenv;
mod finish;
mod frame;
mod hardening;
mod lowering;
mod peephole;
mod print;
mod scratch;
mod symbols;
mod vzeroupper;
mod x87;

use dagr_ir::DataLayout;
use dagr_machine::{Assembler, Code, ConditionalExit, Features, Function, Inst, LateInsts, Layout, PartialClobber};

use crate::features::{FeatureTable, Rejection};
use crate::target::{Isa, Target, VectorWidths};
use crate::triple;

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::encode::{BROADCAST, Encoding};

    include!(concat!(env!("OUT_DIR"), "/x86_64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    use crate::formulas::FORMULAS;

    include!(concat!(env!("OUT_DIR"), "/x86_64_tables.rs"));
}

pub static LINUX: Target = Target {
    name: "x86-64",
    description: "x86",
    triple: "x86_64-unknown-linux-gnu",
    architectures: &["x86_64", "amd64"],
    is_system: triple::is_linux_or_bare,
    is_host: cfg!(target_arch = "x86_64"),
    isa: &X86_64,
    abi: &abi::system_v::SystemV,
    object_format: &elf::ELF,
    data_layout: DataLayout::LITTLE_ENDIAN_64,
};

/// The instruction set.
pub struct X86_64;

impl Isa for X86_64 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn processor(&self, name: &str) -> Result<Features, Rejection> {
        if name == "native" { Ok(features::of_host()) } else { features::FEATURES.processor(name) }
    }

    fn preferred_vector_width(&self, features: Features, widths: VectorWidths) -> u32 {
        features::preferred_vector_width(features, widths)
    }

    fn with_vector_widths(&self, features: Features, widths: VectorWidths) -> Features {
        features::with_vector_widths(features, widths)
    }

    fn tables_for(&self, features: Features) -> &'static dagr_machine::Isa {
        avx512::registers::tables_for(features)
    }

    fn constrain_registers(&self, function: &mut Function) {
        avx512::registers::constrain(function);
    }

    fn forbidden(&self, function: &Function, inst: Inst) -> Option<&'static str> {
        hardening::forbidden(function, inst)
    }

    fn before_allocation(&self, function: &mut Function) {
        counters::fuse(function);
        exchange_flags::remove_comparisons(function);
        avx512::optimize(function);
    }

    fn after_allocation(&self, function: &mut Function) {
        vzeroupper::insert(function);
    }

    fn late_insts(&self) -> LateInsts {
        let exit = ConditionalExit { branch: isa::BRANCH, exit: isa::TAIL_CALL, conditional: isa::TAIL_CALL_IF };
        let vzeroupper = PartialClobber { opcode: isa::CLEAR_ALL_VZEROUPPER, kept_bytes: 16 };
        LateInsts { conditional_exit: Some(exit), partial_clobber: Some(vzeroupper) }
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
