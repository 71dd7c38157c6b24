//! The contents of an ELF object while it is made: its sections, symbols and groups, in the order in which they came.

use cranelift_entity::{PrimaryMap, entity_impl};
use dagr_ir::Bytes;
use object::elf;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SectionId(u32);
entity_impl!(SectionId, "section");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SymbolId(u32);
entity_impl!(SymbolId);

pub(super) struct SectionContents<'a> {
    pub name: Bytes<'a>,
    pub sh_type: u32,
    pub flags: u32,
    pub align: u64,
    pub entry_size: u8,
    /// The section that decides its link order.
    pub link: Option<SectionId>,
    /// It is the length of `bytes`, unless the section takes no room in the file.
    pub size: u64,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    symbol: Option<SymbolId>,
}

impl<'a> SectionContents<'a> {
    pub fn new(name: Bytes<'a>, sh_type: u32, flags: u32) -> Self {
        let (bytes, relocations) = (Vec::new(), Vec::new());
        Self { name, sh_type, flags, align: 1, entry_size: 0, link: None, size: 0, bytes, relocations, symbol: None }
    }

    /// Adds room for so many bytes, and gives their offset. Padding before them is made of `fill`.
    pub fn reserve(&mut self, size: u64, align: u64, fill: u8) -> u64 {
        let offset = self.size.next_multiple_of(align);
        self.align = self.align.max(align);
        self.size = offset + size;
        if self.sh_type != elf::SHT_NOBITS {
            self.bytes.resize(offset as usize, fill);
        }
        offset
    }

    /// The same, for these bytes.
    pub fn append(&mut self, bytes: &[u8], align: u64, fill: u8) -> u64 {
        let offset = self.reserve(bytes.len() as u64, align, fill);
        if self.sh_type != elf::SHT_NOBITS {
            self.bytes.extend_from_slice(bytes);
        }
        offset
    }
}

#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub offset: u64,
    pub addend: i64,
    pub symbol: SymbolId,
    pub r_type: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SymbolSection {
    Undefined,
    Absolute,
    Common,
    Section(SectionId),
}

/// The fields of a symbol other than its name and its place. By default it is local, and has no type and no size.
#[derive(Clone, Copy, Default)]
pub(super) struct SymbolAttributes {
    pub size: u64,
    pub st_info: u8,
    pub st_other: u8,
}

impl SymbolAttributes {
    pub const fn new(binding: u8, symbol_type: u8) -> Self {
        Self { size: 0, st_info: binding << 4 | symbol_type, st_other: 0 }
    }

    pub fn is_local(self) -> bool {
        self.st_info >> 4 == elf::STB_LOCAL
    }
}

pub(super) struct Symbol {
    /// In [`Contents::symbol_names`].
    pub name: u32,
    pub section: SymbolSection,
    pub value: u64,
    pub attributes: SymbolAttributes,
}

pub(super) struct Group {
    pub signature: SymbolId,
    /// The linker keeps only one of its name.
    pub deduplicates: bool,
    pub members: Vec<SectionId>,
}

/// Strings that each end in a zero byte. The empty one is at the start.
pub(super) struct StringTable(pub Vec<u8>);

impl Default for StringTable {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl StringTable {
    /// Adds the string that these pieces make up, and gives its offset.
    pub fn add(&mut self, pieces: &[&[u8]]) -> u32 {
        let offset = self.0.len() as u32;
        for piece in pieces {
            self.0.extend_from_slice(piece);
        }
        self.0.push(0);
        offset
    }
}

#[derive(Default)]
pub(super) struct Contents<'a> {
    pub sections: PrimaryMap<SectionId, SectionContents<'a>>,
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub symbol_names: StringTable,
    pub groups: Vec<Group>,
    /// The symbols of the address-significance table, if there is to be one.
    pub significant_symbols: Option<Vec<SymbolId>>,
}

impl Contents<'_> {
    pub fn add_symbol(
        &mut self,
        name: &[u8],
        section: SymbolSection,
        value: u64,
        attributes: SymbolAttributes,
    ) -> SymbolId {
        let name = if name.is_empty() { 0 } else { self.symbol_names.add(&[name]) };
        self.symbols.push(Symbol { name, section, value, attributes })
    }

    /// Adds the symbol if it is new.
    pub fn section_symbol(&mut self, section: SectionId) -> SymbolId {
        if let Some(symbol) = self.sections[section].symbol {
            return symbol;
        }
        let attributes = SymbolAttributes::new(elf::STB_LOCAL, elf::STT_SECTION);
        let symbol = self.add_symbol(&[], SymbolSection::Section(section), 0, attributes);
        *self.sections[section].symbol.insert(symbol)
    }
}
