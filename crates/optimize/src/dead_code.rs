//! Dead code elimination, by mark and sweep. Only what a side effect needs is live, so a cycle of instructions and
//! block parameters that only feed each other goes too.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Groups, Op, Span, Value, refill};

use crate::analysis::effects::{has_side_effects, lifetime_marker_address};
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct DeadCodeEliminator {
    is_live: Vec<bool>,
    worklist: Vec<Value>,
    /// For each block parameter, the arguments that are passed to it.
    arguments: Groups<Value>,
    has_params: bool,
}

impl DeadCodeEliminator {
    /// No two edges may share their arguments. The control-flow graph stays as it is.
    pub fn run(&mut self, cx: Context, function: &mut Function) {
        self.collect_arguments(function);
        self.mark(cx, function);
        let body = &mut function.body;
        for &block in &function.cfg.order {
            body.retain_insts(block, |body, inst| match lifetime_marker_address(body, inst) {
                Some(address) => self.is_live[address.index()],
                None => self.is_live[inst.index()],
            });
        }
        if self.has_params {
            self.remove_dead_params(body);
        }
    }

    fn collect_arguments(&mut self, function: &Function) {
        let body = &function.body;
        self.has_params = function.cfg.order[1..].iter().any(|&block| !body.params_of(block).is_empty());
        if self.has_params {
            let edges = function.cfg.order.iter().flat_map(|&block| body.edges_of(block));
            let pairs = edges.flat_map(|&edge| body.params_of(edge.target).iter().zip(body.args_of(edge)));
            self.arguments.fill(body.values.len(), pairs.map(|(param, &arg)| (param.index(), arg)));
        }
    }

    /// Goes backwards, so that most instructions are known to be live before their effects would be looked into.
    fn mark(&mut self, cx: Context, function: &Function) {
        let body = &function.body;
        refill(&mut self.is_live, body.values.len(), false);
        for &block in function.cfg.order.iter().rev() {
            for &inst in body.insts_of(block).iter().rev() {
                // A marker is no reason to keep an alloca.
                let is_root =
                    || lifetime_marker_address(body, inst).is_none() && has_side_effects(cx.module, body, inst);
                if !self.is_live[inst.index()] && is_root() {
                    self.mark_from(body, inst);
                }
            }
        }
    }

    fn mark_from(&mut self, body: &Body, root: Value) {
        self.is_live[root.index()] = true;
        self.worklist.push(root);
        while let Some(value) = self.worklist.pop() {
            let is_param = self.has_params && matches!(body[value].op, Op::Param);
            let needed = if is_param { self.arguments.of(value.index()) } else { body.operands_of(value) };
            for &operand in needed {
                if !std::mem::replace(&mut self.is_live[operand.index()], true) {
                    self.worklist.push(operand);
                }
            }
        }
    }

    fn remove_dead_params(&self, body: &mut Body) {
        for block in body.blocks.keys() {
            for index in body.blocks[block].edges.range() {
                let edge = body.edges[index];
                let params = body.blocks[edge.target].params;
                let is_kept = params.range().map(|position| self.is_live[body.order[position].index()]);
                body.edges[index].args = retain(&mut body.operands, edge.args, is_kept);
            }
        }
        for block in body.blocks.keys().filter(|&block| block != Block::ENTRY) {
            let params = body.blocks[block].params;
            let mut end = params.start as usize;
            for position in params.range() {
                body.order[end] = body.order[position];
                end += usize::from(self.is_live[body.order[position].index()]);
            }
            body.blocks[block].params.end = end as u32;
        }
    }
}

/// Moves the values of a span that are kept to its start, and returns where they are.
fn retain(values: &mut [Value], span: Span, is_kept: impl Iterator<Item = bool>) -> Span {
    let mut end = span.start as usize;
    for (position, is_kept) in span.range().zip(is_kept) {
        values[end] = values[position];
        end += usize::from(is_kept);
    }
    Span::new(span.start as usize, end)
}
