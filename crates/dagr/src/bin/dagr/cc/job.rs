//! One of the programs that clang's driver runs, such as the front end (`clang -cc1`) or the linker.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::optimizer::WITHOUT_LLVM_PASSES;
use super::{matches_any, split_line};
use crate::llvm_options::FIXED_LENGTH_VECTORS;

/// With `CC_PRINT_OPTIONS` set, the driver prints this before each job.
pub const LOG_HEADING: &[u8] = b"[Logging clang options]\n";
const IN_PROCESS: &[u8] = b" (in-process)\n";

const CODE_ACTIONS: &str = "-emit-obj -S";

/// What else the front end can be told to do. Of several actions, it takes the last.
pub const OTHER_ACTIONS: &str = "-E -Eonly -fsyntax-only -analyze -plugin -emit-llvm -emit-llvm-bc -emit-llvm-only \
    -emit-codegen-only -emit-pch -emit-module* -emit-reduced-module-interface -emit-header-unit -emit-html -emit-cir \
    -emit-interface-stubs -extract-api -ast-dump -ast-dump=* -ast-dump-all* -ast-list -ast-print -ast-view \
    -dump-tokens -dump-raw-tokens -fixit -fixit=* -rewrite-* -init-only -verify-pch -module-file-info -templight-dump \
    -print-preamble -print-dependency-directives-minimized-source -compiler-options-dump";

/// The options that have the front end write more files than its output. The latter take the next argument.
const SIDE_FILES: &str = "-coverage-notes-file=* -ftime-trace=* -fmodule-output* -stats-file=*";
const SEPARATE_SIDE_FILES: &str = "-dependency-file -serialize-diagnostic-file -opt-record-file -header-include-file";

/// What the front end can make in place of code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Bitcode,
    TextIr,
    Preprocessed,
}

pub struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl Job {
    /// Takes the first job out of what the driver printed, and leaves its other messages.
    pub fn take_first(printed: &mut Vec<u8>) -> Option<Self> {
        let mut start = 0;
        while !printed[start..].starts_with(b" \"") {
            start += printed[start..].iter().position(|&byte| byte == b'\n')? + 1;
        }
        let (mut args, rest) = split_line(&printed[start..]);
        let end = printed.len() - rest.len();
        for heading in [IN_PROCESS, LOG_HEADING] {
            if printed[..start].ends_with(heading) {
                start -= heading.len();
            }
        }
        printed.drain(start..end);
        Some(Self { program: args.remove(0), args })
    }

    pub fn is_front_end(&self) -> bool {
        self.args.first().is_some_and(|arg| arg == "-cc1")
    }

    pub fn generates_code(&self) -> bool {
        let is_in =
            |list, arg: &OsString| arg.to_str().is_some_and(|text| text.starts_with('-') && matches_any(list, text));
        let action = self.args.iter().rfind(|arg| is_in(CODE_ACTIONS, arg) || is_in(OTHER_ACTIONS, arg));
        self.is_front_end() && action.is_some_and(|arg| is_in(CODE_ACTIONS, arg))
    }

    fn value_index(&self, option: &str) -> Option<usize> {
        self.args.windows(2).rposition(|pair| pair[0] == option).map(|index| index + 1)
    }

    pub fn value(&self, option: &str) -> Option<&OsStr> {
        Some(&self.args[self.value_index(option)?])
    }

    pub fn set_output(&mut self, path: &Path) {
        if let Some(index) = self.value_index("-o") {
            self.args[index] = path.into();
        }
    }

    /// `None` is the standard output.
    pub fn output(&self) -> Option<&Path> {
        self.value("-o").filter(|&name| name != "-").map(Path::new)
    }

    /// That of a job of the front end.
    pub fn input(&self) -> &Path {
        self.args.last().map_or(Path::new("-"), Path::new)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        command
    }

    /// The same job of the front end, which leaves optimizing to dagr.
    pub fn without_llvm_passes(&self) -> Self {
        let mut args = self.args.clone();
        args.insert(1, WITHOUT_LLVM_PASSES.into());
        Self { program: self.program.clone(), args }
    }

    pub fn remove_first(&mut self, option: &str) {
        if let Some(index) = self.args.iter().position(|arg| arg == option) {
            self.args.remove(index);
        }
    }

    /// The same job of the front end, for a second run that only finds where in the source a message belongs.
    pub fn with_line_tables(&self) -> Self {
        let mut args = Vec::new();
        let mut given = self.args.iter();
        while let Some(arg) = given.next() {
            let text = arg.to_string_lossy();
            if matches_any(SEPARATE_SIDE_FILES, &text) {
                given.next();
            } else if !matches_any(SIDE_FILES, &text) && !text.starts_with("-fdebug-prefix-map=") {
                args.push(arg.clone());
            }
        }
        // A file's name would lose what it has in common with the real folder.
        args.extend(["-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=."].map(OsString::from));
        Self { program: self.program.clone(), args }
    }

    /// The same job of the front end, made to stop before it generates code.
    pub fn command_for(&self, product: Product, output: &Path) -> Command {
        let action = match product {
            Product::Bitcode => "-emit-llvm-bc",
            Product::TextIr => "-emit-llvm",
            Product::Preprocessed => "-E",
        };
        let mut command = Command::new(&self.program);
        // First, so that the user's own options take precedence.
        command.args(["-cc1", action]).args(self.fixed_length_options().iter().flat_map(|option| ["-mllvm", option]));
        command.args(
            self.args[1..].iter().filter(|arg| !arg.to_str().is_some_and(|text| matches_any(CODE_ACTIONS, text))),
        );
        command.args(["-fno-temp-file", "-o"]).arg(output);
        command
    }

    fn fixed_length_options(&self) -> &'static [&'static str] {
        if !self.value("-triple").is_some_and(|triple| is_aarch64(&triple.to_string_lossy())) {
            return &[];
        }
        // The folder of clang's own headers is named after its version.
        let folder = self.value("-resource-dir").and_then(|path| Path::new(path).file_name()).unwrap_or_default();
        let version = folder.to_string_lossy().split('.').next().and_then(|major| major.parse::<u32>().ok());
        if version.is_some_and(|major| major < 19) { &FIXED_LENGTH_VECTORS[..1] } else { &FIXED_LENGTH_VECTORS }
    }

    /// As the driver prints it, and as a response file holds it.
    pub fn quote<'a>(args: impl IntoIterator<Item = &'a OsString>) -> Vec<u8> {
        let mut text = Vec::new();
        for arg in args {
            text.extend(b" \"");
            for &byte in arg.as_bytes() {
                if matches!(byte, b'"' | b'\\' | b'$') {
                    text.push(b'\\');
                }
                text.push(byte);
            }
            text.push(b'"');
        }
        text.push(b'\n');
        text
    }
}

pub fn is_aarch64(triple: &str) -> bool {
    triple.starts_with("aarch64") || triple.starts_with("arm64")
}
