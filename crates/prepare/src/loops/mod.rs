//! Optimizations of innermost loops: strength reduction, and turning selects into branches. For speed they share one
//! walk over the loops, which only plans. The function is edited afterwards.

mod addresses;
mod counters;
mod select_to_branch;
mod strength_reduction;

use dagr_ir::{Block, Op};
use smallvec::SmallVec;

use self::counters::Liveness;
use self::select_to_branch::CriticalPaths;
use crate::editor::Editor;
use crate::{BlockFrequencies, Definitions, LoopInfo, ScalarEvolution, Settings};

/// It keeps its buffers between functions.
#[derive(Default)]
pub(crate) struct LoopOptimizer {
    definitions: Definitions,
    liveness: Liveness,
    paths: CriticalPaths,
}

impl LoopOptimizer {
    pub fn run(&mut self, editor: &mut Editor, loops: &LoopInfo, frequencies: &BlockFrequencies, settings: Settings) {
        let (body, cfg) = (&*editor.body, editor.cfg);
        if loops.loops().next().is_none() {
            return;
        }
        self.definitions.compute(body, cfg, loops);
        let layout = editor.module.types.data_layout;
        let mut plans = Vec::new();
        let mut selects = Vec::new();
        let mut latches = SmallVec::<[Block; 8]>::new();
        for this in loops.inner_first(cfg).filter(|this| this.is_innermost()) {
            let Some(scev) = ScalarEvolution::without_counts(body, &self.definitions, this, layout) else { continue };
            let is_plain = |block| matches!(body[body.terminator(block)].op, Op::Jump | Op::Branch);
            if !is_plain(scev.latch) || !is_plain(this.block(this.entering()[0])) {
                continue;
            }
            latches.push(scev.latch);
            plans.extend(strength_reduction::plan(editor, &scev, frequencies, settings, &mut self.liveness));
            if settings.optimizes_for_speed() && this.insts(body).any(|inst| body[inst].op == Op::Select) {
                self.paths.find_profitable(&scev, &mut selects);
            }
        }
        strength_reduction::apply(editor, &plans);
        for latch in latches {
            counters::count_down_last(editor.body, latch);
        }
        // Last first, so that each is still in the block where it was found.
        for &(block, select) in selects.iter().rev() {
            select_to_branch::convert(editor, block, select);
        }
    }
}
