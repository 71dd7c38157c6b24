//! The optional parts of the instruction set.

use dagr_machine::Features;

use super::isa::ISA;

/// A feature that dagr makes no use of can be ignored. One that the baseline or safety relies on cannot.
pub(super) fn apply(mut features: Features, list: &str) -> Result<Features, &str> {
    for change in list.split(',').filter(|change| !change.is_empty()) {
        let (name, is_added) =
            change.strip_prefix('-').map_or((change.trim_start_matches('+'), true), |name| (name, false));
        let is_hardening = ["retpoline", "lvi-", "seses", "harden-sls"].iter().any(|prefix| name.starts_with(prefix));
        if if is_added { is_hardening || name == "soft-float" } else { matches!(name, "sse" | "sse2" | "cmov") } {
            return Err(change);
        }
        let bit = ISA.feature_names.iter().position(|&known| known == name).map_or(0, |index| 1 << index);
        features.0 = if is_added { features.0 | bit } else { features.0 & !bit };
    }
    Ok(features)
}

pub(super) fn of_processor(name: &str) -> Option<&'static str> {
    Some(match name {
        "x86-64" | "generic" => "",
        "x86-64-v2" | "nehalem" | "westmere" => "+cx16,+popcnt,+sse4.1",
        "sandybridge" | "ivybridge" => "+cx16,+popcnt,+sse4.1,+avx",
        "x86-64-v3" | "x86-64-v4" | "haswell" | "broadwell" | "skylake" | "skylake-avx512" | "znver1" | "znver2"
        | "znver3" | "znver4" | "znver5" => "+cx16,+popcnt,+sse4.1,+avx,+lzcnt,+bmi,+fma",
        _ => return None,
    })
}
