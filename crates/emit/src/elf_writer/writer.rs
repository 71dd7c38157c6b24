//! The state of the object writer, and its two basic steps: appending to a section, and adding a relocation.

use cranelift_entity::EntityRef;
use dagr_ir::{Comdat, Global, GlobalId, GlobalKind, Module};
use dagr_machine::{Libcall, Symbol};
use object::elf;
use rustc_hash::FxHashMap;

use super::contents::{Contents, Relocation, SectionContents, SectionId, SymbolAttributes, SymbolId, SymbolSection};
use super::serialize::serialize;
use crate::context::Context;
use crate::definition::Definition;
use crate::notes::TRAMPOLINE_MARK;
use crate::object_format::ObjectFormat;
use crate::sections::{LinkOrder, Section, SectionKind};

/// A place in the object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Location {
    pub section: SectionId,
    pub offset: u64,
}

impl Location {
    pub fn plus(self, distance: u64) -> Self {
        Self { section: self.section, offset: self.offset.wrapping_add(distance) }
    }
}

/// What a relocation refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RelocationTarget {
    pub symbol: SymbolId,
    pub addend: i64,
}

impl RelocationTarget {
    pub fn plus(self, addend: i64) -> Self {
        Self { symbol: self.symbol, addend: self.addend.wrapping_add(addend) }
    }
}

impl From<SymbolId> for RelocationTarget {
    fn from(symbol: SymbolId) -> Self {
        Self { symbol, addend: 0 }
    }
}

pub(super) struct Writer<'a> {
    pub context: Context<'a>,
    pub format: &'a ObjectFormat,
    pub module: &'a Module<'a>,
    pub definitions: &'a [Definition],
    pub contents: Contents<'a>,

    pub sections: FxHashMap<Section<'a>, SectionId>,
    /// In these only a symbol can keep track of an entry, which the linker may move.
    pub mergeable_sections: Vec<SectionId>,
    /// Where each global is, and each block whose address is taken.
    pub global_locations: Vec<Option<Location>>,
    pub label_locations: Vec<Option<Location>>,
    /// The words that hold addresses, for code and for exception tables.
    pub pointers: FxHashMap<Symbol, Location>,
    /// The offset of each entry in the address table.
    pub address_table_entries: FxHashMap<RelocationTarget, u64>,

    // The symbols that have been made so far.
    pub global_symbols: Vec<Option<SymbolId>>,
    /// For each libcall, and then for each of the target's own symbols.
    pub runtime_symbols: Vec<Option<SymbolId>>,
    pub external_symbols: FxHashMap<&'a [u8], SymbolId>,
    pub constant_symbols: FxHashMap<&'a [u8], SymbolId>,
    pub local_aliases: FxHashMap<GlobalId, SymbolId>,
    pub private_labels: FxHashMap<Location, SymbolId>,

    /// What the assembler has said of the globals that it defined.
    pub imported_attributes: FxHashMap<GlobalId, SymbolAttributes>,
    /// Where it put the instructions that debug information names, by their functions and their offsets in the text.
    pub imported_positions: FxHashMap<(u32, u32), u64>,
    /// The comdats that only inline assembly has. They are numbered after the module's.
    pub imported_comdats: Vec<Comdat<'a>>,
}

impl<'a> Writer<'a> {
    pub fn new(context: Context<'a>, definitions: &'a [Definition]) -> Self {
        let Context { format, module, .. } = context;
        let mut contents = Contents::default();
        if let Some(name) = module.source_filename.as_ref().filter(|name| !name.contains(&0)) {
            contents.add_symbol(name, SymbolSection::Absolute, 0, SymbolAttributes::new(elf::STB_LOCAL, elf::STT_FILE));
        }
        Self {
            context,
            format,
            module,
            definitions,
            contents,
            sections: FxHashMap::default(),
            mergeable_sections: Vec::new(),
            global_locations: vec![None; definitions.len()],
            label_locations: vec![None; module.label_owners().len()],
            pointers: FxHashMap::default(),
            address_table_entries: FxHashMap::default(),
            global_symbols: vec![None; definitions.len()],
            runtime_symbols: vec![None; Libcall::NAMES.len() + format.target_symbols.len()],
            external_symbols: FxHashMap::default(),
            constant_symbols: FxHashMap::default(),
            local_aliases: FxHashMap::default(),
            private_labels: FxHashMap::default(),
            imported_attributes: FxHashMap::default(),
            imported_positions: FxHashMap::default(),
            imported_comdats: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        let makes_trampolines = |definition: &Definition| match definition {
            Definition::Function(code) => code.makes_trampolines,
            Definition::Assembly(text) => text.contains(TRAMPOLINE_MARK),
            _ => false,
        };
        // Without this note, the linker would make the stack executable.
        let flags = if self.definitions.iter().any(makes_trampolines) { elf::SHF_EXECINSTR } else { 0 };
        self.contents.sections.push(SectionContents::new(b".note.GNU-stack".into(), elf::SHT_PROGBITS, flags));

        for (section, &id) in &self.sections {
            self.contents.sections[id].link = match section.link_order {
                Some(LinkOrder::Global(global)) => self.global_locations[global.index()].map(|start| start.section),
                Some(LinkOrder::Section(other)) => Some(other),
                Some(LinkOrder::Unlinked) | None => None,
            };
        }
        let is_extension = |global: &Global| global.is_retained || matches!(global.kind, GlobalKind::IFunc);
        let os_abi =
            if self.module.globals.values().any(is_extension) { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
        serialize(self.context, &self.contents, os_abi)
    }

    /// Adds the section if it is new.
    fn section_id(&mut self, section: Section<'a>) -> SectionId {
        if let Some(&id) = self.sections.get(&section) {
            return id;
        }
        let mut contents = SectionContents::new(section.name.clone(), section.kind.sh_type(), section_flags(&section));
        contents.entry_size = section.kind.entry_size().unwrap_or(0);
        let id = self.contents.sections.push(contents);
        if section.kind == SectionKind::Text
            && let Some(name) = self.format.mapping_symbol
        {
            self.contents.add_symbol(name.as_bytes(), SymbolSection::Section(id), 0, SymbolAttributes::default());
        }
        if section.kind.entry_size().is_some() {
            self.mergeable_sections.push(id);
        }
        self.sections.insert(section, id);
        id
    }

    pub fn append(&mut self, section: Section<'a>, bytes: &[u8], align: u64) -> Location {
        let align = align.max(section.kind.min_align());
        let fill = if section.kind == SectionKind::Text { self.format.code_fill } else { 0 };
        let section = self.section_id(section);
        Location { section, offset: self.contents.sections[section].append(bytes, align, fill) }
    }

    /// For a section that takes no room in the file.
    pub fn append_bss(&mut self, section: Section<'a>, size: u64, align: u64) -> Location {
        let section = self.section_id(section);
        Location { section, offset: self.contents.sections[section].reserve(size, align, 0) }
    }

    /// The bytes of a section from a location on.
    pub fn bytes_at(&mut self, location: Location) -> &mut [u8] {
        &mut self.contents.sections[location.section].bytes[location.offset as usize..]
    }

    /// Makes room for an address.
    pub fn append_word(&mut self, section: Section<'a>) -> Location {
        let size = self.context.pointer_bytes();
        self.append(section, &[0; 8][..size.into()], size.into())
    }

    /// A location as its section's symbol and an addend.
    pub fn section_relative(&mut self, location: Location) -> RelocationTarget {
        RelocationTarget { symbol: self.contents.section_symbol(location.section), addend: location.offset as i64 }
    }

    pub fn relocate(&mut self, at: Location, r_type: u32, target: RelocationTarget) {
        let RelocationTarget { symbol, addend } = target;
        self.contents.sections[at.section].relocations.push(Relocation { offset: at.offset, addend, symbol, r_type });
    }

    /// Makes a word hold an address.
    pub fn relocate_address(&mut self, at: Location, target: RelocationTarget) {
        let r_type = self.format.absolute_relocation(self.context.pointer_bytes()).expect("every target has it");
        self.relocate(at, r_type, target);
    }

    /// Makes a 32-bit field hold the distance from itself to a location.
    pub fn relocate_distance(&mut self, at: Location, to: Location) {
        let target = self.section_relative(to);
        self.relocate(at, self.format.relative32(), target);
    }
}

fn section_flags(section: &Section) -> u32 {
    let mut flags = section.kind.flags();
    if section.is_retained {
        flags |= elf::SHF_GNU_RETAIN;
    }
    if section.link_order.is_some() {
        flags |= elf::SHF_LINK_ORDER;
    }
    if section.group.is_some() {
        flags |= elf::SHF_GROUP;
    }
    flags
}
