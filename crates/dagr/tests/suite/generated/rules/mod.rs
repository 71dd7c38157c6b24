//! A test function for each case of each rule, written from its pattern, with constants that satisfy its guard.
//!
//! A case that gets no function fails the test, unless `exemptions` says why it cannot have one.

mod exemptions;
mod witness;
mod writer;

use std::collections::BTreeMap;

use dagr_describe::{Case, Model, Rule};
use dagr_prove::interesting;
use fastrand::Rng;

use self::exemptions::{EXEMPTIONS, Obstacle, exemption};
use self::witness::{Search, Witness, find_witness};
use self::writer::{MAX_VARIABLES, VARIABLE_BYTES, write_function};
use super::checks::{Checks, TestFunction};
use super::oracle::interpret;
use super::pick;
use super::runs::{Buffer, put, random_buffer, retry};
use crate::Outcome;
use crate::targets::{TARGETS, Target};

const RUNS: usize = 10;

/// On x86-64, a function asks for the features of scalar rules itself. The other targets get theirs from `-mcpu`.
const SCALAR_X86_FEATURES: &str = r#""target-features"="+popcnt,+lzcnt,+bmi,+bmi2,+movbe,+fma""#;

fn cases(model: &Model) -> impl Iterator<Item = (&Rule, &Case)> {
    model.rules.iter().flat_map(|rule| rule.cases.iter().map(move |case| (rule, case)))
}

pub fn generate(rng: &mut Rng, target: &Target) -> Checks {
    let host_has_features = is_x86_feature_detected!("fma") && is_x86_feature_detected!("bmi2");
    let mut checks = Checks::default();
    let mut only_compiled = 0;
    for (rule, case) in cases(&target.model) {
        match test_function(rng, target, rule, case) {
            Ok(function) if function.code.attributes.is_empty() || host_has_features => {
                checks.add(&case.name, function)
            }
            Ok(function) => {
                checks.add_definition(&case.name, function.code);
                only_compiled += 1;
            }
            Err(obstacle) if exemption(rule, &obstacle).is_some() => {}
            Err(obstacle) => checks.report_gap(format!("{}: {obstacle}", case.name)),
        }
    }
    if only_compiled > 0 {
        eprintln!("note: {only_compiled} cases of rules are compiled but not run, since this processor lacks features");
    }
    checks
}

/// Prints how many cases each exemption covers, and fails if one of them covers none.
pub fn census() -> Outcome {
    let mut rng = Rng::with_seed(0);
    let mut counts = BTreeMap::new();
    let mut total = 0;
    for target in &TARGETS {
        for (rule, case) in cases(&target.model) {
            total += 1;
            if let Err(obstacle) = test_function(&mut rng, target, rule, case)
                && let Some(exemption) = exemption(rule, &obstacle)
            {
                *counts.entry(exemption.reason).or_insert(0) += 1;
            }
        }
    }
    let mut report = format!("of {total} cases of rules, these get no generated function:\n");
    for exemption in EXEMPTIONS {
        let Some(count) = counts.get(exemption.reason) else {
            return Err(format!("no case needs this exemption: {}", exemption.reason).into());
        };
        report += &format!("{count:6}  {}\n", exemption.reason);
    }
    eprint!("{report}");
    Ok(())
}

/// If chance is against the first attempt, more follow. Those leave `rng` alone, so that they do not change other
/// cases.
fn test_function(rng: &mut Rng, target: &Target, rule: &Rule, case: &Case) -> Result<TestFunction, Obstacle> {
    let is_final = |outcome: &Result<TestFunction, Obstacle>| match outcome {
        Ok(_) => true,
        Err(obstacle) => !obstacle.depends_on_chance() || exemption(rule, obstacle).is_some(),
    };
    let first = attempt(rng, target, case, Search::Random);
    if is_final(&first) {
        return first;
    }
    retry(&mut rng.clone(), |rng| attempt(rng, target, case, Search::Thorough), is_final)
}

fn attempt(rng: &mut Rng, target: &Target, case: &Case, search: Search) -> Result<TestFunction, Obstacle> {
    let model = &*target.model;
    if case.ty.is_vector() {
        return Err(Obstacle::Vector);
    }
    let witness = find_witness(rng, model, case, search).ok_or(Obstacle::NoWitness)?;
    let mut code = write_function(rng, model, case, &witness)?;
    if target.name == "x86_64" && case.features(model) != 0 {
        code.attributes = SCALAR_X86_FEATURES;
    }
    let runs = interpret(target, &code, rng, RUNS, |rng| draw_input(rng, target, case, &witness));
    if runs.are_mostly_defined() { Ok(TestFunction { code, runs }) } else { Err(Obstacle::Undefined) }
}

fn draw_input(rng: &mut Rng, target: &Target, case: &Case, witness: &Witness) -> Buffer {
    let mut buffer = random_buffer(rng);
    let mut value: u128 = 0;
    for (index, variable) in case.variables.iter().enumerate().take(MAX_VARIABLES) {
        // Comparisons go wrong at equal and neighbouring values, so a value is often near the last or near a constant.
        let constant = pick(rng, &witness.variables).ones;
        let neighbour = pick(rng, &[value, constant]);
        value = if rng.u8(..3) == 0 {
            neighbour.wrapping_add(rng.u128(..3)).wrapping_sub(1)
        } else {
            interesting(rng, variable.ty.bits())
        };
        put(target.layout(), &mut buffer, VARIABLE_BYTES * index, value, variable.ty.bits());
    }
    buffer
}
