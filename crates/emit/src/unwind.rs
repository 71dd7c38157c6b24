//! Writes `.eh_frame`, which lets exceptions, debuggers and profilers walk the stack.

use dagr_machine::{Cfi, Code};
use gimli::write::{Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry};
use gimli::write::{FrameTable, RelocateWriter, Relocation, RelocationTarget};
use gimli::{Encoding, LittleEndian, Register};

use crate::ObjectFormat;
use crate::exceptions::{DISTANCE, THROUGH_POINTER};

struct Section {
    bytes: EndianVec<LittleEndian>,
    links: Vec<(u64, usize)>,
}

/// The numbers are the caller's, for the places that the entry refers to.
pub(crate) struct Entry<'a> {
    pub code: &'a Code,
    pub start: usize,
    /// The pointer to the personality, and the table for it.
    pub handlers: Option<(usize, usize)>,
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
            self.links.push((relocation.offset as u64, function));
        }
    }
}

fn instruction(change: Cfi) -> CallFrameInstruction {
    match change {
        Cfi::DefCfa { register, offset } => CallFrameInstruction::Cfa(Register(register), offset),
        Cfi::DefCfaOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        Cfi::Offset { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
        Cfi::Restore { register } => CallFrameInstruction::Restore(Register(register)),
        Cfi::NegateRaState => CallFrameInstruction::NegateRaState,
        Cfi::RememberState => CallFrameInstruction::RememberState,
        Cfi::RestoreState => CallFrameInstruction::RestoreState,
        Cfi::Step | Cfi::CallSiteStart | Cfi::CallSiteEnd { .. } => unreachable!("the assembler has taken them out"),
    }
}

/// The section's bytes, and the offset of each 32-bit distance, with the number of the place that it leads to.
pub(crate) fn eh_frame(format: &ObjectFormat, entries: &[Entry]) -> (Vec<u8>, Vec<(u64, usize)>) {
    let (encoding, address) = (Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 }, |symbol| {
        Address::Symbol { symbol, addend: 0 }
    });
    let (mut table, mut commons) = (FrameTable::default(), rustc_hash::FxHashMap::default());
    for &Entry { code, start, handlers } in entries {
        let personality = handlers.map(|it| it.0);
        let common = *commons.entry(personality).or_insert_with(|| {
            let mut common = CommonInformationEntry::new(encoding, 1, -8, Register(format.return_address));
            (common.personality, common.lsda_encoding) =
                personality.map(|it| ((THROUGH_POINTER, address(it)), DISTANCE)).unzip();
            common.fde_address_encoding = DISTANCE;
            format.initial_cfi.iter().for_each(|&change| common.add_instruction(instruction(change)));
            table.add_cie(common)
        });
        let mut entry = FrameDescriptionEntry::new(address(start), code.bytes.len() as u32);
        entry.lsda = handlers.map(|it| address(it.1));
        code.cfi.iter().for_each(|&(offset, change)| entry.add_instruction(offset, instruction(change)));
        table.add_fde(common, entry);
    }
    let mut section = EhFrame(Section { bytes: EndianVec::new(LittleEndian), links: Vec::new() });
    table.write_eh_frame(&mut section).expect("the changes are in order, and their offsets are multiples of eight");
    (section.0.bytes.into_vec(), section.0.links)
}
