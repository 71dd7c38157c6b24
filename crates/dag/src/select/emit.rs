//! Runs the actions of selection rules, and folds loads into the instructions that they emit.

use cranelift_entity::EntityRef;
use dagr_machine::{
    Constraint, InstInfo, MAX_SLOT_OFFSET, Opcode, Operand, OperandInfo, Reference, Role, Span, Traits, VReg, VRegData,
    Via,
};

use super::Pass;
use crate::graph::Templates;
use crate::matcher::{Accepted, Match};
use crate::tables::{Action, Table};
use crate::{Node, Op, Ty, Value};

/// The compound operand for addresses is the first that a target declares.
const ADDRESS: u8 = 0;

/// An operand that waits for its instruction.
#[derive(Clone, Copy)]
pub(super) enum Item {
    /// The flag says that memory may stand in for it.
    Node(Value, bool),
    Register(VReg),
    Ready(Operand),
}

#[inline]
fn used_operand(info: &OperandInfo, item: Item) -> Operand {
    match (info, item) {
        (OperandInfo::Reg(info), Item::Register(register)) => Operand::register(register, info.role, info.constraint),
        (_, Item::Ready(operand)) => operand,
        _ => unreachable!("an instruction's operands fit it"),
    }
}

impl Pass<'_> {
    pub(super) fn push(&mut self, opcode: Opcode, operands: &[Operand]) {
        let inst = self.function.make(opcode, operands, self.graph.info(self.position).origin);
        self.buffers.group.push(inst);
    }

    pub(super) fn in_own_class(&self, register: VReg, role: Role) -> Operand {
        Operand::register(register, role, Constraint::Class(self.function.vregs[register].class))
    }

    /// Emits the instructions for a node, and gives the register with its value.
    pub(super) fn apply_rule(&mut self, value: Value) -> Option<VReg> {
        let base = self.buffers.stack.len();
        self.run(value, Table::Select as usize, false);
        let result = (self.buffers.stack.len() > base).then(|| self.buffers.stack.pop()).flatten();
        match result? {
            Item::Register(register) => Some(register),
            Item::Node(node, _) => Some(self.operand_register(node, false)),
            Item::Ready(_) => unreachable!("a value is in a register"),
        }
    }

    /// The same for a node that names its instruction.
    pub(super) fn given_instruction(&mut self, value: Value) -> Option<VReg> {
        let (node, first_output) = (self.graph[value], self.buffers.outputs.len());
        let (opcode, mut inputs) = (Opcode(node.index() as u16), node.list().range().map(|it| self.graph.lists[it]));
        for operand in self.graph.facts.isa.inst(opcode).operands {
            let mut next = || inputs.next().expect("there is one for each use");
            self.buffers.stack.push(match operand {
                OperandInfo::Reg(info) if info.role.is_def() => Item::Ready(Operand::None),
                OperandInfo::Reg(_) => Item::Node(next(), true),
                _ => Item::Ready(Operand::Imm(self.graph[next()].bits() as i64)),
            });
        }
        self.emit(opcode, &Match::selecting(self.graph, value, self.position));
        self.buffers.outputs.drain(first_output..).next()
    }

    /// Leaves the result on the stack.
    fn run(&mut self, root: Value, table: usize, is_shared: bool) {
        let (node, tables) = (self.graph[root], self.graph.tables);
        let mut found = Match::selecting(self.graph, root, self.position);
        let is_open = table == Table::Select as usize || root == self.position || found.can_fold(self.graph, root);
        let entry = tables.forms[if is_open { node.form.into() } else { 0 }].entries[table];
        let Some(Accepted { rule, first_action }) = found.run(self.graph, node.flags, entry) else {
            unreachable!("no rule selects `{}`", tables.ops[usize::from(node.op.0)].name);
        };
        self.rewrites.note(rule, self.graph.infos[self.position.index()].origin);
        found.is_shared = is_shared;
        found.note_sharing(self.graph, root);
        let first_output = self.buffers.outputs.len();
        for &action in &tables.actions[first_action..] {
            let item = match action {
                Action::Blank => Item::Ready(Operand::None),
                Action::Value { slot, is_only_use } => {
                    // An operand of the root itself has no other node between them that might be shared.
                    let is_direct = node.operands().contains(&found.get(slot))
                        || node.operands().iter().all(|&it| self.is_single(it));
                    Item::Node(found.get(slot), is_only_use && is_direct && !found.is_shared)
                }
                Action::Output { index } => Item::Register(self.buffers.outputs[first_output + usize::from(index)]),
                Action::Immediate { term } => Item::Ready(Operand::Imm(found.evaluate(self.graph, term) as i64)),
                Action::Symbol { slot } => Item::Ready(Operand::Symbol(self.graph[found.get(slot)].reference())),
                Action::Pooled { slot, bytes } => {
                    Item::Ready(Operand::Symbol(self.pooled(found.get(slot), bytes.into())))
                }
                Action::Convert { slot, compound } => {
                    self.run(found.get(slot), Table::FirstCompound as usize + usize::from(compound), found.is_shared);
                    continue;
                }
                Action::Emit { opcode } => {
                    self.emit(opcode, &found);
                    continue;
                }
                _ => break,
            };
            self.buffers.stack.push(item);
        }
        self.buffers.outputs.truncate(first_output);
    }

    fn is_single(&self, value: Value) -> bool {
        self.graph.info(value).uses <= 1 || self.graph[value].arity == 0
    }

    fn pooled(&mut self, constant: Value, bytes: usize) -> Reference {
        match self.graph.constant_bytes(constant) {
            Some(lanes) => Reference::new(self.function.constants.add(&lanes[..bytes]), Via::Direct),
            None => crate::combine::pool_constant(self.function, self.graph[constant].bits().into(), bytes as u32),
        }
    }

    /// The address of memory that holds this many bits of the item, and may be read in its place.
    fn in_memory(&mut self, item: Item, bits: u16, found: &Match) -> Option<Value> {
        let Item::Node(mut value, true) = item else { return None };
        let (graph, mut is_once) = (&*self.graph, true);
        // These have the low bits of their operands.
        while matches!(graph[value].op, Op::VIEW | Op::FROM_SCALAR) {
            (is_once, value) = (is_once && graph.info(value).uses == 1, graph[value].args[0]);
        }
        let node = graph[value];
        let is_aligned = || {
            bits <= 64
                || graph.features.includes(graph.facts.reads_unaligned)
                || 8 * graph.alignment(&node).bytes() >= bits.into()
        };
        match node.op {
            _ if node.ty.bits() < bits.into() || !graph.options.optimize => None,
            Op::LOAD if is_once && graph.info(value).uses == 1 && found.can_fold(graph, value) && is_aligned() => {
                Some(node.address())
            }
            Op::CONST if node.ty.is_int() || node.bits() == 0 || node.bits() == node.ty.mask() => None,
            Op::CONST | Op::CONSTANTS if !self.is_in_loop() => {
                let reference = self.pooled(value, node.ty.bytes() as usize);
                let symbol = self.graph.leaf(Op::SYMBOL, Ty::POINTER, Node::reference_payload(reference));
                self.buffers.registers.resize(self.graph.nodes.len(), None.into());
                Some(symbol)
            }
            _ => None,
        }
    }

    fn is_in_loop(&self) -> bool {
        self.graph.blocks[self.graph.info(self.position).block].place.loop_depth > 0
    }

    /// Replaces an operand on the stack by an address, if one is a load, and gives the opcode for that.
    fn fold_load(&mut self, info: &InstInfo, base: usize, found: &Match) -> Option<Opcode> {
        for &(position, opcode) in info.memory_forms {
            let OperandInfo::Reg(operand) = info.operands[usize::from(position)] else { continue };
            let index = base + usize::from(position);
            let mut address = self.in_memory(self.buffers.stack[index], operand.bits, found);
            if address.is_none() && info.traits & (Traits::COMMUTATIVE | Traits::INVERTS) == Traits::COMMUTATIVE {
                address = self.in_memory(self.buffers.stack[index - 1], operand.bits, found);
                self.buffers.stack.swap(index, index - usize::from(address.is_some()));
            }
            if let Some(address) = address {
                let end = self.buffers.stack.len();
                self.run(address, Table::FirstCompound as usize + usize::from(ADDRESS), true);
                self.buffers.stack[index + 1..].rotate_left(end - index - 1);
                self.buffers.stack.remove(index);
                return Some(opcode);
            }
        }
        None
    }

    /// For a call through a pointer that is loaded just before: the form that reads memory, and its address.
    pub(super) fn callee_in_memory(&mut self, opcode: Opcode, callee: Value) -> Option<(Opcode, Templates)> {
        let (isa, base) = (self.graph.facts.isa, self.buffers.stack.len());
        self.buffers.stack.push(Item::Node(callee, self.graph[callee].op == Op::LOAD));
        let found = Match::selecting(self.graph, self.position, self.position);
        let folded = self.fold_load(isa.inst(opcode), base, &found);
        let result = folded.map(|opcode| (opcode, isa.inst(opcode).operands)).map(|(opcode, infos)| {
            self.ready_uses(infos, base);
            let operand = |(info, &item): (&OperandInfo, &Item)| used_operand(info, item);
            (opcode, infos.iter().zip(&self.buffers.stack[base..]).map(operand).collect())
        });
        self.buffers.stack.truncate(base);
        result
    }

    /// Whether the address that starts here on the stack has an offset that could overflow once a slot's is added.
    fn has_far_offset(&self, start: usize) -> bool {
        let offset = self.buffers.stack[start + self.graph.facts.address_fields - 1];
        matches!(offset, Item::Ready(Operand::Imm(offset)) if offset.unsigned_abs() > MAX_SLOT_OFFSET)
    }

    /// Puts the nodes among an instruction's operands in registers.
    #[inline]
    fn ready_uses(&mut self, operands: &[OperandInfo], base: usize) {
        let mut tied = usize::MAX;
        for (position, operand) in operands.iter().enumerate() {
            let OperandInfo::Reg(operand) = operand else { continue };
            if let Constraint::Tied(source) = operand.constraint {
                tied = source.into();
            }
            if let Item::Node(value, _) = self.buffers.stack[base + position] {
                let is_moved = position == tied || matches!(operand.constraint, Constraint::Fixed(_));
                self.buffers.stack[base + position] = match self.graph[value] {
                    node if node.op == Op::SLOT && operand.is_base && !self.has_far_offset(base + position) => {
                        Item::Ready(Operand::Slot(node.slot()))
                    }
                    _ => Item::Register(self.operand_register(value, !is_moved)),
                };
            }
        }
    }

    fn emit(&mut self, mut opcode: Opcode, found: &Match) {
        let isa = self.graph.facts.isa;
        opcode = self.graph.upgraded(opcode);
        let base = self.buffers.stack.len() - isa.inst(opcode).operands.len();
        opcode = self.fold_load(isa.inst(opcode), base, found).unwrap_or(opcode);
        let info = isa.inst(opcode);
        // Leaves are made first, since they add operands of their own.
        self.ready_uses(info.operands, base);
        let start = self.function.operands.len();
        for (position, operand) in info.operands.iter().enumerate() {
            let operand = match (operand, self.buffers.stack[base + position]) {
                (OperandInfo::Reg(info), _) if info.role.is_def() => {
                    let register =
                        self.new_register(VRegData { class: info.class, bytes: (info.bits / 8).max(4) as u8 });
                    self.buffers.outputs.push(register);
                    Operand::register(register, info.role, info.constraint)
                }
                (info, item) => used_operand(info, item),
            };
            self.function.operands.push(operand);
        }
        self.buffers.stack.truncate(base);
        let (operands, origin) =
            (Span::new(start, self.function.operands.len()), self.graph.infos[self.position.index()].origin);
        self.buffers.group.push(dagr_machine::Inst { opcode, operands, origin });
    }
}
