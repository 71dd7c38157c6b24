//! A straight run of new instructions, for a pass that computes something at the end of a block.

use dagr_ir::{Binary, Block, Body, Cast, Op, Type, Value};

use crate::edit::Edit;

pub struct Sequence<'a> {
    pub body: &'a mut Body,
    insts: Vec<Value>,
    pub at: u32,
}

impl<'a> Sequence<'a> {
    /// The instructions take the location of this block's terminator.
    pub fn new(body: &'a mut Body, block: Block) -> Self {
        let at = body[body.terminator(block)].at;
        Self { body, insts: Vec::new(), at }
    }

    /// Puts the instructions so far before a block's terminator.
    pub fn flush(&mut self, block: Block) {
        self.body.insert_before_terminator(block, &self.insts);
        self.insts.clear();
    }

    pub fn push(&mut self, inst: Value) {
        self.insts.push(inst);
    }

    pub fn add(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.body.add(op, ty, operands, self.at);
        self.insts.push(inst);
        inst
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.body.int(ty, number, self.at)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.add(Op::Binary(op), self.body[left].ty, &[left, right])
    }

    pub fn with_constant(&mut self, op: Binary, value: Value, number: i64) -> Value {
        if matches!((op, number), (Binary::Add, 0) | (Binary::Mul | Binary::UDiv, 1)) {
            return value;
        }
        let constant = self.int(self.body[value].ty, number);
        self.binary(op, value, constant)
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Cast) -> Value {
        let from = self.body[value].ty;
        if from == ty {
            return value;
        }
        self.add(Op::Cast(if from.bits() > ty.bits() { Cast::Trunc } else { extension }), ty, &[value])
    }

    /// `base + index * scale`. The index is as wide as a pointer.
    pub fn element_address(&mut self, base: Value, index: Value, scale: i64) -> Value {
        let scale = self.int(self.body[index].ty, scale);
        self.add(Op::Address(0), self.body[base].ty, &[base, index, scale])
    }
}
