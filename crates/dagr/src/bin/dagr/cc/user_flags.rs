//! Finds the user's flag behind a refusal, which speaks of the front end's options or of the IR.

use super::command_line::{CommandLine, Flag};
use super::matches_any;
use crate::fallback::Refusal;

/// Words of a refusal, and the flags that lead to it although they are named otherwise.
const ORIGINS: [(&str, &str); 27] = [
    ("the target `", "-m16 -m32 -mx32 -mbig-endian -EB"),
    ("the target `", "-target"),
    ("code model", "-mcmodel=*"),
    ("compress-debug-sections", "-gz -gz=*"),
    ("debug-info-macro", "-fdebug-macro"),
    ("x86-asm-syntax", "-masm=*"),
    ("target-abi", "-mabi=*"),
    ("float-abi", "-mfloat-abi=* -msoft-float"),
    ("exception-model", "-fsjlj-exceptions -fseh-exceptions -fwasm-exceptions"),
    ("sframe", "-Wa,--gsframe*"),
    ("retpoline", "-mretpoline* -mspeculative-load-hardening"),
    ("lvi-", "-mlvi-*"),
    ("seses", "-mseses"),
    ("harden-sls", "-mharden-sls=*"),
    ("soft-float", "-msoft-float -mgeneral-regs-only -mno-sse -mno-sse2 -mno-80387 -mno-x87"),
    ("without their registers", "-mgeneral-regs-only -mno-sse -mno-sse2 -msoft-float -march=* -mcpu=*"),
    ("without the x87", "-mgeneral-regs-only -mno-80387 -mno-x87"),
    ("reserve-", "-ffixed-*"),
    ("tpidr", "-mtp=*"),
    ("noimplicitfloat", "-mno-implicit-float -mgeneral-regs-only -mkernel"),
    ("safestack", "-fsanitize=*"),
    ("shadowcallstack", "-fsanitize=*"),
    ("kcfi", "-fsanitize=*"),
    ("tagged-globals", "-fsanitize=*"),
    ("instrument-function", "-pg -finstrument-function*"),
    ("xray", "-fxray-instrument"),
    ("thunk", "-mfunction-return=*"),
];

/// The user's flag that has the driver give the front end this option.
pub fn behind_option(option: &str, line: &CommandLine) -> Option<String> {
    let name = option.trim_start_matches('-').split('=').next().unwrap_or_default();
    // This also finds one that was passed through, by `-Wa,`, `-mllvm` or `-Xclang`.
    let literal =
        line.flags.iter().map(spelling).rfind(|flag| !flag.starts_with("-D") && flag.contains(&format!("-{name}")));
    literal.or_else(|| by_origin(option, line))
}

/// Adds the user's flag to a refusal that does not name it, if one can be found.
pub fn attribute(refusal: &mut Refusal, line: &CommandLine) {
    let cause = refusal.cause.replace('_', "-");
    let flag = by_origin(&cause, line).or_else(|| by_name(&cause, line));
    if let Some(flag) = flag.filter(|flag| !refusal.cause.contains(flag)) {
        refusal.cause += &format!(" (it comes from `{flag}`)");
    }
}

fn by_origin(cause: &str, line: &CommandLine) -> Option<String> {
    let mut origins = ORIGINS.iter().filter(|(words, _)| cause.contains(words));
    origins.find_map(|(_, flags)| line.flags.iter().rfind(|flag| matches_any(flags, &flag.name))).map(spelling)
}

/// Most attributes and features are named after their flags, as `"split-stack"` is after `-fsplit-stack`.
fn by_name(cause: &str, line: &CommandLine) -> Option<String> {
    /// A shorter name could be there by chance.
    const MIN_LENGTH: usize = 5;
    let quoted = cause.split(['`', '"']).nth(1)?;
    let matching = line.flags.iter().filter_map(|flag| {
        let name = flag.name.strip_prefix("-f").or(flag.name.strip_prefix("-m"))?.split('=').next()?;
        let name = name.strip_prefix("no-").unwrap_or(name);
        (name.len() >= MIN_LENGTH && quoted.contains(name)).then_some((name.len(), flag))
    });
    matching.max_by_key(|&(length, _)| length).map(|(_, flag)| spelling(flag))
}

fn spelling(flag: &Flag) -> String {
    match &flag.value {
        Some(value) if flag.name == "-target" => format!("--target={}", value.display()),
        Some(value) => format!("{} {}", flag.name, value.display()),
        None => flag.name.clone(),
    }
}
