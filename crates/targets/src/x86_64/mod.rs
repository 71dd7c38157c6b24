//! x86-64, with the System V convention.

mod arguments;
mod avx512;
mod constraints;
mod convention;
mod encode;
mod features;
mod finish;
mod frame;
mod print;
mod state;
mod upper_halves;
mod windows;

use dagr_emit::{Architecture, Format, elf};
use dagr_machine::{Assembler, Cfi, Code, ConditionalExit, Features, Function, LateInsts, Layout, PartialClobber};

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

static FORMAT: Format = Format {
    architecture: Architecture::X86_64,
    elf_flags: 0,
    assembler: if cfg!(target_arch = "x86_64") { "as" } else { "x86_64-linux-gnu-as" },
    assembler_flags: &[],
    preamble: "",
    instruction_sets: ["", ""],
    function_align: 16,
    min_function_align: 1,
    max_function_mebibytes: 1024,
    code_fill: 0xcc,
    code_symbol: None,
    target_symbols: &[],
    absolute: [Some(elf::R_X86_64_8), Some(elf::R_X86_64_16), Some(elf::R_X86_64_32), Some(elf::R_X86_64_64)],
    relative: [Some(elf::R_X86_64_PC8), Some(elf::R_X86_64_PC16), Some(elf::R_X86_64_PC32), Some(elf::R_X86_64_PC64)],
    return_address: frame::DWARF_RETURN_ADDRESS,
    initial_cfi: &[frame::FRAMELESS, Cfi::Offset { register: frame::DWARF_RETURN_ADDRESS, offset: -8 }],
    loop_align: <X86_64 as dagr_machine::Encoder>::LOOP_ALIGN,
    far_flag: 0x1000_0000,
    register_number: frame::dwarf_number,
    thread_offset: Some((elf::R_X86_64_DTPOFF64, "@DTPOFF", 0)),
    properties: Some((elf::GNU_PROPERTY_X86_FEATURE_1_AND, &["cf-protection-branch", "cf-protection-return"])),
    print: print::inst,
    print_argument: constraints::print_argument,
};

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

    fn format(&self) -> &'static Format {
        &FORMAT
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
