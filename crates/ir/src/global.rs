//! Global values: the declarations of functions, variables, aliases and ifuncs.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::{
    Align, Convention, FunctionAttributes, GlobalId, Intrinsic, Module, ParamAttributes, Result, SectionNames, Span,
    Type, fail, refuse,
};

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

/// The operand of `!associated`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Associated {
    Global(GlobalId),
    /// An optimizer has deleted the global.
    Deleted,
}

#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// For a global that has only a number, the digits.
    pub name: Bytes<'a>,
    pub is_numbered: bool,
    /// Its offset in the input.
    pub at: u32,
    pub kind: GlobalKind,
    /// The type of the function, or of the variable's contents.
    pub ty: Type,
    /// The size of its type in bytes, or zero if that has none.
    pub size: u64,
    pub address_space: u32,
    pub linkage: Linkage,
    /// For weak linkage: all the definitions among which the linker chooses are equivalent.
    pub is_odr: bool,
    /// For weak linkage: `linkonce`, so every module that needs it has it.
    pub is_link_once: bool,
    /// Something else may write it before the program starts.
    pub is_externally_initialized: bool,
    pub visibility: Visibility,
    pub is_dso_local: bool,
    /// Its address means nothing, so it may be merged with an equal constant.
    pub is_unnamed_addr: bool,
    /// This module may compare its address with another.
    pub is_address_significant: bool,
    /// Whether it may be beyond 2 GiB from the code, where its own declaration settles that.
    pub(crate) is_large: Option<bool>,
    /// It is listed in `llvm.used`, so the linker must not drop it.
    pub is_retained: bool,
    /// The linker leaves its section out of the program.
    pub is_excluded: bool,
    /// The linker keeps it for as long as it keeps this other global.
    pub associated: Option<Associated>,
    /// What UBSan wants before a function's entry. Bitcode has it in the body, so it is set once that has been read.
    pub(crate) signature_words: OnceLock<Vec<u32>>,
    /// The same for `kcfi`.
    pub(crate) type_hash: OnceLock<u32>,
    /// For an alias of a number, that number. The readers put it in place of the alias.
    pub absolute_address: Option<i64>,
    pub tls: Option<TlsModel>,
    pub align: Option<Align>,
    pub section: Option<Bytes<'a>>,
    /// For a variable that names no section.
    pub section_names: Option<Box<SectionNames>>,
    /// An index into [`Module::comdats`].
    pub comdat: Option<u32>,
    /// Where the body, the initializer or the aliasee is in the input. A declaration has none.
    pub definition: Option<Span>,
    /// A clause that changes the output in a way that dagr does not implement, and its offset.
    pub unsupported: Option<(&'static str, u32)>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "most globals are functions")]
pub enum GlobalKind {
    Variable { is_constant: bool },
    Function(Function),
    Alias,
    IFunc,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub convention: Convention,
    pub attributes: FunctionAttributes,
    pub result: ParamAttributes,
    /// In [`Module::params`].
    pub params: Span,
    pub intrinsic: Option<Intrinsic>,
    /// The function that the unwinder asks about its landing pads.
    pub personality: Option<GlobalId>,
    /// It says `personality ptr null`, which allows it an invoke that nothing will unwind through.
    pub has_null_personality: bool,
    /// The constant that goes just before its entry.
    pub prefix_data: Option<ConstantSource>,
    /// The constant that goes at its entry, and is run as its first instructions.
    pub prologue_data: Option<ConstantSource>,
}

/// Where [`Reader::constant`](crate::Reader::constant) finds a constant: its offset in text, or its number in bitcode.
#[derive(Clone, Copy, Debug)]
pub struct ConstantSource(pub(crate) u32);

impl Function {
    pub fn entry_data(&self) -> impl Iterator<Item = ConstantSource> {
        self.prefix_data.into_iter().chain(self.prologue_data)
    }
}

impl<'a> Global<'a> {
    #[inline]
    pub fn function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Whether this module's output holds its definition.
    pub fn is_emitted(&self) -> bool {
        self.definition.is_some() && self.linkage != Linkage::AvailableExternally
    }

    /// Whether it is a function whose code is in this module's output, so that its blocks have addresses.
    pub(crate) fn is_emitted_function(&self) -> bool {
        self.function().is_some() && self.is_emitted()
    }

    /// Whether this module's output holds it in a section. The linker places a common symbol.
    pub fn has_section(&self) -> bool {
        self.is_emitted() && (self.linkage != Linkage::Common || self.tls.is_some())
    }

    /// Whether no other object file can name it.
    pub fn is_private_to_object(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    /// Whether it may be left out of the output if nothing in the module refers to it.
    pub fn is_discardable(&self) -> bool {
        let is_unneeded_elsewhere =
            self.is_private_to_object() || self.is_link_once || self.linkage == Linkage::AvailableExternally;
        is_unneeded_elsewhere && !self.is_retained
    }

    /// Whether it is sure to be in the same executable or shared library as this module.
    pub fn is_local(&self) -> bool {
        self.linkage != Linkage::ExternWeak
            && (self.is_dso_local || self.is_private_to_object() || self.visibility != Visibility::Default)
    }

    /// Whether it is a `dso_local` definition that a shared library exports. The linker assumes that another library
    /// may replace such a symbol, and rejects code that refers to it by its distance.
    pub fn is_exported_dso_local(&self) -> bool {
        self.is_dso_local && self.visibility == Visibility::Default && !self.is_private_to_object() && self.is_emitted()
    }

    /// Whether code in a shared library names it by a local alias. That takes a definition which the linker cannot drop
    /// in favour of another.
    pub fn binds_through_local_alias(&self) -> bool {
        self.is_exported_dso_local()
            && self.linkage == Linkage::External
            && self.comdat.is_none()
            && self.tls.is_none()
            && matches!(self.kind, GlobalKind::Variable { .. } | GlobalKind::Function(_))
    }

    /// The hash that `kcfi` wants before a function's entry. Its body must have been read.
    pub fn type_hash(&self) -> Option<u32> {
        self.type_hash.get().copied()
    }

    /// The words that UBSan wants before a function's entry. Its body must have been read.
    pub fn signature_words(&self) -> &[u32] {
        self.signature_words.get().map_or(&[], Vec::as_slice)
    }

    /// Whether its section is named `prefix`, or that followed by a dot and anything.
    pub fn is_in_section(&self, prefix: &str) -> bool {
        let rest = self.section.as_deref().and_then(|name| name.strip_prefix(prefix.as_bytes()));
        matches!(rest, Some([] | [b'.', ..]))
    }

    /// Whether it may be beyond 2 GiB from the code, in a code model that puts variables larger than `reach` there.
    pub fn is_large_data(&self, reach: u64) -> bool {
        let is_too_big = reach == 0 || self.size > reach || self.size == 0 && reach != u64::MAX;
        self.is_large.unwrap_or(is_too_big) && self.function().is_none() && self.tls.is_none()
    }

    /// Whether its code model or the name of its section puts it among the large data, whatever its size.
    pub fn is_marked_large(&self) -> bool {
        self.is_large == Some(true) && self.tls.is_none()
    }

    pub fn display_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }

    pub fn check_linkage(&self) -> Result<()> {
        if self.definition.is_none() && !matches!(self.linkage, Linkage::External | Linkage::ExternWeak) {
            fail!(self.at, "a declaration must be `external` or `extern_weak`");
        }
        Ok(())
    }

    /// Notes the garbage collector of a function. Those that work with statepoints need nothing more than those.
    pub(crate) fn set_collector(&mut self, name: &[u8], at: u32) {
        if !matches!(name, b"statepoint-example" | b"coreclr") {
            self.unsupported = Some(("a garbage collector that does not use statepoints", at));
        }
    }

    /// Applies the attributes of a variable. They do not matter to a declaration.
    pub(crate) fn set_variable_attributes(&mut self, module: &Module, attributes: &FunctionAttributes) -> Result<()> {
        if let Some((name, at)) = attributes.unsupported
            && self.definition.is_some()
        {
            refuse!(at, "the attribute `{}` on a variable", module.string(name));
        }
        if attributes.sections != SectionNames::default() {
            self.section_names = Some(Box::new(attributes.sections));
        }
        Ok(())
    }

    /// Checks a function that a `blockaddress` names. The blocks of one that is emitted elsewhere have no addresses
    /// here.
    pub(crate) fn check_block_address(&self, at: u32) -> Result<()> {
        if self.linkage == Linkage::AvailableExternally {
            refuse!(at, "`blockaddress` in an `available_externally` function");
        }
        Ok(())
    }

    /// An external declaration, for a reader to fill in.
    pub(crate) fn new(name: Bytes<'a>, is_numbered: bool, at: u32) -> Result<Self> {
        if name.is_empty() || name.contains(&0) {
            fail!(at, "a global's name cannot be empty, or hold a zero byte");
        }
        Ok(Self {
            name,
            is_numbered,
            at,
            kind: GlobalKind::Alias,
            ty: Type::VOID,
            size: 0,
            address_space: 0,
            linkage: Linkage::External,
            is_odr: false,
            is_link_once: false,
            is_externally_initialized: false,
            visibility: Visibility::Default,
            is_dso_local: false,
            is_unnamed_addr: false,
            is_address_significant: true,
            is_large: None,
            is_retained: false,
            is_excluded: false,
            associated: None,
            signature_words: OnceLock::new(),
            type_hash: OnceLock::new(),
            absolute_address: None,
            tls: None,
            align: None,
            section: None,
            section_names: None,
            comdat: None,
            definition: None,
            unsupported: None,
        })
    }
}
