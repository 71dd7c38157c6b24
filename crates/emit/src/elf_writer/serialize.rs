//! Lays out the file: its header, the contents of its sections, and last their headers.
//!
//! Groups come first, as ELF requires, and each section is followed by its relocations. Names are written as they come.
//! To sort them, so that they could share their ends, would take longer than all the rest.

use cranelift_entity::SecondaryMap;
use object::elf::*;

use super::contents::{Contents, SectionContents, SectionId, StringTable, SymbolId, SymbolSection};
use super::fields::Fields;
use crate::context::Context;
use crate::sections::SHT_LLVM_ADDRSIG;

const RELOCATIONS_PREFIX: &[u8] = b".rela";
const WORD_BYTES: u64 = 4;

/// The sizes of ELF's structures in one class.
struct Sizes {
    file_header: usize,
    section_header: usize,
    symbol: usize,
    relocation: usize,
}

const ELF32: Sizes = Sizes { file_header: 52, section_header: 40, symbol: 16, relocation: 12 };
const ELF64: Sizes = Sizes { file_header: 64, section_header: 64, symbol: 24, relocation: 24 };

#[derive(Clone, Copy, Default)]
struct SectionHeader {
    name: u32,
    sh_type: u32,
    flags: u32,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u64,
    entry_size: u64,
}

struct Serializer<'a> {
    contents: &'a Contents<'a>,
    sizes: Sizes,
    out: Fields,
    headers: Vec<SectionHeader>,
    section_names: StringTable,
    /// The indices that sections and symbols have in the file.
    section_indices: SecondaryMap<SectionId, u32>,
    symbol_indices: SecondaryMap<SymbolId, u32>,
    symbol_table_index: u32,
}

pub(super) fn serialize(context: Context, contents: &Contents, os_abi: u8) -> Vec<u8> {
    let sizes = if context.pointer_bytes() == 8 { ELF64 } else { ELF32 };
    let mut serializer = Serializer {
        contents,
        out: Fields::new(context.data_layout(), estimate_size(contents, &sizes)),
        sizes,
        headers: vec![SectionHeader::default()],
        section_names: StringTable::default(),
        section_indices: SecondaryMap::with_capacity(contents.sections.len()),
        symbol_indices: SecondaryMap::with_capacity(contents.symbols.len()),
        symbol_table_index: 0,
    };
    serializer.number_sections();
    let symbols = serializer.number_symbols();
    serializer.out.bytes.resize(serializer.sizes.file_header, 0);
    serializer.write_groups();
    for section in contents.sections.values() {
        serializer.write_section(section);
    }
    serializer.write_symbol_table(&symbols);
    if let Some(significant) = &contents.significant_symbols {
        serializer.write_address_significance(significant);
    }
    serializer.finish(context, os_abi)
}

/// Enough for nearly every file, so that it is not copied as it grows.
fn estimate_size(contents: &Contents, sizes: &Sizes) -> usize {
    const OWN_SECTIONS: usize = 8;
    let section_size = |section: &SectionContents| {
        let headers = 4 * sizes.section_header + section.name.len();
        headers + section.bytes.len() + section.relocations.len() * sizes.relocation
    };
    let symbols = contents.symbols.len() * sizes.symbol + contents.symbol_names.0.len();
    contents.sections.values().map(section_size).sum::<usize>() + symbols + OWN_SECTIONS * sizes.section_header
}

/// An index as a field of 16 bits has it. One that does not fit is kept elsewhere.
fn short_index(index: u32) -> u16 {
    if index < SHN_LORESERVE.into() { index as u16 } else { SHN_XINDEX }
}

impl Serializer<'_> {
    fn number_sections(&mut self) {
        let mut next = 1 + self.contents.groups.len() as u32;
        for (id, section) in &self.contents.sections {
            self.section_indices[id] = next;
            next += if section.relocations.is_empty() { 1 } else { 2 };
        }
        self.symbol_table_index = next;
    }

    /// Gives the order of the symbols after the null one. The local ones must come first.
    fn number_symbols(&mut self) -> Vec<SymbolId> {
        let symbols = &self.contents.symbols;
        let (mut order, others): (Vec<_>, Vec<_>) = symbols.keys().partition(|&id| symbols[id].attributes.is_local());
        order.extend(others);
        for (index, &id) in (1..).zip(&order) {
            self.symbol_indices[id] = index;
        }
        order
    }

    /// Adds a section, whose contents `write` appends to the file. It fills in the header's offset and size.
    fn add(&mut self, header: SectionHeader, write: impl FnOnce(&mut Self)) {
        let offset = self.out.align(header.align);
        write(self);
        let size = header.size.max(self.out.position() - offset);
        self.headers.push(SectionHeader { offset, size, ..header });
    }

    /// The header of a table that the writer makes by itself, and that refers to the symbol table.
    fn table_header(&self, name: u32, sh_type: u32, align: u64, entry_size: u64) -> SectionHeader {
        SectionHeader { name, sh_type, align, entry_size, link: self.symbol_table_index, ..SectionHeader::default() }
    }

    fn write_groups(&mut self) {
        let contents = self.contents;
        if contents.groups.is_empty() {
            return;
        }
        let name = self.section_names.add(&[b".group"]);
        let header = self.table_header(name, SHT_GROUP, WORD_BYTES, WORD_BYTES);
        for group in &contents.groups {
            self.add(SectionHeader { info: self.symbol_indices[group.signature], ..header }, |this| {
                this.out.word(if group.deduplicates { GRP_COMDAT } else { 0 });
                for &member in &group.members {
                    this.out.word(this.section_indices[member]);
                    if !contents.sections[member].relocations.is_empty() {
                        this.out.word(this.section_indices[member] + 1);
                    }
                }
            });
        }
    }

    fn write_section(&mut self, section: &SectionContents) {
        let &SectionContents { sh_type, flags, align, size, .. } = section;
        let prefix = if section.relocations.is_empty() { &[] } else { RELOCATIONS_PREFIX };
        let prefixed_name = self.section_names.add(&[prefix, &section.name]);
        let name = prefixed_name + prefix.len() as u32;
        let link = section.link.map_or(0, |other| self.section_indices[other]);
        let entry_size = section.entry_size.into();
        let index = self.headers.len() as u32;
        let header = SectionHeader { name, sh_type, flags, size, link, align, entry_size, ..SectionHeader::default() };
        self.add(header, |this| this.out.bytes.extend_from_slice(&section.bytes));
        if section.relocations.is_empty() {
            return;
        }

        let header = self.table_header(prefixed_name, SHT_RELA, self.out.address_bytes(), self.sizes.relocation as u64);
        let symbol_shift = if self.out.is_64() { 32 } else { 8 };
        self.add(SectionHeader { flags: SHF_INFO_LINK | flags & SHF_GROUP, info: index, ..header }, |this| {
            for relocation in &section.relocations {
                let symbol = u64::from(this.symbol_indices[relocation.symbol]);
                this.out.address(relocation.offset);
                this.out.address(symbol << symbol_shift | u64::from(relocation.r_type));
                this.out.address(relocation.addend as u64);
            }
        });
    }

    /// It is followed by its names, and by its long section indices if any may be needed.
    fn write_symbol_table(&mut self, order: &[SymbolId]) {
        let Contents { symbols, symbol_names, .. } = self.contents;
        let first_global = 1 + order.partition_point(|&id| symbols[id].attributes.is_local()) as u32;
        let name = self.section_names.add(&[b".symtab"]);
        let header = self.table_header(name, SHT_SYMTAB, self.out.address_bytes(), self.sizes.symbol as u64);
        self.add(SectionHeader { link: self.symbol_table_index + 1, info: first_global, ..header }, |this| {
            this.out.bytes.extend(std::iter::repeat_n(0, this.sizes.symbol));
            for &id in order {
                this.write_symbol(id);
            }
        });
        let name = self.section_names.add(&[b".strtab"]);
        self.add_strings(name, symbol_names);

        if short_index(self.symbol_table_index) == SHN_XINDEX {
            let name = self.section_names.add(&[b".symtab_shndx"]);
            self.add(self.table_header(name, SHT_SYMTAB_SHNDX, WORD_BYTES, WORD_BYTES), |this| {
                this.out.word(0);
                for &id in order {
                    let index = match symbols[id].section {
                        SymbolSection::Section(section) => this.section_indices[section],
                        _ => 0,
                    };
                    this.out.word(if short_index(index) == SHN_XINDEX { index } else { 0 });
                }
            });
        }
    }

    fn write_symbol(&mut self, id: SymbolId) {
        let symbol = &self.contents.symbols[id];
        let section = match symbol.section {
            SymbolSection::Undefined => SHN_UNDEF,
            SymbolSection::Absolute => SHN_ABS,
            SymbolSection::Common => SHN_COMMON,
            SymbolSection::Section(section) => short_index(self.section_indices[section]),
        };
        let write_extent = |out: &mut Fields| {
            out.address(symbol.value);
            out.address(symbol.attributes.size);
        };
        let out = &mut self.out;
        out.word(symbol.name);
        if !out.is_64() {
            write_extent(out);
        }
        out.bytes.extend([symbol.attributes.st_info, symbol.attributes.st_other]);
        out.half(section);
        if out.is_64() {
            write_extent(out);
        }
    }

    fn add_strings(&mut self, name: u32, strings: &StringTable) {
        let header = SectionHeader { name, sh_type: SHT_STRTAB, align: 1, ..SectionHeader::default() };
        self.add(header, |this| this.out.bytes.extend_from_slice(&strings.0));
    }

    fn write_address_significance(&mut self, symbols: &[SymbolId]) {
        let name = self.section_names.add(&[b".llvm_addrsig"]);
        self.add(SectionHeader { flags: SHF_EXCLUDE, ..self.table_header(name, SHT_LLVM_ADDRSIG, 1, 0) }, |this| {
            for &symbol in symbols {
                leb128::write::unsigned(&mut this.out.bytes, this.symbol_indices[symbol].into()).expect("vectors grow");
            }
        });
    }

    /// Writes the names and the headers of the sections, and then the header of the file.
    fn finish(mut self, context: Context, os_abi: u8) -> Vec<u8> {
        let names_index = self.headers.len() as u32;
        let name = self.section_names.add(&[b".shstrtab"]);
        let section_names = std::mem::take(&mut self.section_names);
        self.add_strings(name, &section_names);

        // The null section has the two numbers, if they are too large for the file's header.
        let count = self.headers.len() as u32;
        let is_count_long = short_index(count) == SHN_XINDEX;
        self.headers[0].size = if is_count_long { count.into() } else { 0 };
        self.headers[0].link = if short_index(names_index) == SHN_XINDEX { names_index } else { 0 };
        let headers_offset = self.out.align(self.out.address_bytes());
        for header in &self.headers {
            header.write(&mut self.out);
        }

        let mut start = Fields::new(context.data_layout(), self.sizes.file_header);
        let class = if start.is_64() { ELFCLASS64 } else { ELFCLASS32 };
        let byte_order = if start.layout.is_big_endian() { ELFDATA2MSB } else { ELFDATA2LSB };
        start.bytes.extend(ELFMAG);
        start.bytes.extend([class, byte_order, EV_CURRENT, os_abi]);
        start.align(size_of::<Ident>() as u64);
        start.half(ET_REL);
        start.half(context.format.machine);
        start.word(EV_CURRENT.into());
        // An object has no entry point, and no program headers.
        for offset in [0, 0, headers_offset] {
            start.address(offset);
        }
        start.word(context.format.elf_flags);
        for size in [self.sizes.file_header, 0, 0, self.sizes.section_header] {
            start.half(size as u16);
        }
        start.half(if is_count_long { 0 } else { count as u16 });
        start.half(short_index(names_index));
        self.out.bytes[..self.sizes.file_header].copy_from_slice(&start.bytes);
        self.out.bytes
    }
}

impl SectionHeader {
    fn write(&self, out: &mut Fields) {
        out.word(self.name);
        out.word(self.sh_type);
        out.address(self.flags.into());
        // It has no address yet.
        out.address(0);
        out.address(self.offset);
        out.address(self.size);
        out.word(self.link);
        out.word(self.info);
        out.address(self.align);
        out.address(self.entry_size);
    }
}
