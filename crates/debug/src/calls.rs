//! Finds the calls of a finished function, and says what is known of their arguments.

use dagr_ir::Span;
use dagr_machine::{ArgumentValue, Function, Inst, Layout, Operand, Symbol};

use crate::expression::ExpressionWriter;
use crate::function_info::{Argument, CallSite, FunctionInfo, position_at};
use crate::location::LocationWriter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    Call,
    TailCall,
}

/// `offsets` are those of the function's steps, and then that of its end.
pub(crate) fn describe(writer: LocationWriter, layout: &Layout, offsets: &[u32], info: &mut FunctionInfo) {
    let function = writer.function;
    let mut calls = Vec::new();
    for (inst, &end) in steps(function, layout).zip(&offsets[1..]) {
        let Some((inst, kind)) = inst.and_then(|inst| Some((inst, (writer.target.call_kind)(function, inst)?))) else {
            continue;
        };
        let callee = match function.operands_of(inst).first() {
            Some(Operand::Symbol(callee)) => Some(callee.symbol),
            _ => None,
        };
        let first = info.arguments.len();
        // A debugger believes a call site only if it can tell that it is one of the right function.
        if matches!(callee, Some(Symbol::Global(_))) {
            add_arguments(writer, inst, info);
        }
        let arguments = Span::new(first, info.arguments.len());
        let is_tail_call = kind == CallKind::TailCall;
        if is_tail_call || !arguments.is_empty() {
            calls.push(CallSite { end: position_at(end), callee, is_tail_call, arguments });
        }
    }
    info.calls = Some(calls);
}

/// The instruction of each step. The jump at the end of a block has none.
fn steps(function: &Function, layout: &Layout) -> impl Iterator<Item = Option<Inst>> {
    layout.blocks().flat_map(|block| {
        let insts = function.insts_of(block).iter().filter(|inst| inst.is_step());
        insts.map(|&inst| Some(inst)).chain(function.blocks[block].jump.map(|_| None))
    })
}

fn add_arguments(writer: LocationWriter, call: Inst, info: &mut FunctionInfo) {
    let known = &writer.function.debug_values.call_arguments;
    let later = &known[known.partition_point(|argument| argument.step < call.origin)..];
    let number = writer.target.register_number;
    for argument in later.iter().take_while(|argument| argument.step == call.origin) {
        let start = info.expressions.len();
        let out = &mut ExpressionWriter { out: &mut info.expressions, data_layout: writer.data_layout };
        match argument.value {
            ArgumentValue::Constant(value) => out.constant(value),
            ArgumentValue::InRegister(register) => out.register_plus(number(register), 0),
            ArgumentValue::OnEntry(register) => out.entry_value(number(register), writer.target.version),
        }
        let value = Span::new(start, info.expressions.len());
        info.arguments.push(Argument { register: number(argument.register), value });
    }
}
