//! What each module flag means to dagr. Every one that LLVM 22 acts on is implemented, or harmless, or refused.

use dagr_ir::{Module, Result, refuse};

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
    "probe-stack",
    "sign-return-address",
    "sign-return-address-all",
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
    "indirect_branch_cs_prefix",
    "kcfi-arity",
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
    "function_return_thunk_extern",
    "kcfi",
    "override-stack-alignment",
    "ptrauth-elf-got",
    "ptrauth-sign-personality",
    "sign-return-address-with-bkey",
    "stack-protector-guard",
    "stack-protector-guard-offset",
    "stack-protector-guard-reg",
    "stack-protector-guard-symbol",
];

/// The distance between dagr's probes of the stack.
const PROBE_INTERVAL: i64 = 4096;

/// A flag that LLVM 22 does not have either gets a warning, unless a dot in its name shows that it is a front end's
/// own.
pub fn check(module: &Module, warn: fn(&str)) -> Result<()> {
    for flag in &module.flags {
        let name = &*String::from_utf8_lossy(&flag.name);
        let is_refused = match name {
            "stack-probe-size" => flag.value < PROBE_INTERVAL,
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
