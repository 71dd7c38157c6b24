//! `cargo xtask`: the project's tests, proofs, fuzzers and benchmark.

mod aarch64_host;
mod bench;
mod fuzz;
mod languages;
mod prove;
mod python;
mod release;
mod system;
mod target;
mod train;

use std::env;

use anyhow::{Result, bail};

use self::system::{cargo, install, run};

const USAGE: &str = "\
usage: cargo xtask test [ARGUMENTS FOR CARGO TEST]
       cargo xtask prove [--no-cache] [NAME...]
       cargo xtask fuzz [--seconds N] [--seed N] [csmith] [ir] [csmith-raw] [ir-raw] [loops] [text] [bitcode]
       cargo xtask bench [--ppc | --ppc64le | --aarch64 | --builds] [PROGRAM...]
       cargo xtask bench --jit | --numba
       cargo xtask train
       cargo xtask python
       cargo xtask aarch64-host
       cargo xtask languages [NAME...]
       cargo xtask bootstrap
       cargo xtask install";

const TEST_PACKAGES: &str = "clang-22 llvm-22 lld-22 clang-14 llvm-14 gcc g++ binutils libc6-dev z3 qemu-user \
    g++-powerpc-linux-gnu g++-powerpc64le-linux-gnu g++-aarch64-linux-gnu gdb-multiarch make cmake autoconf ccache \
    distcc sccache strace chromium libclang-rt-22-dev graphviz bochs bochsbios vgabios bochs-term \
    pkg-config";

fn main() -> Result<()> {
    env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let args: Vec<String> = env::args().skip(1).collect();
    match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", rest)) => {
            install(&Vec::from_iter(TEST_PACKAGES.split_whitespace()))?;
            run(cargo().args(["test", "--workspace"]).args(rest))
        }
        Some(("prove", rest)) => prove::run(rest),
        Some(("fuzz", rest)) => fuzz::run(rest),
        Some(("languages", rest)) => languages::run(rest),
        Some(("bootstrap", [])) => release::bootstrap(),
        Some(("install", [])) => release::check_installing(),
        Some(("bench", [only])) if only == "--jit" => {
            install(&["llvm-22"])?;
            run(cargo().args(["run", "--release", "--package", "bench-jit"]))
        }
        Some(("bench", [only])) if only == "--numba" => python::bench_numba(),
        Some(("train", [])) => train::run(),
        Some(("python", [])) => python::check(),
        Some(("aarch64-host", [])) => aarch64_host::test(),
        Some(("bench", rest)) => bench::run(rest),
        _ => bail!("{USAGE}"),
    }
}
