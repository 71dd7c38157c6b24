//! The stack protector: a secret word above the function's arrays, which must be unchanged when the function leaves.

use dagr_ir::*;

use crate::edit::{Editor, edge_to};

const DEFAULT_GUARDED_BYTES: u32 = 8;
/// Types are searched this deep for arrays. What lies deeper counts as one.
const MAX_DEPTH: u32 = 6;

/// Whether a type has an array that passes a test of its element and its length.
pub fn holds_array(types: &Types, ty: Type, test: impl Fn(Type, u64) -> bool + Copy, depth: u32) -> bool {
    match types.compound(ty) {
        Some(_) if depth > MAX_DEPTH => true,
        Some(&Compound::Array { element, length }) => {
            test(element, length) || holds_array(types, element, test, depth + 1)
        }
        Some(Compound::Struct { fields, .. }) => fields.iter().any(|&it| holds_array(types, it, test, depth + 1)),
        _ => false,
    }
}

/// `allocas` are those that stay in memory.
pub(crate) fn is_wanted(types: &Types, editor: &Editor, allocas: &[Value], attributes: FunctionAttributes) -> bool {
    let (body, flags) = (&*editor.body, attributes.flags);
    let least = u64::from(attributes.guarded_bytes.unwrap_or(DEFAULT_GUARDED_BYTES));
    let is_string = |&alloca: &Value| {
        let Op::Alloca { element, .. } = body[alloca].op else { return false };
        body.as_int(body.operands_of(alloca)[0]).is_none_or(|count| count > 1 && count as u64 >= least)
            || holds_array(types, element, |element, length| element == Type::I8 && length >= least, 0)
    };
    let is_alloca = |value: &Value| matches!(body[*value].op, Op::Alloca { .. });
    // Only a load or a store of the alloca itself is sure to stay inside it.
    let exposes = |&value: &Value| match (body[value].op, body.operands_of(value)) {
        (Op::Load(_), _) => false,
        (Op::Store(_), [stored, _]) => is_alloca(stored),
        (Op::Intrinsic(intrinsic), _) if intrinsic.is_hint() => false,
        (_, operands) => operands.iter().any(is_alloca),
    };
    let is_exposed = |&block: &Block| {
        body.insts_of(block).iter().any(exposes)
            || body.edges_of(block).iter().any(|&edge| body.args_of(edge).iter().any(is_alloca))
    };
    match () {
        _ if flags.contains(FunctionFlags::NAKED) => false,
        _ if flags.contains(FunctionFlags::GUARDS_ALWAYS) => true,
        _ if flags.contains(FunctionFlags::GUARDS_MEMORY) => {
            !allocas.is_empty() && editor.cfg.order.iter().any(is_exposed)
        }
        _ => flags.contains(FunctionFlags::GUARDS_STRINGS) && allocas.iter().any(is_string),
    }
}

/// The instruction by which control leaves the function from a block, with a return or with an exception.
fn exit_of(body: &Body, block: Block) -> Option<Value> {
    let call_of = |value: Value| match body[value].op {
        Op::Call(index) | Op::Invoke(index) => Some(body.calls[index as usize]),
        _ => None,
    };
    let terminator = body.terminator(block);
    match body[terminator].op {
        Op::Return => {
            // A call that may become a jump touches nothing of the frame, and comes after the check.
            let is_tail_call = |&value: &Value| call_of(value).is_some_and(|call| call.tail != Tail::No);
            Some(crate::branches::last_effect(body, block).filter(is_tail_call).unwrap_or(terminator))
        }
        Op::Resume => Some(terminator),
        // The unwinder trusts the return address as much as a return does.
        _ => body.insts_of(block).iter().copied().find(|&value| {
            call_of(value).is_some_and(|call| {
                call.flags.contains(FunctionFlags::NO_RETURN) && !call.flags.contains(FunctionFlags::NO_UNWIND)
            })
        }),
    }
}

/// Gives the alloca that holds the word.
pub(crate) fn add(editor: &mut Editor) -> Value {
    let access = Access { is_volatile: true, ..Access::aligned(Align(3)) };
    let blocks = editor.body.blocks.keys().filter(|&it| !editor.body.insts_of(it).is_empty());
    let exits: Vec<_> = blocks.filter_map(|block| Some((block, exit_of(editor.body, block)?))).collect();
    let (first, one) = (editor.body.blocks[Block::ENTRY].insts, editor.body.int(Type::I32, 1, 0));
    let slot = editor.body.add(Op::Alloca { element: Type::PTR, align: access.align }, Type::PTR, &[one], 0);
    // An intrinsic's last operand is its declaration, which these do without.
    let guard = editor.body.add(Op::Intrinsic(Intrinsic::StackGuard), Type::PTR, &[one], 0);
    let store = editor.body.add(Op::Store(access), Type::VOID, &[guard, slot], 0);
    let insts = [&[slot, guard, store], &editor.body.order[first.range()]].concat();
    editor.body.blocks[Block::ENTRY].insts = Span::append(&mut editor.body.order, insts);
    let smashed = editor.new_block(&[]);
    for (block, leaving) in exits {
        let rest = editor.cut_before(block, leaving);
        let onward = editor.go_on(rest, Span::default());
        let [found, guard] = [(Op::Load(access), slot), (Op::Intrinsic(Intrinsic::StackGuard), one)]
            .map(|(op, operand)| editor.emit(op, Type::PTR, &[operand]));
        let differs = editor.compare(IntPredicate::Ne, found, guard);
        editor.branch(differs, edge_to(smashed), edge_to(onward));
    }
    editor.open(smashed);
    editor.emit(Op::Intrinsic(Intrinsic::StackSmashed), Type::VOID, &[one]);
    editor.close(Op::Unreachable, &[], &[]);
    slot
}
