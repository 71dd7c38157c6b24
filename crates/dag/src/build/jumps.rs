//! Tail calls.

use dagr_ir::{self as ir, Access, Align, Call, FunctionFlags, ParamFlags, Result, Tail};
use dagr_machine::{Reference, SlotKind, Via};

use super::Pass;
use super::calls::Placed;
use crate::graph::{Ends, registers_of};
use crate::{Callee, Op, Part, PartPlace, Parts, Ty};

impl Pass<'_> {
    /// Makes a jump of a call, if the callee can return for the caller.
    pub(super) fn try_jump(
        &mut self,
        value: ir::Value,
        call: Call,
        placed: &Placed,
        returns_in_memory: bool,
    ) -> Result<bool> {
        let (own, usage, function) = (self.usage, placed.usage, &self.graph.function);
        let own_saved = function.frame.callee_saved;
        let is_promised = call.tail == Tail::Must || own.is_popped && usage.is_popped;
        let is_near = function.features.includes(self.graph.facts.jumps_to_any_callee)
            || matches!(placed.callee, Callee::Direct(Reference { via: Via::Direct, .. }));
        let (arguments, is_direct) = (registers_of(&placed.args), matches!(placed.callee, Callee::Direct(_)));
        let fits = match (own.is_popped, usage.is_popped) {
            (false, false) => usage.stack_bytes <= if is_promised { own.stack_bytes } else { 0 },
            (own, other) => own == other,
        };
        let is_local_copy = |part: &Part| part.flags.contains(ParamFlags::BY_VALUE) && !is_promised;
        let obstacle = match () {
            _ if !self.is_last(value, call, is_promised, &placed.args)
                || returns_in_memory && call.tail != Tail::Must =>
            {
                "whose result is not returned as it is"
            }
            _ if !is_near => "that may leave the module's TOC",
            _ if !fits || placed.args.iter().any(is_local_copy) => "that needs more of the stack than its caller has",
            _ if placed.args.iter().any(|part| {
                matches!(part.place, PartPlace::Aside(_)) && usage.signature.convention == ir::Convention::WINDOWS
            }) =>
            {
                "that passes a vector by its address"
            }
            _ if !(own_saved - placed.saved).is_empty()
                || !(arguments & own_saved).is_empty()
                || !is_direct && self.graph.tail_call_register(arguments | own_saved).is_none() =>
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
        let shift = if own.is_popped { i64::from(own.stack_bytes) - i64::from(usage.stack_bytes) } else { 0 };
        self.replace_arguments(&placed.args, shift);
        self.graph.function.frame.claimed |= arguments;
        let ends = Ends { callee: Some(placed.callee), clobbers: arguments | own_saved, shift };
        self.graph.transfer(Op::TAIL_CALL, ends, &placed.args, &mut []);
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
        // A result that is dropped may be on a stack of floats, which the caller's caller would not empty.
        (body.operands_of(next).iter().all(is_returned)
            && (!body.operands_of(next).is_empty() || !self.holds_long_double(body[value].ty)))
            && self.result_address.is_none_or(|(address, _)| passes_on(address))
            && !self.graph.function.calls_returns_twice
    }

    fn holds_long_double(&self, ty: ir::Type) -> bool {
        self.members(ty).is_ok_and(|members| members.iter().any(|member| member.ty == self.graph.facts.long_double))
    }

    /// Puts the arguments where the function's own were, `shift` bytes up. All are read before any is written.
    fn replace_arguments(&mut self, args: &[Part], shift: i64) {
        let (graph, ordered) = (&mut *self.graph, Access { is_volatile: true, ..Access::default() });
        let mut moved: Parts = args.iter().copied().filter(|part| matches!(part.place, PartPlace::Stack(_))).collect();
        for part in moved.iter_mut().filter(|part| part.flags.contains(ParamFlags::BY_VALUE)) {
            let copy = graph.new_slot(SlotKind::Local, part.bytes.max(1).into(), Align(0));
            graph.store_argument(part, copy, Access::default());
            part.value = copy;
        }
        let incoming =
            |graph: &mut crate::Graph, offset: i64| graph.new_slot(SlotKind::Incoming(offset as i32), 0, Align(0));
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
            graph.store_argument(part, address, ordered);
        }
    }
}
