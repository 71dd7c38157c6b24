//! The names of symbols and the private labels in assembly.
//!
//! A global whose name is [unquotable](is_unquotable) gets two stand-ins, each with its number: it is defined as `.LD`
//! and referred to as `.LN`.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::{self, Display};

use dagr_ir::{GlobalId, Module};
use dagr_machine::{Block, Reference, Symbol, Via};
use rustc_hash::FxHashSet;

use crate::quoting::{is_identifier, is_unquotable};
use crate::symbols::symbol_name;

// The starts of the labels that are looked for again, in text or in the assembler's object. A number follows each.
pub(crate) const REFERENCE_STAND_IN_PREFIX: &str = ".LN";
pub(crate) const LOCAL_ALIAS_PREFIX: &str = ".LL";
pub(crate) const POINTER_PREFIX: &str = ".LI";
pub(crate) const BLOCK_ADDRESS_PREFIX: &str = ".Laddress";
pub(crate) const DEBUG_LABEL_PREFIX: &str = ".LD";
pub(crate) const ADDRESS_TABLE_PREFIX: &str = ".LG";

pub(crate) const ADDRESS_TABLE_LABEL: &str = ".LGtable";

const DEFINITION_STAND_IN_PREFIX: &str = ".LD";

/// Names what the assembly of one function refers to.
pub struct Names<'a> {
    pub module: &'a Module<'a>,
    pub function: GlobalId,
    /// The function is no longer than this, which says how far a branch may have to go.
    pub max_bytes: usize,
    /// The code may be in a shared library, so it names exported `dso_local` definitions by their local aliases.
    pub(crate) uses_local_aliases: bool,
    target_symbols: &'static [&'static str],
    address_table_bias: i64,
    /// Those that have been named, and are still to be defined.
    address_table_entries: RefCell<Vec<Reference>>,
}

impl<'a> Names<'a> {
    pub(crate) fn new(
        module: &'a Module<'a>,
        function: GlobalId,
        target_symbols: &'static [&'static str],
        address_table_bias: i64,
    ) -> Self {
        Self {
            module,
            function,
            max_bytes: 0,
            uses_local_aliases: false,
            target_symbols,
            address_table_bias,
            address_table_entries: RefCell::default(),
        }
    }

    pub fn block(&self, block: Block) -> impl Display {
        fmt::from_fn(move |out| write!(out, ".LBB{}_{}", self.function.as_u32(), block.as_u32()))
    }

    /// What is being defined, for its label and the directives that describe it.
    pub fn own(&self) -> impl Display {
        self.label(self.function)
    }

    /// The label at a global's definition.
    pub(crate) fn label(&self, id: GlobalId) -> impl Display {
        self.global(id, DEFINITION_STAND_IN_PREFIX)
    }

    fn global(&self, id: GlobalId, stand_in_prefix: &'static str) -> impl Display {
        fmt::from_fn(move |out| {
            let name = symbol_name(&self.module.globals[id]);
            if is_identifier(&name) {
                out.write_str(&String::from_utf8_lossy(&name))
            } else if is_unquotable(&name) {
                write!(out, "{stand_in_prefix}{}", id.as_u32())
            } else {
                write!(out, "\"{}\"", String::from_utf8_lossy(&name))
            }
        })
    }

    /// The name of a global's local alias, if it has one.
    pub(crate) fn local_alias(&self, id: GlobalId) -> Option<String> {
        let global = &self.module.globals[id];
        if !self.uses_local_aliases || !global.binds_through_local_alias() {
            return None;
        }
        let name = if is_identifier(&global.name) { global.display_name() } else { Cow::Borrowed("") };
        Some(format!("{LOCAL_ALIAS_PREFIX}{}.{name}", id.as_u32()))
    }

    /// The symbol that a reference names, without its offset.
    pub fn target(&self, to: Reference) -> impl Display {
        fmt::from_fn(move |out| {
            if let (Symbol::Global(id), Via::Direct | Via::Plt) = (to.symbol, to.via)
                && let Some(alias) = self.local_alias(GlobalId::from_u32(id))
            {
                return out.write_str(&alias);
            }
            self.symbol(to.symbol).fmt(out)
        })
    }

    /// A symbol and its offset, or the displacement of their entry in the address table.
    pub fn reference(&self, to: Reference) -> impl Display {
        fmt::from_fn(move |out| {
            if to.via == Via::AddressTable {
                self.address_table_entries.borrow_mut().push(to);
                let entry = self.address_table_label(to);
                return write!(out, "{entry}-{ADDRESS_TABLE_LABEL}-{}", self.address_table_bias);
            }
            self.target(to).fmt(out)?;
            if to.offset == 0 { Ok(()) } else { write!(out, "{:+}", to.offset) }
        })
    }

    pub fn symbol(&self, symbol: Symbol) -> impl Display {
        fmt::from_fn(move |out| match symbol {
            Symbol::Global(id) => self.global(GlobalId::from_u32(id), REFERENCE_STAND_IN_PREFIX).fmt(out),
            Symbol::Libcall(function) => out.write_str(function.name()),
            Symbol::OfTarget(index) => out.write_str(self.target_symbols[usize::from(index)]),
            Symbol::AddressTable => out.write_str(ADDRESS_TABLE_LABEL),
            Symbol::External(name) => out.write_str(self.module.string(name)),
            Symbol::Constant(index) => write!(out, ".LC{}_{index}", self.function.as_u32()),
            Symbol::JumpTable(index) => write!(out, ".LJ{}_{index}", self.function.as_u32()),
            Symbol::Pointer(id) => write!(out, "{POINTER_PREFIX}{id}_pointer"),
            Symbol::Label(label) => write!(out, "{BLOCK_ADDRESS_PREFIX}{label}"),
        })
    }

    /// It is the same in every function that needs the same address.
    pub(crate) fn address_table_label(&self, entry: Reference) -> String {
        let function = self.function.as_u32();
        let symbol = match entry.symbol {
            Symbol::Global(id) => format!("global{id}"),
            Symbol::Libcall(function) => format!("libcall{}", function.0),
            Symbol::OfTarget(index) => format!("target{index}"),
            Symbol::External(name) => format!("external{name}"),
            Symbol::Constant(index) => format!("constant{function}_{index}"),
            Symbol::JumpTable(index) => format!("jumps{function}_{index}"),
            Symbol::Label(label) => format!("label{label}"),
            Symbol::Pointer(id) => format!("pointer{id}"),
            Symbol::AddressTable => "start".to_owned(),
        };
        format!("{ADDRESS_TABLE_PREFIX}{symbol}_{:x}", entry.offset)
    }

    /// The entries that have been named, each once, in order of their first use.
    pub(crate) fn take_address_table_entries(&self) -> Vec<Reference> {
        let mut entries = self.address_table_entries.take();
        let mut seen = FxHashSet::default();
        entries.retain(|&entry| seen.insert(entry));
        entries
    }
}

/// The label of the instruction at an offset in a function's text, for debug information.
pub(crate) fn debug_label(function: GlobalId, offset: u32) -> String {
    format!("{DEBUG_LABEL_PREFIX}{}_{offset}", function.as_u32())
}

/// Each number that follows `prefix` in a text, with the text after it.
pub(crate) fn numbered_labels<'t>(text: &'t str, prefix: &'t str) -> impl Iterator<Item = (u32, &'t str)> {
    text.split(prefix).skip(1).filter_map(|rest| {
        let length = rest.find(|character: char| !character.is_ascii_digit()).unwrap_or(rest.len());
        let (digits, after) = rest.split_at(length);
        Some((digits.parse().ok()?, after))
    })
}
