//! The command line, which is spelled as llc's is.

use std::ffi::OsString;
use std::num::NonZero;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::pipeline::Phase;

const HELP: &str = "\
usage: dagr [options] [input.ll | input.bc]

Compiles LLVM IR to assembly or to an object file. The input is `-`, standard input, by default.

  -o FILE                   the output: `-`, or by default the input's name with .s or .o
  -O0, -O1, -O2, -O3        -O0 leaves out optional work; the others are alike (default: -O2)
  -filetype=asm|obj|null    (default: asm)
  -mtriple=TRIPLE           (default: the module's, or x86_64-linux-gnu)
  -mcpu=NAME, -mattr=+a,-b  features that functions may use beyond those that they name
  -relocation-model=static|pic  (default: pic)
  -threads=N                (default: one for each core; the output does not depend on it)

  -time-passes              print the time that each phase took
  -stats                    print how often each rule fired
  -rewrite-limit=N          stop combining after N rewrites, and name the last
  -print-after=PHASE        print each function after build, combine, schedule or allocate
  -verify                   check the graph and the register allocation of each function
  -help, -version
";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
    Null,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `None` for the standard streams.
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub file_type: FileType,
    pub optimize: bool,
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub features: String,
    pub is_static: bool,
    pub threads: Option<NonZero<usize>>,
    pub time_passes: bool,
    pub stats: bool,
    pub rewrite_limit: Option<u64>,
    pub print_after: Vec<Phase>,
    pub verify: bool,
}

pub enum Command {
    Compile(Options),
    Print(String),
}

impl Command {
    pub fn parse(args: impl Iterator<Item = OsString>) -> Result<Self, String> {
        Self::read(args).map_err(|message| format!("dagr: error: {message}"))
    }

    fn read(mut args: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let (mut options, mut input, mut output) = (Options { optimize: true, ..Options::default() }, None, None);
        while let Some(arg) = args.next() {
            let Some(flag) = arg.as_bytes().strip_prefix(b"-").filter(|flag| !flag.is_empty()) else {
                if input.replace(arg).is_some() {
                    return Err("there can be only one input".into());
                }
                continue;
            };
            let mut halves = flag.strip_prefix(b"-").unwrap_or(flag).splitn(2, |&byte| byte == b'=');
            let name = String::from_utf8_lossy(halves.next().unwrap_or_default());
            let attached = halves.next().map(|value| std::ffi::OsStr::from_bytes(value).to_owned());
            let mut value = || attached.clone().or_else(|| args.next()).ok_or(format!("-{name} needs a value"));
            match &*name {
                "help" | "h" => return Ok(Self::Print(HELP.into())),
                "version" => return Ok(Self::Print(format!("dagr {}\n", env!("CARGO_PKG_VERSION")))),
                "o" => output = Some(value()?),
                "O0" | "O1" | "O2" | "O3" if attached.is_none() => options.optimize = name != "O0",
                "time-passes" if attached.is_none() => options.time_passes = true,
                "stats" if attached.is_none() => options.stats = true,
                "verify" if attached.is_none() => options.verify = true,
                "O" | "filetype" | "mtriple" | "mcpu" | "mattr" | "relocation-model" | "threads" | "rewrite-limit"
                | "print-after" => {
                    let value = value()?.to_string_lossy().into_owned();
                    options.set(&name, &value).ok_or(format!("-{name} cannot be `{value}`"))?;
                }
                _ => return Err(format!("unknown option `{}`; try -help", arg.display())),
            }
        }
        let as_file = |name: OsString| (name != "-").then(|| PathBuf::from(name));
        options.input = input.and_then(as_file);
        options.output = match (output, &options.input) {
            (Some(output), _) => as_file(output),
            (None, Some(input)) if options.file_type != FileType::Null => {
                let stem = if input.extension().is_some_and(|it| it == "ll" || it == "bc") {
                    input.with_extension("")
                } else {
                    input.clone()
                };
                Some(stem.with_added_extension(if options.file_type == FileType::Object { "o" } else { "s" }))
            }
            (None, _) => None,
        };
        Ok(Self::Compile(options))
    }
}

impl Options {
    fn set(&mut self, name: &str, value: &str) -> Option<()> {
        match (name, value) {
            ("O", "0" | "1" | "2" | "3") => self.optimize = value != "0",
            ("filetype", "asm") => self.file_type = FileType::Assembly,
            ("filetype", "obj") => self.file_type = FileType::Object,
            ("filetype", "null") => self.file_type = FileType::Null,
            ("mtriple", _) => self.triple = dagr_targets::find(value).map(|_| Some(value.into()))?,
            ("mcpu", _) => self.cpu = Some(value.into()),
            ("mattr", _) => self.features += &format!(",{value}"),
            ("relocation-model", "static" | "pic") => self.is_static = value == "static",
            ("threads", _) => self.threads = Some(value.parse().ok()?),
            ("rewrite-limit", _) => self.rewrite_limit = Some(value.parse().ok()?),
            ("print-after", _) => {
                self.print_after.push(Phase::PRINTABLE.into_iter().find(|phase| phase.name() == value)?)
            }
            _ => return None,
        }
        Some(())
    }
}
