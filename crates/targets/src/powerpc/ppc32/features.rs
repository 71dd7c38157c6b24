//! The processors that run 32-bit PowerPC code, and the optional parts of their instruction sets.

use super::isa::ISA;
use crate::features::FeatureTable;

/// The baseline is what the 601 and the 603 have in common.
#[rustfmt::skip]
pub(super) static FEATURES: FeatureTable = FeatureTable {
    isa: &ISA,
    implications: &[
        ("secure-plt", "secureplt"),
        ("crypto direct-move mma paired-vector-memops power10-vector power8-altivec power8-vector", "altivec"),
        ("power9-altivec power9-vector vsx", "altivec"),
    ],
    prerequisites: &[("secure-plt", "secureplt")],
    required: "fpu hard-float",
    restrictions: &[],
    refused: "64bit 64bitregs aix* e500 efpu2 longcall rop-protect spe",
    unused: "\
        64bit-support allow-unaligned-fp-access booke bpermd cmpb crbits extdiv fast-MFLR float128 fpcvt fre fres \
        frsqrte frsqrtes fuse-add-logical fuse-addi-load fuse-addis-load fuse-arith-add fuse-back2back fuse-cmp \
        fuse-logical fuse-logical-add fuse-sha3 fuse-store fuse-wideimm fuse-zeromove fusion htm icbt \
        invariant-function-descriptors isa-future-instructions isa-v206-instructions isa-v207-instructions \
        isa-v30-instructions isa-v31-instructions ldbrx lfiwax mfocrf modern-aix-as partword-atomics \
        pcrelative-memops ppc-postra-sched ppc-prera-sched ppc4xx ppc6xx predictable-select-expensive prefix-instrs \
        privileged quadword-atomics recipprec slow-popcntd stfiwx two-const-nr vectors-use-two-units",
    processors: &[
        ("generic ppc ppc32 601 602 603 603e 603ev 604 604e 620 750 g3", ""),
        ("440 450", "isel msync"),
        ("e500mc e5500", "isel"),
        ("a2", "fcpsgn fprnd fsqrt isel"),
        ("7400 7450 g4 g4+ pwr3 power3", "altivec"),
        ("970 g5 ppc64 pwr4 power4 pwr5 power5", "altivec fsqrt"),
        ("pwr5x power5x", "pwr5 fprnd"),
        ("pwr6 power6 pwr6x power6x", "pwr5x fcpsgn"),
        ("pwr7 power7 pwr8 power8 ppc64le pwr9 power9 pwr10 power10 pwr11 power11 future", "pwr6 isel popcntd"),
    ],
    // It has SPE in place of floating-point registers.
    unsupported_processors: "e500",
};
