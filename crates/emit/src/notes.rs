//! The sections that say something of the object as a whole.

use dagr_ir::LinkerNotes;
use object::elf::{NT_GNU_PROPERTY_TYPE_0, SHF_ALLOC, SHF_EXCLUDE, SHF_MERGE, SHF_STRINGS, SHT_NOTE};

use crate::Context;
use crate::sections::{Kind, SHT_LLVM_DEPENDENT_LIBRARIES, SHT_LLVM_LINKER_OPTIONS, Section};

/// Each with its alignment and its contents.
pub(crate) fn all(Context { format, module, .. }: Context) -> Vec<(Section<'static>, u64, Vec<u8>)> {
    let mut producers: Vec<_> = module.debug.producers.iter().map(|&it| module.text(it)).collect();
    producers.dedup();
    let own = concat!("dagr ", env!("CARGO_PKG_VERSION")).as_bytes();
    let comment = producers.iter().map(|it| &it[..]).chain([own]).flat_map(|it| it.iter().chain(&[0])).copied();
    let mut notes = vec![(Section::shared(".comment", Kind::UNLOADED_STRINGS), 1, comment.collect())];
    let LinkerNotes { dependent_libraries, options, command_lines } = &module.linker_notes;
    let lists = [
        (".deplibs", Kind::Other(SHT_LLVM_DEPENDENT_LIBRARIES, SHF_MERGE | SHF_STRINGS), dependent_libraries),
        (".linker-options", Kind::Other(SHT_LLVM_LINKER_OPTIONS, SHF_EXCLUDE), options),
        (".GCC.command.line", Kind::UNLOADED_STRINGS, command_lines),
    ];
    for (name, kind, strings) in lists {
        if !strings.is_empty() {
            let bytes = strings.iter().flat_map(|it| it.iter().chain(&[0])).copied().collect();
            notes.push((Section::shared(name, kind), 1, bytes));
        }
    }
    if let Some((property, flags)) = format.properties
        && let bits @ 1.. = (0..).zip(flags).map(|(bit, flag)| u32::from(module.is_set(flag)) << bit).sum()
    {
        let words = [4, 16, NT_GNU_PROPERTY_TYPE_0, u32::from_le_bytes(*b"GNU\0"), property, 4, bits, 0];
        let section = Section::shared(".note.gnu.property", Kind::Other(SHT_NOTE, SHF_ALLOC));
        notes.push((section, 8, words.map(u32::to_le_bytes).concat()));
    }
    notes
}
