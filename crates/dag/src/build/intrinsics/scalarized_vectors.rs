//! Scalarization of the intrinsics that take a vector as a whole. It is the last resort, and works for any type.

use dagr_ir::{self as ir, Access, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::SlotKind;

use crate::build::allocas::TEMPORARY_ALIGN;
use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Number;
use crate::{Op, Ty, Values};

impl FunctionBuilder<'_> {
    /// Returns the scalar parts of the result, whose type is `ty`.
    pub(super) fn scalarize_vector_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
        ty: Type,
    ) -> Result<Values> {
        self.check_type(ty)?;
        let count = ty.lanes() as usize;
        let lanes = match intrinsic {
            MaskedLoad | MaskedStore | Gather | Scatter | ExpandLoad | CompressStore => {
                return self.scalarize_masked_access(intrinsic, args);
            }
            ActiveLaneMask => return self.active_lane_mask(args, ty),
            Match => return self.match_lanes(args),
            HistogramAdd | HistogramAddSat | HistogramMax | HistogramMin => {
                self.update_histogram(intrinsic, args)?;
                Vec::new()
            }
            Reverse => self.lanes(args[0])?.into_iter().rev().collect(),
            StepVector => (0..count).map(|index| self.graph.types().signed_constant(ty.bits(), index as i64)).collect(),
            InsertVector | ExtractVector => self.insert_or_extract_subvector(intrinsic, args, ty)?,
            PartialAdd | PartialFAdd => self.scalarize_partial_reduction(intrinsic, args, ty)?,
            Splice | SpliceLeft | SpliceRight => self.splice(intrinsic, args, count)?,
            Compress => self.compress(args)?,
            LastActive => vec![self.last_active_lane(args)?],
            CountTrailingZeroLanes => vec![self.count_trailing_zero_lanes(args[0], ty)?],
            _ if intrinsic.interleaves().is_some() => {
                let sources = args.iter().map(|&arg| self.lanes(arg)).collect::<Result<Vec<_>>>()?;
                (0..count).map(|index| sources[index % args.len()][index / args.len()].clone()).collect()
            }
            _ if let Some(factor) = intrinsic.deinterleaves() => {
                let lanes = self.lanes(args[0])?;
                let factor = factor as usize;
                (0..factor).flat_map(|first| lanes[first..].iter().step_by(factor).cloned()).collect()
            }
            _ => vec![self.reduce_in_order(intrinsic, args, ty)?],
        };
        let mut parts = Values::new();
        for lane in &lanes {
            self.graph.types().append_lane(lane, &mut parts);
        }
        Ok(parts)
    }

    fn insert_or_extract_subvector(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
        ty: Type,
    ) -> Result<Vec<Number>> {
        let (&start, vectors) = args.split_last().expect("it has an index");
        let start = self.body.as_int(start).unwrap_or(0) as usize;
        let mut lanes = self.lanes(vectors[0])?;
        let inserted = self.lanes(vectors[vectors.len() - 1])?;
        let length = if intrinsic == InsertVector { inserted.len() } else { ty.lanes() as usize };
        let is_in_range = start.checked_add(length).is_some_and(|end| end <= lanes.len());
        let has_same_lanes = vectors.iter().all(|&vector| self.body[vector].ty.scalar() == ty.scalar());
        if !is_in_range || !has_same_lanes {
            ir::fail!(self.graph.origin, "the shorter vector must lie within the longer, and have its kind of lane");
        }
        if intrinsic == ExtractVector {
            return Ok(lanes[start..start + length].to_vec());
        }
        lanes[start..start + length].clone_from_slice(&inserted);
        Ok(lanes)
    }

    /// A lane is active if the base plus its index is below the limit.
    fn active_lane_mask(&mut self, args: &[ir::Value], ty: Type) -> Result<Values> {
        let is_scalar_integer = |&arg: &ir::Value| self.body[arg].ty.is_int() && !self.body[arg].ty.is_vector();
        if ty.bits() != 1 || !args.iter().all(is_scalar_integer) {
            ir::fail!(self.graph.origin, "`llvm.get.active.lane.mask` takes two integers, and gives a mask");
        }
        let base = self.scalar(args[0])?;
        let limit = self.scalar(args[1])?;
        let mut types = self.graph.types();
        let [base, limit] = [base, limit].map(|number| types.resize(Op::ZEXT, &number, 64));
        let active_count = types.saturating(Op::USUB_OVERFLOW, &limit, &base);
        Ok((0..u64::from(ty.lanes())).map(|index| types.compare_with(Op::UGT, &active_count, index)).collect())
    }

    fn scalarize_partial_reduction(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
        ty: Type,
    ) -> Result<Vec<Number>> {
        let addition = if intrinsic == PartialAdd { ReduceAdd } else { ReduceFAdd };
        let mut sums = self.lanes(args[0])?;
        for (index, lane) in self.lanes(args[1])?.iter().enumerate() {
            let sum = &mut sums[index % ty.lanes() as usize];
            *sum = self.scalar_intrinsic(addition, &[sum, lane], ty.scalar(), ty.scalar())?;
        }
        Ok(sums)
    }

    /// Takes `count` consecutive lanes of the concatenation of two vectors.
    fn splice(&mut self, intrinsic: Intrinsic, args: &[ir::Value], count: usize) -> Result<Vec<Number>> {
        let offset = self.body.as_int(args[2]).expect("it is a constant");
        let is_from_end = intrinsic == SpliceRight || offset < 0;
        let distance = offset.unsigned_abs() as usize;
        let first = if is_from_end { count - distance } else { distance };
        let mut lanes = self.lanes(args[0])?;
        lanes.extend(self.lanes(args[1])?);
        Ok(lanes[first..first + count].to_vec())
    }

    /// The active lanes come first, and the rest are those of the passthrough operand. Each lane is stored where it
    /// belongs in a copy of that operand, or just past its end.
    fn compress(&mut self, args: &[ir::Value]) -> Result<Vec<Number>> {
        let ty = self.body[args[0]].ty;
        let lane_ty = ty.scalar();
        let mask = self.scalar_parts(args[1])?;
        let data = self.scalar_parts(args[0])?;
        let passthrough = self.scalar_parts(args[2])?;
        let count = mask.len();
        let parts_per_lane = data.len() / count;
        let lane_bytes = self.module.types.size(lane_ty) as i64;

        let start = self.graph.new_slot(SlotKind::Local, lane_bytes as u64 * (count as u64 + 1), TEMPORARY_ALIGN);
        let addresses: Vec<_> = (0..count as i64).map(|index| self.graph.offset(start, index * lane_bytes)).collect();
        let past_end = self.graph.offset(start, count as i64 * lane_bytes);
        for (lane, &address) in passthrough.chunks(parts_per_lane).zip(&addresses) {
            self.store_parts(lane_ty, lane, address, Access::default())?;
        }
        let mut next = start;
        for (lane, &is_active) in data.chunks(parts_per_lane).zip(&mask) {
            let address = self.graph.select(is_active, next, past_end);
            self.store_parts(lane_ty, lane, address, Access::default())?;
            let advanced = self.graph.offset(next, lane_bytes);
            next = self.graph.select(is_active, advanced, next);
        }
        let mut parts = Values::new();
        for &address in &addresses {
            parts.extend(self.load_parts(lane_ty, address, Access::default())?);
        }
        Ok(self.graph.types().lanes(ty, &parts).into_vec())
    }

    fn last_active_lane(&mut self, args: &[ir::Value]) -> Result<Number> {
        let mut last = self.scalar(args[2])?;
        let lanes = self.lanes(args[0])?;
        let mask = self.scalar_parts(args[1])?;
        for (lane, is_active) in lanes.iter().zip(mask) {
            last = self.graph.types().select(is_active, lane, &last);
        }
        Ok(last)
    }

    /// For each active lane of the first operand, whether it equals any lane of the second.
    fn match_lanes(&mut self, args: &[ir::Value]) -> Result<Values> {
        let lanes = self.lanes(args[0])?;
        let candidates = self.lanes(args[1])?;
        let mut mask = self.scalar_parts(args[2])?;
        for (lane, is_active) in lanes.iter().zip(&mut mask) {
            let mut is_found = self.graph.constant(Ty::I1, 0);
            for candidate in &candidates {
                let is_equal = self.graph.types().compare(Op::EQ, lane, candidate);
                is_found = self.graph.binary(Op::OR, is_found, is_equal);
            }
            *is_active = self.graph.binary(Op::AND, *is_active, is_found);
        }
        Ok(mask)
    }

    /// Updates a counter for each active lane, in order, since two lanes may point to the same one.
    fn update_histogram(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<()> {
        let update = match intrinsic {
            HistogramAdd => ReduceAdd,
            HistogramAddSat => UAddSat,
            HistogramMax => UMax,
            _ => UMin,
        };
        let ty = self.body[args[1]].ty;
        let operand = self.scalar(args[1])?;
        let dummy = self.stack_temporary(ty);
        let pointers = self.scalar_parts(args[0])?;
        let mask = self.scalar_parts(args[2])?;
        for (pointer, is_active) in pointers.into_iter().zip(mask) {
            let address = self.graph.select(is_active, pointer, dummy);
            let old = self.load_parts(ty, address, Access::default())?;
            let old = self.graph.types().lanes(ty, &old).remove(0);
            let new = self.scalar_intrinsic(update, &[&old, &operand], ty, ty)?;
            let mut parts = Values::new();
            self.graph.types().append_lane(&new, &mut parts);
            self.store_parts(ty, &parts, address, Access::default())?;
        }
        Ok(())
    }

    /// Reduces the start value, if there is one, and then the lanes, from left to right.
    fn reduce_in_order(&mut self, intrinsic: Intrinsic, args: &[ir::Value], ty: Type) -> Result<Number> {
        let mut lanes = Vec::new();
        for &arg in args {
            lanes.extend(self.lanes(arg)?);
        }
        let mut result = lanes[0].clone();
        for lane in &lanes[1..] {
            result = self.scalar_intrinsic(intrinsic, &[&result, lane], ty, ty)?;
        }
        Ok(result)
    }

    fn count_trailing_zero_lanes(&mut self, vector: ir::Value, ty: Type) -> Result<Number> {
        let lanes = self.lanes(vector)?;
        let mut types = self.graph.types();
        let mut count = types.signed_constant(ty.bits(), lanes.len() as i64);
        for (index, lane) in lanes.iter().enumerate().rev() {
            let zero = types.signed_constant(lane.bits, 0);
            let index = types.signed_constant(ty.bits(), index as i64);
            let is_set = types.compare(Op::NE, lane, &zero);
            count = types.select(is_set, &index, &count);
        }
        Ok(count)
    }
}
