//! Horizontal reductions of a vector to a scalar.

use dagr_ir::{self as ir, Flags, Intrinsic, Intrinsic::*, Result};

use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::intrinsic_op;
use crate::{Combiner, Op, Ty, Value};

/// In each lane, the lesser or the greater float, or the one that is no NaN.
pub(super) fn minnum_or_maxnum(graph: &mut Combiner, is_max: bool, left: Value, right: Value) -> Value {
    let mask_ty = graph.ty(left).ints();
    let compared = if is_max { [left, right] } else { [right, left] };
    let right_wins = graph.make(Op::FLT, mask_ty, &compared);
    let winner = graph.select(right_wins, right, left);
    let left_is_nan = graph.make(Op::FUNO, mask_ty, &[left, left]);
    graph.select(left_is_nan, right, winner)
}

/// The bits of the value that leaves a reduction unchanged, which the padding lanes get.
fn identity(intrinsic: Intrinsic, lane: Ty) -> u64 {
    let sign_bit = 1 << (lane.bits() - 1);
    match intrinsic {
        // For floats, all ones are a NaN, which `minnum` and `maxnum` ignore.
        ReduceAnd | ReduceUMin | ReduceFMin | ReduceFMax => u64::MAX,
        ReduceSMax | ReduceFAdd => sign_bit,
        ReduceSMin => !sign_bit,
        ReduceMul => 1,
        ReduceFMul if lane == Ty::F32 => 1f32.to_bits().into(),
        ReduceFMul => 1f64.to_bits(),
        _ => 0,
    }
}

impl FunctionBuilder<'_> {
    /// A reduction as a tree, for one whose order does not matter.
    pub(super) fn try_reduce_vector(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        args: &[ir::Value],
    ) -> Result<Option<Value>> {
        let is_ordered =
            matches!(intrinsic, ReduceFAdd | ReduceFMul) && !self.body[inst].flags.contains(Flags::REASSOC);
        if is_ordered || matches!(intrinsic, ReduceFMinimum | ReduceFMaximum | CountTrailingZeroLanes) {
            return Ok(None);
        }
        let vector = self.vector(args[args.len() - 1])?;
        let op = intrinsic_op(intrinsic);
        let identity = identity(intrinsic, self.graph.lane_of(&vector));
        let mut result = self.graph.types().reduce(&vector, identity, |graph, left, right| match op {
            Some(op) => graph.binary(op, left, right),
            None => minnum_or_maxnum(graph, intrinsic == ReduceFMax, left, right),
        });
        if let (Some(op), &[start, _]) = (op, args) {
            let start = self.node(start)?;
            result = self.graph.binary(op, start, result);
        }
        Ok(Some(result))
    }

    /// A mask is reduced as an integer that has a bit for each lane.
    pub(super) fn try_reduce_mask(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        mask: ir::Value,
    ) -> Result<Option<Value>> {
        let lanes = self.body[mask].ty.lanes();
        let result_member = self.members(self.body[inst].ty)?[0];
        if lanes > u64::BITS || result_member.count > 1 {
            return Ok(None);
        }
        let mask = self.vector(mask)?;
        let graph = &mut self.graph;
        let padded_bits = graph.types().mask_bits(&mask);
        let all_lanes = u64::MAX >> (u64::BITS - lanes);
        let bits = graph.binary_with(Op::AND, padded_bits, all_lanes);
        let result = match intrinsic {
            ReduceOr | ReduceUMax | ReduceSMin => graph.compare_with(Op::NE, bits, 0),
            ReduceAdd | ReduceXor => graph.unary(Op::CTPOP, bits),
            CountTrailingZeroLanes => {
                let with_sentinel = graph.binary_with(Op::OR, padded_bits, !all_lanes);
                graph.unary(Op::CTTZ, with_sentinel)
            }
            _ => graph.compare_with(Op::EQ, bits, all_lanes),
        };
        Ok(Some(graph.resize(Op::ZEXT, result, result_member.part)))
    }
}
