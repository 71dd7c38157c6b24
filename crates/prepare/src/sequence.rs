//! A straight run of new instructions, for a pass that computes something at the end of a block.

use dagr_ir::{Binary, Block, Body, Cast, DataLayout, Intrinsic, Op, Span, Type, Value};

use crate::Affine;

pub struct Sequence<'a> {
    pub body: &'a mut Body,
    insts: Vec<Value>,
    pub at: u32,
    /// The integer that is as wide as a pointer.
    pub index_type: Type,
}

impl<'a> Sequence<'a> {
    /// The instructions take the location of this block's terminator.
    pub fn new(body: &'a mut Body, block: Block, layout: DataLayout) -> Self {
        let at = body[body.terminator(block)].at;
        Self { body, insts: Vec::new(), at, index_type: layout.index_type() }
    }

    /// A second sequence, for another block.
    pub fn at_end_of(&mut self, block: Block) -> Sequence<'_> {
        let at = self.body[self.body.terminator(block)].at;
        Sequence { body: self.body, insts: Vec::new(), at, index_type: self.index_type }
    }

    /// Puts the instructions so far before a block's terminator.
    pub fn flush(&mut self, block: Block) {
        let old = self.body.blocks[block].insts.range();
        let terminator = self.body.terminator(block);
        let order = &mut self.body.order;
        let start = order.len();
        order.extend_from_within(old.start..old.end - 1);
        order.append(&mut self.insts);
        order.push(terminator);
        self.body.blocks[block].insts = Span::new(start, order.len());
    }

    /// Takes the instructions so far, for the caller to place.
    pub fn drain(&mut self) -> impl Iterator<Item = Value> {
        self.insts.drain(..)
    }

    /// Rebuilds a block. `before` may add instructions in front of each of its own, whose location they take.
    pub fn weave(&mut self, block: Block, mut before: impl FnMut(&mut Self, Value)) {
        for position in self.body.blocks[block].insts.range() {
            let inst = self.body.order[position];
            self.at = self.body[inst].at;
            before(self, inst);
            self.insts.push(inst);
        }
        self.body.blocks[block].insts = Span::append(&mut self.body.order, self.insts.drain(..));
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

    /// A call of an intrinsic whose result has the type of its first argument. The module need not declare it.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let no_declaration = self.body.constant(Op::Undefined, Type::PTR, 0);
        self.add(Op::Intrinsic(intrinsic), self.body[args[0]].ty, &[args, &[no_declaration]].concat())
    }

    pub fn offset_address(&mut self, base: Value, offset: i64) -> Value {
        if offset == 0 { base } else { self.add(Op::Address(offset), self.body[base].ty, &[base]) }
    }

    /// Gives a loop a new induction variable, and returns it and its next value. This sequence is for the block that
    /// enters the loop.
    pub fn new_counter(
        &mut self,
        affine: &Affine,
        ty: Type,
        entering: Block,
        header: Block,
        latch: Block,
    ) -> (Value, Value) {
        let start = affine.start.emit(self, ty);
        let step = affine.step.emit(self, if ty.is_pointer() { self.index_type } else { ty });
        let param = self.body.add(Op::Param, ty, &[], self.at);

        let mut in_latch = self.at_end_of(latch);
        let next = match affine.stride() {
            _ if !ty.is_pointer() => in_latch.binary(Binary::Add, param, step),
            Some(stride) => in_latch.offset_address(param, stride),
            None => in_latch.element_address(param, step, 1),
        };
        in_latch.flush(latch);
        self.add_loop_param(header, param, [(entering, start), (latch, next)]);
        (param, next)
    }

    /// Gives a header one more parameter, with the argument that each of its two predecessors passes.
    pub fn add_loop_param(&mut self, header: Block, param: Value, args: [(Block, Value); 2]) {
        let body = &mut *self.body;
        body.blocks[header].params = extend(&mut body.order, body.blocks[header].params, param);
        for (block, arg) in args {
            for edge in &mut body.edges[body.blocks[block].edges.range()] {
                if edge.target == header {
                    edge.args = extend(&mut body.operands, edge.args, arg);
                }
            }
        }
    }

    /// `base + index * scale`. The index is as wide as a pointer.
    pub fn element_address(&mut self, base: Value, index: Value, scale: i64) -> Value {
        // A scale stands for the size of a type, so it cannot be negative.
        if scale < 0 {
            let bytes = self.with_constant(Binary::Mul, index, scale);
            return self.element_address(base, bytes, 1);
        }
        let scale = self.int(self.body[index].ty, scale);
        self.add(Op::Address(0), self.body[base].ty, &[base, index, scale])
    }
}

/// A copy of a span with one more value.
fn extend(values: &mut Vec<Value>, span: Span, value: Value) -> Span {
    let start = values.len();
    values.extend_from_within(span.range());
    values.push(value);
    Span::new(start, values.len())
}
