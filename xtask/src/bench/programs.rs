//! Fetches the programs of the benchmark, and makes each one module, so that llc's start-up does not count many times.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::system::{self, cargo, output};

pub const FOLDER: &str = "target/bench";

pub struct Program {
    /// In `bench/`. It takes a number of rounds, and prints checksums.
    driver: &'static str,
    /// A crate, and its version.
    library: Option<[&'static str; 2]>,
    /// The folders of the crate that have sources or headers in C or C++.
    folders: &'static [&'static str],
    define: &'static str,
}

/// How clang makes a program's IR. A program in Rust has only the first.
#[derive(Clone, Copy)]
pub struct Flavour {
    /// The name of the module's file.
    file: &'static str,
    flags: &'static [&'static str],
}

impl Flavour {
    pub const OPTIMIZED: Self = Self { file: "whole.ll", flags: &["-O2"] };
    pub const VECTORIZED: Self = Self { file: "vectorized.ll", flags: &["-O3", "-march=x86-64-v3"] };
    pub const WITH_DEBUG_INFO: Self = Self { file: "debug-info.ll", flags: &["-O2", "-g"] };
    pub const UNOPTIMIZED: Self = Self { file: "unoptimized.ll", flags: &["-O0"] };
    pub const DEBUG: Self = Self { file: "debug.ll", flags: &["-O0", "-g"] };
    /// As it is before LLVM's optimizer.
    pub const RAW: Self = Self { file: "raw.ll", flags: &["-O2", "-Xclang", "-disable-llvm-passes"] };
}

pub const PROGRAMS: [Program; 6] = [
    Program {
        driver: "lua.c",
        library: Some(["lua-src", "551.1.1"]),
        folders: &["lua-5.4.9"],
        define: "-DLUA_USE_POSIX",
    },
    Program {
        driver: "sqlite.c",
        library: Some(["libsqlite3-sys", "0.41.0"]),
        folders: &["sqlite3"],
        define: "-DSQLITE_OMIT_LOAD_EXTENSION",
    },
    Program {
        driver: "zlib.c",
        library: Some(["libz-sys", "1.1.33"]),
        folders: &["src/zlib"],
        define: "-DHAVE_UNISTD_H",
    },
    Program { driver: "numeric.c", library: None, folders: &[], define: "-DNDEBUG" },
    Program {
        driver: "luau.cpp",
        library: Some(["luau0-src", "0.23.0"]),
        folders: &["luau/Common", "luau/Ast", "luau/Bytecode", "luau/Compiler", "luau/VM"],
        define: "-DNDEBUG",
    },
    Program { driver: "regex.rs", library: Some(["regex", "1.13.2"]), folders: &[], define: "" },
];

impl Program {
    pub fn name(&self) -> &'static str {
        self.driver.split('.').next().unwrap_or_default()
    }

    pub fn is_rust(&self) -> bool {
        self.driver.ends_with(".rs")
    }

    pub fn is_cxx(&self) -> bool {
        self.driver.ends_with(".cpp")
    }

    pub fn driver(&self) -> PathBuf {
        Path::new("bench").join(self.driver)
    }

    /// Makes `folder` a package that depends on the library. The path of `source` starts there.
    pub fn write_manifest(&self, folder: &Path, source: &Path, more: &str) -> Result<()> {
        let dependency = self.library.map(|[name, version]| format!("{name} = '={version}'")).unwrap_or_default();
        let manifest = format!(
            "[package]\nname = 'driver'\nedition = '2021'\n[[bin]]\nname = 'driver'\npath = '{}'\n\
             [dependencies]\n{dependency}\n[workspace]\n{more}",
            source.display()
        );
        Ok(fs::write(folder.join("Cargo.toml"), manifest)?)
    }

    /// The whole program as one file of textual IR. It is made again when the driver changes.
    pub fn module(&self, triple: &str, flavour: Flavour) -> Result<PathBuf> {
        let folder = Path::new(FOLDER).join(triple).join(self.name());
        let driver = self.driver();
        let module = folder.join(flavour.file);
        if module.exists() && module.metadata()?.modified()? > driver.metadata()?.modified()? {
            return Ok(module);
        }
        fs::create_dir_all(&folder)?;
        if self.is_rust() {
            let profile = "[profile.release]\nlto = true\ncodegen-units = 1\n";
            self.write_manifest(&folder, &Path::new("../../../..").join(driver), profile)?;
            let emit = format!("--emit=llvm-ir={}", std::path::absolute(&module)?.display());
            system::run(cargo().args(["rustc", "--release", "--target-dir=.", "--"]).arg(&emit).current_dir(folder))?;
        } else {
            let parts = self.translate(&folder, triple, flavour)?;
            system::run(Command::new("llvm-link-22").arg("-S").args(parts).arg("-o").arg(&module))?;
        }
        Ok(module)
    }

    /// The files of a program in C or C++, and clang's options for them. `folder` is for fetching the library.
    pub fn sources(&self, folder: &Path) -> Result<(Vec<PathBuf>, Vec<String>)> {
        let driver = self.driver();
        self.write_manifest(folder, &std::path::absolute(&driver)?, "")?;
        let root = self.library.map(|[name, _]| fetch(name, folder)).transpose()?.unwrap_or_default();
        let inside = |name| ["", "src", "include"].map(|inner| root.join(name).join(inner));
        let folders: Vec<_> = self.folders.iter().flat_map(inside).filter(|path| path.is_dir()).collect();
        let mut sources = Vec::new();
        for folder in &folders {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.extension() == driver.extension() && !path.ends_with("wasm32-wasi-vfs.c") {
                    sources.push(path);
                }
            }
        }
        sources.sort();
        sources.push(driver);
        let mut flags = vec!["-w".into(), self.define.into()];
        flags.extend(folders.iter().map(|folder| format!("-I{}", folder.display())));
        Ok((sources, flags))
    }

    /// Gives the bitcode of each source.
    fn translate(&self, folder: &Path, triple: &str, flavour: Flavour) -> Result<Vec<PathBuf>> {
        let (sources, flags) = self.sources(folder)?;
        let translate = |(index, source): (usize, &PathBuf)| {
            let part = folder.join(format!("{index}.bc"));
            let mut clang = Command::new("clang-22");
            clang.args(flavour.flags).args(["-c", "-emit-llvm", "-target", triple]).args(&flags);
            system::run(clang.arg(source).arg("-o").arg(&part)).map(|()| part)
        };
        sources.par_iter().enumerate().map(translate).collect()
    }
}

/// Where cargo keeps a dependency of the package in `folder`.
fn fetch(name: &str, folder: &Path) -> Result<PathBuf> {
    let metadata: serde_json::Value =
        serde_json::from_slice(&output(cargo().args(["metadata", "--format-version=1"]).current_dir(folder))?)?;
    let found = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let manifest = found.and_then(|package| package["manifest_path"].as_str()).context("cargo did not fetch it")?;
    Ok(Path::new(manifest).with_file_name(""))
}
