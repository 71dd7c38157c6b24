//! Recognizes the selects that are minima and maxima.

use dagr_ir::{Body, FloatPredicate, IntPredicate::*, Intrinsic, Op, Value};

use super::range::swapped;

/// The intrinsic that a select is, if it chooses the lesser or the greater of the integers that it compares.
pub fn integer_extremum(body: &Body, select: Value) -> Option<Intrinsic> {
    let &[condition, if_true, if_false] = body.operands_of(select) else { return None };
    let (Op::ICmp(mut predicate), &[left, right]) = (body[condition].op, body.operands_of(condition)) else {
        return None;
    };
    if (right, left) == (if_true, if_false) {
        predicate = swapped(predicate);
    } else if (left, right) != (if_true, if_false) {
        return None;
    }
    match predicate {
        _ if !body[select].ty.is_int() => None,
        Slt | Sle => Some(Intrinsic::SMin),
        Sgt | Sge => Some(Intrinsic::SMax),
        Ult | Ule => Some(Intrinsic::UMin),
        Ugt | Uge => Some(Intrinsic::UMax),
        Eq | Ne => None,
    }
}

/// The intrinsic that a select is like if there are no NaNs, where it chooses one of the floats that it compares.
pub fn float_extremum(body: &Body, select: Value) -> Option<Intrinsic> {
    use FloatPredicate::*;
    let &[condition, if_true, if_false] = body.operands_of(select) else { return None };
    let (Op::FCmp(predicate), &[left, right]) = (body[condition].op, body.operands_of(condition)) else { return None };
    let is_less = match predicate {
        Olt | Ole | Ult | Ule => true,
        Ogt | Oge | Ugt | Uge => false,
        _ => return None,
    };
    let keeps_left = (left, right) == (if_true, if_false);
    if !keeps_left && (right, left) != (if_true, if_false) {
        return None;
    }
    Some(if is_less == keeps_left { Intrinsic::MinNum } else { Intrinsic::MaxNum })
}
