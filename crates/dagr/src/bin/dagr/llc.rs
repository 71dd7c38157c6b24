//! Compiles one file of IR, with a command line that is spelled as llc's is.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use dagr::{CodeModel, FramePointer, Fusion, Module, Options};

use crate::{Failure, Outcome, files, threads};

const HELP: &str = "\
usage: dagr [options] [input.ll | input.bc]      compile LLVM IR, as llc does; the input is standard input by default
       dagr cc|c++ [clang's arguments]           compile C or C++
       dagr cargo build|test|run [arguments]     compile Rust
       dagr run [options] [--load LIBRARY] [--perf] input [arguments]      run its `main`, as lli does
       dagr explain [options] input --function NAME [--dot]                show how it is compiled, in a page or graphs

  -o FILE                       `-`, or by default the input's name with .s or .o
  -O0, -O1, -O2, -O3            -O0 leaves out optional work; the others are alike (default: -O2)
  -filetype=asm|obj|null        (default: asm)
  -mtriple=TRIPLE, -march=ARCH  (default: the module's, or else the host's)
  -mcpu=NAME, -mattr=+a,-b      features that functions may use beyond those that they name
  -relocation-model=static|pic  (default: pic)
  -code-model=small|medium|large
  -function-sections, -data-sections
  -frame-pointer=all|non-leaf|none
  -fp-contract=fast|on|off      when a product and a sum may be rounded once
  -trap-unreachable, -no-trap-after-noreturn
  -addrsig                      list the symbols whose addresses matter, for the linker
  -enable-tlsdesc               find thread-locals through descriptors
  -dwarf-version=N              (default: the module's)
  -I DIR                        where `.include` and `.incbin` look, after the working directory
  -threads=N                    (default: one for each core that make can spare; the output does not depend on it)
  @FILE                         more options

  -time-passes                  print the time that each phase took
  -stats                        print how often each rule fired
  -rewrite-limit=N              stop combining after N rewrites, and name the last
  -print-after=PHASE            print each function after build, combine, legalize, select, schedule or allocate
  -verify                       check the graph and the register allocation of each function
  -help, -version

An option takes one dash or two, and its value after `=` or a space. Those that only tune llc are accepted.
";

/// The options that are true or false.
const SWITCHES: &str = "function-sections data-sections trap-unreachable no-trap-after-noreturn addrsig enable-tlsdesc \
    time-passes stats verify help h version";
const EXTRA_SWITCHES: &str = "dot perf";
const VALUED: &str = "o O I filetype mtriple march mcpu mattr relocation-model code-model frame-pointer fp-contract \
    dwarf-version threads rewrite-limit print-after";

/// llc's options that change only how well or how fast it does its work, or allow what dagr does not make use of.
const TUNING_SWITCHES: &str = "asm-verbose verify-machineinstrs disable-verify fast-isel global-isel optimize-regalloc \
    enable-misched enable-post-misched post-RA-scheduler enable-tail-merge enable-shrink-wrap enable-ipra enable-tbaa \
    enable-scoped-noalias enable-machine-outliner split-machine-functions disable-simplify-libcalls disable-lsr \
    disable-cgp disable-post-ra disable-branch-fold disable-tail-duplicate disable-block-placement \
    disable-machine-licm disable-machine-cse disable-machine-sink disable-copyprop disable-peephole \
    enable-unsafe-fp-math enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math \
    enable-no-trapping-fp-math enable-approx-func-fp-math discard-value-names opaque-pointers preserve-as-comments \
    incremental-linker-compatible mc-relax-all x86-relax-relocations no-integrated-as dwarf-directory \
    generate-arange-section strict-dwarf emit-call-site-info debug-entry-values no-warn fatal-warnings \
    ppc-asm-full-reg-names x86-cmov-converter x86-branches-within-32B-boundaries unique-section-names";
const TUNING_VALUES: &str = "regalloc pre-RA-sched misched mtune debugger-tune global-isel-abort fast-isel-abort x \
    align-loops align-all-blocks align-all-nofallthru-blocks min-jump-table-entries max-jump-table-size \
    tail-dup-size binutils-version compress-debug-sections accel-tables denormal-fp-math";

/// Those that change what llc makes, each with the values that say what dagr does anyway. A switch takes `false`.
const FIXED: &str = "x86-asm-syntax=att float-abi=default|hard thread-model=posix exception-model=default|dwarf \
    target-abi=|elfv2|aapcs basic-block-sections=none stack-protector-guard= split-dwarf-file= split-dwarf-output= \
    start-before= start-after= stop-before= stop-after= run-pass= load= stack-alignment=0|16 align-all-functions=0 \
    emulated-tls tailcallopt use-ctors nozero-initialized-in-bss stack-size-section stackrealign disable-tail-calls \
    dwarf64 enable-split-machine-functions trap-func= disable-red-zone";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
    Null,
}

#[derive(Default)]
pub struct Settings {
    pub options: Options,
    pub file_type: FileType,
    /// The options that only a subcommand has, with their values.
    pub extras: Vec<(&'static str, OsString)>,
    allowed_extras: &'static [&'static str],
    input: Option<OsString>,
    output: Option<OsString>,
    architecture: Option<String>,
    /// What to print instead of compiling.
    answer: Option<String>,
}

pub fn run(args: &[OsString]) -> Outcome {
    let settings = Settings::parse(&files::expand(args, 0)?)?;
    if settings.answer()? {
        return Ok(());
    }
    let (input, extension) = match settings.file_type {
        FileType::Assembly => (settings.input(), Some("s")),
        FileType::Object => (settings.input(), Some("o")),
        FileType::Null => (settings.input(), None),
    };
    let output = settings.compile(&files::name(input.as_deref()), &files::read(input.as_deref())?)?;
    files::write(settings.output(extension).as_deref(), &output)
}

fn as_file(name: &OsString) -> Option<PathBuf> {
    (name != "-").then(|| name.into())
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

fn version() -> String {
    let (own, host) = (env!("CARGO_PKG_VERSION"), dagr_targets::HOST);
    let targets = ["aarch64 - Arm, little-endian", "ppc64le - PowerPC, little-endian", "x86-64  - x86"];
    format!(
        "dagr {own}, which reads the IR of\n  LLVM version 22.1.0\n  Default target: {host}\n\n  \
         Registered Targets:\n    {}\n",
        targets.join("\n    ")
    )
}

impl Settings {
    pub fn parse(args: &[impl AsRef<OsStr>]) -> Outcome<Self> {
        Self::parse_with(args, &[])
    }

    pub fn parse_with(args: &[impl AsRef<OsStr>], extras: &'static [&'static str]) -> Outcome<Self> {
        Self::parse_some(args, extras, false).map(|it| it.0)
    }

    /// Also gives the arguments after the input.
    pub fn parse_until_input<'a>(
        args: &'a [OsString],
        extras: &'static [&'static str],
    ) -> Outcome<(Self, &'a [OsString])> {
        Self::parse_some(args, extras, true).map(|(settings, left)| (settings, &args[args.len() - left..]))
    }

    /// Prints the help or the version, and tells whether one was asked for.
    pub fn answer(&self) -> Outcome<bool> {
        self.answer.as_ref().map_or(Ok(false), |text| files::write(None, text.as_bytes()).map(|()| true))
    }

    /// `None` is the standard input.
    pub fn input(&self) -> Option<PathBuf> {
        self.input.as_ref().and_then(as_file)
    }

    /// Unless one is named, it is the input with this extension, or else the standard output.
    pub fn output(&self, extension: Option<&str>) -> Option<PathBuf> {
        if let Some(output) = &self.output {
            return as_file(output);
        }
        let input = self.input()?;
        let is_known = input.extension().is_some_and(|it| it == "ll" || it == "bc");
        Some(if is_known { input.with_extension("") } else { input }.with_added_extension(extension?))
    }

    fn parse_some(
        args: &[impl AsRef<OsStr>],
        allowed_extras: &'static [&'static str],
        stops_at_input: bool,
    ) -> Outcome<(Self, usize)> {
        let (mut settings, mut args) = (Self { allowed_extras, ..Self::default() }, args.iter().map(AsRef::as_ref));
        settings.options.on_warning = crate::warn;
        settings.options.inspection.print = Some(|text| eprintln!("{text}"));
        let mut has_options = true;
        while !(stops_at_input && settings.input.is_some())
            && let Some(arg) = args.next()
        {
            match arg.as_bytes().strip_prefix(b"-").filter(|flag| has_options && !flag.is_empty()) {
                Some(b"-") => has_options = false,
                Some(flag) => {
                    settings.option(flag.strip_prefix(b"-").unwrap_or(flag), &mut args).map_err(Failure::new)?
                }
                None if settings.input.replace(arg.into()).is_some() => {
                    return Err(Failure::new("there can be only one input"));
                }
                None => {}
            }
        }
        if let Some(architecture) = &settings.architecture {
            let rest =
                settings.options.triple.as_deref().and_then(|it| it.split_once('-')).map_or("linux-gnu", |it| it.1);
            settings.options.triple = Some(format!("{architecture}-{rest}"));
        }
        Ok((settings, args.len()))
    }

    /// `name` is for messages.
    pub fn compile(&self, name: &str, input: &[u8]) -> Outcome<Vec<u8>> {
        self.try_compile(input).map_err(|error| Failure::of_module(name, &error))
    }

    /// For the wrappers, which look at the kind of an error before they report it.
    pub fn try_compile(&self, input: &[u8]) -> dagr::Result<Vec<u8>> {
        let compile = |module: Module| {
            threads::with_tokens(&module, &self.options, |options| match self.file_type {
                FileType::Assembly => module.assembly(options),
                FileType::Object => module.object(options),
                FileType::Null => module.object(options).map(|_| Vec::new()),
            })
        };
        Module::read(input).and_then(compile)
    }

    fn option<'a>(&mut self, flag: &'a [u8], rest: &mut impl Iterator<Item = &'a OsStr>) -> Result<(), String> {
        let mut halves = flag.splitn(2, |&byte| byte == b'=');
        let (name, attached) = match (halves.next().unwrap_or_default(), halves.next()) {
            ([b'O', level @ ..], None) if level.len() == 1 => ("O".into(), Some(level)),
            ([b'I', _, ..], _) => ("I".into(), Some(&flag[1..])),
            (name, attached) => (String::from_utf8_lossy(name), attached),
        };
        if let Some(&extra) = self.allowed_extras.iter().find(|&&it| it == name) {
            let value = if is_in(EXTRA_SWITCHES, extra) {
                Some("".as_ref())
            } else {
                attached.map(OsStr::from_bytes).or_else(|| rest.next())
            };
            self.extras.push((extra, value.ok_or(format!("-{name} needs a value"))?.into()));
            return Ok(());
        }
        let fixed = FIXED.split(' ').map(|it| it.split_once('=').unwrap_or((it, "false|0"))).find(|it| it.0 == name);
        let is_switch =
            is_in(SWITCHES, &name) || is_in(TUNING_SWITCHES, &name) || fixed.is_some_and(|it| it.1 == "false|0");
        if !is_switch && !is_in(VALUED, &name) && !is_in(TUNING_VALUES, &name) && fixed.is_none() {
            let known = [SWITCHES, VALUED, TUNING_SWITCHES, TUNING_VALUES].into_iter().flat_map(|list| list.split(' '));
            let nearest = known
                .chain(self.allowed_extras.iter().copied())
                .map(|it| (strsim::damerau_levenshtein(it, &name), it))
                .min();
            return Err(match nearest.filter(|it| it.0 <= name.len() / 3) {
                Some((_, nearest)) => format!("unknown option `-{name}`; did you mean `-{nearest}`?"),
                None => format!("unknown option `-{name}`; try -help"),
            });
        }
        let value =
            attached.map(OsStr::from_bytes).or_else(|| if is_switch { Some("true".as_ref()) } else { rest.next() });
        let value = value.ok_or(format!("-{name} needs a value"))?;
        let text = value.to_string_lossy();
        match fixed {
            Some((_, allowed)) if allowed.split('|').any(|it| it == text) => Ok(()),
            Some(_) if is_switch => Err(format!("-{name} is not supported")),
            Some(_) => Err(format!("-{name}={text} is not supported")),
            None if is_in(TUNING_SWITCHES, &name) || is_in(TUNING_VALUES, &name) => Ok(()),
            None if name == "o" => {
                self.output = Some(value.into());
                Ok(())
            }
            None if name == "I" => {
                self.options.include_dirs.push(value.into());
                Ok(())
            }
            None if is_switch => self.switch(&name, &text).ok_or(format!("-{name} is true or false, not `{text}`")),
            None => self.set(&name, &text).ok_or(format!("-{name} cannot be `{text}`")),
        }
    }

    fn switch(&mut self, name: &str, value: &str) -> Option<()> {
        let (is_on, options) =
            (["false", "0", "true", "1"].iter().position(|it| value.eq_ignore_ascii_case(it))? > 1, &mut self.options);
        match name {
            "function-sections" => options.function_sections = is_on,
            "data-sections" => options.data_sections = is_on,
            "trap-unreachable" => options.traps_unreachable = is_on,
            "no-trap-after-noreturn" => options.traps_after_calls = !is_on,
            "addrsig" => options.lists_significant_addresses = is_on,
            "enable-tlsdesc" => options.uses_tls_descriptors = is_on,
            "time-passes" => options.inspection.time_passes = is_on,
            "stats" => options.inspection.stats = is_on,
            "verify" => options.inspection.verify = is_on,
            "version" => self.answer = Some(version()),
            _ => self.answer = Some(HELP.into()),
        }
        Some(())
    }

    fn set(&mut self, name: &str, value: &str) -> Option<()> {
        let options = &mut self.options;
        match (name, value) {
            ("O", "0" | "1" | "2" | "3") => options.optimize = value != "0",
            ("filetype", "asm") => self.file_type = FileType::Assembly,
            ("filetype", "obj") => self.file_type = FileType::Object,
            ("filetype", "null") => self.file_type = FileType::Null,
            ("mtriple", _) => options.triple = dagr_targets::find(value).map(|_| Some(value.into()))?,
            ("march", _) => {
                let architecture = value.replace('-', "_");
                self.architecture = dagr_targets::find(&architecture).map(|_| Some(architecture))?;
            }
            ("mcpu", _) => options.cpu = Some(value.into()),
            ("mattr", _) => options.features += &format!(",{value}"),
            ("relocation-model", "static" | "pic" | "dynamic-no-pic") => options.is_static = value == "static",
            ("code-model", "small") => options.code_model = Some(CodeModel::Small),
            ("code-model", "medium") => options.code_model = Some(CodeModel::Medium),
            ("code-model", "large") => options.code_model = Some(CodeModel::Large),
            ("frame-pointer", "all" | "reserved") => options.frame_pointer = FramePointer::All,
            ("frame-pointer", "non-leaf" | "non-leaf-no-reserve") => options.frame_pointer = FramePointer::NonLeaf,
            ("frame-pointer", "none") => options.frame_pointer = FramePointer::None,
            ("fp-contract", "fast") => options.fusion = Fusion::Always,
            ("fp-contract", "on") => options.fusion = Fusion::WhereAllowed,
            ("fp-contract", "off") => options.fusion = Fusion::Never,
            ("dwarf-version", "2" | "3" | "4" | "5") => options.dwarf_version = value.parse().ok(),
            ("threads", _) => options.threads = Some(value.parse().ok()?),
            ("rewrite-limit", _) => options.inspection.rewrite_limit = Some(value.parse().ok()?),
            ("print-after", "build" | "combine" | "legalize" | "select" | "schedule" | "allocate") => {
                options.inspection.print_after.push(value.into())
            }
            _ => return None,
        }
        Some(())
    }
}
