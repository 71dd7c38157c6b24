//! Register allocation: a priority-based allocator with coalescing, eviction and live-range splitting.
//!
//! Values that should share a location are coalesced into *bundles*. A bundle lives in its spill slot, or is
//! rematerialized, except in those *intervals* of its live range that get a register. It starts as one interval, which
//! is split if it fits in no register.

mod assign;
mod bundles;
mod checker;
mod coalesce;
mod interval;
mod liveness;
mod occupancy;
mod operands;
mod parallel_moves;
mod point;
mod pre_spill;
mod remat;
mod rewrite;
mod spill_placement;
mod spill_slots;
mod split;
mod use_position;
mod value_locations;

use self::assign::Assigner;
use self::bundles::Bundles;
pub use self::checker::AllocationChecker;
use self::liveness::Liveness;
use self::rewrite::Rewriter;
use self::spill_placement::SpillPlacer;
use crate::{Function, Isa, RegSet};

#[derive(Clone, Copy, Debug, Default)]
pub struct AllocatorSettings {
    /// Registers that no value may be given.
    pub reserved: RegSet,
    /// Live ranges are split around the places where registers are short, and not spilled everywhere.
    pub optimize: bool,
    /// Fills in [`Function::value_locations`].
    pub reports_locations: bool,
    /// The low bytes of a spilled value are not at the start of its slot.
    pub is_big_endian: bool,
}

/// The register allocator. It keeps its buffers between functions.
#[derive(Default)]
pub struct Allocator {
    liveness: Liveness,
    bundles: Bundles,
    assigner: Assigner,
    spill_placer: SpillPlacer,
    rewriter: Rewriter,
}

impl Allocator {
    /// Rewrites `function` so that every register is physical and no block has parameters.
    pub fn run(&mut self, function: &mut Function, isa: &Isa, settings: AllocatorSettings) {
        let Self { liveness, bundles, assigner, spill_placer, rewriter } = self;
        liveness.is_big_endian = settings.is_big_endian;
        liveness.compute(function, isa, &mut assigner.occupancy);

        // Coalescing joins the ranges of values, and rewriting loses their names, so what needs either comes first.
        let reported_ranges = if settings.reports_locations { value_locations::ranges(liveness) } else { Vec::new() };
        let debug_params = value_locations::note_debug_definitions(function);

        bundles.build(function, isa, liveness, settings.reserved);
        assigner.run(function, isa, liveness, bundles, settings.optimize);
        spill_placer.run(function, liveness, bundles);
        rewriter.run(function, isa, liveness, bundles, &assigner.occupancy, settings.reserved);

        value_locations::locate_debug_params(&debug_params, bundles, &mut function.debug_values);
        value_locations::report(&reported_ranges, bundles, &rewriter.new_indices, &mut function.value_locations);
        function.count_slot_uses();
    }
}
