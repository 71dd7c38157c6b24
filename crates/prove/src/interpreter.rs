//! Runs a graph by the declared meanings of its nodes.

use dagr_dag::tables::Properties;
use dagr_dag::{Graph, Node, Op, Value};
use dagr_describe::Model;
use dagr_formula::{Facet, Inputs, TermId, evaluate};
use dagr_machine::Block;

const MAX_BLOCKS: u32 = 1 << 20;

/// Why a run gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It trapped, went outside its memory, or let poison have an effect.
    Undefined,
    /// It met this node, which has no meaning here, such as a call.
    Unsupported(String),
}

#[derive(Clone, Copy, Default)]
struct Datum {
    bits: u128,
    is_poison: bool,
}

/// An address is an index into `memory`, and the function's slots are put after what is there.
pub struct Interpreter<'a> {
    model: &'a Model,
    graph: &'a Graph,
    pub memory: Vec<u8>,
    values: Vec<Datum>,
    slots: Vec<usize>,
}

struct Operands<'a> {
    node: &'a Node,
    args: [Datum; 3],
    memory: &'a [u8],
    has_strayed: bool,
}

impl Inputs for Operands<'_> {
    fn input(&mut self, variable: u32, facet: Facet) -> u128 {
        match facet {
            Facet::Value => self.args[variable as usize].bits,
            Facet::IsPoison => self.args[variable as usize].is_poison.into(),
            Facet::Flag => (self.node.flags.bits() >> variable).into(),
            // Neither zeros nor ones, so that code that relies on arbitrary bits goes wrong.
            _ => u128::MAX / 3,
        }
    }

    fn read(&mut self, address: u128, bits: u32) -> u128 {
        let bytes = self.memory.get(address as usize..).and_then(|rest| rest.get(..bits as usize / 8));
        self.has_strayed |= bytes.is_none();
        bytes.unwrap_or_default().iter().rfold(0, |value, &byte| value << 8 | u128::from(byte))
    }
}

impl<'a> Interpreter<'a> {
    /// `model` must be the one that the graph's tables were generated from.
    pub fn new(model: &'a Model, graph: &'a Graph, mut memory: Vec<u8>) -> Self {
        let place = |slot: &dagr_machine::SlotData| {
            let start = memory.len().next_multiple_of(slot.align as usize);
            memory.resize(start + slot.size as usize, 0);
            start
        };
        let slots = graph.function.frame.slots.values().map(place).collect();
        Self { model, graph, memory, values: Vec::new(), slots }
    }

    fn get(&self, value: Value) -> Result<Datum, Stop> {
        let node = &self.graph[value];
        let bits = match node.op {
            Op::CONST => node.bits().into(),
            Op::SLOT => self.slots[node.slot().as_u32() as usize] as u128,
            Op::UNDEFINED => return Ok(Datum { bits: 0, is_poison: true }),
            _ if node.is(Properties::LEAF) => return Err(self.unsupported(node)),
            _ => return Ok(self.values[value.as_u32() as usize]),
        };
        Ok(Datum { bits, is_poison: false })
    }

    fn defined(&self, value: Value) -> Result<u128, Stop> {
        self.get(value).and_then(|datum| if datum.is_poison { Err(Stop::Undefined) } else { Ok(datum.bits) })
    }

    fn unsupported(&self, node: &Node) -> Stop {
        Stop::Unsupported(self.model.nodes[usize::from(node.op.0)].name.clone())
    }

    /// The arguments and the results are those that travel in registers.
    pub fn run(&mut self, arguments: &[u128]) -> Result<Vec<u128>, Stop> {
        let (graph, mut block, mut passed) = (self.graph, Block::from_u32(0), Vec::new());
        self.values
            .resize(graph.blocks.values().map(|block| block.nodes.end as usize).max().unwrap_or(0), Datum::default());
        for _ in 0..MAX_BLOCKS {
            let mut taken = 0;
            for value in graph.values_of(block) {
                let node = &graph[value];
                self.values[value.as_u32() as usize] = match node.op {
                    Op::PARAM => passed[node.index()],
                    Op::RESULT => {
                        Datum { bits: arguments[node.index()] & dagr_formula::mask(node.ty.bits()), is_poison: false }
                    }
                    Op::RETURN => return graph.inputs(node).iter().map(|&result| self.defined(result)).collect(),
                    Op::UNREACHABLE => return Err(Stop::Undefined),
                    Op::BRANCH => {
                        taken = usize::from(self.defined(node.args[0])? == 0);
                        continue;
                    }
                    Op::ARRIVE | Op::TOKEN | Op::JUMP | Op::BARRIER | Op::FENCE => continue,
                    _ if node.is(Properties::LEAF) => continue,
                    _ => self.step(node)?,
                };
            }
            let edge = graph.edges_of(block)[taken];
            (block, passed) =
                (edge.target, graph.list(edge.args).iter().map(|&arg| self.get(arg)).collect::<Result<_, _>>()?);
        }
        Err(Stop::Unsupported("a run this long".into()))
    }

    fn step(&mut self, node: &Node) -> Result<Datum, Stop> {
        let (form, mut args) = (&self.model.forms[usize::from(node.form) - 1], [Datum::default(); 3]);
        for (arg, &operand) in args.iter_mut().zip(node.operands()) {
            *arg = self.get(operand)?;
        }
        let mut operands = Operands { node, args, memory: &self.memory, has_strayed: false };
        let mut compute = |term: TermId| evaluate(self.model.terms().table(), term, &mut operands);
        let (bits, is_poison, traps) =
            (form.value.map(&mut compute), compute(form.poison) != 0, compute(form.traps) != 0);
        let written = match &form.effect {
            Some(effect) if matches!(&effect.name[..], "store" | "update") => {
                Some((compute(effect.args[0]) as usize, compute(effect.args[1])))
            }
            None if bits.is_some() => None,
            _ => return Err(self.unsupported(node)),
        };
        // A frozen poison is a value that the compiled code may choose differently.
        let is_strict = node.is(Properties::LOADS | Properties::ORDERED)
            || node.op == Op::FREEZE
            || self.model.terms().as_constant(form.traps).is_none();
        if traps || operands.has_strayed || is_strict && args.iter().any(|arg| arg.is_poison) {
            return Err(Stop::Undefined);
        }
        if let Some((address, value)) = written {
            let size = node.ty.bytes() as usize;
            let target = self.memory.get_mut(address..).and_then(|rest| rest.get_mut(..size)).ok_or(Stop::Undefined)?;
            target.copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Ok(Datum { bits: bits.unwrap_or(0), is_poison })
    }
}
