//! Translates bit-vector terms to integer arithmetic.
//!
//! A term becomes a polynomial that is congruent to it modulo two to the power of its width, so sums and products need
//! no wrapping. The others first take the representative in the signed or the unsigned range. An operation that has no
//! translation becomes an unknown, which can only lose proofs.

use dagr_describe::TermPool;
use dagr_formula::{Prim, Term, TermId};
use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::polynomial::{Interval, Polynomial, power_of_two};
use super::system::{Condition, FALSE, System, TRUE, not};

pub(super) struct Translator<'a> {
    terms: &'a TermPool,
    pub system: System,
    values: FxHashMap<TermId, Polynomial>,
    conditions: FxHashMap<TermId, Condition>,
}

impl<'a> Translator<'a> {
    pub fn new(terms: &'a TermPool) -> Self {
        Self { terms, system: System::default(), values: FxHashMap::default(), conditions: FxHashMap::default() }
    }

    /// Confines an input to `2^shift * (2 * u + 1)` if `odd_shift` is given, and else to `u`, for any `u` in `range`.
    pub fn confine(&mut self, input: TermId, range: Interval, odd_shift: Option<u32>) {
        let unknown = self.system.unknown(range);
        let value = odd_shift.map_or(unknown.clone(), |shift| unknown.times(2).plus(1).times(power_of_two(shift)));
        self.values.insert(input, value);
    }

    /// Translates a term of one bit.
    pub fn condition(&mut self, id: TermId) -> Condition {
        if let Some(condition) = self.conditions.get(&id) {
            return condition.clone();
        }
        let Term { prim, args: [a, b, c], .. } = self.terms.get(id);
        let condition = match prim {
            Prim::Not => not(&self.condition(a)),
            Prim::And | Prim::Or | Prim::Xor => self.connective(prim, a, b),
            Prim::If => {
                let [condition, then, otherwise] = [a, b, c].map(|arg| self.condition(arg));
                self.system.choose(&condition, &then, &otherwise)
            }
            Prim::Eq => self.equal(a, b),
            Prim::Ult | Prim::Slt => {
                let [left, right] = [a, b].map(|arg| self.number(arg, prim == Prim::Slt));
                not(&self.system.is_not_negative(&(&left - &right)))
            }
            Prim::Input(_) => self.system.condition(None),
            _ => {
                let value = self.arithmetic(id);
                let bit = self.wrap(&value, &BigInt::ZERO, 1);
                self.system.is_not_negative(&bit.plus(-1))
            }
        };
        self.conditions.insert(id, condition.clone());
        condition
    }

    /// The second operand is left out if the first decides.
    fn connective(&mut self, prim: Prim, a: TermId, b: TermId) -> Condition {
        let left = self.condition(a);
        if matches!((prim, left.as_str()), (Prim::And, FALSE) | (Prim::Or, TRUE)) {
            return left;
        }
        let right = self.condition(b);
        match prim {
            Prim::And => self.system.and(&left, &right),
            Prim::Or => self.system.or(&left, &right),
            _ => self.system.choose(&left, &not(&right), &right),
        }
    }

    fn equal(&mut self, a: TermId, b: TermId) -> Condition {
        let Term { prim, bits, args: [left, right, _] } = self.terms.get(a);
        if bits == 1 {
            return not(&self.connective(Prim::Xor, a, b));
        }
        let is_with_zero = self.terms.as_constant(b) == Some(0);
        if is_with_zero && prim == Prim::Xor {
            return self.equal(left, right);
        }
        if is_with_zero && prim == Prim::And && self.mask_of(left, right).is_none() {
            return self.are_disjoint(left, right);
        }
        let modulus = power_of_two(bits.into());
        let difference = &self.value(a) - &self.value(b);
        let has_one_multiple = Interval::new(1 - &modulus, &modulus - 1);
        for candidate in [difference.reduced(&modulus), difference.clone()] {
            if has_one_multiple.contains(&self.system.range(&candidate)) {
                return self.system.is_zero(&candidate);
            }
        }
        let nearest = self.wrap(&difference, &(-modulus / 2), bits.into());
        self.system.is_zero(&nearest)
    }

    /// Numbers that have no bit in common have different highest bits, and a sum that does not carry.
    fn are_disjoint(&mut self, a: TermId, b: TermId) -> Condition {
        let [left, right] = [a, b].map(|arg| self.unsigned(arg));
        let both = self.system.range(&left).hull(&self.system.range(&right));
        if both.low > BigInt::ZERO && both.low.bits() == both.high.bits() {
            return FALSE.into();
        }
        let are_disjoint = self.system.condition(None);
        self.system.assume(&are_disjoint, (-&(&left + &right)).plus(power_of_two(self.terms.bits(a)) - 1));
        are_disjoint
    }

    /// A polynomial that is congruent to a term.
    fn value(&mut self, id: TermId) -> Polynomial {
        if let Some(value) = self.values.get(&id) {
            return value.clone();
        }
        let value = if self.terms.bits(id) == 1 {
            let condition = self.condition(id);
            self.system.indicator(&condition)
        } else {
            self.arithmetic(id)
        };
        self.values.insert(id, value.clone());
        value
    }

    fn unsigned(&mut self, id: TermId) -> Polynomial {
        self.number(id, false)
    }

    /// The value of a term, as a signed or as an unsigned number.
    fn number(&mut self, id: TermId, is_signed: bool) -> Polynomial {
        let bits = self.terms.bits(id);
        let value = self.value(id);
        self.wrap(&value, &if is_signed { -power_of_two(bits - 1) } else { BigInt::ZERO }, bits)
    }

    /// The first number from `low` up that is congruent to `value`.
    fn wrap(&mut self, value: &Polynomial, low: &BigInt, bits: u32) -> Polynomial {
        let modulus = power_of_two(bits);
        let laps = self.system.divide_by_constant(&value.plus(-low), &modulus);
        let wrapped = value - &laps.times(modulus.clone());
        let mut range = Interval::new(low.clone(), low + &modulus - 1);
        if let Some(laps) = laps.as_constant() {
            range = self.system.range(value).sum(&Interval::point(-laps * modulus));
        }
        self.system.bound(&wrapped, &range);
        wrapped
    }

    fn arithmetic(&mut self, id: TermId) -> Polynomial {
        if let Some(constant) = self.terms.as_constant(id) {
            return Polynomial::constant(constant);
        }
        let Term { prim, bits, args: [a, b, c] } = self.terms.get(id);
        let bits = u32::from(bits);
        let value = match prim {
            Prim::Trunc => Some(self.value(a)),
            Prim::ZExt | Prim::SExt => Some(self.number(a, prim == Prim::SExt)),
            Prim::Concat => Some(&self.value(a).times(power_of_two(self.terms.bits(b))) + &self.unsigned(b)),
            Prim::Not => Some((-&self.value(a)).plus(-1)),
            Prim::Add => Some(&self.value(a) + &self.value(b)),
            Prim::Sub => Some(&self.value(a) - &self.value(b)),
            Prim::Mul => {
                let [left, right] = [a, b].map(|arg| self.value(arg));
                Some(self.system.multiply(&left, &right))
            }
            Prim::UDiv | Prim::URem | Prim::SDiv | Prim::SRem => self.division(prim, a, b),
            Prim::Shl | Prim::LShr | Prim::AShr => self.shift(prim, a, b),
            Prim::And | Prim::Or | Prim::Xor => Some(self.bitwise(prim, a, b)),
            Prim::If => Some(self.choice(a, b, c)),
            Prim::Clz => Some(self.leading_zeros(a)),
            Prim::Ctz => self.trailing_zeros(a),
            _ => None,
        };
        value.unwrap_or_else(|| self.system.unknown(Interval::unsigned(bits)))
    }

    fn choice(&mut self, condition: TermId, then: TermId, otherwise: TermId) -> Polynomial {
        match self.condition(condition).as_str() {
            TRUE => self.value(then),
            FALSE => self.value(otherwise),
            condition => {
                let [then, otherwise] = [then, otherwise].map(|arg| self.value(arg));
                self.system.select(condition, &then, &otherwise)
            }
        }
    }

    /// `None` unless the divisor is known not to be zero, and both signs are known.
    fn division(&mut self, prim: Prim, a: TermId, b: TermId) -> Option<Polynomial> {
        let is_signed = matches!(prim, Prim::SDiv | Prim::SRem);
        let [dividend, divisor] = [a, b].map(|arg| self.number(arg, is_signed));
        let dividend_sign = self.sign(&dividend)?;
        let divisor_sign = self.sign(&divisor)?;
        let positive_divisor = divisor.times(divisor_sign);
        if self.system.range(&positive_divisor).low <= BigInt::ZERO {
            return None;
        }
        let magnitude = self.system.divide(&dividend.times(dividend_sign), &positive_divisor);
        let quotient = magnitude.times(dividend_sign * divisor_sign);
        Some(if matches!(prim, Prim::UDiv | Prim::SDiv) { quotient } else { &dividend - &(&quotient * &divisor) })
    }

    /// What a value must be multiplied by to give its magnitude.
    fn sign(&self, value: &Polynomial) -> Option<i32> {
        let range = self.system.range(value);
        match (range.low >= BigInt::ZERO, range.high <= BigInt::ZERO) {
            (true, _) => Some(1),
            (_, true) => Some(-1),
            _ => None,
        }
    }

    /// `None` unless the amount is known.
    fn shift(&mut self, prim: Prim, a: TermId, amount: TermId) -> Option<Polynomial> {
        let amount = self.unsigned(amount).as_constant()?.min(self.terms.bits(a).into());
        let power = power_of_two(u32::try_from(amount).ok()?);
        if prim == Prim::Shl {
            return Some(self.value(a).times(power));
        }
        let shifted = self.number(a, prim == Prim::AShr);
        Some(self.system.divide_by_constant(&shifted, &power))
    }

    /// The other two follow from the sum of the operands, and from the bits that they have in common.
    fn bitwise(&mut self, prim: Prim, a: TermId, b: TermId) -> Polynomial {
        let common = self.common_bits(a, b);
        match prim {
            Prim::And => common,
            _ => &(&self.unsigned(a) + &self.unsigned(b)) - &common.times(if prim == Prim::Or { 1 } else { 2 }),
        }
    }

    fn common_bits(&mut self, a: TermId, b: TermId) -> Polynomial {
        let bits = self.terms.bits(a);
        if let Some((masked, mask)) = self.mask_of(a, b) {
            let value = self.value(masked);
            let mut common = Polynomial::default();
            // Each run of ones takes the bits below its end, less those below its start.
            for edge in (1..=bits).filter(|&edge| mask.bit(edge.into()) != mask.bit((edge - 1).into())) {
                let below = self.wrap(&value, &BigInt::ZERO, edge);
                common = if mask.bit(edge.into()) { &common - &below } else { &common + &below };
            }
            self.system.bound(&common, &Interval::new(0, mask));
            return common;
        }
        let [left, right] = [a, b].map(|arg| self.unsigned(arg));
        for (mask, other) in [(a, &right), (b, &left)] {
            let mask = self.value(mask);
            if Interval::new(-1, 0).contains(&self.system.range(&mask)) {
                return self.system.multiply(&-&mask, other);
            }
        }
        // The two parts of a rotation: one is a multiple of a power of two, and the other is below that.
        for (high, low) in [(&left, &right), (&right, &left)] {
            let power = power_of_two(self.system.range(low).high.bits() as u32);
            if high.reduced(&power) == Polynomial::default() {
                return Polynomial::default();
            }
        }
        let common = self.system.unknown(Interval::unsigned(bits));
        self.system.assume_aside(TRUE, &left - &common);
        self.system.assume_aside(TRUE, &right - &common);
        self.system.assume_aside(TRUE, (&common - &(&left + &right)).plus(power_of_two(bits) - 1));
        common
    }

    /// If one operand is known, the other and its value.
    fn mask_of(&mut self, a: TermId, b: TermId) -> Option<(TermId, BigInt)> {
        for (masked, mask) in [(a, b), (b, a)] {
            if self.value(mask).degree() == 0 {
                return Some((masked, self.unsigned(mask).as_constant()?));
            }
        }
        None
    }

    fn leading_zeros(&mut self, a: TermId) -> Polynomial {
        let bits = self.terms.bits(a);
        let value = self.unsigned(a);
        let range = self.system.range(&value);
        let [fewest, most] = [range.high, range.low].map(|end| bits - end.bits() as u32);
        let count = self.system.unknown(Interval::new(fewest, most));
        for zeros in fewest + 1..=most {
            let has_as_many = self.system.is_at_least_aside(&count, zeros);
            self.system.assume_aside(&has_as_many, (-&value).plus(power_of_two(bits - zeros) - 1));
        }
        count
    }

    /// `None` unless the constant term has fewer than every other coefficient.
    fn trailing_zeros(&mut self, a: TermId) -> Option<Polynomial> {
        let bits = u64::from(self.terms.bits(a));
        let mut of_constant = bits;
        let mut of_others = u64::MAX;
        for (monomial, coefficient) in self.value(a).terms() {
            let fewest = if monomial.is_empty() { &mut of_constant } else { &mut of_others };
            *fewest = (*fewest).min(coefficient.trailing_zeros()?);
        }
        if of_constant < of_others { Some(Polynomial::constant(of_constant)) } else { None }
    }
}
