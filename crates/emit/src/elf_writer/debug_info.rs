//! Adds the DWARF sections to the object, and turns their fixups into relocations.

use cranelift_entity::EntityRef;
use dagr_debug::{Fixup, FixupTarget, FunctionInfo};
use dagr_ir::{GlobalId, Result};
use dagr_machine::{Symbol, Via};
use miniz_oxide::deflate::compress_to_vec_zlib;
use object::elf::{ELFCOMPRESS_ZLIB, SHF_COMPRESSED};

use super::writer::{Location, RelocationTarget, Writer};
use crate::context::{Context, FunctionInfos};
use crate::definition::Definition;
use crate::sections::Section;

/// From 1 to 9. Higher ones take several times as long, and save a few per cent.
const COMPRESSION_LEVEL: u8 = 2;

/// An object with only these sections, which have no fixups.
pub(crate) fn split_dwarf_object(context: Context, sections: &[dagr_debug::Section]) -> Vec<u8> {
    let mut writer = Writer::new(context, &[]);
    for section in sections {
        writer.append_debug_section(section);
    }
    writer.finish()
}

impl Writer<'_> {
    pub(super) fn add_debug_info(&mut self, function_infos: &mut FunctionInfos) -> Result<()> {
        for (id, info) in function_infos.iter_mut() {
            if matches!(self.definitions[id.index()], Definition::Assembly(_)) {
                self.use_assembled_positions(*id, info);
            }
        }
        let sections = self.context.dwarf(function_infos, false)?.sections;
        let mut starts = Vec::new();
        for section in &sections {
            starts.push((section.name, self.append_debug_section(section)));
        }
        for (section, &(_, start)) in sections.iter().zip(&starts) {
            for &fixup in &section.fixups {
                self.relocate_fixup(start, fixup, &starts);
            }
        }
        Ok(())
    }

    fn append_debug_section(&mut self, debug: &dagr_debug::Section) -> Location {
        let section = Section::of_debug_info(debug.name);
        if !self.context.options.compresses_debug_info {
            return self.append(section, &debug.bytes, 1);
        }
        // The header has three words: the kind of compression, and the size and the alignment before it. In ELF64 the
        // first is only the first half of its word.
        let layout = self.context.data_layout();
        let word_bytes = usize::from(self.context.pointer_bytes());
        let mut bytes = vec![0; 3 * word_bytes];
        layout.store_integer(ELFCOMPRESS_ZLIB.into(), &mut bytes[..size_of::<u32>()]);
        layout.store_integer(debug.bytes.len() as u64, &mut bytes[word_bytes..2 * word_bytes]);
        layout.store_integer(1, &mut bytes[2 * word_bytes..]);
        bytes.extend(compress_to_vec_zlib(&debug.bytes, COMPRESSION_LEVEL));
        self.append(Section { kind: section.kind.with_flag(SHF_COMPRESSED), ..section }, &bytes, word_bytes as u64)
    }

    /// Only the assembler knows where the instructions of a function with inline assembly have gone.
    fn use_assembled_positions(&self, id: GlobalId, info: &mut FunctionInfo) {
        let start = self.global_locations[id.index()].map_or(0, |location| location.offset);
        info.move_instructions(|text_offset| {
            let offset = self.imported_positions.get(&(id.as_u32(), text_offset));
            offset.map_or(0, |offset| offset.saturating_sub(start) as u32)
        });
    }

    /// `start` is that of the fixup's own section, and `starts` has those of all.
    fn relocate_fixup(&mut self, start: Location, fixup: Fixup, starts: &[(&str, Location)]) {
        let field = start.plus(fixup.offset as u64);
        let target = match fixup.target {
            FixupTarget::ThreadLocal(id) => {
                let dtp_offset = self.format.dtp_offset.expect("only then are thread-locals described");
                let target = RelocationTarget { symbol: self.global_symbol(id), addend: dtp_offset.bias };
                return self.relocate(field, dtp_offset.relocation, target);
            }
            FixupTarget::Section(name) => {
                let named = starts.iter().find(|(known, _)| *known == name);
                self.section_relative(named.map_or(start, |&(_, location)| location))
            }
            FixupTarget::Distance(..) => unreachable!("only assembly has labels"),
            // By its section, it is this copy that is meant, and not the one that the linker prefers.
            FixupTarget::Global(id) | FixupTarget::Label(id, _) => match self.fixed_location(id) {
                Some(location) => self.section_relative(location),
                None => self.resolve(Symbol::Global(id.as_u32()), Via::Direct),
            },
        };
        let r_type = self.format.absolute_relocation(fixup.size).expect("every target has these");
        self.relocate(field, r_type, target.plus(fixup.addend));
    }
}
