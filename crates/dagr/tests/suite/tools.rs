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
    /// That of its folder.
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
    /// Three that a callee saves, as gdb names them.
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
    /// The options for those of the newer processors whose code can run here.
    pub fn processors(&self) -> impl Iterator<Item = &'static str> + use<> {
        let is_run = self.runner != ["env"] || is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        self.newer.iter().copied().filter(move |_| is_run)
    }

    /// Zero for the baseline, or one more than the place of the newer processor that the options ask for.
    fn level(&self, flags: &[&str]) -> usize {
        self.newer.iter().position(|flag| flags.contains(flag)).map_or(0, |index| index + 1)
    }

    /// That a module whose functions ask for no features of their own uses only those of the processor.
    pub fn check_features(&self, module: &Path, processor: Option<&str>) -> Outcome {
        let level = self.level(processor.as_slice());
        let (Some(features), file) = (self.strict_assembly.get(level), tempfile::NamedTempFile::new()?) else {
            return Ok(());
        };
        std::fs::write(&file, compile(module, &Vec::from_iter(processor))?)?;
        let mut assembler = Command::new(format!("{}-as", self.triple));
        succeed(assembler.args([&format!("-march=generic64{features}"), "-o", "/dev/null"]).arg(file.path())).map(drop)
    }
}

fn load(name: &str) -> Model {
    dagr_prove::load(name).expect("the build has loaded it")
}

pub fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests")
}

/// The one that has just been built, unless the environment names another.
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

/// With the checkers on. Notes the rules that fire.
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
    let (other, flags) = (tempfile::NamedTempFile::new()?, ["-filetype=obj", "-mtriple", triple]);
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
        let scratch = tempfile::tempdir()?;
        let (mut others, at) = (Vec::new(), |name: &str| scratch.path().join(name));
        for (index, source) in self.companions.iter().enumerate() {
            if source.extension().is_some_and(|extension| extension == "o") {
                others.push(source.clone());
                continue;
            }
            others.push(at(&format!("{index}.o")));
            succeed(
                Command::new(format!("{}-gcc", self.target.triple))
                    .args(["-O1", "-w", "-fPIC", "-c"])
                    .arg(source)
                    .arg("-o")
                    .arg(&others[index]),
            )?;
        }
        for (level, (file_type, name)) in
            ["-O0", "-O2"].into_iter().flat_map(|it| [(it, ("obj", "own.o")), (it, ("asm", "own.s"))])
        {
            let model = format!("-relocation-model={}", if self.link == Some("static") { "static" } else { "pic" });
            let (file_type, mut own) = (format!("-filetype={file_type}"), at(name));
            std::fs::write(
                &own,
                compile(
                    module,
                    &[&[level, &file_type, &model, "-mtriple", self.target.triple], &self.flags[..]].concat(),
                )?,
            )?;
            let link = |output: &str| {
                let mut command = Command::new(format!("{}-g++", self.target.triple));
                command.args(["-Wl,--fatal-warnings", "-Wa,--fatal-warnings", "-o"]).arg(at(output));
                if let Some("lld" | "lld-gc") = self.link {
                    command.args(["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"]);
                }
                if let Some("gc" | "lld-gc") = self.link {
                    command.arg("-Wl,--gc-sections,-z,start-stop-gc");
                }
                command
            };
            if self.link == Some("shared") {
                succeed(link("libown.so").args(["-shared", "-Wl,-z,text"]).arg(&own))?;
                own = at("libown.so");
            }
            succeed(
                link("program")
                    .args(&others)
                    .arg(own)
                    .args(["-latomic", "-pthread"])
                    .args((self.link == Some("static")).then_some("-static")),
            )?;
            let processor = self.target.emulated.get(self.target.level(&self.flags));
            let mut runner = Command::new("timeout");
            runner.arg("60").args(self.target.runner).envs(processor.map(|name| ("QEMU_CPU", name)));
            succeed(runner.arg(at("program")))
                .map_err(|error| format!("with {level} {file_type}: {}", error.message().unwrap_or("")))?;
        }
        Ok(())
    }
}
