//! `cargo xtask bench`: compiles real programs with dagr and with `llc -O2`, by turns, and compares.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, SectionKind};
use rayon::prelude::*;
use wait4::Wait4;

use crate::system::{self, cargo, install, output};

const FOLDER: &str = "target/bench";
const COMPILES: usize = 3;
const RUNS: usize = 15;
const RUN_SECONDS: f64 = 0.15;

/// Its driver is in `bench/`, takes a number of rounds, and prints checksums.
struct Program {
    name: &'static str,
    /// A crate that ships the library's C source, its version, and the folder in it.
    library: Option<[&'static str; 3]>,
    define: &'static str,
}

const PROGRAMS: [Program; 4] = [
    Program { name: "lua", library: Some(["lua-src", "551.1.1", "lua-5.4.9"]), define: "-DLUA_USE_POSIX" },
    Program {
        name: "sqlite",
        library: Some(["libsqlite3-sys", "0.41.0", "sqlite3"]),
        define: "-DSQLITE_OMIT_LOAD_EXTENSION",
    },
    Program { name: "zlib", library: Some(["libz-sys", "1.1.33", "src/zlib"]), define: "-DHAVE_UNISTD_H" },
    Program { name: "numeric", library: None, define: "-DNDEBUG" },
];

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_bytes: f64,
}

pub fn run(names: &[String]) -> Result<()> {
    let chosen: Vec<_> =
        PROGRAMS.iter().filter(|it| names.is_empty() || names.iter().any(|name| name == it.name)).collect();
    ensure!(chosen.len() >= names.len(), "the programs are {}", PROGRAMS.map(|it| it.name).join(", "));
    install(&["clang-22", "llvm-22", "gcc", "libc6-dev"])?;
    system::run(cargo().args(["build", "--release"]))?;
    println!("{:<10}{:>16}{:>10}{:>10}{:>10}{:>10}", "", "compile speed", "memory", "run time", "code size", "llc (s)");
    for program in chosen {
        let [speed, memory, time, size, seconds] = measure(&module(program)?)?;
        println!("{:<10}{speed:>15.1}x{memory:>9.2}x{time:>9.3}x{size:>9.2}x{seconds:>10.2}", program.name);
    }
    Ok(())
}

fn library_folder([name, version, inside]: [&str; 3]) -> Result<PathBuf> {
    let package = Path::new(FOLDER).join(name);
    fs::create_dir_all(&package)?;
    let manifest = format!(
        "[package]\nname = 'sources'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n[dependencies]\n{name} = '={version}'\n[workspace]\n"
    );
    fs::write(package.join("Cargo.toml"), manifest)?;
    let metadata: serde_json::Value =
        serde_json::from_slice(&output(cargo().args(["metadata", "--format-version=1"]).current_dir(package))?)?;
    let found = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    Ok(Path::new(found.and_then(|package| package["manifest_path"].as_str()).context("cargo did not fetch it")?)
        .with_file_name(inside))
}

/// The whole program as one module, so that llc's start-up does not count many times. Vectorizers are off.
fn module(program: &Program) -> Result<PathBuf> {
    let (folder, mut sources) =
        (Path::new(FOLDER).join(program.name), vec![Path::new("bench").join(program.name).with_extension("c")]);
    let module = folder.join("whole.ll");
    if module.exists() && module.metadata()?.modified()? > sources[0].metadata()?.modified()? {
        return Ok(module);
    }
    fs::create_dir_all(&folder)?;
    let library = program.library.map(library_folder).transpose()?;
    for entry in library.iter().map(fs::read_dir).collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        let path = entry?.path();
        sources
            .extend((path.extension() == Some("c".as_ref()) && !path.ends_with("wasm32-wasi-vfs.c")).then_some(path));
    }
    sources.sort();
    let translate = |(index, source): (usize, &PathBuf)| {
        let (part, mut clang) = (folder.join(format!("{index}.bc")), Command::new("clang-22"));
        clang.args(["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-w", "-c", "-emit-llvm", program.define]);
        system::run(
            clang.arg("-I").arg(library.as_deref().unwrap_or("bench".as_ref())).arg(source).arg("-o").arg(&part),
        )
        .map(|()| part)
    };
    let parts = sources.par_iter().enumerate().map(translate).collect::<Result<Vec<_>>>()?;
    system::run(Command::new("llvm-link-22").arg("-S").args(parts).arg("-o").arg(&module)).map(|()| module)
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

/// llc's CPU time over dagr's; dagr's memory, run time and size over llc's; and llc's time.
fn measure(module: &Path) -> Result<[f64; 5]> {
    let compilers = ["target/release/dagr", "llc-22"];
    let programs =
        ["by-dagr", "by-llc"].map(|name| std::path::absolute(module.with_file_name(name)).unwrap_or_default());
    let objects = programs.each_ref().map(|program| program.with_extension("o"));
    let mut best = [Cost { seconds: f64::INFINITY, peak_bytes: 0.0 }; 2];
    for side in [0, 1].repeat(COMPILES) {
        let found = cost(
            Command::new(compilers[side])
                .args(["-O2", "-filetype=obj", "-relocation-model=pic", "-o"])
                .arg(&objects[side])
                .arg(module),
        )?;
        if found.seconds < best[side].seconds {
            best[side] = found;
        }
    }
    for (object, program) in objects.iter().zip(&programs) {
        system::run(Command::new("gcc").arg(object).arg("-lm").arg("-o").arg(program))?;
    }
    let command = |side: usize, rounds: u32| {
        let mut command = Command::new(&programs[side]);
        command.arg(rounds.to_string()).current_dir("bench");
        command
    };
    let rounds = (RUN_SECONDS / cost(&mut command(1, 1))?.seconds).ceil() as u32;
    ensure!(
        output(&mut command(0, rounds))? == output(&mut command(1, rounds))?,
        "the two builds of {} disagree",
        module.display()
    );
    let ratio = |_| Ok(cost(&mut command(0, rounds))?.seconds / cost(&mut command(1, rounds))?.seconds);
    let mut ratios = (0..RUNS).map(ratio).collect::<Result<Vec<f64>>>()?;
    ratios.sort_by(f64::total_cmp);
    let ([ours, theirs], size) = (best, code_bytes(&objects[0])? / code_bytes(&objects[1])?);
    Ok([theirs.seconds / ours.seconds, ours.peak_bytes / theirs.peak_bytes, ratios[RUNS / 2], size, theirs.seconds])
}
