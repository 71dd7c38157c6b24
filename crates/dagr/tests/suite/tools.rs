//! Runs dagr and other commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Mutex;

use crate::Outcome;
use crate::targets::{TARGETS, Target};

/// The rules that have fired in any test so far, each after the name of its target.
pub static FIRED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests")
}

/// The dagr that has just been built, unless the environment names another.
pub fn dagr_path() -> PathBuf {
    std::env::var_os("DAGR_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_dagr").into()).into()
}

pub fn dagr() -> Command {
    Command::new(dagr_path())
}

/// A shell first runs `setup`, such as a `ulimit`.
pub fn dagr_after(setup: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh"]).arg(dagr_path());
    shell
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

/// Compiles with `-verify`, and notes the rules that fire.
pub fn compile(input: &Path, flags: &[&str]) -> Outcome<Vec<u8>> {
    let target =
        TARGETS.iter().find(|target| flags.iter().any(|flag| flag.ends_with(target.triple))).unwrap_or(&TARGETS[0]);
    let output = succeed(dagr().args(["-verify", "-stats", "-o", "-"]).args(flags).arg(input))?;
    let stats = text(&output.stderr);
    // Whatever the installed front ends write is known.
    assert!(!stats.contains("is unknown"), "{stats}");
    FIRED.lock()?.extend(
        stats.lines().filter_map(|line| line.split_whitespace().nth(1)).map(|rule| format!("{} {rule}", target.name)),
    );
    Ok(output.stdout)
}

pub fn bitcode(module: &Path, assembler: &str) -> Outcome<Vec<u8>> {
    Ok(succeed(Command::new(assembler).args(["-o", "-"]).arg(module))?.stdout)
}

/// A module gives the same object in either form.
pub fn compare_with_bitcode(module: &Path, assembler: &str, triple: &str) -> Outcome {
    let other = tempfile::NamedTempFile::new()?;
    let flags = ["-filetype=obj", "-mtriple", triple];
    std::fs::write(&other, bitcode(module, assembler)?)?;
    if compile(module, &flags)? != compile(other.path(), &flags)? {
        return Err(format!("the bitcode of {assembler} gives another object for {triple}").into());
    }
    Ok(())
}

/// Checks that a module whose functions ask for no features of their own uses only those of the processor.
pub fn check_features(target: &Target, module: &Path, processor: Option<&str>) -> Outcome {
    let Some(features) = target.strict_assembly.get(target.level(processor.as_slice())) else {
        return Ok(());
    };
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, compile(module, &Vec::from_iter(processor))?)?;
    succeed(target.tool("as").args([&format!("-march=generic64{features}"), "-o", "/dev/null"]).arg(file.path()))?;
    Ok(())
}
