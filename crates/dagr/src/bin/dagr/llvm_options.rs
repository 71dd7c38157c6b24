//! LLVM's own options, which users pass with clang's `-mllvm` and rustc's `-Cllvm-args`.

use crate::matches_any;

/// These keep LLVM's optimizer from making SVE's scalable vectors, which dagr lacks. The second is new in LLVM 19.
pub const FIXED_LENGTH_VECTORS: [&str; 2] = ["-scalable-vectorization=off", "-disable-loop-idiom-vectorize-all"];

/// Those that are for LLVM's optimizer and instrumentation, or only tune its code generator.
/// Any other must be one that dagr takes in llc's place.
const HARMLESS: &str = "-asan-* -msan-* -tsan-* -hwasan-* -dfsan-* -nsan-* -sanitizer-coverage-* -ubsan-* \
    -memprof-* -pgo-* -instrprof-* -vp-* -runtime-counter-relocation* -enable-value-profiling* -disable-vp* \
    -debug-info-correlate* -profile-* -sample-profile-* -limited-coverage-experimental* -system-headers-coverage* \
    -enable-name-compression* -enable-single-byte-coverage* -inline-* -inlinehint-* -inlinecold-* -import-* -unroll-* \
    -force-vector-* -vectorize* -slp-* -scalable-vectorization* -disable-loop-idiom-* -sve-tail-folding* -polly* \
    -instcombine-* -licm-* -gvn-* -simplifycfg-* -hot-cold-split* -enable-gvn-* -enable-newgvn* -enable-loop* \
    -enable-dfa-jump-thread* -enable-constraint-elimination* -enable-matrix* -matrix-* -opt-bisect-limit* \
    -treat-scalable-fixed-error-as-warning -x86-align-branch* -x86-pad-max-prefix-size* -aarch64-enable-global-merge* \
    -enable-machine-outliner* -generate-type-units -crash-diagnostics-dir*";

/// The option has one dash.
pub fn is_harmless(option: &str) -> bool {
    matches_any(HARMLESS, option)
}
