//! The targets that the tests build for, and how their programs are run.

use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use dagr_describe::Model;
use dagr_ir::DataLayout;

use crate::Outcome;
use crate::tools::{succeed, tests_folder, text};

/// The processor for which AVX-512 is tested. Its programs are static and only compute, so that Bochs can run them.
pub const AVX512: &str = "-mcpu=tigerlake";

pub struct Target {
    /// The name of its descriptions' folder.
    pub name: &'static str,
    pub triple: &'static str,
    /// What dagr and llc must be told, so that their objects go with those of Debian's GCC.
    pub flags: &'static [&'static str],
    /// The same for clang.
    clang_flags: &'static [&'static str],
    /// Options for the newer processors, which have rules of their own.
    newer: &'static [&'static str],
    /// For the baseline and then for each of those, what makes GNU `as` refuse any other instruction. Under an emulator
    /// of that processor there is no need.
    pub strict_assembly: &'static [&'static str],
    /// For the baseline and then for each of those, qemu's name for it. An instruction that it lacks then traps.
    emulated: &'static [&'static str],
    /// What comes before a program on its command line.
    pub runner: &'static [&'static str],
    /// Three callee-saved registers, as gdb names them.
    pub saved_registers: &'static str,
    pub model: LazyLock<Model>,
}

pub static TARGETS: [Target; 4] = [
    Target {
        name: "x86_64",
        triple: "x86_64-linux-gnu",
        flags: &[],
        clang_flags: &[],
        newer: &["-mcpu=x86-64-v2", "-mcpu=sandybridge", "-mcpu=x86-64-v3"],
        strict_assembly: &["", "+sse4.2+popcnt", "+avx+popcnt", "+avx2+popcnt+fma+f16c+bmi+bmi2+movbe+lzcnt"],
        emulated: &[],
        runner: &["env"],
        saved_registers: "$rbx, $rbp, $r14",
        model: LazyLock::new(|| load("x86_64")),
    },
    Target {
        name: "ppc64",
        triple: "powerpc64le-linux-gnu",
        flags: &[],
        clang_flags: &[],
        newer: &["-mcpu=pwr9", "-mcpu=pwr10"],
        strict_assembly: &[],
        emulated: &["power8", "power9", "power10"],
        runner: &["qemu-ppc64le", "-L", "/usr/powerpc64le-linux-gnu"],
        saved_registers: "$r29, $r30, $r31",
        model: LazyLock::new(|| load("ppc64")),
    },
    Target {
        name: "aarch64",
        triple: "aarch64-linux-gnu",
        flags: &[],
        clang_flags: &[],
        newer: &["-mcpu=neoverse-n1"],
        strict_assembly: &[],
        emulated: &["cortex-a53", "max,pauth-impdef=on"],
        runner: &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
        saved_registers: "$x19, $x20, $x21",
        model: LazyLock::new(|| load("aarch64")),
    },
    Target {
        name: "ppc32",
        triple: "powerpc-linux-gnu",
        flags: &["-mattr=+secure-plt"],
        clang_flags: &["-msecure-plt", "-fforce-enable-int128"],
        // Of the optional instructions, qemu's 32-bit processors have only `isel`. The others are ppc64's too.
        newer: &["-mcpu=e500mc"],
        strict_assembly: &[],
        emulated: &["603", "e500mc"],
        runner: &["qemu-ppc", "-L", "/usr/powerpc-linux-gnu"],
        saved_registers: "$r29, $r30, $r31",
        model: LazyLock::new(|| load("ppc32")),
    },
];

pub fn target_named(name: &str) -> &'static Target {
    TARGETS.iter().find(|target| target.name == name).expect("it is in the list")
}

fn load(name: &str) -> Model {
    dagr_prove::load(name).expect("the build has loaded it")
}

/// Runs a static program for that processor, and passes on the note of an emulator.
pub fn run_with_avx512(program: &Path) -> Outcome<Output> {
    let output =
        succeed(Command::new("timeout").arg("60").arg(tests_folder().join("support/avx512/run")).arg(program))?;
    eprint!("{}", text(&output.stderr));
    Ok(output)
}

impl Target {
    pub fn layout(&self) -> DataLayout {
        dagr_targets::data_layout(self.triple)
    }

    pub fn has_vector_registers(&self) -> bool {
        self.model.insts.iter().flat_map(|inst| &inst.fields).any(|field| field.vector.is_some())
    }

    /// Whether a word of the directive `only` means this target.
    pub fn is_selected_by(&self, word: &str) -> bool {
        match word {
            "64-bit" => self.layout().pointer_bits == 64,
            "little-endian" => !self.layout().is_big_endian(),
            "big-endian" => self.layout().is_big_endian(),
            name => target_named(name).name == self.name,
        }
    }

    pub fn is_emulated(&self) -> bool {
        !self.emulated.is_empty()
    }

    /// The options for those of the newer processors whose code can run here.
    pub fn processors(&self) -> impl Iterator<Item = &'static str> + use<> {
        let can_run = self.is_emulated() || is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let runnable = if can_run { self.newer } else { &[] };
        runnable.iter().copied()
    }

    /// The processor for a second build of each program. Without vector registers, the newer ones differ by so few
    /// instructions that the generated tests are enough for them.
    pub fn newest_processor(&self) -> Option<&'static str> {
        if self.has_vector_registers() { self.processors().last() } else { None }
    }

    /// Zero for the baseline, or one more than the place of the newer processor that the options ask for.
    pub fn level(&self, flags: &[&str]) -> usize {
        self.newer.iter().position(|flag| flags.contains(flag)).map_or(0, |index| index + 1)
    }

    /// One of the GNU tools for this target.
    pub fn tool(&self, name: &str) -> Command {
        Command::new(format!("{}-{name}", self.triple))
    }

    /// A version of clang, told to write this target's IR as text.
    pub fn front_end(&self, clang: &str) -> Command {
        let mut command = Command::new(clang);
        command.args(["-target", self.triple, "-S", "-emit-llvm"]).args(self.clang_flags);
        command
    }

    /// Runs the program that is given to it next, on the processor of a level, and ends it after a minute.
    pub fn runner_for(&self, level: usize) -> Command {
        let mut command = Command::new("timeout");
        if let Some(processor) = self.emulated.get(level) {
            command.env("QEMU_CPU", processor);
        }
        command.arg("60").args(self.runner);
        command
    }
}
