//! Section groups, and the fields that the `object` crate has no way to set. Those are patched into what it writes.

use std::mem::offset_of;

use cranelift_entity::EntityRef;
use object::read::elf::{FileHeader, SectionHeader};
use object::write::{Comdat, SymbolSection};
use object::{ComdatKind, Endianness, elf};
use rustc_hash::FxHashSet;

use super::Writer;
use super::extras::ENTRY_BYTES;
use super::import::Header;
use crate::sections::{LinkOrder, SHT_LLVM_ADDRSIG};

const LINK: usize = offset_of!(elf::SectionHeader64<Endianness>, sh_link);
const ENTRY_SIZE: usize = offset_of!(elf::SectionHeader64<Endianness>, sh_entsize);

/// Both lists are in the order in which their items were added to the object.
pub(super) struct HeaderFields {
    sections: Vec<SectionFields>,
    /// For each group, whether the linker keeps only one of its name.
    groups: Vec<bool>,
}

struct SectionFields {
    entry_size: Option<u8>,
    /// The position in the list of the section that decides its link order.
    link: Option<usize>,
}

impl Writer<'_> {
    /// Adds the groups. No section may be added to one afterwards.
    pub(super) fn header_fields(&mut self) -> HeaderFields {
        let groups = self.add_groups();
        let mut sections: Vec<_> = self.sections.iter().collect();
        sections.sort_unstable_by_key(|(_, id)| **id);
        let link = |link_order| {
            let other = match link_order {
                LinkOrder::Global(global) => self.spots[global.index()]?.section,
                LinkOrder::Section(section) => section,
                LinkOrder::Unlinked => return None,
            };
            sections.binary_search_by_key(&other, |(_, id)| **id).ok()
        };
        let fields = sections.iter().map(|(section, _)| SectionFields {
            entry_size: section.kind.entry_size(),
            link: section.link_order.and_then(link),
        });
        HeaderFields { sections: fields.collect(), groups }
    }

    fn add_groups(&mut self) -> Vec<bool> {
        let mut members: Vec<_> =
            self.sections.iter().filter_map(|(section, &id)| Some((section.group?, id))).collect();
        members.sort_unstable();
        let mut groups: Vec<_> = members.chunk_by(|a, b| a.0 == b.0).collect();
        groups.sort_unstable_by_key(|group| group[0].1);
        let (comdats, more_comdats) = (&self.module.comdats, std::mem::take(&mut self.more_comdats));
        let mut deduplicates = Vec::new();
        for group in groups {
            let index = group[0].0 as usize;
            let comdat = comdats.get(index).unwrap_or_else(|| &more_comdats[index - comdats.len()]);
            let symbol = match self.global_named(&comdat.name) {
                Some(id) => self.symbol(id),
                None => self.bare_symbol(&comdat.name, SymbolSection::Section(group[0].1), 0, 0),
            };
            let sections = group.iter().map(|member| member.1).collect();
            self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
            deduplicates.push(comdat.deduplicates);
        }
        deduplicates
    }
}

/// `compared` has the names for the list of symbols whose addresses matter.
pub(super) fn amend(bytes: &mut [u8], fields: &HeaderFields, compared: &FxHashSet<Vec<u8>>) -> object::Result<()> {
    let (header, little) = (Header::parse(&*bytes)?, Endianness::Little);
    let table = header.sections(little, &*bytes)?;
    // The offset and the value of each 32-bit word.
    let mut changes = Vec::new();

    let groups = table.iter().filter(|section| section.sh_type(little) == elf::SHT_GROUP);
    for (section, &deduplicates) in groups.zip(&fields.groups) {
        if !deduplicates {
            // A group starts with its flags.
            changes.push((section.sh_offset(little) as usize, 0));
        }
    }

    // The crate keeps the order of our sections, and puts its own among them.
    let is_ours = |sh_type| !matches!(sh_type, elf::SHT_NULL | elf::SHT_GROUP | elf::SHT_RELA);
    let ours: Vec<_> = table.enumerate().filter(|(_, section)| is_ours(section.sh_type(little))).collect();
    for (&(index, section), own) in ours.iter().zip(&fields.sections) {
        let start = header.e_shoff(little) as usize + size_of_val(section) * index.0;
        if let Some(size) = own.entry_size {
            changes.push((start + ENTRY_SIZE, size.into()));
        }
        if let Some(position) = own.link {
            changes.push((start + LINK, ours[position].0.0 as u32));
        }
        if section.sh_type(little) == SHT_LLVM_ADDRSIG {
            let symbols = table.symbols(little, &*bytes, elf::SHT_SYMTAB)?;
            changes.push((start + LINK, symbols.section().0 as u32));
            let listed = symbols.enumerate().filter(|(_, symbol)| {
                symbol.st_type() != elf::STT_FILE
                    && symbols.symbol_name(little, symbol).is_ok_and(|name| compared.contains(name))
            });
            let places = (section.sh_offset(little) as usize..).step_by(ENTRY_BYTES).take(compared.len());
            changes.extend(places.zip(listed.map(|(index, _)| padded_leb128(index.0 as u32))));
        }
    }
    for (offset, word) in changes {
        bytes[offset..][..4].copy_from_slice(&word.to_le_bytes());
    }
    Ok(())
}

fn padded_leb128(number: u32) -> u32 {
    (0..4).fold(0x0080_8080, |word, byte| word | (number >> (7 * byte) & 0x7f) << (8 * byte))
}
