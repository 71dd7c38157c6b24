//! The stack protector: a secret guard word, or canary, is stored above the function's arrays, and must be unchanged
//! when control leaves the function.

use dagr_ir::{
    Access, Block, Body, Call, Cfg, Compound, FunctionAttributes, FunctionFlags, IntPredicate, Intrinsic, Op, Span,
    Tail, Type, Types, Value,
};

use crate::debug_records::pointer_align;
use crate::editor::{Editor, edge_to};
use crate::terminators::last_real_inst;

/// The size from which `ssp` protects a buffer, unless `stack-protector-buffer-size` gives another.
const DEFAULT_MIN_BUFFER_BYTES: u32 = 8;
/// Types are searched this deep for arrays. What lies deeper counts as an array.
const MAX_DEPTH: u32 = 6;

/// Whether a type is an array or has one among its members.
pub fn contains_array(types: &Types, ty: Type) -> bool {
    contains_array_where(types, ty, |_, _| true, 0)
}

/// Whether a type contains an array whose element type and length pass a test.
fn contains_array_where(types: &Types, ty: Type, test: impl Fn(Type, u64) -> bool + Copy, depth: u32) -> bool {
    match types.compound(ty) {
        Some(_) if depth > MAX_DEPTH => true,
        Some(&Compound::Array { element, length }) => {
            test(element, length) || contains_array_where(types, element, test, depth + 1)
        }
        Some(Compound::Struct { fields, .. }) => {
            fields.iter().any(|&field| contains_array_where(types, field, test, depth + 1))
        }
        _ => false,
    }
}

/// Whether the function's attributes ask for a protector, given the `allocas` that stay in memory.
pub(crate) fn is_needed(
    types: &Types,
    body: &Body,
    cfg: &Cfg,
    allocas: &[Value],
    attributes: FunctionAttributes,
) -> bool {
    let flags = attributes.flags;
    if flags.contains(FunctionFlags::NAKED) {
        false
    } else if flags.contains(FunctionFlags::STACK_PROTECT_REQUIRED) {
        true
    } else if flags.contains(FunctionFlags::STACK_PROTECT_STRONG) {
        !allocas.is_empty() && cfg.order.iter().any(|&block| takes_address_of_alloca(body, block))
    } else if flags.contains(FunctionFlags::STACK_PROTECT) {
        let min_bytes = u64::from(attributes.protector_buffer_size.unwrap_or(DEFAULT_MIN_BUFFER_BYTES));
        allocas.iter().any(|&alloca| is_buffer(types, body, alloca, min_bytes))
    } else {
        false
    }
}

/// Whether an alloca has a variable or large count, or contains a large array of characters.
fn is_buffer(types: &Types, body: &Body, alloca: Value, min_bytes: u64) -> bool {
    let Op::Alloca { element, .. } = body[alloca].op else { return false };
    let count = body.as_int(body.operands_of(alloca)[0]);
    count.is_none_or(|count| count > 1 && count as u64 >= min_bytes)
        || contains_array_where(types, element, |element, length| element == Type::I8 && length >= min_bytes, 0)
}

/// Whether a block uses an alloca other than as the address of a load or a store. Only those are sure to stay inside
/// it.
fn takes_address_of_alloca(body: &Body, block: Block) -> bool {
    let is_alloca = |value: &Value| matches!(body[*value].op, Op::Alloca { .. });
    let takes_address = |&inst: &Value| match (body[inst].op, body.operands_of(inst)) {
        (Op::Load(_), _) => false,
        (Op::Store(_), [stored, _]) => is_alloca(stored),
        (Op::Intrinsic(intrinsic), _) if intrinsic.is_hint() => false,
        (_, operands) => operands.iter().any(is_alloca),
    };
    body.insts_of(block).iter().any(takes_address)
        || body.edges_of(block).iter().any(|&edge| body.args_of(edge).iter().any(is_alloca))
}

fn as_call(body: &Body, inst: Value) -> Option<&Call> {
    match body[inst].op {
        Op::Call(index) | Op::Invoke(index) => Some(&body.calls[index as usize]),
        _ => None,
    }
}

/// The instruction by which control leaves the function from a block, with a return or with an exception.
fn find_exit(body: &Body, block: Block) -> Option<Value> {
    let terminator = body.terminator(block);
    match body[terminator].op {
        Op::Return => {
            // A possible tail call touches nothing of the frame, and comes after the check.
            let is_tail_call = |&inst: &Value| as_call(body, inst).is_some_and(|call| call.tail != Tail::No);
            Some(last_real_inst(body, block).filter(is_tail_call).unwrap_or(terminator))
        }
        Op::Resume => Some(terminator),
        _ => {
            // The unwinder trusts the return address as much as a return does.
            let throws = |call: &Call| {
                call.flags.contains(FunctionFlags::NO_RETURN) && !call.flags.contains(FunctionFlags::NO_UNWIND)
            };
            body.insts_of(block).iter().copied().find(|&inst| as_call(body, inst).is_some_and(throws))
        }
    }
}

/// Inserts the store of the guard and its checks, and returns the alloca that holds it.
pub(crate) fn insert(editor: &mut Editor) -> Value {
    let access = Access { is_volatile: true, ..Access::aligned(pointer_align(&editor.module.types)) };
    let body = &mut *editor.body;
    let blocks = body.blocks.keys().filter(|&block| !body.insts_of(block).is_empty());
    let exits: Vec<_> = blocks.filter_map(|block| Some((block, find_exit(body, block)?))).collect();

    let one = body.int(Type::I32, 1, 0);
    // An intrinsic's last operand is its declaration. These have none, and nothing reads the operand.
    let no_declaration = one;
    let slot = body.add(Op::Alloca { element: Type::PTR, align: access.align }, Type::PTR, &[one], 0);
    let guard = body.add(Op::Intrinsic(Intrinsic::StackGuard), Type::PTR, &[no_declaration], 0);
    let store = body.add(Op::Store(access), Type::VOID, &[guard, slot], 0);
    let insts = [&[slot, guard, store], body.insts_of(Block::ENTRY)].concat();
    body.blocks[Block::ENTRY].insts = Span::append(&mut body.order, insts);

    let failure = editor.new_block(&[]);
    for (block, exit) in exits {
        let tail = editor.split_before(block, exit);
        let success = editor.tail_block(tail, Span::default());
        let stored = editor.emit(Op::Load(access), Type::PTR, &[slot]);
        let guard = editor.emit(Op::Intrinsic(Intrinsic::StackGuard), Type::PTR, &[no_declaration]);
        let differs = editor.compare(IntPredicate::Ne, stored, guard);
        editor.branch(differs, edge_to(failure), edge_to(success));
    }
    editor.open(failure);
    editor.emit(Op::Intrinsic(Intrinsic::StackCheckFail), Type::VOID, &[no_declaration]);
    editor.terminate(Op::Unreachable, &[], &[]);
    slot
}
