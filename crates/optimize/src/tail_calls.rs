//! Marks as `tail` the calls that cannot touch the caller's frame. The code generator makes a jump of one that is the
//! last thing its function does.

use dagr_ir::{Block, FunctionHints, Op, ParamFlags, Tail, Value};

use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::function::Function;

pub fn run(cx: Context, function: &mut Function) -> bool {
    let body = &function.body;
    if body.calls.is_empty() || body.may_return_twice() {
        return false;
    }
    let params = body.params_of(Block::ENTRY).iter().zip(cx.parameters());
    let copies =
        params.filter(|(_, attributes)| attributes.flags.contains(ParamFlags::BY_VALUE)).map(|(&param, _)| param);
    let allocas = function.insts().filter(|&inst| matches!(body[inst].op, Op::Alloca { .. }));
    let mut frame: Vec<Value> = copies.chain(allocas).collect();
    frame.sort_unstable();
    let mut objects = Objects::default();
    if !frame.is_empty() {
        objects.compute(cx.parameters(), function);
    }
    if frame.iter().any(|&object| objects.is_captured(object)) {
        return false;
    }

    let is_in_frame = |&arg: &Value| frame.binary_search(&objects.underlying(body, arg)).is_ok();
    let mut marked = Vec::new();
    for inst in function.insts() {
        if let Op::Call(index) = body[inst].op
            && !body.operands_of(inst).iter().any(is_in_frame)
        {
            marked.push(index as usize);
        }
    }
    for index in marked {
        let call = &mut function.body.calls[index];
        if call.tail == Tail::No && !call.hints.contains(FunctionHints::NO_TAIL) {
            call.tail = Tail::May;
        }
    }
    // Nothing is left to be cleaned up.
    false
}
