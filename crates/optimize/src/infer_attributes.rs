//! Infers a function's attributes from its optimized body: what memory it touches, whether it unwinds or returns, and
//! which parameters it captures. `simplify` gives them to each call, which lets alias analysis see through it.

use dagr_ir::{
    Block, Body, Call, FactFlags, Flags, FunctionFlags, FunctionHints, GlobalId, MemoryEffects, ModRef, Op, ParamFlags,
    Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::alias::{AliasAnalysis, Location, effects_through, synchronizes};
use crate::analysis::effects::{
    always_continues, direct_callee, is_mem_intrinsic, is_memset, is_volatile_transfer, lifetime_marker_address,
    may_unwind, memory_effects,
};
use crate::analysis::evaluate::{Known, known_by_definition};
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::function::Function;
use crate::summary::Inferred;

/// Adds what has been inferred of a callee to a call of it.
pub fn apply(cx: Context, callee: GlobalId, body: &mut Body, call: &mut Call) {
    let Some(inferred) = cx.summary(callee).and_then(|summary| summary.inferred.as_ref()) else { return };
    call.flags |= inferred.flags;
    call.hints |= inferred.hints;
    call.memory = call.memory & inferred.memory;
    call.result.facts.flags |= inferred.result;
    for (arg, &flags) in body.attributes[call.args.range()].iter_mut().zip(&inferred.params) {
        arg.facts.flags |= flags;
    }
}

/// `objects` describe the function.
pub fn infer(cx: Context, function: &Function, objects: &Objects) -> Inferred {
    let body = &function.body;
    let mut accesses = Accesses::new(AliasAnalysis { cx, body, objects });
    for inst in function.insts() {
        accesses.add_inst(inst);
    }
    let memory = MemoryEffects::new(accesses.arguments, accesses.inaccessible, accesses.other);

    let terminators = || function.cfg.order.iter().map(|&block| body.terminator(block));
    let returns = || terminators().filter(|&terminator| body[terminator].op == Op::Return);
    let mut flags = FunctionFlags::empty();
    flags.set(FunctionFlags::NO_RETURN, returns().next().is_none());
    flags.set(FunctionFlags::NO_UNWIND, !unwinds(cx, function));

    let mut hints = FunctionHints::empty();
    let must_end =
        cx.attributes().hints.contains(FunctionHints::MUST_PROGRESS) && !memory.overall().contains(ModRef::WRITE);
    hints.set(FunctionHints::WILL_RETURN, must_end || always_ends(cx, function));

    let is_non_null = |terminator: Value| {
        let known =
            body.operands_of(terminator).first().and_then(|&result| known_by_definition(cx.module, body, result));
        matches!(known, Some(Known::NonZero | Known::Global))
    };
    let mut result = FactFlags::empty();
    let null_is_valid = cx.attributes().hints.contains(FunctionHints::NULL_IS_VALID);
    result.set(FactFlags::NON_NULL, !null_is_valid && returns().next().is_some() && returns().all(is_non_null));

    let params = body.params_of(Block::ENTRY).iter().map(|&param| accesses.facts_of_param(param)).collect();
    Inferred { flags, hints, memory, params, result }
}

fn unwinds(cx: Context, function: &Function) -> bool {
    let body = &function.body;
    function.cfg.order.iter().any(|&block| {
        body.insts_of(block).iter().any(|&inst| match body[inst].op {
            Op::Invoke(_) => !catches_all(body, body.edges_of(block)[1].target),
            // Whether a function unwinds does not depend on its calls of itself.
            Op::Call(_) if direct_callee(body, inst) == Some(cx.id) => false,
            _ => may_unwind(body, inst),
        })
    })
}

/// Whether every exception lands on a pad.
fn catches_all(body: &Body, pad: Block) -> bool {
    let landing = body.insts_of(pad)[0];
    let is_catch_all = |&clause: &Value| body[clause].op == Op::Zero && body[clause].ty.is_pointer();
    body.operands_of(landing).iter().any(is_catch_all)
}

fn always_ends(cx: Context, function: &Function) -> bool {
    let body = &function.body;
    let goes_on = |inst: Value| {
        matches!(body[inst].op, Op::Return | Op::Jump | Op::Branch | Op::Switch | Op::Unreachable)
            || always_continues(cx.module, body, inst)
    };
    !(0..function.cfg.order.len() as u32).any(|rank| function.is_loop_header(rank)) && function.insts().all(goes_on)
}

/// The memory that a function touches, other than its own allocas.
struct Accesses<'a> {
    analysis: AliasAnalysis<'a>,
    arguments: ModRef,
    inaccessible: ModRef,
    other: ModRef,
    /// The parameters that are written through.
    written: FxHashSet<Value>,
}

impl<'a> Accesses<'a> {
    fn new(analysis: AliasAnalysis<'a>) -> Self {
        let none = ModRef::empty();
        Self { analysis, arguments: none, inaccessible: none, other: none, written: FxHashSet::default() }
    }

    fn add_inst(&mut self, inst: Value) {
        let AliasAnalysis { cx, body, .. } = self.analysis;
        let operands = body.operands_of(inst);
        let effects = memory_effects(cx.module, body, inst);
        match body[inst].op {
            Op::Load(access) | Op::Store(access) if !access.is_volatile && !synchronizes(access) => {
                self.add_access(operands[operands.len() - 1], effects);
            }
            op if is_mem_intrinsic(op) && !is_volatile_transfer(body, inst) => {
                self.add_access(operands[0], ModRef::WRITE);
                if !is_memset(op) {
                    self.add_access(operands[1], ModRef::READ);
                }
            }
            _ if lifetime_marker_address(body, inst).is_some() => {}
            _ if let Some(call) = body.call_of(inst) => self.add_call(inst, call),
            // The rounding mode and the flags of exceptions are memory that no pointer reaches.
            _ if body[inst].flags.contains(Flags::STRICT) => self.inaccessible = ModRef::all(),
            _ => {
                self.inaccessible |= effects;
                self.add_unknown(effects);
                if !effects.is_empty() {
                    for &operand in operands {
                        self.add_access(operand, effects);
                    }
                }
            }
        }
    }

    fn add_call(&mut self, inst: Value, call: &Call) {
        let body = self.analysis.body;
        let has_side_effects = |&callee: &Value| match body[callee].op {
            Op::Assembly(index) => body.assembly[index as usize].has_side_effects,
            _ => false,
        };
        if call.bundle.is_some() || body.operands_of(inst).last().is_some_and(has_side_effects) {
            self.inaccessible = ModRef::all();
        }
        self.inaccessible |= call.memory.inaccessible();
        self.add_unknown(call.memory.other());
        for (&arg, attributes) in body.operands_of(inst).iter().zip(&body.attributes[call.args.range()]) {
            self.add_access(arg, effects_through(call, attributes));
        }
    }

    /// Memory that the function does not name may be what an argument points at, too.
    fn add_unknown(&mut self, effects: ModRef) {
        self.arguments |= effects;
        self.other |= effects;
    }

    fn add_access(&mut self, pointer: Value, effects: ModRef) {
        let AliasAnalysis { cx, body, objects } = self.analysis;
        if !body[pointer].ty.is_pointer() {
            return;
        }
        let object = objects.underlying(body, pointer);
        let is_own_copy = || cx.parameter(body, object).is_some_and(|param| param.flags.contains(ParamFlags::BY_VALUE));
        match body[object].op {
            Op::Alloca { .. } => {}
            Op::Global(_) if self.analysis.is_constant_memory(&Location::around(object)) => {}
            Op::Global(_) => self.other |= effects,
            Op::Param if objects.is_parameter(object) => {
                if !is_own_copy() {
                    self.arguments |= effects;
                }
                if effects.contains(ModRef::WRITE) {
                    self.written.insert(object);
                }
            }
            _ => self.add_unknown(effects),
        }
    }

    fn facts_of_param(&self, param: Value) -> FactFlags {
        let AliasAnalysis { body, objects, .. } = self.analysis;
        if !body[param].ty.is_scalar_pointer() || objects.is_captured(param) {
            FactFlags::empty()
        } else if self.written.contains(&param) {
            FactFlags::NO_PROVENANCE_CAPTURE
        } else {
            FactFlags::NO_PROVENANCE_CAPTURE | FactFlags::NO_WRITE
        }
    }
}
