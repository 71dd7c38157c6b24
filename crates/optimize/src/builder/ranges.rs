//! Value ranges, computed on demand from a value's definition and from the conditions that dominate a block. The range
//! of a pointer says whether it may be null.

use dagr_ir::{
    Binary, Block, Cast, FactFlags, Facts, Flags, FunctionHints, IntPredicate, Intrinsic, Linkage, Op, Type, Value,
};

use super::Builder;
use crate::analysis::range::Range;

/// How many definitions deep the search goes.
const MAX_DEPTH: u32 = 4;
/// Nothing is known of a block parameter that has more inputs.
const MAX_INPUTS: usize = 4;

impl Builder<'_> {
    /// The range of a scalar here. `None` unless it is a pointer, or an integer of up to 64 bits.
    pub fn range(&self, value: Value) -> Option<Range> {
        self.range_in(value, self.blocks.current, MAX_DEPTH)
    }

    fn range_in(&self, value: Value, block: Block, depth: u32) -> Option<Range> {
        let ty = self.type_of(value);
        let bits = if ty == Type::PTR { self.cx.layout().pointer_bits } else { ty.bits() };
        if ty != Type::PTR && (!ty.is_scalar_int() || bits > 64) {
            return None;
        }
        if let Some(number) = self.bits_of(value) {
            return Some(Range::exactly(bits, number));
        }
        if depth == 0 {
            return Some(Range::full(bits));
        }
        let defined = self.range_of_definition(value, bits, block, depth - 1);
        let mut range = defined.or_else(|| self.stated_range(value)).unwrap_or_else(|| Range::full(bits));
        for fact in self.facts_about(value, block) {
            range = range.assuming(fact.predicate, self.range_in(fact.other, block, depth.saturating_sub(3))?);
        }
        Some(range)
    }

    /// What the attributes or the metadata of a parameter, a call or a load say.
    pub(super) fn stated_range(&self, value: Value) -> Option<Range> {
        let facts: Facts = match self.body[value].op {
            Op::Load(_) => self.cx.module.hints(self.body[value].hints).facts,
            Op::Param => self.cx.parameter(&self.body, value)?.facts,
            _ => self.body.call_of(value)?.result.facts,
        };
        if self.type_of(value).is_pointer() {
            let is_non_null =
                facts.flags.contains(FactFlags::NON_NULL) || facts.dereferenceable > 0 && self.null_is_invalid();
            return if is_non_null { Some(self.non_null()) } else { None };
        }
        let range = self.cx.module.range(facts.range?);
        Some(Range::wrapping(self.type_of(value).bits(), range.start, range.end.wrapping_sub(1)))
    }

    fn non_null(&self) -> Range {
        Range::wrapping(self.cx.layout().pointer_bits, 1, u64::MAX)
    }

    pub fn null_is_invalid(&self) -> bool {
        !self.cx.attributes().hints.contains(FunctionHints::NULL_IS_VALID)
    }

    fn range_of_definition(&self, value: Value, bits: u32, block: Block, depth: u32) -> Option<Range> {
        let (op, operands) = self.definition(value);
        let flags = self.body[value].flags;
        let operand = |index: usize| self.range_in(operands[index], block, depth);
        Some(match op {
            Op::Global(id) if self.cx.module.globals[id].linkage != Linkage::ExternWeak && self.null_is_invalid() => {
                self.non_null()
            }
            Op::Alloca { .. } | Op::BlockAddress(_) if self.null_is_invalid() => self.non_null(),
            Op::Address(_) if flags.contains(Flags::INBOUNDS) && self.null_is_invalid() && operand(0)?.low > 0 => {
                self.non_null()
            }
            Op::Address(offset) if self.is_within_global(operands, offset) => operand(0)?,
            Op::Cast(Cast::ZExt | Cast::Trunc | Cast::PtrToInt | Cast::IntToPtr) => {
                let (low, high) = operand(0)?.unsigned_bounds();
                Range::truncating(bits, low, high)
            }
            Op::Cast(Cast::SExt) => {
                let (min, max) = operand(0)?.signed_bounds();
                Range::signed(bits, min, max)
            }
            Op::Binary(op) => range_of_binary(op, flags, operand(0)?, operand(1)?)?,
            Op::Select => operand(1)?.union(operand(2)?),
            Op::Intrinsic(Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop) => {
                Range::unsigned(bits, 0, bits.into())
            }
            Op::Intrinsic(Intrinsic::SCmp | Intrinsic::UCmp) => Range::signed(bits, -1, 1),
            Op::Intrinsic(intrinsic) if (Intrinsic::SMin..=Intrinsic::UMax).contains(&intrinsic) => {
                range_of_extremum(intrinsic, operand(0)?, operand(1)?)
            }
            Op::Param => self.range_of_param(value, depth.saturating_sub(1))?,
            _ => return None,
        })
    }

    /// Whether the operands of an address are just a global, and the offset is inside that.
    fn is_within_global(&self, operands: &[Value], offset: i64) -> bool {
        let &[base] = operands else { return false };
        let Op::Global(id) = self.body[base].op else { return false };
        u64::try_from(offset).is_ok_and(|offset| offset <= self.cx.module.globals[id].size)
    }

    fn range_of_param(&self, param: Value, depth: u32) -> Option<Range> {
        let edges = self.blocks.incoming(self.info(param).block);
        if edges.len() > MAX_INPUTS {
            return None;
        }
        let mut all: Option<Range> = None;
        for &incoming in edges {
            let range = self.range_in(self.argument_for(param, incoming)?, incoming.from, depth)?;
            all = Some(all.map_or(range, |all| all.union(range)));
        }
        all
    }
}

/// The least and the greatest result of `add`, `sub` or `mul` on integers without bounds.
pub(super) fn exact_bounds(op: Binary, left: (i128, i128), right: (i128, i128)) -> (i128, i128) {
    let ((left_min, left_max), (right_min, right_max)) = (left, right);
    match op {
        Binary::Add => (left_min + right_min, left_max + right_max),
        Binary::Sub => (left_min - right_max, left_max - right_min),
        _ => {
            let corners = [(left_min, right_min), (left_min, right_max), (left_max, right_min), (left_max, right_max)];
            let products = corners.map(|(a, b)| a.saturating_mul(b));
            (products.into_iter().fold(i128::MAX, i128::min), products.into_iter().fold(i128::MIN, i128::max))
        }
    }
}

fn range_of_binary(op: Binary, flags: Flags, left: Range, right: Range) -> Option<Range> {
    let bits = left.bits;
    let unsigned = |low: u64, high: u64| Range::unsigned(bits, low.into(), high.into());
    let is_shift_in_range = right.high < bits.into();
    Some(match op {
        Binary::Add | Binary::Sub | Binary::Mul => range_of_arithmetic(op, flags, left, right),
        Binary::Shl if is_shift_in_range => {
            // The factor is positive even where it is the sign bit, so `nsw` does not carry over.
            range_of_arithmetic(Binary::Mul, flags & Flags::NUW, left, unsigned(1 << right.low, 1 << right.high))
        }
        Binary::And => unsigned(0, left.high.min(right.high)),
        Binary::Or | Binary::Xor => {
            let low = if op == Binary::Or { left.low.max(right.low) } else { 0 };
            unsigned(low, u64::MAX.unbounded_shr((left.high | right.high).leading_zeros()))
        }
        Binary::LShr if is_shift_in_range => unsigned(left.low >> right.high, left.high >> right.low),
        Binary::LShr => unsigned(0, left.high),
        Binary::AShr if is_shift_in_range && right.low == right.high => {
            Range::signed(bits, (left.min >> right.low).into(), (left.max >> right.low).into())
        }
        Binary::UDiv => unsigned(left.low / right.high.max(1), left.high / right.low.max(1)),
        Binary::URem => unsigned(0, left.high.min(right.high.saturating_sub(1))),
        _ => return None,
    })
}

fn range_of_arithmetic(op: Binary, flags: Flags, left: Range, right: Range) -> Range {
    let bits = left.bits;
    let (low, high) = exact_bounds(op, left.unsigned_bounds(), right.unsigned_bounds());
    let (min, max) = exact_bounds(op, left.signed_bounds(), right.signed_bounds());
    // A product that has saturated says nothing of its low bits.
    let unsigned = if flags.contains(Flags::NUW) {
        Range::unsigned(bits, low, high)
    } else if high == i128::MAX {
        Range::full(bits)
    } else {
        Range::truncating(bits, low, high)
    };
    let signed =
        if flags.contains(Flags::NSW) { Range::signed(bits, min, max) } else { Range::truncating(bits, min, max) };
    unsigned.intersect(signed)
}

/// The comparison under which a minimum or a maximum is its first operand.
pub(super) fn keeps_first(intrinsic: Intrinsic) -> IntPredicate {
    match intrinsic {
        Intrinsic::SMin => IntPredicate::Sle,
        Intrinsic::SMax => IntPredicate::Sge,
        Intrinsic::UMin => IntPredicate::Ule,
        _ => IntPredicate::Uge,
    }
}

fn range_of_extremum(intrinsic: Intrinsic, left: Range, right: Range) -> Range {
    let predicate = keeps_first(intrinsic);
    left.union(right).assuming(predicate, left).assuming(predicate, right)
}
