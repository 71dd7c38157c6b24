//! The target-independent intrinsics on vectors.

use dagr_ir::{self as ir, Flags, Intrinsic, Intrinsic::*, Result};

use super::floats::extreme_of_floats;
use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::{float_extreme_op, intrinsic_op};
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

impl FunctionBuilder<'_> {
    pub(in crate::build) fn try_vector_intrinsic(&mut self, inst: ir::Value, intrinsic: Intrinsic) -> Result<bool> {
        let (_, args) = self.callee_and_args(inst);
        if matches!(intrinsic, MaskedLoad | MaskedStore | Gather | Scatter) {
            return self.try_masked_access(inst, self.masked_access(intrinsic, args));
        }
        if matches!(intrinsic, ExpandLoad | CompressStore) {
            return self.try_packed_access(inst, self.masked_access(intrinsic, args));
        }
        if self.try_native_halves(inst)? {
            return Ok(true);
        }
        if intrinsic == ActiveLaneMask {
            return self.try_active_lane_mask(inst, args);
        }
        let has_start_value = matches!(intrinsic, ReduceFAdd | ReduceFMul);
        let source = if has_start_value { args.get(1) } else { args.first() };
        let Some(&source) = source else { return Ok(false) };
        let Some(lane) = self.arithmetic_lane_type(source) else { return Ok(false) };

        let is_reduction = (ReduceAdd..=CountTrailingZeroLanes).contains(&intrinsic);
        if is_reduction {
            if lane != Ty::I1 && self.try_test_reduction(inst, intrinsic, source)? {
                return Ok(true);
            }
            let result = if lane == Ty::I1 {
                self.try_reduce_mask(inst, intrinsic, source)?
            } else {
                self.try_reduce_vector(inst, intrinsic, args)?
            };
            let Some(result) = result else { return Ok(false) };
            self.define(inst, &[result]);
            return Ok(true);
        }
        let vector = match self.try_shuffle_intrinsic(inst, intrinsic, args)? {
            None if lane != Ty::I1 => self.try_intrinsic_with_vector_result(inst, intrinsic, lane)?,
            shuffled => shuffled,
        };
        let Some(vector) = vector else { return self.try_vector_members(inst, intrinsic, lane) };
        self.define_legal(inst, &vector.parts);
        Ok(true)
    }

    /// The intrinsics that only move lanes.
    fn try_shuffle_intrinsic(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        args: &[ir::Value],
    ) -> Result<Option<Vector>> {
        let lanes = self.body[inst].ty.lanes();
        let source_lanes = self.body[args[0]].ty.lanes();
        let offset = self.body.as_int(args[args.len() - 1]).and_then(|offset| i32::try_from(offset).ok());
        let (sources, pick): (_, &dyn Fn(u32) -> u32) = match (intrinsic, offset) {
            (Reverse, _) => (args, &|at| lanes - 1 - at),
            (Splice | SpliceLeft | SpliceRight, Some(offset)) => {
                let distance = offset.unsigned_abs();
                let first = if intrinsic == SpliceRight || offset < 0 { lanes - distance } else { distance };
                (&args[..2], &move |at| first + at)
            }
            (ExtractVector, Some(first @ 0..)) if self.is_subvector(inst, args[0], first as u32) => {
                (&args[..1], &move |at| first as u32 + at)
            }
            _ if let Some(factor) = intrinsic.interleaves() => {
                (args, &move |at| at % factor * source_lanes + at / factor)
            }
            _ => return Ok(None),
        };
        let sources = self.matching_vectors(sources)?;
        Ok(Some(self.graph.types().shuffle(&sources.iter().collect::<Vec<_>>(), lanes, |at| Some(pick(at)))))
    }

    /// Whether a vector that is kept in registers fits in another, from the lane `first` on.
    fn is_subvector(&self, part: ir::Value, whole: ir::Value, first: u32) -> bool {
        let [part, whole] = [part, whole].map(|value| self.body[value].ty);
        self.graph.lane_type(part).is_some() && part.scalar() == whole.scalar() && first + part.lanes() <= whole.lanes()
    }

    fn try_intrinsic_with_vector_result(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        lane: Ty,
    ) -> Result<Option<Vector>> {
        let (_, args) = self.callee_and_args(inst);
        let result_lane = self.arithmetic_lane_type(inst).filter(|&lane| lane != Ty::I1);
        if intrinsic == Abs
            && let Some(vector) = self.try_extending_result(inst, lane)?
        {
            return Ok(Some(vector));
        }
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
            _ if let Some(op) = float_extreme_op(intrinsic) => {
                let flags = self.body[inst].flags;
                let vectors = self.matching_vectors(args)?;
                let choose =
                    |graph: &mut Combiner, args: &[Value]| extreme_of_floats(graph, op, args[0], args[1], flags);
                self.graph.types().zip(&[&vectors[0], &vectors[1]], choose)
            }
            IsFpClass if let Some(classes) = self.body.as_int(args[1]) => {
                self.classify_lanes(args[0], classes as u32)?
            }
            FpToSiSat | FpToUiSat if let Some(to) = result_lane => {
                let floats = self.vector(args[0])?;
                return Ok(self.try_saturate_to_ints(&floats, intrinsic == FpToSiSat, to));
            }
            LRint | LLRint
                if let Some(to) = result_lane
                    && self.has_vector_op(Op::RINT, lane, lane) =>
            {
                let rounded = self.lanewise(Op::RINT, args, Flags::empty())?;
                return Ok(self.try_floats_to_ints(&rounded, true, to));
            }
            SShlSat | UShlSat => self.saturating_shift_lanes(intrinsic == SShlSat, args, lane)?,
            SMulFix | UMulFix
                if lane != Ty::I64
                    && let Some(scale) = self.body.as_int(args[2]) =>
            {
                self.multiply_fixed_point(intrinsic == SMulFix, &args[..2], scale as u64, lane)?
            }
            SCmp | UCmp if let Some(result_lane) = result_lane => {
                let op = if intrinsic == SCmp { Op::SGT } else { Op::UGT };
                let is_less = self.lanewise(op, &[args[1], args[0]], Flags::empty())?;
                let is_greater = self.lanewise(op, args, Flags::empty())?;
                let order = self.graph.types().lanewise(Op::SUB, &[&is_less, &is_greater]);
                self.graph.types().resize_lanes(Op::SEXT, &order, result_lane)
            }
            Bswap | Bitreverse => self.reverse_within_lanes(args[0], lane, intrinsic == Bitreverse)?,
            PartialAdd => self.partial_reduce(Op::ADD, args[0], args[1])?,
            PartialFAdd => self.partial_reduce(Op::FADD, args[0], args[1])?,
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

    /// The shift has overflowed if shifting back does not restore the number.
    fn saturating_shift_lanes(&mut self, is_signed: bool, args: &[ir::Value], lane: Ty) -> Result<Vector> {
        let [number, amount] = &self.matching_vectors(args)?[..] else { unreachable!("it has two operands") };
        let mut types = self.graph.types();
        let shifted = types.lanewise(Op::SHL, &[number, amount]);
        let restored = types.lanewise(if is_signed { Op::ASHR } else { Op::LSHR }, &[&shifted, amount]);
        let fits = types.lanewise(Op::EQ, &[number, &restored]);
        let limit = if is_signed {
            let is_negative = types.lanewise_with(Op::SLT, number, 0);
            types.lanewise_with(Op::XOR, &is_negative, lane.mask() >> 1)
        } else {
            types.splat_constant(lane, number.lanes, u64::MAX)
        };
        Ok(types.lanewise(Op::SELECT, &[&fits, &shifted, &limit]))
    }

    /// The bits of the whole product from `scale` up.
    fn multiply_fixed_point(&mut self, is_signed: bool, factors: &[ir::Value], scale: u64, lane: Ty) -> Result<Vector> {
        let high = self.lanewise(if is_signed { Op::SMULHI } else { Op::UMULHI }, factors, Flags::empty())?;
        if scale >= lane.bits().into() {
            return Ok(high);
        }
        let low = self.lanewise(Op::MUL, factors, Flags::empty())?;
        let mut types = self.graph.types();
        let scales = types.splat_constant(lane, low.lanes, scale);
        Ok(types.lanewise(Op::FSHR, &[&high, &low, &scales]))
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
