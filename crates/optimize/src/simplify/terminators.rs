//! Copies terminators. An edge that cannot be taken is left out, and a switch that has two outcomes becomes a branch.

use dagr_ir::{Binary, Block, Body, Cast, Edge, Inst, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::Copier;
use super::frame::Frame;
use crate::analysis::effects::lifetime_marker_address;
use crate::builder::{NewEdge, Values};

/// The weights that `llvm.expect` gives to the expected edge, and to any other.
const LIKELY_WEIGHT: f32 = 2000.0;
const UNLIKELY_WEIGHT: f32 = 1.0;

/// A case of a switch.
struct Case {
    value: Value,
    edge: Edge,
}

/// Whether getting to a block is undefined behaviour.
fn is_unreachable(body: &Body, block: Block) -> bool {
    let mut insts = body.insts_of(block).iter().skip_while(|&&inst| lifetime_marker_address(body, inst).is_some());
    insts.next().is_some_and(|&inst| body[inst].op == Op::Unreachable)
}

/// The value that `llvm.expect` gives an integer, and the weights of the edges that it does and does not lead to.
fn expectation(body: &Body, value: Value) -> Option<(i64, [f32; 2])> {
    match (body[value].op, body.operands_of(value)) {
        (Op::Intrinsic(Intrinsic::Expect), &[_, expected, _]) => {
            Some((body.as_int(expected)?, [LIKELY_WEIGHT, UNLIKELY_WEIGHT]))
        }
        (Op::Intrinsic(Intrinsic::ExpectWithProbability), &[_, expected, probability, _]) => {
            let probability = f64::from_bits(body.word_of(probability, 0)?) as f32;
            let weights = [probability, 1.0 - probability].map(|share| (share * LIKELY_WEIGHT).max(UNLIKELY_WEIGHT));
            Some((body.as_int(expected)?, weights))
        }
        (Op::Cast(Cast::Trunc), &[wide]) if matches!(body[wide].op, Op::Intrinsic(_)) => expectation(body, wide),
        _ => None,
    }
}

/// The weights of the two edges of a branch whose condition tests the result of `llvm.expect`.
fn expected_weights(body: &Body, condition: Value) -> Option<[f32; 2]> {
    let (is_true, [likely, unlikely]) = match (body[condition].op, body.operands_of(condition)) {
        (Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)), &[tested, constant]) => {
            let (expected, weights) = expectation(body, tested)?;
            ((expected == body.as_int(constant)?) == (predicate == IntPredicate::Eq), weights)
        }
        _ => expectation(body, condition).map(|(expected, weights)| (expected != 0, weights))?,
    };
    Some(if is_true { [likely, unlikely] } else { [unlikely, likely] })
}

impl Copier<'_> {
    pub(super) fn copy_terminator(&mut self, frame: &mut Frame, block: Block, old: Value) {
        let source = frame.source;
        let inst = source[old];
        let operands = self.values(frame, source.operands_of(old));
        let edges = source.edges_of(block);
        match inst.op {
            Op::Branch if self.builder.folds => {
                let mut edges = [edges[0], edges[1]];
                if let Some(weights) = expected_weights(source, source.operands_of(old)[0]) {
                    [edges[0].weight, edges[1].weight] = weights;
                }
                self.branch(frame, inst, operands[0], edges);
            }
            Op::Switch if self.builder.folds => self.copy_switch(frame, old, &operands, edges),
            Op::Invoke(_) => self.copy_invoke(frame, block, old, operands),
            Op::CallBranch(_) => self.copy_call_branch(frame, block, old, &operands),
            Op::Return if let Some(continuation) = frame.continuation => {
                let results = self.split_result(operands.first().copied());
                self.builder.jump(continuation, results);
            }
            Op::Resume if let Some(handler) = &frame.handler => {
                let args = handler.args.iter().chain(&operands).copied().collect();
                self.builder.jump(handler.resumed, args);
            }
            _ => self.terminate(frame, inst, &operands, edges),
        }
    }

    pub(super) fn edge(&mut self, frame: &mut Frame, edge: Edge) -> NewEdge {
        NewEdge {
            target: frame.label(edge.target),
            args: self.values(frame, frame.source.args_of(edge)),
            weight: edge.weight,
        }
    }

    /// Ends the block with new operands, and edges of the source.
    fn terminate(&mut self, frame: &mut Frame, inst: Inst, operands: &[Value], edges: &[Edge]) {
        let edges: SmallVec<[NewEdge; 2]> = edges.iter().map(|&edge| self.edge(frame, edge)).collect();
        self.builder.emit(inst, operands);
        self.builder.finish_block(&edges);
    }

    /// Takes one edge of a terminator that had several.
    pub(super) fn take_edge(&mut self, frame: &mut Frame, edge: Edge) {
        self.has_changed_control_flow = true;
        let edge = self.edge(frame, edge);
        self.builder.jump(edge.target, edge.args);
    }

    fn branch(&mut self, frame: &mut Frame, inst: Inst, condition: Value, [then, otherwise]: [Edge; 2]) {
        let source = frame.source;
        match self.builder.definition(condition) {
            _ if then.target == otherwise.target => self.take_edge(frame, then),
            (Op::Int(0) | Op::Undefined, _) => self.take_edge(frame, otherwise),
            (Op::Int(_), _) => self.take_edge(frame, then),
            (Op::Binary(Binary::Xor), &[inverted, ones]) if self.builder.bits_of(ones) == Some(1) => {
                self.terminate(frame, Inst { op: Op::Branch, ..inst }, &[inverted], &[otherwise, then]);
            }
            _ if is_unreachable(source, then.target) => {
                self.builder.learn(condition, false);
                self.take_edge(frame, otherwise);
            }
            _ if is_unreachable(source, otherwise.target) => {
                self.builder.learn(condition, true);
                self.take_edge(frame, then);
            }
            _ => self.terminate(frame, Inst { op: Op::Branch, ..inst }, &[condition], &[then, otherwise]),
        }
    }

    fn copy_switch(&mut self, frame: &mut Frame, old: Value, operands: &[Value], edges: &[Edge]) {
        let source = frame.source;
        let tested = operands[0];
        let mut default = edges[0];
        let mut cases: Vec<Case> =
            operands[1..].iter().zip(&edges[1..]).map(|(&value, &edge)| Case { value, edge }).collect();
        if let Some(case) = cases.iter().find(|case| case.value == tested) {
            return self.take_edge(frame, case.edge);
        }
        if let Some((expected, weights)) = expectation(source, source.operands_of(old)[0]) {
            self.weigh_cases(&mut default, &mut cases, expected, weights);
        }
        let is_exhaustive = self.remove_impossible_cases(tested, &mut cases);
        let needs_default = !is_exhaustive && !is_unreachable(source, default.target);
        cases.retain(|case| !is_unreachable(source, case.edge.target));
        // With a default that cannot be reached, a jump table needs no test of the range.
        if !needs_default
            && let Some(last) = cases.last()
            && (is_exhaustive || cases.len() <= 2 || cases[1..].iter().all(|case| case.edge.target == last.edge.target))
        {
            default = last.edge;
        }
        for case in cases.extract_if(.., |case| case.edge.target == default.target) {
            default.weight += case.edge.weight;
        }
        self.has_changed_control_flow |= cases.len() + 1 < edges.len();

        let inst = source[old];
        match &cases[..] {
            [] => self.take_edge(frame, default),
            [only] => {
                let is_equal = self.builder.compare(IntPredicate::Eq, tested, only.value);
                self.branch(frame, inst, is_equal, [only.edge, default]);
            }
            _ => {
                let operands: Vec<_> = std::iter::once(tested).chain(cases.iter().map(|case| case.value)).collect();
                let edges: Vec<_> = std::iter::once(default).chain(cases.iter().map(|case| case.edge)).collect();
                self.terminate(frame, inst, &operands, &edges);
            }
        }
    }

    fn weigh_cases(&self, default: &mut Edge, cases: &mut [Case], expected: i64, [likely, unlikely]: [f32; 2]) {
        default.weight = likely;
        for case in cases {
            case.edge.weight = unlikely;
            if self.builder.body.as_int(case.value) == Some(expected) {
                (case.edge.weight, default.weight) = (likely, unlikely);
            }
        }
    }

    /// Removes the cases that are outside the range of the value. Tells whether the others cover that range.
    fn remove_impossible_cases(&self, tested: Value, cases: &mut Vec<Case>) -> bool {
        let builder = &self.builder;
        let Some(range) = builder.range(tested) else { return false };
        cases.retain(|case| {
            builder.range(case.value).and_then(|case| range.compare(IntPredicate::Eq, case)) != Some(false)
        });
        let span = (range.high - range.low).min(range.max.abs_diff(range.min));
        span < cases.len() as u64
    }

    /// What an inlined callee passes to its continuation.
    fn split_result(&mut self, result: Option<Value>) -> Values {
        let Some(result) = result else { return Values::new() };
        match self.builder.flat_members(self.builder.type_of(result)) {
            Some(members) => (0..members.len() as u64).map(|index| self.builder.extract(result, index)).collect(),
            None => Values::from_slice(&[result]),
        }
    }

    /// The types of what [`split_result`](Self::split_result) gives.
    pub(super) fn result_types(&self, ty: Type) -> SmallVec<[Type; 4]> {
        match self.builder.flat_members(ty) {
            Some(members) => members.iter().map(|&(member, _)| member).collect(),
            None if ty == Type::VOID => SmallVec::new(),
            None => SmallVec::from_slice(&[ty]),
        }
    }
}
