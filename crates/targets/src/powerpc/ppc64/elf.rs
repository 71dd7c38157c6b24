//! The ELF object format for ppc64le: relocation numbers, alignments, and how to run the assembler.

use dagr_emit::{DtpOffset, ObjectFormat, elf, plain_dialect};
use dagr_machine::Encoder;

use super::common::constraints;
use super::common::frame::{DWARF_LINK_REGISTER, FRAMELESS};
use super::isa::{RELOCATION_KINDS, RelocationKind};
use super::{Ppc64, encode, frame, print};

/// The relocations that came with POWER10, which the `object` crate lacks.
const R_PPC64_REL24_NOTOC: u32 = 116;
const R_PPC64_PCREL34: u32 = 132;
const R_PPC64_GOT_PCREL34: u32 = 133;
const R_PPC64_GOT_TPREL_PCREL34: u32 = 150;
const R_PPC64_GOT_TLSGD_PCREL34: u32 = 148;
const R_PPC64_GOT_TLSLD_PCREL34: u32 = 149;

pub(super) static ELF: ObjectFormat = ObjectFormat {
    machine: elf::EM_PPC64,
    elf_flags: 2,
    assembler: if cfg!(target_arch = "powerpc64") { "as" } else { "powerpc64le-linux-gnu-as" },
    assembler_flags: &["-mpower10", "-many"],
    preamble: "\t.abiversion 2\n",
    instruction_sets: ["\t.machine power10\n", "\t.machine power10\n\t.machine any\n"],
    new_asm_dialect: plain_dialect,
    function_align: 16,
    min_function_align: 4,
    preferred_integer_align: 1,
    max_function_mebibytes: 32,
    code_fill: 0,
    nop: &0x6000_0000_u32.to_le_bytes(),
    mapping_symbol: None,
    type_hash_opcode: None,
    target_symbols: encode::TARGET_SYMBOLS,
    relocation_type,
    unrelaxed: None,
    absolute: [None, Some(elf::R_PPC64_ADDR16), Some(elf::R_PPC64_ADDR32), Some(elf::R_PPC64_ADDR64)],
    relative: [None, None, Some(elf::R_PPC64_REL32), Some(elf::R_PPC64_REL64)],
    address_table: None,
    return_address: DWARF_LINK_REGISTER,
    initial_cfi: &[FRAMELESS],
    loop_align: Ppc64::LOOP_ALIGN,
    large_section_flag: 0,
    register_number: frame::dwarf_number,
    dtp_offset: Some(DtpOffset { relocation: elf::R_PPC64_DTPREL64, suffix: "@dtprel", bias: 0x8000 }),
    gnu_property: None,
    print: print::inst,
    print_asm_operand: constraints::print_asm_operand,
};

fn relocation_type(kind: u16) -> u32 {
    match RELOCATION_KINDS[usize::from(kind)] {
        RelocationKind::Branch24 => elf::R_PPC64_REL24,
        RelocationKind::Branch24Notoc => R_PPC64_REL24_NOTOC,
        RelocationKind::AbsoluteLow => elf::R_PPC64_ADDR16_LO,
        RelocationKind::RelativeHigh => elf::R_PPC64_REL16_HA,
        RelocationKind::RelativeLow => elf::R_PPC64_REL16_LO,
        RelocationKind::TocHigh => elf::R_PPC64_TOC16_HA,
        RelocationKind::TocLow => elf::R_PPC64_TOC16_LO,
        RelocationKind::GotHigh => elf::R_PPC64_GOT16_HA,
        RelocationKind::GotLowDs => elf::R_PPC64_GOT16_LO_DS,
        RelocationKind::TprelHigh => elf::R_PPC64_TPREL16_HA,
        RelocationKind::TprelLow => elf::R_PPC64_TPREL16_LO,
        RelocationKind::DtprelHigh => elf::R_PPC64_DTPREL16_HA,
        RelocationKind::DtprelLow => elf::R_PPC64_DTPREL16_LO,
        RelocationKind::GotTprelHigh => elf::R_PPC64_GOT_TPREL16_HA,
        RelocationKind::GotTprelLowDs => elf::R_PPC64_GOT_TPREL16_LO_DS,
        RelocationKind::GotTlsgdHigh => elf::R_PPC64_GOT_TLSGD16_HA,
        RelocationKind::GotTlsgdLow => elf::R_PPC64_GOT_TLSGD16_LO,
        RelocationKind::GotTlsldHigh => elf::R_PPC64_GOT_TLSLD16_HA,
        RelocationKind::GotTlsldLow => elf::R_PPC64_GOT_TLSLD16_LO,
        RelocationKind::Pcrel34 => R_PPC64_PCREL34,
        RelocationKind::GotPcrel34 => R_PPC64_GOT_PCREL34,
        RelocationKind::GotTprelPcrel34 => R_PPC64_GOT_TPREL_PCREL34,
        RelocationKind::GotTlsgdPcrel34 => R_PPC64_GOT_TLSGD_PCREL34,
        RelocationKind::GotTlsldPcrel34 => R_PPC64_GOT_TLSLD_PCREL34,
        RelocationKind::TlsMarker => elf::R_PPC64_TLS,
        RelocationKind::TlsgdMarker => elf::R_PPC64_TLSGD,
        RelocationKind::TlsldMarker => elf::R_PPC64_TLSLD,
    }
}
