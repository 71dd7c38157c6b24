//! Serializes the line programs, which gimli builds.

use dagr_ir::{DataLayout, Error, Result};
use gimli::RunTimeEndian;
use gimli::write::{
    DebugLine, DebugLineStr, DebugStrOffsets, EndianVec, LineProgram, LineStringTable, RelocateWriter, Relocation,
    RelocationTarget,
};

use super::output::{Fixup, FixupTarget, Section};

#[derive(Clone)]
struct SectionWriter {
    bytes: EndianVec<RunTimeEndian>,
    fixups: Vec<Fixup>,
}

impl RelocateWriter for SectionWriter {
    type Writer = EndianVec<RunTimeEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    /// The number of a symbol is that of a function.
    fn relocate(&mut self, Relocation { offset, size, target, addend, .. }: Relocation) {
        let target = match target {
            RelocationTarget::Symbol(number) => FixupTarget::Global(dagr_ir::GlobalId::from_u32(number as u32)),
            RelocationTarget::Section(id) => FixupTarget::Section(id.name()),
        };
        self.fixups.push(Fixup { offset, size, target, addend });
    }
}

/// Adds the sections, and gives the offset of each program.
pub(super) fn write<'p>(
    programs: impl Iterator<Item = &'p LineProgram>,
    strings: &LineStringTable,
    layout: DataLayout,
    sections: &mut Vec<Section>,
) -> Result<Vec<u32>> {
    let endian = if layout.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little };
    let empty = SectionWriter { bytes: EndianVec::new(endian), fixups: Vec::new() };
    let refusal = |error| Error::refusal(0, format!("the line table cannot be said in DWARF: {error}"));
    let mut line_strings = DebugLineStr(empty.clone());
    let string_offsets = strings.write(&mut line_strings).map_err(refusal)?;
    let mut lines = DebugLine(empty);
    let mut offsets = Vec::new();
    for program in programs {
        let offset = program.write(&mut lines, program.encoding(), &string_offsets, &DebugStrOffsets::none());
        offsets.push(offset.map_err(refusal)?.0 as u32);
    }
    for (name, SectionWriter { bytes, fixups }) in [(".debug_line", lines.0), (".debug_line_str", line_strings.0)] {
        sections.push(Section { name, bytes: bytes.into_vec(), fixups });
    }
    Ok(offsets)
}
