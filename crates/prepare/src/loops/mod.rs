//! Optimizations of innermost loops: strength reduction, and turning selects into branches. For speed they share one
//! walk over the loops and one table of facts about each loop's values.

mod select_to_branch;
mod simple_loop;
mod strength_reduction;

use cranelift_entity::EntityRef;
use dagr_ir::{Body, Cfg, Op, refill};

use self::simple_loop::{SimpleLoop, ValueInfo};
use crate::editor::Editor;
use crate::loop_info::LoopInfo;

/// It keeps its buffers between functions.
#[derive(Default)]
pub(crate) struct LoopOptimizer {
    infos: Vec<ValueInfo>,
}

impl LoopOptimizer {
    /// An addressing mode can multiply its index by powers of two up to `max_scale`.
    pub fn run(&mut self, editor: &mut Editor, loops: &LoopInfo, max_scale: u8) {
        let cfg = editor.cfg;
        self.infos.clear();
        for members in loops.innermost_loops() {
            let Some(the_loop) = SimpleLoop::new(editor.body, cfg, members) else { continue };
            if self.infos.is_empty() {
                refill(&mut self.infos, editor.body.values.len(), ValueInfo::default());
            }
            self.infos.resize(editor.body.values.len(), ValueInfo::default());
            let has_selects = self.reset_infos(editor.body, cfg, &the_loop);
            let selects = if has_selects {
                select_to_branch::find_profitable(editor.body, cfg, &the_loop, &mut self.infos)
            } else {
                Vec::new()
            };
            strength_reduction::run(editor, &the_loop, &mut self.infos, max_scale);
            // Last first, so that each is still in the block where it was found.
            for &(block, select) in selects.iter().rev() {
                select_to_branch::convert(editor, block, select);
            }
        }
    }

    /// Marks each value of the loop as belonging to it, and tells whether one is a select.
    fn reset_infos(&mut self, body: &Body, cfg: &Cfg, the_loop: &SimpleLoop) -> bool {
        let mut has_selects = false;
        for block in the_loop.blocks(cfg) {
            for &value in body.params_of(block).iter().chain(body.insts_of(block)) {
                self.infos[value.index()] = ValueInfo { header: the_loop.members[0], ..ValueInfo::default() };
                has_selects |= body[value].op == Op::Select;
            }
        }
        has_selects
    }
}
