//! A system of polynomial constraints on bounded integers, and its relaxation to linear arithmetic.
//!
//! The solver sees each monomial as an unknown of its own. What ties those together are lemmas of one kind: a product
//! of two numbers that are not negative is not negative. If the relaxation has no solution, neither has the system.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use num_bigint::BigInt;

use super::polynomial::{Interval, Monomial, Polynomial, Unknown};

/// No proof has needed a lemma of a higher degree.
const MAX_DEGREE: usize = 3;

/// A truth value, as SMT-LIB.
pub(super) type Condition = String;
pub(super) const TRUE: &str = "true";
pub(super) const FALSE: &str = "false";

/// Wherever `when` holds, `value` is not negative.
struct Fact {
    when: Condition,
    value: Polynomial,
}

#[derive(Default)]
pub(super) struct System {
    /// One for each unknown.
    ranges: Vec<Interval>,
    /// What is known of some polynomials beyond what their monomials say.
    known_ranges: BTreeMap<Polynomial, Interval>,
    facts: Vec<Fact>,
    /// Facts of which no lemma is made.
    side_facts: Vec<Fact>,
    /// The operands of products, and the divisors. Each fact is multiplied by each of them.
    factors: BTreeSet<Polynomial>,
    /// The unknown for each dividend and divisor.
    quotients: BTreeMap<(Polynomial, Polynomial), Polynomial>,
    comparisons: BTreeMap<Polynomial, Condition>,
    indicators: BTreeMap<Condition, Polynomial>,
    /// The declarations and the definitions of the conditions.
    conditions: String,
    condition_count: usize,
}

pub(super) fn not(condition: &str) -> Condition {
    match condition {
        TRUE => FALSE.into(),
        FALSE => TRUE.into(),
        _ => format!("(not {condition})"),
    }
}

impl System {
    pub fn unknown(&mut self, range: Interval) -> Polynomial {
        if range.low == range.high {
            return Polynomial::constant(range.low);
        }
        self.ranges.push(range);
        Polynomial::unknown(self.ranges.len() - 1)
    }

    /// A condition with this definition, or with none.
    pub fn condition(&mut self, definition: Option<String>) -> Condition {
        let name = format!("p{}", self.condition_count);
        self.condition_count += 1;
        self.conditions += &match definition {
            Some(definition) => format!("(define-fun {name} () Bool {definition})\n"),
            None => format!("(declare-const {name} Bool)\n"),
        };
        name
    }

    pub fn and(&mut self, a: &str, b: &str) -> Condition {
        match (a, b) {
            (FALSE, _) | (_, FALSE) => FALSE.into(),
            (TRUE, other) | (other, TRUE) => other.into(),
            _ => self.condition(Some(format!("(and {a} {b})"))),
        }
    }

    pub fn or(&mut self, a: &str, b: &str) -> Condition {
        not(&self.and(&not(a), &not(b)))
    }

    pub fn choose(&mut self, condition: &str, then: &str, otherwise: &str) -> Condition {
        let by_then = self.and(condition, then);
        let by_otherwise = self.and(&not(condition), otherwise);
        self.or(&by_then, &by_otherwise)
    }

    /// Records that `value` is not negative wherever `when` holds.
    pub fn assume(&mut self, when: &str, value: Polynomial) {
        self.facts.push(Fact { when: when.into(), value });
    }

    pub fn assume_aside(&mut self, when: &str, value: Polynomial) {
        self.side_facts.push(Fact { when: when.into(), value });
    }

    pub fn is_not_negative(&mut self, value: &Polynomial) -> Condition {
        let range = self.range(value);
        if range.low >= BigInt::ZERO {
            return TRUE.into();
        }
        if range.high < BigInt::ZERO {
            return FALSE.into();
        }
        if let Some(condition) = self.comparisons.get(value) {
            return condition.clone();
        }
        let condition = self.condition(None);
        self.assume(&condition, value.clone());
        self.assume(&not(&condition), (-value).plus(-1));
        self.comparisons.insert(value.clone(), condition.clone());
        condition
    }

    /// A condition that holds at least where `value` is not below `least`. No lemma is made of it.
    pub fn is_at_least_aside(&mut self, value: &Polynomial, least: u32) -> Condition {
        let condition = self.condition(None);
        self.assume_aside(&not(&condition), (-value).plus(least - 1));
        condition
    }

    pub fn is_zero(&mut self, value: &Polynomial) -> Condition {
        let at_least = self.is_not_negative(value);
        let at_most = self.is_not_negative(&-value);
        self.and(&at_least, &at_most)
    }

    /// One where the condition holds, and zero elsewhere.
    pub fn indicator(&mut self, condition: &str) -> Polynomial {
        if matches!(condition, TRUE | FALSE) {
            return Polynomial::constant(condition == TRUE);
        }
        if let Some(indicator) = self.indicators.get(condition) {
            return indicator.clone();
        }
        let indicator = self.unknown(Interval::new(0, 1));
        self.assume_aside(condition, indicator.plus(-1));
        self.assume_aside(&not(condition), -&indicator);
        self.indicators.insert(condition.into(), indicator.clone());
        indicator
    }

    pub fn select(&mut self, condition: &str, then: &Polynomial, otherwise: &Polynomial) -> Polynomial {
        let chosen = otherwise + &(&self.indicator(condition) * &(then - otherwise));
        self.bound(&chosen, &self.range(then).hull(&self.range(otherwise)));
        chosen
    }

    pub fn multiply(&mut self, a: &Polynomial, b: &Polynomial) -> Polynomial {
        let product = a * b;
        self.bound(&product, &self.range(a).product(&self.range(b)));
        if a.degree() > 0 && b.degree() > 0 {
            self.add_factor(a);
            self.add_factor(b);
        }
        product
    }

    /// The quotient, rounded down, by a positive constant.
    pub fn divide_by_constant(&mut self, dividend: &Polynomial, divisor: &BigInt) -> Polynomial {
        let range = self.range(dividend).quotient(&Interval::point(divisor.clone()));
        if range.low == range.high {
            return Polynomial::constant(range.low);
        }
        // Dividends that differ by a multiple of the divisor share their unknown.
        let (multiple, rest) = dividend.split_multiples(divisor);
        let quotient = &multiple + &self.divide(&rest, &Polynomial::constant(divisor.clone()));
        self.bound(&quotient, &range);
        quotient
    }

    /// The quotient, rounded down, by a divisor whose range is positive.
    pub fn divide(&mut self, dividend: &Polynomial, divisor: &Polynomial) -> Polynomial {
        let key = (dividend.clone(), divisor.clone());
        if let Some(quotient) = self.quotients.get(&key) {
            return quotient.clone();
        }
        let quotient = self.unknown(self.range(dividend).quotient(&self.range(divisor)));
        let remainder = dividend - &(&quotient * divisor);
        if quotient.degree() > 0 || divisor.degree() > 0 {
            self.assume(TRUE, (divisor - &remainder).plus(-1));
            self.assume(TRUE, remainder);
        }
        self.add_factor(divisor);
        self.quotients.insert(key, quotient.clone());
        quotient
    }

    fn add_factor(&mut self, value: &Polynomial) {
        if value.degree() == 0 {
            return;
        }
        let Interval { low, high } = self.range(value);
        self.factors.insert(match (low < BigInt::ZERO, high > BigInt::ZERO) {
            (false, _) => value.clone(),
            (true, false) => -value,
            (true, true) => value.plus(-low),
        });
    }

    /// How far a value is from each end of its range.
    fn margins(&self, value: &Polynomial) -> [Polynomial; 2] {
        let Interval { low, high } = self.range(value);
        [value.plus(-low), (-value).plus(high)]
    }

    /// Records an interval that a polynomial is always in.
    pub fn bound(&mut self, value: &Polynomial, range: &Interval) {
        let range = self.known_ranges.get(value).map_or(range.clone(), |known| known.intersect(range));
        self.known_ranges.insert(value.clone(), range);
    }

    /// An interval that a polynomial is always in. One fact may narrow it, as that of a remainder does.
    pub fn range(&self, value: &Polynomial) -> Interval {
        let mut range = self.range_by_monomials(value);
        if let Some(known) = self.known_ranges.get(value) {
            range = range.intersect(known);
        }
        if value.terms().count() > 1 {
            for fact in self.facts.iter().filter(|fact| fact.when == TRUE) {
                let low = self.range_by_monomials(&(value - &fact.value)).low;
                let high = self.range_by_monomials(&(value + &fact.value)).high;
                range = range.intersect(&Interval::new(low, high));
            }
        }
        range
    }

    fn range_by_monomials(&self, value: &Polynomial) -> Interval {
        let mut sum = Interval::new(0, 0);
        for (monomial, coefficient) in value.terms() {
            let start = Interval::point(coefficient.clone());
            sum = sum.sum(&monomial.iter().fold(start, |product, &unknown| product.product(&self.ranges[unknown])));
        }
        sum
    }

    /// The linear relaxation of the claim that `goal` can hold.
    pub fn script(&self, goal: &str) -> String {
        let mut writer = Writer::default();
        for fact in self.facts.iter().chain(&self.side_facts) {
            writer.fact(&fact.when, &fact.value);
        }
        for fact in &self.facts {
            for factor in self.factors.iter().filter(|factor| factor.degree() + fact.value.degree() <= MAX_DEGREE) {
                writer.fact(&fact.when, &(&fact.value * factor));
            }
        }
        // McCormick's envelope of the product of each two factors.
        let margins: Vec<_> = self.factors.iter().map(|factor| self.margins(factor)).collect();
        for (index, first) in margins.iter().enumerate() {
            for second in margins[..index].iter().flatten() {
                for margin in first.iter().filter(|margin| margin.degree() + second.degree() <= MAX_DEGREE) {
                    writer.fact(TRUE, &(margin * second));
                }
            }
        }
        for (unknown, Interval { low, high }) in self.ranges.iter().enumerate() {
            writer.fact(TRUE, &Polynomial::unknown(unknown).plus(-low));
            writer.fact(TRUE, &(-&Polynomial::unknown(unknown)).plus(high.clone()));
        }
        for monomial in writer.monomials.clone() {
            for (position, &unknown) in monomial.iter().enumerate() {
                if monomial.len() > 1 {
                    writer.small_factor(&monomial, position, &self.ranges[unknown]);
                }
            }
        }
        let declare = |monomial: &Monomial| format!("(declare-const {} Int)\n", name_of(monomial));
        let declarations: String = writer.monomials.iter().map(declare).collect();
        format!("(set-logic QF_LIA)\n{declarations}{}{}(assert {goal})\n", self.conditions, writer.assertions)
    }
}

#[derive(Default)]
struct Writer {
    monomials: BTreeSet<Monomial>,
    assertions: String,
}

impl Writer {
    fn fact(&mut self, when: &str, value: &Polynomial) {
        let mut sum = String::new();
        for (monomial, coefficient) in value.terms() {
            let magnitude = coefficient.magnitude();
            let number = if *coefficient < BigInt::ZERO { format!("(- {magnitude})") } else { magnitude.to_string() };
            sum += &if monomial.is_empty() {
                format!(" {number}")
            } else {
                format!(" (* {number} {})", self.name(monomial))
            };
        }
        writeln!(self.assertions, "(assert (=> {when} (>= (+ 0 0{sum}) 0)))").expect("a string takes any text");
    }

    /// Says what a monomial is where one of its factors is zero, and where it is one if it can be nothing else.
    fn small_factor(&mut self, monomial: &[Unknown], position: usize, range: &Interval) {
        let whole = self.name(monomial);
        let factor = self.name(&monomial[position..=position]);
        if range.contains(&Interval::new(0, 0)) {
            self.assertions += &format!("(assert (=> (= {factor} 0) (= {whole} 0)))\n");
        }
        if Interval::new(0, 1).contains(range) {
            let rest = self.name(&[&monomial[..position], &monomial[position + 1..]].concat());
            self.assertions += &format!("(assert (=> (= {factor} 1) (= {whole} {rest})))\n");
        }
    }

    fn name(&mut self, monomial: &[Unknown]) -> String {
        self.monomials.insert(monomial.to_vec());
        name_of(monomial)
    }
}

fn name_of(monomial: &[Unknown]) -> String {
    monomial.iter().map(|unknown| format!("u{unknown}")).collect()
}
