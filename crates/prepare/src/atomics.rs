//! Turns an `atomicrmw` that the target lacks into a loop around a compare-and-swap.

use dagr_ir::{Access, Binary, Block, Cast, Compound, IntPredicate, Intrinsic, Op, Rmw, Type, Types, Value};

use crate::edit::Editor;

/// Whether there is a node for it.
pub(crate) fn is_native(editor: &Editor, types: &Types, value: Value, op: Rmw, access: Access) -> bool {
    let bytes = u64::from(types.total_bits(editor.body[value].ty) / 8);
    let has_node = matches!(op, Rmw::Xchg | Rmw::Add | Rmw::Sub)
        || matches!(op, Rmw::And | Rmw::Or | Rmw::Xor) && editor.uses(value) == 0;
    has_node && bytes <= access.align.bytes().min(8)
}

pub(crate) fn expand(editor: &mut Editor, types: &Types, block: Block, value: Value, op: Rmw, access: Access) {
    let (address, operand) = match (editor.body[value].op, editor.body.operands_of(value)) {
        (Op::Store(_), &[operand, address]) | (_, &[address, operand]) => (address, operand),
        _ => unreachable!("it has two operands"),
    };
    let ty = editor.body[operand].ty;
    editor.body[value].ty = ty;
    let bits = if ty.is_pointer() { ty } else { Type::int(types.total_bits(ty)) };
    let retry = editor.new_block(&[bits]);
    let rest = editor.cut(block, value);
    // A guess that is torn only fails.
    let guess = editor.emit(Op::Load(Access { ordering: None, is_volatile: true, ..access }), bits, &[address]);
    let enter = editor.edge(retry, &[guess]);
    editor.jump(enter);
    let done = editor.resume(rest, value);

    editor.open(retry);
    let expected = editor.body.params_of(retry)[0];
    let old = editor.cast(Cast::Bitcast, expected, ty);
    let new = operate(editor, op, old, operand);
    let new = editor.cast(Cast::Bitcast, new, bits);
    let pair = types.intern(Compound::Struct { fields: [bits, Type::I1].into(), packed: false });
    let outcome = editor.emit(Op::CmpXchg(access), pair, &[address, expected, new]);
    let [found, succeeded] = [(0, bits), (1, Type::I1)].map(|(index, ty)| {
        let index = editor.int(Type::I64, index);
        editor.emit(Op::ExtractValue, ty, &[outcome, index])
    });
    let (mut leave, mut again) = (editor.edge(done, &[old]), editor.edge(retry, &[found]));
    (leave.weight, again.weight) = (8.0, 1.0);
    editor.branch(succeeded, leave, again);
}

fn operate(editor: &mut Editor, op: Rmw, old: Value, operand: Value) -> Value {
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
            editor.binary(Binary::from_word(op.word().as_bytes()).expect("they are spelled alike"), old, operand)
        }
        Rmw::Nand => {
            let both = editor.binary(Binary::And, old, operand);
            editor.binary_with(Binary::Xor, both, -1)
        }
        Rmw::UIncWrap => {
            let (wraps, zero) = (editor.compare(IntPredicate::Uge, old, operand), editor.int(ty, 0));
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
            let (fits, difference) =
                (editor.compare(IntPredicate::Uge, old, operand), editor.binary(Binary::Sub, old, operand));
            editor.select(fits, difference, old)
        }
    }
}
