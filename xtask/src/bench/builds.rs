//! Whole builds from source: `dagr cc` against clang, and `dagr cargo` against Cargo.

use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use anyhow::{Result, ensure};

use super::programs::{FOLDER, Program};
use super::{DAGR, cost};
use crate::system::{self, cargo, output};

const EDITS: u32 = 8;

/// What is built, and the CPU seconds that it takes each side.
type Row = (&'static str, [f64; 2]);

#[derive(Clone, Copy)]
enum Side {
    Dagr,
    Llvm,
}

const SIDES: [Side; 2] = [Side::Dagr, Side::Llvm];

pub fn run(programs: &[&Program]) -> Result<()> {
    println!("{:<22}{:>12}{:>10}{:>10}", "whole builds", "build speed", "dagr (s)", "LLVM (s)");
    for program in programs {
        let folder = absolute(Path::new(FOLDER).join("builds").join(program.name()))?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let rows = if program.is_rust() { build_rust(program, &folder)? } else { build_c(program, &folder)? };
        for (build, [dagr, llvm]) in rows {
            println!("{:<11}{build:<11}{:>11.2}x{dagr:>10.2}{llvm:>10.2}", program.name(), llvm / dagr);
        }
    }
    Ok(())
}

/// The fallback is off, because a figure that included LLVM's work would not be dagr's.
fn dagr(subcommand: &str) -> Result<Command> {
    let mut command = Command::new(absolute(DAGR)?);
    command.arg(subcommand).env("DAGR_FALLBACK", "never").env("DAGR_CLANG", "clang-22");
    Ok(command)
}

/// The two sides take turns at each file, so that a change in the machine's speed affects both.
fn build_c(program: &Program, folder: &Path) -> Result<Vec<Row>> {
    let (sources, flags) = program.sources(folder)?;
    let compiler = |side| match (side, program.is_cxx()) {
        (Side::Dagr, false) => dagr("cc"),
        (Side::Dagr, true) => dagr("c++"),
        (Side::Llvm, false) => Ok(Command::new("clang-22")),
        (Side::Llvm, true) => Ok(Command::new("clang++-22")),
    };
    let object = |side: Side, index: usize| folder.join(format!("{}-{index}.o", side as usize));
    let programs = ["by-dagr", "by-llvm"].map(|name| folder.join(name));
    let mut rows = Vec::new();
    for level in ["-O0 -g", "-O2"] {
        let mut seconds = [0.0; 2];
        for (index, source) in sources.iter().enumerate() {
            for side in SIDES {
                let mut compile = compiler(side)?;
                compile.args(level.split(' ')).args(&flags).arg("-c").arg(source).arg("-o").arg(object(side, index));
                seconds[side as usize] += cost(&mut compile)?.seconds;
            }
        }
        for side in SIDES {
            let mut link = compiler(side)?;
            link.args((0..sources.len()).map(|index| object(side, index)));
            seconds[side as usize] += cost(link.args(["-lm", "-o"]).arg(&programs[side as usize]))?.seconds;
        }
        check_agreement(&programs)?;
        rows.push((level, seconds));
    }
    Ok(rows)
}

fn build_rust(program: &Program, folder: &Path) -> Result<Vec<Row>> {
    let source = fs::read_to_string(program.driver())?;
    fs::write(folder.join("main.rs"), &source)?;
    program.write_manifest(folder, Path::new("main.rs"), "")?;
    system::run(cargo().args(["fetch", "--quiet"]).current_dir(folder))?;
    let build = |profile: &str, seconds: &mut [f64; 2]| -> Result<()> {
        for side in SIDES {
            let mut command = match side {
                Side::Dagr => dagr("cargo")?,
                Side::Llvm => cargo(),
            };
            command.args(["build", "--quiet", "--target-dir=target", "--profile", profile]).current_dir(folder);
            // A cache would be measured in place of the compiler.
            seconds[side as usize] += cost(command.env_remove("RUSTC_WRAPPER"))?.seconds;
        }
        Ok(())
    };
    let mut rows = Vec::new();
    for (profile, name) in [("dev", "debug"), ("release", "release")] {
        let mut seconds = [0.0; 2];
        build(profile, &mut seconds)?;
        check_agreement(&["target/dagr", "target"].map(|target| folder.join(target).join(name).join("driver")))?;
        rows.push((name, seconds));
    }
    let mut seconds = [0.0; 2];
    for number in 0..EDITS {
        fs::write(folder.join("main.rs"), format!("{source}#[used] static EDIT: u32 = {number};\n"))?;
        build("dev", &mut seconds)?;
    }
    rows.push(("one edit", seconds.map(|total| total / f64::from(EDITS))));
    Ok(rows)
}

fn check_agreement([by_dagr, by_llvm]: &[PathBuf; 2]) -> Result<()> {
    let run = |program| output(Command::new(program).arg("1").current_dir("bench"));
    ensure!(run(by_dagr)? == run(by_llvm)?, "{} prints something else than LLVM's build", by_dagr.display());
    Ok(())
}
