//! Reads the bitcode of LLVM 14 to 22. A body's block states its length, so it is passed over until it is wanted.
//!
//! Values are numbered in one sequence: the globals, the module's constants, and then in a function its parameters, its
//! constants and its instructions. A constant stays a record until a body uses it.

mod attributes;
mod bit_cursor;
mod calls;
mod codes;
mod constants;
mod debug;
mod debug_records;
mod declarations;
mod function;
mod globals;
mod instructions;
mod memory;
mod metadata;
mod operators;
mod outline;
mod stream;
mod types;
mod values;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use self::attributes::AttributeList;
use self::constants::Constants;
use self::debug_records::PendingRecord;
use self::metadata::Metadata;
pub(crate) use self::outline::Outline;
use self::stream::{BlockHeader, BlockInfo, Stream};
use crate::bundles::Bundles;
use crate::hints::HintCache;
use crate::phis::Phis;
use crate::{Attachment, Body, GlobalId, GlobalKind, Module, Result, Type, Value};

/// What the numbers in a module's bitcode refer to.
#[derive(Default)]
pub(crate) struct Tables<'a> {
    bytes: &'a [u8],
    block_info: BlockInfo,
    types: Vec<Type>,
    attributes: Vec<AttributeList>,
    constants: Constants,
    metadata: Metadata,
    /// What each kind of attachment asks for, by its number.
    attachment_kinds: Vec<Attachment>,
    /// For each global, the table that only its body has, once that has been read.
    function_metadata: Vec<OnceLock<Metadata>>,
    bundle_tags: Vec<Vec<u8>>,
    names: FxHashMap<&'a [u8], GlobalId>,
    /// For each global, where its definition is.
    sources: Vec<Source>,
    /// The blocks whose addresses are taken, sorted. A block's label is its index here.
    labels: Vec<(GlobalId, u32)>,
}

#[derive(Clone, Copy)]
enum Source {
    None,
    Body(BlockHeader),
    /// The number of an initializer or an aliasee.
    Value(u64),
}

impl<'a> Tables<'a> {
    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.names.get(name).copied()
    }

    fn open(&self, header: BlockHeader) -> Stream<'_, 'a> {
        Stream::new(self.bytes, header, &self.block_info)
    }

    /// The number of a function's first value.
    fn first_local(&self) -> usize {
        self.sources.len() + self.constants.len()
    }
}

/// What one of the module's values has become in a body. An entry for an earlier body is stale, so none need be
/// cleared.
#[derive(Clone, Copy, Default)]
struct CachedValue {
    /// What [`Reader::bodies_read`] was.
    generation: u32,
    value: Option<Value>,
}

/// Reads definitions. It keeps its buffers between them.
#[derive(Default)]
pub(crate) struct Reader {
    /// The globals and the module's constants.
    module_values: Vec<CachedValue>,
    bodies_read: u32,
    /// `None` for a constant that is not used yet, and for an instruction that is neither used nor defined.
    locals: Vec<Option<Value>>,
    constants: Constants,
    metadata: Metadata,
    pending_records: Vec<PendingRecord>,
    phis: Phis,
    /// Operands that have been read. They wait here because a constant among them may add operands of its own.
    stack: Vec<Value>,
    keeps_hints: bool,
    hint_cache: HintCache,
}

impl Reader {
    pub fn with_hints() -> Self {
        Self { keeps_hints: true, ..Self::default() }
    }

    pub fn function<'a>(
        &mut self,
        module: &Module<'a>,
        tables: &Tables<'a>,
        id: GlobalId,
        body: &mut Body,
    ) -> Result<()> {
        let Source::Body(header) = tables.sources[id.as_u32() as usize] else { unreachable!("it has a body") };
        self.start(module, tables, body, header.bytes.start).function(id, header)
    }

    pub fn initializer<'a>(
        &mut self,
        module: &Module<'a>,
        tables: &Tables<'a>,
        id: GlobalId,
        body: &mut Body,
    ) -> Result<Value> {
        let Source::Value(number) = tables.sources[id.as_u32() as usize] else { unreachable!("it has a value") };
        let global = &module.globals[id];
        let mut decoder = self.start(module, tables, body, global.at);
        if let GlobalKind::Variable { .. } = global.kind {
            decoder.value_with_type(number, global.ty)
        } else {
            decoder.value_by_number(number)
        }
    }

    /// `at` is the offset of what has the constant.
    pub fn constant<'a>(
        &mut self,
        module: &Module<'a>,
        tables: &Tables<'a>,
        number: u32,
        at: u32,
        body: &mut Body,
    ) -> Result<Value> {
        self.start(module, tables, body, at).value_by_number(number.into())
    }

    fn start<'r, 'a>(
        &'r mut self,
        module: &'r Module<'a>,
        tables: &'r Tables<'a>,
        body: &'r mut Body,
        at: u32,
    ) -> Decoder<'r, 'a> {
        body.clear();
        self.bodies_read += 1;
        self.module_values.resize(tables.first_local(), CachedValue::default());
        self.locals.clear();
        self.constants.clear();
        self.metadata.clear();
        self.phis.incoming.clear();
        self.stack.clear();
        self.pending_records.clear();
        Decoder {
            module,
            tables,
            body,
            buffers: self,
            at,
            owner: 0,
            local_count: 0,
            first_constant: 0,
            max_locals: 0,
            nesting: 0,
            bundles: Bundles::default(),
        }
    }
}

/// Decodes the records of one definition. This module's files define its methods.
struct Decoder<'r, 'a> {
    module: &'r Module<'a>,
    tables: &'r Tables<'a>,
    body: &'r mut Body,
    buffers: &'r mut Reader,
    /// The offset of the record that is being decoded.
    at: u32,
    /// One more than the number of the function, or zero outside one.
    owner: u64,
    /// How many locals have been defined so far.
    local_count: usize,
    /// Where the constants start among the locals.
    first_constant: usize,
    /// How many locals a body of this size could have. It bounds what a forward reference may allocate.
    max_locals: usize,
    nesting: u32,
    /// Those of the next call.
    bundles: Bundles,
}
