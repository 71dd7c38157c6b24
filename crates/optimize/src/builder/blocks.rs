//! The builder's control flow. An edge leads to a label, which becomes a block only once all its forward edges are
//! known.
//!
//! So a block that nothing reaches is never made, a parameter that gets one value is that value, and a block that only
//! a jump leads to goes on with the one that jumped.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use dagr_ir::{Block, BlockData, Body, Edge, Inst, Op, Span, Type, Value};
use smallvec::SmallVec;

use super::{Builder, Values};
use crate::rules::NO_FORM;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);
entity_impl!(Label, "label");

#[derive(Clone)]
pub struct NewEdge {
    pub target: Label,
    pub args: Values,
    pub weight: f32,
}

#[derive(Clone, Copy)]
pub struct NewParam {
    pub ty: Type,
    /// A back edge may give it another value.
    pub varies: bool,
}

/// Where the edges to a label come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Predecessors {
    /// All have been made.
    Known,
    /// More will come, from blocks that this one dominates.
    LoopHeader,
    /// More will come, from any blocks that this dominator of it dominates.
    Irreducible(Block),
}

/// A forward edge, by its index among the body's edges.
#[derive(Clone, Copy)]
pub(super) struct Incoming {
    pub from: Block,
    pub edge: usize,
}

#[derive(Default)]
struct LabelData {
    /// The newest of its forward edges, in `Blocks::links`.
    last_link: Option<u32>,
    block: Option<Block>,
    /// For each argument of an edge, whether the block has a parameter for it. In `Blocks::kept`.
    kept: Span,
}

pub(super) struct BlockInfo {
    /// They join the body's order at the end, so that one can be added to a block that is finished.
    pub params: Values,
    /// In `Blocks::incoming`. It is empty unless these are all the block's edges.
    incoming: Span,
}

pub(super) struct Blocks {
    pub current: Block,
    is_open: bool,
    pub infos: PrimaryMap<Block, BlockInfo>,
    labels: PrimaryMap<Label, LabelData>,
    /// Each edge to a label that is not yet a block, with the one before it.
    links: Vec<(Incoming, Option<u32>)>,
    incoming: Vec<Incoming>,
    kept: Vec<bool>,
    /// The static allocas, which go to the start of the entry block.
    allocas: Vec<Value>,
}

impl Default for Blocks {
    fn default() -> Self {
        Self {
            current: Block::ENTRY,
            is_open: false,
            infos: PrimaryMap::new(),
            labels: PrimaryMap::new(),
            links: Vec::new(),
            incoming: Vec::new(),
            kept: Vec::new(),
            allocas: Vec::new(),
        }
    }
}

impl Blocks {
    /// All the edges into a block, or none if it heads a loop.
    pub fn incoming(&self, block: Block) -> &[Incoming] {
        &self.incoming[self.infos[block].incoming.range()]
    }
}

impl Builder<'_> {
    pub(super) fn open_entry_block(&mut self, source: &Body) -> Values {
        let blocks = &mut self.blocks;
        blocks.infos.clear();
        blocks.labels.clear();
        blocks.links.clear();
        blocks.incoming.clear();
        blocks.kept.clear();
        blocks.allocas.clear();
        blocks.current = Block::ENTRY;
        self.dominators.reset();
        let old_params = source.params_of(Block::ENTRY).iter();
        let params: Values = old_params.map(|&param| self.push_value(source[param], &[], NO_FORM)).collect();
        let span = Span::append(&mut self.body.order, params.iter().copied());
        self.open_block(Span::default());
        self.body.blocks[Block::ENTRY].params = span;
        params
    }

    fn open_block(&mut self, incoming: Span) -> Block {
        let insts = Span::new(self.body.order.len(), self.body.order.len());
        let block = self.body.blocks.push(BlockData { insts, ..BlockData::default() });
        self.blocks.infos.push(BlockInfo { params: Values::new(), incoming });
        self.blocks.current = block;
        self.blocks.is_open = true;
        block
    }

    pub fn current_block(&self) -> Block {
        self.blocks.current
    }

    /// Whether the current block still lacks its terminator.
    pub fn is_open(&self) -> bool {
        self.blocks.is_open
    }

    /// Makes labels with consecutive numbers, and returns the first.
    pub fn new_labels(&mut self, count: usize) -> Label {
        let first = self.blocks.labels.next_key();
        for _ in 0..count {
            self.blocks.labels.push(LabelData::default());
        }
        first
    }

    /// Whether an edge leads to a label that is not yet a block.
    pub fn is_reached(&self, label: Label) -> bool {
        self.blocks.labels[label].last_link.is_some()
    }

    /// Makes an alloca that belongs in the entry block.
    pub fn static_alloca(&mut self, inst: Inst, count: Value) -> Value {
        let alloca = self.push_value(Inst { at: self.at, ..inst }, &[count], NO_FORM);
        self.info_mut(alloca).block = Block::ENTRY;
        self.objects.add(&self.body, alloca);
        self.blocks.allocas.push(alloca);
        alloca
    }

    /// Ends the current block, whose terminator has been emitted.
    pub fn finish_block(&mut self, edges: &[NewEdge]) {
        let from = self.blocks.current;
        let first_edge = self.body.edges.len();
        for edge in edges {
            self.add_edge(from, edge);
        }
        let block = &mut self.body.blocks[from];
        block.insts.end = self.body.order.len() as u32;
        block.edges = Span::new(first_edge, self.body.edges.len());
        self.blocks.is_open = false;
        self.memory.leave(from);
    }

    /// Ends the current block with a terminator that has no result.
    pub fn terminate(&mut self, op: Op, operands: &[Value], edges: &[NewEdge]) {
        self.emit(self.blank(op, Type::VOID), operands);
        self.finish_block(edges);
    }

    pub fn jump(&mut self, target: Label, args: Values) {
        self.terminate(Op::Jump, &[], &[NewEdge { target, args, weight: 0.0 }]);
    }

    fn add_edge(&mut self, from: Block, edge: &NewEdge) {
        let label = &mut self.blocks.labels[edge.target];
        let index = self.body.edges.len();
        let args = Span::append(&mut self.body.operands, edge.args.iter().copied());
        self.body.edges.push(Edge { target: Block::ENTRY, args, weight: edge.weight });
        if let Some(header) = label.block {
            let kept = label.kept;
            self.connect(index, header, kept);
        } else {
            self.blocks.links.push((Incoming { from, edge: index }, label.last_link));
            label.last_link = Some(self.blocks.links.len() as u32 - 1);
        }
    }

    /// Gives an edge its target, and drops the arguments for which that has no parameter.
    fn connect(&mut self, edge: usize, target: Block, kept: Span) {
        let Edge { args, .. } = self.body.edges[edge];
        let mut end = args.start as usize;
        for (position, &is_kept) in args.range().zip(&self.blocks.kept[kept.range()]) {
            if is_kept {
                self.body.operands[end] = self.body.operands[position];
                end += 1;
            }
        }
        let args = Span::new(args.start as usize, end);
        self.body.edges[edge] = Edge { target, args, ..self.body.edges[edge] };
        self.objects.capture_all(&self.body, &self.body.operands[args.range()]);
    }

    /// Starts on the code at a label, and returns what its parameters stand for. Returns `None` if nothing reaches it.
    ///
    /// `address` is the label of a block whose address is taken.
    pub fn begin(
        &mut self,
        label: Label,
        params: &[NewParam],
        predecessors: Predecessors,
        address: Option<u32>,
    ) -> Option<Values> {
        let incoming = self.collect_incoming(label);
        let edges = &self.blocks.incoming[incoming.range()];
        let is_complete = predecessors == Predecessors::Known;
        if let &[only] = edges
            && is_complete
            && address.is_none()
            && let Some(args) = self.reopen(only)
        {
            return Some(args);
        }
        let dominator = match predecessors {
            Predecessors::Irreducible(dominator) => dominator,
            _ => {
                let sources = self.blocks.incoming[incoming.range()].iter().rev().map(|edge| edge.from);
                sources.reduce(|a, b| self.dominators.common_dominator(a, b))?
            }
        };
        self.dominators.push(dominator);
        let block = self.open_block(if is_complete { incoming } else { Span::default() });
        self.body.blocks[block].label = address;

        let (values, kept) = self.make_params(params, incoming, dominator);
        self.blocks.labels[label] = LabelData { last_link: None, block: Some(block), kept };
        for index in incoming.range() {
            self.connect(self.blocks.incoming[index].edge, block, kept);
        }
        self.enter_memory(block);
        if incoming.len() == 1 && !matches!(predecessors, Predecessors::Irreducible(_)) {
            self.learn_from_edge(self.blocks.incoming[incoming.start as usize]);
        }
        Some(values)
    }

    /// The value that the only forward edge to a label passes, if it has only one.
    pub fn only_argument(&self, label: Label, index: usize) -> Option<Value> {
        let (incoming, None) = self.blocks.links[self.blocks.labels[label].last_link? as usize] else { return None };
        Some(self.body.args_of(self.body.edges[incoming.edge])[index])
    }

    /// Lists a label's forward edges, oldest first.
    fn collect_incoming(&mut self, label: Label) -> Span {
        let blocks = &mut self.blocks;
        let start = blocks.incoming.len();
        let mut next = blocks.labels[label].last_link;
        while let Some(link) = next {
            let (incoming, previous) = blocks.links[link as usize];
            blocks.incoming.push(incoming);
            next = previous;
        }
        blocks.incoming[start..].reverse();
        Span::new(start, blocks.incoming.len())
    }

    /// If an edge is the jump that ended the last block, takes it back and returns its arguments.
    fn reopen(&mut self, incoming: Incoming) -> Option<Values> {
        let is_last_jump =
            incoming.from == self.blocks.current && self.body[self.body.terminator(incoming.from)].op == Op::Jump;
        if !is_last_jump {
            return None;
        }
        self.body.order.pop();
        let edge = self.body.edges.pop().expect("a jump has an edge");
        self.blocks.is_open = true;
        Some(Values::from_slice(self.body.args_of(edge)))
    }

    /// Makes the parameters that the current block needs. Returns a value for each that was asked for, and which of
    /// them are parameters.
    fn make_params(&mut self, params: &[NewParam], incoming: Span, dominator: Block) -> (Values, Span) {
        let first_kept = self.blocks.kept.len();
        let mut values = Values::new();
        for (index, param) in params.iter().enumerate() {
            let common = if param.varies { None } else { self.common_argument(incoming, index, dominator) };
            self.blocks.kept.push(common.is_none());
            values.push(common.unwrap_or_else(|| self.push_param(self.blocks.current, param.ty)));
        }
        (values, Span::new(first_kept, self.blocks.kept.len()))
    }

    /// The value that all the edges pass, or that will do for those which pass an undefined one.
    fn common_argument(&self, incoming: Span, index: usize, dominator: Block) -> Option<Value> {
        let edges = self.blocks.incoming[incoming.range()].iter();
        let args = edges.map(|incoming| self.body.args_of(self.body.edges[incoming.edge])[index]);
        let Some(common) = args.clone().find(|&arg| !self.is_undefined(arg)) else { return args.clone().next() };
        let mut is_always_passed = true;
        for arg in args.filter(|&arg| arg != common) {
            if !self.is_undefined(arg) {
                return None;
            }
            is_always_passed = false;
        }
        // The result of an invoke exists only beyond one of its edges.
        let dominates = self.body.is_constant(common)
            || !self.body[common].op.is_terminator() && self.dominators.dominates(self.info(common).block, dominator);
        if is_always_passed || dominates { Some(common) } else { None }
    }

    fn push_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.push_value(self.blank(Op::Param, ty), &[], NO_FORM);
        self.info_mut(param).block = block;
        self.blocks.infos[block].params.push(param);
        param
    }

    /// Gives a block whose edges are all known a parameter, with an argument for each of them.
    pub(super) fn add_param(&mut self, block: Block, args: &[Value]) -> Value {
        let edges: SmallVec<[Incoming; 4]> = SmallVec::from_slice(self.blocks.incoming(block));
        for (incoming, &arg) in edges.iter().zip(args) {
            let start = self.body.operands.len();
            self.body.operands.extend_from_within(self.body.edges[incoming.edge].args.range());
            self.body.operands.push(arg);
            self.body.edges[incoming.edge].args = Span::new(start, self.body.operands.len());
        }
        self.objects.capture_all(&self.body, args);
        self.push_param(block, self.type_of(args[0]))
    }

    /// The argument that an edge passes to a parameter of its target.
    pub(super) fn argument_for(&self, param: Value, incoming: Incoming) -> Option<Value> {
        /// Searching the parameters of a block that has more would be quadratic.
        const MAX_PARAMS: usize = 64;
        let params = &self.blocks.infos[self.info(param).block].params;
        let index = params.iter().take(MAX_PARAMS).position(|&other| other == param)?;
        Some(self.body.args_of(self.body.edges[incoming.edge])[index])
    }

    /// Makes a block that cannot be reached, for an address that something may still refer to.
    pub fn keep_address(&mut self, address: u32) {
        self.dominators.push(Block::ENTRY);
        let block = self.open_block(Span::default());
        self.body.blocks[block].label = Some(address);
        self.terminate(Op::Unreachable, &[], &[]);
    }

    /// Completes the body.
    pub fn finish(&mut self) {
        let body = &mut self.body;
        for (block, info) in self.blocks.infos.iter().skip(Block::ENTRY.index() + 1) {
            body.blocks[block].params = Span::append(&mut body.order, info.params.iter().copied());
        }
        if !self.blocks.allocas.is_empty() {
            let start = body.order.len();
            body.order.extend_from_slice(&self.blocks.allocas);
            body.order.extend_from_within(body.blocks[Block::ENTRY].insts.range());
            body.blocks[Block::ENTRY].insts = Span::new(start, body.order.len());
        }
    }
}
