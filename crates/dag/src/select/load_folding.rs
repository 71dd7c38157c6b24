//! Load folding: any operand that an instruction can take from memory folds a load, or a constant, without a rule.

use dagr_machine::{InstInfo, Opcode, Operand, OperandInfo, Restrictions, Traits, invert_condition};

use super::Pass;
use super::emit::{Item, used_operand};
use crate::graph::{Node, Op, Templates, Value};
use crate::matcher::Match;

/// The compound operand for addresses is the first that a target declares.
const ADDRESS: u8 = 0;

/// Whether the instruction for a node may also give the result of another, which has the same operands.
fn has_twin(op: Op) -> bool {
    matches!(op, Op::ADD | Op::SUB | Op::MUL | Op::ADD_CARRYING | Op::SUB_BORROWING | Op::SDIV | Op::UDIV)
}

impl Pass<'_> {
    /// Replaces one of the operands from `base` on the stack by an address if it can, and gives the opcode for that.
    pub(super) fn fold_load(&mut self, info: &InstInfo, base: usize, found: &Match) -> Option<Opcode> {
        for &(position, opcode) in info.memory_forms {
            let OperandInfo::Reg(operand) = info.operands[usize::from(position)] else { continue };
            let index = base + usize::from(position);
            let mut address = self.foldable_address(self.buffers.stack[index], operand.bits, found);
            if address.is_none() && info.traits.contains(Traits::COMMUTATIVE) {
                address = self.foldable_address(self.buffers.stack[index - 1], operand.bits, found);
                if address.is_some() {
                    self.buffers.stack.swap(index, index - 1);
                    if info.traits.contains(Traits::INVERTS)
                        && let Some(Item::Ready(Operand::Imm(condition))) = self.buffers.stack.last_mut()
                    {
                        *condition = invert_condition(*condition);
                    }
                }
            }
            if let Some(address) = address {
                self.replace_by_address(index, address);
                return Some(opcode);
            }
        }
        None
    }

    /// Puts the fields of an address in the place of one item of the stack.
    fn replace_by_address(&mut self, index: usize, address: Value) {
        let later_items = self.buffers.stack.len() - index - 1;
        self.select_compound(address, ADDRESS, true);
        self.buffers.stack[index + 1..].rotate_left(later_items);
        self.buffers.stack.remove(index);
    }

    /// The address of memory that holds the low `bits` bits of an item, and may be read in its place.
    fn foldable_address(&mut self, item: Item, bits: u16, found: &Match) -> Option<Value> {
        let Item::Node { mut value, may_fold } = item else { return None };
        let graph = &*self.graph;
        if graph[value].op == Op::LOAD && graph.info(value).uses == 2 {
            let fits = graph[value].ty.is_int() && graph[value].ty.bits() == bits.into();
            if fits && graph.options.optimize && has_twin(graph[self.position].op) && found.can_fold(graph, value) {
                self.buffers.shared_loads.push(value);
            }
            return None;
        }
        if !may_fold {
            return None;
        }
        let mut has_one_use = graph.info(value).uses == 1;
        // These have the low bits of their operands.
        while matches!(graph[value].op, Op::VIEW | Op::FROM_SCALAR | Op::FREEZE) {
            value = graph[value].args[0];
            has_one_use &= graph.info(value).uses == 1;
        }
        let node = graph[value];
        let starts_with_operand =
            if graph.is_big_endian() { node.ty.bits() == bits.into() } else { node.ty.bits() >= bits.into() };
        if !starts_with_operand || !graph.options.optimize {
            return None;
        }
        match node.op {
            Op::LOAD if has_one_use && found.can_fold(graph, value) && self.is_aligned_enough(&node, bits) => {
                Some(node.address())
            }
            // These are cheaper to make than to load.
            Op::CONST if node.ty.is_int() || node.bits() == 0 || node.bits() == node.ty.mask() => None,
            Op::CONST | Op::CONSTANTS if !self.is_in_loop() => {
                let reference = self.pool(value, node.ty.bytes());
                let symbol = self.graph.leaf(Op::SYMBOL, self.graph.pointer_type, Node::reference_payload(reference));
                self.buffers.registers.resize(self.graph.nodes.len(), None.into());
                Some(symbol)
            }
            _ => None,
        }
    }

    /// A vector that is an operand in memory may have to be aligned.
    fn is_aligned_enough(&self, load: &Node, bits: u16) -> bool {
        bits <= 64
            || self
                .graph
                .facts
                .vector_registers
                .is_some_and(|vectors| self.graph.features.includes(vectors.reads_unaligned))
            || 8 * self.graph.alignment(load).bytes() >= bits.into()
    }

    fn is_in_loop(&self) -> bool {
        self.graph.blocks[self.graph.info(self.position).block].place.loop_depth > 0
    }

    /// For a call through a pointer that is loaded just before: the variant that reads memory, and its address.
    pub(super) fn fold_callee(&mut self, opcode: Opcode, callee: Value) -> Option<(Opcode, Templates)> {
        // A retpoline takes its target in a register.
        if self.function.restrictions.contains(Restrictions::NO_INDIRECT_CALLS) {
            return None;
        }
        let isa = self.graph.facts.isa;
        let base = self.buffers.stack.len();
        self.buffers.stack.push(Item::Node { value: callee, may_fold: self.graph[callee].op == Op::LOAD });
        let found = Match::selecting(self.graph, self.position);
        let Some(opcode) = self.fold_load(isa.inst(opcode), base, &found) else {
            self.buffers.stack.truncate(base);
            return None;
        };
        let infos = isa.inst(opcode).operands;
        self.materialize_uses(infos, base);
        let address = infos.iter().zip(self.buffers.stack.drain(base..)).map(|(info, item)| used_operand(info, item));
        Some((opcode, address.collect()))
    }
}
