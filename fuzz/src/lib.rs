//! What the fuzzers do with each input.

use dagr::{Module, Options};

const PROCESSORS: [(&str, &str); 8] = [
    ("x86_64-linux-gnu", "x86-64"),
    ("x86_64-linux-gnu", "x86-64-v3"),
    ("powerpc-linux-gnu", "ppc"),
    ("powerpc-linux-gnu", "pwr7"),
    ("powerpc64le-linux-gnu", "pwr8"),
    ("powerpc64le-linux-gnu", "pwr10"),
    ("aarch64-linux-gnu", "generic"),
    ("aarch64-linux-gnu", "neoverse-n1"),
];

/// Input may be refused, but never through a fault of dagr's. Its length chooses the options.
pub fn compile(input: &[u8]) {
    // Bitcode comes in words.
    let choice = input.len() / 4;
    let (triple, cpu) = PROCESSORS[choice % PROCESSORS.len()];
    let mut options = Options::default();
    options.triple = Some(triple.into());
    options.cpu = Some(cpu.into());
    options.optimize = !choice.is_multiple_of(5);
    options.inspection.verify = true;
    let Ok(module) = Module::read_for(input, &options) else { return };
    let outcome = if choice.is_multiple_of(7) { module.assembly(&options) } else { module.object(&options) };
    if let Err(error) = outcome {
        assert!(!error.is_internal(), "{error}");
    }
}

/// Mutated assembly could make the assembler read any file, or run for ever, so it must not be found.
#[expect(unsafe_code, reason = "it changes the environment")]
pub fn hide_assembler() {
    // SAFETY: this runs before libFuzzer starts its other thread.
    unsafe { std::env::set_var("PATH", "/nonexistent") };
}
