//! dagr's description language, which `docs/descriptions.md` explains.
//!
//! Files are parsed into [`syntax`], every family in them is expanded into a [`Model`], and [`generate`] turns the
//! model into the tables that the compiler runs on.

mod evaluate;
pub mod generate;
mod model;
mod syntax;
mod terms;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use model::*;
pub use terms::Terms;

/// A description file.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// The `.dagr` files in a folder and the folders inside it, sorted by name.
    pub fn read_folder(folder: &Path) -> std::io::Result<Vec<Self>> {
        let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        paths.sort();
        let mut sources = Vec::new();
        for path in paths {
            if path.is_dir() {
                sources.extend(Self::read_folder(&path)?);
            } else if path.extension().is_some_and(|extension| extension == "dagr") {
                sources.push(Self { name: path.display().to_string(), text: std::fs::read_to_string(&path)? });
            }
        }
        Ok(sources)
    }
}

/// The names of the folders in one that have descriptions, sorted.
pub fn targets(folder: &Path) -> std::io::Result<Vec<String>> {
    let described = folder.read_dir()?.flatten().filter(|entry| entry.path().join("descriptions").is_dir());
    let mut names: Vec<_> = described.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    Ok(names)
}

/// A line of a description file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub place: Place,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! fail {
    ($place:expr, $($message:tt)*) => {
        return Err($crate::Error { place: $place.clone(), message: format!($($message)*) })
    };
}
pub(crate) use fail;
