//! Dominating conditions: what the branches and the assumptions on the way to a block say of values, and the
//! comparisons that follow from it.

use dagr_ir::{Binary, Block, Cast, Flags, IntPredicate, IntPredicate::*, Intrinsic, Op, Value};

use super::Builder;
use super::blocks::Incoming;
use crate::analysis::range::{implies, inverse, swapped};

/// How many of the newest facts about a value are looked at.
const MAX_FACTS: usize = 12;
/// How many levels of `and`, `or` and `not` are taken apart.
const MAX_CONDITION_DEPTH: u32 = 3;
/// The default of a switch with more cases teaches nothing.
const MAX_EXCLUDED_CASES: usize = 4;

/// A value stands in a relation to another, in the rest of a block and in all that the block dominates.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    block: Block,
    pub predicate: IntPredicate,
    pub other: Value,
    /// The fact before it about the same value.
    previous: Option<u32>,
}

impl Builder<'_> {
    /// The facts about a value that hold at the end of a block.
    #[inline]
    pub(super) fn facts_about(&self, value: Value, block: Block) -> impl Iterator<Item = Fact> {
        let fact = |index: Option<u32>| index.map(|index| self.facts[index as usize]);
        let all = std::iter::successors(fact(self.info(value).last_fact), move |newer| fact(newer.previous));
        all.take(MAX_FACTS).filter(move |fact| self.dominators.dominates(fact.block, block))
    }

    /// The constant that a value is known to equal here, or else the value.
    #[inline]
    pub fn refine(&self, value: Value) -> Value {
        if self.info(value).has_constant_fact { self.find_equal_constant(value) } else { value }
    }

    fn find_equal_constant(&self, value: Value) -> Value {
        let mut facts = self.facts_about(value, self.blocks.current);
        facts.find(|fact| fact.predicate == Eq && self.can_stand_for_equal(fact.other)).map_or(value, |fact| fact.other)
    }

    /// Equal pointers may belong to different objects, so only null replaces a pointer.
    fn can_stand_for_equal(&self, value: Value) -> bool {
        matches!(self.body[value].op, Op::Int(_) | Op::Zero)
    }

    /// Learns what holds in the current block, whose only way in is this edge.
    pub(super) fn learn_from_edge(&mut self, incoming: Incoming) {
        let terminator = self.body.terminator(incoming.from);
        let position = incoming.edge - self.body.blocks[incoming.from].edges.start as usize;
        let operand = |this: &Self, index: usize| this.body.operands_of(terminator)[index];
        let edge_count = self.body.blocks[incoming.from].edges.len();
        match self.body[terminator].op {
            Op::Branch => self.learn(operand(self, 0), position == 0),
            Op::Switch if position > 0 => self.learn_relation(operand(self, 0), Eq, operand(self, position)),
            Op::Switch if edge_count <= MAX_EXCLUDED_CASES + 1 => {
                for case in 1..edge_count {
                    self.learn_relation(operand(self, 0), Ne, operand(self, case));
                }
            }
            _ => {}
        }
    }

    /// Notes that a condition has this truth value from here on.
    pub fn learn(&mut self, condition: Value, truth: bool) {
        self.learn_within(condition, truth, MAX_CONDITION_DEPTH);
    }

    fn learn_within(&mut self, condition: Value, truth: bool, depth: u32) {
        let constant = self.boolean(truth);
        self.add_fact(condition, Eq, constant);
        let both = match self.definition(condition) {
            (Op::ICmp(predicate), &[left, right]) => {
                return self.learn_relation(left, if truth { predicate } else { inverse(predicate) }, right);
            }
            _ if depth == 0 => return,
            (Op::Binary(Binary::Xor), &[inverted, ones]) if self.bits_of(ones) == Some(1) => {
                return self.learn_within(inverted, !truth, depth - 1);
            }
            (Op::Binary(Binary::And), &[left, right]) if truth => [left, right],
            (Op::Binary(Binary::Or), &[left, right]) if !truth => [left, right],
            (Op::Select, &[left, right, if_false]) if truth && self.bits_of(if_false) == Some(0) => [left, right],
            (Op::Select, &[left, if_true, right]) if !truth && self.bits_of(if_true) == Some(1) => [left, right],
            _ => return,
        };
        for part in both {
            self.learn_within(part, truth, depth - 1);
        }
    }

    /// Notes that a comparison holds from here on.
    pub fn learn_relation(&mut self, left: Value, predicate: IntPredicate, right: Value) {
        self.add_fact(left, predicate, right);
        self.add_fact(right, swapped(predicate), left);
    }

    fn add_fact(&mut self, value: Value, predicate: IntPredicate, other: Value) {
        if !self.folds || self.body.is_constant(value) || self.is_undefined(other) {
            return;
        }
        let is_constant = predicate == Eq && self.can_stand_for_equal(other);
        let index = self.facts.len() as u32;
        let info = self.info_mut(value);
        info.has_constant_fact |= is_constant;
        let previous = info.last_fact.replace(index);
        self.facts.push(Fact { block: self.blocks.current, predicate, other, previous });
    }

    /// The result of comparing two scalars here, if the facts or their ranges settle it.
    pub fn decide(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        if self.is_known(left, predicate, right) {
            return Some(true);
        }
        if self.is_known(left, inverse(predicate), right) {
            return Some(false);
        }
        self.range(left)?.compare(predicate, self.range(right)?)
    }

    /// Whether a fact states a relation, or it follows from one more step.
    fn is_known(&self, left: Value, predicate: IntPredicate, right: Value) -> bool {
        if self.is_stated(left, predicate, right) {
            return true;
        }
        match predicate {
            _ if self.body.is_constant(right) => false,
            Ult | Ule => self.is_below(left, predicate, right),
            Ugt | Uge => self.is_below(right, swapped(predicate), left),
            _ => false,
        }
    }

    fn is_stated(&self, left: Value, predicate: IntPredicate, right: Value) -> bool {
        if left == right {
            return implies(Eq, predicate);
        }
        self.facts_about(left, self.blocks.current)
            .any(|fact| fact.other == right && implies(fact.predicate, predicate))
    }

    /// The reasoning that bounds checks need: something between the two values shows that `Ult` or `Ule` holds.
    fn is_below(&self, left: Value, predicate: IntPredicate, right: Value) -> bool {
        // `left` is at most `bound`, or is less than it.
        let via = |bound: Value, is_strict: bool| self.is_stated(bound, if is_strict { Ule } else { predicate }, right);
        let follows_from_definition = match self.definition(left) {
            (Op::Binary(Binary::URem), &[_, divisor]) => via(divisor, true),
            (Op::Binary(Binary::And), &[a, b]) | (Op::Intrinsic(Intrinsic::UMin), &[a, b, _]) => {
                via(a, false) || via(b, false)
            }
            (Op::Binary(Binary::LShr | Binary::UDiv), &[whole, _]) => via(whole, false),
            (Op::Binary(Binary::Sub), &[whole, part]) => {
                (self.body[left].flags.contains(Flags::NUW) || self.is_stated(part, Ule, whole)) && via(whole, false)
            }
            (Op::Binary(Binary::Add), &[start, step]) => match self.body.as_int(step) {
                Some(1) => predicate == Ule && self.is_stated(start, Ult, right),
                Some(-1) => via(start, true) && self.range(start).is_some_and(|range| range.low > 0),
                _ => false,
            },
            (Op::Cast(Cast::ZExt), &[narrow]) => match self.definition(right) {
                (Op::Cast(Cast::ZExt), &[other]) => self.is_stated(narrow, predicate, other),
                _ => false,
            },
            _ => false,
        };
        follows_from_definition
            || self.facts_about(left, self.blocks.current).any(|fact| match fact.predicate {
                Ult => via(fact.other, true),
                Ule | Eq => via(fact.other, false),
                _ => false,
            })
    }
}
