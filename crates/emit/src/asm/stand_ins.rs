//! Binds the names that the assembler cannot read in an instruction to their stand-ins, by the few directives that take
//! escapes.

use dagr_ir::{Global, Linkage, Module, Result, refuse};
use rustc_hash::FxHashSet;

use super::directives::weakness_and_visibility;
use crate::names::{REFERENCE_STAND_IN_PREFIX, numbered_labels};
use crate::quoting::{is_unquotable, quoted};
use crate::symbols::symbol_name;

/// The assembler reads whole lines into a buffer, and a name with a line end must lie within the first.
const FIRST_BUFFER_BYTES: usize = 16 << 10;

/// The directives for the stand-ins in `text`. They must come first in the file.
pub(super) fn bind_stand_ins(module: &Module, text: &str) -> Result<Vec<u8>> {
    let mut with_line_ends = Vec::new();
    let mut others = Vec::new();
    let mut referenced: Option<FxHashSet<u32>> = None;
    for (id, global) in &module.globals {
        let name = symbol_name(global);
        if matches!(&*name, b"" | b".") {
            refuse!(global.at, "in assembly, a name that is empty or `.`");
        }
        if !is_unquotable(&name) {
            continue;
        }
        check_is_kept(global, &name)?;
        let id = id.as_u32();
        let referenced = referenced
            .get_or_insert_with(|| numbered_labels(text, REFERENCE_STAND_IN_PREFIX).map(|(id, _)| id).collect());
        others.extend(format!("\t.weakref {REFERENCE_STAND_IN_PREFIX}{id},{}\n", quoted(&name)).bytes());
        if global.linkage == Linkage::External && (global.is_emitted() || referenced.contains(&id)) {
            others.extend(format!("\t.globl {}\n", quoted(&name)).bytes());
        }
        let out = if name.contains(&b'\n') { &mut with_line_ends } else { &mut others };
        for directive in weakness_and_visibility(global) {
            append_with_raw_name(directive, &name, out);
        }
        if with_line_ends.len() > FIRST_BUFFER_BYTES {
            refuse!(global.at, "in assembly, more than 16 KiB of weak or hidden names with line ends");
        }
    }
    Ok([with_line_ends, others].concat())
}

/// The assembler takes the bytes 1 and 2 for marks of its own labels, which it drops.
fn check_is_kept(global: &Global, name: &[u8]) -> Result<()> {
    let is_local_function = global.is_private_to_object() && global.function().is_some();
    let must_be_kept = global.linkage == Linkage::Weak || is_local_function;
    if must_be_kept && name.iter().any(|byte| matches!(byte, 1 | 2)) {
        refuse!(global.at, "in assembly, the byte 1 or 2 in the name of a weak symbol or of a local function");
    }
    Ok(())
}

/// For a directive that knows no escapes but those of a quote and a backslash.
fn append_with_raw_name(directive: &str, name: &[u8], out: &mut Vec<u8>) {
    out.extend(format!("\t{directive} \"").bytes());
    for &byte in name {
        if matches!(byte, b'"' | b'\\') {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out.extend(b"\"\n");
}
