//! `dagr cc` and `dagr c++`: asks clang what it would run, and runs that, with dagr as the code generator.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::fallback::{Fallback, Refusal};
use crate::llc::Settings;
use crate::{Failure, Outcome, files};

/// What the front end is told of code generation that the IR does not carry, each with llc's spelling.
const TRANSLATIONS: [(&str, &str); 9] = [
    ("-emit-obj", "-filetype=obj"),
    ("-ffunction-sections", "-function-sections"),
    ("-fdata-sections", "-data-sections"),
    ("-faddrsig", "-addrsig"),
    ("-enable-tlsdesc", "-enable-tlsdesc"),
    ("-ffp-contract=fast", "-fp-contract=fast"),
    ("-O1", "-O2"),
    ("-O3", "-O2"),
    ("-O0", "-O0"),
];

/// The same, where dagr has no equivalent. These are how they start.
const UNSUPPORTED: &str = "-femulated-tls -fno-use-init-array -fno-zero-initialized-in-bss -fstack-size-section \
    -stack-usage-file -fbasic-block-sections -fbasic-block-address-map -ftrap-function -gdwarf64";

fn clang(is_cxx: bool) -> Command {
    let is_installed =
        |name: &&str| env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join(name).is_file());
    let program =
        env::var_os("DAGR_CLANG").unwrap_or_else(|| Some("clang-22").filter(is_installed).unwrap_or("clang").into());
    let mut command = Command::new(program);
    command.args(is_cxx.then_some("--driver-mode=g++"));
    command
}

fn generates_code(job: &[OsString]) -> bool {
    job.get(1).is_some_and(|it| it == "-cc1") && job.iter().any(|it| it == "-emit-obj" || it == "-S")
}

pub fn run(args: &[OsString], is_cxx: bool) -> Outcome {
    let fallback = Fallback::from_environment()?;
    let has = |test: fn(&str) -> bool| args.iter().filter_map(|it| it.to_str()).any(test);
    let mut overrides = Vec::new();
    if has(|it| it == "-flto" || it.starts_with("-flto=")) {
        crate::warn("-flto is ignored, since it would have the linker generate the code with LLVM");
        overrides.push("-fno-lto");
    }
    // The debug information stays in the object.
    overrides.extend(has(|it| it.starts_with("-gsplit-dwarf")).then_some("-gno-split-dwarf"));
    let (before, after) = args.split_at(args.iter().position(|it| it == "--").unwrap_or(args.len()));
    let whole = || {
        let mut command = clang(is_cxx);
        command.args(before).args(&overrides).args(after);
        command
    };
    let (scratch, mut question) = (files::scratch()?, clang(is_cxx));
    question.arg("-###").args(before).args(&overrides).args(after).env("TMPDIR", scratch.path()).stdin(Stdio::null());
    let answer = question.output().map_err(|error| files::cannot_run(&question, &error))?;
    // A job is a line of words in quotes, which may themselves hold line ends.
    let (mut jobs, mut remarks, mut unfinished) = (Vec::new(), Vec::new(), Vec::new());
    for line in answer.stderr.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(b" \"") || !unfinished.is_empty() {
            unfinished.extend(line);
            jobs.extend(files::words(&unfinished).inspect(|_| unfinished.clear()));
        } else if has(|it| it == "-v") && !line.starts_with(b" (in-process)")
            || line.starts_with(b"clang") && !line.starts_with(b"clang version")
        {
            remarks.extend(line);
        }
    }
    if !answer.status.success() || has(|it| it == "-###") || !jobs.iter().any(|job| generates_code(job)) {
        drop(scratch);
        let mut command = whole();
        let error = command.exec();
        return Err(files::cannot_run(&command, &error));
    }
    let (_, mut outcome) = (std::io::stderr().write_all(&remarks), Ok(()));
    // As in clang, one source's errors do not keep the others from being compiled.
    for job in jobs.iter().filter(|job| !job.is_empty()) {
        if has(|it| it == "-v") {
            eprintln!(" \"{}\" {}", job[0].display(), job[1..].join(" ".as_ref()).display());
        }
        let result = match generates_code(job) {
            true => generate(job, fallback),
            false if outcome.is_ok() => files::run(Command::new(&job[0]).args(&job[1..])),
            false => Ok(()),
        };
        if let Err(Failure(status, message)) = result {
            (!message.is_empty()).then(|| eprintln!("{message}"));
            outcome = Err(Failure(status, String::new()));
        }
    }
    outcome
}

fn generate(job: &[OsString], fallback: Fallback) -> Outcome {
    let mut refusal = None;
    let (mut command, mut flags, mut output, mut name) =
        (Command::new(&job[0]), vec!["-O0".to_owned()], None, "".into());
    let mut args = job[1..].iter().peekable();
    while let Some(arg) = args.next() {
        let (text, next) = (arg.to_string_lossy(), args.peek().map(|it| it.to_string_lossy()).unwrap_or_default());
        flags.extend(TRANSLATIONS.iter().find(|it| it.0 == text).map(|it| it.1.into()));
        match &*text {
            "-o" => output = args.next(),
            "-main-file-name" => name = next,
            "-mrelocation-model" => flags.push(format!("-relocation-model={next}")),
            "-O" | "-O2" | "-Os" | "-Oz" | "-Og" | "-Ofast" => flags.push("-O2".into()),
            "-x86-asm-syntax=intel" if !flags.iter().any(|it| it == "-filetype=obj") => flags.push(text.to_string()),
            _ if UNSUPPORTED.split(' ').any(|it| text.starts_with(it)) => {
                refusal = Some(Refusal::of_flag(&text));
            }
            _ => {}
        }
        match &*text {
            "-emit-obj" | "-S" => command.arg("-emit-llvm-bc"),
            "-o" => command.args(["-o", "-"]),
            _ => command.arg(arg),
        };
    }
    let leave_to_llvm = |refusal: Refusal| {
        fallback.permit(&name, &refusal)?;
        files::run(Command::new(&job[0]).args(&job[1..]))
    };
    if let Some(refusal) = refusal {
        return leave_to_llvm(refusal);
    }
    let settings = Settings::parse(&flags)?;
    let path = output.filter(|&it| it != "-").map(Path::new);
    let made = command
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| files::cannot_run(&command, &error))?;
    let result = files::pass_on(made.status).and_then(|()| match settings.try_compile(&made.stdout) {
        Ok(output) => files::write(path, &output),
        Err(error) => Refusal::of_error(&error).map_or_else(|| Err(Failure::of_module(&name, &error)), leave_to_llvm),
    });
    // As in clang, a failure leaves no older output to be taken for the new.
    result.inspect_err(|_| drop(path.filter(|it| it.is_file()).map(std::fs::remove_file)))
}
