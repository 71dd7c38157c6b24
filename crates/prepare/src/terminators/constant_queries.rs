//! Constant folding of the branch conditions that depend on `llvm.is.constant` and `llvm.objectsize`.
//!
//! Programs rely on this even without optimization. The branch that is not taken may hold assembly that needs a
//! constant, or call a function that does not exist.

use dagr_ir::{Binary, Body, Cast, IntPredicate, Intrinsic, Op, Value};

/// How many instructions may lie between a query and the branch.
const MAX_DEPTH: u32 = 8;

/// The value of an integer, sign-extended, if it follows from constants and queries alone.
pub(super) fn known_value(body: &Body, value: Value) -> Option<i64> {
    if body.calls.is_empty() { body.as_int(value) } else { evaluate(body, value, MAX_DEPTH) }
}

fn evaluate(body: &Body, value: Value, depth: u32) -> Option<i64> {
    if let Some(number) = body.as_int(value) {
        return Some(number);
    }
    let inst = &body[value];
    if depth == 0 || !inst.ty.is_int() || inst.ty.is_vector() || inst.ty.bits() > 64 {
        return None;
    }
    let operands = body.operands_of(value);
    let operand = |index: usize| evaluate(body, operands[index], depth - 1);
    let result = match inst.op {
        Op::Intrinsic(Intrinsic::IsConstant) => {
            i64::from(matches!(body[operands[0]].op, Op::Int(_) | Op::Float(_) | Op::Zero))
        }
        // The size is never known, so it is the least or the greatest that there is.
        Op::Intrinsic(Intrinsic::ObjectSize) => {
            let wants_minimum = operand(1)? != 0;
            if wants_minimum { 0 } else { -1 }
        }
        Op::Intrinsic(Intrinsic::Expect) | Op::Cast(Cast::SExt | Cast::Trunc) => operand(0)?,
        Op::Cast(Cast::ZExt) => zero_extend(operand(0)?, body[operands[0]].ty.bits()),
        Op::ICmp(predicate) => i64::from(compare(predicate, operand(0)?, operand(1)?)),
        Op::Binary(Binary::Xor) => operand(0)? ^ operand(1)?,
        Op::Binary(Binary::And) => match (operand(0), operand(1)) {
            (Some(0), _) | (_, Some(0)) => 0,
            (left, right) => left? & right?,
        },
        Op::Binary(Binary::Or) => match (operand(0), operand(1)) {
            (Some(-1), _) | (_, Some(-1)) => -1,
            (left, right) => left? | right?,
        },
        Op::Select if operand(0)? != 0 => operand(1)?,
        Op::Select => operand(2)?,
        _ => return None,
    };
    Some(sign_extend(result, inst.ty.bits()))
}

fn sign_extend(number: i64, bits: u32) -> i64 {
    let unused = 64 - bits;
    number << unused >> unused
}

fn zero_extend(number: i64, bits: u32) -> i64 {
    let unused = 64 - bits;
    ((number as u64) << unused >> unused) as i64
}

/// Sign extension keeps the unsigned order too.
fn compare(predicate: IntPredicate, left: i64, right: i64) -> bool {
    let unsigned_order = (left as u64).cmp(&(right as u64));
    match predicate {
        IntPredicate::Eq => left == right,
        IntPredicate::Ne => left != right,
        IntPredicate::Slt => left < right,
        IntPredicate::Sle => left <= right,
        IntPredicate::Sgt => left > right,
        IntPredicate::Sge => left >= right,
        IntPredicate::Ult => unsigned_order.is_lt(),
        IntPredicate::Ule => unsigned_order.is_le(),
        IntPredicate::Ugt => unsigned_order.is_gt(),
        IntPredicate::Uge => unsigned_order.is_ge(),
    }
}
