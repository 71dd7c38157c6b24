//! Chooses the section and the alignment of each definition, for objects and assembly alike.

use std::borrow::Cow;

use dagr_ir::{Bytes, Compound, FunctionFlags, Global, GlobalKind, Module};

use crate::names::symbol_name;
use crate::{Data, Format, Initializer};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// No address is filled in at run time, so constants that hold addresses can be read-only.
    pub is_static: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Code,
    ReadOnly,
    /// What the linker may merge: strings of characters of this size, and constants of this size.
    Strings(u8),
    Constants(u8),
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    Constructors,
    Destructors,
    /// Any other that inline assembly makes, by its type and its flags.
    Other(u32, u32),
}

impl Kind {
    pub const PLAIN: [Self; 8] = {
        use Kind::*;
        [Code, ReadOnly, Data, Zeros, ThreadData, ThreadZeros, Constructors, Destructors]
    };

    pub fn type_and_flags(self) -> (u32, u32) {
        use object::elf::*;
        let (writable, thread) = (SHF_ALLOC | SHF_WRITE, SHF_ALLOC | SHF_WRITE | SHF_TLS);
        match self {
            Self::Code => (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
            Self::ReadOnly => (SHT_PROGBITS, SHF_ALLOC),
            Self::Strings(_) => (SHT_PROGBITS, SHF_ALLOC | SHF_MERGE | SHF_STRINGS),
            Self::Constants(_) => (SHT_PROGBITS, SHF_ALLOC | SHF_MERGE),
            Self::Data => (SHT_PROGBITS, writable),
            Self::Zeros => (SHT_NOBITS, writable),
            Self::ThreadData => (SHT_PROGBITS, thread),
            Self::ThreadZeros => (SHT_NOBITS, thread),
            Self::Constructors => (SHT_INIT_ARRAY, writable),
            Self::Destructors => (SHT_FINI_ARRAY, writable),
            Self::Other(kind, flags) => (kind, flags),
        }
    }

    pub fn entry_size(self) -> Option<u8> {
        if let Self::Strings(size) | Self::Constants(size) = self { Some(size) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Section<'a> {
    pub name: Bytes<'a>,
    pub kind: Kind,
    /// The comdat that it belongs to.
    pub group: Option<u32>,
    /// The linker keeps it although nothing refers to it.
    pub is_retained: bool,
}

impl<'a> Section<'a> {
    pub fn shared(name: impl Into<Vec<u8>>, kind: Kind) -> Self {
        Self { name: Cow::Owned(name.into()), kind, group: None, is_retained: false }
    }

    /// A member of a comdat has a section to itself, so that the linker can drop it.
    fn standard(module: &Module, prefix: &'static str, kind: Kind, owner: &Global) -> Self {
        let group = owner.comdat.filter(|&comdat| module.comdats[comdat as usize].deduplicates);
        let own =
            (group.is_some() || owner.is_retained).then(|| [prefix.as_bytes(), b".", &symbol_name(owner)].concat());
        Self {
            name: own.map_or(Cow::Borrowed(prefix.as_bytes()), Cow::Owned),
            kind,
            group,
            is_retained: owner.is_retained,
        }
    }

    pub fn of_handlers(module: &Module, global: &Global) -> Self {
        Self::standard(module, ".gcc_except_table", Kind::ReadOnly, global)
    }

    /// For the addresses that the tables for exceptions refer to.
    pub fn of_pointers() -> Self {
        Self::shared(".data.rel.ro", Kind::Data)
    }

    pub fn of_function(module: &Module, global: &'a Global) -> Self {
        let standard = Self::standard(module, ".text", Kind::Code, global);
        Self { name: global.section.as_deref().map_or(standard.name, Cow::Borrowed), ..standard }
    }

    /// For a function's jump tables.
    pub fn of_tables(module: &Module, global: &Global) -> Self {
        Self::standard(module, ".rodata", Kind::ReadOnly, global)
    }

    pub fn of_constants(size: usize) -> Self {
        Self::shared(format!(".rodata.cst{size}"), Kind::Constants(size as u8))
    }

    pub fn of_variable(module: &Module, global: &'a Global, data: &Data, options: Options) -> Self {
        let (is_constant, is_zero) =
            (matches!(global.kind, GlobalKind::Variable { is_constant: true }), data.bytes.is_empty());
        if is_constant && let Some(merged) = Self::merged(module, global, data) {
            return merged;
        }
        let (prefix, kind) = match global.tls {
            Some(_) if is_zero => (".tbss", Kind::ThreadZeros),
            Some(_) => (".tdata", Kind::ThreadData),
            None if !is_constant && is_zero => (".bss", Kind::Zeros),
            None if !is_constant => (".data", Kind::Data),
            None if !options.is_static && data.relocations.iter().any(|it| it.address.minus.is_none()) => {
                (".data.rel.ro", Kind::Data)
            }
            None => (".rodata", Kind::ReadOnly),
        };
        let standard = Self::standard(module, prefix, kind, global);
        let Some(name) = global.section.as_deref() else { return standard };
        let is_named =
            |prefix: &str| name.strip_prefix(prefix.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
        let kind = match kind {
            _ if is_named(".init_array") => Kind::Constructors,
            _ if is_named(".fini_array") => Kind::Destructors,
            Kind::Zeros if !is_named(".bss") => Kind::Data,
            Kind::ThreadZeros if !is_named(".tbss") => Kind::ThreadData,
            _ if name.starts_with(b".note") => Kind::Other(object::elf::SHT_NOTE, object::elf::SHF_ALLOC),
            _ if is_named(".preinit_array") => {
                Kind::Other(object::elf::SHT_PREINIT_ARRAY, Kind::Data.type_and_flags().1)
            }
            kind => kind,
        };
        Self { name: Cow::Borrowed(name), kind, ..standard }
    }

    /// For a constant that may share its address with an equal one.
    fn merged(module: &Module, global: &Global, data: &Data) -> Option<Self> {
        let is_alone =
            global.comdat.is_some() || global.section.is_some() || global.tls.is_some() || global.is_retained;
        if is_alone || !global.is_unnamed_addr || !global.is_private_to_object() || !data.relocations.is_empty() {
            return None;
        }
        let (align, size) = (variable_align(module, global), data.size);
        if let Some(&Compound::Array { element, .. }) = module.types.compound(global.ty)
            && let width @ (1 | 2 | 4) = module.types.size(element)
            && element.is_int()
            && align == width
            && (data.bytes.chunks(width as usize).take_while(|it| it.iter().any(|&byte| byte != 0)).count() as u64 + 1)
                * width
                == size
        {
            return Some(Self::shared(format!(".rodata.str{width}.{width}"), Kind::Strings(width as u8)));
        }
        (matches!(size, 4 | 8 | 16 | 32) && align <= size).then(|| Self::of_constants(size as usize))
    }

    pub fn of_initializer(module: &Module, list: &Global, Initializer { priority, comdat, .. }: Initializer) -> Self {
        let (prefix, kind) = if list.name.ends_with(b"ctors") {
            (".init_array", Kind::Constructors)
        } else {
            (".fini_array", Kind::Destructors)
        };
        let name = if priority == 65535 { prefix.to_owned() } else { format!("{prefix}.{priority:05}") };
        Self {
            group: comdat.filter(|&comdat| module.comdats[comdat as usize].deduplicates),
            ..Self::shared(name, kind)
        }
    }
}

pub(crate) fn variable_align(module: &Module, global: &Global) -> u64 {
    let layout = module.types.layout(global.ty).expect("a variable has a size");
    // The x86-64 ABI promises this much of a large array, and other code may rely on it.
    let usual = if layout.size >= 16 && global.section.is_none() { 16 } else { 1 };
    global.align.map_or(u64::from(layout.align).max(usual), |align| align.bytes())
}

pub(crate) fn function_align(format: &Format, global: &Global) -> u64 {
    let prefers_size = global.function().is_some_and(|it| it.attributes.flags.contains(FunctionFlags::PREFERS_SIZE));
    global
        .align
        .map_or(1, |align| align.bytes())
        .max(if prefers_size { format.min_function_align } else { format.function_align }.into())
}

pub(crate) fn needs_unwind_table(global: &Global) -> bool {
    let flags = global.function().map(|function| function.attributes.flags).unwrap_or_default();
    personality(global).is_some()
        || flags.contains(FunctionFlags::UNWIND_TABLE)
        || !flags.contains(FunctionFlags::NO_UNWIND)
}

pub(crate) fn personality(global: &Global) -> Option<dagr_ir::GlobalId> {
    global.function()?.personality
}
