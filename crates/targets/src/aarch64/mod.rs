//! 64-bit little-endian Arm, with the AAPCS64 convention, from Armv8.0 with NEON on.

mod constraints;
mod convention;
mod encode;
mod features;
mod finish;
mod frame;
mod pairs;
mod print;

use dagr_emit::{Architecture, Format, elf};
use dagr_machine::{Assembler, Code, Function, IndexedForms, Indexing, Layout, Opcode, Traits};

use self::isa::Encoding;
use crate::{Backend, CodeModel, FeatureTable};

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/aarch64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    include!(concat!(env!("OUT_DIR"), "/aarch64_tables.rs"));
}

pub struct AArch64;

static FORMAT: Format = Format {
    architecture: Architecture::Aarch64,
    elf_flags: 0,
    assembler: if cfg!(target_arch = "aarch64") { "as" } else { "aarch64-linux-gnu-as" },
    assembler_flags: &["-march=all"],
    preamble: "",
    instruction_sets: [
        "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+sve2+memtag+rng\n",
        "\t.arch armv9.3-a+crypto+sha3+sm4+fp16+memtag+rng+profile+tme+sme+f32mm+f64mm\
         +sve2-aes+sve2-sha3+sve2-sm4+sve2-bitperm\n",
    ],
    function_align: 4,
    min_function_align: 4,
    max_function_mebibytes: 128,
    code_fill: 0,
    code_symbol: Some("$x"),
    target_symbols: encode::OUTLINE_ATOMICS,
    absolute: [None, Some(elf::R_AARCH64_ABS16), Some(elf::R_AARCH64_ABS32), Some(elf::R_AARCH64_ABS64)],
    relative: [None, Some(elf::R_AARCH64_PREL16), Some(elf::R_AARCH64_PREL32), Some(elf::R_AARCH64_PREL64)],
    return_address: 30,
    initial_cfi: &[frame::FRAMELESS],
    loop_align: <AArch64 as dagr_machine::Encoder>::LOOP_ALIGN,
    far_flag: 0,
    register_number: frame::dwarf_number,
    thread_offset: None,
    properties: Some((
        elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        &["branch-target-enforcement", "sign-return-address", "guarded-control-stack"],
    )),
    print: print::inst,
    print_argument: constraints::print_argument,
};

/// Such a form has the bits of the plain access, and two more.
fn moving_form(access: Opcode, indexing: Indexing, distance: i64) -> Option<Opcode> {
    let encoding = Encoding::of(access);
    encoding.access_size().filter(|_| (-256..256).contains(&distance))?;
    let is_plain = !encoding.is_kept && !isa::ISA.inst(access).traits.contains(Traits::EFFECT | Traits::LOADS);
    let bits = encoding.bits() | if indexing == Indexing::Pre { 0xc00 } else { 0x400 };
    (isa::LOAD_MOVING_I8_PRE.0..=isa::STORE_VECTOR_MOVING_V128_POST.0)
        .map(Opcode)
        .find(|&it| is_plain && Encoding::of(it).bits() == bits)
}

impl Backend for AArch64 {
    fn features(&self) -> &'static FeatureTable {
        &features::FEATURES
    }

    fn reach(&self, model: CodeModel) -> Option<u64> {
        matches!(model, CodeModel::Tiny | CodeModel::Small).then_some(u64::MAX)
    }

    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn improve(&self, function: &mut Function) {
        IndexedForms { add: isa::ADD_IMM_I64, form: moving_form }.join(function, &isa::ISA);
    }

    fn finish(&self, function: &mut Function, layout: &Layout, optimize: bool) -> Option<()> {
        finish::run(function, layout, optimize)
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
