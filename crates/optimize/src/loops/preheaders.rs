//! Preheader insertion: leads all the edges that enter a loop through one block, which only jumps to the header.

use std::rc::Rc;

use dagr_ir::{Block, Body, Op, Span, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::forest::{Loop, Loops};
use crate::edit::Edit;
use crate::function::Function;

/// Gives a preheader to each loop that can have one, and returns the loops. A preheader that stays empty costs nothing,
/// so a pass need not report it as a change.
pub fn insert(function: &mut Function) -> Option<Rc<Loops>> {
    if let Some(known) = function.loops.get() {
        return known.clone();
    }
    let loops = find_and_insert(function).map(Rc::new);
    function.loops.get_or_init(|| loops).clone()
}

fn find_and_insert(function: &mut Function) -> Option<Loops> {
    let loops = Loops::find(function)?;
    let Function { body, cfg, .. } = function;
    let mut preheaders = FxHashMap::default();
    let mut edges_to_split = Vec::new();
    for this in loops.inner_first(cfg) {
        if this.preheader(body).is_some() || !can_have_preheader(body, this) {
            continue;
        }
        let header = this.header();
        // With no parameters of its own, a preheader does not hide the values that the loop starts with.
        if let &[from] = this.entering()
            && body.edges_of(this.block(from)).len() == 2
        {
            let mut edges = body.blocks[this.block(from)].edges.range();
            let edge = edges.find(|&edge| body.edges[edge].target == header).expect("it enters the loop");
            edges_to_split.push((edge, body[body.insts_of(header)[0]].at));
        } else {
            preheaders.insert(header, new_preheader(body, header));
        }
    }
    if preheaders.is_empty() && edges_to_split.is_empty() {
        return Some(loops);
    }
    for (rank, &block) in (0..).zip(&cfg.order) {
        for edge in &mut body.edges[body.blocks[block].edges.range()] {
            let is_forward = cfg.rank(edge.target) > rank;
            if is_forward && let Some(&preheader) = preheaders.get(&edge.target) {
                edge.target = preheader;
            }
        }
    }
    for (edge, at) in edges_to_split {
        body.split_edge(edge, at);
    }
    function.update_cfg();
    Loops::find(function)
}

/// The edges of a computed jump, and those to a landing pad, cannot be led elsewhere.
fn can_have_preheader(body: &Body, this: Loop) -> bool {
    let is_landing_pad = matches!(body[body.insts_of(this.header())[0]].op, Op::LandingPad { .. });
    let can_retarget = |&from: &u32| {
        matches!(body[body.terminator(this.block(from))].op, Op::Jump | Op::Branch | Op::Switch | Op::Invoke(_))
    };
    !is_landing_pad && !this.is_in_irreducible_cycle() && this.entering().iter().all(can_retarget)
}

/// A block with parameters like the header's, which passes them on.
fn new_preheader(body: &mut Body, header: Block) -> Block {
    let at = body[body.insts_of(header)[0]].at;
    let mut params = SmallVec::<[Value; 8]>::from_slice(body.params_of(header));
    for param in &mut params {
        *param = body.add(Op::Param, body[*param].ty, &[], at);
    }
    let block = body.new_block();
    body.blocks[block].params = Span::append(&mut body.order, params.iter().copied());
    let jump = body.add(Op::Jump, Type::VOID, &[], at);
    body.set_insts(block, &[jump]);
    let edge = body.new_edge(header, &params);
    body.blocks[block].edges = Span::append(&mut body.edges, [edge]);
    block
}
