//! Instruction selection, which covers a graph with instructions by matching tree patterns.
//!
//! Nodes are visited last first. A node is selected only if it has an effect, or if a later one asked for its
//! register, so whatever all its users have folded costs nothing.

mod emit;
mod load_folding;
mod machine_nodes;
mod schedule;
mod shared_loads;
mod sink;
mod tail_libcalls;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::refill;
use dagr_machine::{
    Block, BlockData, Constraint, Edge, Function, Inst, Opcode, Operand, Role, Span, Upper, VReg, VRegData,
};

use self::emit::Item;
use self::sink::{Mobility, Sinker};
use crate::Rewrites;
use crate::graph::{Graph, Op, Value};
use crate::tables::Properties;

/// A leaf is hoisted out of a loop only from a block that runs this many times as often as the one before the loop.
const MIN_HOISTING_GAIN: f32 = 2.0;
/// How deep [`Selector::folds`] looks below a node.
const MAX_FOLD_DEPTH: usize = 8;

/// A leaf that is made before a loop, and not next to its user.
#[derive(Clone, Copy)]
struct HoistedLeaf {
    block: Block,
    leaf: Value,
    register: VReg,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Selector {
    /// For each node that is not a leaf, its register once that has been asked for.
    registers: Vec<PackedOption<VReg>>,
    /// For each of those nodes, the last block that asked.
    askers: Vec<PackedOption<Block>>,
    /// For a register that is just another name, the one that holds its value.
    aliases: Vec<PackedOption<VReg>>,
    /// The instructions of the whole function, last first.
    reversed: Vec<Inst>,
    /// What is emitted for the current node, in order.
    group: Vec<Inst>,
    /// The operands that wait for their instructions.
    stack: Vec<Item>,
    /// The registers that the instructions of the current rules have defined.
    outputs: Vec<VReg>,
    /// Sorted by block, and then by leaf.
    hoisted: Vec<HoistedLeaf>,
    /// For each register, what scheduling knows of its upper bits.
    uppers: Vec<Upper>,
    /// The loads that an instruction could have folded, but for a second user.
    shared_loads: Vec<Value>,
    sinker: Sinker,
}

/// The selection of one function.
struct Pass<'a> {
    graph: &'a mut Graph,
    function: &'a mut Function,
    rewrites: &'a mut Rewrites,
    buffers: &'a mut Selector,
    /// The node that is being selected.
    position: Value,
    /// That of the instructions which are emitted for it.
    mobility: Mobility,
    /// How many compound operands are being selected, one inside the other.
    compound_depth: u32,
}

impl Selector {
    /// Selects the function's instructions. [`schedule`](Self::schedule) must follow, to put them in its blocks.
    pub fn select(&mut self, graph: &mut Graph, function: &mut Function, rewrites: &mut Rewrites) {
        graph.count_uses();
        refill(&mut self.registers, graph.nodes.len(), None.into());
        refill(&mut self.askers, graph.nodes.len(), None.into());
        self.aliases.clear();
        self.reversed.clear();
        self.shared_loads.clear();
        self.sinker.mobilities.clear();
        refill(&mut self.sinker.has_writes, graph.blocks.len(), false);
        for data in graph.blocks.values() {
            function.blocks.push(BlockData { place: data.place, action: data.action, ..BlockData::default() });
        }
        let mut pass = Pass {
            graph,
            function,
            rewrites,
            buffers: self,
            position: Value::ENTRY,
            mobility: Mobility::Free,
            compound_depth: 0,
        };
        for block in pass.graph.blocks.keys().rev() {
            pass.select_block(block);
        }
    }

    /// Moves scheduled instructions to the blocks that need them.
    pub fn sink(&mut self, graph: &Graph, function: &mut Function) {
        self.sinker.run(graph, function);
    }

    /// The origin of each node that has been put in a register, and is no leaf.
    pub fn origins_of_registers(&self, graph: &Graph) -> Vec<(VReg, u32)> {
        let nodes = (1..graph.nodes.len()).map(Value::new).filter(|&value| !graph[value].is(Properties::LEAF));
        nodes.filter_map(|value| Some((self.register_of(value)?, graph.info(value).origin))).collect()
    }

    /// Pairs of origins: that of a node which has no instruction of its own, and that of one which folded it.
    pub fn folds(&self, graph: &Graph) -> Vec<(u32, u32)> {
        let is_folded = |value: Value| {
            self.register_of(value).is_none() && !graph[value].is(Properties::LEAF | Properties::ORDERED)
        };
        let mut folds = Vec::new();
        for root in (1..graph.nodes.len()).map(Value::new).filter(|&value| !is_folded(value)) {
            let mut pending = vec![(root, 0)];
            while let Some((value, depth)) = pending.pop() {
                for &input in graph.inputs(&graph[value]) {
                    if depth < MAX_FOLD_DEPTH && is_folded(input) {
                        folds.push((graph.info(input).origin, graph.info(root).origin));
                        pending.push((input, depth + 1));
                    }
                }
            }
        }
        folds
    }

    /// `None` for a node that has been folded into its users.
    pub(crate) fn register_of(&self, value: Value) -> Option<VReg> {
        let register = self.registers.get(value.index())?.expand()?;
        Some(self.resolve_alias(register))
    }

    /// Whether the instruction that defines a register runs later than its node's place says.
    pub(crate) fn is_sunk(&self, register: VReg) -> bool {
        self.sinker.mobilities.get(register.index()) == Some(&Mobility::Sunk)
    }

    #[inline]
    fn resolve_alias(&self, mut register: VReg) -> VReg {
        while let Some(other) = self.aliases[register.index()].expand() {
            register = other;
        }
        register
    }
}

impl Pass<'_> {
    fn select_block(&mut self, block: Block) {
        let start = self.buffers.reversed.len();
        let mut values = self.graph.values_of(block).rev();
        self.position = values.next().expect("a block has a terminator");
        // A call that can branch, such as an invoke, ends the block itself.
        if self.graph[self.position].op == Op::CALL_EDGES {
            self.position = values.find(|&value| self.graph[value].op == Op::CALL).expect("it follows one");
        }
        self.mobility = Mobility::Free;
        // What the edges and the loops below need comes before the terminator, and before the flags that it reads.
        while let Some(hoisted) = self.buffers.hoisted.pop_if(|hoisted| hoisted.block == block) {
            self.buffers.aliases[hoisted.register.index()] = self.select_leaf(hoisted.leaf).into();
        }
        self.select_edges(block);
        if self.graph[self.position].op == Op::RETURN
            && let Some(call) = self.find_tail_libcall(block, self.position)
        {
            self.position = values.find(|&value| value == call).expect("it is in the block");
            self.buffers.sinker.has_writes[block.index()] = true;
            self.select_tail_libcall(call);
        } else {
            self.select_node(self.position);
        }
        for value in values {
            if self.needs_selecting(value) {
                self.position = value;
                self.select_node(value);
            }
        }
        self.function.blocks[block].params = self.select_params(block);
        self.function.blocks[block].insts = Span::new(start, self.buffers.reversed.len());
    }

    #[inline]
    fn needs_selecting(&self, value: Value) -> bool {
        let node = &self.graph[value];
        let is_needed = node.is(Properties::ORDERED) || self.buffers.registers[value.index()].is_some();
        is_needed && !node.is(Properties::LEAF) && !matches!(node.op, Op::PARAM | Op::RESULT)
    }

    /// Dead parameters are left out, here and on the edges.
    fn select_params(&mut self, block: Block) -> Span {
        let start = self.function.edge_values.len();
        for param in self.graph.values_of(block).take(self.graph.blocks[block].param_count as usize) {
            if self.graph.info(param).uses > 0 {
                let register = self.register(param);
                self.function.edge_values.push(register);
            }
        }
        Span::new(start, self.function.edge_values.len())
    }

    fn select_edges(&mut self, block: Block) {
        let first_edge = self.function.edges.len();
        for index in self.graph.blocks[block].edges.range() {
            let edge = self.graph.edges[index];
            let first_arg = self.function.edge_values.len();
            for (arg, param) in edge.args.range().zip(self.graph.values_of(edge.target)) {
                if self.graph.info(param).uses > 0 {
                    let register = self.operand_register(self.graph.lists[arg], false);
                    self.function.edge_values.push(register);
                }
            }
            let args = Span::new(first_arg, self.function.edge_values.len());
            self.function.edges.push(Edge { target: edge.target, args, probability: edge.probability });
        }
        self.function.blocks[block].edges = Span::new(first_edge, self.function.edges.len());
    }

    fn select_node(&mut self, value: Value) {
        let has_later_write = &mut self.buffers.sinker.has_writes[self.graph.info(value).block.index()];
        self.mobility = if self.graph[value].is(Properties::ORDERED) {
            *has_later_write |= !self.graph[value].is(Properties::TERMINATOR);
            Mobility::Pinned
        } else if *has_later_write {
            Mobility::UnlessItLoads
        } else {
            Mobility::Free
        };
        match self.graph[value].op {
            Op::JUMP => self.push(Opcode::JUMP, &[]),
            Op::UNREACHABLE => self.push(Opcode::UNREACHABLE, &[]),
            Op::LIVE_IN | Op::CALL | Op::TAIL_CALL | Op::RETURN => self.select_machine_node(value),
            op => {
                let result =
                    if op == Op::INSTRUCTION { self.select_instruction(value) } else { self.apply_rule(value) };
                if let Some(result) = result
                    && let Some(wanted) = self.buffers.registers[value.index()].expand()
                    && wanted != result
                {
                    self.buffers.aliases[wanted.index()] = result.into();
                }
            }
        }
        while let Some(inst) = self.buffers.group.pop() {
            self.buffers.reversed.push(inst);
        }
    }

    fn new_register(&mut self, data: VRegData) -> VReg {
        self.buffers.aliases.push(None.into());
        self.buffers.sinker.mobilities.push(self.mobility);
        self.function.vregs.push(data)
    }

    /// For a register that was asked for before its instruction was known.
    fn redefine_register(&mut self, register: VReg, data: VRegData) -> VReg {
        self.buffers.sinker.mobilities[register.index()] = self.mobility;
        self.function.vregs[register] = data;
        register
    }

    fn new_register_for(&mut self, value: Value) -> VReg {
        let ty = self.graph.ty(value);
        self.new_register(VRegData { class: self.graph.tables.classes[ty as usize], bytes: ty.bytes().max(4) as u8 })
    }

    /// The register of a node that is not a leaf. Asking for it causes the node to be selected.
    #[inline]
    fn register(&mut self, value: Value) -> VReg {
        self.buffers.askers[value.index()] = self.graph.info(self.position).block.into();
        if let Some(register) = self.buffers.registers[value.index()].expand() {
            return register;
        }
        let register = self.new_register_for(value);
        self.buffers.registers[value.index()] = register.into();
        register
    }

    /// A leaf is rematerialized on the spot, or before the loop if an instruction reads it from a register as it is.
    #[inline]
    fn operand_register(&mut self, value: Value, may_hoist: bool) -> VReg {
        let value = self.graph.unviewed(value);
        if !self.graph[value].is(Properties::LEAF) {
            debug_assert!(value != self.position, "a rule selects {value} as itself");
            return self.register(value);
        }
        if may_hoist
            && self.graph.options.optimize
            && let Some(register) = self.hoist(value)
        {
            return register;
        }
        self.select_leaf(value)
    }

    fn select_leaf(&mut self, leaf: Value) -> VReg {
        if self.graph[leaf].op != Op::UNDEFINED {
            return self.apply_rule(leaf).expect("a leaf has a value");
        }
        let register = self.new_register_for(leaf);
        let class = Constraint::Class(self.function.vregs[register].class);
        self.push(Opcode::UNDEFINED, &[Operand::register(register, Role::Def, class)]);
        register
    }

    /// Loop-invariant code motion for a leaf: gives the register that it will get before the current loop.
    fn hoist(&mut self, leaf: Value) -> Option<VReg> {
        let blocks = &self.graph.blocks;
        let here = blocks[self.graph.info(self.position).block].place;
        let block = blocks[here.loop_header?].dominator?;
        if here.frequency < MIN_HOISTING_GAIN * blocks[block].place.frequency || self.graph[leaf].op == Op::UNDEFINED {
            return None;
        }
        match self.buffers.hoisted.binary_search_by_key(&(block, leaf), |hoisted| (hoisted.block, hoisted.leaf)) {
            Ok(index) => Some(self.buffers.hoisted[index].register),
            Err(index) => {
                let register = self.new_register_for(leaf);
                self.buffers.hoisted.insert(index, HoistedLeaf { block, leaf, register });
                Some(register)
            }
        }
    }
}
