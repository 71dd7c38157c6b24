//! What each module flag means to dagr. Every one that LLVM 22 acts on is implemented, or harmless, or refused.

use dagr_dag::StackGuard;
use dagr_ir::{Module, ModuleFlag, Result, refuse};
use dagr_machine::Symbol;
use dagr_targets::Target;

const IMPLEMENTED: &[&str] = &[
    "Code Model",
    "Debug Info Version",
    "Dwarf Version",
    "Large Data Threshold",
    "PIC Level",
    "PIE Level",
    "RtLibUseGOT",
    "SemanticInterposition",
    "branch-target-enforcement",
    "cf-protection-branch",
    "cf-protection-return",
    "guarded-control-stack",
    "kcfi",
    "override-stack-alignment",
    "probe-stack",
    "sign-return-address",
    "sign-return-address-all",
    "sign-return-address-with-bkey",
    "stack-protector-guard",
    "stack-protector-guard-offset",
    "stack-protector-guard-reg",
    "stack-protector-guard-symbol",
];

/// They allow an optimization, or are for the functions that LLVM's passes make, or for a pass that has already run, or
/// for another system.
const HARMLESS: &[&str] = &[
    "CFI Canonical Jump Tables",
    "CG Profile",
    "CSProfileSummary",
    "CodeView",
    "CodeViewGHash",
    "Cross-DSO CFI",
    "EnableSplitLTOUnit",
    "EnableValueProfiling",
    "LTOPostLink",
    "MaxTLSAlign",
    "MemProfProfileFilename",
    "ProfileSummary",
    "SDK Version",
    "SkipRaxSetup",
    "StrictVTablePointers",
    "StrictVTablePointersRequirement",
    "ThinLTO",
    "UnifiedLTO",
    "Virtual Function Elim",
    "alloc-token-extended",
    "alloc-token-fast-abi",
    "alloc-token-max",
    "alloc-token-mode",
    "cfguard",
    "cfi-normalize-integers",
    "debug-info-assignment-tracking",
    "direct-access-external-data",
    "ehcontguard",
    "float-abi",
    "frame-pointer",
    "function_return_thunk_extern",
    "indirect_branch_cs_prefix",
    "kcfi-hash",
    "kcfi-offset",
    "min_enum_size",
    "nosanitize_address",
    "nosanitize_dataflow",
    "nosanitize_hwaddress",
    "nosanitize_memory",
    "nosanitize_thread",
    "openmp",
    "openmp-device",
    "target-abi",
    "uwtable",
    "wchar_size",
];

/// Unless they are zero.
const UNSUPPORTED: &[&str] = &[
    "DWARF64",
    "Objective-C Image Info Section",
    "aarch64-elf-pauthabi-platform",
    "aarch64-elf-pauthabi-version",
    "branch-protection-pauth-lr",
    "kcfi-arity",
    "ptrauth-elf-got",
    "ptrauth-sign-personality",
];

/// The distance between dagr's probes of the stack.
const PROBE_INTERVAL: i64 = 4096;

const STACK_ALIGNMENTS: [i64; 6] = [8, 16, 32, 64, 128, 256];

/// A flag that LLVM 22 does not have either gets a warning, unless a dot in its name shows that it is a front end's
/// own.
pub fn check(module: &Module, warn: fn(&str)) -> Result<()> {
    for flag in &module.flags {
        let name = &*String::from_utf8_lossy(&flag.name);
        let is_refused = match name {
            "stack-probe-size" => flag.value < PROBE_INTERVAL,
            "override-stack-alignment" => flag.value != 0 && !STACK_ALIGNMENTS.contains(&flag.value),
            _ if UNSUPPORTED.contains(&name) => flag.value != 0,
            _ if IMPLEMENTED.contains(&name) || HARMLESS.contains(&name) || name.contains('.') => false,
            _ => {
                warn(&format!(
                    "the module flag \"{}\" is unknown, and is ignored",
                    crate::error::printable(&flag.name)
                ));
                false
            }
        };
        if is_refused {
            refuse!(flag.at, "the module flag \"{name}\"");
        }
    }
    Ok(())
}

/// Where the module wants the stack protector's guard. Without a system, it is a variable unless the module says
/// otherwise.
pub fn stack_guard(module: &Module, target: &Target, is_bare: bool) -> Result<StackGuard> {
    let [mode, register, offset, symbol] =
        ["", "-reg", "-offset", "-symbol"].map(|ending| module.flag(&format!("stack-protector-guard{ending}")));
    let Some(first) = mode.or(register).or(offset).or(symbol) else {
        return Ok(StackGuard { is_global: is_bare, ..StackGuard::default() });
    };
    let text = |flag: &ModuleFlag| String::from_utf8_lossy(flag.text.as_deref().unwrap_or_default()).into_owned();
    let mode = mode.map(text).unwrap_or_default();
    let registers = target.abi.guard_registers();
    let mut guard = StackGuard { is_global: mode == "global" || is_bare && mode.is_empty(), ..StackGuard::default() };
    guard.offset = offset.and_then(|flag| flag.value.try_into().ok());
    guard.register = register.and_then(|flag| registers?.iter().copied().find(|&known| known == text(flag)));
    let named = symbol.and_then(|flag| module.global_named(text(flag).as_bytes()));
    guard.symbol = named.map(|id| Symbol::Global(id.as_u32()));
    if let (Some(flag), None) = (symbol, named) {
        guard.symbol = Some(Symbol::External(module.keep_string(text(flag).as_bytes())));
    }
    // A system register must be named, and takes no symbol.
    let is_understood = match &mode[..] {
        "global" => register.or(offset).or(symbol).is_none(),
        "sysreg" => guard.register.is_some() && symbol.is_none(),
        "" | "tls" => registers.is_some_and(|registers| registers.len() > 1),
        _ => false,
    };
    let is_plain_name = |flag: &ModuleFlag| text(flag).bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_complete = guard.register.is_some() == register.is_some()
        && guard.offset.is_some() == offset.is_some()
        && symbol.is_none_or(is_plain_name);
    if registers.is_none() || !is_understood || !is_complete {
        refuse!(first.at, "on this target, the place that the flags \"stack-protector-guard\" give the guard");
    }
    Ok(guard)
}
