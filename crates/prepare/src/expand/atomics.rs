//! Atomic expansion: an `atomicrmw` or a wide atomic store that the target lacks becomes a compare-and-swap loop.

use dagr_ir::{
    Access, Binary, Block, Body, Cast, Compound, Edge, IntPredicate, Intrinsic, Op, Rmw, Type, Types, Value,
};

use crate::Settings;
use crate::editor::Editor;

/// The weight of the edge on which the compare-and-swap has succeeded, against 1 for the retry.
const SUCCESS_WEIGHT: f32 = 8.0;

/// Whether a store is of two words, and is aligned to its size.
pub(super) fn is_double_word(types: &Types, body: &Body, store: Value, access: Access) -> bool {
    let bytes = u64::from(2 * types.data_layout.word_bits / 8);
    access.align.bytes() >= bytes && types.size(body[body.operands_of(store)[0]].ty) == bytes
}

/// Whether the DAG has a node for an `atomicrmw`.
pub(super) fn has_node(editor: &Editor, inst: Value, op: Rmw, access: Access, settings: Settings) -> bool {
    let bytes = editor.module.types.total_bits(editor.body[inst].ty) / 8;
    let is_supported = match op {
        Rmw::Xchg | Rmw::Add | Rmw::Sub => true,
        Rmw::And | Rmw::Or | Rmw::Xor => settings.has_atomic_fetches || editor.use_count(inst) == 0,
        Rmw::Max | Rmw::Min | Rmw::UMax | Rmw::UMin if bytes < 4 => settings.has_partword_extremes,
        Rmw::Max | Rmw::Min | Rmw::UMax | Rmw::UMin => settings.has_atomic_fetches,
        _ => false,
    };
    is_supported && bytes <= editor.word_bits() / 8 && u64::from(bytes) <= access.align.bytes()
}

pub(super) fn expand(editor: &mut Editor, block: Block, inst: Value, op: Rmw, access: Access) {
    let types = &editor.module.types;
    let (address, operand) = match (editor.body[inst].op, editor.body.operands_of(inst)) {
        (Op::Store(_), &[operand, address]) | (_, &[address, operand]) => (address, operand),
        _ => unreachable!("it has two operands"),
    };
    let ty = editor.body[operand].ty;
    editor.body[inst].ty = ty;
    let swapped_ty = if ty.is_pointer() { ty } else { Type::int(types.total_bits(ty)) };
    let loop_block = editor.new_block(&[swapped_ty]);
    let tail = editor.split_at(block, inst);
    let initial = emit_first_guess(editor, swapped_ty, address, access);
    editor.jump_to(loop_block, &[initial]);
    let join = editor.join_block(tail, inst);

    editor.open(loop_block);
    let expected = editor.body.params_of(loop_block)[0];
    let old = editor.cast(Cast::Bitcast, expected, ty);
    let new = emit_operation(editor, op, old, operand);
    let new = editor.cast(Cast::Bitcast, new, swapped_ty);
    let (loaded, succeeded) = emit_compare_exchange(editor, address, expected, new, access);
    // On success the two are equal, and what was loaded is the one that need not outlive the exchange.
    let result = if ty == swapped_ty { loaded } else { old };
    end_iteration(editor, succeeded, (join, result), (loop_block, loaded));
}

/// This load need not be atomic: a torn value only makes the compare-and-swap fail.
pub(super) fn emit_first_guess(editor: &mut Editor, ty: Type, address: Value, access: Access) -> Value {
    editor.emit(Op::Load(Access { ordering: None, is_volatile: true, ..access }), ty, &[address])
}

/// Gives the value that was in memory, and whether it was the expected one.
pub(super) fn emit_compare_exchange(
    editor: &mut Editor,
    address: Value,
    expected: Value,
    new: Value,
    access: Access,
) -> (Value, Value) {
    let ty = editor.body[new].ty;
    let pair_ty = editor.module.types.intern(Compound::Struct { fields: [ty, Type::I1].into(), packed: false });
    let pair = editor.emit(Op::CmpXchg(access), pair_ty, &[address, expected, new]);
    let loaded = extract_value(editor, pair, 0, ty);
    let succeeded = extract_value(editor, pair, 1, Type::I1);
    (loaded, succeeded)
}

/// Branches out of the loop or back to its start. Each block comes with its argument.
pub(super) fn end_iteration(editor: &mut Editor, is_done: Value, exit: (Block, Value), retry: (Block, Value)) {
    let exit_edge = Edge { weight: SUCCESS_WEIGHT, ..editor.edge(exit.0, &[exit.1]) };
    let back_edge = Edge { weight: 1.0, ..editor.edge(retry.0, &[retry.1]) };
    editor.branch(is_done, exit_edge, back_edge);
}

fn extract_value(editor: &mut Editor, aggregate: Value, index: i64, ty: Type) -> Value {
    let index = editor.int(Type::I64, index);
    editor.emit(Op::ExtractValue, ty, &[aggregate, index])
}

/// Computes the value that the operation stores.
pub(super) fn emit_operation(editor: &mut Editor, op: Rmw, old: Value, operand: Value) -> Value {
    let ty = editor.body[old].ty;
    // The last operand stands for the declaration, which nothing reads.
    let mut intrinsic = |intrinsic| editor.emit(Op::Intrinsic(intrinsic), ty, &[old, operand, operand]);
    match op {
        Rmw::Xchg => operand,
        Rmw::Max => intrinsic(Intrinsic::SMax),
        Rmw::Min => intrinsic(Intrinsic::SMin),
        Rmw::UMax => intrinsic(Intrinsic::UMax),
        Rmw::UMin => intrinsic(Intrinsic::UMin),
        Rmw::USubSat => intrinsic(Intrinsic::USubSat),
        Rmw::FMax => intrinsic(Intrinsic::MaxNum),
        Rmw::FMin => intrinsic(Intrinsic::MinNum),
        Rmw::FMaximum => intrinsic(Intrinsic::Maximum),
        Rmw::FMinimum => intrinsic(Intrinsic::Minimum),
        Rmw::Add | Rmw::Sub | Rmw::And | Rmw::Or | Rmw::Xor | Rmw::FAdd | Rmw::FSub => {
            editor.binary(Binary::from_word(op.word().as_bytes()).expect("they have the same names"), old, operand)
        }
        Rmw::Nand => {
            let both = editor.binary(Binary::And, old, operand);
            editor.binary_with(Binary::Xor, both, -1)
        }
        Rmw::UIncWrap => {
            let wraps = editor.compare(IntPredicate::Uge, old, operand);
            let zero = editor.int(ty, 0);
            let next = editor.binary_with(Binary::Add, old, 1);
            editor.select(wraps, zero, next)
        }
        Rmw::UDecWrap => {
            // Zero and all above the limit are the values whose predecessor is not below it.
            let previous = editor.binary_with(Binary::Add, old, -1);
            let wraps = editor.compare(IntPredicate::Uge, previous, operand);
            editor.select(wraps, operand, previous)
        }
        Rmw::USubCond => {
            let fits = editor.compare(IntPredicate::Uge, old, operand);
            let difference = editor.binary(Binary::Sub, old, operand);
            editor.select(fits, difference, old)
        }
    }
}
