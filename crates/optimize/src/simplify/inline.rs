//! Inlining: replaces a call by a copy of its callee. [`inline_cost`](crate::inline_cost) decides which.

use dagr_ir::{
    DebugCopier, FactFlags, GlobalId, IntPredicate, Intrinsic, Op, ParamAttributes, ParamFlags, Type, Value,
};
use smallvec::SmallVec;

use super::Copier;
use super::calls::CallSite;
use super::frame::Handler;
use crate::builder::{NewParam, Predecessors, Values};
use crate::host::InliningDecision;
use crate::inline_cost::{Caller, Candidate, Verdict};
use crate::summary::{Inlinable, Summary};

/// A callee that is to be inlined.
pub(super) struct Chosen<'a> {
    id: GlobalId,
    summary: &'a Summary,
    inlinable: &'a Inlinable,
}

impl<'a> Copier<'a> {
    /// `handler` is where the call unwinds to, if that is in this function.
    pub(super) fn choose_to_inline(&mut self, site: &CallSite, handler: Option<&Handler>) -> Option<Chosen<'a>> {
        let cx = self.builder.cx;
        let id = site.callee?;
        if !self.inlines || cx.module.globals[id].definition.is_none() {
            return None;
        }
        let summary = cx.summary(id);
        let caller = Caller {
            cx,
            body: &self.builder.body,
            active: &self.active,
            personality: self.personality,
            size: self.size,
            is_recursive: self.is_recursive,
        };
        let candidate = Candidate {
            id,
            call: self.last_call(),
            args: site.args(),
            temperature: site.temperature,
            exception_type: handler.map(|handler| handler.exception_type),
        };
        let Verdict { is_inlined, reason, cost } = caller.decide(&candidate, summary);
        let at = self.builder.body.debug.input_offset(self.builder.at).unwrap_or(0);
        cx.host.on_inlining(InliningDecision { caller: cx.id, callee: id, at, is_inlined, reason, cost });
        if !is_inlined {
            return None;
        }
        let summary = summary?;
        Some(Chosen { id, summary, inlinable: summary.inlining.as_ref().ok()? })
    }

    /// Returns the callee's result, if it has one. If it never returns, no block is left open.
    pub(super) fn inline(&mut self, site: &CallSite, callee: Chosen<'a>, handler: Option<Handler>) -> Option<Value> {
        let Chosen { id, summary, inlinable } = callee;
        let call_at = self.builder.at;
        self.size = self.size.saturating_add(inlinable.inst_count);
        self.inlined = self.inlined.saturating_add(inlinable.inst_count).saturating_add(inlinable.inlined);
        if inlinable.exception_type.is_some() {
            self.personality = summary.personality;
        }

        let debug = DebugCopier::inlined(self.builder.cx.module, &summary.body, &self.builder.body, call_at);
        let mut frame = self.new_frame(&summary.body, &inlinable.survey, debug);
        let continuation = self.builder.new_labels(1);
        frame.continuation = Some(continuation);
        frame.handler = handler;
        frame.temperature = site.temperature;
        let args = self.pass_arguments(site, &mut frame.unmarked_allocas);
        let stack_pointer = if inlinable.has_dynamic_alloca {
            Some(self.builder.emit_intrinsic(Intrinsic::StackSave, Type::PTR, &[]))
        } else {
            None
        };
        self.copy_function(id, &mut frame, &args);
        self.spare_maps.push(frame.map);

        self.builder.at = call_at;
        let ty = site.inst.ty;
        let params: SmallVec<[_; 4]> = self.result_types(ty).iter().map(|&ty| NewParam { ty, varies: false }).collect();
        let results = self.builder.begin(continuation, &params, Predecessors::Known, None)?;
        for alloca in frame.unmarked_allocas {
            self.builder.emit_intrinsic(Intrinsic::LifetimeEnd, Type::VOID, &[alloca]);
        }
        if let Some(stack_pointer) = stack_pointer {
            self.builder.emit_intrinsic(Intrinsic::StackRestore, Type::VOID, &[stack_pointer]);
        }
        if self.builder.flat_members(ty).is_some() {
            return Some(self.builder.assemble(ty, &results));
        }
        results.first().copied()
    }

    /// Takes back the description of the call, and returns what the callee's parameters stand for. Adds any allocas
    /// that it makes to `copies`.
    fn pass_arguments(&mut self, site: &CallSite, copies: &mut Values) -> Values {
        let call = self.builder.body.calls.pop().expect("the call has been described");
        let mut args = Values::from_slice(site.args());
        for (arg, position) in args.iter_mut().zip(call.args.range()) {
            let attributes = self.builder.body.attributes[position];
            if attributes.flags.contains(ParamFlags::BY_VALUE) {
                *arg = self.copy_by_value(*arg, &attributes);
                copies.push(*arg);
            } else if attributes.facts.flags.contains(FactFlags::NON_NULL | FactFlags::NO_UNDEF) {
                let null = self.builder.zero(self.builder.type_of(*arg));
                self.builder.learn_relation(*arg, IntPredicate::Ne, null);
            }
        }
        self.builder.body.attributes.truncate(call.args.start as usize);
        args
    }

    /// The callee may change its own copy of a `byval` argument.
    fn copy_by_value(&mut self, original: Value, attributes: &ParamAttributes) -> Value {
        let builder = &mut self.builder;
        let types = builder.cx.types();
        let element = attributes.pointee;
        let align = attributes.align.unwrap_or_default().max(types.natural_align(element));
        let one = builder.int(Type::I32, 1);
        let copy = builder.static_alloca(builder.blank(Op::Alloca { element, align }, Type::PTR), one);
        builder.emit_intrinsic(Intrinsic::LifetimeStart, Type::VOID, &[copy]);
        let size = builder.int(builder.cx.layout().index_type(), types.size(element) as i64);
        let is_volatile = builder.boolean(false);
        builder.emit_intrinsic(Intrinsic::Memcpy, Type::VOID, &[copy, original, size, is_volatile]);
        copy
    }
}
