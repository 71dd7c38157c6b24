//! CFG simplification: leads edges past the blocks that do nothing but jump on.
//!
//! The rest of what goes by that name is done by `simplify`, which folds constant branches, drops what cannot be
//! reached and merges a block with its only successor, and by `if_conversion`.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Edge, HintsId, Op, Span, Value};
use smallvec::SmallVec;

use crate::context::Context;
use crate::function::Function;

/// Tells whether two edges of a branch or a switch have come to lead to one block.
pub fn run(_: Context, function: &mut Function) -> bool {
    let count = function.cfg.order.len() as u32;
    if !(1..count).any(|rank| is_forwarding(function, rank)) {
        return false;
    }
    let mut use_counts = Vec::new();
    function.count_uses(&mut use_counts);
    let mut can_skip = vec![false; function.body.block_count()];
    for rank in 1..count {
        let block = function.cfg.order[rank as usize];
        can_skip[block.index()] =
            is_forwarding(function, rank) && only_passes_params_on(&function.body, block, &use_counts);
    }
    let mut forwarder =
        Forwarder { can_skip, edge_into: vec![None; function.body.block_count()], has_joined_edges: false };
    let mut has_changed = false;
    // Backwards, so that a chain of such blocks has been shortened to one by the time that an edge to it is seen.
    for &block in function.cfg.order.iter().rev() {
        has_changed |= forwarder.forward_edges(&mut function.body, block);
    }
    if has_changed {
        forwarder.update_debug_records(&mut function.body);
        function.update_cfg();
    }
    forwarder.has_joined_edges
}

/// Whether a block is only a jump, which edges may bypass.
fn is_forwarding(function: &Function, rank: u32) -> bool {
    let Function { body, cfg, .. } = function;
    let block = cfg.order[rank as usize];
    let (&[jump], &[edge]) = (body.insts_of(block), body.edges_of(block)) else { return false };
    // A loop keeps its one entry and its one latch.
    let joins_before_loop = cfg.predecessors(rank).len() > 1 && function.is_loop_header(cfg.rank(edge.target));
    let has_hints = body[jump].hints != HintsId::NONE;
    body[jump].op == Op::Jump
        && body.blocks[block].label.is_none()
        && !function.is_loop_header(rank)
        && !joins_before_loop
        && !has_hints
}

fn only_passes_params_on(body: &Body, block: Block, use_counts: &[u32]) -> bool {
    /// Matching parameters with arguments is quadratic.
    const MAX_PARAMS: usize = 32;
    let (params, args) = (body.params_of(block), body.args_of(body.edges_of(block)[0]));
    let is_only_passed =
        |param: &Value| args.iter().filter(|&arg| arg == param).count() == use_counts[param.index()] as usize;
    params.len() <= MAX_PARAMS && args.len() <= 2 * MAX_PARAMS && params.iter().all(is_only_passed)
}

struct Forwarder {
    can_skip: Vec<bool>,
    /// For each block, the last block that was found to have an edge into it, and the arguments of that edge.
    edge_into: Vec<Option<(Block, Span)>>,
    has_joined_edges: bool,
}

impl Forwarder {
    fn update_debug_records(&self, body: &mut Body) {
        body.bypass_debug_records(|body, block| {
            if self.can_skip[block.index()] { Some(body.edges_of(block)[0].target) } else { None }
        });
    }

    fn forward_edges(&mut self, body: &mut Body, block: Block) -> bool {
        if !matches!(body[body.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch | Op::Invoke(_)) {
            return false;
        }
        for edge in body.edges_of(block) {
            self.edge_into[edge.target.index()] = Some((block, edge.args));
        }
        let mut has_changed = false;
        for index in body.blocks[block].edges.range() {
            let edge = body.edges[index];
            if !self.can_skip[edge.target.index()] {
                continue;
            }
            let (target, args) = past(body, edge);
            // All the edges from one block to another must pass the same arguments.
            if let Some((from, others)) = self.edge_into[target.index()]
                && from == block
            {
                if body.operands[others.range()] != args[..] {
                    continue;
                }
                self.has_joined_edges = true;
            }
            let args = Span::append(&mut body.operands, args);
            body.edges[index] = Edge { target, args, ..edge };
            self.edge_into[target.index()] = Some((block, args));
            has_changed = true;
        }
        has_changed
    }
}

/// Where an edge to a block that only jumps leads in the end, and with what arguments.
fn past(body: &Body, edge: Edge) -> (Block, SmallVec<[Value; 4]>) {
    let onward = body.edges_of(edge.target)[0];
    let params = body.params_of(edge.target);
    let substitute =
        |&arg: &Value| params.iter().position(|&param| param == arg).map_or(arg, |index| body.args_of(edge)[index]);
    (onward.target, body.args_of(onward).iter().map(substitute).collect())
}
