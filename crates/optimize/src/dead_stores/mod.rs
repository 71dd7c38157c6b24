//! Dead store elimination: removes the stores, `memset`s and `memcpy`s whose bytes nothing can read.
//!
//! A store is dead if it is overwritten first on every path, or if it is to a stack object that is not read again. Both
//! are backward dataflow problems. They share one pass over the blocks in postorder, which assumes the worst of a back
//! edge instead of iterating.

mod overwritten;
mod stack_liveness;

use cranelift_entity::EntityRef;
use dagr_ir::{Body, Op, Value};

use self::overwritten::Overwritten;
use self::stack_liveness::{ObjectSet, StackObjects};
use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::effects::{is_mem_intrinsic, is_volatile_transfer};
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// What is known of the code that follows a point.
#[derive(Clone, Default)]
struct State {
    overwritten: Overwritten,
    live: ObjectSet,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let body = &function.body;
    if !function.insts().any(|inst| is_removable_write(body, inst)) || body.may_return_twice() {
        return false;
    }
    let dead = find_dead_stores(cx, function);
    if dead.is_empty() {
        return false;
    }
    let mut is_dead = vec![false; function.body.values.len()];
    for inst in dead {
        is_dead[inst.index()] = true;
    }
    for &block in &function.cfg.order {
        function.body.retain_insts(block, |_, inst| !is_dead[inst.index()]);
    }
    true
}

fn find_dead_stores(cx: Context, function: &Function) -> Vec<Value> {
    let Function { body, cfg, .. } = function;
    let objects = Objects::of(cx.parameters(), function);
    let aliases = AliasAnalysis { cx, body, objects: &objects };
    let stack = StackObjects::new(aliases, function);
    let after_back_edge = State { overwritten: Overwritten::default(), live: stack.read_in_cycles(function) };

    let mut dead = Vec::new();
    // The states at the starts of the blocks, in postorder.
    let mut states: Vec<State> = Vec::with_capacity(cfg.order.len());
    for &block in cfg.order.iter().rev() {
        let mut successors = body.edges_of(block).iter().map(|edge| {
            let position = cfg.order.len() - 1 - cfg.rank(edge.target) as usize;
            states.get(position).unwrap_or(&after_back_edge)
        });
        let mut state = successors.next().cloned().unwrap_or_default();
        for successor in successors {
            state.overwritten.intersect(&successor.overwritten);
            state.live |= successor.live;
        }

        for &inst in body.insts_of(block).iter().rev() {
            if is_removable_write(body, inst) {
                let location = written_location(cx, body, inst);
                if state.overwritten.covers(&location) || stack.is_dead(&location, state.live) {
                    dead.push(inst);
                    continue;
                }
                state.overwritten.insert(location);
            }
            state.overwritten.step_back(aliases, inst);
            state.live = stack.live_before(inst, state.live);
        }
        states.push(state);
    }
    dead
}

fn is_removable_write(body: &Body, inst: Value) -> bool {
    match body[inst].op {
        Op::Store(access) => access.is_plain(),
        op => is_mem_intrinsic(op) && !is_volatile_transfer(body, inst),
    }
}

fn written_location(cx: Context, body: &Body, write: Value) -> Location {
    match body[write].op {
        Op::Store(_) => Location::of_access(cx.types(), body, write),
        _ => Location::of_destination(body, write),
    }
}
