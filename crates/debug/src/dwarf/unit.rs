//! The state of a compile unit while it is written, and the setters of its entries' attributes.

use dagr_ir::{DataLayout, Field, GlobalId, Module, Node, NodeId, Result};
use gimli::constants::DwAt;
use gimli::write::{self, Address, AttributeValue, UnitEntryId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::sections::{FixupTarget, Settings};
use crate::function_info::{Position, byte_offset};

/// What the units of a module share.
pub(super) struct Shared<'a> {
    pub module: &'a Module<'a>,
    pub settings: Settings,
    pub data_layout: DataLayout,
    pub dwarf: write::Dwarf,
    pub files: Files,
    /// What each of gimli's symbols stands for.
    pub symbols: Vec<FixupTarget>,
    /// The global that each `!dbg` attachment is on.
    pub globals: FxHashMap<NodeId, GlobalId>,
    /// `None` for an empty string.
    pub strings: FxHashMap<NodeId, Option<write::StringId>>,
}

impl Shared<'_> {
    pub fn address(&mut self, target: FixupTarget, addend: i64) -> Address {
        if self.symbols.last() != Some(&target) {
            self.symbols.push(target);
        }
        Address::Symbol { symbol: self.symbols.len() - 1, addend }
    }

    pub fn code_address(&mut self, function: GlobalId, position: Position) -> Address {
        if self.settings.is_assembly {
            self.address(FixupTarget::Label(function, position / 2), (position % 2).into())
        } else {
            self.address(FixupTarget::Global(function), byte_offset(position) as i64)
        }
    }
}

/// A debugging information entry (DIE), and how deep it is in the unit's tree.
#[derive(Clone, Copy)]
pub(super) struct PlacedEntry {
    pub id: UnitEntryId,
    pub depth: u32,
}

pub(super) struct Unit<'u, 'a> {
    pub shared: &'u mut Shared<'a>,
    pub unit: write::Unit,
    /// Its language tells functions with prototypes from those without.
    pub is_c: bool,
    pub entries: FxHashMap<NodeId, PlacedEntry>,
    /// The entries whose references to others are still to come.
    pub unfilled: Vec<(UnitEntryId, Node)>,
    /// The subprograms that have an abstract instance, because they are inlined or have several concrete ones.
    pub abstract_subprograms: FxHashSet<NodeId>,
}

impl Unit<'_, '_> {
    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(name, value);
    }

    pub fn set_flag(&mut self, entry: UnitEntryId, name: DwAt) {
        self.set(entry, name, AttributeValue::FlagPresent);
    }

    /// Sets nothing for zero.
    pub fn set_number(&mut self, entry: UnitEntryId, name: DwAt, number: u64) {
        if number != 0 {
            self.set(entry, name, AttributeValue::Udata(number));
        }
    }

    /// Sets nothing for an empty string.
    pub fn set_string(&mut self, entry: UnitEntryId, name: DwAt, field: Field) {
        let Field::Text(id) = field else { return };
        let Shared { module, dwarf, strings, .. } = &mut *self.shared;
        let string = *strings.entry(id).or_insert_with(|| {
            let text = module.text(field);
            if text.is_empty() { None } else { Some(dwarf.strings.add(text)) }
        });
        if let Some(string) = string {
            self.set(entry, name, AttributeValue::StringRef(string));
        }
    }

    /// Sets nothing for line zero.
    pub fn set_file_and_line(
        &mut self,
        entry: UnitEntryId,
        [file_name, line_name]: [DwAt; 2],
        file: Option<NodeId>,
        line: u64,
    ) -> Result<()> {
        if line != 0 {
            let number = self.shared.files.number(self.shared.module, file)?;
            self.set(entry, file_name, AttributeValue::Udata(number.into()));
            self.set_number(entry, line_name, line);
        }
        Ok(())
    }
}
