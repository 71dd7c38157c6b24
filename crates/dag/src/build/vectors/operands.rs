//! Looks up the registers of vector operands, and builds vector constants.
//!
//! A vector of `i1` is a *mask*, whose truth values fill lanes of some width. A user may need them resized.

use dagr_ir::{self as ir, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty};

impl FunctionBuilder<'_> {
    /// The type of a vector's lanes, if nodes can compute with them. They cannot with floats that are held as integers.
    pub(super) fn arithmetic_lane_type(&self, value: ir::Value) -> Option<Ty> {
        let ty = self.body[value].ty;
        if ty.is_float() && self.graph.legal_type(ty.scalar()).is_none() {
            return None;
        }
        self.graph.lane_type(ty)
    }

    /// A value whose type has a [`lane_type`](crate::Graph::lane_type).
    pub(in crate::build) fn vector(&mut self, value: ir::Value) -> Result<Vector> {
        let lane = self.graph.lane_type(self.body[value].ty).expect("it is kept in vector registers");
        self.vector_or_constant(value, lane)
    }

    /// A mask, with lanes as wide as those of the type `lane`.
    pub(in crate::build) fn mask(&mut self, value: ir::Value, lane: Ty) -> Result<Vector> {
        let lane = if lane == Ty::I1 { lane } else { Ty::holding(lane.bits()) };
        let mask = self.vector_or_constant(value, lane)?;
        Ok(self.graph.types().resize_mask(&mask, lane))
    }

    /// Operands of one type. Masks get the lanes of the first that is no constant.
    pub(super) fn matching_vectors(&mut self, operands: &[ir::Value]) -> Result<Vec<Vector>> {
        if self.graph.lane_type(self.body[operands[0]].ty) != Some(Ty::I1) {
            return operands.iter().map(|&operand| self.vector(operand)).collect();
        }
        let first_register = operands.iter().find_map(|&operand| self.buffers.values.part(operand, 0));
        let lane = first_register.map_or(Ty::I1, |register| self.graph.ty(register).lane());
        operands.iter().map(|&operand| self.mask(operand, lane)).collect()
    }

    /// A constant gets lanes of the type `lane`.
    fn vector_or_constant(&mut self, value: ir::Value, lane: Ty) -> Result<Vector> {
        match self.buffers.values.get(value) {
            Some(parts) => Ok(Vector { lanes: self.body[value].ty.lanes(), parts }),
            None => self.vector_constant(value, lane),
        }
    }

    fn vector_constant(&mut self, value: ir::Value, lane: Ty) -> Result<Vector> {
        let ty = self.body[value].ty;
        // `None` for an undefined lane.
        let mut scalars = Vec::new();
        match self.body[value].op {
            ir::Op::Zero | ir::Op::Undefined => {}
            ir::Op::Aggregate => {
                for &element in self.body.operands_of(value) {
                    let is_defined = self.body[element].op != ir::Op::Undefined;
                    scalars.push(if is_defined { Some(self.node(element)?) } else { None });
                }
            }
            _ => scalars.extend(self.scalar_parts(value)?.into_iter().map(Some)),
        }
        if ty.bits() == 1 && lane != Ty::I1 {
            for boolean in scalars.iter_mut().flatten() {
                *boolean = self.graph.resize(Op::SEXT, *boolean, lane);
            }
        }
        let Some(&first_defined) = scalars.iter().flatten().next() else {
            return Ok(self.graph.types().splat_constant(lane, ty.lanes(), 0));
        };
        // An undefined lane may be anything, but must have one value.
        for scalar in &mut scalars {
            scalar.get_or_insert(first_defined);
        }
        Ok(self.graph.types().build_vector(lane, None, &scalars))
    }
}
