//! The prover's driver: collects the obligations of each rule and of each node, and decides them in parallel.

use std::fmt;

use dagr_describe::{Location, Model};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::decide::{Outcome, decide, premise_is_satisfiable};
use crate::memory::MemoryModel;
use crate::obligation::Obligation;
use crate::smt::Query;
use crate::solver::Solver;
use crate::{refinement, sample, transfer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// It is only tested, for the reason that the description gives.
    Tested(String),
    Failed(String),
}

/// The verdict on one rule with all its cases, or on what one node says about known and demanded bits.
#[derive(Clone, Debug)]
pub struct Finding {
    pub name: String,
    pub location: Location,
    pub is_rule: bool,
    pub verdict: Verdict,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.verdict {
            Verdict::Proved => write!(out, "{}: {} is proved", self.location, self.name),
            Verdict::Tested(reason) => write!(out, "{}: {} is tested only: {reason}", self.location, self.name),
            Verdict::Failed(cause) => write!(out, "{}: error: {cause}", self.location),
        }
    }
}

/// A rule or a node, with all that must hold for it.
struct Goal<'a> {
    name: &'a str,
    location: &'a Location,
    is_rule: bool,
    /// The reason why it is tested and not proved.
    tested: Option<&'a str>,
    obligations: Vec<Obligation>,
}

/// Verifies the rules and the nodes whose names `is_chosen` accepts.
pub fn prove(model: &Model, solver: &Solver, is_chosen: impl Fn(&str) -> bool) -> Vec<Finding> {
    goals(model, is_chosen).par_iter().map(|goal| goal.verify(solver)).collect()
}

fn goals(model: &Model, is_chosen: impl Fn(&str) -> bool) -> Vec<Goal<'_>> {
    let memory = MemoryModel::of(model);
    let mut terms = model.terms().clone();
    let mut goals = Vec::new();
    for rule in model.rules.iter().filter(|rule| is_chosen(&rule.name)) {
        let mut obligations = Vec::new();
        for case in rule.cases.iter().filter(|case| !case.is_vectorized) {
            obligations.push(refinement::obligation(model, memory, &mut terms, rule, case));
        }
        let tested = rule.tested.as_deref();
        goals.push(Goal { name: &rule.name, location: &rule.location, is_rule: true, tested, obligations });
    }
    for (index, node) in model.nodes.iter().enumerate().filter(|(_, node)| is_chosen(&node.name)) {
        let mut obligations = Vec::new();
        for form in model.forms.iter().filter(|form| form.node == index) {
            obligations.extend(transfer::obligations(memory, &mut terms, form));
        }
        if !obligations.is_empty() {
            goals.push(Goal { name: &node.name, location: &node.location, is_rule: false, tested: None, obligations });
        }
    }
    for goal in &mut goals {
        remove_duplicates(&mut goal.obligations);
    }
    goals
}

/// The cases for vectors of each size, and for their lanes by themselves, often come to the same formula.
fn remove_duplicates(obligations: &mut Vec<Obligation>) {
    let mut seen = FxHashSet::default();
    obligations.retain(|obligation| {
        seen.insert((obligation.terms.table().to_vec(), obligation.claim.premise, obligation.claim.faults.clone()))
    });
}

impl Goal<'_> {
    fn verify(&self, solver: &Solver) -> Finding {
        let verdict = match self.tested {
            Some(reason) => self.test(solver, reason),
            None => self.prove(solver),
        };
        Finding { name: self.name.to_owned(), location: self.location.clone(), is_rule: self.is_rule, verdict }
    }

    fn test(&self, solver: &Solver, reason: &str) -> Verdict {
        for obligation in &self.obligations {
            let query =
                Query { memory: obligation.memory, terms: &obligation.terms, assertion: obligation.claim.premise };
            let entry = solver.entry_for_this_run(query, &obligation.observed(), "passes its samples");
            if entry.is_confirmed() {
                continue;
            }
            if let Some(failure) = sample::refute(obligation) {
                return Verdict::Failed(failure);
            }
            entry.confirm();
        }
        Verdict::Tested(reason.to_owned())
    }

    /// A time-out is a failure, and so is a proof that is vacuous.
    fn prove(&self, solver: &Solver) -> Verdict {
        let failure = self.obligations.par_iter().find_map_first(|obligation| match decide(obligation, solver) {
            Outcome::Holds => None,
            Outcome::Refuted(counterexample) => Some(counterexample),
            Outcome::Unknown(cause) => Some(format!("{} is not proved: {cause}", obligation.name)),
        });
        if let Some(failure) = failure {
            return Verdict::Failed(failure);
        }
        if !self.obligations.iter().any(|obligation| premise_is_satisfiable(obligation, solver)) {
            return Verdict::Failed(format!("the guard of {} can never hold", self.name));
        }
        Verdict::Proved
    }
}
