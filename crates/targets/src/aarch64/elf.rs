//! The ELF object format for AArch64: relocation numbers, alignments, and how to run the assembler.

use dagr_emit::{GnuProperty, ObjectFormat, elf};
use dagr_machine::Encoder;

use super::isa::{RELOCATION_KINDS, RelocationKind};
use super::{AArch64, asm_dialect, constraints, encode, frame, print};

pub(super) static ELF: ObjectFormat = ObjectFormat {
    machine: elf::EM_AARCH64,
    elf_flags: 0,
    assembler: if cfg!(target_arch = "aarch64") { "as" } else { "aarch64-linux-gnu-as" },
    assembler_flags: &["-march=all"],
    preamble: "",
    instruction_sets: [
        "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+sve2+memtag+rng\n",
        "\t.arch armv9.3-a+crypto+sha3+sm4+fp16+memtag+rng+profile+tme+sme+f32mm+f64mm\
         +sve2-aes+sve2-sha3+sve2-sm4+sve2-bitperm\n",
    ],
    new_asm_dialect: asm_dialect::new,
    function_align: 4,
    min_function_align: 4,
    preferred_integer_align: 4,
    max_function_mebibytes: 128,
    code_fill: 0,
    nop: &0xd503_201f_u32.to_le_bytes(),
    mapping_symbol: Some("$x"),
    type_hash_opcode: None,
    target_symbols: encode::OUTLINE_ATOMICS,
    relocation_type,
    unrelaxed: None,
    absolute: [None, Some(elf::R_AARCH64_ABS16), Some(elf::R_AARCH64_ABS32), Some(elf::R_AARCH64_ABS64)],
    relative: [None, Some(elf::R_AARCH64_PREL16), Some(elf::R_AARCH64_PREL32), Some(elf::R_AARCH64_PREL64)],
    address_table: None,
    return_address: 30,
    initial_cfi: &[frame::FRAMELESS],
    loop_align: AArch64::LOOP_ALIGN,
    large_section_flag: 0,
    register_number: frame::dwarf_number,
    dtp_offset: None,
    gnu_property: Some(GnuProperty {
        kind: elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
        module_flags: &["branch-target-enforcement", "sign-return-address", "guarded-control-stack"],
    }),
    print: print::inst,
    print_asm_operand: constraints::print_asm_operand,
};

fn relocation_type(kind: u16) -> u32 {
    match RELOCATION_KINDS[usize::from(kind)] {
        RelocationKind::Jump26 => elf::R_AARCH64_JUMP26,
        RelocationKind::Call26 => elf::R_AARCH64_CALL26,
        RelocationKind::Absolute0 => elf::R_AARCH64_MOVW_UABS_G0_NC,
        RelocationKind::Absolute16 => elf::R_AARCH64_MOVW_UABS_G1_NC,
        RelocationKind::Absolute32 => elf::R_AARCH64_MOVW_UABS_G2_NC,
        RelocationKind::Absolute48 => elf::R_AARCH64_MOVW_UABS_G3,
        RelocationKind::Page => elf::R_AARCH64_ADR_PREL_PG_HI21,
        RelocationKind::AddLow12 => elf::R_AARCH64_ADD_ABS_LO12_NC,
        RelocationKind::Access8Low12 => elf::R_AARCH64_LDST8_ABS_LO12_NC,
        RelocationKind::Access16Low12 => elf::R_AARCH64_LDST16_ABS_LO12_NC,
        RelocationKind::Access32Low12 => elf::R_AARCH64_LDST32_ABS_LO12_NC,
        RelocationKind::Access64Low12 => elf::R_AARCH64_LDST64_ABS_LO12_NC,
        RelocationKind::Access128Low12 => elf::R_AARCH64_LDST128_ABS_LO12_NC,
        RelocationKind::GotPage => elf::R_AARCH64_ADR_GOT_PAGE,
        RelocationKind::GotLow12 => elf::R_AARCH64_LD64_GOT_LO12_NC,
        RelocationKind::TprelHigh12 => elf::R_AARCH64_TLSLE_ADD_TPREL_HI12,
        RelocationKind::TprelLow12 => elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
        RelocationKind::GotTprelPage => elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
        RelocationKind::GotTprelLow12 => elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
        RelocationKind::TlsdescPage => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
        RelocationKind::TlsdescLoadLow12 => elf::R_AARCH64_TLSDESC_LD64_LO12,
        RelocationKind::TlsdescAddLow12 => elf::R_AARCH64_TLSDESC_ADD_LO12,
        RelocationKind::TlsdescCall => elf::R_AARCH64_TLSDESC_CALL,
    }
}
