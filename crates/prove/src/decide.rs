//! The strategy for deciding an obligation: over the integers, as one query on bit vectors, or by a case split on one
//! of the rule's constants.

use dagr_describe::TermPool;
use dagr_formula::{TermId, mask};

use crate::obligation::Obligation;
use crate::smt::Query;
use crate::solver::{Answer, Solver};
use crate::{integers, sample};

/// The time limits, in seconds, of the attempts before the last. Most queries take a few milliseconds.
const EARLY_TIME_LIMITS: [u32; 2] = [1, 5];
const FINAL_TIME_LIMIT: u32 = 180;

pub(crate) enum Outcome {
    Holds,
    /// It has this counterexample.
    Refuted(String),
    /// The solver gave no answer, for this reason.
    Unknown(String),
}

/// Whether the claim applies to any input at all.
pub(crate) fn premise_is_satisfiable(obligation: &Obligation, solver: &Solver) -> bool {
    let query = Query { memory: obligation.memory, terms: &obligation.terms, assertion: obligation.claim.premise };
    let entry = solver.cache_entry(query, "can hold");
    if entry.is_confirmed() {
        return true;
    }
    let is_satisfiable =
        sample::meets_premise(obligation) || matches!(solver.solve(query, &[], FINAL_TIME_LIMIT), Answer::Sat(_));
    if is_satisfiable {
        entry.confirm();
    }
    is_satisfiable
}

pub(crate) fn decide(obligation: &Obligation, solver: &Solver) -> Outcome {
    let mut terms = obligation.terms.clone();
    let mut any_fault = terms.boolean(false);
    for fault in &obligation.claim.faults {
        any_fault = terms.or(any_fault, fault.condition);
    }
    let violation = terms.and(obligation.claim.premise, any_fault);

    let search = Search { obligation, solver, terms, violation };
    let entry = solver.cache_entry(search.query(&search.terms, violation), "cannot hold");
    if entry.is_confirmed() {
        return Outcome::Holds;
    }
    let outcome = search.run();
    if matches!(outcome, Outcome::Holds) {
        entry.confirm();
    }
    outcome
}

/// The search for a counterexample to one obligation.
struct Search<'a> {
    obligation: &'a Obligation,
    solver: &'a Solver,
    /// The obligation's terms, and `violation`.
    terms: TermPool,
    /// The premise holds, and one of the faults happens.
    violation: TermId,
}

impl Search<'_> {
    fn run(&self) -> Outcome {
        if integers::is_nonlinear(&self.terms, self.violation) {
            if integers::is_impossible(&self.terms, self.violation, self.solver) {
                return Outcome::Holds;
            }
            // The solver may never find a counterexample that has a wide product.
            if let Some(counterexample) = sample::counterexample(self.obligation) {
                return Outcome::Refuted(counterexample);
            }
        }
        if !self.obligation.claim.constants.is_empty() {
            let whole = self.query(&self.terms, self.violation);
            if self.solver.refutes_without_counts(whole, &self.obligation.claim.constants, EARLY_TIME_LIMITS[1]) {
                return Outcome::Holds;
            }
            // Either way may be the slow one, so they take turns.
            for seconds in EARLY_TIME_LIMITS {
                let outcome = self.solve_whole(seconds);
                if !matches!(outcome, Outcome::Unknown(_)) {
                    return outcome;
                }
                if let Some(outcome) = self.solve_by_cases(seconds) {
                    return outcome;
                }
            }
        }
        self.solve_by_cases(FINAL_TIME_LIMIT).unwrap_or_else(|| self.solve_whole(FINAL_TIME_LIMIT))
    }

    fn query<'t>(&self, terms: &'t TermPool, assertion: TermId) -> Query<'t> {
        Query { memory: self.obligation.memory, terms, assertion }
    }

    fn solve(&self, violation: Query, observed: &[TermId], seconds: u32) -> Outcome {
        match self.solver.solve(violation, observed, seconds) {
            Answer::Unsat => Outcome::Holds,
            Answer::Sat(values) => Outcome::Refuted(self.obligation.counterexample(&values)),
            Answer::Unknown(cause) => Outcome::Unknown(cause),
        }
    }

    fn solve_whole(&self, seconds: u32) -> Outcome {
        self.solve(self.query(&self.terms, self.violation), &self.obligation.observed(), seconds)
    }

    /// Splits on the first constant that has few values, if one has. Shifts, products and quotients are then easy.
    fn solve_by_cases(&self, seconds: u32) -> Option<Outcome> {
        for &constant in &self.obligation.claim.constants {
            if let Some(values) = self.possible_values(constant, seconds) {
                return Some(self.solve_for_each_value(constant, &values));
            }
        }
        None
    }

    fn solve_for_each_value(&self, constant: TermId, values: &[u128]) -> Outcome {
        let mut terms = self.terms.clone();
        for &value in values {
            let mut specialize = |root| {
                terms.substitute(root, |terms, variable, facet, bits| {
                    let input = terms.input(variable, facet, bits);
                    if input == constant { terms.constant(value, bits) } else { input }
                })
            };
            let violation = specialize(self.violation);
            let observed: Vec<_> = self.obligation.observed().into_iter().map(specialize).collect();
            let outcome = self.solve(self.query(&terms, violation), &observed, FINAL_TIME_LIMIT);
            if !matches!(outcome, Outcome::Holds) {
                return outcome;
            }
        }
        Outcome::Holds
    }

    /// Guesses ever more values, until the solver shows that the premise leaves the constant no other.
    fn possible_values(&self, constant: TermId, seconds: u32) -> Option<Vec<u128>> {
        let mut terms = self.obligation.terms.clone();
        let bits = terms.bits(constant);
        let mut has_other_value = self.obligation.claim.premise;
        let mut values = Vec::new();
        for guesses in likely_values(bits) {
            for value in guesses {
                let guess = terms.constant(value, bits);
                let is_guess = terms.equal(constant, guess);
                let is_not_guess = terms.not(is_guess);
                has_other_value = terms.and(has_other_value, is_not_guess);
                values.push(value);
            }
            match self.solver.solve(self.query(&terms, has_other_value), &[], seconds) {
                Answer::Unsat => return Some(values),
                Answer::Unknown(_) => return None,
                Answer::Sat(_) => {}
            }
        }
        None
    }
}

/// The kinds of value that guards commonly confine a constant to.
fn likely_values(bits: u32) -> [Vec<u128>; 4] {
    let shifted = |factors: &[i128]| {
        (0..bits).flat_map(|shift| factors.iter().map(move |factor| (factor << shift) as u128)).collect()
    };
    let shift_amounts = (0..=bits.into()).collect();
    let powers_of_two = shifted(&[1]);
    let low_masks = (1..=bits).map(mask).collect();
    let cheap_multipliers = shifted(&[-1, 3, 5, 9]);
    [shift_amounts, powers_of_two, low_masks, cheap_multipliers]
}
