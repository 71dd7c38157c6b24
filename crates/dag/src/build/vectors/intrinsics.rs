//! The generic intrinsics on vectors, reductions among them.

use dagr_ir::{self as ir, Flags, Intrinsic, Intrinsic::*, Result};

use crate::build::Pass;
use crate::build::intrinsics::node_for;
use crate::legalize::types::Vector;
use crate::{Combiner, Op, Ty, Value};

/// The lesser or the greater float, or the one that is no NaN.
fn extreme_number(graph: &mut Combiner, is_greater: bool, a: Value, b: Value) -> Value {
    let truth = graph.ty(a).ints();
    let wins = graph.make(Op::FLT, truth, &if is_greater { [a, b] } else { [b, a] });
    let (chosen, is_nan) = (graph.select(wins, b, a), graph.make(Op::FUNO, truth, &[a, a]));
    graph.select(is_nan, b, chosen)
}

impl Pass<'_> {
    /// False if it has no way here.
    pub(in crate::build) fn vector_intrinsic(&mut self, value: ir::Value, intrinsic: Intrinsic) -> Result<bool> {
        let args = self.body.operands_of(value).split_last().expect("it has a declaration").1;
        if matches!(intrinsic, MaskedLoad | MaskedStore | Gather | Scatter) {
            return self.masked_access(value, intrinsic, args);
        }
        let Some(&source) = args.get(usize::from(matches!(intrinsic, ReduceFAdd | ReduceFMul))) else {
            return Ok(false);
        };
        let Some(lane) = self.computed_lane(source) else { return Ok(false) };
        if (ReduceAdd..=CountTrailingZeroLanes).contains(&intrinsic) {
            let total = if lane == Ty::I1 {
                self.reduce_mask(value, intrinsic, source)
            } else {
                self.reduce_lanes(value, intrinsic, args)
            };
            return total?.map_or(Ok(false), |total| self.define(value, &[total]).map(|()| true));
        }
        let vector = if lane == Ty::I1 { None } else { self.on_each_lane(intrinsic, lane, args)? };
        vector.map_or(Ok(false), |vector| self.define_as_held(value, &vector.parts).map(|()| true))
    }

    fn on_each_lane(&mut self, intrinsic: Intrinsic, lane: Ty, args: &[ir::Value]) -> Result<Option<Vector>> {
        let (lanes, plain) = (self.body[args[0]].ty.lanes(), Flags::empty());
        let has = |op| self.graph.has(op, lane.filling(16), lane.filling(16));
        let (op, count) = match intrinsic {
            SAddSat => (Op::SADD_SAT, 2),
            UAddSat => (Op::UADD_SAT, 2),
            SSubSat => (Op::SSUB_SAT, 2),
            USubSat => (Op::USUB_SAT, 2),
            Abs => (Op::ABS, 1),
            Ctlz => (Op::CTLZ, 1),
            Cttz => (Op::CTTZ, 1),
            Ctpop => (Op::CTPOP, 1),
            // An expansion makes it of `ftrunc`.
            Round if has(Op::FTRUNC) => (Op::ROUND, 1),
            // The library is called for each lane in any case.
            Floor | Ceil | Trunc | RoundEven | Rint | NearbyInt | Fma if !node_for(intrinsic).is_some_and(has) => {
                return Ok(None);
            }
            SMin | SMax | UMin | UMax | Fshl | Fshr | Fabs | Sqrt | Floor | Ceil | Trunc | RoundEven | Rint
            | NearbyInt | CopySign | Fma => (node_for(intrinsic).expect("it has a node"), args.len()),
            FMulAdd if has(Op::FMA) && !self.graph.options.never_fuses => (Op::FMA, 3),
            FMulAdd => {
                let (product, addend) = (self.each(Op::FMUL, &args[..2], plain)?, self.vector(args[2])?);
                return Ok(Some(self.graph.types().lanewise(Op::FADD, &[&product, &addend])));
            }
            MinNum | MaxNum => {
                let both = self.alike(args)?;
                let choose =
                    |graph: &mut Combiner, args: &[Value]| extreme_number(graph, intrinsic == MaxNum, args[0], args[1]);
                return Ok(Some(self.graph.types().zip(&[&both[0], &both[1]], choose)));
            }
            Bswap | Bitreverse => {
                let bytes = self.vector(args[0]).map(|vector| self.graph.types().bitcast_lanes(&vector, Ty::I8))?;
                let swapped = self.graph.types().shuffle(&[&bytes], bytes.lanes, |at| Some(at ^ (lane.bytes() - 1)));
                let reversed =
                    if intrinsic == Bswap { swapped } else { self.graph.types().lanewise(Op::BITREVERSE, &[&swapped]) };
                return Ok(Some(self.graph.types().bitcast_lanes(&reversed, lane)));
            }
            PartialAdd => return self.partial_reduce(Op::ADD, args[0], args[1]).map(Some),
            PartialFAdd => return self.partial_reduce(Op::FADD, args[0], args[1]).map(Some),
            Reverse => {
                return self
                    .vector(args[0])
                    .map(|it| Some(self.graph.types().shuffle(&[&it], lanes, |at| Some(lanes - 1 - at))));
            }
            _ => return Ok(None),
        };
        self.each(op, &args[..count], plain).map(Some)
    }

    fn reduce_lanes(&mut self, value: ir::Value, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Option<Value>> {
        let is_ordered =
            matches!(intrinsic, ReduceFAdd | ReduceFMul) && !self.body[value].flags.contains(Flags::REASSOC);
        if is_ordered || matches!(intrinsic, ReduceFMinimum | ReduceFMaximum | CountTrailingZeroLanes) {
            return Ok(None);
        }
        let vector = self.vector(args[args.len() - 1])?;
        let (lane, op) = (self.graph.lane_of(&vector), node_for(intrinsic));
        let sign = 1 << (lane.bits() - 1);
        let identity = match intrinsic {
            ReduceAnd | ReduceUMin | ReduceFMin | ReduceFMax => u64::MAX,
            ReduceSMax | ReduceFAdd => sign,
            ReduceSMin => !sign,
            ReduceMul => 1,
            ReduceFMul if lane == Ty::F32 => 1f32.to_bits().into(),
            ReduceFMul => 1f64.to_bits(),
            _ => 0,
        };
        let total = self.graph.types().reduce(&vector, identity, |graph, a, b| match op {
            Some(op) => graph.binary(op, a, b),
            None => extreme_number(graph, intrinsic == ReduceFMax, a, b),
        });
        Ok(Some(match (op, args) {
            (Some(op), &[start, _]) => self.single(start).map(|start| self.graph.binary(op, start, total))?,
            _ => total,
        }))
    }

    fn reduce_mask(&mut self, value: ir::Value, intrinsic: Intrinsic, source: ir::Value) -> Result<Option<Value>> {
        let (lanes, result) = (self.body[source].ty.lanes(), self.members(self.body[value].ty)?[0]);
        if lanes > 64 || result.count > 1 {
            return Ok(None);
        }
        let bits = self.vector(source).map(|mask| self.graph.types().mask_bits(&mask))?;
        let (graph, all) = (&mut self.graph, u64::MAX >> (64 - lanes));
        let own = graph.binary_with(Op::AND, bits, all);
        let total = match intrinsic {
            ReduceOr | ReduceUMax | ReduceSMin => graph.compare_with(Op::NE, own, 0),
            ReduceAdd | ReduceXor => graph.unary(Op::CTPOP, own),
            CountTrailingZeroLanes => {
                let ended = graph.binary_with(Op::OR, bits, !all);
                graph.unary(Op::CTTZ, ended)
            }
            _ => graph.compare_with(Op::EQ, own, all),
        };
        Ok(Some(graph.resize(Op::ZEXT, total, result.part)))
    }
}
