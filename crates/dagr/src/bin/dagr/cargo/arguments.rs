//! The command line of rustc or rustdoc, in a form that can be queried and changed.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::{Outcome, files};

/// The options with a value that dagr looks at.
const FLAGS: [&str; 9] =
    ["-C", "--codegen", "-Z", "-o", "--emit", "--out-dir", "--crate-name", "--crate-type", "--target"];

struct Argument {
    /// Such as `--emit` or `-Copt-level`, however it was spelt. For any other word, the word itself.
    name: String,
    value: String,
    words: Vec<OsString>,
}

pub struct Arguments {
    /// Any wrappers, and the program.
    pub program: Vec<OsString>,
    list: Vec<Argument>,
}

impl Arguments {
    /// Reads each `@file`, which has an argument on each line.
    pub fn parse(program: OsString, args: &[OsString]) -> Outcome<Self> {
        let is_option = |word: &OsString| matches!(word.as_bytes(), [b'-' | b'@', ..]);
        let (wrapped, args) = args.split_at(args.iter().position(is_option).unwrap_or(args.len()));
        let mut words = Vec::new();
        for arg in args {
            match arg.as_bytes().strip_prefix(b"@") {
                Some(path) => {
                    let text = files::read(Some(OsStr::from_bytes(path).as_ref()))?;
                    words.extend(String::from_utf8_lossy(&text).lines().map(OsString::from));
                }
                None => words.push(arg.clone()),
            }
        }
        let mut arguments = Self { program: [&[program], wrapped].concat(), list: Vec::new() };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            arguments.list.push(Argument::parse(word, &mut words));
        }
        Ok(arguments)
    }

    /// Each name and its value, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.list.iter().map(|argument| (argument.name.as_str(), argument.value.as_str()))
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(other, _)| *other == name).map(|(_, value)| value)
    }

    pub fn last(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The entries of an option that takes a list with commas, and may be repeated.
    pub fn listed(&self, name: &str) -> impl Iterator<Item = &str> {
        self.values(name).flat_map(|list| list.split(','))
    }

    /// The state of a switch, if it is given.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.last(name).map(is_on)
    }

    pub fn push(&mut self, word: &str) {
        self.list.push(Argument::parse(word.into(), &mut std::iter::empty()));
    }

    pub fn remove(&mut self, name: &str) {
        self.list.retain(|argument| argument.name != name);
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.push(&format!("{name}={value}"));
    }

    /// `-Clto=off` stays, since it asks for less than the default.
    pub fn remove_lto(&mut self) {
        self.list.retain(|argument| argument.name != "-Clto" || !is_on(&argument.value));
        self.remove("-Clinker-plugin-lto");
    }

    /// Runs the program. Arguments that are too long for a command line go in a file.
    pub fn run(&self, prepare: impl Fn(&mut Command)) -> Outcome {
        let start = || {
            let mut command = Command::new(&self.program[0]);
            prepare(command.args(&self.program[1..]));
            command
        };
        let words: Vec<_> = self.list.iter().flat_map(|argument| &argument.words).map(OsString::as_os_str).collect();
        let mut command = start();
        match command.args(&words).status() {
            Ok(status) => files::pass_on(status),
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
                let scratch = files::scratch()?;
                let path = scratch.path().join("arguments");
                files::write(Some(&path), words.join("\n".as_ref()).as_bytes())?;
                files::run(start().arg(format!("@{}", path.display())))
            }
            Err(error) => Err(files::cannot_run(&command, &error)),
        }
    }
}

impl Argument {
    fn parse(word: OsString, rest: &mut impl Iterator<Item = OsString>) -> Self {
        let text = word.to_string_lossy().into_owned();
        let mut words = vec![word];
        for flag in FLAGS {
            let value = match text.strip_prefix(flag) {
                Some("") => {
                    let Some(next) = rest.next() else { break };
                    let value = next.to_string_lossy().into_owned();
                    words.push(next);
                    value
                }
                Some(attached) if !flag.starts_with("--") => attached.to_owned(),
                Some(attached) if attached.starts_with('=') => attached[1..].to_owned(),
                _ => continue,
            };
            let group = match flag {
                "-C" | "--codegen" => "-C",
                "-Z" => "-Z",
                _ => return Self { name: flag.into(), value, words },
            };
            let (name, value) = value.split_once('=').unwrap_or((&value, ""));
            return Self { name: format!("{group}{}", name.replace('_', "-")), value: value.into(), words };
        }
        match text.as_str() {
            "-O" => Self { name: "-Copt-level".into(), value: "3".into(), words },
            "-g" => Self { name: "-Cdebuginfo".into(), value: "2".into(), words },
            _ => Self { name: text, value: String::new(), words },
        }
    }
}

fn is_on(value: &str) -> bool {
    !matches!(value, "n" | "no" | "off" | "false")
}
