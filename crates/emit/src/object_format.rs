//! The object format: what the ELF writer and the assembly printer need to know of a target.

use std::fmt;

use dagr_ir::{GlobalId, Module};
use dagr_machine::{AsmOperand, Cfi, Opcode, Operand, PReg};

use crate::inline_asm::dialect::AsmDialect;
use crate::names::Names;

pub struct ObjectFormat {
    /// It decides `e_machine`, and whether the file is ELF32 or ELF64.
    /// ELF's number for the processor.
    pub machine: u16,
    pub elf_flags: u32,

    /// The command for GNU `as`.
    pub assembler: &'static str,
    /// The flags that make it take every instruction that it knows.
    pub assembler_flags: &'static [&'static str],
    /// What assembly starts with.
    pub preamble: &'static str,
    /// For a file that gets no such flags, the directives that allow dagr's own instructions, and those of users too.
    pub instruction_sets: [&'static str; 2],
    /// Makes the translator of one module's inline assembly.
    pub new_asm_dialect: fn() -> Box<dyn AsmDialect>,

    pub function_align: u32,
    /// The alignment of a function that is optimised for size.
    pub min_function_align: u32,
    pub loop_align: u32,
    /// The least alignment of a variable that is an integer or an array of them, unless the IR states another.
    pub preferred_integer_align: u32,
    /// The range of the longest jump.
    pub max_function_mebibytes: usize,
    /// The byte that pads the space between functions.
    pub code_fill: u8,
    /// The shortest instruction that does nothing.
    pub nop: &'static [u8],
    /// The local symbol that tells linkers and disassemblers where instructions start.
    pub mapping_symbol: Option<&'static str>,
    /// If the hash of a function's type is part of an instruction, its opcode. Then that has a symbol, too.
    pub type_hash_opcode: Option<u8>,
    /// The section flag of large data, which may be far from the code, or zero.
    pub large_section_flag: u32,

    /// The names that [`Symbol::OfTarget`](dagr_machine::Symbol::OfTarget) numbers.
    pub target_symbols: &'static [&'static str],
    /// The ELF number for the kind of a relocation in code.
    pub relocation_type: fn(u16) -> u32,
    pub unrelaxed: Option<Unrelaxed>,
    /// The relocations for data of 1, 2, 4 and 8 bytes. The absolute ones of 4 bytes and of a pointer's size must be
    /// there, and so must the PC-relative one of 4.
    pub absolute: [Option<u32>; 4],
    pub relative: [Option<u32>; 4],
    pub address_table: Option<AddressTable>,

    /// The DWARF number of the return address.
    pub return_address: u16,
    /// How to find the caller at a function's first instruction.
    pub initial_cfi: &'static [Cfi],
    /// The DWARF number of a register.
    pub register_number: fn(PReg) -> u16,
    /// `None` if debug information cannot say where a thread-local is.
    pub dtp_offset: Option<DtpOffset>,
    pub gnu_property: Option<GnuProperty>,

    /// Appends an instruction's lines. For a jump, the operand is its block.
    pub print: fn(Opcode, &[Operand], &Names, &mut String) -> fmt::Result,
    /// Appends an operand of inline assembly.
    pub print_asm_operand: fn(AsmOperandUse, &Names, &mut String) -> fmt::Result,
}

/// A table of addresses that each object has to itself, where other ABIs have the linker make a GOT. Code loads an
/// entry by a 16-bit displacement from a register that points into the table.
#[derive(Clone, Copy)]
pub struct AddressTable {
    pub section: &'static str,
    /// How far from the table's start that register points.
    pub bias: i64,
}

impl AddressTable {
    /// How many entries a displacement can reach.
    pub(crate) fn capacity(self, pointer_bytes: u8) -> usize {
        (self.bias + i64::from(i16::MAX) + 1) as usize / usize::from(pointer_bytes)
    }

    /// What is refused if there are more.
    pub(crate) fn overflow(self, pointer_bytes: u8) -> String {
        format!("on this target, position-independent code that uses over {} addresses", self.capacity(pointer_bytes))
    }
}

/// How data refers to the offset of a thread-local within its module's block.
#[derive(Clone, Copy)]
pub struct DtpOffset {
    /// It has the size of a pointer.
    pub relocation: u32,
    /// What follows the symbol in assembly.
    pub suffix: &'static str,
    /// The relocation subtracts this, so the addend puts it back.
    pub bias: i64,
}

/// The entry of `.note.gnu.property` that tells the linker how control flow is protected.
#[derive(Clone, Copy)]
pub struct GnuProperty {
    pub kind: u32,
    /// The module flag for each of its bits, from the lowest up.
    pub module_flags: &'static [&'static str],
}

/// One mention of an operand in a template of inline assembly. It is no label.
#[derive(Clone, Copy)]
pub struct AsmOperandUse<'a> {
    pub operand: AsmOperand,
    pub modifier: Option<char>,
    /// Those of the machine instruction, which `operand` indexes.
    pub operands: &'a [Operand],
    /// The IR marks the template `inteldialect`.
    pub is_intel: bool,
}

impl ObjectFormat {
    /// For printing a function.
    pub fn names<'a>(&self, module: &'a Module<'a>, function: GlobalId) -> Names<'a> {
        Names::new(module, function, self.target_symbols, self.address_table.map_or(0, |table| table.bias))
    }

    pub(crate) fn absolute_relocation(&self, size: u8) -> Option<u32> {
        self.absolute[size.ilog2() as usize]
    }

    pub(crate) fn relative_relocation(&self, size: u8) -> Option<u32> {
        self.relative[size.ilog2() as usize]
    }

    /// The PC-relative relocation of 32 bits, which jump tables and unwind tables use.
    pub(crate) fn relative32(&self) -> u32 {
        self.relative_relocation(4).expect("every target has it")
    }
}

/// How to do without the relocations that let a linker rewrite an instruction.
#[derive(Clone, Copy)]
pub struct Unrelaxed {
    pub relaxable_types: &'static [u32],
    pub plain_type: u32,
    pub assembler_flag: &'static str,
}
