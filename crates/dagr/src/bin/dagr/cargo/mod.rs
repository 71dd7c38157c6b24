//! `dagr cargo`: has rustc stop at bitcode, and compiles that wherever it turns up.
//!
//! Cargo runs dagr in place of rustc and rustdoc, and rustc runs it in place of the linker, each by a name of its own.
//! This file starts Cargo.

mod archive;
mod arguments;
mod cache;
mod command_line;
mod config;
mod link;
mod options;
mod rustc;
mod units;

use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use object::read::ReadCache;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, elf};

use self::arguments::Arguments;
use self::command_line::CommandLine;
use self::config::Config;
pub use self::link::run as link;
pub use self::rustc::run as wrap_rustc;
use crate::fallback::Fallback;
use crate::optimizer::Optimizer;
use crate::{Failure, Outcome, files};

/// Identifies this build of dagr. Each crate depends on the variable, so Cargo builds it again after an upgrade.
const BUILD: &str = "DAGR_BUILD";

/// A program of Cargo's that dagr stands in for, and then runs.
struct StandIn {
    /// The name that dagr is run by, or that name's extension.
    link: &'static str,
    /// How Cargo is told of the program, in the environment and in its configuration.
    variable: &'static str,
    key: &'static str,
    /// The variable that passes on the user's own choice.
    users: &'static str,
}

const WRAPPER: StandIn =
    StandIn { link: "dagr-rustc", variable: "RUSTC_WRAPPER", key: "build.rustc-wrapper", users: "DAGR_RUSTC_WRAPPER" };
const RUSTDOC: StandIn =
    StandIn { link: "dagr-rustdoc", variable: "RUSTDOC", key: "build.rustdoc", users: "DAGR_RUSTDOC" };

/// The mark of a folder that backups may skip. Cargo writes it only in a folder that it makes itself.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub fn run(args: &[OsString]) -> Outcome {
    Fallback::from_environment()?;
    Optimizer::from_environment()?;
    let here = env::current_dir().map_err(|error| Failure::new(format_args!("cannot find this folder: {error}")))?;
    let mut line = CommandLine::new(args);
    line.expand_aliases(&Config::load(&here, Some(&here), &line.values("--config")));
    // Unless it has a path, `cargo install` takes no notice of where it is run.
    let start = match line.subcommand() {
        "install" => line.values("--path").pop().map(|path| here.join(path)),
        _ => Some(here.clone()),
    };
    let config = Config::load(&here, start.as_deref(), &line.values("--config"));
    // Only rustup's `cargo` knows what `+nightly` means.
    let mut cargo = match env::var_os("CARGO") {
        Some(program) if !line.names_toolchain() => Command::new(program),
        _ => Command::new("cargo"),
    };

    // dagr's results are kept apart from LLVM's, so that neither command undoes the other's work.
    let folder = target_folder(&mut line, &config, &here, start.as_deref()).map(own_part);
    if let Some(folder) = &folder {
        cargo.env("CARGO_TARGET_DIR", folder);
    }
    if let Some(build_folder) = config.build_folder().map(own_part) {
        line.override_config("build.build-dir", &build_folder.to_string_lossy());
        cargo.env("CARGO_BUILD_BUILD_DIR", build_folder);
    }
    cargo.args(line.words());
    if !line.may_compile() {
        return exec(&mut cargo);
    }
    match folder {
        Some(folder) if create_target_folder(&folder).is_ok() => {
            stand_in(&mut cargo, &config, &folder)?;
            exec(&mut cargo)
        }
        // Cargo may make a folder of its own, or need none. If it cannot write one that it needs, it says so.
        _ => {
            let scratch = files::scratch()?;
            stand_in(&mut cargo, &config, scratch.path())?;
            files::run(&mut cargo)
        }
    }
}

/// Doctests cannot have `lto`, since the libraries that they use hold no bitcode.
pub fn wrap_rustdoc(args: &[OsString]) -> Outcome {
    let mut arguments = Arguments::parse(env::var_os(RUSTDOC.users).unwrap_or("rustdoc".into()), args)?;
    arguments.remove_lto();
    arguments.run(|_| {})
}

/// Where plain Cargo would put its results. Asking Cargo would take as long as a build with nothing to do.
fn target_folder(line: &mut CommandLine, config: &Config, here: &Path, start: Option<&Path>) -> Option<PathBuf> {
    if let Some(given) = line.take("--target-dir").or_else(|| env::var_os("CARGO_TARGET_DIR")) {
        return Some(here.join(given));
    }
    if let Some(configured) = config.path("build.target-dir") {
        return Some(configured);
    }
    let manifest = match line.values("--manifest-path").pop() {
        Some(path) => here.join(path),
        None => start?.ancestors().map(|folder| folder.join("Cargo.toml")).find(|path| path.exists())?,
    };
    Some(config::workspace_root(&manifest)?.join("target"))
}

/// A `dagr cargo` that another has started inherits a folder that is dagr's already.
fn own_part(folder: PathBuf) -> PathBuf {
    if env::var_os(BUILD).is_some() && folder.ends_with("dagr") { folder } else { folder.join("dagr") }
}

fn create_target_folder(own: &Path) -> io::Result<()> {
    for folder in own.parent().into_iter().chain([own]) {
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            fs::write(folder.join("CACHEDIR.TAG"), CACHE_TAG)?;
        }
    }
    Ok(())
}

/// Has Cargo run dagr by links in `folder`.
fn stand_in(cargo: &mut Command, config: &Config, folder: &Path) -> Outcome {
    for program in [WRAPPER, RUSTDOC] {
        let mut users = config.program(program.variable, program.key);
        if users.as_ref().is_some_and(|path| path.to_string_lossy().ends_with(program.link)) {
            // An outer `dagr cargo` has passed on the user's choice.
            users = env::var_os(program.users).map(PathBuf::from);
        }
        // By the wrapper's stem, the `cc` crate knows a cache such as sccache, and then uses it for C too.
        let link = match users.as_deref().and_then(Path::file_stem) {
            Some(stem) => folder.join(stem).with_added_extension(program.link),
            None => folder.join(program.link),
        };
        link_to_dagr(&link)?;
        cargo.env(program.variable, link);
        match users {
            Some(users) => cargo.env(program.users, users),
            None => cargo.env_remove(program.users),
        };
    }
    cargo.env(BUILD, identify_build().map_err(cannot("read", OWN_PROGRAM.as_ref()))?);
    Ok(())
}

const OWN_PROGRAM: &str = "/proc/self/exe";

/// The linker's build ID, which a copy of the program shares, or failing that the time at which it was written.
fn identify_build() -> io::Result<String> {
    let file = fs::File::open(OWN_PROGRAM)?;
    let metadata = file.metadata()?;
    let mark = match build_id(&ReadCache::new(file)) {
        Ok(Some(id)) => id.iter().map(|byte| format!("{byte:02x}")).collect(),
        _ => format!("{}.{}", metadata.mtime(), metadata.mtime_nsec()),
    };
    Ok(format!("{}-{mark}-{}", env!("CARGO_PKG_VERSION"), metadata.len()))
}

/// Reads only the notes, and not the symbols, as `Object::build_id` would.
fn build_id(data: &ReadCache<fs::File>) -> object::Result<Option<&[u8]>> {
    let header = elf::FileHeader64::<Endianness>::parse(data)?;
    let endian = header.endian()?;
    for segment in header.program_headers(endian, data)? {
        for note in segment.notes(endian, data)?.into_iter().flatten() {
            let note = note?;
            if note.name() == elf::ELF_NOTE_GNU && note.n_type(endian) == elf::NT_GNU_BUILD_ID {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}

/// The link is replaced at once, since another build may be using it.
fn link_to_dagr(link: &Path) -> Outcome {
    let dagr = env::current_exe().map_err(cannot("read", OWN_PROGRAM.as_ref()))?;
    if fs::read_link(link).is_ok_and(|target| target == dagr) {
        return Ok(());
    }
    let new = link.with_added_extension(std::process::id().to_string());
    _ = fs::remove_file(&new);
    std::os::unix::fs::symlink(&dagr, &new).and_then(|()| fs::rename(&new, link)).map_err(cannot("write", link))
}

fn exec(command: &mut Command) -> Outcome {
    let error = command.exec();
    Err(files::cannot_run(command, &error))
}

/// For `map_err`.
fn cannot<E: Display>(verb: &str, path: &Path) -> impl Fn(E) -> Failure {
    move |error| Failure::new(format_args!("cannot {verb} {}: {error}", path.display()))
}

/// What a folder holds, or nothing if it is not there.
fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
