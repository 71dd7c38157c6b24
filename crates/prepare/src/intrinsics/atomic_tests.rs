//! LLVM's back end for x86 joins an atomic update with a test of its result, in intrinsics that a front end may then
//! write out. They become the update and the test again.

use dagr_ir::{Access, Align, Binary, Cast, IntPredicate, Op, Ordering, Rmw, Type, Value};

use super::Rewriter;

pub(super) const PREFIX: &str = "llvm.x86.atomic.";

/// The processor's condition codes that test a result against zero.
const CONDITIONS: [(i64, IntPredicate); 4] =
    [(4, IntPredicate::Eq), (5, IntPredicate::Ne), (8, IntPredicate::Slt), (9, IntPredicate::Sge)];

/// Any other call is left to be refused.
pub(super) fn lower(rewriter: &mut Rewriter, inst: Value) {
    let body = &*rewriter.body;
    let Some((&callee, args)) = body.operands_of(inst).split_last() else { return };
    let Some(name) = body.as_global(callee).map(|id| rewriter.module.globals[id].display_name()) else { return };
    let Some((operation, form)) = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.')) else { return };
    let &[address, operand, ref rest @ ..] = args else { return };
    let is_word = |ty: Type| ty.is_scalar_int() && matches!(ty.bits(), 8 | 16 | 32 | 64);
    if body[address].ty != Type::PTR || !is_word(body[operand].ty) || !is_word(body[inst].ty) {
        return;
    }
    let gives_byte = body[inst].ty == Type::I8;
    let (op, binary) = match operation {
        "add" => (Rmw::Add, Binary::Add),
        "sub" => (Rmw::Sub, Binary::Sub),
        "and" | "btr" => (Rmw::And, Binary::And),
        "or" | "bts" => (Rmw::Or, Binary::Or),
        "xor" | "btc" => (Rmw::Xor, Binary::Xor),
        _ => return,
    };
    match (operation.starts_with("bt"), rest) {
        (false, &[code]) if gives_byte => {
            let Some(&(_, test)) = CONDITIONS.iter().find(|&&(known, _)| body.as_int(code) == Some(known)) else {
                return;
            };
            let old = update(rewriter, op, address, operand);
            let new = rewriter.emit(Op::Binary(binary), rewriter.body[old].ty, &[old, operand]);
            replace_by_test(rewriter, inst, test, new);
        }
        // The number of the bit is in a register, and the result is the old bit.
        (true, []) if form.starts_with("rm.") && gives_byte => {
            let ty = body[operand].ty;
            let last_bit = rewriter.int(ty, i64::from(ty.bits()) - 1);
            let position = rewriter.emit(Op::Binary(Binary::And), ty, &[operand, last_bit]);
            let old_and_mask = update_bit(rewriter, op, address, position);
            let bit = rewriter.emit(Op::Binary(Binary::And), ty, &old_and_mask);
            replace_by_test(rewriter, inst, IntPredicate::Ne, bit);
        }
        // It is a constant, and the result is the old bit in its place.
        (true, []) if let Some(position) = body.as_int(operand) => {
            let ty = body[inst].ty;
            let position = rewriter.int(ty, position.rem_euclid(ty.bits().into()));
            let old_and_mask = update_bit(rewriter, op, address, position);
            rewriter.replace(inst, Op::Binary(Binary::And), &old_and_mask);
        }
        _ => {}
    }
}

fn update(rewriter: &mut Rewriter, op: Rmw, address: Value, operand: Value) -> Value {
    let ty = rewriter.body[operand].ty;
    let access = Access { ordering: Some(Ordering::SeqCst), ..Access::aligned(Align::of((ty.bits() / 8).into())) };
    rewriter.emit(Op::AtomicRmw(op, access), ty, &[address, operand])
}

/// Returns the old value and the mask of the bit.
fn update_bit(rewriter: &mut Rewriter, op: Rmw, address: Value, position: Value) -> [Value; 2] {
    let ty = rewriter.body[position].ty;
    let one = rewriter.int(ty, 1);
    let mask = rewriter.emit(Op::Binary(Binary::Shl), ty, &[one, position]);
    let mut operand = mask;
    if op == Rmw::And {
        let ones = rewriter.int(ty, -1);
        operand = rewriter.emit(Op::Binary(Binary::Xor), ty, &[mask, ones]);
    }
    [update(rewriter, op, address, operand), mask]
}

fn replace_by_test(rewriter: &mut Rewriter, inst: Value, predicate: IntPredicate, value: Value) {
    let zero = rewriter.int(rewriter.body[value].ty, 0);
    let truth = rewriter.emit(Op::ICmp(predicate), Type::I1, &[value, zero]);
    rewriter.replace(inst, Op::Cast(Cast::ZExt), &[truth]);
}
