//! The processors of PowerPC, and the optional parts of its instruction set.

use dagr_machine::Restrictions;

use super::isa::ISA;
use crate::features::FeatureTable;
use crate::features::Restriction::Imposes;

/// The baseline is POWER8.
#[rustfmt::skip]
pub(super) static FEATURES: FeatureTable = FeatureTable {
    isa: &ISA,
    implications: &[
        ("isa-v30-instructions mma paired-vector-memops power9-altivec power9-vector", "isa30"),
        ("isa-future-instructions isa-v31-instructions power10-vector prefix-instrs", "isa30 isa31"),
        ("pcrelative-memops", "isa30 isa31 pcrel"),
    ],
    prerequisites: &[
        ("prefix-instrs pcrelative-memops", "pcrel"),
        ("isa-v31-instructions", "isa31 pcrel"),
        ("isa-v30-instructions", "isa30 isa31 pcrel"),
        ("power9-altivec power9-vector", "isa30"),
    ],
    required: "\
        64bit 64bit-support altivec bpermd cmpb direct-move extdiv fcpsgn fpcvt fprnd fpu fsqrt hard-float \
        isa-v206-instructions isa-v207-instructions isel ldbrx lfiwax mfocrf partword-atomics popcntd power8-altivec \
        power8-vector quadword-atomics stfiwx vsx",
    restrictions: &[
        ("+rop-protect", Imposes(Restrictions::HASHES_RETURN_ADDRESS)),
        ("+privileged", Imposes(Restrictions::PRIVILEGED)),
    ],
    refused: "aix* booke e500 efpu2 longcall msync spe",
    unused: "\
        64bitregs allow-unaligned-fp-access crbits crypto fast-MFLR float128 fre fres frsqrte frsqrtes \
        fuse-add-logical fuse-addi-load fuse-addis-load fuse-arith-add fuse-back2back fuse-cmp fuse-logical \
        fuse-logical-add fuse-sha3 fuse-store fuse-wideimm fuse-zeromove fusion htm icbt \
        invariant-function-descriptors modern-aix-as ppc-postra-sched ppc-prera-sched ppc4xx ppc6xx \
        predictable-select-expensive recipprec secure-plt slow-popcntd two-const-nr vectors-use-two-units",
    processors: &[
        ("generic ppc64le pwr8 power8", ""),
        ("pwr9 power9", "isa-v30-instructions"),
        ("pwr10 power10 pwr11 power11 future", "pcrelative-memops"),
    ],
    unsupported_processors: "\
        440 450 601 602 603 603e 603ev 604 604e 620 7400 7450 750 970 a2 e500 e500mc e5500 g3 g4 g4+ g5 ppc ppc32 \
        ppc64 pwr3 pwr4 pwr5 pwr5x pwr6 pwr6x pwr7",
};
