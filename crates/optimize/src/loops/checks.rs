//! Check elimination: folds the comparisons that a loop's induction variables and trip count decide, such as bounds
//! checks. An exit test that can fail only in the first iteration becomes invariant, for unswitching to move out.

use dagr_ir::{Block, Body, Op, Type, Value};
use dagr_prepare::{Comparison, Definitions, Linear, ScalarEvolution};
use rustc_hash::FxHashMap;

use super::forest::{Loop, Loops};
use super::preheaders;
use crate::context::Context;
use crate::edit::{Edit, Substitution};
use crate::function::Function;
use crate::sequence::Sequence;

/// A select that is folded may make an index affine, whose check the next round decides.
const MAX_ROUNDS: usize = 3;

/// An exit test, with its two sides in the first iteration.
struct FirstTest {
    preheader: Block,
    block: Block,
    sides: [Linear; 2],
}

#[derive(Default)]
struct Findings {
    decided: FxHashMap<Value, bool>,
    first_tests: Vec<FirstTest>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let mut has_changed = false;
    for _ in 0..MAX_ROUNDS {
        let Some(loops) = preheaders::insert(function) else { break };
        let findings = examine(cx, function, &loops);
        for test in &findings.first_tests {
            make_invariant(cx, &mut function.body, test);
        }
        has_changed |= !findings.decided.is_empty() || !findings.first_tests.is_empty();
        if findings.decided.is_empty() || !fold(function, &findings.decided) {
            break;
        }
    }
    has_changed
}

fn examine(cx: Context, function: &Function, loops: &Loops) -> Findings {
    let definitions = loops.definitions(function);
    let mut findings = Findings::default();
    for this in loops.inner_first(&function.cfg) {
        examine_loop(cx, &function.body, &definitions, this, &mut findings);
    }
    findings
}

fn examine_loop(
    cx: Context,
    body: &Body,
    definitions: &Definitions,
    this: Loop,
    findings: &mut Findings,
) -> Option<()> {
    let preheader = this.preheader(body)?;
    let quick = ScalarEvolution::without_counts(body, definitions, this, cx.layout())?;
    let latch_test = body.operands_of(body.terminator(quick.latch)).first().copied();
    let is_candidate = |&inst: &Value| {
        matches!(body[inst].op, Op::ICmp(_))
            && Some(inst) != latch_test
            && body.operands_of(inst).iter().all(|&operand| may_be_affine(&quick, operand))
    };
    let own_blocks = this.blocks().filter(|&block| this.contains_directly(block));
    let comparisons: Vec<_> = own_blocks.flat_map(|block| body.insts_of(block)).copied().filter(is_candidate).collect();
    if comparisons.is_empty() {
        return None;
    }

    let scev = ScalarEvolution::new(body, definitions, this, cx.layout())?;
    for &inst in &comparisons {
        if let Some(truth) = scev.decide(Comparison::of(body, inst, true)?, definitions.block(inst)) {
            findings.decided.insert(inst, truth);
        }
    }
    for exit in scev.exits() {
        let branch = body.terminator(exit.block);
        if let (Op::Branch, &[condition]) = (body[branch].op, body.operands_of(branch))
            && !findings.decided.contains_key(&condition)
            && !scev.is_invariant(condition)
            && scev.runs_in_every_iteration(exit.block)
            && let Some(stays) = Comparison::of(body, condition, exit.position == 1)
            && scev.stays_true(stays)
            && let Some((left, right)) = scev.affine(stays.left).zip(scev.affine(stays.right))
        {
            findings.first_tests.push(FirstTest { preheader, block: exit.block, sides: [left.start, right.start] });
        }
    }
    Some(())
}

/// Whether an extension is affine may depend on the trip count, which the quick analysis lacks.
fn may_be_affine(quick: &ScalarEvolution, value: Value) -> bool {
    let body = quick.body;
    let narrow = if let Op::Cast(_) = body[value].op { body.operands_of(value)[0] } else { value };
    quick.is_invariant(value) || quick.affine(narrow).is_some()
}

fn make_invariant(cx: Context, body: &mut Body, test: &FirstTest) {
    let branch = body.terminator(test.block);
    let old = body.operands_of(branch)[0];
    let ty = body[body.operands_of(old)[0]].ty;
    let mut code = Sequence::new(body, test.preheader, cx.layout());
    let sides = test.sides.each_ref().map(|side| side.emit(&mut code, ty));
    let condition = code.add(code.body[old].op, Type::I1, &sides);
    code.flush(test.preheader);
    body.set_operands(branch, &[condition]);
}

/// Folds the comparisons, and the branches and selects on them. Tells whether there was such a select.
fn fold(function: &mut Function, decided: &FxHashMap<Value, bool>) -> bool {
    let Function { body, cfg, .. } = function;
    let mut substitution = Substitution::new(body);
    let mut has_folded_select = false;
    for &block in &cfg.order {
        for position in body.blocks[block].insts.range() {
            let inst = body.order[position];
            let outcome = || decided.get(&body.operands_of(inst)[0]).map(|&truth| usize::from(!truth));
            match body[inst].op {
                Op::ICmp(_) if let Some(&truth) = decided.get(&inst) => {
                    substitution.insert(inst, body.int(Type::I1, truth.into(), body[inst].at));
                }
                Op::Select if let Some(side) = outcome() => {
                    substitution.insert(inst, body.operands_of(inst)[1 + side]);
                    has_folded_select = true;
                }
                Op::Branch if let Some(side) = outcome() => body.keep_only_edge(block, side),
                _ => {}
            }
        }
    }
    substitution.apply(function);
    function.update_cfg();
    has_folded_select
}
