//! The interpreter of the matcher tables, which combining, expanding and selecting all use.

use dagr_formula::Facet;
use dagr_ir::Flags;
use dagr_machine::Block;

use crate::graph::{Graph, Node, Op, Phase, Ty, Value};
use crate::tables::{Candidates, Properties, Test};

/// A power of two, so that taking an index modulo this costs less than a bounds check.
const SLOTS: usize = 64;

/// The slot of the root, which only selection fills. Its operands are in the next ones.
pub(crate) const ROOT: u8 = 0;

/// One attempt to match, and then the bindings for the rule's actions.
pub(crate) struct Match {
    /// The root, its operands, and the other nodes that the matcher has reached.
    slots: [Value; SLOTS],
    /// The node that is being replaced or selected, which may not be made yet. Whatever matches moves to its place.
    position: Value,
    block: Block,
    demanded: u64,
    is_selecting: bool,
    /// A node in the pattern has another user, so it may be computed more than once.
    pub is_shared: bool,
}

/// The rule that has matched.
pub(crate) struct Accepted {
    pub rule: usize,
    pub first_action: usize,
}

/// The alternatives of a rule set that the operands of `root` leave.
#[inline(always)]
pub(crate) fn candidates(graph: &Graph, root: &Node, rule_set: u16) -> Candidates {
    graph.tables.rules.candidates(rule_set, root.operands().iter().map(|&operand| graph[operand].op))
}

impl Match {
    /// For a node that is about to be made.
    #[inline]
    pub fn rewriting(graph: &Graph, demanded: u64) -> Self {
        Self::new(graph.next_value(), graph.block, demanded, false)
    }

    /// For a node that is selected at `position`, as that node itself or as an operand of it.
    #[inline]
    pub fn selecting(graph: &Graph, position: Value) -> Self {
        Self::new(position, graph.info(position).block, u64::MAX, true)
    }

    #[inline]
    fn new(position: Value, block: Block, demanded: u64, is_selecting: bool) -> Self {
        Self { slots: [Value::ENTRY; SLOTS], position, block, demanded, is_selecting, is_shared: false }
    }

    #[inline]
    pub fn get(&self, slot: u8) -> Value {
        self.slots[usize::from(slot) % SLOTS]
    }

    #[inline]
    pub fn set(&mut self, slot: u8, value: Value) {
        self.slots[usize::from(slot) % SLOTS] = value;
    }

    /// Finds the first rule that matches.
    pub fn run(&mut self, graph: &mut Graph, root: &Node, mut candidates: Candidates) -> Option<Accepted> {
        self.slots[1..4].copy_from_slice(&root.args);
        candidates.find_map(|first_step| self.run_steps(graph, root.flags, first_step))
    }

    /// Runs the steps of one alternative, until one accepts or none is left.
    #[inline]
    fn run_steps(&mut self, graph: &mut Graph, root_flags: Flags, mut next: usize) -> Option<Accepted> {
        let tables = graph.tables;
        let steps = tables.rules.steps;
        while next != 0 {
            let step = &steps[next];
            let holds = match step.test {
                Test::Form { slot, form, into } => self.enter(graph, self.get(slot), form, into),
                Test::Literal { slot, value: [low, high] } => {
                    graph[self.get(slot)].bits() == u64::from(low) | u64::from(high) << 32
                }
                Test::Same { slot, other } => self.get(slot) == self.get(other),
                Test::Flags { slot, flags } => {
                    let actual = if slot == ROOT { root_flags } else { graph[self.get(slot)].flags };
                    actual.contains(Flags::from_bits_retain(flags))
                }
                Test::Once { slot } => graph.info(self.get(slot)).uses <= 1,
                Test::Guard { formula } => self.evaluate(graph, formula) != 0,
                Test::Features { half, mask, wanted } => graph.features.half(half) & mask == wanted,
                Test::Legal { form, is_strict } => {
                    let may_be_illegal = graph.phase == Phase::BeforeLegalizing && !is_strict;
                    may_be_illegal || graph.is_legal(&tables.forms[usize::from(form)])
                }
                Test::Illegal { form } => !graph.is_legal(&tables.forms[usize::from(form)]),
                Test::Accept { actions, rule } => {
                    return Some(Accepted { rule: rule.into(), first_action: actions.into() });
                }
            };
            next = if holds { next + 1 } else { step.otherwise.into() };
        }
        None
    }

    /// If a node has this form and can be folded, puts its operands in the slots from `into`.
    #[inline(always)]
    fn enter(&mut self, graph: &Graph, value: Value, form: u16, into: u8) -> bool {
        let node = &graph[value];
        if node.form != form {
            return false;
        }
        if node.arity == 0 {
            return true;
        }
        if !self.can_fold(graph, value) {
            return false;
        }
        for (slot, operand) in (into..into + 3).zip(node.args) {
            self.set(slot, operand);
        }
        true
    }

    /// Fold legality: whether a node can be computed again at the root, and is cheap enough there.
    #[inline]
    pub fn can_fold(&self, graph: &Graph, value: Value) -> bool {
        let node = &graph[value];
        let info = graph.info(value);
        if node.is(Properties::LOADS | Properties::ORDERED) {
            return node.is(Properties::LOADS) && info.block == self.block && self.position <= info.deadline;
        }
        if info.block == self.block || node.arity == 0 {
            return true;
        }
        let here = graph.blocks[self.block].place;
        let there = graph.blocks[info.block].place;
        if here.loop_header == there.loop_header {
            return true;
        }
        // In another loop its operands would have to stay alive instead, and it might run more often.
        let is_displacement = self.is_selecting && node.op == Op::ADD && graph.is_constant(node.args[1]);
        // A comparison with a constant needs one register, as its result would, and saves the test of that.
        let is_comparison =
            self.is_selecting && node.ty == Ty::I1 && node.arity == 2 && graph.is_constant(node.args[1]);
        (is_displacement || is_comparison) && there.loop_depth < here.loop_depth
    }

    /// Records whether a node that was matched has other users. It errs toward saying so.
    pub fn note_sharing(&mut self, graph: &Graph, value: Value) {
        if value != self.position && graph.info(value).uses > 1 {
            self.is_shared = true;
        }
    }

    /// Evaluates a guard or an immediate on the matched nodes.
    pub fn evaluate(&self, graph: &mut Graph, formula: u16) -> u64 {
        let tables = graph.tables;
        let mut inputs = |slot: u32, facet| match facet {
            Facet::Value => graph[self.get(slot as u8)].bits(),
            Facet::Demanded => self.demanded,
            _ => graph.known(self.get(slot as u8)).facet(facet),
        };
        tables.evaluate(formula, &mut inputs)
    }
}
