//! Which loops run often enough to be worth making larger.

use dagr_ir::FunctionFlags;
use dagr_prepare::BlockFrequencies;

use super::forest::{Loop, Loops};
use crate::context::Context;
use crate::function::Function;

/// The fewest iterations for each call of the function. A loop behind `__builtin_expect` or on a path to `abort` has
/// fewer.
const MIN_FREQUENCY: f32 = 0.05;

/// It has no frequencies if no loop of the function may grow.
pub struct Temperatures(Option<BlockFrequencies>);

impl Temperatures {
    pub fn of(cx: Context, function: &Function, loops: &Loops) -> Self {
        if cx.prefers_size() || cx.attributes().flags.contains(FunctionFlags::COLD) {
            return Self(None);
        }
        Self(Some(loops.frequencies(function)))
    }

    pub fn may_grow(&self, this: Loop) -> bool {
        self.0.as_ref().is_some_and(|frequencies| frequencies.frequency(this.header_rank()) >= MIN_FREQUENCY)
    }
}
