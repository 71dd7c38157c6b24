//! Scalar replacement of aggregates (SROA): splits an alloca whose address does not escape into pieces, and promotes
//! those to SSA values.
//!
//! The declared type plays no part. The pieces follow from the byte ranges that are accessed, so structs, arrays and
//! unions are all alike. An access that does not match a piece is made of shifts and masks, which `simplify` mostly
//! folds away.

mod bits;
mod debug_records;
mod partition;
mod rewrite;
mod slices;

use dagr_ir::{Block, Op};
use dagr_prepare::Mem2Reg;

use self::slices::Slices;
use crate::context::Context;
use crate::function::Function;

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Sroa {
    slices: Slices,
    mem2reg: Mem2Reg,
}

impl Sroa {
    /// Promotes only the allocas that need no splitting. Those are most of a front end's, and this is the quicker way.
    pub fn promote(&mut self, cx: Context, function: &mut Function) -> bool {
        let body = &mut function.body;
        let is_alloca = |&inst: &_| matches!(body[inst].op, Op::Alloca { .. });
        let allocas: Vec<_> = body.insts_of(Block::ENTRY).iter().copied().filter(is_alloca).collect();
        self.mem2reg.run(cx.types(), body, &function.cfg, &allocas, false)
    }

    pub fn run(&mut self, cx: Context, function: &mut Function) -> bool {
        // When `setjmp` returns again, a variable must have its latest value, and a register would have an older one.
        if function.body.may_return_twice() || !self.slices.collect(cx.types(), function) {
            return false;
        }
        if !partition::run(cx.types(), &mut self.slices) {
            return false;
        }
        let scalars = rewrite::run(cx.types(), &mut self.slices, function);
        debug_records::split(cx.module, &self.slices, &mut function.body);
        self.mem2reg.run(cx.types(), &mut function.body, &function.cfg, &scalars, false);
        true
    }
}
