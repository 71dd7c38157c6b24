//! What the passes need to know of the options, the function and the target.

use dagr_ir::{FunctionAttributes, FunctionFlags};

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub optimize: bool,
    pub attributes: FunctionAttributes,
    /// The target has an atomic store of two words.
    pub has_wide_store: bool,
    /// It has a compare-and-swap, and the other atomic updates, for 8 and 16 bits.
    pub has_partword_atomics: bool,
    /// It has atomic extremes, and atomic logic that gives the old value.
    pub has_atomic_fetches: bool,
    /// It has those extremes for 8 and 16 bits too.
    pub has_partword_extremes: bool,
    /// It has an instruction for square roots.
    pub has_sqrt: bool,
    /// Its comparisons can depend on earlier ones, so several need only one branch.
    pub chains_comparisons: bool,
    pub addressing: Addressing,
    /// It can count a loop's iterations down in a register of its own.
    pub has_hardware_loops: bool,
    pub allows_jump_tables: bool,
    /// The function has pointers into segments, whose address spaces strength reduction would lose.
    pub has_segment_pointers: bool,
}

/// What a load or a store can add to its base register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// An index times 1, 2, 4 or 8, and a constant.
    ScaledIndexAndOffset,
    /// An index times 1 or the size of the access, or else a constant.
    ScaledIndexOrOffset,
    /// An index, or else a constant.
    #[default]
    IndexOrOffset,
}

impl Settings {
    pub(crate) fn optimizes_for_speed(&self) -> bool {
        self.optimize && !self.attributes.flags.contains(FunctionFlags::PREFERS_SIZE)
    }
}
