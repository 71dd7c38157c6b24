//! Objects that are compiled now and added later.
//!
//! Such an object is ELF, followed by a trailer of four little-endian words: a hash that stands for the version of dagr
//! and for the host, the features that the code may use, a checksum of all before it, and a mark.

use dagr_jit::Placement;
use dagr_machine::Features;
use xxhash_rust::xxh3::xxh3_64;

use super::{Jit, Loaded};
use crate::{Error, Module, Result};

const MARK: [u8; 8] = *b"dagr-jit";

/// The features are bits, whose meanings may change with any build.
fn version_hash() -> u64 {
    let features = dagr_targets::host().isa.facts().isa.features.iter().map(|(name, ..)| *name);
    xxh3_64(String::from_iter([env!("CARGO_PKG_VERSION"), dagr_targets::HOST].into_iter().chain(features)).as_bytes())
}

fn split_word(bytes: &[u8]) -> Option<(&[u8], u64)> {
    bytes.split_last_chunk().map(|(rest, word)| (rest, u64::from_le_bytes(*word)))
}

/// The object, the version's hash and the features, unless it is damaged.
fn unpack(stored: &[u8]) -> Option<(&[u8], u64, Features)> {
    let (checked, checksum) = split_word(stored.strip_suffix(&MARK)?)?;
    let (rest, features) = split_word(checked)?;
    let (object, version) = split_word(rest)?;
    (xxh3_64(checked) == checksum).then_some((object, version, Features(features)))
}

impl Jit {
    /// Compiles a module for [`add_object`](Self::add_object), which another process may call. It is an ELF object.
    pub fn compile(&self, module: &Module) -> Result<Vec<u8>> {
        let mut stored = self.compile_for_memory(module)?;
        stored.extend(version_hash().to_le_bytes());
        stored.extend(self.compiler.features()?.0.to_le_bytes());
        stored.extend(xxh3_64(&stored).to_le_bytes());
        stored.extend(MARK);
        Ok(stored)
    }

    /// As [`add`](Self::add), for what [`compile`](Self::compile) gave.
    ///
    /// It is an error if that is damaged, is from another version of dagr, or may use a feature that this JIT's
    /// processor lacks. A cache should then compile the module again.
    ///
    /// # Safety
    /// As for `add`. The checksum finds accidents, and not forgeries.
    pub unsafe fn add_object(&self, stored: &[u8]) -> Result<Loaded> {
        let Some((object, version, features)) = unpack(stored) else {
            return Err(Error::new("the object is damaged, or was not compiled by a JIT"));
        };
        if version != version_hash() {
            return Err(Error::new("the object is from another version of dagr, or for another kind of host"));
        }
        if !self.compiler.features()?.includes(features) {
            return Err(Error::new("the object is for a processor with features that this JIT's lacks"));
        }
        // SAFETY: it is what dagr has made for this host, and the caller vouches for its code.
        Ok(unsafe { self.start(self.load(object.to_vec(), Placement::Shared)?) })
    }
}
