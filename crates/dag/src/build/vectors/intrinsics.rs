//! The target-independent intrinsics on vectors.

use dagr_ir::{self as ir, Flags, Intrinsic, Intrinsic::*, Result};

use super::reductions::minnum_or_maxnum;
use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::intrinsic_op;
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

impl FunctionBuilder<'_> {
    pub(in crate::build) fn try_vector_intrinsic(&mut self, inst: ir::Value, intrinsic: Intrinsic) -> Result<bool> {
        let (_, args) = self.callee_and_args(inst);
        if matches!(intrinsic, MaskedLoad | MaskedStore | Gather | Scatter) {
            return self.try_masked_access(inst, self.masked_access(intrinsic, args));
        }
        let has_start_value = matches!(intrinsic, ReduceFAdd | ReduceFMul);
        let source = if has_start_value { args.get(1) } else { args.first() };
        let Some(&source) = source else { return Ok(false) };
        let Some(lane) = self.arithmetic_lane_type(source) else { return Ok(false) };

        let is_reduction = (ReduceAdd..=CountTrailingZeroLanes).contains(&intrinsic);
        if is_reduction {
            let result = if lane == Ty::I1 {
                self.try_reduce_mask(inst, intrinsic, source)?
            } else {
                self.try_reduce_vector(inst, intrinsic, args)?
            };
            let Some(result) = result else { return Ok(false) };
            self.define(inst, &[result]);
            return Ok(true);
        }
        if lane != Ty::I1
            && let Some(vector) = self.try_intrinsic_with_vector_result(intrinsic, lane, args)?
        {
            self.define_legal(inst, &vector.parts);
            return Ok(true);
        }
        Ok(false)
    }

    fn try_intrinsic_with_vector_result(
        &mut self,
        intrinsic: Intrinsic,
        lane: Ty,
        args: &[ir::Value],
    ) -> Result<Option<Vector>> {
        if let Some(op) = self.lanewise_op(intrinsic, lane) {
            // The second argument of these only says which inputs give poison.
            let operands = if matches!(intrinsic, Abs | Ctlz | Cttz) { &args[..1] } else { args };
            return self.lanewise(op, operands, Flags::empty()).map(Some);
        }
        Ok(Some(match intrinsic {
            FMulAdd => {
                let product = self.lanewise(Op::FMUL, &args[..2], Flags::empty())?;
                let addend = self.vector(args[2])?;
                self.graph.types().lanewise(Op::FADD, &[&product, &addend])
            }
            MinNum | MaxNum => {
                let vectors = self.matching_vectors(args)?;
                let choose = |graph: &mut Combiner, args: &[Value]| {
                    minnum_or_maxnum(graph, intrinsic == MaxNum, args[0], args[1])
                };
                self.graph.types().zip(&[&vectors[0], &vectors[1]], choose)
            }
            Bswap | Bitreverse => self.reverse_within_lanes(args[0], lane, intrinsic == Bitreverse)?,
            PartialAdd => self.partial_reduce(Op::ADD, args[0], args[1])?,
            PartialFAdd => self.partial_reduce(Op::FADD, args[0], args[1])?,
            Reverse => {
                let vector = self.vector(args[0])?;
                self.graph.types().shuffle(&[&vector], vector.lanes, |index| Some(vector.lanes - 1 - index))
            }
            _ => return Ok(None),
        }))
    }

    /// The one node that computes an intrinsic on vectors with these lanes.
    fn lanewise_op(&self, intrinsic: Intrinsic, lane: Ty) -> Option<Op> {
        let has = |op| self.has_vector_op(op, lane, lane);
        match intrinsic {
            SAddSat => Some(Op::SADD_SAT),
            UAddSat => Some(Op::UADD_SAT),
            SSubSat => Some(Op::SSUB_SAT),
            USubSat => Some(Op::USUB_SAT),
            Abs => Some(Op::ABS),
            Ctlz => Some(Op::CTLZ),
            Cttz => Some(Op::CTTZ),
            Ctpop => Some(Op::CTPOP),
            SMin | SMax | UMin | UMax | Fshl | Fshr | Fabs | Sqrt | CopySign => intrinsic_op(intrinsic),
            // Without an instruction, the library is called for each lane in any case.
            Floor | Ceil | Trunc | RoundEven | Rint | NearbyInt | Fma => intrinsic_op(intrinsic).filter(|&op| has(op)),
            // Its expansion needs `ftrunc`.
            Round if has(Op::FTRUNC) => Some(Op::ROUND),
            FMulAdd if has(Op::FMA) && !self.graph.options.never_fuses => Some(Op::FMA),
            _ => None,
        }
    }

    /// Reverses the bytes of each lane, and with `reverses_bits` also the bits of each byte.
    fn reverse_within_lanes(&mut self, source: ir::Value, lane: Ty, reverses_bits: bool) -> Result<Vector> {
        let vector = self.vector(source)?;
        let mut types = self.graph.types();
        let bytes = types.bitcast_lanes(&vector, Ty::I8);
        let mirrored = |byte: u32| byte ^ (lane.bytes() - 1);
        let mut reversed = types.shuffle(&[&bytes], bytes.lanes, |byte| Some(mirrored(byte)));
        if reverses_bits {
            reversed = types.lanewise(Op::BITREVERSE, &[&reversed]);
        }
        Ok(types.bitcast_lanes(&reversed, lane))
    }
}
