//! Guards: what the branches on the way to a loop say of its invariants, and the bounds that follow for expressions.

use dagr_ir::{Binary, Body, IntPredicate, IntPredicate::*, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::derive::{Deriver, Reading};
use super::linear::Leaf;
use super::{Linear, ScalarEvolution};
use crate::range::{Range, inverse, low_mask, swapped};

/// How far up the dominator tree guards are looked for.
const MAX_DOMINATORS: usize = 10;
const MAX_RELATIONS: usize = 8;
/// How many relations one proof may use.
const MAX_PROOF_DEPTH: u32 = 2;

/// `left predicate right`.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub left: Value,
    pub predicate: IntPredicate,
    pub right: Value,
}

impl Comparison {
    /// What an `icmp` says where it has this truth value.
    pub fn of(body: &Body, condition: Value, truth: bool) -> Option<Self> {
        let (Op::ICmp(predicate), &[left, right]) = (body[condition].op, body.operands_of(condition)) else {
            return None;
        };
        Some(Self { left, predicate: if truth { predicate } else { inverse(predicate) }, right })
    }

    /// The one or two conditions that all have a truth value just where `condition` has it.
    pub(super) fn conjuncts(body: &Body, condition: Value, truth: bool) -> SmallVec<[Option<Self>; 2]> {
        let parts: &[Value] = match (body[condition].op, body.operands_of(condition)) {
            (Op::Binary(Binary::And), both) if truth => both,
            (Op::Binary(Binary::Or), both) if !truth => both,
            (Op::Select, &[first, second, if_false]) if truth && body.as_int(if_false) == Some(0) => &[first, second],
            (Op::Select, &[first, if_true, second]) if !truth && body.as_int(if_true) == Some(-1) => &[first, second],
            _ => &[condition],
        };
        parts.iter().map(|&part| Self::of(body, part, truth)).collect()
    }

    /// The same, with a predicate that is not "greater".
    pub(super) fn ascending(self) -> Self {
        if matches!(self.predicate, Ugt | Uge | Sgt | Sge) {
            Self { left: self.right, predicate: swapped(self.predicate), right: self.left }
        } else {
            self
        }
    }

    pub(super) fn reading(self) -> Reading {
        if self.predicate >= Slt { Reading::Signed } else { Reading::Unsigned }
    }

    /// The least `right - left` for which an ascending comparison holds.
    pub(super) fn margin(self) -> i64 {
        matches!(self.predicate, Ult | Slt).into()
    }
}

#[derive(Default)]
pub(super) struct Guards {
    ranges: SmallVec<[(Value, Range); 4]>,
    /// Expressions of several terms that are not negative.
    relations: Vec<Linear>,
}

impl Guards {
    /// The analysis has no guards of its own yet.
    pub fn find(scev: &ScalarEvolution) -> Self {
        let (body, cfg) = (scev.body, scev.this.cfg);
        let mut guards = Self::default();
        let mut rank = scev.this.header_rank();
        for _ in 0..MAX_DOMINATORS {
            let above = cfg.immediate_dominator(rank);
            let has_one_way_in = rank == scev.this.header_rank() || cfg.predecessors(rank).len() == 1;
            let block = scev.this.block(above);
            let branch = body.terminator(block);
            if has_one_way_in && body[branch].op == Op::Branch {
                let truth = body.edges_of(block)[0].target == scev.this.block(rank);
                for comparison in Comparison::conjuncts(body, body.operands_of(branch)[0], truth).into_iter().flatten()
                {
                    guards.learn(scev, comparison.ascending());
                }
            }
            if above == 0 {
                break;
            }
            rank = above;
        }
        for index in 0..guards.relations.len() {
            if let Some(relation) = guards.canonical(body, &guards.relations[index]) {
                guards.relations[index] = relation;
            }
        }
        guards
    }

    fn learn(&mut self, scev: &ScalarEvolution, comparison: Comparison) -> Option<()> {
        let body = scev.body;
        let exact = |value: Value| Some(Deriver::new(scev).exact(value, comparison.reading())?.start);
        // Whether a pointer is null, or where it is, bounds no count.
        if body[comparison.left].ty.is_pointer() && body.is_constant(comparison.right) {
            return None;
        }
        let mut gap = exact(comparison.right)?.minus(&exact(comparison.left)?)?;
        match comparison.predicate {
            Eq => self.add(body, gap.scaled(-1)?),
            Ne => {
                let (least, greatest) = self.interval(body, &gap)?;
                if least != 0 && greatest != 0 {
                    return None;
                }
                // It is at one end of its range, so it is at least one of its steps away from there.
                let unit = gap.terms.first()?.scale.checked_abs()?;
                let unit = if gap.divided(unit).is_some() { unit } else { 1 };
                gap = gap.scaled(if least == 0 { 1 } else { -1 })?.plus_constant(-unit)?;
            }
            _ => gap = gap.plus_constant(-comparison.margin())?,
        }
        self.add(body, gap);
        Some(())
    }

    /// Notes that an expression is not negative.
    fn add(&mut self, body: &Body, linear: Linear) {
        match linear.terms[..] {
            [] => {}
            [term] if term.times.is_none() && body[term.leaf.value].ty.is_int() => {
                let limit = i128::from(linear.constant).div_euclid(i128::from(term.scale).abs());
                let (least, greatest) = if term.scale > 0 { (-limit, i128::MAX) } else { (i128::MIN, limit) };
                let known = self.range(body, term.leaf.value);
                let stated = if term.leaf.is_signed { Range::signed } else { Range::unsigned };
                self.ranges.push((term.leaf.value, known.intersect(stated(known.bits, least, greatest))));
            }
            _ if self.relations.len() < MAX_RELATIONS => self.relations.push(linear),
            _ => {}
        }
    }

    /// The range of an integer.
    fn range(&self, body: &Body, value: Value) -> Range {
        if let Some(&(_, range)) = self.ranges.iter().rfind(|&&(known, _)| known == value) {
            return range;
        }
        let bits = body[value].ty.bits();
        let constant = || Some(body.as_int(*body.operands_of(value).get(1)?)? as u64 & low_mask(bits));
        let greatest = match (body[value].op, constant()) {
            (Op::Binary(Binary::And) | Op::Intrinsic(Intrinsic::UMin), Some(limit)) => limit,
            (Op::Binary(Binary::URem), Some(divisor)) => divisor.wrapping_sub(1),
            (Op::Binary(Binary::UDiv), Some(divisor)) => low_mask(bits) / divisor.max(1),
            (Op::Binary(Binary::LShr), Some(amount)) => low_mask(bits) >> amount.min(63),
            _ => u64::MAX,
        };
        Range::unsigned(bits, 0, greatest.into())
    }

    fn leaf_interval(&self, body: &Body, leaf: Leaf) -> (i128, i128) {
        if body[leaf.value].ty.is_pointer() {
            return (0, u64::MAX.into());
        }
        let range = self.range(body, leaf.value);
        if leaf.is_signed { range.signed_bounds() } else { range.unsigned_bounds() }
    }

    /// The least and the greatest value of an expression, from the ranges of its leaves.
    pub fn interval(&self, body: &Body, linear: &Linear) -> Option<(i128, i128)> {
        let mut least = i128::from(linear.constant);
        let mut greatest = least;
        for term in &linear.terms {
            if term.times.is_some() {
                return None;
            }
            let (low, high) = self.leaf_interval(body, term.leaf);
            let (a, b) = (low.checked_mul(term.scale.into())?, high.checked_mul(term.scale.into())?);
            least = least.checked_add(a.min(b))?;
            greatest = greatest.checked_add(a.max(b))?;
        }
        Some((least, greatest))
    }

    /// Makes one leaf of the two readings of an integer that is not negative.
    fn canonical(&self, body: &Body, linear: &Linear) -> Option<Linear> {
        linear.with_signed_leaves(|value| body[value].ty.is_int() && self.range(body, value).is_non_negative())
    }

    pub fn is_at_least(&self, body: &Body, linear: &Linear, bound: i128) -> bool {
        match linear.as_constant() {
            Some(constant) => i128::from(constant) >= bound,
            None => self.canonical(body, linear).is_some_and(|it| self.prove(body, &it, bound, MAX_PROOF_DEPTH)),
        }
    }

    /// Subtracts relations that cancel a term, which can only make the expression smaller, until its range suffices.
    fn prove(&self, body: &Body, linear: &Linear, bound: i128, depth: u32) -> bool {
        if self.interval(body, linear).is_some_and(|(least, _)| least >= bound) {
            return true;
        }
        let without = |relation: &Linear| {
            let mut factors = relation.terms.iter().filter_map(|term| linear.scale_of(term).checked_div(term.scale));
            let factor = factors.find(|&factor| factor > 0)?;
            linear.plus_multiple(relation, -factor)
        };
        depth > 0 && self.relations.iter().filter_map(without).any(|rest| self.prove(body, &rest, bound, depth - 1))
    }
}
