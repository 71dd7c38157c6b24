//! Makes constant vectors, and folds operations on them.

use super::Combiner;
use crate::graph::{Bytes, MAX_BYTES, Node, Op, Ty, Value, lane_of};

impl Combiner<'_> {
    pub(crate) fn constant_vector(&mut self, ty: Ty, bytes: &Bytes) -> Value {
        let size = ty.bytes() as usize;
        let is_splat_of = |&lane: &Ty| {
            let width = lane.bytes() as usize;
            lane != Ty::V128 && bytes[..size - width] == bytes[width..size]
        };
        let leaf = match [ty.lane(), Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().find(is_splat_of) {
            Some(lane) => self.constant(lane.filling(ty.bytes()), lane_of(bytes, lane, 0)),
            None => {
                let number = self.patterns.add(std::array::from_fn(|at| bytes[at % size]));
                self.leaf(Op::CONSTANTS, ty.whole(), [0, 0, number])
            }
        };
        if self.ty(leaf) == ty {
            return leaf;
        }
        // `view` would fold this, and so come back here.
        let view = self.with_operands(Op::VIEW, ty, &[leaf]);
        self.intern(view)
    }

    /// `lane` gives the bits of the lane with each number.
    pub(crate) fn constant_lanes(&mut self, ty: Ty, mut lane: impl FnMut(u32) -> u64) -> Value {
        let width = ty.lane().bytes() as usize;
        let mut bytes = [0; MAX_BYTES];
        for (index, place) in (0..ty.lanes()).zip(bytes.chunks_mut(width)) {
            place.copy_from_slice(&lane(index).to_le_bytes()[..width]);
        }
        self.constant_vector(ty, &bytes)
    }

    /// What is done to a node on vectors at every level of optimization.
    pub(super) fn simplify_vector(&mut self, node: &Node) -> Option<Value> {
        let operand = self[node.args[0]];
        match (node.op, operand.op) {
            (Op::VIEW, Op::VIEW) => Some(self.view(operand.args[0], node.ty)),
            (Op::VIEW, Op::UNDEFINED) => Some(self.undefined(node.ty)),
            (Op::VIEW, _) => {
                let bytes = self.constant_bytes(node.args[0])?;
                Some(self.constant_vector(node.ty, &bytes))
            }
            (Op::FROM_SCALAR, Op::EXTRACT) if self.as_constant(operand.args[1]) == Some(0) => Some(operand.args[0]),
            _ => self.fold_lanes(node),
        }
    }

    /// Constant folding, one lane at a time. Division is left alone, since it might trap.
    fn fold_lanes(&mut self, node: &Node) -> Option<Value> {
        let form = self.form(node);
        if form.value == 0 || form.traps != 0 || !node.ty.is_vector() {
            return None;
        }
        let mut operands = [([0; MAX_BYTES], Ty::VOID); 3];
        for (operand, &value) in operands.iter_mut().zip(node.operands()) {
            *operand = (self.constant_bytes(value)?, self.ty(value));
        }
        let tables = self.tables;
        Some(self.constant_lanes(node.ty, |lane| {
            let mut inputs = |index: u32, _| {
                let (bytes, ty) = &operands[index as usize];
                lane_of(bytes, *ty, lane % ty.lanes())
            };
            tables.evaluate(form.value, &mut inputs)
        }))
    }
}
