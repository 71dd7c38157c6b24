//! Rewrites the instructions of a block, with the moves that fixed and tied operands and split points need.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::{Rewrite, SplitPoint};
use crate::regalloc::operands::{SECOND_SOURCE, fits_slot, repeats_tied_source, virtual_register};
use crate::regalloc::parallel_moves::Location;
use crate::regalloc::point::{CLOBBER, DEF, GAP, POINTS_PER_INST, Point, USE, first_point};
use crate::{Block, Constraint, Inst, NONE, Opcode, Operand, PReg, RegOperand, Role, Span, VReg};

/// A bundle that an instruction defines, and the register that it writes.
#[derive(Clone, Copy)]
struct Definition {
    bundle: u32,
    register: PReg,
}

/// The definitions of one instruction that need more than a register written into them.
#[derive(Default)]
struct Definitions {
    /// Each with the position of the use that it is tied to.
    tied: SmallVec<[(u8, Definition); 2]>,
    /// Those that may have to be moved or spilled after the instruction.
    to_move: SmallVec<[Definition; 4]>,
    /// The result is rematerialized wherever it is needed, so the instruction can go.
    is_dead: bool,
}

impl Rewrite<'_> {
    pub(super) fn rewrite_block(&mut self, block: Block) {
        let start = self.buffers.out.len();
        let insts = self.function.blocks[block].insts;
        self.resolve_edge_into(block);
        for index in insts.range() {
            let inst = self.function.insts[index];
            let gap = first_point(index);
            while let Some(SplitPoint { point, bundle }) = self.next_split_point(gap + GAP) {
                self.add_transfer(bundle, point - 1, point);
            }
            self.flush_moves(gap.saturating_sub(1), gap, inst.origin);

            let has_split_point = self.buffers.split_points.last().is_some_and(|split| split.point <= gap + CLOBBER);
            let mut is_needed = true;
            if has_split_point || !self.try_rewrite_in_place(inst) {
                is_needed = self.rewrite_inst(inst, gap, index + 1 == insts.end as usize);
            }
            if inst.opcode == Opcode::JUMP {
                self.resolve_edge(block, self.function.edges_of(block)[0]);
            }
            self.buffers.new_indices.push(self.buffers.out.len() as u32);
            if is_needed {
                self.buffers.out.push(inst);
            }
        }
        self.buffers.block_insts.push(Span::new(start, self.buffers.out.len()));
    }

    /// Most instructions need no move: each value has one register for all its life, and that meets its constraint.
    /// This changes nothing in any other.
    #[inline]
    fn try_rewrite_in_place(&mut self, inst: Inst) -> bool {
        let operands = &mut self.function.operands[inst.operands.range()];
        let registers = &self.buffers.lifelong_registers[..];
        for &operand in &*operands {
            let Some((value, operand)) = virtual_register(operand) else { continue };
            let Some(register) = registers[value.index()] else { return false };
            let meets_constraint = match operand.constraint {
                Constraint::Class(_) => true,
                Constraint::Fixed(fixed) => register == fixed,
                Constraint::Tied(source) => {
                    operands[usize::from(source)].used().is_some_and(|used| registers[used.index()] == Some(register))
                }
            };
            if !meets_constraint {
                return false;
            }
        }
        for operand in operands {
            if let Operand::Reg(RegOperand { reg, .. }) = operand
                && let Some(register) = reg.as_virtual().and_then(|value| registers[value.index()])
            {
                *reg = register.into();
            }
        }
        true
    }

    #[inline]
    fn next_split_point(&mut self, up_to: Point) -> Option<SplitPoint> {
        self.buffers.split_points.pop_if(|split| split.point <= up_to)
    }

    /// Emits the moves before the instruction, and leaves those after it pending. Tells whether it is still needed.
    #[inline(never)]
    fn rewrite_inst(&mut self, inst: Inst, gap: Point, is_terminator: bool) -> bool {
        let mut definitions = Definitions::default();
        let folded = if self.has_splits { self.find_foldable_reload(inst, gap) } else { None };
        let repeats_source = repeats_tied_source(self.isa.inst(inst.opcode), self.function.operands_of(inst));
        for (position, index) in inst.operands.range().enumerate() {
            if repeats_source && position == SECOND_SOURCE {
                self.function.operands[index] = self.function.operands[index - 1];
                continue;
            }
            let Some((value, operand)) = virtual_register(self.function.operands[index]) else { continue };
            let bundle = self.bundles.of_value[value.index()];
            if folded == Some(position) {
                self.cancel_split_point(SplitPoint { point: gap + USE, bundle });
                self.function.operands[index] = Operand::Spilled(self.spill_slot(bundle));
            } else if !operand.role.is_def() {
                self.function.operands[index] = self.rewrite_use(bundle, operand, position, gap, &definitions);
            } else if let Some(register) = self.rewrite_def(bundle, operand, gap, is_terminator, &mut definitions) {
                self.function.operands[index] = in_register(operand, register);
            } else {
                definitions.is_dead = true;
            }
        }

        // A value that leaves its register during the instruction is spilled before it.
        while let Some(SplitPoint { point, bundle }) = self.next_split_point(gap + CLOBBER) {
            if definitions.tied.iter().all(|(_, tied)| tied.bundle != bundle) {
                self.add_transfer(bundle, gap + GAP, point);
            }
        }
        self.flush_moves(gap + GAP, gap + USE, inst.origin);

        let next_gap = gap + POINTS_PER_INST;
        for &Definition { bundle, register } in &definitions.to_move {
            if self.bundles.is_live(bundle, next_gap) {
                // The definition takes the value to its next location, so no transfer is left to make there.
                self.cancel_split_point(SplitPoint { point: next_gap, bundle });
                self.add_definition(bundle, Location::Register(register), next_gap);
            }
        }
        !definitions.is_dead
    }

    /// Assignment counts only on an instruction's first memory form. If that is not taken, this gives the position of
    /// another operand that has one, and that would be reloaded for this use alone.
    fn find_foldable_reload(&self, inst: Inst, gap: Point) -> Option<usize> {
        let info = self.isa.inst(inst.opcode);
        let &[(first, _), (second, _), ..] = info.memory_forms else { return None };
        let operands = self.function.operands_of(inst);
        let (value, operand) = virtual_register(operands[usize::from(second)])?;
        let bundle_of = |value: VReg| self.bundles.of_value[value.index()];
        let bundle = bundle_of(value);
        let is_in_register = |bundle, point| self.bundles.register_at(bundle, gap + point).is_some();
        let other = bundle_of(operands[usize::from(first)].used()?);
        let uses = operands.iter().filter_map(|operand| operand.used()).filter(|&used| bundle_of(used) == bundle);
        let is_foldable = !is_in_register(bundle, GAP)
            && !is_in_register(bundle, CLOBBER)
            && is_in_register(other, USE)
            && !self.bundles.list[bundle as usize].is_rematerialized()
            && operand.role == Role::Use
            && operands.iter().all(|operand| operand.defined().is_none())
            && uses.count() == 1
            && fits_slot(self.function, self.isa, info, second.into(), value, self.liveness.is_big_endian);
        is_foldable.then_some(second.into())
    }

    /// Gives the register that the instruction writes, if the value needs one here.
    #[inline]
    fn rewrite_def(
        &self,
        bundle: u32,
        operand: RegOperand,
        gap: Point,
        is_terminator: bool,
        definitions: &mut Definitions,
    ) -> Option<PReg> {
        let (register, is_fixed) = match operand.constraint {
            Constraint::Fixed(register) => (register, true),
            _ => (self.bundles.register_at(bundle, gap + DEF)?, false),
        };
        let definition = Definition { bundle, register };
        if let Constraint::Tied(source) = operand.constraint {
            definitions.tied.push((source, definition));
        }
        if !is_terminator && bundle != NONE && (is_fixed || self.bundles.list[bundle as usize].is_split) {
            definitions.to_move.push(definition);
        }
        Some(register)
    }

    #[inline]
    fn rewrite_use(
        &mut self,
        bundle: u32,
        operand: RegOperand,
        position: usize,
        gap: Point,
        definitions: &Definitions,
    ) -> Operand {
        let required = match operand.constraint {
            Constraint::Fixed(register) => Some(register),
            _ => {
                let tied = definitions.tied.iter().find(|&&(source, _)| usize::from(source) == position);
                tied.map(|(_, definition)| definition.register)
            }
        };
        if let Some(register) = required {
            let from = self.location_at(bundle, gap + GAP);
            self.add_move(bundle, from, Location::Register(register));
            return in_register(operand, register);
        }
        match self.bundles.register_at(bundle, gap + USE) {
            Some(register) => in_register(operand, register),
            None => Operand::Spilled(self.spill_slot(bundle)),
        }
    }

    /// Removes a split point, if it is among those that come next.
    fn cancel_split_point(&mut self, cancelled: SplitPoint) {
        let split_points = &mut self.buffers.split_points;
        let mut next = split_points.iter().rev().take_while(|split| split.point == cancelled.point);
        if let Some(from_end) = next.position(|split| split.bundle == cancelled.bundle) {
            split_points.remove(split_points.len() - 1 - from_end);
        }
    }
}

#[inline]
fn in_register(operand: RegOperand, register: PReg) -> Operand {
    Operand::Reg(RegOperand { reg: register.into(), ..operand })
}
