//! `cargo xtask train`: makes the profile that the release build is optimized by.
//!
//! What never runs here is compiled for size, so the workload has some of every target, level and form of input.

use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use anyhow::Result;

use crate::bench::programs::{Flavour, PROGRAMS};
use crate::system::{self, cargo, install};
use crate::target::{HOST, TARGETS};

const PROFILE: &str = ".cargo/dagr.profdata";
const FOLDER: &str = "target/training";

/// Some programs of the benchmark, and how they are compiled.
struct Workload {
    programs: &'static [&'static str],
    flavour: Flavour,
    is_on_all_targets: bool,
    options: &'static [&'static str],
}

const fn on_host(programs: &'static [&'static str], flavour: Flavour, options: &'static [&'static str]) -> Workload {
    Workload { programs, flavour, is_on_all_targets: false, options }
}

const SMALL: &[&str] = &["lua", "zlib", "numeric"];

const WORKLOADS: [Workload; 8] = [
    Workload { programs: SMALL, flavour: Flavour::OPTIMIZED, is_on_all_targets: true, options: &[] },
    on_host(&["sqlite", "luau", "regex"], Flavour::OPTIMIZED, &[]),
    on_host(&["zlib", "numeric"], Flavour::VECTORIZED, &[]),
    on_host(&["zlib"], Flavour::OPTIMIZED, &["-filetype=asm"]),
    on_host(SMALL, Flavour::WITH_DEBUG_INFO, &[]),
    on_host(SMALL, Flavour::DEBUG, &["-O0"]),
    on_host(&["lua", "luau"], Flavour::UNOPTIMIZED, &["-O0"]),
    on_host(&["lua", "zlib", "numeric", "luau"], Flavour::RAW, &["-optimize"]),
];

/// The benchmark has few vectors.
const VECTOR_TESTS: [&str; 2] = ["vectorized_loops.c", "interleaved_vectors.ll"];

/// Matches the symbols of the JIT and of the library's builder. The workload runs neither, and they are not cold.
const UNTRAINED: &str = "dagr_jit|4dagr(3jit|5build)|[$_]dagr[.][.](jit|build)[.]";

pub fn run() -> Result<()> {
    install(&["clang-22", "llvm-22"])?;
    for target in TARGETS {
        install(target.packages)?;
    }
    let counts = absolute(FOLDER)?.join("counts");
    let build = ["build", "--release", "--bin=dagr", "--target-dir", FOLDER];
    system::run(cargo().args(build).env("DAGR_TRAINING", &counts))?;
    let _ = fs::remove_dir_all(&counts);

    for Workload { programs, flavour, is_on_all_targets, options } in WORKLOADS {
        let targets = if is_on_all_targets { &TARGETS[..] } else { &[&HOST] };
        for program in PROGRAMS.iter().filter(|program| programs.contains(&program.name())) {
            for target in targets {
                let text = program.module(target.triple, flavour)?;
                compile(&text, target.triple, options)?;
                compile(&as_bitcode(&text)?, target.triple, options)?;
            }
        }
    }
    for target in TARGETS {
        for test in VECTOR_TESTS {
            compile(&translate(&Path::new("tests/run").join(test), target.triple)?, target.triple, &[])?;
        }
    }
    system::run(Command::new("llvm-profdata-22").args(["merge", "--no-function", UNTRAINED, "-o", PROFILE]).arg(counts))
}

fn translate(source: &Path, triple: &str) -> Result<PathBuf> {
    let module = Path::new(FOLDER).join("test.ll");
    let mut clang = Command::new("clang-22");
    system::run(clang.args(["-O2", "-w", "-S", "-emit-llvm", "-target", triple]).arg(source).arg("-o").arg(&module))?;
    Ok(module)
}

fn as_bitcode(text: &Path) -> Result<PathBuf> {
    let bitcode = text.with_extension("bc");
    system::run(Command::new("llvm-as-22").arg(text).arg("-o").arg(&bitcode))?;
    Ok(bitcode)
}

/// On one thread, since the counters are not atomic.
fn compile(module: &Path, triple: &str, options: &[&str]) -> Result<()> {
    let folder = Path::new(FOLDER);
    let mut dagr = Command::new(folder.join("release/dagr"));
    dagr.args(["-threads=1", "-filetype=obj", "-relocation-model=pic", &format!("-mtriple={triple}")]).args(options);
    system::run(dagr.arg(module).arg("-o").arg(folder.join("output")))
}
