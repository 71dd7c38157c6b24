//! Partial inlining of `sqrt`: computes it with an instruction, and calls the library only where `errno` must be set.

use dagr_ir::{Block, Body, FloatPredicate, FunctionFlags, Intrinsic, Module, Op, Tail, Type, Value};

use crate::editor::{Editor, weighted_edge_to};

/// How many earlier candidates are searched for the same square root.
const MAX_LOOKBACK: usize = 8;
/// The weight of the edge to the instruction, against 1 for that to the library call.
const FAST_PATH_WEIGHT: f32 = 2000.0;

/// Whether an instruction calls the C library's square root.
pub(super) fn is_sqrt_call(module: &Module, body: &Body, inst: Value) -> bool {
    let (Op::Call(index), &[argument, callee]) = (body[inst].op, body.operands_of(inst)) else { return false };
    let ty = body[inst].ty;
    let name: &[u8] = match ty {
        Type::FLOAT => b"sqrtf",
        Type::DOUBLE => b"sqrt",
        _ => return false,
    };
    let Some(callee) = body.as_global(callee) else { return false };
    let callee = &module.globals[callee];
    let call = &body.calls[index as usize];
    body[argument].ty == ty
        && call.tail != Tail::Must
        && !call.flags.intersects(FunctionFlags::NO_BUILTIN | FunctionFlags::STRICT_FLOATS)
        && *callee.name == *name
        && callee.definition.is_none()
}

/// `earlier` are candidates from before `inst` in the order of the blocks, any of which may compute the same root.
pub(super) fn expand(editor: &mut Editor, block: Block, inst: Value, earlier: &[(Block, Value)]) {
    let call = editor.body[inst];
    let operands = editor.body.operands_of(inst).to_vec();
    let argument = operands[0];
    let available = earlier.iter().rev().take(MAX_LOOKBACK).find(|&&(other_block, other)| {
        is_sqrt_call(editor.module, editor.body, other)
            && editor.body.operands_of(other)[0] == argument
            && editor.cfg.dominates(editor.cfg.rank(other_block), editor.cfg.rank(block))
    });
    let slow_path = editor.new_block(&[]);
    let fast_path = editor.new_block(&[]);
    let tail = editor.split_at(block, inst);
    let root = match available {
        Some(&(_, root)) => root,
        None => editor.emit(Op::Intrinsic(Intrinsic::Sqrt), call.ty, &operands),
    };
    let zero = editor.body.constant(Op::Float(0), call.ty, call.at);
    let is_negative = editor.emit(Op::FCmp(FloatPredicate::Olt), Type::I1, &[argument, zero]);
    editor.branch(is_negative, weighted_edge_to(slow_path, 1.0), weighted_edge_to(fast_path, FAST_PATH_WEIGHT));
    let join = editor.join_block(tail, inst);

    editor.open(fast_path);
    editor.jump_to(join, &[root]);

    editor.open(slow_path);
    let result = editor.emit(call.op, call.ty, &operands);
    editor.jump_to(join, &[result]);
}
