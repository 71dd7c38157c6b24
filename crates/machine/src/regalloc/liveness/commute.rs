//! Commutes the sources of a two-address instruction where that saves a copy.

use cranelift_entity::EntityRef;

use super::Liveness;
use crate::regalloc::operands::virtual_register;
use crate::regalloc::point::{DEF, Point};
use crate::{Constraint, NONE, Operand, Traits, VReg, invert_condition};

impl Liveness {
    /// During the backward walk, for the commutative instruction that starts at `gap`.
    pub(super) fn commute(&self, operands: &mut [Operand], traits: Traits, gap: Point) {
        let Some((result, definition)) = virtual_register(operands[0]) else { return };
        let Constraint::Tied(position) = definition.constraint else { return };
        let position = usize::from(position);
        // A predicated instruction is tied to its last operand, which is no source.
        if position + 1 == operands.len() {
            return;
        }
        let Some((tied, _)) = virtual_register(operands[position]) else { return };
        let Some((other, _)) = virtual_register(operands[position + 1]) else { return };
        if !self.should_commute(result, tied, other, gap + DEF) {
            return;
        }
        operands.swap(position, position + 1);
        if traits.contains(Traits::INVERTS)
            && let Some(Operand::Imm(condition)) = operands.last_mut()
        {
            *condition = invert_condition(*condition);
        }
    }

    /// Whether it is better for the result to overwrite `other` than `tied`.
    #[inline]
    fn should_commute(&self, result: VReg, tied: VReg, other: VReg, after: Point) -> bool {
        if self.is_live(other, after) {
            return false;
        }
        if self.is_live(tied, after) {
            return true;
        }
        // A variable that a loop carries should stay in one register all the way round.
        let target_param = self.values[result.index()].target_param;
        let is_carried = |value: VReg| target_param != NONE && self.values[value.index()].source_param == target_param;
        if is_carried(tied) {
            return false;
        }
        if is_carried(other) {
            return true;
        }
        // An operand may have come in the very register that the result is wanted in.
        if let wanted @ Some(_) = self.values[result.index()].hints[0] {
            let [tied, other] = [tied, other].map(|value| &self.values[value.index()]);
            match [tied.defined_in == wanted, other.defined_in == wanted] {
                // The later one has driven the earlier out.
                [true, true] => return other.def_inst > tied.def_inst,
                [true, false] => return false,
                [false, true] => return true,
                [false, false] => {}
            }
        }
        // An operand that was computed here is free to be anywhere, and one that came in a fixed register is not.
        let other = &self.values[other.index()];
        (other.is_unconstrained || other.tied_source == tied.as_u32()) && !self.values[tied.index()].is_unconstrained
    }
}
