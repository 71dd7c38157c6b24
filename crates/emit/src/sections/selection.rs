//! Section selection: chooses the section of each definition, for objects and assembly alike.

use std::borrow::Cow;

use dagr_ir::{Associated, Compound, Global, GlobalId, GlobalKind};
use dagr_machine::Data;
use object::elf;

use super::alignment::variable_align;
use super::section::{LinkOrder, SHT_LLVM_LTO, SHT_LLVM_OFFLOADING, Section, SectionKind};
use crate::context::Context;
use crate::definition::Structor;
use crate::object_format::AddressTable;
use crate::symbols::symbol_name;

/// Tools read these from the file, and the program does not load them: maps of coverage, and embedded bitcode.
const UNLOADED_SECTIONS: [&[u8]; 6] =
    [b"__llvm_covmap", b"__llvm_covfun", b"__llvm_covdata", b"__llvm_covnames", b".llvmbc", b".llvmcmd"];

const BSS_SECTIONS: [&str; 4] = [".bss", ".sbss", ".lbss", ".gnu.linkonce.b"];

/// So many constant zeros are not worth storing for the sake of their protection, and go in `.bss`.
const HUGE_ZEROS_BYTES: u64 = 1 << 24;

impl<'a> Section<'a> {
    pub fn of_function(context: Context, global: &'a Global) -> Self {
        let standard = Self::standard(context, ".text", SectionKind::Text, global);
        match global.section.as_deref() {
            Some(name) => Self { name: Cow::Borrowed(name), ..standard },
            None => standard,
        }
    }

    pub fn of_jump_tables(context: Context, function: &'a Global) -> Self {
        if context.options.has_far_data {
            return Self::of_function(context, function);
        }
        Self::standard(context, ".rodata", SectionKind::ReadOnly, function)
    }

    pub fn of_lsda(context: Context, function: &Global) -> Self {
        Self::standard(context, ".gcc_except_table", SectionKind::ReadOnly, function)
    }

    /// For the address of the instructions that a tracer may patch. It stays for as long as the function does.
    pub fn of_patch_site(context: Context, id: GlobalId) -> Self {
        let global = &context.module.globals[id];
        let name = global.function().and_then(|function| function.attributes.instrumentation.patch_section);
        let name = name.map_or("__patchable_function_entries", |name| context.module.string(name));
        Self { group: global.comdat, link_order: Some(LinkOrder::Global(id)), ..Self::shared(name, SectionKind::Data) }
    }

    /// For the places of a function's `kcfi` traps.
    pub fn of_type_traps(context: Context, id: GlobalId) -> Self {
        let group = context.module.globals[id].comdat;
        Self { group, link_order: Some(LinkOrder::Global(id)), ..Self::shared(".kcfi_traps", SectionKind::ReadOnly) }
    }

    /// For the words that hold addresses on behalf of code and of exception tables.
    pub fn of_pointers() -> Self {
        Self::shared(".data.rel.ro", SectionKind::Data)
    }

    pub fn of_address_table(table: AddressTable) -> Self {
        Self::shared(table.section, SectionKind::Data)
    }

    pub fn of_constants(size: usize) -> Self {
        Self::shared(format!(".rodata.cst{size}"), SectionKind::MergeableConstants(size as u8))
    }

    pub fn of_debug_info(name: &'static str) -> Self {
        let has_strings = name.trim_end_matches(".dwo").ends_with("_str");
        let kind = if has_strings { SectionKind::UNLOADED_STRINGS } else { SectionKind::UNLOADED };
        Self::shared(name, if name.ends_with(".dwo") { kind.with_flag(object::elf::SHF_EXCLUDE) } else { kind })
    }

    /// For an entry of `llvm.global_ctors` or `llvm.global_dtors`, which is `list`.
    pub fn of_structor(list: &Global, structor: Structor) -> Self {
        let (prefix, kind) = if list.name.ends_with(b"ctors") {
            (".init_array", SectionKind::InitArray)
        } else {
            (".fini_array", SectionKind::FiniArray)
        };
        let name = match structor.priority {
            Structor::DEFAULT_PRIORITY => prefix.to_owned(),
            priority => format!("{prefix}.{priority:05}"),
        };
        Self { group: structor.comdat, ..Self::shared(name, kind) }
    }

    pub fn of_variable(context: Context, global: &'a Global, data: &Data) -> Self {
        if let Some(mergeable) = Self::mergeable(context, global, data) {
            return mergeable;
        }
        let (prefix, kind) = classify(context, global, data);
        if let Some(name) = global.section.as_deref() {
            let standard = Self::standard(context, prefix, kind, global);
            return Self { name: Cow::Borrowed(name), kind: kind_by_name(context, global, data, kind), ..standard };
        }
        if let Some(name) = name_by_pragma(context, global, prefix) {
            return Self { name: Cow::Owned(name.into()), ..Self::standard(context, prefix, kind, global) };
        }
        let large_flag = context.format.large_section_flag;
        if large_flag != 0 && global.is_large_data(context.options.large_data_threshold) {
            let prefix = match prefix {
                ".bss" => ".lbss",
                ".rodata" => ".lrodata",
                _ => ".ldata",
            };
            let kind = SectionKind::Other(kind.sh_type(), kind.flags() | large_flag);
            return Self::standard(context, prefix, kind, global);
        }
        Self::standard(context, prefix, kind, global)
    }

    /// A global that the linker must be able to keep or drop alone has a section to itself.
    fn standard(context: Context, prefix: &'static str, kind: SectionKind, owner: &Global) -> Self {
        let options = context.options;
        let is_split = if owner.function().is_some() { options.function_sections } else { options.data_sections };
        let name = if is_split || is_kept_separately(owner) {
            Cow::Owned([prefix.as_bytes(), b".", &symbol_name(owner)].concat())
        } else {
            Cow::Borrowed(prefix.as_bytes())
        };
        let link_order = owner.associated.map(|associated| match associated {
            Associated::Global(id) if context.module.globals[id].has_section() => LinkOrder::Global(id),
            _ => LinkOrder::Unlinked,
        });
        Self { name, kind, group: owner.comdat, is_retained: owner.is_retained, link_order }
    }

    /// For a constant that may share its address with an equal one.
    fn mergeable(context: Context, global: &Global, data: &Data) -> Option<Self> {
        let has_no_identity = is_constant(global) && global.is_unnamed_addr && global.is_private_to_object();
        let names_section = global.section.is_some() || name_by_pragma(context, global, ".rodata").is_some();
        let has_own_place = is_kept_separately(global) || names_section || global.tls.is_some();
        if !has_no_identity || has_own_place || !data.relocations.is_empty() {
            return None;
        }
        let types = &context.module.types;
        let align = variable_align(context, global);
        if let Some(&Compound::Array { element, .. }) = types.compound(global.ty)
            && let width @ (1 | 2 | 4) = types.size(element)
            && element.is_int()
            && align == width
            && is_null_terminated(data, width)
        {
            let kind = SectionKind::MergeableStrings(width as u8);
            return Some(Self::shared(format!(".rodata.str{width}.{width}"), kind));
        }
        if matches!(data.size, 4 | 8 | 16 | 32) && align <= data.size {
            return Some(Self::of_constants(data.size as usize));
        }
        None
    }
}

fn is_constant(global: &Global) -> bool {
    matches!(global.kind, GlobalKind::Variable { is_constant: true })
}

/// Whether the linker has a rule of its own for keeping the global.
fn is_kept_separately(global: &Global) -> bool {
    global.comdat.is_some() || global.is_retained || global.associated.is_some()
}

/// Whether the last character is the only zero.
fn is_null_terminated(data: &Data, character_size: u64) -> bool {
    let characters = data.bytes.chunks(character_size as usize);
    let length = characters.take_while(|character| character.iter().any(|&byte| byte != 0)).count() as u64;
    (length + 1) * character_size == data.size
}

/// The standard section for a variable, and its kind.
fn classify(context: Context, global: &Global, data: &Data) -> (&'static str, SectionKind) {
    let is_zero = data.bytes.is_empty();
    if global.tls.is_some() {
        return if is_zero { (".tbss", SectionKind::ThreadBss) } else { (".tdata", SectionKind::ThreadData) };
    }
    let is_huge = data.size >= HUGE_ZEROS_BYTES && global.section.is_none();
    if is_zero && (!is_constant(global) || is_huge) {
        return (".bss", SectionKind::Bss);
    }
    if !is_constant(global) {
        return (".data", SectionKind::Data);
    }
    let holds_addresses = data.relocations.iter().any(|relocation| relocation.address.minus.is_none());
    if holds_addresses && !context.options.is_static {
        return (".data.rel.ro", SectionKind::Data);
    }
    (".rodata", SectionKind::ReadOnly)
}

/// The section that `#pragma clang section` puts in the place of a standard one.
fn name_by_pragma<'a>(context: Context<'a>, global: &Global, standard: &str) -> Option<&'a str> {
    let names = global.section_names.as_deref()?;
    let name = match standard {
        ".bss" => names.bss,
        ".data" => names.data,
        ".rodata" => names.rodata,
        ".data.rel.ro" => names.relro,
        _ => None,
    };
    Some(context.module.string(name?))
}

/// The kind of the section that a variable names. `standard` is that of the section which it would have otherwise.
fn kind_by_name(context: Context, global: &Global, data: &Data, standard: SectionKind) -> SectionKind {
    let name = global.section.as_deref().unwrap_or_default();
    let is_bss = BSS_SECTIONS.iter().any(|section| global.is_in_section(section));
    let kind = if global.is_in_section(".init_array") {
        SectionKind::InitArray
    } else if global.is_in_section(".fini_array") {
        SectionKind::FiniArray
    } else if global.is_in_section(".preinit_array") {
        SectionKind::Data
    } else if UNLOADED_SECTIONS.contains(&name) {
        SectionKind::UNLOADED
    } else {
        match standard {
            SectionKind::ReadOnly if data.bytes.is_empty() && is_bss => SectionKind::Bss,
            SectionKind::Bss if !is_bss => SectionKind::Data,
            SectionKind::ThreadBss if !global.is_in_section(".tbss") => SectionKind::ThreadData,
            _ => standard,
        }
    };
    let sh_type = if name.starts_with(b".note") {
        elf::SHT_NOTE
    } else if global.is_in_section(".preinit_array") {
        elf::SHT_PREINIT_ARRAY
    } else if global.is_in_section(".llvm.offloading") {
        SHT_LLVM_OFFLOADING
    } else if name == b".llvm.lto" {
        SHT_LLVM_LTO
    } else {
        kind.sh_type()
    };
    let flags = if global.is_excluded {
        elf::SHF_EXCLUDE
    } else if global.is_marked_large() {
        kind.flags() | context.format.large_section_flag
    } else {
        kind.flags()
    };
    if sh_type == kind.sh_type() && flags == kind.flags() { kind } else { SectionKind::Other(sh_type, flags) }
}
