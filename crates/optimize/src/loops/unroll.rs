//! Full loop unrolling: a loop with a small constant trip count becomes that many copies of its body.
//!
//! The counter is then a constant in each copy, so that SROA can split the arrays that it indexes. The copies keep
//! their exit tests, which `simplify` folds. The loop itself stays for the last test, and so loses its back edge.

use dagr_ir::{Block, Body, HintsId, Op, Value};
use dagr_prepare::{Definitions, ScalarEvolution};

use super::forest::Loop;
use super::preheaders;
use crate::analysis::cost::inst_cost;
use crate::context::Context;
use crate::duplicate::{Duplicator, can_duplicate_in_region};
use crate::edit::Edit;
use crate::function::Function;

const MAX_TRIP_COUNT: u32 = 64;
// What all the copies of a loop may cost: in general, if it indexes an alloca, and if it asks to be unrolled.
const THRESHOLD: u32 = 120;
const ALLOCA_THRESHOLD: u32 = 300;
const HINTED_THRESHOLD: u32 = 2000;
/// The increment, the comparison and the branch, which fold.
const COUNTING_COST: u32 = 3;
/// One run may add this many instructions to a function, and as many again as it has.
const GROWTH_ALLOWANCE: usize = 4000;

struct Unrolling {
    preheader: Block,
    latch: Block,
    /// The block whose test ends the loop, and which of its edges leaves.
    test_block: Block,
    exit_position: usize,
    blocks: Vec<Block>,
    copies: u32,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    if function.body.may_return_twice() {
        return false;
    }
    let definitions = loops.definitions(function);
    let body = &function.body;
    let mut budget = GROWTH_ALLOWANCE + function.insts().count();
    let mut unrollings = Vec::new();
    for this in loops.inner_first(&function.cfg) {
        if let Some(unrolling) = plan(cx, body, &definitions, this)
            && let size = this.blocks().map(|block| body.insts_of(block).len()).sum::<usize>()
            && let Some(rest) = budget.checked_sub(size * unrolling.copies as usize)
        {
            budget = rest;
            unrollings.push(unrolling);
        }
    }
    if unrollings.is_empty() {
        return false;
    }

    let regions: Vec<_> = unrollings.iter().map(|unrolling| &unrolling.blocks[..]).collect();
    let mut duplicator = Duplicator::for_regions(function, &regions);
    for unrolling in &unrollings {
        unroll(&mut function.body, &mut duplicator, unrolling);
    }
    duplicator.finish(cx, function);
    true
}

fn plan(cx: Context, body: &Body, definitions: &Definitions, this: Loop) -> Option<Unrolling> {
    let preheader = this.preheader(body)?;
    if !this.is_innermost() {
        return None;
    }
    let scev = ScalarEvolution::without_guards(body, definitions, this, cx.layout())?;
    let counts = scev.exits().iter().filter_map(|exit| Some((exit.count.as_ref()?.constant()?, exit)));
    let (copies, exit) = counts.min_by_key(|&(count, _)| count)?;
    let copies = u32::try_from(copies).ok().filter(|&copies| copies <= MAX_TRIP_COUNT)?;
    let insts = || this.insts(body);
    let latch = body.terminator(scev.latch);
    let threshold = match cx.module.hints(body[latch].hints).loop_hints.unroll {
        Some(false) => return None,
        Some(true) => HINTED_THRESHOLD,
        None if cx.prefers_size() => COUNTING_COST,
        None if insts().any(|inst| indexes_alloca(body, inst)) => ALLOCA_THRESHOLD,
        None => THRESHOLD,
    };
    let cost = insts().map(|inst| inst_cost(body, inst)).sum::<u32>().saturating_sub(COUNTING_COST);
    if cost.saturating_mul(copies) > threshold || !this.blocks().all(|block| can_duplicate_in_region(body, block)) {
        return None;
    }
    Some(Unrolling {
        latch: scev.latch,
        preheader,
        test_block: exit.block,
        exit_position: exit.position,
        blocks: this.blocks().collect(),
        copies,
    })
}

fn indexes_alloca(body: &Body, inst: Value) -> bool {
    match (body[inst].op, body.operands_of(inst)) {
        (Op::Address(_), &[base, _, ..]) => matches!(body[base].op, Op::Alloca { .. }),
        _ => false,
    }
}

/// Peels the iterations off from the last to the first, so that each copy has the next one to lead to.
fn unroll(body: &mut Body, duplicator: &mut Duplicator, unrolling: &Unrolling) {
    let Unrolling { preheader, latch, test_block, exit_position, .. } = *unrolling;
    let header = unrolling.blocks[0];
    let mut next_header = header;
    for _ in 0..unrolling.copies {
        let copies = duplicator.copy_region(body, &unrolling.blocks);
        let terminator = body.terminator(copies[&latch]);
        body[terminator].hints = HintsId::NONE;
        body.retarget_edges(copies[&latch], copies[&header], next_header);
        next_header = copies[&header];
    }
    let entry_edge = body.blocks[preheader].edges.start as usize;
    body.edges[entry_edge].target = next_header;
    body.keep_only_edge(test_block, exit_position);
}
