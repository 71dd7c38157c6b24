//! Polynomials with integer coefficients, and the intervals that bound them.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;

/// The number of an unknown integer.
pub(super) type Unknown = usize;
/// A product of unknowns, in order. The empty one is the number one.
pub(super) type Monomial = Vec<Unknown>;

/// No coefficient is zero, so polynomials that are equal as functions are equal as values.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Polynomial(BTreeMap<Monomial, BigInt>);

pub(super) fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

/// The quotient, rounded down, by a positive divisor.
pub(super) fn floor_divide(dividend: &BigInt, divisor: &BigInt) -> BigInt {
    let quotient = dividend / divisor;
    if &quotient * divisor > *dividend { quotient - 1 } else { quotient }
}

impl Polynomial {
    pub fn constant(value: impl Into<BigInt>) -> Self {
        Self::from_terms([(Monomial::new(), value.into())])
    }

    pub fn unknown(unknown: Unknown) -> Self {
        Self::from_terms([(vec![unknown], BigInt::from(1))])
    }

    pub fn from_terms(terms: impl IntoIterator<Item = (Monomial, BigInt)>) -> Self {
        let mut sums = BTreeMap::<Monomial, BigInt>::new();
        for (monomial, coefficient) in terms {
            *sums.entry(monomial).or_default() += coefficient;
        }
        sums.retain(|_, coefficient| *coefficient != BigInt::ZERO);
        Self(sums)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, &BigInt)> {
        self.0.iter()
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<BigInt> {
        if self.degree() == 0 { Some(self.0.values().sum()) } else { None }
    }

    pub fn plus(&self, constant: impl Into<BigInt>) -> Self {
        self + &Self::constant(constant)
    }

    pub fn times(&self, constant: impl Into<BigInt>) -> Self {
        self * &Self::constant(constant)
    }

    /// One that is congruent to it, with the smallest coefficients.
    pub fn reduced(&self, modulus: &BigInt) -> Self {
        let nearest = |value: &BigInt| value - floor_divide(&(value + modulus / 2), modulus) * modulus;
        Self::from_terms(self.terms().map(|(monomial, coefficient)| (monomial.clone(), nearest(coefficient))))
    }

    /// Gives `(multiple, rest)` such that it is `multiple * divisor + rest`. Only the constant term is split.
    pub fn split_multiples(&self, divisor: &BigInt) -> (Self, Self) {
        let multiple = Self::from_terms(self.terms().filter_map(|(monomial, coefficient)| {
            let is_taken = monomial.is_empty() || coefficient % divisor == BigInt::ZERO;
            if is_taken { Some((monomial.clone(), floor_divide(coefficient, divisor))) } else { None }
        }));
        let rest = self - &multiple.times(divisor.clone());
        (multiple, rest)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        Polynomial::from_terms(self.0.clone().into_iter().chain(other.0.clone()))
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;

    fn neg(self) -> Polynomial {
        self.times(-1)
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self + &-other
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let mut terms = Vec::new();
        for (left, left_coefficient) in self.terms() {
            for (right, right_coefficient) in other.terms() {
                let mut monomial = [left.as_slice(), right].concat();
                monomial.sort_unstable();
                terms.push((monomial, left_coefficient * right_coefficient));
            }
        }
        Polynomial::from_terms(terms)
    }
}

/// The integers from `low` to `high`, both included.
#[derive(Clone)]
pub(super) struct Interval {
    pub low: BigInt,
    pub high: BigInt,
}

impl Interval {
    pub fn new(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    pub fn point(value: BigInt) -> Self {
        Self::new(value.clone(), value)
    }

    pub fn unsigned(bits: u32) -> Self {
        Self::new(0, power_of_two(bits) - 1)
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn intersect(&self, other: &Self) -> Self {
        Self::new((&self.low).max(&other.low).clone(), (&self.high).min(&other.high).clone())
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self::new((&self.low).min(&other.low).clone(), (&self.high).max(&other.high).clone())
    }

    pub fn sum(&self, other: &Self) -> Self {
        Self::new(&self.low + &other.low, &self.high + &other.high)
    }

    pub fn product(&self, other: &Self) -> Self {
        self.at_corners(other, |a, b| a * b)
    }

    /// Of the quotients, rounded down, by divisors that are all positive.
    pub fn quotient(&self, divisors: &Self) -> Self {
        self.at_corners(divisors, floor_divide)
    }

    /// For an operation that is monotonic in each operand while the other is fixed.
    fn at_corners(&self, other: &Self, operation: impl Fn(&BigInt, &BigInt) -> BigInt) -> Self {
        let mut corners = [&self.low, &self.high].map(|a| [&other.low, &other.high].map(|b| operation(a, b))).concat();
        corners.sort();
        Self::new(corners[0].clone(), corners[3].clone())
    }
}
