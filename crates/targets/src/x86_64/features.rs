//! The processors of x86-64, and the optional parts of its instruction set.

use dagr_machine::{Features, Restrictions};

use super::isa::{HAS_AVX512F, HAS_AVX512VL, HAS_PREFERS256, HAS_ZMM, ISA};
use crate::features::FeatureTable;
use crate::features::Restriction::Imposes;
use crate::features::lists;
use crate::target::VectorWidths;

/// Every processor with SSE4.2 has `popcnt` and `crc32`, so these come with it.
#[rustfmt::skip]
pub(super) static FEATURES: FeatureTable = FeatureTable {
    isa: &ISA,
    implications: &[
        ("sse4a", "sse3"),
        (
            "sse4.2 avx avx2 fma f16c vaes vpclmulqdq avxifma avxvnni avx512f avx512bf16 avx512bitalg avx512bw \
             avx512cd avx512dq avx512ifma avx512vbmi avx512vbmi2 avx512vl avx512vnni avx512vpopcntdq",
            "popcnt crc32",
        ),
        ("fma4 sm3 xop", "avx popcnt crc32"),
        ("avxneconvert avxvnniint16 avxvnniint8 sha512 sm4", "avx2 popcnt crc32"),
        ("avx512vp2intersect", "avx512f popcnt crc32"),
        ("avx512fp16", "avx512bw popcnt crc32"),
        (
            "avx10.1 avx10.1-512 avx10.2 avx10.2-512",
            "avx512bf16 avx512bitalg avx512cd avx512dq avx512ifma avx512vbmi avx512vbmi2 avx512vl avx512vnni \
             avx512vpopcntdq popcnt crc32",
        ),
        ("prefer-128-bit prefer-256-bit", "prefers256"),
    ],
    prerequisites: &[("sse sse2", "aes gfni pclmul sha sse3"), ("prefer-256-bit", "prefers256")],
    required: "64bit 64bit-mode cmov",
    restrictions: &[
        ("-sse", Imposes(Restrictions::NO_VECTOR_REGISTERS)),
        ("-sse2", Imposes(Restrictions::NO_VECTOR_REGISTERS)),
        ("-x87", Imposes(Restrictions::NO_FLOAT_STACK)),
        ("+soft-float", Imposes(Restrictions::NO_VECTOR_REGISTERS.union(Restrictions::NO_FLOAT_STACK))),
        ("+retpoline", Imposes(Restrictions::NO_INDIRECT_CALLS.union(Restrictions::NO_INDIRECT_JUMPS))),
        ("+retpoline-indirect-calls", Imposes(Restrictions::NO_INDIRECT_CALLS)),
        ("+retpoline-indirect-branches", Imposes(Restrictions::NO_INDIRECT_JUMPS)),
        ("+retpoline-external-thunk", Imposes(Restrictions::NO_INDIRECT_CALLS.union(Restrictions::EXTERNAL_THUNKS))),
        ("+harden-sls-ret", Imposes(Restrictions::TRAP_AFTER_RETURN)),
        ("+harden-sls-ijmp", Imposes(Restrictions::TRAP_AFTER_INDIRECT_JUMP)),
    ],
    refused: "16bit-mode 32bit-mode lvi-* seses tagged-globals x32",
    unused: "\
        allow-light-256-bit amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile \
        branch-hint branchfusion ccmp cf cldemote clflushopt clwb clzero cmpccxadd cx8 egpr enqcmd ermsb evex512 \
        false-deps-getmant false-deps-lzcnt-tzcnt false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt \
        false-deps-range fast-11bytenop fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops \
        fast-imm16 fast-lzcnt fast-movbe fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate \
        fast-variable-crosslane-shuffle fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks \
        faster-shift-than-shuffle fsgsbase fsrm fxsr hreset idivl-to-divb idivq-to-divl inline-asm-use-gpr32 \
        invpcid kl lea-sp lea-uses-ag lwp macrofusion mmx movdir64b movdiri movrs mwaitx ndd nf no-bypass-delay \
        no-bypass-delay-blend no-bypass-delay-mov no-bypass-delay-shuffle nopl pad-short-functions pconfig pku ppx \
        prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest \
        prefer-no-gather prefer-no-scatter prefetchi prfchw ptwrite push2pop2 raoint rdpid rdpru rtm sahf \
        sbb-dep-breaking serialize sgx shstk slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld slow-pmullq \
        slow-shld slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sse-unaligned-mem tbm tsxldtrk \
        tuning-fast-imm-vector-shift uintr use-glm-div-sqrt-costs use-slm-arith-costs usermsr vzeroupper waitpkg \
        wbnoinvd widekl zu",
    processors: &[
        ("generic x86-64 athlon-fx athlon64 k8 opteron", ""),
        ("nocona athlon64-sse3 k8-sse3 opteron-sse3", "cx16 sse3"),
        ("core2 core_2_duo_ssse3", "nocona ssse3"),
        ("penryn core_2_duo_sse4_1", "core2 sse4.1"),
        ("nehalem core_i7_sse4_2 corei7 x86-64-v2", "penryn sse4.2"),
        ("x86-64-v3", "x86-64-v2 avx2 bmi bmi2 f16c fma lzcnt movbe xsave"),
        ("x86-64-v4", "x86-64-v3 avx512bw avx512cd avx512dq avx512vl"),
        ("westmere core_aes_pclmulqdq", "nehalem pclmul"),
        ("sandybridge core_2nd_gen_avx corei7-avx", "westmere avx xsaveopt"),
        ("ivybridge core-avx-i core_3rd_gen_avx", "sandybridge f16c rdrnd"),
        ("haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx", "x86-64-v3 pclmul rdrnd xsaveopt"),
        ("broadwell core_5th_gen_avx core_5th_gen_avx_tsx", "haswell adx rdseed"),
        ("knl mic_avx512", "broadwell aes avx512cd"),
        ("knm", "knl avx512vpopcntdq"),
        ("skylake", "broadwell aes xsavec xsaves"),
        ("skylake-avx512 skx skylake_avx512", "skylake avx512bw avx512cd avx512dq avx512vl"),
        ("cascadelake", "skylake-avx512 avx512vnni"),
        ("cooperlake", "cascadelake avx512bf16"),
        ("cannonlake", "skylake-avx512 avx512ifma avx512vbmi sha"),
        (
            "icelake-client icelake-server icelake_client icelake_server rocketlake tigerlake",
            "cannonlake avx512bitalg avx512vbmi2 avx512vnni avx512vpopcntdq gfni vaes vpclmulqdq",
        ),
        ("znver4", "tigerlake avx512bf16"),
        ("emeraldrapids graniterapids graniterapids-d graniterapids_d sapphirerapids znver5", "znver4 avxvnni"),
        ("diamondrapids novalake", "sapphirerapids avxifma"),
        ("znver3", "skylake sha vaes vpclmulqdq"),
        ("alderlake gracemont meteorlake raptorlake", "znver3 avxvnni gfni"),
        (
            "arrowlake arrowlake-s arrowlake_s clearwaterforest grandridge lunarlake pantherlake sierraforest \
             wildcatlake",
            "alderlake avxifma",
        ),
        ("atom bonnell", "core2 movbe"),
        ("silvermont atom_sse4_2 slm", "westmere movbe rdrnd"),
        ("goldmont atom_sse4_2_movbe goldmont-plus goldmont_plus", "silvermont aes rdseed sha xsavec xsaveopt xsaves"),
        ("tremont", "goldmont gfni"),
        ("amdfam10 barcelona", "nocona lzcnt popcnt"),
        ("btver1", "amdfam10 ssse3"),
        ("bdver1", "westmere aes avx lzcnt xsave"),
        ("btver2", "bdver1 bmi f16c movbe xsaveopt"),
        ("bdver2", "bdver1 bmi f16c fma"),
        ("bdver3", "bdver2 xsaveopt"),
        ("bdver4", "haswell aes"),
        ("znver1 znver2", "skylake sha"),
    ],
    unsupported_processors: "\
        athlon athlon-4 athlon-mp athlon-tbird athlon-xp c3 c3-2 geode i386 i486 i586 i686 k6 k6-2 k6-3 lakemont \
        pentium pentium-m pentium-mmx pentium2 pentium3 pentium3m pentium4 pentium4m pentium_4 pentium_4_sse3 \
        pentium_ii pentium_iii pentium_iii_no_xmm_regs pentium_m pentium_mmx pentium_pro pentiumpro prescott \
        winchip-c6 winchip2 yonah",
};

/// Using 512 bits may lower the clock of these. The processor that dagr runs on is taken to be one of them.
const PREFER_256_BITS: &str = "\
    cannonlake cascadelake cooperlake diamondrapids emeraldrapids graniterapids graniterapids-d graniterapids_d \
    icelake-client icelake-server icelake_client icelake_server native rocketlake sapphirerapids skx skylake-avx512 \
    skylake_avx512 tigerlake x86-64-v4";

pub(super) fn preferred_vector_width(features: Features, widths: VectorWidths) -> u32 {
    let prefers_256 = features.includes(HAS_PREFERS256) || lists(PREFER_256_BITS, widths.tuning);
    widths.preferred.filter(|&bits| bits != 0).unwrap_or(if prefers_256 { 256 } else { 512 })
}

/// This decides how vectors of 512 bits are passed, so it must be as in LLVM.
pub(super) fn with_vector_widths(features: Features, widths: VectorWidths) -> Features {
    let uses_512_bits = features.includes(HAS_AVX512F)
        && (!features.includes(HAS_AVX512VL)
            || widths.required.is_none_or(|bits| bits > 256)
            || preferred_vector_width(features, widths) >= 512);
    Features(if uses_512_bits { features.0 | HAS_ZMM.0 } else { features.0 & !HAS_ZMM.0 })
}

/// Those of the processor that dagr runs on.
#[cfg(target_arch = "x86_64")]
pub(super) fn of_host() -> Features {
    macro_rules! detected {
        ($($name:tt)*) => { [$(($name, is_x86_feature_detected!($name))),*] };
    }
    let detected = detected!("popcnt" "lzcnt" "bmi1" "bmi2" "movbe" "cmpxchg16b" "adx" "rdrand" "rdseed" "xsave"
        "xsaveopt" "xsavec" "xsaves" "sse3" "ssse3" "sse4.1" "sse4.2" "avx" "avx2" "fma" "f16c" "aes" "pclmulqdq" "sha"
        "vaes" "vpclmulqdq" "gfni" "avxvnni" "avxifma" "avx512f" "avx512bf16" "avx512bitalg" "avx512bw" "avx512cd"
        "avx512dq" "avx512ifma" "avx512vbmi" "avx512vbmi2" "avx512vl" "avx512vnni" "avx512vpopcntdq");
    let mut features = Features::default();
    for (name, is_present) in detected {
        let name_in_llvm = match name {
            "bmi1" => "bmi",
            "cmpxchg16b" => "cx16",
            "rdrand" => "rdrnd",
            "pclmulqdq" => "pclmul",
            _ => name,
        };
        if is_present {
            FEATURES.change(&mut features, name_in_llvm).expect("it is declared");
        }
    }
    features
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn of_host() -> Features {
    Features::default()
}
