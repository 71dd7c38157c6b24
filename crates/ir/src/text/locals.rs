//! The symbol table of a function: the names of its values and blocks, which may be used before they are defined.

use rustc_hash::FxHashMap;

use super::Parser;
use super::cursor::{Cursor, Name};
use crate::phis::Phis;
use crate::{Block, BlockData, Error, Inst, Op, Result, Span, Type, Value, fail};

/// How many entries the table of numbered names grows by beyond the one that is needed.
const NUMBERED_SLACK: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) enum Local {
    #[default]
    Unknown,
    Value(Value),
    Block(Block),
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    numbered: Vec<Local>,
    /// Also holds numbers so large that `numbered` would be mostly gaps.
    named: FxHashMap<Name<'a>, Local>,
    /// Numbers below this go in `numbered`.
    dense_limit: usize,
    /// The number of the next value or block that has no name.
    next_number: u32,
    /// How many values are used and not yet defined.
    pub forward_references: u32,
    /// For each block, where it was first named.
    pub first_block_uses: Vec<u32>,
    pub phis: Phis,
}

impl<'a> Locals<'a> {
    pub fn reset(&mut self, text_length: usize) {
        self.numbered.clear();
        if !self.named.is_empty() {
            // Clearing costs the capacity, which one large function must not make the rest pay.
            self.named.shrink_to(4 * self.named.len());
            self.named.clear();
        }
        self.first_block_uses.clear();
        self.phis.incoming.clear();
        self.dense_limit = text_length;
        self.next_number = 0;
        self.forward_references = 0;
    }

    /// It may miss one whose number is very large.
    #[inline(always)]
    pub fn numbered_value(&self, number: u32) -> Option<Value> {
        if let Some(&Local::Value(value)) = self.numbered.get(number as usize) { Some(value) } else { None }
    }

    #[inline(always)]
    pub fn entry(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => &mut self.numbered[number as usize],
            name => self.new_or_named(name),
        }
    }

    fn new_or_named(&mut self, name: Name<'a>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                self.numbered.resize((number as usize + NUMBERED_SLACK).min(self.dense_limit), Local::Unknown);
                &mut self.numbered[number as usize]
            }
            name => self.named.entry(name).or_default(),
        }
    }

    /// The name that a definition has, whether it is written or not.
    #[inline(always)]
    fn defined_name(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number + 1;
        }
        name
    }
}

impl<'a> Parser<'_, 'a> {
    /// An error about the name at `at`.
    #[cold]
    pub(super) fn name_error(&self, at: u32, problem: impl std::fmt::Display) -> Error {
        let mut cursor = Cursor::new(self.module.text.text, at);
        let is_label = cursor.peek() != b'%';
        let sigil_length = if is_label { 0 } else { 1 };
        match cursor.name_after(sigil_length) {
            Ok(name) if !is_label || cursor.peek() == b':' => Error::new(at, format!("%{name} {problem}")),
            _ => Error::new(at, format!("the number that this gets {problem}")),
        }
    }

    /// The value that a use of a name refers to. A forward reference gets a placeholder.
    #[inline(always)]
    pub(super) fn local(&mut self, name: Name<'a>, ty: Type, at: u32) -> Result<Value> {
        let entry = self.locals.entry(name);
        match *entry {
            Local::Value(value) if self.body[value].ty == ty => Ok(value),
            Local::Value(value) => Err(self.type_error(at, self.body[value].ty, ty)),
            Local::Block(_) => Err(self.type_error(at, Type::LABEL, ty)),
            Local::Unknown => {
                let value = self.body.values.push(Inst::new(Op::Forward, ty, Span::default(), at));
                *entry = Local::Value(value);
                self.locals.forward_references += 1;
                Ok(value)
            }
        }
    }

    #[cold]
    fn type_error(&self, at: u32, defined: Type, used: Type) -> Error {
        let types = &self.module.types;
        self.name_error(at, format_args!("has type {}, but is used as {}", types.display(defined), types.display(used)))
    }

    /// Adds an instruction, in place of its placeholder if it has one.
    #[inline(always)]
    pub(super) fn define(&mut self, name: Option<Name<'a>>, inst: Inst) -> Result<Value> {
        if inst.ty == Type::VOID {
            if name.is_some() {
                fail!(inst.at, "an instruction with no result cannot have a name");
            }
            return Ok(self.body.values.push(inst));
        }
        let name = self.locals.defined_name(name);
        let entry = self.locals.entry(name);
        match *entry {
            Local::Unknown => {
                let value = self.body.values.push(inst);
                *entry = Local::Value(value);
                Ok(value)
            }
            Local::Value(value) if self.body[value].op == Op::Forward => {
                let used = std::mem::replace(&mut self.body[value], inst);
                self.locals.forward_references -= 1;
                if used.ty == inst.ty { Ok(value) } else { Err(self.type_error(used.at, inst.ty, used.ty)) }
            }
            _ => Err(self.name_error(inst.at, "is defined twice")),
        }
    }

    #[inline]
    fn block(&mut self, name: Name<'a>, at: u32) -> Result<Block> {
        let entry = self.locals.entry(name);
        match *entry {
            Local::Block(block) => Ok(block),
            Local::Value(_) => Err(self.name_error(at, "is a value, not a block")),
            Local::Unknown => {
                let block = self.body.blocks.push(BlockData::default());
                *entry = Local::Block(block);
                self.locals.first_block_uses.push(at);
                Ok(block)
            }
        }
    }

    #[inline]
    pub(super) fn block_name(&mut self) -> Result<Block> {
        if self.cursor.peek() != b'%' {
            return Err(self.cursor.expected("the name of a block"));
        }
        let at = self.cursor.offset();
        let name = self.cursor.local_name()?;
        self.block(name, at)
    }

    pub(super) fn define_block(&mut self, name: Option<Name<'a>>, at: u32) -> Result<Block> {
        let name = self.locals.defined_name(name);
        let block = self.block(name, at)?;
        if self.body.blocks[block].insts.is_empty() { Ok(block) } else { Err(self.name_error(at, "is defined twice")) }
    }
}
