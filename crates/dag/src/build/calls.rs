//! Calls, and the function's own arguments and result.

use dagr_ir::{
    self as ir, Access, Align, Call, Convention, FunctionFlags, IntPredicate, ParamAttributes, ParamFlags, Result,
    Tail, Type,
};
use dagr_machine::{MAX_ARGUMENT_BYTES, RegSet, SlotKind, Symbol};

use super::Pass;
use crate::calls::registers_of;
use crate::{Callee, Op, Part, PartPlace, Parts, Signature, Ty, Usage, Value};

/// The address of a result that does not fit in registers, which goes before the arguments.
fn result_pointer(address: Value) -> Part {
    Part { flags: ParamFlags::STRUCT_RETURN, ..Part::new(address, Ty::POINTER) }
}

/// Where a call leaves its result.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one, and a box would cost each call")]
pub(super) enum Outcome {
    Carried(Parts),
    InMemory(Value),
}

/// A call whose arguments have their places.
pub(super) struct Placed {
    pub callee: Callee,
    pub args: Parts,
    pub usage: Usage,
    pub saved: RegSet,
}

impl Pass<'_> {
    /// `None` if the result is returned in memory.
    pub(super) fn result_carriers(
        &mut self,
        ty: Type,
        attributes: ParamAttributes,
        signature: Signature,
    ) -> Result<Option<Parts>> {
        let mut carriers = Parts::new();
        if attributes.flags.intersects(ParamFlags::BY_VALUE | ParamFlags::STRUCT_RETURN | ParamFlags::NEST) {
            ir::fail!(self.graph.origin, "a result cannot be `byval`, `sret` or `nest`");
        }
        if ty != Type::VOID {
            self.carriers(ty, attributes, &mut carriers)?;
        }
        if carriers.iter().any(|part| part.source.is_vector() || part.source.is_float() && part.source.bits() > 64) {
            // What could not be passed cannot be returned either.
            self.place(&mut carriers, signature)?;
        }
        Ok(self.graph.target.place_results(&mut carriers, signature).then_some(carriers))
    }

    fn place(&self, carriers: &mut [Part], signature: Signature) -> Result<Usage> {
        let most_bytes = |part: &Part| u64::from(part.bytes.max(part.ty.bytes())) + part.align.bytes();
        if carriers.iter().map(most_bytes).sum::<u64>() > MAX_ARGUMENT_BYTES {
            return Err(self.unsupported("a call with more than 128 MiB of arguments"));
        }
        let usage = self.graph.target.place_arguments(carriers, signature);
        usage.unsupported.map_or(Ok(usage), |what| Err(self.unsupported(what)))
    }

    pub(super) fn arrive(&mut self) -> Result<()> {
        let (header, params, target) = (self.header(), self.body.params_of(ir::Block::ENTRY), self.graph.target);
        let (result, _, is_variadic) = self.module.types.signature(self.function.ty).expect("it is a function");
        let (signature, saved) = self.signature(header.convention, is_variadic)?;
        let results = self.result_carriers(result, header.result, signature)?;
        let is_in_memory = results.is_none();
        let mut carriers: Parts = is_in_memory.then(|| result_pointer(Value::ENTRY)).into_iter().collect();
        for (&param, &attributes) in params.iter().zip(&self.module.params[header.params.range()]) {
            self.carriers(self.body[param].ty, attributes, &mut carriers)?;
        }
        let (usage, named) = (self.place(&mut carriers, signature)?, carriers.len());
        let must_jump =
            (is_variadic || usage.stack_bytes > 0) && self.body.calls.iter().any(|call| call.tail == Tail::Must);
        let starts_list = is_variadic
            && (must_jump
                || self.body.values.values().any(|inst| inst.op == ir::Op::Intrinsic(ir::Intrinsic::VaStart)));
        target.add_arrivals(usage, &mut carriers, starts_list);
        self.graph.calls().lower_formal_arguments(&mut carriers, !must_jump && !usage.is_popped);
        let saved = saved - registers_of(results.as_deref().unwrap_or_default());
        let frame = &mut self.graph.function.frame;
        (self.usage, frame.callee_saved, frame.claimed) = (usage, saved, registers_of(&carriers));
        frame.arguments = frame.claimed;
        frame.popped_bytes = if usage.is_popped { usage.stack_bytes } else { 0 };
        frame.saves_wide_vectors = header.convention == Convention::PRESERVE_ALL;
        frame.saves_flags = header.convention == Convention::COLD;
        let (named, added) = carriers.split_at_mut(named);
        self.unnamed = target.save_arrivals(&mut self.graph, usage, named, added, starts_list);
        if must_jump || usage.is_popped {
            let copied = named.iter().filter(|part| part.is_copied_to_stack());
            self.incoming_align = copied.map(|part| part.align).max().unwrap_or_default();
        }
        for part in named.iter_mut().filter(|part| part.flags.contains(ParamFlags::BY_VALUE)) {
            self.receive_copy(part);
        }
        self.forwarded.extend(added.iter().copied().filter(|_| must_jump && is_variadic));
        let pointer = carriers.iter().find(|carrier| carrier.flags.contains(ParamFlags::STRUCT_RETURN));
        self.result_address = pointer.map(|pointer| (pointer.value, !is_in_memory));
        let mut rest = &carriers[usize::from(is_in_memory)..];
        params.iter().try_for_each(|&param| self.receive(param, &mut rest))
    }

    pub(super) fn ret(&mut self, returned: Option<ir::Value>) -> Result<()> {
        let mut carriers = Parts::new();
        match (returned, self.result_address) {
            (Some(value), None | Some((_, true))) => self.send(value, self.header().result, &mut carriers)?,
            (Some(value), Some((address, false))) => {
                let parts = self.parts(value)?;
                self.store_parts(self.body[value].ty, &parts, address, Access::default())?;
            }
            (None, _) => {}
        }
        if let Some((address, _)) = self.result_address
            && carriers.is_empty()
            && self.returns_address(self.graph.function.frame.callee_saved)
        {
            carriers.push(Part::new(address, Ty::POINTER));
        }
        assert!(self.graph.target.place_results(&mut carriers, self.usage.signature), "it fitted on entry");
        self.graph.calls().lower_return(&carriers);
        Ok(())
    }

    fn callee(&mut self, callee: ir::Value) -> Result<Callee> {
        let ir::Op::Global(id) = self.body[callee].op else { return self.single(callee).map(Callee::Indirect) };
        let (module, global, own) = (self.module, &self.module.globals[id], self.header().attributes);
        if global.tls.is_some() || global.function().is_some_and(|function| function.intrinsic.is_some()) {
            return self.single(callee).map(Callee::Indirect);
        }
        if self.binds_eagerly(global)
            && let Some(callee) = self.graph.target.callee_through_got(&mut self.graph, Symbol::Global(id.as_u32()))
        {
            return Ok(callee);
        }
        let agree =
            |a: Option<u32>, b: Option<u32>| a == b || a.map(|it| module.string(it)) == b.map(|it| module.string(it));
        let is_alike =
            |it: &ir::Function| agree(it.attributes.cpu, own.cpu) && agree(it.attributes.features, own.features);
        let alike = Some(global).filter(|global| global.is_emitted() && global.function().is_some_and(is_alike));
        Ok(Callee::Direct(self.graph.target.callee(&mut self.graph, Symbol::Global(id.as_u32()), alike)))
    }

    /// Whether a function is to be called without the procedure linkage table. One that must not be called keeps its
    /// direct calls, by which it is found in the end.
    fn binds_eagerly(&self, callee: &ir::Global) -> bool {
        callee.function().is_some_and(|ir::Function { attributes, .. }| {
            attributes.flags.contains(FunctionFlags::NON_LAZY_BIND)
                && !self.graph.options.is_local(callee)
                && attributes.error_if_called.or(attributes.warning_if_called).is_none()
        })
    }

    pub(super) fn call(&mut self, value: ir::Value, call: Call) -> Result<()> {
        let (&callee, args) = self.body.operands_of(value).split_last().expect("a call has a callee");
        match self.body[callee].op {
            ir::Op::Assembly(index) => self.statement(value, self.body.assembly[index as usize], call, false),
            // A front end may put the attribute on any call. The only intrinsics that are still calls are traps.
            ir::Op::Global(id)
                if let Some(name) = call.trap_function
                    && self.module.globals[id].function().is_some_and(|callee| callee.intrinsic.is_some()) =>
            {
                self.call_trap_function(name, args)
            }
            ir::Op::Global(id) if self.compare_memory(value, &self.module.globals[id], call, args)? => Ok(()),
            _ => self.leave(value, call, false)?.map_or(Ok(()), |outcome| self.take_result(value, outcome)),
        }
    }

    /// Makes a call. One that unwinds to a landing pad leaves its results to arrive in the next block. `None` for one
    /// that has become a jump.
    pub(super) fn leave(&mut self, value: ir::Value, call: Call, is_invoke: bool) -> Result<Option<Outcome>> {
        let ty = self.body[value].ty;
        let (&callee, args) = self.body.operands_of(value).split_last().expect("a call has a callee");
        if let Some(tag) = call.bundle {
            return Err(self.unsupported(format_args!(
                "the operand bundle \"{}\"",
                String::from_utf8_lossy(&self.body.bytes[tag.range()])
            )));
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
        let (callee, (signature, mut saved)) =
            (self.callee(callee)?, self.signature(call.convention, call.fixed.is_some())?);
        let mut outcome = match (self.result_carriers(ty, call.result, signature)?, self.result_address) {
            (Some(results), _) => Outcome::Carried(results),
            (None, Some((address, false))) if call.tail == Tail::Must => Outcome::InMemory(address),
            (None, _) => {
                let layout = self.module.types.layout(ty).expect("it has members");
                Outcome::InMemory(self.graph.new_slot(SlotKind::Local, layout.size, Align::of(layout.align.into())))
            }
        };
        let mut carriers = Parts::new();
        if let Outcome::InMemory(address) = outcome {
            carriers.push(result_pointer(address));
        }
        for (&arg, &attributes) in args.iter().zip(&self.body.attributes[call.args.range()]) {
            self.send(arg, attributes, &mut carriers)?;
        }
        let usage = self.place(&mut carriers, signature)?;
        let returns_in_memory = matches!(outcome, Outcome::InMemory(_));
        let results = if let Outcome::Carried(results) = &mut outcome { &mut results[..] } else { &mut [] };
        let is_unusual = saved != self.graph.usually_saved();
        if is_unusual {
            saved = saved - registers_of(results);
        }
        if usage.has_indirect {
            self.send_indirect(&mut carriers, call.tail == Tail::Must)?;
        }
        let mut placed = Placed { callee, args: carriers, usage, saved };
        self.finish_arguments(&mut placed, call.tail == Tail::Must);
        if call.tail != Tail::No && self.try_jump(value, call, &placed, results, returns_in_memory)? {
            return Ok(None);
        }
        if is_unusual {
            // The unwinder restores no more than the usual registers.
            saved = if is_invoke { saved & self.graph.usually_saved() } else { saved };
            // No convention that keeps 128 bits of a register is relied on to keep 256.
            if self.graph.vector_bytes() > 16 {
                saved = saved - self.graph.facts.isa.class(self.graph.tables.classes[Ty::V256 as usize]).members;
            }
            self.graph.function.frame.claimed |= self.graph.usually_saved() - saved;
        }
        if usage.stack_bytes > 0 {
            self.detect_dynamic_frame();
        }
        let clobbers = self.graph.facts.registers - saved;
        self.graph.calls().lower_call(callee, clobbers, &placed.args, usage, if is_invoke { &mut [] } else { results });
        Ok(Some(outcome))
    }

    /// Whether a function that preserves these registers gives back the address of a result in memory.
    pub(super) fn returns_address(&self, saved: RegSet) -> bool {
        let pointer = &mut [Part::new(Value::ENTRY, Ty::POINTER)];
        self.graph.target.place_results(pointer, Signature::default());
        (registers_of(pointer) & saved).is_empty()
    }

    /// Copies a `byval` argument again if its place is misaligned, or if it came as an address: for some conventions,
    /// llc's callers then make no copy.
    fn receive_copy(&mut self, part: &mut Part) {
        if part.is_indirect {
            self.indirect_params.push(*part);
        }
        if part.is_indirect || matches!(part.place, PartPlace::Stack(offset) if Align::of(offset.into()) < part.align) {
            part.value = self.graph.calls().copy_to_slot(part);
        }
    }

    /// Makes the copies whose addresses are passed. Those of a tail call must outlive the frame, so they replace the
    /// function's own arguments, once all have been read.
    fn send_indirect(&mut self, args: &mut [Part], must_jump: bool) -> Result<()> {
        for part in args.iter_mut().filter(|part| part.is_indirect) {
            part.value = self.graph.calls().copy_to_slot(part);
        }
        if !must_jump {
            return Ok(());
        }
        for (index, part) in args.iter_mut().filter(|part| part.is_indirect).enumerate() {
            let Some(own) = self.indirect_params.get(index).filter(|own| own.bytes == part.bytes) else {
                return Err(self.unsupported("a `musttail` call with a `byval` argument that its caller lacks"));
            };
            self.graph.calls().copy_argument(part, own.value, Access::default());
            part.value = own.value;
        }
        Ok(())
    }

    /// A variadic function that must jump passes on the registers that it does not name.
    fn finish_arguments(&mut self, placed: &mut Placed, must_jump: bool) {
        let forwarded = if must_jump { &self.forwarded[..] } else { &[] };
        let floats = forwarded.iter().filter(|part| !part.ty.is_int()).count() as u32;
        let usage = Usage { float_registers: placed.usage.float_registers + floats, ..placed.usage };
        self.graph.target.finish_call(&mut self.graph, usage, &mut placed.args);
        for part in forwarded {
            if placed.args.iter().all(|other| other.place != part.place) {
                placed.args.push(*part);
            }
        }
    }

    pub(super) fn take_result(&mut self, value: ir::Value, outcome: Outcome) -> Result<()> {
        match outcome {
            _ if self.body[value].ty == Type::VOID => Ok(()),
            Outcome::Carried(results) => self.receive(value, &mut &results[..]),
            Outcome::InMemory(address) => {
                let parts = self.load_parts(self.body[value].ty, address, Access::default())?;
                self.define(value, &parts)
            }
        }
    }

    /// Does a short `bcmp` in line, or a `memcmp` whose result is only compared with zero.
    fn compare_memory(
        &mut self,
        value: ir::Value,
        callee: &ir::Global,
        call: Call,
        args: &[ir::Value],
    ) -> Result<bool> {
        let body = self.body;
        let &[a, b, size] = args else { return Ok(false) };
        let is_zero_test = |&next: &ir::Value| {
            matches!(body[next].op, ir::Op::ICmp(IntPredicate::Eq | IntPredicate::Ne))
                && matches!(*body.operands_of(next), [tested, zero] if tested == value && body.as_int(zero) == Some(0))
        };
        let is_candidate = (*callee.name == *b"bcmp"
            || *callee.name == *b"memcmp" && self.uses(value) == 1 && is_zero_test(&self.rest[0]))
            && self.graph.options.optimize
            && callee.definition.is_none()
            && !(call.flags | self.header().attributes.flags).contains(FunctionFlags::NO_BUILTIN)
            && [a, b, value].map(|it| body[it].ty) == [Type::PTR, Type::PTR, Type::I32];
        let Some(size) = body.as_int(size).filter(|_| is_candidate) else { return Ok(false) };
        let (a, b) = (self.single(a)?, self.single(b)?);
        let Some(differ) = self.graph.types().differ_inline(a, b, size as u64) else { return Ok(false) };
        let result = self.graph.resize(Op::ZEXT, differ, Ty::I32);
        self.define(value, &[result]).map(|()| true)
    }
}
