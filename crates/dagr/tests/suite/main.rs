//! Tests of the `dagr` command: the files in `tests/`, generated programs, and the command line.
//!
//! After a whole run, every rule must have fired.

/// Makes a trial of each function, in a group.
macro_rules! trials {
    ($group:literal: $($test:ident),*) => {
        vec![$(libtest_mimic::Trial::test(concat!($group, "/", stringify!($test)), $test)),*]
    };
}

mod attributes;
mod builds;
mod cargo;
mod cc;
mod command;
mod debugger;
mod explain;
mod extremes;
mod files;
mod generated;
mod headers;
mod inline_assembly;
mod llc;
mod own_optimizer;
mod pic_models;
mod processors;
mod program;
mod project;
mod running;
mod sanitizers;
mod sections;
mod signatures;
mod systems;
mod targets;
mod tools;

use std::process::ExitCode;

use dagr_describe::Rule;
use libtest_mimic::{Arguments, Failed};

use self::targets::TARGETS;

type Outcome<T = ()> = Result<T, Failed>;

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let groups = [
        running::trials,
        explain::trials,
        builds::trials,
        cargo::trials,
        cc::trials,
        own_optimizer::trials,
        sanitizers::trials,
        systems::trials,
        extremes::trials,
        inline_assembly::trials,
        files::trials,
        generated::trials,
        headers::trials,
        pic_models::trials,
        sections::trials,
        signatures::trials,
        debugger::trials,
        llc::trials,
        processors::trials,
        attributes::trials,
        command::trials,
    ];
    let trials = groups.into_iter().flat_map(|group| group()).collect();
    let conclusion = libtest_mimic::run(&arguments, trials);
    if conclusion.has_failed() || conclusion.num_filtered_out > 0 || conclusion.num_passed == 0 {
        return conclusion.exit_code();
    }
    check_that_every_rule_fired()
}

fn check_that_every_rule_fired() -> ExitCode {
    let fired = tools::FIRED.lock().expect("no test failed");
    // A generic rule need fire for only one target.
    let has_fired = |rule: &Rule| {
        TARGETS.iter().any(|target| {
            fired.contains(&format!("{} {}", target.name, rule.name))
                && target.model.rules.iter().any(|own| own.location == rule.location)
        })
    };
    let mut status = ExitCode::SUCCESS;
    for rule in TARGETS.iter().flat_map(|target| &target.model.rules) {
        if !has_fired(rule) {
            eprintln!("{}: error: no test fires {}", rule.location, rule.name);
            status = ExitCode::FAILURE;
        }
    }
    status
}
