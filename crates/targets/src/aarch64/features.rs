//! The processors of AArch64, and the optional parts of its instruction set.

use dagr_machine::{Features, Restrictions};

use super::isa::*;
use crate::features::FeatureTable;
use crate::features::Restriction::{Imposes, Reserves};

/// dagr never allocates x18, so it may be reserved.
#[rustfmt::skip]
pub(super) static FEATURES: FeatureTable = FeatureTable {
    isa: &ISA,
    implications: &[
        ("outline-atomics", "outlined"),
        ("crypto", "aes sha2"),
        ("sve-sha3 sve2-sha3", "sha3"),
        ("sve-sm4 sve2-sm4", "sm4"),
        ("ssve-aes sve-aes sve2-aes", "aes"),
        ("d128 lse128", "lse"),
        ("lse2", "lse2"),
        ("v8.1a v8.2a v8r", "crc lse rdm"),
        ("v8.3a", "crc lse rdm complxnum jsconv"),
        ("v8.4a", "crc lse rdm complxnum jsconv dotprod lse2"),
        ("v8.5a v9a", "crc lse rdm complxnum jsconv dotprod lse2 fptoint"),
        (
            "v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a",
            "crc lse rdm complxnum jsconv dotprod lse2 fptoint bf16 i8mm",
        ),
        ("oryon-1", "aes crc dotprod lse lse2 sha2"),
    ],
    prerequisites: &[
        ("outline-atomics", "outlined"),
        ("crypto", "aes sha2"),
    ],
    required: "",
    restrictions: &[
        ("-fp-armv8", Imposes(Restrictions::NO_VECTOR_REGISTERS)),
        ("-neon", Imposes(Restrictions::NO_VECTOR_REGISTERS)),
        ("+strict-align", Imposes(Restrictions::STRICT_ALIGN)),
        ("+reserve-x9", Reserves(X9)), ("+reserve-x10", Reserves(X10)), ("+reserve-x11", Reserves(X11)),
        ("+reserve-x12", Reserves(X12)), ("+reserve-x13", Reserves(X13)), ("+reserve-x14", Reserves(X14)),
        ("+reserve-x15", Reserves(X15)), ("+reserve-x20", Reserves(X20)), ("+reserve-x21", Reserves(X21)),
        ("+reserve-x22", Reserves(X22)), ("+reserve-x23", Reserves(X23)), ("+reserve-x24", Reserves(X24)),
        ("+reserve-x25", Reserves(X25)), ("+reserve-x26", Reserves(X26)), ("+reserve-x27", Reserves(X27)),
        ("+reserve-x28", Reserves(X28)),
    ],
    refused: "\
        call-saved-* execute-only fix-* harden-* reserve-* tagged-globals thunderx3t110 tpidr*",
    unused: "\
        reserve-x18 \
        CONTEXTIDREL2 a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 a77 a78 \
        a78ae a78c addr-lsl-slow-14 aggressive-fma aggressive-interleaving all alternate-sextload-cvt-f32-pattern \
        altnzcv alu-lsl-fast am ampere1 ampere1a ampere1b ampere1c amvs apple-a10 apple-a11 apple-a12 apple-a13 \
        apple-a14 apple-a15 apple-a16 apple-a17 apple-a7 apple-m4 apple-m5 arith-bcc-fusion arith-cbz-fusion \
        ascend-store-address avoid-ldapur balance-fp-ops brbe bti btie c1-nano c1-premium c1-pro c1-ultra \
        carmel ccdp ccidx ccpp chk clrbhb cmh cmp-bcc-fusion cmpbr cortex-a725 cortex-r82 cortex-r82ae \
        cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 cpa cssc disable-fast-inc-vl \
        disable-latency-sched-heuristic disable-ldp disable-maximize-scalable-bandwidth disable-stp \
        disable-unpredicated-ld-st-lower dit ecv el2vmsa el3 enable-select-opt ete exynos-cheap-as-move exynosm3 \
        exynosm4 f16f32dot f16f32mm f16mm f32mm f64mm f8f16mm f8f32mm falkor faminmax fgt flagm fmv \
        force-32bit-jump-tables fp8 fp8dot2 fp8dot4 fp8fma fpac fprcvt fujitsu-monaka \
        fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes fuse-arith-logic fuse-crypto-eor fuse-csel \
        fuse-cset fuse-literals gcie gcs hbc hcx ite kryo ldp-aligned-only lor ls64 lscp lsfe lsui lut \
        max-interleave-factor-4 mec mops mops-go mpam mpamv2 mtetc neoverse512tvb neoversee1 neoversen1 \
        neoversen2 neoversen3 neoversev1 neoversev2 neoversev3 neoversev3AE nmi no-bti-at-return-twice \
        no-neg-immediates no-sve-fp-ld1r no-zcz-fpr64 nv occmo olympus pan pan-rwv pauth pauth-lr pcdphint perfmon \
        poe2 pops predictable-select-expensive predres prfm-slc-target ras rasv2 rcpc rcpc-immo rcpc3 rme \
        saphira sb sel2 slow-misaligned-128store slow-paired-128 slow-strqro-store sme sme-b16b16 sme-f16f16 \
        sme-f64f64 sme-f8f16 sme-f8f32 sme-fa64 sme-i16i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1 sme2p2 sme2p3 spe \
        spe-eef specres2 specrestrict ssbs ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 ssve-fp8fma \
        store-pair-suppress stp-aligned-only sve sve-aes2 sve-b16b16 sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm \
        sve2 sve2-bitperm sve2p1 sve2p2 sve2p3 tev the thunderx thunderx2t99 thunderxt81 \
        thunderxt83 thunderxt88 tlb-rmi tlbid tlbiw tracev8.4 trbe tsv110 uaops use-experimental-zeroing-pseudos \
        use-fixed-over-scalable-if-equal-cost use-postra-scheduler use-reciprocal-square-root use-wzr-to-vec-move \
        v8a vh wfxt xs zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 zcz-fp-workaround zcz-fpr128 zcz-gpr32 \
        zcz-gpr64",
    processors: &[
        ("generic", ""),
        ("apple-a7 apple-a8 apple-a9 cyclone", "crypto"),
        (
            "apple-a10 cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 falkor kryo \
             thunderx thunderxt81 thunderxt83 thunderxt88",
            "crc crypto",
        ),
        ("a64fx apple-a11 apple-a12 apple-s4 apple-s5 carmel thunderx2t99 thunderx3t110", "v8.1a crypto"),
        ("cortex-r82 cortex-r82ae", "v8r dotprod"),
        (
            "cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae \
             cortex-a78c cortex-x1 exynos-m4 exynos-m5 neoverse-e1 neoverse-n1 tsv110",
            "v8.2a crypto dotprod fullfp16",
        ),
        (
            "c1-nano c1-premium c1-pro c1-ultra cobalt-100 cortex-a320 cortex-a510 cortex-a520 cortex-a520ae \
             cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725 cortex-x2 cortex-x3 cortex-x4 cortex-x925 \
             neoverse-n2 neoverse-n3 neoverse-v2 neoverse-v3 neoverse-v3ae",
            "v8.4a fullfp16",
        ),
        (
            "ampere1 ampere1a ampere1b ampere1c apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-a18 apple-a19 \
             apple-m1 apple-m2 apple-m3 apple-m4 apple-m5 apple-s6 apple-s7 apple-s8 apple-s9 apple-s10 cortex-x1c \
             fujitsu-monaka gb10 grace neoverse-512tvb neoverse-v1 olympus oryon-1 saphira",
            "v8.4a crypto",
        ),
    ],
    unsupported_processors: "\
",
};

/// Those of the processor that dagr runs on.
#[cfg(target_arch = "aarch64")]
pub(super) fn of_host() -> Features {
    macro_rules! detected {
        ($($name:tt)*) => { [$(($name, std::arch::is_aarch64_feature_detected!($name))),*] };
    }
    let detected = detected!("crc" "lse" "lse2" "rdm" "aes" "sha2" "sha3" "sm4" "dotprod" "fp16" "fhm" "fcma" "jsconv"
        "frintts" "bf16" "i8mm" "rand" "mte");
    let mut features = Features::default();
    for (name, _) in detected.into_iter().filter(|&(_, is_present)| is_present) {
        let name_in_llvm = match name {
            "fp16" => "fullfp16",
            "fhm" => "fp16fml",
            "fcma" => "complxnum",
            "frintts" => "fptoint",
            _ => name,
        };
        FEATURES.change(&mut features, name_in_llvm).expect("it is declared");
    }
    features
}

#[cfg(not(target_arch = "aarch64"))]
pub(super) fn of_host() -> Features {
    Features::default()
}
