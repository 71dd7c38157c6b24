//! Differential tests of what the descriptions say of each instruction: its encoding against GNU `as`, and its semantics
//! against the processor or qemu.

mod aarch64;
mod encodings;
mod machine;
mod meanings;
mod operands;
mod prediction;
mod state;

use std::process::Command;

/// Runs a command, which must succeed without a warning.
fn succeed(command: &mut Command) {
    let output = command.output().expect("it is installed");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?} ended with {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}
