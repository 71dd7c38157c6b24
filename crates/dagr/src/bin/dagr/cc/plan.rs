//! Asks clang's driver for its jobs, and runs them, with dagr generating the code.

use std::env;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::database::Database;
use super::driver::Driver;
use super::generate::Generator;
use super::job::{Job, LOG_HEADING};
use crate::{Failure, Outcome, files};

/// Longer arguments go in a response file. Linux takes 128 KiB at the least.
const MAX_COMMAND_BYTES: usize = 100 << 10;

pub fn run(driver: &Driver) -> Outcome {
    let scratch = files::scratch()?;
    let database = Database::new(driver)?;
    let ask = |question: &str| {
        let mut args = vec![OsString::from(question)];
        args.extend(database.iter().flat_map(Database::options));
        driver.capture_with_log(driver.command(&args).env("TMPDIR", scratch.path()))
    };
    let mut question = "-fdriver-only";
    let mut answer = ask(question)?;
    if !answer.status.success() && String::from_utf8_lossy(&answer.stderr).contains(question) {
        // clang 14 has only this, which is slower and writes no database. It prints the jobs after its version.
        question = "-###";
        answer = ask(question)?;
        answer.stdout = std::mem::take(&mut answer.stderr);
    }
    let mut jobs: Vec<_> = std::iter::from_fn(|| Job::take_first(&mut answer.stdout)).collect();
    if !answer.status.success() {
        files::forward(&[answer.stdout, answer.stderr].concat());
        return files::pass_on(answer.status);
    }
    if !jobs.iter().any(Job::generates_code) {
        drop((scratch, database));
        return driver.become_clang();
    }
    files::forward(&answer.stderr);
    if let Some(database) = database {
        database.finish(driver, &[question], None)?;
    }
    if let Some(folder) = driver.line.value("-working-directory") {
        env::set_current_dir(folder)
            .map_err(|error| Failure::new(format_args!("cannot enter {}: {error}", folder.display())))?;
    }
    for job in jobs.iter_mut().filter(|job| job.is_front_end()) {
        remove_from_recorded_command(job, question);
        if driver.misses_colours() {
            job.args.insert(1, "-fcolor-diagnostics".into());
        }
    }
    run_jobs(driver, &jobs, scratch.path())
}

/// With `-grecord-command-line` and the like, the object holds the driver's command.
fn remove_from_recorded_command(job: &mut Job, question: &str) {
    for index in 1..job.args.len() {
        if (job.args[index - 1] == "-dwarf-debug-flags" || job.args[index - 1] == "-record-command-line")
            && let Some(recorded) = job.args[index].to_str()
        {
            job.args[index] = recorded.replace(&format!(" {question}"), "").into();
        }
    }
}

/// As in clang, a failure stops only the jobs that need what the failed one would have made.
fn run_jobs(driver: &Driver, jobs: &[Job], scratch: &Path) -> Outcome {
    let mut outcome = Ok(());
    let mut missing: Vec<&Path> = Vec::new();
    for job in jobs {
        if job.args.iter().any(|arg| missing.contains(&Path::new(arg))) {
            missing.extend(job.output());
            continue;
        }
        log(driver, job)?;
        let result = if job.generates_code() {
            Generator { driver, job }.generate(None, job.command())
        } else {
            run_other(driver, job, scratch)
        };
        if let Err(Failure(status, message)) = result {
            if !message.is_empty() {
                eprintln!("{message}");
            }
            missing.extend(job.output());
            outcome = outcome.and(Err(Failure(status, String::new())));
        }
    }
    outcome
}

/// Shows a job as the driver would.
fn log(driver: &Driver, job: &Job) -> Outcome {
    let line = || Job::quote([&job.program].into_iter().chain(&job.args));
    if env::var_os("CC_PRINT_OPTIONS").is_some() {
        let entry = [LOG_HEADING, &line()].concat();
        match env::var_os("CC_PRINT_OPTIONS_FILE") {
            Some(path) => {
                let file = OpenOptions::new().append(true).create(true).open(&path);
                file.and_then(|mut file| file.write_all(&entry))
                    .map_err(|error| Failure::new(format_args!("cannot write {}: {error}", path.display())))?;
            }
            None => files::forward(&entry),
        }
    } else if driver.line.has("-v") {
        // CMake finds the implicit libraries here, and takes a quote for a part of the argument.
        let is_plain = |arg: &OsString| !arg.as_bytes().iter().any(|byte| b" \"\\$".contains(byte));
        let mut text = Job::quote([&job.program]);
        for arg in &job.args {
            text.pop();
            text.extend(if is_plain(arg) { [b" ", arg.as_bytes(), b"\n"].concat() } else { Job::quote([arg]) });
        }
        files::forward(&text);
    }
    Ok(())
}

fn run_other(driver: &Driver, job: &Job, scratch: &Path) -> Outcome {
    let mut command = job.command();
    if job.args.iter().map(|arg| arg.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES {
        let path = scratch.join("arguments");
        files::write(Some(&path), &Job::quote(&job.args))?;
        command = Command::new(&job.program);
        command.arg([OsString::from("@"), path.into()].join("".as_ref()));
    }
    let Err(Failure(status, message)) = driver.run(&mut command) else { return Ok(()) };
    if let Some(output) = job.output().filter(|path| path.is_file()) {
        let _ = fs::remove_file(output);
    }
    let is_clang = job.args.first().is_some_and(|arg| arg.as_bytes().starts_with(b"-cc1"));
    if is_clang || !message.is_empty() {
        return Err(Failure(status, message));
    }
    let tool = if Path::new(&job.program).file_name().is_some_and(|name| name.as_bytes().ends_with(b"as")) {
        "assembler"
    } else {
        "linker"
    };
    Err(Failure::new(format_args!("{tool} command failed with exit code {status} (use -v to see invocation)")))
}
