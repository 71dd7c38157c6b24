//! The entries of a compilation database that `-MJ` asks for. They must describe the user's command, and not dagr's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::driver::Driver;
use crate::{Outcome, files};

pub struct Database {
    scratch: tempfile::TempDir,
    destination: PathBuf,
}

impl Database {
    /// `None` if the user wants none.
    pub fn new(driver: &Driver) -> Outcome<Option<Self>> {
        let Some(destination) = driver.line.value("-MJ") else { return Ok(None) };
        Ok(Some(Self { scratch: files::scratch()?, destination: destination.into() }))
    }

    fn draft(&self) -> PathBuf {
        self.scratch.path().join("entries.json")
    }

    /// These have clang write a draft. An entry leaves out `-M` options, so they do not show in it.
    pub fn options(&self) -> [OsString; 2] {
        ["-MJ".into(), self.draft().into()]
    }

    /// Writes the entries without the options that dagr added, and with the user's output in place of dagr's.
    pub fn finish(&self, driver: &Driver, added: &[&str], outputs: Option<(&Path, &Path)>) -> Outcome {
        // There is no draft if the driver stopped at an error.
        let Ok(draft) = std::fs::read(self.draft()) else { return Ok(()) };
        let added: String = driver.overrides.iter().chain(added).map(|option| format!(", \"{option}\"")).collect();
        let mut text = String::from_utf8_lossy(&draft).replace(&added, "");
        if let Some((ours, users)) = outputs {
            let json = |path: &Path| serde_json::Value::from(path.to_string_lossy()).to_string();
            for key in ["\"output\": ", "\"-o\", "] {
                text = text.replace(&format!("{key}{}", json(ours)), &format!("{key}{}", json(users)));
            }
        }
        files::write(Some(&*self.destination).filter(|path| path.as_os_str() != "-"), text.as_bytes())
    }
}
