//! Operations on vectors of `half`, on a target that has instructions for them.
//!
//! Nodes have no such lanes. The descriptions name the instructions as intrinsics, such as `half.fadd`.

use dagr_ir::{self as ir, Binary, Cast, FloatPredicate, Intrinsic, Kind, Result};

use crate::Ty;
use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;

/// The name of an operation, and whether it takes its operands in the other order.
fn operation(op: ir::Op, may_fuse: bool) -> Option<(&'static str, bool)> {
    let name = match op {
        ir::Op::Binary(Binary::FAdd) => "fadd",
        ir::Op::Binary(Binary::FSub) => "fsub",
        ir::Op::Binary(Binary::FMul) => "fmul",
        ir::Op::Binary(Binary::FDiv) => "fdiv",
        ir::Op::FNeg => "fneg",
        ir::Op::FCmp(FloatPredicate::Oeq) => "fcmeq",
        ir::Op::FCmp(FloatPredicate::Ogt) => "fcmgt",
        ir::Op::FCmp(FloatPredicate::Oge) => "fcmge",
        ir::Op::FCmp(FloatPredicate::Olt) => return Some(("fcmgt", true)),
        ir::Op::FCmp(FloatPredicate::Ole) => return Some(("fcmge", true)),
        ir::Op::Cast(Cast::SiToFp) => "scvtf",
        ir::Op::Cast(Cast::UiToFp) => "ucvtf",
        ir::Op::Cast(Cast::FpToSi) => "fcvtzs",
        ir::Op::Cast(Cast::FpToUi) => "fcvtzu",
        ir::Op::Intrinsic(Intrinsic::FMulAdd) if may_fuse => "fma",
        ir::Op::Intrinsic(Intrinsic::FMulAdd) => return None,
        ir::Op::Intrinsic(intrinsic) => intrinsic.word(),
        _ => return None,
    };
    Some((name, false))
}

impl FunctionBuilder<'_> {
    pub(super) fn try_native_halves(&mut self, inst: ir::Value) -> Result<bool> {
        let op = self.body[inst].op;
        let operands =
            if let ir::Op::Intrinsic(_) = op { self.callee_and_args(inst).1 } else { self.body.operands_of(inst) };
        let has_halves = |value: &ir::Value| self.body[*value].ty.kind() == Kind::Half;
        if !has_halves(&inst) && !operands.first().is_some_and(has_halves) || self.graph.is_strict {
            return Ok(false);
        }
        let lane_of = |value: ir::Value| self.graph.lane_type(self.body[value].ty);
        let has_short_lanes = operands.iter().all(|&operand| lane_of(operand) == Some(Ty::I16))
            && (lane_of(inst) == Some(Ty::I16) || matches!(op, ir::Op::FCmp(_)));
        let Some((name, is_swapped)) = operation(op, !self.graph.options.never_fuses) else { return Ok(false) };
        let Some(intrinsic) = self.available_intrinsic(&format!("half.{name}")) else { return Ok(false) };
        if !has_short_lanes {
            return Ok(false);
        }
        let vectors = self.matching_vectors(operands)?;
        let mut vectors: Vec<&Vector> = vectors.iter().collect();
        if is_swapped {
            vectors.reverse();
        }
        let result =
            self.graph.types().on_wholes(&vectors, |graph, args| graph.compute(intrinsic.opcode, Ty::V128, args));
        self.define_legal(inst, &result.parts);
        Ok(true)
    }
}
