//! `cargo xtask aarch64-host`: builds the library for AArch64, and runs the JIT's tests under qemu.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::absolute;
use std::process::Command;

use anyhow::Result;

use crate::system::{install, run};

const TARGET: &str = "aarch64-unknown-linux-gnu";
/// It is the newest that conda-forge has with that target's standard library.
const RUST: &str = "1.94";
/// Turns on what dagr uses and became stable only after that. `RUSTFLAGS` would not reach the build scripts.
const WRAPPER: &str = "#!/bin/sh\nexec \"$@\" '-Zcrate-attr=feature(if_let_guard, push_mut)' --cap-lints=allow\n";

pub fn test() -> Result<()> {
    install(&["qemu-user", "g++-aarch64-linux-gnu"])?;
    let toolchain = absolute("target/aarch64-toolchain")?;
    if !toolchain.exists() {
        let packages = [format!("rust={RUST}"), format!("rust-std-{TARGET}={RUST}")];
        run(Command::new("micromamba")
            .args(["create", "-qy", "-c", "conda-forge", "-p"])
            .arg(&toolchain)
            .args(packages))?;
    }
    let mut cargo = Command::new(toolchain.join("bin/cargo"));
    cargo.args(["test", "--ignore-rust-version", "--profile=unoptimized", "--target-dir=target/aarch64-host"]);
    cargo.args(["--target", TARGET, "--no-default-features", "--features=powerpc", "--test=library", "--"]);
    cargo.args(["jit::", "late_binding::", "loading::", "an_invoke_gives_a_struct", "--skip=a_long_chain"]);
    let variable = |name: &str| format!("CARGO_TARGET_{}_{name}", TARGET.to_uppercase().replace('-', "_"));
    cargo.env(variable("LINKER"), "aarch64-linux-gnu-gcc");
    cargo.env(variable("RUNNER"), "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    let wrapper = toolchain.join("bin/with-later-features");
    fs::write(&wrapper, WRAPPER)?;
    fs::set_permissions(&wrapper, Permissions::from_mode(0o755))?;
    cargo.env("RUSTC", toolchain.join("bin/rustc")).env("RUSTC_WORKSPACE_WRAPPER", wrapper).env("RUSTC_BOOTSTRAP", "1");
    run(&mut cargo)
}
