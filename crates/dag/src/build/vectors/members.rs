//! The intrinsics that give several vectors: checked arithmetic and deinterleaving.
//!
//! An aggregate is a list of scalars. The registers of these members are remembered beside that, so that an
//! `extractvalue` need not put them together again, and the scalars are then left without a user.

use dagr_ir::{self as ir, Intrinsic, Intrinsic::*, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty, Values};

impl FunctionBuilder<'_> {
    pub(super) fn try_vector_members(&mut self, inst: ir::Value, intrinsic: Intrinsic, lane: Ty) -> Result<bool> {
        let (_, args) = self.callee_and_args(inst);
        let members = if let Some(factor) = intrinsic.deinterleaves() {
            let vector = self.vector(args[0])?;
            let lanes = vector.lanes / factor;
            if lanes == 1 {
                return Ok(false);
            }
            let member = |first| (lane, self.graph.types().shuffle(&[&vector], lanes, |at| Some(first + factor * at)));
            (0..factor).map(member).collect()
        } else if let Some((result, overflows)) = self.try_checked_lanes(intrinsic, args, lane)? {
            vec![(lane, result), (Ty::I1, overflows)]
        } else {
            return Ok(false);
        };
        let mut scalars = Values::new();
        for (index, (lane, vector)) in (0..).zip(members) {
            scalars.extend((0..vector.lanes).map(|at| self.graph.types().extract_lane(lane, &vector, at)));
            self.buffers.vector_members.insert((inst, index), vector.parts);
        }
        self.define(inst, &scalars);
        Ok(true)
    }

    /// For an `extractvalue` of such a member.
    pub(in crate::build) fn try_extract_vector_member(&mut self, inst: ir::Value) -> bool {
        let &[aggregate, index] = self.body.operands_of(inst) else { return false };
        let member = self.body.as_int(index).and_then(|index| self.buffers.vector_members.get(&(aggregate, index)));
        let Some(registers) = member.cloned() else { return false };
        self.define_legal(inst, &registers);
        true
    }

    /// The wrapped results, and the mask of the lanes that overflow.
    fn try_checked_lanes(
        &mut self,
        intrinsic: Intrinsic,
        args: &[ir::Value],
        lane: Ty,
    ) -> Result<Option<(Vector, Vector)>> {
        let op = match intrinsic {
            _ if lane == Ty::I1 => return Ok(None),
            UAddOverflow | SAddOverflow => Op::ADD,
            USubOverflow | SSubOverflow => Op::SUB,
            UMulOverflow | SMulOverflow if lane != Ty::I64 => Op::MUL,
            _ => return Ok(None),
        };
        let [left, right] = &self.matching_vectors(args)?[..] else { unreachable!("it has two operands") };
        let saturating = if op == Op::ADD { Op::SADD_SAT } else { Op::SSUB_SAT };
        let can_saturate = self.has_vector_op(saturating, lane, lane);
        let mut types = self.graph.types();
        let result = types.lanewise(op, &[left, right]);
        let overflows = match intrinsic {
            UAddOverflow => types.lanewise(Op::UGT, &[left, &result]),
            USubOverflow => types.lanewise(Op::UGT, &[right, left]),
            SAddOverflow | SSubOverflow if can_saturate => {
                let saturated = types.lanewise(saturating, &[left, right]);
                types.lanewise(Op::NE, &[&saturated, &result])
            }
            // Without overflow, the result is below the left operand just if the right one pulls it down.
            SAddOverflow | SSubOverflow => {
                let falls = types.lanewise(Op::SGT, &[left, &result]);
                let should_fall = types.lanewise_with(if op == Op::ADD { Op::SLT } else { Op::SGT }, right, 0);
                types.lanewise(Op::XOR, &[&falls, &should_fall])
            }
            UMulOverflow => {
                let high = types.lanewise(Op::UMULHI, &[left, right]);
                types.lanewise_with(Op::NE, &high, 0)
            }
            _ => {
                let high = types.lanewise(Op::SMULHI, &[left, right]);
                let signs = types.lanewise_with(Op::ASHR, &result, (lane.bits() - 1).into());
                types.lanewise(Op::NE, &[&high, &signs])
            }
        };
        Ok(Some((result, overflows)))
    }
}
