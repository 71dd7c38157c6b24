//! Horizontal reductions of a vector to a scalar.

use dagr_ir::{self as ir, Flags, Intrinsic, Intrinsic::*, Result};

use super::floats::{extreme_of_floats, float_bits};
use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::intrinsic_op;
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

/// The bits of the value that leaves a reduction unchanged, which the padding lanes get. `op` is one step of it.
fn identity(op: Op, lane: Ty) -> u64 {
    let sign_bit = 1 << (lane.bits() - 1);
    match op {
        // For floats, all ones are a quiet NaN, which `minnum` and `maxnum` ignore.
        Op::AND | Op::UMIN | Op::FMINNUM | Op::FMAXNUM => u64::MAX,
        Op::SMAX | Op::FADD => sign_bit,
        Op::SMIN => !sign_bit,
        Op::MUL => 1,
        Op::FMUL => float_bits(lane, 1.0),
        Op::FMINIMUM => float_bits(lane, f64::INFINITY),
        Op::FMAXIMUM => float_bits(lane, f64::NEG_INFINITY),
        _ => 0,
    }
}

/// The node that does all the steps within one register.
fn across_register(op: Op) -> Option<Op> {
    Some(match op {
        Op::ADD => Op::REDUCE_ADD,
        Op::SMIN => Op::REDUCE_SMIN,
        Op::SMAX => Op::REDUCE_SMAX,
        Op::UMIN => Op::REDUCE_UMIN,
        Op::UMAX => Op::REDUCE_UMAX,
        Op::FADD => Op::REDUCE_FADD,
        Op::FMINNUM => Op::REDUCE_FMINNUM,
        Op::FMAXNUM => Op::REDUCE_FMAXNUM,
        Op::FMINIMUM => Op::REDUCE_FMINIMUM,
        Op::FMAXIMUM => Op::REDUCE_FMAXIMUM,
        _ => return None,
    })
}

impl FunctionBuilder<'_> {
    /// A reduction as a tree, for one whose order does not matter.
    pub(super) fn try_reduce_vector(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        args: &[ir::Value],
    ) -> Result<Option<Value>> {
        let flags = self.body[inst].flags;
        let op = match intrinsic {
            ReduceFAdd | ReduceFMul if !flags.contains(Flags::REASSOC) => return Ok(None),
            ReduceFMin => Op::FMINNUM,
            ReduceFMax => Op::FMAXNUM,
            ReduceFMinimum => Op::FMINIMUM,
            ReduceFMaximum => Op::FMAXIMUM,
            _ if let Some(op) = intrinsic_op(intrinsic) => op,
            _ => return Ok(None),
        };
        let source = args[args.len() - 1];
        let vector = self.vector(source)?;
        let lane = self.graph.lane_of(&vector);
        if op == Op::ADD
            && self.graph.may_combine()
            && let Some(sum) = self.try_widened_sum(source, lane)?
        {
            return Ok(Some(sum));
        }
        if op == Op::MUL && matches!(lane, Ty::I8 | Ty::I64) && !self.has_vector_op(op, lane, lane) {
            return Ok(self.try_multiply_bytes(&vector));
        }
        // Where NaNs are ruled out, the padding cannot be one.
        let flags = if vector.lanes.is_power_of_two() { flags } else { Flags::empty() };
        let mut result = self.reduce_with_flags(op, &vector, flags);
        if let &[start, _] = args {
            let start = self.node(start)?;
            result = self.graph.binary(op, start, result);
        }
        Ok(Some(result))
    }

    pub(super) fn reduce_lanes(&mut self, op: Op, vector: &Vector) -> Value {
        self.reduce_with_flags(op, vector, Flags::empty())
    }

    fn reduce_with_flags(&mut self, op: Op, vector: &Vector, flags: Flags) -> Value {
        let identity = identity(op, self.graph.lane_of(vector));
        let step = |graph: &mut Combiner, left, right| match op {
            Op::FMINNUM | Op::FMAXNUM | Op::FMINIMUM | Op::FMAXIMUM => extreme_of_floats(graph, op, left, right, flags),
            _ => graph.binary(op, left, right),
        };
        self.graph.types().reduce(vector, identity, across_register(op), step)
    }

    /// The low byte of a product of halfwords is the product of their low bytes.
    fn try_multiply_bytes(&mut self, vector: &Vector) -> Option<Value> {
        if self.graph.lane_of(vector) != Ty::I8 || !vector.lanes.is_multiple_of(2) {
            return None;
        }
        let mut types = self.graph.types();
        let even = types.bitcast_lanes(vector, Ty::I16);
        let odd = types.lanewise_with(Op::LSHR, &even, 8);
        let products = types.lanewise(Op::MUL, &[&even, &odd]);
        let product = self.reduce_lanes(Op::MUL, &products);
        Some(self.graph.resize(Op::ZEXT, product, Ty::I8))
    }
}
