//! Runs commands, and installs the Debian packages that provide them.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(output.stdout)
}

pub fn install(packages: &[&str]) -> Result<()> {
    let status = |package| Command::new("dpkg-query").args(["-W", "-f=${db:Status-Status}", package]).output();
    let mut missing = Vec::new();
    for &package in packages {
        // Elsewhere than on Debian, the tools are the user's to provide.
        if status(package).is_ok_and(|status| status.stdout != b"installed") {
            missing.push(package);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = output(Command::new("id").arg("-u"))? == b"0\n";
    let apt = |args: &[&str]| {
        run(Command::new(if is_root { "env" } else { "sudo" })
            .args(["DEBIAN_FRONTEND=noninteractive", "apt-get"])
            .args(args))
    };
    apt(&["update"])?;
    apt(&[&["install", "-y", "--no-install-recommends"], &missing[..]].concat())
}
