//! Live-in sets by path exploration: walks up from each use of a value to its definition.
//!
//! There is no iteration to a fixed point, so the cost is the size of the answer.

use cranelift_entity::EntityRef;

use super::Liveness;
use crate::regalloc::operands::virtual_register;
use crate::regalloc::remat::is_rematerializable;
use crate::{Block, Constraint, Function, Isa, NONE, Traits, VReg};

impl Liveness {
    /// Notes where and how each value is defined, and in which other blocks it is used.
    pub(super) fn scan_forward(&mut self, function: &Function, isa: &Isa) {
        self.exposed_uses.clear();
        self.block_of_inst.clear();
        for (block, data) in &function.blocks {
            self.block_of_inst.resize(data.insts.end as usize, block);
            for param in function.params_of(block) {
                let info = &mut self.values[param.index()];
                info.def_block = block.as_u32();
                info.last_use_block = block.as_u32();
                info.source_param = param.as_u32();
            }
            for index in data.insts.range() {
                self.scan_inst(function, isa, block, index);
            }
            for &edge in function.edges_of(block) {
                for &arg in function.args_of(edge) {
                    self.note_use(arg, block);
                }
            }
        }
        let uses = self.exposed_uses.iter().map(|&(value, block)| (value.index(), block));
        self.exposed_uses_by_value.fill(self.values.len(), uses);
    }

    #[inline]
    fn scan_inst(&mut self, function: &Function, isa: &Isa, block: Block, index: usize) {
        let inst = function.insts[index];
        let operands = function.operands_of(inst);
        let mut source_param = NONE;
        let mut has_uses = false;
        // Backward, because definitions are listed first.
        for &operand in operands.iter().rev() {
            let Some((value, operand)) = virtual_register(operand) else { continue };
            if !operand.role.is_def() {
                self.note_use(value, block);
                source_param = source_param.min(self.values[value.index()].source_param);
                has_uses = true;
                continue;
            }
            let is_unconstrained = match operand.constraint {
                Constraint::Class(_) => true,
                Constraint::Fixed(_) => false,
                Constraint::Tied(_) if isa.inst(inst.opcode).traits.contains(Traits::ABSORBS_COPY) => true,
                Constraint::Tied(position) => virtual_register(operands[usize::from(position)])
                    .is_some_and(|(source, _)| self.values[source.index()].is_unconstrained),
            };
            let info = &mut self.values[value.index()];
            info.def_block = block.as_u32();
            info.last_use_block = block.as_u32();
            info.def_inst = index as u32;
            info.is_unconstrained = is_unconstrained;
            if let Constraint::Fixed(register) = operand.constraint {
                info.defined_in = Some(register);
            }
            if let Constraint::Tied(position) = operand.constraint {
                info.source_param = source_param;
                info.tied_source = operands[usize::from(position)].used().map_or(NONE, VReg::as_u32);
            } else if !has_uses && is_rematerializable(function, isa, inst) {
                info.remat = index as u32;
            }
        }
    }

    #[inline]
    fn note_use(&mut self, value: VReg, block: Block) {
        let info = &mut self.values[value.index()];
        assert!(info.def_block != NONE, "{value} is used before it is defined");
        if info.last_use_block != block.as_u32() {
            info.last_use_block = block.as_u32();
            self.exposed_uses.push((value, block));
        }
    }

    /// `None` if that takes more steps than the budget.
    pub(super) fn find_live_in(&mut self, mut budget: usize) -> Option<()> {
        for index in 0..self.exposed_uses.len() {
            let (value, _) = self.exposed_uses[index];
            // The field has done its job, and now tells whether the value is still to be walked.
            let info = &mut self.values[value.index()];
            if info.last_use_block != NONE {
                info.last_use_block = NONE;
                budget = self.walk_up(value, budget)?;
            }
        }
        let pairs = self.live_in_pairs.iter().map(|&(block, value)| (block.index(), value));
        self.live_in.fill(self.visited_by.len(), pairs);
        Some(())
    }

    /// Makes the value live into each block between its definition and its uses. Gives what is left of the budget.
    #[inline]
    fn walk_up(&mut self, value: VReg, mut budget: usize) -> Option<usize> {
        self.stack.clear();
        self.visited_by[self.values[value.index()].def_block as usize] = value.as_u32();
        let mut blocks = self.exposed_uses_by_value.of(value.index());
        loop {
            budget = budget.checked_sub(blocks.len())?;
            for &block in blocks {
                let visitor = &mut self.visited_by[block.index()];
                if *visitor != value.as_u32() {
                    *visitor = value.as_u32();
                    self.live_in_pairs.push((block, value));
                    self.stack.push(block);
                }
            }
            let Some(block) = self.stack.pop() else { return Some(budget) };
            blocks = self.predecessors.of(block.index());
        }
    }

    /// The values that are live in many blocks and used in few, and that can be pre-spilled.
    pub(super) fn find_costly_values(&mut self, function: &Function, steps_per_use: usize) -> Vec<VReg> {
        self.visited_by.fill(NONE);
        let mut costly = Vec::new();
        for value in function.vregs.keys() {
            let uses = self.exposed_uses_by_value.of(value.index()).len();
            self.live_in_pairs.clear();
            if uses == 0 || self.walk_up(value, steps_per_use * uses).is_some() {
                continue;
            }
            // What a terminator defines cannot be stored in its block.
            let terminator = function.terminator(Block::from_u32(self.values[value.index()].def_block));
            if function.operands_of(terminator).iter().all(|operand| operand.defined() != Some(value)) {
                costly.push(value);
            }
        }
        costly
    }
}
