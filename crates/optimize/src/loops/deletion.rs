//! Loop deletion: a counted loop with no side effects goes, if all that is used of it is the last values of its
//! induction variables. Those are computed from its trip count.

use dagr_ir::{Binary, Block, Body, Op, Value};
use rustc_hash::FxHashMap;

use super::forest::Loop;
use super::induction::{CountedLoop, Definitions, Induction};
use super::preheaders;
use crate::analysis::effects::has_side_effects;
use crate::context::Context;
use crate::edit::{Edit, Substitution};
use crate::function::Function;
use crate::sequence::Sequence;

struct DeadLoop {
    counted: CountedLoop,
    /// The values that are used after it, each with its induction variable. It is `None` if there is another kind.
    results: Option<Vec<(Value, Induction)>>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    let body = &function.body;
    let mut idle = loops.inner_first(&function.cfg).filter(|&this| only_computes(cx, body, this)).peekable();
    if idle.peek().is_none() {
        return false;
    }
    let definitions = Definitions::of(function);
    let mut dead_loops = Vec::new();
    let mut loop_of = FxHashMap::default();
    for this in idle {
        if let Some(counted) = CountedLoop::find(body, &definitions, this)
            && counted.is_countable(cx, body)
        {
            loop_of.extend(this.blocks().map(|block| (block, dead_loops.len())));
            dead_loops.push(DeadLoop { counted, results: Some(Vec::new()) });
        }
    }
    if dead_loops.is_empty() {
        return false;
    }
    find_results(function, &definitions, &loop_of, &mut dead_loops);
    if dead_loops.iter().all(|dead| dead.results.is_none()) {
        return false;
    }

    let mut substitution = Substitution::new(&function.body);
    for dead in &dead_loops {
        if let Some(results) = &dead.results {
            bypass(cx, &mut function.body, &dead.counted, results, &mut substitution);
        }
    }
    function.body.bypass_debug_records(|body, block| {
        let dead = &dead_loops[*loop_of.get(&block)?];
        dead.results.as_ref()?;
        Some(body.edges_of(dead.counted.preheader)[0].target)
    });
    substitution.apply(function);
    function.update_cfg();
    true
}

fn only_computes(cx: Context, body: &Body, this: Loop) -> bool {
    let is_idle = |&inst: &Value| match body[inst].op {
        Op::Jump | Op::Branch | Op::Switch => true,
        _ => !has_side_effects(cx.module, body, inst),
    };
    let is_idle_block = |block: Block| body.blocks[block].label.is_none() && body.insts_of(block).iter().all(is_idle);
    this.is_innermost() && this.blocks().all(is_idle_block) && this.has_one_exit(body)
}

fn find_results(
    function: &Function,
    definitions: &Definitions,
    loop_of: &FxHashMap<Block, usize>,
    dead_loops: &mut [DeadLoop],
) {
    let body = &function.body;
    let mut note_use = |value: Value, user: Block| {
        let Some(&index) = loop_of.get(&definitions.block(value)) else { return };
        if loop_of.get(&user) == Some(&index) {
            return;
        }
        let dead = &mut dead_loops[index];
        match (&mut dead.results, dead.counted.induction(body, value)) {
            (Some(results), Some(_)) if results.iter().any(|&(known, _)| known == value) => {}
            (Some(results), Some(induction)) => results.push((value, induction)),
            _ => dead.results = None,
        }
    };
    for &block in &function.cfg.order {
        for &inst in body.insts_of(block) {
            for &operand in body.operands_of(inst) {
                note_use(operand, block);
            }
        }
        for &edge in body.edges_of(block) {
            for &arg in body.args_of(edge) {
                note_use(arg, block);
                note_use(arg, edge.target);
            }
        }
    }
}

/// Leads the preheader straight to the exit.
fn bypass(
    cx: Context,
    body: &mut Body,
    counted: &CountedLoop,
    results: &[(Value, Induction)],
    substitution: &mut Substitution,
) {
    let mut code = Sequence::new(body, counted.preheader);
    let count = counted.count(cx, &mut code);
    for &(value, induction) in results {
        let steps = code.with_constant(Binary::Add, count, (value == induction.next).into());
        substitution.insert(value, induction.after(&mut code, steps));
    }
    code.flush(counted.preheader);
    let exit = body.edges_of(counted.test_block)[counted.exit_position];
    let args = body.args_of(exit).to_vec();
    let edge = body.new_edge(exit.target, &args);
    body.set_terminator(counted.preheader, Op::Jump, &[], &[edge]);
}
