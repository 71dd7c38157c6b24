//! `cargo xtask`: the project's tests, proofs and benchmark.

mod bench;
mod prove;
mod system;

use std::env;

use anyhow::{Result, bail};

use self::system::{cargo, install, run};

const USAGE: &str = "\
usage: cargo xtask test [ARGUMENTS FOR CARGO TEST]
       cargo xtask prove [--no-cache] [NAME...]
       cargo xtask bench [--ppc64le] [PROGRAM...]";

fn main() -> Result<()> {
    env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let args: Vec<String> = env::args().skip(1).collect();
    match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("test", rest)) => {
            install(&[
                "clang-22",
                "llvm-22",
                "lld-22",
                "llvm-14",
                "gcc",
                "g++",
                "binutils",
                "libc6-dev",
                "z3",
                "g++-powerpc64le-linux-gnu",
                "qemu-user",
            ])?;
            run(cargo().args(["test", "--workspace"]).args(rest))
        }
        Some(("prove", rest)) => prove::run(rest),
        Some(("bench", rest)) => bench::run(rest),
        _ => bail!("{USAGE}"),
    }
}
