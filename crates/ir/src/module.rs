//! A module: its types, its global values, and the tables from which their definitions are read on demand.

use std::sync::{Arc, OnceLock};

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::hints::HintTables;
use crate::{
    Body, Bytes, DataLayout, FunctionHints, Global, GlobalId, GlobalKind, Linkage, Location, ModuleDebug, Op,
    ParamAttributes, Result, Types, UnsupportedOp, refuse,
};

#[derive(Clone, Debug)]
pub struct Comdat<'a> {
    pub name: Bytes<'a>,
    /// False for `nodeduplicate`, whose members are only kept or dropped together.
    pub deduplicates: bool,
}

/// An entry of `!llvm.module.flags`. One whose value is a string has the value 1.
#[derive(Clone, Debug)]
pub struct ModuleFlag<'a> {
    pub name: Bytes<'a>,
    pub value: i64,
    pub text: Option<Bytes<'a>>,
    /// What linking does with two flags of this name.
    pub(crate) behavior: i64,
    pub at: u32,
}

/// The strings of named metadata that are passed on in the object.
#[derive(Clone, Debug, Default)]
pub struct LinkerNotes<'a> {
    pub dependent_libraries: Vec<Bytes<'a>>,
    /// Each key is followed by its value.
    pub options: Vec<Bytes<'a>>,
    /// The commands that made the module.
    pub command_lines: Vec<Bytes<'a>>,
}

/// A clone shares what is large and never changes, so that an optimizer can have declarations of its own to edit.
#[derive(Clone)]
pub struct Module<'a> {
    /// The target triple, with its offset.
    pub triple: Option<(Bytes<'a>, u32)>,
    pub source_filename: Option<Bytes<'a>>,
    pub types: Types,
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    pub params: Vec<ParamAttributes>,
    pub comdats: Vec<Comdat<'a>>,
    pub flags: Vec<ModuleFlag<'a>>,
    /// Each line of module-level assembly, with its offset.
    pub assembly: Vec<(Bytes<'a>, u32)>,
    pub debug: ModuleDebug,
    pub linker_notes: LinkerNotes<'a>,
    pub(crate) text: crate::text::Tables<'a>,
    pub(crate) bitcode: Option<Arc<crate::bitcode::Tables<'a>>>,
    pub(crate) built: Option<crate::built::Built>,
    /// The definitions that are not in the input. An initializer is the last value of its body.
    pub(crate) built_bodies: SecondaryMap<GlobalId, Option<Arc<Body>>>,
    /// For each label, the function that its block is in.
    pub(crate) label_owners: Vec<GlobalId>,
    pub(crate) strings: boxcar::Vec<Box<str>>,
    /// These two are made when they are first needed.
    pub(crate) hint_tables: OnceLock<Arc<HintTables>>,
    pub(crate) inlined_calls: OnceLock<Box<boxcar::Vec<Location>>>,
    /// The string attributes read so far that LLVM 22 gives no meaning, in any order.
    pub unknown_attributes: boxcar::Vec<Box<str>>,
}

impl Module<'_> {
    pub fn flag(&self, name: &str) -> Option<&ModuleFlag<'_>> {
        self.flags.iter().find(|flag| *flag.name == *name.as_bytes())
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.flag(flag).is_some_and(|flag| flag.value != 0)
    }

    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        match (&self.built, &self.bitcode) {
            (Some(built), _) => built.names.get(name).copied(),
            (_, Some(bitcode)) => bitcode.global_named(name),
            _ => self.text.global_named(name),
        }
    }

    /// Whether the program may use a definition that does something else than this module's, or the module has none.
    pub fn may_be_replaced(&self, id: GlobalId) -> bool {
        let global = &self.globals[id];
        let is_overridable = match global.linkage {
            Linkage::Weak => !global.is_odr,
            Linkage::Common | Linkage::Appending | Linkage::ExternWeak => true,
            Linkage::External | Linkage::Private | Linkage::Internal | Linkage::AvailableExternally => false,
        };
        let is_interposable = !global.is_local() && self.is_set("SemanticInterposition");
        global.definition.is_none() || global.is_externally_initialized || is_overridable || is_interposable
    }

    /// Whether the program uses this very definition. An equivalent one may have been optimized otherwise, and so may
    /// do what this one does not.
    pub fn is_exact(&self, id: GlobalId) -> bool {
        !matches!(self.globals[id].linkage, Linkage::Weak | Linkage::AvailableExternally) && !self.may_be_replaced(id)
    }

    /// Refuses a module that is right only after one of the passes that LLVM runs with its optimizer.
    pub fn check_needs_no_llvm_pass(&self) -> Result<()> {
        for global in self.globals.values() {
            let Some(function) = global.function() else { continue };
            let hints = if global.definition.is_some() { function.attributes.hints } else { FunctionHints::empty() };
            let what = if hints.contains(FunctionHints::COROUTINE) || global.name.starts_with(b"llvm.coro.") {
                "a coroutine"
            } else if hints.contains(FunctionHints::SANITIZED) {
                "code for a sanitizer"
            } else if global.name.starts_with(b"llvm.instrprof.") {
                "code for profiling"
            } else {
                continue;
            };
            refuse!(global.at, "optimizing {what}, which needs a pass of LLVM's,");
        }
        if self.debug.asks_for_gcov {
            refuse!(0, "optimizing code for profiling, which needs a pass of LLVM's,");
        }
        Ok(())
    }

    /// For each label, the function that its block is in.
    pub fn label_owners(&self) -> impl ExactSizeIterator<Item = GlobalId> {
        self.label_owners.iter().copied()
    }

    /// The constant for `dso_local_equivalent`, which is supported only where it is the global itself.
    pub(crate) fn local_equivalent(&self, id: GlobalId) -> Op {
        let is_local = self.globals.get(id).is_some_and(Global::is_local);
        if is_local { Op::Global(id) } else { Op::Unsupported(UnsupportedOp::LocalEquivalent) }
    }

    /// A string that an attribute holds, by its number.
    pub fn string(&self, number: u32) -> &str {
        &self.strings[number as usize]
    }

    /// Stores a string, and returns its number.
    pub fn keep_string(&self, text: &[u8]) -> u32 {
        self.strings.push(String::from_utf8_lossy(text).into()) as u32
    }

    /// Refuses a target whose layout is not the one in which the module's types have been laid out.
    pub fn check_data_layout(&self, target: DataLayout) -> Result<()> {
        if self.types.data_layout != target {
            let at = self.triple.as_ref().map_or(0, |&(_, at)| at);
            refuse!(at, "compiling a module for a target with another data layout than its own");
        }
        Ok(())
    }

    pub fn is_bitcode(&self) -> bool {
        self.bitcode.is_some()
    }

    pub(crate) fn empty(data_layout: DataLayout) -> Self {
        Self {
            triple: None,
            source_filename: None,
            types: Types::new(data_layout),
            globals: PrimaryMap::new(),
            params: Vec::new(),
            comdats: Vec::new(),
            flags: Vec::new(),
            assembly: Vec::new(),
            debug: Default::default(),
            linker_notes: Default::default(),
            text: Default::default(),
            bitcode: None,
            built: None,
            built_bodies: SecondaryMap::new(),
            label_owners: Vec::new(),
            strings: boxcar::Vec::new(),
            hint_tables: OnceLock::new(),
            inlined_calls: OnceLock::new(),
            unknown_attributes: boxcar::Vec::new(),
        }
    }

    /// The order in which globals are written, which is the same however the input mixed their kinds.
    pub fn in_order(&self) -> Vec<GlobalId> {
        let mut order: Vec<_> = self.globals.keys().collect();
        order.sort_by_key(|&id| match self.globals[id].kind {
            GlobalKind::Variable { .. } => 0,
            GlobalKind::Function(_) => 1,
            GlobalKind::Alias => 2,
            GlobalKind::IFunc => 3,
        });
        order
    }
}
