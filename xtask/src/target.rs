//! The targets, and how their programs are run here.

pub struct Target {
    pub triple: &'static str,
    pub packages: &'static [&'static str],
    /// What comes before a program on its command line. The host has none.
    pub emulator: &'static [&'static str],
    /// Each has instructions that those before it lack.
    pub processors: &'static [&'static str],
}

pub static HOST: Target = Target {
    triple: "x86_64-linux-gnu",
    packages: &["g++"],
    emulator: &[],
    processors: &["x86-64", "x86-64-v2", "sandybridge", "x86-64-v3"],
};

pub static POWERPC: Target = Target {
    triple: "powerpc64le-linux-gnu",
    packages: &["g++-powerpc64le-linux-gnu", "qemu-user"],
    emulator: &["qemu-ppc64le", "-cpu", "power10", "-L", "/usr/powerpc64le-linux-gnu"],
    processors: &["pwr8", "pwr9", "pwr10"],
};

pub static ARM: Target = Target {
    triple: "aarch64-linux-gnu",
    packages: &["g++-aarch64-linux-gnu", "qemu-user"],
    emulator: &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
    processors: &["generic", "neoverse-n1"],
};

pub static TARGETS: [&Target; 3] = [&HOST, &POWERPC, &ARM];
