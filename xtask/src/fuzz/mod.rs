//! `cargo xtask fuzz`: random programs whose builds are compared with llc's, and damaged input for the readers.

mod case;
mod ir;
mod judge;
mod readers;
mod shrink;

use std::path::{Path, absolute};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use self::case::{Case, Language};
use self::judge::{Judge, Verdict};
use crate::system::{self, cargo, install};
use crate::target::TARGETS;

/// Where what has been found is kept.
const FOLDER: &str = "target/fuzz";

pub fn run(arguments: &[String]) -> Result<()> {
    let (mut seconds, mut seed, mut names) = (60, u64::from(fastrand::u32(..)), Vec::new());
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        let mut number =
            || arguments.next().and_then(|it| it.parse().ok()).context(format!("{argument} takes a number"));
        match argument {
            "--seconds" => seconds = number()?,
            "--seed" => seed = number()?,
            "csmith" | "ir" | "text" | "bitcode" => names.push(argument),
            _ => bail!("{}", crate::USAGE),
        }
    }
    install(&["clang-22", "llvm-22", "csmith", "libcsmith-dev"])?;
    fs::create_dir_all(FOLDER)?;
    let time = Duration::from_secs(seconds);
    let names = if names.is_empty() { vec!["csmith", "ir"] } else { names };
    names.into_iter().try_for_each(|name| match name {
        "csmith" => compare(name, Language::C, seed, time),
        "ir" => compare(name, Language::Ir, seed, time),
        _ => readers::run(name, seed, time),
    })
}

/// Tries one seed after another, until the time is up or one shows a fault.
fn compare(name: &str, language: Language, first_seed: u64, time: Duration) -> Result<()> {
    install(&TARGETS.map(|target| target.packages).concat())?;
    let judge = Judge::new(&dagr()?)?;
    let (start, mut agreed, mut skipped, mut disputed) = (Instant::now(), 0, 0, 0);
    for seed in (first_seed..).take_while(|&seed| seed == first_seed || start.elapsed() < time) {
        let mut case = Case::generate(language, seed, judge.folder())?;
        let builds = judge::builds(seed);
        let mut verdict = judge.judge(&case, &builds, true)?;
        if let Verdict::Fault(build, symptom) = &verdict {
            println!("{name}: seed {seed}: {build}: {symptom}\nshrinking");
            case.source = shrink::lines(&case.source, |source| {
                let verdict = judge.judge(&Case { source: source.into(), ..case }, &[*build], false)?;
                Ok(matches!(verdict, Verdict::Fault(_, other) if other.is_like(symptom)))
            })?;
            // More of llc's builds can compile what is left.
            if let disputed @ Verdict::Disputed(_) = judge.judge(&case, &[*build], true)? {
                verdict = disputed;
            }
        }
        match verdict {
            Verdict::Agreed => agreed += 1,
            Verdict::Invalid if case.is_broken_by_passes(judge.folder())? => skipped += 1,
            Verdict::Invalid => bail!("{name}: seed {seed}: the generator wrote an invalid program"),
            Verdict::Skipped => skipped += 1,
            Verdict::Disputed(build) => {
                println!("{name}: seed {seed}: llc's builds differ, and one agrees with {build}");
                disputed += 1;
            }
            Verdict::Fault(build, _) => {
                let kept = Path::new(FOLDER).join(format!("{name}-{seed}.ll"));
                fs::copy(case.module(build.target, judge.folder())?.context("it is no longer valid")?, &kept)?;
                bail!("{build} goes wrong on {}", kept.display());
            }
        }
    }
    println!(
        "{name}: {} s from seed {first_seed}: {agreed} programs right on every target, {disputed} on which llc \
         disagrees with itself, {skipped} that llc's build does not finish",
        start.elapsed().as_secs()
    );
    ensure!(agreed > 0, "nothing was compared");
    Ok(())
}

/// Unless the environment names another, that of the tests, which has debug assertions.
fn dagr() -> Result<std::path::PathBuf> {
    if let Some(path) = env::var_os("DAGR_UNDER_TEST") {
        return Ok(absolute(path)?);
    }
    system::run(cargo().args(["test", "--workspace", "--test", "suite", "--no-run", "--quiet"]))?;
    Ok(absolute("target/debug/dagr")?)
}
