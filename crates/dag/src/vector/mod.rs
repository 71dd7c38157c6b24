//! Operations on single vector registers: constants, lanes, shuffles, and what becomes of those that a target lacks.
//!
//! Arithmetic has types with lanes. All else is on whole registers, and `view` leads from one type to another.

mod combines;
mod constants;
mod lanes;
mod lower;
mod permuters;
mod planner;
mod shuffles;

pub(crate) use self::constants::{Patterns, repeated};
pub(crate) use self::planner::Plans;
pub(crate) use self::shuffles::Pick;
use crate::{Graph, Node, Op, Ty, Value};

/// Those of a constant, or for a shuffle where each comes from.
pub(crate) type Bytes = [u8; 32];

/// A shuffle numbers the bytes of its first operand from zero, and those of its second from here.
const SECOND: u8 = 32;
const ZERO: u8 = 64;
const ANY: u8 = 65;

impl Graph {
    /// The size of the function's widest registers.
    pub fn vector_bytes(&self) -> u32 {
        if self.facts.wide_vectors.is_some_and(|needs| self.function.features.includes(needs[0])) { 32 } else { 16 }
    }

    fn has_wide_integers(&self) -> bool {
        self.facts.wide_vectors.is_some_and(|needs| self.function.features.includes(needs[1]))
    }

    pub fn view(&mut self, value: Value, ty: Ty) -> Value {
        if self.ty(value) == ty { value } else { self.make(Op::VIEW, ty, &[value]) }
    }

    /// No view is of another.
    #[inline]
    pub(crate) fn unviewed(&self, value: Value) -> Value {
        if self[value].op == Op::VIEW { self[value].args[0] } else { value }
    }

    /// What is done to a node on vectors at every level of optimization.
    pub(crate) fn simplify_vector(&mut self, node: &Node) -> Option<Value> {
        let first = node.args[0];
        match node.op {
            Op::VIEW if self[first].op == Op::VIEW => Some(self.view(self[first].args[0], node.ty)),
            Op::VIEW if self[first].op == Op::UNDEFINED => Some(self.undefined(node.ty)),
            Op::VIEW => self.constant_bytes(first).map(|bytes| self.constant_vector(node.ty, &bytes)),
            Op::FROM_SCALAR if self[first].op == Op::EXTRACT && self.as_constant(self[first].args[1]) == Some(0) => {
                Some(self[first].args[0])
            }
            _ => self.fold_lanes(node),
        }
    }
}
