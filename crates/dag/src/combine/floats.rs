//! The combines on floats that no rule can state: those that fast-math flags allow to round differently, and a choice
//! between two constants, which becomes one load.

use dagr_ir::{Access, Flags};

use super::pool_constant;
use crate::{Combiner, Node, Op, Ty, Value};

impl Combiner<'_> {
    pub(super) fn combine_floats(&mut self, node: &Node) -> Option<Value> {
        let combine = match node.op {
            Op::SELECT if !node.ty.is_vector() => Self::load_choice,
            Op::FDIV => Self::multiply_by_reciprocal,
            Op::FADD | Op::FSUB | Op::FMUL => {
                |this: &mut Self, node: &Node| this.reassociate(node).or_else(|| this.contract(node))
            }
            _ => return None,
        };
        self.depth += 1;
        let combined = combine(self, node);
        self.depth -= 1;
        combined.inspect(|_| self.state.rewrites.allowed = self.state.rewrites.allowed.saturating_sub(1))
    }

    fn load_choice(&mut self, node: &Node) -> Option<Value> {
        let (then, otherwise) = (self.as_constant(node.args[1])?, self.as_constant(node.args[2])?);
        let table = pool_constant(
            self.function,
            u128::from(then) << node.ty.bits() | u128::from(otherwise),
            2 * node.ty.bytes(),
        );
        let (table, index) = (self.symbol(table), self.resize(Op::ZEXT, node.args[0], Ty::POINTER));
        let offset = self.binary_with(Op::SHL, index, node.ty.bytes().ilog2().into());
        let address = self.binary(Op::ADD, table, offset);
        Some(self.load_constant(node.ty, address, Access::default()))
    }

    /// The reciprocal of a power of two is exact, and needs no permission.
    fn multiply_by_reciprocal(&mut self, node: &Node) -> Option<Value> {
        let bits = self.as_constant(node.args[1])?;
        let (reciprocal, are_normal, fraction) = if node.ty.lane() == Ty::F32 {
            let divisor = f32::from_bits(bits as u32);
            (divisor.recip().to_bits().into(), divisor.is_normal() && divisor.recip().is_normal(), bits << 41)
        } else {
            let divisor = f64::from_bits(bits);
            (divisor.recip().to_bits(), divisor.is_normal() && divisor.recip().is_normal(), bits << 12)
        };
        (are_normal && (fraction == 0 || node.flags.contains(Flags::ARCP))).then(|| {
            let reciprocal = self.constant(node.ty, reciprocal);
            self.make_flagged(Op::FMUL, node.ty, &[node.args[0], reciprocal], node.flags)
        })
    }

    /// Brings two constants together.
    fn reassociate(&mut self, node: &Node) -> Option<Value> {
        let (inner, needed) = (self[node.args[0]], Flags::REASSOC | Flags::NSZ);
        let applies = node.op != Op::FSUB && inner.op == node.op && (node.flags & inner.flags).contains(needed);
        (applies && [inner.args[1], node.args[1]].iter().all(|&it| self[it].op == Op::CONST)).then(|| {
            let constant = self.binary(node.op, inner.args[1], node.args[1]);
            self.make_flagged(node.op, node.ty, &[inner.args[0], constant], node.flags & inner.flags)
        })
    }

    /// Fuses a product with the sum or the difference that uses it.
    fn contract(&mut self, node: &Node) -> Option<Value> {
        if node.op == Op::FMUL || !node.flags.contains(Flags::CONTRACT) || !self.has(Op::FMA, node.ty, node.ty) {
            return None;
        }
        let is_product = |&it: &Value| {
            self[it].op == Op::FMUL && self[it].flags.contains(Flags::CONTRACT) && self.info(it).uses <= 1
        };
        let side = node.operands().iter().position(is_product)?;
        let mut operands = [self[node.args[side]].args[0], self[node.args[side]].args[1], node.args[1 - side]];
        if node.op == Op::FSUB {
            let subtracted = &mut operands[if side == 0 { 2 } else { 0 }];
            *subtracted = self.unary(Op::FNEG, *subtracted);
        }
        Some(self.make(Op::FMA, node.ty, &operands))
    }
}
