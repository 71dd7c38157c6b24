//! The [address table](crate::AddressTable) in assembly. Functions are printed apart, so each defines all the entries
//! that it loads, under `.ifndef`, and the assembler keeps the first of each.

use std::fmt::{self, Write};

use dagr_ir::{Result, refuse};
use dagr_machine::{Reference, Via};
use rustc_hash::FxHashSet;

use super::directives::Printer;
use crate::context::Context;
use crate::names::{ADDRESS_TABLE_LABEL, ADDRESS_TABLE_PREFIX};
use crate::sections::Section;

impl Printer<'_> {
    /// Those that the function has named.
    pub(super) fn address_table_entries(&mut self) -> fmt::Result {
        let entries = self.names.take_address_table_entries();
        let Some(table) = self.context.format.address_table else { return Ok(()) };
        if entries.is_empty() {
            return Ok(());
        }
        let size = self.context.pointer_bytes();
        self.switch_section(&Section::of_address_table(table), size.into())?;
        for entry in entries {
            let label = self.names.address_table_label(entry);
            let address = self.names.reference(Reference { via: Via::Direct, ..entry }).to_string();
            writeln!(self.out, "\t.ifndef {label}")?;
            writeln!(self.out, "{label}:")?;
            self.value(size, address)?;
            writeln!(self.out, "\t.endif")?;
        }
        Ok(())
    }
}

/// Starts the table, if the printed definitions use it. It must come before any assembly of the user's.
pub(super) fn start_address_table(context: Context, definitions: &str, out: &mut Vec<u8>) -> Result<()> {
    let Some(table) = context.format.address_table else { return Ok(()) };
    if !definitions.contains(ADDRESS_TABLE_LABEL) {
        return Ok(());
    }
    let size = context.pointer_bytes();
    let guards = definitions.lines().filter_map(|line| line.strip_prefix("\t.ifndef "));
    let entries: FxHashSet<_> = guards.filter(|label| label.starts_with(ADDRESS_TABLE_PREFIX)).collect();
    if entries.len() > table.capacity(size) {
        refuse!(0, "{}", table.overflow(size));
    }
    out.extend(format!("\t.pushsection {},\"aw\",@progbits\n", table.section).bytes());
    out.extend(format!("\t.balign {size}\n{ADDRESS_TABLE_LABEL}:\n\t.popsection\n").bytes());
    Ok(())
}
