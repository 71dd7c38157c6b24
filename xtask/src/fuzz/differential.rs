//! Differential testing: builds a program with dagr and with llc, runs both, and compares what they write.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;
use tempfile::TempDir;

use super::build::{Build, Subject, Symptom};
use super::case::{Case, Language};
use super::ir::PEER;
use crate::system::run;
use crate::target::{TARGETS, Target};

/// The time limits of the reference build, natively and under an emulator. Some of Csmith's programs never end.
const REFERENCE_SECONDS: u32 = 1;
const EMULATED_REFERENCE_SECONDS: u32 = 5;
/// The time limit of every other step.
const SECONDS: u32 = 30;

pub enum Verdict {
    Agreed,
    /// There is a reference for only some of the targets, and those agree with it.
    PartlyAgreed,
    /// The source gives no module.
    Invalid,
    /// There is no reference to compare with.
    Skipped,
    /// dagr differs from one of llc's builds, and not from another. The fault is llc's, or the program's.
    Disputed(Build),
    Fault(Build, Symptom),
}

/// What a step gave, which by default is a program's output, or why it failed.
type Outcome<T = Vec<u8>> = std::result::Result<T, Symptom>;

/// A module, divided between the two compilers so that their calling conventions meet.
struct Halves {
    for_dagr: PathBuf,
    for_llc: Option<PathBuf>,
}

pub struct Tester {
    scratch: TempDir,
}

impl Tester {
    /// The tester keeps a copy of dagr, so that dagr may be rebuilt during a long run.
    pub fn new(dagr: &Path) -> Result<Self> {
        let tester = Self { scratch: tempfile::tempdir()? };
        fs::copy(dagr, tester.path("dagr"))?;
        Ok(tester)
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// An output that differs from the reference is a fault only if none of llc's other builds gives it.
    pub fn test(&self, case: &Case, builds: &[Build]) -> Result<Verdict> {
        self.compare(case, builds, true)
    }

    /// This quicker test takes any difference from the reference for a fault.
    pub fn test_against_one_reference(&self, case: &Case, build: Build) -> Result<Verdict> {
        self.compare(case, &[build], false)
    }

    fn compare(&self, case: &Case, builds: &[Build], tries_other_references: bool) -> Result<Verdict> {
        let is_portable = case.language == Language::Ir;
        let mut verdict = Verdict::Agreed;
        // A portable program has one module and one reference for all the targets of a data layout.
        let reference_for = |build: &Build| -> &'static Target {
            let alike =
                TARGETS.into_iter().find(|target| is_portable && target.data_layout == build.target.data_layout);
            alike.unwrap_or(build.target)
        };
        let mut has_compared = false;
        for builds in builds.chunk_by(|a, b| reference_for(a).triple == reference_for(b).triple) {
            let reference_target = reference_for(&builds[0]);
            if is_portable && !reference_target.has_fp128 && case.source.contains("fp128") {
                return Ok(if has_compared { Verdict::PartlyAgreed } else { Verdict::Skipped });
            }
            let Some(module) = case.module(reference_target, self.folder())? else { return Ok(Verdict::Invalid) };
            let reference_module = if is_portable { self.scalarize(&module) } else { Ok(module.clone()) };
            // Now and then `opt` writes what its verifier accepts and its parser does not.
            let Ok(reference_module) = reference_module else { return Ok(Verdict::Invalid) };
            let Ok(mut expected) = self.reference(&reference_module, reference_target, "-O0") else {
                // llc's code for 32 bits often calls what libgcc lacks, and that leaves the other comparisons valid.
                return Ok(if is_portable && has_compared { Verdict::PartlyAgreed } else { Verdict::Skipped });
            };
            has_compared = true;
            // Splitting would give the internal functions and variables external names.
            let has_peers = is_portable && case.subject == Subject::CodeGenerator;
            let halves =
                if has_peers { self.split(&module)? } else { Halves { for_dagr: module.clone(), for_llc: None } };
            for &build in builds {
                let Some(outcome) = self.run_with_dagr(&halves, build) else { continue };
                match outcome {
                    Ok(found) if found == expected => {}
                    Ok(found) if tries_other_references && self.llc_can_give(&found, &module, build, is_portable) => {
                        verdict = Verdict::Disputed(build);
                        expected = found;
                    }
                    Ok(found) => return Ok(Verdict::Fault(build, difference(&found, &expected))),
                    // A loop without end or effect is undefined, and llc drops some at `-O0` alone.
                    Err(symptom)
                        if !is_portable && self.optimized_reference_has(&symptom, &module, reference_target) =>
                    {
                        return Ok(Verdict::Skipped);
                    }
                    Err(symptom) => return Ok(Verdict::Fault(build, symptom)),
                }
            }
        }
        Ok(verdict)
    }

    fn reference(&self, module: &Path, target: &'static Target, level: &'static str) -> Outcome {
        let seconds = if target.emulator.is_empty() { REFERENCE_SECONDS } else { EMULATED_REFERENCE_SECONDS };
        self.run_with_llc(module, Build::baseline(target, level), seconds)
    }

    fn optimized_reference_has(&self, symptom: &Symptom, module: &Path, target: &'static Target) -> bool {
        self.reference(module, target, "-O2").is_err_and(|other| other.is_like(symptom))
    }

    /// llc often goes wrong on vectors of odd shapes, and seldom on their lanes.
    fn scalarize(&self, module: &Path) -> Outcome<PathBuf> {
        let scalarized = self.path("plain.bc");
        run_step("opt fails", Command::new("opt-22").arg("-passes=scalarizer").arg(module).arg("-o").arg(&scalarized))?;
        Ok(scalarized)
    }

    /// Gives llc the peer functions, and dagr all the rest.
    fn split(&self, module: &Path) -> Result<Halves> {
        let extract = |name: &str, options: &[&str]| -> Result<PathBuf> {
            let half = self.path(name);
            let peers = format!("--rfunc=^{PEER}");
            run(Command::new("llvm-extract-22").arg(peers).args(options).arg(module).arg("-o").arg(&half))?;
            Ok(half)
        };
        Ok(Halves { for_dagr: extract("own.bc", &["--delete"])?, for_llc: Some(extract("peers.bc", &[])?) })
    }

    /// Whether llc gives an output with the options of `build`, at the other level, or for another target.
    fn llc_can_give(&self, output: &[u8], module: &Path, build: Build, is_portable: bool) -> bool {
        let mut candidates = vec![build];
        for target in TARGETS {
            if is_portable && target.data_layout == build.target.data_layout && target.triple != build.target.triple {
                candidates.push(Build::baseline(target, build.level));
            }
        }
        let mut candidates =
            candidates.into_iter().flat_map(|build| ["-O2", "-O0"].map(|level| Build { level, ..build }));
        candidates.any(|build| self.run_with_llc(module, build, SECONDS).is_ok_and(|found| found == output))
    }

    fn run_with_llc(&self, module: &Path, build: Build, seconds: u32) -> Outcome {
        self.link_and_run(&[self.compile_with_llc(module, build)?], build.target, seconds)
    }

    /// There is no outcome if llc cannot compile its half.
    fn run_with_dagr(&self, halves: &Halves, build: Build) -> Option<Outcome> {
        let mut inputs = Vec::new();
        if let Some(peers) = &halves.for_llc {
            inputs.push(self.compile_with_llc(peers, build).ok()?);
        }
        match self.compile_with_dagr(&halves.for_dagr, build) {
            Ok(own) => inputs.insert(0, own),
            Err(symptom) => return Some(Err(symptom)),
        }
        Some(self.link_and_run(&inputs, build.target, SECONDS))
    }

    fn compile_with_llc(&self, module: &Path, build: Build) -> Outcome<PathBuf> {
        let object = self.path("llc.o");
        let mut llc = with_time_limit(SECONDS);
        llc.args(["llc-22", "-relocation-model=pic", "-filetype=obj"]).args(build.flags());
        run_step("llc fails", llc.arg(module).arg("-o").arg(&object))?;
        Ok(object)
    }

    fn compile_with_dagr(&self, module: &Path, build: Build) -> Outcome<PathBuf> {
        let output = self.path(if build.is_assembly { "own.s" } else { "own.o" });
        let mut dagr = with_time_limit(SECONDS);
        dagr.arg(self.path("dagr")).args(["-verify", "-relocation-model=pic"]);
        run_step("it fails", dagr.args(build.dagr_flags()).arg(module).arg("-o").arg(&output))?;
        Ok(output)
    }

    fn link_and_run(&self, inputs: &[PathBuf], target: &Target, seconds: u32) -> Outcome {
        let program = self.path("program");
        let mut linker = Command::new(format!("{}-gcc", target.triple));
        run_step("it does not link", linker.args(inputs).args(target.link_inputs).args(["-lm", "-o"]).arg(&program))?;
        run_step("the program fails", with_time_limit(seconds).args(target.emulator).arg(program))
    }
}

fn difference(found: &[u8], expected: &[u8]) -> Symptom {
    let common = found.iter().zip(expected).take_while(|(a, b)| a == b).count();
    Symptom { step: "the output differs", detail: format!("at byte {common}") }
}

fn with_time_limit(seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.arg(seconds.to_string());
    command
}

/// Returns what a command writes. `step` names its failure.
fn run_step(step: &'static str, command: &mut Command) -> Outcome {
    match command.output() {
        Ok(Output { status, stdout, .. }) if status.success() => Ok(stdout),
        Ok(Output { status, stderr, .. }) => {
            Err(Symptom { step, detail: format!("with {status}\n{}", String::from_utf8_lossy(&stderr)) })
        }
        Err(error) => Err(Symptom { step, detail: error.to_string() }),
    }
}
