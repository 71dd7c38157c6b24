//! `extractelement`, `insertelement` and `shufflevector`.

use dagr_ir::{self as ir, Access, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty, Value};

/// How far ahead the next insertion into a vector is looked for.
const MAX_LOOKAHEAD: usize = 16;

impl FunctionBuilder<'_> {
    pub(super) fn try_element_operation(&mut self, inst: ir::Value) -> Result<bool> {
        let operands = self.body.operands_of(inst);
        let Some(lane) = self.graph.lane_type(self.body[operands[0]].ty) else { return Ok(false) };
        let vector = match self.body[inst].op {
            ir::Op::ExtractElement => {
                let scalar = self.extract_element(lane, operands[0], operands[1])?;
                self.define(inst, &[scalar]);
                return Ok(true);
            }
            // A load has deinterleaved it.
            ir::Op::ShuffleVector if self.buffers.values.part(inst, 0).is_some() => return Ok(true),
            ir::Op::ShuffleVector if self.body[inst].ty.lanes() > 1 => self.shuffle_vector(operands)?,
            ir::Op::ShuffleVector => return Ok(false),
            _ if self.constant_insertion_index(inst).is_none() => self.insert_at_variable_index(lane, operands)?,
            // A chain of insertions is built at once, at its end.
            _ if self.feeds_next_insertion(inst) => return Ok(true),
            _ => self.build_insertion_chain(lane, inst)?,
        };
        self.define_legal(inst, &vector.parts);
        Ok(true)
    }

    /// A variable index goes through the stack.
    fn extract_element(&mut self, lane: Ty, vector: ir::Value, index: ir::Value) -> Result<Value> {
        let vector = self.vector(vector)?;
        let index = self.integer(index, Op::ZEXT, self.graph.pointer_type)?;
        let graph = &mut self.graph;
        if let Some(index) = graph.as_constant(index) {
            return Ok(graph.types().extract_lane(lane, &vector, (index % u64::from(vector.lanes)) as u32));
        }
        let stored_lane = graph.ty(vector.parts[0]).lane();
        let slot = graph.types().in_new_slot(&vector, true);
        // An index beyond the end gives poison, and must not fault.
        let index_mask = vector.lanes.next_power_of_two() - 1;
        let index = graph.binary_with(Op::AND, index, index_mask.into());
        let offset = graph.binary_with(Op::SHL, index, stored_lane.bytes().ilog2().into());
        let address = graph.binary(Op::ADD, slot, offset);
        let scalar = graph.load(stored_lane, address, Access::default());
        Ok(if lane == Ty::I1 { graph.resize(Op::ZEXT, scalar, lane) } else { scalar })
    }

    /// The index of an `insertelement`, if that is a constant within the vector.
    fn constant_insertion_index(&self, inst: ir::Value) -> Option<usize> {
        if self.body[inst].op != ir::Op::InsertElement {
            return None;
        }
        let index = usize::try_from(self.body.as_int(self.body.operands_of(inst)[2])?).ok()?;
        if index < self.body[inst].ty.lanes() as usize { Some(index) } else { None }
    }

    fn feeds_next_insertion(&self, insertion: ir::Value) -> bool {
        let continues_chain = |&next: &ir::Value| {
            self.constant_insertion_index(next).is_some() && self.body.operands_of(next)[0] == insertion
        };
        self.use_count(insertion) == 1 && self.remaining_insts.iter().take(MAX_LOOKAHEAD).any(continues_chain)
    }

    /// Walks back from the last insertion through those that have not been built.
    fn build_insertion_chain(&mut self, lane: Ty, last: ir::Value) -> Result<Vector> {
        let mut scalars = vec![None; self.body[last].ty.lanes() as usize];
        let mut base = last;
        while let Some(index) = self.constant_insertion_index(base)
            && self.buffers.values.get(base).is_none()
        {
            let operands = self.body.operands_of(base);
            if scalars[index].is_none() {
                scalars[index] = Some(self.node(operands[1])?);
            }
            base = operands[0];
        }
        let base = if self.body[base].op == ir::Op::Undefined { None } else { Some(self.vector(base)?) };
        Ok(self.graph.types().build_vector(lane, base.as_ref(), &scalars))
    }

    /// Each lane compares its number with the index, and selects.
    fn insert_at_variable_index(&mut self, lane: Ty, operands: &[ir::Value]) -> Result<Vector> {
        let vector = self.vector(operands[0])?;
        let lanes = vector.lanes;
        let register_lane = self.graph.lane_of(&vector);
        let mut scalar = self.node(operands[1])?;
        if lane == Ty::I1 {
            scalar = self.graph.resize(Op::SEXT, scalar, register_lane);
        }
        let index_ty = Ty::holding(register_lane.bits().clamp(lanes.ilog2() + 1, 32));
        let index = self.integer(operands[2], Op::ZEXT, index_ty)?;

        let mut types = self.graph.types();
        let lane_numbers = types
            .vector_from(index_ty, lanes, |graph, ty, first| graph.constant_lanes(ty, |lane| (first + lane).into()));
        let indices = types.splat(index, lanes);
        let scalars = types.splat(scalar, lanes);
        let is_selected = types.lanewise(Op::EQ, &[&indices, &lane_numbers]);
        let mask = types.resize_mask(&is_selected, register_lane);
        Ok(types.lanewise(Op::SELECT, &[&mask, &scalars, &vector]))
    }

    /// One element of a shuffle's mask, or `None` if it is undefined.
    fn shuffle_index(&self, mask: ir::Value, lane: u32) -> Option<u32> {
        let index = match self.body[mask].op {
            ir::Op::Aggregate => self.body.as_int(self.body.operands_of(mask)[lane as usize]),
            _ => self.body.uniform_int(mask),
        };
        index.map(|index| index as u32)
    }

    /// Whether each lane of a shuffle is undefined, or the one that `source` says.
    pub(super) fn shuffles_as(&self, shuffle: ir::Value, source: impl Fn(u32) -> u32) -> bool {
        let mask = self.body.operands_of(shuffle)[2];
        (0..self.body[shuffle].ty.lanes())
            .all(|lane| self.shuffle_index(mask, lane).is_none_or(|index| index == source(lane)))
    }

    fn shuffle_vector(&mut self, operands: &[ir::Value]) -> Result<Vector> {
        let mask = operands[2];
        let source_lanes = self.body[operands[0]].ty.lanes();
        let lanes = self.body[mask].ty.lanes();
        let is_defined = |&index: &u32| self.body[operands[(index / source_lanes) as usize]].op != ir::Op::Undefined;
        let indices: Vec<_> = (0..lanes).map(|lane| self.shuffle_index(mask, lane).filter(is_defined)).collect();
        if let Some(index) = splat_index(&indices)
            && let source = operands[(index / source_lanes) as usize]
            && self.constant_insertion_index(source) == Some((index % source_lanes) as usize)
        {
            let scalar = self.node(self.body.operands_of(source)[1])?;
            return Ok(self.graph.types().splat(scalar, lanes));
        }
        if let Some(mask) = self.try_shuffle_mask_bits(&operands[..2], &indices)? {
            return Ok(mask);
        }
        let sources = self.matching_vectors(&operands[..2])?;
        if let Some(index) = splat_index(&indices)
            && let Some(scalar) = self.known_scalar(&sources[(index / source_lanes) as usize], index % source_lanes)
        {
            return Ok(self.graph.types().splat(scalar, lanes));
        }
        Ok(self.graph.types().shuffle(&[&sources[0], &sources[1]], lanes, |lane| indices[lane as usize]))
    }

    /// The scalar that a lane was made from, if that is known, or can be loaded in the vector's place.
    fn known_scalar(&mut self, vector: &Vector, lane: u32) -> Option<Value> {
        let lanes_per_register = self.graph.ty(vector.parts[0]).lanes();
        let register = vector.parts[(lane / lanes_per_register) as usize];
        let ty = self.graph.lane_of(vector);
        let offset = lane % lanes_per_register * ty.bytes();
        if ty >= Ty::I32
            && let Some(load) = self.graph.narrow_vector_load(register, offset + ty.bytes())
        {
            return Some(self.graph.load_at(ty, load.address(), offset.into(), load.access));
        }
        self.graph.scalar_in(register, lane % lanes_per_register)
    }
}

/// The one index that all the defined elements of a mask have.
fn splat_index(indices: &[Option<u32>]) -> Option<u32> {
    let mut defined = indices.iter().flatten();
    let first = defined.next()?;
    if defined.all(|index| index == first) { Some(*first) } else { None }
}
