//! Builds a program with dagr and with llc, runs both, and compares what they write.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fmt, fs};

use anyhow::Result;
use fastrand::Rng;
use tempfile::TempDir;

use super::case::{Case, Language};
use super::ir::PEER;
use crate::system::run;
use crate::target::{HOST, TARGETS, Target};

/// Some of Csmith's programs never end.
const REFERENCE_SECONDS: u32 = 1;
const SECONDS: u32 = 30;

/// One way to run dagr.
#[derive(Clone, Copy)]
pub struct Build {
    pub target: &'static Target,
    level: &'static str,
    processor: &'static str,
    is_assembly: bool,
}

impl Build {
    fn oldest(target: &'static Target, level: &'static str) -> Self {
        Self { target, level, processor: target.processors[0], is_assembly: false }
    }

    fn flags(&self) -> [String; 3] {
        [format!("-mtriple={}", self.target.triple), format!("-mcpu={}", self.processor), self.level.into()]
    }
}

impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "dagr {} -filetype={}", self.flags().join(" "), if self.is_assembly { "asm" } else { "obj" })
    }
}

/// Each target at each level.
pub fn builds(seed: u64) -> Vec<Build> {
    let mut rng = Rng::with_seed(!seed);
    let mut build = |target: &'static Target, level| {
        let processor = target.processors[rng.usize(..target.processors.len())];
        Build { target, level, processor, is_assembly: rng.u8(..8) == 0 }
    };
    TARGETS.iter().flat_map(|target| [build(target, "-O2"), build(target, "-O0")]).collect()
}

pub enum Verdict {
    Agreed,
    /// It gives no module.
    Invalid,
    /// There is nothing to compare with.
    Skipped,
    /// dagr differs from one of llc's builds, and not from another. The fault is llc's, or the program's.
    Disputed(Build),
    Fault(Build, Symptom),
}

/// The step that went wrong, and what it said.
pub struct Symptom(&'static str, String);

impl Symptom {
    pub fn is_like(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {:.600}", self.0, self.1)
    }
}

/// What a program wrote, or why it did not.
type Outcome<T = Vec<u8>> = std::result::Result<T, Symptom>;

pub struct Judge(TempDir);

impl Judge {
    /// It keeps a copy, so that dagr may be rebuilt during a long run.
    pub fn new(dagr: &Path) -> Result<Self> {
        let judge = Self(tempfile::tempdir()?);
        fs::copy(dagr, judge.at("dagr"))?;
        Ok(judge)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    fn at(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// The jury is llc's other builds.
    pub fn judge(&self, case: &Case, builds: &[Build], has_jury: bool) -> Result<Verdict> {
        let (is_portable, mut verdict) = (case.language == Language::Ir, Verdict::Agreed);
        // A portable program has one module and one reference for all targets.
        for builds in builds.chunk_by(|a, b| is_portable || a.target.triple == b.target.triple) {
            let home = if is_portable { &HOST } else { builds[0].target };
            let Some(module) = case.module(home, self.folder())? else { return Ok(Verdict::Invalid) };
            let seconds = if home.emulator.is_empty() { REFERENCE_SECONDS } else { 5 * REFERENCE_SECONDS };
            let plain = if is_portable { self.scalarize(&module)? } else { module.clone() };
            let reference = |module, level| self.with_llc(module, Build::oldest(home, level), seconds);
            let Ok(mut expected) = reference(&plain, "-O0") else { return Ok(Verdict::Skipped) };
            let sides = if is_portable {
                (self.extract(&module, true)?, Some(self.extract(&module, false)?))
            } else {
                (module.clone(), None)
            };
            for &build in builds {
                let symptom = match self.with_dagr(&sides.0, sides.1.as_deref(), build) {
                    None => continue,
                    Some(Ok(found)) if found == expected => continue,
                    Some(Ok(found)) if has_jury && self.llc_can_give(&found, &module, build, is_portable) => {
                        (verdict, expected) = (Verdict::Disputed(build), found);
                        continue;
                    }
                    Some(Ok(found)) => {
                        let same = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
                        Symptom("the output differs", format!("at byte {same}"))
                    }
                    // A loop without end or effect is undefined, and llc drops some at `-O0` alone.
                    Some(Err(own)) if !is_portable && reference(&module, "-O2").is_err_and(|it| it.is_like(&own)) => {
                        return Ok(Verdict::Skipped);
                    }
                    Some(Err(symptom)) => symptom,
                };
                return Ok(Verdict::Fault(build, symptom));
            }
        }
        Ok(verdict)
    }

    /// llc often goes wrong on vectors of odd shapes, and seldom on their lanes.
    fn scalarize(&self, module: &Path) -> Result<PathBuf> {
        let plain = self.at("plain.bc");
        run(Command::new("opt-22").arg("-passes=scalarizer").arg(module).arg("-o").arg(&plain)).map(|()| plain)
    }

    /// As bitcode, the functions that are for llc, or all the rest.
    fn extract(&self, module: &Path, is_rest: bool) -> Result<PathBuf> {
        let part = self.at(if is_rest { "own.bc" } else { "peers.bc" });
        let mut command = Command::new("llvm-extract-22");
        command.arg(format!("--rfunc=^{PEER}")).args(is_rest.then_some("--delete"));
        run(command.arg(module).arg("-o").arg(&part)).map(|()| part)
    }

    /// Whether it does so with these options, at the other level, or for another target.
    fn llc_can_give(&self, output: &[u8], module: &Path, build: Build, is_portable: bool) -> bool {
        let others = TARGETS.into_iter().filter(|it| is_portable && it.triple != build.target.triple);
        let places = [build].into_iter().chain(others.map(|target| Build::oldest(target, "")));
        let mut jury = places.flat_map(|it| ["-O2", "-O0"].map(|level| Build { level, ..it }));
        jury.any(|build| self.with_llc(module, build, SECONDS).is_ok_and(|it| it == output))
    }

    fn with_llc(&self, module: &Path, build: Build, seconds: u32) -> Outcome {
        self.link_and_run(&[self.llc(module, build)?], build.target, seconds)
    }

    fn llc(&self, module: &Path, build: Build) -> Outcome<PathBuf> {
        let (mut llc, object) = (limited(SECONDS), self.at("llc.o"));
        llc.args(["llc-22", "-relocation-model=pic", "-filetype=obj"]).args(build.flags());
        step("llc fails", llc.arg(module).arg("-o").arg(&object)).map(|_| object)
    }

    /// There is no outcome if llc cannot compile its side.
    fn with_dagr(&self, module: &Path, peers: Option<&Path>, build: Build) -> Option<Outcome> {
        let peers = peers.map(|peers| self.llc(peers, build)).transpose().ok()?;
        let (file_type, own) = if build.is_assembly { ("asm", self.at("own.s")) } else { ("obj", self.at("own.o")) };
        let mut dagr = limited(SECONDS);
        dagr.arg(self.at("dagr")).args(["-verify", "-relocation-model=pic", "-filetype", file_type]);
        let compiled = step("it fails", dagr.args(build.flags()).arg(module).arg("-o").arg(&own));
        Some(
            compiled.and_then(|_| {
                self.link_and_run(&Vec::from_iter([own].into_iter().chain(peers)), build.target, SECONDS)
            }),
        )
    }

    fn link_and_run(&self, inputs: &[PathBuf], target: &Target, seconds: u32) -> Outcome {
        let (mut linker, program) = (Command::new(format!("{}-gcc", target.triple)), self.at("program"));
        step("it does not link", linker.args(inputs).args(["-lm", "-o"]).arg(&program))?;
        step("the program fails", limited(seconds).args(target.emulator).arg(program))
    }
}

fn limited(seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.arg(seconds.to_string());
    command
}

fn step(failure: &'static str, command: &mut Command) -> Outcome {
    let Output { status, stdout, stderr } = command.output().map_err(|error| Symptom(failure, error.to_string()))?;
    match status.into_raw() {
        0 => Ok(stdout),
        _ => Err(Symptom(failure, format!("with {status}\n{}", String::from_utf8_lossy(&stderr)))),
    }
}
