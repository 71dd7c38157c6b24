//! Use positions: the places where a value is used or defined, and how much each wants it in a register.

use std::hint::select_unpredictable;

use super::point::{Point, Segment};

/// The share of a load that a register saves where the instruction could take the spill slot itself.
const FOLDED_LOAD_COST: f32 = 0.7;
/// What an instruction costs by its size alone, as a frequency. It keeps cold code from filling up with moves.
pub(super) const SIZE_COST: f32 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(super) struct UsePosition {
    /// Where the value must be in a register for the instruction to find it there.
    pub at: Segment,
    pub frequency: f32,
    pub need: Need,
    pub is_def: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Register,
    /// The instruction can read the spill slot instead.
    RegisterOrSlot,
    /// It is one end of a move.
    Anywhere,
}

impl UsePosition {
    #[inline]
    pub fn needs_register(&self, is_rematerialized: bool) -> bool {
        // What is rematerialized has no slot to read, and its definition can be left out.
        let if_rematerialized = !self.is_def & (self.need != Need::Anywhere);
        let if_spilled = self.need == Need::Register;
        select_unpredictable(is_rematerialized, if_rematerialized, if_spilled)
    }

    /// What it saves to have the value in a register here, in loads.
    #[inline]
    pub fn gain(&self, is_rematerialized: bool) -> f32 {
        // Each row has a share of a load for each `Need`. A table takes no branches.
        const SPILLED: [f32; 3] = [1.0, FOLDED_LOAD_COST, FOLDED_LOAD_COST];
        const REMATERIALIZED_USE: [f32; 3] = [1.0, 1.0, 0.0];
        // A definition that gets no register is dropped.
        const REMATERIALIZED_DEF: [f32; 3] = [-1.0; 3];
        static SHARES: [[[f32; 3]; 2]; 2] = [[SPILLED, SPILLED], [REMATERIALIZED_USE, REMATERIALIZED_DEF]];
        let share = SHARES[usize::from(is_rematerialized)][usize::from(self.is_def)][self.need as usize];
        share * (self.frequency + SIZE_COST)
    }
}

/// The positions that start at `point` or later.
pub(super) fn positions_from(positions: &[UsePosition], point: Point) -> &[UsePosition] {
    &positions[positions.partition_point(|position| position.at.start < point)..]
}
