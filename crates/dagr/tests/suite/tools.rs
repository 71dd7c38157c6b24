//! Runs dagr, and the tools that turn its output into programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{LazyLock, Mutex};

use dagr_describe::Model;

use crate::Outcome;

/// The rules that have fired in any test so far, each after the name of its target.
pub static FIRED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub struct Target {
    /// The name of its folder.
    pub name: &'static str,
    pub triple: &'static str,
    /// Options for the newer processors, which have rules of their own.
    newer: &'static [&'static str],
    /// For the baseline and then for each of those, what makes GNU `as` refuse any other instruction. Under an emulator
    /// of that processor there is no need.
    strict_assembly: &'static [&'static str],
    /// For the baseline and then for each of those, qemu's name for it. An instruction that it lacks then traps.
    emulated: &'static [&'static str],
    /// What comes before a program on its command line.
    pub runner: &'static [&'static str],
    /// Three callee-saved registers, as gdb names them.
    pub saved_registers: &'static str,
    pub model: LazyLock<Model>,
}

pub static TARGETS: [Target; 3] = [
    Target {
        name: "x86_64",
        triple: "x86_64-linux-gnu",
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
        newer: &["-mcpu=neoverse-n1"],
        strict_assembly: &[],
        emulated: &["cortex-a53", "max,pauth-impdef=on"],
        runner: &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
        saved_registers: "$x19, $x20, $x21",
        model: LazyLock::new(|| load("aarch64")),
    },
];

impl Target {
    pub fn is_emulated(&self) -> bool {
        !self.emulated.is_empty()
    }

    /// The options for those of the newer processors whose code can run here.
    pub fn processors(&self) -> impl Iterator<Item = &'static str> + use<> {
        let can_run = self.is_emulated() || is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let runnable = if can_run { self.newer } else { &[] };
        runnable.iter().copied()
    }

    /// Zero for the baseline, or one more than the place of the newer processor that the options ask for.
    fn level(&self, flags: &[&str]) -> usize {
        self.newer.iter().position(|flag| flags.contains(flag)).map_or(0, |index| index + 1)
    }

    /// Checks that a module whose functions ask for no features of their own uses only those of the processor.
    pub fn check_features(&self, module: &Path, processor: Option<&str>) -> Outcome {
        let level = self.level(processor.as_slice());
        let Some(features) = self.strict_assembly.get(level) else {
            return Ok(());
        };
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, compile(module, &Vec::from_iter(processor))?)?;
        let mut assembler = Command::new(format!("{}-as", self.triple));
        succeed(assembler.args([&format!("-march=generic64{features}"), "-o", "/dev/null"]).arg(file.path()))?;
        Ok(())
    }
}

fn load(name: &str) -> Model {
    dagr_prove::load(name).expect("the build has loaded it")
}

pub fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests")
}

/// The dagr that has just been built, unless the environment names another.
pub fn dagr_path() -> PathBuf {
    std::env::var_os("DAGR_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_dagr").into()).into()
}

pub fn dagr() -> Command {
    Command::new(dagr_path())
}

/// A shell first runs `setup`, such as a `ulimit`.
pub fn dagr_after(setup: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh"]).arg(dagr_path());
    shell
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn succeed(command: &mut Command) -> Outcome<Output> {
    let output = command.output().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    if !output.status.success() {
        let said: String = (text(&output.stdout) + &text(&output.stderr)).chars().take(3000).collect();
        return Err(format!("{command:?} ended with {}\n{said}", output.status).into());
    }
    Ok(output)
}

/// Compiles with `-verify`, and notes the rules that fire.
pub fn compile(input: &Path, flags: &[&str]) -> Outcome<Vec<u8>> {
    let target =
        TARGETS.iter().find(|target| flags.iter().any(|flag| flag.ends_with(target.triple))).unwrap_or(&TARGETS[0]);
    let output = succeed(dagr().args(["-verify", "-stats", "-o", "-"]).args(flags).arg(input))?;
    let stats = text(&output.stderr);
    // Whatever the installed front ends write is known.
    assert!(!stats.contains("is unknown"), "{stats}");
    FIRED.lock()?.extend(
        stats.lines().filter_map(|line| line.split_whitespace().nth(1)).map(|rule| format!("{} {rule}", target.name)),
    );
    Ok(output.stdout)
}

pub fn bitcode(module: &Path, assembler: &str) -> Outcome<Vec<u8>> {
    Ok(succeed(Command::new(assembler).args(["-o", "-"]).arg(module))?.stdout)
}

/// A module gives the same object in either form.
pub fn compare_with_bitcode(module: &Path, assembler: &str, triple: &str) -> Outcome {
    let other = tempfile::NamedTempFile::new()?;
    let flags = ["-filetype=obj", "-mtriple", triple];
    std::fs::write(&other, bitcode(module, assembler)?)?;
    if compile(module, &flags)? != compile(other.path(), &flags)? {
        return Err(format!("the bitcode of {assembler} gives another object for {triple}").into());
    }
    Ok(())
}

/// A module and what it is linked with.
pub struct Program<'a> {
    pub target: &'static Target,
    pub flags: Vec<&'a str>,
    /// Objects, or sources for GCC.
    pub companions: Vec<PathBuf>,
    /// `static`, `shared`, `lld` for the other linker, or `gc` or `lld-gc` to drop unused sections. By default it is a
    /// position-independent executable.
    pub link: Option<&'a str>,
}

impl Program<'_> {
    /// Builds it as an object and through assembly, each with and without optimization. All must exit with zero.
    pub fn run(&self, module: &Path) -> Outcome {
        self.run_builds(module, &["-O0", "-O2"], &[("-filetype=obj", "own.o"), ("-filetype=asm", "own.s")])
    }

    /// Builds it only as an object, at `-O2`.
    pub fn run_once(&self, module: &Path) -> Outcome {
        self.run_builds(module, &["-O2"], &[("-filetype=obj", "own.o")])
    }

    fn run_builds(&self, module: &Path, levels: &[&str], outputs: &[(&str, &str)]) -> Outcome {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let companions = self.compile_companions(folder)?;
        let model = if self.link == Some("static") { "-relocation-model=static" } else { "-relocation-model=pic" };
        for &level in levels {
            for &(file_type, name) in outputs {
                let flags = [&[level, file_type, model, "-mtriple", self.target.triple], &self.flags[..]].concat();
                let own = folder.join(name);
                std::fs::write(&own, compile(module, &flags)?)?;
                let program = self.link_program(own, &companions, folder)?;
                self.execute(&program)
                    .map_err(|error| format!("with {level} {file_type}: {}", error.message().unwrap_or("")))?;
            }
        }
        Ok(())
    }

    /// Returns the object of each companion.
    fn compile_companions(&self, folder: &Path) -> Outcome<Vec<PathBuf>> {
        let mut objects = Vec::new();
        for (index, source) in self.companions.iter().enumerate() {
            if source.extension().is_some_and(|extension| extension == "o") {
                objects.push(source.clone());
                continue;
            }
            let object = folder.join(format!("{index}.o"));
            let mut gcc = Command::new(format!("{}-gcc", self.target.triple));
            succeed(gcc.args(["-O1", "-w", "-fPIC", "-c"]).arg(source).arg("-o").arg(&object))?;
            objects.push(object);
        }
        Ok(objects)
    }

    fn link_program(&self, mut own: PathBuf, companions: &[PathBuf], folder: &Path) -> Outcome<PathBuf> {
        if self.link == Some("shared") {
            let library = folder.join("libown.so");
            succeed(self.linker(&library).args(["-shared", "-Wl,-z,text"]).arg(&own))?;
            own = library;
        }
        let program = folder.join("program");
        let mut linker = self.linker(&program);
        linker.args(companions).arg(own).args(["-latomic", "-pthread"]);
        if self.link == Some("static") {
            linker.arg("-static");
        }
        succeed(&mut linker)?;
        Ok(program)
    }

    fn linker(&self, output: &Path) -> Command {
        let mut command = Command::new(format!("{}-g++", self.target.triple));
        command.args(["-Wl,--fatal-warnings", "-Wa,--fatal-warnings", "-o"]).arg(output);
        if let Some("lld" | "lld-gc") = self.link {
            command.args(["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"]);
        }
        if let Some("gc" | "lld-gc") = self.link {
            command.arg("-Wl,--gc-sections,-z,start-stop-gc");
        }
        command
    }

    fn execute(&self, program: &Path) -> Outcome<Output> {
        let mut runner = Command::new("timeout");
        if let Some(processor) = self.target.emulated.get(self.target.level(&self.flags)) {
            runner.env("QEMU_CPU", processor);
        }
        succeed(runner.arg("60").args(self.target.runner).arg(program))
    }
}
