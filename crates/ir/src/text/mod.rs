//! A recursive-descent parser for LLVM's textual IR.
//!
//! It makes three passes. An [`Outline`] finds the top-level entities, `declarations` reads those into a [`Module`],
//! and a [`Reader`] then reads each body when it is wanted.

mod attributes;
mod calls;
mod constants;
mod cursor;
mod debug;
mod debug_names;
mod declarations;
mod floats;
mod funclets;
mod function;
mod globals;
mod instructions;
mod locals;
mod memory;
mod metadata;
mod numbers;
mod outline;
mod rounding;
mod types;

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use self::cursor::{Cursor, Name};
use self::locals::Locals;
use self::outline::NumberedNode;
pub(crate) use self::outline::Outline;
use crate::hints::HintCache;
use crate::{Block, Body, Error, FunctionAttributes, GlobalId, MAX_NESTING, Module, NodeId, Result, Span, Type, Value};

/// What the names in a module's text refer to.
#[derive(Clone, Default)]
pub(crate) struct Tables<'a> {
    text: &'a [u8],
    /// Where each named type is defined and, once something has needed it, what it is.
    types: FxHashMap<Name<'a>, (Span, OnceLock<Type>)>,
    globals: FxHashMap<Name<'a>, GlobalId>,
    comdats: FxHashMap<Name<'a>, u32>,
    attribute_groups: FxHashMap<u32, FunctionAttributes>,
    /// Sorted by number.
    metadata: Vec<NumberedNode>,
    /// The blocks whose addresses are taken, sorted. A block's label is its index here.
    labels: Vec<(GlobalId, Name<'a>)>,
    /// For each global that is a function, the offset of its parameters.
    param_lists: Vec<u32>,
    /// The nodes that `!dbg` attaches to functions.
    subprograms: FxHashMap<GlobalId, NodeId>,
}

impl Tables<'_> {
    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.globals.get(&Name::Text(Cow::Owned(name.to_vec()))).copied()
    }
}

/// Reads definitions. It keeps its buffers between them.
#[derive(Default)]
pub(crate) struct Reader<'a> {
    locals: Locals<'a>,
    stack: Vec<Value>,
    keeps_hints: bool,
    hint_cache: HintCache,
}

impl<'a> Reader<'a> {
    pub fn with_hints() -> Self {
        Self { keeps_hints: true, ..Self::default() }
    }

    pub fn function(&mut self, module: &Module<'a>, id: GlobalId, body: &mut Body) -> Result<()> {
        self.start(module, id, body).function(id)
    }

    pub fn initializer(&mut self, module: &Module<'a>, id: GlobalId, body: &mut Body) -> Result<Value> {
        self.start(module, id, body).initializer(id)
    }

    pub fn constant(&mut self, module: &Module<'a>, at: u32, body: &mut Body) -> Result<Value> {
        body.clear();
        self.stack.clear();
        self.parser(module, at, body).typed_constant()
    }

    fn start<'r>(&'r mut self, module: &'r Module<'a>, id: GlobalId, body: &'r mut Body) -> Parser<'r, 'a> {
        let definition = module.globals[id].definition.expect("only definitions have bodies");
        body.clear();
        self.stack.clear();
        self.locals.reset(definition.len());
        self.parser(module, definition.start, body)
    }

    fn parser<'r>(&'r mut self, module: &'r Module<'a>, at: u32, body: &'r mut Body) -> Parser<'r, 'a> {
        Parser {
            cursor: Cursor::new(module.text.text, at),
            module,
            body,
            locals: &mut self.locals,
            stack: &mut self.stack,
            keeps_hints: self.keeps_hints,
            hint_cache: &mut self.hint_cache,
            nesting: 0,
            block: Block::ENTRY,
            debug_attachments: Vec::new(),
        }
    }
}

/// Its methods, which this module's files define, are named after the productions that they read.
struct Parser<'r, 'a> {
    cursor: Cursor<'a>,
    module: &'r Module<'a>,
    body: &'r mut Body,
    locals: &'r mut Locals<'a>,
    /// Operands that have been read. They wait here because a constant among them may add operands of its own.
    stack: &'r mut Vec<Value>,
    keeps_hints: bool,
    hint_cache: &'r mut HintCache,
    nesting: u32,
    /// The block that is being read.
    block: Block,
    /// What `!dbg` attaches to the global that is being declared.
    debug_attachments: Vec<NodeId>,
}

impl Parser<'_, '_> {
    /// Reads something one level deeper, within the limit on nesting.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            let message = format!("this contains itself, or is nested more than {MAX_NESTING} deep");
            return Err(Error::refusal(self.cursor.offset(), message));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// Reads items with commas between them, and then `close`.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.cursor.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.cursor.eat(b',') {
                return self.cursor.expect(close);
            }
        }
    }

    fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.cursor.expect(b'(')?;
        let result = read(self)?;
        self.cursor.expect(b')')?;
        Ok(result)
    }

    /// Reads something elsewhere in the text, and comes back.
    fn read_at<T>(&mut self, at: u32, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let here = std::mem::replace(&mut self.cursor, Cursor::new(self.module.text.text, at));
        let result = read(self);
        self.cursor = here;
        result
    }

    fn expect_end(&self, end: u32) -> Result<()> {
        if self.cursor.offset() == end { Ok(()) } else { Err(self.cursor.expected("the end of the definition")) }
    }

    /// Moves the operands that were stacked since `mark` into the body.
    #[inline]
    fn take_operands(&mut self, mark: usize) -> Span {
        let operands = Span::append(&mut self.body.operands, self.stack[mark..].iter().copied());
        self.stack.truncate(mark);
        operands
    }
}
