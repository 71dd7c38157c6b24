//! Partial reductions, which add the lanes of a long vector to those of a short one, in any grouping.

use dagr_ir::{self as ir, Binary, Cast, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty};

/// A word with 1 in each byte. A dot product with it sums the bytes.
const ONE_IN_EACH_BYTE: u64 = 0x0101_0101;

impl FunctionBuilder<'_> {
    /// `op` is `add` or `fadd`. Both operands are kept in vector registers.
    pub(super) fn partial_reduce(&mut self, op: Op, accumulator: ir::Value, input: ir::Value) -> Result<Vector> {
        let mut total = self.vector(accumulator)?;
        if let Some(sum) = self.try_dot_product(&total, input)? {
            return Ok(sum);
        }
        let input = self.vector(input)?;
        for first in (0..input.lanes).step_by(total.lanes as usize) {
            let piece = self.graph.types().shuffle(&[&input], total.lanes, |lane| Some(first + lane));
            total = self.graph.types().lanewise(op, &[&total, &piece]);
        }
        Ok(total)
    }

    /// Uses the dot product instruction, if the input is extended bytes or products of them, four to each word.
    fn try_dot_product(&mut self, total: &Vector, input: ir::Value) -> Result<Option<Vector>> {
        let is_product = self.body[input].op == ir::Op::Binary(Binary::Mul);
        let factors = if is_product { self.body.operands_of(input) } else { std::slice::from_ref(&input) };
        let extension = self.body[factors[0]].op;
        let op = match extension {
            ir::Op::Cast(Cast::ZExt) => Op::UDOT,
            ir::Op::Cast(Cast::SExt) => Op::SDOT,
            _ => return Ok(None),
        };
        let extends_bytes = |&factor: &ir::Value| {
            self.body[factor].op == extension && self.body[self.body.operands_of(factor)[0]].ty.bits() == 8
        };
        if self.graph.ty(total.parts[0]) != Ty::I32X4
            || self.body[input].ty.lanes() != 4 * total.lanes
            || !self.graph.has(op, Ty::I32X4, Ty::I32X4)
            || !factors.iter().all(extends_bytes)
        {
            return Ok(None);
        }
        let mut words = Vec::new();
        for &factor in factors {
            let bytes = self.vector(self.body.operands_of(factor)[0])?;
            words.push(self.graph.types().bitcast_lanes(&bytes, Ty::I32));
        }
        if !is_product {
            words.push(self.graph.types().splat_constant(Ty::I32, total.lanes, ONE_IN_EACH_BYTE));
        }
        Ok(Some(self.graph.types().lanewise(op, &[total, &words[0], &words[1]])))
    }
}
