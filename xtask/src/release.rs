//! The checks that take too long for every change: that dagr can build itself, and that it can be installed.

use std::fs;
use std::path::{Path, absolute};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::system::{cargo, output, run};

/// The dagr that dagr builds must build one that has the same bytes, and must pass the tests.
pub fn bootstrap() -> Result<()> {
    let folder = absolute("target/bootstrap")?;
    let mut stages = Vec::new();
    run(cargo().args(["build", "--release"]))?;
    let mut dagr = absolute("target/release/dagr")?;
    for stage in ["second", "third"] {
        // The folder's name ends up in the program, so both are built in the same one.
        let _ = fs::remove_dir_all(folder.join("dagr"));
        let build = ["cargo", "build", "--release", "--target-dir"];
        run(Command::new(&dagr).args(build).arg(&folder).env("DAGR_FALLBACK", "never"))?;
        dagr = folder.join(stage);
        fs::copy(folder.join("dagr/release/dagr"), &dagr)?;
        stages.push(fs::read(&dagr)?);
    }
    ensure!(stages[0] == stages[1], "the dagr that dagr built makes other code");
    // The choice of optimizer is for the stages. The tests make their own.
    run(cargo()
        .args(["test", "--workspace", "--test", "suite"])
        .env("DAGR_UNDER_TEST", dagr)
        .env_remove("DAGR_OPTIMIZER"))
}

/// Installs dagr from the last commit and from the packaged crates, each outside the checkout, and tries it.
pub fn check_installing() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let at = |name: &str| scratch.path().join(name);
    let url = format!("file://{}", absolute(".")?.display());
    let install = |root: &str| {
        let mut command = cargo();
        command.arg("install").arg("--root").arg(at(root)).current_dir(&scratch).env("CARGO_TARGET_DIR", at("target"));
        command
    };
    run(install("git").args(["--git", &url, "dagr"]))?;
    let unpublished = ["xtask", "abacus", "bench-jit", "dagr-fuzz", "dagr-python", "dagr-prove"]
        .map(|name| format!("--exclude={name}"));
    run(cargo().args(["package", "--workspace", "--no-verify", "--target-dir"]).arg(at("target")).args(unpublished))?;
    let mut patches = Vec::new();
    for path in fs::read_dir(at("target/package"))?.flatten().map(|entry| entry.path()) {
        let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".crate")) else { continue };
        run(Command::new("tar").arg("xf").arg(&path).current_dir(&scratch))?;
        let name = stem.rsplit_once('-').map_or(stem, |(name, _version)| name);
        if name.starts_with("dagr-") {
            patches.push(format!("--config=patch.crates-io.{name}.path='{}'", at(stem).display()));
        }
    }
    run(install("packaged").arg("--path").arg(at(concat!("dagr-", env!("CARGO_PKG_VERSION")))).args(patches))?;
    check_hello_world(&at("git"))?;
    check_hello_world(&at("packaged"))
}

fn check_hello_world(root: &Path) -> Result<()> {
    fs::write(root.join("hello.c"), "int puts(const char *);\nint main(void) { puts(\"hello\"); }")?;
    run(Command::new(root.join("bin/dagr-cc")).arg("hello.c").current_dir(root))?;
    ensure!(output(&mut Command::new(root.join("a.out")))? == b"hello\n", "it says something else");
    Ok(())
}
