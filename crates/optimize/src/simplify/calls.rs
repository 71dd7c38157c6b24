//! Copies calls, invokes and their landing pads. A call takes on what has been inferred of its callee.

use dagr_ir::{
    Block, Body, Call, FunctionFlags, GlobalId, Inst, ModRef, Module, Op, ParamFlags, Span, Tail, Type, Value,
};
use smallvec::SmallVec;

use super::Copier;
use super::frame::{Frame, Handler};
use crate::analysis::effects::lifetime_marker_address;
use crate::analysis::survey::{Entry, Temperature};
use crate::builder::{Label, NewEdge, NewParam, Predecessors, Values};
use crate::{infer_attributes, library};

/// A call that is about to be made or inlined. Its description is the last of the new body's.
pub(super) struct CallSite {
    pub inst: Inst,
    /// The arguments, and then the callee.
    pub operands: Values,
    /// The function that it calls, if that is known and has the call's signature.
    pub callee: Option<GlobalId>,
    pub temperature: Temperature,
    pub may_unwind: bool,
}

impl CallSite {
    pub fn args(&self) -> &[Value] {
        &self.operands[..self.operands.len() - 1]
    }
}

/// Whether a landing pad does nothing but let the exception go on.
fn only_resumes(body: &Body, pad: Block) -> bool {
    let mut insts = body.insts_of(pad).iter().copied().filter(|&inst| lifetime_marker_address(body, inst).is_none());
    let (Some(landing), Some(next)) = (insts.next(), insts.next()) else { return false };
    body.operands_of(landing).is_empty() && body[next].op == Op::Resume && body.operands_of(next) == [landing]
}

impl Copier<'_> {
    /// Returns the result, if there is one and the call returns.
    pub(super) fn copy_call(&mut self, frame: &mut Frame, block: Block, old: Value, operands: Values) -> Option<Value> {
        let site = self.describe_call(frame, block, old, operands);
        self.call_without_own_pad(frame, site)
    }

    fn call_without_own_pad(&mut self, frame: &Frame, site: CallSite) -> Option<Value> {
        if let Some(folded) = self.fold_library_call(&site) {
            self.builder.body.calls.pop();
            return Some(folded);
        }
        let handler = if site.may_unwind { frame.handler.as_ref() } else { None };
        if let Some(callee) = self.choose_to_inline(&site, handler) {
            return self.inline(&site, callee, handler.cloned());
        }
        let call = *self.last_call();
        let result = match handler {
            Some(handler) => self.invoke_with(&site, handler),
            None => self.plain_call(&site),
        };
        if call.flags.contains(FunctionFlags::NO_RETURN) && call.tail != Tail::Must && self.builder.folds {
            self.builder.terminate(Op::Unreachable, &[], &[]);
        }
        Some(result)
    }

    pub(super) fn last_call(&self) -> &Call {
        self.builder.body.calls.last().expect("a call site has been described")
    }

    fn last_call_index(&self) -> u32 {
        self.builder.body.calls.len() as u32 - 1
    }

    fn plain_call(&mut self, site: &CallSite) -> Value {
        let call = *self.last_call();
        let inst = Inst { op: Op::Call(self.last_call_index()), ..site.inst };
        let body = &self.builder.body;
        let copies_argument =
            body.attributes[call.args.range()].iter().any(|arg| arg.flags.contains(ParamFlags::BY_VALUE));
        let is_pure = site.callee.is_some()
            && call.memory.overall() == ModRef::empty()
            && !copies_argument
            && call.bundle.is_none()
            && call.tail != Tail::Must
            && !call.flags.intersects(FunctionFlags::RETURNS_TWICE | FunctionFlags::STRICT_FLOATS);
        if is_pure && self.builder.folds {
            self.builder.share(inst, &site.operands)
        } else {
            self.builder.emit(inst, &site.operands)
        }
    }

    /// Makes a call of an inlined callee unwind to the pad of the invoke that it was inlined at.
    fn invoke_with(&mut self, site: &CallSite, handler: &Handler) -> Value {
        let next = self.builder.new_labels(1);
        let result = self.builder.emit(Inst { op: Op::Invoke(self.last_call_index()), ..site.inst }, &site.operands);
        let normal = NewEdge { target: next, args: Values::new(), weight: 0.0 };
        let unwind = NewEdge { target: handler.pad, args: handler.args.clone(), weight: 0.0 };
        self.builder.finish_block(&[normal, unwind]);
        self.builder.begin(next, &[], Predecessors::Known, None);
        result
    }

    pub(super) fn copy_invoke(&mut self, frame: &mut Frame, block: Block, old: Value, operands: Values) {
        let source = frame.source;
        let &[normal, unwind] = source.edges_of(block) else { unreachable!("an invoke has two edges") };
        let site = self.describe_call(frame, block, old, operands);
        let needs_pad = site.may_unwind && !only_resumes(source, unwind.target);
        let result = if !needs_pad && self.builder.folds && !self.is_intrinsic(&site) {
            self.call_without_own_pad(frame, site)
        } else {
            // A pad that heads a loop has been made by the time that some of its edges are, too late to split it.
            let can_split_pad = frame.survey.entry(unwind.target) == Entry::Forward;
            let handler = if can_split_pad { Some(self.handler_of(frame, block)) } else { None };
            match handler.and_then(|handler| Some((self.choose_to_inline(&site, Some(&handler))?, handler))) {
                Some((callee, handler)) => self.inline(&site, callee, Some(handler)),
                None => return self.terminate_with_call(frame, block, old, Op::Invoke(self.last_call_index()), &site),
            }
        };
        if self.builder.is_open() {
            if let Some(result) = result {
                self.define(frame, old, result);
            }
            self.take_edge(frame, normal);
        }
    }

    pub(super) fn copy_call_branch(&mut self, frame: &mut Frame, block: Block, old: Value, operands: &[Value]) {
        let site = self.describe_call(frame, block, old, Values::from_slice(operands));
        self.terminate_with_call(frame, block, old, Op::CallBranch(self.last_call_index()), &site);
    }

    /// The edges may pass the result on, so it is defined before they are copied.
    fn terminate_with_call(&mut self, frame: &mut Frame, block: Block, old: Value, op: Op, site: &CallSite) {
        let result = self.builder.emit(Inst { op, ..site.inst }, &site.operands);
        self.define(frame, old, result);
        let edges: SmallVec<[NewEdge; 2]> =
            frame.source.edges_of(block).iter().map(|&edge| self.edge(frame, edge)).collect();
        self.builder.finish_block(&edges);
    }

    fn is_intrinsic(&self, site: &CallSite) -> bool {
        let callee = site.operands.last().and_then(|&callee| self.builder.body.as_global(callee));
        let function = callee.and_then(|id| self.builder.cx.module.globals[id].function());
        function.is_some_and(|function| function.intrinsic.is_some())
    }

    /// The handler for a callee that is inlined at the invoke which ends a block.
    fn handler_of(&mut self, frame: &mut Frame, block: Block) -> Handler {
        let source = frame.source;
        let unwind = source.edges_of(block)[1];
        let landing = source.insts_of(unwind.target)[0];
        let NewEdge { target: pad, args, .. } = self.edge(frame, unwind);
        let (is_cleanup, clauses) = self.clauses_of(frame, landing);
        let resumed = frame.resume_label(&mut self.builder, unwind.target);
        Handler { pad, resumed, args, exception_type: source[landing].ty, clauses, is_cleanup }
    }

    /// Whether a landing pad is a cleanup, and its clauses, followed by those of the pads around its frame.
    pub(super) fn clauses_of(&mut self, frame: &mut Frame, landing: Value) -> (bool, Values) {
        let source = frame.source;
        let mut is_cleanup = source[landing].op == Op::LandingPad { is_cleanup: true };
        let mut clauses = self.values(frame, source.operands_of(landing));
        if let Some(outer) = &frame.handler {
            is_cleanup |= outer.is_cleanup;
            let own_count = clauses.len();
            for &clause in &outer.clauses {
                if !clauses[..own_count].contains(&clause) {
                    clauses.push(clause);
                }
            }
        }
        (is_cleanup, clauses)
    }

    /// Begins a landing pad that an inlined `resume` leads to. Its `landingpad` instruction gets a block of its own.
    pub(super) fn begin_resumed_pad(
        &mut self,
        frame: &mut Frame,
        pad: Block,
        resumed: Label,
        mut params: SmallVec<[NewParam; 4]>,
    ) {
        let source = frame.source;
        let landing = source.insts_of(pad)[0];
        if let Some(mut args) = self.builder.begin(frame.label(pad), &params, Predecessors::Known, None) {
            args.push(self.copy_landing_pad(frame, landing));
            self.builder.jump(resumed, args);
        }
        params.push(NewParam { ty: source[landing].ty, varies: false });
        let values = self.builder.begin(resumed, &params, Predecessors::Known, None).expect("a resume reaches it");
        for (&old, new) in source.params_of(pad).iter().chain([&landing]).zip(values) {
            self.define(frame, old, new);
        }
    }

    /// Appends the description of a call to the new body's, with all that is known of its callee by now.
    fn describe_call(&mut self, frame: &Frame, block: Block, old: Value, mut operands: Values) -> CallSite {
        let source = frame.source;
        let mut call = *source.call_of(old).expect("it is a call");
        let builder = &mut self.builder;
        let cx = builder.cx;
        call.args = Span::append(&mut builder.body.attributes, source.attributes[call.args.range()].iter().copied());
        call.bundle = call.bundle.map(|tag| builder.import_bytes(source, tag));
        // The allocas of the function that it is inlined into may be among its arguments now.
        if frame.is_inlined() {
            call.tail = Tail::No;
        }
        let (target, args) = operands.split_last_mut().expect("a call has a callee");
        let aliasee = builder.body.as_global(*target).and_then(|id| cx.aliased_function(id));
        if let Some(aliasee) = aliasee {
            *target = builder.import(&aliasee.body, aliasee.root);
        }
        let target = *target;
        let body = &mut builder.body;
        let inst = source[old];
        let callee = body.as_global(target).filter(|&id| has_signature_of(cx.module, id, body, &call, inst.ty, args));
        if let Some(id) = callee {
            let was_direct = aliasee.is_none() && source.is_constant(source.operands_of(old)[args.len()]);
            if !was_direct && let Some(function) = cx.module.globals[id].function() {
                body.inherit_from_callee(cx.module, function, &mut call);
            }
            library::add_attributes(cx, id, body, &mut call);
            infer_attributes::apply(cx, id, body, &mut call);
        }
        body.calls.push(call);
        let may_unwind = match body[target].op {
            Op::Assembly(index) => body.assembly[index as usize].may_unwind,
            _ => !call.flags.contains(FunctionFlags::NO_UNWIND) && call.trap_function.is_none(),
        };
        let temperature = frame.survey.temperature(block).min(frame.temperature);
        CallSite { inst, operands, callee, temperature, may_unwind }
    }
}

/// Whether a global is a function that has the type and the convention with which a call is made.
fn has_signature_of(module: &Module, id: GlobalId, body: &Body, call: &Call, result: Type, args: &[Value]) -> bool {
    let global = &module.globals[id];
    let (Some(function), Some((returned, params, is_variadic))) =
        (global.function(), module.types.signature(global.ty))
    else {
        return false;
    };
    function.convention == call.convention
        && returned == result
        && is_variadic == call.fixed.is_some()
        && body.accepts(params, is_variadic, args)
}
