//! Patches the written file with what the `object` crate has no way to set: `sh_entsize`, `sh_link`, the flags of
//! groups, and the entries of the address-significance table.

use std::mem::offset_of;

use cranelift_entity::EntityRef;
use dagr_ir::DataLayout;
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{Endianness, elf};
use rustc_hash::FxHashSet;

use super::addrsig;
use super::writer::Writer;
use crate::byte_order::store_integer;
use crate::sections::{LinkOrder, SHT_LLVM_ADDRSIG};

/// The file header of ELF32 or of ELF64, which tells where the fields of a section header are.
trait ElfClass: FileHeader<Endian = Endianness> {
    const SH_LINK_OFFSET: usize;
    const SH_ENTSIZE_OFFSET: usize;
}

impl ElfClass for elf::FileHeader32<Endianness> {
    const SH_LINK_OFFSET: usize = offset_of!(elf::SectionHeader32<Endianness>, sh_link);
    const SH_ENTSIZE_OFFSET: usize = offset_of!(elf::SectionHeader32<Endianness>, sh_entsize);
}

impl ElfClass for elf::FileHeader64<Endianness> {
    const SH_LINK_OFFSET: usize = offset_of!(elf::SectionHeader64<Endianness>, sh_link);
    const SH_ENTSIZE_OFFSET: usize = offset_of!(elf::SectionHeader64<Endianness>, sh_entsize);
}

/// Both lists are in the order in which their items were added to the object.
pub(super) struct HeaderPatches {
    sections: Vec<SectionFields>,
    /// For each group, whether the linker keeps only one of its name.
    groups: Vec<bool>,
    /// The names for the address-significance table.
    significant_names: FxHashSet<Vec<u8>>,
}

struct SectionFields {
    entry_size: Option<u8>,
    /// The position in the list of the section that decides its link order.
    link: Option<usize>,
}

/// A change to the file, at an offset.
enum Patch {
    Integer { offset: usize, size: usize, value: u64 },
    AddrsigEntry { offset: usize, symbol_index: usize },
}

impl HeaderPatches {
    pub fn new(writer: &Writer, groups: Vec<bool>, significant_names: FxHashSet<Vec<u8>>) -> Self {
        let mut sections: Vec<_> = writer.sections.iter().collect();
        sections.sort_unstable_by_key(|&(_, &id)| id);
        let position_of_link = |link_order| {
            let other = match link_order {
                LinkOrder::Global(global) => writer.global_locations[global.index()]?.section,
                LinkOrder::Section(section) => section,
                LinkOrder::Unlinked => return None,
            };
            sections.binary_search_by_key(&other, |&(_, &id)| id).ok()
        };
        let fields = sections.iter().map(|(section, _)| SectionFields {
            entry_size: section.kind.entry_size(),
            link: section.link_order.and_then(position_of_link),
        });
        Self { sections: fields.collect(), groups, significant_names }
    }

    pub fn apply(&self, layout: DataLayout, file: &mut [u8]) {
        let patches = match layout.pointer_bits {
            32 => self.locate::<elf::FileHeader32<Endianness>>(file),
            _ => self.locate::<elf::FileHeader64<Endianness>>(file),
        };
        for patch in patches.expect("the file has just been written") {
            match patch {
                Patch::Integer { offset, size, value } => store_integer(layout, value, &mut file[offset..][..size]),
                Patch::AddrsigEntry { offset, symbol_index } => {
                    file[offset..][..addrsig::ENTRY_BYTES].copy_from_slice(&addrsig::encode_entry(symbol_index));
                }
            }
        }
    }

    fn locate<Elf: ElfClass>(&self, file: &[u8]) -> object::Result<Vec<Patch>> {
        let header = Elf::parse(file)?;
        let endian = header.endian()?;
        let table = header.sections(endian, file)?;
        let contents_offset = |section: &Elf::SectionHeader| section.sh_offset(endian).into() as usize;
        let word = |offset: usize, value: usize| Patch::Integer { offset, size: 4, value: value as u64 };
        let mut patches = Vec::new();

        let groups = table.iter().filter(|section| section.sh_type(endian) == elf::SHT_GROUP);
        for (section, &deduplicates) in groups.zip(&self.groups) {
            if !deduplicates {
                // A group starts with its flags, where the crate has set `GRP_COMDAT`.
                patches.push(word(contents_offset(section), 0));
            }
        }

        // The crate keeps the order of our sections, and puts its own among them.
        let is_ours = |sh_type| !matches!(sh_type, elf::SHT_NULL | elf::SHT_GROUP | elf::SHT_RELA);
        let ours: Vec<_> = table.iter().enumerate().filter(|(_, section)| is_ours(section.sh_type(endian))).collect();
        for (&(index, section), fields) in ours.iter().zip(&self.sections) {
            let start = header.e_shoff(endian).into() as usize + index * size_of::<Elf::SectionHeader>();
            if let Some(entry_size) = fields.entry_size {
                let offset = start + Elf::SH_ENTSIZE_OFFSET;
                patches.push(Patch::Integer { offset, size: size_of::<Elf::Word>(), value: entry_size.into() });
            }
            if let Some(position) = fields.link {
                let (linked_index, _) = ours[position];
                patches.push(word(start + Elf::SH_LINK_OFFSET, linked_index));
            }
            if section.sh_type(endian) == SHT_LLVM_ADDRSIG {
                let symbols = table.symbols(endian, file, elf::SHT_SYMTAB)?;
                patches.push(word(start + Elf::SH_LINK_OFFSET, symbols.section().0));
                let significant = symbols.iter().enumerate().filter(|(_, symbol)| {
                    symbol.st_type() != elf::STT_FILE
                        && symbols.symbol_name(endian, symbol).is_ok_and(|name| self.significant_names.contains(name))
                });
                for (position, (symbol_index, _)) in significant.take(self.significant_names.len()).enumerate() {
                    let offset = contents_offset(section) + position * addrsig::ENTRY_BYTES;
                    patches.push(Patch::AddrsigEntry { offset, symbol_index });
                }
            }
        }
        Ok(patches)
    }
}
