//! Live intervals and their spill weights. An interval is a bundle's whole live range, or a split interval of it, and
//! gets one register or none.

use super::bundles::Bundles;
use super::point::{POINTS_PER_INST, total_length};
use crate::{PReg, Span};

/// Added to each length, in instructions, so that a short interval does not outweigh a busy loop's variable by its
/// length alone.
const LENGTH_BIAS: u32 = 25;
/// What can be rematerialized is cheaper to do without.
const REMAT_DISCOUNT: f32 = 0.5;

#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub bundle: u32,
    /// In [`Bundles::segments`].
    pub segments: Span,
    /// The spill weight: what a register saves, for each instruction that it is held over.
    pub weight: f32,
    /// How many splits have led to it, or [`MINIMAL`](Self::MINIMAL).
    pub generation: u8,
    pub register: Option<PReg>,
    /// How many times it has been evicted.
    pub evictions: u8,
}

impl Interval {
    /// The generation of an interval that is just what one instruction needs, which it always gets.
    pub const MINIMAL: u8 = u8::MAX;

    pub fn is_whole(&self) -> bool {
        self.generation == 0
    }

    pub fn is_minimal(&self) -> bool {
        self.generation == Self::MINIMAL
    }

    /// `gain` is what a register saves at all of its use positions.
    pub fn new(bundles: &Bundles, bundle: u32, segments: Span, gain: f32, generation: u8) -> Self {
        let length = total_length(&bundles.segments[segments.range()]) / POINTS_PER_INST + LENGTH_BIAS;
        let discount = if bundles.list[bundle as usize].is_rematerialized() { REMAT_DISCOUNT } else { 1.0 };
        let weight = if generation == Self::MINIMAL { f32::INFINITY } else { discount * gain / length as f32 };
        Self { bundle, segments, weight, generation, register: None, evictions: 0 }
    }
}
