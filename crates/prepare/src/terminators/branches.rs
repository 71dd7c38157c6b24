//! Branch simplification: a branch with only one outcome becomes a jump, and a branch on an `and` or an `or` becomes a
//! short-circuit chain of branches, unless the target does better with a chain of comparisons.

use dagr_ir::{Binary, Block, Cast, Edge, Flags, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::constant_queries::known_value;
use crate::Settings;
use crate::editor::{Editor, weighted_edge_to};

/// How many levels of `and` and `or` become branches.
const MAX_DEPTH: u32 = 6;
/// How many instructions before a branch are searched for those that only its second test needs.
const MAX_SINKING_DISTANCE: usize = 24;
/// How many comparisons share a branch. Each waits for the one before it.
const MAX_CHAIN: u32 = 4;

/// An `and` or an `or` of two conditions.
struct LogicalOp {
    left: Value,
    right: Value,
    is_and: bool,
}

pub(super) fn simplify(editor: &mut Editor, block: Block, settings: Settings) {
    let condition = editor.body.operands_of(editor.body.terminator(block))[0];
    let &[then, otherwise] = editor.body.edges_of(block) else { unreachable!("a branch has two edges") };
    if let Some(known) = known_value(editor.body, condition) {
        editor.reopen(block);
        editor.jump(if known != 0 { then } else { otherwise });
    } else if then.target == otherwise.target {
        editor.reopen(block);
        editor.jump(then);
    } else if settings.optimize && as_short_circuit(editor, condition, settings).is_some() {
        editor.reopen(block);
        emit_short_circuit(editor, condition, then, otherwise, settings, MAX_DEPTH);
    }
}

/// Matches an `and` or an `or`, also in the form of a select, that has one use and is worth two branches.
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
    if body.is_constant(logical.left) || body.is_constant(logical.right) || is_one_test(editor, &logical) {
        return None;
    }
    Some(logical)
}

/// Whether one logical instruction and one branch decide it: both sides are truth values in registers, or it asks
/// whether two numbers are both zero.
fn is_one_test(editor: &Editor, logical: &LogicalOp) -> bool {
    let body = &editor.body;
    let predicate = if logical.is_and { IntPredicate::Eq } else { IntPredicate::Ne };
    let is_zero_test = |test: Value| {
        let &[number, other] = body.operands_of(test) else { return false };
        // A mask is folded into its test, and anything else that is computed here may be skipped.
        let is_at_hand = editor.use_count(number) > 1 || matches!(body[number].op, Op::Param | Op::Load(_));
        matches!(body[test].op, Op::ICmp(found) if found == predicate)
            && editor.use_count(test) == 1
            && matches!(body[other].op, Op::Zero | Op::Int(0))
            && is_at_hand
    };
    let bits = |test: Value| match body[body.operands_of(test)[0]].ty {
        ty if ty.is_int() => ty.bits(),
        _ => editor.module.types.data_layout.pointer_bits,
    };
    let sides = [logical.left, logical.right];
    let is_in_register = |side: Value| match body[side].op {
        Op::Cast(Cast::Trunc) => matches!(body[body.operands_of(side)[0]].op, Op::Param),
        op => matches!(op, Op::Param),
    };
    sides.into_iter().all(is_in_register)
        || sides.into_iter().all(is_zero_test) && bits(logical.left) == bits(logical.right)
}

/// Takes a value out of the open block, with all that only it uses, and returns those instructions last first. None
/// moves past an effect.
fn take_expression(editor: &mut Editor, root: Value) -> SmallVec<[Value; 8]> {
    let mut taken = SmallVec::<[Value; 8]>::new();
    for position in editor.open_positions().rev().take(MAX_SINKING_DISTANCE) {
        let inst = editor.body.order[position];
        let can_move = match editor.body[inst].op {
            Op::Load(access) => access.is_plain(),
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Address(_) | Op::Select | Op::Freeze => true,
            _ => false,
        };
        if !can_move || editor.body[inst].flags.contains(Flags::STRICT) {
            break;
        }
        let is_needed = inst == root || taken.iter().any(|&user| editor.body.operands_of(user).contains(&inst));
        if is_needed && editor.use_count(inst) == 1 {
            taken.push(editor.body.order.remove(position));
        }
    }
    taken
}

/// Matches an `and` or an `or` that is worth a branch for each operand.
fn as_short_circuit(editor: &Editor, value: Value, settings: Settings) -> Option<LogicalOp> {
    let logical = as_logical_op(editor, value)?;
    if settings.chains_comparisons && is_chain(editor, value, MAX_CHAIN) { None } else { Some(logical) }
}

/// Whether a condition has at most `length` comparisons, each joined to all those before it.
fn is_chain(editor: &Editor, value: Value, length: u32) -> bool {
    let Some(LogicalOp { left, right, .. }) = as_logical_op(editor, value) else { return sets_flags(editor, value) };
    let (rest, last) = if sets_flags(editor, right) { (left, right) } else { (right, left) };
    // A branch before a load may spare it.
    let is_own_load = |&value: &Value| matches!(editor.body[value].op, Op::Load(_)) && editor.use_count(value) == 1;
    let may_skip_load = editor.body.operands_of(right).iter().any(is_own_load);
    length > 1 && !may_skip_load && sets_flags(editor, last) && is_chain(editor, rest, length - 1)
}

/// Whether a value is a comparison that takes one instruction, and that a branch cannot make by itself, as it can test
/// for zero or for the sign.
fn sets_flags(editor: &Editor, value: Value) -> bool {
    let body = &editor.body;
    let &[a, b] = body.operands_of(value) else { return false };
    match body[value].op {
        Op::FCmp(_) => matches!(body[a].ty, Type::FLOAT | Type::DOUBLE),
        Op::ICmp(predicate) => {
            let is_by_branch = match predicate {
                IntPredicate::Eq | IntPredicate::Ne => body.is_constant(b) && body.as_int(b).unwrap_or(0) == 0,
                IntPredicate::Slt => body.as_int(b) == Some(0),
                IntPredicate::Sgt => body.as_int(b) == Some(-1),
                _ => false,
            };
            !is_by_branch && editor.module.types.total_bits(body[a].ty) <= editor.word_bits()
        }
        _ => false,
    }
}

fn emit_short_circuit(
    editor: &mut Editor,
    condition: Value,
    then: Edge,
    otherwise: Edge,
    settings: Settings,
    depth: u32,
) {
    let logical = if depth > 0 { as_short_circuit(editor, condition, settings) } else { None };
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
            emit_short_circuit(editor, value, onward, short_circuit, settings, depth - 1);
        } else {
            emit_short_circuit(editor, value, short_circuit, onward, settings, depth - 1);
        }
    };
    // The second test is computed in its own block, unless the logical operation stays behind and still names it.
    let position = editor.open_positions().rfind(|&position| editor.body.order[position] == condition);
    let second_test = match position {
        Some(position) => {
            editor.body.order.remove(position);
            take_expression(editor, right)
        }
        None => SmallVec::new(),
    };
    emit_test(editor, left, to_second_test);
    editor.open(to_second_test.target);
    editor.body.order.extend(second_test.into_iter().rev());
    emit_test(editor, right, other);
}
