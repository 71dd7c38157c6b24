//! Adds instructions and blocks to a body.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, BlockData, Body, Cast, Cfg, Edge, IntPredicate, Op, Span, Type, Value};

/// A block that is cut is copied up to the cut, unless that is more instructions than this.
const MAX_COPIED: usize = 64;

/// One block is open at a time, and its instructions are the last in the body's order.
pub(crate) struct Editor<'a> {
    pub body: &'a mut Body,
    pub has_edited: bool,
    /// As it was before any edit.
    pub cfg: &'a Cfg,
    uses: &'a [u32],
    open: Block,
    /// The offset that new instructions get.
    at: u32,
}

/// What follows the place where a block was cut.
pub(crate) struct Rest {
    block: Block,
    at: u32,
    insts: Span,
    edges: Span,
}

pub(crate) fn edge_to(target: Block) -> Edge {
    Edge { target, args: Span::default(), weight: 0.0 }
}

impl<'a> Editor<'a> {
    pub fn new(body: &'a mut Body, uses: &'a [u32], cfg: &'a Cfg) -> Self {
        Self { body, cfg, has_edited: false, uses, open: Block::ENTRY, at: 0 }
    }

    /// As counted before any edit.
    pub fn uses(&self, value: Value) -> u32 {
        self.uses.get(value.index()).copied().unwrap_or(1)
    }

    pub fn new_block(&mut self, params: &[Type]) -> Block {
        let values: Vec<_> = params.iter().map(|&ty| self.body.add(Op::Param, ty, &[], self.at)).collect();
        let params = Span::append(&mut self.body.order, values);
        self.body.blocks.push(BlockData { params, ..BlockData::default() })
    }

    /// Opens a new block.
    pub fn open(&mut self, block: Block) {
        (self.open, self.has_edited) = (block, true);
        self.body.blocks[block].insts = Span::new(self.body.order.len(), self.body.order.len());
    }

    /// Takes `value` out of a block, and opens what came before it, or a new block that this jumps to.
    pub fn cut(&mut self, block: Block, value: Value) -> Rest {
        let (position, rest) = self.find(block, value);
        if position - self.body.blocks[block].insts.start as usize <= MAX_COPIED {
            self.open_before(block, position);
        } else {
            let next = self.new_block(&[]);
            self.body.order[position] = self.body.add(Op::Jump, Type::VOID, &[], self.at);
            self.body.blocks[block].insts.end = position as u32 + 1;
            self.body.blocks[block].edges = Span::append(&mut self.body.edges, [edge_to(next)]);
            self.open(next);
        }
        Rest { insts: Span { start: position as u32 + 1, ..rest.insts }, ..rest }
    }

    /// Opens a block with only the instructions before `value`, which is the first of the rest.
    pub fn cut_before(&mut self, block: Block, value: Value) -> Rest {
        let (position, rest) = self.find(block, value);
        self.open_before(block, position);
        rest
    }

    fn find(&mut self, block: Block, value: Value) -> (usize, Rest) {
        let BlockData { insts, edges, .. } = self.body.blocks[block];
        let position = insts.range().rfind(|&index| self.body.order[index] == value).expect("it is in the block");
        self.at = self.body[value].at;
        (position, Rest { block, at: self.at, insts: Span::new(position, insts.end as usize), edges })
    }

    fn open_before(&mut self, block: Block, position: usize) {
        let start = self.body.blocks[block].insts.start as usize;
        self.open(block);
        self.body.order.extend_from_within(start..position);
    }

    /// Opens a block without its terminator.
    pub fn reopen(&mut self, block: Block) {
        self.cut_before(block, self.body.terminator(block));
    }

    /// Adds instructions to a block, before its terminator.
    pub fn extend(&mut self, block: Block, emit: impl FnOnce(&mut Self)) {
        let terminator = self.body.terminator(block);
        self.reopen(block);
        emit(self);
        self.body.order.push(terminator);
        self.body.blocks[block].insts.end = self.body.order.len() as u32;
    }

    /// A block for what followed `value`, which becomes its parameter.
    pub fn resume(&mut self, rest: Rest, value: Value) -> Block {
        (self.body[value].op, self.body[value].operands) = (Op::Param, Span::default());
        let params = Span::append(&mut self.body.order, [value]);
        self.go_on(rest, params)
    }

    pub fn go_on(&mut self, rest: Rest, params: Span) -> Block {
        let block = self.body.blocks.push(BlockData { params, insts: rest.insts, edges: rest.edges, label: None });
        crate::described::follow_cut(self.body, rest.at, rest.block, block);
        block
    }

    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.body.add(op, ty, operands, self.at);
        self.body.order.push(value);
        value
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.body.int(ty, number, self.at)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.body[a].ty, &[a, b])
    }

    pub fn binary_with(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.int(self.body[a].ty, number);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        self.emit(Op::ICmp(predicate), Type::I1, &[a, b])
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, a: Value, number: i64) -> Value {
        let b = self.int(self.body[a].ty, number);
        self.compare(predicate, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.body[a].ty, &[condition, a, b])
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.body[value].ty == ty { value } else { self.emit(Op::Cast(cast), ty, &[value]) }
    }

    pub fn edge(&mut self, target: Block, args: &[Value]) -> Edge {
        Edge { args: Span::append(&mut self.body.operands, args.iter().copied()), ..edge_to(target) }
    }

    /// Ends the open block.
    pub fn close(&mut self, op: Op, operands: &[Value], edges: &[Edge]) {
        self.emit(op, Type::VOID, operands);
        let edges = Span::append(&mut self.body.edges, edges.iter().copied());
        let block = &mut self.body.blocks[self.open];
        (block.insts.end, block.edges) = (self.body.order.len() as u32, edges);
    }

    pub fn jump(&mut self, edge: Edge) {
        self.close(Op::Jump, &[], &[edge]);
    }

    pub fn jump_with(&mut self, target: Block, arg: Value) {
        let edge = self.edge(target, &[arg]);
        self.jump(edge);
    }

    pub fn branch(&mut self, condition: Value, then: Edge, otherwise: Edge) {
        if then.target == otherwise.target {
            self.jump(then)
        } else {
            self.close(Op::Branch, &[condition], &[then, otherwise])
        }
    }

    /// Branches if the condition holds, and goes on in a new block if not.
    pub fn leave_if(&mut self, condition: Value, then: Edge, weight_of_rest: f32) {
        let rest = self.new_block(&[]);
        self.branch(condition, then, Edge { weight: weight_of_rest, ..edge_to(rest) });
        self.open(rest);
    }
}
