//! Loop unswitching: a branch on an invariant condition moves in front of the loop, which gets a version for each
//! outcome. Where one outcome leaves the loop, its version is only the start of one iteration.

use dagr_ir::{Block, Body, Edge, Op, Type, Value};
use dagr_prepare::Definitions;

use super::first_iteration::FirstIteration;
use super::forest::Loop;
use super::temperature::Temperatures;
use super::{licm, preheaders};
use crate::analysis::cost::inst_cost;
use crate::context::Context;
use crate::duplicate::{Duplicator, can_duplicate_in_region};
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// Each round takes one condition out of each loop.
const MAX_ROUNDS: usize = 3;
/// A set of a loop's blocks is a mask.
const MAX_BLOCKS: usize = u32::BITS as usize;
const MAX_CONDITIONS: usize = 4;
/// How much code both versions may have, and how much costs no more than the branch that is saved.
const MAX_GROWTH: u32 = 24;
const FREE_GROWTH: u32 = 2;
/// One run may add this much to a function, and a sixteenth of what it has.
const GROWTH_ALLOWANCE: u32 = 100;

struct Unswitching {
    preheader: Block,
    blocks: Vec<Block>,
    /// The blocks of the smaller version, which is the one that is copied.
    copied: Vec<Block>,
    /// The edge that the copy takes of each branch on the condition.
    copy_side: usize,
    condition: Value,
    weights: [f32; 2],
    /// The loop was not sure to branch on it, so it may be poison.
    needs_freeze: bool,
    growth: u32,
}

/// What is left of a loop where the condition has one value.
#[derive(Clone, Copy)]
struct Version {
    blocks: u32,
    repeats: bool,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    if preheaders::insert(function).is_none() || function.body.may_return_twice() {
        return false;
    }
    let mut budget = GROWTH_ALLOWANCE + function.body.values.len() as u32 / 16;
    let mut rounds = 0;
    while rounds < MAX_ROUNDS && unswitch_once(cx, function, &mut budget) {
        rounds += 1;
    }
    // What the condition guarded is now sure to run.
    if rounds > 0 {
        licm::run(cx, function);
    }
    rounds > 0
}

fn unswitch_once(cx: Context, function: &mut Function, budget: &mut u32) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    let definitions = loops.definitions(function);
    let mut temperatures = None;
    let mut unswitchings = Vec::new();
    for this in loops.inner_first(&function.cfg) {
        let Some(unswitching) = plan(cx, &function.body, &definitions, this) else { continue };
        let mut may_grow = || temperatures.get_or_insert_with(|| Temperatures::of(cx, function, &loops)).may_grow(this);
        if unswitching.growth <= *budget && (unswitching.growth <= FREE_GROWTH || may_grow()) {
            *budget -= unswitching.growth;
            unswitchings.push(unswitching);
        }
    }
    if unswitchings.is_empty() {
        return false;
    }

    let regions: Vec<_> = unswitchings.iter().map(|unswitching| &unswitching.copied[..]).collect();
    // Before the duplicator changes the operands of branches.
    let branches: Vec<_> = unswitchings.iter().map(|unswitching| unswitching.branches(&function.body)).collect();
    for unswitching in &unswitchings {
        unswitching.test_in_preheader(cx, &mut function.body);
    }
    let mut duplicator = Duplicator::for_regions(function, &regions);
    for (unswitching, branches) in unswitchings.iter().zip(branches) {
        unswitching.split(&mut function.body, &mut duplicator, &branches);
    }
    duplicator.finish(cx, function);
    true
}

fn branch_condition(body: &Body, block: Block) -> Option<Value> {
    let terminator = body.terminator(block);
    if body[terminator].op == Op::Branch { Some(body.operands_of(terminator)[0]) } else { None }
}

fn plan(cx: Context, body: &Body, definitions: &Definitions, this: Loop) -> Option<Unswitching> {
    let preheader = this.preheader(body)?;
    if this.members.len() > MAX_BLOCKS || !this.is_innermost() {
        return None;
    }
    let invariant_branches = this.blocks().filter_map(|block| {
        let condition = branch_condition(body, block)?;
        let is_invariant = definitions.is_invariant(this, condition) && !body.is_constant(condition);
        if is_invariant { Some((block, condition)) } else { None }
    });
    invariant_branches.take(MAX_CONDITIONS).find_map(|(block, condition)| {
        let blocks_in =
            |mask: u32| this.blocks().zip(0..).filter(move |(_, index)| mask >> index & 1 != 0).map(|it| it.0);
        let cost_of = |mask: u32| -> u32 {
            blocks_in(mask).flat_map(|block| body.insts_of(block)).map(|&inst| inst_cost(body, inst)).sum()
        };
        let versions = [0, 1].map(|side| version(body, this, condition, side));
        let growth = cost_of(versions[0].blocks & versions[1].blocks);
        let [first, second] = versions.map(|version| (version.repeats, cost_of(version.blocks)));
        let copy_side = usize::from(second < first);
        let copied: Vec<_> = blocks_in(versions[copy_side].blocks).collect();
        if growth > MAX_GROWTH || !copied.iter().all(|&block| can_duplicate_in_region(body, block)) {
            return None;
        }
        Some(Unswitching {
            preheader,
            blocks: this.blocks().collect(),
            copied,
            copy_side,
            condition,
            weights: [0, 1].map(|side| body.edges_of(block)[side].weight),
            needs_freeze: !is_sure_to_finish(cx, body, this, block),
            growth,
        })
    })
}

/// The version in which each branch on the condition takes this edge.
fn version(body: &Body, this: Loop, condition: Value, side: usize) -> Version {
    let mut version = Version { blocks: 1, repeats: false };
    for (index, block) in this.blocks().enumerate() {
        if version.blocks >> index & 1 == 0 {
            continue;
        }
        let edges = body.edges_of(block);
        let taken = if branch_condition(body, block) == Some(condition) { &edges[side..=side] } else { edges };
        for edge in taken {
            if let Ok(target) = this.members.binary_search(&this.cfg.rank(edge.target)) {
                version.blocks |= 1 << target;
                version.repeats |= target == 0;
            }
        }
    }
    version
}

/// Whether the first iteration is sure to come to the terminator of a block.
fn is_sure_to_finish(cx: Context, body: &Body, this: Loop, wanted: Block) -> bool {
    let mut first_iteration = FirstIteration::new(this);
    for (&rank, block) in this.members.iter().zip(this.blocks()) {
        let (_, insts) = body.insts_of(block).split_last().expect("it has a terminator");
        for &inst in insts {
            first_iteration.pass_instruction(cx, body, inst);
        }
        if block == wanted {
            return first_iteration.reaches(rank);
        }
        first_iteration.pass_terminator(body, this, rank);
    }
    false
}

impl Unswitching {
    fn branches(&self, body: &Body) -> Vec<Block> {
        self.blocks.iter().copied().filter(|&block| branch_condition(body, block) == Some(self.condition)).collect()
    }

    /// Both its edges still lead to the header.
    fn test_in_preheader(&self, cx: Context, body: &mut Body) {
        let mut condition = self.condition;
        if self.needs_freeze {
            let mut code = Sequence::new(body, self.preheader, cx.layout());
            condition = code.add(Op::Freeze, Type::I1, &[condition]);
            code.flush(self.preheader);
        }
        let args = body.args_of(body.edges_of(self.preheader)[0]).to_vec();
        let edges = self.weights.map(|weight| Edge { weight, ..body.new_edge(self.blocks[0], &args) });
        body.set_terminator(self.preheader, Op::Branch, &[condition], &edges);
    }

    fn split(&self, body: &mut Body, duplicator: &mut Duplicator, branches: &[Block]) {
        let copies = duplicator.copy_region(body, &self.copied);
        for block in branches {
            if let Some(&copy) = copies.get(block) {
                body.keep_only_edge(copy, self.copy_side);
            }
            body.keep_only_edge(*block, 1 - self.copy_side);
        }
        let entry_edge = body.blocks[self.preheader].edges.start as usize + self.copy_side;
        body.edges[entry_edge].target = copies[&self.blocks[0]];
    }
}
