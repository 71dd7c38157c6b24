//! Partword atomics: on a target that has none, an atomic update or compare-and-swap of 8 or 16 bits becomes a
//! compare-and-swap loop on the aligned 32 bits around them.

use dagr_ir::{Access, Align, Binary, Block, Body, Cast, IntPredicate, Op, Rmw, Type, Types, Value};

use super::atomics::{emit_compare_exchange, emit_first_guess, emit_operation, end_iteration};
use crate::editor::Editor;

const WORD: Type = Type::I32;
const WORD_BYTES: u32 = 4;

/// Whether an `atomicrmw` or a `cmpxchg` is narrower than a word, and aligned so that one word contains it.
pub(super) fn is_partword(types: &Types, body: &Body, inst: Value, access: Access) -> bool {
    let bytes = types.total_bits(body[body.operands_of(inst)[1]].ty) / 8;
    bytes < WORD_BYTES && u64::from(bytes) <= access.align.bytes()
}

/// A narrow integer in memory, as some bits of a word.
struct Field {
    ty: Type,
    word_address: Value,
    word_access: Access,
    /// How many bits of the word are below it.
    shift: Value,
}

impl Field {
    fn locate(editor: &mut Editor, ty: Type, address: Value, access: Access) -> Self {
        let layout = editor.module.types.data_layout;
        let number = editor.cast(Cast::PtrToInt, address, layout.index_type());
        let aligned = editor.binary_with(Binary::And, number, -i64::from(WORD_BYTES));
        let word_address = editor.cast(Cast::IntToPtr, aligned, editor.body[address].ty);
        let low_bits = editor.cast(Cast::Trunc, number, WORD);
        let mut bytes_below = editor.binary_with(Binary::And, low_bits, (WORD_BYTES - 1).into());
        if layout.is_big_endian() {
            let last_offset = editor.int(WORD, (WORD_BYTES - ty.bits() / 8).into());
            bytes_below = editor.binary(Binary::Sub, last_offset, bytes_below);
        }
        let shift = editor.binary_with(Binary::Shl, bytes_below, 3);
        Self { ty, word_address, word_access: Access { align: Align::of(WORD_BYTES.into()), ..access }, shift }
    }

    fn extract(&self, editor: &mut Editor, word: Value) -> Value {
        let shifted = editor.binary(Binary::LShr, word, self.shift);
        editor.cast(Cast::Trunc, shifted, self.ty)
    }

    /// The word whose field is `new`, given one whose field is `old`.
    fn replace(&self, editor: &mut Editor, word: Value, old: Value, new: Value) -> Value {
        let changes = editor.binary(Binary::Xor, old, new);
        let changes = editor.cast(Cast::ZExt, changes, WORD);
        let changes = editor.binary(Binary::Shl, changes, self.shift);
        editor.binary(Binary::Xor, word, changes)
    }
}

/// A loop that has been put in the place of an instruction, and whose block is open.
struct Loop {
    field: Field,
    block: Block,
    /// What the word is thought to hold in this iteration.
    guess: Value,
    /// Its parameter is the instruction's result.
    exit: Block,
}

fn open_loop(editor: &mut Editor, block: Block, inst: Value, access: Access) -> Loop {
    let &[address, operand, ..] = editor.body.operands_of(inst) else { unreachable!("it has an address and a value") };
    let ty = Type::int(editor.module.types.total_bits(editor.body[operand].ty));
    let loop_block = editor.new_block(&[WORD]);
    let tail = editor.split_at(block, inst);
    let field = Field::locate(editor, ty, address, access);
    let first_guess = emit_first_guess(editor, WORD, field.word_address, field.word_access);
    editor.jump_to(loop_block, &[first_guess]);
    let exit = editor.join_block(tail, inst);
    editor.open(loop_block);
    Loop { field, block: loop_block, guess: editor.body.params_of(loop_block)[0], exit }
}

pub(super) fn expand_update(editor: &mut Editor, block: Block, inst: Value, op: Rmw, access: Access) {
    let operand = editor.body.operands_of(inst)[1];
    let Loop { field, block, guess, exit } = open_loop(editor, block, inst, access);
    let old_bits = field.extract(editor, guess);
    let old = editor.cast(Cast::Bitcast, old_bits, editor.body[operand].ty);
    let new = emit_operation(editor, op, old, operand);
    let new_bits = editor.cast(Cast::Bitcast, new, field.ty);
    let new_word = field.replace(editor, guess, old_bits, new_bits);
    let (loaded, succeeded) = emit_compare_exchange(editor, field.word_address, guess, new_word, field.word_access);
    end_iteration(editor, succeeded, (exit, old), (block, loaded));
}

/// It tries again only if the other bits of the word were not as guessed.
pub(super) fn expand_compare_exchange(editor: &mut Editor, block: Block, inst: Value, access: Access) {
    let &[_, expected, new] = editor.body.operands_of(inst) else { unreachable!("cmpxchg has three operands") };
    let Loop { field, block, guess, exit } = open_loop(editor, block, inst, access);
    let guessed = field.extract(editor, guess);
    let [expected_word, new_word] = [expected, new].map(|value| field.replace(editor, guess, guessed, value));
    let (loaded, succeeded) =
        emit_compare_exchange(editor, field.word_address, expected_word, new_word, field.word_access);
    let old = field.extract(editor, loaded);
    let differs = editor.compare(IntPredicate::Ne, old, expected);
    let is_done = editor.binary(Binary::Or, succeeded, differs);

    let pair_ty = editor.body[inst].ty;
    let mut pair = editor.body.constant(Op::Zero, pair_ty, editor.body[inst].at);
    for (index, member) in [(0, old), (1, succeeded)] {
        let index = editor.int(Type::I64, index);
        pair = editor.emit(Op::InsertValue, pair_ty, &[pair, member, index]);
    }
    end_iteration(editor, is_done, (exit, pair), (block, loaded));
}
