//! Interleaved accesses, for a target whose loads and stores can deal lanes to several registers by turns.
//!
//! In the IR, such a load is one long vector whose users are shuffles with a stride, and such a store is of a shuffle.

use dagr_ir::{self as ir, Access, Result};
use dagr_machine::Opcode;

use crate::build::builder::FunctionBuilder;
use crate::{Ty, Value, Values};

/// How far ahead the users of a load are looked for.
const MAX_LOOKAHEAD: usize = 32;
/// The most registers that one access fills.
const MAX_FACTOR: u32 = 4;

/// The instructions that access a long vector, one for each register of a member.
struct Accesses {
    opcode: Opcode,
    register: Ty,
    count: u32,
    /// The size of the memory that each covers.
    bytes: u32,
}

impl FunctionBuilder<'_> {
    /// For a vector of the type `ty`, which has `factor` members.
    fn interleaved_accesses(&self, is_store: bool, ty: ir::Type, factor: u32) -> Option<Accesses> {
        let lane = self.memory_lane_type(ty)?;
        let lanes = ty.lanes() / factor;
        let (register, count) = self.graph.shape(lane, lanes);
        let lanes_each = lanes.min(register.lanes());
        if factor * count * lanes_each != ty.lanes() || !self.graph.may_combine() {
            return None;
        }
        let opcode = self.graph.target.isa.interleaved_access(is_store, factor, lanes_each, lane.bits())?;
        Some(Accesses { opcode, register, count, bytes: factor * lanes_each * lane.bytes() })
    }

    /// Defines the users of a load in its place, if each takes one member.
    pub(in crate::build) fn try_deinterleaving_load(
        &mut self,
        load: ir::Value,
        address: Value,
        access: Access,
    ) -> bool {
        let ty = self.body[load].ty;
        let shuffles_load =
            |&inst: &ir::Value| self.body[inst].op == ir::Op::ShuffleVector && self.body.operands_of(inst)[0] == load;
        let mut users = self.remaining_insts.iter().copied().take(MAX_LOOKAHEAD).filter(shuffles_load).peekable();
        let Some(&first_user) = users.peek() else { return false };
        let lanes = self.body[first_user].ty.lanes();
        let factor = ty.lanes() / lanes;
        if !access.is_plain() || !(2..=MAX_FACTOR).contains(&factor) || lanes == 1 {
            return false;
        }
        let Some(accesses) = self.interleaved_accesses(false, ty, factor) else { return false };
        let member_of = |user: ir::Value| {
            let member = (0..factor).find(|&member| self.shuffles_as(user, |lane| member + factor * lane))?;
            if self.body[user].ty.lanes() == lanes { Some((user, member)) } else { None }
        };
        let members: Vec<_> = users.map_while(member_of).collect();
        if members.len() != self.use_count(load) as usize || factor * lanes != ty.lanes() {
            return false;
        }
        let mut loaded = Vec::new();
        for index in 0..accesses.count {
            let address = self.graph.offset(address, (index * accesses.bytes).into());
            loaded.push(self.graph.instruction(accesses.opcode, &[address], &vec![Ty::V128; factor as usize]));
        }
        for (user, member) in members {
            let view = |registers: &Values| self.graph.view(registers[member as usize], accesses.register);
            let parts: Values = loaded.iter().map(view).collect();
            self.define_legal(user, &parts);
        }
        true
    }

    /// Two members are interleaved as cheaply by shuffles, which need no registers that are neighbours.
    pub(super) fn try_interleaving_store(&mut self, stored: ir::Value, address: Value, access: Access) -> Result<bool> {
        let ty = self.body[stored].ty;
        if self.body[stored].op != ir::Op::ShuffleVector || self.use_count(stored) > 1 || !access.is_plain() {
            return Ok(false);
        }
        let operands = &self.body.operands_of(stored)[..2];
        let interleaves =
            |&factor: &u32| self.shuffles_as(stored, |lane| lane % factor * (ty.lanes() / factor) + lane / factor);
        let Some(factor) = (3..=MAX_FACTOR).find(interleaves) else { return Ok(false) };
        let Some(accesses) = self.interleaved_accesses(true, ty, factor) else { return Ok(false) };
        if 2 * self.body[operands[0]].ty.lanes() < ty.lanes()
            || self.memory_lane_type(self.body[operands[0]].ty).is_none()
        {
            return Ok(false);
        }
        let sources = self.matching_vectors(operands)?;
        let lanes = ty.lanes() / factor;
        let member =
            |member| self.graph.types().shuffle(&[&sources[0], &sources[1]], lanes, |lane| Some(member * lanes + lane));
        let members: Vec<_> = (0..factor).map(member).collect();
        for index in 0..accesses.count {
            let mut operands: Values =
                members.iter().map(|member| self.graph.view(member.parts[index as usize], Ty::V128)).collect();
            operands.push(self.graph.offset(address, (index * accesses.bytes).into()));
            self.graph.instruction(accesses.opcode, &operands, &[]);
        }
        Ok(true)
    }
}
