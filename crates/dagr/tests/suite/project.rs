//! A project in a temporary folder, in which the tests of `dagr cc` and `dagr cargo` run lines of shell.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Outcome;
use crate::tools::{dagr_path, succeed, tests_folder, text};

/// A copy of a folder of `tests/projects`, with dagr's names on its path.
pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(name: &str) -> Outcome<Self> {
        let project = Self(tempfile::tempdir()?);
        succeed(
            Command::new("cp")
                .arg("-r")
                .arg(tests_folder().join("projects").join(name).join("."))
                .arg(project.0.path()),
        )?;
        fs::create_dir(project.at("bin"))?;
        for name in ["bin/dagr", "bin/dagr-cc", "bin/dagr-c++"] {
            std::os::unix::fs::symlink(dagr_path(), project.at(name))?;
        }
        Ok(project)
    }

    pub fn at(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-ec", line]).current_dir(&self.0);
        for of_our_own_build in ["CARGO_TARGET_DIR", "CARGO_MAKEFLAGS", "CARGO_INCREMENTAL", "CARGO_PROFILE_DEV_DEBUG"]
        {
            command.env_remove(of_our_own_build);
        }
        command.env("PATH", format!("{}:{}", self.at("bin").display(), env::var("PATH").unwrap_or_default()));
        command.env("DAGR_FALLBACK", "never");
        command
    }

    /// All that a line of shell prints.
    pub fn run(&self, line: &str) -> Outcome<String> {
        succeed(&mut self.command(line)).map(|output| text(&output.stdout) + &text(&output.stderr))
    }

    pub fn is_made_by_dagr(&self, file: &str) -> Outcome<bool> {
        Ok(self.run(&format!("readelf -p .comment {file}"))?.contains("dagr "))
    }
}
