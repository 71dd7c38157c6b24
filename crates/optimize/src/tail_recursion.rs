//! Tail recursion elimination: a function's call of itself, just before it returns, becomes a jump back to its start.
//!
//! The call's result may first go through one associative and commutative operation, as in `n * factorial(n - 1)`. The
//! loop then gathers the other operands in an accumulator, which each remaining return applies to its value.

use dagr_ir::{
    Binary, Block, BlockData, Body, FunctionFlags, FunctionHints, Intrinsic, Op, ParamFlags, Span, Tail, Type, Value,
};

use crate::analysis::effects::is_speculatable;
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// How many blocks may lie between a call and the return.
const MAX_JUMPS: usize = 4;

struct TailCall {
    block: Block,
    call: Value,
    accumulation: Option<Accumulation>,
}

/// The instruction `call op operand`.
#[derive(Clone, Copy)]
struct Accumulation {
    inst: Value,
    op: Binary,
    operand: Value,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let body = &function.body;
    let mut calls: Vec<_> = function.cfg.order.iter().filter_map(|&block| find_tail_call(cx, body, block)).collect();
    if calls.is_empty() || !can_reuse_frame(cx, function, &calls) {
        return false;
    }
    // One accumulator serves only one operation.
    let first_accumulation = calls.iter().find_map(|call| call.accumulation);
    let op = first_accumulation.map(|accumulation| accumulation.op);
    calls.retain(|call| call.accumulation.is_none_or(|accumulation| Some(accumulation.op) == op));

    let body = &mut function.body;
    let header = split_entry(body);
    let accumulator = first_accumulation.map(|accumulation| add_accumulator(body, header, accumulation));
    for call in calls {
        let block = if call.block == Block::ENTRY { header } else { call.block };
        replace_by_jump(body, &TailCall { block, ..call }, header, accumulator);
    }
    function.update_cfg();
    if let (Some(op), Some(accumulator)) = (op, accumulator) {
        accumulate_at_returns(function, op, accumulator);
    }
    true
}

fn find_tail_call(cx: Context, body: &Body, block: Block) -> Option<TailCall> {
    if !matches!(body[body.terminator(block)].op, Op::Return | Op::Jump) {
        return None;
    }
    let (_, insts) = body.insts_of(block).split_last()?;
    let position = insts.iter().rposition(|&inst| !can_precede_call(body, inst))?;
    let call = insts[position];
    if !is_self_call(cx, body, call) {
        return None;
    }

    let mut accumulation = None;
    let mut result = call;
    for &inst in &insts[position + 1..] {
        let operands = body.operands_of(inst);
        if !operands.contains(&call) && !operands.contains(&result) {
            continue;
        }
        if accumulation.is_some() {
            return None;
        }
        accumulation = Some(as_accumulation(body, inst, call)?);
        result = inst;
    }
    if only_returns(body, block, result) { Some(TailCall { block, call, accumulation }) } else { None }
}

/// Whether an instruction that follows the call could as well run before it. The callee never sees an alloca.
fn can_precede_call(body: &Body, inst: Value) -> bool {
    is_speculatable(body, inst) || body[inst].op == Op::Intrinsic(Intrinsic::LifetimeEnd)
}

fn is_self_call(cx: Context, body: &Body, inst: Value) -> bool {
    let Op::Call(index) = body[inst].op else { return false };
    let (&callee, args) = body.operands_of(inst).split_last().expect("a call has a callee");
    if body[callee].op != Op::Global(cx.id) {
        return false;
    }
    let call = &body.calls[index as usize];
    let global = &cx.module.globals[cx.id];
    let (result, params, is_variadic) = cx.types().signature(global.ty).expect("it is a function");
    let copies_argument = body.attributes[call.args.range()].iter().any(|arg| arg.flags.contains(ParamFlags::BY_VALUE));
    body[inst].ty == result
        && body.accepts(params, false, args)
        && global.function().is_some_and(|function| function.convention == call.convention)
        && !is_variadic
        && !copies_argument
        && call.bundle.is_none()
        && !call.hints.contains(FunctionHints::NO_TAIL)
}

fn as_accumulation(body: &Body, inst: Value, call: Value) -> Option<Accumulation> {
    let (Op::Binary(op), &[left, right]) = (body[inst].op, body.operands_of(inst)) else { return None };
    if identity(op).is_none() || left == right || !body[inst].ty.is_scalar_int() {
        return None;
    }
    Some(Accumulation { inst, op, operand: if left == call { right } else { left } })
}

/// The identity element of an operation that is associative and commutative.
fn identity(op: Binary) -> Option<i64> {
    match op {
        Binary::Add | Binary::Or | Binary::Xor => Some(0),
        Binary::Mul => Some(1),
        Binary::And => Some(-1),
        _ => None,
    }
}

/// Whether all that happens from the terminator of a block on is that the function returns `result`, or nothing.
fn only_returns(body: &Body, mut block: Block, mut result: Value) -> bool {
    for _ in 0..=MAX_JUMPS {
        let terminator = body.terminator(block);
        match body[terminator].op {
            Op::Return => return body.operands_of(terminator).iter().all(|&returned| returned == result),
            Op::Jump => {}
            _ => return false,
        }
        let edge = body.edges_of(block)[0];
        block = edge.target;
        if let Some(position) = body.args_of(edge).iter().position(|&arg| arg == result) {
            result = body.params_of(block)[position];
        }
        let (_, insts) = body.insts_of(block).split_last().expect("it has a terminator");
        if insts.iter().any(|&inst| body[inst].op != Op::Intrinsic(Intrinsic::LifetimeEnd)) {
            return false;
        }
    }
    false
}

/// Whether all the activations can share one frame: it has a fixed size, and none of them reaches another's allocas.
fn can_reuse_frame(cx: Context, function: &Function, calls: &[TailCall]) -> bool {
    let body = &function.body;
    if cx.module.may_be_replaced(cx.id)
        || cx.attributes().flags.contains(FunctionFlags::NO_TAIL_CALLS)
        || body.may_return_twice()
    {
        return false;
    }
    let mut objects = Objects::of(cx.parameters(), function);
    for call in calls {
        objects.capture_all(body, body.operands_of(call.call));
    }
    function.cfg.order.iter().all(|&block| {
        body.insts_of(block).iter().all(|&inst| match body[inst].op {
            Op::Alloca { .. } => block == Block::ENTRY && is_static_alloca(body, inst) && !objects.is_captured(inst),
            Op::Intrinsic(Intrinsic::ReturnAddress | Intrinsic::ReturnAddressAddress | Intrinsic::FrameAddress) => {
                false
            }
            // It must stay just before its return.
            Op::Call(index) => body.calls[index as usize].tail != Tail::Must || is_self_call(cx, body, inst),
            _ => true,
        })
    })
}

fn is_static_alloca(body: &Body, inst: Value) -> bool {
    matches!(body[inst].op, Op::Alloca { .. }) && body.is_constant(body.operands_of(inst)[0])
}

/// Moves all of the entry block but its allocas to a new block, and returns that. It takes the parameters along, so
/// that their uses need no change.
fn split_entry(body: &mut Body) -> Block {
    let header = body.blocks.push(body.blocks[Block::ENTRY]);
    body.debug.map_blocks(|block| Some(if block == Block::ENTRY { header } else { block }));
    let mut insts = body.insts_of(header).to_vec();
    insts.retain(|&inst| is_static_alloca(body, inst));
    body.retain_insts(header, |body, inst| !is_static_alloca(body, inst));

    let mut params = body.params_of(header).to_vec();
    for param in &mut params {
        *param = body.values.push(body[*param]);
    }
    let at = body[body.insts_of(header)[0]].at;
    insts.push(body.add(Op::Jump, Type::VOID, &[], at));
    let edge = body.new_edge(header, &params);
    body.blocks[Block::ENTRY] = BlockData {
        params: Span::append(&mut body.order, params),
        insts: Span::append(&mut body.order, insts),
        edges: Span::append(&mut body.edges, [edge]),
        label: None,
    };
    header
}

fn add_accumulator(body: &mut Body, header: Block, accumulation: Accumulation) -> Value {
    let ty = body[accumulation.inst].ty;
    let at = body[accumulation.inst].at;
    let mut args = body.params_of(Block::ENTRY).to_vec();
    args.push(body.int(ty, identity(accumulation.op).expect("it accumulates"), at));
    let edge = body.new_edge(header, &args);
    body.set_terminator(Block::ENTRY, Op::Jump, &[], &[edge]);
    body.append_param(header, ty, at)
}

fn replace_by_jump(body: &mut Body, tail_call: &TailCall, header: Block, accumulator: Option<Value>) {
    let &TailCall { block, call, accumulation } = tail_call;
    let (_callee, args) = body.operands_of(call).split_last().expect("a call has a callee");
    let mut args = args.to_vec();
    body.retain_insts(block, |_, inst| inst != call && accumulation.is_none_or(|it| it.inst != inst));
    if let (Some(accumulator), Some(Accumulation { op, operand, .. })) = (accumulator, accumulation) {
        args.push(accumulate(body, block, op, accumulator, operand));
    } else {
        args.extend(accumulator);
    }
    let edge = body.new_edge(header, &args);
    body.set_terminator(block, Op::Jump, &[], &[edge]);
}

fn accumulate_at_returns(function: &mut Function, op: Binary, accumulator: Value) {
    let body = &mut function.body;
    for &block in &function.cfg.order {
        let terminator = body.terminator(block);
        if let (Op::Return, &[value]) = (body[terminator].op, body.operands_of(terminator)) {
            let total = accumulate(body, block, op, accumulator, value);
            body.set_operands(terminator, &[total]);
        }
    }
}

/// The operations are regrouped, so the new one has no flags: it may overflow where the old ones did not.
fn accumulate(body: &mut Body, block: Block, op: Binary, accumulator: Value, operand: Value) -> Value {
    let at = body[body.terminator(block)].at;
    let inst = body.add(Op::Binary(op), body[accumulator].ty, &[accumulator, operand], at);
    body.insert_before_terminator(block, &[inst]);
    inst
}
