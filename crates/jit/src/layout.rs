//! Image layout: where an object's parts go. First comes all that is only read or run, with the stubs and the initial
//! values of thread-locals, and then, on pages of its own, what is written.

use std::ops::Range;

use object::elf;
use object::read::elf::{SectionHeader, Sym};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::host::{self, Reference, STUB_SIZE};
use crate::memory::Extent;
use crate::object_file::{ENDIAN, ObjectFile, has_flag, is_loaded, is_preemptible};

const GOT_ENTRY_SIZE: usize = size_of::<usize>();
const STUB_ALIGN: u64 = 16;

/// A word of zeros ends `.eh_frame` for the unwinder.
const EH_FRAME_TERMINATOR_SIZE: u64 = 4;

/// Code reaches data by 32 bits.
const MAX_SIZE: usize = i32::MAX as usize;

/// All are offsets from the image's start.
#[derive(Default)]
pub struct Layout {
    /// By section. It is `None` for one that is not loaded.
    pub sections: Vec<Option<usize>>,
    /// By symbol: the object's own definition.
    pub definitions: Vec<Option<usize>>,
    /// By symbol: for one that may be out of the code's reach, a PLT stub, which its GOT entry follows.
    pub stubs: Vec<Option<usize>>,
    pub thread_locals: Range<usize>,
    pub thread_align: usize,
    pub ifuncs: Vec<Ifunc>,
    pub stack_maps: Option<usize>,
    pub extent: Extent,
    size: usize,
}

/// Its symbol is defined as a stub, which jumps through a word of the data. The resolver gives that word.
pub struct Ifunc {
    pub symbol: usize,
    pub resolver: usize,
    pub stub: usize,
    pub word: usize,
}

/// The parts of an image, each with one kind of access.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    ReadOnly,
    ThreadLocal,
    Writable,
}

/// Sections that are placed side by side, by their indices.
struct OutputSection {
    segment: Segment,
    members: Vec<usize>,
}

/// The sections that have a `__start_NAME` or a `__stop_NAME`, by name.
type BoundedSections<'a> = FxHashMap<&'a [u8], Vec<usize>>;

enum Bound {
    Start,
    Stop,
}

impl Layout {
    pub fn of(object: &ObjectFile) -> Result<Self> {
        let mut layout = Self {
            sections: vec![None; object.sections().len()],
            definitions: vec![None; object.symbols().len()],
            stubs: vec![None; object.symbols().len()],
            ..Self::default()
        };
        let bounded = bounded_sections(object);
        let outputs = output_sections(object, &bounded)?;
        layout.place_segment(object, &outputs, Segment::ReadOnly);
        layout.place_stubs(object);
        layout.place_thread_locals(object, &outputs);
        layout.extent.code_size = layout.size;
        let data_start = Extent::data_start(layout.size);
        layout.size = data_start;
        layout.place_segment(object, &outputs, Segment::Writable);
        layout.place_symbols(object, &bounded);
        layout.redirect_ifuncs();
        layout.extent.data = data_start..layout.size;
        if layout.size >= MAX_SIZE {
            return Err(Error::Unsupported("in the JIT, a module of 2 GiB or more".into()));
        }
        Ok(layout)
    }

    fn place_segment(&mut self, object: &ObjectFile, outputs: &[OutputSection], segment: Segment) {
        let sections = object.sections();
        for output in outputs.iter().filter(|output| output.segment == segment) {
            self.align_to(output.members.iter().map(|&index| sections[index].sh_addralign(ENDIAN)).max().unwrap_or(1));
            for &index in &output.members {
                let section = &sections[index];
                let size = section.sh_size(ENDIAN);
                let start = self.allocate(size, section.sh_addralign(ENDIAN));
                self.sections[index] = Some(start);
                match object.section_name(section) {
                    b".eh_frame" if size > 0 => {
                        self.extent.frames.push(start..self.size);
                        self.allocate(EH_FRAME_TERMINATOR_SIZE, 1);
                    }
                    b".llvm_stackmaps" => self.stack_maps = Some(start),
                    _ => {}
                }
            }
        }
    }

    fn place_stubs(&mut self, object: &ObjectFile) {
        for relocation in object.relocations() {
            let symbol = &object.symbols()[relocation.symbol];
            let needs_stub = match host::reference(relocation.r_type) {
                // An undefined symbol may be one of the host's wrappers, which are stubs themselves.
                Some(Reference::Far) => symbol.is_undefined(ENDIAN),
                Some(Reference::Call) => is_preemptible(symbol),
                Some(Reference::GotEntry | Reference::TlsDescriptor) => true,
                Some(Reference::Near) | None => false,
            };
            if needs_stub && self.stubs[relocation.symbol].is_none() {
                self.stubs[relocation.symbol] = Some(self.allocate((STUB_SIZE + GOT_ENTRY_SIZE) as u64, STUB_ALIGN));
            }
        }
        for (symbol, _) in
            object.symbols().iter().enumerate().filter(|(_, symbol)| symbol.st_type() == elf::STT_GNU_IFUNC)
        {
            let stub = self.allocate(STUB_SIZE as u64, STUB_ALIGN);
            self.ifuncs.push(Ifunc { symbol, resolver: 0, stub, word: 0 });
        }
    }

    fn redirect_ifuncs(&mut self) {
        for index in 0..self.ifuncs.len() {
            let word = self.allocate(GOT_ENTRY_SIZE as u64, GOT_ENTRY_SIZE as u64);
            let Ifunc { symbol, stub, .. } = self.ifuncs[index];
            let resolver = self.definitions[symbol].replace(stub).expect("its resolver is in the module");
            self.ifuncs[index] = Ifunc { symbol, resolver, stub, word };
        }
    }

    fn place_thread_locals(&mut self, object: &ObjectFile, outputs: &[OutputSection]) {
        let sections = object.sections().iter().filter(|section| has_flag(section, elf::SHF_TLS));
        let align = sections.map(|section| section.sh_addralign(ENDIAN)).fold(1, u64::max);
        let start = self.align_to(align);
        self.place_segment(object, outputs, Segment::ThreadLocal);
        self.thread_locals = start..self.size;
        self.thread_align = align as usize;
    }

    fn place_symbols(&mut self, object: &ObjectFile, bounded: &BoundedSections) {
        for (index, symbol) in object.symbols().iter().enumerate() {
            let value = symbol.st_value(ENDIAN);
            if symbol.is_common(ENDIAN) {
                // The value of a common symbol is its alignment.
                self.definitions[index] = Some(self.allocate(symbol.st_size(ENDIAN), value));
            } else if let Some(section) = object.section_of_symbol(index) {
                self.definitions[index] = self.sections[section].map(|start| start.wrapping_add(value as usize));
            } else if let Some((name, bound)) = parse_bound(object, index) {
                self.definitions[index] = self.bound_of(object, &bounded[name], bound);
            }
        }
    }

    fn bound_of(&self, object: &ObjectFile, members: &[usize], bound: Bound) -> Option<usize> {
        match bound {
            Bound::Start => self.sections[*members.first()?],
            Bound::Stop => {
                let last = *members.last()?;
                Some(self.sections[last]? + object.sections()[last].sh_size(ENDIAN) as usize)
            }
        }
    }

    /// Returns the new size.
    fn align_to(&mut self, align: u64) -> usize {
        self.allocate(0, align)
    }

    /// Sizes saturate, so that a module that is too large is found out at the end.
    fn allocate(&mut self, size: u64, align: u64) -> usize {
        let start = self.size.next_multiple_of(align.max(1) as usize).min(MAX_SIZE);
        self.size = start + (size as usize).min(MAX_SIZE);
        self.extent.align = self.extent.align.max(align.max(1) as usize);
        start
    }
}

/// Which end of which sections an undefined symbol stands for: `__start_NAME` or `__stop_NAME`.
fn parse_bound<'a>(object: &ObjectFile<'a>, index: usize) -> Option<(&'a [u8], Bound)> {
    if !object.symbols()[index].is_undefined(ENDIAN) {
        return None;
    }
    let name = object.symbol_name(index);
    match name.strip_prefix(b"__start_") {
        Some(section) => Some((section, Bound::Start)),
        None => Some((name.strip_prefix(b"__stop_")?, Bound::Stop)),
    }
}

fn bounded_sections<'a>(object: &ObjectFile<'a>) -> BoundedSections<'a> {
    let bounds = (0..object.symbols().len()).filter_map(|index| parse_bound(object, index));
    let mut bounded: BoundedSections = bounds.map(|(name, _)| (name, Vec::new())).collect();
    if bounded.is_empty() {
        return bounded;
    }
    for (index, section) in object.sections().iter().enumerate() {
        if is_loaded(section)
            && let Some(members) = bounded.get_mut(object.section_name(section))
        {
            members.push(index);
        }
    }
    bounded
}

/// Each loaded section is one, but bounded sections of one name are joined. As in a linker's output, the result has the
/// flags of all its members.
fn output_sections(object: &ObjectFile, bounded: &BoundedSections) -> Result<Vec<OutputSection>> {
    let sections = object.sections();
    let mut outputs = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        if !is_loaded(section) {
            continue;
        }
        let name = object.section_name(section);
        let members = bounded.get(name).cloned().unwrap_or_else(|| vec![index]);
        if members[0] != index {
            continue;
        }
        let any_has = |flag| members.iter().any(|&member| has_flag(&sections[member], flag));
        let unsupported =
            |what| Error::Unsupported(format!("in the JIT, the section {}, {what},", name.escape_ascii()));
        if any_has(elf::SHF_WRITE) && any_has(elf::SHF_EXECINSTR) {
            return Err(unsupported("which is both writable and executable"));
        }
        if matches!(name, b".init" | b".fini") && section.sh_size(ENDIAN) > 0 {
            return Err(unsupported("which a linker joins with the C library's code"));
        }
        let segment = if any_has(elf::SHF_TLS) {
            Segment::ThreadLocal
        } else if any_has(elf::SHF_WRITE) {
            Segment::Writable
        } else {
            Segment::ReadOnly
        };
        outputs.push(OutputSection { segment, members });
    }
    Ok(outputs)
}
