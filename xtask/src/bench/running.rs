//! Runs two builds of a program, and compares what they print and how long they take.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::cost;
use crate::system::output;
use crate::target::{HOST, Target};

/// A program is given enough rounds to run for this long.
const RUN_SECONDS: f64 = 0.15;

/// `program` is an absolute path.
fn command(target: &Target, program: &Path, rounds: u32) -> Command {
    let mut command = Command::new("env");
    command.args(target.emulator).arg(program).arg(rounds.to_string()).current_dir("bench");
    command
}

pub fn check_agreement(target: &Target, by_dagr: &Path, by_llvm: &Path) -> Result<()> {
    let run = |program| output(&mut command(target, program, 1));
    ensure!(run(by_dagr)? == run(by_llvm)?, "{} prints something else than LLVM's build", by_dagr.display());
    Ok(())
}

/// The median of dagr's time over LLVM's, from runs by turns on the host.
pub fn run_time_ratio(by_dagr: &Path, by_llvm: &Path, runs: usize) -> Result<f64> {
    let seconds = |program, rounds| cost(&mut command(&HOST, program, rounds)).map(|cost| cost.seconds);
    let rounds = (RUN_SECONDS / seconds(by_dagr, 1)?).ceil() as u32;
    let ratio = |_| Ok(seconds(by_dagr, rounds)? / seconds(by_llvm, rounds)?);
    let mut ratios = (0..runs).map(ratio).collect::<Result<Vec<f64>>>()?;
    ratios.sort_by(f64::total_cmp);
    Ok(ratios[runs / 2])
}
