//! Keeps compiled code between builds, so that an edit costs only the codegen units that it changes.
//!
//! The cache is rustc's own incremental one. rustc saves each unit's output there under a fingerprint of its contents
//! and options, reuses the file without reading it, and deletes it when it is out of date. dagr replaces the saved
//! bitcode with the object, so an unchanged unit costs what it does with LLVM. Each file is replaced by a rename, and
//! bitcode is as valid there as an object: if a build is killed first, the next one compiles it.
//!
//! A unit that dagr refuses stays bitcode there, so that each build that uses it says so. LLVM's object for it is kept
//! in the [`Store`] instead.
//!
//! ```text
//! incremental/CRATE-dagr-VARIANT/KEY/     KEY stands for the build of dagr and its options; other keys are deleted
//!     rustc/                              rustc's cache
//!     current/                            the store: this build's objects, by the hash of their bitcode
//!     previous/                           those of earlier builds, until this one succeeds
//! ```

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, process};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::arguments::Arguments;
use super::{BUILD, cannot, entries};
use crate::{Outcome, files};

/// A folder for one run of rustc, which outlasts it if the build is incremental.
pub enum Cache {
    Temporary(tempfile::TempDir),
    Incremental {
        folder: PathBuf,
        /// Cargo runs one build at a time, but its children live on if it is killed.
        _lock: File,
    },
}

impl Cache {
    /// Gives rustc an incremental cache that only this build of dagr writes to, with these flags.
    pub fn open(arguments: &mut Arguments, name: &str, flags: &[String]) -> Outcome<Self> {
        let Some(root) = arguments.last("-Cincremental") else { return files::scratch().map(Self::Temporary) };
        let variant = xxh3_64(Vec::from_iter(arguments.values("-Cmetadata")).join(" ").as_bytes());
        let key = xxh3_64(format!("{} {}", env::var(BUILD).unwrap_or_default(), flags.join(" ")).as_bytes());
        // `cargo clean -p` removes the folders whose names start so.
        let outer = Path::new(root).join(format!("{name}-dagr-{variant:016x}"));
        let folder = outer.join(format!("{key:016x}"));
        let prepare = || {
            fs::create_dir_all(&folder)?;
            let lock = File::open(&outer)?;
            // Some network file systems have no locks.
            _ = lock.lock();
            for other in entries(&outer).iter().filter(|&other| *other != folder) {
                fs::remove_dir_all(other)?;
            }
            let store = Store::new(&folder);
            fs::create_dir_all(&store.previous)?;
            for path in entries(&store.current) {
                fs::rename(&path, store.previous.join(path.file_name().unwrap_or_default()))?;
            }
            io::Result::Ok(lock)
        };
        let lock = prepare().map_err(cannot("write in", &outer))?;
        arguments.set("-Cincremental", &folder.join("rustc").to_string_lossy());
        Ok(Self::Incremental { folder, _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        match self {
            Self::Temporary(scratch) => scratch.path(),
            Self::Incremental { folder, .. } => folder,
        }
    }

    pub fn is_incremental(&self) -> bool {
        matches!(self, Self::Incremental { .. })
    }

    /// If the build has succeeded, moves its objects into rustc's cache, and deletes what it did not use.
    pub fn close(self, has_succeeded: bool) -> Outcome {
        let Self::Incremental { folder, .. } = &self else { return Ok(()) };
        let store = Store::new(folder);
        if store.bypass_mark().exists() {
            // rustc would reuse LLVM's objects even after the crate had lost its attribute.
            return fs::remove_dir_all(folder).map_err(cannot("remove", folder));
        }
        if !has_succeeded {
            return Ok(());
        }
        // rustc has a folder for the crate, and in that one for each recent run.
        let runs = entries(&folder.join("rustc")).into_iter().flat_map(|outer| entries(&outer));
        for saved in runs.flat_map(|run| entries(&run)) {
            if saved.extension().is_some_and(|extension| extension == "o")
                && let Some(bitcode) = read_if_bitcode(&saved)?
                && let entry = store.entry(&bitcode)
                && entry.object.exists()
                && !entry.refusal.exists()
            {
                entry.install(&saved)?;
            }
        }
        for path in entries(&store.current) {
            if !path.with_extension(REFUSAL).exists() {
                fs::remove_file(&path).map_err(cannot("remove", &path))?;
            }
        }
        fs::remove_dir_all(&store.previous).map_err(cannot("remove", &store.previous))
    }
}

const REFUSAL: &str = "refusal";

/// The objects of a crate's units, by content. The wrapper and the stand-in for the linker share it, so a unit is
/// compiled once however many outputs it is in.
pub struct Store {
    current: PathBuf,
    previous: PathBuf,
}

pub struct Entry {
    pub object: PathBuf,
    /// If this file exists, the object is LLVM's, and the file says why. It is written first.
    pub refusal: PathBuf,
}

impl Store {
    pub fn new(folder: &Path) -> Self {
        Self { current: folder.join("current"), previous: folder.join("previous") }
    }

    pub fn create(&self) -> Outcome {
        fs::create_dir_all(&self.current).map_err(cannot("write", &self.current))
    }

    /// Its files need not exist.
    pub fn entry(&self, bitcode: &[u8]) -> Entry {
        let object = self.current.join(format!("{:032x}.o", xxh3_128(bitcode)));
        Entry { refusal: object.with_extension(REFUSAL), object }
    }

    /// Takes over an earlier build's object from LLVM, and tells whether there was one.
    pub fn revive(&self, entry: &Entry) -> bool {
        let take = |path: &Path| fs::rename(self.previous.join(path.file_name().unwrap_or_default()), path).is_ok();
        take(&entry.refusal) && take(&entry.object)
    }

    /// Why each unit of this build that LLVM compiled was refused.
    pub fn refusals(&self) -> Vec<String> {
        let mut paths = entries(&self.current);
        paths.retain(|path| path.extension().is_some_and(|extension| extension == REFUSAL));
        paths.iter().filter_map(|path| fs::read_to_string(path).ok()).collect()
    }

    /// This file exists if rustc has generated the crate's code itself.
    pub fn bypass_mark(&self) -> PathBuf {
        self.current.join("bypassed")
    }

    /// Where the stand-in for the linker leaves its warnings, since rustc hides what a linker prints.
    pub fn warnings(&self) -> PathBuf {
        self.current.join("warnings")
    }
}

impl Entry {
    /// Replaces the name, and not the file, which may have other names in rustc's cache.
    pub fn install(&self, path: &Path) -> Outcome {
        let partial = path.with_added_extension(process::id().to_string());
        _ = fs::remove_file(&partial);
        if fs::hard_link(&self.object, &partial).is_err() {
            fs::copy(&self.object, &partial).map_err(cannot("write", path))?;
        }
        fs::rename(&partial, path).map_err(cannot("write", path))
    }
}

/// Of any other file, only the first bytes are read.
pub fn read_if_bitcode(path: &Path) -> Outcome<Option<Vec<u8>>> {
    let read = || {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(4).read_to_end(&mut bytes)?;
        if !dagr_ir::is_bitcode(&bytes) {
            return Ok(None);
        }
        file.read_to_end(&mut bytes)?;
        io::Result::Ok(Some(bytes))
    };
    read().map_err(cannot("read", path))
}
