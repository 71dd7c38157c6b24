//! Merges in the object that GNU `as` made of the inline assembly, as a partial link would. Its sections are appended
//! to ours, and its symbols are matched with the module's globals by name.

use cranelift_entity::EntityRef;
use dagr_ir::{Comdat, Error, GlobalId, Result};
use dagr_machine::{Symbol, Via};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{Endianness, SectionIndex, SymbolIndex, elf, read};
use rustc_hash::FxHashMap;

use super::contents::{SymbolAttributes, SymbolId, SymbolSection};
use super::writer::{Location, Writer};
use crate::names::{BLOCK_ADDRESS_PREFIX, DEBUG_LABEL_PREFIX, LOCAL_ALIAS_PREFIX};
use crate::sections::{LinkOrder, Section, SectionKind};
use crate::symbols::symbol_name;

/// Nothing imported stays mergeable, since its relocations may point anywhere in a section.
const KEPT_FLAGS: u32 = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR | elf::SHF_TLS | elf::SHF_EXCLUDE;

/// It waits until all that it may refer to has been placed.
pub(super) struct ImportedRelocation {
    field: Location,
    r_type: u32,
    target: ImportedSymbol,
    addend: i64,
}

/// What one of the assembler's symbols has become.
#[derive(Clone, Copy)]
enum ImportedSymbol {
    /// The null symbol, or the name of a file.
    None,
    OfModule(Symbol),
    /// The local alias of the global with this number.
    LocalAlias(u32),
    /// One that only the assembly has.
    Added(SymbolId),
    /// The start of a section.
    Section(Location),
    /// It gets a symbol only if a relocation names it.
    PrivateLabel(Location),
}

/// An entry of the assembler's symbol table.
struct InputSymbol<'f> {
    name: &'f [u8],
    location: Option<Location>,
    section: SymbolSection,
    value: u64,
    symbol_type: u8,
    attributes: SymbolAttributes,
}

struct Input<'f, Elf: FileHeader> {
    file: &'f [u8],
    endian: Elf::Endian,
    sections: SectionTable<'f, Elf>,
    symbols: SymbolTable<'f, Elf>,
}

/// Where each of the input's sections has gone.
type SectionStarts = Vec<Option<Location>>;

impl<'f, Elf: FileHeader> Input<'f, Elf> {
    fn parse(file: &'f [u8]) -> read::Result<Self> {
        let header = Elf::parse(file)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, file)?;
        Ok(Self { file, endian, symbols: sections.symbols(endian, file, elf::SHT_SYMTAB)?, sections })
    }

    fn flags(&self, section: &Elf::SectionHeader) -> u32 {
        section.sh_flags(self.endian).into() as u32
    }

    fn symbol(&self, index: SymbolIndex, symbol: &Elf::Sym, starts: &SectionStarts) -> read::Result<InputSymbol<'f>> {
        let endian = self.endian;
        let value = symbol.st_value(endian).into();
        let start = self.symbols.symbol_section(endian, symbol, index)?.and_then(|section| starts[section.0]);
        let location = start.map(|start| start.plus(value));
        let section = match (location, symbol.st_shndx(endian)) {
            (Some(location), _) => SymbolSection::Section(location.section),
            (None, elf::SHN_ABS) => SymbolSection::Absolute,
            (None, elf::SHN_COMMON) => SymbolSection::Common,
            (None, _) => SymbolSection::Undefined,
        };
        let size = symbol.st_size(endian).into();
        Ok(InputSymbol {
            name: self.symbols.symbol_name(endian, symbol)?,
            location,
            section,
            value: location.map_or(value, |location| location.offset),
            symbol_type: symbol.st_type(),
            attributes: SymbolAttributes { size, st_info: symbol.st_info(), st_other: symbol.st_other() },
        })
    }

    fn relocations(&self, starts: &SectionStarts, symbols: &[ImportedSymbol]) -> read::Result<Vec<ImportedRelocation>> {
        const IS_MIPS64EL: bool = false;
        let endian = self.endian;
        let mut relocations = Vec::new();
        for section in self.sections.iter() {
            let Some((entries, _)) = section.rela(endian, self.file)? else { continue };
            let Some(&Some(start)) = starts.get(section.sh_info(endian) as usize) else { continue };
            for entry in entries {
                relocations.push(ImportedRelocation {
                    field: start.plus(entry.r_offset(endian).into()),
                    r_type: entry.r_type(endian, IS_MIPS64EL),
                    target: symbols[entry.r_sym(endian, IS_MIPS64EL) as usize],
                    addend: entry.r_addend(endian).into(),
                });
            }
        }
        Ok(relocations)
    }
}

impl Writer<'_> {
    pub(super) fn import(&mut self, file: &[u8]) -> Result<Vec<ImportedRelocation>> {
        let relocations = match self.context.data_layout().pointer_bits {
            32 => self.import_as::<elf::FileHeader32<Endianness>>(file),
            _ => self.import_as::<elf::FileHeader64<Endianness>>(file),
        };
        relocations.map_err(|error| Error::new(0, format!("cannot read what the assembler made: {error}")))
    }

    fn import_as<Elf: FileHeader>(&mut self, file: &[u8]) -> read::Result<Vec<ImportedRelocation>> {
        let input = Input::<Elf>::parse(file)?;
        let starts = self.import_sections(&input)?;
        let globals: FxHashMap<_, _> =
            self.module.globals.iter().map(|(id, global)| (symbol_name(global), id)).collect();
        let mut symbols = Vec::new();
        for (index, symbol) in input.symbols.enumerate() {
            let symbol = input.symbol(index, symbol, &starts)?;
            symbols.push(self.import_symbol(&symbol, globals.get(symbol.name).copied()));
        }
        input.relocations(&starts, &symbols)
    }

    fn import_sections<Elf: FileHeader>(&mut self, input: &Input<Elf>) -> read::Result<SectionStarts> {
        let endian = input.endian;
        let groups = self.import_groups(input)?;
        let mut starts: SectionStarts = vec![None; input.sections.len()];
        // A section with a link order comes after the one that it is linked to.
        let has_link_order = |header: &Elf::SectionHeader| input.flags(header) & elf::SHF_LINK_ORDER != 0;
        let mut headers: Vec<_> = input.sections.enumerate().collect();
        headers.sort_by_key(|(_, header)| has_link_order(header));
        for (index, header) in headers {
            let name = input.sections.section_name(endian, header)?;
            let Some(mut section) = output_section(name, header.sh_type(endian), input.flags(header)) else { continue };
            section.group = groups.get(&index).copied();
            if has_link_order(header) {
                section.link_order = Some(match starts.get(header.sh_link(endian) as usize) {
                    Some(Some(other)) => LinkOrder::Section(other.section),
                    _ => LinkOrder::Unlinked,
                });
            }
            let align = header.sh_addralign(endian).into().max(1);
            starts[index.0] = Some(if section.kind.is_nobits() {
                self.append_bss(section, header.sh_size(endian).into(), align)
            } else {
                self.append(section, header.data(endian, input.file)?, align)
            });
        }
        Ok(starts)
    }

    /// The comdat of each section that is in a group.
    fn import_groups<Elf: FileHeader>(&mut self, input: &Input<Elf>) -> read::Result<FxHashMap<SectionIndex, u32>> {
        let endian = input.endian;
        let mut groups = FxHashMap::default();
        for section in input.sections.iter() {
            let Some((flags, members)) = section.group(endian, input.file)? else { continue };
            let signature = input.symbols.symbol(SymbolIndex(section.sh_info(endian) as usize))?;
            let name = input.symbols.symbol_name(endian, signature)?;
            let comdat = self.comdat_named(name, flags & elf::GRP_COMDAT != 0);
            for member in members {
                groups.insert(SectionIndex(member.get(endian) as usize), comdat);
            }
        }
        Ok(groups)
    }

    fn comdat_named(&mut self, name: &[u8], deduplicates: bool) -> u32 {
        let mut comdats = self.module.comdats.iter().chain(&self.imported_comdats);
        if let Some(index) = comdats.position(|comdat| *comdat.name == *name) {
            return index as u32;
        }
        let index = self.module.comdats.len() + self.imported_comdats.len();
        self.imported_comdats.push(Comdat { name: name.to_vec().into(), deduplicates });
        index as u32
    }

    /// `global` is the one of the same name.
    fn import_symbol(&mut self, symbol: &InputSymbol, global: Option<GlobalId>) -> ImportedSymbol {
        let &InputSymbol { name, location, section, .. } = symbol;
        if let Some(id) = parse_local_alias(name)
            && self.module.globals.get(GlobalId::from_u32(id)).is_some_and(|global| global.binds_through_local_alias())
        {
            return ImportedSymbol::LocalAlias(id);
        }
        if let Some(position) = parse_debug_label(name)
            && let Some(location) = location
        {
            self.imported_positions.insert(position, location.offset);
        }
        if let Some(id) = global
            && (location.is_some() || section == SymbolSection::Undefined)
        {
            if location.is_some() {
                self.global_locations[id.index()] = location;
                self.imported_attributes.insert(id, symbol.attributes);
            }
            return ImportedSymbol::OfModule(Symbol::Global(id.as_u32()));
        }
        if let Some(label) = parse_block_address(name)
            && let Some(known) = self.label_locations.get_mut(label as usize)
        {
            *known = known.or(location);
            return ImportedSymbol::OfModule(Symbol::Label(label));
        }
        if let Some(location) = location {
            if name.is_empty() {
                return ImportedSymbol::Section(location);
            }
            if name.starts_with(b".L") && symbol.symbol_type != elf::STT_TLS {
                return ImportedSymbol::PrivateLabel(location);
            }
        }
        if name.is_empty() || symbol.symbol_type == elf::STT_FILE {
            return ImportedSymbol::None;
        }
        ImportedSymbol::Added(self.contents.add_symbol(name, section, symbol.value, symbol.attributes))
    }

    pub(super) fn add_imported_relocations(&mut self, relocations: &[ImportedRelocation]) {
        for relocation in relocations {
            let target = match relocation.target {
                // Where the assembler has kept a symbol, the relocation may need one, as those for the GOT do.
                ImportedSymbol::OfModule(symbol) => self.resolve(symbol, Via::Got),
                ImportedSymbol::PrivateLabel(location) => self.resolve_location(location, Via::Got),
                ImportedSymbol::LocalAlias(id) => self.resolve_locally(Symbol::Global(id), Via::Direct),
                ImportedSymbol::Added(symbol) => symbol.into(),
                ImportedSymbol::Section(location) => self.section_relative(location),
                ImportedSymbol::None => {
                    self.contents.add_symbol(&[], SymbolSection::Absolute, 0, SymbolAttributes::default()).into()
                }
            };
            self.relocate(relocation.field, relocation.r_type, target.plus(relocation.addend));
        }
    }
}

/// The section of ours that one of the assembler's is appended to. `None` for those that the writer makes by itself.
fn output_section(name: &[u8], sh_type: u32, flags: u32) -> Option<Section<'static>> {
    use elf::{SHT_GROUP, SHT_NULL, SHT_RELA, SHT_STRTAB, SHT_SYMTAB, SHT_SYMTAB_SHNDX};
    let is_structure = matches!(sh_type, SHT_NULL | SHT_SYMTAB | SHT_STRTAB | SHT_RELA | SHT_GROUP | SHT_SYMTAB_SHNDX);
    if is_structure || name == b".note.GNU-stack" {
        return None;
    }
    // An ABI may give `.eh_frame` a type of its own, but the assembler's entries must be in one section with ours.
    let sh_type = if name == b".eh_frame" { elf::SHT_PROGBITS } else { sh_type };
    let name = if flags & elf::SHF_MERGE != 0 && name.starts_with(b".rodata") { b".rodata" } else { name };
    let mut section = Section::shared(name, SectionKind::from_header(sh_type, flags & KEPT_FLAGS));
    section.is_retained = flags & elf::SHF_GNU_RETAIN != 0;
    Some(section)
}

fn after_prefix<'n>(name: &'n [u8], prefix: &str) -> Option<&'n str> {
    str::from_utf8(name.strip_prefix(prefix.as_bytes())?).ok()
}

/// The number of the global.
fn parse_local_alias(name: &[u8]) -> Option<u32> {
    let (number, _) = after_prefix(name, LOCAL_ALIAS_PREFIX)?.split_once('.')?;
    number.parse().ok()
}

/// The number of the function, and the offset in its text.
fn parse_debug_label(name: &[u8]) -> Option<(u32, u32)> {
    let (function, offset) = after_prefix(name, DEBUG_LABEL_PREFIX)?.split_once('_')?;
    Some((function.parse().ok()?, offset.parse().ok()?))
}

fn parse_block_address(name: &[u8]) -> Option<u32> {
    after_prefix(name, BLOCK_ADDRESS_PREFIX)?.parse().ok()
}
