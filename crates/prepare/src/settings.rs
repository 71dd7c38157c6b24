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
    /// It has an instruction for square roots.
    pub has_sqrt: bool,
    /// The largest power of two that the target's addressing modes multiply an index by.
    pub max_scale: u8,
}

impl Settings {
    pub(crate) fn optimizes_for_speed(&self) -> bool {
        self.optimize && !self.attributes.flags.contains(FunctionFlags::PREFERS_SIZE)
    }
}
