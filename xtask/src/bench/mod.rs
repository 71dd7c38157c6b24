//! `cargo xtask bench`: compiles real programs with dagr and with llc, by turns, and compares.

mod builds;
mod programs;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use wait4::Wait4;

use self::programs::PROGRAMS;
use crate::system::{self, cargo, install, output};
use crate::target::{ARM, HOST, POWERPC, Target};

const DAGR: &str = "target/release/dagr";
/// What each one's build is called, its command, and its level.
const COMPILERS: [(&str, &str, &str); 3] =
    [("by-dagr", DAGR, "-O2"), ("by-llc", "llc-22", "-O2"), ("by-llc-O0", "llc-22", "-O0")];
const COMPILES: usize = 3;
/// Against each level of llc. The differences from `-O0` are far above the noise.
const RUNS: [usize; 2] = [15, 3];
const WALL_RUNS: usize = 7;
const RUN_SECONDS: f64 = 0.15;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_bytes: f64,
}

pub fn run(arguments: &[String]) -> Result<()> {
    let (target, names) = match arguments {
        [flag, names @ ..] if flag == "--ppc64le" => (&POWERPC, names),
        [flag, names @ ..] if flag == "--aarch64" => (&ARM, names),
        [flag, names @ ..] if flag == "--builds" => (&HOST, names),
        names => (&HOST, names),
    };
    // Rust's standard library is sure to be there only for the host.
    let offered: Vec<_> = PROGRAMS.iter().filter(|it| target.emulator.is_empty() || !it.is_rust()).collect();
    let known: Vec<_> = offered.iter().map(|it| it.name()).collect();
    ensure!(names.iter().all(|name| known.contains(&name.as_str())), "the programs are {}", known.join(", "));
    install(&[&["clang-22", "llvm-22"], target.packages].concat())?;
    system::run(cargo().args(["build", "--release"]))?;
    let mut chosen = offered.clone();
    chosen.retain(|it| names.is_empty() || names.iter().any(|name| name == it.name()));
    if arguments.first().is_some_and(|flag| flag == "--builds") {
        return builds::run(&chosen);
    }
    println!("{:<18}{:>16}{:>10}{:>10}{:>10}{:>10}", "", "compile speed", "memory", "run time", "code size", "llc (s)");
    for program in &chosen {
        for (found, (.., level)) in measure(&program.module(target.triple)?, target)?.into_iter().zip(&COMPILERS[1..]) {
            let Comparison { speed, memory, run_time, size, seconds } = found;
            let (name, time) = (program.name(), run_time.map_or("-".into(), |time| format!("{time:.3}x")));
            println!("{name:<11}llc {level}{speed:>15.1}x{memory:>9.2}x{time:>10}{size:>9.2}x{seconds:>10.2}");
        }
    }
    if let Some(large) = offered.iter().find(|it| it.name() == "sqlite" && names.is_empty()) {
        let large = large.module(target.triple)?;
        let empty = large.with_file_name("empty.ll");
        fs::write(&empty, format!("target triple = \"{}\"\n", target.triple))?;
        println!("an empty module: {:.2} ms", 1e3 * wall_seconds(&empty, 2)?);
        println!(
            "sqlite on two threads: {:.2}x as fast as on one",
            wall_seconds(&large, 1)? / wall_seconds(&large, 2)?
        );
    }
    if target.emulator.is_empty() {
        builds::run(&chosen)?;
    }
    Ok(())
}

/// From dagr's start to its exit, at best.
fn wall_seconds(module: &Path, threads: usize) -> Result<f64> {
    let mut command = Command::new(COMPILERS[0].1);
    command.args(["-filetype=obj", &format!("-threads={threads}"), "-o"]).arg(module.with_extension("o")).arg(module);
    (0..WALL_RUNS).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        cost(&mut command).map(|_| best.min(start.elapsed().as_secs_f64()))
    })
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
    /// The other's CPU time over dagr's.
    speed: f64,
    /// These three are dagr's over the other's.
    memory: f64,
    run_time: Option<f64>,
    size: f64,
    /// The other's CPU time.
    seconds: f64,
}

/// Against each of the compilers after the first.
fn measure(module: &Path, target: &Target) -> Result<Vec<Comparison>> {
    let programs = COMPILERS.map(|it| std::path::absolute(module.with_file_name(it.0)).unwrap_or_default());
    let objects = programs.each_ref().map(|program| program.with_extension("o"));
    let mut best = [Cost { seconds: f64::INFINITY, peak_bytes: 0.0 }; COMPILERS.len()];
    for side in (0..COMPILES).flat_map(|_| 0..COMPILERS.len()) {
        let (_, compiler, level) = COMPILERS[side];
        let flags = [level, "-filetype=obj", "-relocation-model=pic", "-o"];
        let found = cost(Command::new(compiler).args(flags).arg(&objects[side]).arg(module))?;
        if found.seconds < best[side].seconds {
            best[side] = found;
        }
    }
    for (object, program) in objects.iter().zip(&programs) {
        system::run(Command::new(format!("{}-g++", target.triple)).arg(object).arg("-o").arg(program))?;
    }
    let command = |side: usize, rounds: u32| {
        let mut command = Command::new("env");
        command.args(target.emulator).arg(&programs[side]).arg(rounds.to_string()).current_dir("bench");
        command
    };
    let rounds = (RUN_SECONDS / cost(&mut command(1, 1))?.seconds).ceil() as u32;
    ensure!(
        output(&mut command(0, rounds))? == output(&mut command(1, rounds))?,
        "the two builds of {} disagree",
        module.display()
    );
    let compare = |side: usize| {
        let ratio = |_| Ok(cost(&mut command(0, rounds))?.seconds / cost(&mut command(side, rounds))?.seconds);
        let runs = if target.emulator.is_empty() { RUNS[side - 1] } else { 0 };
        let mut ratios = (0..runs).map(ratio).collect::<Result<Vec<f64>>>()?;
        ratios.sort_by(f64::total_cmp);
        Ok(Comparison {
            speed: best[side].seconds / best[0].seconds,
            memory: best[0].peak_bytes / best[side].peak_bytes,
            run_time: ratios.get(runs / 2).copied(),
            size: code_bytes(&objects[0])? / code_bytes(&objects[side])?,
            seconds: best[side].seconds,
        })
    };
    (1..COMPILERS.len()).map(compare).collect()
}
