//! Strict floating point. Constrained operations need a place on the chain, and a way to raise exceptions.
//!
//! While one is built, the sequence chosen for it must follow the rounding mode and raise exactly its exceptions. So
//! it may not compute a result that it then discards, unless that raises nothing more.

use dagr_ir::{Access, Type};

use super::Number;
use super::TypeLegalizer;
use crate::{Op, Value};

/// An overflow and an underflow are inexact too.
#[derive(Clone, Copy)]
pub(super) enum Exception {
    Inexact,
    Underflow,
    Overflow,
    Invalid,
}

impl Exception {
    /// The bits of a double whose square raises it.
    fn cause(self) -> u64 {
        match self {
            Self::Inexact => 1f64.next_up().to_bits(),
            Self::Underflow => f64::MIN_POSITIVE.to_bits(),
            Self::Overflow => f64::MAX.to_bits(),
            Self::Invalid => f64::INFINITY.to_bits() | 1,
        }
    }
}

impl TypeLegalizer<'_, '_> {
    /// The same value, computed by this point of the chain, and opaque to combines and to selection.
    pub(crate) fn pin(&mut self, value: Value) -> Value {
        self.graph.effect(Op::PIN, self.graph.ty(value), &[value], Access::default())
    }

    /// Raises the last of the exceptions whose condition holds, if any does.
    pub(super) fn raise(&mut self, cases: &[(Exception, Value)]) {
        let mut bits = self.unsigned_constant(64, 0);
        for &(exception, condition) in cases {
            let cause = self.unsigned_constant(64, exception.cause().into());
            bits = self.select(condition, &cause, &bits);
        }
        let factor = self.graph.double_from_words(&bits.words);
        let factor = self.pin(factor);
        let square = self.graph.binary(Op::FMUL, factor, factor);
        self.pin(square);
    }

    pub(super) fn is_signaling_nan(&mut self, format: Type, float: &Number) -> Value {
        self.is_fp_class(format, float, 1)
    }

    /// Completes an extension that only moved bits: under strict semantics a signaling NaN is invalid, and gives a
    /// quiet one. `format` is `float` or `double`.
    pub(super) fn quiet_if_strict(&mut self, format: Type, float: Number) -> Number {
        if !self.graph.is_strict {
            return float;
        }
        // Arithmetic would do both at once, but may flush a subnormal.
        let is_nan = self.is_nan(format, &float);
        let bits = self.bits_of(&float);
        let quiet = self.binary_with(Op::OR, &bits, 1 << (super::floats::fields(format).1 - 1));
        let chosen = self.select(is_nan, &quiet, &bits);
        self.with_bits(format, chosen)
    }
}
