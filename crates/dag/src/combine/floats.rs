//! The combines on floats that no rule can state: those that fast-math flags allow to round differently, and a select
//! between two constants, which becomes one load.

use dagr_ir::{Access, Flags};
use dagr_machine::{Reference, Via};

use super::{Combiner, RustCombine};
use crate::graph::{Node, Op, Ty, Value};

/// The bits of the reciprocal of a float, if both are normal numbers.
fn reciprocal(ty: Ty, bits: u64) -> Option<u64> {
    if ty == Ty::F32 {
        let value = f32::from_bits(bits as u32);
        if value.is_normal() && value.recip().is_normal() { Some(value.recip().to_bits().into()) } else { None }
    } else {
        let value = f64::from_bits(bits);
        if value.is_normal() && value.recip().is_normal() { Some(value.recip().to_bits()) } else { None }
    }
}

impl Combiner<'_> {
    pub(super) fn combine_floats(&mut self, node: &Node) -> Option<Value> {
        self.nested(|this| match node.op {
            Op::SELECT if !node.ty.is_vector() && !this.facts.selects_float_constants => this.select_to_load(node),
            Op::FDIV => this.multiply_by_reciprocal(node),
            Op::FMUL => this.reassociate_floats(node),
            Op::FADD => this.reassociate_floats(node).or_else(|| this.contract_to_fma(node)),
            Op::FSUB => this.contract_to_fma(node),
            _ => None,
        })
    }

    /// The condition indexes a table of the two constants.
    fn select_to_load(&mut self, node: &Node) -> Option<Value> {
        let if_true = self.as_constant(node.args[1])?;
        let if_false = self.as_constant(node.args[2])?;
        self.state.rewrites.note_combine(RustCombine::SelectToLoad);
        let size = node.ty.bytes() as usize;
        let mut both = self.bytes_in_memory(node.ty, if_false);
        both[size..2 * size].copy_from_slice(&self.bytes_in_memory(node.ty, if_true)[..size]);
        let table = self.function.constants.add(&both[..2 * size]);
        let table = self.symbol(Reference::new(table, Via::Direct));
        let index = self.resize(Op::ZEXT, node.args[0], self.pointer_type);
        let offset = self.binary_with(Op::SHL, index, node.ty.bytes().ilog2().into());
        let address = self.binary(Op::ADD, table, offset);
        Some(self.load_constant(node.ty, address, Access::default()))
    }

    /// The reciprocal of a power of two is exact, and needs no permission.
    fn multiply_by_reciprocal(&mut self, node: &Node) -> Option<Value> {
        let divisor = self.as_constant(node.args[1])?;
        let reciprocal = reciprocal(node.ty.lane(), divisor)?;
        let digits = if node.ty.lane() == Ty::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let is_power_of_two = divisor.trailing_zeros() >= digits - 1;
        if !is_power_of_two && !node.flags.contains(Flags::ARCP) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::MultiplyByReciprocal);
        let reciprocal = self.constant(node.ty, reciprocal);
        Some(self.make_flagged(Op::FMUL, node.ty, &[node.args[0], reciprocal], node.flags))
    }

    /// Brings two constants together.
    fn reassociate_floats(&mut self, node: &Node) -> Option<Value> {
        let inner = self[node.args[0]];
        let flags = node.flags & inner.flags;
        let may_reassociate = inner.op == node.op && flags.contains(Flags::REASSOC | Flags::NSZ);
        if !may_reassociate || !self.is_constant(inner.args[1]) || !self.is_constant(node.args[1]) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::ReassociateFloats);
        let constant = self.binary(node.op, inner.args[1], node.args[1]);
        Some(self.make_flagged(node.op, node.ty, &[inner.args[0], constant], flags))
    }

    /// Fuses a product with the sum or the difference that uses it.
    fn contract_to_fma(&mut self, node: &Node) -> Option<Value> {
        if !node.flags.contains(Flags::CONTRACT) || !self.has(Op::FMA, node.ty, node.ty) {
            return None;
        }
        let is_product = |&term: &Value| {
            self[term].op == Op::FMUL && self[term].flags.contains(Flags::CONTRACT) && self.info(term).uses <= 1
        };
        let side = node.operands().iter().position(is_product)?;
        self.state.rewrites.note_combine(RustCombine::ContractToFma);
        let [mut a, b, _] = self[node.args[side]].args;
        let mut addend = node.args[1 - side];
        if node.op == Op::FSUB {
            let subtracted = if side == 0 { &mut addend } else { &mut a };
            *subtracted = self.unary(Op::FNEG, *subtracted);
        }
        Some(self.make(Op::FMA, node.ty, &[a, b, addend]))
    }
}
