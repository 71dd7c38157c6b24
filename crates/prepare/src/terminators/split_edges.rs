//! Edge splitting for the terminators that define values. The results of an `invoke` or a `callbr` are read at the
//! start of a successor, which must therefore have no other predecessor.

use dagr_ir::Block;

use crate::editor::{Editor, edge_to};

/// Splits the edge on which an invoke returns, if that is a critical edge or has arguments.
pub(super) fn split_invoke_edge(editor: &mut Editor, block: Block) {
    let index = editor.body.blocks[block].edges.start as usize;
    let edge = editor.body.edges[index];
    if !edge.args.is_empty() || editor.cfg.predecessors(editor.cfg.rank(edge.target)).len() > 1 {
        split_edge(editor, index);
    }
}

pub(super) fn split_callbr_edges(editor: &mut Editor, block: Block) {
    for index in editor.body.blocks[block].edges.range() {
        split_edge(editor, index);
    }
}

fn split_edge(editor: &mut Editor, index: usize) {
    let edge = editor.body.edges[index];
    let between = editor.new_block(&[]);
    editor.body.edges[index] = edge_to(between);
    editor.open(between);
    editor.jump(edge);
}
