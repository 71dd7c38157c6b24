//! Compiles one source with one start of clang.
//!
//! The driver is told to write bitcode to a pipe, so that none is ever under the object's name, and to log its job,
//! which has the options for the code generator.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::command_line::{CommandLine, InputKind};
use super::database::Database;
use super::driver::{self, Driver};
use super::generate::{FrontEndRun, Generator};
use super::job::{self, Job, OTHER_ACTIONS};
use super::matches_any;
use super::optimizer::{self, WITHOUT_LLVM_PASSES};
use crate::llvm_options::FIXED_LENGTH_VECTORS;
use crate::{Outcome, files};

/// With these, the driver may have more jobs than one.
const MORE_JOBS: &str = "-save-temps* --save-temps* -no-integrated-as -fno-integrated-as -no-integrated-cpp \
    --no-integrated-cpp -traditional-cpp -fembed-bitcode* -emit-* -rewrite-* -arch --offload* -fopenmp-targets=* -fsycl";

/// With these, the driver shows or records the options that dagr adds, such as the output's name, or has options that
/// dagr does not see.
const SEES_THE_COMMAND: &str = "-v -frecord-command-line -frecord-gcc-switches -grecord-command-line \
    -grecord-gcc-switches -gen-cdb-fragment-path -gen-reproducer* -fproc-stat-report* --config* --driver-mode=* \
    -working-directory -gsplit-dwarf*";

/// These may have the front end print to the standard output, where the bitcode goes. The latter follow `-Xclang`.
const PRINT: &str = "-fplugin=* -fpass-plugin=* -print-ivar-layout -Wp,-dependency-* -Xpreprocessor";
const FRONT_END_PRINTS: &str = "-load -add-plugin -fdump-* -dump-* -print-* --show-includes -dependency-*";
const STANDARD_OUTPUT: &str = "- /dev/stdout /dev/fd/1 /proc/self/fd/1";

/// These make files that are named as the output is, but for the extension.
const NAME_FILES_AFTER_OUTPUT: &str = "--coverage -coverage -ftest-coverage -fprofile-arcs -ftime-trace* \
    -fsave-optimization-record* -foptimization-record-* -save-stats* --save-stats* -fstack-usage";

/// Gives `false` if the command needs the other route. Nothing has been printed then.
pub fn run(driver: &Driver) -> Outcome<bool> {
    let Some(source) = only_source(&driver.line) else { return Ok(false) };
    let output = match driver.line.value("-o") {
        Some(output) => output.into(),
        None => named_after(source, if driver.line.has("-S") { "s" } else { "o" }),
    };
    if !driver.line.has(NAME_FILES_AFTER_OUTPUT) {
        return compile(driver, source, &output, None);
    }
    match OutputLink::new(&output) {
        Some(link) => compile(driver, source, &output, Some(link)),
        None => Ok(false),
    }
}

fn only_source(line: &CommandLine) -> Option<&Path> {
    let mut compiled = line.inputs.iter().filter(|(_, kind)| *kind != InputKind::Linked);
    let (Some((source, InputKind::Source)), None) = (compiled.next(), compiled.next()) else { return None };
    let has_value = |option: &str, patterns| {
        let values = line.flags.iter().filter(|flag| flag.name == option).filter_map(|flag| flag.value.as_ref());
        values.map(|value| value.to_string_lossy()).any(|value| matches_any(patterns, &value))
    };
    let needs_plan = !line.has("-c -S")
        || [MORE_JOBS, SEES_THE_COMMAND, PRINT].into_iter().any(|patterns| line.has(patterns))
        || has_value("-Xclang", OTHER_ACTIONS)
        || has_value("-Xclang", FRONT_END_PRINTS)
        || has_value("-MF", STANDARD_OUTPUT)
        || dagr_targets::find(&triple(line)).is_none()
        || ["CC_PRINT_OPTIONS", "CCC_OVERRIDE_OPTIONS"].into_iter().any(|name| env::var_os(name).is_some());
    if needs_plan { None } else { Some(source) }
}

fn triple(line: &CommandLine) -> String {
    line.value("-target").map_or(dagr_targets::HOST.into(), |triple| triple.to_string_lossy().into())
}

/// The name that clang gives a file if the user gives none.
fn named_after(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_stem().unwrap_or_default()).with_added_extension(extension)
}

/// Gives `false` if clang did not do what was expected.
fn compile(driver: &Driver, source: &Path, output: &Path, link: Option<OutputLink>) -> Outcome<bool> {
    let mut added = vec!["-Xclang", "-emit-llvm-bc"];
    let flags = driver.line.flags.iter().map(|flag| &flag.name);
    let is_unoptimized = optimizer::is_own(driver.optimizer, flags) && driver::can_be_reread(source);
    if is_unoptimized {
        added.extend(["-Xclang", WITHOUT_LLVM_PASSES]);
    }
    if job::is_aarch64(&triple(&driver.line)) {
        added.extend(FIXED_LENGTH_VECTORS.into_iter().flat_map(|option| ["-Xclang", "-mllvm", "-Xclang", option]));
    }
    if driver.misses_colours() {
        added.push("-fcolor-diagnostics");
    }
    let pipe = link.as_ref().map_or(Path::new("-"), |link| &link.0).to_owned();
    let database = Database::new(driver)?;
    let mut args: Vec<_> = added.iter().map(OsString::from).collect();
    args.extend(["-o".into(), pipe.clone().into()]);
    args.extend(dependency_options(&driver.line, source));
    args.extend(database.iter().flat_map(Database::options));

    let mut printed = driver.capture_with_log(&mut driver.command(&args))?;
    drop(link);
    if printed.stdout.is_empty() && !printed.status.success() {
        // The driver found a mistake in the command.
        files::forward(&printed.stderr);
        return files::pass_on(printed.status).map(|()| true);
    }
    let Some(mut job) = Job::take_first(&mut printed.stdout) else { return Ok(false) };
    job.remove_first("-emit-llvm-bc");
    if is_unoptimized {
        job.remove_first(WITHOUT_LLVM_PASSES);
    }
    job.set_output(output);
    let run =
        FrontEndRun { status: printed.status, product: printed.stdout, diagnostics: printed.stderr, is_unoptimized };
    let is_as_expected = if run.status.success() {
        dagr_ir::is_bitcode(&run.product)
    } else {
        // An older clang does not know all the options that were added.
        !run.says("Unknown command line argument")
    };
    if !job.generates_code() || !is_as_expected {
        return Ok(false);
    }
    if let Some(database) = database {
        database.finish(driver, &added, Some((&pipe, output)))?;
    }
    Generator { driver, job: &job }.generate(Some(run), driver.users_command())?;
    Ok(true)
}

/// The driver would name the dependency file, and the target in it, after the pipe.
fn dependency_options(line: &CommandLine, source: &Path) -> Vec<OsString> {
    let mut options = Vec::new();
    if line.has("-MD -MMD") {
        let target = line.value("-o").map_or_else(|| named_after(source, "o"), PathBuf::from);
        if !line.has("-MF") {
            options.extend(["-MF".into(), target.with_extension("d").into()]);
        }
        if !line.has("-MT -MQ") {
            options.extend(["-MQ".into(), target.into()]);
        }
    }
    options
}

/// A link to the standard output, whose name differs from the output's only in its extension. Given it as the output,
/// the driver gives the right names to the files that it names after the output, such as the notes of `--coverage`.
struct OutputLink(PathBuf);

impl OutputLink {
    fn new(output: &Path) -> Option<Self> {
        const TARGET: &str = "/proc/self/fd/1";
        if output == Path::new("-") || !Path::new(TARGET).exists() {
            return None;
        }
        let path = output.with_extension(format!("dagr-{}", std::process::id()));
        std::os::unix::fs::symlink(TARGET, &path).ok()?;
        Some(Self(path))
    }
}

impl Drop for OutputLink {
    fn drop(&mut self) {
        // clang removes it itself after an error.
        let _ = fs::remove_file(&self.0);
    }
}
