//! x86-64, with the System V convention.

mod arguments;
mod avx512;
mod constraints;
mod convention;
mod elf;
mod encode;
mod features;
mod finish;
mod frame;
mod print;
mod state;
mod upper_halves;
mod windows;

use dagr_emit::ObjectFormat;
use dagr_machine::{Assembler, Code, ConditionalExit, Features, Function, LateInsts, Layout, PartialClobber};

use crate::{Backend, CodeModel, FeatureTable, Rejection};

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/x86_64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    include!(concat!(env!("OUT_DIR"), "/x86_64_tables.rs"));
}

pub struct X86_64;

impl Backend for X86_64 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn processor(&self, name: &str) -> Result<Features, Rejection> {
        if name == "native" { Ok(features::of_host()) } else { features::FEATURES.processor(name) }
    }

    fn reach(&self, model: CodeModel) -> Option<u64> {
        match model {
            CodeModel::Small => Some(u64::MAX),
            CodeModel::Medium => Some(1 << 16),
            _ => None,
        }
    }

    fn format(&self) -> &'static ObjectFormat {
        &elf::ELF
    }

    fn after_allocation(&self, function: &mut Function) {
        upper_halves::clear(function);
    }

    fn late_insts(&self) -> LateInsts {
        let exit = ConditionalExit { branch: isa::BRANCH, exit: isa::TAIL_CALL, conditional: isa::TAIL_CALL_IF };
        let vzeroupper = PartialClobber { opcode: isa::CLEAR_ALL_VZEROUPPER, kept_bytes: 16 };
        LateInsts { conditional_exit: Some(exit), partial_clobber: Some(vzeroupper) }
    }

    fn finish(&self, function: &mut Function, layout: &Layout, optimize: bool) -> Option<()> {
        finish::run(function, layout, optimize)
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
