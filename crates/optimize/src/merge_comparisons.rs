//! Merges the branches that test one value against constants, one after the other. A lower and an upper bound become
//! one test of a range, and a chain of equalities becomes a switch.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Edge, IntPredicate, Op, Type, Value};

use crate::analysis::range::{Bound, inverse};
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// Fewer equalities are as quick one by one.
const MIN_CASES: usize = 3;
/// Each new case is compared with the others.
const MAX_CASES: usize = 64;

/// A branch on a comparison of an integer with a constant.
#[derive(Clone, Copy)]
struct Test {
    value: Value,
    predicate: IntPredicate,
    constant: Value,
    then: Edge,
    otherwise: Edge,
}

impl Test {
    /// `None` for a branch that has weights, which would be lost.
    fn of(body: &Body, block: Block) -> Option<Self> {
        let branch = body.terminator(block);
        let (Op::Branch, &[then, otherwise]) = (body[branch].op, body.edges_of(block)) else { return None };
        let condition = body.operands_of(branch)[0];
        let (Op::ICmp(predicate), &[value, constant]) = (body[condition].op, body.operands_of(condition)) else {
            return None;
        };
        let is_number = matches!(body[constant].op, Op::Int(_)) && body[constant].ty.bits() <= 64;
        if is_number && then.weight == 0.0 { Some(Self { value, predicate, constant, then, otherwise }) } else { None }
    }

    /// The same branch, written the other way round.
    fn inverted(self) -> Self {
        Self { predicate: inverse(self.predicate), then: self.otherwise, otherwise: self.then, ..self }
    }

    fn as_equality(self) -> Option<Self> {
        [self, self.inverted()].into_iter().find(|test| test.predicate == IntPredicate::Eq)
    }

    fn bound(self, body: &Body) -> Option<Bound> {
        Bound::new(self.predicate, body[self.constant].ty.bits(), body.as_int(self.constant)?)
    }
}

struct Merger<'a> {
    function: &'a mut Function,
    /// They are counted when they are first needed.
    use_counts: Vec<u32>,
    /// The blocks whose tests have moved up.
    is_merged: Vec<bool>,
}

pub fn run(_: Context, function: &mut Function) -> bool {
    if function.cfg.order.len() < MIN_CASES {
        return false;
    }
    let is_merged = vec![false; function.body.block_count()];
    let mut merger = Merger { function, use_counts: Vec::new(), is_merged };
    let mut has_changed = false;
    for rank in 0..merger.function.cfg.order.len() {
        let block = merger.function.cfg.order[rank];
        if !merger.is_merged[block.index()]
            && let Some(test) = Test::of(&merger.function.body, block)
        {
            has_changed |= match test.as_equality() {
                Some(equality) => merger.make_switch(block, equality),
                None => merger.make_range_test(block, test) || merger.make_range_test(block, test.inverted()),
            };
        }
    }
    if has_changed {
        function.update_cfg();
    }
    has_changed
}

impl Merger<'_> {
    /// The test of `value` that is all there is to the block which only this edge leads to.
    fn next_test(&mut self, edge: Edge, value: Value) -> Option<Test> {
        let Function { body, cfg, .. } = &*self.function;
        let block = edge.target;
        let &[condition, branch] = body.insts_of(block) else { return None };
        let is_alone = cfg.predecessors(cfg.rank(block)).len() == 1
            && body.params_of(block).is_empty()
            && body.blocks[block].label.is_none()
            && body.operands_of(branch) == [condition];
        let test = Test::of(body, block)?;
        if !is_alone || test.value != value {
            return None;
        }
        if self.use_counts.is_empty() {
            self.function.count_uses(&mut self.use_counts);
        }
        if self.use_counts.get(condition.index()) == Some(&1) { Some(test) } else { None }
    }

    fn make_switch(&mut self, block: Block, first: Test) -> bool {
        let mut cases = vec![first];
        let mut default = first.otherwise;
        while cases.len() < MAX_CASES
            && let Some(next) = self.next_test(default, first.value).and_then(Test::as_equality)
        {
            let body = &self.function.body;
            let fits_with = |case: &Test| {
                body.as_int(case.constant) != body.as_int(next.constant)
                    && can_coexist(body, case.then, next.then)
                    && can_coexist(body, case.then, next.otherwise)
            };
            if !cases.iter().all(fits_with) {
                break;
            }
            cases.push(next);
            default = next.otherwise;
        }
        if cases.len() < MIN_CASES {
            return false;
        }
        for case in &cases[..cases.len() - 1] {
            self.is_merged[case.otherwise.target.index()] = true;
        }
        let operands: Vec<_> = std::iter::once(first.value).chain(cases.iter().map(|case| case.constant)).collect();
        let edges: Vec<_> = std::iter::once(default).chain(cases.iter().map(|case| case.then)).collect();
        self.function.body.set_terminator(block, Op::Switch, &operands, &edges);
        true
    }

    /// `first` goes on to a second test where it holds.
    fn make_range_test(&mut self, block: Block, first: Test) -> bool {
        let Some(next) = self.next_test(first.then, first.value) else { return false };
        let body = &mut self.function.body;
        let outside = first.otherwise;
        let fails_alike =
            |test: &Test| test.otherwise.target == outside.target && can_coexist(body, test.otherwise, outside);
        let Some(second) = [next, next.inverted()].into_iter().find(fails_alike) else { return false };
        let Some((start, span)) = first.bound(body).zip(second.bound(body)).and_then(|(a, b)| a.with(b)) else {
            return false;
        };

        let ty = body[first.value].ty;
        let at = body[body.terminator(block)].at;
        let [minus_start, span] = [start.wrapping_neg(), span].map(|number| body.int(ty, number, at));
        let distance = body.add(Op::Binary(Binary::Add), ty, &[first.value, minus_start], at);
        let is_inside = body.add(Op::ICmp(IntPredicate::Ule), Type::I1, &[distance, span], at);
        body.insert_before_terminator(block, &[distance, is_inside]);
        body.set_terminator(block, Op::Branch, &[is_inside], &[second.then, outside]);
        self.is_merged[first.then.target.index()] = true;
        true
    }
}

/// Whether one block may have both edges: those to one target must pass the same arguments.
fn can_coexist(body: &Body, a: Edge, b: Edge) -> bool {
    a.target != b.target || body.args_of(a) == body.args_of(b)
}
