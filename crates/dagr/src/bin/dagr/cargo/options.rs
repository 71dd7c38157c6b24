//! What rustc's options mean for the code generator. Each is implemented here, is harmless, or is refused by name.

use std::env;

use super::arguments::Arguments;
use crate::fallback::Refusal;
use crate::llc::Settings;
use crate::llvm_options::{self, FIXED_LENGTH_VECTORS};
use crate::matches_any;
use crate::optimizer::Optimizer;

/// The `-C` options that act on the front end, the optimizer or the linker, or that the IR carries.
const HARMLESS: &str = "ar code-model codegen-units collapse-macro-debuginfo control-flow-guard debug-assertions \
    debuginfo default-linker-libraries dlltool dwarf-version embed-bitcode extra-filename force-frame-pointers \
    force-unwind-tables help incremental inline-threshold instrument-coverage jump-tables link-arg link-args \
    link-dead-code link-self-contained linker linker-features linker-flavor linker-plugin-lto lto metadata \
    no-prepopulate-passes no-redzone no-stack-check no-vectorize-loops no-vectorize-slp opt-level overflow-checks panic \
    passes prefer-dynamic profile-generate profile-use relro-level remark rpath save-temps soft-float strip \
    symbol-mangling-version target-cpu target-feature unsafe-allow-abi-mismatch";

/// The `-Z` options that rustc gives straight to LLVM's code generator, or that change when code is generated.
const UNSTABLE_REFUSED: &str = "codegen-backend debuginfo-compression emit-stack-sizes link-only llvm-plugins no-link \
    no-unique-section-names use-ctors-section virtual-function-elimination";

/// The options that add passes to LLVM's optimizer, or ask about its passes.
const NEED_LLVM_PASSES: &str = "-Cinstrument-coverage -Cprofile-generate -Cprofile-use -Cpasses -Cremark \
    -Cno-prepopulate-passes -Zsanitizer* -Zprofile* -Zinstrument-* -Zautodiff -Zoffload";

fn target(arguments: &Arguments) -> &str {
    arguments.last("--target").unwrap_or(dagr_targets::HOST)
}

/// For other systems and C libraries, rustc makes choices that the IR does not show, such as emulated thread-locals.
pub fn check_target(arguments: &Arguments) -> Result<(), Refusal> {
    let triple = target(arguments);
    if (triple.ends_with("-linux-gnu") || triple.ends_with("-linux-musl")) && dagr_targets::find(triple).is_some() {
        return Ok(());
    }
    Err(Refusal::of_flag(&format!("--target {triple}")))
}

pub fn optimizes(arguments: &Arguments) -> bool {
    arguments.last("-Copt-level").is_some_and(|level| level != "0")
}

pub fn uses_own_optimizer(arguments: &Arguments, choice: Optimizer) -> bool {
    choice.is_dagr_at(arguments.last("-Copt-level").unwrap_or("0"))
        && !arguments.iter().any(|(name, _)| matches_any(NEED_LLVM_PASSES, name))
}

fn has_debug_information(arguments: &Arguments) -> bool {
    arguments.last("-Cdebuginfo").is_some_and(|level| !matches!(level, "0" | "none"))
}

/// dagr's options for a crate, in llc's spelling.
pub fn translate(arguments: &Arguments, uses_own_optimizer: bool) -> Result<Vec<String>, Refusal> {
    let mut flags = vec![if optimizes(arguments) { "-O2" } else { "-O0" }.to_owned()];
    if uses_own_optimizer {
        flags.push("-optimize".into());
        if arguments.last("-Cno-vectorize-loops").is_some() {
            flags.push("-vectorize-loops=false".into());
        }
    }
    if arguments.switch("-Zfunction-sections") != Some(false) {
        flags.extend(["-function-sections".into(), "-data-sections".into()]);
    }
    if arguments.switch("-Ztrap-unreachable") != Some(false) {
        flags.push("-trap-unreachable".into());
    }
    for (name, value) in arguments.iter() {
        let is_supported = match (name, value) {
            ("-Cllvm-args", _) => {
                translate_llvm_options(value, &mut flags)?;
                true
            }
            ("-Crelocation-model", "static" | "dynamic-no-pic" | "pic" | "pie" | "default") => {
                flags.push(format!("-relocation-model={}", if value == "static" { "static" } else { "pic" }));
                true
            }
            ("-Csplit-debuginfo", _) => {
                arguments.last(name) != Some(value) || value != "packed" || !has_debug_information(arguments)
            }
            ("-Ztls-model", _) => value != "emulated",
            ("--emit", _) => !value.split(',').any(|kind| matches!(kind, "obj=-" | "asm=-")),
            ("-o", _) => value != "-",
            _ => match name.split_at_checked(2) {
                Some(("-C", option)) => matches_any(HARMLESS, option),
                Some(("-Z", option)) => !matches_any(UNSTABLE_REFUSED, option),
                _ => true,
            },
        };
        if !is_supported {
            let separator = if value.is_empty() { "" } else { "=" };
            return Err(Refusal::of_flag(&format!("{name}{separator}{value}")));
        }
    }
    Ok(flags)
}

fn translate_llvm_options(list: &str, flags: &mut Vec<String>) -> Result<(), Refusal> {
    // A word with no dash is the value of the one before it.
    let words: Vec<_> = list.split_whitespace().collect();
    for option in words.chunk_by(|_, next| !next.starts_with('-')) {
        if llvm_options::is_harmless(&format!("-{}", option[0].trim_start_matches('-'))) {
            continue;
        }
        if Settings::parse(option).is_err() {
            return Err(Refusal::of_flag(&format!("-Cllvm-args={}", option.join(" "))));
        }
        flags.extend(option.iter().map(|&word| word.to_owned()));
    }
    Ok(())
}

/// Takes out `lto`, which needs bitcode in every library, whichever code generator this crate gets.
pub fn leave_out_lto(arguments: &mut Arguments, name: &str, is_linked: bool) {
    // Cargo asks only libraries for bitcode, and the crate that links them gives the warning.
    if arguments.switch("-Clto") == Some(true) || is_linked && arguments.switch("-Clinker-plugin-lto") == Some(true) {
        crate::warn(&format!("`{name}` is built without `lto`: dagr compiles each crate by itself"));
    }
    arguments.remove_lto();
}

/// Has rustc write bitcode wherever it would write an object. LLVM optimizes it, unless dagr is to.
pub fn stop_at_bitcode(arguments: &mut Arguments, name: &str, uses_own_optimizer: bool) {
    // These only lay out the intermediate files, so they are not worth leaving every crate to LLVM.
    let do_without = |option: &str, outcome: &str| {
        if env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
            crate::warn(&format!("`{name}` is built without `{option}`: {outcome}"));
        }
    };
    if arguments.last("-Csplit-debuginfo") == Some("unpacked") && has_debug_information(arguments) {
        do_without("split-debuginfo", "its objects keep their debug information");
        arguments.remove("-Csplit-debuginfo");
    }
    if arguments.switch("-Cembed-bitcode") == Some(true) {
        do_without("embed-bitcode", "its objects hold only machine code");
    }
    arguments.push("-Clinker-plugin-lto");
    if !optimizes(arguments) {
        return;
    }
    // rustc inlines across codegen units only if it generates their code, so one unit makes the best code. An
    // incremental build keeps its many units, or each edit would have the whole crate optimized again.
    if arguments.last("-Cincremental").is_none() && arguments.switch("-Clto") != Some(false) {
        arguments.set("-Ccodegen-units", "1");
    }
    arguments.set("-Clto", "off");
    if uses_own_optimizer {
        arguments.push("-Cno-prepopulate-passes");
        return;
    }
    if arguments.last("-Cno-prepopulate-passes").is_none() {
        // The usual passes would leave vectorization to the linker.
        let mut passes = vec![format!("default<O{}>", arguments.last("-Copt-level").unwrap_or_default())];
        passes.extend(arguments.values("-Cpasses").map(str::to_owned));
        arguments.set("-Cpasses", &passes.join(" "));
        arguments.push("-Cno-prepopulate-passes");
    }
    // Any function may enable SVE for itself. LLVM rejects an option that is given twice.
    if target(arguments).starts_with("aarch64") {
        for option in FIXED_LENGTH_VECTORS {
            let name = option.split('=').next().unwrap_or(option);
            if !arguments.values("-Cllvm-args").any(|list| list.contains(name)) {
                arguments.push(&format!("-Cllvm-args={option}"));
            }
        }
    }
}
