//! Serializes DWARF into sections, with the fixups that the object writer or the assembly printer completes.

use dagr_ir::{DataLayout, Error, GlobalId, Result};
use gimli::RunTimeEndian;
use gimli::constants::{DW_OP_const4u, DW_OP_const8u};
use gimli::write::{self, EndianVec, RelocateWriter, RelocationTarget, Sections};

/// What a section refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupTarget {
    Section(&'static str),
    /// The start of a function, or a variable.
    Global(GlobalId),
    /// A thread-local's distance from the start of its module's.
    ThreadLocal(GlobalId),
    /// In assembly, an instruction of a function, by its offset in the text.
    Label(GlobalId, u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub offset: usize,
    /// 4 or 8.
    pub size: u8,
    pub target: FixupTarget,
    pub addend: i64,
}

pub struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// In ascending order.
    pub fixups: Vec<Fixup>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// 2 to 5.
    pub version: u16,
    /// Positions are in text, so that only labels can say where they are.
    pub is_assembly: bool,
    /// The target can say where thread-locals are.
    pub has_thread_locals: bool,
}

#[derive(Clone)]
struct SectionWriter {
    bytes: EndianVec<RunTimeEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for SectionWriter {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// `symbols` has what each of gimli's symbols stands for.
pub(super) fn serialize(
    dwarf: &mut write::Dwarf,
    symbols: &[FixupTarget],
    data_layout: DataLayout,
    settings: Settings,
) -> Result<Vec<Section>> {
    let endian = if data_layout.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let mut written = Sections::new(SectionWriter { bytes: EndianVec::new(endian), relocations: Vec::new() });
    if let Err(error) = dwarf.write(&mut written) {
        let message = format!("the debug information cannot be said in DWARF {}: {error}", settings.version);
        return Err(Error::refusal(0, message));
    }

    let mut sections = Vec::new();
    let Ok(()) = written.for_each_mut(|id, writer| {
        let name = id.name();
        let mut bytes = writer.bytes.take();
        let is_left_to_assembler = settings.is_assembly && name.starts_with(".debug_line");
        if !bytes.is_empty() && !is_left_to_assembler {
            let mut fixups = Vec::with_capacity(writer.relocations.len());
            for relocation in &writer.relocations {
                fixups.push(to_fixup(relocation, symbols, settings, &mut bytes));
            }
            fixups.sort_unstable_by_key(|fixup| fixup.offset);
            sections.push(Section { name, bytes, fixups });
        }
        Ok::<_, std::convert::Infallible>(())
    });
    Ok(sections)
}

fn to_fixup(relocation: &write::Relocation, symbols: &[FixupTarget], settings: Settings, bytes: &mut [u8]) -> Fixup {
    let write::Relocation { offset, size, target, mut addend, .. } = *relocation;
    let target = match target {
        RelocationTarget::Symbol(index) => symbols[index],
        RelocationTarget::Section(id) => FixupTarget::Section(id.name()),
    };
    match target {
        // gimli can relocate only the operand of `DW_OP_addr`, and this is a number.
        FixupTarget::ThreadLocal(_) => bytes[offset - 1] = if size == 4 { DW_OP_const4u.0 } else { DW_OP_const8u.0 },
        // The assembler makes one line table for all units.
        FixupTarget::Section(".debug_line") if settings.is_assembly => addend = 0,
        _ => {}
    }
    Fixup { offset, size, target, addend }
}
