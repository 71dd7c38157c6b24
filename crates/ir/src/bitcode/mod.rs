//! Reads the bitcode of LLVM 14 to 22. A body's block states its length, so it is passed over until it is wanted.
//!
//! Values are numbered in one sequence: the globals, the module's constants, and then in a function its parameters, its
//! constants and its instructions. A constant stays a record until a body uses it.

mod attributes;
mod calls;
mod constants;
mod debug;
mod function;
mod globals;
mod instructions;
mod metadata;
mod outline;
mod stream;
mod types;

use rustc_hash::FxHashMap;

use self::attributes::AttributeList;
use self::constants::Constants;
use self::metadata::Metadata;
pub(crate) use self::outline::Outline;
use self::stream::{Defaults, Place, Stream};
use crate::phis::Phis;
use crate::{Body, GlobalId, Module, Result, Span, Type, Value};

/// The kinds of block.
mod block {
    pub const DEFAULTS: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRINGS: u32 = 23;
}

/// What the numbers in a module's bitcode refer to.
#[derive(Default)]
pub(crate) struct Tables<'a> {
    bytes: &'a [u8],
    defaults: Defaults,
    types: Vec<Type>,
    attributes: Vec<AttributeList>,
    constants: Constants,
    metadata: Metadata,
    /// What each kind of attachment asks for, by its number.
    attachment_kinds: Vec<crate::Attachment>,
    /// For each global, the table that only its body has, once that has been read.
    own_metadata: Vec<std::sync::OnceLock<Metadata>>,
    bundle_tags: Vec<Vec<u8>>,
    names: FxHashMap<&'a [u8], GlobalId>,
    /// For each global.
    sources: Vec<Source>,
    /// The blocks whose addresses are taken, sorted. A block's label is its index here.
    labels: Vec<(GlobalId, u32)>,
}

#[derive(Clone, Copy)]
enum Source {
    None,
    Body(Place),
    Value(u64),
}

impl<'a> Tables<'a> {
    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.names.get(name).copied()
    }

    fn open(&self, place: Place) -> Stream<'_, 'a> {
        Stream::new(self.bytes, place, &self.defaults)
    }

    /// The number of a function's first value.
    fn first_local(&self) -> usize {
        self.sources.len() + self.constants.len()
    }
}

/// Reads definitions. It keeps its buffers between them.
#[derive(Default)]
pub(crate) struct Reader {
    /// What each of the module's values has become, and in which body.
    shared: Vec<(u32, Option<Value>)>,
    bodies_read: u32,
    /// `None` for a constant that is not used yet, and for an instruction that is neither used nor defined.
    locals: Vec<Option<Value>>,
    constants: Constants,
    metadata: Metadata,
    pending: Vec<debug::Pending>,
    phis: Phis,
    /// Operands that have been read. They wait here because a constant among them may add operands of its own.
    stack: Vec<Value>,
}

impl Reader {
    pub fn function<'a>(
        &mut self,
        module: &Module<'a>,
        tables: &Tables<'a>,
        id: GlobalId,
        body: &mut Body,
    ) -> Result<()> {
        let Source::Body(place) = tables.sources[id.as_u32() as usize] else { unreachable!("it has a body") };
        self.start(module, tables, body, place.bytes.start).function(id, place)
    }

    pub fn initializer<'a>(
        &mut self,
        module: &Module<'a>,
        tables: &Tables<'a>,
        id: GlobalId,
        body: &mut Body,
    ) -> Result<Value> {
        let Source::Value(number) = tables.sources[id.as_u32() as usize] else { unreachable!("it has a value") };
        let (global, is_variable) =
            (&module.globals[id], matches!(module.globals[id].kind, crate::GlobalKind::Variable { .. }));
        let mut decoder = self.start(module, tables, body, global.at);
        if is_variable { decoder.numbered_as(number, global.ty) } else { decoder.numbered(number) }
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
        self.shared.resize(tables.first_local(), (0, None));
        self.locals.clear();
        self.constants.clear();
        self.metadata.clear();
        self.phis.incoming.clear();
        self.stack.clear();
        self.pending.clear();
        Decoder {
            module,
            tables,
            body,
            buffers: self,
            at,
            owner: 0,
            defined: 0,
            first_constant: 0,
            room: 0,
            nesting: 0,
            bundle: None,
        }
    }
}

/// The format is spread over this module's files, as methods.
struct Decoder<'r, 'a> {
    module: &'r Module<'a>,
    tables: &'r Tables<'a>,
    body: &'r mut Body,
    buffers: &'r mut Reader,
    at: u32,
    /// One more than the number of the function.
    owner: u64,
    /// How many locals there are so far, where the constants start among them, and how many there could ever be.
    defined: usize,
    first_constant: usize,
    room: usize,
    nesting: u32,
    /// For the next call.
    bundle: Option<Span>,
}
