//! Writes a module's DWARF. Each unit describes all that it refers to, so none depends on another.

mod code;
mod entries;
mod files;

use dagr_ir::{Field, GlobalId, Key, Module, Node, NodeId, Result};
use gimli::constants::*;
use gimli::write::{self, AttributeValue, EndianVec, RelocateWriter, RelocationTarget, Sections, UnitEntryId};
use gimli::{Encoding, LittleEndian};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::files::Files;
use crate::{Position, Routine};

/// What a section refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Section(&'static str),
    /// The start of a function, or a variable.
    Global(GlobalId),
    /// A thread-local's distance from the start of its module's.
    ThreadLocal(GlobalId),
    /// In assembly, an instruction of a function, by its offset in the text.
    Label(GlobalId, u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub offset: usize,
    /// 4 or 8.
    pub size: u8,
    pub target: Target,
    pub addend: i64,
}

pub struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// In ascending order.
    pub links: Vec<Link>,
}

pub struct Dwarf {
    pub sections: Vec<Section>,
    /// For assembly, whose line table is left to the assembler.
    pub files: Files,
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// 2 to 5.
    pub version: u16,
    /// Positions are in text, so that only labels can say where they are.
    pub is_assembly: bool,
    /// The target can say where thread-locals are.
    pub has_thread_locals: bool,
}

#[derive(Clone)]
struct Output(EndianVec<LittleEndian>, Vec<write::Relocation>);

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.1.push(relocation);
    }
}

/// What the units share.
struct Shared<'a> {
    module: &'a Module<'a>,
    settings: Settings,
    dwarf: write::Dwarf,
    files: Files,
    targets: Vec<Target>,
    globals: FxHashMap<NodeId, GlobalId>,
    strings: FxHashMap<NodeId, Option<write::StringId>>,
}

struct Unit<'u, 'a> {
    shared: &'u mut Shared<'a>,
    unit: write::Unit,
    /// Its language tells functions with prototypes from those without.
    is_c: bool,
    /// With their depths.
    entries: FxHashMap<NodeId, (UnitEntryId, u32)>,
    /// The entries whose attributes are still to come.
    unfilled: Vec<(UnitEntryId, Node)>,
    /// The subprograms that have more than one instance, or an inlined one.
    abstracts: FxHashSet<NodeId>,
}

pub fn write(module: &Module, routines: &[(GlobalId, Routine)], settings: Settings) -> Result<Dwarf> {
    let (dwarf, globals) = (write::Dwarf::new(), module.debug.attachments.iter().copied().collect());
    let files = Files::new(settings.version);
    let mut shared =
        Shared { module, settings, dwarf, files, targets: Vec::new(), globals, strings: FxHashMap::default() };
    let mut by_unit = FxHashMap::<_, Vec<_>>::default();
    routines.iter().for_each(|it| by_unit.entry(it.1.unit).or_default().push(it));
    for &id in &module.debug.units {
        let node = module.node(id)?;
        if crate::is_emitted(&node) {
            shared.unit(&node, &by_unit.remove(&id).unwrap_or_default())?;
        }
    }
    let (mut written, mut sections) = (Sections::new(Output(EndianVec::new(LittleEndian), Vec::new())), Vec::new());
    if let Err(error) = shared.dwarf.write(&mut written) {
        let message = format!("the debug information cannot be said in DWARF {}: {error}", settings.version);
        return Err(dagr_ir::Error::refusal(0, message));
    }
    let Ok(()) = written.for_each_mut(|id, Output(bytes, relocations)| {
        let (name, mut bytes) = (id.name(), bytes.take());
        if !(bytes.is_empty() || settings.is_assembly && name.starts_with(".debug_line")) {
            let mut links: Vec<_> = relocations.iter().map(|it| shared.link(it, &mut bytes)).collect();
            links.sort_unstable_by_key(|link| link.offset);
            sections.push(Section { name, bytes, links });
        }
        Ok::<_, std::convert::Infallible>(())
    });
    Ok(Dwarf { sections, files: shared.files })
}

impl Shared<'_> {
    fn unit(&mut self, node: &Node, routines: &[&(GlobalId, Routine)]) -> Result<()> {
        let encoding = Encoding { format: gimli::Format::Dwarf32, version: self.settings.version, address_size: 8 };
        let (file, language) = (self.file_of(node)?, DwLang(node.number(Key::Language) as u16));
        let program = self.files.start(
            self.module,
            node.link(Key::File),
            encoding,
            self.settings.is_assembly,
            &mut self.dwarf,
        )?;
        let mut unit = Unit {
            shared: self,
            unit: write::Unit::new(encoding, program),
            is_c: matches!(language, DW_LANG_C89 | DW_LANG_C | DW_LANG_C99 | DW_LANG_C11 | DwLang(0x2c) | DW_LANG_ObjC),
            entries: FxHashMap::default(),
            unfilled: Vec::new(),
            abstracts: FxHashSet::default(),
        };
        let root = unit.unit.root();
        unit.string(root, DW_AT_producer, node.field(Key::Producer));
        unit.set(root, DW_AT_language, AttributeValue::Language(language));
        unit.string(root, DW_AT_name, file.0);
        unit.string(root, DW_AT_comp_dir, file.1);
        unit.routines(routines)?;
        unit.globals(node.field(Key::Globals))?;
        for key in [Key::Enums, Key::RetainedTypes, Key::Imports] {
            for member in unit.shared.module.members(node.field(key))?.into_iter().filter_map(Field::node) {
                unit.entry(member)?;
            }
        }
        unit.fill_all()?;
        let mut unit = unit.unit;
        // A unit refers to its line table only if that has something in it.
        if unit.line_program.is_empty() {
            unit.line_program.begin_sequence(None);
            unit.line_program.end_sequence(0);
        }
        self.files.finish(&mut unit.line_program, &mut self.dwarf);
        self.dwarf.units.add(unit);
        Ok(())
    }

    /// Its name and its directory.
    fn file_of(&self, node: &Node) -> Result<(Field, Field)> {
        let file = node.link(Key::File).map(|id| self.module.node(id)).transpose()?;
        Ok(file.map_or_else(Default::default, |file| (file.field(Key::Name), file.field(Key::Directory))))
    }

    fn address(&mut self, target: Target, addend: i64) -> write::Address {
        if self.targets.last() != Some(&target) {
            self.targets.push(target);
        }
        write::Address::Symbol { symbol: self.targets.len() - 1, addend }
    }

    fn position(&mut self, function: GlobalId, position: Position) -> write::Address {
        match self.settings.is_assembly {
            true => self.address(Target::Label(function, position / 2), (position % 2).into()),
            false => self.address(Target::Global(function), position.div_ceil(2).into()),
        }
    }

    fn link(&self, relocation: &write::Relocation, bytes: &mut [u8]) -> Link {
        let write::Relocation { offset, size, target, mut addend, .. } = *relocation;
        let target = match target {
            RelocationTarget::Symbol(index) => self.targets[index],
            RelocationTarget::Section(id) => Target::Section(id.name()),
        };
        match target {
            // gimli can relocate only an address, and this is a number.
            Target::ThreadLocal(_) => bytes[offset - 1] = DW_OP_const8u.0,
            // The assembler makes one table for all units.
            Target::Section(".debug_line") if self.settings.is_assembly => addend = 0,
            _ => {}
        }
        Link { offset, size, target, addend }
    }
}

impl Unit<'_, '_> {
    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(name, value);
    }

    /// Unless it is zero.
    fn number(&mut self, entry: UnitEntryId, name: DwAt, number: u64) {
        if number != 0 {
            self.set(entry, name, AttributeValue::Udata(number));
        }
    }

    /// Unless it is empty.
    fn string(&mut self, entry: UnitEntryId, name: DwAt, field: Field) {
        let (Field::Text(id), Shared { module, dwarf, strings, .. }) = (field, &mut *self.shared) else { return };
        let add = || Some(module.text(field)).filter(|text| !text.is_empty()).map(|text| dwarf.strings.add(text));
        if let Some(string) = *strings.entry(id).or_insert_with(add) {
            self.set(entry, name, AttributeValue::StringRef(string));
        }
    }

    /// A file and a line, unless the line is zero.
    fn source(&mut self, entry: UnitEntryId, names: [DwAt; 2], file: Option<NodeId>, line: u64) -> Result<()> {
        if line != 0 {
            let number = self.shared.files.number(self.shared.module, file)?;
            self.set(entry, names[0], AttributeValue::Udata(number.into()));
            self.number(entry, names[1], line);
        }
        Ok(())
    }
}
