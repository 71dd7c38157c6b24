//! Merges the object that GNU `as` made of the functions with inline assembly. Symbols are matched by their names.

use cranelift_entity::EntityRef;
use dagr_ir::{Comdat, Error, GlobalId, Result};
use dagr_machine::{Symbol, Via};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym};
use object::write::{SymbolId, SymbolSection};
use object::{Endianness, SectionIndex, SymbolFlags, SymbolIndex, elf};
use rustc_hash::FxHashMap;

use super::{Spot, Writer};
use crate::debug_text::LABEL_PREFIX;
use crate::names::{LOCAL_ALIAS_PREFIX, symbol_name};
use crate::sections::{Kind, LinkOrder, Section};

pub(super) type Header = elf::FileHeader64<Endianness>;
const LITTLE: Endianness = Endianness::Little;

/// What one of its symbols has become.
#[derive(Clone, Copy)]
enum Target {
    Known(Symbol),
    LocalAlias(u32),
    Own(SymbolId),
    Place(Spot),
}

/// Its relocations, which wait until all that they may refer to is placed: where, of what kind, to what, and the
/// addend.
pub(super) struct Import(Vec<(Spot, u32, Option<Target>, i64)>);

impl Writer<'_> {
    pub(super) fn import(&mut self, bytes: &[u8]) -> Result<Import> {
        self.read_object(bytes).map_err(|error| Error::new(0, format!("cannot read what the assembler made: {error}")))
    }

    fn read_object(&mut self, bytes: &[u8]) -> object::read::Result<Import> {
        let sections = Header::parse(bytes)?.sections(LITTLE, bytes)?;
        let spots = self.import_sections(bytes, &sections)?;
        let (symbols, mut targets) = (sections.symbols(LITTLE, bytes, elf::SHT_SYMTAB)?, Vec::new());
        let globals: FxHashMap<_, _> =
            self.module.globals.iter().map(|(id, global)| (symbol_name(global), id)).collect();
        for (index, symbol) in symbols.enumerate() {
            let (name, section) =
                (symbols.symbol_name(LITTLE, symbol)?, symbols.symbol_section(LITTLE, symbol, index)?);
            let spot = section
                .and_then(|it| spots[it.0])
                .map(|spot| Spot { offset: spot.offset + symbol.st_value(LITTLE), ..spot });
            targets.push(self.import_symbol(symbol, name, spot, globals.get(name).copied()));
        }
        let mut relocations = Vec::new();
        for section in sections.iter() {
            let (Some((entries, _)), Some(&Some(start))) =
                (section.rela(LITTLE, bytes)?, spots.get(section.sh_info(LITTLE) as usize))
            else {
                continue;
            };
            relocations.extend(entries.iter().map(|entry| {
                let spot = Spot { offset: start.offset + entry.r_offset(LITTLE), ..start };
                (
                    spot,
                    entry.r_type(LITTLE, false),
                    targets[entry.r_sym(LITTLE, false) as usize],
                    entry.r_addend(LITTLE),
                )
            }));
        }
        Ok(Import(relocations))
    }

    /// Nothing of theirs stays mergeable, since their relocations may point anywhere in a section.
    fn import_sections(
        &mut self,
        bytes: &[u8],
        sections: &SectionTable<Header>,
    ) -> object::read::Result<Vec<Option<Spot>>> {
        let symbols = sections.symbols(LITTLE, bytes, elf::SHT_SYMTAB)?;
        let mut groups = FxHashMap::default();
        let mut spots: Vec<Option<Spot>> = vec![None; sections.len()];
        for section in sections.iter() {
            let Some((flags, members)) = section.group(LITTLE, bytes)? else { continue };
            let comdat = self.comdat_named(
                symbols.symbol_name(LITTLE, symbols.symbol(SymbolIndex(section.sh_info(LITTLE) as usize))?)?,
                flags & elf::GRP_COMDAT != 0,
            );
            groups.extend(members.iter().map(|member| (SectionIndex(member.get(LITTLE) as usize), comdat)));
        }
        // A section with a link order comes after the one that it is linked to.
        let has_link_order = |flags: u64| flags & u64::from(elf::SHF_LINK_ORDER) != 0;
        let mut headers: Vec<_> = sections.enumerate().collect();
        headers.sort_by_key(|(_, header)| has_link_order(header.sh_flags(LITTLE)));
        for (index, header) in headers {
            let (name, sh_type, flags) =
                (sections.section_name(LITTLE, header)?, header.sh_type(LITTLE), header.sh_flags(LITTLE) as u32);
            let is_structure = matches!(
                sh_type,
                elf::SHT_NULL
                    | elf::SHT_SYMTAB
                    | elf::SHT_STRTAB
                    | elf::SHT_RELA
                    | elf::SHT_GROUP
                    | elf::SHT_SYMTAB_SHNDX
            );
            if is_structure || name == b".note.GNU-stack" {
                continue;
            }
            let own = (
                if name == b".eh_frame" { elf::SHT_PROGBITS } else { sh_type },
                flags & (elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR | elf::SHF_TLS | elf::SHF_EXCLUDE),
            );
            let kind =
                Kind::PLAIN.into_iter().find(|kind| kind.type_and_flags() == own).unwrap_or(Kind::Other(own.0, own.1));
            let name = if flags & elf::SHF_MERGE != 0 && name.starts_with(b".rodata") { b".rodata" } else { name };
            let link_order = match spots.get(header.sh_link(LITTLE) as usize) {
                _ if !has_link_order(flags.into()) => None,
                Some(Some(other)) => Some(LinkOrder::Section(other.section)),
                _ => Some(LinkOrder::Unlinked),
            };
            let section = Section {
                link_order,
                group: groups.get(&index).copied(),
                is_retained: flags & elf::SHF_GNU_RETAIN != 0,
                ..Section::shared(name, kind)
            };
            let align = header.sh_addralign(LITTLE).max(1);
            spots[index.0] = Some(if sh_type == elf::SHT_NOBITS {
                let section = self.section(section);
                Spot { section, offset: self.object.append_section_bss(section, header.sh_size(LITTLE), align) }
            } else {
                self.append(section, header.data(LITTLE, bytes)?, align)
            });
        }
        Ok(spots)
    }

    fn comdat_named(&mut self, name: &[u8], deduplicates: bool) -> u32 {
        let known = self.module.comdats.iter().chain(&self.more_comdats).position(|known| *known.name == *name);
        known.unwrap_or_else(|| {
            self.more_comdats.push(Comdat { name: name.to_vec().into(), deduplicates });
            self.module.comdats.len() + self.more_comdats.len() - 1
        }) as u32
    }

    /// The number of the global, if this is the name of a local alias.
    fn aliased_by(&self, name: &[u8]) -> Option<u32> {
        let (number, _) = str::from_utf8(name).ok()?.strip_prefix(LOCAL_ALIAS_PREFIX)?.split_once('.')?;
        let id = number.parse().ok()?;
        self.module.globals.get(GlobalId::from_u32(id))?.binds_through_local_alias().then_some(id)
    }

    fn import_symbol(
        &mut self,
        symbol: &elf::Sym64<Endianness>,
        name: &[u8],
        spot: Option<Spot>,
        global: Option<GlobalId>,
    ) -> Option<Target> {
        if let Some(id) = self.aliased_by(name) {
            return Some(Target::LocalAlias(id));
        }
        let label = name.strip_prefix(b".Laddress").and_then(|digits| str::from_utf8(digits).ok()?.parse::<u32>().ok());
        let position = || {
            let (function, offset) =
                str::from_utf8(name.strip_prefix(LABEL_PREFIX.as_bytes())?).ok()?.split_once('_')?;
            Some(((function.parse().ok()?, offset.parse().ok()?), spot?.offset))
        };
        self.positions.extend(position());
        let section = match (spot, symbol.st_shndx(LITTLE)) {
            (Some(spot), _) => SymbolSection::Section(spot.section),
            (_, elf::SHN_ABS) => SymbolSection::Absolute,
            (_, elf::SHN_COMMON) => SymbolSection::Common,
            _ => SymbolSection::Undefined,
        };
        Some(match (global, label, spot) {
            (Some(id), ..) if spot.is_some() || section == SymbolSection::Undefined => {
                if spot.is_some() {
                    self.spots[id.index()] = spot;
                    self.imported.insert(id, (symbol.st_size(LITTLE), symbol.st_info(), symbol.st_other()));
                }
                Target::Known(Symbol::Global(id.as_u32()))
            }
            (_, Some(label), _) if let Some(known) = self.labels.get_mut(label as usize) => {
                *known = known.or(spot);
                Target::Known(Symbol::Label(label))
            }
            (.., Some(spot)) if name.is_empty() || name.starts_with(b".L") && symbol.st_type() != elf::STT_TLS => {
                Target::Place(spot)
            }
            _ if name.is_empty() || symbol.st_type() == elf::STT_FILE => return None,
            _ => {
                let id = self.bare_symbol(
                    name,
                    section,
                    spot.map_or(symbol.st_value(LITTLE), |spot| spot.offset),
                    symbol.st_info(),
                );
                let added = self.object.symbol_mut(id);
                (added.size, added.flags) = (
                    symbol.st_size(LITTLE),
                    SymbolFlags::Elf { st_info: symbol.st_info(), st_other: symbol.st_other() },
                );
                Target::Own(id)
            }
        })
    }

    pub(super) fn complete_import(&mut self, Import(relocations): Import) {
        for (spot, kind, target, addend) in relocations {
            let target = match target {
                Some(Target::Known(symbol)) => self.resolve(symbol, Via::Got),
                Some(Target::LocalAlias(id)) => self.resolve_near(Symbol::Global(id), Via::Direct),
                Some(Target::Own(symbol)) => (symbol, 0),
                Some(Target::Place(place)) => self.by_section(place),
                None => (self.bare_symbol(b"", SymbolSection::Absolute, 0, 0), 0),
            };
            self.relocate(spot, 0, kind, target, addend);
        }
    }
}
