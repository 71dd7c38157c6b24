//! Writes a relocatable ELF object. Everything is placed first, and then the relocations are added.

use cranelift_entity::EntityRef;
use dagr_ir::{Global, GlobalId, GlobalKind, Linkage, Module, Result, Visibility, fail, refuse};
use dagr_machine::{Code, Library, Symbol, Via};
use object::write::{Comdat, Object, Relocation, SectionId, SymbolId, SymbolSection};
use object::{
    BinaryFormat, ComdatKind, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;

use crate::names::symbol_name;
use crate::sections::{Kind, Section, function_align, needs_unwind_table, variable_align};
use crate::{Address, DataRelocation, Definition, Format, Options, unwind};

#[derive(Clone, Copy)]
struct Spot {
    section: SectionId,
    offset: u64,
}

struct Writer<'a> {
    format: &'a Format,
    module: &'a Module<'a>,
    definitions: &'a [Definition],
    object: Object<'a>,
    sections: FxHashMap<Section<'a>, SectionId>,
    /// These two are by global.
    spots: Vec<Option<Spot>>,
    symbols: Vec<Option<SymbolId>>,
    labels: Vec<Option<Spot>>,
    libraries: Vec<Option<SymbolId>>,
    constants: FxHashMap<&'a [u8], Spot>,
    /// The sections of strings, where only a symbol can keep track of a string that the linker moves.
    merged: Vec<SectionId>,
}

/// `definitions` has an entry for each global.
pub fn write_object(format: &Format, module: &Module, definitions: &[Definition], options: Options) -> Result<Vec<u8>> {
    let mut writer = Writer {
        format,
        module,
        definitions,
        object: Object::new(BinaryFormat::Elf, format.architecture, Endianness::Little),
        sections: FxHashMap::default(),
        spots: vec![None; definitions.len()],
        symbols: vec![None; definitions.len()],
        labels: vec![None; module.label_owners().len()],
        libraries: vec![None; Library::NAMES.len()],
        constants: FxHashMap::default(),
        merged: Vec::new(),
    };
    writer.object.flags = FileFlags::Elf { os_abi: 0, abi_version: 0, e_flags: format.elf_flags };
    if let Some(name) = module.source_filename.as_ref().filter(|name| !name.contains(&0)) {
        writer.object.add_file_symbol(name.to_vec());
    }
    module.globals.keys().try_for_each(|id| writer.place(id, options))?;
    module.globals.keys().try_for_each(|id| writer.place_alias(id))?;
    module.globals.keys().try_for_each(|id| writer.complete(id))?;
    writer.unwind_tables();
    writer.groups();
    writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    Ok(writer.object.write().expect("the sections and relocations are all of kinds that ELF has"))
}

impl<'a> Writer<'a> {
    fn section(&mut self, section: Section<'a>) -> SectionId {
        *self.sections.entry(section).or_insert_with_key(|section| {
            let (writable, thread) = (elf::SHF_ALLOC | elf::SHF_WRITE, elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_TLS);
            let (kind, flags) = match section.kind {
                Kind::Code => (SectionKind::Text, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
                Kind::ReadOnly => (SectionKind::ReadOnlyData, elf::SHF_ALLOC),
                Kind::Strings => (SectionKind::ReadOnlyString, elf::SHF_ALLOC | elf::SHF_MERGE | elf::SHF_STRINGS),
                Kind::Data => (SectionKind::Data, writable),
                Kind::Zeros => (SectionKind::UninitializedData, writable),
                Kind::ThreadData => (SectionKind::Tls, thread),
                Kind::ThreadZeros => (SectionKind::UninitializedTls, thread),
                Kind::Constructors => (SectionKind::Elf(elf::SHT_INIT_ARRAY), writable),
                Kind::Destructors => (SectionKind::Elf(elf::SHT_FINI_ARRAY), writable),
            };
            let id = self.object.add_section(Vec::new(), section.name.to_vec(), kind);
            let sh_flags = (flags | section.group.map_or(0, |_| elf::SHF_GROUP)).into();
            self.object.section_mut(id).flags = SectionFlags::Elf { sh_flags };
            self.merged.extend((section.kind == Kind::Strings).then_some(id));
            id
        })
    }

    fn append(&mut self, section: Section<'a>, bytes: &[u8], align: u64) -> Spot {
        let (is_code, section) = (section.kind == Kind::Code, self.section(section));
        let target = self.object.section_mut(section);
        if is_code {
            let padding = (target.data().len() as u64).wrapping_neg() % align;
            target.append_data(&vec![self.format.code_fill; padding as usize], 1);
        }
        Spot { section, offset: target.append_data(bytes, align) }
    }

    fn place(&mut self, id: GlobalId, options: Options) -> Result<()> {
        let (module, global) = (self.module, &self.module.globals[id]);
        if global.section.as_ref().is_some_and(|name| name.contains(&0)) {
            fail!(global.at, "the name of a section cannot hold a zero byte");
        }
        self.spots[id.index()] = Some(match &self.definitions[id.index()] {
            Definition::Function(code) => {
                let align = function_align(self.format, global).max(code.align.into());
                let spot = self.append(Section::of_function(module, global), &code.bytes, align);
                for &(label, offset) in &code.labels {
                    self.labels[label as usize] = Some(Spot { offset: spot.offset + u64::from(offset), ..spot });
                }
                spot
            }
            Definition::Variable(data) if global.linkage != Linkage::Common || global.tls.is_some() => {
                // Even an empty variable has an address of its own.
                let (section, size, align) = (
                    Section::of_variable(module, global, data, options),
                    data.size.max(1),
                    variable_align(module, global),
                );
                if matches!(section.kind, Kind::Zeros | Kind::ThreadZeros) {
                    let section = self.section(section);
                    Spot { section, offset: self.object.append_section_bss(section, size, align) }
                } else if size > u32::MAX.into() {
                    refuse!(global.at, "a variable of 4 GiB or more, other than zeros that may be written,");
                } else {
                    let spot = self.append(section, &data.bytes, align);
                    self.object.append_section_data(spot.section, &vec![0; size as usize - data.bytes.len()], 1);
                    spot
                }
            }
            _ => return Ok(()),
        });
        Ok(())
    }

    fn place_alias(&mut self, id: GlobalId) -> Result<()> {
        let (mut target, mut distance) = (id, 0i64);
        for _ in 0..self.definitions.len() {
            let Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset, .. }) =
                self.definitions[target.index()]
            else {
                let spot = self.spots[target.index()];
                self.spots[id.index()] =
                    spot.map(|spot| Spot { offset: spot.offset.wrapping_add_signed(distance), ..spot });
                if spot.is_some() || target == id {
                    return Ok(());
                }
                break;
            };
            (target, distance) = (GlobalId::from_u32(next), distance.wrapping_add(offset));
        }
        fail!(self.module.globals[id].at, "this alias leads to itself, or to a common symbol")
    }

    fn symbol(&mut self, id: GlobalId) -> SymbolId {
        if let Some(symbol) = self.symbols[id.index()] {
            return symbol;
        }
        let (global, definition): (&Global, _) = (&self.module.globals[id], &self.definitions[id.index()]);
        let (section, value) = match (self.spots[id.index()], definition) {
            (Some(spot), _) => (SymbolSection::Section(spot.section), spot.offset),
            (None, Definition::Variable(_)) => (SymbolSection::Common, variable_align(self.module, global)),
            (None, _) => (SymbolSection::Undefined, 0),
        };
        let size = match definition {
            Definition::Function(code) => code.bytes.len() as u64,
            Definition::None => 0,
            _ => self.module.types.size(global.ty).max((section == SymbolSection::Common).into()),
        };
        let kind = match global.kind {
            _ if global.tls.is_some() => elf::STT_TLS,
            _ if section == SymbolSection::Undefined => elf::STT_NOTYPE,
            GlobalKind::IFunc => elf::STT_GNU_IFUNC,
            _ if self.module.types.signature(global.ty).is_some() => elf::STT_FUNC,
            _ => elf::STT_OBJECT,
        };
        let (binding, scope) = match global.linkage {
            Linkage::Private | Linkage::Internal => (elf::STB_LOCAL, SymbolScope::Compilation),
            Linkage::Weak | Linkage::ExternWeak => (elf::STB_WEAK, SymbolScope::Dynamic),
            _ => (elf::STB_GLOBAL, SymbolScope::Dynamic),
        };
        let st_other = self.symbol_flags(id)
            | match global.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            };
        let (name, flags) =
            (symbol_name(global).into_owned(), SymbolFlags::Elf { st_info: binding << 4 | kind, st_other });
        let symbol =
            object::write::Symbol { name, value, size, kind: SymbolKind::Unknown, scope, weak: false, section, flags };
        *self.symbols[id.index()].insert(self.object.add_symbol(symbol))
    }

    /// An alias of a function's start is entered as the function is.
    fn symbol_flags(&self, id: GlobalId) -> u8 {
        match self.definitions[id.index()] {
            Definition::Function(ref code) => code.symbol_flags,
            Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset: 0, .. }) => {
                self.symbol_flags(GlobalId::from_u32(next))
            }
            _ => 0,
        }
    }

    fn bare_symbol(&mut self, name: &[u8], section: SymbolSection, binding: u8) -> SymbolId {
        let scope = if binding == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let (name, flags) = (name.to_vec(), SymbolFlags::Elf { st_info: binding << 4, st_other: 0 });
        self.object.add_symbol(object::write::Symbol {
            name,
            value: 0,
            size: 0,
            kind: SymbolKind::Unknown,
            scope,
            weak: false,
            section,
            flags,
        })
    }

    fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.module.global_named(name).filter(|&id| self.module.globals[id].linkage != Linkage::Private)
    }

    /// Where a global or a block is. A block that could not be reached is taken to be at its function's start.
    fn spot(&self, symbol: Symbol) -> Option<Spot> {
        match symbol {
            Symbol::Global(id) => self.spots[id as usize],
            Symbol::Label(label) => self.labels[label as usize]
                .or_else(|| self.spots[self.module.label_owners().nth(label as usize)?.index()]),
            _ => None,
        }
    }

    fn distance(&self) -> u32 {
        self.format.relative[2].expect("every target has it")
    }

    fn by_section(&mut self, spot: Spot) -> (SymbolId, i64) {
        (self.object.section_symbol(spot.section), spot.offset as i64)
    }

    /// A symbol and an addend. What has no name outside the object needs no symbol of its own.
    fn resolve(&mut self, symbol: Symbol, via: Via) -> (SymbolId, i64) {
        let id = match symbol {
            Symbol::Global(id) => GlobalId::from_u32(id),
            Symbol::Library(function) => {
                match (self.libraries[usize::from(function.0)], self.global_named(function.name().as_bytes())) {
                    (Some(known), _) => return (known, 0),
                    (_, Some(id)) => id,
                    _ => {
                        let symbol =
                            self.bare_symbol(function.name().as_bytes(), SymbolSection::Undefined, elf::STB_GLOBAL);
                        return (*self.libraries[usize::from(function.0)].insert(symbol), 0);
                    }
                }
            }
            _ => return self.by_section(self.spot(symbol).expect("a label is in a function that is emitted")),
        };
        let global = &self.module.globals[id];
        let is_anonymous = global.linkage == Linkage::Private
            && via == Via::Direct
            && global.tls.is_none()
            && self.symbol_flags(id) == 0
            && !matches!(global.kind, GlobalKind::IFunc);
        match self.spots[id.index()].filter(|spot| is_anonymous && !self.merged.contains(&spot.section)) {
            Some(spot) => self.by_section(spot),
            None => (self.symbol(id), 0),
        }
    }

    fn relocate(&mut self, at: Spot, distance: u64, r_type: u32, (symbol, base): (SymbolId, i64), addend: i64) {
        let relocation = Relocation {
            offset: at.offset + distance,
            symbol,
            addend: base.wrapping_add(addend),
            flags: RelocationFlags::Elf { r_type },
        };
        self.object.add_relocation(at.section, relocation).expect("ELF takes any relocation by number");
    }

    /// Adds a global's symbol and its relocations.
    fn complete(&mut self, id: GlobalId) -> Result<()> {
        let (global, definition) = (&self.module.globals[id], &self.definitions[id.index()]);
        if global.linkage != Linkage::Private && !matches!(definition, Definition::None | Definition::Initializers(_)) {
            self.symbol(id);
        }
        match (definition, self.spots[id.index()]) {
            (Definition::Function(code), Some(spot)) => self.complete_function(global, code, spot),
            (Definition::Variable(data), Some(spot)) => {
                data.relocations.iter().try_for_each(|it| self.relocate_data(spot, it))?
            }
            (Definition::Initializers(entries), _) => {
                for &(priority, address) in entries {
                    let spot = self.append(Section::of_initializer(global, priority), &[0; 8], 8);
                    self.relocate_data(spot, &DataRelocation { offset: 0, size: 8, address, at: global.at })?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn complete_function(&mut self, global: &Global, code: &'a Code, spot: Spot) {
        let mut tables = Vec::new();
        for entries in &code.jump_tables {
            let (table, start) = (
                self.append(Section::of_tables(self.module, global), &vec![0; 4 * entries.len()], 4),
                self.by_section(spot),
            );
            for (offset, &target) in (0..).step_by(4).zip(&code.table_targets[entries.range()]) {
                self.relocate(table, offset, self.distance(), start, i64::from(target) + offset as i64);
            }
            tables.push(table);
        }
        for relocation in &code.relocations {
            let target = match relocation.to.symbol {
                Symbol::JumpTable(index) => self.by_section(tables[index as usize]),
                Symbol::Constant(index) => {
                    let bytes = code.constants.get(index);
                    let spot = self
                        .constants
                        .get(bytes)
                        .copied()
                        .unwrap_or_else(|| self.append(Section::of_constants(), bytes, bytes.len() as u64));
                    self.constants.insert(bytes, spot);
                    self.by_section(spot)
                }
                symbol => self.resolve(symbol, relocation.to.via),
            };
            self.relocate(spot, relocation.offset.into(), relocation.kind.into(), target, relocation.to.offset.into());
        }
    }

    fn relocate_data(
        &mut self,
        spot: Spot,
        &DataRelocation { offset, size, address, at }: &DataRelocation,
    ) -> Result<()> {
        let (plus, kind) = (address.plus.expect("a number needs no relocation"), size.ilog2() as usize);
        let (r_type, addend) = match (self.spot(plus), address.minus.map(|minus| self.spot(minus))) {
            (_, None) => (self.format.absolute[kind], address.offset),
            (_, Some(Some(minus))) if minus.section == spot.section => {
                (self.format.relative[kind], address.offset + (spot.offset + offset) as i64 - minus.offset as i64)
            }
            (Some(plus), Some(Some(minus))) if plus.section == minus.section => {
                let bytes = plus.offset.wrapping_sub(minus.offset).wrapping_add_signed(address.offset).to_le_bytes();
                let field = &mut self.object.section_mut(spot.section).data_mut()[(spot.offset + offset) as usize..];
                field[..size.into()].copy_from_slice(&bytes[..size.into()]);
                return Ok(());
            }
            _ => refuse!(at, "a difference between addresses in other sections"),
        };
        let Some(r_type) = r_type else { refuse!(at, "an address in {size} bytes") };
        let target = self.resolve(plus, Via::Direct);
        self.relocate(spot, offset, r_type, target, addend);
        Ok(())
    }

    fn unwind_tables(&mut self) {
        let functions =
            self.module.globals.values().zip(self.definitions).enumerate().filter_map(|(index, it)| match it {
                (global, Definition::Function(code)) if needs_unwind_table(global) => Some((index, code)),
                _ => None,
            });
        let (bytes, starts) = unwind::eh_frame(self.format, functions);
        if starts.is_empty() {
            return;
        }
        let spot = self.append(Section { name: b".eh_frame"[..].into(), kind: Kind::ReadOnly, group: None }, &bytes, 8);
        for (offset, function) in starts {
            let start = self.by_section(self.spots[function].expect("it has been placed"));
            self.relocate(spot, offset, self.distance(), start, 0);
        }
    }

    fn groups(&mut self) {
        let mut members: Vec<_> =
            self.sections.iter().filter_map(|(section, &id)| Some((section.group?, id))).collect();
        members.sort_unstable();
        for group in members.chunk_by(|a, b| a.0 == b.0) {
            let name = &self.module.comdats[group[0].0 as usize].name;
            let symbol = match self.global_named(name) {
                Some(id) => self.symbol(id),
                None => self.bare_symbol(name, SymbolSection::Section(group[0].1), elf::STB_LOCAL),
            };
            self.object.add_comdat(Comdat {
                kind: ComdatKind::Any,
                symbol,
                sections: group.iter().map(|member| member.1).collect(),
            });
        }
    }
}
