//! Scalar evolution: the induction variables of a loop, the values that are affine in them, and its trip count. The
//! optimizer's loop passes, strength reduction and hardware loops all use it.
//!
//! | File | Job |
//! |---|---|
//! | `linear` | The expressions |
//! | `derive` | Finds the expression of a value |
//! | `guards` | Bounds an expression, from the branches before the loop |
//! | `trip_count` | Counts how often each test of the loop holds |
//!
//! Nothing is cached, and each query takes a bounded number of steps.

mod derive;
mod guards;
mod linear;
#[cfg(test)]
mod tests;
mod trip_count;

use dagr_ir::{Block, Body, Cast, DataLayout, Edge, IntPredicate::*, Op, Type, Value};
use smallvec::SmallVec;

use self::derive::{Deriver, Reading};
pub use self::guards::Comparison;
use self::guards::Guards;
pub use self::linear::{Affine, Linear};
use self::trip_count::Limit;
pub use self::trip_count::{BackedgeCount, Exit};
use crate::natural_loop::{Definitions, Loop};
use crate::range::Range;

/// What is known of one loop, which has one entry edge and one back edge.
pub struct ScalarEvolution<'a> {
    pub body: &'a Body,
    pub definitions: &'a Definitions,
    pub this: Loop<'a>,
    pub latch: Block,
    pub entry_edge: Edge,
    pub back_edge: Edge,
    pub layout: DataLayout,
    /// It looks into the instructions before the loop too.
    expands_invariants: bool,
    guards: Guards,
    exits: SmallVec<[Exit; 2]>,
    limits: Vec<Limit>,
}

impl<'a> ScalarEvolution<'a> {
    pub fn new(body: &'a Body, definitions: &'a Definitions, this: Loop<'a>, layout: DataLayout) -> Option<Self> {
        let mut scev = Self::without_counts(body, definitions, this, layout)?;
        scev.expands_invariants = true;
        if scev.has_induction_variable() {
            scev.guards = Guards::find(&scev);
        }
        scev.count_exits();
        Some(scev)
    }

    /// A quicker analysis that learns nothing from the branches before the loop.
    pub fn without_guards(
        body: &'a Body,
        definitions: &'a Definitions,
        this: Loop<'a>,
        layout: DataLayout,
    ) -> Option<Self> {
        let mut scev = Self { expands_invariants: true, ..Self::without_counts(body, definitions, this, layout)? };
        scev.count_exits();
        Some(scev)
    }

    /// The quickest analysis. It lists no exits, leaves invariants whole, and knows only from flags that a value does
    /// not wrap.
    pub fn without_counts(
        body: &'a Body,
        definitions: &'a Definitions,
        this: Loop<'a>,
        layout: DataLayout,
    ) -> Option<Self> {
        let (&[entering], &[latch]) = (this.entering(), this.latches()) else { return None };
        if this.is_in_irreducible_cycle() {
            return None;
        }
        let edge_from = |rank: u32| body.edges_of(this.block(rank)).iter().find(|edge| edge.target == this.header());
        Some(Self {
            body,
            definitions,
            this,
            latch: this.block(latch),
            entry_edge: *edge_from(entering)?,
            back_edge: *edge_from(latch)?,
            layout,
            expands_invariants: false,
            guards: Guards::default(),
            exits: SmallVec::new(),
            limits: Vec::new(),
        })
    }

    /// A quick test, which may err on the side of yes.
    fn has_induction_variable(&self) -> bool {
        let is_step = |&next: &Value| matches!(self.body[next].op, Op::Binary(_) | Op::Address(_));
        self.body.args_of(self.back_edge).iter().any(is_step)
    }

    /// Whether a value is defined outside the loop.
    pub fn is_invariant(&self, value: Value) -> bool {
        self.definitions.is_invariant(self.this, value)
    }

    /// Whether each iteration that goes on to the next runs a block of the loop.
    pub fn runs_in_every_iteration(&self, block: Block) -> bool {
        self.this.cfg.dominates(self.this.cfg.rank(block), self.this.cfg.rank(self.latch))
    }

    /// The expression of a pointer, or of an integer of up to 64 bits. It may wrap, as the value does.
    pub fn affine(&self, value: Value) -> Option<Affine> {
        let derived = Deriver::new(self).derive(value, Reading::Wrapping)?;
        self.truncated(&derived.affine, self.bits_of(self.body[value].ty))
    }

    /// The expression of an integer's extension to the index type.
    pub fn extended(&self, value: Value, extension: Cast) -> Option<Affine> {
        let reading = if extension == Cast::SExt { Reading::Signed } else { Reading::Unsigned };
        self.truncated(&Deriver::new(self).exact(value, reading)?, self.layout.pointer_bits)
    }

    /// The canonical form of an expression's low bits.
    pub fn truncated(&self, affine: &Affine, bits: u32) -> Option<Affine> {
        Some(Affine { start: affine.start.truncated(self.body, bits)?, step: affine.step.truncated(self.body, bits)? })
    }

    /// In the order of their blocks.
    pub fn exits(&self) -> &[Exit] {
        &self.exits
    }

    /// The number of the iteration that leaves the loop, if every exit has a count. Those before it pass every test.
    pub fn backedge_count(&self) -> Option<BackedgeCount> {
        let (first, others) = self.exits.split_first()?;
        let mut count = first.count.clone()?;
        for exit in others {
            count.limit_by(exit.count.as_ref()?);
        }
        Some(count)
    }

    /// A constant that the number of no iteration exceeds.
    pub fn max_backedge_count(&self) -> Option<u64> {
        let of_limit = |limit: &Limit| {
            let (_, greatest) = self.guards.interval(self.body, &limit.distance)?;
            u64::try_from(greatest.max(0) / i128::from(limit.stride)).ok()
        };
        let constants = self.exits.iter().filter_map(|exit| exit.count.as_ref()?.constant());
        self.limits.iter().filter_map(of_limit).chain(constants).min()
    }

    /// The result of a comparison in a block of the loop, if it is the same in every iteration.
    pub fn decide(&self, comparison: Comparison, block: Block) -> Option<bool> {
        let Comparison { predicate, .. } = comparison;
        let orders: &[_] = if matches!(predicate, Eq | Ne) { &[Ult, Slt] } else { &[predicate] };
        for &order in orders {
            let ascending = Comparison { predicate: order, ..comparison }.ascending();
            let Some(gap) = self.gap(ascending) else { continue };
            let margin = i128::from(ascending.margin());
            let is_at_most = |bound: i128| self.is_always_at_most(&gap, bound, block);
            if order != predicate {
                if self.is_always_at_least(&gap, 1, block) || is_at_most(-1) {
                    return Some(predicate == Ne);
                }
            } else if self.is_always_at_least(&gap, margin, block) {
                return Some(true);
            } else if is_at_most(margin - 1) {
                return Some(false);
            }
        }
        None
    }

    /// Whether a comparison that holds in the first iteration holds in all.
    pub fn stays_true(&self, mut comparison: Comparison) -> bool {
        if comparison.predicate == Ne && matches!(self.body[comparison.right].op, Op::Zero | Op::Int(0)) {
            comparison.predicate = Ugt;
        }
        let is_ordered = !matches!(comparison.predicate, Eq | Ne);
        is_ordered && self.gap(comparison.ascending()).is_some_and(|gap| self.is_at_least(&gap.step, 0))
    }

    /// The exact `right - left`.
    fn gap(&self, comparison: Comparison) -> Option<Affine> {
        let exact = |value: Value| Deriver::new(self).exact(value, comparison.reading());
        let left = exact(comparison.left)?;
        exact(comparison.right)?.plus_multiple(&left, -1)
    }

    fn bits_of(&self, ty: Type) -> u32 {
        if ty.is_pointer() { self.layout.pointer_bits } else { ty.bits() }
    }

    fn range_of_type(&self, ty: Type, reading: Reading) -> (i128, i128) {
        let range = Range::full(self.bits_of(ty));
        if reading == Reading::Signed { range.signed_bounds() } else { range.unsigned_bounds() }
    }

    fn is_at_least(&self, linear: &Linear, bound: i128) -> bool {
        self.guards.is_at_least(self.body, linear, bound)
    }

    fn is_at_most(&self, linear: &Linear, bound: i128) -> bool {
        linear.scaled(-1).is_some_and(|negated| self.is_at_least(&negated, -bound))
    }

    fn fits(&self, linear: &Linear, ty: Type, reading: Reading) -> bool {
        let (least, greatest) = self.range_of_type(ty, reading);
        self.is_at_least(linear, least) && self.is_at_most(linear, greatest)
    }

    /// Whether a bound holds in each iteration that reaches a block: in the first, and in the last that a limit allows.
    fn is_always_at_least(&self, affine: &Affine, bound: i128, block: Block) -> bool {
        let cfg = self.this.cfg;
        let holds_at = |limit: &Limit| {
            let has_passed_test = block != limit.block && cfg.dominates(cfg.rank(limit.block), cfg.rank(block));
            let distance = limit.distance.plus_constant(if has_passed_test { -limit.stride } else { 0 })?;
            let last = affine.start.scaled(limit.stride)?.plus_multiple(&distance, affine.stride()?)?;
            Some(self.is_at_least(&last, bound.checked_mul(limit.stride.into())?))
        };
        self.is_at_least(&affine.start, bound)
            && (self.is_at_least(&affine.step, 0) || self.limits.iter().any(|limit| holds_at(limit) == Some(true)))
    }

    fn is_always_at_most(&self, affine: &Affine, bound: i128, block: Block) -> bool {
        let negated = Affine::invariant(Linear::default()).plus_multiple(affine, -1);
        negated.is_some_and(|negated| self.is_always_at_least(&negated, -bound, block))
    }

    fn always_fits(&self, affine: &Affine, ty: Type, reading: Reading, block: Block) -> bool {
        let (least, greatest) = self.range_of_type(ty, reading);
        self.is_always_at_least(affine, least, block) && self.is_always_at_most(affine, greatest, block)
    }
}
