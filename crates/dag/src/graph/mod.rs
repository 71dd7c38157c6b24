//! The graph of one function, and the constructors that fold, combine and share its nodes as they are made.

mod calls;
mod known;
mod memory;
mod node;
mod print;
mod sharing;
mod types;
mod verify;

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap};
use dagr_ir::{Access, Align, Flags, Global, Linkage, TlsModel};
use dagr_machine::{Block, Function, Opcode, Operand, Place, Reference, RegSet, Slot, SlotKind, Span, Via};

pub use self::calls::*;
pub use self::known::Known;
pub(crate) use self::memory::Location;
pub use self::node::*;
pub use self::print::{Link, Sketch, print_sketch};
use self::sharing::Shared;
pub use self::types::Ty;
use crate::combine::Rewrites;
use crate::tables::{Form, Properties, Tables};
use crate::vector::{Patterns, Plans};
use crate::{Facts, Target};

/// What is kept beside a node, outside its identity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Info {
    /// The offset of the IR instruction that it comes from.
    pub origin: u32,
    pub block: Block,
    /// Exact in selection. Before that it is an estimate, which only decides whether a rewrite pays.
    pub uses: u32,
    /// For a load, the first write that must come after it.
    pub deadline: Value,
    /// One more than an index into the graph's known bits, once those have been worked out.
    known: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// Its parameters come first, and its terminator last.
    pub nodes: Span,
    pub param_count: u32,
    pub edges: Span,
    pub place: Place,
    pub dominator: Option<Block>,
    /// The last edge to it so far.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Nodes may be illegal.
    Early,
    /// An illegal node is expanded as it is made.
    Late,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub optimize: bool,
    /// The code may be part of a shared library, and not only of an executable.
    pub may_be_shared: bool,
    /// Every symbol is in the same executable as the code.
    pub is_static: bool,
    /// The JIT loads it: all that is not this module's own may be far away, and thread-locals have no fixed offsets.
    pub is_adrift: bool,
    /// Two globals may have one address.
    pub has_aliases: bool,
    /// An alias may lead to an ifunc.
    pub has_ifuncs: bool,
    /// Vectors are kept whole. Otherwise each lane is a scalar, which is what tests compare them with.
    pub has_vectors: bool,
    /// Larger variables may be out of the code's reach.
    pub reach: Option<u64>,
    /// For the functions that do not say whether they want a frame pointer.
    pub frame_pointer: dagr_ir::FunctionFlags,
    /// `llvm.fmuladd` rounds twice.
    pub never_fuses: bool,
    pub uses_tls_descriptors: bool,
    /// The run-time library is called through the global offset table.
    pub libcalls_avoid_plt: bool,
    /// `unreachable` traps, and does so even after a call that does not return.
    pub traps: bool,
    pub traps_after_calls: bool,
}

impl Options {
    /// Whether a global is sure to be in the same executable or shared library as the code, and within its reach.
    pub fn is_local(self, global: &Global) -> bool {
        if self.is_adrift {
            return global.is_emitted() && !matches!(global.linkage, Linkage::Weak | Linkage::Common);
        }
        // On AArch64 and PowerPC, GNU ld rejects a distance to an ifunc, or takes it for one to the resolver.
        if self.has_ifuncs && matches!(global.kind, dagr_ir::GlobalKind::IFunc | dagr_ir::GlobalKind::Alias) {
            return false;
        }
        if self.may_be_shared && global.is_exported_dso_local() && !global.binds_through_local_alias() {
            return false;
        }
        (global.is_local() || self.is_static && global.is_emitted())
            && !global.is_beyond(self.reach.unwrap_or(u64::MAX))
    }

    /// The fastest way that is sure to find a thread-local.
    pub fn tls_model(self, global: &Global) -> Option<TlsModel> {
        let allowed = match self.may_be_shared {
            true => TlsModel::GeneralDynamic,
            false if global.is_local() || global.is_emitted() => TlsModel::LocalExec,
            false => TlsModel::InitialExec,
        };
        global.tls.map(|model| if self.is_adrift { TlsModel::GeneralDynamic } else { model.max(allowed) })
    }
}

/// A node may refer to one in a block that dominates its own. Blocks are in reverse postorder.
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) infos: Vec<Info>,
    pub(crate) lists: Vec<Value>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub edges: Vec<Edge>,
    pub(crate) transfers: Vec<Transfer>,
    pub(crate) templates: Vec<Operand>,
    /// By the convention of C.
    pub(crate) usually_saved: RegSet,
    /// The function that selection fills. Its frame and its tables are made along with the graph.
    pub function: Function,
    pub target: &'static dyn Target,
    pub facts: &'static Facts,
    pub(crate) tables: &'static Tables,
    pub options: Options,
    pub rewrites: Rewrites,
    /// Of the symbols that a target has told of, because its instructions care.
    pub symbol_aligns: rustc_hash::FxHashMap<dagr_machine::Symbol, Align>,
    pub(crate) phase: Phase,
    /// A node has been made that is illegal, or that a sweep would improve.
    pub(crate) needs_sweep: bool,
    /// What new nodes get.
    pub(crate) origin: u32,
    pub(crate) block: Block,
    /// How many rewrites are under way, one inside the other.
    pub(crate) depth: u32,
    pub(crate) chain: memory::Chain,
    pub(crate) patterns: Patterns,
    pub(crate) plans: Plans,
    known: Vec<Known>,
    leaves: Shared,
    shared: Shared,
    outgoing: Option<Slot>,
    scratch: Option<Slot>,
}

impl Index<Value> for Graph {
    type Output = Node;
    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl Graph {
    pub fn new(target: &'static dyn Target) -> Self {
        Self {
            nodes: Vec::new(),
            infos: Vec::new(),
            lists: Vec::new(),
            blocks: PrimaryMap::new(),
            edges: Vec::new(),
            transfers: Vec::new(),
            templates: Vec::new(),
            usually_saved: target.saved_by(dagr_ir::Convention::C).expect("every target has it"),
            function: Function::default(),
            target,
            facts: target.facts(),
            tables: target.facts().tables,
            options: Options::default(),
            rewrites: Rewrites::new(target.facts().tables),
            symbol_aligns: Default::default(),
            phase: Phase::Early,
            needs_sweep: false,
            origin: 0,
            block: Block::new(0),
            depth: 0,
            chain: memory::Chain::default(),
            patterns: Patterns::default(),
            plans: Plans::default(),
            known: Vec::new(),
            leaves: Shared::default(),
            shared: Shared::default(),
            outgoing: None,
            scratch: None,
        }
    }

    /// Makes ready for another function.
    pub fn clear(&mut self) {
        self.lists.clear();
        self.blocks.clear();
        self.edges.clear();
        self.transfers.clear();
        self.templates.clear();
        self.patterns.clear();
        self.symbol_aligns.clear();
        self.scratch = None;
        self.function.clear();
        (self.phase, self.needs_sweep, self.outgoing, self.depth) = (Phase::Early, false, None, 0);
        self.clear_nodes();
    }

    pub(crate) fn clear_nodes(&mut self) {
        self.nodes.clear();
        self.infos.clear();
        self.known.clear();
        self.block = Block::new(0);
        self.push(self.blank(Op::TOKEN, Ty::VOID, Ty::VOID));
        self.leaves.restart(1);
    }

    pub(crate) fn begin_block(&mut self, block: Block) {
        self.block = block;
        self.blocks[block].nodes.start = self.nodes.len() as u32;
        self.shared.restart(self.nodes.len() as u32);
        self.chain.clear();
    }

    pub(crate) fn end_block(&mut self) {
        self.blocks[self.block].nodes.end = self.nodes.len() as u32;
    }

    pub(crate) fn add_edge(&mut self, target: Block, args: Span, probability: f32) {
        let previous_entry = self.blocks[target].last_entry.replace(self.edges.len() as u32);
        self.edges.push(Edge { target, args, probability, previous_entry });
    }

    /// Exchanges the two edges of a branch, which have different targets.
    pub(crate) fn swap_last_edges(&mut self) {
        let last = self.edges.len() - 1;
        self.edges.swap(last - 1, last);
        (last - 1..=last).for_each(|edge| self.blocks[self.edges[edge].target].last_entry = Some(edge as u32));
    }

    pub fn values_of(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (self.blocks[block].nodes.start..self.blocks[block].nodes.end).map(Value)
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
    pub(crate) fn form(&self, node: &Node) -> &'static Form {
        &self.tables.forms[usize::from(node.form)]
    }

    #[inline]
    pub(crate) fn is_legal(&self, form: &Form) -> bool {
        form.needs & !self.function.features.0 == 0
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Ty {
        self[value].ty
    }

    /// Whether a node of this kind can always be selected.
    pub(crate) fn has(&self, op: Op, ty: Ty, from: Ty) -> bool {
        self.is_legal(
            &self.tables.forms[usize::from(self.tables.form_index[usize::from(op.0)][ty as usize][from as usize])],
        )
    }

    /// The form of an instruction that suits the function's features best.
    #[inline]
    pub fn upgraded(&self, opcode: Opcode) -> Opcode {
        self.facts.isa.upgraded(opcode, self.function.features)
    }

    /// The bits of a constant, or of each of its lanes.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        (self[value].op == Op::CONST).then(|| self[value].bits())
    }

    /// A node with no operands yet.
    #[inline]
    pub(crate) fn blank(&self, op: Op, ty: Ty, from: Ty) -> Node {
        let info = &self.tables.ops[usize::from(op.0)];
        let form = self.tables.form_index[usize::from(op.0)][ty as usize][from as usize];
        assert!(form != 0, "`{}` has no form for {ty:?} and {from:?}", info.name);
        let (properties, arity, flags, access) = (info.properties, info.arity, Flags::empty(), Access::default());
        Node { op, form, flags, ty, from, properties, arity, args: [Value::ENTRY; 3], chain: Value::ENTRY, access }
    }

    #[inline]
    pub(crate) fn with_operands(&self, op: Op, ty: Ty, operands: &[Value]) -> Node {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value::ENTRY));
        Node { args, ..self.blank(op, ty, self.ty(args[0])) }
    }

    #[inline]
    pub(crate) fn push(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        self.infos.push(Info { origin: self.origin, block: self.block, uses: 0, deadline: Value(u32::MAX), known: 0 });
        Value(self.nodes.len() as u32 - 1)
    }

    /// The node itself, or an equal one from earlier in the block.
    #[inline]
    pub(crate) fn share(&mut self, node: Node) -> Value {
        let next = Value(self.nodes.len() as u32);
        self.shared.find_or_note(&self.nodes, &node, next).unwrap_or_else(|| self.push(node))
    }

    /// Leaves are shared by the whole function.
    #[inline]
    pub(crate) fn share_leaf(&mut self, node: Node) -> Value {
        let next = Value(self.nodes.len() as u32);
        self.leaves.find_or_note(&self.nodes, &node, next).unwrap_or_else(|| self.push(node))
    }

    #[inline]
    pub(crate) fn leaf(&mut self, op: Op, ty: Ty, payload: [u32; 3]) -> Value {
        self.share_leaf(Node { args: payload.map(Value), ..self.blank(op, ty, Ty::VOID) })
    }

    /// The bits are cut to the type.
    #[inline]
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        let bits = bits & ty.mask();
        self.leaf(Op::CONST, ty, [bits as u32, (bits >> 32) as u32, 0])
    }

    pub fn undefined(&mut self, ty: Ty) -> Value {
        self.leaf(Op::UNDEFINED, ty, [0; 3])
    }

    pub fn symbol(&mut self, reference: Reference) -> Value {
        self.leaf(Op::SYMBOL, Ty::POINTER, Node::pack(reference))
    }

    pub fn got(&mut self, reference: Reference) -> Value {
        self.leaf(Op::GOT, Ty::POINTER, Node::pack(reference))
    }

    pub fn slot(&mut self, slot: Slot) -> Value {
        self.leaf(Op::SLOT, Ty::POINTER, [slot.as_u32(), 0, 0])
    }

    /// Puts a constant in memory.
    pub(crate) fn pool(&mut self, bits: u128, bytes: u32) -> Reference {
        Reference::new(self.function.constants.add(&bits.to_le_bytes()[..bytes as usize]), Via::Direct)
    }

    /// The address of a new slot.
    pub fn new_slot(&mut self, kind: SlotKind, size: u64, align: Align) -> Value {
        let slot = self.function.frame.add_slot(kind, size, align.bytes() as u32);
        self.slot(slot)
    }

    pub(crate) fn param(&mut self, ty: Ty, index: usize) -> Value {
        self.push(Node { args: [Value::ENTRY, Value::ENTRY, Value::new(index)], ..self.blank(Op::PARAM, ty, Ty::VOID) })
    }

    #[inline]
    pub fn make(&mut self, op: Op, ty: Ty, operands: &[Value]) -> Value {
        self.finish(self.with_operands(op, ty, operands), u64::MAX)
    }

    #[inline]
    pub fn make_flagged(&mut self, op: Op, ty: Ty, operands: &[Value], flags: Flags) -> Value {
        self.finish(Node { flags, ..self.with_operands(op, ty, operands) }, u64::MAX)
    }

    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.make(op, self.ty(a), &[a])
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(op, self.ty(a), &[a, b])
    }

    pub fn binary_with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(op, Ty::I1, &[a, b])
    }

    pub fn compare_with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.make(Op::SELECT, self.ty(a), &[condition, a, b])
    }

    /// Truncates, or extends by `extension`, or does nothing.
    pub fn resize(&mut self, extension: Op, value: Value, ty: Ty) -> Value {
        match self.ty(value).cmp(&ty) {
            std::cmp::Ordering::Less => self.make(extension, ty, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.make(Op::TRUNC, ty, &[value]),
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.make(Op::BITCAST, ty, &[value]) }
    }

    #[inline]
    pub fn offset(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 { address } else { self.binary_with(Op::ADD, address, offset as u64) }
    }

    /// An offset joins its symbol while the sum is sure to stay within reach of the code.
    pub(crate) fn offset_symbol(&mut self, node: &Node) -> Option<Value> {
        const REACH: i64 = 1 << 23;
        let [base, offset] = [node.args[0], node.args[1]].map(|arg| self[arg]);
        let reference = (base.op == Op::SYMBOL && offset.op == Op::CONST).then(|| base.reference())?;
        let offset =
            offset.signed().checked_add(reference.offset.into()).filter(|sum| (-REACH..REACH).contains(sum))?;
        (reference.via == Via::Direct).then(|| self.symbol(Reference { offset: offset as i32, ..reference }))
    }

    /// Counts the uses that each live node has, which chains are not.
    pub(crate) fn count_uses(&mut self) {
        self.infos.iter_mut().for_each(|info| info.uses = 0);
        for block in self.blocks.keys().rev() {
            for edge in &self.edges[self.blocks[block].edges.range()] {
                // Along a back edge it is too early to know whether a parameter is live.
                for (arg, param) in self.lists[edge.args.range()].iter().zip(self.blocks[edge.target].nodes.range()) {
                    self.infos[arg.index()].uses += u32::from(edge.target <= block || self.infos[param].uses > 0);
                }
            }
            for index in self.blocks[block].nodes.range().rev() {
                let node = &self.nodes[index];
                if self.infos[index].uses > 0 || node.is(Properties::ORDERED) {
                    node.inputs(&self.lists).iter().for_each(|input| self.infos[input.index()].uses += 1);
                }
            }
        }
    }
}
