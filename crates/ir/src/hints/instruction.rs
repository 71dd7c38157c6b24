//! The hints of one instruction, which come from its metadata.

use std::num::NonZeroU32;

use crate::{FactFlags, Facts};

/// An interned access tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TbaaTag(pub(super) NonZeroU32);

/// What the metadata of one instruction says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints {
    pub tbaa: Option<TbaaTag>,
    /// Of the value that a load gives.
    pub facts: Facts,
    /// `!invariant.load`: the memory holds the same value wherever it can be read.
    pub is_invariant: bool,
    /// On the terminator of a loop's latch.
    pub loop_hints: LoopHints,
}

/// What `!llvm.loop` asks for. A count or a width of zero is left to the optimizer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopHints {
    /// The loop ends, or has an effect.
    pub must_progress: bool,
    pub unroll: Option<bool>,
    pub unroll_count: u32,
    pub vectorize: Option<bool>,
    pub vector_width: u32,
    pub interleave_count: u32,
}

/// Interned [`Hints`]. Equal hints have equal ids, but which number they get depends on the timing of threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HintsId(pub(super) Option<NonZeroU32>);

impl HintsId {
    pub const NONE: Self = Self(None);
}

pub(super) const NO_HINTS: Hints = Hints {
    tbaa: None,
    facts: Facts { flags: FactFlags::empty(), dereferenceable: 0, range: None },
    is_invariant: false,
    loop_hints: LoopHints {
        must_progress: false,
        unroll: None,
        unroll_count: 0,
        vectorize: None,
        vector_width: 0,
        interleave_count: 0,
    },
};
