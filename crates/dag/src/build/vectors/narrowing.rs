//! Minimal bit widths: computes a tree of vector operations in the narrowest lanes that give its result.
//!
//! Source languages widen their operands, operate, and narrow the result. The wide vectors span several registers, so
//! no rule on nodes can see such a tree whole. It is recognized on the IR, at its root. The nodes that were built for
//! its wide instructions are then left without a user.

use dagr_ir::{self as ir, Binary, Cast, Flags, Intrinsic, Result};

use super::lane_ranges::Signedness::{self, Signed, Unsigned};
use super::lane_ranges::{LaneRange, MAX_DEPTH, lanes_between};
use crate::build::builder::FunctionBuilder;
use crate::build::opcodes::binary_op;
use crate::legalize::types::Vector;
use crate::{Op, Ty};

/// How to compute the low bits of each lane of a value, in narrower lanes.
pub(super) enum Narrowed {
    Splat(i64),
    Constants(Vec<i64>),
    /// The operand of an extension, which is extended less far, or not at all.
    Extended {
        source: ir::Value,
        extension: Op,
        is_shared: bool,
    },
    /// The condition of a select, whose lanes may be too wide as they are.
    Mask {
        source: ir::Value,
        is_wider: bool,
    },
    /// A value that has to be computed in its own lanes.
    Truncated(ir::Value),
    /// A vector with the lanes `from`, of which the last step of narrowing is the node `pack`.
    Saturated {
        source: Box<Narrowed>,
        from: Ty,
        pack: Op,
    },
    Node(Op, Vec<Narrowed>),
}

/// The kinds of leaves that a tree has, which tell whether it pays.
#[derive(Clone, Copy, Default)]
pub(super) struct Leaves {
    /// Extensions and saturations, which the narrow tree has fewer steps of.
    pub resized: u32,
    /// The extensions among them that something else needs in full.
    pub shared: u32,
    pub truncated: u32,
}

impl Narrowed {
    pub fn leaves(&self) -> Leaves {
        match self {
            Self::Splat(_) | Self::Constants(_) => Leaves::default(),
            Self::Extended { is_shared, .. } => Leaves { resized: 1, shared: u32::from(*is_shared), truncated: 0 },
            Self::Saturated { .. } => Leaves { resized: 1, ..Leaves::default() },
            Self::Mask { is_wider, .. } => Leaves { truncated: u32::from(*is_wider), ..Leaves::default() },
            Self::Truncated(_) => Leaves { truncated: 1, ..Leaves::default() },
            Self::Node(_, operands) => operands.iter().map(Self::leaves).fold(Leaves::default(), |all, own| Leaves {
                resized: all.resized + own.resized,
                shared: all.shared + own.shared,
                truncated: all.truncated + own.truncated,
            }),
        }
    }

    /// Applies a node whose second operand is a constant.
    fn with(self, op: Op, number: i64) -> Self {
        Self::Node(op, vec![self, Self::Splat(number)])
    }
}

/// `source`, with minima and maxima of constants around it.
struct Clamp {
    source: ir::Value,
    /// The range of `source`, which is read as an unsigned number only by a lone `umin`.
    range: LaneRange,
    result: LaneRange,
}

/// Plans trees for one type of lane.
#[derive(Clone, Copy)]
pub(super) struct Narrower<'b, 'a> {
    builder: &'b FunctionBuilder<'a>,
    lane: Ty,
    /// How many more levels of operands it may go down.
    depth: u32,
}

impl<'b, 'a> Narrower<'b, 'a> {
    pub fn new(builder: &'b FunctionBuilder<'a>, lane: Ty) -> Self {
        Self { builder, lane, depth: MAX_DEPTH }
    }

    /// An operand, which is truncated if there is no better way.
    pub fn operand(self, value: ir::Value) -> Narrowed {
        let body = self.builder.body;
        let is_leaf = body.is_constant(value) || matches!(body[value].op, ir::Op::Cast(Cast::ZExt | Cast::SExt));
        if self.depth == 0 || !is_leaf && self.builder.use_count(value) > 1 {
            return Narrowed::Truncated(value);
        }
        Self { depth: self.depth - 1, ..self }.root(value).unwrap_or(Narrowed::Truncated(value))
    }

    /// Two operands whose whole values fit the lanes, and how they do.
    pub fn exact_pair(self, pair: [ir::Value; 2]) -> Option<(Vec<Narrowed>, Signedness)> {
        let [left, right] = pair.map(|value| self.builder.lane_range(value));
        let signedness = left.union(right).fit(self.lane)?;
        Some((pair.map(|value| self.operand(value)).into(), signedness))
    }

    pub fn root(self, value: ir::Value) -> Option<Narrowed> {
        let body = self.builder.body;
        if body.is_constant(value) {
            return self.builder.constant_ints(value).map(Narrowed::Constants);
        }
        let operands = body.operands_of(value);
        match body[value].op {
            ir::Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) => {
                let source = operands[0];
                if self.builder.arithmetic_lane_type(source)? > self.lane {
                    return Some(self.operand(source));
                }
                let extension = if cast == Cast::ZExt { Op::ZEXT } else { Op::SEXT };
                Some(Narrowed::Extended { source, extension, is_shared: self.builder.use_count(value) > 1 })
            }
            ir::Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::And | Binary::Or | Binary::Xor)) => {
                Some(Narrowed::Node(binary_op(op), vec![self.operand(operands[0]), self.operand(operands[1])]))
            }
            ir::Op::Binary(Binary::Shl) => {
                let amount = self.builder.uniform_amount(value).filter(|&amount| amount < self.lane.bits())?;
                Some(self.operand(operands[0]).with(Op::SHL, amount.into()))
            }
            ir::Op::Binary(Binary::LShr) => self.right_shift(value, Unsigned),
            ir::Op::Binary(Binary::AShr) => self.right_shift(value, Signed),
            ir::Op::Select if self.builder.arithmetic_lane_type(operands[0]).is_some() => {
                let register = self.builder.buffers.values.part(operands[0], 0);
                let is_wider = register.is_some_and(|register| self.builder.graph.ty(register).lane() > self.lane);
                let mask = Narrowed::Mask { source: operands[0], is_wider };
                Some(Narrowed::Node(Op::SELECT, vec![mask, self.operand(operands[1]), self.operand(operands[2])]))
            }
            ir::Op::Intrinsic(Intrinsic::Abs) => self.magnitude(operands[0]),
            ir::Op::Intrinsic(intrinsic @ (Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax)) => {
                self.extreme(intrinsic, [operands[0], operands[1]]).or_else(|| self.saturation(value))
            }
            _ => None,
        }
    }

    /// The operands of a binary operator that has no other user.
    pub fn sole(self, op: Binary, value: ir::Value) -> Option<[ir::Value; 2]> {
        let body = self.builder.body;
        if body[value].op != ir::Op::Binary(op) || self.builder.use_count(value) > 1 {
            return None;
        }
        body.operands_of(value).try_into().ok()
    }

    /// Whether no product or sum of two narrow numbers wraps in a value's own lanes.
    fn is_twice_as_wide(self, value: ir::Value) -> bool {
        self.builder.body[value].ty.bits() >= 2 * self.lane.bits()
    }

    /// `fill` says whether the shift brings in zeros or signs.
    fn right_shift(self, shift: ir::Value, fill: Signedness) -> Option<Narrowed> {
        let bits = self.lane.bits();
        let shifted = self.builder.body.operands_of(shift)[0];
        let range = self.builder.lane_range(shifted);
        let amount = self.builder.uniform_amount(shift)?;
        let (narrowed, signedness, done) = if let Some(signedness) = range.fit(self.lane) {
            (self.operand(shifted), signedness, 0)
        } else if let Some(factors) = self.sole(Binary::Mul, shifted)
            && self.is_twice_as_wide(shifted)
        {
            let (factors, signedness) = self.exact_pair(factors)?;
            (Narrowed::Node(signedness.choose(Op::UMULHI, Op::SMULHI), factors), signedness, bits)
        } else {
            let (average, signedness) = self.average(shifted)?;
            (average, signedness, 1)
        };
        let keeps_no_fill = amount + bits <= self.builder.body[shift].ty.bits();
        let fills_alike = keeps_no_fill || fill == signedness || range.is_non_negative();
        let rest = amount.checked_sub(done)?;
        if !fills_alike || rest >= bits {
            return None;
        }
        Some(narrowed.with(signedness.choose(Op::LSHR, Op::ASHR), rest.into()))
    }

    /// Half of a sum of two terms, or of two terms and a one.
    fn average(self, sum: ir::Value) -> Option<(Narrowed, Signedness)> {
        if let Some((terms, signedness)) = self.terms_beside_one(sum).and_then(|terms| self.exact_pair(terms)) {
            return Some((Narrowed::Node(signedness.choose(Op::UAVG_CEIL, Op::SAVG_CEIL), terms), signedness));
        }
        let (terms, signedness) = self.exact_pair(self.sole(Binary::Add, sum)?)?;
        Some((Narrowed::Node(signedness.choose(Op::UAVG_FLOOR, Op::SAVG_FLOOR), terms), signedness))
    }

    /// `a` and `b`, of `a + b + 1` in any order, or of `a - ~b`.
    fn terms_beside_one(self, sum: ir::Value) -> Option<[ir::Value; 2]> {
        let number = |value| self.builder.body.uniform_int(value);
        if let Some([first, inverse]) = self.sole(Binary::Sub, sum) {
            let [second, ones] = self.sole(Binary::Xor, inverse)?;
            return if number(ones) == Some(-1) { Some([first, second]) } else { None };
        }
        let [left, right] = self.sole(Binary::Add, sum)?;
        [(left, right), (right, left)].into_iter().find_map(|(inner, outer)| match self.sole(Binary::Add, inner)? {
            terms if number(outer) == Some(1) => Some(terms),
            [first, second] if number(second) == Some(1) => Some([first, outer]),
            _ => None,
        })
    }

    fn magnitude(self, value: ir::Value) -> Option<Narrowed> {
        if let Some(terms) = self.sole(Binary::Sub, value)
            && let Some((terms, signedness)) = self.exact_pair(terms)
        {
            return Some(Narrowed::Node(signedness.choose(Op::UABD, Op::SABD), terms));
        }
        if !self.builder.lane_range(value).fits(self.lane, Signed) {
            return None;
        }
        Some(Narrowed::Node(Op::ABS, vec![self.operand(value)]))
    }

    /// Either extension keeps the unsigned order.
    fn extreme(self, intrinsic: Intrinsic, pair: [ir::Value; 2]) -> Option<Narrowed> {
        let (operands, signedness) = self.exact_pair(pair)?;
        let op = match intrinsic {
            Intrinsic::SMin => signedness.choose(Op::UMIN, Op::SMIN),
            Intrinsic::SMax => signedness.choose(Op::UMAX, Op::SMAX),
            Intrinsic::UMin => Op::UMIN,
            _ => Op::UMAX,
        };
        Some(Narrowed::Node(op, operands))
    }

    fn clamp(self, value: ir::Value) -> Option<Clamp> {
        let body = self.builder.body;
        let bits = body[value].ty.bits();
        let everything = LaneRange::of_width(bits, Signed);
        let mut clamp = Clamp { source: value, range: everything, result: everything };
        let mut limits = everything;
        for step in 0..2 {
            let ir::Op::Intrinsic(intrinsic) = body[clamp.source].op else { break };
            let &[source, limit, _] = body.operands_of(clamp.source) else { break };
            let Some(limit) = body.uniform_int(limit).map(i128::from) else { break };
            if step > 0 && self.builder.use_count(clamp.source) > 1 {
                break;
            }
            let range = self.builder.lane_range(source);
            match intrinsic {
                Intrinsic::SMax if limit <= limits.high => limits.low = limits.low.max(limit),
                Intrinsic::SMin if limit >= limits.low => limits.high = limits.high.min(limit),
                Intrinsic::UMin if range.is_non_negative() && limit >= limits.low.max(0) => {
                    limits.high = limits.high.min(limit);
                }
                Intrinsic::UMin if step == 0 && limit >= 0 => {
                    let result = LaneRange { low: 0, high: limit };
                    return Some(Clamp { source, range: LaneRange::of_width(bits, Unsigned), result });
                }
                _ => break,
            }
            clamp = Clamp { source, range, result: range.clamped(limits) };
        }
        if clamp.source == value { None } else { Some(clamp) }
    }

    /// A clamp into the range of the lanes is saturating arithmetic or a saturating pack, and perhaps a narrow clamp.
    /// It must itself be in vector registers.
    fn saturation(self, value: ir::Value) -> Option<Narrowed> {
        self.builder.arithmetic_lane_type(value)?;
        let clamp = self.clamp(value)?;
        let (mut narrowed, signedness) = self.saturating_sum(&clamp).or_else(|| self.saturating_pack(&clamp))?;
        let saturated = clamp.range.clamped(LaneRange::of_width(self.lane.bits(), signedness));
        if saturated.low < clamp.result.low {
            narrowed = narrowed.with(signedness.choose(Op::UMAX, Op::SMAX), clamp.result.low as i64);
        }
        if saturated.high > clamp.result.high {
            narrowed = narrowed.with(signedness.choose(Op::UMIN, Op::SMIN), clamp.result.high as i64);
        }
        Some(narrowed)
    }

    fn saturating_sum(self, clamp: &Clamp) -> Option<(Narrowed, Signedness)> {
        let kinds = [(Binary::Add, Op::UADD_SAT, Op::SADD_SAT), (Binary::Sub, Op::USUB_SAT, Op::SSUB_SAT)];
        let (terms, unsigned, signed) = kinds
            .into_iter()
            .find_map(|(op, unsigned, signed)| Some((self.sole(op, clamp.source)?, unsigned, signed)))?;
        let (terms, signedness) = self.exact_pair(terms)?;
        if clamp.range != self.builder.lane_range(clamp.source) || !clamp.result.fits(self.lane, signedness) {
            return None;
        }
        Some((Narrowed::Node(signedness.choose(unsigned, signed), terms), signedness))
    }

    fn saturating_pack(self, clamp: &Clamp) -> Option<(Narrowed, Signedness)> {
        let signedness = clamp.result.fit(self.lane)?;
        let wide = Ty::holding(self.builder.body[clamp.source].ty.bits());
        let pack = match signedness {
            _ if !clamp.range.fits(wide, Signed) => Op::PACK_MAGNITUDES,
            Unsigned => Op::PACK_UNSIGNED,
            Signed => Op::PACK_SIGNED,
        };
        let in_fewer_bits = lanes_between(self.lane, wide).skip(1).find_map(|lane| {
            if !clamp.range.fits(lane, Signed) {
                return None;
            }
            let source = Self { lane, ..self }.operand(clamp.source);
            if source.leaves().truncated == 0 { Some((source, lane)) } else { None }
        });
        let (source, from) = in_fewer_bits.unwrap_or((Narrowed::Truncated(clamp.source), wide));
        if !self.builder.graph.can_saturate(pack, from, self.lane) {
            return None;
        }
        Some((Narrowed::Saturated { source: Box::new(source), from, pack }, signedness))
    }
}

impl FunctionBuilder<'_> {
    /// A `trunc` to lanes that are no mask.
    pub(super) fn truncate_vector(&mut self, inst: ir::Value, from: Ty, to: Ty) -> Result<Vector> {
        let source = self.body.operands_of(inst)[0];
        let pays = |narrowed: &Narrowed| {
            let leaves = narrowed.leaves();
            leaves.resized > 0 && leaves.truncated <= 1
        };
        let mut plans = lanes_between(to, from).map(|lane| (Narrower::new(self, lane).operand(source), lane));
        let plan = if self.graph.may_combine() { plans.find(|(narrowed, _)| pays(narrowed)) } else { None };
        let vector = match plan {
            Some((narrowed, lane)) => self.build_narrowed(&narrowed, lane, self.body[inst].ty.lanes())?,
            None => self.vector(source)?,
        };
        let flags = self.body[inst].flags;
        let fit = if flags.contains(Flags::NSW) {
            Some(Signed)
        } else if flags.contains(Flags::NUW) {
            Some(Unsigned)
        } else {
            self.lane_range(source).fit(to)
        };
        Ok(self.truncate_fitting(&vector, to, fit))
    }

    /// A `trunc` of lanes that no register has, such as the `i9` in which an average of bytes cannot wrap.
    pub(super) fn try_truncate_odd_lanes(&mut self, inst: ir::Value, to: Ty) -> Result<Option<Vector>> {
        let source = self.body.operands_of(inst)[0];
        if to == Ty::I1 || self.body[source].ty.bits() > i128::BITS || !self.graph.may_combine() {
            return Ok(None);
        }
        let narrowed = Narrower::new(self, to).operand(source);
        if narrowed.leaves().truncated > 0 {
            return Ok(None);
        }
        self.build_narrowed(&narrowed, to, self.body[inst].ty.lanes()).map(Some)
    }

    /// A right shift or a magnitude whose result fits narrower lanes, and which is extended afterwards.
    pub(super) fn try_extending_result(&mut self, inst: ir::Value, wide: Ty) -> Result<Option<Vector>> {
        if wide == Ty::I8 || !self.graph.may_combine() {
            return Ok(None);
        }
        self.try_in_narrowest(inst, Ty::I8, wide, |leaves| leaves.resized > 1 && leaves.shared == 0)
    }

    /// Computes an instruction in the narrowest lanes from `least` up that hold its result, and extends that.
    fn try_in_narrowest(
        &mut self,
        inst: ir::Value,
        least: Ty,
        wide: Ty,
        pays: impl Fn(Leaves) -> bool,
    ) -> Result<Option<Vector>> {
        let range = self.lane_range(inst);
        let Some((lane, signedness)) = range.narrowest_fit(least, wide) else { return Ok(None) };
        let Some(narrowed) = Narrower::new(self, lane).root(inst) else { return Ok(None) };
        let leaves = narrowed.leaves();
        if leaves.truncated > 0 || !pays(leaves) {
            return Ok(None);
        }
        let vector = self.build_narrowed(&narrowed, lane, self.body[inst].ty.lanes())?;
        Ok(Some(self.graph.types().resize_lanes(signedness.extension(), &vector, wide)))
    }

    /// `fit` says how the narrower lanes hold the numbers, if they are known to.
    fn truncate_fitting(&mut self, vector: &Vector, lane: Ty, fit: Option<Signedness>) -> Vector {
        let from = self.graph.lane_of(vector);
        if from == lane {
            return vector.clone();
        }
        let packs = self.graph.truncates_by_packing(from) && self.graph.can_saturate(Op::PACK_UNSIGNED, from, lane);
        if fit == Some(Unsigned) && packs {
            return self.graph.types().saturate_lanes(Op::PACK_UNSIGNED, vector, lane);
        }
        self.graph.types().truncate_lanes(vector, lane, fit == Some(Signed))
    }

    pub(super) fn build_narrowed(&mut self, narrowed: &Narrowed, lane: Ty, lanes: u32) -> Result<Vector> {
        Ok(match *narrowed {
            Narrowed::Splat(number) => self.graph.types().splat_constant(lane, lanes, number as u64),
            Narrowed::Constants(ref numbers) => {
                self.graph.types().constant_list(lane, lanes, |index| numbers[index as usize] as u64)
            }
            Narrowed::Extended { source, extension, .. } => self.resize_operand(source, extension, lane)?,
            Narrowed::Mask { source, .. } => self.mask(source, lane)?,
            Narrowed::Truncated(value) => {
                let vector = self.vector(value)?;
                let fit = self.lane_range(value).fit(lane);
                self.truncate_fitting(&vector, lane, fit)
            }
            Narrowed::Saturated { ref source, from, pack } => {
                let vector = self.build_narrowed(source, from, lanes)?;
                self.graph.types().saturate_lanes(pack, &vector, lane)
            }
            Narrowed::Node(op, ref operands) => {
                let vectors = self.build_all_narrowed(operands, lane, lanes)?;
                self.graph.types().lanewise(op, &vectors.iter().collect::<Vec<_>>())
            }
        })
    }

    pub(super) fn build_all_narrowed(&mut self, trees: &[Narrowed], lane: Ty, lanes: u32) -> Result<Vec<Vector>> {
        trees.iter().map(|narrowed| self.build_narrowed(narrowed, lane, lanes)).collect()
    }

    /// A sum, a difference or a product of extended operands, which is computed before the extension or along with it.
    pub(super) fn try_widening(&mut self, inst: ir::Value, op: Binary, wide: Ty) -> Result<Option<Vector>> {
        let lanes = self.body[inst].ty.lanes();
        if wide == Ty::I8 || !self.graph.may_combine() {
            return Ok(None);
        }
        // Where one instruction extends any distance, that of the operands costs no more than that of the result.
        let pays = |leaves: Leaves| op == Binary::Mul || leaves.resized > 1 && leaves.shared == 0;
        if !self.has_vector_op(Op::ZEXT, Ty::I32, Ty::I8)
            && let Some(vector) = self.try_in_narrowest(inst, Ty::I16, wide, pays)?
        {
            return Ok(Some(vector));
        }
        let half = Ty::holding(wide.bits() / 2);
        if op != Binary::Mul || !self.graph.multiplies_long(half) {
            return Ok(None);
        }
        let operands = self.body.operands_of(inst);
        let Some((factors, signedness)) = Narrower::new(self, half).exact_pair([operands[0], operands[1]]) else {
            return Ok(None);
        };
        if factors.iter().any(|factor| factor.leaves().truncated > 0) {
            return Ok(None);
        }
        let factors = self.build_all_narrowed(&factors, half, lanes)?;
        Ok(Some(self.graph.types().multiply_long(signedness == Signed, &factors[0], &factors[1])))
    }
}
