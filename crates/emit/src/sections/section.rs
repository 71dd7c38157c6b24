//! What identifies an ELF section: its name, its type and flags, its group and its link order.

use std::borrow::Cow;

use dagr_ir::{Bytes, GlobalId};
use object::elf::*;

use crate::elf_writer::SectionId;

// The types of section that LLVM has added to ELF, for its linker.
pub(crate) const SHT_LLVM_LINKER_OPTIONS: u32 = 0x6fff_4c01;
pub(crate) const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
pub(crate) const SHT_LLVM_DEPENDENT_LIBRARIES: u32 = 0x6fff_4c04;
pub(super) const SHT_LLVM_OFFLOADING: u32 = 0x6fff_4c0b;
pub(super) const SHT_LLVM_LTO: u32 = 0x6fff_4c0c;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Section<'a> {
    pub name: Bytes<'a>,
    pub kind: SectionKind,
    /// The comdat that it belongs to.
    pub group: Option<u32>,
    /// The linker keeps it although nothing refers to it.
    pub is_retained: bool,
    pub link_order: Option<LinkOrder>,
}

impl Section<'_> {
    /// A section that belongs to no one global.
    pub fn shared(name: impl Into<Vec<u8>>, kind: SectionKind) -> Self {
        Self { name: Cow::Owned(name.into()), kind, group: None, is_retained: false, link_order: None }
    }
}

/// With `SHF_LINK_ORDER`, the linker keeps a section for as long as it keeps another, and orders it as it does that
/// one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LinkOrder {
    Global(GlobalId),
    /// One that inline assembly has named.
    Section(SectionId),
    /// The other is not in this object.
    Unlinked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SectionKind {
    Text,
    ReadOnly,
    /// Strings whose characters have this size, which the linker may merge.
    MergeableStrings(u8),
    /// Constants of this size, which the linker may merge.
    MergeableConstants(u8),
    Data,
    Bss,
    ThreadData,
    ThreadBss,
    InitArray,
    FiniArray,
    /// Any other, by its type and its flags.
    Other(u32, u32),
}

impl SectionKind {
    pub const UNLOADED: Self = Self::Other(SHT_PROGBITS, 0);
    pub const UNLOADED_STRINGS: Self = Self::Other(SHT_PROGBITS, SHF_MERGE | SHF_STRINGS);

    /// The kind with this type and these flags, which ask for no merging.
    pub fn from_header(sh_type: u32, flags: u32) -> Self {
        use SectionKind::*;
        let mut named = [Text, ReadOnly, Data, Bss, ThreadData, ThreadBss, InitArray, FiniArray].into_iter();
        named.find(|kind| kind.sh_type() == sh_type && kind.flags() == flags).unwrap_or(Other(sh_type, flags))
    }

    pub fn sh_type(self) -> u32 {
        match self {
            Self::Bss | Self::ThreadBss => SHT_NOBITS,
            Self::InitArray => SHT_INIT_ARRAY,
            Self::FiniArray => SHT_FINI_ARRAY,
            Self::Other(sh_type, _) => sh_type,
            _ => SHT_PROGBITS,
        }
    }

    pub fn flags(self) -> u32 {
        match self {
            Self::Text => SHF_ALLOC | SHF_EXECINSTR,
            Self::ReadOnly => SHF_ALLOC,
            Self::MergeableStrings(_) => SHF_ALLOC | SHF_MERGE | SHF_STRINGS,
            Self::MergeableConstants(_) => SHF_ALLOC | SHF_MERGE,
            Self::Data | Self::Bss | Self::InitArray | Self::FiniArray => SHF_ALLOC | SHF_WRITE,
            Self::ThreadData | Self::ThreadBss => SHF_ALLOC | SHF_WRITE | SHF_TLS,
            Self::Other(_, flags) => flags,
        }
    }

    pub fn with_flag(self, flag: u32) -> Self {
        Self::Other(self.sh_type(), self.flags() | flag)
    }

    /// Whether it holds only zeros, which take no room in the file.
    pub fn is_nobits(self) -> bool {
        self.sh_type() == SHT_NOBITS
    }

    /// The `sh_entsize` of a mergeable section.
    pub fn entry_size(self) -> Option<u8> {
        match self {
            Self::MergeableStrings(size) | Self::MergeableConstants(size) => Some(size),
            Self::Other(_, flags) if flags & SHF_STRINGS != 0 => Some(1),
            _ => None,
        }
    }

    /// What anything in such a section is aligned to.
    pub fn min_align(self) -> u64 {
        self.entry_size().unwrap_or(1).into()
    }
}
