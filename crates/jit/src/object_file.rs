//! Reads the ELF object that is being loaded. It is dagr's own, or the assembler's, and so is well formed.

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{NativeEndian, SymbolIndex};

pub const ENDIAN: NativeEndian = NativeEndian;

const WELL_FORMED: &str = "dagr has written it";

type Header = FileHeader64<NativeEndian>;
pub type Section = SectionHeader64<NativeEndian>;
pub type Symbol = Sym64<NativeEndian>;

pub struct ObjectFile<'a> {
    bytes: &'a [u8],
    section_table: SectionTable<'a, Header>,
    symbol_table: SymbolTable<'a, Header>,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    /// The index of the section that it applies to, and the offset there.
    pub section: usize,
    pub offset: usize,
    pub r_type: u32,
    pub symbol: usize,
    pub addend: i64,
}

impl<'a> ObjectFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Self {
        let section_table = Header::parse(bytes).and_then(|header| header.sections(ENDIAN, bytes)).expect(WELL_FORMED);
        let symbol_table = section_table.symbols(ENDIAN, bytes, elf::SHT_SYMTAB).expect(WELL_FORMED);
        Self { bytes, section_table, symbol_table }
    }

    pub fn sections(&self) -> &'a [Section] {
        self.section_table.iter().as_slice()
    }

    pub fn symbols(&self) -> &'a [Symbol] {
        self.symbol_table.symbols()
    }

    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        self.section_table.section_name(ENDIAN, section).unwrap_or_default()
    }

    pub fn contents(&self, section: &Section) -> &'a [u8] {
        section.data(ENDIAN, self.bytes).expect(WELL_FORMED)
    }

    pub fn symbol_name(&self, index: usize) -> &'a [u8] {
        self.symbol_table.symbol_name(ENDIAN, &self.symbols()[index]).unwrap_or_default()
    }

    /// The name, for messages.
    pub fn display_name(&self, index: usize) -> String {
        String::from_utf8_lossy(self.symbol_name(index)).into_owned()
    }

    /// The index of the section that defines a symbol.
    pub fn section_of_symbol(&self, index: usize) -> Option<usize> {
        let section = self.symbol_table.symbol_section(ENDIAN, &self.symbols()[index], SymbolIndex(index)).ok()??;
        Some(section.0)
    }

    /// Those of the sections that are loaded.
    pub fn relocations(&self) -> impl Iterator<Item = Relocation> {
        const IS_MIPS64EL: bool = false;
        let sections = self.sections();
        let tables = sections.iter().filter(|table| {
            table.sh_type(ENDIAN) == elf::SHT_RELA && is_loaded(&sections[table.sh_info(ENDIAN) as usize])
        });
        tables.flat_map(|table| {
            let entries: &[Rela64<NativeEndian>] = table.data_as_array(ENDIAN, self.bytes).expect(WELL_FORMED);
            entries.iter().map(|entry| Relocation {
                section: table.sh_info(ENDIAN) as usize,
                offset: entry.r_offset.get(ENDIAN) as usize,
                r_type: entry.r_type(ENDIAN, IS_MIPS64EL),
                symbol: entry.r_sym(ENDIAN, IS_MIPS64EL) as usize,
                addend: entry.r_addend.get(ENDIAN),
            })
        })
    }
}

/// Writes the address of each section into its header, for a debugger to read.
pub fn set_section_addresses(bytes: &mut [u8], addresses: impl ExactSizeIterator<Item = usize>) {
    let start = Header::parse(&*bytes).expect(WELL_FORMED).e_shoff(ENDIAN) as usize;
    let (headers, _) =
        object::slice_from_bytes_mut::<Section>(&mut bytes[start..], addresses.len()).expect(WELL_FORMED);
    for (header, address) in headers.iter_mut().zip(addresses) {
        header.sh_addr.set(ENDIAN, address as u64);
    }
}

pub fn has_flag(section: &Section, flag: u32) -> bool {
    section.sh_flags(ENDIAN) & u64::from(flag) != 0
}

pub fn is_loaded(section: &Section) -> bool {
    has_flag(section, elf::SHF_ALLOC)
}

/// Whether another image or a library may define it.
pub fn is_preemptible(symbol: &Symbol) -> bool {
    symbol.is_undefined(ENDIAN) || symbol.is_weak() || symbol.is_common(ENDIAN)
}
