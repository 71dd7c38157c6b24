//! The sections that say something of the object as a whole.

use object::elf::{NT_GNU_PROPERTY_TYPE_0, SHF_ALLOC, SHT_NOTE};

use crate::Context;
use crate::sections::{Kind, Section};

/// Each with its alignment and its contents.
pub(crate) fn all(Context { format, module, .. }: Context) -> Vec<(Section<'static>, u64, Vec<u8>)> {
    let mut producers: Vec<_> = module.debug.producers.iter().map(|&it| module.text(it)).collect();
    producers.dedup();
    let own = concat!("dagr ", env!("CARGO_PKG_VERSION")).as_bytes();
    let comment = producers.iter().map(|it| &it[..]).chain([own]).flat_map(|it| it.iter().chain(&[0])).copied();
    let mut notes = vec![(Section::shared(".comment", Kind::UNLOADED_STRINGS), 1, comment.collect())];
    if let Some((property, flags)) = format.properties
        && let bits @ 1.. = u32::from(module.is_set(flags[0])) | u32::from(module.is_set(flags[1])) << 1
    {
        let words = [4, 16, NT_GNU_PROPERTY_TYPE_0, u32::from_le_bytes(*b"GNU\0"), property, 4, bits, 0];
        let section = Section::shared(".note.gnu.property", Kind::Other(SHT_NOTE, SHF_ALLOC));
        notes.push((section, 8, words.map(u32::to_le_bytes).concat()));
    }
    notes
}
