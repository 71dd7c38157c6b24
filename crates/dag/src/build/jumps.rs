//! Tail calls.

use dagr_ir::{self as ir, Access, Align, Call, FunctionFlags, ParamFlags, Result, Tail};
use dagr_machine::{Reference, SlotKind, Via};

use super::Pass;
use super::calls::Placed;
use crate::calls::{CallSite, registers_of};
use crate::{Callee, Part, PartPlace, Parts, Ty};

impl Pass<'_> {
    /// Makes a jump of a call, if the callee can return for the caller.
    pub(super) fn try_jump(
        &mut self,
        value: ir::Value,
        call: Call,
        placed: &Placed,
        results: &[Part],
        returns_in_memory: bool,
    ) -> Result<bool> {
        let (own, usage) = (self.usage, placed.usage);
        let is_promised = call.tail == Tail::Must || own.is_popped && usage.is_popped;
        let returns_result = self.is_last(value, call, is_promised, &placed.args)
            && (!returns_in_memory || call.tail == Tail::Must)
            && self.returns_alike(call, placed, results)?;
        let function = &self.graph.function;
        let own_saved = function.frame.callee_saved;
        let is_near = function.features.includes(self.graph.facts.jumps_to_any_callee)
            || matches!(placed.callee, Callee::Direct(Reference { via: Via::Direct, .. }));
        let (arguments, is_direct) = (registers_of(&placed.args), matches!(placed.callee, Callee::Direct(_)));
        let fits = match (own.is_popped, usage.is_popped) {
            (false, false) => usage.stack_bytes <= if is_promised { own.stack_bytes } else { 0 },
            (own, other) => own == other,
        };
        let is_local_copy = |part: &Part| part.flags.contains(ParamFlags::BY_VALUE) && !is_promised;
        let is_in_own_frame = |part: &Part| {
            part.is_indirect && call.tail != Tail::Must
                || matches!(part.place, PartPlace::Aside(_)) && usage.signature.convention == ir::Convention::WINDOWS
        };
        let shift = if own.is_popped { i64::from(own.stack_bytes) - i64::from(usage.stack_bytes) } else { 0 };
        // Only the function's own arguments tell how well aligned their area is.
        let is_misaligned = |part: &Part| {
            part.is_copied_to_stack()
                && part.align.bytes() > self.graph.facts.stack_align.into()
                && part.align > self.incoming_align.at(shift as u64)
        };
        let obstacle = match () {
            _ if !returns_result => "whose result is not returned as it is",
            _ if !is_near => "that may leave the module's TOC",
            _ if !fits || placed.args.iter().any(is_local_copy) => "that needs more of the stack than its caller has",
            _ if placed.args.iter().any(is_in_own_frame) => "that passes the address of a copy",
            _ if placed.args.iter().any(is_misaligned) => "that would misalign an argument",
            _ if !(own_saved - placed.saved).is_empty()
                || !(arguments & own_saved).is_empty()
                || !is_direct && self.graph.calls().tail_call_register(arguments | own_saved).is_none() =>
            {
                "that would change a register which its caller must preserve"
            }
            _ => "",
        };
        if !obstacle.is_empty() {
            return if call.tail == Tail::Must {
                Err(self.unsupported(format_args!("a `musttail` call {obstacle}")))
            } else {
                Ok(false)
            };
        }
        self.replace_arguments(&placed.args, shift);
        self.graph.function.frame.claimed |= arguments;
        let ends = CallSite { callee: placed.callee, clobbers: arguments | own_saved, shift };
        self.graph.calls().lower_tail_call(ends, &placed.args);
        self.rest = &[];
        Ok(true)
    }

    /// Whether only the return of its result follows a call.
    fn is_last(&self, value: ir::Value, call: Call, is_promised: bool, args: &[Part]) -> bool {
        let (body, header) = (self.body, self.header());
        let is_wanted = is_promised
            || self.graph.options.optimize && !header.attributes.flags.contains(FunctionFlags::NO_TAIL_CALLS);
        let mut rest =
            self.rest.iter().filter(|&&next| !matches!(body[next].op, ir::Op::Intrinsic(it) if it.is_hint()));
        let Some(&next) = rest.next().filter(|&&next| is_wanted && body[next].op == ir::Op::Return) else {
            return false;
        };
        let is_returned = |&returned: &ir::Value| returned == value && call.result.flags.contains(header.result.flags);
        let passes_on =
            |address| args.iter().any(|it| it.flags.contains(ParamFlags::STRUCT_RETURN) && it.value == address);
        body.operands_of(next).iter().all(is_returned)
            && self.result_address.is_none_or(|(address, _)| passes_on(address))
            && !self.graph.function.calls_returns_twice
    }

    /// Whether the callee leaves its result where the function's caller looks for it, and nothing that it would have to
    /// clear away, as on the x87's stack.
    fn returns_alike(&mut self, call: Call, placed: &Placed, results: &[Part]) -> Result<bool> {
        let header = self.header();
        let (ty, ..) = self.module.types.signature(self.function.ty).expect("it is a function");
        if self.result_address.is_some()
            && self.returns_address(self.graph.function.frame.callee_saved)
            && !self.returns_address(placed.saved)
        {
            return Ok(false);
        }
        if ty == ir::Type::VOID {
            return Ok(results.iter().all(|part| matches!(part.place, PartPlace::Register(_))));
        }
        if call.convention == header.convention && call.result.flags == header.result.flags {
            return Ok(true);
        }
        let own = self.result_carriers(ty, header.result, self.usage.signature)?.unwrap_or_default();
        Ok(own.iter().map(|part| part.place).eq(results.iter().map(|part| part.place)))
    }

    /// Puts the arguments where the function's own were, `shift` bytes up. All are read before any is written.
    fn replace_arguments(&mut self, args: &[Part], shift: i64) {
        let (graph, ordered) = (&mut self.graph, Access { is_volatile: true, ..Access::default() });
        let mut moved: Parts = args.iter().copied().filter(|part| matches!(part.place, PartPlace::Stack(_))).collect();
        for part in moved.iter_mut().filter(|part| part.is_copied_to_stack()) {
            part.value = graph.calls().copy_to_slot(&Part { align: Align(0), ..*part });
        }
        let incoming =
            |graph: &mut crate::Combiner, offset: i64| graph.new_slot(SlotKind::Incoming(offset as i32), 0, Align(0));
        if shift != 0 {
            let [old, new] =
                [0, shift].map(|shift| incoming(graph, i64::from(graph.facts.return_address_offset) + shift));
            let return_address = graph.load(Ty::POINTER, old, ordered);
            graph.store(return_address, new, ordered);
            graph.function.frame.tail_bytes = graph.function.frame.tail_bytes.max((-shift).max(0) as u32);
        }
        for part in &moved {
            let PartPlace::Stack(offset) = part.place else { continue };
            let address = incoming(graph, i64::from(offset) + shift);
            graph.calls().store_argument(part, address, ordered);
        }
    }
}
