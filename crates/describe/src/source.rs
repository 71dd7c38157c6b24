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

    /// Reads the descriptions of one of the [`targets`] in a folder: those that it shares, and then its own.
    pub fn read_target(folder: &Path, name: &str) -> io::Result<Vec<Self>> {
        let Some(target) = find_targets(folder)?.into_iter().find(|target| target.name == name) else {
            return Err(io::Error::new(io::ErrorKind::NotFound, format!("there is no target `{name}`")));
        };
        let mut sources = Vec::new();
        for folder in &target.descriptions {
            sources.extend(Self::read_folder(folder)?);
        }
        Ok(sources)
    }
}

struct TargetFolders {
    name: String,
    /// The outermost first.
    descriptions: Vec<PathBuf>,
}

/// Lists the targets in a folder, in the order of their paths.
///
/// A target is a subfolder that has `descriptions`. If that has such subfolders itself, those are the targets, and they
/// share its descriptions.
pub fn targets(folder: &Path) -> io::Result<Vec<String>> {
    Ok(find_targets(folder)?.into_iter().map(|target| target.name).collect())
}

fn find_targets(folder: &Path) -> io::Result<Vec<TargetFolders>> {
    let mut targets = Vec::new();
    for path in sorted_entries(folder)? {
        let descriptions = path.join("descriptions");
        if !descriptions.is_dir() {
            continue;
        }
        let mut members = find_targets(&path)?;
        if members.is_empty() {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            members.push(TargetFolders { name, descriptions: Vec::new() });
        }
        for mut member in members {
            member.descriptions.insert(0, descriptions.clone());
            targets.push(member);
        }
    }
    Ok(targets)
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}
