//! The SelectionDAG of one function: an arena of nodes, in the order in which they run.
//!
//! The graph stores nodes, orders their effects on chains, shares equal ones (CSE), and knows some of their bits. It
//! rewrites nothing. To make a node, use the [`Combiner`](crate::Combiner).

mod alias;
mod chains;
mod cse;
mod known_bits;
mod machine_nodes;
mod node;
mod print;
mod types;
mod vectors;
mod verify;

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap};
use dagr_ir::{Access, Align, DataLayout, Flags};
use dagr_machine::{Block, Features, Opcode, Operand, Place, Span, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::chains::Chain;
use self::cse::CseTable;
pub use self::known_bits::Known;
use self::machine_nodes::MachineNode;
pub(crate) use self::machine_nodes::{Extension, Templates, template};
pub use self::node::{Node, Op, Value};
pub use self::print::{Link, Sketch, print_sketch};
pub use self::types::Ty;
use self::vectors::BytePatterns;
pub(crate) use self::vectors::{ANY, Bytes, MAX_BYTES, SECOND, ZERO, lane_of, repeated};
use crate::tables::{Form, OpInfo, Properties, Tables};
use crate::{AbiFacts, IsaFacts, Options, VectorRegisters};

pub type Values = SmallVec<[Value; 4]>;

/// What is kept beside a node. CSE does not compare it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Info {
    /// The offset of the IR instruction that the node comes from.
    pub origin: u32,
    pub block: Block,
    /// Exact in selection. Before that it is an estimate, which only decides whether a rewrite pays.
    pub uses: u32,
    /// For a load, the first write that must come after it. The load may be folded into any node up to that one.
    pub deadline: Value,
    /// One more than an index into the graph's known bits, or zero until those have been computed.
    known: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// The block's parameters come first, and its terminator last.
    pub nodes: Span,
    pub param_count: u32,
    pub edges: Span,
    pub place: Place,
    pub dominator: Option<Block>,
    /// The last edge to this block so far.
    pub(crate) last_entry: Option<u32>,
    pub has_back_edge: bool,
    /// For an invoke: what its landing pad catches.
    pub action: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// In the graph's lists.
    pub args: Span,
    pub probability: f32,
    /// The edge to the same target before this one.
    previous_entry: Option<u32>,
}

/// What a graph promises about the legality of its operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Nodes may be illegal.
    BeforeLegalizing,
    /// An illegal node is expanded as it is made.
    Legalizing,
}

/// A node may refer to one in a block that dominates its own. Blocks are in reverse postorder.
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) infos: Vec<Info>,
    /// The operands of edges, token factors and machine nodes, which can be any number.
    pub(crate) lists: Vec<Value>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub edges: Vec<Edge>,
    pub(crate) machine_nodes: Vec<MachineNode>,
    pub(crate) templates: Vec<Operand>,
    pub(crate) patterns: BytePatterns,
    /// The origin and the block that new nodes get.
    pub(crate) origin: u32,
    pub(crate) block: Block,
    pub(crate) phase: Phase,
    /// A node has been made that is illegal, or that an expansion would improve.
    pub(crate) needs_legalizing: bool,
    /// Nothing about the function keeps a libcall from being a sibling call.
    pub(crate) allows_tail_libcalls: bool,
    /// The uses have been counted, and the graph has not been rebuilt since.
    has_exact_uses: bool,
    pub(crate) chain: Chain,
    leaf_cse: CseTable,
    block_cse: CseTable,
    known: Vec<Known>,
    /// The alignments that a target has declared for symbols, because its instructions depend on them.
    pub symbol_aligns: FxHashMap<Symbol, Align>,

    pub data_layout: DataLayout,
    pub pointer_type: Ty,
    /// The widest integer that a node can be.
    pub word_type: Ty,

    pub facts: &'static IsaFacts,
    pub abi_facts: &'static AbiFacts,
    pub(crate) tables: &'static Tables,
    pub features: Features,
    /// Those of the facts, unless the function may not use them.
    pub vector_registers: Option<VectorRegisters>,
    pub options: Options,
}

impl Index<Value> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl Graph {
    pub(crate) fn new(facts: &'static IsaFacts, abi_facts: &'static AbiFacts, layout: DataLayout) -> Self {
        assert!(
            facts.vector_registers.is_none() || layout.word_bits == 64 && !layout.is_big_endian(),
            "the nodes on vectors are for little-endian targets with words of 64 bits"
        );
        Self {
            nodes: Vec::new(),
            infos: Vec::new(),
            lists: Vec::new(),
            blocks: PrimaryMap::new(),
            edges: Vec::new(),
            machine_nodes: Vec::new(),
            templates: Vec::new(),
            patterns: BytePatterns::default(),
            origin: 0,
            block: Block::new(0),
            phase: Phase::BeforeLegalizing,
            needs_legalizing: false,
            allows_tail_libcalls: false,
            has_exact_uses: false,
            chain: Chain::default(),
            leaf_cse: CseTable::default(),
            block_cse: CseTable::default(),
            known: Vec::new(),
            symbol_aligns: FxHashMap::default(),
            data_layout: layout,
            pointer_type: Ty::holding(layout.pointer_bits),
            word_type: Ty::holding(layout.word_bits),
            facts,
            abi_facts,
            tables: facts.tables,
            features: Features::default(),
            vector_registers: facts.vector_registers,
            options: Options::default(),
        }
    }

    /// Empties the graph for another function.
    pub(crate) fn clear(&mut self, features: Features) {
        self.lists.clear();
        self.blocks.clear();
        self.edges.clear();
        self.machine_nodes.clear();
        self.templates.clear();
        self.patterns.clear();
        self.symbol_aligns.clear();
        self.phase = Phase::BeforeLegalizing;
        self.needs_legalizing = false;
        self.allows_tail_libcalls = false;
        self.features = features;
        self.clear_nodes();
    }

    /// Leaves only the entry token. The blocks, edges and lists stay.
    pub(crate) fn clear_nodes(&mut self) {
        self.nodes.clear();
        self.infos.clear();
        self.known.clear();
        self.has_exact_uses = false;
        self.block = Block::new(0);
        self.push(self.blank(Op::TOKEN, Ty::VOID, Ty::VOID));
        self.leaf_cse.restart(self.next_value());
    }

    pub(crate) fn begin_block(&mut self, block: Block) {
        self.block = block;
        self.blocks[block].nodes.start = self.nodes.len() as u32;
        self.block_cse.restart(self.next_value());
        self.chain.clear();
    }

    pub(crate) fn end_block(&mut self) {
        self.blocks[self.block].nodes.end = self.nodes.len() as u32;
    }

    pub(crate) fn add_edge(&mut self, target: Block, args: Span, probability: f32) {
        let previous_entry = self.blocks[target].last_entry.replace(self.edges.len() as u32);
        self.edges.push(Edge { target, args, probability, previous_entry });
    }

    /// Exchanges the two edges of a branch, which must have different targets.
    pub(crate) fn swap_last_edges(&mut self) {
        let last = self.edges.len() - 1;
        self.edges.swap(last - 1, last);
        for index in [last - 1, last] {
            self.blocks[self.edges[index].target].last_entry = Some(index as u32);
        }
    }

    pub fn values_of(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + use<> {
        let nodes = self.blocks[block].nodes;
        (nodes.start..nodes.end).map(Value)
    }

    pub fn edges_of(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    pub fn list(&self, span: Span) -> &[Value] {
        &self.lists[span.range()]
    }

    /// The nodes whose results a node uses.
    #[inline]
    pub fn inputs<'a>(&'a self, node: &'a Node) -> &'a [Value] {
        node.inputs(&self.lists)
    }

    #[inline]
    pub(crate) fn info(&self, value: Value) -> &Info {
        &self.infos[value.index()]
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self[value].ty
    }

    #[inline]
    pub(crate) fn word_bits(&self) -> u32 {
        self.data_layout.word_bits
    }

    #[inline]
    pub(crate) fn is_big_endian(&self) -> bool {
        self.data_layout.is_big_endian()
    }

    /// Whether any register holds a type.
    pub(crate) fn has_type(&self, ty: Ty) -> bool {
        if ty.is_vector() { self.vector_registers.is_some() } else { !ty.is_int() || ty <= self.word_type }
    }

    /// How many bytes into a value of `size` bytes in memory a part of it starts, if it has `below` bytes of the value
    /// below it. Given that offset instead, it gives `below`.
    #[inline]
    pub(crate) fn offset_of_part(&self, size: u32, part_size: u32, below: u32) -> u32 {
        if self.is_big_endian() { size - part_size - below } else { below }
    }

    /// The bits of a constant, or of each of its lanes.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        let node = &self[value];
        if node.op == Op::CONST { Some(node.bits()) } else { None }
    }

    #[inline]
    pub(crate) fn is_constant(&self, value: Value) -> bool {
        self[value].op == Op::CONST
    }

    #[inline]
    pub(crate) fn op_info(&self, op: Op) -> &'static OpInfo {
        &self.tables.ops[usize::from(op.0)]
    }

    /// The number of the form of an op at these types, or zero if it has none.
    #[inline]
    pub(crate) fn form_number(&self, op: Op, ty: Ty, from: Ty) -> u16 {
        self.tables.form_index[usize::from(op.0)][ty as usize][from as usize]
    }

    #[inline]
    pub(crate) fn form(&self, node: &Node) -> &'static Form {
        &self.tables.forms[usize::from(node.form)]
    }

    #[inline]
    pub(crate) fn is_legal(&self, form: &Form) -> bool {
        self.features.includes(Features(form.needs))
    }

    /// Whether an operation is legal: a node of this kind can be selected, whatever its operands are.
    pub(crate) fn has(&self, op: Op, ty: Ty, from: Ty) -> bool {
        self.tables.has(op, ty, from, self.features)
    }

    /// The variant of an instruction that suits the function's features best.
    #[inline]
    pub fn upgraded(&self, opcode: Opcode) -> Opcode {
        self.facts.isa.upgraded(opcode, self.features)
    }

    /// A node that has no operands yet, and is not in the graph.
    #[inline]
    pub(crate) fn blank(&self, op: Op, ty: Ty, from: Ty) -> Node {
        let info = self.op_info(op);
        let form = self.form_number(op, ty, from);
        assert!(form != 0, "`{}` has no form for {ty:?} and {from:?}", info.name);
        Node {
            op,
            form,
            flags: Flags::empty(),
            ty,
            from,
            properties: info.properties,
            arity: info.arity,
            args: [Value::ENTRY; 3],
            chain: Value::ENTRY,
            access: Access::default(),
        }
    }

    /// A node that is not in the graph yet.
    #[inline]
    pub(crate) fn with_operands(&self, op: Op, ty: Ty, operands: &[Value]) -> Node {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value::ENTRY));
        Node { args, ..self.blank(op, ty, self.ty(args[0])) }
    }

    /// The value that the next new node will be.
    #[inline]
    pub(crate) fn next_value(&self) -> Value {
        Value(self.nodes.len() as u32)
    }

    /// Adds a node without CSE.
    #[inline]
    pub(crate) fn push(&mut self, node: Node) -> Value {
        let value = self.next_value();
        self.nodes.push(node);
        self.infos.push(Info { origin: self.origin, block: self.block, uses: 0, deadline: Value(u32::MAX), known: 0 });
        value
    }

    /// Adds a node, unless the block has an equal one.
    #[inline]
    pub(crate) fn intern(&mut self, node: Node) -> Value {
        let next = self.next_value();
        match self.block_cse.find_or_insert(&self.nodes, &node, next) {
            Some(equal) => equal,
            None => self.push(node),
        }
    }

    /// Adds a leaf, unless the function has an equal one.
    #[inline]
    pub(crate) fn intern_leaf(&mut self, node: Node) -> Value {
        let next = self.next_value();
        match self.leaf_cse.find_or_insert(&self.nodes, &node, next) {
            Some(equal) => equal,
            None => self.push(node),
        }
    }

    #[inline]
    pub(crate) fn leaf(&mut self, op: Op, ty: Ty, payload: [u32; 3]) -> Value {
        self.intern_leaf(Node { args: payload.map(Value), ..self.blank(op, ty, Ty::VOID) })
    }

    /// The current block's parameter at this position.
    pub(crate) fn param(&mut self, ty: Ty, index: usize) -> Value {
        let args = [Value::ENTRY, Value::ENTRY, Value::new(index)];
        self.push(Node { args, ..self.blank(Op::PARAM, ty, Ty::VOID) })
    }

    /// Corrects the estimate of a node's uses, when a user turns out to be that node itself.
    #[inline]
    pub(crate) fn drop_use(&mut self, value: Value) {
        let uses = &mut self.infos[value.index()].uses;
        *uses = uses.saturating_sub(1);
    }

    /// Corrects the estimate of a node's uses, when one user becomes several.
    #[inline]
    pub(crate) fn note_shared(&mut self, value: Value) {
        let uses = &mut self.infos[value.index()].uses;
        *uses = (*uses).max(2);
    }

    /// Counts the uses of each node of a finished graph by live nodes. A chain is not a use.
    pub(crate) fn count_uses(&mut self) {
        if self.has_exact_uses {
            return;
        }
        self.has_exact_uses = true;
        for info in &mut self.infos {
            info.uses = 0;
        }
        for block in self.blocks.keys().rev() {
            for edge in &self.edges[self.blocks[block].edges.range()] {
                // Along a back edge it is too early to know whether a parameter is live.
                let is_back_edge = edge.target <= block;
                let params = self.blocks[edge.target].nodes.range();
                for (arg, param) in self.lists[edge.args.range()].iter().zip(params) {
                    if is_back_edge || self.infos[param].uses > 0 {
                        self.infos[arg.index()].uses += 1;
                    }
                }
            }
            for index in self.blocks[block].nodes.range().rev() {
                let node = &self.nodes[index];
                if self.infos[index].uses > 0 || node.is(Properties::ORDERED) {
                    for input in node.inputs(&self.lists) {
                        self.infos[input.index()].uses += 1;
                    }
                }
            }
        }
    }
}
