//! Guaranteed execution: which instructions a loop is sure to run once it has been entered.

use dagr_ir::{Body, Op, Value};

use super::forest::Loop;
use crate::analysis::effects::always_continues;
use crate::context::Context;

/// It is told of the loop's instructions in reverse postorder.
pub struct FirstIteration {
    /// Something that has been passed may leave the loop, repeat, or never finish.
    may_have_stopped: bool,
    /// The highest rank that an edge has led to. It may have skipped those before.
    furthest_target: u32,
}

impl FirstIteration {
    pub fn new(this: Loop) -> Self {
        Self { may_have_stopped: false, furthest_target: this.header_rank() }
    }

    pub fn reaches(&self, rank: u32) -> bool {
        !self.may_have_stopped && self.furthest_target == rank
    }

    pub fn pass_instruction(&mut self, cx: Context, body: &Body, inst: Value) {
        self.may_have_stopped = self.may_have_stopped || !always_continues(cx.module, body, inst);
    }

    pub fn pass_terminator(&mut self, body: &Body, this: Loop, rank: u32) {
        if self.may_have_stopped {
            return;
        }
        let block = this.block(rank);
        self.may_have_stopped = !matches!(body[body.terminator(block)].op, Op::Jump | Op::Branch | Op::Switch);
        for edge in body.edges_of(block) {
            let target = this.cfg.rank(edge.target);
            self.may_have_stopped |= target <= rank || !this.contains(edge.target);
            self.furthest_target = self.furthest_target.max(target);
        }
    }
}
