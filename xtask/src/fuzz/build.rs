//! The configurations in which a program is compiled, and the ways in which that can fail.

use std::fmt;

use fastrand::Rng;

use super::case::Language;
use crate::target::{ARM, HOST, POWERPC64, TARGETS, Target};

/// The part of dagr that a fuzzer tests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    CodeGenerator,
    /// dagr gets `-optimize`, and a front end's raw IR.
    Optimizer,
}

/// One way to run dagr or llc.
#[derive(Clone, Copy)]
pub struct Build {
    pub target: &'static Target,
    pub level: &'static str,
    pub processor: &'static str,
    pub is_assembly: bool,
    pub subject: Subject,
}

impl Build {
    /// An object for the oldest processor of a target.
    pub fn baseline(target: &'static Target, level: &'static str) -> Self {
        Self { target, level, processor: target.processors[0], is_assembly: false, subject: Subject::CodeGenerator }
    }

    pub fn flags(&self) -> [String; 3] {
        [format!("-mtriple={}", self.target.triple), format!("-mcpu={}", self.processor), self.level.into()]
    }

    pub fn dagr_flags(&self) -> Vec<String> {
        let mut flags = Vec::from(self.flags());
        flags.push(format!("-filetype={}", self.file_type()));
        if self.subject == Subject::Optimizer {
            flags.push("-optimize".into());
        }
        flags
    }

    fn file_type(&self) -> &'static str {
        if self.is_assembly { "asm" } else { "obj" }
    }
}

impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "dagr {}", self.dagr_flags().join(" "))
    }
}

/// Each target at each level, with a random processor and file type. The optimizer does nearly the same for all of
/// them, so it is built for the host, and now and then for one other. Loops more often are, for one that has vectors.
pub fn builds(seed: u64, language: Language, subject: Subject) -> Vec<Build> {
    let mut rng = Rng::with_seed(!seed);
    let mut builds = Vec::new();
    for target in TARGETS {
        for level in ["-O2", "-O0"] {
            let processor = target.processors[rng.usize(..target.processors.len())];
            builds.push(Build { target, level, processor, is_assembly: rng.u8(..8) == 0, subject });
        }
    }
    if subject == Subject::Optimizer {
        let other = match language {
            Language::Loops => [&POWERPC64, &ARM, &HOST][rng.usize(..3)],
            _ => TARGETS.get(rng.usize(..3 * TARGETS.len())).unwrap_or(&TARGETS[0]),
        };
        builds.retain(|build| build.level == "-O2" && [HOST.triple, other.triple].contains(&build.target.triple));
    }
    builds
}

pub struct Symptom {
    /// The step that went wrong.
    pub step: &'static str,
    pub detail: String,
}

impl Symptom {
    pub fn is_like(&self, other: &Self) -> bool {
        self.step == other.step
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {:.600}", self.step, self.detail)
    }
}
