//! Debug information in assembly, where a position is a label and the assembler makes the line table from `.loc`.

use std::fmt::{self, Write};

use dagr_debug::{Files, Fixup, FixupTarget, FunctionInfo, Row, instruction_offset};
use dagr_ir::GlobalId;
use dagr_machine::Symbol;

use super::directives::Printer;
use crate::names::debug_label;
use crate::quoting::quoted;
use crate::sections::Section;

/// What goes before an instruction.
#[derive(Clone, Copy)]
enum Annotation<'a> {
    Label,
    Loc(Row, &'a Files),
}

/// Appends a function's text with labels at its positions. Given the files, its rows get `.loc`, and otherwise labels.
pub(crate) fn annotate(id: GlobalId, text: &str, info: &mut FunctionInfo, files: Option<&Files>, out: &mut String) {
    let mut annotations: Vec<_> =
        info.positions().map(|position| (instruction_offset(*position), Annotation::Label)).collect();
    for &row in &info.rows {
        let annotation = files.map_or(Annotation::Label, |files| Annotation::Loc(row, files));
        annotations.push((instruction_offset(row.position), annotation));
    }
    annotations.sort_by_key(|&(offset, _)| offset);

    let mut done = 0;
    let mut last_label = None;
    for (offset, annotation) in annotations {
        out.push_str(&text[done..offset as usize]);
        done = offset as usize;
        match annotation {
            Annotation::Label if last_label == Some(offset) => {}
            Annotation::Label => {
                last_label = Some(offset);
                writeln!(out, "{}:", debug_label(id, offset)).expect("strings grow");
            }
            Annotation::Loc(row, files) => print_loc(row, files, out).expect("strings grow"),
        }
    }
    out.push_str(&text[done..]);
}

fn print_loc(row: Row, files: &Files, out: &mut String) -> fmt::Result {
    write!(out, "\t.loc {} {} {}", files.known_number(row.line.file), row.line.line, row.line.column)?;
    if row.ends_prologue {
        out.push_str(" prologue_end");
    }
    writeln!(out, " is_stmt {}", u8::from(row.is_statement))
}

pub(super) fn declare_files(files: &Files, out: &mut String) -> fmt::Result {
    // Only in DWARF 5, whose files count from zero, does `.file` take a directory.
    let takes_directory = files.first_number == 0;
    for (number, (directory, name)) in (files.first_number..).zip(&files.paths) {
        if takes_directory {
            writeln!(out, "\t.file {number} {} {}", quoted(directory), quoted(name))?;
        } else if directory.is_empty() || name.starts_with(b"/") {
            writeln!(out, "\t.file {number} {}", quoted(name))?;
        } else {
            writeln!(out, "\t.file {number} {}", quoted(&[directory, &b"/"[..], name].concat()))?;
        }
    }
    Ok(())
}

pub(super) fn print_sections(printer: &mut Printer, sections: &[dagr_debug::Section]) -> fmt::Result {
    if sections.is_empty() {
        return Ok(());
    }
    // A section's name stands for its start only once the section has been declared.
    printer.switch_section(&Section::of_debug_info(".debug_line"), 1)?;
    for section in sections {
        printer.switch_section(&Section::of_debug_info(section.name), 1)?;
    }
    for section in sections {
        printer.switch_section(&Section::of_debug_info(section.name), 1)?;
        let mut done = 0;
        for &Fixup { offset, size, target, addend } in &section.fixups {
            printer.bytes(&section.bytes[done..offset])?;
            let value = format!("{}+{addend}", fixup_expression(printer, target));
            if let FixupTarget::Distance(..) = target {
                print_padded_leb128(printer, &value, size)?;
            } else {
                printer.value(size, value)?;
            }
            done = offset + usize::from(size);
        }
        printer.bytes(&section.bytes[done..])?;
    }
    Ok(())
}

/// With `.uleb128`, the size of a list would not be known.
fn print_padded_leb128(printer: &mut Printer, value: &str, size: u8) -> fmt::Result {
    for index in 0..size {
        let continues = if index + 1 < size { 0x80 } else { 0 };
        printer.value(1, format_args!("((({value})>>{})&127)+{continues}", 7 * index))?;
    }
    Ok(())
}

fn fixup_expression(printer: &Printer, target: FixupTarget) -> String {
    let name = |id: GlobalId| printer.names.symbol(Symbol::Global(id.as_u32()));
    match target {
        FixupTarget::Section(name) => name.to_owned(),
        FixupTarget::Global(id) => name(id).to_string(),
        FixupTarget::Label(id, offset) => debug_label(id, offset),
        FixupTarget::Distance(id, from, to) => format!("{}-{}", debug_label(id, to), debug_label(id, from)),
        FixupTarget::ThreadLocal(id) => {
            let dtp_offset = printer.context.format.dtp_offset.expect("only then are thread-locals described");
            format!("{}{}+{}", name(id), dtp_offset.suffix, dtp_offset.bias)
        }
    }
}
