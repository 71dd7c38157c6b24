//! The optional parts of the instruction set.

use dagr_machine::Features;

use super::isa::{HAS_CRC32, HAS_POPCNT, HAS_SSE4_2, ISA};

/// The names that LLVM knows, apart from those of AVX-512 and AMX, and those that only tune it.
pub(super) const NAMES: &str = "\
    64bit adx aes avx avx2 avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 bmi bmi2 ccmp cf cldemote clflushopt \
    clwb clzero cmov cmpccxadd crc32 cx16 cx8 egpr enqcmd ermsb evex512 f16c fma fma4 fsgsbase fsrm fxsr gfni hreset \
    invpcid kl lwp lzcnt macrofusion mmx movbe movdir64b movdiri movrs mwaitx ndd nf nopl pclmul pconfig pku popcnt \
    ppx prefetchi prfchw ptwrite push2pop2 raoint rdpid rdpru rdrnd rdseed rtm sahf serialize seses sgx sha sha512 \
    shstk sm3 sm4 soft-float sse sse-unaligned-mem sse2 sse3 sse4.1 sse4.2 sse4a ssse3 tagged-globals tbm tsxldtrk \
    uintr usermsr vaes vpclmulqdq vzeroupper waitpkg wbnoinvd widekl x32 x87 xop xsave xsavec xsaveopt xsaves zu \
    ";

/// A feature that dagr makes no use of can be ignored. One that the baseline or safety relies on cannot.
pub(super) fn apply(mut features: Features, list: &str) -> Result<Features, &str> {
    for change in list.split(',').filter(|change| !change.is_empty()) {
        let (name, is_added) =
            change.strip_prefix('-').map_or((change.trim_start_matches('+'), true), |name| (name, false));
        let is_hardening = ["retpoline", "lvi-", "seses", "harden-sls"].iter().any(|prefix| name.starts_with(prefix));
        if if is_added { is_hardening || name == "soft-float" } else { matches!(name, "sse" | "sse2" | "cmov") } {
            return Err(change);
        }
        // Every part of AVX-512 implies its foundation.
        let is_later = is_added && ["avx512", "avx10"].iter().any(|prefix| name.starts_with(prefix));
        features = ISA.changed(features, if is_later { "avx512f" } else { name }, is_added);
    }
    // As in LLVM, these two come with SSE4.2 unless they are taken away by name.
    for (change, feature) in [("-popcnt", HAS_POPCNT), ("-crc32", HAS_CRC32)] {
        if features.includes(HAS_SSE4_2) && list.contains('+') && !list.contains(change) {
            features.0 |= feature.0;
        }
    }
    Ok(features)
}

/// Those of the processor that dagr runs on.
fn native() -> String {
    #[cfg(target_arch = "x86_64")]
    macro_rules! detected {
        ($($name:tt)*) => { [$(if is_x86_feature_detected!($name) { concat!(",+", $name) } else { "" }),*].concat() };
    }
    #[cfg(not(target_arch = "x86_64"))]
    macro_rules! detected {
        ($($name:tt)*) => {
            String::new()
        };
    }
    let list = detected!("popcnt" "lzcnt" "bmi1" "bmi2" "movbe" "cmpxchg16b" "adx" "rdrand" "rdseed" "xsave" "xsaveopt"
        "xsavec" "xsaves" "sse3" "ssse3" "sse4.1" "sse4.2" "avx" "avx2" "fma" "f16c" "aes" "pclmulqdq" "sha" "vaes"
        "vpclmulqdq" "avx512f");
    let spellings = [("bmi1", "bmi"), ("cmpxchg16b", "cx16"), ("rdrand", "rdrnd"), ("+pclmulqdq", "+pclmul")];
    spellings.iter().fold(list, |list, (rust, llvm)| list.replace(rust, llvm))
}

/// Each is an earlier one with more features.
pub(super) fn of_processor(name: &str) -> Option<String> {
    let (base, more) = match name {
        "native" => return Some(native()),
        "x86-64" | "generic" | "k8" | "opteron" | "athlon64" => return Some(String::new()),
        "nocona" => ("x86-64", "+cx16,+sse3"),
        "core2" | "atom" | "bonnell" => ("nocona", "+ssse3"),
        "penryn" => ("core2", "+sse4.1"),
        "x86-64-v2" | "nehalem" | "corei7" => ("penryn", "+sse4.2"),
        "westmere" => ("nehalem", "+pclmul"),
        "silvermont" | "goldmont" | "goldmont-plus" | "tremont" => ("westmere", "+movbe,+rdrnd"),
        "sandybridge" | "corei7-avx" | "bdver1" | "btver2" => ("westmere", "+avx,+xsave"),
        "ivybridge" | "core-avx-i" => ("sandybridge", "+f16c,+rdrnd,+xsaveopt"),
        "x86-64-v3" => ("x86-64-v2", "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"),
        "x86-64-v4" => ("x86-64-v3", "+avx512f"),
        "haswell" | "core-avx2" => ("x86-64-v3", "+pclmul,+rdrnd,+xsaveopt"),
        "broadwell" => ("haswell", "+adx,+rdseed"),
        "skylake" => ("broadwell", "+aes,+xsavec,+xsaves"),
        "skylake-avx512" | "cascadelake" | "cooperlake" => ("skylake", "+avx512f"),
        "znver1" | "znver2" => ("skylake", "+sha"),
        "znver3" | "alderlake" | "raptorlake" | "meteorlake" | "arrowlake" | "lunarlake" | "sierraforest" => {
            ("znver2", "+vaes,+vpclmulqdq")
        }
        "znver4" | "znver5" | "icelake-client" | "icelake-server" | "tigerlake" | "rocketlake" | "sapphirerapids"
        | "emeraldrapids" | "graniterapids" => ("znver3", "+avx512f"),
        _ => return None,
    };
    Some(format!("{},{more}", of_processor(base)?))
}
