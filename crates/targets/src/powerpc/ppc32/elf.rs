//! The ELF object format for 32-bit PowerPC: relocation numbers, alignments, and how to run the assembler.

use dagr_emit::{DtpOffset, ObjectFormat, elf, plain_dialect};
use dagr_machine::Encoder;

use super::common::frame::{DWARF_LINK_REGISTER, FRAMELESS};
use super::common::{constraints, print};
use super::isa::{RELOCATION_KINDS, RelocationKind};
use super::{Ppc32, frame, global_pointer};

/// The relocations that the `object` crate lacks.
const R_PPC_TLSGD: u32 = 95;
const R_PPC_TLSLD: u32 = 96;

pub(super) static ELF: ObjectFormat = ObjectFormat {
    machine: elf::EM_PPC,
    elf_flags: 0,
    assembler: if cfg!(target_arch = "powerpc") { "as" } else { "powerpc-linux-gnu-as" },
    assembler_flags: &["-a32", "-mbig", "-mppc", "-many"],
    preamble: "",
    instruction_sets: ["\t.machine ppc\n\t.machine any\n"; 2],
    new_asm_dialect: plain_dialect,
    function_align: 4,
    min_function_align: 4,
    preferred_integer_align: 1,
    max_function_mebibytes: 32,
    code_fill: 0,
    nop: &0x6000_0000_u32.to_be_bytes(),
    mapping_symbol: None,
    type_hash_opcode: None,
    target_symbols: global_pointer::TARGET_SYMBOLS,
    relocation_type,
    unrelaxed: None,
    absolute: [None, Some(elf::R_PPC_ADDR16), Some(elf::R_PPC_ADDR32), None],
    relative: [None, None, Some(elf::R_PPC_REL32), None],
    address_table: Some(global_pointer::ADDRESS_TABLE),
    return_address: DWARF_LINK_REGISTER,
    initial_cfi: &[FRAMELESS],
    loop_align: Ppc32::LOOP_ALIGN,
    large_section_flag: 0,
    register_number: frame::dwarf_number,
    dtp_offset: Some(DtpOffset { relocation: elf::R_PPC_DTPREL32, suffix: "@dtprel", bias: 0x8000 }),
    gnu_property: None,
    print: print::inst,
    print_asm_operand: constraints::print_asm_operand,
};

fn relocation_type(kind: u16) -> u32 {
    match RELOCATION_KINDS[usize::from(kind)] {
        RelocationKind::Branch24 => elf::R_PPC_REL24,
        RelocationKind::PltBranch24 => elf::R_PPC_PLTREL24,
        RelocationKind::AbsoluteHigh => elf::R_PPC_ADDR16_HA,
        RelocationKind::AbsoluteLow => elf::R_PPC_ADDR16_LO,
        RelocationKind::RelativeHigh => elf::R_PPC_REL16_HA,
        RelocationKind::RelativeLow => elf::R_PPC_REL16_LO,
        RelocationKind::Relative32 => elf::R_PPC_REL32,
        RelocationKind::Got16 => elf::R_PPC_GOT16,
        // The object writer fills it in itself.
        RelocationKind::AddressTable => elf::R_PPC_NONE,
        RelocationKind::TprelHigh => elf::R_PPC_TPREL16_HA,
        RelocationKind::TprelLow => elf::R_PPC_TPREL16_LO,
        RelocationKind::DtprelHigh => elf::R_PPC_DTPREL16_HA,
        RelocationKind::DtprelLow => elf::R_PPC_DTPREL16_LO,
        RelocationKind::GotTprel => elf::R_PPC_GOT_TPREL16,
        RelocationKind::GotTlsgd => elf::R_PPC_GOT_TLSGD16,
        RelocationKind::GotTlsld => elf::R_PPC_GOT_TLSLD16,
        RelocationKind::TlsMarker => elf::R_PPC_TLS,
        RelocationKind::TlsgdMarker => R_PPC_TLSGD,
        RelocationKind::TlsldMarker => R_PPC_TLSLD,
    }
}
