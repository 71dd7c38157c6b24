//! `cargo xtask prove`: proves the rules of every target and of the optimizer, and what the nodes say about bits.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use dagr_prove::{Finding, Solver, Verdict};

use crate::system::install;

const CACHE: &str = "target/proofs";

pub fn run(args: &[String]) -> Result<()> {
    install(&["z3"])?;
    fs::create_dir_all(CACHE)?;
    let (flags, names): (Vec<_>, Vec<_>) = args.iter().partition(|arg| *arg == "--no-cache");
    let solver = if flags.is_empty() { Solver::with_cache(PathBuf::from(CACHE)) } else { Solver::default() };
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|chosen| *chosen == name);
    let mut findings = Vec::new();
    let mut seen = HashSet::new();
    let mut intrinsics = HashSet::new();
    let targets = dagr_prove::targets();
    let models = targets.iter().map(|target| dagr_prove::load(target));
    for model in models.chain(std::iter::once_with(dagr_prove::load_optimizer)) {
        let model = model.map_err(|error| anyhow!("{error}"))?;
        intrinsics.extend(model.insts.iter().flat_map(|inst| &inst.intrinsics).map(|intrinsic| intrinsic.name.clone()));
        for finding in dagr_prove::prove(&model, &solver, is_chosen) {
            // The generic rules come with each target, and count once.
            if seen.insert(finding.to_string()) {
                findings.push(finding);
            }
        }
    }
    ensure!(!findings.is_empty(), "no rule or node has that name");
    for finding in &findings {
        if finding.verdict != Verdict::Proved {
            println!("{finding}");
        }
    }

    let nodes = Tally::of(findings.iter().filter(|finding| !finding.is_rule));
    let Tally { proved, tested, failed } = Tally::of(findings.iter().filter(|finding| finding.is_rule));
    println!("known and demanded bits: {} nodes proved, {} failed", nodes.proved, nodes.failed);
    println!("vendor intrinsics: {} tested against llc, with no rule to prove", intrinsics.len());
    let share = 100.0 * proved as f64 / (proved + tested + failed).max(1) as f64;
    println!("rules: {proved} proved ({share:.1}%), {tested} tested only, {failed} failed");
    if failed + nodes.failed > 0 {
        std::process::exit(1);
    }
    Ok(())
}

/// How many findings have each verdict.
#[derive(Default)]
struct Tally {
    proved: usize,
    tested: usize,
    failed: usize,
}

impl Tally {
    fn of<'a>(findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut tally = Self::default();
        for finding in findings {
            match finding.verdict {
                Verdict::Proved => tally.proved += 1,
                Verdict::Tested(_) => tally.tested += 1,
                Verdict::Failed(_) => tally.failed += 1,
            }
        }
        tally
    }
}
