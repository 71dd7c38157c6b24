//! Reads the user's arguments far enough to choose a route. Where it is unsure, it chooses to ask clang.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{matches_any, split_line};

/// The options whose value may be the next argument. The value of one that is missing here is taken for an input.
const SEPARATE: &str = "-o -x -D -U -I -L -l -B -F -T -e -u -z -MF -MT -MQ -MJ -include -include-pch -imacros -isystem \
    -isystem-after -iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -imultilib \
    -iframework -cxx-isystem -stdlib++-isystem -ivfsoverlay -vfsoverlay -target -arch -mllvm -mthread-model -meabi \
    -Xclang -Xlinker -Xassembler -Xpreprocessor -Xanalyzer -Xclangas -Xarch_* -Xcuda-* -Xopenmp-target* \
    -Xoffload-linker* -rpath -dumpdir -resource-dir -working-directory -dependency-file -fdebug-compilation-dir \
    -gen-cdb-fragment-path -serialize-diagnostics --serialize-diagnostics --param --sysroot --config --std --stdlib \
    --rtlib --include --define-macro --undefine-macro --include-directory --library-directory --for-linker";

/// Other spellings of the options that this module's users look for.
const ALIASES: [(&str, &str); 10] = [
    ("--output", "-o"),
    ("--language", "-x"),
    ("--target", "-target"),
    ("--compile", "-c"),
    ("--assemble", "-S"),
    ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"),
    ("--verbose", "-v"),
    ("--dependencies", "-M"),
    ("--user-dependencies", "-MM"),
];

/// With these, clang stops before it generates code.
const STOPS_EARLY: &str = "-E --preprocess -M -MM -fsyntax-only --precompile --analyze -emit-ast -emit-llvm -### \
    -fdriver-only --version --help -help";

/// What clang takes a file for, by its extension or by `-x`.
const SOURCE_EXTENSIONS: &str = "c i C cc CC cp cpp CPP cxx CXX c++ C++ ii m mi M mm mii ll bc";
const SOURCE_LANGUAGES: &str = "c c++ cpp-output c++-cpp-output objective-c objective-c++ ir";
const CODELESS_EXTENSIONS: &str = "s S asm h H hh hpp hxx";
const CODELESS_LANGUAGES: &str = "assembler assembler-with-cpp c-header c++-header";
const LINKED_EXTENSIONS: &str = "o a so lo obj os rlib ld lds";

/// A longer chain of response files goes round in a circle, which clang reports.
const MAX_NESTING: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputKind {
    /// One job of the front end makes an object of it.
    Source,
    /// Assembly or a header, which has a job that generates no code.
    Codeless,
    Linked,
    Unknown,
}

pub struct Flag {
    /// With any value that was attached, unless [`split_attached`] knows the option.
    pub name: String,
    pub value: Option<OsString>,
}

#[derive(Default)]
pub struct CommandLine {
    /// What clang is given. More options can go between the two.
    pub before_dashes: Vec<OsString>,
    pub from_dashes: Vec<OsString>,
    pub flags: Vec<Flag>,
    pub inputs: Vec<(PathBuf, InputKind)>,
    /// The last option has no value, which clang reports.
    is_incomplete: bool,
}

impl CommandLine {
    pub fn parse(given: &[OsString]) -> Self {
        let mut expanded = Vec::new();
        let can_be_reread = expand(given, 0, &mut expanded);
        let mut line = Self::default();
        let mut language = None;
        let mut args = expanded.iter();
        while let Some(arg) = args.next() {
            match arg.as_bytes() {
                b"--" => {
                    line.from_dashes = [arg].into_iter().chain(args.clone()).cloned().collect();
                    line.inputs.extend(args.by_ref().map(|arg| input(arg, language.as_deref())));
                }
                [b'-', _, ..] => {
                    let flag = line.read_flag(arg, &mut args);
                    if flag.name == "-x" {
                        language = flag.value.clone().filter(|name| name != "none");
                    }
                    line.add_flag(flag);
                }
                [] => {}
                _ => line.inputs.push(input(arg, language.as_deref())),
            }
        }
        // Response files stay as they are if they can, since what they hold may be too long for a command line.
        if can_be_reread && line.from_dashes.is_empty() {
            line.before_dashes = given.to_vec();
        } else {
            expanded.truncate(expanded.len() - line.from_dashes.len());
            line.before_dashes = expanded;
        }
        line
    }

    fn read_flag<'a>(&mut self, arg: &OsStr, rest: &mut impl Iterator<Item = &'a OsString>) -> Flag {
        let (name, attached) = split_attached(arg);
        let name = name.to_string_lossy();
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |(_, meaning)| meaning).to_owned();
        if attached.is_some() || !matches_any(SEPARATE, &name) {
            return Flag { name, value: attached.map(OsString::from) };
        }
        let value = rest.next().cloned();
        self.is_incomplete |= value.is_none();
        Flag { name, value }
    }

    /// clang takes `-Wp,-MD,FILE` for `-MD -MF FILE`.
    fn add_flag(&mut self, flag: Flag) {
        match flag.name.split(',').collect::<Vec<_>>()[..] {
            ["-Wp", name @ ("-MD" | "-MMD"), ref rest @ ..] => {
                self.flags.push(Flag { name: name.into(), value: None });
                if let [file] = rest {
                    self.flags.push(Flag { name: "-MF".into(), value: Some(file.into()) });
                }
            }
            _ => self.flags.push(flag),
        }
    }

    pub fn last(&self, patterns: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| matches_any(patterns, &flag.name))
    }

    pub fn has(&self, patterns: &str) -> bool {
        self.last(patterns).is_some()
    }

    pub fn value(&self, patterns: &str) -> Option<&OsStr> {
        self.last(patterns)?.value.as_deref()
    }

    pub fn may_generate_code(&self) -> bool {
        if self.is_incomplete || self.has(STOPS_EARLY) {
            return false;
        }
        // These two change the language of the inputs.
        self.has("-ObjC -ObjC++")
            || self.inputs.iter().any(|(_, kind)| matches!(kind, InputKind::Source | InputKind::Unknown))
    }
}

/// Separates the name from the value in `-oFILE`, `--output=FILE` and the like, for the options whose values matter.
fn split_attached(arg: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let bytes = arg.as_bytes();
    for start in
        ["--output=", "--language=", "--target=", "-working-directory=", "-MF", "-MT", "-MQ", "-MJ", "-x", "-o"]
    {
        if let Some(value) = bytes.strip_prefix(start.as_bytes())
            && !value.is_empty()
            && !bytes.starts_with(b"-object")
        {
            return (start.trim_end_matches('=').as_ref(), Some(OsStr::from_bytes(value)));
        }
    }
    (arg, None)
}

fn input(name: &OsStr, language: Option<&OsStr>) -> (PathBuf, InputKind) {
    let path = Path::new(name);
    let is_in = |list, word: &OsStr| matches_any(list, &word.to_string_lossy());
    let kind = match (language, path.extension()) {
        (Some(language), _) if is_in(SOURCE_LANGUAGES, language) => InputKind::Source,
        (Some(language), _) if is_in(CODELESS_LANGUAGES, language) => InputKind::Codeless,
        (Some(_), _) => InputKind::Unknown,
        (None, Some(extension)) if is_in(SOURCE_EXTENSIONS, extension) => InputKind::Source,
        (None, Some(extension)) if is_in(CODELESS_EXTENSIONS, extension) => InputKind::Codeless,
        (None, Some(extension)) if is_in(LINKED_EXTENSIONS, extension) => InputKind::Linked,
        // Such as `libz.so.1`.
        (None, Some(extension)) if extension.as_bytes().iter().all(u8::is_ascii_digit) => InputKind::Linked,
        (None, _) => InputKind::Unknown,
    };
    (path.into(), kind)
}

/// Replaces each `@file` that can be read by its words. Tells whether clang could read them all again: not a pipe.
fn expand(args: &[OsString], depth: u32, expanded: &mut Vec<OsString>) -> bool {
    let mut can_be_reread = true;
    for arg in args {
        if let Some(path) = arg.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)))
            && depth < MAX_NESTING
            && let Ok(text) = fs::read(path)
        {
            let mut rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
            let mut words = Vec::new();
            while !rest.is_empty() {
                let (line, after) = split_line(rest);
                words.extend(line);
                rest = after;
            }
            can_be_reread &= expand(&words, depth + 1, expanded) && path.is_file();
        } else {
            expanded.push(arg.clone());
        }
    }
    can_be_reread
}
