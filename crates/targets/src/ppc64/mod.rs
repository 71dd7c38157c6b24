//! 64-bit little-endian PowerPC, with the ELFv2 convention, from POWER8 on.

mod arguments;
mod constraints;
mod convention;
mod elf;
mod encode;
mod features;
mod finish;
mod frame;
mod loops;
mod print;
mod state;
mod swaps;

use dagr_emit::ObjectFormat;
use dagr_machine::{Assembler, Code, ConditionalExit, Function, IndexedForms, Indexing, LateInsts, Layout, Opcode};

use crate::{Backend, CodeModel, FeatureTable};

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/ppc64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    include!(concat!(env!("OUT_DIR"), "/ppc64_tables.rs"));
}

pub struct Ppc64;

/// There is none that moves the base afterwards.
fn update_form(access: Opcode, indexing: Indexing, distance: i64) -> Option<Opcode> {
    use isa::*;
    Some(match access {
        _ if indexing == Indexing::Post => return None,
        LOAD_I8 => LOAD_UPDATE_I8,
        LOAD_I16 => LOAD_UPDATE_I16,
        LOAD_I32 => LOAD_UPDATE_I32,
        LOAD_I64 if distance % 4 == 0 => LOAD_UPDATE_I64,
        LOAD_FLOAT_F32 => LOAD_FLOAT_UPDATE_F32,
        LOAD_FLOAT_F64 => LOAD_FLOAT_UPDATE_F64,
        STORE_I8 => STORE_UPDATE_I8,
        STORE_I16 => STORE_UPDATE_I16,
        STORE_I32 => STORE_UPDATE_I32,
        STORE_I64 if distance % 4 == 0 => STORE_UPDATE_I64,
        STORE_FLOAT_F32 => STORE_FLOAT_UPDATE_F32,
        STORE_FLOAT_F64 => STORE_FLOAT_UPDATE_F64,
        _ => return None,
    })
}

impl Backend for Ppc64 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn reach(&self, model: CodeModel) -> Option<u64> {
        match model {
            CodeModel::Small | CodeModel::Medium => Some(u64::MAX),
            CodeModel::Large => Some(0),
            _ => None,
        }
    }

    fn format(&self) -> &'static ObjectFormat {
        &elf::ELF
    }

    fn improve(&self, function: &mut Function) {
        swaps::remove(function);
        loops::count(function);
        IndexedForms { add: isa::ADDI_I64, form: update_form }.join(function, &isa::ISA);
    }

    fn late_insts(&self) -> LateInsts {
        let conditional_exit = ConditionalExit { branch: isa::BRANCH, exit: isa::RETURN, conditional: isa::RETURN_IF };
        LateInsts { conditional_exit: Some(conditional_exit), partial_clobber: None }
    }

    fn finish(&self, function: &mut Function, layout: &Layout, _: bool) -> Option<()> {
        finish::run(function, layout)
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
