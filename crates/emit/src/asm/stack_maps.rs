//! Prints stack maps. Each function adds to the three lists of the section, which are subsections, and the assembler
//! counts their entries for the header.

use std::fmt::{self, Write};

use dagr_ir::GlobalId;
use dagr_machine::StackMapTable;

use super::directives::Printer;
use crate::stack_maps::{self, Contribution, Field};

/// The assembler's variables that count the functions, the constants and the records so far.
const COUNTERS: [&str; 3] = [".LS_functions", ".LS_constants", ".LS_records"];

pub(super) fn record_label(function: GlobalId, record: u32) -> String {
    format!(".LS{}_{record}", function.as_u32())
}

/// Whether some assembly adds to the section of stack maps, which only that of a whole module can complete.
pub fn has_stack_maps(text: &str) -> bool {
    text.contains(&format!("\n\t.ifndef {}\n", COUNTERS[0]))
}

impl Printer<'_> {
    pub(super) fn stack_maps(&mut self, table: &StackMapTable) -> fmt::Result {
        let Contribution { function, constants, records } = Contribution::of(self.context, table);
        self.switch_section(&stack_maps::section(self.context), 1)?;
        for counter in COUNTERS {
            writeln!(self.out, "\t.ifndef {counter}\n\t.set {counter},0\n\t.endif")?;
        }
        for (subsection, fields) in (1..).zip([&function, &constants, &records]) {
            writeln!(self.out, "\t.subsection {subsection}")?;
            self.fields(fields)?;
        }
        for (counter, count) in COUNTERS.into_iter().zip([1, constants.len(), table.records.len()]) {
            writeln!(self.out, "\t.set {counter},{counter}+{count}")?;
        }
        Ok(())
    }

    /// Prints the header, if any function has had stack maps.
    pub(super) fn finish_stack_maps(&mut self) -> fmt::Result {
        if !has_stack_maps(self.out) {
            return Ok(());
        }
        self.switch_section(&stack_maps::section(self.context), stack_maps::ALIGN)?;
        writeln!(self.out, "{}:", stack_maps::SYMBOL)?;
        self.fields(&stack_maps::HEADER)?;
        for counter in COUNTERS {
            self.value(4, counter)?;
        }
        Ok(())
    }

    fn fields(&mut self, fields: &[Field]) -> fmt::Result {
        let function = self.names.own().to_string();
        for &field in fields {
            let value = match field {
                Field::Number(_, number) => number.to_string(),
                Field::Function => function.clone(),
                Field::Offset(record) => format!("{}-{function}", record_label(self.names.function, record)),
                Field::Constant(index) => format!("{}+{index}", COUNTERS[1]),
            };
            self.value(field.size(), value)?;
        }
        Ok(())
    }
}
