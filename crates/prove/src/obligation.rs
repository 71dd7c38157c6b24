//! A claim that certain faults cannot happen, and how it is decided.

use std::fmt::Write;

use dagr_describe::{Terms, Ty};
use dagr_formula::{Facet, Prim, TermId, signed};

use crate::solver::{Answer, Solver};

/// Seconds. Most queries take a few milliseconds. One that outlasts the first try is split by its constants.
const EARLY_TRIES: [u32; 2] = [1, 5];
const LAST_TRY: u32 = 180;

/// It has a pool of terms to itself, numbered the same way whatever else is being proved.
pub(crate) struct Obligation {
    pub name: String,
    pub terms: Terms,
    /// What is taken for granted: the guard, what is known of the variables, and that the pattern has a meaning.
    pub premise: TermId,
    pub faults: Vec<(&'static str, TermId)>,
    /// What a counterexample shows.
    pub shown: Vec<Shown>,
    /// The inputs that are the rule's constants.
    pub constants: Vec<TermId>,
}

pub(crate) struct Shown {
    pub label: String,
    pub term: TermId,
    pub ty: Ty,
}

pub(crate) enum Outcome {
    Holds,
    Refuted(String),
    Unknown(String),
}

impl Obligation {
    pub fn new(
        name: String,
        from: &Terms,
        premise: TermId,
        faults: Vec<(&'static str, TermId)>,
        shown: Vec<Shown>,
        constants: &[TermId],
    ) -> Self {
        let (mut terms, mut numbers) = (Terms::default(), Vec::new());
        let mut copy = |root| {
            terms.rebuild(&from.extract(root), |terms, variable, facet, bits| {
                let known = numbers.iter().position(|&known| known == (variable, facet, bits));
                numbers.extend(known.is_none().then_some((variable, facet, bits)));
                terms.input(known.unwrap_or(numbers.len() - 1) as u32, facet, bits)
            })
        };
        let (premise, faults) = (copy(premise), faults.into_iter().map(|(fault, term)| (fault, copy(term))).collect());
        let shown = shown.into_iter().map(|it| Shown { term: copy(it.term), ..it }).collect();
        let constants = constants.iter().map(|&constant| copy(constant)).collect();
        Self { name, terms, premise, faults, shown, constants }
    }

    /// The premise, and one of the faults.
    fn violation(&self, terms: &mut Terms) -> TermId {
        let never = terms.truth(false);
        let any = self.faults.iter().fold(never, |any, fault| terms.or(any, fault.1));
        terms.and(self.premise, any)
    }

    /// The faults and then what is shown, which [`counterexample`](Self::counterexample) takes the values of.
    pub fn observed(&self) -> Vec<TermId> {
        self.faults.iter().map(|fault| fault.1).chain(self.shown.iter().map(|shown| shown.term)).collect()
    }

    pub fn can_apply(&self, solver: &Solver) -> bool {
        solver.remembering(&self.terms, self.premise, "can hold", || {
            matches!(solver.solve(&self.terms, self.premise, &[], LAST_TRY), Answer::Sat(_))
        })
    }

    pub fn decide(&self, solver: &Solver) -> Outcome {
        let (mut terms, mut outcome) = (self.terms.clone(), Outcome::Holds);
        let violation = self.violation(&mut terms);
        solver.remembering(&terms, violation, "cannot hold", || {
            let whole = |seconds| self.attempt(solver, &terms, violation, &self.observed(), seconds);
            let split = |seconds| self.split(solver, violation, terms.clone(), seconds);
            // Either way may be the slow one, so they take turns.
            let early = EARLY_TRIES.into_iter().filter(|_| !self.constants.is_empty()).find_map(|seconds| {
                Some(whole(seconds)).filter(|it| !matches!(it, Outcome::Unknown(_))).or_else(|| split(seconds))
            });
            outcome = early.or_else(|| split(LAST_TRY)).unwrap_or_else(|| whole(LAST_TRY));
            matches!(outcome, Outcome::Holds)
        });
        outcome
    }

    fn attempt(&self, solver: &Solver, terms: &Terms, violation: TermId, observed: &[TermId], seconds: u32) -> Outcome {
        match solver.solve(terms, violation, observed, seconds) {
            Answer::Unsat => Outcome::Holds,
            Answer::Sat(values) => Outcome::Refuted(self.counterexample(&values)),
            Answer::Unknown(cause) => Outcome::Unknown(cause),
        }
    }

    /// Values among which the solver finds that a constant must be: small ones, masks, or multiples of powers of two.
    fn choices(&self, solver: &Solver, constant: TermId, seconds: u32) -> Option<Vec<u128>> {
        let (mut terms, mut remaining, mut choices) = (self.terms.clone(), self.premise, Vec::new());
        let bits = terms.bits(constant);
        let small: Vec<_> = (0..=bits.into()).collect();
        let multiples = |factors: &[i128]| {
            (0..bits).flat_map(|shift| factors.iter().map(move |factor| (factor << shift) as u128)).collect()
        };
        let masks = (1..=bits).map(|ones| u128::MAX >> (128 - ones)).collect();
        for guess in [small, multiples(&[1]), masks, multiples(&[-1, 3, 5, 9])] {
            for value in guess {
                let term = terms.constant(value, bits);
                let is_same = terms.apply(Prim::Eq, &[constant, term]);
                let is_other = terms.not(is_same);
                remaining = terms.and(remaining, is_other);
                choices.push(value);
            }
            match solver.solve(&terms, remaining, &[], seconds) {
                Answer::Unsat => return Some(choices),
                Answer::Unknown(_) => return None,
                Answer::Sat(_) => {}
            }
        }
        None
    }

    /// Decides it for each value of the first constant that has few. Shifts, products and quotients are then easy.
    fn split(&self, solver: &Solver, violation: TermId, mut terms: Terms, seconds: u32) -> Option<Outcome> {
        let (constant, values) =
            self.constants.iter().find_map(|&it| Some((it, self.choices(solver, it, seconds)?)))?;
        for value in values {
            let mut fix = |root| {
                terms.substitute(root, |terms, variable, facet, bits| match terms.input(variable, facet, bits) {
                    input if input == constant => terms.constant(value, bits),
                    input => input,
                })
            };
            let (violation, observed) = (fix(violation), self.observed().into_iter().map(&mut fix).collect::<Vec<_>>());
            match self.attempt(solver, &terms, violation, &observed, LAST_TRY) {
                Outcome::Holds => {}
                outcome => return Some(outcome),
            }
        }
        Some(Outcome::Holds)
    }

    pub fn counterexample(&self, values: &[u128]) -> String {
        let (faults, shown) = values.split_at(self.faults.len());
        let fault = self.faults.iter().zip(faults).find(|(_, happens)| **happens != 0).map_or("", |(fault, _)| fault.0);
        let mut text = format!("{} is wrong: {fault}", self.name);
        for (Shown { label, ty, term }, &value) in self.shown.iter().zip(shown) {
            let meaning = match *ty {
                _ if self.terms.get(*term).prim == Prim::Input(Facet::IsPoison) && value == 0 => continue,
                Ty::Vector { .. } => "lanes".into(),
                Ty::Float(32) => format!("{:?}", f32::from_bits(value as u32)),
                Ty::Float(_) => format!("{:?}", f64::from_bits(value as u64)),
                Ty::Int(1) => (value != 0).to_string(),
                _ => signed(value, ty.bits()).to_string(),
            };
            write!(text, "\n    {label} = {meaning} ({value:#x})").expect("strings grow");
        }
        text
    }
}
