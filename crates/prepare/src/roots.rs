//! Computes `sqrt` with an instruction, and calls the library only where it must set `errno`.

use dagr_ir::{Block, Body, Edge, FloatPredicate, FunctionFlags, Intrinsic, Module, Op, Tail, Type, Value};

use crate::edit::{Editor, edge_to};

/// How far back an equal root is looked for.
const SEARCH: usize = 8;

/// Whether a call is to the C library's square root.
pub(crate) fn is_root(module: &Module, body: &Body, value: Value) -> bool {
    let (Op::Call(index), &[argument, callee]) = (body[value].op, body.operands_of(value)) else { return false };
    let (call, ty) = (&body.calls[index as usize], body[value].ty);
    let name: &[u8] = match ty {
        Type::FLOAT => b"sqrtf",
        Type::DOUBLE => b"sqrt",
        _ => return false,
    };
    body[argument].ty == ty
        && call.tail != Tail::Must
        && !call.flags.intersects(FunctionFlags::NO_BUILTIN | FunctionFlags::STRICT_FLOATS)
        && body
            .as_global(callee)
            .map(|id| &module.globals[id])
            .is_some_and(|it| *it.name == *name && it.definition.is_none())
}

/// `earlier` are instructions from before it in the order of the blocks, any of which may have the same root.
pub(crate) fn expand(editor: &mut Editor, module: &Module, block: Block, value: Value, earlier: &[(Block, Value)]) {
    let (call, operands) = (editor.body[value], editor.body.operands_of(value).to_vec());
    let known = earlier.iter().rev().take(SEARCH).find(|&&(above, other)| {
        is_root(module, editor.body, other)
            && editor.body.operands_of(other)[0] == operands[0]
            && editor.cfg.dominates(editor.cfg.rank(above), editor.cfg.rank(block))
    });
    let (slow, fast) = (editor.new_block(&[]), editor.new_block(&[]));
    let rest = editor.cut(block, value);
    let root = known.map_or_else(|| editor.emit(Op::Intrinsic(Intrinsic::Sqrt), call.ty, &operands), |it| it.1);
    let zero = editor.body.constant(Op::Float(0), call.ty, call.at);
    let is_negative = editor.emit(Op::FCmp(FloatPredicate::Olt), Type::I1, &[operands[0], zero]);
    editor.branch(is_negative, Edge { weight: 1.0, ..edge_to(slow) }, Edge { weight: 2000.0, ..edge_to(fast) });
    let done = editor.resume(rest, value);
    for block in [fast, slow] {
        editor.open(block);
        let result = if block == fast { root } else { editor.emit(call.op, call.ty, &operands) };
        editor.jump_with(done, result);
    }
}
