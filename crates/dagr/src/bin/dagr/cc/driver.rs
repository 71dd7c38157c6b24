//! clang's driver, with the user's command.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::command_line::CommandLine;
use crate::fallback::Fallback;
use crate::optimizer::Optimizer;
use crate::{Failure, Outcome, files};

pub struct Driver {
    pub line: CommandLine,
    pub fallback: Fallback,
    pub optimizer: Optimizer,
    /// Options that undo some of the user's.
    pub overrides: &'static [&'static str],
    program: OsString,
    is_cxx: bool,
    /// A copy of a source on the standard input, which the front end may have to read more than once.
    standard_input: Option<File>,
}

impl Driver {
    pub fn new(line: CommandLine, is_cxx: bool, fallback: Fallback, optimizer: Optimizer) -> Self {
        let program = env::var_os("DAGR_CLANG").or_else(|| find_on_path("clang-22")).unwrap_or("clang".into());
        Self { line, fallback, optimizer, overrides: &[], program, is_cxx, standard_input: None }
    }

    pub fn keep_standard_input(&mut self) -> Outcome {
        if self.line.inputs.iter().any(|(path, _)| is_standard_input(path)) {
            let copy = tempfile::tempfile().and_then(|mut file| io::copy(&mut io::stdin(), &mut file).map(|_| file));
            let copy = copy.map_err(|error| Failure::new(format_args!("cannot copy the standard input: {error}")))?;
            self.standard_input = Some(copy);
        }
        Ok(())
    }

    /// The user's command, with more options that take precedence.
    pub fn command(&self, added: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.program);
        if self.is_cxx {
            command.arg("--driver-mode=g++");
        }
        command.args(&self.line.before_dashes).args(self.overrides).args(added).args(&self.line.from_dashes);
        command
    }

    pub fn users_command(&self) -> Command {
        self.command(&[""; 0])
    }

    /// Returns only if it fails.
    pub fn become_clang(&self) -> Outcome {
        let mut command = self.users_command();
        let error = command.stdin(self.input()?).exec();
        Err(files::cannot_run(&command, &error))
    }

    /// Runs clang or one of its jobs.
    pub fn run(&self, command: &mut Command) -> Outcome {
        files::run(command.stdin(self.input()?))
    }

    /// The same, but takes what it prints, unless the command says where that goes.
    pub fn capture(&self, command: &mut Command) -> Outcome<Output> {
        command.stdin(self.input()?).output().map_err(|error| files::cannot_run(command, &error))
    }

    /// The same for the driver, which then logs each job on the standard output before it runs it.
    pub fn capture_with_log(&self, command: &mut Command) -> Outcome<Output> {
        // To its standard error, clang would write the log with a system call for each byte.
        self.capture(command.env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", "-"))
    }

    fn input(&self) -> Outcome<Stdio> {
        let Some(mut file) = self.standard_input.as_ref() else { return Ok(Stdio::inherit()) };
        let rewound = file.rewind().and_then(|()| file.try_clone());
        Ok(rewound.map_err(|error| Failure::new(format_args!("cannot read the standard input again: {error}")))?.into())
    }

    /// Whether clang would choose colours by itself, if it could see dagr's standard error in place of a pipe.
    pub fn misses_colours(&self) -> bool {
        let choice =
            self.line.last("-fcolor-diagnostics -fno-color-diagnostics -fdiagnostics-color* -fno-diagnostics-color");
        choice.is_none_or(|flag| flag.name.ends_with("=auto"))
            && io::stderr().is_terminal()
            && env::var_os("TERM").is_some_and(|terminal| terminal != "dumb")
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].iter().any(|name| path.as_os_str() == *name)
}

/// A pipe other than the standard input, of which there is a copy, would be empty the second time.
pub fn can_be_reread(path: &Path) -> bool {
    is_standard_input(path) || !path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

fn find_on_path(name: &str) -> Option<OsString> {
    let found = env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.map(PathBuf::into_os_string)
}
