//! Branch simplification: a branch with only one outcome becomes a jump, and a branch on an `and` or an `or` becomes a
//! short-circuit chain of branches.

use dagr_ir::{Binary, Block, Edge, Op, Value};

use super::constant_queries::known_value;
use crate::editor::{Editor, weighted_edge_to};

/// How many levels of `and` and `or` become branches.
const MAX_DEPTH: u32 = 6;

/// An `and` or an `or` of two conditions.
struct LogicalOp {
    left: Value,
    right: Value,
    is_and: bool,
}

pub(super) fn simplify(editor: &mut Editor, block: Block, optimize: bool) {
    let condition = editor.body.operands_of(editor.body.terminator(block))[0];
    let &[then, otherwise] = editor.body.edges_of(block) else { unreachable!("a branch has two edges") };
    if let Some(known) = known_value(editor.body, condition) {
        editor.reopen(block);
        editor.jump(if known != 0 { then } else { otherwise });
    } else if then.target == otherwise.target {
        editor.reopen(block);
        editor.jump(then);
    } else if optimize && as_logical_op(editor, condition).is_some() {
        editor.reopen(block);
        emit_short_circuit(editor, condition, then, otherwise, MAX_DEPTH);
    }
}

/// Matches an `and` or an `or`, also in the form of a select, that has one use and no constant operand.
fn as_logical_op(editor: &Editor, value: Value) -> Option<LogicalOp> {
    if editor.use_count(value) != 1 {
        return None;
    }
    let body = &editor.body;
    let logical = match (body[value].op, body.operands_of(value)) {
        (Op::Binary(Binary::And), &[left, right]) => LogicalOp { left, right, is_and: true },
        (Op::Binary(Binary::Or), &[left, right]) => LogicalOp { left, right, is_and: false },
        (Op::Select, &[left, right, if_false]) if body.as_int(if_false) == Some(0) => {
            LogicalOp { left, right, is_and: true }
        }
        (Op::Select, &[left, if_true, right]) if body.as_int(if_true) == Some(-1) => {
            LogicalOp { left, right, is_and: false }
        }
        _ => return None,
    };
    if body.is_constant(logical.left) || body.is_constant(logical.right) {
        return None;
    }
    Some(logical)
}

fn emit_short_circuit(editor: &mut Editor, condition: Value, then: Edge, otherwise: Edge, depth: u32) {
    let logical = if depth > 0 { as_logical_op(editor, condition) } else { None };
    let Some(LogicalOp { left, right, is_and }) = logical else {
        editor.branch(condition, then, otherwise);
        return;
    };
    // Both tests can take the short-circuit edge, and its weight is shared evenly between them.
    let (short_circuit, other) = if is_and { (otherwise, then) } else { (then, otherwise) };
    let short_circuit = Edge { weight: short_circuit.weight / 2.0, ..short_circuit };
    let to_second_test = weighted_edge_to(editor.new_block(&[]), other.weight + short_circuit.weight);
    let emit_test = |editor: &mut Editor, value, onward| {
        if is_and {
            emit_short_circuit(editor, value, onward, short_circuit, depth - 1);
        } else {
            emit_short_circuit(editor, value, short_circuit, onward, depth - 1);
        }
    };
    emit_test(editor, left, to_second_test);
    editor.open(to_second_test.target);
    emit_test(editor, right, other);
}
