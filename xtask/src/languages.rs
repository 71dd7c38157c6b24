//! `cargo xtask languages`: builds a program in each of several languages with its own compiler and with dagr as the
//! code generator, and compares what the two print.

use std::fs;
use std::path::{Path, absolute};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::system::{self, cargo, install, output};

struct Language {
    name: &'static str,
    /// That of its program in `tests/languages`.
    extension: &'static str,
    packages: &'static [&'static str],
    /// Shell commands that make `own` with the language's compiler, and `made` with dagr, which is `./llc`.
    commands: &'static str,
}

const LANGUAGES: [Language; 4] = [
    Language {
        name: "d",
        extension: "d",
        packages: &["ldc"],
        commands: "ldc2 -O2 -g -c --output-bc --output-o program.d
            ldc2 program.o -of=own
            ./llc -filetype=obj -relocation-model=pic program.bc -o made.o
            ldc2 made.o -of=made",
    },
    Language {
        name: "fortran",
        extension: "f90",
        packages: &["flang-22"],
        commands: "flang-22 -O2 -g program.f90 -o own
            flang-22 -O2 -g -c -emit-llvm program.f90 -o made.bc
            ./llc -filetype=obj -relocation-model=pic made.bc
            flang-22 made.o -o made",
    },
    Language {
        name: "haskell",
        extension: "hs",
        packages: &["ghc", "llvm-14"],
        commands: "ghc -v0 -O2 program.hs -o own
            ghc -v0 -O2 -fforce-recomp -fllvm -pgmlo opt-14 -pgmlc ./llc program.hs -o made",
    },
    Language {
        name: "zig",
        extension: "zig",
        packages: &["python3-venv", "gcc"],
        commands: "python3 -m venv venv
            venv/bin/pip install --quiet ziglang==0.17.1
            zig='venv/bin/python -m ziglang build-exe program.zig -lc -fllvm -fstrip -O ReleaseFast'
            $zig -femit-bin=own
            $zig -fno-emit-bin --verbose-llvm-bc=made.bc
            ./llc -optimize -filetype=obj -relocation-model=pic made.bc
            gcc made.o -lm -latomic -o made",
    },
];

pub fn run(names: &[String]) -> Result<()> {
    let known = LANGUAGES.map(|language| language.name);
    ensure!(names.iter().all(|name| known.contains(&name.as_str())), "the languages are {}", known.join(", "));
    system::run(cargo().args(["build", "--release"]))?;
    for language in &LANGUAGES {
        if names.is_empty() || names.iter().any(|name| name == language.name) {
            check(language)?;
            println!("{}: the two builds agree", language.name);
        }
    }
    Ok(())
}

fn check(language: &Language) -> Result<()> {
    install(language.packages)?;
    let folder = absolute(Path::new("target/languages").join(language.name))?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let program = format!("program.{}", language.extension);
    fs::copy(Path::new("tests/languages").join(&program), folder.join(&program))?;
    std::os::unix::fs::symlink(absolute("target/release/dagr")?, folder.join("llc"))?;

    let shell = |commands: &str| output(Command::new("sh").args(["-ec", commands]).current_dir(&folder));
    shell(language.commands)?;
    let expected = shell("./own 2>&1")?;
    ensure!(!expected.is_empty() && shell("./made 2>&1")? == expected, "the builds in {} disagree", folder.display());
    Ok(())
}
