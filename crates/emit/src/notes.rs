//! The sections that describe the object as a whole: its producers, its linker options, and its GNU properties.

use object::elf;

use crate::context::Context;
use crate::sections::{SHT_LLVM_DEPENDENT_LIBRARIES, SHT_LLVM_LINKER_OPTIONS, Section, SectionKind};

pub(crate) const COMMENT_SECTION: &str = ".comment";

const PRODUCER: &str = concat!("dagr ", env!("CARGO_PKG_VERSION"));

pub(crate) struct Note {
    pub section: Section<'static>,
    pub align: u64,
    pub bytes: Vec<u8>,
}

pub(crate) fn all(context: Context) -> Vec<Note> {
    let module = context.module;
    let mut producers: Vec<_> = module.debug.producers.iter().map(|&producer| module.text(producer)).collect();
    producers.dedup();
    let producers = producers.iter().map(|producer| &producer[..]).chain([PRODUCER.as_bytes()]);
    let mut notes = vec![string_list(COMMENT_SECTION, SectionKind::UNLOADED_STRINGS, producers)];

    let libraries = SectionKind::Other(SHT_LLVM_DEPENDENT_LIBRARIES, elf::SHF_MERGE | elf::SHF_STRINGS);
    let options = SectionKind::Other(SHT_LLVM_LINKER_OPTIONS, elf::SHF_EXCLUDE);
    let lists = [
        (".deplibs", libraries, &module.linker_notes.dependent_libraries),
        (".linker-options", options, &module.linker_notes.options),
        (".GCC.command.line", SectionKind::UNLOADED_STRINGS, &module.linker_notes.command_lines),
    ];
    for (name, kind, strings) in lists {
        if !strings.is_empty() {
            notes.push(string_list(name, kind, strings.iter().map(|string| &string[..])));
        }
    }
    notes.extend(gnu_property(context));
    notes
}

/// A line that the assembly of a function has if it makes trampolines. They are usually on the stack, whose note must
/// then ask for it to be executable.
pub(crate) const TRAMPOLINE_MARK: &str = "\t.set .Lmakes_trampolines,1\n";

/// A section of strings that each end with a zero.
fn string_list<'s>(name: &str, kind: SectionKind, strings: impl Iterator<Item = &'s [u8]>) -> Note {
    let mut bytes = Vec::new();
    for string in strings {
        bytes.extend_from_slice(string);
        bytes.push(0);
    }
    Note { section: Section::shared(name, kind), align: 1, bytes }
}

/// The note that says how control flow is protected, unless it is not.
fn gnu_property(context: Context) -> Option<Note> {
    const OWNER: &[u8] = b"GNU\0";
    const WORD_BYTES: usize = 4;

    let property = context.format.gnu_property?;
    let mut bits = 0;
    for (bit, flag) in property.module_flags.iter().enumerate() {
        if context.module.is_set(flag) {
            bits |= 1 << bit;
        }
    }
    if bits == 0 {
        return None;
    }
    let encode = |words: [u32; 3]| {
        let mut bytes = vec![0; WORD_BYTES * words.len()];
        for (field, word) in bytes.chunks_mut(WORD_BYTES).zip(words) {
            context.data_layout().store_integer(word.into(), field);
        }
        bytes
    };
    // A property is its kind, the size of its data, and that data, padded to the size of a pointer.
    let align = context.pointer_bytes();
    let mut description = encode([property.kind, WORD_BYTES as u32, bits]);
    description.resize(description.len().next_multiple_of(align.into()), 0);
    let header = encode([OWNER.len() as u32, description.len() as u32, elf::NT_GNU_PROPERTY_TYPE_0]);
    Some(Note {
        section: Section::shared(".note.gnu.property", SectionKind::Other(elf::SHT_NOTE, elf::SHF_ALLOC)),
        align: align.into(),
        bytes: [&header, OWNER, &description].concat(),
    })
}
