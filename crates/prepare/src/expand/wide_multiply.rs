//! Wide multiply: a very wide multiplication becomes a loop over the words of one factor. Unrolled, its code would grow
//! as the square of the width. The DAG's type legalizer expands narrower ones, such as those of `i128`.

use dagr_ir::{Binary, Block, Cast, IntPredicate, Type, Value};

use crate::editor::Editor;

/// The type legalizer unrolls multiplications up to this width.
pub(super) const MAX_UNROLLED_BITS: u32 = 1024;

pub(super) fn expand(editor: &mut Editor, block: Block, inst: Value) {
    let &[left, right] = editor.body.operands_of(inst) else { unreachable!("a product has two operands") };
    let ty = editor.body[inst].ty;
    let word_bits = editor.word_bits();
    let loop_block = editor.new_block(&[ty, ty, ty, Type::I32]);
    let tail = editor.split_at(block, inst);
    let zero = editor.int(ty, 0);
    let word_count = editor.int(Type::I32, ty.bits().div_ceil(word_bits).into());
    editor.jump_to(loop_block, &[zero, left, right, word_count]);
    let join = editor.join_block(tail, inst);

    // The trip count is fixed, so that the time says nothing of the factors, which may be secret.
    editor.open(loop_block);
    let &[sum, left, right, count] = editor.body.params_of(loop_block) else { unreachable!("it was made with four") };
    let word = editor.cast(Cast::Trunc, right, Type::int(word_bits));
    let factor = editor.cast(Cast::ZExt, word, ty);
    let partial_product = editor.binary(Binary::Mul, left, factor);
    let sum = editor.binary(Binary::Add, sum, partial_product);
    let left = editor.binary_with(Binary::Shl, left, word_bits.into());
    let right = editor.binary_with(Binary::LShr, right, word_bits.into());
    let count = editor.binary_with(Binary::Add, count, -1);
    let continues = editor.compare_with(IntPredicate::Ne, count, 0);
    let back_edge = editor.edge(loop_block, &[sum, left, right, count]);
    let exit_edge = editor.edge(join, &[sum]);
    editor.branch(continues, back_edge, exit_edge);
}
