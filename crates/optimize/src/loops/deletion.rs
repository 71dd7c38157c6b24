//! Loop deletion: a loop that ends and has no side effects goes, if the values that are used after it are affine.
//! Those are computed from its trip count.

use dagr_ir::{Block, Body, Edge, FunctionHints, Op, Value};
use dagr_prepare::{Affine, BackedgeCount, Definitions, ScalarEvolution};
use rustc_hash::FxHashMap;

use super::forest::Loop;
use super::preheaders;
use crate::analysis::effects::has_side_effects;
use crate::context::Context;
use crate::edit::{Edit, Substitution};
use crate::function::Function;
use crate::sequence::Sequence;

/// Each round takes one level off a nest.
const MAX_ROUNDS: usize = 3;
const MAX_RESULTS: usize = 16;

struct DeadLoop {
    preheader: Block,
    exit: Edge,
    /// There is none for a loop that is only known to end.
    count: Option<BackedgeCount>,
    /// The values that are used after it. It is `None` if one of them cannot be computed.
    results: Option<Vec<(Value, Affine)>>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let mut rounds = 0;
    while rounds < MAX_ROUNDS && delete_innermost(cx, function) {
        rounds += 1;
    }
    rounds > 0
}

fn delete_innermost(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    let body = &function.body;
    let mut idle = loops.inner_first(&function.cfg).filter(|&this| only_computes(cx, body, this)).peekable();
    if idle.peek().is_none() {
        return false;
    }
    let definitions = loops.definitions(function);
    let mut candidates = Vec::new();
    let mut loop_of = FxHashMap::default();
    for this in idle {
        if let Some(scev) = ScalarEvolution::new(body, &definitions, this, cx.layout())
            && let Some(dead) = plan(cx, &scev)
        {
            loop_of.extend(this.blocks().map(|block| (block, candidates.len())));
            candidates.push((scev, dead));
        }
    }
    if candidates.is_empty() {
        return false;
    }
    find_results(function, &definitions, &loop_of, &mut candidates);
    let dead_loops: Vec<_> = candidates.into_iter().map(|(_, dead)| dead).collect();
    if dead_loops.iter().all(|dead| dead.results.is_none()) {
        return false;
    }

    let mut substitution = Substitution::new(&function.body);
    for dead in &dead_loops {
        if let Some(results) = &dead.results {
            bypass(cx, &mut function.body, dead, results, &mut substitution);
        }
    }
    function.body.bypass_debug_records(|_, block| {
        let dead = &dead_loops[*loop_of.get(&block)?];
        dead.results.as_ref()?;
        Some(dead.exit.target)
    });
    substitution.apply(function);
    function.update_cfg();
    true
}

fn only_computes(cx: Context, body: &Body, this: Loop) -> bool {
    let is_idle = |inst: Value| match body[inst].op {
        Op::Jump | Op::Branch | Op::Switch => true,
        _ => !has_side_effects(cx.module, body, inst),
    };
    this.is_innermost()
        && this.insts(body).all(is_idle)
        && this.blocks().all(|block| body.blocks[block].label.is_none())
        && this.has_one_exit(body)
}

fn plan(cx: Context, scev: &ScalarEvolution) -> Option<DeadLoop> {
    let body = scev.body;
    let must_progress = cx.attributes().hints.contains(FunctionHints::MUST_PROGRESS)
        || cx.module.hints(body[body.terminator(scev.latch)].hints).loop_hints.must_progress;
    let count = scev.backedge_count();
    if count.is_none() && !must_progress {
        return None;
    }
    let exit = &scev.exits()[0];
    let exit = body.edges_of(exit.block)[exit.position];
    Some(DeadLoop { preheader: scev.this.preheader(body)?, exit, count, results: Some(Vec::new()) })
}

fn find_results(
    function: &Function,
    definitions: &Definitions,
    loop_of: &FxHashMap<Block, usize>,
    candidates: &mut [(ScalarEvolution, DeadLoop)],
) {
    let body = &function.body;
    let mut note_use = |value: Value, user: Block| {
        let home = definitions.block(value);
        if home == Block::ENTRY || home == user {
            return;
        }
        let Some(&index) = loop_of.get(&home) else { return };
        let (scev, dead) = &mut candidates[index];
        let Some(results) = &mut dead.results else { return };
        if loop_of.get(&user) == Some(&index) || results.iter().any(|&(known, _)| known == value) {
            return;
        }
        match scev.affine(value) {
            Some(affine) if dead.count.is_some() && results.len() < MAX_RESULTS => results.push((value, affine)),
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
fn bypass(cx: Context, body: &mut Body, dead: &DeadLoop, results: &[(Value, Affine)], substitution: &mut Substitution) {
    if let Some(count) = &dead.count {
        let mut code = Sequence::new(body, dead.preheader, cx.layout());
        let count = count.emit(&mut code);
        for (value, affine) in results {
            let ty = code.body[*value].ty;
            substitution.insert(*value, affine.emit_at(&mut code, ty, count));
        }
        code.flush(dead.preheader);
    }
    let args = body.args_of(dead.exit).to_vec();
    let edge = body.new_edge(dead.exit.target, &args);
    body.set_terminator(dead.preheader, Op::Jump, &[], &[edge]);
}
