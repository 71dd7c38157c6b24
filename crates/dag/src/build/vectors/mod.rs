//! Builds operations on vectors that are kept in vector registers. What has no way here is done lane by lane.

mod casts;
mod intrinsics;
mod memory;
mod moves;
mod partial_reduce;

use dagr_ir::{self as ir, Binary, Flags, Result};

use super::Pass;
use super::operations::{binary_op, comparison_op, float_comparison_op};
use crate::legalize::types::{Vector, simple};
use crate::{Op, Ty};

impl Pass<'_> {
    /// The type of its lanes, unless they are floats that are held as integers.
    fn computed_lane(&self, value: ir::Value) -> Option<Ty> {
        let ty = self.body[value].ty;
        self.graph.lane_type(ty).filter(|_| !ty.is_float() || simple(ty.scalar()).is_some())
    }

    /// A value whose type has a [`lane_type`](crate::Graph::lane_type).
    pub(super) fn vector(&mut self, value: ir::Value) -> Result<Vector> {
        let lane = self.graph.lane_type(self.body[value].ty).expect("it is kept in vector registers");
        self.vector_as(value, lane)
    }

    /// A constant mask gets lanes as wide as `lane`.
    fn vector_as(&mut self, value: ir::Value, lane: Ty) -> Result<Vector> {
        let (inst, operands) = (self.body[value], self.body.operands_of(value));
        let lanes = inst.ty.lanes();
        if let Some(parts) = self.held(value) {
            return Ok(Vector { lanes, parts });
        }
        let mut scalars: Vec<_> = match inst.op {
            ir::Op::Zero | ir::Op::Undefined => return Ok(self.graph.types().splat_constant(lane, lanes, 0)),
            ir::Op::Aggregate => {
                let scalar =
                    |&it: &ir::Value| (self.body[it].op != ir::Op::Undefined).then(|| self.single(it)).transpose();
                operands.iter().map(scalar).collect::<Result<_>>()?
            }
            _ => self.parts(value)?.into_iter().map(Some).collect(),
        };
        if inst.ty.bits() == 1 && lane != Ty::I1 {
            scalars.iter_mut().flatten().for_each(|truth| *truth = self.graph.resize(Op::SEXT, *truth, lane));
        }
        // Lanes that are undefined may be anything, but each has one value.
        let first = scalars.iter().flatten().next().copied();
        scalars.iter_mut().for_each(|scalar| *scalar = scalar.or(first));
        Ok(if first.is_some() {
            self.graph.types().build_vector(lane, None, &scalars)
        } else {
            self.graph.types().splat_constant(lane, lanes, 0)
        })
    }

    /// With lanes as wide as those of this type.
    pub(super) fn mask(&mut self, value: ir::Value, lane: Ty) -> Result<Vector> {
        let lane = if lane == Ty::I1 { lane } else { Ty::holding(lane.bits()) };
        let mask = self.vector_as(value, lane)?;
        Ok(self.graph.types().resize_mask(&mask, lane))
    }

    /// Operands of one type. Masks get the lanes of the first that is no constant.
    fn alike(&mut self, operands: &[ir::Value]) -> Result<Vec<Vector>> {
        if self.graph.lane_type(self.body[operands[0]].ty) != Some(Ty::I1) {
            return operands.iter().map(|&it| self.vector(it)).collect();
        }
        let lane = operands.iter().find_map(|&it| self.held(it)).map_or(Ty::I1, |parts| self.graph.ty(parts[0]).lane());
        operands.iter().map(|&it| self.mask(it, lane)).collect()
    }

    fn each(&mut self, op: Op, operands: &[ir::Value], flags: Flags) -> Result<Vector> {
        let operands = self.alike(operands)?;
        let make = |graph: &mut crate::Combiner, args: &[_]| graph.make_flagged(op, graph.ty(args[0]), args, flags);
        Ok(self.graph.types().zip(&operands.iter().collect::<Vec<_>>(), make))
    }

    /// False if it has no way here.
    pub(super) fn vector_operation(&mut self, value: ir::Value) -> Result<bool> {
        let (inst, operands) = (self.body[value], self.body.operands_of(value));
        let from = self.graph.lane_type(self.body[operands[0]].ty);
        if from.or(self.graph.lane_type(inst.ty)).is_none() {
            return Ok(false);
        }
        let vector = match inst.op {
            ir::Op::ExtractElement | ir::Op::InsertElement | ir::Op::ShuffleVector => {
                return self.move_vector_lanes(value);
            }
            ir::Op::Cast(cast) => return self.cast_vector(value, cast),
            _ => self.vector_arithmetic(value)?,
        };
        vector.map_or(Ok(false), |vector| self.define_as_held(value, &vector.parts).map(|()| true))
    }

    fn vector_arithmetic(&mut self, value: ir::Value) -> Result<Option<Vector>> {
        use Binary::*;
        let (inst, operands) = (self.body[value], self.body.operands_of(value));
        let (flags, lane) = (inst.flags - Flags::CONSTANT, self.computed_lane(operands[0]));
        Ok(Some(match inst.op {
            ir::Op::Select if self.graph.lane_type(inst.ty).is_none() => return Ok(None),
            ir::Op::Select if self.body[operands[0]].ty.is_vector() => {
                let arms = self.alike(&operands[1..])?;
                let mask = self.mask(operands[0], self.graph.lane_of(&arms[0]))?;
                self.graph.types().lanewise(Op::SELECT, &[&mask, &arms[0], &arms[1]])
            }
            ir::Op::Select => {
                let (truth, arms) = (self.single(operands[0])?, self.alike(&operands[1..])?);
                self.graph.types().on_wholes(&[&arms[0], &arms[1]], |graph, args| {
                    graph.make(Op::CHOOSE, graph.ty(args[0]), &[truth, args[0], args[1]])
                })
            }
            ir::Op::Freeze => {
                let vector = self.vector(operands[0])?;
                let frozen = self.graph.types().on_wholes(&[&vector], |graph, args| graph.unary(Op::FREEZE, args[0]));
                // A lane of a mask that was poison may have any bits.
                if lane == Some(Ty::I1) { self.graph.types().spread_low_bits(&frozen) } else { frozen }
            }
            ir::Op::Address(offset) => return self.vector_address(operands, inst.ty.lanes(), offset),
            _ if lane.is_none() => return Ok(None),
            ir::Op::Binary(op @ (And | Or | Xor)) => self.each(binary_op(op), operands, flags)?,
            _ if lane == Some(Ty::I1) => return Ok(None),
            // Padding is divided only by what cannot trap.
            ir::Op::Binary(UDiv | SDiv | URem | SRem)
                if matches!(self.body.uniform_int(operands[1]), None | Some(0 | -1)) =>
            {
                return Ok(None);
            }
            ir::Op::Binary(op) if op != FRem => self.each(binary_op(op), operands, flags)?,
            ir::Op::FNeg => self.each(Op::FNEG, operands, Flags::empty())?,
            ir::Op::ICmp(predicate) => self.each(comparison_op(predicate), operands, Flags::empty())?,
            ir::Op::FCmp(predicate) if let Ok((op, swaps)) = float_comparison_op(predicate) => {
                let both = self.alike(operands)?;
                let both = [swaps, !swaps].map(|second| &both[usize::from(second)]);
                self.graph.types().zip(&both, |graph, args| graph.make(op, graph.ty(args[0]).ints(), args))
            }
            _ => return Ok(None),
        }))
    }

    fn vector_address(&mut self, operands: &[ir::Value], lanes: u32, offset: i64) -> Result<Option<Vector>> {
        let is_held = |&it: &ir::Value| !self.body[it].ty.is_vector() || self.computed_lane(it) > Some(Ty::I1);
        if !operands.iter().all(is_held) {
            return Ok(None);
        }
        let term = |this: &mut Self, value: ir::Value| -> Result<Vector> {
            if !this.body[value].ty.is_vector() {
                return this
                    .integer(value, Op::SEXT, Ty::POINTER)
                    .map(|scalar| this.graph.types().splat(scalar, lanes));
            }
            this.vector(value).map(|vector| this.graph.types().resize_lanes(Op::SEXT, &vector, Ty::POINTER))
        };
        let mut address = term(self, operands[0])?;
        for pair in operands[1..].chunks(2) {
            let (index, scale) = (term(self, pair[0])?, self.body.as_int(pair[1]).expect("scales are constants"));
            let scaled = self.graph.types().lanewise_with(Op::MUL, &index, scale as u64);
            address = self.graph.types().lanewise(Op::ADD, &[&address, &scaled]);
        }
        Ok(Some(self.graph.types().lanewise_with(Op::ADD, &address, offset as u64)))
    }
}
