//! Fills the object's [address table](crate::AddressTable), and puts each entry's displacement in the code that loads
//! it.
//!
//! The assembler's entries have been imported by now, so they are at the table's start, where their code expects them.

use dagr_ir::{Result, refuse};

use super::writer::{Location, RelocationTarget, Writer};
use crate::object_format::AddressTable;
use crate::sections::Section;

impl Writer<'_> {
    fn address_table(&self) -> AddressTable {
        self.format.address_table.expect("only a target that has one refers to it")
    }

    /// Makes sure that the table exists, even with no entries.
    pub(super) fn address_table_start(&mut self) -> RelocationTarget {
        let section = Section::of_address_table(self.address_table());
        let end = self.append(section, &[], self.context.pointer_bytes().into());
        self.section_relative(Location { offset: 0, ..end })
    }

    /// Makes a field of code hold the displacement of the entry for `target`. `at` is for errors.
    pub(super) fn refer_through_address_table(
        &mut self,
        field: Location,
        target: RelocationTarget,
        at: u32,
    ) -> Result<()> {
        let table = self.address_table();
        let offset = self.address_table_entry(target);
        let Ok(displacement) = i16::try_from(offset as i64 - table.bias) else {
            refuse!(at, "{}", table.overflow(self.context.pointer_bytes()))
        };
        self.context.data_layout().store_integer(displacement as u64, &mut self.bytes_at(field)[..size_of::<i16>()]);
        Ok(())
    }

    fn address_table_entry(&mut self, target: RelocationTarget) -> u64 {
        if let Some(&offset) = self.address_table_entries.get(&target) {
            return offset;
        }
        let entry = self.append_word(Section::of_address_table(self.address_table()));
        self.relocate_address(entry, target);
        self.address_table_entries.insert(target, entry.offset);
        entry.offset
    }
}
