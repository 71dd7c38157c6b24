//! Gives every value a register or a stack slot.
//!
//! Values that should share a place are coalesced into *bundles*. A bundle lives in its slot, or is recomputed,
//! except in the *pieces* of its range that get a register. It starts as one piece, which is split if it fits nowhere.

mod assign;
mod bundles;
mod check;
mod exile;
mod liveness;
mod moves;
mod occupancy;
mod rewrite;
mod split;
mod whereabouts;

use self::assign::Assigner;
use self::bundles::Bundles;
use self::liveness::Liveness;
use self::rewrite::Rewriter;
use crate::{Function, Isa, RegSet};

/// Each instruction has four points, and a value occupies its register over half-open ranges of them.
///
/// Moves run before `GAP`, to finish the instruction before, and between `GAP` and `USE`, to prepare this one. So a
/// fixed or tied operand is read at `GAP`, from anywhere, and a fixed result may go anywhere at the next `GAP`.
type Point = u32;
const GAP: Point = 0;
const USE: Point = 1;
const CLOBBER: Point = 2;
const DEF: Point = 3;
const POINTS: Point = 4;

/// No value keeps a register through more points than this without being mentioned, so no search of them is long.
const MAX_IDLE: Point = 1024 * POINTS;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Segment {
    start: Point,
    end: Point,
}

impl Segment {
    fn length(self) -> Point {
        self.end - self.start
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Registers that no value may be given.
    pub reserved: RegSet,
    /// Checks the result against the original, and panics if they differ.
    pub check: bool,
    /// Fills in [`Function::whereabouts`].
    pub reports: bool,
}

/// The register allocator. It keeps its buffers between functions.
#[derive(Default)]
pub struct Allocator {
    liveness: Liveness,
    bundles: Bundles,
    assigner: Assigner,
    rewriter: Rewriter,
}

impl Allocator {
    /// Rewrites `function` so that every register is physical and no block has parameters.
    pub fn run(&mut self, function: &mut Function, isa: &Isa, settings: Settings) {
        self.liveness.compute(function, isa, &mut self.assigner.occupancy);
        let ranges = settings.reports.then(|| whereabouts::ranges(&self.liveness));
        let params = whereabouts::note_watched(function);
        let original = settings.check.then(|| function.clone());
        self.bundles.build(function, isa, &mut self.liveness, settings.reserved);
        self.assigner.run(function, isa, &self.liveness, &mut self.bundles);
        self.rewriter.run(
            function,
            isa,
            &self.liveness,
            &mut self.bundles,
            &self.assigner.occupancy,
            settings.reserved,
        );
        whereabouts::place_params(&params, &self.bundles, &mut function.watch);
        if let Some(ranges) = ranges {
            whereabouts::find(&ranges, &self.bundles, &self.rewriter.positions, &mut function.whereabouts);
        }
        if let Some(original) = original
            && let Err(fault) = check::check(&original, function, isa)
        {
            panic!("wrong allocation: {fault}\n{}\nbecame\n{}", original.dump(isa), function.dump(isa));
        }
    }
}
