//! Takes in what a front end says of its branches: `llvm.expect` becomes the weights of edges, and a branch on a
//! constant becomes a jump. So the inliner knows from the start which calls are cold, and what only dead code calls is
//! never read.

use dagr_ir::{Block, Body, Cast, IntPredicate, Intrinsic, Op, Value};

use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// The weights that `llvm.expect` gives to the expected edge, and to any other.
const LIKELY_WEIGHT: f32 = 2000.0;
const UNLIKELY_WEIGHT: f32 = 1.0;

pub fn run(_: Context, function: &mut Function) -> bool {
    let body = &mut function.body;
    let mut has_removed_edge = false;
    for &block in &function.cfg.order {
        let terminator = body.terminator(block);
        match (body[terminator].op, body.operands_of(terminator)) {
            (Op::Branch, &[condition]) if let Some(truth) = body.as_int(condition) => {
                let taken = body.edges_of(block)[usize::from(truth == 0)];
                body.set_terminator(block, Op::Jump, &[], &[taken]);
                has_removed_edge = true;
            }
            (Op::Branch, &[condition]) if let Some(weights) = expected_weights(body, condition) => {
                for (edge, weight) in body.edges[body.blocks[block].edges.range()].iter_mut().zip(weights) {
                    edge.weight = weight;
                }
            }
            (Op::Switch, &[tested, ..]) if let Some((expected, weights)) = expectation(body, tested) => {
                weigh_cases(body, block, expected, weights);
            }
            _ => {}
        }
    }
    if has_removed_edge {
        function.update_cfg();
    }
    has_removed_edge
}

fn weigh_cases(body: &mut Body, block: Block, expected: i64, [likely, unlikely]: [f32; 2]) {
    let cases = &body.operands_of(body.terminator(block))[1..];
    let likely_edge = cases.iter().position(|&case| body.as_int(case) == Some(expected)).map_or(0, |case| case + 1);
    for (position, edge) in body.edges[body.blocks[block].edges.range()].iter_mut().enumerate() {
        edge.weight = if position == likely_edge { likely } else { unlikely };
    }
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
