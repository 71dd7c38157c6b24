//! Loop rotation: turns `while (test) body` into `if (test) do body while (test)`, by copying the header.
//!
//! An iteration then takes one branch instead of two. The body is also sure to run once the loop is entered, which lets
//! LICM hoist its loads.

use dagr_ir::{Block, Body, FunctionHints, HintsId, Op};

use super::forest::Loop;
use super::preheaders;
use crate::context::Context;
use crate::duplicate::{Duplicator, can_duplicate};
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
    if cx.attributes().hints.contains(FunctionHints::MIN_SIZE) || function.body.may_return_twice() {
        return false;
    }
    let Some(loops) = preheaders::insert(function) else { return false };
    let max_size = if cx.prefers_size() { MAX_HEADER_SIZE_FOR_SIZE } else { MAX_HEADER_SIZE };
    let rotations: Vec<_> =
        loops.inner_first(&function.cfg).filter_map(|this| plan(&function.body, this, max_size)).collect();
    if rotations.is_empty() {
        return false;
    }

    let headers: Vec<_> = rotations.iter().map(|rotation| rotation.header).collect();
    let mut duplicator = Duplicator::new(function, &headers);
    let body = &mut function.body;
    for Rotation { preheader, header, hints } in rotations {
        let guard = duplicator.copy_path(body, &[header]);
        let entry_edge = body.blocks[preheader].edges.start as usize;
        body.edges[entry_edge].target = guard;
        let test = body.terminator(header);
        body[test].hints = hints;
    }
    duplicator.finish(cx, function);
    true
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
