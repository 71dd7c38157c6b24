//! Compiles a crate's codegen units, and leaves those that dagr refuses to the LLVM that comes with rustc.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{fs, mem};

use object::{Object, ObjectSection};
use serde_json::{Value, json};

use super::cache::{self, Entry, Store};
use super::cannot;
use crate::fallback::{Fallback, Refusal};
use crate::llc::{FileType, Settings};
use crate::{Failure, Outcome, files, threads};

/// The library's warnings, until they are shown or saved.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What it takes to compile a crate's units. The wrapper passes it on to the stand-in for the linker.
pub struct Job {
    /// The crate's.
    pub name: String,
    /// dagr's options, in llc's spelling.
    pub flags: Vec<String>,
    /// That of the [`cache::Cache`].
    pub folder: PathBuf,
    /// The words that run rustc.
    pub rustc: Vec<String>,
    pub linker: String,
}

impl Job {
    pub fn encode(&self) -> String {
        json!([self.name, self.flags, self.folder.to_string_lossy(), self.rustc, self.linker]).to_string()
    }

    pub fn decode(text: &str) -> Option<Self> {
        let (name, flags, folder, rustc, linker) = serde_json::from_str(text).ok()?;
        Some(Self { name, flags, folder, rustc, linker })
    }
}

pub struct Compiler<'a> {
    job: &'a Job,
    policy: Fallback,
    store: Store,
}

impl<'a> Compiler<'a> {
    pub fn new(job: &'a Job, policy: Fallback) -> Outcome<Self> {
        let store = Store::new(&job.folder);
        store.create()?;
        Ok(Self { job, policy, store })
    }

    /// Replaces each of these files that is bitcode with its object.
    pub fn compile_files(&self, paths: &[PathBuf]) -> Outcome {
        let compile = |path: &PathBuf| match cache::read_if_bitcode(path)? {
            Some(bitcode) => self.object(&bitcode)?.install(path).map(|()| true),
            None => Ok(false),
        };
        let has_bitcode = threads::map(paths, compile)?.contains(&true);
        match paths.first() {
            Some(path) if !has_bitcode => self.check_origin(&files::read(Some(path))?),
            _ => Ok(()),
        }
    }

    /// For a unit of an output with no bitcode. Either all of it comes from the cache, or the crate is one with
    /// `#![no_builtins]`, for which rustc never stops at bitcode.
    pub fn check_origin(&self, unit: &[u8]) -> Outcome {
        let comment = object::File::parse(unit).ok().and_then(|file| file.section_by_name(".comment")?.data().ok());
        let is_own = comment.unwrap_or_default().split(|&byte| byte == 0).any(|line| line.starts_with(b"dagr "));
        if is_own || !self.store.refusals().is_empty() {
            return Ok(());
        }
        write_whole(&self.store.bypass_mark(), &[])
    }

    /// Puts a unit's object in the store, unless it is there.
    pub fn object(&self, bitcode: &[u8]) -> Outcome<Entry> {
        let entry = self.store.entry(bitcode);
        if entry.object.exists() || self.policy == Fallback::Warn && self.store.revive(&entry) {
            return Ok(entry);
        }
        let object = self.generate(bitcode, FileType::Object)?;
        write_whole(&entry.object, &object)?;
        Ok(entry)
    }

    pub fn assembly(&self, bitcode: &[u8]) -> Outcome<Vec<u8>> {
        self.generate(bitcode, FileType::Assembly)
    }

    fn generate(&self, bitcode: &[u8], file_type: FileType) -> Outcome<Vec<u8>> {
        let mut settings = Settings::parse(&self.job.flags)?;
        settings.file_type = file_type;
        settings.options.on_warning = |text| WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).push(text.into());
        let error = match settings.try_compile(bitcode) {
            Ok(output) => return Ok(output),
            Err(error) => error,
        };
        let Some(mut refusal) = Refusal::of_error(&error) else {
            return Err(Failure::of_module(&format!("dagr: in the crate `{}`", self.job.name), &error));
        };
        refusal.function = refusal.function.map(|symbol| format!("{:#}", rustc_demangle::demangle(&symbol)));
        if self.policy == Fallback::Never {
            self.policy.permit(&self.describe(1), &refusal)?;
        }
        write_whole(&self.store.entry(bitcode).refusal, refusal.to_string().as_bytes())?;
        self.generate_with_llvm(bitcode, &settings)
    }

    /// rustc cannot be run again without `-Clinker-plugin-lto`: the crate's hash would change, and Cargo may have
    /// started on its dependents. The lld that comes with it has the same LLVM, and makes an object of bitcode.
    fn generate_with_llvm(&self, bitcode: &[u8], settings: &Settings) -> Outcome<Vec<u8>> {
        let scratch = files::scratch()?;
        let input = scratch.path().join(&self.job.name).with_added_extension("bc");
        let output = scratch.path().join("output");
        files::write(Some(&input), bitcode)?;
        let mut lld = self.find_lld()?;
        lld.args(["--relocatable", "--threads=1"]);
        // rustc has optimized the bitcode already, unless dagr was to.
        lld.arg(if settings.options.optimize_ir == Some(true) { "--lto-O2" } else { "--lto-O0" });
        lld.arg(if settings.options.optimize { "--lto-CGO2" } else { "--lto-CGO0" });
        if settings.options.traps_unreachable {
            lld.args(["-mllvm", "-trap-unreachable"]);
        }
        if settings.file_type == FileType::Assembly {
            lld.arg("--lto-emit-asm");
        }
        files::run(lld.arg(&input).arg("-o").arg(&output))?;
        // lld chooses the name of assembly itself.
        let mut made = super::entries(scratch.path());
        made.retain(|path| *path != input && path.metadata().is_ok_and(|metadata| metadata.len() > 0));
        files::read(Some(made.first().unwrap_or(&output)))
    }

    /// A distribution's rustc may have none of its own, and use the system's LLVM.
    fn find_lld(&self) -> Outcome<Command> {
        let mut question = Command::new(&self.job.rustc[0]);
        question.args(&self.job.rustc[1..]).args(["--print", "target-libdir"]);
        let answer = question.output().map_err(|error| files::cannot_run(&question, &error))?;
        let own = Path::new(OsStr::from_bytes(answer.stdout.trim_ascii_end())).with_file_name("bin/rust-lld");
        if !own.exists() {
            return Ok(Command::new("ld.lld"));
        }
        let mut lld = Command::new(own);
        lld.args(["-flavor", "gnu"]);
        Ok(lld)
    }

    fn describe(&self, count: usize) -> String {
        match count {
            1 => format!("one codegen unit of the crate `{}`", self.job.name),
            _ => format!("{count} codegen units of the crate `{}`", self.job.name),
        }
    }

    /// Leaves this process's warnings for [`Self::report`].
    pub fn save_warnings(&self) -> Outcome {
        let warnings = take_warnings();
        if warnings.is_empty() {
            return Ok(());
        }
        write_whole(&self.store.warnings(), Value::from(warnings).to_string().as_bytes())
    }

    /// Shows the warnings, with one for all the units that were left to LLVM, and tells whether there were any such.
    pub fn report(&self) -> Outcome<bool> {
        let saved = fs::read(self.store.warnings()).unwrap_or_default();
        let mut warnings: Vec<String> = serde_json::from_slice(&saved).unwrap_or_default();
        warnings.extend(take_warnings());
        warnings.sort();
        warnings.dedup();
        for warning in warnings.iter() {
            crate::warn(warning);
        }
        if self.store.bypass_mark().exists() {
            self.policy.permit(&format!("the crate `{}`", self.job.name), &Refusal::of_flag("#![no_builtins]"))?;
            return Ok(true);
        }
        let refusals = self.store.refusals();
        let Some(first) = refusals.iter().min() else { return Ok(false) };
        let refusal = Refusal { cause: first.clone(), function: None, place: None };
        self.policy.permit(&self.describe(refusals.len()), &refusal)?;
        Ok(true)
    }
}

fn take_warnings() -> Vec<String> {
    mem::take(&mut WARNINGS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Unlike `files::write`, it may be called by several threads at once.
fn write_whole(path: &Path, bytes: &[u8]) -> Outcome {
    let write = || {
        let mut builder = tempfile::Builder::new();
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        std::io::Result::Ok(())
    };
    write().map_err(cannot("write", path))
}
