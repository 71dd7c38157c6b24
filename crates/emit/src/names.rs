//! The names of symbols, in objects and in assembly.
//!
//! Even in quotes, the assembler gives some characters meanings of their own, and only a few directives take escapes.
//! So a global with such an *odd* name is defined as `.LD` and referred to as `.LN`, each with its number.

use std::borrow::Cow;
use std::fmt::{self, Display};

use dagr_ir::{Bytes, Global, GlobalId, Linkage, Module, Result, Visibility, refuse};
use dagr_machine::{Block, Reference, Symbol, Via};
use rustc_hash::FxHashSet;

use crate::assembly::string;

/// The assembler reads whole lines into a buffer, and a name with a line end must lie within the first.
const FIRST_BUFFER: usize = 16 << 10;

/// What the name of a local alias starts with in assembly. The global's number follows.
pub(crate) const LOCAL_ALIAS_PREFIX: &str = ".LL";

pub(crate) fn symbol_name<'a>(global: &'a Global) -> Bytes<'a> {
    // A first byte of 1 asks for the rest to be left as it is.
    let name = global.name.strip_prefix(&[1]).unwrap_or(&global.name);
    match global.linkage {
        Linkage::Private => Cow::Owned([if global.is_numbered { b".Ln" } else { b".L_" }, name].concat()),
        _ if global.is_numbered => Cow::Owned([b"__unnamed_", name].concat()),
        _ => Cow::Borrowed(name),
    }
}

fn is_plain(name: &[u8]) -> bool {
    name.len() > usize::from(name.first() == Some(&b'.'))
        && !name[0].is_ascii_digit()
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
}

pub(crate) fn is_odd(name: &[u8]) -> bool {
    str::from_utf8(name).ok().is_none_or(|name| name.contains(|it: char| it.is_control() || "\"\\,;@".contains(it)))
}

/// For the directives that take escapes: `.section`, `.comm`, `.globl`, `.set` and `.weakref`.
pub(crate) fn escaped(name: &[u8]) -> impl Display {
    fmt::from_fn(
        move |out| if is_plain(name) { out.write_str(&String::from_utf8_lossy(name)) } else { string(name).fmt(out) },
    )
}

/// The directives that bind odd names to their stand-ins in `text`. They must come first in the file.
pub(crate) fn introduce_odd(module: &Module, text: &str) -> Result<Vec<u8>> {
    let (mut first, mut rest, mut used) = (Vec::new(), Vec::new(), None);
    for (id, global) in &module.globals {
        let (name, id) = (symbol_name(global), id.as_u32());
        if matches!(&*name, b"" | b".") {
            refuse!(global.at, "in assembly, a name that is empty or `.`");
        } else if !is_odd(&name) {
            continue;
        }
        // The assembler takes these bytes for marks of its own labels, which it drops.
        let must_be_kept =
            global.linkage == Linkage::Weak || global.is_private_to_object() && global.function().is_some();
        if must_be_kept && name.iter().any(|byte| matches!(byte, 1 | 2)) {
            refuse!(global.at, "in assembly, the byte 1 or 2 in the name of a weak symbol or of a local function");
        }
        let used: &FxHashSet<u32> = used.get_or_insert_with(|| {
            let numbers = text.split(".LN").filter_map(|it| it.split(|it: char| !it.is_ascii_digit()).next());
            numbers.filter_map(|it| it.parse().ok()).collect()
        });
        rest.extend(format!("\t.weakref .LN{id},{}\n", string(&name)).bytes());
        if global.linkage == Linkage::External && (global.is_emitted() || used.contains(&id)) {
            rest.extend(format!("\t.globl {}\n", string(&name)).bytes());
        }
        for directive in weakness_and_visibility(global) {
            let out = if name.contains(&b'\n') { &mut first } else { &mut rest };
            out.extend(format!("\t{directive} \"").bytes());
            name.iter().for_each(|&byte| out.extend(&[b'\\', byte][usize::from(!b"\"\\".contains(&byte))..]));
            out.extend(b"\"\n");
        }
        if first.len() > FIRST_BUFFER {
            refuse!(global.at, "in assembly, more than 16 KiB of weak or hidden names with line ends");
        }
    }
    Ok([first, rest].concat())
}

pub(crate) fn weakness_and_visibility(global: &Global) -> impl Iterator<Item = &'static str> {
    let visibility = match global.visibility {
        Visibility::Hidden => Some(".hidden"),
        Visibility::Protected => Some(".protected"),
        Visibility::Default => None,
    };
    matches!(global.linkage, Linkage::Weak | Linkage::ExternWeak).then_some(".weak").into_iter().chain(visibility)
}

/// Names what the assembly of one function refers to.
pub struct Names<'a> {
    pub module: &'a Module<'a>,
    pub function: GlobalId,
    /// The function is no longer than this, which says how far a branch may have to go.
    pub max_bytes: usize,
    /// The code may be in a shared library, so it names exported `dso_local` definitions by their local aliases.
    pub uses_local_aliases: bool,
}

impl Names<'_> {
    pub fn block(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| write!(out, ".LBB{}_{}", self.function.as_u32(), block.as_u32()))
    }

    /// What is being defined, for its label and the directives that describe it.
    pub fn own(&self) -> impl Display {
        self.label(self.function)
    }

    /// The label at a global's definition.
    pub(crate) fn label(&self, id: GlobalId) -> impl Display {
        self.global(id, ".LD")
    }

    fn global(&self, id: GlobalId, stand_in: &'static str) -> impl Display {
        fmt::from_fn(move |out| match symbol_name(&self.module.globals[id]) {
            name if is_plain(&name) => out.write_str(&String::from_utf8_lossy(&name)),
            name if is_odd(&name) => write!(out, "{stand_in}{}", id.as_u32()),
            name => write!(out, "\"{}\"", String::from_utf8_lossy(&name)),
        })
    }

    /// The name of a global's local alias, if it has one.
    pub(crate) fn local_alias(&self, id: GlobalId) -> Option<String> {
        let global = &self.module.globals[id];
        if !self.uses_local_aliases || !global.binds_through_local_alias() {
            return None;
        }
        let name = if is_plain(&global.name) { global.display_name() } else { Cow::Borrowed("") };
        Some(format!("{LOCAL_ALIAS_PREFIX}{}.{name}", id.as_u32()))
    }

    /// The symbol that a reference names, without its offset.
    pub fn target(&self, to: Reference) -> impl Display {
        fmt::from_fn(move |out| match (to.symbol, to.via) {
            (Symbol::Global(id), Via::Direct | Via::Plt)
                if let Some(alias) = self.local_alias(GlobalId::from_u32(id)) =>
            {
                out.write_str(&alias)
            }
            _ => self.symbol(to.symbol).fmt(out),
        })
    }

    /// A symbol and its offset.
    pub fn reference(&self, to: Reference) -> impl Display {
        fmt::from_fn(move |out| {
            self.target(to).fmt(out)?;
            if to.offset == 0 { Ok(()) } else { write!(out, "{:+}", to.offset) }
        })
    }

    pub fn symbol(&self, symbol: Symbol) -> impl Display {
        fmt::from_fn(move |out| match symbol {
            Symbol::Global(id) => self.global(GlobalId::from_u32(id), ".LN").fmt(out),
            Symbol::Libcall(function) => out.write_str(function.name()),
            Symbol::OfTarget(_) => unreachable!("only encoders name it"),
            Symbol::External(name) => out.write_str(self.module.string(name)),
            Symbol::Constant(index) => write!(out, ".LC{}_{index}", self.function.as_u32()),
            Symbol::JumpTable(index) => write!(out, ".LJ{}_{index}", self.function.as_u32()),
            Symbol::Pointer(id) => write!(out, ".LI{id}_pointer"),
            Symbol::Label(label) => write!(out, ".Laddress{label}"),
        })
    }
}
