//! Lanewise arithmetic, comparisons, selects and address computations on vectors.

use dagr_ir::{self as ir, Binary, Flags, FloatPredicate, Result};

use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::{FloatComparison, binary_op, comparison_op, float_comparison};
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

impl FunctionBuilder<'_> {
    pub(super) fn try_vector_arithmetic(&mut self, value: ir::Value) -> Result<Option<Vector>> {
        let inst = self.body[value];
        let operands = self.body.operands_of(value);
        let lane = self.arithmetic_lane_type(operands[0]);
        let vector = match inst.op {
            ir::Op::Select if self.graph.lane_type(inst.ty).is_none() => return Ok(None),
            ir::Op::Select => self.vector_select(operands[0], &operands[1..])?,
            ir::Op::Freeze => self.freeze_vector(operands[0], lane == Some(Ty::I1))?,
            ir::Op::Address(offset) => return self.try_vector_address(operands, inst.ty.lanes(), offset),
            ir::Op::Binary(op) if let Some(lane) = lane => return self.try_vector_binary(value, op, lane),
            _ if lane.is_none() => return Ok(None),
            ir::Op::FNeg => self.lanewise(Op::FNEG, operands, Flags::empty())?,
            // A true lane of a mask is all ones, so it has the order of a true `i1`, signed or not.
            ir::Op::ICmp(predicate) => self.lanewise(comparison_op(predicate), operands, Flags::empty())?,
            ir::Op::FCmp(predicate) => return self.try_vector_fcmp(predicate, operands),
            _ => return Ok(None),
        };
        Ok(Some(vector))
    }

    fn try_vector_binary(&mut self, inst: ir::Value, op: Binary, lane: Ty) -> Result<Option<Vector>> {
        let operands = self.body.operands_of(inst);
        let special = match op {
            _ if lane == Ty::I1 => return self.try_mask_binary(op, operands),
            Binary::FRem => return Ok(None),
            // The padding lanes may be divided only by what cannot trap.
            Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem
                if matches!(self.body.uniform_int(operands[1]), None | Some(0 | -1)) =>
            {
                return self.try_divide_lanes(op, operands, lane);
            }
            Binary::Add | Binary::Sub if let Some(counted) = self.try_count_true_lanes(op, operands, lane)? => {
                Some(counted)
            }
            Binary::Add if let Some(sums) = self.try_pairwise_sum(operands, lane)? => Some(sums),
            Binary::LShr | Binary::AShr => self.try_extending_result(inst, lane)?,
            Binary::Add | Binary::Sub | Binary::Mul => self.try_widening(inst, op, lane)?,
            _ => None,
        };
        match special {
            Some(vector) => Ok(Some(vector)),
            None => self.lanewise(binary_op(op), operands, self.body[inst].flags - Flags::CONSTANT).map(Some),
        }
    }

    /// A true lane of a mask is minus one, so to add the mask extended with zeros is to subtract it as it is.
    fn try_count_true_lanes(&mut self, op: Binary, operands: &[ir::Value], lane: Ty) -> Result<Option<Vector>> {
        let (other, mask) = match (self.extended_mask(operands[0]), self.extended_mask(operands[1])) {
            (_, Some(mask)) => (operands[0], mask),
            (Some(mask), _) if op == Binary::Add => (operands[1], mask),
            _ => return Ok(None),
        };
        let other = self.vector(other)?;
        let mask = self.mask(mask, lane)?;
        Ok(Some(self.graph.types().lanewise(if op == Binary::Add { Op::SUB } else { Op::ADD }, &[&other, &mask])))
    }

    fn freeze_vector(&mut self, source: ir::Value, is_mask: bool) -> Result<Vector> {
        let mut vector = self.vector(source)?;
        let mut types = self.graph.types();
        if is_mask {
            vector = types.low_bit_sources(&vector);
        }
        let frozen = types.on_wholes(&[&vector], |graph, args| graph.unary(Op::FREEZE, args[0]));
        // A lane of a mask that was poison may have any bits.
        Ok(if is_mask { types.spread_low_bits(&frozen) } else { frozen })
    }

    /// Applies a node to the corresponding registers of operands of one type.
    pub(super) fn lanewise(&mut self, op: Op, operands: &[ir::Value], flags: Flags) -> Result<Vector> {
        let vectors = self.matching_vectors(operands)?;
        let vectors: Vec<_> = vectors.iter().collect();
        let make = |graph: &mut Combiner, args: &[Value]| {
            let ty = graph.ty(args[0]);
            graph.make_flagged(op, ty, args, flags)
        };
        Ok(self.graph.types().zip(&vectors, make))
    }

    /// The condition is a mask or a scalar.
    fn vector_select(&mut self, condition: ir::Value, arms: &[ir::Value]) -> Result<Vector> {
        if self.body[condition].ty.is_vector() {
            let arms = self.matching_vectors(arms)?;
            let mask = self.mask(condition, self.graph.lane_of(&arms[0]))?;
            return Ok(self.graph.types().lanewise(Op::SELECT, &[&mask, &arms[0], &arms[1]]));
        }
        let condition = self.node(condition)?;
        let arms = self.matching_vectors(arms)?;
        Ok(self.graph.types().on_wholes(&[&arms[0], &arms[1]], |graph, args| {
            let ty = graph.ty(args[0]);
            graph.make(Op::CHOOSE, ty, &[condition, args[0], args[1]])
        }))
    }

    fn try_vector_fcmp(&mut self, predicate: FloatPredicate, operands: &[ir::Value]) -> Result<Option<Vector>> {
        let (op, order) = match float_comparison(predicate) {
            FloatComparison::Direct(op) => (op, [0, 1]),
            FloatComparison::Swapped(op) => (op, [1, 0]),
            FloatComparison::Constant(_) => return Ok(None),
        };
        let vectors = self.matching_vectors(operands)?;
        Ok(Some(self.graph.types().zip(&order.map(|index| &vectors[index]), |graph, args| {
            let mask_ty = graph.ty(args[0]).ints();
            graph.make(op, mask_ty, args)
        })))
    }

    /// A `getelementptr`, whose operands are a base and then pairs of an index and its scale.
    fn try_vector_address(&mut self, operands: &[ir::Value], lanes: u32, offset: i64) -> Result<Option<Vector>> {
        let is_supported = |&operand: &ir::Value| {
            !self.body[operand].ty.is_vector() || self.arithmetic_lane_type(operand).is_some_and(|lane| lane != Ty::I1)
        };
        if !operands.iter().all(is_supported) {
            return Ok(None);
        }
        let mut address = self.pointer_sized_lanes(operands[0], lanes)?;
        for pair in operands[1..].chunks(2) {
            let index = self.pointer_sized_lanes(pair[0], lanes)?;
            let scale = self.body.as_int(pair[1]).expect("scales are constants");
            let scaled = self.graph.types().lanewise_with(Op::MUL, &index, scale as u64);
            address = self.graph.types().lanewise(Op::ADD, &[&address, &scaled]);
        }
        Ok(Some(self.graph.types().lanewise_with(Op::ADD, &address, offset as u64)))
    }

    /// Sign-extends the lanes of a vector, or splats a scalar.
    fn pointer_sized_lanes(&mut self, value: ir::Value, lanes: u32) -> Result<Vector> {
        if self.body[value].ty.is_vector() {
            let vector = self.vector(value)?;
            let pointer_type = self.graph.pointer_type;
            Ok(self.graph.types().resize_lanes(Op::SEXT, &vector, pointer_type))
        } else {
            let scalar = self.integer(value, Op::SEXT, self.graph.pointer_type)?;
            Ok(self.graph.types().splat(scalar, lanes))
        }
    }
}
