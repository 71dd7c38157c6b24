//! Differential tests of what the descriptions say of each instruction: its encoding against GNU `as`, and its
//! semantics against the processor or qemu.

mod aarch64;
mod avx512;
mod encodings;
mod machine;
mod meanings;
mod operands;
mod prediction;
mod state;

use std::collections::BTreeMap;
use std::process::Command;

/// Makes a module of tests for each machine, so that they run side by side and can be chosen by name.
macro_rules! tests_for {
    ($($name:ident),*) => {$(
        mod $name {
            use crate::machine::Machine;

            #[test]
            fn encodings_are_those_of_the_assembler() {
                crate::encodings::check(Machine::named(stringify!($name)));
            }

            #[test]
            fn meanings_are_what_the_processor_does() {
                crate::meanings::check(Machine::named(stringify!($name)));
            }
        }
    )*};
}

mod targets {
    tests_for!(x86_64, avx512, ppc64, ppc32, aarch64);
}

/// Runs a command, which must succeed without a warning.
fn succeed(command: &mut Command) {
    let output = command.output().expect("it is installed");
    // An assembler says the same of many samples.
    let said = String::from_utf8_lossy(&output.stderr);
    let messages =
        BTreeMap::from_iter(said.lines().map(|line| (line.split_once(": ").map_or(line, |(_, rest)| rest), line)));
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?} ended with {}: {}",
        output.status,
        Vec::from_iter(messages.into_values()).join("\n")
    );
}
