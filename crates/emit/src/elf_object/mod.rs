//! Writes a relocatable ELF object. Everything is placed first, and then the relocations are added.

mod extras;
mod headers;
mod import;

use cranelift_entity::EntityRef;
use dagr_ir::{Global, GlobalId, GlobalKind, Linkage, Module, Result, Visibility, fail, refuse};
use dagr_machine::{Code, Libcall, Symbol, Via};
use object::write::{Object, Relocation, SectionId, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};
use rustc_hash::FxHashMap;

use crate::aliases::{aliasee, symbol_type};
use crate::names::symbol_name;
use crate::sections::{Kind, Section, function_align, needs_unwind_table, personality, stored_size, variable_align};
use crate::{Address, Context, DataRelocation, DebugFunctions, Definition, MAX_OBJECT_BYTES, ObjectFormat};
use crate::{assembly, debug_text, exceptions, external, notes, unwind};

#[derive(Clone, Copy)]
struct Spot {
    section: SectionId,
    offset: u64,
}

struct Writer<'a> {
    context: Context<'a>,
    format: &'a ObjectFormat,
    module: &'a Module<'a>,
    definitions: &'a [Definition],
    object: Object<'a>,
    sections: FxHashMap<Section<'a>, SectionId>,
    /// These two are by global.
    spots: Vec<Option<Spot>>,
    symbols: Vec<Option<SymbolId>>,
    labels: Vec<Option<Spot>>,
    /// For each libcall, and then for each of the target's own symbols.
    libraries: Vec<Option<SymbolId>>,
    externals: FxHashMap<&'a [u8], SymbolId>,
    constants: FxHashMap<&'a [u8], SymbolId>,
    /// The sections in which only a symbol can keep track of an entry that the linker moves.
    merged: Vec<SectionId>,
    /// The words that hold addresses, for code and for the tables of exceptions.
    pointers: FxHashMap<Symbol, Spot>,
    /// The size, `st_info` and `st_other` that the assembler gave a global.
    imported: FxHashMap<GlobalId, (u64, u8, u8)>,
    /// Where it put the instructions that debug information names, by their functions and their offsets in the text.
    positions: FxHashMap<(u32, u32), u64>,
    /// Those that only inline assembly has. They are numbered after the module's.
    more_comdats: Vec<dagr_ir::Comdat<'a>>,
    /// Whether code names exported `dso_local` definitions by local aliases, and those that need a symbol.
    uses_local_aliases: bool,
    local_aliases: FxHashMap<GlobalId, SymbolId>,
}

/// `definitions` has an entry for each global.
pub fn write_object(context: Context, definitions: &[Definition], routines: &mut DebugFunctions) -> Result<Vec<u8>> {
    let Context { format, module, options, .. } = context;
    let mut writer = Writer {
        context,
        positions: FxHashMap::default(),
        format,
        module,
        definitions,
        object: Object::new(BinaryFormat::Elf, format.architecture, Endianness::Little),
        sections: FxHashMap::default(),
        spots: vec![None; definitions.len()],
        symbols: vec![None; definitions.len()],
        labels: vec![None; module.label_owners().len()],
        libraries: vec![None; Libcall::NAMES.len() + context.format.target_symbols.len()],
        externals: FxHashMap::default(),
        constants: FxHashMap::default(),
        merged: Vec::new(),
        pointers: FxHashMap::default(),
        imported: FxHashMap::default(),
        more_comdats: Vec::new(),
        uses_local_aliases: options.may_be_shared,
        local_aliases: FxHashMap::default(),
    };
    let is_gnu = module.globals.values().any(|global| global.is_retained || matches!(global.kind, GlobalKind::IFunc));
    writer.object.flags = FileFlags::Elf {
        os_abi: if is_gnu { elf::ELFOSABI_GNU } else { 0 },
        abi_version: 0,
        e_flags: format.elf_flags,
    };
    if let Some(name) = module.source_filename.as_ref().filter(|name| !name.contains(&0)) {
        writer.object.add_file_symbol(name.to_vec());
    }
    let order = module.in_order();
    check_size(context, definitions)?;
    let mut texts = String::new();
    for &id in &order {
        let Definition::Assembly(text) = &definitions[id.index()] else { continue };
        match routines.binary_search_by_key(&id, |it| it.0) {
            Ok(index) => debug_text::annotate(id, text, &mut routines[index].1, None, &mut texts),
            Err(_) => texts += text,
        }
    }
    let is_needed = !texts.is_empty() || module.assembly.iter().any(|(text, _)| !text.trim_ascii().is_empty());
    let assembled = is_needed
        .then(|| external::assemble(context, &assembly::complete(context, &texts, false)?, true))
        .transpose()?;
    order.iter().try_for_each(|&id| writer.place(id))?;
    let import = assembled.as_deref().map(|bytes| writer.import(bytes)).transpose()?;
    order.iter().try_for_each(|&id| writer.place_alias(id))?;
    order.iter().try_for_each(|&id| writer.complete(id))?;
    import.into_iter().for_each(|import| writer.complete_import(import));
    writer.unwind_tables(&order);
    for (section, align, bytes) in notes::all(context) {
        writer.append(section, &bytes, align);
    }
    if module.has_debug_info() {
        writer.debug_info(routines)?;
    }
    let compared = if options.lists_compared { writer.list_compared() } else { Default::default() };
    let fields = writer.header_fields();
    writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    let mut bytes = writer.object.write().expect("the sections and relocations are all of kinds that ELF has");
    headers::amend(&mut bytes, &fields, &compared).expect("it has just been written");
    Ok(bytes)
}

/// Comes before anything is allocated. Alignment can take as much room as contents.
fn check_size(context: Context, definitions: &[Definition]) -> Result<()> {
    let mut total = 0u64;
    for (global, definition) in context.module.globals.values().zip(definitions) {
        total = total.saturating_add(match definition {
            Definition::Function(code) if code.bytes.len() >> 20 >= context.format.max_function_mebibytes => {
                refuse!(
                    global.at,
                    "on this target, a function of {} MiB or more",
                    context.format.max_function_mebibytes
                )
            }
            Definition::Function(code) => code.bytes.len() as u64 + function_align(context.format, global),
            Definition::Assembly(_) => function_align(context.format, global),
            Definition::Variable(data) => {
                let (align, size) = (variable_align(context.module, global), data.size);
                let is_absent =
                    || Section::of_variable(context, global, data).kind.type_and_flags().0 == elf::SHT_NOBITS;
                // Zeros that are not stored still align their section in the file, by up to a huge page at no charge.
                if size.max(align) > 4096 && is_absent() { align.saturating_sub(2 << 20) } else { size + align }
            }
            _ => 0,
        });
        if total > MAX_OBJECT_BYTES {
            refuse!(global.at, "an object of more than 1 GiB");
        }
    }
    Ok(())
}

fn bare(name: &[u8], section: SymbolSection, value: u64, st_info: u8) -> object::write::Symbol {
    let scope = if st_info >> 4 == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic };
    let (name, flags) = (name.to_vec(), SymbolFlags::Elf { st_info, st_other: 0 });
    object::write::Symbol { name, value, size: 0, kind: SymbolKind::Unknown, scope, weak: false, section, flags }
}

impl<'a> Writer<'a> {
    fn section(&mut self, section: Section<'a>) -> SectionId {
        *self.sections.entry(section).or_insert_with_key(|section| {
            let (sh_type, flags) = section.kind.type_and_flags();
            let kind =
                if sh_type == elf::SHT_NOBITS { SectionKind::UninitializedData } else { SectionKind::Elf(sh_type) };
            let flags = flags
                | if section.is_retained { elf::SHF_GNU_RETAIN } else { 0 }
                | if section.link_order.is_some() { elf::SHF_LINK_ORDER } else { 0 };
            let id = self.object.add_section(Vec::new(), section.name.to_vec(), kind);
            let sh_flags = (flags | section.group.map_or(0, |_| elf::SHF_GROUP)).into();
            self.object.section_mut(id).flags = SectionFlags::Elf { sh_flags };
            if let Some(name) = self.format.code_symbol.filter(|_| section.kind == Kind::Code) {
                self.object.add_symbol(bare(name.as_bytes(), SymbolSection::Section(id), 0, 0));
            }
            self.merged.extend(section.kind.entry_size().map(|_| id));
            id
        })
    }

    fn append(&mut self, section: Section<'a>, bytes: &[u8], align: u64) -> Spot {
        let align = align.max(section.kind.entry_size().unwrap_or(1).into());
        let (is_code, section) = (section.kind == Kind::Code, self.section(section));
        let target = self.object.section_mut(section);
        if is_code {
            let padding = (target.data().len() as u64).wrapping_neg() % align;
            target.append_data(&vec![self.format.code_fill; padding as usize], 1);
        }
        Spot { section, offset: target.append_data(bytes, align) }
    }

    fn place(&mut self, id: GlobalId) -> Result<()> {
        let (module, global) = (self.module, &self.module.globals[id]);
        if global.section.as_ref().is_some_and(|name| name.contains(&0)) {
            fail!(global.at, "the name of a section cannot hold a zero byte");
        }
        self.spots[id.index()] = Some(match &self.definitions[id.index()] {
            Definition::Function(code) => {
                let align = function_align(self.format, global).max(code.align.into());
                let spot = self.place_code(global, &code.bytes, align);
                for &(label, offset) in &code.labels {
                    self.labels[label as usize] = Some(Spot { offset: spot.offset + u64::from(offset), ..spot });
                }
                spot
            }
            Definition::Variable(data) if global.has_section() => {
                let (section, size, align) = (
                    Section::of_variable(self.context, global, data),
                    stored_size(global, data),
                    variable_align(module, global),
                );
                if section.kind.type_and_flags().0 == elf::SHT_NOBITS {
                    let section = self.section(section);
                    Spot { section, offset: self.object.append_section_bss(section, size, align) }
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

    fn place_code(&mut self, global: &'a Global, bytes: &[u8], align: u64) -> Spot {
        let (section, fill) = (Section::of_function(self.context, global), self.format.code_fill);
        if let prefix @ [_, ..] = global.prefix() {
            let padding = vec![fill; ((prefix.len() as u64).wrapping_neg() % align) as usize];
            self.append(section.clone(), &[&padding, prefix].concat(), align);
        }
        if bytes.is_empty() {
            // If it shared its address with the next function, lld would drop that one's entry for the unwinder.
            return self.append(section, &vec![fill; self.format.min_function_align as usize], align);
        }
        self.append(section, bytes, align)
    }

    fn place_alias(&mut self, id: GlobalId) -> Result<()> {
        let at = self.module.globals[id].at;
        let (mut target, mut distance) = (id, 0i64);
        for _ in 0..=dagr_ir::MAX_NESTING {
            let Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset, .. }) =
                self.definitions[target.index()]
            else {
                let spot = self.spots[target.index()];
                self.spots[id.index()] =
                    spot.map(|spot| Spot { offset: spot.offset.wrapping_add_signed(distance), ..spot });
                if spot.is_none() && target != id {
                    fail!(at, "an alias cannot lead to a common symbol");
                }
                return Ok(());
            };
            (target, distance) = (GlobalId::from_u32(next), distance.wrapping_add(offset));
        }
        refuse!(at, "an alias that leads to itself, or through over 200 others,")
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
            Definition::None | Definition::Assembly(_) => 0,
            Definition::Alias(_) if let Some(size) = self.aliased_function_size(id) => size,
            _ => self.module.types.size(global.ty).max((section == SymbolSection::Common).into()),
        };
        let kind = match section {
            SymbolSection::Undefined if global.tls.is_some() => elf::STT_TLS,
            SymbolSection::Undefined => elf::STT_NOTYPE,
            _ => symbol_type(self.module, self.definitions, id),
        };
        let binding = match global.linkage {
            Linkage::Private | Linkage::Internal => elf::STB_LOCAL,
            Linkage::Weak | Linkage::ExternWeak => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        let st_other = self.symbol_flags(id)
            | match global.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            };
        let (size, st_info, st_other) =
            self.imported.get(&id).copied().unwrap_or((size, binding << 4 | kind, st_other));
        let scope = if st_info >> 4 == elf::STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let (name, flags) = (symbol_name(global).into_owned(), SymbolFlags::Elf { st_info, st_other });
        let symbol =
            object::write::Symbol { name, value, size, kind: SymbolKind::Unknown, scope, weak: false, section, flags };
        *self.symbols[id.index()].insert(self.object.add_symbol(symbol))
    }

    /// Debuggers and profilers need the size of an alias of a function's start.
    fn aliased_function_size(&self, id: GlobalId) -> Option<u64> {
        let (target, 0) = aliasee(self.module, self.definitions, id)? else { return None };
        match &self.definitions[target.index()] {
            Definition::Function(code) => Some(code.bytes.len() as u64),
            Definition::Assembly(_) => self.imported.get(&target).map(|imported| imported.0),
            _ => None,
        }
    }

    /// An alias of a function's start is entered as the function is.
    fn symbol_flags(&self, id: GlobalId) -> u8 {
        match self.definitions[id.index()] {
            Definition::Function(ref code) => code.symbol_flags,
            Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset: 0, .. }) => {
                self.symbol_flags(GlobalId::from_u32(next))
            }
            _ => self.imported.get(&id).map_or(0, |imported| imported.2 & !3),
        }
    }

    fn bare_symbol(&mut self, name: &[u8], section: SymbolSection, value: u64, st_info: u8) -> SymbolId {
        self.object.add_symbol(bare(name, section, value, st_info))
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

    /// The index in `libraries` and the name of a libcall, or of a symbol of the target's own.
    fn runtime_symbol(&self, symbol: Symbol) -> (usize, &'static str) {
        match symbol {
            Symbol::Libcall(function) => (function.0.into(), function.name()),
            Symbol::OfTarget(index) => {
                let index = usize::from(index);
                (Libcall::NAMES.len() + index, self.format.target_symbols[index])
            }
            _ => unreachable!("the module or the function defines it"),
        }
    }

    /// A symbol and an addend. What has no name outside the object needs no symbol of its own.
    fn resolve(&mut self, symbol: Symbol, via: Via) -> (SymbolId, i64) {
        let id = match symbol {
            Symbol::Global(id) => GlobalId::from_u32(id),
            Symbol::Libcall(_) | Symbol::OfTarget(_) => {
                let (index, name) = self.runtime_symbol(symbol);
                match (self.libraries[index], self.global_named(name.as_bytes())) {
                    (Some(known), _) => return (known, 0),
                    (_, Some(id)) => id,
                    _ => {
                        let symbol =
                            self.bare_symbol(name.as_bytes(), SymbolSection::Undefined, 0, elf::STB_GLOBAL << 4);
                        return (*self.libraries[index].insert(symbol), 0);
                    }
                }
            }
            Symbol::Pointer(id) => {
                let spot = self.pointer(Symbol::Global(id));
                return self.by_section(spot);
            }
            Symbol::External(name) => {
                let name = self.module.string(name).as_bytes();
                let undefined = || bare(name, SymbolSection::Undefined, 0, elf::STB_GLOBAL << 4);
                return (*self.externals.entry(name).or_insert_with(|| self.object.add_symbol(undefined())), 0);
            }
            _ => return self.by_section(self.spot(symbol).expect("a label is in a function that is emitted")),
        };
        let global = &self.module.globals[id];
        let is_anonymous = global.linkage == Linkage::Private
            && via == Via::Direct
            && global.tls.is_none()
            && self.symbol_flags(id) == 0
            && symbol_type(self.module, self.definitions, id) != elf::STT_GNU_IFUNC;
        match self.spots[id.index()].filter(|spot| is_anonymous && !self.merged.contains(&spot.section)) {
            Some(spot) => self.by_section(spot),
            None => (self.symbol(id), 0),
        }
    }

    /// As [`Self::resolve`], for a call or a distance, which the dynamic linker cannot lead elsewhere.
    fn resolve_near(&mut self, symbol: Symbol, via: Via) -> (SymbolId, i64) {
        if self.uses_local_aliases
            && let (Symbol::Global(id), Via::Direct | Via::Plt) = (symbol, via)
            && self.module.globals[GlobalId::from_u32(id)].binds_through_local_alias()
            && let Some(spot) = self.spots[id as usize]
        {
            return self.local_alias(GlobalId::from_u32(id), spot);
        }
        self.resolve(symbol, via)
    }

    /// Only a function with a second entry point needs a symbol, to say where that is.
    fn local_alias(&mut self, id: GlobalId, spot: Spot) -> (SymbolId, i64) {
        let st_other = self.symbol_flags(id);
        if st_other == 0 {
            return self.by_section(spot);
        }
        let symbol = self.local_aliases.entry(id).or_insert_with(|| {
            let name = [&symbol_name(&self.module.globals[id])[..], b".local"].concat();
            let mut symbol = bare(&name, SymbolSection::Section(spot.section), spot.offset, elf::STT_FUNC);
            symbol.flags = SymbolFlags::Elf { st_info: elf::STT_FUNC, st_other };
            self.object.add_symbol(symbol)
        });
        (*symbol, 0)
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
        if global.linkage != Linkage::Private
            && (self.imported.contains_key(&id)
                || !matches!(definition, Definition::None | Definition::Initializers(_)))
        {
            self.symbol(id);
        }
        match (definition, self.spots[id.index()]) {
            (Definition::Function(code), Some(spot)) => self.complete_function(global, code, spot),
            (Definition::Variable(data), Some(spot)) => {
                data.relocations.iter().try_for_each(|it| self.relocate_data(spot, it))?
            }
            (Definition::Initializers(entries), _) => {
                for &entry in entries {
                    let spot = self.append(Section::of_initializer(global, entry), &[0; 8], 8);
                    self.relocate_data(
                        spot,
                        &DataRelocation { offset: 0, size: 8, address: entry.function, at: global.at },
                    )?;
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
                self.append(Section::of_tables(self.context, global), &vec![0; 4 * entries.len()], 4),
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
                Symbol::Constant(index) => (self.constant(code.constants.get(index)), 0),
                symbol => self.resolve_near(symbol, relocation.to.via),
            };
            self.relocate(
                spot,
                relocation.offset.into(),
                (self.format.relocation_type)(relocation.kind),
                target,
                relocation.to.offset.into(),
            );
        }
    }

    fn constant(&mut self, bytes: &'a [u8]) -> SymbolId {
        self.constants.get(bytes).copied().unwrap_or_else(|| {
            let (spot, name) =
                (self.append(Section::of_constants(bytes.len()), bytes, 1), format!(".LC{}", self.constants.len()));
            let symbol = self.bare_symbol(name.as_bytes(), SymbolSection::Section(spot.section), spot.offset, 0);
            *self.constants.entry(bytes).or_insert(symbol)
        })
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
        let target = if address.minus.is_some() {
            self.resolve_near(plus, Via::Direct)
        } else {
            self.resolve(plus, Via::Direct)
        };
        self.relocate(spot, offset, r_type, target, addend);
        Ok(())
    }

    /// A word that holds a symbol's address.
    fn pointer(&mut self, to: Symbol) -> Spot {
        self.pointers.get(&to).copied().unwrap_or_else(|| {
            let (spot, target) = (self.append(Section::of_pointers(), &[0; 8], 8), self.resolve(to, Via::Direct));
            self.relocate(spot, 0, self.format.absolute[3].expect("every target has it"), target, 0);
            *self.pointers.entry(to).or_insert(spot)
        })
    }

    fn handlers(&mut self, global: &Global, code: &Code) -> Spot {
        let (bytes, types_end) = exceptions::table(code);
        let table = self.append(Section::of_handlers(self.context, global), &bytes, 1);
        for (selector, ty) in (1..).zip(&code.exception_table.types).filter_map(|(selector, &ty)| Some((selector, ty?)))
        {
            let pointer = self.pointer(ty);
            let pointer = self.by_section(pointer);
            self.relocate(table, (types_end - 4 * selector) as u64, self.distance(), pointer, 0);
        }
        table
    }

    fn unwind_tables(&mut self, order: &[GlobalId]) {
        let (module, mut spots, mut entries, mut personalities) =
            (self.module, Vec::new(), Vec::new(), FxHashMap::default());
        let mut number = |spot| {
            spots.push(spot);
            spots.len() - 1
        };
        for &id in order.iter().filter(|&&id| needs_unwind_table(module, &module.globals[id])) {
            let Definition::Function(code) = &self.definitions[id.index()] else { continue };
            let handlers = personality(&module.globals[id]).filter(|_| !code.call_sites.is_empty()).map(|routine| {
                let routine = *personalities
                    .entry(routine)
                    .or_insert_with(|| number(self.pointer(Symbol::Global(routine.as_u32()))));
                (routine, number(self.handlers(&module.globals[id], code)))
            });
            entries.push(unwind::Entry {
                code,
                start: number(self.spots[id.index()].expect("it has been placed")),
                handlers,
            });
        }
        if entries.is_empty() {
            return;
        }
        let (bytes, links) = unwind::eh_frame(self.format, &entries);
        // The assembler's entries may come first, and padding after them would read as the end of the table.
        let table = self.append(Section::shared(".eh_frame", Kind::ReadOnly), &bytes, 4);
        for (offset, number) in links {
            let target = self.by_section(spots[number]);
            self.relocate(table, offset, self.distance(), target, 0);
        }
    }
}
