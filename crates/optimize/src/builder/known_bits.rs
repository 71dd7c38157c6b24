//! Known bits and sign bits, computed on demand by the transfer functions that the nodes' descriptions declare.

use dagr_formula::Facet;
use dagr_ir::{Op, Value};

use super::Builder;
use crate::analysis::range::low_mask;
use crate::rules::{FORMS, NO_FORM, arity, evaluate};

/// How far the search goes among operands that it has not seen before.
const MAX_DEPTH: u32 = 6;
/// Nothing is known of a block parameter that has more inputs.
const MAX_INPUTS: usize = 4;

/// What holds for an integer wherever it is used, unless it is poison.
#[derive(Clone, Copy)]
pub(super) struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
    /// How many of the top bits are equal.
    signs: u32,
}

impl KnownBits {
    const NOTHING: Self = Self { zeros: 0, ones: 0, signs: 1 };

    pub fn facet(self, facet: Facet) -> u64 {
        match facet {
            Facet::Zeros => self.zeros,
            Facet::Ones => self.ones,
            _ => self.signs.into(),
        }
    }
}

impl Builder<'_> {
    pub(super) fn known_bits(&mut self, value: Value) -> KnownBits {
        self.known_bits_within(value, MAX_DEPTH)
    }

    fn known_bits_within(&mut self, value: Value, depth: u32) -> KnownBits {
        if let Some(index) = self.info(value).known_bits {
            return self.known_bits[index as usize];
        }
        let ty = self.type_of(value);
        if !ty.is_scalar_int() || ty.bits() > 64 {
            return KnownBits::NOTHING;
        }
        let mask = low_mask(ty.bits());
        let mut known = match self.bits_of(value) {
            Some(bits) => KnownBits { zeros: !bits & mask, ones: bits, signs: 1 },
            None if depth == 0 => return KnownBits::NOTHING,
            None if self.info(value).form != NO_FORM => self.known_bits_of_operation(value, depth - 1),
            None if let Some(range) = self.stated_range(value) => {
                let possible = u64::MAX.unbounded_shr(range.high.leading_zeros());
                KnownBits { zeros: !possible & mask, ..KnownBits::NOTHING }
            }
            None if self.body[value].op == Op::Param => self.known_bits_of_param(value, depth - 1),
            None => return KnownBits::NOTHING,
        };
        let unused_bits = 64 - ty.bits();
        let leading_zeros = (known.zeros << unused_bits).leading_ones();
        let leading_ones = (known.ones << unused_bits).leading_ones();
        known.signs = known.signs.max(leading_zeros).max(leading_ones);
        self.info_mut(value).known_bits = Some(self.known_bits.len() as u32);
        self.known_bits.push(known);
        known
    }

    fn known_bits_of_operation(&mut self, value: Value, depth: u32) -> KnownBits {
        let number = self.info(value).form;
        let form = &FORMS[usize::from(number)];
        if form.zeros == 0 && form.signs == 0 {
            return KnownBits::NOTHING;
        }
        let mut operands = [KnownBits::NOTHING; 3];
        for (index, known) in operands.iter_mut().enumerate().take(arity(number)) {
            *known = self.known_bits_within(self.body.operands_of(value)[index], depth);
        }
        let mut inputs = |operand: u32, facet| operands[operand as usize].facet(facet);
        let mut value_of = |formula| evaluate(formula, &mut inputs);
        KnownBits {
            zeros: value_of(form.zeros),
            ones: value_of(form.ones),
            signs: (value_of(form.signs) as u32).max(1),
        }
    }

    /// What all the inputs of a block parameter have in common.
    fn known_bits_of_param(&mut self, param: Value, depth: u32) -> KnownBits {
        let block = self.info(param).block;
        let count = self.blocks.incoming(block).len();
        if count == 0 || count > MAX_INPUTS {
            return KnownBits::NOTHING;
        }
        let mut common = KnownBits { zeros: u64::MAX, ones: u64::MAX, signs: 64 };
        for index in 0..count {
            let Some(arg) = self.argument_for(param, self.blocks.incoming(block)[index]) else {
                return KnownBits::NOTHING;
            };
            let known = self.known_bits_within(arg, depth);
            common.zeros &= known.zeros;
            common.ones &= known.ones;
            common.signs = common.signs.min(known.signs);
        }
        common
    }
}
