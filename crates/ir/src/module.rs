//! The declarations of a module.

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Align, Convention, FunctionAttributes, Intrinsic, ParamAttributes, Span, Type, Types};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// Names and strings are bytes, borrowed from the input unless they had escapes.
pub type Bytes<'a> = Cow<'a, [u8]>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    /// `weak`, `linkonce`, and their `_odr` forms.
    Weak,
    Common,
    Appending,
    ExternWeak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// From the most general to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// For a global that has only a number, the digits.
    pub name: Bytes<'a>,
    pub is_numbered: bool,
    pub at: u32,
    pub kind: GlobalKind<'a>,
    /// The type of the function, or of the variable's contents.
    pub ty: Type,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub is_dso_local: bool,
    /// Its address means nothing, so it may be merged with an equal constant.
    pub is_unnamed_addr: bool,
    pub tls: Option<TlsModel>,
    pub align: Option<Align>,
    pub section: Option<Bytes<'a>>,
    /// An index into [`Module::comdats`].
    pub comdat: Option<u32>,
    /// Where the body, the initializer or the aliasee is in the input. A declaration has none.
    pub definition: Option<Span>,
    /// A clause that changes the output in a way that dagr does not implement, and its offset.
    pub unsupported: Option<(&'static str, u32)>,
}

#[derive(Clone, Debug)]
pub enum GlobalKind<'a> {
    Variable { is_constant: bool },
    Function(Function<'a>),
    Alias,
    IFunc,
}

#[derive(Clone, Debug, Default)]
pub struct Function<'a> {
    pub convention: Convention,
    pub attributes: FunctionAttributes<'a>,
    pub result: ParamAttributes,
    /// In [`Module::params`].
    pub params: Span,
    pub intrinsic: Option<Intrinsic>,
}

#[derive(Clone, Debug)]
pub struct Comdat<'a> {
    pub name: Bytes<'a>,
    /// False for `nodeduplicate`, whose members are only kept or dropped together.
    pub deduplicates: bool,
}

/// An entry of `!llvm.module.flags` whose value is a number.
#[derive(Clone, Debug)]
pub struct ModuleFlag<'a> {
    pub name: Bytes<'a>,
    pub value: i64,
    pub at: u32,
}

pub struct Module<'a> {
    pub source_filename: Option<Bytes<'a>>,
    pub types: Types,
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    pub params: Vec<ParamAttributes>,
    pub comdats: Vec<Comdat<'a>>,
    pub flags: Vec<ModuleFlag<'a>>,
    /// Each line of module-level assembly, with its offset.
    pub assembly: Vec<(Bytes<'a>, u32)>,
    pub(crate) text: crate::text::Tables<'a>,
}

impl<'a> Global<'a> {
    #[inline]
    pub fn function(&self) -> Option<&Function<'a>> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Whether this module's output holds its definition.
    pub fn is_emitted(&self) -> bool {
        self.definition.is_some() && self.linkage != Linkage::AvailableExternally
    }

    /// Whether no other object file can name it.
    pub fn is_private_to_object(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    /// Whether it is sure to be in the same executable or shared library as this module.
    pub fn is_local(&self) -> bool {
        self.linkage != Linkage::ExternWeak
            && (self.is_dso_local || self.is_private_to_object() || self.visibility != Visibility::Default)
    }

    pub fn display_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }
}

impl Module<'_> {
    pub fn flag(&self, name: &str) -> Option<&ModuleFlag<'_>> {
        self.flags.iter().find(|flag| *flag.name == *name.as_bytes())
    }

    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.text.global_named(name)
    }

    /// For each label, the function that its block is in.
    pub fn label_owners(&self) -> impl ExactSizeIterator<Item = GlobalId> {
        self.text.labels.iter().map(|label| label.0)
    }

    /// The word of the input that starts at `offset`, for a message.
    pub fn word_at(&self, offset: u32) -> Cow<'_, str> {
        self.text.word_at(offset)
    }
}
