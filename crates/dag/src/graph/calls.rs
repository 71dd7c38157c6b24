//! Calls, returns, arrivals, and instructions that are given whole: nodes that bring their own operands' constraints.

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Align, ParamFlags};
use dagr_machine::{
    Constraint, InlineAsm, Libcall, Opcode, Operand, OperandInfo, PReg, Reference, RegSet, Role, SlotKind, Span, Symbol,
};
use smallvec::SmallVec;

use super::{Graph, Node, Op, Ty, Value};
use crate::legalize::Values;
use crate::{Part, PartPlace, Parts, Signature, Usage};

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(Reference),
    Indirect(Value),
}

/// An instruction that only lacks its registers: the node's operands and results, in order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub opcode: Opcode,
    /// In the graph's templates.
    pub operands: Span,
}

pub(crate) type Templates = SmallVec<[Operand; 12]>;

pub(crate) fn template(role: Role, constraint: Constraint) -> Operand {
    Operand::register(PReg(0), role, constraint)
}

fn in_registers(parts: &[Part]) -> impl Iterator<Item = (&Part, PReg)> {
    parts
        .iter()
        .filter_map(|part| if let PartPlace::Register(register) = part.place { Some((part, register)) } else { None })
}

pub(crate) fn registers_of(parts: &[Part]) -> RegSet {
    in_registers(parts).fold(RegSet::EMPTY, |set, part| set | RegSet::of(&[part.1]))
}

fn has_aside(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part.place, PartPlace::Aside(_)))
}

/// What a transfer has besides its arguments and results.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ends {
    pub callee: Option<Callee>,
    /// For a call, what it destroys. For a tail call, where its target cannot be.
    pub clobbers: RegSet,
    /// How far the stack pointer ends up above its usual place.
    pub shift: i64,
}

impl Graph {
    pub(crate) fn whole(
        &mut self,
        op: Op,
        opcode: Opcode,
        templates: &[Operand],
        inputs: impl IntoIterator<Item = Value>,
    ) -> Value {
        let list = Span::append(&mut self.lists, inputs);
        let args = [Value(list.start), Value(list.end), Value::new(self.transfers.len())];
        self.transfers
            .push(Transfer { opcode, operands: Span::append(&mut self.templates, templates.iter().copied()) });
        self.chain_write(Node { args, ..self.blank(op, Ty::VOID, Ty::VOID) })
    }

    /// The next result of the node that was made last. `extended` is the bits above which it has zeros, or its sign.
    pub(crate) fn result(&mut self, glue: Value, ty: Ty, extended: [u32; 2]) -> Value {
        let args = [Value(extended[0]), Value(extended[1]), Value::new(self.nodes.len() - glue.index() - 1)];
        self.push(Node { args, chain: glue, ..self.blank(Op::RESULT, ty, Ty::VOID) })
    }

    /// An instruction that only computes. Its immediates are given as constants.
    pub fn compute(&mut self, opcode: Opcode, ty: Ty, operands: &[Value]) -> Value {
        let list = Span::append(&mut self.lists, operands.iter().copied());
        let args = [Value(list.start), Value(list.end), Value(opcode.0.into())];
        self.push(Node { args, ..self.blank(Op::INSTRUCTION, ty, Ty::VOID) })
    }

    /// An instruction with an effect that no node has. Its immediates are given as constants, and an address as one
    /// value.
    pub fn instruction(&mut self, opcode: Opcode, operands: &[Value], results: &[Ty]) -> Values {
        let (mut templates, mut inputs, mut given) = (Templates::new(), Values::new(), operands.iter().copied());
        let (opcode, address_fields) = (self.upgraded(opcode), self.facts.address_fields);
        let mut infos = self.facts.isa.inst(opcode).operands.iter();
        while let Some(info) = infos.next() {
            let mut next = || given.next().expect("there is one for each use");
            let OperandInfo::Reg(info) = info else {
                templates.push(Operand::Imm(self[next()].bits() as i64));
                continue;
            };
            if let Constraint::Fixed(register) = info.constraint {
                self.function.frame.claimed.insert(register);
            }
            let value = (!info.role.is_def()).then(next);
            let place = value.filter(|_| info.is_base).and_then(|address| self.in_slot(address));
            inputs.extend(value.filter(|_| place.is_none()));
            templates.push(place.map_or(template(info.role, info.constraint), |place| Operand::Slot(place.0)));
            if info.is_base {
                let blank =
                    |info: &OperandInfo| if let OperandInfo::Imm = info { Operand::Imm(0) } else { Operand::None };
                templates.extend(infos.by_ref().take(address_fields - 1).map(blank));
                *templates.last_mut().expect("an address ends in its offset") =
                    Operand::Imm(place.map_or(0, |it| it.1));
            }
        }
        let glue = self.whole(Op::CALL, opcode, &templates, inputs);
        results.iter().map(|&ty| self.result(glue, ty, [0; 2])).collect()
    }

    /// Inline assembly, whose templates have their definitions first.
    pub(crate) fn statement(
        &mut self,
        statement: InlineAsm,
        mut templates: Templates,
        clobbers: RegSet,
        inputs: &[Value],
    ) -> Value {
        templates.extend((!clobbers.is_empty()).then(|| self.function.clobbering(clobbers)));
        templates.push(Operand::Imm(self.function.inline_asms.len() as i64));
        self.function.inline_asms.push(statement);
        self.whole(Op::CALL, Opcode::INLINE_ASM, &templates, inputs.iter().copied())
    }

    fn in_slot(&self, address: Value) -> Option<(dagr_machine::Slot, i64)> {
        match self[address] {
            node if node.op == Op::SLOT => Some((node.slot(), 0)),
            node if node.op == Op::ADD && self[node.args[0]].op == Op::SLOT => Some((
                self[node.args[0]].slot(),
                self.as_constant(node.args[1]).filter(|&offset| offset < 1024)? as i64,
            )),
            _ => None,
        }
    }

    /// 32 aligned bytes, for what passes through memory within one operation. A call may use them for its result,
    /// so a callee is never given their address.
    pub fn scratch(&mut self) -> Value {
        let slot = *self.scratch.get_or_insert_with(|| self.function.frame.add_slot(SlotKind::Local, 32, 16));
        self.slot(slot)
    }

    /// Makes the node, and gives a value to each result that is in a register. The instruction has the callee, then
    /// the arguments, the results, an empty operand if it passes 256 bits in a register, the clobbers and the shift.
    pub(crate) fn transfer(&mut self, op: Op, ends: Ends, args: &[Part], results: &mut [Part]) {
        if has_aside(args) {
            self.target.put_aside(self, args);
        }
        let mut extended = Parts::new();
        if self.facts.extends_truth && args.iter().any(|part| part.ty == Ty::I1) {
            extended.extend(args.iter().map(|&it| Part {
                value: if it.ty == Ty::I1 { self.resize(Op::ZEXT, it.value, Ty::I32) } else { it.value },
                ..it
            }));
        }
        let args = if extended.is_empty() { args } else { &extended };
        let (facts, mut templates, mut target) = (self.facts, Templates::new(), None);
        let opcode = match (op, ends.callee) {
            (Op::ARRIVE, _) => Opcode::LIVE_IN,
            (_, None) => facts.ret,
            (_, Some(Callee::Direct(callee))) => {
                templates.push(Operand::Symbol(callee));
                if op == Op::CALL { facts.call } else { facts.tail_call }
            }
            (_, Some(Callee::Indirect(address))) => {
                let register =
                    if op == Op::CALL { facts.call_register } else { self.tail_call_register(ends.clobbers) };
                let any = Constraint::Class(self.tables.classes[Ty::POINTER as usize]);
                templates.push(template(Role::Use, register.map_or(any, Constraint::Fixed)));
                target = Some(address);
                if op == Op::CALL { facts.call_indirect } else { facts.tail_call_indirect }
            }
        };
        templates.extend(in_registers(args).map(|it| template(Role::Use, Constraint::Fixed(it.1))));
        templates.extend(in_registers(results).map(|it| template(Role::Def, Constraint::Fixed(it.1))));
        templates.extend(in_registers(args).any(|it| it.0.ty == Ty::V256).then_some(Operand::None));
        templates.extend((op == Op::CALL).then(|| self.function.clobbering(ends.clobbers)));
        templates.extend((ends.shift != 0).then_some(Operand::Imm(ends.shift)));
        let glue =
            self.whole(op, opcode, &templates, target.into_iter().chain(in_registers(args).map(|it| it.0.value)));
        for part in results.iter_mut().filter(|part| matches!(part.place, PartPlace::Register(_))) {
            let bits = |flag| {
                if part.flags.contains(flag) && part.source.is_int() && part.ty == Ty::I64 {
                    part.source.bits()
                } else {
                    0
                }
            };
            part.value = self.result(glue, part.ty, [bits(ParamFlags::ZERO_EXTEND), bits(ParamFlags::SIGN_EXTEND)]);
        }
        if has_aside(results) {
            self.target.take_aside(self, results);
        }
    }

    pub(crate) fn tail_call_register(&self, taken: RegSet) -> Option<PReg> {
        self.facts.tail_call_registers.iter().copied().find(|&register| !taken.contains(register))
    }

    /// Puts an argument that has its place on the stack at this address.
    pub(crate) fn store_argument(&mut self, part: &Part, address: Value, access: Access) {
        if part.is_copied_to_stack() {
            return self.copy_argument(part, address, access);
        }
        let value = match (part.ty, part.bytes) {
            (Ty::I1, _) => self.resize(Op::ZEXT, part.value, Ty::I8),
            (Ty::F32, 2) => self.reinterpret(part.value, Ty::I16),
            (Ty::V128, 8) => self.extract(Ty::F64, part.value, 0),
            _ => part.value,
        };
        self.store(value, address, access);
    }

    /// Copies the contents of a `byval` argument.
    pub(crate) fn copy_argument(&mut self, part: &Part, to: Value, access: Access) {
        if !self.copy_inline(to, part.value, part.bytes.into(), false, access) {
            self.copy_bytes(to, part.value, part.bytes.into());
        }
    }

    /// The address of a new copy of a `byval` argument.
    pub(crate) fn copy_to_slot(&mut self, part: &Part) -> Value {
        let copy = self.new_slot(SlotKind::Local, part.bytes.max(1).into(), part.align.max(Align(4)));
        self.copy_argument(part, copy, Access::default());
        copy
    }

    pub(crate) fn copy_bytes(&mut self, to: Value, from: Value, bytes: u64) {
        let count = self.constant(Ty::I64, bytes);
        self.effect(Op::COPY_BYTES, Ty::VOID, &[to, from, count], Access::default());
    }

    /// The address of a slot may be computed once and kept, so a slot stands for this area only if it never moves.
    fn outgoing_area(&mut self) -> Value {
        if self.function.frame.is_dynamic {
            return self.effect(Op::STACK_POINTER, Ty::POINTER, &[], Access::default());
        }
        let frame = &mut self.function.frame;
        let slot = *self.outgoing.get_or_insert_with(|| frame.add_slot(SlotKind::Outgoing, 0, self.facts.stack_align));
        self.slot(slot)
    }

    /// The arguments and the results must have their places.
    pub(crate) fn call(&mut self, callee: Callee, clobbers: RegSet, args: &[Part], usage: Usage, results: &mut [Part]) {
        let frame = &mut self.function.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(usage.stack_bytes);
        let mut area = None;
        for part in args {
            let PartPlace::Stack(offset) = part.place else { continue };
            if part.align.bytes() > self.facts.stack_align.into() {
                let frame = &mut self.function.frame;
                frame.outgoing_align = frame.outgoing_align.max(Some(part.align.bytes() as u32));
            }
            let area = *area.get_or_insert_with(|| self.outgoing_area());
            let address = self.offset(area, offset.into());
            self.store_argument(part, address, Access::default());
        }
        let shift = if usage.is_popped { usage.stack_bytes.into() } else { 0 };
        self.transfer(Op::CALL, Ends { callee: Some(callee), clobbers, shift }, args, results);
    }

    /// A call of the run-time library, with carriers that have no places yet.
    pub(crate) fn call_with(&mut self, function: Libcall, args: Parts, results: &mut [Part]) {
        let symbol = Symbol::Libcall(function);
        let through_got =
            if self.options.libcalls_avoid_plt { self.target.callee_through_got(self, symbol) } else { None };
        let callee = through_got.unwrap_or_else(|| Callee::Direct(self.target.callee(self, symbol, None)));
        self.call_in_c_convention(callee, args, results);
    }

    pub(crate) fn call_in_c_convention(&mut self, callee: Callee, mut args: Parts, results: &mut [Part]) {
        let (target, signature) = (self.target, Signature { features: self.function.features, ..Signature::default() });
        let usage = target.place_arguments(&mut args, signature);
        assert!(target.place_results(results, signature), "the library returns in registers");
        target.finish_call(self, usage, &mut args);
        self.call(callee, self.facts.registers - self.usually_saved, &args, usage, results);
    }

    /// One that takes words, and whose result is not wanted.
    pub(crate) fn call_library(&mut self, function: Libcall, args: &[Value]) {
        self.call_with(function, args.iter().map(|&value| Part::new(value, self.ty(value))).collect(), &mut []);
    }

    /// Gives each part its value, or for a `byval` argument its address. If the function puts other arguments there,
    /// the stack is not constant.
    pub(crate) fn arrive(&mut self, parts: &mut [Part], is_constant: bool) {
        self.transfer(Op::ARRIVE, Ends::default(), &[], parts);
        for part in parts {
            let PartPlace::Stack(offset) = part.place else { continue };
            let size = part.bytes.max(part.ty.bytes());
            let address = self.new_slot(SlotKind::Incoming(offset as i32), size.into(), Align(0));
            if part.is_copied_to_stack() {
                part.value = address;
                continue;
            }
            let slot = self[address].slot();
            self.function.frame.slots[slot].is_constant = is_constant;
            let load = if is_constant { Self::load_constant } else { Self::load };
            let loaded = load(self, part.ty.max(Ty::I8), address, Access::default());
            part.value = self.resize(Op::ZEXT, loaded, part.ty);
        }
    }
}
