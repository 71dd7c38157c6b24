//! Range lists and location lists, in the formats of DWARF 5 and of the versions before it.

use dagr_ir::{DataLayout, GlobalId, Span};
use gimli::constants::*;

use super::Settings;
use super::output::{Address, FixupTarget, OFFSET_BYTES, Output};
use super::tables::Addresses;
use super::tree::AttributeValue;
use crate::function_info::{Position, byte_offset, instruction_offset};

/// The header of a table of lists, up to its offsets.
pub(super) const LISTS_HEADER_BYTES: u32 = 12;
/// A padded number of this size spans any function.
const DISTANCE_BYTES: u8 = 5;

/// A function's code.
#[derive(Clone, Copy)]
pub(super) struct Code {
    pub function: GlobalId,
    /// The position of its first instruction.
    pub start: Position,
    /// Positions are in text, so that only labels can say where they are.
    pub is_assembly: bool,
}

impl Code {
    pub fn address(self, position: Position) -> Address {
        if self.is_assembly {
            let target = FixupTarget::Label(self.function, instruction_offset(position));
            Address { target, addend: (position % 2).into() }
        } else {
            Address { target: FixupTarget::Global(self.function), addend: byte_offset(position) as i64 }
        }
    }

    fn write_distance(self, out: &mut Output, from: Position, to: Position) {
        if !self.is_assembly {
            return out.unsigned(byte_offset(to) - byte_offset(from));
        }
        let target = FixupTarget::Distance(self.function, instruction_offset(from), instruction_offset(to));
        out.fixup(DISTANCE_BYTES, Address { target, addend: i64::from(to % 2) - i64::from(from % 2) });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListKind {
    Ranges,
    Locations,
}

/// An entry of a list. Only that of a location list has an expression.
pub(super) struct ListEntry<'e> {
    pub code: Code,
    pub positions: Span,
    pub expression: &'e [u8],
}

/// All the lists of one section.
pub(super) struct Lists {
    kind: ListKind,
    version: u16,
    is_split: bool,
    layout: DataLayout,
    body: Output,
    /// Where each starts in `body`.
    offsets: Vec<u32>,
}

impl Lists {
    pub fn new(kind: ListKind, settings: Settings, layout: DataLayout) -> Self {
        let is_split = settings.split_file.is_some();
        Self { kind, version: settings.version, is_split, layout, body: Output::new(layout), offsets: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.offsets.is_empty()
    }

    pub fn section_name(&self) -> &'static str {
        match self.kind {
            ListKind::Ranges if self.version < 5 => ".debug_ranges",
            ListKind::Ranges => ".debug_rnglists",
            ListKind::Locations if self.version < 5 => ".debug_loc",
            ListKind::Locations => ".debug_loclists",
        }
    }

    /// Gives the value of the attribute that refers to the new list.
    pub fn add<'e>(
        &mut self,
        entries: impl Iterator<Item = ListEntry<'e>>,
        addresses: &mut Addresses,
    ) -> AttributeValue {
        let offset = self.body.position();
        self.offsets.push(offset);
        let mut base = None;
        for entry in entries.filter(|entry| byte_offset(entry.positions.start) < byte_offset(entry.positions.end)) {
            let needs_base = base.replace(entry.code.function) != Some(entry.code.function);
            if self.version < 5 {
                self.write_old_entry(&entry, needs_base);
            } else {
                self.write_entry(&entry, needs_base, addresses);
            }
        }
        if self.version < 5 {
            self.body.word(0);
            self.body.word(0);
            return AttributeValue::SectionOffset(self.section_name(), offset);
        }
        self.body.byte(DW_RLE_end_of_list.0);
        let form = if self.kind == ListKind::Ranges { DW_FORM_rnglistx } else { DW_FORM_loclistx };
        AttributeValue::Index(form, self.offsets.len() as u32 - 1)
    }

    /// These kinds of entry have the same numbers in both kinds of list.
    fn write_entry(&mut self, entry: &ListEntry, needs_base: bool, addresses: &mut Addresses) {
        let out = &mut self.body;
        let ListEntry { code, positions, .. } = *entry;
        if self.is_split && self.kind == ListKind::Locations {
            // gdb 13 forgets the base address of such a list.
            out.byte(DW_LLE_startx_length.0);
            out.unsigned(addresses.index(code.address(positions.start)));
            code.write_distance(out, positions.start, positions.end);
        } else {
            if needs_base {
                out.byte(DW_RLE_base_addressx.0);
                out.unsigned(addresses.index(code.address(code.start)));
            }
            out.byte(DW_RLE_offset_pair.0);
            code.write_distance(out, code.start, positions.start);
            code.write_distance(out, code.start, positions.end);
        }
        if self.kind == ListKind::Locations {
            out.unsigned(entry.expression.len() as u64);
            out.bytes.extend_from_slice(entry.expression);
        }
    }

    fn write_old_entry(&mut self, entry: &ListEntry, needs_base: bool) {
        let out = &mut self.body;
        let code = entry.code;
        if needs_base && !code.is_assembly {
            out.word(u64::MAX);
            out.address(code.address(0));
        }
        let Ok(length) = u16::try_from(entry.expression.len()) else { return };
        for position in [entry.positions.start, entry.positions.end] {
            if code.is_assembly { out.address(code.address(position)) } else { out.word(byte_offset(position)) }
        }
        if self.kind == ListKind::Locations {
            out.integer(length.into(), size_of::<u16>());
            out.bytes.extend_from_slice(entry.expression);
        }
    }

    /// The contents of the section.
    pub fn finish(self) -> Output {
        if self.version < 5 || self.is_empty() {
            return self.body;
        }
        let mut out = Output::new(self.layout);
        let start = out.open(self.version);
        out.byte(out.address_bytes());
        // There are no segments.
        out.byte(0);
        out.offset(self.offsets.len() as u32);
        for offset in &self.offsets {
            out.offset((OFFSET_BYTES * self.offsets.len()) as u32 + offset);
        }
        out.copy(&self.body, 0..self.body.bytes.len());
        out.close(start);
        out
    }
}
