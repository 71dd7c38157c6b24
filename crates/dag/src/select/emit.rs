//! Runs the actions of selection rules, which push operands on a stack and emit instructions that take them off it.

use cranelift_entity::EntityRef;
use dagr_machine::{
    Constraint, Inst, MAX_SLOT_OFFSET, Opcode, Operand, OperandInfo, Reference, Span, VReg, VRegData, Via,
};

use super::Pass;

use crate::graph::{Node, Op, Value};
use crate::matcher::{Accepted, Match, ROOT, candidates};
use crate::tables::{Action, Table};

/// The links of a carry chain nest, and each may be selected again for every later one. This keeps that linear.
const MAX_COMPOUND_DEPTH: u32 = 8;

/// An operand that waits for its instruction.
#[derive(Clone, Copy)]
pub(super) enum Item {
    /// With `may_fold`, the instruction may read it from memory.
    Node {
        value: Value,
        may_fold: bool,
    },
    Register(VReg),
    Ready(Operand),
}

/// The operand for a use. A node must have been put in a register.
#[inline]
pub(super) fn used_operand(info: &OperandInfo, item: Item) -> Operand {
    match (info, item) {
        (OperandInfo::Reg(info), Item::Register(register)) => Operand::register(register, info.role, info.constraint),
        (_, Item::Ready(operand)) => operand,
        _ => unreachable!("an instruction's operands fit it"),
    }
}

/// Whether all that is left of a rule is to give the output with this index as its result.
#[inline]
fn ends_with_output(actions: &[Action], output: usize) -> bool {
    matches!(*actions, [Action::Output { index }, Action::Finish, ..] if usize::from(index) == output)
}

impl Pass<'_> {
    #[inline]
    fn origin(&self) -> u32 {
        self.graph.info(self.position).origin
    }

    /// Emits an instruction whose operands are complete.
    pub(super) fn push(&mut self, opcode: Opcode, operands: &[Operand]) {
        let inst = self.function.make(opcode, operands, self.origin());
        self.buffers.group.push(inst);
    }

    /// Emits the instructions for a node, and gives the register with its value if it has one.
    pub(super) fn apply_rule(&mut self, value: Value) -> Option<VReg> {
        let base = self.buffers.stack.len();
        self.run_table(value, Table::Select as usize, false);
        if self.buffers.stack.len() <= base {
            return None;
        }
        match self.buffers.stack.pop()? {
            Item::Register(register) => Some(register),
            Item::Node { value, .. } => Some(self.operand_register(value, false)),
            Item::Ready(_) => unreachable!("a value is in a register"),
        }
    }

    /// Matches a node as a compound operand, such as an addressing mode, and leaves that one's fields on the stack.
    #[inline]
    pub(super) fn select_compound(&mut self, value: Value, compound: u8, is_shared: bool) {
        self.compound_depth += 1;
        self.run_table(value, Table::FirstCompound as usize + usize::from(compound), is_shared);
        self.compound_depth -= 1;
    }

    /// Applies the first rule of a table that matches, and leaves the result on the stack.
    fn run_table(&mut self, root: Value, table: usize, is_shared: bool) {
        let node = self.graph[root];
        let tables = self.graph.tables;
        let mut found = Match::selecting(self.graph, self.position);
        found.set(ROOT, root);
        // Form zero has only the rules that take any node as it is, in a register.
        let may_fold = table == Table::Select as usize
            || root == self.position
            || self.compound_depth <= MAX_COMPOUND_DEPTH && found.can_fold(self.graph, root) && !self.is_live_sum(root);
        let form = if may_fold { node.form.into() } else { 0 };
        let candidates = candidates(self.graph, &node, tables.forms[form].entries[table]);
        let Some(Accepted { rule, first_action }) = found.run(self.graph, &node, candidates) else {
            unreachable!("no rule selects `{}`", self.graph.op_info(node.op).name);
        };
        self.rewrites.note(rule, self.origin());
        found.is_shared = is_shared;
        found.note_sharing(self.graph, root);

        let first_output = self.buffers.outputs.len();
        let mut actions = &tables.actions[first_action..];
        while let Some(&action) = actions.split_off_first() {
            let item = match action {
                Action::Blank => Item::Ready(Operand::None),
                Action::Value { slot, is_only_use } => {
                    let value = found.get(slot);
                    Item::Node {
                        value,
                        may_fold: is_only_use && !found.is_shared && self.is_reached_once(&node, value),
                    }
                }
                Action::Output { index } => Item::Register(self.buffers.outputs[first_output + usize::from(index)]),
                Action::Immediate { formula } => Item::Ready(Operand::Imm(found.evaluate(self.graph, formula) as i64)),
                Action::Acquires => Item::Ready(Operand::Imm(node.access.acquires().into())),
                Action::Releases => Item::Ready(Operand::Imm(node.access.releases().into())),
                Action::Symbol { slot } => Item::Ready(Operand::Symbol(self.graph[found.get(slot)].reference())),
                Action::Pooled { slot, bytes } => {
                    Item::Ready(Operand::Symbol(self.pool(found.get(slot), bytes.into())))
                }
                Action::Convert { slot, compound } => {
                    self.select_compound(found.get(slot), compound, found.is_shared);
                    continue;
                }
                Action::Emit { opcode } => {
                    let gives_result = table == Table::Select as usize
                        && root == self.position
                        && ends_with_output(actions, self.buffers.outputs.len() - first_output);
                    let wanted = if gives_result { self.buffers.registers[root.index()].expand() } else { None };
                    self.emit(opcode, &found, wanted);
                    continue;
                }
                _ => break,
            };
            self.buffers.stack.push(item);
        }
        self.buffers.outputs.truncate(first_output);
    }

    /// Whether a node is a sum from an earlier block that the rest of this one needs in a register. To fold it would
    /// keep its operands alive as well.
    #[inline]
    fn is_live_sum(&self, value: Value) -> bool {
        let here = self.graph.info(self.position).block;
        self.graph[value].op == Op::ADD
            && self.graph.info(value).block != here
            && self.buffers.askers.get(value.index()) == Some(&here.into())
    }

    /// Whether no node between the root of a pattern and one of its leaves has another user.
    #[inline]
    fn is_reached_once(&self, root: &Node, value: Value) -> bool {
        let is_unshared = |&operand: &Value| self.graph.info(operand).uses <= 1 || self.graph[operand].arity == 0;
        root.operands().contains(&value) || root.operands().iter().all(is_unshared)
    }

    /// Puts the first bytes of a constant in the constant pool.
    pub(super) fn pool(&mut self, constant: Value, bytes: u32) -> Reference {
        let node = &self.graph[constant];
        let contents = match self.graph.constant_bytes(constant) {
            Some(lanes) => lanes,
            None => self.graph.bytes_in_memory(node.ty, node.bits()),
        };
        Reference::new(self.function.constants.add(&contents[..bytes as usize]), Via::Direct)
    }

    /// Whether the address that starts here on the stack has an offset that could overflow once a slot's is added.
    fn has_far_offset(&self, start: usize) -> bool {
        let offset = self.buffers.stack[start + self.graph.facts.address_fields - 1];
        matches!(offset, Item::Ready(Operand::Imm(offset)) if offset.unsigned_abs() > MAX_SLOT_OFFSET)
    }

    /// Puts the nodes among an instruction's operands in registers. The operands start at `base` on the stack.
    #[inline]
    pub(super) fn materialize_uses(&mut self, operands: &[OperandInfo], base: usize) {
        let mut tied = None;
        for (position, operand) in operands.iter().enumerate() {
            let OperandInfo::Reg(operand) = operand else { continue };
            if let Constraint::Tied(source) = operand.constraint {
                tied = Some(usize::from(source));
            }
            let index = base + position;
            let Item::Node { value, .. } = self.buffers.stack[index] else { continue };
            let node = &self.graph[value];
            self.buffers.stack[index] = if node.op == Op::SLOT && operand.is_base && !self.has_far_offset(index) {
                Item::Ready(Operand::Slot(node.slot()))
            } else if operand.takes_zero && node.op == Op::CONST && node.bits() == 0 {
                Item::Ready(Operand::None)
            } else {
                // A leaf that would have to be copied anyway is better made on the spot.
                let needs_copy = tied == Some(position) || matches!(operand.constraint, Constraint::Fixed(_));
                Item::Register(self.operand_register(value, !needs_copy))
            };
        }
    }

    /// Emits an instruction whose operands are at the top of the stack, and takes them off it.
    ///
    /// Its first result goes in the register `wanted`, if the users of a node have asked for one. That saves an alias.
    pub(super) fn emit(&mut self, opcode: Opcode, found: &Match, mut wanted: Option<VReg>) {
        let isa = self.graph.facts.isa;
        let opcode = self.graph.upgraded(opcode);
        let base = self.buffers.stack.len() - isa.inst(opcode).operands.len();
        let opcode = self.fold_load(isa.inst(opcode), base, found).unwrap_or(opcode);
        let infos = isa.inst(opcode).operands;
        // Leaves are made first, since they add operands of their own.
        self.materialize_uses(infos, base);
        let start = self.function.operands.len();
        for (position, info) in infos.iter().enumerate() {
            let operand = match info {
                OperandInfo::Reg(info) if info.role.is_def() => {
                    let data = VRegData { class: info.class, bytes: (info.bits / 8).max(4) as u8 };
                    let register = match wanted.take() {
                        Some(register) => self.redefine_register(register, data),
                        None => self.new_register(data),
                    };
                    self.buffers.outputs.push(register);
                    Operand::register(register, info.role, info.constraint)
                }
                _ => used_operand(info, self.buffers.stack[base + position]),
            };
            self.function.operands.push(operand);
        }
        self.buffers.stack.truncate(base);
        let operands = Span::new(start, self.function.operands.len());
        self.buffers.group.push(Inst { opcode, operands, origin: self.origin() });
    }
}
