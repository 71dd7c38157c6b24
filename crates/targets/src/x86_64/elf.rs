//! The ELF object format for x86-64: relocation numbers, alignments, and how to run the assembler.

use dagr_emit::{DtpOffset, GnuProperty, ObjectFormat, Unrelaxed, elf};
use dagr_machine::{Cfi, Encoder};

use super::isa::{RELOCATION_KINDS, RelocationKind};
use super::{X86_64, asm_dialect, constraints, frame, print, symbols};

const SHF_X86_64_LARGE: u32 = 0x1000_0000;

pub(super) static ELF: ObjectFormat = ObjectFormat {
    machine: elf::EM_X86_64,
    elf_flags: 0,
    assembler: if cfg!(target_arch = "x86_64") { "as" } else { "x86_64-linux-gnu-as" },
    assembler_flags: &[],
    preamble: "",
    instruction_sets: ["", ""],
    new_asm_dialect: asm_dialect::new,
    function_align: 16,
    min_function_align: 1,
    preferred_integer_align: 1,
    max_function_mebibytes: 1024,
    code_fill: 0xcc,
    nop: &[0x90],
    mapping_symbol: None,
    // It is the operand of a move, so that disassemblers keep in step.
    type_hash_opcode: Some(0xb8),
    target_symbols: symbols::NAMES,
    relocation_type,
    unrelaxed: Some(Unrelaxed {
        relaxable_types: &[elf::R_X86_64_GOTPCRELX, elf::R_X86_64_REX_GOTPCRELX],
        plain_type: elf::R_X86_64_GOTPCREL,
        assembler_flag: "-mrelax-relocations=no",
    }),
    absolute: [Some(elf::R_X86_64_8), Some(elf::R_X86_64_16), Some(elf::R_X86_64_32), Some(elf::R_X86_64_64)],
    relative: [Some(elf::R_X86_64_PC8), Some(elf::R_X86_64_PC16), Some(elf::R_X86_64_PC32), Some(elf::R_X86_64_PC64)],
    address_table: None,
    return_address: frame::DWARF_RETURN_ADDRESS,
    initial_cfi: &[frame::FRAMELESS, Cfi::Offset { register: frame::DWARF_RETURN_ADDRESS, offset: -8 }],
    loop_align: X86_64::LOOP_ALIGN,
    large_section_flag: SHF_X86_64_LARGE,
    register_number: frame::dwarf_number,
    dtp_offset: Some(DtpOffset { relocation: elf::R_X86_64_DTPOFF64, suffix: "@DTPOFF", bias: 0 }),
    gnu_property: Some(GnuProperty {
        kind: elf::GNU_PROPERTY_X86_FEATURE_1_AND,
        module_flags: &["cf-protection-branch", "cf-protection-return"],
    }),
    print: print::inst,
    print_asm_operand: constraints::print_asm_operand,
};

fn relocation_type(kind: u16) -> u32 {
    match RELOCATION_KINDS[usize::from(kind)] {
        RelocationKind::Absolute32 => elf::R_X86_64_32S,
        RelocationKind::Absolute64 => elf::R_X86_64_64,
        RelocationKind::PcRelative64 => elf::R_X86_64_PC64,
        RelocationKind::Got64 => elf::R_X86_64_GOT64,
        RelocationKind::GotPc64 => elf::R_X86_64_GOTPC64,
        RelocationKind::PcRelative => elf::R_X86_64_PC32,
        RelocationKind::Plt => elf::R_X86_64_PLT32,
        RelocationKind::Got => elf::R_X86_64_GOTPCRELX,
        RelocationKind::GotWithRex => elf::R_X86_64_REX_GOTPCRELX,
        RelocationKind::Tpoff => elf::R_X86_64_TPOFF32,
        RelocationKind::GotTpoff => elf::R_X86_64_GOTTPOFF,
        RelocationKind::Tlsgd => elf::R_X86_64_TLSGD,
        RelocationKind::Tlsld => elf::R_X86_64_TLSLD,
        RelocationKind::Dtpoff => elf::R_X86_64_DTPOFF32,
        RelocationKind::Tlsdesc => elf::R_X86_64_GOTPC32_TLSDESC,
        RelocationKind::TlsdescCall => elf::R_X86_64_TLSDESC_CALL,
    }
}
