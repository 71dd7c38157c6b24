//! Operations on masks: their logic, their reductions, and the tests of whether any or all of their lanes are true.

use dagr_ir::{self as ir, Binary, Cast, IntPredicate, Intrinsic, Intrinsic::*, Result};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::{Quantifier, Vector};
use crate::{Op, Ty, Value};

/// A shuffle of masks is done on their bits if it moves no more runs of lanes than this.
const MAX_MASK_SHIFTS: usize = 2;

/// An `icmp` that asks whether a number has any bit set, or all.
#[derive(Clone, Copy)]
struct BitsTest {
    inst: ir::Value,
    quantifier: Quantifier,
    is_negated: bool,
}

impl FunctionBuilder<'_> {
    /// The mask that a value extends with zeros.
    pub(super) fn extended_mask(&self, value: ir::Value) -> Option<ir::Value> {
        match self.body.operands_of(value) {
            &[mask] if self.body[value].op == ir::Op::Cast(Cast::ZExt) && self.body[mask].ty.bits() == 1 => Some(mask),
            _ => None,
        }
    }

    /// Arithmetic on single bits is logic. If the lanes of an operand have yet to be filled from their lowest bits,
    /// those of the result are instead, whose user may not need that at all.
    pub(super) fn try_mask_binary(&mut self, op: Binary, operands: &[ir::Value]) -> Result<Option<Vector>> {
        let op = match op {
            Binary::And | Binary::Mul => Op::AND,
            Binary::Or => Op::OR,
            Binary::Xor | Binary::Add | Binary::Sub => Op::XOR,
            _ => return Ok(None),
        };
        let masks = self.matching_vectors(operands)?;
        let mut sources = masks.clone();
        for (source, &operand) in sources.iter_mut().zip(operands) {
            if !self.body.is_constant(operand) && self.use_count(operand) == 1 {
                *source = self.graph.types().low_bit_sources(source);
            }
        }
        let mut types = self.graph.types();
        let result = types.lanewise(op, &[&sources[0], &sources[1]]);
        let is_filled = sources.iter().zip(&masks).all(|(source, mask)| source.parts == mask.parts);
        Ok(Some(if is_filled { result } else { types.spread_low_bits(&result) }))
    }

    /// In mask registers, a shuffle that moves a few runs of lanes is as many shifts of their bits.
    pub(super) fn try_shuffle_mask_bits(
        &mut self,
        sources: &[ir::Value],
        indices: &[Option<u32>],
    ) -> Result<Option<Vector>> {
        let ty = self.body[sources[0]].ty;
        let lanes = indices.len() as u32;
        if self.graph.lane_type(ty) != Some(Ty::I1) || lanes.max(ty.lanes()) > u64::BITS {
            return Ok(None);
        }
        // For each source and distance, the lanes of the result that come that way.
        let mut moves: Vec<(ir::Value, i32, u64)> = Vec::new();
        for (lane, index) in (0..).zip(indices).filter_map(|(lane, index)| Some((lane, (*index)?))) {
            let source = sources[(index / ty.lanes()) as usize];
            let distance = lane - (index % ty.lanes()) as i32;
            match moves.iter_mut().find(|&&mut (other, by, _)| (other, by) == (source, distance)) {
                Some((.., moved)) => *moved |= 1 << lane,
                None if self.body[source].op == ir::Op::Zero => {}
                None => moves.push((source, distance, 1 << lane)),
            }
        }
        if !(1..=MAX_MASK_SHIFTS).contains(&moves.len()) {
            return Ok(None);
        }
        let word = Ty::holding(lanes.max(ty.lanes()).max(16));
        let mut all = self.graph.constant(word, 0);
        for (source, distance, moved) in moves {
            let mask = self.vector(source)?;
            if !self.graph.types().prefers_mask_registers(&mask) {
                return Ok(None);
            }
            let bits = self.graph.types().mask_bits(&mask);
            let bits = self.graph.resize(Op::ANYEXT, bits, word);
            let shift = if distance < 0 { Op::LSHR } else { Op::SHL };
            let mut placed = self.graph.binary_with(shift, bits, distance.unsigned_abs().into());
            if moved.count_ones() < lanes {
                placed = self.graph.binary_with(Op::AND, placed, moved);
            }
            all = self.graph.binary(Op::OR, all, placed);
        }
        Ok(Some(self.graph.types().mask_of_bits(all, lanes)))
    }

    /// `llvm.get.active.lane.mask`, whose lanes are true while the base plus their number is below the limit.
    pub(super) fn try_active_lane_mask(&mut self, inst: ir::Value, args: &[ir::Value]) -> Result<bool> {
        let lanes = self.body[inst].ty.lanes();
        let is_word = |&arg: &ir::Value| self.graph.legal_type(self.body[arg].ty).is_some_and(Ty::is_int);
        if self.graph.lane_type(self.body[inst].ty) != Some(Ty::I1)
            || lanes > i8::MAX as u32
            || !args.iter().all(is_word)
        {
            return Ok(false);
        }
        let base = self.integer(args[0], Op::ZEXT, Ty::I64)?;
        let limit = self.integer(args[1], Op::ZEXT, Ty::I64)?;
        let graph = &mut self.graph;
        let end = graph.binary(Op::UMAX, base, limit);
        let remaining = graph.binary(Op::SUB, end, base);
        let count = graph.binary_with(Op::UMIN, remaining, lanes.into());
        let lane = graph.shape(Ty::I1, lanes).0.lane();
        let count = graph.resize(Op::ZEXT, count, lane);
        let mut types = graph.types();
        let counts = types.splat(count, lanes);
        let numbers = types.constant_list(lane, lanes, u64::from);
        let mask = types.lanewise(Op::SGT, &[&counts, &numbers]);
        self.define_legal(inst, &mask.parts);
        Ok(true)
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
        let all_lanes = u64::MAX >> (u64::BITS - lanes);
        let result = match intrinsic {
            ReduceOr | ReduceUMax | ReduceSMin => graph.types().test_mask(Quantifier::Any, &mask),
            ReduceAdd | ReduceXor => {
                let padded_bits = graph.types().mask_bits(&mask);
                let bits = graph.binary_with(Op::AND, padded_bits, all_lanes);
                graph.unary(Op::CTPOP, bits)
            }
            CountTrailingZeroLanes => {
                let padded_bits = graph.types().mask_bits(&mask);
                let with_sentinel = graph.binary_with(Op::OR, padded_bits, !all_lanes);
                graph.unary(Op::CTTZ, with_sentinel)
            }
            _ => graph.types().test_mask(Quantifier::All, &mask),
        };
        Ok(Some(graph.resize(Op::ZEXT, result, result_member.part)))
    }

    /// The next instruction, if it tests the bits of `number`, and nothing else uses that.
    fn following_test(&self, number: ir::Value) -> Option<BitsTest> {
        let &inst = self.remaining_insts.first()?;
        let ir::Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)) = self.body[inst].op else { return None };
        let operands = self.body.operands_of(inst);
        if operands[0] != number || self.use_count(number) > 1 || !self.graph.may_combine() {
            return None;
        }
        match self.body.uniform_int(operands[1])? {
            0 => Some(BitsTest { inst, quantifier: Quantifier::Any, is_negated: predicate == IntPredicate::Eq }),
            -1 => Some(BitsTest { inst, quantifier: Quantifier::All, is_negated: predicate == IntPredicate::Ne }),
            _ => None,
        }
    }

    /// Builds the test in the place of both instructions.
    fn define_test(&mut self, test: BitsTest, holds: Value) {
        let result = self.graph.binary_with(Op::XOR, holds, test.is_negated.into());
        self.define(test.inst, &[result]);
        self.remaining_insts = &self.remaining_insts[1..];
    }

    /// For a `bitcast` of a mask to an integer that is only compared with zero or with all ones.
    pub(super) fn try_test_mask_bits(&mut self, bitcast: ir::Value, mask: ir::Value) -> Result<bool> {
        let Some(test) = self.following_test(bitcast) else { return Ok(false) };
        let mask = self.vector(mask)?;
        let holds = self.graph.types().test_mask(test.quantifier, &mask);
        self.define_test(test, holds);
        Ok(true)
    }

    /// For a reduction by `or` that is only compared with zero, or one by `and` that is only compared with all ones.
    pub(super) fn try_test_reduction(
        &mut self,
        inst: ir::Value,
        intrinsic: Intrinsic,
        source: ir::Value,
    ) -> Result<bool> {
        let Some(test) = self.following_test(inst) else { return Ok(false) };
        let (comparison, bits) = match (intrinsic, test.quantifier) {
            (ReduceOr, Quantifier::Any) => (Op::NE, 0),
            (ReduceAnd, Quantifier::All) => (Op::EQ, u64::MAX),
            _ => return Ok(false),
        };
        let vector = self.vector(source)?;
        let bytes = vector.lanes * self.graph.lane_of(&vector).bytes();
        if !bytes.is_power_of_two() || bytes > Ty::I64.bytes() {
            return Ok(false);
        }
        let word = self.graph.extract(Ty::of_bytes(bytes), vector.parts[0], 0);
        let holds = self.graph.compare_with(comparison, word, bits);
        self.define_test(test, holds);
        Ok(true)
    }
}
