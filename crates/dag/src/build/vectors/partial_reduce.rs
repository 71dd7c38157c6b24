//! Sums of groups of lanes, for the reductions that may add in any grouping.
//!
//! A sum of extended lanes or of their products need not extend them, since instructions add neighbouring lanes as they
//! widen.

use dagr_ir::{self as ir, Binary, Cast, Result};

use super::lane_ranges::Signedness::{self, Signed, Unsigned};
use super::lane_ranges::{LaneRange, lanes_between};
use super::narrowing::{Narrowed, Narrower};
use crate::build::builder::FunctionBuilder;
use crate::legalize::types::Vector;
use crate::{Op, Ty, Value};

/// A word with 1 in each byte. A dot product with it sums the bytes.
const ONE_IN_EACH_BYTE: u64 = 0x0101_0101;
/// What makes a signed byte an unsigned one.
const BYTE_BIAS: u64 = 0x80;

/// The terms of a sum, in narrower lanes that hold them exactly.
struct NarrowTerms {
    vector: Vector,
    signedness: Signedness,
}

impl FunctionBuilder<'_> {
    /// Adds the lanes of a long vector to those of a short one. `op` is `add` or `fadd`.
    pub(super) fn partial_reduce(&mut self, op: Op, accumulator: ir::Value, input: ir::Value) -> Result<Vector> {
        let mut total = self.vector(accumulator)?;
        let lane = self.graph.lane_of(&total);
        let grouped = if op == Op::ADD { self.try_grouped_sums(input, lane)? } else { None };
        let terms = match grouped {
            Some(sums) if sums.lanes % total.lanes == 0 => sums,
            _ => self.vector(input)?,
        };
        for first in (0..terms.lanes).step_by(total.lanes as usize) {
            let piece = self.graph.types().shuffle(&[&terms], total.lanes, |lane| Some(first + lane));
            total = self.graph.types().lanewise(op, &[&total, &piece]);
        }
        Ok(total)
    }

    /// The sum of all the lanes, if they or their factors are narrower than they look, or are bytes.
    pub(super) fn try_widened_sum(&mut self, value: ir::Value, wide: Ty) -> Result<Option<Value>> {
        let lanes = self.body[value].ty.lanes();
        // A mask has the lanes of what was compared, and would have to be narrowed.
        if self.extended_mask(value).is_some() && wide != Ty::I8 {
            return Ok(None);
        }
        let total_range = self.lane_range(value).times(LaneRange::single(lanes.into()));
        let narrowest = total_range.and_then(|range| range.narrowest_fit(Ty::I16, wide));
        let (lane, signedness) = narrowest.unwrap_or((wide, Unsigned));
        let sums = if let Some(sums) = self.try_dot_product(value, lane)? {
            sums
        } else if let Some(terms) = self.try_narrow_terms(value, wide)? {
            if let Some(total) = self.try_reduce_long(&terms) {
                return Ok(Some(self.graph.resize(terms.signedness.extension(), total, wide)));
            }
            // The wider the sums are, the fewer steps remain.
            let lane = if self.sums_by_distances(&terms) {
                Ty::I64
            } else if self.sums_by_dot_product(&terms) {
                lane.max(Ty::I32)
            } else {
                lane
            };
            let Some(sums) = self.try_add_neighbours(&terms, lane) else { return Ok(None) };
            sums
        } else {
            return Ok(None);
        };
        let total = self.reduce_lanes(Op::ADD, &sums);
        Ok(Some(self.graph.resize(signedness.extension(), total, wide)))
    }

    /// The sum of the even lanes of a vector and its odd ones, if those are extended or are products of halfwords.
    pub(super) fn try_pairwise_sum(&mut self, terms: &[ir::Value], lane: Ty) -> Result<Option<Vector>> {
        let takes = |term: ir::Value, first: u32| {
            self.body[term].op == ir::Op::ShuffleVector && self.shuffles_as(term, |at| 2 * at + first)
        };
        if !(0..2).any(|first| takes(terms[0], first) && takes(terms[1], 1 - first)) || !self.graph.may_combine() {
            return Ok(None);
        }
        let source = self.body.operands_of(terms[0])[0];
        if self.body.operands_of(terms[1])[0] != source
            || self.body[source].ty.lanes() != 2 * self.body[terms[0]].ty.lanes()
        {
            return Ok(None);
        }
        match (self.body[source].op, self.body.operands_of(source)) {
            (ir::Op::Binary(Binary::Mul), &[left, right]) if lane == Ty::I32 => {
                self.try_products(Op::ADD_PRODUCTS, [left, right], Ty::I16, Signed)
            }
            (ir::Op::Cast(cast @ (Cast::ZExt | Cast::SExt)), &[narrow])
                if 2 * self.body[narrow].ty.bits() == lane.bits() && lane > Ty::I8 =>
            {
                let halves = self.vector(narrow)?;
                let pairs = self.graph.types().bitcast_lanes(&halves, lane);
                let op = if cast == Cast::ZExt { Op::UADD_PAIRS } else { Op::SADD_PAIRS };
                Ok(Some(self.graph.types().lanewise(op, &[&pairs])))
            }
            _ => Ok(None),
        }
    }

    /// A vector with fewer lanes, whose sum is that of `value`.
    fn try_grouped_sums(&mut self, value: ir::Value, lane: Ty) -> Result<Option<Vector>> {
        if let Some(sums) = self.try_dot_product(value, lane)? {
            return Ok(Some(sums));
        }
        let terms = if lane == Ty::I8 { None } else { self.try_narrow_terms(value, lane)? };
        Ok(terms.and_then(|terms| self.try_add_neighbours(&terms, lane)))
    }

    fn try_narrow_terms(&mut self, value: ir::Value, wide: Ty) -> Result<Option<NarrowTerms>> {
        if wide == Ty::I8 {
            let terms = NarrowTerms { vector: self.vector(value)?, signedness: Unsigned };
            return Ok(if self.sums_by_distances(&terms) { Some(terms) } else { None });
        }
        let range = self.lane_range(value);
        for lane in lanes_between(Ty::I8, wide) {
            let Some(signedness) = range.fit(lane) else { continue };
            let narrowed = Narrower::new(self, lane).operand(value);
            if narrowed.leaves().truncated == 0 {
                let vector = self.build_narrowed(&narrowed, lane, self.body[value].ty.lanes())?;
                return Ok(Some(NarrowTerms { vector, signedness }));
            }
        }
        Ok(None)
    }

    /// Sums of products of bytes or of halfwords, if `lane` is a word.
    fn try_dot_product(&mut self, value: ir::Value, lane: Ty) -> Result<Option<Vector>> {
        let (Some(factors), Ty::I32) = (Narrower::new(self, lane).sole(Binary::Mul, value), lane) else {
            return Ok(None);
        };
        let kinds = [(Op::UDOT, Ty::I8, Unsigned), (Op::SDOT, Ty::I8, Signed), (Op::ADD_PRODUCTS, Ty::I16, Signed)];
        for (op, narrow, signedness) in kinds {
            if let Some(sums) = self.try_products(op, factors, narrow, signedness)? {
                return Ok(Some(sums));
            }
        }
        Ok(None)
    }

    /// `op` sums the products of the lanes of the type `narrow` in each word.
    fn try_products(
        &mut self,
        op: Op,
        factors: [ir::Value; 2],
        narrow: Ty,
        signedness: Signedness,
    ) -> Result<Option<Vector>> {
        let lanes = self.body[factors[0]].ty.lanes();
        let fills_words = (lanes * narrow.bytes()).is_multiple_of(Ty::I32.bytes());
        let fits = |&factor: &ir::Value| self.lane_range(factor).fits(narrow, signedness);
        if !fills_words || !self.has_vector_op(op, Ty::I32, Ty::I32) || !factors.iter().all(fits) {
            return Ok(None);
        }
        let factors: [Narrowed; 2] = factors.map(|factor| Narrower::new(self, narrow).operand(factor));
        if factors.iter().any(|factor| factor.leaves().truncated > 0) {
            return Ok(None);
        }
        let factors = self.build_all_narrowed(&factors, narrow, lanes)?;
        let [left, right] = [0, 1].map(|index| self.graph.types().bitcast_lanes(&factors[index], Ty::I32));
        Ok(Some(self.dot_product(op, &left, &right)))
    }

    fn dot_product(&mut self, op: Op, left: &Vector, right: &Vector) -> Vector {
        let mut types = self.graph.types();
        if op == Op::ADD_PRODUCTS {
            return types.lanewise(op, &[left, right]);
        }
        let zeros = types.splat_constant(Ty::I32, left.lanes, 0);
        types.lanewise(op, &[&zeros, left, right])
    }

    /// The total, twice as wide as the terms, if one instruction gives it.
    fn try_reduce_long(&mut self, terms: &NarrowTerms) -> Option<Value> {
        let [register] = terms.vector.parts[..] else { return None };
        let op = terms.signedness.choose(Op::REDUCE_UADD_LONG, Op::REDUCE_SADD_LONG);
        let total = self.graph.try_reduce_register(op, register, terms.vector.lanes)?;
        let ty = Ty::holding(2 * self.graph.ty(register).lane().bits());
        Some(self.graph.extract(ty, total, 0))
    }

    fn sums_by_distances(&self, terms: &NarrowTerms) -> bool {
        self.graph.lane_of(&terms.vector) == Ty::I8
            && terms.vector.lanes.is_multiple_of(8)
            && self.has_vector_op(Op::ADD_DISTANCES, Ty::I64, Ty::I64)
    }

    fn sums_by_dot_product(&self, terms: &NarrowTerms) -> bool {
        self.graph.lane_of(&terms.vector) == Ty::I8
            && terms.vector.lanes.is_multiple_of(4)
            && self.has_vector_op(terms.signedness.choose(Op::UDOT, Op::SDOT), Ty::I32, Ty::I32)
    }

    /// A vector with lanes of the type `lane`, whose sum is that of the terms.
    fn try_add_neighbours(&mut self, terms: &NarrowTerms, lane: Ty) -> Option<Vector> {
        let narrow = self.graph.lane_of(&terms.vector);
        if self.sums_by_distances(terms) {
            return Some(self.add_distances_from_zero(terms, lane));
        }
        if lane < narrow || !(terms.vector.lanes * narrow.bytes()).is_multiple_of(lane.bytes()) {
            return None;
        }
        if lane == Ty::I32 && self.sums_by_dot_product(terms) {
            let words = self.graph.types().bitcast_lanes(&terms.vector, lane);
            let ones = self.graph.types().splat_constant(lane, words.lanes, ONE_IN_EACH_BYTE);
            return Some(self.dot_product(terms.signedness.choose(Op::UDOT, Op::SDOT), &words, &ones));
        }
        let add_pairs = terms.signedness.choose(Op::UADD_PAIRS, Op::SADD_PAIRS);
        let by_products = (add_pairs, narrow) == (Op::SADD_PAIRS, Ty::I16);
        // To shift and mask costs more than an instruction for each half of a register, or if the shift is missing.
        let extends_well =
            self.has_vector_op(Op::UPPER_LANES, narrow, narrow) || (add_pairs, lane) == (Op::SADD_PAIRS, Ty::I64);
        if !self.has_vector_op(add_pairs, lane, lane) && !by_products && extends_well {
            return Some(self.graph.types().resize_lanes(terms.signedness.extension(), &terms.vector, lane));
        }
        let mut sums = terms.vector.clone();
        for half in lanes_between(narrow, lane) {
            let pairs = self.graph.types().bitcast_lanes(&sums, Ty::holding(2 * half.bits()));
            sums = self.graph.types().lanewise(add_pairs, &[&pairs]);
        }
        Some(sums)
    }

    /// The sum of each eight bytes is in the first of the lanes that they fill.
    fn add_distances_from_zero(&mut self, terms: &NarrowTerms, lane: Ty) -> Vector {
        let mut types = self.graph.types();
        let bias = terms.signedness.choose(0, BYTE_BIAS);
        let bytes = if bias == 0 { terms.vector.clone() } else { types.lanewise_with(Op::XOR, &terms.vector, bias) };
        let groups = types.bitcast_lanes(&bytes, Ty::I64);
        let sums = types.lanewise_with(Op::ADD_DISTANCES, &groups, 0);
        let sums = types.bitcast_lanes(&sums, lane);
        types.lanewise_with(Op::SUB, &sums, bias * u64::from(lane.bytes()))
    }
}
