//! A reference interpreter for DAGs, which runs each node by its declared semantics. Tests compare compiled code with
//! it.

use std::ops::Range;

use dagr_dag::tables::Properties;
use dagr_dag::{Graph, Node, Op, Value};
use dagr_describe::Model;
use dagr_formula::{Facet, Inputs, TermId, evaluate, mask};
use dagr_machine::{Block, Frame};

use crate::memory::MemoryModel;

/// A run that enters more blocks than this is taken not to end.
const MAX_BLOCKS: u32 = 1 << 20;

/// What arbitrary bits are. They are neither all zeros nor all ones, so that code that relies on them goes wrong.
const ALTERNATING_BITS: u128 = 0x5555_5555_5555_5555_5555_5555_5555_5555;

/// Why a run gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It had undefined behaviour: it trapped, went outside its memory, or let poison have an effect.
    Undefined,
    /// It met this node, which has no semantics here. A call is one.
    Unsupported(String),
}

#[derive(Clone, Copy, Default)]
struct RuntimeValue {
    bits: u128,
    is_poison: bool,
}

impl RuntimeValue {
    const POISON: Self = Self { bits: 0, is_poison: true };

    fn new(bits: u128) -> Self {
        Self { bits, is_poison: false }
    }
}

/// How a block ends.
enum Exit {
    Return(Vec<u128>),
    /// It takes the edge that has this index.
    Edge(usize),
}

pub struct Interpreter<'a> {
    model: &'a Model,
    graph: &'a Graph,
    memory_model: MemoryModel,
    /// An address is an index into this. The function's stack slots follow what the caller has put here.
    pub memory: Vec<u8>,
    /// The latest value of each node.
    values: Vec<RuntimeValue>,
    slot_addresses: Vec<usize>,
}

impl<'a> Interpreter<'a> {
    /// `model` must be the one that the graph's tables were generated from.
    pub fn new(model: &'a Model, graph: &'a Graph, frame: &Frame, mut memory: Vec<u8>) -> Self {
        let mut slot_addresses = Vec::new();
        for slot in frame.slots.values() {
            let address = memory.len().next_multiple_of(slot.align as usize);
            memory.resize(address + slot.size as usize, 0);
            slot_addresses.push(address);
        }
        let node_count = graph.blocks.values().map(|block| block.nodes.end as usize).max().unwrap_or(0);
        let values = vec![RuntimeValue::default(); node_count];
        Self { model, graph, memory_model: MemoryModel::of(model), memory, values, slot_addresses }
    }

    /// Runs the function. The arguments and the results are those that are passed in registers.
    pub fn run(&mut self, arguments: &[u128]) -> Result<Vec<u128>, Stop> {
        let graph = self.graph;
        let mut block = Block::from_u32(0);
        let mut block_args = Vec::new();
        for _ in 0..MAX_BLOCKS {
            let edge = match self.run_block(block, &block_args, arguments)? {
                Exit::Return(results) => return Ok(results),
                Exit::Edge(index) => graph.edges_of(block)[index],
            };
            block_args = graph.list(edge.args).iter().map(|&arg| self.value(arg)).collect::<Result<_, _>>()?;
            block = edge.target;
        }
        Err(Stop::Unsupported("a run this long".into()))
    }

    fn run_block(&mut self, block: Block, block_args: &[RuntimeValue], arguments: &[u128]) -> Result<Exit, Stop> {
        let graph = self.graph;
        for value in graph.values_of(block) {
            let node = &graph[value];
            self.values[value.as_u32() as usize] = match node.op {
                Op::PARAM => block_args[node.index()],
                Op::RESULT => RuntimeValue::new(arguments[node.index()] & mask(node.ty.bits())),
                Op::RETURN => {
                    let results = graph.inputs(node).iter().map(|&result| self.defined_bits(result));
                    return Ok(Exit::Return(results.collect::<Result<_, _>>()?));
                }
                Op::UNREACHABLE => return Err(Stop::Undefined),
                Op::BRANCH => {
                    let holds = self.defined_bits(node.args[0])? != 0;
                    return Ok(Exit::Edge(if holds { 0 } else { 1 }));
                }
                Op::LIVE_IN | Op::TOKEN | Op::JUMP | Op::BARRIER | Op::FENCE => continue,
                _ if node.is(Properties::LEAF) => continue,
                _ => self.execute(node)?,
            };
        }
        Ok(Exit::Edge(0))
    }

    /// A leaf belongs to no block, so it is evaluated where it is used.
    fn value(&self, value: Value) -> Result<RuntimeValue, Stop> {
        let node = &self.graph[value];
        match node.op {
            Op::CONST => Ok(RuntimeValue::new(node.bits().into())),
            Op::SLOT => Ok(RuntimeValue::new(self.slot_addresses[node.slot().as_u32() as usize] as u128)),
            Op::UNDEFINED => Ok(RuntimeValue::POISON),
            _ if node.is(Properties::LEAF) => Err(self.unsupported(node)),
            _ => Ok(self.values[value.as_u32() as usize]),
        }
    }

    /// The bits of a value that must not be poison.
    fn defined_bits(&self, value: Value) -> Result<u128, Stop> {
        let value = self.value(value)?;
        if value.is_poison { Err(Stop::Undefined) } else { Ok(value.bits) }
    }

    fn unsupported(&self, node: &Node) -> Stop {
        Stop::Unsupported(self.model.nodes[usize::from(node.op.0)].name.clone())
    }

    fn execute(&mut self, node: &Node) -> Result<RuntimeValue, Stop> {
        // The graph numbers forms from one.
        let form = &self.model.forms[usize::from(node.form) - 1];
        let terms = self.model.terms();
        let mut operands = [RuntimeValue::default(); 3];
        for (operand, &value) in operands.iter_mut().zip(node.operands()) {
            *operand = self.value(value)?;
        }
        let mut inputs = NodeInputs { interpreter: self, node, operands, is_out_of_bounds: false };
        let mut compute = |term: TermId| evaluate(terms.table(), term, &mut inputs);
        let bits = form.value.map(&mut compute);
        let is_poison = compute(form.poison) != 0;
        let traps = compute(form.traps) != 0;
        let store = match &form.effect {
            Some(effect) if matches!(effect.name.as_str(), "store" | "update") => {
                Some((compute(effect.args[0]), compute(effect.args[1])))
            }
            None if bits.is_some() => None,
            _ => return Err(self.unsupported(node)),
        };
        // Frozen poison is defined, but the compiled code may choose another value for it, so the run proves nothing.
        let can_trap = terms.as_constant(form.traps).is_none();
        let rejects_poison = node.is(Properties::LOADS | Properties::ORDERED) || node.op == Op::FREEZE || can_trap;
        let has_poison_operand = operands.iter().any(|operand| operand.is_poison);
        if traps || inputs.is_out_of_bounds || (rejects_poison && has_poison_operand) {
            return Err(Stop::Undefined);
        }
        if let Some((address, value)) = store {
            let range = self.memory_range(address, node.ty.bytes()).ok_or(Stop::Undefined)?;
            self.memory_model.store(value, &mut self.memory[range]);
        }
        Ok(RuntimeValue { bits: bits.unwrap_or(0), is_poison })
    }

    /// The bytes that an access covers, unless it is out of bounds.
    fn memory_range(&self, address: u128, size: u32) -> Option<Range<usize>> {
        let start = usize::try_from(address).ok()?;
        let end = start.checked_add(size as usize)?;
        if end <= self.memory.len() { Some(start..end) } else { None }
    }
}

/// What the formulas of one node see.
struct NodeInputs<'a> {
    interpreter: &'a Interpreter<'a>,
    node: &'a Node,
    operands: [RuntimeValue; 3],
    is_out_of_bounds: bool,
}

impl Inputs for NodeInputs<'_> {
    fn input(&mut self, variable: u32, facet: Facet) -> u128 {
        match facet {
            Facet::Value => self.operands[variable as usize].bits,
            Facet::IsPoison => self.operands[variable as usize].is_poison.into(),
            Facet::Flag => (self.node.flags.bits() >> variable).into(),
            _ => ALTERNATING_BITS,
        }
    }

    fn read(&mut self, address: u128, bits: u32) -> u128 {
        let Some(range) = self.interpreter.memory_range(address, bits / 8) else {
            self.is_out_of_bounds = true;
            return 0;
        };
        self.interpreter.memory_model.load(&self.interpreter.memory[range])
    }
}
