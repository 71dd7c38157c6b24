//! The names of symbols, in objects and in assembly.

use std::borrow::Cow;
use std::fmt::{self, Display};

use dagr_ir::{Bytes, Global, GlobalId, Linkage, Module};
use dagr_machine::{Block, Symbol};

pub(crate) fn symbol_name<'a>(global: &'a Global) -> Bytes<'a> {
    // A first byte of 1 asks for the rest to be left as it is.
    let name = global.name.strip_prefix(&[1]).unwrap_or(&global.name);
    match global.linkage {
        Linkage::Private => Cow::Owned([if global.is_numbered { b".Ln" } else { b".L_" }, name].concat()),
        _ if global.is_numbered => Cow::Owned([b"__unnamed_", name].concat()),
        _ => Cow::Borrowed(name),
    }
}

/// Displays a name so that the assembler reads it as one, whatever is in it. It must be [printable](is_printable).
pub(crate) fn quoted(name: &[u8]) -> impl Display {
    let is_plain = name.len() > usize::from(name.first() == Some(&b'.'))
        && !name[0].is_ascii_digit()
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    fmt::from_fn(move |out| {
        let quote = if is_plain { "" } else { "\"" };
        write!(out, "{quote}{}{quote}", String::from_utf8_lossy(name))
    })
}

/// Even in quotes, the assembler gives these characters meanings of their own.
pub(crate) fn is_printable(name: &[u8]) -> bool {
    name != b"."
        && str::from_utf8(name).is_ok_and(|name| {
            !name.is_empty() && !name.contains(char::is_control) && !name.contains(['"', '\\', ',', ';', '@'])
        })
}

/// Names what the assembly of one function refers to.
pub struct Names<'a> {
    pub module: &'a Module<'a>,
    pub function: GlobalId,
    /// The function is no longer than this, which says how far a branch may have to go.
    pub max_bytes: usize,
}

impl Names<'_> {
    pub fn block(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| write!(out, ".LBB{}_{}", self.function.as_u32(), block.as_u32()))
    }

    /// A symbol and its offset.
    pub fn reference(&self, to: dagr_machine::Reference) -> impl Display {
        fmt::from_fn(move |out| {
            self.symbol(to.symbol).fmt(out)?;
            if to.offset == 0 { Ok(()) } else { write!(out, "{:+}", to.offset) }
        })
    }

    pub fn symbol(&self, symbol: Symbol) -> impl Display {
        fmt::from_fn(move |out| match symbol {
            Symbol::Global(id) => quoted(&symbol_name(&self.module.globals[GlobalId::from_u32(id)])).fmt(out),
            Symbol::Library(function) => out.write_str(function.name()),
            Symbol::Constant(index) => write!(out, ".LC{}_{index}", self.function.as_u32()),
            Symbol::JumpTable(index) => write!(out, ".LJ{}_{index}", self.function.as_u32()),
            Symbol::Label(label) => write!(out, ".LA{label}"),
        })
    }
}
