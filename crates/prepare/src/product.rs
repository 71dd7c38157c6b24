//! Turns a very wide product into a loop over the words of one factor. Written out, it would grow as the width squared.

use dagr_ir::{Binary, Block, Cast, IntPredicate, Type, Value};

use crate::edit::Editor;

pub(crate) const MAX_WRITTEN_BITS: u32 = 1024;

pub(crate) fn expand(editor: &mut Editor, block: Block, value: Value) {
    let &[a, b] = editor.body.operands_of(value) else { unreachable!("a product has two operands") };
    let ty = editor.body[value].ty;
    let step = editor.new_block(&[ty, ty, ty, Type::I32]);
    let rest = editor.cut(block, value);
    let start = [editor.int(ty, 0), a, b, editor.int(Type::I32, ty.bits().div_ceil(64).into())];
    let enter = editor.edge(step, &start);
    editor.jump(enter);
    let done = editor.resume(rest, value);

    // The steps are counted, so that the time says nothing of the factors, which may be secret.
    editor.open(step);
    let &[total, a, b, left] = editor.body.params_of(step) else { unreachable!("it was made with four") };
    let word = editor.cast(Cast::Trunc, b, Type::I64);
    let factor = editor.cast(Cast::ZExt, word, ty);
    let row = editor.binary(Binary::Mul, a, factor);
    let total = editor.binary(Binary::Add, total, row);
    let (a, b) = (editor.binary_with(Binary::Shl, a, 64), editor.binary_with(Binary::LShr, b, 64));
    let left = editor.binary_with(Binary::Add, left, -1);
    let goes_on = editor.compare_with(IntPredicate::Ne, left, 0);
    let (again, leave) = (editor.edge(step, &[total, a, b, left]), editor.edge(done, &[total]));
    editor.branch(goes_on, again, leave);
}
