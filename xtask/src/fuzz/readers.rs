//! Runs cargo-fuzz on a reader and all that lies behind it, starting from the tests' modules.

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
        sow(&corpus, reader == "text")?;
    }
    let mut command = cargo();
    command.args(["fuzz", "run", "--sanitizer", "none", "--features", "link", "--target-dir", FOLDER, reader]);
    command.arg(corpus).args(["--", "-timeout=10", "-rss_limit_mb=4096", "-len_control=0", "-verbosity=0"]);
    command.arg("-print_final_stats=1");
    command.args([format!("-seed={}", seed as u32), format!("-max_total_time={}", time.as_secs())]);
    system::run(command.args([format!("-max_len={MAX_BYTES}"), format!("-artifact_prefix={FOLDER}/{reader}-")]))
}

/// Makes a module of each function of the tests.
fn sow(corpus: &Path, is_text: bool) -> Result<()> {
    let (scratch, mut count) = (tempfile::tempdir()?, 0);
    fs::create_dir_all(corpus)?;
    let folders = ["assembly", "debug", "faults", "run"].map(|name| fs::read_dir(Path::new("tests").join(name)));
    let sources: Vec<PathBuf> = folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path()).collect();
    for mut module in sources {
        if module.extension().is_some_and(|extension| extension != "ll") {
            let debug = module.starts_with("tests/debug").then_some("-g");
            let source = std::mem::replace(&mut module, scratch.path().join("module.ll"));
            let mut clang = Command::new("clang-22");
            clang.args(["-O1", "-S", "-emit-llvm"]).args(debug).arg(source).arg("-o").arg(&module);
            // Some need options, or another target.
            if !clang.output()?.status.success() {
                continue;
            }
        }
        let text = String::from_utf8_lossy(&fs::read(&module)?).into_owned();
        for name in text.split("\ndefine ").skip(1).filter_map(|rest| rest.split_once('@')?.1.split('(').next()) {
            let mut extract = Command::new("llvm-extract-22");
            extract
                .args(text.contains("\n@").then_some("--rglob=."))
                .args(["--func", name])
                .args(is_text.then_some("-S"))
                .arg(&module);
            let part = extract.stderr(Stdio::null()).output()?.stdout;
            if (1..=MAX_BYTES).contains(&(part.len() as u64)) {
                fs::write(corpus.join(format!("test-{count}")), part)?;
                count += 1;
            }
        }
    }
    Ok(())
}
