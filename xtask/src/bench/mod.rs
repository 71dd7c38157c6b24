//! `cargo xtask bench`: compiles real programs with dagr and with llc, by turns, and compares.

mod builds;
pub mod programs;
mod running;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use wait4::Wait4;

use self::programs::{Flavour, PROGRAMS};
use self::running::{check_agreement, run_time_ratio};
use crate::system::{self, cargo, install};
use crate::target::{ARM, HOST, POWERPC32, POWERPC64, Target};

const DAGR: &str = "target/release/dagr";

struct Compiler {
    /// The name of the program that it builds.
    build_name: &'static str,
    command: &'static str,
    level: &'static str,
    /// How many times its program is run by turns with dagr's.
    runs: usize,
}

/// dagr comes first. The differences from `llc -O0` are far above the noise, and need few runs.
const COMPILERS: [Compiler; 3] = [
    Compiler { build_name: "by-dagr", command: DAGR, level: "-O2", runs: 0 },
    Compiler { build_name: "by-llc", command: "llc-22", level: "-O2", runs: RUNS },
    Compiler { build_name: "by-llc-O0", command: "llc-22", level: "-O0", runs: 3 },
];
const COMPILES: usize = 3;
const WALL_RUNS: usize = 7;
const RUNS: usize = 15;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_bytes: f64,
}

pub fn run(arguments: &[String]) -> Result<()> {
    let (target, names) = match arguments {
        [flag, names @ ..] if flag == "--ppc" => (&POWERPC32, names),
        [flag, names @ ..] if flag == "--ppc64le" => (&POWERPC64, names),
        [flag, names @ ..] if flag == "--aarch64" => (&ARM, names),
        [flag, names @ ..] if flag == "--builds" => (&HOST, names),
        names => (&HOST, names),
    };
    // Rust's standard library is sure to be there only for the host.
    let is_host = target.emulator.is_empty();
    let mut chosen: Vec<_> = PROGRAMS.iter().filter(|program| is_host || !program.is_rust()).collect();
    let known: Vec<_> = chosen.iter().map(|program| program.name()).collect();
    ensure!(names.iter().all(|name| known.contains(&name.as_str())), "the programs are {}", known.join(", "));
    install(&[&["clang-22", "llvm-22"], target.packages].concat())?;
    system::run(cargo().args(["build", "--release"]))?;
    if !names.is_empty() {
        chosen.retain(|program| names.iter().any(|name| name == program.name()));
    }
    if arguments.first().is_some_and(|flag| flag == "--builds") {
        return builds::run(&chosen);
    }
    println!("{:<18}{:>16}{:>10}{:>10}{:>10}{:>10}", "", "compile speed", "memory", "run time", "code size", "llc (s)");
    for program in &chosen {
        for Comparison { level, speed, memory, run_time, size, seconds } in
            measure(&program.module(target.triple, Flavour::OPTIMIZED)?, target)?
        {
            let name = program.name();
            let time = run_time.map_or("-".into(), |time| format!("{time:.3}x"));
            println!("{name:<11}llc {level}{speed:>15.1}x{memory:>9.2}x{time:>10}{size:>9.2}x{seconds:>10.2}");
        }
    }
    if names.is_empty()
        && let Some(sqlite) = chosen.iter().find(|program| program.name() == "sqlite")
    {
        print_wall_times(&sqlite.module(target.triple, Flavour::OPTIMIZED)?, target)?;
    }
    if is_host {
        builds::run(&chosen)?;
    }
    Ok(())
}

/// Measures the cost of starting dagr, and the gain from a second thread.
fn print_wall_times(sqlite: &Path, target: &Target) -> Result<()> {
    let empty = sqlite.with_file_name("empty.ll");
    fs::write(&empty, format!("target triple = \"{}\"\n", target.triple))?;
    println!("an empty module: {:.2} ms", 1e3 * wall_seconds(&empty, 2)?);
    let speedup = wall_seconds(sqlite, 1)? / wall_seconds(sqlite, 2)?;
    println!("sqlite on two threads: {speedup:.2}x as fast as on one");
    Ok(())
}

/// The shortest time from dagr's start to its exit.
fn wall_seconds(module: &Path, threads: usize) -> Result<f64> {
    let mut command = Command::new(DAGR);
    command.args(["-filetype=obj", &format!("-threads={threads}"), "-o"]).arg(module.with_extension("o")).arg(module);
    let mut best = f64::INFINITY;
    for _ in 0..WALL_RUNS {
        let start = Instant::now();
        cost(&mut command)?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}

fn cost(command: &mut Command) -> Result<Cost> {
    let usage = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(usage.status.success(), "{command:?} ended with {}", usage.status);
    Ok(Cost {
        seconds: (usage.rusage.utime + usage.rusage.stime).as_secs_f64(),
        peak_bytes: usage.rusage.maxrss as f64,
    })
}

fn code_bytes(object: &Path) -> Result<f64> {
    let bytes = fs::read(object)?;
    let file = object::File::parse(&*bytes).map_err(|error| anyhow::anyhow!("{error}"))?;
    Ok(file.sections().filter(|section| section.kind() == SectionKind::Text).map(|section| section.size() as f64).sum())
}

/// dagr's figures against one other compiler's.
struct Comparison {
    /// The other's level of optimization.
    level: &'static str,
    /// The other's CPU time over dagr's.
    speed: f64,
    /// These three are dagr's over the other's.
    memory: f64,
    run_time: Option<f64>,
    size: f64,
    /// The other's CPU time.
    seconds: f64,
}

/// Compares dagr with each of the other compilers.
fn measure(module: &Path, target: &Target) -> Result<Vec<Comparison>> {
    let programs =
        COMPILERS.map(|compiler| std::path::absolute(module.with_file_name(compiler.build_name)).unwrap_or_default());
    let objects = programs.each_ref().map(|program| program.with_extension("o"));
    let mut best = [Cost { seconds: f64::INFINITY, peak_bytes: 0.0 }; COMPILERS.len()];
    for _ in 0..COMPILES {
        for (side, compiler) in COMPILERS.iter().enumerate() {
            let flags = [compiler.level, "-filetype=obj", "-relocation-model=pic", "-o"];
            let found = cost(Command::new(compiler.command).args(flags).arg(&objects[side]).arg(module))?;
            if found.seconds < best[side].seconds {
                best[side] = found;
            }
        }
    }
    for (object, program) in objects.iter().zip(&programs) {
        system::run(Command::new(format!("{}-g++", target.triple)).arg(object).arg("-o").arg(program))?;
    }
    check_agreement(target, &programs[0], &programs[1])?;
    let compare = |side: usize| {
        let run_time = if target.emulator.is_empty() {
            Some(run_time_ratio(&programs[0], &programs[side], COMPILERS[side].runs)?)
        } else {
            None
        };
        Ok(Comparison {
            level: COMPILERS[side].level,
            speed: best[side].seconds / best[0].seconds,
            memory: best[0].peak_bytes / best[side].peak_bytes,
            run_time,
            size: code_bytes(&objects[0])? / code_bytes(&objects[side])?,
            seconds: best[side].seconds,
        })
    };
    (1..COMPILERS.len()).map(compare).collect()
}
