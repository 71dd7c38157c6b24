//! Coverage-guided fuzzing, with cargo-fuzz, of a reader and of all that lies behind it. The tests' modules are the
//! seeds.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::FOLDER;
use crate::system::{self, cargo};

/// Small inputs are tried faster, and their mutations more often matter.
const MAX_BYTES: u64 = 6000;

pub fn run(reader: &str, seed: u64, time: Duration) -> Result<()> {
    if !cargo().args(["fuzz", "--version"]).output()?.status.success() {
        system::run(cargo().args(["install", "cargo-fuzz", "--locked"]))?;
    }
    let corpus = Path::new(FOLDER).join(reader);
    if !corpus.exists() {
        write_seed_corpus(&corpus, reader == "text")?;
    }
    let mut command = cargo();
    command.args(["fuzz", "run", "--sanitizer", "none", "--features", "link", "--target-dir", FOLDER, reader]);
    command.arg(corpus).args(["--", "-timeout=10", "-rss_limit_mb=4096", "-len_control=0", "-verbosity=0"]);
    command.arg("-print_final_stats=1");
    command.args([format!("-seed={}", seed as u32), format!("-max_total_time={}", time.as_secs())]);
    system::run(command.args([format!("-max_len={MAX_BYTES}"), format!("-artifact_prefix={FOLDER}/{reader}-")]))
}

/// Makes a module of each function of the tests.
fn write_seed_corpus(corpus: &Path, is_text: bool) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut count = 0;
    fs::create_dir_all(corpus)?;
    for folder in ["assembly", "debug", "faults", "run"] {
        for entry in fs::read_dir(Path::new("tests").join(folder))? {
            let Some(module) = module_of(entry?.path(), scratch.path())? else { continue };
            for seed in extract_functions(&module, is_text)? {
                fs::write(corpus.join(format!("test-{count}")), seed)?;
                count += 1;
            }
        }
    }
    Ok(())
}

/// Compiles a test to IR, unless it is IR. Some give no module, since they need options or another target.
fn module_of(test: PathBuf, scratch: &Path) -> Result<Option<PathBuf>> {
    if test.extension().is_none_or(|extension| extension == "ll") {
        return Ok(Some(test));
    }
    let module = scratch.join("module.ll");
    let mut clang = Command::new("clang-22");
    clang.args(["-O1", "-S", "-emit-llvm"]);
    if test.starts_with("tests/debug") {
        clang.arg("-g");
    }
    let status = clang.arg(test).arg("-o").arg(&module).output()?.status;
    Ok(if status.success() { Some(module) } else { None })
}

/// Gives a module for each function that is small enough, together with the global variables.
fn extract_functions(module: &Path, is_text: bool) -> Result<Vec<Vec<u8>>> {
    let text = String::from_utf8_lossy(&fs::read(module)?).into_owned();
    let mut modules = Vec::new();
    for definition in text.split("\ndefine ").skip(1) {
        let Some((_, after_sigil)) = definition.split_once('@') else { continue };
        let name = after_sigil.split('(').next().unwrap_or_default();
        let mut extract = Command::new("llvm-extract-22");
        if text.contains("\n@") {
            extract.arg("--rglob=.");
        }
        if is_text {
            extract.arg("-S");
        }
        let extracted = extract.args(["--func", name]).arg(module).stderr(Stdio::null()).output()?.stdout;
        if (1..=MAX_BYTES).contains(&(extracted.len() as u64)) {
            modules.push(extracted);
        }
    }
    Ok(modules)
}
