//! The contents of a section while it is written, with the fixups that the object writer or the assembler completes.

use dagr_ir::{DataLayout, GlobalId};

/// What a section refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FixupTarget {
    Section(&'static str),
    /// The start of a function, or a variable.
    Global(GlobalId),
    /// A thread-local's distance from the start of its module's.
    ThreadLocal(GlobalId),
    /// In assembly, an instruction of a function, by its offset in the text.
    Label(GlobalId, u32),
    /// The distance from one such instruction to another, as a LEB128 number that is padded to the fixup's size.
    Distance(GlobalId, u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub target: FixupTarget,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub offset: usize,
    /// 4 or 8.
    pub size: u8,
    pub target: FixupTarget,
    pub addend: i64,
}

pub struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// In ascending order.
    pub fixups: Vec<Fixup>,
}

/// The size of a length, or of an offset in a section. Only 32-bit DWARF is written.
pub(super) const OFFSET_BYTES: usize = 4;

pub(super) struct Output {
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
    layout: DataLayout,
}

impl Output {
    pub fn new(layout: DataLayout) -> Self {
        Self { bytes: Vec::new(), fixups: Vec::new(), layout }
    }

    pub fn into_section(self, name: &'static str) -> Section {
        Section { name, bytes: self.bytes, fixups: self.fixups }
    }

    pub fn position(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn address_bytes(&self) -> u8 {
        self.layout.pointer_bytes() as u8
    }

    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    pub fn integer(&mut self, number: u64, size: usize) {
        self.layout.append_integer(number, size, &mut self.bytes);
    }

    pub fn patch(&mut self, position: u32, number: u64, size: usize) {
        self.layout.store_integer(number, &mut self.bytes[position as usize..][..size]);
    }

    pub fn offset(&mut self, offset: u32) {
        self.integer(offset.into(), OFFSET_BYTES);
    }

    /// A number of the size of an address.
    pub fn word(&mut self, number: u64) {
        self.integer(number, self.address_bytes().into());
    }

    pub fn unsigned(&mut self, number: u64) {
        leb128::write::unsigned(&mut self.bytes, number).expect("vectors grow");
    }

    pub fn signed(&mut self, number: i64) {
        leb128::write::signed(&mut self.bytes, number).expect("vectors grow");
    }

    pub fn string(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.byte(0);
    }

    pub fn fixup(&mut self, size: u8, Address { target, addend }: Address) {
        self.fixups.push(Fixup { offset: self.bytes.len(), size, target, addend });
        self.integer(0, size.into());
    }

    pub fn address(&mut self, address: Address) {
        self.fixup(self.address_bytes(), address);
    }

    pub fn section_offset(&mut self, section: &'static str, offset: u32) {
        self.fixup(OFFSET_BYTES as u8, Address { target: FixupTarget::Section(section), addend: offset.into() });
    }

    /// Appends some of another's bytes, with their fixups.
    pub fn copy(&mut self, from: &Self, range: std::ops::Range<usize>) {
        let first = from.fixups.partition_point(|fixup| fixup.offset < range.start);
        for fixup in from.fixups[first..].iter().take_while(|fixup| fixup.offset < range.end) {
            self.fixups.push(Fixup { offset: self.bytes.len() + fixup.offset - range.start, ..*fixup });
        }
        self.bytes.extend_from_slice(&from.bytes[range]);
    }

    /// Starts a unit or a table with room for its length, and with its version. Gives its start.
    pub fn open(&mut self, version: u16) -> u32 {
        let start = self.position();
        self.offset(0);
        self.integer(version.into(), size_of::<u16>());
        start
    }

    pub fn close(&mut self, start: u32) {
        self.patch(start, u64::from(self.position() - start) - OFFSET_BYTES as u64, OFFSET_BYTES);
    }
}
