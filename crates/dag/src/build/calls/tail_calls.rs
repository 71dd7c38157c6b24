//! Tail calls: a call in tail position becomes a jump, so that the callee returns for its caller.
//!
//! A tail call is *guaranteed* if it is `musttail`, or if both conventions have the callee pop its arguments. Any other
//! is a sibling call, which is an optimization, and which passes nothing on the stack.

use dagr_ir::{self as ir, Access, Align, Call, FunctionFlags, ParamFlags, Result, Tail};
use dagr_machine::{Libcall, SlotKind, Symbol};

use super::state::{CallResult, OutgoingCall};
use crate::build::builder::FunctionBuilder;
use crate::calls::{CallSite, registers_of};
use crate::{Callee, Part, PartPlace, Parts, Value};

impl FunctionBuilder<'_> {
    /// Makes a tail call if that is possible, and tells whether it was.
    pub(super) fn try_tail_call(
        &mut self,
        inst: ir::Value,
        call: Call,
        outgoing: &OutgoingCall,
        result: &CallResult,
    ) -> Result<bool> {
        let is_musttail = call.tail == Tail::Must;
        let exit_hook = self.header().attributes.instrumentation.exit_hook;
        let is_guaranteed = is_musttail || (self.abi.usage.is_popped && outgoing.usage.is_popped);
        let is_wanted = is_guaranteed || self.wants_sibling_calls();
        let returns_result = is_wanted
            && self.is_in_tail_position(inst, call, outgoing.args)
            && self.has_compatible_result(call, outgoing, result)?;
        let obstacle = if returns_result {
            self.find_obstacle(outgoing, is_guaranteed, is_musttail)
        } else {
            Some("whose result is not returned as it is")
        };
        match obstacle {
            Some(obstacle) if is_musttail => Err(self.unsupported(format_args!("a `musttail` call {obstacle}"))),
            Some(_) => Ok(false),
            None => {
                if let Some(hook) = exit_hook {
                    self.call_profiler(hook)?;
                }
                self.emit_tail_call(outgoing);
                Ok(true)
            }
        }
    }

    fn wants_sibling_calls(&self) -> bool {
        let attributes = &self.header().attributes;
        self.graph.options.optimize
            && attributes.instrumentation.exit_hook.is_none()
            && !attributes.flags.contains(FunctionFlags::NO_TAIL_CALLS)
            && self.graph.target.abi.allows_sibling_calls(self.graph.options)
    }

    /// Whether a libcall could return for the function, once that has been built.
    pub(in crate::build) fn allows_tail_libcalls(&mut self) -> bool {
        let must_preserve = self.graph.function.frame.callee_saved;
        if !self.wants_sibling_calls() || self.abi.usage.is_popped || self.graph.function.calls_returns_twice {
            return false;
        }
        if self.graph.options.is_far {
            return false;
        }
        // All libcalls are reached in the same way.
        let symbol = Symbol::Libcall(const { Libcall::named("memcpy") });
        let abi = self.graph.target.abi;
        let callee = Callee::Direct(abi.callee(&self.graph, symbol, None));
        self.graph.usually_saved().includes(must_preserve) && abi.can_tail_call(self.graph.function.features, callee)
    }

    /// Whether only the return of its result follows a call.
    fn is_in_tail_position(&self, inst: ir::Value, call: Call, args: &[Part]) -> bool {
        let body = self.body;
        let is_hint = |inst: ir::Value| matches!(body[inst].op, ir::Op::Intrinsic(intrinsic) if intrinsic.is_hint());
        let Some(&next) = self.remaining_insts.iter().find(|&&next| !is_hint(next)) else { return false };
        if body[next].op != ir::Op::Return || self.graph.function.calls_returns_twice {
            return false;
        }
        let returns_result = match body.operands_of(next).first() {
            Some(&returned) => returned == inst && call.result.flags.contains(self.header().result.flags),
            None => true,
        };
        let forwards_sret = self.abi.sret.is_none_or(|sret| {
            args.iter().any(|arg| arg.flags.contains(ParamFlags::STRUCT_RETURN) && arg.value == sret.address)
        });
        returns_result && forwards_sret
    }

    /// Whether the callee leaves its result where the function's caller looks for it, and leaves nothing that would
    /// have to be cleared away, as on a stack of float registers.
    fn has_compatible_result(&mut self, call: Call, outgoing: &OutgoingCall, result: &CallResult) -> Result<bool> {
        let results = match result {
            CallResult::InRegisters(parts) => &parts[..],
            CallResult::InMemory(_) if call.tail == Tail::Must => &[],
            CallResult::InMemory(_) => return Ok(false),
        };
        if self.abi.sret.is_some()
            && self.returns_sret_pointer(self.graph.function.frame.callee_saved)
            && !self.returns_sret_pointer(outgoing.callee_saved)
        {
            return Ok(false);
        }
        let (result_ty, ..) = self.module.types.signature(self.function.ty).expect("it is a function");
        if result_ty == ir::Type::VOID {
            return Ok(results.iter().all(|part| matches!(part.place, PartPlace::Register(_))));
        }
        let header = self.header();
        if call.convention == header.convention && call.result.flags == header.result.flags {
            return Ok(true);
        }
        let own_results = self.result_parts(result_ty, header.result, self.abi.usage.signature)?.unwrap_or_default();
        Ok(own_results.iter().map(|part| part.place).eq(results.iter().map(|part| part.place)))
    }

    /// Why a call in tail position cannot be a jump, in words that follow "a `musttail` call".
    fn find_obstacle(
        &mut self,
        outgoing: &OutgoingCall,
        is_guaranteed: bool,
        is_musttail: bool,
    ) -> Option<&'static str> {
        if !self.graph.target.abi.can_tail_call(self.graph.function.features, outgoing.callee) {
            Some("that may leave the module's TOC")
        } else if !self.fits_in_incoming_area(outgoing, is_guaranteed) {
            Some("that needs more of the stack than its caller has")
        } else if self.passes_address_in_frame(outgoing, is_musttail) {
            Some("that passes the address of a copy")
        } else if self.misaligns_argument(outgoing) {
            Some("that would misalign an argument")
        } else if outgoing.swift_error != self.abi.swift_error {
            Some("that does not pass on its caller's `swifterror`")
        } else if self.clobbers_callee_saved(outgoing) {
            Some("that would change a register which its caller must preserve")
        } else {
            None
        }
    }

    fn fits_in_incoming_area(&self, outgoing: &OutgoingCall, is_guaranteed: bool) -> bool {
        let own = self.abi.usage;
        let callee = outgoing.usage;
        if own.is_popped || callee.is_popped {
            return own.is_popped == callee.is_popped;
        }
        if is_guaranteed {
            return callee.stack_bytes <= own.stack_bytes;
        }
        callee.stack_bytes == 0 && !outgoing.args.iter().any(|part| part.flags.contains(ParamFlags::BY_VALUE))
    }

    fn passes_address_in_frame(&self, outgoing: &OutgoingCall, is_musttail: bool) -> bool {
        outgoing.usage.has_temporary_copy || !is_musttail && outgoing.args.iter().any(|part| part.is_indirect)
    }

    /// Only the function's own arguments tell how well aligned their area is.
    fn misaligns_argument(&self, outgoing: &OutgoingCall) -> bool {
        let shift = self.stack_shift(outgoing);
        outgoing.args.iter().any(|part| {
            part.is_copied_to_stack()
                && part.align.bytes() > self.graph.abi_facts.stack_align.into()
                && part.align > self.abi.incoming_align.at(shift as u64)
        })
    }

    fn clobbers_callee_saved(&mut self, outgoing: &OutgoingCall) -> bool {
        let must_preserve = self.graph.function.frame.callee_saved;
        let arguments = registers_of(outgoing.args);
        if !(must_preserve - outgoing.callee_saved).is_empty() || !(arguments & must_preserve).is_empty() {
            return true;
        }
        let is_indirect = matches!(outgoing.callee, Callee::Indirect(_));
        is_indirect && self.graph.calls().tail_call_register(arguments | must_preserve).is_none()
    }

    /// How far above the function's own stack arguments those of the callee start.
    fn stack_shift(&self, outgoing: &OutgoingCall) -> i64 {
        let own = self.abi.usage;
        if own.is_popped { i64::from(own.stack_bytes) - i64::from(outgoing.usage.stack_bytes) } else { 0 }
    }

    fn emit_tail_call(&mut self, outgoing: &OutgoingCall) {
        let shift = self.stack_shift(outgoing);
        self.overwrite_incoming_args(outgoing.args, shift);
        let arguments = registers_of(outgoing.args);
        let frame = &mut self.graph.function.frame;
        frame.claimed |= arguments;
        let OutgoingCall { callee, type_hash, .. } = *outgoing;
        let site = CallSite { callee, clobbers: arguments | frame.callee_saved, shift, stack_map: None, type_hash };
        self.graph.calls().lower_tail_call(site, outgoing.args);
        self.remaining_insts = &[];
    }

    /// Puts the stack arguments where the function's own were, `shift` bytes up. All are read before any is written.
    fn overwrite_incoming_args(&mut self, args: &[Part], shift: i64) {
        let in_order = Access { is_volatile: true, ..Access::default() };
        let mut on_stack: Parts =
            args.iter().copied().filter(|part| matches!(part.place, PartPlace::Stack(_))).collect();
        for part in on_stack.iter_mut().filter(|part| part.is_copied_to_stack()) {
            part.value = self.graph.calls().copy_to_slot(&Part { align: Align(0), ..*part });
        }
        if shift != 0 {
            let offset = i64::from(self.graph.abi_facts.return_address_offset);
            let old_place = self.incoming_area(offset);
            let new_place = self.incoming_area(offset + shift);
            let return_address = self.graph.load(self.graph.pointer_type, old_place, in_order);
            self.graph.store(return_address, new_place, in_order);
            let frame = &mut self.graph.function.frame;
            frame.tail_bytes = frame.tail_bytes.max((-shift).max(0) as u32);
        }
        for part in &on_stack {
            let PartPlace::Stack(offset) = part.place else { continue };
            let address = self.incoming_area(i64::from(offset) + shift);
            self.graph.calls().store_argument(part, address, in_order);
        }
    }

    /// The address at an offset from the start of the function's own stack arguments.
    pub(in crate::build) fn incoming_area(&mut self, offset: i64) -> Value {
        self.graph.new_slot(SlotKind::Incoming(offset as i32), 0, Align(0))
    }
}
