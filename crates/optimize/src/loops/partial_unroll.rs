//! Partial unrolling: a small counted loop is preceded by one that does several of its iterations in each round.
//!
//! The new loop runs only iterations that are known to pass every exit test, so it has none of them, not even the
//! bounds checks. The old loop stays as the remainder. It always runs the last iteration, so no exit changes.

use dagr_ir::{Binary, Block, Body, Hints, HintsId, IntPredicate, LoopHints, Op, Type, Value};
use dagr_prepare::{BackedgeCount, Definitions, ScalarEvolution};

use super::forest::Loop;
use super::preheaders;
use super::temperature::Temperatures;
use crate::analysis::cost::inst_cost;
use crate::analysis::effects::is_mem_intrinsic;
use crate::context::Context;
use crate::duplicate::{Duplicator, can_duplicate_in_region};
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// The most that an iteration may cost, less its exit tests, to be copied four times, and to be copied twice.
const MAX_COST_FOR_FOUR: u32 = 8;
const MAX_COST_FOR_TWO: u32 = 16;
/// A larger loop is copied once, to be rid of its checks, if it has one for every so many instructions.
const MAX_COST_PER_CHECK: u32 = 12;
const MAX_COST: u32 = 100;
/// What the copies may cost, and how many there may be, where the loop asks for them.
const HINTED_THRESHOLD: u32 = 2000;
const MAX_HINTED_FACTOR: u32 = 64;
/// The small loops of a larger function are seldom where its time goes, and all of it would be simplified once more.
const MAX_FUNCTION_BLOCKS: usize = 100;
/// A comparison and a branch.
const TEST_COST: u32 = 2;
/// One run may add this much to a function, and half of what it has.
const GROWTH_ALLOWANCE: u32 = 2000;

struct Unrolling {
    preheader: Block,
    latch: Block,
    blocks: Vec<Block>,
    /// The blocks that have an exit, each with the edge that stays in the loop.
    tests: Vec<(Block, usize)>,
    count: BackedgeCount,
    factor: u32,
    growth: u32,
    is_requested: bool,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    if function.body.may_return_twice() {
        return false;
    }
    let definitions = loops.definitions(function);
    let mut temperatures = None;
    let mut budget = GROWTH_ALLOWANCE + function.body.values.len() as u32 / 2;
    let mut unrollings = Vec::new();
    for this in loops.inner_first(&function.cfg) {
        let Some(unrolling) = plan(cx, &function.body, &definitions, this) else { continue };
        let mut may_grow = || temperatures.get_or_insert_with(|| Temperatures::of(cx, function, &loops)).may_grow(this);
        if unrolling.growth <= budget && (unrolling.is_requested || may_grow()) {
            budget -= unrolling.growth;
            unrollings.push(unrolling);
        }
    }
    if unrollings.is_empty() {
        return false;
    }
    let mut duplicator = Duplicator::for_regions(function, &[]);
    for unrolling in &unrollings {
        unrolling.apply(cx, &mut function.body, &mut duplicator);
    }
    duplicator.finish(cx, function);
    true
}

fn plan(cx: Context, body: &Body, definitions: &Definitions, this: Loop) -> Option<Unrolling> {
    let preheader = this.preheader(body)?;
    let &[latch] = this.latches() else { return None };
    let hints = cx.module.hints(body[body.terminator(this.block(latch))].hints).loop_hints;
    if hints.unroll == Some(false) || hints.unroll_count == 1 || !this.is_innermost() {
        return None;
    }
    let is_requested = hints.unroll == Some(true) || hints.unroll_count > 1;
    let cost: u32 = this.insts(body).map(|inst| inst_cost(body, inst)).sum();
    let is_large = cost > MAX_COST || this.cfg.order.len() > MAX_FUNCTION_BLOCKS && this.has_one_exit(body);
    if !is_requested && (is_large || this.insts(body).any(|inst| outweighs_the_test(body, inst))) {
        return None;
    }
    let scev = ScalarEvolution::new(body, definitions, this, cx.layout())?;
    let count = scev.backedge_count().filter(|count| !count.needs_division())?;
    let tests: Vec<_> = scev.exits().iter().map(|exit| (exit.block, 1 - exit.position)).collect();
    let checks = tests.len() as u32 - 1;
    let work = cost.saturating_sub(TEST_COST * (checks + 1));
    let has_branches = this.blocks().filter(|&block| body.edges_of(block).len() > 1).count() > tests.len();
    let factor = match work {
        _ if hints.unroll_count > 1 => hints.unroll_count.min(MAX_HINTED_FACTOR),
        _ if is_requested => 4,
        ..=MAX_COST_FOR_FOUR if !has_branches => 4,
        ..=MAX_COST_FOR_TWO if !has_branches || checks > 0 => 2,
        _ if work <= MAX_COST_PER_CHECK * checks => 1,
        _ => return None,
    };
    let is_short = scev.max_backedge_count().is_some_and(|most| most < 2 * u64::from(factor));
    let growth = work.saturating_mul(factor);
    if is_short || growth > HINTED_THRESHOLD || !this.blocks().all(|block| can_duplicate_in_region(body, block)) {
        return None;
    }
    let blocks = this.blocks().collect();
    Some(Unrolling { preheader, latch: scev.latch, blocks, tests, count, factor, growth, is_requested })
}

/// Whether an instruction is so slow, or moves so much, that the loop's own overhead is nothing beside it.
fn outweighs_the_test(body: &Body, inst: Value) -> bool {
    match body[inst].op {
        Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem) => {
            !body.is_constant(body.operands_of(inst)[1])
        }
        Op::Binary(Binary::FDiv | Binary::FRem) | Op::Call(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) => true,
        Op::Store(_) => body[body.operands_of(inst)[0]].ty.is_vector(),
        op => is_mem_intrinsic(op),
    }
}

/// A block with these parameters, which is yet to get its terminator.
fn new_block(body: &mut Body, types: &[Type], at: u32) -> (Block, Vec<Value>) {
    let block = body.new_block();
    let params = types.iter().map(|&ty| body.append_param(block, ty, at)).collect();
    let placeholder = body.add(Op::Jump, Type::VOID, &[], at);
    body.set_insts(block, &[placeholder]);
    (block, params)
}

impl Unrolling {
    fn apply(&self, cx: Context, body: &mut Body, duplicator: &mut Duplicator) {
        let header = self.blocks[0];
        let old_latch = body.terminator(self.latch);
        let at = body[old_latch].at;
        let types: Vec<_> = body.params_of(header).iter().map(|&param| body[param].ty).collect();
        let (top, values) = new_block(body, &types, at);
        let rounds_left = body.append_param(top, cx.layout().index_type(), at);
        let (bottom, next_values) = new_block(body, &types, at);

        let mut first_header = bottom;
        for _ in 0..self.factor {
            let copies = duplicator.copy_region(body, &self.blocks);
            for &(block, staying) in &self.tests {
                body.keep_only_edge(copies[&block], staying);
            }
            let latch = body.terminator(copies[&self.latch]);
            body[latch].hints = HintsId::NONE;
            body.retarget_edges(copies[&self.latch], copies[&header], first_header);
            first_header = copies[&header];
        }
        let edge = body.new_edge(first_header, &values);
        body.set_terminator(top, Op::Jump, &[], &[edge]);

        let mut code = Sequence::new(body, self.preheader, cx.layout());
        let count = self.count.emit(&mut code);
        let rounds = code.with_constant(Binary::UDiv, count, self.factor.into());
        let first_values = code.body.args_of(code.body.edges_of(self.preheader)[0]).to_vec();
        branch_on_rounds(code, self.preheader, rounds, &first_values, [top, header]);

        let mut code = Sequence::new(body, bottom, cx.layout());
        let rounds = code.with_constant(Binary::Add, rounds_left, -1);
        branch_on_rounds(code, bottom, rounds, &next_values, [top, header]);

        let old_hints = *cx.module.hints(body[old_latch].hints);
        let loop_hints = LoopHints { unroll: Some(false), unroll_count: 0, ..old_hints.loop_hints };
        for latch in [old_latch, body.terminator(bottom)] {
            body[latch].hints = cx.module.intern_hints(Hints { loop_hints, ..old_hints });
        }
    }
}

/// Ends a block with a branch to the unrolled loop if there are rounds left, and else to the remainder.
fn branch_on_rounds(mut code: Sequence, block: Block, rounds: Value, values: &[Value], [top, remainder]: [Block; 2]) {
    let zero = code.int(code.index_type, 0);
    let has_rounds = code.add(Op::ICmp(IntPredicate::Ne), Type::I1, &[rounds, zero]);
    code.flush(block);
    let edges = [code.body.new_edge(top, &[values, &[rounds]].concat()), code.body.new_edge(remainder, values)];
    code.body.set_terminator(block, Op::Branch, &[has_rounds], &edges);
}
