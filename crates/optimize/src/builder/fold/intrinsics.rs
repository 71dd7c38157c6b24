//! Folds of the intrinsics that have no side effects: queries, hints, and arithmetic that ranges decide.

use dagr_ir::{Binary, Flags, GlobalKind, IntPredicate, Intrinsic, Intrinsic::*, Op, Value};

use crate::analysis::pointers::{alloca_size, strip_offsets};
use crate::analysis::range::Range;
use crate::builder::ranges::{exact_bounds, keeps_first};
use crate::builder::{Builder, Node};
use crate::context::Stage;

impl Builder<'_> {
    pub(super) fn fold_intrinsic(&mut self, node: &Node, intrinsic: Intrinsic) -> Option<Value> {
        let args = &node.operands[..];
        // A query that has no answer yet may get one when its function is inlined.
        let is_last_chance = self.cx.stage == Stage::Late;
        match intrinsic {
            _ if intrinsic != IsConstant && self.type_of(args[0]).is_vector() => None,
            IsConstant => {
                let is_constant = matches!(self.body[args[0]].op, Op::Int(_) | Op::Float(_) | Op::Words(_) | Op::Zero);
                if is_constant || is_last_chance { Some(self.boolean(is_constant)) } else { None }
            }
            ObjectSize => match self.bytes_after(args[0]) {
                Some(size) => Some(self.int(node.ty, size as i64)),
                None if is_last_chance => {
                    let wants_minimum = self.bits_of(args[1])? != 0;
                    Some(self.int(node.ty, if wants_minimum { 0 } else { -1 }))
                }
                None => None,
            },
            SMin | SMax | UMin | UMax => {
                Some(if self.decide(keeps_first(intrinsic), args[0], args[1])? { args[0] } else { args[1] })
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                let (result, overflows) = self.decide_overflow(intrinsic, args[0], args[1])?;
                let overflows = self.boolean(overflows);
                Some(self.assemble(node.ty, &[result, overflows]))
            }
            SAddSat | UAddSat | SSubSat | USubSat => match self.decide_overflow(intrinsic, args[0], args[1])? {
                (result, false) => Some(result),
                _ if intrinsic == USubSat => Some(self.zero(node.ty)),
                _ if intrinsic == UAddSat => Some(self.int(node.ty, -1)),
                _ => None,
            },
            SCmp | UCmp => {
                let less = if intrinsic == SCmp { IntPredicate::Slt } else { IntPredicate::Ult };
                let is_less = self.decide(less, args[0], args[1])?;
                let is_greater = self.decide(less, args[1], args[0])?;
                Some(self.int(node.ty, i64::from(is_greater) - i64::from(is_less)))
            }
            _ => None,
        }
    }

    /// How many bytes there are from a pointer to the end of its object.
    fn bytes_after(&self, pointer: Value) -> Option<u64> {
        let (object, offset) = strip_offsets(&self.body, pointer);
        let size = match self.body[object].op {
            Op::Global(id) => {
                let global = &self.cx.module.globals[id];
                let is_variable = matches!(global.kind, GlobalKind::Variable { .. });
                if is_variable && !self.cx.module.may_be_replaced(id) { global.size } else { return None }
            }
            _ => alloca_size(self.cx.types(), &self.body, object)?,
        };
        Some(u64::try_from(offset).map_or(0, |offset| size.saturating_sub(offset)))
    }

    /// If checked or saturating arithmetic overflows always or never, returns the wrapped result, and which.
    fn decide_overflow(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> Option<(Value, bool)> {
        let (op, is_signed) = checked_arithmetic(intrinsic)?;
        let overflows = if (op, is_signed) == (Binary::Sub, false) {
            self.decide(IntPredicate::Ult, left, right)?
        } else {
            let bounds = if is_signed { Range::signed_bounds } else { Range::unsigned_bounds };
            let (left, right) = (self.range(left)?, self.range(right)?);
            let (least, greatest) = exact_bounds(op, bounds(left), bounds(right));
            let (min, max) = bounds(Range::full(left.bits));
            let always_fits = min <= least && greatest <= max;
            let never_fits = greatest < min || max < least;
            if always_fits || never_fits { never_fits } else { return None }
        };
        let no_wrap = if is_signed { Flags::NSW } else { Flags::NUW };
        let flags = if overflows { Flags::empty() } else { no_wrap };
        Some((self.add(Op::Binary(op), self.type_of(left), flags, &[left, right]), overflows))
    }
}

/// The operation that checked or saturating arithmetic does, and whether it is signed.
pub(super) fn checked_arithmetic(intrinsic: Intrinsic) -> Option<(Binary, bool)> {
    Some(match intrinsic {
        SAddOverflow | SAddSat => (Binary::Add, true),
        UAddOverflow | UAddSat => (Binary::Add, false),
        SSubOverflow | SSubSat => (Binary::Sub, true),
        USubOverflow | USubSat => (Binary::Sub, false),
        SMulOverflow => (Binary::Mul, true),
        UMulOverflow => (Binary::Mul, false),
        _ => return None,
    })
}
