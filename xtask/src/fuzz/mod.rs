//! `cargo xtask fuzz`: differential fuzzing against llc with random programs, and mutation fuzzing of the readers.

mod build;
mod case;
mod differential;
mod ir;
mod loops;
mod readers;
mod shrink;

use std::path::{Path, PathBuf, absolute};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use self::build::{Build, Subject, Symptom, builds};
use self::case::{Case, Language};
use self::differential::{Tester, Verdict};
use crate::system::{self, cargo, install};
use crate::target::TARGETS;

/// Where the failing programs and the readers' corpora are kept.
const FOLDER: &str = "target/fuzz";

pub fn run(arguments: &[String]) -> Result<()> {
    let mut seconds = 60;
    let mut seed = u64::from(fastrand::u32(..));
    let mut names = Vec::new();
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        let mut number =
            || arguments.next().and_then(|text| text.parse().ok()).context(format!("{argument} takes a number"));
        match argument {
            "--seconds" => seconds = number()?,
            "--seed" => seed = number()?,
            "csmith" | "ir" | "csmith-raw" | "ir-raw" | "loops" | "text" | "bitcode" => names.push(argument),
            _ => bail!("{}", crate::USAGE),
        }
    }
    install(&["clang-22", "llvm-22", "csmith", "libcsmith-dev"])?;
    fs::create_dir_all(FOLDER)?;
    let time = Duration::from_secs(seconds);
    if names.is_empty() {
        names = vec!["csmith", "ir", "csmith-raw", "ir-raw", "loops"];
    }
    for name in names {
        match name {
            "csmith" => compare(name, Language::C, Subject::CodeGenerator, seed, time)?,
            "ir" => compare(name, Language::Ir, Subject::CodeGenerator, seed, time)?,
            "csmith-raw" => compare(name, Language::C, Subject::Optimizer, seed, time)?,
            "ir-raw" => compare(name, Language::Ir, Subject::Optimizer, seed, time)?,
            "loops" => compare(name, Language::Loops, Subject::Optimizer, seed, time)?,
            _ => readers::run(name, seed, time)?,
        }
    }
    Ok(())
}

/// Tries one seed after another, until the time is up or one shows a fault.
fn compare(name: &str, language: Language, subject: Subject, first_seed: u64, time: Duration) -> Result<()> {
    install(&TARGETS.map(|target| target.packages).concat())?;
    let tester = Tester::new(&dagr()?)?;
    let start = Instant::now();
    let mut agreed = 0;
    let mut partly_agreed = 0;
    let mut skipped = 0;
    let mut disputed = 0;
    for seed in first_seed.. {
        let mut case = Case::generate(language, subject, seed, tester.folder())?;
        let mut verdict = tester.test(&case, &builds(seed, language, subject))?;
        if let Verdict::Fault(build, symptom) = &verdict {
            println!("{name}: seed {seed}: {build}: {symptom}\nshrinking");
            case.source = reduce(&tester, &case, *build, symptom)?;
            // More of llc's builds can compile what is left.
            if let Verdict::Disputed(build) = tester.test(&case, &[*build])? {
                verdict = Verdict::Disputed(build);
            }
        }
        match verdict {
            Verdict::Agreed => agreed += 1,
            Verdict::PartlyAgreed => partly_agreed += 1,
            Verdict::Invalid if case.is_broken_by_passes(tester.folder())? => skipped += 1,
            Verdict::Invalid => bail!("{name}: seed {seed}: the generator wrote an invalid program"),
            Verdict::Skipped => skipped += 1,
            Verdict::Disputed(build) => {
                println!("{name}: seed {seed}: llc's builds differ, and one agrees with {build}");
                disputed += 1;
            }
            Verdict::Fault(build, _) => {
                let module = case.module(build.target, tester.folder())?.context("it is no longer valid")?;
                let kept = Path::new(FOLDER).join(format!("{name}-{seed}.ll"));
                fs::copy(module, &kept)?;
                bail!("{build} goes wrong on {}", kept.display());
            }
        }
        if start.elapsed() >= time {
            break;
        }
    }
    println!(
        "{name}: {} s from seed {first_seed}: {agreed} programs right in every build, {partly_agreed} in all \
         that llc can make too, {disputed} on which llc disagrees with itself, {skipped} that llc's build does not finish",
        start.elapsed().as_secs()
    );
    ensure!(agreed + partly_agreed > 0, "nothing was compared");
    Ok(())
}

/// Returns a smaller source with which the build fails at the same step.
fn reduce(tester: &Tester, case: &Case, build: Build, symptom: &Symptom) -> Result<String> {
    shrink::lines(&case.source, |source| {
        let verdict = tester.test_against_one_reference(&Case { source: source.into(), ..*case }, build)?;
        Ok(matches!(verdict, Verdict::Fault(_, other) if other.is_like(symptom)))
    })
}

/// The dagr under test. Unless the environment names another, it is that of the tests, which has debug assertions.
fn dagr() -> Result<PathBuf> {
    if let Some(path) = env::var_os("DAGR_UNDER_TEST") {
        return Ok(absolute(path)?);
    }
    system::run(cargo().args(["test", "--workspace", "--test", "suite", "--no-run", "--quiet"]))?;
    Ok(absolute("target/debug/dagr")?)
}
