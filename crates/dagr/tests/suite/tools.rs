//! Runs dagr, and the tools that turn its output into programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

use crate::Outcome;

/// The rules that have fired in any test so far.
pub static FIRED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests")
}

pub fn dagr() -> Command {
    Command::new(env!("CARGO_BIN_EXE_dagr"))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn succeed(command: &mut Command) -> Outcome<Output> {
    let output = command.output().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if !output.status.success() {
        let said: String = (text(&output.stdout) + &text(&output.stderr)).chars().take(3000).collect();
        return Err(format!("{command:?} ended with {}\n{said}", output.status).into());
    }
    Ok(output)
}

/// With the checkers on. Notes the rules that fire.
pub fn compile(input: &Path, flags: &[&str]) -> Outcome<Vec<u8>> {
    let output = succeed(dagr().args(["-verify", "-stats", "-o", "-"]).args(flags).arg(input))?;
    let stats = text(&output.stderr);
    FIRED.lock()?.extend(stats.lines().filter_map(|line| line.split_whitespace().nth(1)).map(str::to_owned));
    Ok(output.stdout)
}

/// A module and what it is linked with.
#[derive(Default)]
pub struct Program<'a> {
    pub flags: Vec<&'a str>,
    /// Sources for GCC.
    pub companions: Vec<PathBuf>,
    /// `static` or `shared`. By default it is a position-independent executable.
    pub link: Option<&'a str>,
}

impl Program<'_> {
    /// Builds it as an object and through assembly, each with and without optimization. All must exit with zero.
    pub fn run(&self, module: &Path) -> Outcome {
        let scratch = tempfile::tempdir()?;
        let (mut others, at) = (Vec::new(), |name: &str| scratch.path().join(name));
        for (index, source) in self.companions.iter().enumerate() {
            others.push(at(&format!("{index}.o")));
            succeed(Command::new("gcc").args(["-O1", "-w", "-fPIC", "-c"]).arg(source).arg("-o").arg(&others[index]))?;
        }
        for (level, (file_type, name)) in
            ["-O0", "-O2"].into_iter().flat_map(|it| [(it, ("obj", "own.o")), (it, ("asm", "own.s"))])
        {
            let model = format!("-relocation-model={}", if self.link == Some("static") { "static" } else { "pic" });
            let (file_type, mut own) = (format!("-filetype={file_type}"), at(name));
            std::fs::write(&own, compile(module, &[&[level, &file_type, &model], &self.flags[..]].concat())?)?;
            let link = |output: &str| {
                let mut command = Command::new("g++");
                command.args(["-Wl,--fatal-warnings", "-Wa,--fatal-warnings", "-o"]).arg(at(output));
                command
            };
            if self.link == Some("shared") {
                succeed(link("libown.so").args(["-shared", "-Wl,-z,text"]).arg(&own))?;
                own = at("libown.so");
            }
            succeed(link("program").args(&others).arg(own).args((self.link == Some("static")).then_some("-static")))?;
            succeed(&mut Command::new(at("program")))
                .map_err(|error| format!("with {level} {file_type}: {}", error.message().unwrap_or("")))?;
        }
        Ok(())
    }
}
