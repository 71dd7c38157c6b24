//! A module: its types, its global values, and the tables from which their definitions are read on demand.

use cranelift_entity::PrimaryMap;

use crate::{
    Bytes, DataLayout, Global, GlobalId, GlobalKind, LinkerNotes, ModuleDebug, Op, ParamAttributes, Result, Types,
    UnsupportedOp, refuse,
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
    pub at: u32,
}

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
    pub(crate) bitcode: Option<crate::bitcode::Tables<'a>>,
    pub(crate) built: Option<crate::built::Built>,
    /// For each label, the function that its block is in.
    pub(crate) label_owners: Vec<GlobalId>,
    pub(crate) strings: boxcar::Vec<Box<str>>,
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
    pub(crate) fn keep_string(&self, text: &[u8]) -> u32 {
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
            label_owners: Vec::new(),
            strings: boxcar::Vec::new(),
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
