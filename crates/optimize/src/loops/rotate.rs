//! Loop rotation: turns `while (test) body` into `if (test) do body while (test)`, by copying the header.
//!
//! An iteration then takes one branch instead of two. The body is also sure to run once the loop is entered, which lets
//! LICM hoist its loads.

use dagr_ir::{Block, Body, FunctionHints, HintsId, Op, Span, Value};

use super::forest::Loop;
use super::preheaders;
use crate::context::Context;
use crate::duplicate::{Duplicator, can_duplicate};
use crate::edit::Substitution;
use crate::function::Function;

/// The most instructions that a header may have, and the most where the function prefers size.
const MAX_HEADER_SIZE: usize = 16;
const MAX_HEADER_SIZE_FOR_SIZE: usize = 4;

struct Rotation {
    preheader: Block,
    header: Block,
    /// What `!llvm.loop` says. It moves to the header, which becomes the latch.
    hints: HintsId,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    if cx.attributes().hints.contains(FunctionHints::MIN_SIZE) || function.body.may_return_twice() {
        return false;
    }
    let max_size = if cx.prefers_size() { MAX_HEADER_SIZE_FOR_SIZE } else { MAX_HEADER_SIZE };
    let rotations: Vec<_> =
        loops.inner_first(&function.cfg).filter_map(|this| plan(&function.body, this, max_size)).collect();
    if rotations.is_empty() {
        return false;
    }

    let headers: Vec<_> = rotations.iter().map(|rotation| rotation.header).collect();
    let mut duplicator = Duplicator::new(function, &headers);
    let body = &mut function.body;
    let mut touched = Vec::new();
    for Rotation { preheader, header, hints } in rotations {
        let guard = duplicator.copy_path(body, &[header]);
        touched.extend([guard, header]);
        touched.extend(body.edges_of(header).iter().map(|edge| edge.target));
        let entry_edge = body.blocks[preheader].edges.start as usize;
        body.edges[entry_edge].target = guard;
        let test = body.terminator(header);
        body[test].hints = hints;
    }
    duplicator.finish(cx, function);
    remove_needless_params(function, touched);
    true
}

/// Removes the parameters that every edge passes one value to. They would hide counters and constants from the passes
/// that come before the next `simplify`.
fn remove_needless_params(function: &mut Function, mut blocks: Vec<Block>) {
    const MAX_PREDECESSORS: usize = 4;
    let Function { body, cfg, .. } = function;
    blocks.sort_unstable_by_key(|&block| cfg.rank(block));
    blocks.dedup();
    let mut substitution = Substitution::new(body);
    for block in blocks {
        let predecessors = cfg.predecessors(cfg.rank(block)).iter().map(|&from| cfg.order[from as usize]);
        let is_plain = |from: Block| matches!(body[body.terminator(from)].op, Op::Jump | Op::Branch);
        if predecessors.len() > MAX_PREDECESSORS || !predecessors.clone().all(is_plain) {
            continue;
        }
        let edges = predecessors.flat_map(|from| body.blocks[from].edges.range());
        let edges: Vec<_> = edges.filter(|&edge| body.edges[edge].target == block).collect();
        let mut kept = Vec::new();
        for (position, &param) in body.params_of(block).iter().enumerate() {
            let args = edges.iter().map(|&edge| substitution.resolve(body.args_of(body.edges[edge])[position]));
            let mut others = args.filter(|&arg| arg != param);
            match others.next() {
                Some(first) if others.all(|arg| arg == first) => substitution.insert(param, first),
                _ => kept.push(position),
            }
        }
        let select = |values: &[Value]| -> Vec<Value> { kept.iter().map(|&position| values[position]).collect() };
        let args: Vec<_> = edges.iter().map(|&edge| select(body.args_of(body.edges[edge]))).collect();
        for (&edge, args) in edges.iter().zip(args) {
            body.edges[edge].args = Span::append(&mut body.operands, args);
        }
        let params = select(body.params_of(block));
        body.blocks[block].params = Span::append(&mut body.order, params);
    }
    substitution.apply(function);
}

fn plan(body: &Body, this: Loop, max_size: usize) -> Option<Rotation> {
    let header = this.header();
    let preheader = this.preheader(body)?;
    let last_latch = this.block(*this.latches().last()?);
    let tests_at_top = body[body.terminator(header)].op == Op::Branch && this.is_exiting(body, header);
    let tests_at_bottom = this.is_exiting(body, last_latch) && body[body.terminator(last_latch)].op == Op::Branch;
    // The block after the header would have to be the new header.
    let repeats_itself = this.latches()[0] == this.header_rank();
    if !tests_at_top || tests_at_bottom || repeats_itself {
        return None;
    }
    if body.insts_of(header).len() > max_size || !can_duplicate(body, header) {
        return None;
    }
    Some(Rotation { preheader, header, hints: body[body.terminator(last_latch)].hints })
}
