//! The IR builder that the passes use to add instructions to a body and to split its blocks.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, BlockData, Body, Cast, Cfg, Edge, IntPredicate, Module, Op, Span, Type, Value};

use crate::debug_records;

/// The head of a block that is split is copied, so that it can be appended to, unless it is longer than this.
const MAX_COPIED_INSTS: usize = 64;

/// What carries over from one editor to the next, until the CFG is recomputed.
#[derive(Default)]
pub(crate) struct EditState {
    pub has_edited: bool,
    /// The offset in the input that new instructions get, which stands for their debug location.
    at: u32,
}

/// One block is open at a time, and its instructions are the last in the body's order.
pub(crate) struct Editor<'a> {
    pub module: &'a Module<'a>,
    pub body: &'a mut Body,
    /// The CFG as it was before any edit.
    pub cfg: &'a Cfg,
    use_counts: &'a [u32],
    state: &'a mut EditState,
    open_block: Block,
}

/// The part of a block that follows the place where it was split.
pub(crate) struct BlockTail {
    block: Block,
    at: u32,
    insts: Span,
    edges: Span,
}

/// An edge with no arguments and no weight.
pub(crate) fn edge_to(target: Block) -> Edge {
    weighted_edge_to(target, 0.0)
}

/// An edge with no arguments.
pub(crate) fn weighted_edge_to(target: Block, weight: f32) -> Edge {
    Edge { target, args: Span::default(), weight }
}

impl<'a> Editor<'a> {
    pub fn new(
        module: &'a Module<'a>,
        body: &'a mut Body,
        cfg: &'a Cfg,
        use_counts: &'a [u32],
        state: &'a mut EditState,
    ) -> Self {
        Self { module, body, cfg, use_counts, state, open_block: Block::ENTRY }
    }

    /// The width of the target's general registers.
    pub fn word_bits(&self) -> u32 {
        self.module.types.data_layout.word_bits
    }

    /// The number of uses before any edit. A new value counts as having one.
    pub fn use_count(&self, value: Value) -> u32 {
        self.use_counts.get(value.index()).copied().unwrap_or(1)
    }

    /// For a pass that changes the body by other means.
    pub fn note_edit(&mut self) {
        self.state.has_edited = true;
    }

    pub fn new_block(&mut self, params: &[Type]) -> Block {
        let values: Vec<_> = params.iter().map(|&ty| self.body.add(Op::Param, ty, &[], self.state.at)).collect();
        let params = Span::append(&mut self.body.order, values);
        self.body.blocks.push(BlockData { params, ..BlockData::default() })
    }

    /// Makes `block` the open block, with no instructions.
    pub fn open(&mut self, block: Block) {
        self.open_block = block;
        self.state.has_edited = true;
        self.body.blocks[block].insts = Span::new(self.body.order.len(), self.body.order.len());
    }

    /// Where the instructions of the open block are in the body's order.
    pub fn open_positions(&self) -> std::ops::Range<usize> {
        self.body.blocks[self.open_block].insts.start as usize..self.body.order.len()
    }

    /// Opens a block without its terminator.
    pub fn reopen(&mut self, block: Block) {
        self.split_before(block, self.body.terminator(block));
    }

    /// Splits a block at `inst`, which is removed. Opens the head, or a new block that the head jumps to.
    pub fn split_at(&mut self, block: Block, inst: Value) -> BlockTail {
        let (position, mut tail) = self.find_tail(block, inst);
        if position - self.body.blocks[block].insts.start as usize <= MAX_COPIED_INSTS {
            self.open_head(block, position);
        } else {
            let next = self.new_block(&[]);
            self.body.order[position] = self.body.add(Op::Jump, Type::VOID, &[], self.state.at);
            self.body.blocks[block].insts.end = position as u32 + 1;
            self.body.blocks[block].edges = Span::append(&mut self.body.edges, [edge_to(next)]);
            self.open(next);
        }
        tail.insts.start += 1;
        tail
    }

    /// Splits a block so that `inst` is the first of the tail, and opens the head.
    pub fn split_before(&mut self, block: Block, inst: Value) -> BlockTail {
        let (position, tail) = self.find_tail(block, inst);
        self.open_head(block, position);
        tail
    }

    /// Returns the position of `inst` in the body's order, and the tail that starts with it.
    fn find_tail(&mut self, block: Block, inst: Value) -> (usize, BlockTail) {
        let BlockData { insts, edges, .. } = self.body.blocks[block];
        let position = insts.range().rfind(|&index| self.body.order[index] == inst).expect("it is in the block");
        self.state.at = self.body[inst].at;
        (position, BlockTail { block, at: self.state.at, insts: Span::new(position, insts.end as usize), edges })
    }

    fn open_head(&mut self, block: Block, position: usize) {
        let start = self.body.blocks[block].insts.start as usize;
        self.open(block);
        self.body.order.extend_from_within(start..position);
    }

    /// Makes a block of the tail that followed `inst`. The instruction becomes its parameter, so no use has to change.
    pub fn join_block(&mut self, tail: BlockTail, inst: Value) -> Block {
        self.body[inst].op = Op::Param;
        self.body[inst].operands = Span::default();
        let params = Span::append(&mut self.body.order, [inst]);
        self.tail_block(tail, params)
    }

    /// Makes a block of a tail.
    pub fn tail_block(&mut self, tail: BlockTail, params: Span) -> Block {
        let block = self.body.blocks.push(BlockData { params, insts: tail.insts, edges: tail.edges, label: None });
        debug_records::move_to_tail(self.body, tail.at, tail.block, block);
        block
    }

    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.body.add(op, ty, operands, self.state.at);
        self.body.order.push(value);
        value
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.body.int(ty, number, self.state.at)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.body[left].ty, &[left, right])
    }

    pub fn binary_with(&mut self, op: Binary, left: Value, number: i64) -> Value {
        let right = self.int(self.body[left].ty, number);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.emit(Op::ICmp(predicate), Type::I1, &[left, right])
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, left: Value, number: i64) -> Value {
        let right = self.int(self.body[left].ty, number);
        self.compare(predicate, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.body[if_true].ty, &[condition, if_true, if_false])
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.body[value].ty == ty { value } else { self.emit(Op::Cast(cast), ty, &[value]) }
    }

    pub fn edge(&mut self, target: Block, args: &[Value]) -> Edge {
        Edge { args: Span::append(&mut self.body.operands, args.iter().copied()), ..edge_to(target) }
    }

    /// Ends the open block.
    pub fn terminate(&mut self, op: Op, operands: &[Value], edges: &[Edge]) {
        self.emit(op, Type::VOID, operands);
        let block = &mut self.body.blocks[self.open_block];
        block.edges = Span::append(&mut self.body.edges, edges.iter().copied());
        block.insts.end = self.body.order.len() as u32;
    }

    pub fn jump(&mut self, edge: Edge) {
        self.terminate(Op::Jump, &[], &[edge]);
    }

    pub fn jump_to(&mut self, target: Block, args: &[Value]) {
        let edge = self.edge(target, args);
        self.jump(edge);
    }

    pub fn branch(&mut self, condition: Value, then: Edge, otherwise: Edge) {
        if then.target == otherwise.target {
            self.jump(then);
        } else {
            self.terminate(Op::Branch, &[condition], &[then, otherwise]);
        }
    }

    /// Branches if the condition holds, and otherwise falls through to a new block, which it opens.
    pub fn branch_if(&mut self, condition: Value, then: Edge, fallthrough_weight: f32) {
        let fallthrough = self.new_block(&[]);
        self.branch(condition, then, weighted_edge_to(fallthrough, fallthrough_weight));
        self.open(fallthrough);
    }
}
