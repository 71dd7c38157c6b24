//! If-conversion: a branch around a few cheap instructions becomes selects. It handles triangles and diamonds, from the
//! inside out. The code generator turns a select back into a branch where that would be quicker.

use dagr_ir::{Binary, Block, Body, Cfg, Edge, Intrinsic, Op, Value};
use smallvec::SmallVec;

use crate::analysis::cost::inst_cost;
use crate::analysis::effects::is_speculatable;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// How many instructions may run for nothing, on both sides together.
const MAX_SPECULATED_COST: u32 = 3;
/// Even those that are free.
const MAX_SPECULATED_INSTS: usize = 8;
const MAX_SELECTS: usize = 3;
/// A branch that goes one way this many times as often as the other is predicted well.
const PREDICTABLE_RATIO: f32 = 100.0;

/// One side of a branch.
struct Arm {
    /// The block that only this side runs, if it can be speculated.
    block: Option<Block>,
    /// The edge by which the side goes on.
    exit: Edge,
    cost: u32,
}

pub fn run(_: Context, function: &mut Function) -> bool {
    let mut has_changed = false;
    for rank in (0..function.cfg.order.len()).rev() {
        has_changed |= convert(function, function.cfg.order[rank]).is_some();
    }
    if has_changed {
        function.update_cfg();
        let Function { body, cfg, .. } = function;
        body.bypass_debug_records(|body, side| join_after(body, cfg, side));
    }
    has_changed
}

/// For a side that has been speculated, and so is no longer reached, the block at which the paths meet.
fn join_after(body: &Body, cfg: &Cfg, side: Block) -> Option<Block> {
    let next = |&block: &Block| body.edges_of(block).first().map(|edge| edge.target);
    let is_reached = |&block: &Block| cfg.try_rank(block).is_some();
    if is_reached(&side) {
        None
    } else {
        std::iter::successors(Some(side), next).take(MAX_SPECULATED_INSTS).find(is_reached)
    }
}

fn convert(function: &mut Function, block: Block) -> Option<()> {
    let body = &function.body;
    let branch = body.terminator(block);
    let (Op::Branch, &[then, otherwise]) = (body[branch].op, body.edges_of(block)) else { return None };
    let (lighter, heavier) = (then.weight.min(otherwise.weight), then.weight.max(otherwise.weight));
    if lighter > 0.0 && heavier >= PREDICTABLE_RATIO * lighter {
        return None;
    }
    let arms = find_arms(function, then, otherwise)?;
    let pairs = || body.args_of(arms[0].exit).iter().copied().zip(body.args_of(arms[1].exit).iter().copied());
    let differing = || pairs().filter(|(if_true, if_false)| if_true != if_false);
    if arms[0].cost + arms[1].cost > MAX_SPECULATED_COST
        || differing().count() > MAX_SELECTS
        || !differing().all(|(value, _)| body[value].ty.is_numeric())
    {
        return None;
    }

    let pairs: SmallVec<[_; 4]> = pairs().collect();
    let mut hoisted = Vec::new();
    for side in arms.iter().filter_map(|arm| arm.block) {
        hoisted.extend(body.insts_of(side).split_last()?.1);
    }
    let condition = body.operands_of(branch)[0];
    let at = body[branch].at;
    let body = &mut function.body;
    // A speculated instruction is on no line of its own, or a debugger would stop on a side that is not taken.
    for &inst in &hoisted {
        body[inst].at = at;
    }
    let mut args = SmallVec::<[Value; 4]>::new();
    for (if_true, if_false) in pairs {
        if if_true == if_false {
            args.push(if_true);
        } else {
            let select = body.add(Op::Select, body[if_true].ty, &[condition, if_true, if_false], at);
            hoisted.push(select);
            args.push(select);
        }
    }
    body.insert_before_terminator(block, &hoisted);
    let edge = body.new_edge(arms[0].exit.target, &args);
    body.set_terminator(block, Op::Jump, &[], &[edge]);
    Some(())
}

/// The two sides of a branch, if they meet at once.
fn find_arms(function: &Function, then: Edge, otherwise: Edge) -> Option<[Arm; 2]> {
    let direct = |exit: Edge| Arm { block: None, exit, cost: 0 };
    match (arm_through(function, then), arm_through(function, otherwise)) {
        (Some(left), Some(right)) if left.exit.target == right.exit.target => Some([left, right]),
        (Some(left), _) if left.exit.target == otherwise.target => Some([left, direct(otherwise)]),
        (_, Some(right)) if right.exit.target == then.target => Some([direct(then), right]),
        _ => None,
    }
}

/// The side that an edge starts, if it leads to a block which nothing else does, and which may always run.
fn arm_through(function: &Function, edge: Edge) -> Option<Arm> {
    let Function { body, cfg, .. } = function;
    let block = edge.target;
    let (&jump, insts) = body.insts_of(block).split_last()?;
    // Conversions only ever take edges away, so a block that had one predecessor has no more now.
    let is_side = cfg.predecessors(cfg.rank(block)).len() == 1
        && body[jump].op == Op::Jump
        && body.params_of(block).is_empty()
        && body.blocks[block].label.is_none();
    if !is_side || insts.len() > MAX_SPECULATED_INSTS || !insts.iter().all(|&inst| is_cheap(body, inst)) {
        return None;
    }
    let cost = insts.iter().map(|&inst| inst_cost(body, inst)).sum();
    Some(Arm { block: Some(block), exit: body.edges_of(block)[0], cost })
}

/// Whether an instruction can be speculated, and takes a cycle or a few.
fn is_cheap(body: &Body, inst: Value) -> bool {
    use Binary::*;
    let is_in_library = |value: &Value| body[*value].ty.is_float() && !matches!(body[*value].ty.bits(), 32 | 64);
    let is_quick = match body[inst].op {
        Op::Binary(UDiv | SDiv | URem | SRem | FDiv | FRem) => false,
        Op::Intrinsic(intrinsic) => {
            (Intrinsic::Bswap..=Intrinsic::UMax).contains(&intrinsic) || intrinsic == Intrinsic::Fabs
        }
        _ => true,
    };
    is_quick && is_speculatable(body, inst) && !body.operands_of(inst).iter().chain([&inst]).any(is_in_library)
}
