//! Chooses the section and the alignment of each definition, for objects and assembly alike.

use std::borrow::Cow;

use dagr_ir::{Associated, Bytes, Compound, FunctionFlags, Global, GlobalId, GlobalKind, Module};
use object::elf;

use crate::names::symbol_name;
use crate::{Context, DEFAULT_PRIORITY, Data, Initializer, ObjectFormat};

/// The types of section that LLVM has added to ELF, for its linker.
pub(crate) const SHT_LLVM_LINKER_OPTIONS: u32 = 0x6fff_4c01;
pub(crate) const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
pub(crate) const SHT_LLVM_DEPENDENT_LIBRARIES: u32 = 0x6fff_4c04;
const SHT_LLVM_OFFLOADING: u32 = 0x6fff_4c0b;
const SHT_LLVM_LTO: u32 = 0x6fff_4c0c;

/// Tools read these from the file, and the program does not load them: maps of coverage, and embedded bitcode.
const UNLOADED_SECTIONS: [&[u8]; 6] =
    [b"__llvm_covmap", b"__llvm_covfun", b"__llvm_covdata", b"__llvm_covnames", b".llvmbc", b".llvmcmd"];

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
    /// Any other, by its type and its flags.
    Other(u32, u32),
}

impl Kind {
    pub const PLAIN: [Self; 8] = {
        use Kind::*;
        [Code, ReadOnly, Data, Zeros, ThreadData, ThreadZeros, Constructors, Destructors]
    };

    pub const UNLOADED: Self = Self::Other(object::elf::SHT_PROGBITS, 0);
    pub const UNLOADED_STRINGS: Self =
        Self::Other(object::elf::SHT_PROGBITS, object::elf::SHF_MERGE | object::elf::SHF_STRINGS);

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
        match self {
            Self::Strings(size) | Self::Constants(size) => Some(size),
            Self::Other(_, flags) if flags & elf::SHF_STRINGS != 0 => Some(1),
            _ => None,
        }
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
    pub link_order: Option<LinkOrder>,
}

/// With `SHF_LINK_ORDER`, the linker keeps a section for as long as it keeps another, and orders it as it does that one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LinkOrder {
    Global(GlobalId),
    /// One that inline assembly has named.
    Section(object::write::SectionId),
    /// The other is not in this object.
    Unlinked,
}

impl<'a> Section<'a> {
    pub fn shared(name: impl Into<Vec<u8>>, kind: Kind) -> Self {
        Self { name: Cow::Owned(name.into()), kind, group: None, is_retained: false, link_order: None }
    }

    /// A global that the linker must be able to keep or drop alone has a section to itself.
    fn standard(Context { module, options, .. }: Context, prefix: &'static str, kind: Kind, owner: &Global) -> Self {
        let is_split = if owner.function().is_some() { options.function_sections } else { options.data_sections };
        let name = if is_split || is_kept_separately(owner) {
            Cow::Owned([prefix.as_bytes(), b".", &symbol_name(owner)].concat())
        } else {
            Cow::Borrowed(prefix.as_bytes())
        };
        let link_order = owner.associated.map(|associated| match associated {
            Associated::Global(id) if module.globals[id].has_section() => LinkOrder::Global(id),
            _ => LinkOrder::Unlinked,
        });
        Self { name, kind, group: owner.comdat, is_retained: owner.is_retained, link_order }
    }

    pub fn of_debug_info(name: &'static str) -> Self {
        Self::shared(name, if name.ends_with("_str") { Kind::UNLOADED_STRINGS } else { Kind::UNLOADED })
    }

    pub fn of_handlers(context: Context, global: &Global) -> Self {
        Self::standard(context, ".gcc_except_table", Kind::ReadOnly, global)
    }

    /// For the addresses that the tables for exceptions refer to.
    pub fn of_pointers() -> Self {
        Self::shared(".data.rel.ro", Kind::Data)
    }

    pub fn of_function(context: Context, global: &'a Global) -> Self {
        let standard = Self::standard(context, ".text", Kind::Code, global);
        Self { name: global.section.as_deref().map_or(standard.name, Cow::Borrowed), ..standard }
    }

    /// For a function's jump tables.
    pub fn of_tables(context: Context, global: &Global) -> Self {
        Self::standard(context, ".rodata", Kind::ReadOnly, global)
    }

    pub fn of_constants(size: usize) -> Self {
        Self::shared(format!(".rodata.cst{size}"), Kind::Constants(size as u8))
    }

    pub fn of_variable(context: Context, global: &'a Global, data: &Data) -> Self {
        let Context { format, module, options, .. } = context;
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
            // So many zeros are not worth storing for the sake of their protection.
            None if is_zero && data.size >= 1 << 24 && global.section.is_none() => (".bss", Kind::Zeros),
            None if !options.is_static && data.relocations.iter().any(|it| it.address.minus.is_none()) => {
                (".data.rel.ro", Kind::Data)
            }
            None => (".rodata", Kind::ReadOnly),
        };
        if format.far_flag != 0 && global.is_large_data(options.reach) && global.section.is_none() {
            let prefix = [(".bss", ".lbss"), (".rodata", ".lrodata")].into_iter().find(|it| it.0 == prefix);
            let kind = Kind::Other(kind.type_and_flags().0, kind.type_and_flags().1 | format.far_flag);
            return Self::standard(context, prefix.map_or(".ldata", |it| it.1), kind, global);
        }
        let standard = Self::standard(context, prefix, kind, global);
        let Some(name) = global.section.as_deref() else { return standard };
        Self { name: Cow::Borrowed(name), kind: Self::kind_by_name(format, global, kind, is_zero), ..standard }
    }

    /// The kind of the section that a variable names. `usual` is that of the section which it would have otherwise.
    fn kind_by_name(format: &ObjectFormat, global: &Global, usual: Kind, is_zero: bool) -> Kind {
        let name = global.section.as_deref().unwrap_or_default();
        let is_bss = [".bss", ".sbss", ".lbss", ".gnu.linkonce.b"].iter().any(|it| global.is_in_section(it));
        let kind = match usual {
            _ if global.is_in_section(".init_array") => Kind::Constructors,
            _ if global.is_in_section(".fini_array") => Kind::Destructors,
            _ if global.is_in_section(".preinit_array") => Kind::Data,
            _ if UNLOADED_SECTIONS.contains(&name) => Kind::UNLOADED,
            Kind::ReadOnly if is_zero && is_bss => Kind::Zeros,
            Kind::Zeros if !is_bss => Kind::Data,
            Kind::ThreadZeros if !global.is_in_section(".tbss") => Kind::ThreadData,
            _ => usual,
        };
        let (usual_type, usual_flags) = kind.type_and_flags();
        let sh_type = match name {
            _ if name.starts_with(b".note") => elf::SHT_NOTE,
            _ if global.is_in_section(".preinit_array") => elf::SHT_PREINIT_ARRAY,
            _ if global.is_in_section(".llvm.offloading") => SHT_LLVM_OFFLOADING,
            b".llvm.lto" => SHT_LLVM_LTO,
            _ => usual_type,
        };
        let flags = if global.is_excluded {
            elf::SHF_EXCLUDE
        } else if global.is_marked_large() {
            usual_flags | format.far_flag
        } else {
            usual_flags
        };
        if (sh_type, flags) == (usual_type, usual_flags) { kind } else { Kind::Other(sh_type, flags) }
    }

    /// For a constant that may share its address with an equal one.
    fn merged(module: &Module, global: &Global, data: &Data) -> Option<Self> {
        let is_alone = is_kept_separately(global) || global.section.is_some() || global.tls.is_some();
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

    pub fn of_initializer(list: &Global, Initializer { priority, comdat, .. }: Initializer) -> Self {
        let (prefix, kind) = if list.name.ends_with(b"ctors") {
            (".init_array", Kind::Constructors)
        } else {
            (".fini_array", Kind::Destructors)
        };
        let name = if priority == DEFAULT_PRIORITY { prefix.to_owned() } else { format!("{prefix}.{priority:05}") };
        Self { group: comdat, ..Self::shared(name, kind) }
    }
}

/// Whether the linker has a rule of its own for keeping the global.
fn is_kept_separately(global: &Global) -> bool {
    global.comdat.is_some() || global.is_retained || global.associated.is_some()
}

/// An empty variable takes a byte, so that it has an address of its own. In a named section it takes none, because
/// programs read such a section as an array.
pub(crate) fn stored_size(global: &Global, data: &Data) -> u64 {
    if global.section.is_some() { data.size } else { data.size.max(1) }
}

pub(crate) fn variable_align(module: &Module, global: &Global) -> u64 {
    let layout = module.types.layout(global.ty).expect("a variable has a size");
    // The x86-64 ABI promises this much of a large array, and other code may rely on it.
    let usual = if layout.size >= 16 && global.section.is_none() { 16 } else { 1 };
    global.align.map_or(u64::from(layout.align).max(usual), |align| align.bytes())
}

pub(crate) fn function_align(format: &ObjectFormat, global: &Global) -> u64 {
    let prefers_size = global.function().is_some_and(|it| it.attributes.flags.contains(FunctionFlags::PREFERS_SIZE));
    global
        .align
        .map_or(1, |align| align.bytes())
        .max(if prefers_size { format.min_function_align } else { format.function_align }.into())
}

pub(crate) fn needs_unwind_table(module: &Module, global: &Global) -> bool {
    let flags = global.function().map(|function| function.attributes.flags).unwrap_or_default();
    module.has_debug_info()
        || personality(global).is_some()
        || flags.contains(FunctionFlags::UNWIND_TABLE)
        || !flags.contains(FunctionFlags::NO_UNWIND)
}

pub(crate) fn personality(global: &Global) -> Option<dagr_ir::GlobalId> {
    global.function()?.personality
}
