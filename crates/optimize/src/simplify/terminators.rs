//! Copies terminators. An edge that cannot be taken is left out, and a switch that has two outcomes becomes a branch.

use dagr_ir::{Binary, Block, Body, Edge, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::Copier;
use super::frame::Frame;
use crate::analysis::effects::lifetime_marker_address;
use crate::builder::{NewEdge, Values};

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

impl Copier<'_> {
    pub(super) fn copy_terminator(&mut self, frame: &mut Frame, block: Block, old: Value) {
        let source = frame.source;
        let inst = source[old];
        let operands = self.values(frame, source.operands_of(old));
        let edges = source.edges_of(block);
        match inst.op {
            Op::Branch if self.builder.folds => self.branch(frame, inst, operands[0], [edges[0], edges[1]]),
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
        let mut edges: SmallVec<[NewEdge; 2]> = edges.iter().map(|&edge| self.edge(frame, edge)).collect();
        if inst.op == Op::Branch && self.builder.folds {
            // An edge knows the outcome of a select on the branch's own condition. Rust's inclusive ranges step so.
            for (side, edge) in edges.iter_mut().enumerate() {
                for arg in &mut edge.args {
                    if let (Op::Select, &[condition, if_true, if_false]) = self.builder.definition(*arg)
                        && condition == operands[0]
                    {
                        *arg = [if_true, if_false][side];
                    }
                }
            }
        }
        self.builder.emit(inst, operands);
        self.builder.finish_block(&edges);
    }

    /// Takes one edge of a terminator that had several.
    pub(super) fn take_edge(&mut self, frame: &mut Frame, edge: Edge) {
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
        let is_exhaustive = self.remove_impossible_cases(tested, &mut cases);
        let has_no_default = is_unreachable(source, default.target);
        cases.retain(|case| !is_unreachable(source, case.edge.target));
        // With a default that cannot be reached, a jump table needs no test of the range.
        if let Some(last) = cases.last()
            && let has_two_outcomes = cases[1..].iter().all(|case| case.edge.target == last.edge.target)
            && (if has_no_default { has_two_outcomes } else { is_exhaustive })
        {
            default = last.edge;
        }
        for case in cases.extract_if(.., |case| case.edge.target == default.target) {
            default.weight += case.edge.weight;
        }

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
