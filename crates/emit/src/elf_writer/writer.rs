//! The state of the object writer, and its two basic steps: appending to a section, and adding a relocation.

use dagr_ir::{Comdat, GlobalId, GlobalKind, Module};
use dagr_machine::{Libcall, Symbol};
use object::write::{self, Object, Relocation, SectionId, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::definition::Definition;
use crate::notes::TRAMPOLINE_MARK;
use crate::object_format::ObjectFormat;
use crate::sections::{Section, SectionKind, padding};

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

    fn binding(self) -> u8 {
        self.st_info >> 4
    }
}

pub(super) struct Writer<'a> {
    pub context: Context<'a>,
    pub format: &'a ObjectFormat,
    pub module: &'a Module<'a>,
    pub definitions: &'a [Definition],
    pub object: Object<'a>,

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
        Self {
            context,
            format,
            module,
            definitions,
            object: empty_object(context),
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
        // Without this note, the linker would make the stack executable.
        let note = self.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
        let makes_trampolines = |definition: &Definition| match definition {
            Definition::Function(code) => code.makes_trampolines,
            Definition::Assembly(text) => text.contains(TRAMPOLINE_MARK),
            _ => false,
        };
        if self.definitions.iter().any(makes_trampolines) {
            self.object.section_mut(note).flags = object::SectionFlags::Elf { sh_flags: elf::SHF_EXECINSTR.into() };
        }
        self.object.write().expect("the sections and relocations are all of kinds that ELF has")
    }

    /// Adds the section if it is new.
    fn section_id(&mut self, section: Section<'a>) -> SectionId {
        if let Some(&id) = self.sections.get(&section) {
            return id;
        }
        let kind = if section.kind.is_nobits() {
            object::SectionKind::UninitializedData
        } else {
            object::SectionKind::Elf(section.kind.sh_type())
        };
        let id = self.object.add_section(Vec::new(), section.name.to_vec(), kind);
        self.object.section_mut(id).flags = SectionFlags::Elf { sh_flags: section_flags(&section).into() };
        if section.kind == SectionKind::Text
            && let Some(name) = self.format.mapping_symbol
        {
            self.add_symbol(name.into(), SymbolSection::Section(id), 0, SymbolAttributes::default());
        }
        if section.kind.entry_size().is_some() {
            self.mergeable_sections.push(id);
        }
        self.sections.insert(section, id);
        id
    }

    pub fn append(&mut self, section: Section<'a>, bytes: &[u8], align: u64) -> Location {
        let kind = section.kind;
        let align = align.max(kind.min_align());
        let id = self.section_id(section);
        let section = self.object.section_mut(id);
        if kind == SectionKind::Text {
            section.append_data(&vec![self.format.code_fill; padding(section.data().len(), align)], 1);
        }
        Location { section: id, offset: section.append_data(bytes, align) }
    }

    /// For a section that takes no room in the file.
    pub fn append_bss(&mut self, section: Section<'a>, size: u64, align: u64) -> Location {
        let section = self.section_id(section);
        Location { section, offset: self.object.append_section_bss(section, size, align) }
    }

    /// Makes room for an address.
    pub fn append_word(&mut self, section: Section<'a>) -> Location {
        let size = self.context.pointer_bytes();
        self.append(section, &[0; 8][..size.into()], size.into())
    }

    pub fn add_symbol(
        &mut self,
        name: Vec<u8>,
        section: SymbolSection,
        value: u64,
        attributes: SymbolAttributes,
    ) -> SymbolId {
        let SymbolAttributes { size, st_info, st_other } = attributes;
        let is_local = attributes.binding() == elf::STB_LOCAL;
        let scope = if is_local { SymbolScope::Compilation } else { SymbolScope::Dynamic };
        let flags = SymbolFlags::Elf { st_info, st_other };
        let kind = SymbolKind::Unknown;
        self.object.add_symbol(write::Symbol { name, value, size, kind, scope, weak: false, section, flags })
    }

    /// A location as its section's symbol and an addend.
    pub fn section_relative(&mut self, location: Location) -> RelocationTarget {
        RelocationTarget { symbol: self.object.section_symbol(location.section), addend: location.offset as i64 }
    }

    pub fn relocate(&mut self, at: Location, r_type: u32, target: RelocationTarget) {
        let RelocationTarget { symbol, addend } = target;
        let relocation = Relocation { offset: at.offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(at.section, relocation).expect("ELF takes any relocation by number");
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

fn empty_object<'a>(context: Context) -> Object<'a> {
    let Context { format, module, .. } = context;
    let endianness = if context.data_layout().is_big_endian() { Endianness::Big } else { Endianness::Little };
    let mut object = Object::new(BinaryFormat::Elf, format.architecture, endianness);
    let uses_gnu_extensions =
        module.globals.values().any(|global| global.is_retained || matches!(global.kind, GlobalKind::IFunc));
    let os_abi = if uses_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    object.flags = FileFlags::Elf { os_abi, abi_version: 0, e_flags: format.elf_flags };
    if let Some(name) = &module.source_filename
        && !name.contains(&0)
    {
        object.add_file_symbol(name.to_vec());
    }
    object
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
