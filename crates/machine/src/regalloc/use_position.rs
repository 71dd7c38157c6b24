//! Use positions: the places where a value is used or defined, and how much each wants it in a register.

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
        if is_rematerialized {
            // There is no slot to read, and the definition can be left out.
            !self.is_def && self.need != Need::Anywhere
        } else {
            self.need == Need::Register
        }
    }

    /// What it saves to have the value in a register here, in loads.
    #[inline]
    pub fn gain(&self, is_rematerialized: bool) -> f32 {
        let share = match self.need {
            Need::Register if !is_rematerialized => 1.0,
            _ if !is_rematerialized => FOLDED_LOAD_COST,
            // A definition that gets no register is dropped.
            _ if self.is_def => -1.0,
            Need::Anywhere => 0.0,
            Need::Register | Need::RegisterOrSlot => 1.0,
        };
        share * (self.frequency + SIZE_COST)
    }
}

/// The positions that start at `point` or later.
pub(super) fn positions_from(positions: &[UsePosition], point: Point) -> &[UsePosition] {
    &positions[positions.partition_point(|position| position.at.start < point)..]
}
