//! The work on a function's IR before its DAG is built: whatever adds blocks, and the analysis of control flow.
//!
//! Afterwards there is no switch, no block has two edges to one target, and at most one jump is computed.

mod atomics;
mod branches;
mod division;
mod edit;
mod flow;
mod switch;

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Cfg, FunctionFlags, Module, Op, Rmw, Value, refill};

use self::edit::Editor;
pub use self::flow::*;

#[derive(Clone, Copy)]
pub struct Settings {
    pub optimize: bool,
    pub flags: FunctionFlags,
    /// Whether the target does an `atomicrmw` without a loop, given whether its result is used.
    pub has_atomic: fn(Rmw, bool) -> bool,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Preparer {
    pub flow: Flow,
    /// For each value, how many operands and arguments name it.
    pub uses: Vec<u32>,
    /// Instructions that become loops, with their blocks.
    loops: Vec<(Block, Value)>,
}

impl Preparer {
    /// `cfg` must describe `body`, and still does afterwards.
    pub fn run(&mut self, module: &Module, body: &mut Body, cfg: &mut Cfg, settings: Settings) {
        self.survey(body, cfg);
        let mut editor = Editor::new(body, &self.uses);
        let mut has_computed_jump = false;
        for &block in &cfg.order {
            match editor.body[editor.body.terminator(block)].op {
                Op::Switch => {
                    switch::lower(&mut editor, block, !settings.flags.contains(FunctionFlags::NO_JUMP_TABLES))
                }
                Op::IndirectBranch if has_computed_jump => branches::compare_addresses(&mut editor, block),
                Op::IndirectBranch => {
                    has_computed_jump = true;
                    branches::merge_edges(&mut editor, block);
                }
                Op::Branch => branches::simplify(&mut editor, block, settings.optimize),
                Op::Jump if settings.optimize => branches::return_after_call(&mut editor, block),
                _ => {}
            }
        }
        // Last first, so that each is still in the block where it was found.
        for &(block, value) in self.loops.iter().rev() {
            match editor.body[value].op {
                Op::AtomicRmw(op, _) if (settings.has_atomic)(op, editor.uses(value) > 0) => {}
                Op::AtomicRmw(op, access) => atomics::expand(&mut editor, &module.types, block, value, op, access),
                _ => division::expand(&mut editor, block, value),
            }
        }
        if editor.has_edited {
            cfg.compute(body);
            self.survey(body, cfg);
        }
        self.flow.compute(body, cfg);
    }

    fn survey(&mut self, body: &Body, cfg: &Cfg) {
        refill(&mut self.uses, body.values.len(), 0);
        self.loops.clear();
        for &block in &cfg.order {
            for &value in body.insts_of(block) {
                match body[value].op {
                    Op::AtomicRmw(..) => self.loops.push((block, value)),
                    Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem)
                        if body[value].ty.bits() > division::MAX_LIBRARY_BITS && !body[value].ty.is_vector() =>
                    {
                        self.loops.push((block, value));
                    }
                    _ => {}
                }
                body.operands_of(value).iter().for_each(|used| self.uses[used.index()] += 1);
            }
            for &edge in body.edges_of(block) {
                body.args_of(edge).iter().for_each(|used| self.uses[used.index()] += 1);
            }
        }
    }
}
