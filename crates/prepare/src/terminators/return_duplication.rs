//! Return duplication: copies a return into a predecessor that ends in a call, so that the call can be a tail call.

use dagr_ir::{Block, Body, Edge, Op, Tail, Value};

use crate::editor::Editor;

/// `block` ends in a jump.
pub(super) fn duplicate_return(editor: &mut Editor, block: Block) {
    let body = &*editor.body;
    let edge = body.edges_of(block)[0];
    let terminator = body.terminator(edge.target);
    if body[terminator].op != Op::Return || last_real_inst(body, edge.target).is_some() {
        return;
    }
    let Some(call) = last_real_inst(body, block) else { return };
    let may_be_tail_call = matches!(body[call].op, Op::Call(index) if body.calls[index as usize].tail != Tail::No);
    let returned = body.operands_of(terminator).first().map(|&value| incoming_value(body, edge, value));
    if may_be_tail_call && returned.is_none_or(|value| value == call) {
        editor.reopen(block);
        editor.terminate(Op::Return, returned.as_slice(), &[]);
    }
}

/// The edge's argument if `value` is a parameter of its target, and otherwise `value` itself.
fn incoming_value(body: &Body, edge: Edge, value: Value) -> Value {
    match body.params_of(edge.target).iter().position(|&param| param == value) {
        Some(index) => body.args_of(edge)[index],
        None => value,
    }
}

/// The last instruction before the terminator that is more than a hint.
pub(crate) fn last_real_inst(body: &Body, block: Block) -> Option<Value> {
    let is_hint = |inst: Value| matches!(body[inst].op, Op::Intrinsic(intrinsic) if intrinsic.is_hint());
    body.insts_of(block).iter().copied().rev().skip(1).find(|&inst| !is_hint(inst))
}
