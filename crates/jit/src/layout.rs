//! Where an object's parts go: first all that is only read or run, and then, on pages of its own, what is written.

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian, SymbolIndex};
use rustc_hash::FxHashMap;

use crate::memory::PAGE;
use crate::{Error, Result};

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

/// Which end of which sections an undefined symbol stands for: `__start_NAME` or `__stop_NAME`.
fn bound<'a>(object: &Object<'a>, symbol: &Symbol) -> Option<(&'a [u8], End)> {
    if !symbol.is_undefined(LE) {
        return None;
    }
    let name = object.symbol_name(symbol);
    match name.strip_prefix(b"__start_") {
        Some(section) => Some((section, End::Start)),
        None => Some((name.strip_prefix(b"__stop_")?, End::Stop)),
    }
}

enum End {
    Start,
    Stop,
}

/// The loaded sections whose bounds the object refers to, by name. Those of one name must lie side by side.
fn gather_bounded<'a>(object: &Object<'a>) -> FxHashMap<&'a [u8], Vec<usize>> {
    let names = object.symbols.iter().filter_map(|symbol| bound(object, symbol));
    let mut bounded: FxHashMap<_, _> = names.map(|(name, _)| (name, Vec::new())).collect();
    if !bounded.is_empty() {
        for (index, section) in object.sections.iter().enumerate() {
            if has(section, elf::SHF_ALLOC)
                && let Some(members) = bounded.get_mut(object.section_name(section))
            {
                members.push(index);
            }
        }
    }
    bounded
}

/// The parts of an image, each with one kind of access.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    ReadOnly,
    ThreadLocal,
    Writable,
}

/// Sections that are placed side by side, by their indices.
struct Run {
    segment: Segment,
    members: Vec<usize>,
}

/// Divides the loaded sections into runs. As in a linker's output, a run has the flags of all its members.
fn runs(object: &Object, bounded: &FxHashMap<&[u8], Vec<usize>>) -> Result<Vec<Run>> {
    let (sections, mut runs) = (object.sections.iter().as_slice(), Vec::new());
    for (index, section) in sections.iter().enumerate().filter(|it| has(it.1, elf::SHF_ALLOC)) {
        let name = object.section_name(section);
        let members = bounded.get(name).cloned().unwrap_or_else(|| vec![index]);
        if members[0] != index {
            continue;
        }
        let any_has = |flag| members.iter().any(|&member| has(&sections[member], flag));
        let unsupported =
            |what| Error::Unsupported(format!("in the JIT, the section {}, {what},", name.escape_ascii()));
        if any_has(elf::SHF_WRITE) && any_has(elf::SHF_EXECINSTR) {
            return Err(unsupported("which is both writable and executable"));
        }
        if matches!(name, b".init" | b".fini") && section.sh_size(LE) > 0 {
            return Err(unsupported("which a linker joins with the C library's code"));
        }
        let segment = match any_has(elf::SHF_WRITE) {
            _ if any_has(elf::SHF_TLS) => Segment::ThreadLocal,
            true => Segment::Writable,
            false => Segment::ReadOnly,
        };
        runs.push(Run { segment, members });
    }
    Ok(runs)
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
        let bounded = gather_bounded(object);
        let runs = runs(object, &bounded)?;
        this.place_sections(object, &runs, Segment::ReadOnly);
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
        this.place_sections(object, &runs, Segment::ThreadLocal);
        this.thread_locals = start..this.size;
        this.code_size = this.place(0, PAGE as u64);
        this.place_sections(object, &runs, Segment::Writable);
        for (index, symbol) in object.symbols.iter().enumerate() {
            let (value, section) = (symbol.st_value(LE), object.symbols.symbol_section(LE, symbol, SymbolIndex(index)));
            this.definitions[index] = match section {
                _ if symbol.is_common(LE) => Some(this.place(symbol.st_size(LE), value)),
                Ok(Some(section)) => this.sections[section.0].map(|start| start.wrapping_add(value as usize)),
                _ => bound(object, symbol).and_then(|(name, end)| this.end_of_run(object, &bounded[name], end)),
            };
        }
        if this.size >= MAX_SIZE {
            return Err(Error::Unsupported("in the JIT, a module of 2 GiB or more".into()));
        }
        Ok(this)
    }

    fn end_of_run(&self, object: &Object, members: &[usize], end: End) -> Option<usize> {
        match end {
            End::Start => self.sections[*members.first()?],
            End::Stop => {
                let last = *members.last()?;
                Some(self.sections[last]? + object.sections.iter().as_slice()[last].sh_size(LE) as usize)
            }
        }
    }

    fn place_sections(&mut self, object: &Object, runs: &[Run], segment: Segment) {
        let sections = object.sections.iter().as_slice();
        for run in runs.iter().filter(|run| run.segment == segment) {
            self.place(0, run.members.iter().map(|&index| sections[index].sh_addralign(LE)).max().unwrap_or(1));
            for &index in &run.members {
                let section = &sections[index];
                // A word of zeros ends the table for the unwinder.
                let size =
                    section.sh_size(LE).saturating_add(4 * u64::from(object.section_name(section) == b".eh_frame"));
                self.sections[index] = Some(self.place(size, section.sh_addralign(LE)));
            }
        }
    }

    fn place(&mut self, size: u64, align: u64) -> usize {
        let start = self.size.next_multiple_of(align.max(1) as usize).min(MAX_SIZE);
        (self.size, self.align) = (start + (size as usize).min(MAX_SIZE), self.align.max(align as usize));
        start
    }
}
