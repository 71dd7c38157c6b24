//! Wide division: a division or remainder that is too wide for the run-time library becomes a shift-and-subtract loop,
//! which finds one bit of the quotient in each iteration.

use dagr_ir::{Binary, Block, Cast, IntPredicate, Op, Type, Types, Value};

use crate::editor::Editor;

/// The run-time library divides integers of up to two words.
#[inline]
pub(super) fn max_libcall_bits(types: &Types) -> u32 {
    2 * types.data_layout.word_bits
}

pub(super) fn expand(editor: &mut Editor, block: Block, inst: Value) {
    let (Op::Binary(op), &[left, right]) = (editor.body[inst].op, editor.body.operands_of(inst)) else {
        unreachable!("a division has two operands")
    };
    let ty = editor.body[inst].ty;
    let top_bit = i64::from(ty.bits()) - 1;
    let loop_block = editor.new_block(&[ty, ty, Type::I32]);
    let tail = editor.split_at(block, inst);

    let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
    let mut sign_mask = |value| {
        if is_signed { editor.binary_with(Binary::AShr, value, top_bit) } else { editor.int(ty, 0) }
    };
    let left_sign = sign_mask(left);
    let right_sign = sign_mask(right);
    let dividend = negate_if(editor, left, left_sign);
    let divisor = negate_if(editor, right, right_sign);
    let zero = editor.int(ty, 0);
    let count = editor.int(Type::I32, top_bit);
    editor.jump_to(loop_block, &[zero, dividend, count]);
    let join = editor.join_block(tail, inst);
    let exit = editor.new_block(&[]);

    let (quotient, remainder) = emit_loop(editor, loop_block, exit, divisor);

    editor.open(exit);
    let result = if matches!(op, Binary::UDiv | Binary::SDiv) {
        let sign = editor.binary(Binary::Xor, left_sign, right_sign);
        negate_if(editor, quotient, sign)
    } else {
        negate_if(editor, remainder, left_sign)
    };
    editor.jump_to(join, &[result]);
}

/// Fills the loop's block, and returns the unsigned quotient and remainder.
fn emit_loop(editor: &mut Editor, loop_block: Block, exit: Block, divisor: Value) -> (Value, Value) {
    let ty = editor.body[divisor].ty;
    editor.open(loop_block);
    // The dividend's bits move out of `bits` into the remainder, as the quotient's move in.
    let &[remainder, bits, count] = editor.body.params_of(loop_block) else { unreachable!("it was made with three") };
    let overflows = editor.compare_with(IntPredicate::Slt, remainder, 0);
    let doubled = editor.binary_with(Binary::Shl, remainder, 1);
    let next_bit = editor.binary_with(Binary::LShr, bits, i64::from(ty.bits()) - 1);
    let partial = editor.binary(Binary::Or, doubled, next_bit);

    let reaches_divisor = editor.compare(IntPredicate::Uge, partial, divisor);
    let subtracts = editor.binary(Binary::Or, overflows, reaches_divisor);
    let reduced = editor.binary(Binary::Sub, partial, divisor);
    let remainder = editor.select(subtracts, reduced, partial);

    let shifted = editor.binary_with(Binary::Shl, bits, 1);
    let digit = editor.cast(Cast::ZExt, subtracts, ty);
    let quotient = editor.binary(Binary::Or, shifted, digit);

    let continues = editor.compare_with(IntPredicate::Ne, count, 0);
    let count = editor.binary_with(Binary::Add, count, -1);
    let back_edge = editor.edge(loop_block, &[remainder, quotient, count]);
    let exit_edge = editor.edge(exit, &[]);
    editor.branch(continues, back_edge, exit_edge);
    (quotient, remainder)
}

/// Negates `value` if `sign` is all ones, and keeps it if `sign` is zero.
fn negate_if(editor: &mut Editor, value: Value, sign: Value) -> Value {
    let flipped = editor.binary(Binary::Xor, value, sign);
    editor.binary(Binary::Sub, flipped, sign)
}
