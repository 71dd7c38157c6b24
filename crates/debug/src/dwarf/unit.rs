//! The state of a compile unit while it is written, and the setters of its entries' attributes.

use dagr_ir::{DataLayout, Field, GlobalId, Module, Node, NodeId, Result};
use dagr_machine::Symbol;
use gimli::constants::{DW_AT_low_pc, DW_AT_ranges, DwAt};
use gimli::write::{LineProgram, LineStringTable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Settings;
use super::files::Files;
use super::lists::{Code, ListEntry, ListKind, Lists};
use super::tables::{Addresses, Strings};
use super::tree::{AttributeValue, EntryId, Tree};
use crate::function_info::FunctionInfo;

/// What the units of a module share.
pub(super) struct Shared<'a> {
    pub module: &'a Module<'a>,
    pub settings: Settings<'a>,
    pub data_layout: DataLayout,
    pub files: Files,
    /// The global that each `!dbg` attachment is on.
    pub globals: FxHashMap<NodeId, GlobalId>,
    pub strings: Strings<'a>,
    pub line_strings: LineStringTable,
    pub addresses: Addresses,
    pub ranges: Lists,
    pub locations: Lists,
    /// Where DWARF is split, these stay in the object.
    pub skeleton_ranges: Lists,
}

impl<'a> Shared<'a> {
    pub fn new(module: &'a Module<'a>, settings: Settings<'a>) -> Self {
        let data_layout = module.types.data_layout;
        Self {
            module,
            settings,
            data_layout,
            files: Files::new(settings.version),
            globals: module.debug.attachments.iter().copied().collect(),
            strings: Strings::default(),
            line_strings: LineStringTable::default(),
            addresses: Addresses::default(),
            ranges: Lists::new(ListKind::Ranges, settings, data_layout),
            locations: Lists::new(ListKind::Locations, settings, data_layout),
            skeleton_ranges: Lists::new(ListKind::Ranges, settings, data_layout),
        }
    }

    pub fn code(&self, function: GlobalId, info: &FunctionInfo) -> Code {
        Code { function, start: info.extent().start, is_assembly: self.settings.is_assembly }
    }

    /// Says where the code of a unit is, in its own tree or in that of its skeleton.
    pub fn set_unit_ranges(&mut self, tree: &mut Tree, functions: &[(GlobalId, &FunctionInfo)]) {
        let entry = |&(function, info): &(GlobalId, &FunctionInfo)| ListEntry {
            code: self.code(function, info),
            positions: info.extent(),
            expression: &[],
        };
        let entries: Vec<_> = functions.iter().map(entry).filter(|entry| !entry.positions.is_empty()).collect();
        if !entries.is_empty() {
            let lists = if self.settings.split_file.is_some() { &mut self.skeleton_ranges } else { &mut self.ranges };
            tree.set(Tree::ROOT, DW_AT_low_pc, AttributeValue::ZeroAddress);
            tree.set(Tree::ROOT, DW_AT_ranges, lists.add(entries.into_iter(), &mut self.addresses));
        }
    }
}

pub(super) struct FinishedUnit {
    pub tree: Tree,
    pub skeleton: Option<Tree>,
    pub lines: LineProgram,
    pub is_c: bool,
    pub lists_public_names: bool,
}

/// A debugging information entry (DIE), and how deep it is in the unit's tree.
#[derive(Clone, Copy)]
pub(super) struct PlacedEntry {
    pub id: EntryId,
    pub depth: u32,
}

pub(super) struct Unit<'u, 'a> {
    pub shared: &'u mut Shared<'a>,
    pub tree: Tree,
    pub lines: LineProgram,
    /// Its language tells functions with prototypes from those without.
    pub is_c: bool,
    pub entries: FxHashMap<NodeId, PlacedEntry>,
    /// The entries whose references to others are still to come.
    pub unfilled: Vec<(EntryId, Node)>,
    /// The subprograms that have an abstract instance, because they are inlined or have several concrete ones.
    pub abstract_subprograms: FxHashSet<NodeId>,
    /// The entry that call sites name for a function.
    pub callees: FxHashMap<Symbol, EntryId>,
}

impl Unit<'_, '_> {
    pub fn set(&mut self, entry: EntryId, name: DwAt, value: AttributeValue) {
        self.tree.set(entry, name, value);
    }

    pub fn set_expression(&mut self, entry: EntryId, name: DwAt, bytes: &[u8]) {
        let expression = self.tree.block(bytes);
        self.set(entry, name, AttributeValue::Exprloc(expression));
    }

    pub fn set_flag(&mut self, entry: EntryId, name: DwAt) {
        self.set(entry, name, AttributeValue::FlagPresent);
    }

    /// Sets nothing for zero.
    pub fn set_number(&mut self, entry: EntryId, name: DwAt, number: u64) {
        if number != 0 {
            self.set(entry, name, AttributeValue::Udata(number));
        }
    }

    /// Sets nothing for an empty string.
    pub fn set_string(&mut self, entry: EntryId, name: DwAt, field: Field) {
        let text = self.shared.module.text(field);
        if !text.is_empty() {
            let index = self.shared.strings.add(text);
            self.set(entry, name, AttributeValue::String(index));
        }
    }

    /// Sets nothing for line zero.
    pub fn set_file_and_line(
        &mut self,
        entry: EntryId,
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
