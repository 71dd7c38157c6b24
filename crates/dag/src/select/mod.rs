//! Covers a graph with instructions.
//!
//! Nodes are visited last first. A node is selected only if it has an effect, or if a later one asked for its
//! register, so whatever all its users have folded costs nothing.

mod emit;
mod machine_nodes;
mod schedule;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::refill;
use dagr_machine::{Block, BlockData, Edge, Function, Inst, Opcode, Span, Upper, VReg, VRegData};

use self::emit::Item;
use crate::tables::Properties;
use crate::{Graph, Op, Rewrites, Ty, Value};

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Selector {
    /// For each node that is not a leaf.
    registers: Vec<PackedOption<VReg>>,
    /// For a register that is just another name, the one that holds its value.
    aliases: Vec<PackedOption<VReg>>,
    /// The whole function, last first.
    reversed: Vec<Inst>,
    /// What is emitted for the current node, in order.
    group: Vec<Inst>,
    stack: Vec<Item>,
    outputs: Vec<VReg>,
    /// Leaves that are to be made before a loop: the block, the leaf and its register. Sorted by block.
    hoisted: Vec<(Block, Value, VReg)>,
    /// For each register.
    uppers: Vec<Upper>,
}

struct Pass<'a> {
    graph: &'a mut Graph,
    function: &'a mut Function,
    rewrites: &'a mut Rewrites,
    buffers: &'a mut Selector,
    /// The node that is being selected.
    position: Value,
}

impl Selector {
    /// Fills the function with instructions, last first. [`schedule`](Self::schedule) must follow.
    pub fn select(&mut self, graph: &mut Graph, function: &mut Function, rewrites: &mut Rewrites) {
        graph.count_uses();
        refill(&mut self.registers, graph.nodes.len(), None.into());
        self.aliases.clear();
        self.reversed.clear();
        for data in graph.blocks.values() {
            function.blocks.push(BlockData { place: data.place, action: data.action, ..BlockData::default() });
        }
        let mut pass = Pass { graph, function, rewrites, buffers: self, position: Value::ENTRY };
        pass.graph.blocks.keys().rev().for_each(|block| pass.block(block));
    }
}

impl Pass<'_> {
    fn block(&mut self, block: Block) {
        let (data, start) = (self.graph.blocks[block], self.buffers.reversed.len());
        let mut values = self.graph.values_of(block).rev();
        self.position = values.next().expect("a block has a terminator");
        if self.graph[self.position].op == Op::PROCEED {
            self.position = values.find(|&value| self.graph[value].op == Op::CALL).expect("it follows one");
        }
        // What the edges and the loops below need comes before the terminator, and before the flags that it reads.
        while let Some((_, leaf, register)) = self.buffers.hoisted.pop_if(|hoisted| hoisted.0 == block) {
            self.define(leaf, register);
        }
        self.edges(block);
        self.node(self.position);
        for value in values {
            let is_needed =
                self.graph[value].is(Properties::ORDERED) || self.buffers.registers[value.index()].is_some();
            if is_needed
                && !self.graph[value].is(Properties::LEAF)
                && !matches!(self.graph[value].op, Op::PARAM | Op::RESULT)
            {
                self.position = value;
                self.node(value);
            }
        }
        let first = self.function.edge_values.len();
        for param in self.graph.values_of(block).take(data.param_count as usize) {
            if self.graph.info(param).uses > 0 {
                let register = self.register(param);
                self.function.edge_values.push(register);
            }
        }
        let block = &mut self.function.blocks[block];
        block.params = Span::new(first, self.function.edge_values.len());
        block.insts = Span::new(start, self.buffers.reversed.len());
    }

    fn edges(&mut self, block: Block) {
        let first = self.function.edges.len();
        for index in self.graph.blocks[block].edges.range() {
            let (edge, start) = (self.graph.edges[index], self.function.edge_values.len());
            for (arg, param) in edge.args.range().zip(self.graph.values_of(edge.target)) {
                if self.graph.info(param).uses > 0 {
                    let register = self.operand_register(self.graph.lists[arg], false);
                    self.function.edge_values.push(register);
                }
            }
            let args = Span::new(start, self.function.edge_values.len());
            self.function.edges.push(Edge { target: edge.target, args, probability: edge.probability });
        }
        self.function.blocks[block].edges = Span::new(first, self.function.edges.len());
    }

    fn node(&mut self, value: Value) {
        match self.graph[value].op {
            Op::JUMP => self.push(Opcode::JUMP, &[]),
            Op::UNREACHABLE => self.push(Opcode::UNREACHABLE, &[]),
            Op::ARRIVE | Op::CALL | Op::TAIL_CALL | Op::RETURN => self.machine_node(value),
            op => {
                let result = if op == Op::INSTRUCTION { self.given_instruction(value) } else { self.apply_rule(value) };
                if let (Some(result), Some(register)) = (result, self.buffers.registers[value.index()].expand()) {
                    self.buffers.aliases[register.index()] = result.into();
                }
            }
        }
        self.buffers.reversed.extend(self.buffers.group.drain(..).rev());
    }

    fn new_register(&mut self, data: VRegData) -> VReg {
        self.buffers.aliases.push(None.into());
        self.function.vregs.push(data)
    }

    fn register_for(&mut self, ty: Ty) -> VReg {
        self.new_register(VRegData { class: self.graph.tables.classes[ty as usize], bytes: ty.bytes().max(4) as u8 })
    }

    /// The register of a node that is not a leaf, which is thereby asked for.
    #[inline]
    fn register(&mut self, value: Value) -> VReg {
        self.buffers.registers[value.index()].expand().unwrap_or_else(|| {
            let register = self.register_for(self.graph.ty(value));
            self.buffers.registers[value.index()] = register.into();
            register
        })
    }

    /// A leaf is made on the spot, or before the loop if an instruction would read it from a register as it is.
    #[inline]
    fn operand_register(&mut self, value: Value, may_hoist: bool) -> VReg {
        let value = self.graph.unviewed(value);
        if !self.graph[value].is(Properties::LEAF) {
            debug_assert!(value != self.position, "a rule selects {value} as itself");
            return self.register(value);
        }
        let hoisted = if may_hoist && self.graph.options.optimize { self.hoist(value) } else { None };
        hoisted.unwrap_or_else(|| self.leaf(value))
    }

    fn leaf(&mut self, value: Value) -> VReg {
        if self.graph[value].op != Op::UNDEFINED {
            return self.apply_rule(value).expect("a leaf has a value");
        }
        let register = self.register_for(self.graph.ty(value));
        self.push(Opcode::UNDEFINED, &[self.in_own_class(register, dagr_machine::Role::Def)]);
        register
    }

    fn define(&mut self, leaf: Value, register: VReg) {
        self.buffers.aliases[register.index()] = self.leaf(leaf).into();
    }

    fn hoist(&mut self, leaf: Value) -> Option<VReg> {
        let (blocks, hoisted) = (&self.graph.blocks, &self.buffers.hoisted);
        let here = blocks[self.graph.info(self.position).block].place;
        let before = blocks[here.loop_header?].dominator?;
        if here.frequency < 2.0 * blocks[before].place.frequency || self.graph[leaf].op == Op::UNDEFINED {
            return None;
        }
        match hoisted.binary_search_by_key(&(before, leaf), |entry| (entry.0, entry.1)) {
            Ok(index) => Some(hoisted[index].2),
            Err(index) => {
                let register = self.register_for(self.graph.ty(leaf));
                self.buffers.hoisted.insert(index, (before, leaf, register));
                Some(register)
            }
        }
    }
}
