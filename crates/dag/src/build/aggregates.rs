//! Takes members out of structs and arrays, and puts them in, at a cost that does not depend on the size of the whole.

use std::ops::Range;

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Compound, Result, Type};

use super::Pass;
use super::values::Lowered;
use crate::legalize::types::{Values, lane_parts};

/// An aggregate of more parts than this is changed in place, if nothing else uses it.
const MAX_COPIED: usize = 64;

impl Pass<'_> {
    pub(super) fn extract_value(&mut self, value: ir::Value) -> Result<()> {
        let operands = self.body.operands_of(value);
        let span = self.buffers.lowered[operands[0].index()].span();
        let whole = if span.is_some() { Values::new() } else { self.parts(operands[0])? };
        let range = self.member_parts(self.body[operands[0]].ty, &operands[1..])?;
        let member: Values = span.map_or(&whole[..], |span| &self.buffers.parts[span])[range].into();
        self.define(value, &member)
    }

    pub(super) fn insert_value(&mut self, value: ir::Value) -> Result<()> {
        let operands = self.body.operands_of(value);
        let (old, member) = (self.buffers.lowered[operands[0].index()], self.parts(operands[1])?);
        let Some(span) =
            old.span().filter(|it| it.len() > MAX_COPIED && self.uses(operands[0]) == 1 && self.uses(value) == 1)
        else {
            let mut parts = self.parts(operands[0])?;
            parts[self.member_parts(self.body[value].ty, &operands[2..])?].copy_from_slice(&member);
            return self.define(value, &parts);
        };
        let range = self.member_parts(self.body[value].ty, &operands[2..])?;
        self.buffers.parts[span][range].copy_from_slice(&member);
        member.iter().for_each(|part| self.graph.infos[part.index()].uses += 1);
        (self.buffers.lowered[value.index()], self.buffers.lowered[operands[0].index()]) = (old, Lowered::NOT_YET);
        Ok(())
    }

    /// Where the member that `indices` lead to is among the parts of an aggregate.
    fn member_parts(&mut self, mut ty: Type, indices: &[ir::Value]) -> Result<Range<usize>> {
        let mut start = 0;
        for index in indices.iter().filter_map(|&index| self.body.as_int(index)) {
            start += self.parts_before(ty, index as usize)?;
            ty = self.module.types.member(ty, index as u64).expect("the verifier followed them").0;
        }
        Ok(start..start + self.part_count(ty)?)
    }

    fn part_count(&mut self, ty: Type) -> Result<usize> {
        match self.module.types.member_count(ty) {
            Some(count) => self.parts_before(ty, count as usize),
            None => Ok(lane_parts(ty).map_or(0, |it| it.1) * ty.lanes().max(1) as usize),
        }
    }

    fn parts_before(&mut self, ty: Type, index: usize) -> Result<usize> {
        let fields = match self.module.types.compound(ty) {
            _ if index == 0 => return Ok(0),
            Some(&Compound::Array { element, .. }) => return Ok(index * self.part_count(element)?),
            Some(Compound::Struct { fields, .. }) => fields,
            _ => unreachable!("it has members"),
        };
        if let Some(ends) = self.buffers.field_ends.get(&ty) {
            return Ok(ends[index - 1]);
        }
        let mut ends = Vec::new();
        for &field in fields.iter() {
            ends.push(ends.last().unwrap_or(&0) + self.part_count(field)?);
        }
        Ok(self.buffers.field_ends.entry(ty).or_insert(ends)[index - 1])
    }
}
