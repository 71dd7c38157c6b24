//! A test case of the fuzzer: a random program, and how clang or `opt` turns it into a module.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use fastrand::Rng;

use super::build::Subject;
use super::{ir, loops};
use crate::system::output;
use crate::target::{HOST, Target};

/// Each changes what Csmith writes, and is given to some of the programs.
const CSMITH_OPTIONS: [&str; 9] = [
    "--no-volatiles",
    "--no-pointers",
    "--no-bitfields",
    "--no-unions",
    "--no-jumps",
    "--inline-function",
    "--no-global-variables",
    "--max-expr-complexity 4",
    "--max-funcs 4",
];
const CLANG_LEVELS: [&str; 7] = ["-O0", "-O1", "-O2", "-O2", "-O3", "-Os", "-Oz"];
/// With the first, dagr takes the variables out of memory itself. The last adds flags that allow poison.
const PASSES: [&str; 5] =
    ["verify", "function(mem2reg)", "function(mem2reg)", "function(mem2reg,early-cse,simplifycfg)", "default<O2>"];
/// For the optimizer. The last two add the attributes and the flags that LLVM infers.
const RAW_PASSES: [&str; 6] = ["verify", "verify", "verify", "verify", "cgscc(function-attrs)", "default<O1>"];
/// These only choose the attributes and the metadata, since none of LLVM's passes runs.
const RAW_CLANG_LEVELS: [&str; 4] = ["-O2", "-O2", "-O2", "-Os"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    /// It gives the same output on every target of one data layout.
    Ir,
    /// C that is all loops over arrays.
    Loops,
}

pub struct Case {
    pub language: Language,
    pub subject: Subject,
    pub source: String,
    /// A level for clang, or passes for `opt`.
    pub optimizer: &'static str,
    pub has_debug_info: bool,
}

impl Case {
    pub fn generate(language: Language, subject: Subject, seed: u64, folder: &Path) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let source = match language {
            Language::Ir => ir::program(&mut rng, subject),
            Language::C => csmith(&mut rng, seed, folder)?,
            Language::Loops => loops::program(&mut rng),
        };
        let optimizers: &[_] = match (language, subject) {
            (Language::Ir, Subject::CodeGenerator) => &PASSES,
            (Language::Ir, Subject::Optimizer) => &RAW_PASSES,
            (Language::C, Subject::CodeGenerator) => &CLANG_LEVELS,
            (Language::C, Subject::Optimizer) => &RAW_CLANG_LEVELS,
            (Language::Loops, _) => &["-O2"],
        };
        Ok(Self {
            language,
            subject,
            source,
            optimizer: optimizers[rng.usize(..optimizers.len())],
            has_debug_info: seed.is_multiple_of(4),
        })
    }

    /// `opt` has faults of its own, which now and then make a valid program invalid.
    pub fn is_broken_by_passes(&self, folder: &Path) -> Result<bool> {
        let plain = Self { source: self.source.clone(), optimizer: "verify", ..*self };
        Ok(self.language == Language::Ir && plain.module(&HOST, folder)?.is_some())
    }

    /// Writes the module. There is none if shrinking has made the source invalid.
    pub fn module(&self, target: &Target, folder: &Path) -> Result<Option<PathBuf>> {
        let source = folder.join("source");
        let module = folder.join("module.ll");
        fs::write(&source, &self.source)?;
        let mut command = self.front_end(target);
        let status = command.arg("-S").arg(source).arg("-o").arg(&module).stderr(Stdio::null()).status()?;
        Ok(if status.success() { Some(module) } else { None })
    }

    fn front_end(&self, target: &Target) -> Command {
        if self.language == Language::Ir {
            let mut opt = Command::new("opt-22");
            opt.arg(format!("-passes={},globaldce", self.optimizer));
            opt.arg(format!("-data-layout={}", target.data_layout));
            return opt;
        }
        let mut clang = Command::new("clang-22");
        clang.args(["-xc", "-emit-llvm", "-I/usr/include/csmith", "-target", target.triple, self.optimizer]);
        clang.args(["-Wno-everything", "-Werror=uninitialized", "-Werror=return-type"]);
        if self.subject == Subject::Optimizer {
            clang.args(["-Xclang", "-disable-llvm-passes"]);
        }
        if self.has_debug_info {
            clang.arg("-g");
        }
        clang
    }
}

fn csmith(rng: &mut Rng, seed: u64, folder: &Path) -> Result<String> {
    let mut csmith = Command::new("csmith");
    csmith.args(["--seed", &seed.to_string()]).current_dir(folder);
    for option in CSMITH_OPTIONS {
        if rng.u8(..4) == 0 {
            csmith.args(option.split(' '));
        }
    }
    Ok(String::from_utf8(output(&mut csmith)?)?)
}
