//! Extracts, inserts and shuffles lanes.

use dagr_ir::{self as ir, Access, Result};

use crate::build::Pass;
use crate::legalize::types::Vector;
use crate::{Op, Ty, Value};

/// How far ahead the next insertion into a vector is looked for.
const LOOKAHEAD: usize = 16;

impl Pass<'_> {
    pub(super) fn move_vector_lanes(&mut self, value: ir::Value) -> Result<bool> {
        let (inst, operands) = (self.body[value], self.body.operands_of(value));
        let Some(lane) = self.graph.lane_type(self.body[operands[0]].ty) else { return Ok(false) };
        let vector = match inst.op {
            ir::Op::ExtractElement => {
                let scalar = self.extract_element(lane, operands[0], operands[1])?;
                return self.define(value, &[scalar]).map(|()| true);
            }
            ir::Op::ShuffleVector if inst.ty.lanes() > 1 => self.shuffle_vector(operands)?,
            ir::Op::ShuffleVector => return Ok(false),
            _ if self.fixed_lane(value).is_none() => self.insert_anywhere(lane, operands)?,
            _ if self.is_left_to_next(value) => return Ok(true),
            _ => self.insert_elements(lane, value)?,
        };
        self.define_as_held(value, &vector.parts).map(|()| true)
    }

    fn extract_element(&mut self, lane: Ty, source: ir::Value, index: ir::Value) -> Result<Value> {
        let (vector, index) = (self.vector(source)?, self.integer(index, Op::ZEXT, Ty::POINTER)?);
        if let Some(index) = self.graph.as_constant(index) {
            return Ok(self.graph.types().extract_lane(lane, &vector, (index % u64::from(vector.lanes)) as u32));
        }
        let (ty, graph) = (self.graph.ty(vector.parts[0]), &mut self.graph);
        let (room, slot) = (vector.lanes.next_power_of_two(), graph.types().in_new_slot(&vector, true));
        // An index beyond the end gives poison, and must not fault.
        let index = graph.binary_with(Op::AND, index, (room - 1).into());
        let offset = graph.binary_with(Op::SHL, index, ty.lane().bytes().ilog2().into());
        let address = graph.binary(Op::ADD, slot, offset);
        let scalar = graph.load(ty.lane(), address, Access::default());
        Ok(if lane == Ty::I1 { graph.resize(Op::ZEXT, scalar, lane) } else { scalar })
    }

    /// The lane of an insertion whose index is a constant within the vector.
    fn fixed_lane(&self, insertion: ir::Value) -> Option<usize> {
        let inst = Some(&self.body[insertion]).filter(|inst| inst.op == ir::Op::InsertElement)?;
        let index = self.body.as_int(self.body.operands_of(insertion)[2])?;
        (0..inst.ty.lanes().into()).contains(&index).then_some(index as usize)
    }

    /// A run of insertions is built at once, at its end.
    fn is_left_to_next(&self, insertion: ir::Value) -> bool {
        let continues =
            |&next: &ir::Value| self.fixed_lane(next).is_some() && self.body.operands_of(next)[0] == insertion;
        self.uses(insertion) == 1 && self.rest.iter().take(LOOKAHEAD).any(continues)
    }

    fn insert_elements(&mut self, lane: Ty, last: ir::Value) -> Result<Vector> {
        let (mut scalars, mut base) = (vec![None; self.body[last].ty.lanes() as usize], last);
        while let Some(index) = self.fixed_lane(base).filter(|_| self.held(base).is_none()) {
            let operands = self.body.operands_of(base);
            if scalars[index].is_none() {
                scalars[index] = Some(self.single(operands[1])?);
            }
            base = operands[0];
        }
        let base = (self.body[base].op != ir::Op::Undefined).then(|| self.vector(base)).transpose()?;
        Ok(self.graph.types().build_vector(lane, base.as_ref(), &scalars))
    }

    /// Each lane compares its number with the index.
    fn insert_anywhere(&mut self, lane: Ty, operands: &[ir::Value]) -> Result<Vector> {
        let vector = self.vector(operands[0])?;
        let (own, scalar) = (self.graph.lane_of(&vector), self.single(operands[1])?);
        let scalar = if lane == Ty::I1 { self.graph.resize(Op::SEXT, scalar, own) } else { scalar };
        let counter = Ty::holding(own.bits().clamp(vector.lanes.ilog2() + 1, 32));
        let index = self.integer(operands[2], Op::ZEXT, counter)?;
        let (graph, lanes) = (&mut self.graph, vector.lanes);
        let numbers = graph
            .types()
            .vector_from(counter, lanes, |graph, ty, first| graph.constant_lanes(ty, |at| (first + at).into()));
        let (indices, scalars) = (graph.types().splat(index, lanes), graph.types().splat(scalar, lanes));
        let is_there = graph.types().lanewise(Op::EQ, &[&indices, &numbers]);
        let mask = graph.types().resize_mask(&is_there, own);
        Ok(graph.types().lanewise(Op::SELECT, &[&mask, &scalars, &vector]))
    }

    /// `None` where the mask says that it may be anything.
    fn picked_lane(&self, mask: ir::Value, lane: u32) -> Option<u32> {
        let index = match self.body[mask].op {
            ir::Op::Aggregate => self.body.as_int(self.body.operands_of(mask)[lane as usize]),
            _ => self.body.uniform_int(mask),
        };
        index.map(|index| index as u32)
    }

    fn shuffle_vector(&mut self, operands: &[ir::Value]) -> Result<Vector> {
        let (each, lanes) = (self.body[operands[0]].ty.lanes(), self.body[operands[2]].ty.lanes());
        let is_defined = |&at: &u32| self.body[operands[(at / each) as usize]].op != ir::Op::Undefined;
        let picks: Vec<_> = (0..lanes).map(|lane| self.picked_lane(operands[2], lane).filter(is_defined)).collect();
        let (sources, mut wanted) = (self.alike(&operands[..2])?, picks.iter().flatten());
        if let Some(&only) = wanted.next().filter(|&first| wanted.all(|other| other == first)) {
            let (source, count) = (&sources[(only / each) as usize], self.graph.ty(sources[0].parts[0]).lanes());
            let (part, lane) = (source.parts[(only % each / count) as usize], only % each % count);
            if let Some(scalar) = self.graph.scalar_in(part, lane) {
                return Ok(self.graph.types().splat(scalar, lanes));
            }
        }
        Ok(self.graph.types().shuffle(&[&sources[0], &sources[1]], lanes, |lane| picks[lane as usize]))
    }
}
