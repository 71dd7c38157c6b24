//! Scheduling, which puts the selected instructions in source order. The same loop does local machine CSE, and removes
//! redundant extensions.
//!
//! An instruction with two results is two projections in the graph, such as a sum and its overflow, or a quotient and
//! its remainder. Each selects the whole instruction, and CSE merges the copies, as it does those of a comparison.
//! Each word of a carry chain selects the whole chain below it, and those copies are merged too.

use cranelift_entity::EntityRef;
use dagr_ir::refill;
use dagr_machine::{Block, Function, Inst, InstInfo, Isa, Operand, OperandInfo, RegOperand, Span, Traits, Upper};
use smallvec::SmallVec;

use super::Selector;
use crate::graph::Graph;

/// How many instructions back an equal one is looked for.
const WINDOW: usize = 8;
/// How many addresses and large constants are remembered beyond that.
const MAX_LEAVES: usize = 12;

impl Selector {
    /// Puts the instructions that [`select`](Self::select) has made in the function's blocks.
    pub fn schedule(&mut self, graph: &Graph, function: &mut Function) {
        refill(&mut self.uppers, function.vregs.len(), Upper { zero_from: u8::MAX, sign_from: u8::MAX });
        let mut scheduler = Scheduler {
            selector: self,
            function,
            isa: graph.facts.isa,
            barrier: 0,
            flags_writer: None,
            deferred: SmallVec::new(),
            leaves: SmallVec::new(),
        };
        for block in scheduler.function.blocks.keys() {
            let data = &graph.blocks[block];
            let continues_previous = data.dominator.is_some_and(|dominator| dominator.index() + 1 == block.index());
            if !continues_previous || data.has_back_edge {
                scheduler.leaves.clear();
            }
            scheduler.schedule_block(block, graph.options.optimize);
        }
        for register in &mut function.edge_values {
            *register = self.resolve_alias(*register);
        }
        self.fold_shared_loads(graph, function);
    }
}

struct Scheduler<'a> {
    selector: &'a mut Selector,
    function: &'a mut Function,
    isa: &'a Isa,
    /// No instruction before this one is reused.
    barrier: usize,
    /// The instruction of this block that has set the flags as they are now.
    flags_writer: Option<usize>,
    /// Instructions whose results are reused but whose flags have been overwritten, each with the index of its equal.
    /// They are needed after all if a new instruction reads the flags.
    deferred: SmallVec<[(Inst, usize); 4]>,
    /// The latest instructions that made a costly leaf, on the only path to here and with no call since.
    leaves: SmallVec<[Inst; MAX_LEAVES]>,
}

/// Whether an instruction's results depend only on its operands and on a carry, and it does nothing else.
#[inline]
fn is_pure(traits: Traits) -> bool {
    let impure = Traits::STORES | Traits::EFFECT | Traits::CALL | Traits::TERMINATOR;
    let only_reads_flags = traits.contains(Traits::READS_FLAGS) && !traits.contains(Traits::WRITES_FLAGS);
    let reads_changing_memory = traits.contains(Traits::LOADS) && !traits.contains(Traits::REMATERIALIZABLE);
    !traits.intersects(impure) && !only_reads_flags && !reads_changing_memory
}

impl Scheduler<'_> {
    #[inline]
    fn schedule_block(&mut self, block: Block, optimize: bool) {
        let reversed = self.function.blocks[block].insts;
        let start = self.function.insts.len();
        self.barrier = start;
        self.flags_writer = None;
        self.deferred.clear();
        for index in reversed.range().rev() {
            let inst = self.selector.reversed[index];
            let info = self.isa.inst(inst.opcode);
            let traits = info.traits;
            self.resolve_operands(inst, info);
            if optimize && is_pure(traits) {
                if self.reuse_equal(inst, traits) || traits.contains(Traits::REMATERIALIZABLE) && self.reuse_leaf(inst)
                {
                    continue;
                }
                if traits.intersects(Traits::ZERO_EXTENDS | Traits::SIGN_EXTENDS) && self.remove_extension(inst) {
                    continue;
                }
            }
            self.append(inst, traits);
        }
        self.function.blocks[block].insts = Span::new(start, self.function.insts.len());
    }

    #[inline]
    fn traits(&self, inst: Inst) -> Traits {
        self.isa.inst(inst.opcode).traits
    }

    #[inline]
    fn append(&mut self, inst: Inst, traits: Traits) {
        if traits.contains(Traits::READS_FLAGS) && !self.deferred.is_empty() {
            self.function.insts.extend(self.deferred.drain(..).map(|(inst, _)| inst));
            self.flags_writer = Some(self.function.insts.len() - 1);
        }
        if traits.intersects(Traits::WRITES_FLAGS | Traits::CALL) {
            self.deferred.clear();
            self.flags_writer = Some(self.function.insts.len());
        }
        self.function.insts.push(inst);
        let is_call = traits.contains(Traits::CALL);
        if is_call {
            self.function.frame.makes_calls = true;
        }
        // Past a call it is cheaper to compute again, and an effect other than a store may move the stack.
        if is_call || traits.contains(Traits::EFFECT) && !traits.contains(Traits::STORES) {
            self.barrier = self.function.insts.len();
            self.leaves.clear();
        }
    }

    /// Replaces aliases among the uses, and records what is known of the upper bits of the definitions.
    #[inline]
    fn resolve_operands(&mut self, inst: Inst, info: &InstInfo) {
        for (position, operand) in self.function.operands[inst.operands.range()].iter_mut().enumerate() {
            let Operand::Reg(RegOperand { reg, role, .. }) = operand else { continue };
            let Some(register) = reg.as_virtual() else { continue };
            if !role.is_def() {
                *reg = self.selector.resolve_alias(register).into();
            } else if let Some(OperandInfo::Reg(result)) = info.operands.get(position) {
                self.selector.uppers[register.index()] = result.upper;
            }
        }
        let bounds = info.length_bounds;
        if bounds != [0; 2] {
            self.bound_length(inst, bounds);
        }
    }

    /// Records that a result has leading zeros because its operands do.
    fn bound_length(&mut self, inst: Inst, bounds: [u8; 2]) {
        let operands = self.function.operands_of(inst);
        let Some(result) = operands[0].defined() else { return };
        let uppers = &mut self.selector.uppers;
        for mut set in bounds.into_iter().filter(|&set| set != 0) {
            let mut longest = 0;
            while set != 0 {
                let length = match operands[set.trailing_zeros() as usize] {
                    Operand::None => 0,
                    Operand::Imm(number) => (i64::BITS - number.leading_zeros()) as u8,
                    other => other.used().map_or(u8::MAX, |register| uppers[register.index()].zero_from),
                };
                longest = longest.max(length);
                set &= set - 1;
            }
            let zero_from = &mut uppers[result.index()].zero_from;
            *zero_from = longest.min(*zero_from);
        }
    }

    /// Gives an instruction's users the results of an equal one, if it can.
    #[inline]
    fn reuse_equal(&mut self, inst: Inst, traits: Traits) -> bool {
        let Some(index) = self.find_equal(inst) else { return false };
        let reads_flags = traits.contains(Traits::READS_FLAGS);
        if reads_flags && !self.would_read_same_flags(index) {
            return false;
        }
        if self.function.insts[index].opcode != inst.opcode {
            self.function.insts[index].opcode = inst.opcode;
            self.flags_writer = Some(index);
        }
        if traits.contains(Traits::WRITES_FLAGS) {
            let has_lost_flags = self.flags_writer != Some(index);
            if !has_lost_flags || !reads_flags {
                self.deferred.clear();
            }
            if has_lost_flags {
                self.deferred.push((inst, index));
            }
        }
        let equal = self.function.insts[index];
        for (&own, &other) in self.function.operands_of(inst).iter().zip(self.function.operands_of(equal)) {
            if let (Some(own), Some(other)) = (own.defined(), other.defined()) {
                self.selector.aliases[own.index()] = other.into();
            }
        }
        true
    }

    /// The same for an address or a large constant, which it remembers if it is new. The allocator can make it again.
    fn reuse_leaf(&mut self, inst: Inst) -> bool {
        let operands = self.function.operands_of(inst);
        let is_costly = |operand: &Operand| match *operand {
            Operand::Imm(number) => i32::try_from(number).is_err() && u32::try_from(number).is_err(),
            other => matches!(other, Operand::Symbol(_)),
        };
        let Some(own) = operands[0].defined() else { return false };
        if !operands.iter().any(is_costly) || self.traits(inst).contains(Traits::WRITES_FLAGS) {
            return false;
        }
        let is_equal = |other: &&Inst| other.opcode == inst.opcode && self.have_same_inputs(**other, inst);
        if let Some(&equal) = self.leaves.iter().find(is_equal) {
            self.selector.aliases[own.index()] = self.function.operands_of(equal)[0].defined().into();
            return true;
        }
        if self.leaves.len() == MAX_LEAVES {
            self.leaves.remove(0);
        }
        self.leaves.push(inst);
        false
    }

    /// A recent instruction with the same results. It may be the variant that leaves the flags alone, which can be made
    /// to set them if nothing since has to do with them.
    #[inline]
    fn find_equal(&self, inst: Inst) -> Option<usize> {
        let insts = &self.function.insts;
        let without_flags = self.isa.inst(inst.opcode).plain;
        let ignores_flags = |&other: &Inst| !self.traits(other).intersects(Traits::READS_FLAGS | Traits::WRITES_FLAGS);
        let first = self.barrier.max(insts.len().saturating_sub(WINDOW));
        (first..insts.len()).rev().find(|&index| {
            let opcode = insts[index].opcode;
            let is_same_operation =
                opcode == inst.opcode || Some(opcode) == without_flags && insts[index..].iter().all(ignores_flags);
            is_same_operation && (self.have_same_inputs(insts[index], inst) || self.are_commuted(insts[index], inst))
        })
    }

    fn have_same_inputs(&self, a: Inst, b: Inst) -> bool {
        let function = &*self.function;
        let defined_class = |operand: Operand| operand.defined().map(|register| function.vregs[register].class);
        let mut pairs = function.operands_of(a).iter().zip(function.operands_of(b));
        pairs.all(|(&a, &b)| a == b || defined_class(a).is_some() && defined_class(a) == defined_class(b))
    }

    fn are_commuted(&self, a: Inst, b: Inst) -> bool {
        if !self.traits(a).contains(Traits::COMMUTATIVE) {
            return false;
        }
        let (&[_, a_left, a_right], &[_, b_left, b_right]) =
            (self.function.operands_of(a), self.function.operands_of(b))
        else {
            return false;
        };
        a_left == b_right && a_right == b_left
    }

    /// Whether the next instruction would read the flags that the one at `reader` has read.
    fn would_read_same_flags(&self, reader: usize) -> bool {
        let Some(&(_, writer)) = self.deferred.last() else { return false };
        let writes_flags = |&inst: &Inst| self.traits(inst).contains(Traits::WRITES_FLAGS);
        writer < reader && !self.function.insts[writer + 1..reader].iter().any(writes_flags)
    }

    /// Drops an extension of a register that is extended already, and says whether it has.
    fn remove_extension(&mut self, inst: Inst) -> bool {
        let info = self.isa.inst(inst.opcode);
        let [_, OperandInfo::Reg(source)] = info.operands else { return false };
        let &[to, Operand::Reg(from)] = self.function.operands_of(inst) else { return false };
        let (Some(to), Some(from)) = (to.defined(), from.reg.as_virtual()) else { return false };
        let Upper { zero_from, sign_from } = self.selector.uppers[from.index()];
        let extended_from = if info.traits.contains(Traits::SIGN_EXTENDS) {
            // What is zero-extended from some width is sign-extended from one bit more.
            sign_from.min(zero_from.saturating_add(1))
        } else {
            zero_from
        };
        if u16::from(extended_from) > source.bits {
            return false;
        }
        self.selector.aliases[to.index()] = from.into();
        true
    }
}
