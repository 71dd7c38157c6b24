//! Writes `.eh_frame`: the call frame information (CFI) that lets exceptions, debuggers and profilers walk the stack.
//!
//! Each function has a frame description entry (FDE), and those with the same personality routine share a common
//! information entry (CIE).

use dagr_machine::{Cfi, Code};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{Encoding, Endianity, Register, RunTimeEndian};
use rustc_hash::FxHashMap;

use super::encodings::{INDIRECT_PC_RELATIVE, PC_RELATIVE};
use crate::context::Context;

/// A number that the caller has given to something that the section refers to.
pub(crate) type Label = usize;

pub(crate) struct Fde<'a> {
    pub code: &'a Code,
    pub start: Label,
    pub handler: Option<Handler>,
}

#[derive(Clone, Copy)]
pub(crate) struct Handler {
    /// A word that holds the address of the personality routine.
    pub personality: Label,
    pub lsda: Label,
}

/// The section's bytes, and the offset and the target of each 32-bit PC-relative field.
pub(crate) fn write(context: Context, fdes: &[Fde]) -> (Vec<u8>, Vec<(u64, Label)>) {
    let mut table = FrameTable::default();
    let mut cies = FxHashMap::default();
    for fde in fdes {
        let personality = fde.handler.map(|handler| handler.personality);
        let uses_b_key = fde.code.uses_b_key;
        let new_entry = || table.add_cie(common_entry(context, personality, uses_b_key));
        let cie = *cies.entry((personality, uses_b_key)).or_insert_with(new_entry);
        let mut entry = FrameDescriptionEntry::new(address(fde.start), fde.code.bytes.len() as u32);
        entry.lsda = fde.handler.map(|handler| address(handler.lsda));
        for &(offset, directive) in &fde.code.cfi {
            entry.add_instruction(offset, instruction(directive));
        }
        table.add_fde(cie, entry);
    }
    let endian = if context.data_layout().is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let mut section = EhFrame(SectionWriter { bytes: EndianVec::new(endian), fixups: Vec::new() });
    table.write_eh_frame(&mut section).expect("the directives are in order, and saved registers are aligned");
    let EhFrame(SectionWriter { bytes, fixups }) = section;
    let mut bytes = bytes.into_vec();
    if fdes.iter().any(|fde| fde.code.uses_b_key) {
        mark_b_key(&mut bytes, endian);
    }
    (bytes, fixups)
}

/// gimli lacks the augmentation `B`. It has written `S` in its place, which takes no data either.
fn mark_b_key(mut entries: &mut [u8], endian: RunTimeEndian) {
    // An entry starts with its length. A CIE goes on with four zeros, its version and its augmentation.
    while let Some((length, rest)) = entries.split_first_chunk_mut::<4>() {
        let (entry, later) = rest.split_at_mut(endian.read_u32(length) as usize);
        if let [0, 0, 0, 0, _, augmentation @ ..] = entry {
            let mut letters = augmentation.iter_mut().take_while(|letter| **letter != 0);
            if let Some(letter) = letters.find(|letter| **letter == b'S') {
                *letter = b'B';
            }
        }
        entries = later;
    }
}

fn common_entry(context: Context, personality: Option<Label>, uses_b_key: bool) -> CommonInformationEntry {
    let address_size = context.pointer_bytes();
    let encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size };
    let code_alignment_factor = 1;
    let data_alignment_factor = -(address_size as i8);
    let return_address = Register(context.format.return_address);
    let mut cie = CommonInformationEntry::new(encoding, code_alignment_factor, data_alignment_factor, return_address);
    if let Some(personality) = personality {
        cie.personality = Some((INDIRECT_PC_RELATIVE, address(personality)));
        cie.lsda_encoding = Some(PC_RELATIVE);
    }
    cie.fde_address_encoding = PC_RELATIVE;
    cie.signal_trampoline = uses_b_key;
    for &directive in context.format.initial_cfi {
        cie.add_instruction(instruction(directive));
    }
    cie
}

fn address(label: Label) -> Address {
    Address::Symbol { symbol: label, addend: 0 }
}

fn instruction(directive: Cfi) -> CallFrameInstruction {
    match directive {
        Cfi::DefCfa { register, offset } => CallFrameInstruction::Cfa(Register(register), offset),
        Cfi::DefCfaOffset(offset) => CallFrameInstruction::CfaOffset(offset),
        Cfi::Offset { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
        Cfi::Restore { register } => CallFrameInstruction::Restore(Register(register)),
        Cfi::Advanced { register, bytes } => {
            let mut expression = gimli::write::Expression::new();
            expression.op_breg(Register(register), -i64::from(bytes));
            CallFrameInstruction::ValExpression(Register(register), expression)
        }
        Cfi::NegateRaState => CallFrameInstruction::NegateRaState,
        Cfi::RememberState => CallFrameInstruction::RememberState,
        Cfi::RestoreState => CallFrameInstruction::RestoreState,
        Cfi::Step | Cfi::TypeTrap | Cfi::StackMap(_) | Cfi::CallSiteStart | Cfi::CallSiteEnd { .. } => {
            unreachable!("the assembler has taken them out")
        }
    }
}

struct SectionWriter {
    bytes: EndianVec<RunTimeEndian>,
    fixups: Vec<(u64, Label)>,
}

impl RelocateWriter for SectionWriter {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        if let RelocationTarget::Symbol(label) = relocation.target {
            self.fixups.push((relocation.offset as u64, label));
        }
    }
}
