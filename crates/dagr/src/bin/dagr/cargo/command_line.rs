//! Cargo's command line: which words are its subcommand and its options, and which belong to another program.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use super::config::Config;
use crate::matches_any;

/// Cargo's own subcommands, which no alias can replace.
const COMPILING: &str = "bench build check doc fix install package publish run rustc rustdoc test";
const NOT_COMPILING: &str = "add clean config fetch generate-lockfile help info init locate-project login logout \
    metadata new owner pkgid read-manifest remove report search tree uninstall update vendor verify-project version yank";

/// The options of Cargo itself and of `cargo run` whose value may be the next word.
const VALUED: &str = "--color --config --explain -C -Z -p --package --bin --example -F --features -j --jobs --profile \
    --target --target-dir --manifest-path --lockfile-path --message-format";

/// A longer chain of aliases goes round in a circle, which Cargo reports.
const MAX_ALIASES: usize = 32;

pub struct CommandLine(Vec<OsString>);

impl CommandLine {
    pub fn new(words: &[OsString]) -> Self {
        Self(words.to_vec())
    }

    pub fn words(&self) -> &[OsString] {
        &self.0
    }

    pub fn names_toolchain(&self) -> bool {
        self.0.first().is_some_and(|word| word.as_bytes().starts_with(b"+"))
    }

    /// It is empty if there is none.
    pub fn subcommand(&self) -> &str {
        self.subcommand_index().and_then(|index| self.0[index].to_str()).unwrap_or_default()
    }

    pub fn may_compile(&self) -> bool {
        !matches!(self.subcommand(), "" | "fmt") && !matches_any(NOT_COMPILING, self.subcommand())
    }

    /// An alias may hold options that matter here, or a `--` that gives the rest to a program.
    pub fn expand_aliases(&mut self, config: &Config) {
        for _ in 0..MAX_ALIASES {
            let Some(index) = self.subcommand_index() else { return };
            if matches_any(COMPILING, self.subcommand()) || matches_any(NOT_COMPILING, self.subcommand()) {
                return;
            }
            let Some(words) = config.alias(self.subcommand()) else { return };
            self.0.splice(index..=index, words.into_iter().map(OsString::from));
        }
    }

    pub fn values(&self, option: &str) -> Vec<OsString> {
        self.find(option).into_iter().map(|(_, value)| value).collect()
    }

    /// Removes an option, and gives its value.
    pub fn take(&mut self, option: &str) -> Option<OsString> {
        let (range, value) = self.find(option).pop()?;
        self.0.drain(range);
        Some(value)
    }

    /// `--config` outranks the environment, so only a later `--config` is sure to override it.
    pub fn override_config(&mut self, key: &str, value: &str) {
        if let Some((last, _)) = self.find("--config").pop() {
            // A string of JSON is one of TOML too.
            self.0.insert(last.end, format!("--config={key}={}", serde_json::Value::from(value)).into());
        }
    }

    fn subcommand_index(&self) -> Option<usize> {
        self.first_operand(usize::from(self.names_toolchain()))
    }

    /// The first word from `index` on that is neither an option nor an option's value.
    fn first_operand(&self, mut index: usize) -> Option<usize> {
        loop {
            let word = self.0.get(index)?.to_string_lossy();
            if !word.starts_with('-') {
                return Some(index);
            }
            // Short options may be joined, as in `-qp NAME`.
            let switches = word.trim_start_matches(['-', 'q', 'v', 'r']);
            let has_value =
                matches_any(VALUED, &word) || !word.starts_with("--") && matches_any(VALUED, &format!("-{switches}"));
            index += 1 + usize::from(has_value);
        }
    }

    /// How many of the words are for Cargo. `cargo run` gives the program all from the first operand on.
    fn own_length(&self) -> usize {
        let end = self.0.iter().position(|word| word == "--").unwrap_or(self.0.len());
        match self.subcommand_index() {
            Some(index) if matches!(self.subcommand(), "run" | "r") => {
                self.first_operand(index + 1).map_or(end, |operand| operand.min(end))
            }
            _ => end,
        }
    }

    /// The words and the value of each use of an option, which is written as one word or as two.
    fn find(&self, option: &str) -> Vec<(Range<usize>, OsString)> {
        let own = &self.0[..self.own_length()];
        let mut found = Vec::new();
        for (index, word) in own.iter().enumerate() {
            match (word.as_bytes().strip_prefix(option.as_bytes()), own.get(index + 1)) {
                (Some([]), Some(value)) => found.push((index..index + 2, value.clone())),
                (Some([b'=', value @ ..]), _) => found.push((index..index + 1, OsStr::from_bytes(value).into())),
                _ => {}
            }
        }
        found
    }
}
