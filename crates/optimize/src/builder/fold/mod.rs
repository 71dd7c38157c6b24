//! Instruction combining, as LLVM's InstCombine does it. Most folds are rules. Those here are about what no rule can
//! speak of: pointers, aggregates, ranges, memory, and integers of unusual widths.

mod addresses;
mod aggregates;
mod casts;
mod comparisons;
mod constant_loads;
mod intrinsics;

use dagr_ir::{Binary, Flags, FloatPredicate, Op, Type, Value};

use super::{Builder, Node, is_commutative};
use crate::analysis::range::swapped;

impl Builder<'_> {
    /// Gives a value that is as good as the node, or else leaves the node in its canonical form.
    pub(super) fn fold(&mut self, node: &mut Node) -> Option<Value> {
        self.canonicalize_operands(node);
        let folded = match node.op {
            Op::Address(offset) => return self.fold_address(node, offset),
            Op::ExtractValue => return self.fold_extract_value(node),
            Op::InsertValue => return self.fold_insert_value(node),
            Op::ExtractElement => return self.fold_extract_element(node),
            Op::Cast(cast) => self.fold_cast(node, cast),
            Op::Select => self.fold_select(node),
            _ if node.ty.is_vector() => return None,
            Op::Freeze => self.fold_freeze(node),
            Op::Binary(op) => self.fold_binary(node, op),
            Op::ICmp(predicate) => self.fold_comparison(node, predicate),
            Op::Intrinsic(intrinsic) => self.fold_intrinsic(node, intrinsic),
            _ => None,
        };
        folded.or_else(|| self.apply_rules(node))
    }

    /// Moves a constant to the right, and chooses zero for an undefined operand of arithmetic. One that is compared
    /// with an integer becomes that integer, which decides the comparison.
    fn canonicalize_operands(&mut self, node: &mut Node) {
        if let (Op::ICmp(_), &[left, right]) = (node.op, &node.operands[..]) {
            if self.is_undefined(left) {
                node.operands[0] = right;
            } else if self.is_undefined(right) {
                node.operands[1] = left;
            }
        }
        if let Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) = node.op {
            for operand in &mut node.operands {
                if self.is_undefined(*operand) {
                    *operand = self.zero(self.type_of(*operand));
                }
            }
        }
        let &[left, right, ..] = &node.operands[..] else { return };
        let is_reversed = self.body.is_constant(left) && !self.body.is_constant(right);
        node.op = match node.op {
            Op::ICmp(predicate) if is_reversed => Op::ICmp(swapped(predicate)),
            // The rules know only these four of the float comparisons that have an order.
            Op::FCmp(FloatPredicate::Ogt) => Op::FCmp(FloatPredicate::Olt),
            Op::FCmp(FloatPredicate::Oge) => Op::FCmp(FloatPredicate::Ole),
            Op::FCmp(FloatPredicate::Ugt) => Op::FCmp(FloatPredicate::Ult),
            Op::FCmp(FloatPredicate::Uge) => Op::FCmp(FloatPredicate::Ule),
            op if is_reversed && is_commutative(op) => op,
            _ => return,
        };
        node.operands.swap(0, 1);
    }

    fn fold_select(&mut self, node: &Node) -> Option<Value> {
        let &[condition, if_true, if_false] = &node.operands[..] else { unreachable!("a select has three operands") };
        if if_true == if_false || self.is_undefined(if_false) || self.is_undefined(condition) {
            return Some(if_true);
        }
        if self.is_undefined(if_true) {
            return Some(if_false);
        }
        match self.definition(condition) {
            (Op::Int(truth), _) => Some(if truth != 0 { if_true } else { if_false }),
            (Op::Binary(Binary::Xor), &[inverted, ones]) if self.bits_of(ones) == Some(1) => {
                Some(self.add(Op::Select, node.ty, node.flags, &[inverted, if_false, if_true]))
            }
            _ if node.ty != Type::I1 => None,
            _ if self.bits_of(if_false) == Some(0) => self.fold_range_test([condition, if_true], false),
            _ if self.bits_of(if_true) == Some(1) => self.fold_range_test([condition, if_false], true),
            _ => None,
        }
    }

    fn fold_freeze(&mut self, node: &Node) -> Option<Value> {
        let frozen = node.operands[0];
        match self.body[frozen].op {
            Op::Undefined => Some(self.zero(node.ty)),
            Op::Int(_) | Op::Float(_) | Op::Zero | Op::Global(_) | Op::Alloca { .. } | Op::Freeze => Some(frozen),
            _ => None,
        }
    }

    fn fold_binary(&mut self, node: &Node, op: Binary) -> Option<Value> {
        let (left, right) = (node.operands[0], node.operands[1]);
        let constant = self.body.as_int(right);
        match op {
            // The rules say this too, but only for the usual widths.
            Binary::Add | Binary::Or | Binary::Xor | Binary::Shl | Binary::LShr if constant == Some(0) => Some(left),
            Binary::Sub => self.fold_pointer_difference(left, right),
            Binary::SDiv | Binary::SRem => {
                let are_non_negative = self.range(right)?.is_non_negative() && self.range(left)?.is_non_negative();
                let unsigned = if op == Binary::SDiv { Binary::UDiv } else { Binary::URem };
                if !are_non_negative {
                    return None;
                }
                Some(self.add(Op::Binary(unsigned), node.ty, node.flags & Flags::EXACT, &node.operands))
            }
            Binary::And | Binary::Or if node.ty == Type::I1 => self.fold_range_test([left, right], op == Binary::Or),
            Binary::FDiv => self.fold_division_by_power_of_two(node),
            _ => self.fold_packed_integer(node, op),
        }
    }

    /// The reciprocal of a power of two is exact, so the product is the same as the quotient.
    fn fold_division_by_power_of_two(&mut self, node: &Node) -> Option<Value> {
        let bits = self.bits_of(node.operands[1])?;
        let (reciprocal, is_normal, digits) = match node.ty {
            Type::FLOAT => {
                let reciprocal = 1.0 / f32::from_bits(bits as u32);
                (reciprocal.to_bits().into(), reciprocal.is_normal(), f32::MANTISSA_DIGITS)
            }
            Type::DOUBLE => {
                let reciprocal = 1.0 / f64::from_bits(bits);
                (reciprocal.to_bits(), reciprocal.is_normal(), f64::MANTISSA_DIGITS)
            }
            _ => return None,
        };
        let is_power_of_two = bits.trailing_zeros() >= digits - 1;
        if !is_power_of_two || !is_normal {
            return None;
        }
        let reciprocal = self.number(node.ty, reciprocal);
        Some(self.add(Op::Binary(Binary::FMul), node.ty, node.flags, &[node.operands[0], reciprocal]))
    }
}
