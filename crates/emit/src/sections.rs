//! Chooses the section and the alignment of each definition, for objects and assembly alike.

use std::borrow::Cow;

use dagr_ir::{Bytes, Compound, FunctionFlags, Global, GlobalKind, Linkage, Module, Type};

use crate::names::symbol_name;
use crate::{Data, Format};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// No address is filled in at run time, so constants that hold addresses can be read-only.
    pub is_static: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Code,
    ReadOnly,
    /// Strings that the linker may merge.
    Strings,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    Constructors,
    Destructors,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Section<'a> {
    pub name: Bytes<'a>,
    pub kind: Kind,
    /// The comdat that it belongs to.
    pub group: Option<u32>,
}

impl<'a> Section<'a> {
    /// A member of a comdat has a section to itself, so that the linker can drop it.
    fn standard(module: &Module, prefix: &'static str, kind: Kind, owner: &Global) -> Self {
        let group = owner.comdat.filter(|&comdat| module.comdats[comdat as usize].deduplicates);
        let own = group.map(|_| [prefix.as_bytes(), b".", &symbol_name(owner)].concat());
        Self { name: own.map_or(Cow::Borrowed(prefix.as_bytes()), Cow::Owned), kind, group }
    }

    pub fn of_function(module: &Module, global: &'a Global) -> Self {
        let standard = Self::standard(module, ".text", Kind::Code, global);
        Self { name: global.section.as_deref().map_or(standard.name, Cow::Borrowed), ..standard }
    }

    /// For a function's jump tables.
    pub fn of_tables(module: &Module, global: &Global) -> Self {
        Self::standard(module, ".rodata", Kind::ReadOnly, global)
    }

    pub fn of_constants() -> Self {
        Self { name: Cow::Borrowed(b".rodata"), kind: Kind::ReadOnly, group: None }
    }

    pub fn of_variable(module: &Module, global: &'a Global, data: &Data, options: Options) -> Self {
        let (is_constant, is_zero) =
            (matches!(global.kind, GlobalKind::Variable { is_constant: true }), data.bytes.is_empty());
        let is_string = global.is_unnamed_addr
            && global.linkage == Linkage::Private
            && global.comdat.is_none()
            && variable_align(module, global) == 1
            && matches!(module.types.compound(global.ty), Some(Compound::Array { element: Type::I8, .. }))
            && data.bytes.iter().position(|&byte| byte == 0).unwrap_or(data.bytes.len()) as u64 + 1 == data.size;
        let (prefix, kind) = match global.tls {
            Some(_) if is_zero => (".tbss", Kind::ThreadZeros),
            Some(_) => (".tdata", Kind::ThreadData),
            None if !is_constant && is_zero => (".bss", Kind::Zeros),
            None if !is_constant => (".data", Kind::Data),
            None if !options.is_static && data.relocations.iter().any(|it| it.address.minus.is_none()) => {
                (".data.rel.ro", Kind::Data)
            }
            None if is_string && data.relocations.is_empty() => (".rodata.str1.1", Kind::Strings),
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
            Kind::Strings => Kind::ReadOnly,
            kind => kind,
        };
        Self { name: Cow::Borrowed(name), kind, ..standard }
    }

    pub fn of_initializer(list: &Global, priority: u32) -> Self {
        let (prefix, kind) = if list.name.ends_with(b"ctors") {
            (".init_array", Kind::Constructors)
        } else {
            (".fini_array", Kind::Destructors)
        };
        let name = if priority == 65535 { prefix.to_owned() } else { format!("{prefix}.{priority:05}") };
        Self { name: Cow::Owned(name.into()), kind, group: None }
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
    flags.contains(FunctionFlags::UNWIND_TABLE) || !flags.contains(FunctionFlags::NO_UNWIND)
}
