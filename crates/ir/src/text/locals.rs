//! The names of a function's values and blocks, which may be used before they are defined.

use rustc_hash::FxHashMap;

use super::Parser;
use super::cursor::Name;
use crate::{Block, BlockData, Error, Flags, Inst, Op, Result, Span, Type, Value, fail};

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
    dense_limit: usize,
    /// The number of the next value or block that has no name.
    next_number: u32,
    /// How many values are used and not yet defined.
    pub forward: u32,
    /// For each block, where it was first named.
    pub block_mentions: Vec<u32>,
    pub phis: crate::phis::Phis,
}

impl<'a> Locals<'a> {
    pub fn reset(&mut self, text_length: usize) {
        self.numbered.clear();
        if !self.named.is_empty() {
            // Clearing costs the capacity, which one large function must not make the rest pay.
            self.named.shrink_to(4 * self.named.len());
            self.named.clear();
        }
        self.block_mentions.clear();
        self.phis.incoming.clear();
        (self.dense_limit, self.next_number, self.forward) = (text_length, 0, 0);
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
                self.numbered.resize((number as usize + 64).min(self.dense_limit), Local::Unknown);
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
    pub(super) fn misnamed(&self, at: u32, problem: impl std::fmt::Display) -> Error {
        let mut cursor = super::Cursor::new(self.module.text.text, at);
        let is_label = cursor.peek() != b'%';
        match cursor.name_after(usize::from(!is_label)) {
            Ok(name) if !is_label || cursor.peek() == b':' => Error::new(at, format!("%{name} {problem}")),
            _ => Error::new(at, format!("the number that this gets {problem}")),
        }
    }

    #[inline(always)]
    pub(super) fn local(&mut self, name: Name<'a>, ty: Type, at: u32) -> Result<Value> {
        let entry = self.locals.entry(name);
        match *entry {
            Local::Value(value) if self.body[value].ty == ty => Ok(value),
            Local::Value(value) => Err(self.mistyped(at, self.body[value].ty, ty)),
            Local::Block(_) => Err(self.mistyped(at, Type::LABEL, ty)),
            Local::Unknown => {
                let value = self.body.values.push(Inst {
                    op: Op::Forward,
                    flags: Flags::empty(),
                    ty,
                    operands: Span::default(),
                    at,
                });
                *entry = Local::Value(value);
                self.locals.forward += 1;
                Ok(value)
            }
        }
    }

    #[cold]
    fn mistyped(&self, at: u32, defined: Type, used: Type) -> Error {
        let types = &self.module.types;
        self.misnamed(at, format_args!("has type {}, but is used as {}", types.display(defined), types.display(used)))
    }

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
                self.locals.forward -= 1;
                if used.ty == inst.ty { Ok(value) } else { Err(self.mistyped(used.at, inst.ty, used.ty)) }
            }
            _ => Err(self.misnamed(inst.at, "is defined twice")),
        }
    }

    #[inline]
    fn block(&mut self, name: Name<'a>, at: u32) -> Result<Block> {
        let entry = self.locals.entry(name);
        match *entry {
            Local::Block(block) => Ok(block),
            Local::Value(_) => Err(self.misnamed(at, "is a value, not a block")),
            Local::Unknown => {
                let block = self.body.blocks.push(BlockData::default());
                *entry = Local::Block(block);
                self.locals.block_mentions.push(at);
                Ok(block)
            }
        }
    }

    #[inline]
    pub(super) fn block_name(&mut self) -> Result<Block> {
        if self.cursor.peek() != b'%' {
            return Err(self.cursor.expected("the name of a block"));
        }
        let (at, name) = (self.cursor.offset(), self.cursor.name()?);
        self.block(name, at)
    }

    pub(super) fn define_block(&mut self, name: Option<Name<'a>>, at: u32) -> Result<Block> {
        let name = self.locals.defined_name(name);
        let block = self.block(name, at)?;
        if self.body.blocks[block].insts.is_empty() { Ok(block) } else { Err(self.misnamed(at, "is defined twice")) }
    }
}
