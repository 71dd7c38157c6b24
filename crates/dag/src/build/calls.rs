//! Calls, and the function's own arguments and result.

use dagr_ir::{
    self as ir, Access, Align, Call, FunctionFlags, IntPredicate, ParamAttributes, ParamFlags, Result, Tail, Type,
};
use dagr_machine::{Reference, SlotKind, Symbol, Via};

use super::Pass;
use crate::legalize::Values;
use crate::{Callee, Op, Part, Parts, Ty, Usage, Value};

/// The address of a result that does not fit in registers, which goes before the arguments.
fn result_pointer(address: Value) -> Part {
    Part { flags: ParamFlags::STRUCT_RETURN, ..Part::new(address, Ty::POINTER) }
}

impl Pass<'_> {
    /// `None` if the result is returned in memory.
    fn result_carriers(&mut self, ty: Type, attributes: ParamAttributes) -> Result<Option<Parts>> {
        let mut carriers = Parts::new();
        if ty != Type::VOID {
            self.carriers(ty, attributes, &mut carriers)?;
        }
        Ok(self.graph.target.place_results(&mut carriers).then_some(carriers))
    }

    fn place(&self, carriers: &mut [Part], is_variadic: bool) -> Result<Usage> {
        let usage = self.graph.target.place_arguments(carriers, is_variadic);
        usage.unsupported.map_or(Ok(usage), |what| Err(self.unsupported(what)))
    }

    pub(super) fn arrive(&mut self) -> Result<()> {
        let (header, params, target) = (self.header(), self.body.params_of(ir::Block::ENTRY), self.graph.target);
        let (result, _, is_variadic) = self.module.types.signature(self.function.ty).expect("it is a function");
        self.check_convention(header.convention)?;
        let is_in_memory = self.result_carriers(result, header.result)?.is_none();
        let mut carriers: Parts = is_in_memory.then(|| result_pointer(Value::ENTRY)).into_iter().collect();
        for (&param, &attributes) in params.iter().zip(&self.module.params[header.params.range()]) {
            self.carriers(self.body[param].ty, attributes, &mut carriers)?;
        }
        let (usage, named) = (self.place(&mut carriers, is_variadic)?, carriers.len());
        let starts_list =
            is_variadic && self.body.values.values().any(|inst| inst.op == ir::Op::Intrinsic(ir::Intrinsic::VaStart));
        target.add_arrivals(usage, &mut carriers, starts_list);
        self.graph.arrive(&mut carriers);
        let (named, added) = carriers.split_at_mut(named);
        self.unnamed = target.save_arrivals(self.graph, usage, named, added, starts_list);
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
        if let Some((address, _)) = self.result_address.filter(|_| carriers.is_empty()) {
            carriers.push(Part::new(address, Ty::POINTER));
        }
        assert!(self.graph.target.place_results(&mut carriers), "the result fitted when the function was entered");
        self.graph.transfer(Op::RETURN, None, &carriers, &mut []);
        Ok(())
    }

    pub(super) fn call(&mut self, value: ir::Value, call: Call) -> Result<()> {
        let (ty, target) = (self.body[value].ty, self.graph.target);
        let (&callee, args) = self.body.operands_of(value).split_last().expect("a call has a callee");
        if let Some(at) = call.bundle {
            ir::refuse!(at, "the operand bundle \"{}\"", self.module.word_at(at));
        }
        let callee = match self.body[callee].op {
            ir::Op::Assembly(index) => return self.assembly(value, self.body.assembly[index as usize], args),
            ir::Op::Global(id) if self.module.globals[id].tls.is_none() => {
                if self.compare_memory(value, &self.module.globals[id], call, args)? {
                    return Ok(());
                }
                Callee::Direct(target.callee(self.graph, Symbol::Global(id.as_u32()), Some(&self.module.globals[id])))
            }
            _ => Callee::Indirect(self.single(callee)?),
        };
        self.check_convention(call.convention)?;
        self.graph.function.calls_returns_twice |= call.flags.contains(FunctionFlags::RETURNS_TWICE);
        let mut results = self.result_carriers(ty, call.result)?;
        let memory = results.is_none().then(|| {
            let layout = self.module.types.layout(ty).expect("it has members");
            self.graph.new_slot(SlotKind::Local, layout.size, Align::of(layout.align.into()))
        });
        let mut carriers: Parts = memory.map(result_pointer).into_iter().collect();
        for (&arg, &attributes) in args.iter().zip(&self.body.attributes[call.args.range()]) {
            self.send(arg, attributes, &mut carriers)?;
        }
        let usage = self.place(&mut carriers, call.fixed.is_some())?;
        target.finish_call(self.graph, usage, &mut carriers, call.fixed.is_some());
        let is_near = self.graph.facts.jumps_to_any_callee
            || matches!(callee, Callee::Direct(Reference { via: Via::Direct, .. }));
        if is_near && usage.stack_bytes == 0 && memory.is_none() && self.can_jump(value, call, &carriers) {
            self.graph.transfer(Op::TAIL_CALL, Some(callee), &carriers, &mut []);
            self.rest = &[];
            return Ok(());
        }
        if call.tail == Tail::Must {
            return Err(self.unsupported(
                "a `musttail` call with arguments or a result in memory, or one that may leave the module's TOC,",
            ));
        }
        self.graph.call(callee, &carriers, usage, results.as_deref_mut().unwrap_or_default());
        match (results, memory) {
            _ if ty == Type::VOID => Ok(()),
            (Some(results), _) => self.receive(value, &mut &results[..]),
            (_, address) => {
                let parts = self.load_parts(ty, address.expect("it is in memory"), Access::default())?;
                self.define(value, &parts)
            }
        }
    }

    /// Whether the callee can return for the caller.
    fn can_jump(&self, value: ir::Value, call: Call, carriers: &[Part]) -> bool {
        let (body, header) = (self.body, self.header());
        let is_wanted = match call.tail {
            Tail::No => false,
            Tail::May => self.graph.options.optimize && !header.attributes.flags.contains(FunctionFlags::NO_TAIL_CALLS),
            Tail::Must => true,
        };
        let mut rest =
            self.rest.iter().filter(|&&next| !matches!(body[next].op, ir::Op::Intrinsic(it) if it.is_hint()));
        let Some(&next) = rest.next().filter(|&&next| is_wanted && body[next].op == ir::Op::Return) else {
            return false;
        };
        let is_returned = |&returned: &ir::Value| returned == value && call.result.flags.contains(header.result.flags);
        let passes_on =
            |address| carriers.iter().any(|it| it.flags.contains(ParamFlags::STRUCT_RETURN) && it.value == address);
        body.operands_of(next).iter().all(is_returned)
            && self.result_address.is_none_or(|(address, _)| passes_on(address))
            && !call.flags.contains(FunctionFlags::RETURNS_TWICE)
            && !self.graph.function.calls_returns_twice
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
        let Some(differ) = self.graph.differ_inline(a, b, size as u64) else { return Ok(false) };
        let result = self.graph.resize(Op::ZEXT, differ, Ty::I32);
        self.define(value, &[result]).map(|()| true)
    }

    /// Assembly with no instructions is a barrier, and leaves each output as the input that is tied to it.
    fn assembly(&mut self, value: ir::Value, assembly: ir::Assembly, args: &[ir::Value]) -> Result<()> {
        let constraints = self.body.bytes[assembly.constraints.range()].split(|&byte| byte == b',');
        let (outputs, inputs): (Vec<_>, Vec<_>) = constraints
            .enumerate()
            .filter(|(_, constraint)| !matches!(constraint.first(), None | Some(b'~')))
            .partition(|(_, constraint)| constraint[0] == b'=' && !constraint.contains(&b'*'));
        let members = self.members(self.body[value].ty)?;
        let names_register = outputs.iter().any(|(_, constraint)| constraint.contains(&b'{'));
        if !self.body.bytes[assembly.template.range()].trim_ascii().is_empty() || names_register {
            return Err(self.unsupported("inline assembly"));
        }
        if members.len() != outputs.len() || inputs.len() != args.len() {
            return Err(self.unsupported("inline assembly whose constraints do not match its operands one by one"));
        }
        self.graph.effect(Op::BARRIER, Ty::VOID, &[], Access::default());
        let mut parts = Values::new();
        for (member, (position, _)) in members.iter().zip(outputs) {
            let tied = inputs.iter().position(|(_, constraint)| **constraint == *position.to_string().as_bytes());
            match tied.map(|input| args[input]) {
                Some(arg) if self.body[arg].ty == member.ty => parts.extend(self.parts(arg)?),
                Some(_) => return Err(self.unsupported("inline assembly that ties operands of different types")),
                None => parts.extend((0..member.count).map(|_| self.graph.constant(member.part, 0))),
            }
        }
        self.define(value, &parts)
    }
}
