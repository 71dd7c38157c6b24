//! Small changes to the ends of blocks.

use dagr_ir::{Binary, Block, Body, Edge, IntPredicate, Op, Tail, Value};

use crate::constant_queries::known_value;
use crate::edit::{Editor, edge_to};

/// How many levels of `and` and `or` become branches.
const MAX_DEPTH: u32 = 6;

/// Makes a jump of a branch that has no choice, and a chain of branches of one on several comparisons.
pub(crate) fn simplify(editor: &mut Editor, block: Block, optimize: bool) {
    let condition = editor.body.operands_of(editor.body.terminator(block))[0];
    let &[then, otherwise] = editor.body.edges_of(block) else { unreachable!("a branch has two edges") };
    if let Some(known) = known_value(editor.body, condition) {
        editor.reopen(block);
        editor.jump(if known != 0 { then } else { otherwise });
    } else if then.target == otherwise.target || optimize && junction(editor, condition).is_some() {
        editor.reopen(block);
        branch_on(editor, condition, then, otherwise, MAX_DEPTH);
    }
}

/// The operands of an `and` or an `or` of comparisons that nothing else uses, and whether it is an `and`.
fn junction(editor: &Editor, value: Value) -> Option<(Value, Value, bool)> {
    let body = &editor.body;
    let (a, b, is_and) = match (body[value].op, body.operands_of(value)) {
        _ if editor.uses(value) != 1 => return None,
        (Op::Binary(op @ (Binary::And | Binary::Or)), &[a, b]) => (a, b, op == Binary::And),
        (Op::Select, &[a, b, c]) if body.as_int(c) == Some(0) => (a, b, true),
        (Op::Select, &[a, b, c]) if body.as_int(b) == Some(-1) => (a, c, false),
        _ => return None,
    };
    (!body.is_constant(a) && !body.is_constant(b)).then_some((a, b, is_and))
}

fn branch_on(editor: &mut Editor, condition: Value, then: Edge, otherwise: Edge, depth: u32) {
    let Some((a, b, is_and)) = junction(editor, condition).filter(|_| depth > 0 && then.target != otherwise.target)
    else {
        return editor.branch(condition, then, otherwise);
    };
    // The edge that both tests can take is shared evenly between them.
    let (shared, other) = if is_and { (otherwise, then) } else { (then, otherwise) };
    let shared = Edge { weight: shared.weight / 2.0, ..shared };
    let second = Edge { weight: other.weight + shared.weight, ..edge_to(editor.new_block(&[])) };
    let test = |editor: &mut Editor, value, onward| match is_and {
        true => branch_on(editor, value, onward, shared, depth - 1),
        false => branch_on(editor, value, shared, onward, depth - 1),
    };
    test(editor, a, second);
    editor.open(second.target);
    test(editor, b, other);
}

/// Gives a block of its own to each edge of a `callbr`, and to the edge on which an invoke's result arrives.
pub(crate) fn separate_edges(editor: &mut Editor, block: Block) {
    let is_invoke = matches!(editor.body[editor.body.terminator(block)].op, Op::Invoke(_));
    for index in editor.body.blocks[block].edges.range().take(if is_invoke { 1 } else { usize::MAX }) {
        let edge = editor.body.edges[index];
        if !is_invoke || !edge.args.is_empty() || editor.cfg.predecessors(editor.cfg.rank(edge.target)).len() > 1 {
            let between = editor.new_block(&[]);
            editor.body.edges[index] = edge_to(between);
            editor.open(between);
            editor.jump(edge);
        }
    }
}

/// Leaves one edge to each target.
pub(crate) fn merge_edges(editor: &mut Editor, block: Block) {
    let (terminator, mut edges) = (editor.body.terminator(block), editor.body.edges_of(block).to_vec());
    edges.sort_by_key(|edge| editor.cfg.rank(edge.target));
    edges.dedup_by_key(|edge| edge.target);
    if edges.len() != editor.body.edges_of(block).len() {
        let address = editor.body.operands_of(terminator)[0];
        editor.reopen(block);
        editor.close(Op::IndirectBranch, &[address], &edges);
    }
}

/// Replaces a computed jump by comparisons. The allocator puts moves at a label, so only one jump may lead there.
pub(crate) fn compare_addresses(editor: &mut Editor, block: Block) {
    let (terminator, edges) = (editor.body.terminator(block), editor.body.edges_of(block).to_vec());
    let (address, at) = (editor.body.operands_of(terminator)[0], editor.body[terminator].at);
    editor.reopen(block);
    for edge in edges {
        if let Some(label) = editor.body.blocks[edge.target].label {
            let target = editor.body.constant(Op::BlockAddress(label), editor.body[address].ty, at);
            let is_target = editor.compare(IntPredicate::Eq, address, target);
            editor.leave_if(is_target, edge, 0.0);
        }
    }
    editor.close(Op::Unreachable, &[], &[]);
}

/// Copies a return to just after a call that jumps to it, so that the call can become a jump.
pub(crate) fn return_after_call(editor: &mut Editor, block: Block) {
    let (body, edge) = (&*editor.body, editor.body.edges_of(block)[0]);
    let terminator = body.terminator(edge.target);
    if body[terminator].op != Op::Return || last_effect(body, edge.target).is_some() {
        return;
    }
    let Some(call) = last_effect(body, block) else { return };
    let passed = |&value: &Value| {
        body.params_of(edge.target)
            .iter()
            .position(|&param| param == value)
            .map_or(value, |index| body.args_of(edge)[index])
    };
    let returned = body.operands_of(terminator).first().map(passed);
    if matches!(body[call].op, Op::Call(index) if body.calls[index as usize].tail != Tail::No)
        && returned.is_none_or(|value| value == call)
    {
        editor.reopen(block);
        editor.close(Op::Return, returned.as_slice(), &[]);
    }
}

/// The last instruction before the terminator that is more than a hint.
pub(crate) fn last_effect(body: &Body, block: Block) -> Option<Value> {
    let is_hint = |&&value: &&Value| matches!(body[value].op, Op::Intrinsic(intrinsic) if intrinsic.is_hint());
    body.insts_of(block).iter().rev().skip(1).find(|value| !is_hint(value)).copied()
}
