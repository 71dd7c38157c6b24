//! The interpreter of the matcher tables, for combining, expanding and selecting alike.

use dagr_formula::{Facet, evaluate};
use dagr_ir::Flags;
use dagr_machine::Block;

use crate::tables::{Properties, Test};
use crate::{Graph, Node, Op, Phase, Value};

const SLOTS: usize = 64;

/// One attempt to match, and then the bindings for the rule's actions.
pub(crate) struct Match {
    slots: [Value; SLOTS],
    /// The node that is being replaced or selected, which may not be made yet. Whatever matches moves to its place.
    position: Value,
    block: Block,
    demanded: u64,
    is_selecting: bool,
    /// A node in the pattern has another user, so it may be computed more than once.
    pub is_shared: bool,
}

/// The first action of a rule, and the rule's number.
pub(crate) type Accepted = (usize, usize);

impl Match {
    #[inline]
    pub fn rewriting(graph: &Graph, root: &Node, demanded: u64) -> Self {
        Self::new(Value(graph.nodes.len() as u32), root, graph.block, demanded, false)
    }

    #[inline]
    pub fn selecting(graph: &Graph, root: Value, position: Value) -> Self {
        let mut this = Self::new(position, &graph[root], graph.info(position).block, u64::MAX, true);
        this.slots[0] = root;
        this
    }

    #[inline]
    fn new(position: Value, root: &Node, block: Block, demanded: u64, is_selecting: bool) -> Self {
        let mut slots = [Value::ENTRY; SLOTS];
        slots[1..4].copy_from_slice(&root.args);
        Self { slots, position, block, demanded, is_selecting, is_shared: false }
    }

    #[inline]
    pub fn get(&self, slot: u8) -> Value {
        self.slots[usize::from(slot) % SLOTS]
    }

    #[inline]
    pub fn set(&mut self, slot: u8, value: Value) {
        self.slots[usize::from(slot) % SLOTS] = value;
    }

    #[inline]
    pub fn run(&mut self, graph: &mut Graph, root_flags: Flags, entry: u16) -> Option<Accepted> {
        let (steps, mut next) = (graph.tables.steps, usize::from(entry));
        while next != 0 {
            let step = &steps[next];
            let holds = match step.test {
                Test::Form { slot, form, into } => {
                    let (value, node) = (self.get(slot), &graph[self.get(slot)]);
                    node.form == form
                        && (node.arity == 0
                            || self.can_enter(graph, value) && {
                                (0..3).for_each(|index| self.set(into + index, node.args[usize::from(index)]));
                                true
                            })
                }
                Test::Literal { slot, value } => {
                    let [low, high, _] = graph.tables.terms[usize::from(value)].args;
                    graph[self.get(slot)].bits() == u64::from(low) | u64::from(high) << 32
                }
                Test::Same { slot, other } => self.get(slot) == self.get(other),
                Test::Flags { slot, flags } => {
                    (if slot == 0 { root_flags } else { graph[self.get(slot)].flags }).bits() & flags == flags
                }
                Test::Once { slot } => graph.info(self.get(slot)).uses <= 1,
                Test::Guard { term } => self.evaluate(graph, term) != 0,
                Test::Features { half, mask, wanted } => graph.function.features.half(half) & mask == wanted,
                Test::Legal { form, is_strict } => {
                    graph.phase == Phase::Early && !is_strict || graph.is_legal(&graph.tables.forms[usize::from(form)])
                }
                Test::Illegal { form } => !graph.is_legal(&graph.tables.forms[usize::from(form)]),
                Test::Accept { actions, rule } => return Some((actions.into(), rule.into())),
            };
            next = if holds { next + 1 } else { step.otherwise.into() };
        }
        None
    }

    /// Whether a node can be computed again, at the root, and is cheap enough there.
    #[inline]
    pub fn can_enter(&self, graph: &Graph, value: Value) -> bool {
        let (node, info) = (&graph[value], graph.info(value));
        if node.is(Properties::LOADS | Properties::ORDERED) {
            return node.is(Properties::LOADS) && info.block == self.block && self.position <= info.deadline;
        }
        if info.block == self.block || node.arity == 0 {
            return true;
        }
        // In another loop its operands would have to stay alive instead, and it might run more often.
        let [here, there] = [self.block, info.block].map(|block| graph.blocks[block].place);
        let is_displacement = || self.is_selecting && node.op == Op::ADD && graph[node.args[1]].op == Op::CONST;
        here.loop_header == there.loop_header || there.loop_depth < here.loop_depth && is_displacement()
    }

    /// Notes whether a node that was matched has other users. It errs toward saying so.
    pub fn note_sharing(&mut self, graph: &Graph, value: Value) {
        self.is_shared |= value != self.position && graph.info(value).uses > 1;
    }

    pub fn evaluate(&self, graph: &mut Graph, term: u16) -> u64 {
        let terms = graph.tables.terms;
        let mut inputs = |slot: u32, facet| match facet {
            Facet::Value => graph[self.get(slot as u8)].bits().into(),
            Facet::Demanded => self.demanded.into(),
            _ => graph.known(self.get(slot as u8)).facet(facet),
        };
        evaluate(terms, term.into(), &mut inputs) as u64
    }
}
