//! 64-bit little-endian Arm, with the AAPCS64 convention, from Armv8.0 with NEON on.

mod constraints;
mod convention;
mod elf;
mod encode;
mod features;
mod finish;
mod frame;
mod pairs;
mod print;

use dagr_emit::ObjectFormat;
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

/// Such a form has the bits of the plain access, and two more.
fn moving_form(access: Opcode, indexing: Indexing, distance: i64) -> Option<Opcode> {
    let encoding = Encoding::of(access);
    encoding.access_size().filter(|_| (-256..256).contains(&distance))?;
    let is_plain = !encoding.is_volatile && !isa::ISA.inst(access).traits.contains(Traits::EFFECT | Traits::LOADS);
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

    fn format(&self) -> &'static ObjectFormat {
        &elf::ELF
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
