//! The headers that are tested, and the processors whose parts of them count.

use std::process::Command;

use crate::targets::{AVX512, Target, target_named};

pub struct Set {
    pub name: &'static str,
    target: &'static str,
    /// What is declared for another feature than these is left out.
    clang_flags: &'static str,
    pub headers: &'static [&'static str],
    /// A pattern for the names of the macros that are intrinsics.
    pub macros: &'static str,
    /// A macro is called with arguments of each of these types that it takes.
    pub argument_types: &'static [&'static str],
    /// A guard against a harvest that finds next to nothing.
    pub least_count: usize,
    /// A pattern for the names of what belongs to later processors, though the headers do not say so.
    pub later: &'static str,
    /// What runs the programs.
    pub processor: Option<&'static str>,
    /// The same operations run in other encodings.
    pub features_not_emulated: &'static [&'static str],
    /// A pattern for the intrinsics, and for their mnemonics, that are privileged, unrepeatable or not emulated. That
    /// llc picks the same instructions is all that is checked.
    pub only_compiled: &'static str,
    /// A pattern for the names of functions whose results have undefined parts, or may be approximate.
    pub partly_undefined: &'static str,
    /// A pattern for the names of those whose instructions the emulator gets wrong.
    pub misemulated: &'static str,
}

const X86_ONLY_COMPILED: &str =
    "rdtsc|rdpmc|rdrand|rdseed|x[sg]etbv|xsave|xrstor|fxrstor|mxcsr|monitor|mwait|bf16|eflags|flags\\.|cpuid|debugtrap";

pub static SETS: [Set; 4] = [
    Set {
        name: "sse",
        target: "x86_64",
        clang_flags: "-march=x86-64-v2 -maes -mpclmul",
        headers: &["nmmintrin.h", "wmmintrin.h"],
        macros: "_mm",
        argument_types: &["Any"],
        least_count: 500,
        later: "^$",
        processor: None,
        features_not_emulated: &[],
        only_compiled: X86_ONLY_COMPILED,
        partly_undefined: "undefined",
        misemulated: "^$",
    },
    Set {
        name: "avx512",
        target: "x86_64",
        clang_flags: "-march=x86-64-v4 -mavx512vbmi -mavx512vbmi2 -mavx512vnni -mavxvnni -mavx512ifma -mavxifma \
            -mavx512bitalg -mavx512vpopcntdq -mavx512bf16 -mgfni -mvaes -mvpclmulqdq -msha -madx -mrdrnd -mrdseed \
            -mxsaveopt -mxsavec -mxsaves",
        headers: &["immintrin.h"],
        macros: "_(mm|k)",
        argument_types: &["Any"],
        least_count: 5000,
        later: "^$",
        processor: Some(AVX512),
        features_not_emulated: &["avxvnni", "avxifma"],
        only_compiled: X86_ONLY_COMPILED,
        partly_undefined: "undefined|cast\\w+(128_\\w\\w(256|512)|256_\\w\\w512)",
        // Under a mask, Bochs 2.7 does not give the blend of what it gives without one.
        misemulated: "maskz_fn?m(add|sub)_s[sd]|_expand_epi(8|16)|512_maskz?_(set1|broadcastb)_epi8|maskz?_multishift|\
            maskz?_gf2p8affine",
    },
    Set {
        name: "neon",
        target: "aarch64",
        clang_flags: "-march=armv8.6-a+fp16+fp16fml+crypto+sha3+sm4+rng+memtag",
        headers: &["arm_neon.h", "arm_acle.h", "arm_fp16.h"],
        macros: "v|__[b-z]",
        argument_types: &["Any"],
        least_count: 4000,
        later: "mf8|_fpm|__pldx?_range",
        processor: Some("-mcpu=neoverse-n1"),
        features_not_emulated: &[],
        only_compiled: "rndr|irg|wf[ei]|\\.hint|_register|\\.(ldg|stg)",
        partly_undefined: "^$",
        misemulated: "^$",
    },
    Set {
        name: "altivec",
        target: "ppc64",
        clang_flags: "-mcpu=power9",
        headers: &["altivec.h"],
        macros: "vec_",
        argument_types: &[
            "Any",
            "vector float",
            "vector double",
            "vector int",
            "vector unsigned",
            "vector long long",
            "vector unsigned long long",
            "vector unsigned char",
        ],
        least_count: 2500,
        later: "^$",
        processor: Some("-mcpu=pwr9"),
        features_not_emulated: &[],
        only_compiled: "lve[bhw]x|m[ft]vscr",
        partly_undefined: "vec_promote|vec_rsqrtD",
        misemulated: "^$",
    },
];

impl Set {
    pub fn target(&self) -> &'static Target {
        target_named(self.target)
    }

    pub fn clang(&self) -> Command {
        let mut clang = Command::new("clang-22");
        clang.args(["-target", self.target().triple, "-w", "-ffreestanding"]).args(self.clang_flags.split_whitespace());
        clang
    }
}
