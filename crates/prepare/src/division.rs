//! Turns a division that is too wide for the run-time library into a loop that finds one bit at a time.

use dagr_ir::{Binary, Block, IntPredicate, Op, Type, Value};

use crate::edit::Editor;

pub(crate) const MAX_LIBRARY_BITS: u32 = 128;

pub(crate) fn expand(editor: &mut Editor, block: Block, value: Value) {
    let (Op::Binary(op), &[a, b]) = (editor.body[value].op, editor.body.operands_of(value)) else {
        unreachable!("a division has two operands")
    };
    let ty = editor.body[value].ty;
    let (step, top) = (editor.new_block(&[ty, ty, Type::I32]), i64::from(ty.bits()) - 1);
    let rest = editor.cut(block, value);
    let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
    let [sign_a, sign_b] =
        [a, b].map(|it| if is_signed { editor.binary_with(Binary::AShr, it, top) } else { editor.int(ty, 0) });
    let (dividend, divisor) = (with_sign(editor, a, sign_a), with_sign(editor, b, sign_b));
    let start = [editor.int(ty, 0), dividend, editor.int(Type::I32, top)];
    let enter = editor.edge(step, &start);
    editor.jump(enter);
    let (done, finish) = (editor.resume(rest, value), editor.new_block(&[]));

    // The dividend's bits move out of `bits` into the remainder, as the quotient's move in.
    editor.open(step);
    let &[remainder, bits, left] = editor.body.params_of(step) else { unreachable!("it was made with three") };
    let overflows = editor.compare_with(IntPredicate::Slt, remainder, 0);
    let (doubled, next_bit) =
        (editor.binary_with(Binary::Shl, remainder, 1), editor.binary_with(Binary::LShr, bits, top));
    let partial = editor.binary(Binary::Or, doubled, next_bit);
    let reaches = editor.compare(IntPredicate::Uge, partial, divisor);
    let fits = editor.binary(Binary::Or, overflows, reaches);
    let reduced = editor.binary(Binary::Sub, partial, divisor);
    let remainder = editor.select(fits, reduced, partial);
    let (shifted, digit) = (editor.binary_with(Binary::Shl, bits, 1), editor.cast(dagr_ir::Cast::ZExt, fits, ty));
    let quotient = editor.binary(Binary::Or, shifted, digit);
    let (goes_on, fewer) = (editor.compare_with(IntPredicate::Ne, left, 0), editor.binary_with(Binary::Add, left, -1));
    let (again, leave) = (editor.edge(step, &[remainder, quotient, fewer]), editor.edge(finish, &[]));
    editor.branch(goes_on, again, leave);

    editor.open(finish);
    let result = if matches!(op, Binary::UDiv | Binary::SDiv) {
        let sign = editor.binary(Binary::Xor, sign_a, sign_b);
        with_sign(editor, quotient, sign)
    } else {
        with_sign(editor, remainder, sign_a)
    };
    let leave = editor.edge(done, &[result]);
    editor.jump(leave);
}

/// Negates `value` if `sign` is all ones.
fn with_sign(editor: &mut Editor, value: Value, sign: Value) -> Value {
    let flipped = editor.binary(Binary::Xor, value, sign);
    editor.binary(Binary::Sub, flipped, sign)
}
