//! Call lowering: calls, tail calls, returns and formal arguments become machine nodes, and stores and loads of the
//! stack.
//!
//! A value is passed as *argument parts*, each of which fills one register or one place on the stack. [`parts`] splits
//! values into those and joins them again, and the target's calling convention assigns their places.

mod libcalls;
mod parts;

use dagr_ir::{Access, Align, ParamFlags, Type};
use dagr_machine::{CallInfo, Constraint, Opcode, Operand, PReg, RegSet, Restrictions, Role, SlotKind};

use crate::graph::{Extension, Graph, Op, Templates, Ty, Value, template};
use crate::{Callee, Combiner, Part, PartPlace, Parts, Usage};

/// What a call or a tail call has besides its arguments and results.
#[derive(Clone, Copy)]
pub(crate) struct CallSite {
    pub callee: Callee,
    /// For a call, the registers that it destroys. For a tail call, those that cannot hold the callee's address.
    pub clobbers: RegSet,
    /// How far the stack pointer ends up above its usual place.
    pub shift: i64,
    pub stack_map: Option<u16>,
    /// The call traps unless this hash of a type stands before its callee.
    pub type_hash: Option<u32>,
}

/// The kinds of machine node that pass values in fixed registers.
#[derive(Clone, Copy)]
enum NodeKind {
    /// Values are in registers as a block starts.
    LiveIn,
    Call(CallSite),
    TailCall(CallSite),
    Return,
}

pub(crate) struct CallLowering<'c, 'a> {
    graph: &'c mut Combiner<'a>,
}

impl<'a> Combiner<'a> {
    #[inline]
    pub(crate) fn calls(&mut self) -> CallLowering<'_, 'a> {
        CallLowering { graph: self }
    }

    /// The callee-saved registers of the C convention.
    pub(crate) fn usually_saved(&self) -> RegSet {
        self.state.saved_in_c
    }
}

impl Graph {
    /// How many bytes of its word on the stack come before an argument of this type.
    #[inline]
    pub(crate) fn stack_padding(&self, ty: Ty) -> u32 {
        if self.is_big_endian() && ty.is_int() { self.word_type.bytes() - ty.bytes() } else { 0 }
    }
}

fn in_registers(parts: &[Part]) -> impl Iterator<Item = (&Part, PReg)> {
    parts.iter().filter_map(|part| match part.place {
        PartPlace::Register(register) => Some((part, register)),
        _ => None,
    })
}

pub(crate) fn registers_of(parts: &[Part]) -> RegSet {
    let mut registers = RegSet::EMPTY;
    for (_, register) in in_registers(parts) {
        registers.insert(register);
    }
    registers
}

fn has_custom_place(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part.place, PartPlace::Custom(_)))
}

/// What `zeroext` or `signext` promises of a part that is received in a whole register, or of an `i1` in a byte.
fn extension_of(part: &Part, word_type: Ty) -> Extension {
    let is_boolean_byte = part.source == Type::I1 && part.ty == Ty::I8;
    if !part.source.is_int() || part.ty != word_type && !is_boolean_byte {
        return Extension::default();
    }
    let width_if = |flag| if part.flags.contains(flag) { part.source.bits() } else { 0 };
    Extension { zero_from: width_if(ParamFlags::ZERO_EXTEND), sign_from: width_if(ParamFlags::SIGN_EXTEND) }
}

/// In all of these, the parts must have their places.
impl CallLowering<'_, '_> {
    /// Gives a value to each of the results. The site's shift follows from `usage`.
    pub fn lower_call(&mut self, site: CallSite, args: &[Part], usage: Usage, results: &mut [Part]) {
        let frame = &mut self.graph.function.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(usage.stack_bytes);
        let mut area = None;
        for part in args {
            let PartPlace::Stack(offset) = part.place else { continue };
            if part.align.bytes() > self.graph.abi_facts.stack_align.into() {
                let frame = &mut self.graph.function.frame;
                frame.outgoing_align = frame.outgoing_align.max(Some(part.align.bytes() as u32));
            }
            let area = *area.get_or_insert_with(|| self.outgoing_area());
            let address = self.graph.offset(area, offset.into());
            self.store_argument(part, address, Access::default());
        }
        let shift = if usage.is_popped { usage.stack_bytes.into() } else { 0 };
        self.emit(NodeKind::Call(CallSite { shift, ..site }), args, results);
    }

    /// The arguments on the stack must have been stored.
    pub fn lower_tail_call(&mut self, site: CallSite, args: &[Part]) {
        self.emit(NodeKind::TailCall(site), args, &mut []);
    }

    pub fn lower_return(&mut self, results: &[Part]) {
        self.emit(NodeKind::Return, results, &mut []);
    }

    /// Gives a value to each part that is in a register as the block starts.
    pub fn lower_live_ins(&mut self, parts: &mut [Part]) {
        self.emit(NodeKind::LiveIn, &[], parts);
    }

    /// Gives each part its value, or for a `byval` argument its address. The stack is not constant in a function that
    /// puts the arguments of a tail call there.
    pub fn lower_formal_arguments(&mut self, parts: &mut [Part], is_constant: bool) {
        self.lower_live_ins(parts);
        let graph = &mut *self.graph;
        for part in parts {
            let PartPlace::Stack(offset) = part.place else { continue };
            let size = part.bytes.max(part.ty.bytes());
            let offset = offset + graph.stack_padding(part.ty);
            let address = graph.new_slot(SlotKind::Incoming(offset as i32), size.into(), Align(0));
            if part.is_copied_to_stack() {
                part.value = address;
                continue;
            }
            let slot = graph[address].slot();
            graph.function.frame.slots[slot].is_constant = is_constant;
            let ty = part.ty.max(Ty::I8);
            let loaded = if is_constant {
                graph.load_constant(ty, address, Access::default())
            } else {
                graph.load(ty, address, Access::default())
            };
            part.value = graph.resize(Op::ZEXT, loaded, part.ty);
        }
    }

    /// Makes the machine node, and gives a value to each received part that is not on the stack.
    fn emit(&mut self, kind: NodeKind, sent: &[Part], received: &mut [Part]) {
        let target = self.graph.target;
        if has_custom_place(sent) {
            target.isa.copy_to_custom_places(self.graph, sent);
        }
        let extended;
        let sent = if self.graph.abi_facts.extends_i1 && sent.iter().any(|part| part.ty == Ty::I1) {
            extended = self.extend_booleans(sent);
            &extended
        } else {
            sent
        };

        // The instruction's operands are the callee, the registers sent, the registers received, and then the rest.
        let mut templates = Templates::new();
        let (op, opcode) = self.start_instruction(kind, sent, &mut templates);
        for (_, register) in in_registers(sent) {
            templates.push(template(Role::Use, Constraint::Fixed(register)));
        }
        for (_, register) in in_registers(received) {
            templates.push(template(Role::Def, Constraint::Fixed(register)));
        }

        if let NodeKind::Call(site) = kind {
            templates.push(self.graph.function.clobbering(site.clobbers));
        }
        let passes_wide_vector = in_registers(sent).any(|(part, _)| part.ty >= Ty::V256);
        let mut info = CallInfo { passes_wide_vector, ..CallInfo::default() };
        let mut callee_address = None;
        if let NodeKind::Call(site) | NodeKind::TailCall(site) = kind {
            info.stack_shift = site.shift as i32;
            info.stack_map = site.stack_map;
            info.checks_type = site.type_hash.is_some();
            templates.extend(site.type_hash.map(|hash| Operand::Imm(hash.into())));
            if let Callee::Indirect(address) = site.callee {
                callee_address = Some(address);
            }
        }

        if info != CallInfo::default() {
            templates.push(Operand::CallInfo(info));
        }
        let inputs = callee_address.into_iter().chain(in_registers(sent).map(|(part, _)| part.value));
        let glue = self.graph.machine_node(op, opcode, &templates, inputs);
        for part in received.iter_mut() {
            if let PartPlace::Register(_) = part.place {
                let extension = extension_of(part, self.graph.word_type);
                part.value = self.graph.result(glue, part.ty, extension);
            }
        }
        if has_custom_place(received) {
            target.isa.copy_from_custom_places(self.graph, received);
        }
    }

    /// Chooses the node's op and its instruction, and adds the operand for the callee if there is one.
    fn start_instruction(&self, kind: NodeKind, sent: &[Part], templates: &mut Templates) -> (Op, Opcode) {
        let facts = self.graph.facts;
        let abi_facts = self.graph.abi_facts;
        let mut add_callee = |callee: Callee, register: Option<PReg>, direct: Opcode, indirect: Opcode| match callee {
            Callee::Direct(reference) => {
                templates.push(Operand::Symbol(reference));
                direct
            }
            Callee::Indirect(_) => {
                let any_register = Constraint::Class(self.graph.tables.classes[self.graph.pointer_type as usize]);
                templates.push(template(Role::Use, register.map_or(any_register, Constraint::Fixed)));
                indirect
            }
        };
        match kind {
            NodeKind::LiveIn => (Op::LIVE_IN, Opcode::LIVE_IN),
            NodeKind::Return => (Op::RETURN, facts.ret),
            NodeKind::Call(site) => {
                // A retpoline or a type check takes the target in one of the registers that a tail call would.
                let has_retpoline = self.graph.function.restrictions.contains(Restrictions::NO_INDIRECT_CALLS);
                let register = if has_retpoline || site.type_hash.is_some() {
                    self.tail_call_register(registers_of(sent))
                } else {
                    abi_facts.call_register
                };
                (Op::CALL, add_callee(site.callee, register, facts.call, facts.call_indirect))
            }
            NodeKind::TailCall(site) => {
                let register = self.tail_call_register(site.clobbers);
                (Op::TAIL_CALL, add_callee(site.callee, register, facts.tail_call, facts.tail_call_indirect))
            }
        }
    }

    fn extend_booleans(&mut self, parts: &[Part]) -> Parts {
        let mut extended = Parts::from_slice(parts);
        for part in &mut extended {
            if part.ty == Ty::I1 {
                part.value = self.graph.resize(Op::ZEXT, part.value, Ty::I32);
            }
        }
        extended
    }

    /// A register for the callee's address in an indirect tail call, if any is left.
    pub fn tail_call_register(&self, taken: RegSet) -> Option<PReg> {
        self.graph.abi_facts.tail_call_registers.iter().copied().find(|&register| !taken.contains(register))
    }

    /// The address of a slot may be computed once and kept, so a slot stands for this area only if it never moves.
    fn outgoing_area(&mut self) -> Value {
        let graph = &mut *self.graph;
        if graph.function.frame.is_dynamic {
            return graph.effect(Op::STACK_POINTER, graph.pointer_type, &[], Access::default());
        }
        let align = graph.abi_facts.stack_align;
        let frame = &mut graph.function.frame;
        let slot = *graph.state.slots.outgoing.get_or_insert_with(|| frame.add_slot(SlotKind::Outgoing, 0, align));
        graph.slot(slot)
    }

    /// Stores an argument that is passed on the stack at this address.
    pub fn store_argument(&mut self, part: &Part, address: Value, access: Access) {
        if part.is_copied_to_stack() {
            return self.copy_argument(part, address, access);
        }
        let value = match (part.ty, part.bytes) {
            _ if self.graph.stack_padding(part.ty) != 0 => {
                self.graph.resize(Op::ZEXT, part.value, self.graph.word_type)
            }
            (Ty::I1, _) => self.graph.resize(Op::ZEXT, part.value, Ty::I8),
            (Ty::F32, 2) => self.graph.reinterpret(part.value, Ty::I16),
            (Ty::V128, 8) => self.graph.extract(Ty::F64, part.value, 0),
            _ => part.value,
        };
        self.graph.store(value, address, access);
    }

    /// Copies the contents of a `byval` argument.
    pub fn copy_argument(&mut self, part: &Part, to: Value, access: Access) {
        if !self.graph.types().copy_inline(to, part.value, part.bytes.into(), false, access) {
            self.copy_bytes(to, part.value, part.bytes.into());
        }
    }

    /// The address of a new copy of a `byval` argument.
    pub fn copy_to_slot(&mut self, part: &Part) -> Value {
        let copy = self.graph.new_slot(SlotKind::Local, part.bytes.max(1).into(), part.align.max(Align::of(16)));
        self.copy_argument(part, copy, Access::default());
        copy
    }

    /// A copy of any length that makes no call, and so leaves the outgoing arguments alone.
    pub fn copy_bytes(&mut self, to: Value, from: Value, bytes: u64) {
        let count = self.graph.constant(self.graph.pointer_type, bytes);
        self.graph.effect(Op::COPY_BYTES, Ty::VOID, &[to, from, count], Access::default());
    }
}
