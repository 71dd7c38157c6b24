//! The targets, and how their programs are run here.

pub struct Target {
    pub triple: &'static str,
    /// What LLVM's optimizer must know of it. Targets with the same one give a program in IR the same meaning.
    pub data_layout: &'static str,
    /// Whether dagr computes with `fp128` on it.
    pub has_fp128: bool,
    /// What the fuzzers' programs must be linked with, besides libm.
    pub link_inputs: &'static [&'static str],
    pub packages: &'static [&'static str],
    /// What comes before a program on its command line. The host has none.
    pub emulator: &'static [&'static str],
    /// Each has instructions that those before it lack.
    pub processors: &'static [&'static str],
}

const LITTLE_ENDIAN_64: &str = "e-m:e-i64:64-i128:128-n32:64-S128";

pub static HOST: Target = Target {
    triple: "x86_64-linux-gnu",
    data_layout: LITTLE_ENDIAN_64,
    has_fp128: true,
    link_inputs: &[],
    packages: &["g++"],
    emulator: &[],
    processors: &["x86-64", "x86-64-v2", "sandybridge", "x86-64-v3"],
};

pub static POWERPC64: Target = Target {
    triple: "powerpc64le-linux-gnu",
    data_layout: LITTLE_ENDIAN_64,
    has_fp128: true,
    link_inputs: &[],
    packages: &["g++-powerpc64le-linux-gnu", "qemu-user"],
    emulator: &["qemu-ppc64le", "-cpu", "power10", "-L", "/usr/powerpc64le-linux-gnu"],
    processors: &["pwr8", "pwr9", "pwr10"],
};

pub static ARM: Target = Target {
    triple: "aarch64-linux-gnu",
    data_layout: LITTLE_ENDIAN_64,
    has_fp128: true,
    link_inputs: &[],
    packages: &["g++-aarch64-linux-gnu", "qemu-user"],
    emulator: &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
    processors: &["generic", "neoverse-n1"],
};

pub static POWERPC32: Target = Target {
    triple: "powerpc-linux-gnu",
    data_layout: "E-m:e-p:32:32-Fn32-i64:64-n32",
    has_fp128: false,
    link_inputs: &["tests/support/mffsl.c", "-latomic"],
    packages: &["g++-powerpc-linux-gnu", "qemu-user"],
    emulator: &["qemu-ppc", "-cpu", "e500mc", "-L", "/usr/powerpc-linux-gnu"],
    processors: &["ppc", "e500mc"],
};

/// Those with the same data layout are side by side.
pub static TARGETS: [&Target; 4] = [&HOST, &POWERPC64, &ARM, &POWERPC32];
