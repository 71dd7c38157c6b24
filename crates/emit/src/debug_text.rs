//! Debug information in assembly, where a position is a label and the assembler makes the table of lines.

use std::fmt::Write;

use dagr_debug::{Files, FunctionInfo, Row};
use dagr_ir::GlobalId;

use crate::assembly::string;

pub(crate) const LABEL_PREFIX: &str = ".LD";

pub(crate) fn label(function: GlobalId, offset: u32) -> String {
    format!("{LABEL_PREFIX}{}_{offset}", function.as_u32())
}

/// Appends a function's text with labels at its positions. Given the files it has its lines too, and else labels there.
pub(crate) fn annotate(id: GlobalId, text: &str, routine: &mut FunctionInfo, files: Option<&Files>, out: &mut String) {
    let mut marks: Vec<(u32, Option<Row>)> = routine.positions().map(|it| (*it / 2, None)).collect();
    marks.extend(routine.rows.iter().map(|&row| (row.position / 2, files.map(|_| row))));
    marks.sort_by_key(|mark| mark.0);
    marks.dedup_by(|next, mark| next.0 == mark.0 && next.1.is_none() && mark.1.is_none());
    let mut done = 0;
    for (offset, row) in marks {
        out.push_str(&text[std::mem::replace(&mut done, offset as usize)..offset as usize]);
        let written = match row.zip(files) {
            Some((Row { line, is_statement, ends_prologue, .. }, files)) => {
                let (file, flag) = (files.known_number(line.file), if ends_prologue { " prologue_end" } else { "" });
                writeln!(out, "\t.loc {file} {} {}{flag} is_stmt {}", line.line, line.column, u8::from(is_statement))
            }
            None => writeln!(out, "{}:", label(id, offset)),
        };
        written.expect("strings grow");
    }
    out.push_str(&text[done..]);
}

pub(crate) fn declare_files(files: &Files) -> String {
    let declare =
        |(number, (directory, name)): (u32, &(Vec<u8>, Vec<u8>))| match directory.is_empty() || name[0] == b'/' {
            _ if files.first_number == 0 => format!("\t.file {number} {} {}\n", string(directory), string(name)),
            true => format!("\t.file {number} {}\n", string(name)),
            false => format!("\t.file {number} {}\n", string(&[directory, &b"/"[..], name].concat())),
        };
    (files.first_number..).zip(&files.paths).map(declare).collect()
}
