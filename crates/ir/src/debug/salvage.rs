//! Salvaging: where a variable's value is no longer computed, its record is made to compute it from one that is.

use gimli::constants::*;

use crate::operation::{self, ARGUMENT, CONVERT};
use crate::{Binary, Body, Cast, Op, Record, Span, Value};

/// How many deleted instructions one record may take in.
const MAX_STEPS: usize = 4;
/// A record is salvaged again by each pass, so this bounds how far its expression grows.
const MAX_WORDS: usize = 32;

/// Appends the expression of a record of `source` to `operations`, and returns the record in terms of the values that
/// `map` gives. It has no values if it needs one that is gone.
pub(super) fn translate(
    source: &Body,
    mut record: Record,
    operations: &mut Vec<u64>,
    mut map: impl FnMut(Value) -> Option<Value>,
) -> Record {
    let own = &source.debug.operations[record.expression.range()];
    let start = operations.len();
    record.values = match record.values {
        [Some(first), Some(second)] => map(first).zip(map(second)).map_or([None; 2], |(a, b)| [Some(a), Some(b)]),
        [Some(only), None] if can_extend(own) => [salvage(source, only, operations, map), None],
        [only, _] => [only.and_then(map), None],
    };
    let is_salvaged = operations.len() > start;
    operations.extend(own);
    if is_salvaged && own.is_empty() && !record.is_address {
        operations.push(DW_OP_stack_value.0.into());
    }
    Record { expression: Span::new(start, operations.len()), ..record }
}

fn can_extend(expression: &[u64]) -> bool {
    expression.len() <= MAX_WORDS && operation::split(expression).all(|operation| operation[0] != ARGUMENT)
}

/// Finds a value that is left, and appends the operations that make `value` of it.
fn salvage(
    body: &Body,
    mut value: Value,
    operations: &mut Vec<u64>,
    mut map: impl FnMut(Value) -> Option<Value>,
) -> Option<Value> {
    let mut steps = Vec::new();
    for _ in 0..=MAX_STEPS {
        if let Some(found) = map(value) {
            operations.extend(steps.into_iter().rev().flatten());
            return Some(found);
        }
        steps.push(as_operations(body, value)?);
        value = body.operands_of(value)[0];
    }
    None
}

/// What an instruction does to its first operand, if that is its only variable one.
fn as_operations(body: &Body, value: Value) -> Option<Vec<u64>> {
    let convert = |bits: u32, encoding: DwAte| vec![CONVERT, bits.into(), encoding.0.into()];
    let apply = |op: DwOp, number: i64| vec![DW_OP_consts.0.into(), number as u64, op.0.into()];
    let ty = body[value].ty;
    let fits_stack = ty.is_scalar_pointer() || ty.is_scalar_int() && ty.bits() <= u64::BITS;
    if !fits_stack {
        return None;
    }
    Some(match (body[value].op, body.operands_of(value)) {
        (Op::Cast(Cast::ZExt), &[from]) => convert(body[from].ty.bits(), DW_ATE_unsigned),
        (Op::Cast(Cast::SExt), &[from]) => convert(body[from].ty.bits(), DW_ATE_signed),
        (Op::Cast(Cast::Trunc), _) => convert(ty.bits(), DW_ATE_unsigned),
        (Op::Cast(Cast::PtrToInt | Cast::IntToPtr) | Op::Freeze, _) => Vec::new(),
        (Op::Address(offset @ 0..), [_]) => vec![DW_OP_plus_uconst.0.into(), offset as u64],
        (Op::Address(offset), [_]) => apply(DW_OP_plus, offset),
        // The low bits of these depend on no higher ones, so the width of the debugger's stack does not matter.
        (Op::Binary(binary), &[_, right]) => {
            let op = match binary {
                Binary::Add => DW_OP_plus,
                Binary::Sub => DW_OP_minus,
                Binary::Mul => DW_OP_mul,
                Binary::Shl => DW_OP_shl,
                Binary::And => DW_OP_and,
                Binary::Or => DW_OP_or,
                Binary::Xor => DW_OP_xor,
                _ => return None,
            };
            let mut operations = apply(op, body.as_int(right)?);
            if !ty.bits().is_multiple_of(u8::BITS) {
                operations.extend(convert(ty.bits(), DW_ATE_unsigned));
            }
            operations
        }
        _ => return None,
    })
}
