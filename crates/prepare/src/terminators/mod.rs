//! Lowers terminators to the forms that the DAG builder takes. Switch lowering, branch simplification, edge splitting
//! and return duplication each apply to their own kind of terminator, so they share one loop over the blocks.

mod branches;
mod constant_queries;
mod indirect_branches;
mod return_duplication;
mod split_edges;
mod switch;
mod switch_clusters;

use dagr_ir::Op;

pub(crate) use self::return_duplication::last_real_inst;
use crate::editor::Editor;
use crate::settings::Settings;

pub(crate) fn run(editor: &mut Editor, settings: Settings) {
    let mut has_indirect_branch = false;
    for &block in &editor.cfg.order {
        match editor.body[editor.body.terminator(block)].op {
            Op::Switch => switch::lower(editor, block, settings.allows_jump_tables),
            Op::IndirectBranch if has_indirect_branch => indirect_branches::lower_to_comparisons(editor, block),
            Op::IndirectBranch => {
                has_indirect_branch = true;
                indirect_branches::remove_duplicate_edges(editor, block);
            }
            Op::Branch => branches::simplify(editor, block, settings),
            Op::Invoke(_) => split_edges::split_invoke_edge(editor, block),
            Op::CallBranch(_) => split_edges::split_callbr_edges(editor, block),
            Op::Jump if settings.optimize => return_duplication::duplicate_return(editor, block),
            _ => {}
        }
    }
}
