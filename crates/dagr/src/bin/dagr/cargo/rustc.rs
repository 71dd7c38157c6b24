//! What Cargo runs in place of rustc. It runs rustc, and then compiles the bitcode in the files that rustc wrote.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::arguments::Arguments;
use super::cache::Cache;
use super::units::{Compiler, Job};
use super::{BUILD, WRAPPER, archive, cannot, entries, exec, link, options};
use crate::fallback::{self, Fallback};
use crate::optimizer::{self, Optimizer};
use crate::{Failure, Outcome, files};

/// The arguments start with rustc, or with a workspace's wrapper such as clippy's.
pub fn run(args: &[OsString]) -> Outcome {
    let args: Vec<_> = env::var_os(WRAPPER.users).into_iter().chain(args.iter().cloned()).collect();
    let Some((program, rest)) = args.split_first() else { return Err(Failure::new("this is for Cargo to run")) };
    let mut arguments = Arguments::parse(program.clone(), rest)?;
    if arguments.last("-vV").is_some() {
        // Cargo takes this answer for the compiler's identity, so it never takes LLVM's results for dagr's.
        arguments.run(|_| {})?;
        return files::write(None, b"code generator: dagr\n");
    }
    let Some(outputs) = Outputs::of(&arguments) else { return exec(Command::new(program).args(rest)) };
    let policy = Fallback::from_environment()?;
    let optimizes = options::optimizes(&arguments);
    let uses_own_optimizer = options::uses_own_optimizer(&arguments, Optimizer::from_environment()?);
    let flags = options::check_target(&arguments).and_then(|()| {
        options::leave_out_lto(&mut arguments, &outputs.name, outputs.is_linked());
        options::translate(&arguments, uses_own_optimizer)
    });
    let has_fallen_back = match flags {
        Ok(flags) => {
            options::stop_at_bitcode(&mut arguments, &outputs.name, uses_own_optimizer);
            compile_crate(arguments, &outputs, flags, policy)?
        }
        Err(refusal) => {
            policy.permit(&outputs.whole_crate(), &refusal)?;
            arguments.run(|_| {})?;
            true
        }
    };
    outputs.depend_on(BUILD)?;
    if optimizes {
        outputs.depend_on(optimizer::VARIABLE)?;
    }
    if has_fallen_back {
        outputs.depend_on(fallback::VARIABLE)?;
    }
    Ok(())
}

/// Tells whether LLVM had to compile some of it.
fn compile_crate(mut arguments: Arguments, outputs: &Outputs, flags: Vec<String>, policy: Fallback) -> Outcome<bool> {
    if outputs.emits("asm") {
        arguments.set("--emit", &outputs.with_bitcode_for_assembly());
    }
    let cache = Cache::open(&mut arguments, &outputs.name, &flags)?;
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let job = Job {
        name: outputs.name.clone(),
        flags,
        folder: cache.folder().into(),
        rustc: arguments.program.iter().skip(usize::from(env::var_os(WRAPPER.users).is_some())).map(text).collect(),
        linker: link::users_linker(&arguments),
    };
    if outputs.is_linked() {
        link::stand_in(&mut arguments, &job)?;
    }
    let compiler = Compiler::new(&job, policy)?;
    let outcome = arguments
        .run(|rustc| _ = rustc.env(link::JOB, job.encode()))
        .and_then(|()| compile_outputs(outputs, &compiler, cache.is_incremental()));
    let has_fallen_back = compiler.report();
    cache.close(outcome.is_ok())?;
    outcome.and(has_fallen_back)
}

fn compile_outputs(outputs: &Outputs, compiler: &Compiler, is_incremental: bool) -> Outcome {
    for path in outputs.archives() {
        archive::compile(&path, compiler, is_incremental)?;
    }
    if outputs.emits("obj") || outputs.keeps_temporaries {
        compiler.compile_files(&outputs.files("obj", "o"))?;
    }
    if outputs.emits("asm") {
        for bitcode in outputs.files("llvm-bc", "bc") {
            let path = outputs.named("asm").unwrap_or_else(|| bitcode.with_extension("s"));
            files::write(Some(&path), &compiler.assembly(&files::read(Some(&bitcode))?)?)?;
            if !outputs.emits("llvm-bc") && !outputs.keeps_temporaries {
                fs::remove_file(&bitcode).map_err(cannot("remove", &bitcode))?;
            }
        }
    }
    Ok(())
}

/// The files that rustc is asked for.
struct Outputs {
    /// The crate's.
    name: String,
    types: Vec<String>,
    /// Each entry of `--emit`: `KIND` or `KIND=PATH`.
    emitted: Vec<String>,
    folder: PathBuf,
    /// The name of each file but a library, up to its extension.
    stem: String,
    /// What Cargo adds to a name, to keep a crate's variants apart.
    suffix: String,
    keeps_temporaries: bool,
}

impl Outputs {
    /// `None` if no code is generated, or if the command is not Cargo's but, say, a build script's probe.
    fn of(arguments: &Arguments) -> Option<Self> {
        let name = arguments.last("--crate-name")?;
        let suffix = arguments.last("-Cextra-filename").unwrap_or_default();
        let out_dir = arguments.last("--out-dir")?;
        // Cargo asks for several files, so `-o` only gives their folder and their stem.
        let (folder, stem) = match arguments.last("-o").map(Path::new) {
            Some(path) => (Path::new(".").join(path.parent()?), path.file_stem()?.to_str()?),
            None => (out_dir.into(), name),
        };
        let is_test = arguments.last("--test").is_some();
        let outputs = Self {
            name: name.into(),
            types: if is_test { Vec::new() } else { arguments.listed("--crate-type").map(str::to_owned).collect() },
            emitted: arguments.listed("--emit").map(str::to_owned).collect(),
            folder,
            stem: format!("{stem}{suffix}"),
            suffix: suffix.into(),
            keeps_temporaries: arguments.switch("-Csave-temps") == Some(true),
        };
        ["link", "obj", "asm"].iter().any(|kind| outputs.emits(kind)).then_some(outputs)
    }

    fn whole_crate(&self) -> String {
        format!("the crate `{}`", self.name)
    }

    fn emits(&self, kind: &str) -> bool {
        self.emitted.iter().any(|entry| entry.split('=').next() == Some(kind))
    }

    /// The path that `--emit` gives for a kind of output.
    fn named(&self, kind: &str) -> Option<PathBuf> {
        let last = self.emitted.iter().rfind(|entry| entry.split('=').next() == Some(kind))?;
        Some(last.split_once('=')?.1.into())
    }

    /// rustc's assembly would be LLVM's, so it is asked for the bitcode to make it from.
    fn with_bitcode_for_assembly(&self) -> String {
        let others = self.emitted.iter().map(String::as_str).filter(|entry| entry.split('=').next() != Some("asm"));
        Vec::from_iter(["llvm-bc"].into_iter().chain(others)).join(",")
    }

    fn is_linked(&self) -> bool {
        let is_archived = !self.types.is_empty() && self.types.iter().all(|kind| archive_extension(kind).is_some());
        self.emits("link") && !is_archived
    }

    /// Those that exist. An option such as `--print` stops rustc before it writes any.
    fn archives(&self) -> Vec<PathBuf> {
        if !self.emits("link") {
            return Vec::new();
        }
        let usual = |extension| self.folder.join(format!("lib{}{}.{extension}", self.name, self.suffix));
        let extensions = self.types.iter().filter_map(|kind| archive_extension(kind));
        let paths = extensions.map(|extension| self.named("link").unwrap_or_else(|| usual(extension)));
        paths.filter(|path| path.is_file()).collect()
    }

    /// The files of a kind that exist: one for the crate, or one for each codegen unit.
    fn files(&self, kind: &str, extension: &str) -> Vec<PathBuf> {
        let whole = self.named(kind).unwrap_or_else(|| self.folder.join(format!("{}.{extension}", self.stem)));
        let start = format!("{}.", self.stem);
        let end = format!(".rcgu.{extension}");
        let mut paths = entries(&self.folder);
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(&start) && name.ends_with(&end)
        });
        if whole.is_file() {
            paths.push(whole);
        }
        paths
    }

    /// Has Cargo build the crate again when a variable of the environment changes, as if the crate used `env!`.
    fn depend_on(&self, variable: &str) -> Outcome {
        let path = self.named("dep-info").unwrap_or_else(|| self.folder.join(format!("{}.d", self.stem)));
        if !self.emits("dep-info") || !path.is_file() {
            return Ok(());
        }
        let value = env::var(variable).map(|value| format!("={value}")).unwrap_or_default();
        let mut file = fs::File::options().append(true).open(&path).map_err(cannot("write", &path))?;
        file.write_all(format!("\n# env-dep:{variable}{value}\n").as_bytes()).map_err(cannot("write", &path))
    }
}

fn archive_extension(crate_type: &str) -> Option<&'static str> {
    match crate_type {
        "lib" | "rlib" => Some("rlib"),
        "staticlib" => Some("a"),
        _ => None,
    }
}
