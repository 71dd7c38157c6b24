//! Finds and reads description files.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// A description file.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads the `.dagr` files in a folder and in the folders inside it, in the order of their names.
    pub fn read_folder(folder: &Path) -> io::Result<Vec<Self>> {
        let mut sources = Vec::new();
        for path in sorted_entries(folder)? {
            if path.is_dir() {
                sources.extend(Self::read_folder(&path)?);
            } else if path.extension().is_some_and(|extension| extension == "dagr") {
                sources.push(Self { name: path.display().to_string(), text: fs::read_to_string(&path)? });
            }
        }
        Ok(sources)
    }
}

/// Lists the targets in a folder, in the order of their names. A target is a subfolder that has `descriptions`.
pub fn targets(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for path in sorted_entries(folder)? {
        if path.join("descriptions").is_dir()
            && let Some(name) = path.file_name()
        {
            names.push(name.to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}
