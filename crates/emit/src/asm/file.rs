//! Makes a file of printed definitions: adds the preamble and the pointers that they use, and translates their inline
//! assembly.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use dagr_ir::{GlobalId, Result};
use dagr_machine::Symbol;

use super::address_table::start_address_table;
use super::directives::{Printer, personality_label};
use super::stand_ins::bind_stand_ins;
use crate::context::Context;
use crate::eh::personality;
use crate::inline_asm::markers::ORIGIN_COMMENT;
use crate::inline_asm::translate::translate;
use crate::names::{POINTER_PREFIX, numbered_labels};
use crate::notes::TRAMPOLINE_MARK;

/// Who runs the assembler on a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// dagr does, with the flags that allow every instruction.
    Assembler,
    /// The user does, so the file must allow its instructions by itself.
    User,
}

pub(crate) fn finish(context: Context, definitions: &str, audience: Audience) -> Result<Vec<u8>> {
    let mut text = definitions.to_owned();
    Printer::new(context, GlobalId::from_u32(0), &mut text).trailer(definitions).expect("strings grow");

    let mut out = bind_stand_ins(context.module, &text)?;
    out.extend(context.format.preamble.bytes());
    if audience == Audience::User {
        let [own_instructions, all_instructions] = context.format.instruction_sets;
        let has_inline_asm = !context.module.assembly.is_empty() || text.contains(ORIGIN_COMMENT);
        out.extend(if has_inline_asm { all_instructions } else { own_instructions }.bytes());
    }
    start_address_table(context, &text, &mut out)?;
    translate(context, &text, &mut out);
    Ok(out)
}

impl Printer<'_> {
    fn trailer(&mut self, definitions: &str) -> fmt::Result {
        let globals = &self.context.module.globals;
        let emitted = globals.values().filter(|global| global.is_emitted());
        for routine in emitted.filter_map(personality).collect::<BTreeSet<_>>() {
            let label = personality_label(routine);
            if definitions.contains(&format!(", {label}\n")) {
                self.define_pointer(&label, Symbol::Global(routine.as_u32()))?;
            }
        }
        let mut pointers = BTreeSet::new();
        for (id, rest) in numbered_labels(definitions, POINTER_PREFIX) {
            if rest.starts_with("_pointer") && (id as usize) < globals.len() {
                pointers.insert(id);
            }
        }
        for id in pointers {
            let label = self.names.symbol(Symbol::Pointer(id)).to_string();
            self.define_pointer(&label, Symbol::Global(id))?;
        }
        let flags = if definitions.contains(TRAMPOLINE_MARK) { "x" } else { "" };
        writeln!(self.out, "\t.section .note.GNU-stack,\"{flags}\",@progbits")
    }
}
