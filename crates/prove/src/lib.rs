//! Proves rules from the meanings that the descriptions declare, and runs graphs by the same meanings.

mod interpreter;
mod lanes;
mod obligation;
mod rules;
mod sample;
mod smt;
mod solver;
mod transfer;

use std::error::Error;
use std::fmt;
use std::path::Path;

use dagr_describe::{Model, Place, Source};
use rayon::prelude::*;

pub use self::interpreter::{Interpreter, Stop};
use self::obligation::{Obligation, Outcome};
pub use self::sample::interesting;
pub use self::solver::Solver;

/// The names of this workspace's targets.
pub fn targets() -> Vec<String> {
    dagr_describe::targets(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../targets/src")).expect("it is in a workspace")
}

/// The generic descriptions and those of a target, from this workspace.
pub fn sources(target: &str) -> std::io::Result<Vec<Source>> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("it is in a workspace");
    let own = crates.join("targets/src").join(target).join("descriptions");
    Ok([Source::read_folder(&crates.join("dag/rules"))?, Source::read_folder(&own)?].concat())
}

pub fn load(target: &str) -> Result<Model, Box<dyn Error>> {
    Ok(Model::load(&sources(target)?)?)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// With the reason that the description gives.
    Tested(String),
    Failed(String),
}

/// On one rule with all its cases, or on what one node says about known or demanded bits.
#[derive(Clone, Debug)]
pub struct Finding {
    pub name: String,
    pub place: Place,
    pub is_rule: bool,
    pub verdict: Verdict,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.verdict {
            Verdict::Proved => write!(out, "{}: {} is proved", self.place, self.name),
            Verdict::Tested(reason) => write!(out, "{}: {} is tested only: {reason}", self.place, self.name),
            Verdict::Failed(cause) => write!(out, "{}: error: {cause}", self.place),
        }
    }
}

/// Judges the rules and the nodes whose names `is_chosen` accepts.
pub fn prove(model: &Model, solver: &Solver, is_chosen: impl Fn(&str) -> bool) -> Vec<Finding> {
    let mut terms = model.terms().clone();
    let mut subjects = Vec::new();
    for rule in model.rules.iter().filter(|rule| is_chosen(&rule.name)) {
        let cases = rule.cases.iter().filter(|case| !case.is_lifted);
        let obligations = distinct(cases.map(|case| rules::obligation(model, &mut terms, rule, case)));
        let verdict = rule.tested.clone().map_or(Verdict::Proved, Verdict::Tested);
        subjects.push((
            Finding { name: rule.name.clone(), place: rule.place.clone(), is_rule: true, verdict },
            obligations,
        ));
    }
    for (index, node) in model.nodes.iter().enumerate().filter(|(_, node)| is_chosen(&node.name)) {
        let forms = model.forms.iter().filter(|form| form.node == index);
        let obligations = distinct(forms.flat_map(|form| transfer::obligations(&mut terms, form)));
        let claim =
            Finding { name: node.name.clone(), place: node.place.clone(), is_rule: false, verdict: Verdict::Proved };
        subjects.extend((!obligations.is_empty()).then_some((claim, obligations)));
    }
    let judge = |(claim, obligations): (Finding, Vec<Obligation>)| {
        let fault = match claim.verdict {
            Verdict::Tested(_) => obligations.iter().find_map(sample::refute),
            _ => find_fault(solver, &claim.name, &obligations),
        };
        Finding { verdict: fault.map_or(claim.verdict, Verdict::Failed), ..claim }
    };
    subjects.into_par_iter().map(judge).collect()
}

/// Vectors of each size, and their lanes by themselves, often come to the same.
fn distinct(all: impl Iterator<Item = Obligation>) -> Vec<Obligation> {
    let mut seen = rustc_hash::FxHashSet::default();
    all.filter(|it| seen.insert((it.terms.table().to_vec(), it.premise, it.faults.clone()))).collect()
}

/// A time-out is never a pass.
fn find_fault(solver: &Solver, name: &str, obligations: &[Obligation]) -> Option<String> {
    let fault = obligations.par_iter().find_map_first(|obligation| match obligation.decide(solver) {
        Outcome::Holds => None,
        Outcome::Refuted(counterexample) => Some(counterexample),
        Outcome::Unknown(cause) => Some(format!("{} is not proved: {cause}", obligation.name)),
    });
    let can_apply = || obligations.iter().any(|obligation| obligation.can_apply(solver));
    fault.or_else(|| (!can_apply()).then(|| format!("the guard of {name} can never hold")))
}
