//! Writes `.eh_frame`, which lets exceptions, debuggers and profilers walk the stack.

use dagr_machine::{Code, Unwind};
use gimli::write::{Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry};
use gimli::write::{FrameTable, RelocateWriter, Relocation, RelocationTarget};
use gimli::{Encoding, LittleEndian, Register};

use crate::Format;

struct Section {
    bytes: EndianVec<LittleEndian>,
    starts: Vec<(u64, usize)>,
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        if let RelocationTarget::Symbol(function) = relocation.target {
            self.starts.push((relocation.offset as u64, function));
        }
    }
}

fn instruction(change: Unwind) -> CallFrameInstruction {
    match change {
        Unwind::Frame { register, offset } => CallFrameInstruction::Cfa(Register(register), offset),
        Unwind::FrameOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        Unwind::Saved { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
        Unwind::Restored { register } => CallFrameInstruction::Restore(Register(register)),
        Unwind::Remember => CallFrameInstruction::RememberState,
        Unwind::Recall => CallFrameInstruction::RestoreState,
    }
}

/// The section's bytes, and the offsets of the 32-bit distances to each function, with the number that it came with.
pub(crate) fn eh_frame<'a>(
    format: &Format,
    functions: impl Iterator<Item = (usize, &'a Code)>,
) -> (Vec<u8>, Vec<(u64, usize)>) {
    let encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
    let mut common = CommonInformationEntry::new(encoding, 1, -8, Register(format.return_address));
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    format.initial_unwind.iter().for_each(|&change| common.add_instruction(instruction(change)));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for (symbol, code) in functions {
        let mut entry = FrameDescriptionEntry::new(Address::Symbol { symbol, addend: 0 }, code.bytes.len() as u32);
        code.unwind.iter().for_each(|&(offset, change)| entry.add_instruction(offset, instruction(change)));
        table.add_fde(common, entry);
    }
    let mut section = EhFrame(Section { bytes: EndianVec::new(LittleEndian), starts: Vec::new() });
    table.write_eh_frame(&mut section).expect("the changes are in order, and their offsets are multiples of eight");
    (section.0.bytes.into_vec(), section.0.starts)
}
