//! `cargo xtask prove`: proves the rules of every target, and what the nodes say about bits.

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
    let solver = Solver { cache: flags.is_empty().then(|| PathBuf::from(CACHE)) };
    let (mut findings, mut seen) = (Vec::new(), HashSet::new());
    let mut intrinsics = HashSet::new();
    for target in &dagr_prove::targets() {
        let model = dagr_prove::load(target).map_err(|error| anyhow!("{error}"))?;
        let found =
            dagr_prove::prove(&model, &solver, |name| names.is_empty() || names.iter().any(|chosen| *chosen == name));
        intrinsics.extend(model.insts.iter().flat_map(|inst| inst.intrinsics.clone()));
        // The generic rules come with each target, and count once.
        findings.extend(found.into_iter().filter(|finding| seen.insert(finding.to_string())));
    }
    ensure!(!findings.is_empty(), "no rule or node has that name");
    findings.iter().filter(|finding| finding.verdict != Verdict::Proved).for_each(|finding| println!("{finding}"));
    let count = |is_rule, wanted: fn(&Verdict) -> bool| {
        findings.iter().filter(|it: &&Finding| it.is_rule == is_rule && wanted(&it.verdict)).count()
    };
    let (is_proved, has_failed) =
        (|it: &Verdict| *it == Verdict::Proved, |it: &Verdict| matches!(it, Verdict::Failed(_)));
    let (proved, tested, failed) =
        (count(true, is_proved), count(true, |it| matches!(it, Verdict::Tested(_))), count(true, has_failed));
    println!("known and demanded bits: {} nodes proved, {} failed", count(false, is_proved), count(false, has_failed));
    println!("vendor intrinsics: {} tested against llc, with no rule to prove", intrinsics.len());
    let share = 100.0 * proved as f64 / (proved + tested + failed).max(1) as f64;
    println!("rules: {proved} proved ({share:.1}%), {tested} tested only, {failed} failed");
    if failed + count(false, has_failed) > 0 {
        std::process::exit(1);
    }
    Ok(())
}
