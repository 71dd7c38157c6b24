//! Whole builds from source: `dagr cc` against clang, and `dagr cargo` against Cargo.

use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use anyhow::Result;

use super::programs::{FOLDER, Program};
use super::running::{check_agreement, run_time_ratio};
use super::{DAGR, RUNS, cost};
use crate::system::{self, cargo};
use crate::target::HOST;

const EDITS: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Llvm,
    /// With this value of `DAGR_OPTIMIZER`.
    Dagr(&'static str),
}

/// LLVM comes first.
const DEBUG_SIDES: &[Side] = &[Side::Llvm, Side::Dagr("llvm")];
const RELEASE_SIDES: &[Side] = &[Side::Llvm, Side::Dagr("llvm"), Side::Dagr("dagr")];

/// One side's work on a program.
struct Build {
    side: Side,
    /// Where it puts its files.
    folder: PathBuf,
    seconds: f64,
}

pub fn run(programs: &[&Program]) -> Result<()> {
    println!("{:<22}{:>10}{:>13}{:>10}{:>10}", "whole builds", "optimizer", "build speed", "run time", "LLVM (s)");
    for program in programs {
        let folder = absolute(Path::new(FOLDER).join("builds").join(program.name()))?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        if program.is_rust() { build_rust(program, &folder)? } else { build_c(program, &folder)? }
    }
    Ok(())
}

fn start_builds(sides: &[Side], folder: &Path) -> Result<Vec<Build>> {
    let start = |(index, &side): (usize, &Side)| {
        let folder = folder.join(index.to_string());
        fs::create_dir_all(&folder)?;
        Ok(Build { side, folder, seconds: 0.0 })
    };
    sides.iter().enumerate().map(start).collect()
}

/// Prints a row for each of dagr's builds. `executable` tells where a build has left the program.
fn report(program: &Program, name: &str, builds: &[Build], executable: impl Fn(&Build) -> PathBuf) -> Result<()> {
    let llvm = &builds[0];
    let is_optimized = builds.len() == RELEASE_SIDES.len();
    for build in builds {
        let Side::Dagr(optimizer) = build.side else { continue };
        check_agreement(&HOST, &executable(build), &executable(llvm))?;
        let (optimizer, run_time) = if is_optimized {
            (optimizer, format!("{:.3}x", run_time_ratio(&executable(build), &executable(llvm), RUNS)?))
        } else {
            ("-", "-".into())
        };
        let speed = llvm.seconds / build.seconds;
        println!("{:<11}{name:<11}{optimizer:>10}{speed:>12.2}x{run_time:>10}{:>10.2}", program.name(), llvm.seconds);
    }
    Ok(())
}

/// The fallback is off, because a figure that included LLVM's work would not be dagr's.
fn dagr(subcommand: &str, optimizer: &str) -> Result<Command> {
    let mut command = Command::new(absolute(DAGR)?);
    command.arg(subcommand).env("DAGR_FALLBACK", "never").env("DAGR_CLANG", "clang-22");
    command.env("DAGR_OPTIMIZER", optimizer);
    Ok(command)
}

/// The sides take turns at each file, so that a change in the machine's speed affects all of them.
fn build_c(program: &Program, folder: &Path) -> Result<()> {
    let (sources, flags) = program.sources(folder)?;
    let compiler = |side| match (side, program.is_cxx()) {
        (Side::Dagr(optimizer), false) => dagr("cc", optimizer),
        (Side::Dagr(optimizer), true) => dagr("c++", optimizer),
        (Side::Llvm, false) => Ok(Command::new("clang-22")),
        (Side::Llvm, true) => Ok(Command::new("clang++-22")),
    };
    let object = |build: &Build, index: usize| build.folder.join(format!("{index}.o"));
    let executable = |build: &Build| build.folder.join("driver");
    for (level, sides) in [("-O0 -g", DEBUG_SIDES), ("-O2", RELEASE_SIDES)] {
        let mut builds = start_builds(sides, folder)?;
        for (index, source) in sources.iter().enumerate() {
            for build in &mut builds {
                let mut compile = compiler(build.side)?;
                compile.args(level.split(' ')).args(&flags).arg("-c").arg(source).arg("-o").arg(object(build, index));
                build.seconds += cost(&mut compile)?.seconds;
            }
        }
        for build in &mut builds {
            let mut link = compiler(build.side)?;
            link.args((0..sources.len()).map(|index| object(build, index)));
            build.seconds += cost(link.args(["-lm", "-o"]).arg(executable(build)))?.seconds;
        }
        report(program, level, &builds, executable)?;
    }
    Ok(())
}

fn build_rust(program: &Program, folder: &Path) -> Result<()> {
    let source = fs::read_to_string(program.driver())?;
    fs::write(folder.join("main.rs"), &source)?;
    program.write_manifest(folder, Path::new("main.rs"), "")?;
    system::run(cargo().args(["fetch", "--quiet"]).current_dir(folder))?;
    let run_cargo = |profile: &str, builds: &mut [Build]| -> Result<()> {
        for build in builds {
            let mut command = match build.side {
                Side::Dagr(optimizer) => dagr("cargo", optimizer)?,
                Side::Llvm => cargo(),
            };
            command.args(["build", "--quiet", "--profile", profile, "--target-dir"]).arg(&build.folder);
            // A cache would be measured in place of the compiler.
            build.seconds += cost(command.current_dir(folder).env_remove("RUSTC_WRAPPER"))?.seconds;
        }
        Ok(())
    };
    let executable = |build: &Build, name: &str| {
        let inner = if build.side == Side::Llvm { "" } else { "dagr" };
        build.folder.join(inner).join(name).join("driver")
    };
    for (profile, name, sides) in [("dev", "debug", DEBUG_SIDES), ("release", "release", RELEASE_SIDES)] {
        let mut builds = start_builds(sides, folder)?;
        run_cargo(profile, &mut builds)?;
        report(program, name, &builds, |build| executable(build, name))?;
    }
    let mut builds = start_builds(DEBUG_SIDES, folder)?;
    for number in 0..EDITS {
        fs::write(folder.join("main.rs"), format!("{source}#[used] static EDIT: u32 = {number};\n"))?;
        run_cargo("dev", &mut builds)?;
    }
    for build in &mut builds {
        build.seconds /= f64::from(EDITS);
    }
    report(program, "one edit", &builds, |build| executable(build, "debug"))
}
