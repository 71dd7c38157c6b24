//! Folds of integer and pointer comparisons.

use dagr_ir::{Binary, Cast, GlobalKind, IntPredicate, IntPredicate::*, Intrinsic, Linkage, Op, Type, Value};

use crate::analysis::extrema::integer_extremum;
use crate::analysis::pointers::{alloca_size, strip_offsets};
use crate::analysis::range::{Bound, Range, inverse};
use crate::builder::{Builder, Node};
use crate::context::Stage;

impl Builder<'_> {
    pub(super) fn fold_comparison(&mut self, node: &Node, predicate: IntPredicate) -> Option<Value> {
        let (left, right) = (node.operands[0], node.operands[1]);
        if let Some(truth) = self.decide(predicate, left, right) {
            return Some(self.boolean(truth));
        }
        if self.type_of(left).is_pointer() {
            return self.fold_pointer_comparison(predicate, left, right);
        }
        let is_address = self.type_of(left) == self.cx.layout().index_type();
        match (self.definition(left), self.definition(right)) {
            (_, (Op::Int(number), _)) if self.type_of(left) == Type::I1 && matches!(predicate, Eq | Ne) => {
                let is_same = (number != 0) == (predicate == Eq);
                Some(if is_same { left } else { self.binary_with(Binary::Xor, left, 1) })
            }
            ((Op::Cast(Cast::PtrToInt), &[a]), (Op::Cast(Cast::PtrToInt), &[b]))
                if is_address && self.type_of(a) == self.type_of(b) =>
            {
                Some(self.compare(predicate, a, b))
            }
            ((Op::Cast(Cast::PtrToInt), &[pointer]), (Op::Int(0), _)) if is_address => {
                let null = self.zero(self.type_of(pointer));
                Some(self.compare(predicate, pointer, null))
            }
            ((Op::Intrinsic(intrinsic @ (Intrinsic::SCmp | Intrinsic::UCmp)), &[a, b, _]), (Op::Int(_), _)) => {
                self.fold_three_way_comparison(intrinsic, [a, b], predicate, right)
            }
            ((Op::Select, _), (Op::Int(_), _)) => self.fold_comparison_of_select(predicate, left, right),
            _ => None,
        }
    }

    /// Makes one comparison of a lower and an upper bound on one value. With `are_inverted`, the result holds where
    /// either condition does, and so outside the range.
    ///
    /// It waits for the late stage, since less can be learned from the result than from the two.
    pub(super) fn fold_range_test(&mut self, conditions: [Value; 2], are_inverted: bool) -> Option<Value> {
        if self.cx.stage != Stage::Late {
            return None;
        }
        let [first, second] = conditions.map(|condition| {
            let (Op::ICmp(predicate), &[value, constant]) = self.definition(condition) else { return None };
            if self.type_of(value).bits() > 64 {
                return None;
            }
            let predicate = if are_inverted { inverse(predicate) } else { predicate };
            Some((value, Bound::new(predicate, self.type_of(value).bits(), self.body.as_int(constant)?)?))
        });
        let ((value, first), (other, second)) = first.zip(second)?;
        if value != other {
            return None;
        }
        let (start, span) = first.with(second)?;
        let distance = self.binary_with(Binary::Add, value, start.wrapping_neg());
        let span = self.int(self.type_of(value), span);
        Some(self.compare(if are_inverted { Ugt } else { Ule }, distance, span))
    }

    /// Compares each operand of a select instead, if one of those comparisons is decided.
    fn fold_comparison_of_select(&mut self, predicate: IntPredicate, select: Value, right: Value) -> Option<Value> {
        let &[condition, if_true, if_false] = self.body.operands_of(select) else { return None };
        let arms = [if_true, if_false];
        let decided = arms.map(|arm| self.decide(predicate, arm, right));
        let decided_count = decided.iter().flatten().count();
        // Half of a clamp must stay as it is, for the other half to be a minimum or a maximum too.
        let is_kept = || !self.has_one_use(select) || integer_extremum(&self.body, select).is_some();
        if decided_count == 0 || decided_count == 1 && is_kept() {
            return None;
        }
        let [if_true, if_false] = arms.map(|arm| self.compare(predicate, arm, right));
        Some(self.select(condition, if_true, if_false))
    }

    /// A test of the result of `llvm.scmp` or `llvm.ucmp` is a comparison of its operands.
    fn fold_three_way_comparison(
        &mut self,
        intrinsic: Intrinsic,
        [left, right]: [Value; 2],
        predicate: IntPredicate,
        constant: Value,
    ) -> Option<Value> {
        let constant = self.range(constant)?;
        let holds_of = |order: i64| Range::exactly(constant.bits, order as u64).compare(predicate, constant);
        let (unsigned, signed) = match (holds_of(-1)?, holds_of(0)?, holds_of(1)?) {
            (true, false, false) => (Ult, Slt),
            (true, true, false) => (Ule, Sle),
            (false, true, false) => (Eq, Eq),
            (true, false, true) => (Ne, Ne),
            (false, true, true) => (Uge, Sge),
            (false, false, true) => (Ugt, Sgt),
            (always, ..) => return Some(self.boolean(always)),
        };
        Some(self.compare(if intrinsic == Intrinsic::SCmp { signed } else { unsigned }, left, right))
    }

    fn fold_pointer_comparison(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let (left_base, left_offset) = strip_offsets(&self.body, left);
        let (right_base, right_offset) = strip_offsets(&self.body, right);
        let is_equality = matches!(predicate, Eq | Ne);
        let are_inside =
            self.is_inside_object(left_base, left_offset) && self.is_inside_object(right_base, right_offset);
        if left_base == right_base && (is_equality || are_inside && predicate < Slt) {
            let bits = self.cx.layout().pointer_bits;
            let [left, right] = [left_offset, right_offset].map(|offset| Range::exactly(bits, offset as u64));
            return Some(self.boolean(left.compare(predicate, right)?));
        }
        if is_equality && are_inside && self.have_distinct_addresses(left_base, right_base) {
            return Some(self.boolean(predicate == Ne));
        }
        match self.definition(left) {
            (Op::Select, _) if self.body.is_constant(right) => self.fold_comparison_of_select(predicate, left, right),
            _ => None,
        }
    }

    /// Whether an offset is that of a byte of an alloca, a variable or a function. One past the end may be in the next.
    fn is_inside_object(&self, object: Value, offset: i64) -> bool {
        let size = match self.body[object].op {
            Op::Global(id) => match self.cx.module.globals[id].kind {
                GlobalKind::Variable { .. } => Some(self.cx.module.globals[id].size),
                GlobalKind::Function(_) => Some(1),
                _ => None,
            },
            _ => alloca_size(self.cx.types(), &self.body, object),
        };
        size.is_some_and(|size| u64::try_from(offset).is_ok_and(|offset| offset < size))
    }

    /// Two allocas may share a stack slot, and two globals may be merged, or be one under two names.
    fn have_distinct_addresses(&self, a: Value, b: Value) -> bool {
        let is_unique = |id| {
            let global = &self.cx.module.globals[id];
            global.definition.is_some() && !global.is_unnamed_addr && !self.cx.module.may_be_replaced(id)
        };
        match (self.body[a].op, self.body[b].op) {
            (Op::Global(a), Op::Global(b)) => is_unique(a) && is_unique(b),
            (Op::Global(id), _) | (_, Op::Global(id)) => self.cx.module.globals[id].linkage != Linkage::ExternWeak,
            _ => false,
        }
    }
}
