//! `dagr cargo`: has rustc stop at bitcode, and compiles that wherever it turns up.
//!
//! Cargo runs dagr in place of rustc, and rustc runs it in place of the linker, each by a name of its own.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::archive::ArchiveFile;

use crate::llc::Settings;
use crate::{Failure, Outcome, files};

/// What the wrapper tells the stand-in for the linker: the real one, and the options for dagr.
const LINKER: &str = "DAGR_LINKER";
const FLAGS: &str = "DAGR_FLAGS";
const SHIM: &str = "DAGR_LINK_SHIM";

pub fn run(args: &[OsString]) -> Outcome {
    let cargo = || Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    let (own, theirs) = args.split_at(args.iter().position(|it| it == "--").unwrap_or(args.len()));
    let mut own = own.to_vec();
    let (given, manifest) = (take_value(&mut own, "--target-dir"), take_value(&mut own.clone(), "--manifest-path"));
    let folder = match given {
        Some(folder) => folder.into(),
        None => {
            let mut question = cargo();
            question.args(["metadata", "--no-deps", "--format-version=1"]).stderr(Stdio::inherit());
            question.args(manifest.iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]));
            let answer = question.output().map_err(|error| files::cannot_run(&question, &error))?;
            files::pass_on(answer.status)?;
            let metadata: serde_json::Value = serde_json::from_slice(&answer.stdout).map_err(Failure::new)?;
            PathBuf::from(metadata["target_directory"].as_str().unwrap_or("target"))
        }
    };
    // Cargo does not notice that a wrapper has changed, so its results are kept apart.
    let prepare = || {
        let (folder, dagr) = (std::path::absolute(folder.join("dagr"))?, env::current_exe()?);
        fs::create_dir_all(&folder)?;
        for link in ["dagr-rustc", "dagr-link"].map(|name| folder.join(name)) {
            if fs::read_link(&link).ok().as_ref() != Some(&dagr) {
                let new = link.with_extension(std::process::id().to_string());
                std::os::unix::fs::symlink(&dagr, &new).and_then(|()| fs::rename(&new, &link))?;
            }
        }
        std::io::Result::Ok(folder)
    };
    let folder =
        prepare().map_err(|error| Failure::new(format_args!("cannot write in {}: {error}", folder.display())))?;
    let mut command = cargo();
    command.args(own).args(theirs).env("CARGO_TARGET_DIR", &folder);
    let error = command.env("RUSTC_WRAPPER", folder.join("dagr-rustc")).env(SHIM, folder.join("dagr-link")).exec();
    Err(files::cannot_run(&command, &error))
}

/// Removes an option, written as one word or as two.
fn take_value(args: &mut Vec<OsString>, name: &str) -> Option<OsString> {
    let index = args.iter().position(|it| it.as_bytes().split(|&byte| byte == b'=').next() == Some(name.as_bytes()))?;
    match args.remove(index).as_bytes().get(name.len() + 1..) {
        Some(value) => Some(OsStr::from_bytes(value).into()),
        None => (index < args.len()).then(|| args.remove(index)),
    }
}

/// The first argument is rustc.
pub fn wrap_rustc(args: &[OsString]) -> Outcome {
    let Some((rustc, given)) = args.split_first() else { return Err(Failure::new("this is for Cargo to run")) };
    let mut args = Vec::<OsString>::new();
    for arg in given {
        match arg.as_bytes() {
            [b'@', path @ ..] => {
                let lines = files::read(Some(OsStr::from_bytes(path).as_ref()))?;
                args.extend(String::from_utf8_lossy(&lines).lines().map(OsString::from));
            }
            _ => args.push(arg.clone()),
        }
    }
    while let Some(index) = args.windows(2).position(|pair| pair[0] == "-C" || pair[0] == "--codegen") {
        args[index] = [OsString::from("-C"), args.remove(index + 1)].join("".as_ref());
    }
    let (mut rest, mut command) = (args.clone(), Command::new(rustc));
    let mut values = |name| {
        std::iter::from_fn(|| take_value(&mut rest, name))
            .map(|it| it.to_string_lossy().into_owned())
            .collect::<Vec<_>>()
    };
    if !values("--emit").iter().any(|kinds| kinds.split(',').any(|it| it == "link")) {
        return files::run(command.args(given));
    }
    let [level, model, suffix, folder, name] =
        ["-Copt-level", "-Crelocation-model", "-Cextra-filename", "--out-dir", "--crate-name"]
            .map(|name| values(name).pop().unwrap_or_default());
    let (kinds, optimizes) =
        (values("--crate-type"), !matches!(&level[..], "" | "0") || args.iter().any(|it| it == "-O"));
    let is_lto = |arg: &OsString| arg == "-Clto" || arg.as_bytes().starts_with(b"-Clto=");
    if args.iter().any(|it| is_lto(it) && !matches!(it.as_bytes(), b"-Clto=off" | b"-Clto=no")) {
        crate::warn(&format!("`{name}` is built without `lto`: dagr compiles each crate by itself"));
    }
    args.retain(|it| !is_lto(it) && it != "-Cembed-bitcode=no");
    let linker = std::iter::from_fn(|| take_value(&mut args, "-Clinker")).last();
    let shim = [OsString::from("-Clinker="), env::var_os(SHIM).unwrap_or_default()].join("".as_ref());
    command.args(args).arg("-Clinker-plugin-lto").arg(shim);
    if optimizes {
        // The usual passes would leave vectorization to the linker.
        let passes = format!("-Cpasses=default<O{}>", if level.is_empty() { "3" } else { &level });
        command.args(["-Ccodegen-units=1", "-Cno-prepopulate-passes", &passes]);
    }
    let flags = format!(
        "-filetype=obj -function-sections -data-sections -trap-unreachable -O{} -relocation-model={}",
        if optimizes { 2 } else { 0 },
        if model == "static" { "static" } else { "pic" }
    );
    files::run(command.env(FLAGS, &flags).env(LINKER, linker.unwrap_or("cc".into())))?;
    let settings = Settings::parse(&Vec::from_iter(flags.split(' ')))?;
    for kind in kinds.iter().flat_map(|it| it.split(',')) {
        let extension = match kind {
            "lib" | "rlib" => "rlib",
            "staticlib" => "a",
            _ => continue,
        };
        repack(&Path::new(&folder).join(format!("lib{name}{suffix}.{extension}")), &settings)?;
    }
    Ok(())
}

/// Compiles an archive's bitcode, which lld would otherwise give to LLVM.
fn repack(path: &Path, settings: &Settings) -> Outcome {
    let (bytes, mut members) = (files::read(Some(path))?, Vec::new());
    let damaged =
        |error: &dyn std::fmt::Display| Failure::new(format_args!("cannot repack {}: {error}", path.display()));
    for member in ArchiveFile::parse(&bytes[..]).map_err(|error| damaged(&error))?.members() {
        let (name, data) =
            member.and_then(|it| Ok((it.name(), it.data(&bytes[..])?))).map_err(|error| damaged(&error))?;
        let name = String::from_utf8_lossy(name).into_owned();
        let data = if dagr_ir::is_bitcode(data) { settings.compile(&name, data)? } else { data.to_vec() };
        members.push(NewArchiveMember::new(data, &DEFAULT_OBJECT_READER, name));
    }
    let mut archive = std::io::Cursor::new(Vec::new());
    write_archive_to_stream(&mut archive, &members, ArchiveKind::Gnu, false, None).map_err(|error| damaged(&error))?;
    files::write(Some(path), archive.get_ref())
}

/// The loose objects are bitcode. They may be links into the incremental cache, so they are left as they are.
pub fn link(args: &[OsString]) -> Outcome {
    let flags = env::var(FLAGS).map_err(|_| Failure::new("this is for rustc to run"))?;
    let (settings, scratch, mut list) =
        (Settings::parse(&Vec::from_iter(flags.split(' ')))?, files::scratch()?, Vec::new());
    for (index, mut arg) in files::expand(args, 0)?.into_iter().enumerate() {
        if arg.as_bytes().starts_with(b"-Wl,-plugin-opt") {
            continue;
        }
        if arg.as_bytes().ends_with(b".rcgu.o")
            && let bytes = files::read(Some(arg.as_ref()))?
            && dagr_ir::is_bitcode(&bytes)
        {
            let object = scratch.path().join(format!("{index}.o"));
            files::write(Some(&object), &settings.compile(&arg.to_string_lossy(), &bytes)?)?;
            arg = object.into();
        }
        // The list may be too long for a command line.
        list.extend(arg.as_bytes().iter().flat_map(|&byte| [b'\\', byte]).chain([b'\n']));
    }
    let path = scratch.path().join("arguments");
    files::write(Some(&path), &list)?;
    files::run(
        Command::new(env::var_os(LINKER).unwrap_or("cc".into()))
            .arg([OsString::from("@"), path.into()].join("".as_ref())),
    )
}
