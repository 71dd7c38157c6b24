//! Predicated instructions, which work only on the lanes that a mask register makes active.
//!
//! Predication makes no other opcode. It adds two operands after those of the description: the mask, and what becomes
//! of the inactive lanes.

use smallvec::SmallVec;

use super::function::{Function, Inst};
use super::operand::{Constraint, Operand, Role};
use super::register::{PReg, VReg};
use crate::InstInfo;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inactive {
    Zeroed,
    /// They are those of this value, to which the result is tied.
    From(VReg),
    /// The instruction has its own way with them: it overwrites an operand anyway, or its result is a mask.
    Implied,
}

/// The predicate of an instruction that has been allocated.
#[derive(Clone, Copy, Debug)]
pub struct Predicate {
    pub mask: PReg,
    pub is_zeroing: bool,
}

impl Predicate {
    #[inline]
    pub fn of(info: &InstInfo, operands: &[Operand]) -> Option<Self> {
        let &[mask, inactive] = operands.get(info.operands.len()..)? else { return None };
        Some(Self { mask: mask.as_physical()?, is_zeroing: inactive == Operand::None })
    }
}

impl Function {
    /// Makes a predicated copy of an instruction, and leaves it to the caller to put it in a block.
    pub fn predicated(&mut self, inst: Inst, mask: VReg, inactive: Inactive) -> Inst {
        let used = |value: VReg| Operand::register(value, Role::Use, Constraint::Class(self.vregs[value].class));
        let mut operands = SmallVec::<[Operand; 12]>::from(self.operands_of(inst));
        operands.push(used(mask));
        operands.push(match inactive {
            Inactive::Zeroed => Operand::None,
            Inactive::From(value) => used(value),
            Inactive::Implied => Operand::Imm(0),
        });
        let last = operands.len() as u8 - 1;
        if let (Inactive::From(_), Operand::Reg(result)) = (inactive, &mut operands[0]) {
            debug_assert!(matches!(result.constraint, Constraint::Class(_)), "it has no other tie");
            result.constraint = Constraint::Tied(last);
        }
        self.make(inst.opcode, &operands, inst.origin)
    }
}
