//! Lowers a call: finds its callee, assigns its arguments and its result their places, and works out what it clobbers.

use dagr_ir::{self as ir, Access, Align, Call, FunctionFlags, Result, Tail, Type};
use dagr_machine::{RegSet, SlotKind, Symbol};

use super::state::{CallResult, OutgoingCall, SretPointer, hidden_sret_part};
use super::swift_error;
use crate::build::builder::FunctionBuilder;
use crate::build::constants::is_intrinsic;
use crate::calls::{CallSite, registers_of};
use crate::{CalledGlobal, Callee, Part, Parts, Signature, Ty, Usage};

/// A function that must not be called keeps its direct calls, by which it is found in the end.
fn is_forbidden(callee: &ir::Global) -> bool {
    let Some(ir::Function { attributes, .. }) = callee.function() else { return false };
    attributes.error_if_called.is_some() || attributes.warning_if_called.is_some()
}

impl FunctionBuilder<'_> {
    pub(in crate::build) fn visit_call(&mut self, inst: ir::Value, call: Call) -> Result<()> {
        let (callee, args) = self.callee_and_args(inst);
        match self.body[callee].op {
            ir::Op::Assembly(index) => {
                return self.visit_inline_asm(inst, self.body.assembly[index as usize], call, false);
            }
            ir::Op::Global(id) => {
                let callee = &self.module.globals[id];
                // A front end may put the attribute on any call. The only intrinsics that are still calls are traps.
                if let Some(name) = call.trap_function
                    && is_intrinsic(callee)
                {
                    return self.call_trap_function(name, args);
                }
                if self.try_expand_memcmp(inst, callee, call, args)? {
                    return Ok(());
                }
            }
            _ => {}
        }
        match self.lower_call(inst, call, false)? {
            Some(result) => self.define_call_result(inst, result),
            None => Ok(()),
        }
    }

    /// Makes a call, and returns where its result is, or `None` if it has become a tail call. An invoke's result
    /// registers get their values only in the block that it returns to.
    pub(in crate::build) fn lower_call(
        &mut self,
        inst: ir::Value,
        call: Call,
        is_invoke: bool,
    ) -> Result<Option<CallResult>> {
        let (called, args) = self.callee_and_args(inst);
        self.check_call(call, called)?;
        let stack_map = self.abi.next_stack_map.take();
        let callee = match stack_map {
            Some(index) if let Some(callee) = self.patchable_callee(index, called)? => callee,
            _ => self.lower_callee(called, call.tail)?,
        };
        let (signature, mut callee_saved) = self.signature(call.convention, call.fixed.is_some())?;
        let mut result = self.place_call_result(self.body[inst].ty, call, signature)?;
        let has_unusual_convention = callee_saved != self.graph.usually_saved();
        if has_unusual_convention {
            callee_saved -= registers_of(result.register_parts());
        }

        let mut parts = Parts::new();
        if let CallResult::InMemory(address) = result {
            parts.push(hidden_sret_part(address, self.graph.pointer_type));
        }
        for (index, (&arg, &attributes)) in (0..).zip(args.iter().zip(&self.body.attributes[call.args.range()])) {
            let first_part = parts.len();
            self.split_into_parts(arg, attributes, &mut parts)?;
            if call.fixed.is_some_and(|named| index >= named) {
                for part in &mut parts[first_part..] {
                    part.is_variadic = true;
                }
            }
        }
        let usage = self.assign_places(&mut parts, signature)?;
        let is_musttail = call.tail == Tail::Must;
        if usage.has_indirect {
            self.copy_indirect_args(&mut parts, is_musttail)?;
        }
        self.add_implicit_args(&mut parts, usage, is_musttail);
        let mut swift_error = None;
        if let Some(arg) = swift_error::find(&mut parts) {
            swift_error = Some(arg.value);
            *arg = self.load_swift_error(arg.value);
            callee_saved -= registers_of(&[*arg]);
        }
        if is_invoke && swift_error.is_some() {
            return Err(self.unsupported("`swifterror` in an invoke"));
        }
        // Code would come between such a call and the place that the map is for.
        let is_followed = usage.is_popped && usage.stack_bytes > 0 || self.graph.function.calls_returns_twice;
        if stack_map.is_some() && is_followed {
            return Err(self.unsupported("a stack map at a callee that pops its arguments, or beside `setjmp`,"));
        }

        let type_hash = self.type_hash(call, called, || callee_saved | registers_of(&parts))?;
        let outgoing = OutgoingCall { callee, args: &parts, usage, callee_saved, swift_error, type_hash };
        if call.tail != Tail::No && self.try_tail_call(inst, call, &outgoing, &result)? {
            return Ok(None);
        }
        if has_unusual_convention {
            callee_saved = self.reliably_saved(callee_saved, is_invoke);
            let also_clobbered = self.graph.usually_saved() - callee_saved;
            self.graph.function.frame.claimed |= also_clobbered;
        }
        if usage.stack_bytes > 0 {
            self.check_for_dynamic_frame();
        }
        let clobbers = self.graph.abi_facts.allocatable - callee_saved;
        let results = if is_invoke { &mut [] } else { result.register_parts() };
        let site = CallSite { callee, clobbers, shift: 0, stack_map, type_hash };
        match swift_error.zip(swift_error::find(&mut parts).copied()) {
            None => self.graph.calls().lower_call(site, &parts, usage, results),
            Some((address, error)) => {
                let mut received = [results, &[error][..]].concat();
                self.graph.calls().lower_call(site, &parts, usage, &mut received);
                let error = received.pop().expect("it has just been added");
                self.graph.store(error.value, address, Access::default());
                results.copy_from_slice(&received);
            }
        }
        Ok(Some(result))
    }

    pub(in crate::build) fn define_call_result(&mut self, inst: ir::Value, result: CallResult) -> Result<()> {
        let ty = self.body[inst].ty;
        if ty == Type::VOID {
            return Ok(());
        }
        match result {
            CallResult::InRegisters(parts) => self.define_from_parts(inst, &mut &parts[..])?,
            CallResult::InMemory(address)
                if let Some(vector) = self.try_load_vector(ty, address, Access::default()) =>
            {
                self.define_legal(inst, &vector.parts);
            }
            CallResult::InMemory(address) => {
                let parts = self.load_parts(ty, address, Access::default())?;
                self.define(inst, &parts);
            }
        }
        Ok(())
    }

    /// Refuses a call that asks for something that is not supported.
    #[inline]
    fn check_call(&self, call: Call, callee: ir::Value) -> Result<()> {
        if let Some(tag) = call.bundle {
            let tag = String::from_utf8_lossy(&self.body.bytes[tag.range()]);
            return Err(self.unsupported(format_args!("the operand bundle \"{tag}\"")));
        }
        if call.convention == ir::Convention::X86_INTERRUPT {
            return Err(self.unsupported("a call of an interrupt handler"));
        }
        if call.flags.contains(FunctionFlags::SME_INTERFACE) {
            return Err(self.unsupported("a call into SME's streaming mode, or with its matrix state,"));
        }
        if call.flags.contains(FunctionFlags::NO_CALLEE_SAVED_REGISTERS) {
            return Err(self.unsupported("a call of a function with `no_callee_saved_registers`"));
        }
        if call.flags.contains(FunctionFlags::NO_BRANCH_TRACKING)
            && self.graph.function.branch_protection.marks_targets
            && !matches!(self.body[callee].op, ir::Op::Global(_))
        {
            return Err(self.unsupported("a call through a `nocf_check` pointer"));
        }
        Ok(())
    }

    fn lower_callee(&mut self, callee: ir::Value, tail: Tail) -> Result<Callee> {
        let ir::Op::Global(id) = self.body[callee].op else { return Ok(Callee::Indirect(self.node(callee)?)) };
        let global = &self.module.globals[id];
        if global.tls.is_some() || is_intrinsic(global) {
            return Ok(Callee::Indirect(self.node(callee)?));
        }
        let target = self.graph.target;
        let symbol = Symbol::Global(id.as_u32());
        if self.graph.options.is_far && !is_forbidden(global) {
            let is_local = self.graph.options.is_local(global);
            if let Some(callee) = self.graph.calls().far_callee(symbol, is_local) {
                return Ok(callee);
            }
        }
        if self.avoids_plt(global)
            && let Some(callee) = target.abi.callee_through_got(&mut self.graph, symbol)
        {
            return Ok(callee);
        }
        let shares_subtarget = global.is_emitted() && self.has_same_subtarget(global);
        let direct =
            Callee::Direct(target.abi.callee(&self.graph, symbol, Some(CalledGlobal { global, shares_subtarget })));
        if tail == Tail::Must
            && !target.abi.can_tail_call(self.graph.function.features, direct)
            && let Some(callee) = target.abi.callee_through_got(&mut self.graph, symbol)
        {
            return Ok(callee);
        }
        Ok(direct)
    }

    /// Whether `other` is a function for the same processor and features as this one.
    fn has_same_subtarget(&self, other: &ir::Global) -> bool {
        let Some(other) = other.function() else { return false };
        let own = &self.header().attributes;
        let text = |string: Option<u32>| string.map(|string| self.module.string(string));
        let are_equal = |left, right| left == right || text(left) == text(right);
        are_equal(other.attributes.cpu, own.cpu) && are_equal(other.attributes.features, own.features)
    }

    /// Whether a function is to be called without the procedure linkage table.
    fn avoids_plt(&self, callee: &ir::Global) -> bool {
        let Some(ir::Function { attributes, .. }) = callee.function() else { return false };
        attributes.flags.contains(FunctionFlags::NON_LAZY_BIND)
            && !self.graph.options.is_local(callee)
            && !is_forbidden(callee)
    }

    /// The hash that a call compares with the one before its callee, for `kcfi`. A direct call needs no check.
    fn type_hash(&self, call: Call, callee: ir::Value, kept: impl Fn() -> RegSet) -> Result<Option<u32>> {
        if call.type_hash.is_none() || self.body.as_global(callee).is_some() {
            return Ok(None);
        }
        let Some(scratch) = self.graph.target.abi.type_check_register() else {
            return Err(self.unsupported("on this target, the operand bundle \"kcfi\""));
        };
        let needed = RegSet::of(&[scratch, self.graph.abi_facts.tail_call_registers[0]]);
        if needed.intersects(kept() | self.graph.function.fixed_registers) {
            return Err(self.unsupported("a `kcfi` check on a call that leaves no registers for it"));
        }
        Ok(call.type_hash)
    }

    #[inline]
    fn place_call_result(&mut self, ty: Type, call: Call, signature: Signature) -> Result<CallResult> {
        if let Some(parts) = self.result_parts(ty, call.result, signature)? {
            return Ok(CallResult::InRegisters(parts));
        }
        if call.tail == Tail::Must
            && let Some(SretPointer { address, is_hidden: true }) = self.abi.sret
        {
            return Ok(CallResult::InMemory(address));
        }
        let layout = self.module.types.layout(ty).expect("it has members");
        Ok(CallResult::InMemory(self.graph.new_slot(SlotKind::Local, layout.size, Align::of(layout.align.into()))))
    }

    /// Makes the copies whose addresses are passed. Those of a `musttail` call must outlive the frame, so they replace
    /// the function's own arguments, once all have been read.
    fn copy_indirect_args(&mut self, args: &mut [Part], is_musttail: bool) -> Result<()> {
        for part in args.iter_mut().filter(|part| part.is_indirect) {
            part.value = self.graph.calls().copy_to_slot(part);
        }
        if !is_musttail {
            return Ok(());
        }
        for (index, part) in args.iter_mut().filter(|part| part.is_indirect).enumerate() {
            let Some(param) = self.abi.indirect_params.get(index).filter(|param| param.bytes == part.bytes) else {
                return Err(self.unsupported("a `musttail` call with a `byval` argument that its caller lacks"));
            };
            self.graph.calls().copy_argument(part, param.value, Access::default());
            part.value = param.value;
        }
        Ok(())
    }

    /// Adds what the convention passes besides the arguments. A `musttail` call in a variadic function also forwards
    /// the registers of the unnamed arguments.
    fn add_implicit_args(&mut self, args: &mut Parts, mut usage: Usage, is_musttail: bool) {
        let forwarded = if is_musttail { &self.abi.forwarded_registers[..] } else { &[] };
        usage.float_registers += forwarded.iter().filter(|part| !part.ty.is_int()).count() as u32;
        self.graph.target.abi.add_outgoing_parts(&mut self.graph, usage, args);
        for part in forwarded {
            if args.iter().all(|arg| arg.place != part.place) {
                args.push(*part);
            }
        }
    }

    /// Those of an unusual convention's callee-saved registers that the caller can rely on.
    fn reliably_saved(&self, mut callee_saved: RegSet, is_invoke: bool) -> RegSet {
        // The unwinder restores no more than the usual registers.
        if is_invoke {
            callee_saved = callee_saved & self.graph.usually_saved();
        }
        // No convention that keeps 128 bits of a register is relied on to keep more.
        if self.graph.vector_bytes() > Ty::V128.bytes() {
            let wide_vectors = self.graph.facts.isa.class(self.graph.tables.classes[Ty::V256 as usize]);
            callee_saved -= wide_vectors.members;
        }
        callee_saved
    }
}
