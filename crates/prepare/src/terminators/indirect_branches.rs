//! Lowering of `indirectbr`. The register allocator puts an edge's moves at the target's label, so only one indirect
//! branch may lead there, by only one edge.

use dagr_ir::{Block, IntPredicate, Op};

use crate::editor::Editor;

/// Leaves one edge to each target.
pub(super) fn remove_duplicate_edges(editor: &mut Editor, block: Block) {
    let mut edges = editor.body.edges_of(block).to_vec();
    edges.sort_by_key(|edge| editor.cfg.rank(edge.target));
    edges.dedup_by_key(|edge| edge.target);
    if edges.len() != editor.body.edges_of(block).len() {
        let address = editor.body.operands_of(editor.body.terminator(block))[0];
        editor.reopen(block);
        editor.terminate(Op::IndirectBranch, &[address], &edges);
    }
}

/// Replaces an indirect branch by a comparison with the address of each target.
pub(super) fn lower_to_comparisons(editor: &mut Editor, block: Block) {
    let terminator = editor.body.terminator(block);
    let edges = editor.body.edges_of(block).to_vec();
    let address = editor.body.operands_of(terminator)[0];
    let at = editor.body[terminator].at;
    editor.reopen(block);
    for edge in edges {
        if let Some(label) = editor.body.blocks[edge.target].label {
            let target = editor.body.constant(Op::BlockAddress(label), editor.body[address].ty, at);
            let is_target = editor.compare(IntPredicate::Eq, address, target);
            editor.branch_if(is_target, edge, 0.0);
        }
    }
    editor.terminate(Op::Unreachable, &[], &[]);
}
