//! `cargo xtask python`: checks the Python package, and tests its wheel in a fresh environment.

use std::fs;
use std::path::{Path, absolute};
use std::process::Command;

use anyhow::{Context, Result};

use crate::system::{install, run};

const TOOLS: [&str; 5] = ["maturin==1.17.*", "mypy==2.5.*", "numba==0.68.*", "pytest==9.*", "ruff==0.17.*"];

pub fn check() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let tool = |name: &str| Command::new(scratch.path().join("bin").join(name));
    // The tests need no fast library, and no other target.
    install_wheel(scratch.path(), &["--no-default-features", "--profile=unoptimized"])?;
    let cache = format!("--cache-dir={}", scratch.path().display());
    run(tool("ruff").args(["format", "--check", "--no-cache"]).current_dir("python"))?;
    run(tool("ruff").args(["check", "--no-cache"]).current_dir("python"))?;
    run(tool("mypy").arg(cache).current_dir("python"))?;
    let mut pytest = tool("pytest");
    pytest.args(["-q", "-p", "no:cacheprovider"]).arg(absolute("python/tests")?);
    run(pytest.env("PYTHONDONTWRITEBYTECODE", "1").current_dir(&scratch))
}

pub fn bench_numba() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    install_wheel(scratch.path(), &["--release"])?;
    // Beside its source, it would import the package from there.
    fs::copy("python/benchmark.py", scratch.path().join("benchmark.py"))?;
    run(Command::new(scratch.path().join("bin/python")).arg("benchmark.py").current_dir(&scratch))
}

/// Makes an environment in the folder.
fn install_wheel(folder: &Path, build_options: &[&str]) -> Result<()> {
    install(&["python3-venv"])?;
    run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    let pip = || {
        let mut pip = Command::new(folder.join("bin/pip"));
        pip.args(["install", "--quiet", "--no-compile", "--disable-pip-version-check"]);
        pip
    };
    run(pip().args(TOOLS))?;
    let wheels = folder.join("wheels");
    let mut maturin = Command::new(folder.join("bin/maturin"));
    run(maturin.args(["build", "--locked", "--out"]).arg(&wheels).args(build_options).current_dir("python"))?;
    run(pip().arg(fs::read_dir(wheels)?.next().context("there is a wheel")??.path()))
}
