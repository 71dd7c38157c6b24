//! The tree of a unit's debugging information entries (DIEs), and its encoding.

use dagr_ir::{DataLayout, Span};
use gimli::constants::*;
use rustc_hash::FxHashMap;

use super::output::{Address, OFFSET_BYTES, Output};
use super::tables::{Addresses, Strings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EntryId(u32);

#[derive(Clone, Copy)]
pub(super) enum AttributeValue {
    FlagPresent,
    Udata(u64),
    Sdata(i64),
    UnitRef(EntryId),
    /// An index into the [`Strings`].
    String(u32),
    /// This and the next are in [`Tree::blocks`].
    InlineString(Span),
    Exprloc(Span),
    Address(Address),
    ZeroAddress,
    SectionOffset(&'static str, u32),
    /// That of a list, in this form.
    Index(DwForm, u32),
}

struct Entry {
    tag: DwTag,
    parent: Option<EntryId>,
    first_child: Option<EntryId>,
    last_child: Option<EntryId>,
    next_sibling: Option<EntryId>,
    /// In [`Tree::attributes`].
    first_attribute: u32,
}

/// The end of a list of attributes.
const NO_ATTRIBUTE: u32 = u32::MAX;

/// The attributes of an entry are a linked list, so that all can be in one vector.
struct Attribute {
    name: DwAt,
    next: u32,
    value: AttributeValue,
}

pub(super) struct Tree {
    entries: Vec<Entry>,
    attributes: Vec<Attribute>,
    /// The bytes of expressions and of inline strings.
    pub blocks: Output,
}

impl Tree {
    pub const ROOT: EntryId = EntryId(0);

    pub fn new(tag: DwTag, layout: DataLayout) -> Self {
        Self { entries: vec![Entry::new(tag, None)], attributes: Vec::new(), blocks: Output::new(layout) }
    }

    fn get(&self, entry: EntryId) -> &Entry {
        &self.entries[entry.0 as usize]
    }

    pub fn tag(&self, entry: EntryId) -> DwTag {
        self.get(entry).tag
    }

    pub fn parent(&self, entry: EntryId) -> Option<EntryId> {
        self.get(entry).parent
    }

    pub fn children(&self, entry: EntryId) -> impl Iterator<Item = EntryId> {
        std::iter::successors(self.get(entry).first_child, |&child| self.get(child).next_sibling)
    }

    fn attributes_of(&self, entry: &Entry) -> impl Iterator<Item = &Attribute> {
        let get = |index: u32| self.attributes.get(index as usize);
        std::iter::successors(get(entry.first_attribute), move |attribute| get(attribute.next))
    }

    pub fn attribute(&self, entry: EntryId, name: DwAt) -> Option<AttributeValue> {
        self.attributes_of(self.get(entry)).find(|own| own.name == name).map(|own| own.value)
    }

    pub fn add(&mut self, parent: EntryId, tag: DwTag) -> EntryId {
        let entry = EntryId(self.entries.len() as u32);
        self.entries.push(Entry::new(tag, Some(parent)));
        match self.entries[parent.0 as usize].last_child.replace(entry) {
            Some(previous) => self.entries[previous.0 as usize].next_sibling = Some(entry),
            None => self.entries[parent.0 as usize].first_child = Some(entry),
        }
        entry
    }

    /// It replaces any earlier value.
    pub fn set(&mut self, entry: EntryId, name: DwAt, value: AttributeValue) {
        let new = self.attributes.len() as u32;
        let mut link = &mut self.entries[entry.0 as usize].first_attribute;
        while *link != NO_ATTRIBUTE {
            let index = *link as usize;
            let attribute = &mut self.attributes[index];
            if attribute.name == name {
                attribute.value = value;
                return;
            }
            link = &mut attribute.next;
        }
        *link = new;
        self.attributes.push(Attribute { name, next: NO_ATTRIBUTE, value });
    }

    /// Adds to [`blocks`](Self::blocks).
    pub fn block(&mut self, bytes: &[u8]) -> Span {
        Span::append(&mut self.blocks.bytes, bytes.iter().copied())
    }
}

impl Entry {
    fn new(tag: DwTag, parent: Option<EntryId>) -> Self {
        Self { tag, parent, first_child: None, last_child: None, next_sibling: None, first_attribute: NO_ATTRIBUTE }
    }
}

/// Where each entry of a tree has been written, from the start of its unit.
pub(super) struct EntryOffsets(Vec<u32>);

impl EntryOffsets {
    pub fn of(&self, entry: EntryId) -> u32 {
        self.0[entry.0 as usize]
    }
}

/// Writes the units of one file, which share a table of abbreviations.
pub(super) struct InfoWriter {
    pub info: Output,
    abbreviations: Output,
    /// By a tag, whether there are children, and the name and the form of each attribute.
    codes: FxHashMap<Vec<u16>, u64>,
    /// That of the current entry.
    key: Vec<u16>,
    version: u16,
}

impl InfoWriter {
    pub fn new(version: u16, layout: DataLayout) -> Self {
        Self {
            info: Output::new(layout),
            abbreviations: Output::new(layout),
            codes: FxHashMap::default(),
            key: Vec::new(),
            version,
        }
    }

    /// Gives the contents of `.debug_info` and of `.debug_abbrev`.
    pub fn finish(mut self) -> [Output; 2] {
        if !self.codes.is_empty() {
            self.abbreviations.byte(0);
        }
        [self.info, self.abbreviations]
    }

    /// Writes a unit's header, up to any identifier of a split unit, and gives its start.
    pub fn open_unit(&mut self, unit_type: DwUt) -> u32 {
        let out = &mut self.info;
        let start = out.open(self.version);
        if self.version >= 5 {
            out.byte(unit_type.0);
            out.byte(out.address_bytes());
        }
        if unit_type == DW_UT_split_compile {
            out.offset(0)
        } else {
            out.section_offset(".debug_abbrev", 0)
        }
        if self.version < 5 {
            out.byte(out.address_bytes());
        }
        start
    }

    /// Writes the entries of the unit that has been opened at `start`, and closes it.
    pub fn write_tree(
        &mut self,
        start: u32,
        tree: &Tree,
        strings: &Strings,
        addresses: &mut Addresses,
    ) -> EntryOffsets {
        let mut offsets = EntryOffsets(vec![0; tree.entries.len()]);
        let mut references = Vec::new();
        let mut next = Some(Tree::ROOT);
        while let Some(id) = next {
            let mut entry = tree.get(id);
            offsets.0[id.0 as usize] = self.info.position() - start;
            let code = self.abbreviation(tree, entry);
            self.info.unsigned(code);
            for &Attribute { value, .. } in tree.attributes_of(entry) {
                if let AttributeValue::UnitRef(to) = value {
                    references.push((self.info.position(), to));
                }
                self.write_value(value, tree, strings, addresses);
            }
            next = entry.first_child.or(entry.next_sibling);
            while next.is_none()
                && let Some(parent) = entry.parent
            {
                // A null entry ends each list of children.
                self.info.byte(0);
                entry = tree.get(parent);
                next = entry.next_sibling;
            }
        }
        for (position, to) in references {
            self.info.patch(position, offsets.of(to).into(), OFFSET_BYTES);
        }
        self.info.close(start);
        offsets
    }

    fn abbreviation(&mut self, tree: &Tree, entry: &Entry) -> u64 {
        self.key.clear();
        self.key.extend([entry.tag.0, entry.first_child.is_some().into()]);
        for &Attribute { name, value, .. } in tree.attributes_of(entry) {
            self.key.extend([name.0, self.form(value).0]);
        }
        if let Some(&code) = self.codes.get(&self.key) {
            return code;
        }
        let code = self.codes.len() as u64 + 1;
        self.codes.insert(self.key.clone(), code);
        self.abbreviations.unsigned(code);
        for &number in self.key.iter().chain(&[0, 0]) {
            self.abbreviations.unsigned(number.into());
        }
        code
    }

    fn form(&self, value: AttributeValue) -> DwForm {
        match (value, self.version) {
            (AttributeValue::FlagPresent, ..4) => DW_FORM_flag,
            (AttributeValue::FlagPresent, _) => DW_FORM_flag_present,
            (AttributeValue::Udata(_), _) => DW_FORM_udata,
            (AttributeValue::Sdata(_), _) => DW_FORM_sdata,
            (AttributeValue::UnitRef(_), _) => DW_FORM_ref4,
            (AttributeValue::String(_), ..5) => DW_FORM_strp,
            (AttributeValue::String(_), _) => DW_FORM_strx,
            (AttributeValue::InlineString(_), _) => DW_FORM_string,
            (AttributeValue::Exprloc(_), ..4) => DW_FORM_block,
            (AttributeValue::Exprloc(_), _) => DW_FORM_exprloc,
            (AttributeValue::Address(_), ..5) | (AttributeValue::ZeroAddress, _) => DW_FORM_addr,
            (AttributeValue::Address(_), _) => DW_FORM_addrx,
            (AttributeValue::SectionOffset(..), ..4) => DW_FORM_data4,
            (AttributeValue::SectionOffset(..), _) => DW_FORM_sec_offset,
            (AttributeValue::Index(form, _), _) => form,
        }
    }

    fn write_value(&mut self, value: AttributeValue, tree: &Tree, strings: &Strings, addresses: &mut Addresses) {
        let out = &mut self.info;
        match (value, self.version) {
            (AttributeValue::FlagPresent, ..4) => out.byte(1),
            (AttributeValue::FlagPresent, _) => {}
            (AttributeValue::Udata(number), _) => out.unsigned(number),
            (AttributeValue::Sdata(number), _) => out.signed(number),
            (AttributeValue::UnitRef(_), _) => out.offset(0),
            (AttributeValue::String(index), ..5) => out.section_offset(".debug_str", strings.offsets[index as usize]),
            (AttributeValue::String(index) | AttributeValue::Index(_, index), _) => out.unsigned(index.into()),
            (AttributeValue::InlineString(text), _) => out.string(&tree.blocks.bytes[text.range()]),
            (AttributeValue::Exprloc(expression), _) => {
                out.unsigned(expression.len() as u64);
                out.copy(&tree.blocks, expression.range());
            }
            (AttributeValue::Address(address), ..5) => out.address(address),
            (AttributeValue::Address(address), _) => out.unsigned(addresses.index(address)),
            (AttributeValue::ZeroAddress, _) => out.word(0),
            (AttributeValue::SectionOffset(section, offset), _) => out.section_offset(section, offset),
        }
    }
}
