//! `extractvalue` and `insertvalue`, at a cost that does not depend on the size of the whole aggregate.

use std::ops::Range;

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Compound, Result, Type};

use super::builder::FunctionBuilder;
use super::value_map::Entry;
use crate::Values;

/// An aggregate of more parts than this is changed in place, if nothing else uses it.
const MAX_COPIED_PARTS: usize = 64;

impl FunctionBuilder<'_> {
    pub(super) fn visit_extract_value(&mut self, inst: ir::Value) -> Result<()> {
        let (&aggregate, indices) = self.body.operands_of(inst).split_first().expect("it has an aggregate");
        let ty = self.body[aggregate].ty;
        let member: Values = if let Some(span) = self.buffers.values.entry(aggregate).as_span() {
            let range = self.member_range(ty, indices)?;
            self.buffers.values.parts[span][range].into()
        } else {
            let parts = self.scalar_parts(aggregate)?;
            parts[self.member_range(ty, indices)?].into()
        };
        self.define(inst, &member);
        Ok(())
    }

    pub(super) fn visit_insert_value(&mut self, inst: ir::Value) -> Result<()> {
        let &[aggregate, member, ref indices @ ..] = self.body.operands_of(inst) else {
            unreachable!("it has an aggregate and a member")
        };
        let ty = self.body[inst].ty;
        let entry = self.buffers.values.entry(aggregate);
        let member = self.scalar_parts(member)?;
        if let Some(span) = entry.as_span()
            && span.len() > MAX_COPIED_PARTS
            && self.use_count(aggregate) == 1
            && self.use_count(inst) == 1
        {
            let range = self.member_range(ty, indices)?;
            self.buffers.values.parts[span][range].copy_from_slice(&member);
            for part in &member {
                self.graph.infos[part.index()].uses += 1;
            }
            self.buffers.values.set_entry(inst, entry);
            self.buffers.values.set_entry(aggregate, Entry::NONE);
        } else {
            let mut parts = self.scalar_parts(aggregate)?;
            parts[self.member_range(ty, indices)?].copy_from_slice(&member);
            self.define(inst, &parts);
        }
        Ok(())
    }

    /// Where the member that `indices` lead to is among the parts of an aggregate.
    fn member_range(&mut self, mut ty: Type, indices: &[ir::Value]) -> Result<Range<usize>> {
        let mut start = 0;
        for index in indices.iter().filter_map(|&index| self.body.as_int(index)) {
            start += self.parts_before_member(ty, index as usize)?;
            (ty, _) = self.module.types.member(ty, index as u64).expect("the verifier followed the indices");
        }
        Ok(start..start + self.part_count(ty)?)
    }

    fn part_count(&mut self, ty: Type) -> Result<usize> {
        if let Some(count) = self.module.types.member_count(ty) {
            return self.parts_before_member(ty, count as usize);
        }
        let parts_per_lane = self.graph.lane_parts(ty).map_or(0, |(_, count)| count);
        Ok(parts_per_lane * ty.lanes().max(1) as usize)
    }

    fn parts_before_member(&mut self, ty: Type, index: usize) -> Result<usize> {
        if index == 0 {
            return Ok(0);
        }
        let fields = match self.module.types.compound(ty) {
            Some(&Compound::Array { element, .. }) => return Ok(index * self.part_count(element)?),
            Some(Compound::Struct { fields, .. }) => fields,
            _ => unreachable!("it has members"),
        };
        if let Some(ends) = self.buffers.field_ends.get(&ty) {
            return Ok(ends[index - 1]);
        }
        let mut ends = Vec::new();
        let mut end = 0;
        for &field in fields.iter() {
            end += self.part_count(field)?;
            ends.push(end);
        }
        let count = ends[index - 1];
        self.buffers.field_ends.insert(ty, ends);
        Ok(count)
    }
}
