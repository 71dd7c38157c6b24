//! The options of the front end, some of which it hands to LLVM's code generator without putting them in the IR.
//!
//! Each is implemented, cannot change what the program does, or is refused. One that no list has is refused too.
//!
//! In the lists, `-name=` stands for any value and `-name=value` for one, a last `*` stands for any ending, and a last
//! `:` says that the value is the next argument. The most specific entry counts.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::command_line::CommandLine;
use super::job::Job;
use super::{generate, user_flags};
use crate::fallback::Refusal;
use crate::llc::Settings;
use crate::llvm_options;

/// [`translate`] has a case for each.
const IMPLEMENTED: &str = "-triple: -emit-obj -S -o: -O* -mrelocation-model=static -mrelocation-model=pic \
    -ffunction-sections -fdata-sections -faddrsig -enable-tlsdesc -ffp-contract= -I: -I* -isystem: -isystem* -mllvm: \
    -compress-debug-sections -compress-debug-sections=zlib -stack-usage-file: -split-dwarf-file: \
    -split-dwarf-output: -mrelax-relocations=no";

/// These have done all their work when the IR is written, or are recorded in it.
const FRONT_END: &str = include_str!("front_end_options.txt");

/// These change only speed, size, comments, messages or the spelling of assembly, or ask for what dagr does anyway.
const HARMLESS: &str = "-falign-loops= -fsplit-machine-functions -fpartition-static-data-sections -mglobal-merge \
    -mno-global-merge -mrelax-all -fno-unique-section-names -funique-basic-block-section-names -fbinutils-version= \
    -fveclib= -mlimit-float-precision: -mthread-model: -meabi: -fverbose-asm -fno-verbose-asm -mregnames \
    -fno-preserve-as-comments -fintegrated-as -fno-integrated-as -no-integrated-as -fno-dwarf-directory-asm \
    -massembler-no-warn -massembler-fatal-warnings -as-secure-log-file: -mdebug-pass: -mnoexecstack \
    -mincremental-linker-compatible -femit-dwarf-unwind= -femit-compact-unwind-non-canonical -fswift-async-fp= \
    -debugger-tuning= -gstrict-dwarf -gpubnames -ggnu-pubnames -gcall-site-info -gno-call-site-info \
    -gdwarf32 -object-file-name= -object-file-name: -fno-xray-function-index -mrelax-relocations \
    -fbasic-block-sections=none -compress-debug-sections=none -exception-model=dwarf -mfloat-abi=hard \
    -target-abi=elfv2 -target-abi=aapcs -mtls-size=12 -mtls-size=24";

const REFUSED: &str = "-mrelocation-model: -fropi -frwpi -femulated-tls -mtls-size= -fno-use-init-array \
    -fno-zero-initialized-in-bss -fseparate-named-sections -fbasic-block-sections= -fbasic-block-address-map \
    -fstack-size-section -fexperimental-call-graph-section -fexperimental-sanitize-metadata= \
    -fpseudo-probe-for-profiling -exception-model: -exception-model= -mfloat-abi: -target-abi: -mabi= \
    -faarch64-jump-table-hardening -fptrauth-elf-got -fthinlto-index= -ffat-lto-objects -fsymbol-partition= \
    -compress-debug-sections= -gdwarf64 -gcodeview -gembed-source -debug-info-macro \
    -fforce-dwarf-frame -gsframe -crel -mmapsyms=implicit -msave-temp-labels -msse2avx \
    -output-asm-variant= -cfguard -cfguard-no-checks -ehcontguard -import-call-optimization -fjmc -fms-hotpatch \
    -fms-secure-hotpatch-* -mxcoff-roptr";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Implemented,
    Harmless,
    Refused,
}

#[derive(Clone, Copy)]
struct Entry {
    class: Class,
    takes_next: bool,
}

struct Table {
    exact: HashMap<&'static str, Entry>,
    prefixes: Vec<(&'static str, Entry)>,
}

impl Table {
    fn new() -> Self {
        let mut table = Self { exact: HashMap::with_capacity(1024), prefixes: Vec::new() };
        let lists = [
            (IMPLEMENTED, Class::Implemented),
            (FRONT_END, Class::Harmless),
            (HARMLESS, Class::Harmless),
            (REFUSED, Class::Refused),
        ];
        for (list, class) in lists {
            for word in list.split_ascii_whitespace() {
                let entry = Entry { class, takes_next: word.ends_with(':') };
                let name = word.trim_end_matches(':');
                match name.strip_suffix('*') {
                    Some(prefix) => table.prefixes.push((prefix, entry)),
                    None => drop(table.exact.insert(name, entry)),
                }
            }
        }
        table
    }

    fn find(&self, option: &str) -> Option<Entry> {
        let any_value = option.find('=').map_or(option, |index| &option[..=index]);
        self.exact.get(option).or_else(|| self.exact.get(any_value)).copied().or_else(|| {
            let matching = self.prefixes.iter().filter(|(prefix, _)| option.starts_with(prefix));
            matching.max_by_key(|(prefix, _)| prefix.len()).map(|&(_, treatment)| treatment)
        })
    }
}

/// Some options are written with one dash or with two.
fn with_one_dash(option: &str) -> &str {
    if option.starts_with("--") { &option[1..] } else { option }
}

pub struct Translation {
    pub settings: Settings,
    /// LLVM then reads module-level assembly in that syntax, and the IR does not say so.
    pub has_intel_syntax: bool,
}

pub fn translate(job: &Job, line: &CommandLine) -> Result<Translation, Refusal> {
    let triple = job.value("-triple").unwrap_or_default().to_string_lossy();
    if dagr_targets::find(&triple).is_none() {
        return Err(Refusal { cause: format!("the target `{triple}` is not supported"), function: None, place: None });
    }
    let refuse = |option: &str| Refusal::of_flag(&user_flags::behind_option(option, line).unwrap_or(option.into()));
    let makes_object = job.args.iter().rfind(|&arg| arg == "-emit-obj" || arg == "-S").is_some_and(|arg| arg != "-S");
    let mut flags = vec!["-O0".to_owned(), format!("-filetype={}", if makes_object { "obj" } else { "asm" })];
    let mut include_dirs = Vec::new();
    let mut has_intel_syntax = false;
    let mut stack_usage_file = None;

    let table = Table::new();
    let mut args = job.args.iter();
    while let Some(arg) = args.next() {
        if !matches!(arg.as_bytes(), [b'-', _, ..]) {
            continue;
        }
        let text = arg.to_string_lossy();
        let option = with_one_dash(&text);
        let entry = table.find(option).ok_or_else(|| refuse(option))?;
        let next = if entry.takes_next { args.next() } else { None };
        let value = next.map(|arg| arg.to_string_lossy()).unwrap_or_default();
        let whole = if entry.takes_next { format!("{option}={value}") } else { option.to_owned() };
        match table.exact.get(&*whole).unwrap_or(&entry).class {
            Class::Implemented => {}
            Class::Harmless => continue,
            Class::Refused => return Err(refuse(&whole)),
        }
        match option {
            "-O0" => flags.push("-O0".into()),
            _ if option.starts_with("-O") => flags.push("-O2".into()),
            "-mrelocation-model" => flags.push(format!("-relocation-model={value}")),
            "-ffunction-sections" => flags.push("-function-sections".into()),
            "-fdata-sections" => flags.push("-data-sections".into()),
            "-faddrsig" => flags.push("-addrsig".into()),
            "-enable-tlsdesc" => flags.push("-enable-tlsdesc".into()),
            // For the other values, the front end marks in the IR what may be fused.
            "-ffp-contract=fast" => flags.push("-fp-contract=fast".into()),
            _ if option.starts_with("-ffp-contract=") => flags.push("-fp-contract=on".into()),
            "-stack-usage-file" => stack_usage_file = next.map(Into::into),
            "-I" | "-isystem" => include_dirs.extend(next.map(Into::into)),
            _ if option.starts_with("-I") => include_dirs.push(OsStr::from_bytes(&arg.as_bytes()[2..]).into()),
            _ if option.starts_with("-compress-debug-sections") => flags.push("-compress-debug-sections=zlib".into()),
            "-mrelax-relocations=no" => flags.push("-x86-relax-relocations=false".into()),
            "-split-dwarf-file" | "-split-dwarf-output" => flags.push(format!("{option}={value}")),
            "-mllvm" => match with_one_dash(&value) {
                "-x86-asm-syntax=intel" if makes_object => has_intel_syntax = true,
                value if llvm_options::is_harmless(value) || !value.starts_with('-') => {}
                value if Settings::parse(&[value]).is_ok() => flags.push(value.into()),
                value => return Err(refuse(value)),
            },
            _ => {}
        }
    }
    let mut settings = Settings::parse(&flags).map_err(|_| refuse("-mllvm"))?;
    settings.options.stack_usage_file = stack_usage_file;
    settings.options.include_dirs = include_dirs;
    settings.options.vectorizes_loops = job.args.iter().any(|arg| arg == "-vectorize-loops");
    settings.options.on_source_warning = Some(generate::keep_warning);
    Ok(Translation { settings, has_intel_syntax })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn clang_prints(args: &[&str]) -> String {
        let output = Command::new("clang-22").args(args).output().expect("clang-22 is installed");
        String::from_utf8(output.stdout).expect("it prints text")
    }

    /// The help gives each option's form, and the completions also have those without a description.
    #[test]
    fn every_option_of_the_front_end_has_a_class() {
        let table = Table::new();
        let help = clang_prints(&["-cc1", "--help"]);
        let forms = help.lines().filter_map(|line| line.strip_prefix("  ").filter(|form| form.starts_with('-')));
        let mut faults = Vec::new();
        let mut count = 0;
        for form in forms {
            let (name, rest) = form.split_once(' ').unwrap_or((form, ""));
            let example = name.split(['<', '[']).next().unwrap_or(name);
            let takes_next = rest.starts_with('<') && !name.contains('=');
            match table.find(with_one_dash(example)) {
                None => faults.push(format!("{name} is on no list")),
                Some(entry) if entry.takes_next != takes_next => faults.push(format!("{name} has another form")),
                Some(_) => count += 1,
            }
        }
        for line in clang_prints(&["--autocomplete=-cc1,-"]).lines() {
            let name = line.split('\t').next().unwrap_or(line);
            if name.starts_with('-') && table.find(with_one_dash(name)).is_none() {
                faults.push(format!("{name} is on no list"));
            }
        }
        assert_eq!(faults, [""; 0]);
        assert!(count > 1000, "only {count} options were found");
    }

    #[test]
    fn no_option_has_two_classes() {
        let mut words: Vec<_> =
            [IMPLEMENTED, FRONT_END, HARMLESS, REFUSED].into_iter().flat_map(str::split_ascii_whitespace).collect();
        words.sort_unstable();
        assert_eq!(words.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
