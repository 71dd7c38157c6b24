//! 64-bit little-endian PowerPC, with the ELFv2 convention, from POWER8 on.

mod convention;
mod encode;
mod finish;
mod frame;
mod print;

use dagr_emit::{Architecture, Format, elf};
use dagr_ir::DataLayout;
use dagr_machine::{Assembler, Code, Features, Function, Layout, RegSet, Unwind};

use crate::Backend;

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

static FORMAT: Format = Format {
    architecture: Architecture::PowerPc64,
    elf_flags: 2,
    preamble: "\t.abiversion 2\n\t.machine power8\n",
    function_align: 16,
    min_function_align: 4,
    code_fill: 0,
    absolute: [None, Some(elf::R_PPC64_ADDR16), Some(elf::R_PPC64_ADDR32), Some(elf::R_PPC64_ADDR64)],
    relative: [None, None, Some(elf::R_PPC64_REL32), Some(elf::R_PPC64_REL64)],
    return_address: frame::DWARF_LINK_REGISTER,
    initial_unwind: &[Unwind::Frame { register: 1, offset: 0 }],
    loop_align: <Ppc64 as dagr_machine::Encoder>::LOOP_ALIGN,
    print: print::inst,
};

impl Backend for Ppc64 {
    fn data_layout(&self) -> DataLayout {
        DataLayout { pointer_bits: 64, big_endian: false, max_scalar_align: 16 }
    }

    fn format(&self) -> &'static Format {
        &FORMAT
    }

    /// Only POWER8's instructions are used, so no feature adds anything, and theirs cannot be taken away.
    fn apply_features<'a>(&self, features: Features, list: &'a str) -> Result<Features, &'a str> {
        let is_needed =
            |name| ["hard-float", "fpu", "altivec", "vsx", "power8-vector", "direct-move", "isel"].contains(&name);
        list.split(',')
            .find(|change| change.strip_prefix('-').is_some_and(is_needed) || *change == "+longcall")
            .map_or(Ok(features), Err)
    }

    fn processor(&self, name: &str) -> Option<&'static str> {
        matches!(name, "generic" | "ppc64le" | "pwr8" | "power8" | "pwr9" | "power9" | "pwr10" | "power10")
            .then_some("")
    }

    fn reserved(&self, function: &Function) -> RegSet {
        frame::Pointers::of(&function.frame).reserved()
    }

    fn finish(&self, function: &mut Function, layout: &mut Layout, optimize: bool) -> Option<()> {
        layout.run(function, &isa::ISA, optimize);
        finish::run(function, layout)
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
