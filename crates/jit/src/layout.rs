//! Where an object's parts go: first all that is only read or run, and then, on pages of its own, what is written.

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SymbolIndex};

use crate::Result;
use crate::memory::PAGE;

pub const LE: LittleEndian = LittleEndian;
/// A stub and then a table entry, for a symbol that may be out of the code's reach.
pub const GATE_SIZE: usize = 32;
pub const STUB_SIZE: usize = 24;
/// Code reaches data by 32 bits.
const MAX_SIZE: usize = i32::MAX as usize;

type Header = FileHeader64<LittleEndian>;
pub type Section = SectionHeader64<LittleEndian>;
pub type Symbol = Sym64<LittleEndian>;

/// It is dagr's own, or the assembler's, and so is well formed.
pub struct Object<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub sections: SectionTable<'a, Header>,
    pub symbols: SymbolTable<'a, Header>,
}

impl<'a> Object<'a> {
    pub fn parse(bytes: &'a [u8]) -> object::Result<Self> {
        let header = Header::parse(bytes)?;
        let sections = header.sections(LE, bytes)?;
        Ok(Self { bytes, header, sections, symbols: sections.symbols(LE, bytes, elf::SHT_SYMTAB)? })
    }

    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        self.sections.section_name(LE, section).unwrap_or_default()
    }

    pub fn symbol_name(&self, symbol: &Symbol) -> &'a [u8] {
        self.symbols.symbol_name(LE, symbol).unwrap_or_default()
    }

    /// With the index of the section that they apply to, for those that are loaded.
    pub fn relocations(&self) -> impl Iterator<Item = (usize, &'a Rela64<LittleEndian>)> {
        let sections = self.sections.iter().as_slice();
        let loaded = sections
            .iter()
            .filter(|it| it.sh_type(LE) == elf::SHT_RELA && has(&sections[it.sh_info(LE) as usize], elf::SHF_ALLOC));
        loaded.flat_map(|section| {
            let list = section.data_as_array(LE, self.bytes).unwrap_or_default();
            list.iter().map(|relocation| (section.sh_info(LE) as usize, relocation))
        })
    }
}

fn has(section: &Section, flag: u32) -> bool {
    section.sh_flags(LE) & u64::from(flag) != 0
}

/// Whether another image or a library may define it.
pub fn is_replaceable(symbol: &Symbol) -> bool {
    symbol.is_undefined(LE) || symbol.is_weak() || symbol.is_common(LE)
}

/// All are offsets from the image's start.
#[derive(Default)]
pub struct Layout {
    pub sections: Vec<Option<usize>>,
    /// By symbol: the object's own definition, and its gate.
    pub definitions: Vec<Option<usize>>,
    pub gates: Vec<Option<usize>>,
    pub thread_locals: std::ops::Range<usize>,
    pub code_size: usize,
    pub size: usize,
    pub align: usize,
    pub thread_align: usize,
}

impl Layout {
    pub fn of(object: &Object) -> Result<Self> {
        let (sections, symbols) = (vec![None; object.sections.len()], vec![None; object.symbols.len()]);
        let mut this = Self { sections, definitions: symbols.clone(), gates: symbols, align: PAGE, ..Self::default() };
        let is_local = |section: &Section| has(section, elf::SHF_TLS);
        let is_written = |section: &Section| has(section, elf::SHF_WRITE) && !is_local(section);
        if let Some(both) = object.sections.iter().find(|it| is_written(it) && has(it, elf::SHF_EXECINSTR)) {
            return Err(format!(
                "the section {} is both writable and executable",
                object.section_name(both).escape_ascii()
            ));
        }
        this.place_sections(object, |section| !is_written(section) && !is_local(section));
        for (_, relocation) in object.relocations() {
            let index = relocation.r_sym(LE, false) as usize;
            let is_needed = match relocation.r_type(LE, false) {
                elf::R_X86_64_64 => object.symbols.symbols()[index].is_undefined(LE),
                elf::R_X86_64_PC32 => false,
                elf::R_X86_64_PLT32 => is_replaceable(&object.symbols.symbols()[index]),
                _ => true,
            };
            if is_needed && this.gates[index].is_none() {
                this.gates[index] = Some(this.place(GATE_SIZE as u64, 16));
            }
        }
        this.thread_align =
            object.sections.iter().filter(|it| is_local(it)).fold(1, |most, it| most.max(it.sh_addralign(LE) as usize));
        let start = this.place(0, this.thread_align as u64);
        this.place_sections(object, is_local);
        this.thread_locals = start..this.size;
        this.code_size = this.place(0, PAGE as u64);
        this.place_sections(object, is_written);
        for (index, symbol) in object.symbols.iter().enumerate() {
            let (value, section) = (symbol.st_value(LE), object.symbols.symbol_section(LE, symbol, SymbolIndex(index)));
            this.definitions[index] = match section {
                _ if symbol.is_common(LE) => Some(this.place(symbol.st_size(LE), value)),
                Ok(Some(section)) => this.sections[section.0].map(|start| start.wrapping_add(value as usize)),
                _ => None,
            };
        }
        if this.size >= MAX_SIZE {
            return Err("in the JIT, a module of 2 GiB or more is not supported".into());
        }
        Ok(this)
    }

    fn place_sections(&mut self, object: &Object, is_chosen: impl Fn(&Section) -> bool) {
        for (index, section) in
            object.sections.iter().enumerate().filter(|it| has(it.1, elf::SHF_ALLOC) && is_chosen(it.1))
        {
            // A word of zeros ends the table for the unwinder.
            let size = section.sh_size(LE).saturating_add(4 * u64::from(object.section_name(section) == b".eh_frame"));
            self.sections[index] = Some(self.place(size, section.sh_addralign(LE)));
        }
    }

    fn place(&mut self, size: u64, align: u64) -> usize {
        let start = self.size.next_multiple_of(align.max(1) as usize).min(MAX_SIZE);
        (self.size, self.align) = (start + (size as usize).min(MAX_SIZE), self.align.max(align as usize));
        start
    }
}
